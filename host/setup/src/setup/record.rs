//! `setup.json` in the data directory: what set-up has written, so that `--remove` can undo it.
//!
//! It holds no secret. An entry that set-up removed, which may have one, is only in its backup.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document::Document;
use mortise_config::packages::digest;
use mortise_config::{Home, file, format, home};

const FORMAT: u32 = 1;

/// The keys of `mortise.toml` whose values are secret.
const SECRET_KEYS: [&str; 3] = ["password", "token", "proxy"];

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The oldest first.
    pub writes: Vec<Write>,
}

/// One change of one file.
#[derive(Serialize, Deserialize)]
pub struct Write {
    pub file: PathBuf,
    /// The client whose file it is, or `None` for `mortise.toml`.
    pub client: Option<String>,
    /// The file, or the highest directory above it, if that did not exist.
    pub created: Option<PathBuf>,
    /// Empty for a file of instructions.
    pub edits: Vec<Edit>,
    pub backup: Option<PathBuf>,
    /// The digest of what was written.
    digest: String,
    /// If the change only inserted text, the parts of the new file that make up the old one.
    kept: Option<Vec<Range<usize>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Edit {
    pub path: Vec<String>,
    /// How many of the tables on the path were there already.
    pub existing: usize,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Record {
    fn path(home: &Home) -> PathBuf {
        home.data.join("setup.json")
    }

    pub fn read(home: &Home) -> Result<Self> {
        let (path, bytes) = (Self::path(home), file::read(&Self::path(home))?);
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let parse = || {
            let value: Value =
                serde_json::from_slice(&bytes).context("it is damaged; delete it")?;
            format::check(value["format"].as_u64().unwrap_or(0), FORMAT)?;
            serde_json::from_value(value).context("it is damaged; delete it")
        };
        parse().with_context(|| path.display().to_string())
    }

    pub fn save(self, home: &Home) -> Result<()> {
        if self.writes.is_empty() {
            _ = std::fs::remove_file(Self::path(home));
            return Ok(());
        }
        let text = serde_json::to_vec(&Self { format: FORMAT, ..self })?;
        home::replace_private(&Self::path(home), &text)
    }
}

impl Write {
    pub fn new(file: &Path, client: Option<&str>, old: &[u8], new: &[u8]) -> Self {
        Self {
            file: file.to_owned(),
            client: client.map(str::to_owned),
            created: file
                .ancestors()
                .take_while(|it| it.symlink_metadata().is_err())
                .last()
                .map(Path::to_owned),
            edits: Vec::new(),
            backup: None,
            digest: digest(new),
            kept: subsequence(old, new),
        }
    }

    pub fn of(document: &Document, client: Option<&str>, backup: Option<PathBuf>) -> Result<Self> {
        let old = document.unedited()?;
        let mut edits: Vec<Edit> = Vec::new();
        for (path, _) in &document.edits {
            let (before, after) = (old.get(path).cloned(), document.get(path).cloned());
            // A secret that stood in the file cannot be put back, so what took its place stays too.
            let (last, table) = path.split_last().context("there is no key")?;
            let was_secret = SECRET_KEYS.iter().any(|key| {
                last.starts_with(key) && old.get(table).is_some_and(|it| it.get(key).is_some())
            });
            if before == after
                || (was_secret && client.is_none())
                || edits.iter().any(|it| it.path == *path)
            {
                continue;
            }
            let existing =
                (1..path.len()).take_while(|&depth| old.get(&path[..depth]).is_some()).count();
            let before = before.filter(|_| after.is_some() || backup.is_none());
            edits.push(Edit { path: path.clone(), existing, before, after });
        }
        Ok(Self {
            edits,
            backup,
            ..Self::new(&document.path, client, &document.original, &document.bytes())
        })
    }

    /// Runs `save`, and records the write unless that fails.
    pub fn perform(self, home: &Home, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut record = Record::read(home)?;
        save()?;
        record.writes.push(self);
        record.save(home)
    }

    /// The very bytes that the file had before, if it has not changed since and they are known.
    pub fn earlier_bytes(&self, now: &[u8]) -> Option<Vec<u8>> {
        match (&self.kept, &self.backup) {
            _ if digest(now) != self.digest => None,
            (Some(kept), _) => Some(
                kept.iter().map(|part| now.get(part.clone())).collect::<Option<Vec<_>>>()?.concat(),
            ),
            (None, backup) => std::fs::read(backup.as_ref()?).ok(),
        }
    }
}

/// Finds all of `old` in `new`, in order.
fn subsequence(old: &[u8], new: &[u8]) -> Option<Vec<Range<usize>>> {
    let (mut parts, mut rest) = (Vec::<Range<usize>>::new(), new.iter().enumerate());
    for byte in old {
        let (at, _) = rest.find(|(_, it)| *it == byte)?;
        match parts.last_mut().filter(|part| part.end == at) {
            Some(part) => part.end += 1,
            None => parts.push(at..at + 1),
        }
    }
    Some(parts)
}
