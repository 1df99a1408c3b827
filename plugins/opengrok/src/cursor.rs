//! Pagination cursors. Each holds all of its own state, so it stays valid after a restart.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Search,
    Find,
    History,
    Directory,
    Symbols,
    Diff,
    File,
}

/// The cursor is malformed, or belongs to another kind of call.
#[derive(Debug, PartialEq)]
pub struct InvalidCursor;

pub fn write(kind: Kind, state: impl Serialize) -> String {
    BASE64.encode(serde_json::to_string(&(kind, state)).unwrap_or_default())
}

/// Decodes a cursor. Returns `None` if the caller gave none.
pub fn read<T: DeserializeOwned>(
    kind: Kind,
    cursor: &Option<String>,
) -> Result<Option<T>, InvalidCursor> {
    let Some(cursor) = cursor.as_deref().filter(|it| !it.is_empty()) else { return Ok(None) };
    let json = BASE64.decode(cursor.trim().trim_matches('"')).map_err(|_| InvalidCursor)?;
    match serde_json::from_slice::<(Kind, T)>(&json) {
        Ok((found, state)) if found == kind => Ok(Some(state)),
        _ => Err(InvalidCursor),
    }
}

/// The cursor for the next page of a list, or `None` if `offset` has reached `total`.
pub fn after(kind: Kind, offset: usize, total: usize) -> Option<String> {
    (offset < total).then(|| write(kind, offset))
}

#[test]
fn a_cursor_is_good_for_its_own_kind_only() {
    let cursor = Some(write(Kind::History, 20));
    assert_eq!(read(Kind::History, &cursor), Ok(Some(20)));
    assert_eq!(read::<usize>(Kind::Symbols, &cursor), Err(InvalidCursor));
    assert_eq!(read::<usize>(Kind::History, &Some(write(Kind::History, -1))), Err(InvalidCursor));
    assert_eq!(read::<usize>(Kind::History, &Some("%%".into())), Err(InvalidCursor));
}
