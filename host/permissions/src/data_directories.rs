//! Finds another program's data directory when the operator has not configured it.

use std::path::{Path, PathBuf};

use super::Grants;
use mortise_config::home::expand_tilde;

/// Returns the first candidate that exists, or else the first that can be expanded.
pub fn choose(candidates: &[String], grants: &Grants) -> Option<PathBuf> {
    let mut named = candidates.iter().filter_map(|candidate| expand(candidate, grants)).peekable();
    let first = named.peek().cloned();
    named.find(|path| path.exists()).or(first)
}

fn expand(candidate: &str, grants: &Grants) -> Option<PathBuf> {
    let (start, rest) = candidate.split_once('/').unwrap_or((candidate, ""));
    let path = match (start.strip_prefix('$'), candidate.split_once("/*/")) {
        (Some(variable), _) => {
            grants.check_variable(variable).ok()?;
            Path::new(&std::env::var_os(variable)?).join(rest)
        }
        // If several users' directories match, none can be assumed to be this user's.
        (None, Some((parent, below))) => {
            let entries = Path::new(parent).read_dir().ok()?.flatten();
            let found = entries.map(|entry| entry.path().join(below)).filter(|path| path.exists());
            <[PathBuf; 1]>::try_from(found.collect::<Vec<_>>()).ok().map(|[only]| only)?
        }
        (None, None) if start == "." => std::env::current_dir().ok()?.join(rest),
        (None, None) => expand_tilde(Path::new(candidate)),
    };
    path.is_absolute().then_some(path)
}
