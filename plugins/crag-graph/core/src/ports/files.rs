//! Read-only access to the file system.

use crate::Result;

/// A header, a generated source or a response file that is larger than this is not read.
const MAX_REFERENCED_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Other,
}

#[derive(Clone)]
pub struct FileEntry {
    pub path: String,
    pub kind: FileKind,
    pub size: u64,
    /// An opaque value that changes whenever the file does.
    pub stamp: u64,
}

impl FileEntry {
    /// Whether it is a regular file that is small enough to read when the build refers to it.
    pub(crate) fn is_readable_input(&self) -> bool {
        self.kind == FileKind::File && self.size <= MAX_REFERENCED_BYTES
    }
}

/// A path that a walk could not enter, such as an unreadable directory or a symlink loop.
pub struct WalkProblem {
    pub path: String,
    pub reason: String,
}

/// The result of a directory walk.
pub struct Listing {
    /// Regular files, sorted by their paths from the root.
    pub entries: Vec<FileEntry>,
    pub problems: Vec<WalkProblem>,
}

/// Reads by absolute path, inside the workspace or wherever else the user's grants allow.
pub trait Files {
    fn stat(&self, absolute: &str) -> Result<FileEntry>;
    fn read(&self, absolute: &str) -> Result<Vec<u8>>;
    /// Lists one directory. The entries' paths are bare file names.
    fn list(&self, absolute: &str) -> Result<Vec<FileEntry>>;
}

impl dyn Files + '_ {
    /// Reads a file that the build refers to. Returns `None` unless it is a readable regular file
    /// of at most 16 MiB.
    pub(crate) fn read_referenced(&self, absolute: &str) -> Option<Vec<u8>> {
        self.stat(absolute).ok()?.is_readable_input().then(|| self.read(absolute).ok())?
    }
}
