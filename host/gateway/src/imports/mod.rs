//! The interfaces that a tool plugin imports, one module each.
//!
//! A denied request returns an error that the guest can handle. Only an exhausted budget traps.

mod client;
mod files;
mod git;
mod http;
mod jobs;
mod plugins;
mod settings;
mod sql;
mod store;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{Call, Catalog, Mode, Plugin};
use mortise_bindings as bindings;
use mortise_bindings::Resource;
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::Config;

/// The capabilities' state that persists between calls.
pub struct Services {
    pub privacy: std::sync::Arc<mortise_files::Privacy>,
    watchers: mortise_files::Watchers,
    stores: mortise_store::Stores,
    connections: std::sync::Arc<mortise_sql::Pool>,
    jobs: jobs::Jobs,
}

impl Services {
    pub fn new(config: &Config, catalog: &Catalog, mode: Mode) -> Self {
        let mut private = config.private_paths();
        private.extend(catalog.private_files.iter().cloned());
        Self {
            privacy: mortise_files::Privacy::new(private),
            watchers: mortise_files::Watchers::new(mode == Mode::Server),
            stores: mortise_store::Stores::new(config.home.clone()),
            connections: mortise_sql::Pool::new(&config.home),
            jobs: jobs::Jobs::new(config.stall_timeout, mode),
        }
    }

    /// Whether the plugin has made a private SQLite database.
    pub fn has_databases(&self, plugin: &Plugin) -> bool {
        let prefix = format!("{}.", plugin.name());
        let mut entries = self.connections.directory.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
    }
}

/// The host state for one call. Its handles are released when it is dropped.
pub struct Access {
    pub call: Call,
    databases: Handles<mortise_store::Handle>,
    connections: Handles<mortise_sql::Handle>,
    writes: mortise_store::Writes,
    batches: Handles<plugins::Batch>,
    log_lines: usize,
    calls_made: usize,
    /// Set once the guest has read the caller's identity or opened their store. Its change notices
    /// then go to that caller only.
    is_personal: bool,
}

impl Access {
    pub fn new(call: Call) -> Self {
        Self {
            call,
            databases: Handles::new("databases", 32),
            connections: Handles::new("SQL connections", 16),
            writes: mortise_store::Writes::default(),
            batches: Handles::new("source batches", 2),
            log_lines: 0,
            calls_made: 0,
            is_personal: false,
        }
    }
}

impl bindings::types::Host for Access {}
impl bindings::config::Host for Access {}
impl bindings::outlines::Host for Access {}

/// Resources of one kind that a guest holds.
struct Handles<T> {
    open: HashMap<u32, T>,
    plural: &'static str,
    most: usize,
}

impl<T> Handles<T> {
    fn new(plural: &'static str, most: usize) -> Self {
        Self { open: HashMap::new(), plural, most }
    }

    fn insert<R: 'static>(&mut self, make: impl FnOnce() -> T) -> Result<Resource<R>> {
        self.try_insert(|| Ok(make()))
    }

    fn try_insert<R: 'static>(&mut self, make: impl FnOnce() -> Result<T>) -> Result<Resource<R>> {
        // IDs are never reused, so a handle kept from an earlier call is invalid.
        static NEXT: AtomicU32 = AtomicU32::new(0);
        if self.open.len() >= self.most {
            return Err(Error::too_large(format_args!(
                "a call may hold at most {} {}",
                self.most, self.plural
            )));
        }
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        self.open.insert(number, make()?);
        Ok(Resource::new_own(number))
    }

    fn get<R: 'static>(&mut self, handle: &Resource<R>) -> Result<&mut T> {
        let found = self.open.get_mut(&handle.rep());
        found.ok_or_else(|| Error::invalid("this handle ended with the call that opened it"))
    }

    fn remove<R: 'static>(&mut self, handle: &Resource<R>) {
        self.open.remove(&handle.rep());
    }
}
