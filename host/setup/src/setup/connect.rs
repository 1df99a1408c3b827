//! What set-up does to one client's files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::instructions::Passage;
use super::legacy::LegacyServer;
use super::record::Write;
use crate::clients::{Client, Files, Launch, NAME};
use mortise_config::packages::digest;
use mortise_config::{Home, home, private};

pub struct Connection {
    pub files: Files,
    pub launch: Launch,
    /// The legacy server entries to remove.
    pub replaced: Vec<LegacyServer>,
    pub passage: Option<Passage>,
}

impl Connection {
    /// Edits the documents in memory only. Returns one line for each change.
    pub fn plan(&mut self) -> Result<Vec<String>> {
        let had_entry = self.files.own_entry().is_some();
        self.files.register(&self.launch)?;
        let mut lines = Vec::new();
        if !self.files.documents[0].edits.is_empty() {
            lines.push(format!("{} `{NAME}`", if had_entry { "update" } else { "add" }));
        }
        for legacy in &self.replaced {
            let document = self.files.documents.iter_mut().find(|it| it.path == legacy.file);
            if let Some((document, entry)) = document.zip(legacy.entry.as_ref()) {
                document.set(&entry.path, None)?;
                lines.push(format!("remove {}", legacy.label()));
            }
        }
        if let Some(passage) = &self.passage
            && passage.edited()?.is_some()
        {
            lines.push(format!("write a marked passage in {}", passage.path.display()));
        }
        Ok(lines)
    }

    /// Saves the files, and returns the backups of those from which an entry was removed.
    pub fn save(&self, home: &Home) -> Result<Vec<PathBuf>> {
        let (client, mut copies) = (self.files.client, Vec::new());
        self.launch.keep_program()?;
        for document in self.files.documents.iter().filter(|it| !it.edits.is_empty()) {
            let loses_entry = document.edits.iter().any(|(_, value)| value.is_none());
            let copy = loses_entry
                .then(|| back_up(home, client, &document.path, &document.original))
                .transpose()?;
            copies.extend(copy.clone());
            Write::of(document, Some(client.name), copy)?.perform(home, || document.save(false))?;
        }
        self.passage.iter().try_for_each(|passage| passage.save(home, client))?;
        Ok(copies)
    }
}

/// Keeps a copy of a client's file. It is private, since an entry may contain a password.
pub fn back_up(home: &Home, client: &Client, file: &Path, content: &[u8]) -> Result<PathBuf> {
    let directory = home.data.join("replaced");
    private::create_directory(&directory)
        .with_context(|| format!("cannot make {}", directory.display()))?;
    let name = format!("{}-{}", client.name, &digest(content)[..8]);
    let copy = directory.join(name).with_extension(file.extension().unwrap_or_default());
    home::replace_private(&copy, content).map(|()| copy)
}
