//! `--grant KEY=VALUE`.

use anyhow::{Result, ensure};

use mortise_config::{Grant, home};

pub fn parse(text: &str) -> Result<Grant> {
    let (key, item) = match text.split_once('=') {
        None => return Ok(Grant::switch(text)),
        Some((key, "true")) => return Ok(Grant::switch(key)),
        Some(pair) => pair,
    };
    ensure!(!item.is_empty(), "--grant {text} lacks its value");
    let grant = Grant::of(key, item);
    grant.check_expanded()?;
    // `~` and `/` stay as they are, so that they also work on another machine.
    if grant.is_path() && !item.starts_with('~') && item != "/" {
        return Ok(Grant::of(key, home::with_slashes(&home::real(&std::path::absolute(item)?))));
    }
    Ok(grant)
}
