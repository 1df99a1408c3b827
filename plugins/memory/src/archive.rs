//! The archive, which keeps text that a write would otherwise destroy.

use std::collections::HashSet;

use mortise_sdk::Result;

use crate::bank::{self, Bank};
use crate::notes::{self, Note};

/// An archive is rewritten on each change, so a new one is started at this size.
const MAX_ARCHIVE_BYTES: u64 = 1 << 20;

/// Adds the parts of `before` that `after` lacks, and returns the archive's name if there were any.
pub fn save_removed(bank: &Bank, note: Note, before: &str, after: &str) -> Result<Option<String>> {
    let lost = match note {
        Note::Task if after.contains(before.trim()) => Vec::new(),
        Note::Task => vec![before],
        Note::Log => missing_from(notes::parts(before), after),
    };
    if lost.is_empty() {
        return Ok(None);
    }
    let name = |number: u32| match number {
        1 => note.file().replace(".md", ".archive.md"),
        _ => note.file().replace(".md", &format!(".archive-{number}.md")),
    };
    let open = (1..).map(name).find(|name| bank.size(name) < MAX_ARCHIVE_BYTES).unwrap_or_default();
    bank.update(&open, |old| {
        let mut archive = bank::decode_for_edit(&open, old.unwrap_or_default())?;
        // A write that lost a race has already added some of them.
        for part in missing_from(lost.clone(), &archive) {
            if !archive.is_empty() && !archive.ends_with('\n') {
                archive.push('\n');
            }
            if !part.starts_with("## ") {
                archive += &notes::heading(bank::now(), "Replaced or trimmed");
            }
            archive += part;
        }
        Ok(archive)
    })?;
    Ok(Some(open))
}

fn missing_from<'a>(mut parts: Vec<&'a str>, text: &str) -> Vec<&'a str> {
    let held: HashSet<_> = notes::parts(text).into_iter().map(str::trim).collect();
    parts.retain(|part| !held.contains(part.trim()));
    parts
}
