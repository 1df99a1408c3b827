//! What set-up does to one client's files.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::instructions::Passage;
use super::legacy::LegacyServer;
use crate::clients::{Files, Launch, NAME};
use mortise_config::packages::digest;
use mortise_config::{Home, home};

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
        let mut copies = Vec::new();
        for document in &self.files.documents {
            if document.edits.iter().any(|(_, value)| value.is_none()) {
                // Keep the backups private, since a legacy entry may contain a password.
                let directory = home.data.join("replaced");
                home::create_private(&directory)
                    .with_context(|| format!("cannot make {}", directory.display()))?;
                let name =
                    format!("{}-{}", self.files.client.name, &digest(&document.original)[..8]);
                let extension = document.path.extension().unwrap_or_default();
                let copy = directory.join(name).with_extension(extension);
                home::replace_private(&copy, &document.original)?;
                copies.push(copy);
            }
            document.save(false)?;
        }
        self.passage.iter().try_for_each(Passage::save)?;
        Ok(copies)
    }
}
