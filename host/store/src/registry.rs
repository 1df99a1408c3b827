//! Keeps databases open between calls, so that opening one again takes microseconds.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::database::Database;
use super::folder::{Folder, workspace_folders};
use super::snapshot::Snapshot;
use super::{Error, ErrorKind, Result};
use mortise_config::Home;
use mortise_files::{DATABASE_ENDING, Root};
use mortise_permissions::Permissions;

const KEPT_OPEN: usize = 16;

/// Databases that one plugin may have in one scope.
const DATABASES: usize = 16;

pub struct Stores {
    home: Home,
    /// The open databases, with the most recently used last.
    open: Mutex<Vec<(Key, Arc<Database>)>>,
}

#[derive(PartialEq)]
struct Key {
    plugin: String,
    root: Option<String>,
    name: String,
}

impl Key {
    fn new(plugin: &Permissions, root: Option<&Root>, name: &str) -> Self {
        Self {
            plugin: plugin.name().to_owned(),
            root: root.map(|it| it.path.clone()),
            name: name.to_owned(),
        }
    }
}

impl Stores {
    pub fn new(home: Home) -> Self {
        Self { home, open: Mutex::default() }
    }

    pub fn folder(&self, plugin: &Permissions, root: Option<&Root>) -> io::Result<Folder> {
        Folder::open(&self.home, plugin, root)
    }

    /// When a workspace's database was last written, if it exists. This creates nothing.
    pub fn last_written(
        &self,
        plugin: &Permissions,
        root: &Root,
        name: &str,
    ) -> Option<SystemTime> {
        let file = format!("{}.{name}.{DATABASE_ENDING}", plugin.name());
        workspace_folders(&self.home, plugin, Path::new(&root.path))
            .find_map(|folder| folder.join(&file).symlink_metadata().ok()?.modified().ok())
    }

    /// A database that is already open, if its file is still in place and usable.
    pub fn reuse(
        &self,
        plugin: &Permissions,
        root: Option<&Root>,
        name: &str,
    ) -> Result<Option<(Arc<Database>, Snapshot)>> {
        let key = Key::new(plugin, root, name);
        let database = {
            let mut open = self.open.lock();
            let Some(index) = open.iter().position(|(known, _)| *known == key) else {
                return Ok(None);
            };
            let database = open[index].1.clone();
            open[index..].rotate_left(1);
            database
        };
        match database.is_current().then(|| database.snapshot()) {
            Some(Ok(snapshot)) => Ok(Some((database, snapshot))),
            Some(Err(error)) if error.kind == ErrorKind::Damaged => Err(error),
            _ => Ok(None),
        }
    }

    /// Opens or creates a database. This may block.
    pub fn open(
        &self,
        plugin: &Permissions,
        root: Option<&Root>,
        folder: Folder,
        name: &str,
        cancelled: &CancellationToken,
    ) -> Result<(Arc<Database>, Snapshot)> {
        let failed = |error| cannot_open(name, &error);
        let _lock = folder.lock(cancelled).map_err(failed)?;
        if let Some(opened_meanwhile) = self.reuse(plugin, root, name)? {
            return Ok(opened_meanwhile);
        }
        let others =
            folder.databases().map_err(failed)?.into_iter().filter(|(other, _)| other != name);
        check_count(others.count())?;

        let file = folder.open_database(name).map_err(failed)?;
        let database = Arc::new(Database::on_disk(plugin, folder, name, file)?);
        let snapshot = database.snapshot()?;

        let key = Key::new(plugin, root, name);
        let mut open = self.open.lock();
        open.retain(|(known, _)| *known != key);
        if open.len() == KEPT_OPEN {
            open.remove(0);
        }
        open.push((key, database.clone()));
        Ok((database, snapshot))
    }
}

/// The stores that live in memory for as long as one caller does.
#[derive(Default)]
pub struct CallerStores(Mutex<Vec<(Key, Arc<Database>)>>);

impl CallerStores {
    pub fn open(&self, plugin: &Permissions, name: &str) -> Result<(Arc<Database>, Snapshot)> {
        let key = Key::new(plugin, None, name);
        let mut open = self.0.lock();
        open.retain(|(_, database)| database.is_current());
        let database = match open.iter().find(|(known, _)| *known == key) {
            Some((_, database)) => database.clone(),
            None => {
                let siblings: Vec<_> =
                    open.iter().filter(|(known, _)| known.plugin == key.plugin).collect();
                check_count(siblings.len())?;
                let database = Arc::new(Database::in_memory(
                    plugin,
                    name,
                    siblings.first().map(|(_, it)| &**it),
                )?);
                open.push((key, database.clone()));
                database
            }
        };
        database.snapshot().map(|snapshot| (database, snapshot))
    }
}

pub fn cannot_open(name: &str, error: &io::Error) -> Error {
    Error::failed(format_args!("cannot open the store {name}: {error}"))
}

fn check_count(others: usize) -> Result<()> {
    if others < DATABASES {
        return Ok(());
    }
    Err(Error::too_large(format_args!("a plugin may have at most {DATABASES} stores in one scope")))
}
