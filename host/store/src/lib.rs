//! Ordered tables that are private to a plugin, and shared between processes.

mod corruption;
mod database;
mod folder;
pub mod registry;
mod snapshot;
pub mod write_lock;

use std::sync::Arc;

pub use corruption::silence_caught_panics;
pub use database::Database;
pub use folder::{portable_suffix, store_folders};
use mortise_bindings::store::{Cell, Entry};
use mortise_bindings::{Error, ErrorKind, Result};
pub use registry::{CallerStores, Stores};
pub use snapshot::Snapshot;
pub use write_lock::{WriteAttempt, Writes};

/// A guest's view of one database.
pub struct Handle {
    pub database: Arc<Database>,
    /// `None` during a write, since a snapshot would stop the commit from freeing pages.
    pub snapshot: Option<Snapshot>,
}

impl Handle {
    pub fn read<T>(
        &mut self,
        read: impl FnOnce(&mut Snapshot) -> Result<T, redb::Error>,
    ) -> Result<T> {
        let snapshot = match &mut self.snapshot {
            Some(snapshot) => snapshot,
            empty => empty.insert(self.database.snapshot()?),
        };
        self.database.guard(|| read(snapshot))
    }
}
