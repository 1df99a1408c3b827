//! Version checks for stored formats. A file with an unknown version is neither read nor
//! overwritten.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::file;

pub fn check(found: u64, known: u32) -> Result<()> {
    ensure!(found > 0, "there is no format 0; this mortise reads format {known}");
    ensure!(
        found <= u64::from(known),
        "it has format {found}, and this mortise reads format {known}: upgrade mortise"
    );
    Ok(())
}

/// Checks the file's `format` key. Call this before parsing, since a newer format may have keys
/// that the parser rejects.
pub fn check_toml(bytes: &[u8], known: u32) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<u64>,
    }
    // The caller's own parse explains a mistake better, since it knows each key's type.
    let found = file::parse::<Versioned>(bytes).ok().and_then(|it| it.format);
    check(found.unwrap_or(1), known)
}

#[test]
fn a_file_without_a_format_has_the_first() {
    let verdict = |text: &str| check_toml(text.as_bytes(), 1).map_err(|it| it.to_string());
    assert_eq!([verdict("a = 1"), verdict("format = 1")], [Ok(()), Ok(())]);
    for (text, cause) in
        [("format = 2\nnew = true", "upgrade mortise"), ("format = 0", "there is no format 0")]
    {
        assert!(verdict(text).unwrap_err().contains(cause), "{text}");
    }
}
