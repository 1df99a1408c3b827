//! A copy of a database, which is written beside the one that it will replace.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;

use cap_std::fs::Metadata;
use tokio_util::sync::CancellationToken;

use super::{DATABASE, Folder, identity};

/// The file is removed on drop, unless it was installed.
pub struct Draft<'a> {
    folder: &'a Folder,
    database: &'a str,
    suffix: String,
    file: File,
}

impl Folder {
    /// Opens a database's file, unless another has taken its place.
    pub fn read_database(&self, name: &str, expected: (u64, u64)) -> io::Result<File> {
        let file = self.open_file(&format!("{name}.{DATABASE}"))?;
        let is_same = identity(&Metadata::from_file(&file)?) == expected;
        is_same.then_some(file).ok_or_else(|| io::Error::other("it has been replaced"))
    }

    pub fn draft_database<'a>(&'a self, name: &'a str, source: &mut File) -> io::Result<Draft<'a>> {
        // A process that was killed may have left its draft.
        let prefix = self.file_name(&format!("{name}.draft-"));
        for entry in self.dir.entries()?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                _ = entry.remove_file();
            }
        }
        // The ending makes it as private as a database.
        let suffix = format!("{name}.draft-{:016x}.{DATABASE}", RandomState::new().hash_one(name));
        let file = self.open_file(&suffix)?;
        let mut draft = Draft { folder: self, database: name, suffix, file };
        io::copy(source, &mut draft.file)?;
        Ok(draft)
    }
}

impl Draft<'_> {
    /// If the process dies before the stamp is written, the database is emptied when next opened.
    pub fn install(self, cancelled: &CancellationToken) -> io::Result<()> {
        let Self { folder, database, .. } = self;
        self.file.sync_data()?;
        let _lock = folder.lock(cancelled)?;
        let name = folder.file_name(&format!("{database}.{DATABASE}"));
        folder.remove_open_file(&name)?;
        folder.dir.rename(folder.file_name(&self.suffix), &folder.dir, name)?;
        folder.write_stamp(database, &self.file)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        _ = self.folder.dir.remove_file(self.folder.file_name(&self.suffix));
    }
}
