//! Tracks the files that affect ignore rules but that no watcher covers, such as git's config.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cap_std::fs::Metadata;
use parking_lot::Mutex;

use super::stamp::{stable_stamp, stamp};

/// Each file's stamp from before it was read, or `None` if it did not exist.
#[derive(Default)]
pub struct Inputs(Mutex<BTreeMap<PathBuf, Option<u64>>>);

impl Inputs {
    /// Records the file's stamp. Call this before reading the file.
    pub fn note(&self, path: &Path) {
        let found = metadata(path).as_ref().map(stable_stamp);
        self.0.lock().entry(path.to_owned()).or_insert(found);
    }

    pub fn have_changed(&self) -> bool {
        self.0.lock().iter().any(|(path, before)| metadata(path).as_ref().map(stamp) != *before)
    }
}

fn metadata(path: &Path) -> Option<Metadata> {
    path.metadata().ok().map(Metadata::from_just_metadata)
}
