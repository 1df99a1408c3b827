//! One redb database: its transactions, its quota, and recovery from corruption.
//!
//! A commit is atomic, and durable once it returns. Any number of processes may have the file open,
//! but they write one at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cap_std::fs::Metadata;
use parking_lot::Mutex;
use redb::backends::{FileBackend, InMemoryBackend};
use redb::{ConcurrencyMode, ReadableDatabase, ReadableTable, WriteTransaction};

use super::corruption::{catch_quietly, is_corruption, is_newer_format};
use super::folder::Folder;
use super::snapshot::{Snapshot, definition};
use super::write_lock::WriteAttempt;
use super::{Cell, Error, ErrorKind, Result};
use mortise_files::identity;
use mortise_permissions::Permissions;

const CACHE_BYTES: usize = 32 << 20;

pub struct Database {
    /// The database. It is `None` only while being opened or dropped.
    redb: Option<redb::Database>,
    plugin: String,
    name: String,
    quota: u64,
    backing: Backing,
    needs_reopen: AtomicBool,
}

enum Backing {
    File {
        folder: Folder,
        path: PathBuf,
        identity: (u64, u64),
    },
    /// An in-memory database. The map holds the size of each of the plugin's databases for this
    /// caller.
    Memory(Arc<Mutex<HashMap<String, u64>>>),
}

impl Database {
    pub fn on_disk(plugin: &Permissions, folder: Folder, name: &str, file: File) -> Result<Self> {
        let identity = identity(&Metadata::from_file(&file).map_err(Error::failed)?);
        let backing = Backing::File { path: folder.database_path(name), folder, identity };
        Self::open(plugin, name, plugin.limits.store_bytes, backing, |builder| {
            builder
                .set_concurrency_mode(ConcurrencyMode::MultiWriter)
                .create_with_backend(FileBackend::new(file))
        })
    }

    /// Creates an in-memory database that shares its quota with `sibling`.
    pub fn in_memory(plugin: &Permissions, name: &str, sibling: Option<&Self>) -> Result<Self> {
        let sizes = match sibling.map(|sibling| &sibling.backing) {
            Some(Backing::Memory(sizes)) => sizes.clone(),
            _ => Arc::default(),
        };
        let limits = plugin.limits;
        let quota = limits.store_bytes.min(limits.memory_bytes as u64);
        Self::open(plugin, name, quota, Backing::Memory(sizes), |builder| {
            builder.create_with_backend(InMemoryBackend::new())
        })
    }

    fn open(
        plugin: &Permissions,
        name: &str,
        quota: u64,
        backing: Backing,
        create: impl FnOnce(&mut redb::Builder) -> Result<redb::Database, redb::DatabaseError>,
    ) -> Result<Self> {
        let (plugin, name) = (plugin.name().to_owned(), name.to_owned());
        let mut database =
            Self { redb: None, plugin, name, quota, backing, needs_reopen: false.into() };
        database.redb =
            Some(database.guard(|| Ok(create(redb::Builder::new().set_cache_size(CACHE_BYTES))?))?);
        Ok(database)
    }

    /// Whether the database is still usable: it has not failed, and its file was not removed or
    /// replaced.
    pub fn is_current(&self) -> bool {
        let is_in_place = match &self.backing {
            Backing::File { path, identity, .. } => {
                identity_at(path).is_ok_and(|found| found == *identity)
            }
            Backing::Memory(_) => true,
        };
        is_in_place && !self.needs_reopen.load(Ordering::Relaxed)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        self.guard(|| Ok(Snapshot::new(self.redb()?.begin_read()?)))
    }

    pub fn commit(
        &self,
        changes: &[Cell],
        expected: &[Cell],
        attempt: &mut WriteAttempt,
    ) -> Result<()> {
        self.write(attempt, |transaction| {
            for cell in expected {
                let table = transaction.open_table(definition(&cell.table))?;
                if table.get(&cell.key[..])?.as_ref().map(|found| found.value())
                    != cell.value.as_deref()
                {
                    return Ok(Err(Error::new(
                        ErrorKind::Conflict,
                        "the store has changed meanwhile; read it again",
                    )));
                }
            }
            // The sort is stable, so of two changes to one key the later still wins.
            let mut changes: Vec<_> = changes.iter().collect();
            changes.sort_by_key(|cell| &cell.table);
            let mut added = 0;
            for cells in changes.chunk_by(|a, b| a.table == b.table) {
                let mut table = transaction.open_table(definition(&cells[0].table))?;
                for Cell { key, value, .. } in cells {
                    match value {
                        Some(value) => table.insert(&key[..], &value[..])?,
                        None => table.remove(&key[..])?,
                    };
                    added += value.as_ref().map_or(0, |value| 1 + key.len() + value.len());
                }
            }
            self.check_quota(transaction, added as u64)
        })
    }

    pub fn clear(&self, attempt: &mut WriteAttempt) -> Result<()> {
        self.write(attempt, |transaction| {
            for table in transaction.list_tables()?.collect::<Vec<_>>() {
                transaction.delete_table(table)?;
            }
            self.check_quota(transaction, 0)
        })
    }

    /// Puts a copy of `source` in this database's place, so that it must be opened again.
    pub fn replace_with(&self, source: &Self, attempt: &mut WriteAttempt) -> Result<()> {
        let (Backing::File { folder, .. }, Backing::File { folder: from, identity: theirs, .. }) =
            (&self.backing, &source.backing)
        else {
            return Err(Error::invalid("only a store on disk can be copied"));
        };
        let failed = |error| Error::failed(format_args!("cannot copy {}: {error}", source.label()));
        // While no process can write, the file holds the last commit and nothing else.
        let write_lock = source.guard(|| Ok(source.redb()?.begin_write()?))?;
        attempt.begin();
        if attempt.cancelled.is_cancelled() {
            return Err(failed(io::ErrorKind::Interrupted.into()));
        }
        let mut file = from.read_database(&source.name, *theirs).map_err(failed)?;
        let others = folder.databases().map_err(failed)?.into_iter();
        // A draft that was left behind is about to go.
        let others = others.filter(|(name, _)| name.split('.').next() != Some(&self.name));
        let bytes =
            others.map(|(_, size)| size).sum::<u64>() + file.metadata().map_err(failed)?.len();
        if bytes > self.quota {
            return Err(self.over_quota());
        }
        let draft = folder.draft_database(&self.name, &mut file).map_err(failed)?;
        source.guard(|| Ok(write_lock.abort()?))?;
        draft.install(attempt.cancelled).map_err(failed)
    }

    /// Runs a write transaction. It commits unless `change` fails, or the call ended while waiting
    /// for the write lock.
    fn write(
        &self,
        attempt: &mut WriteAttempt,
        change: impl FnOnce(&WriteTransaction) -> Result<Result<()>, redb::Error>,
    ) -> Result<()> {
        self.guard(|| {
            let transaction = self.redb()?.begin_write()?;
            attempt.begin();
            let verdict = change(&transaction)?;
            if verdict.is_ok() && !attempt.cancelled.is_cancelled() {
                transaction.commit()?;
            } else {
                transaction.abort()?;
            }
            Ok(verdict)
        })?
    }

    /// Checks the storage quota. A commit that only deletes always passes.
    fn check_quota(
        &self,
        transaction: &WriteTransaction,
        added: u64,
    ) -> Result<Result<()>, redb::Error> {
        // An exact count reads every page, so skip it when the file's size is already within the
        // quota.
        let held =
            || transaction.stats().map(|stats| stats.stored_bytes() + stats.metadata_bytes());
        let others = |sizes: &HashMap<String, u64>| -> u64 {
            sizes.iter().filter(|(name, _)| **name != self.name).map(|(_, size)| size).sum()
        };
        let fits = match &self.backing {
            Backing::File { folder, .. } => {
                let sizes: HashMap<_, _> = folder.databases()?.into_iter().collect();
                added == 0
                    || sizes.values().sum::<u64>() + added <= self.quota
                    || others(&sizes) + held()? <= self.quota
            }
            Backing::Memory(sizes) => {
                let (held, mut sizes) = (held()?, sizes.lock());
                let fits = added == 0 || others(&sizes) + held <= self.quota;
                if fits {
                    sizes.insert(self.name.clone(), held);
                }
                fits
            }
        };
        Ok(if fits { Ok(()) } else { Err(self.over_quota()) })
    }

    fn over_quota(&self) -> Error {
        let Self { plugin, quota, .. } = self;
        Error::too_large(format_args!(
            "{plugin} would pass its store limit of {} MiB\n\
             to allow more, raise `store_mb` under [plugins.{plugin}.limits] in mortise.toml",
            quota >> 20
        ))
    }

    fn redb(&self) -> Result<&redb::Database, redb::Error> {
        self.redb.as_ref().ok_or(redb::Error::DatabaseClosed)
    }

    /// Runs a redb operation, and empties the store if it turns out to be corrupt.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
        let cause = match catch_quietly(work) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) if is_newer_format(&error) => {
                return Err(Error::failed(format_args!(
                    "the store {} has a later format: upgrade mortise, or remove it",
                    self.label()
                )));
            }
            Some(Err(error)) if !is_corruption(&error) => {
                // After a failed write, redb must be opened again.
                self.needs_reopen.store(true, Ordering::Relaxed);
                return Err(Error::failed(format_args!(
                    "the store {} failed: {error}",
                    self.label()
                )));
            }
            Some(Err(error)) => error.to_string(),
            None => "a page makes no sense".to_owned(),
        };
        self.needs_reopen.store(true, Ordering::Relaxed);
        let label = self.label();
        if let Backing::File { folder, identity, .. } = &self.backing {
            folder.remove_database(&self.name, *identity).map_err(|error| {
                Error::failed(format_args!("the store {label} is damaged; remove it ({error})"))
            })?;
        }
        let message = format!("the store {label} was damaged and has been emptied ({cause})");
        tracing::warn!("{}", message);
        Err(Error::new(ErrorKind::Damaged, message))
    }

    pub fn label(&self) -> String {
        match &self.backing {
            Backing::File { path, .. } => path.display().to_string(),
            Backing::Memory(_) => self.name.clone(),
        }
    }
}

impl Drop for Database {
    /// Closing writes to the file, so it may wait for another process, or meet damage.
    fn drop(&mut self) {
        if let Some(redb) = self.redb.take() {
            let _ = std::thread::Builder::new().spawn(move || catch_quietly(|| drop(redb)));
        }
    }
}

#[cfg(unix)]
fn identity_at(path: &std::path::Path) -> io::Result<(u64, u64)> {
    Ok(identity(&Metadata::from_just_metadata(std::fs::symlink_metadata(path)?)))
}

/// Returns a file's identity. On this platform, that requires opening it.
#[cfg(not(unix))]
fn identity_at(path: &std::path::Path) -> io::Result<(u64, u64)> {
    Ok(identity(&Metadata::from_file(&File::open(path)?)?))
}
