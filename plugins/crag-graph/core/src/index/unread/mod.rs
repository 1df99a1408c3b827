//! Indexes the words of "unread" files: those that may hold code, but that no grammar parsed.
//!
//! Their words are postings like any other, so an answer can name such files without reading one.

mod kinds;
mod words;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::postings::Occurs;
use super::{FileId, Meta, UNREAD, UNSEARCHED, decode, get, segment};
use crate::Result;
use crate::ports::Tables;

pub(super) use kinds::{is_data, unknown_kind, walk_patterns};
pub(super) use words::{WordScan, search};

/// A file that may hold code, and whose calls are not in the graph.
#[derive(Serialize, Deserialize)]
pub struct UnreadFile {
    pub path: String,
    /// A short phrase, such as `unknown ending .jsp`.
    pub reason: String,
}

/// Lists the unread files that contain `word`, sorted by path, and then those that could not be
/// searched. A name such as `Get-Item` matches a file that has all of its parts.
pub fn unread_with(tables: &dyn Tables, meta: &Meta, word: &str) -> Result<Vec<UnreadFile>> {
    let mut files: Option<BTreeSet<FileId>> = None;
    for part in words::split(word) {
        let (key, spelling) = Occurs::of(part);
        let mut postings: Vec<(FileId, Occurs)> = Vec::new();
        for segment in meta.segments.iter().filter(|segment| segment.has_words) {
            segment::look_up(tables, segment.id, key, &mut postings)?;
        }
        let matching = postings.into_iter().filter(|(file, found)| {
            (*found == spelling || *found == Occurs::IN_ANY_CASE)
                && files.as_ref().is_none_or(|files| files.contains(file))
        });
        files = Some(matching.map(|(file, _)| file).collect());
    }
    let mut unread: Vec<UnreadFile> = Vec::new();
    for file in files.unwrap_or_default() {
        // The postings of a file that is gone stay until segments are merged.
        unread.extend(get::<UnreadFile>(tables, UNREAD, &file.to_be_bytes())?);
    }
    unread.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    tables.each_with_prefix(UNSEARCHED, b"", |entry| {
        let path = String::from_utf8_lossy(&entry.key).into_owned();
        unread.push(UnreadFile { path, reason: decode(&entry.value)? });
        Ok(())
    })?;
    Ok(unread)
}
