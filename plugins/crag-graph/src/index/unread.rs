//! The files that have no outline, and the words that occur in them.

use mortise_sdk::Result;

use super::Meta;
use crate::ports::Tables;

/// A file that may hold code, and whose calls are not in the graph.
pub struct Unread {
    pub path: String,
    /// A short phrase, such as `unknown ending .jsp`.
    pub reason: String,
}

/// The unread files in which `word` occurs or may occur.
pub fn unread_with(_tables: &dyn Tables, _meta: &Meta, _word: &str) -> Result<Vec<Unread>> {
    Ok(Vec::new())
}
