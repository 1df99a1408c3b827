//! The interface `store`: hands a guest's reads and commits to `mortise_store`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Access;
use mortise_bindings as bindings;
use mortise_bindings::Resource;
use mortise_bindings::store::{Cell, Entry, Host, HostDatabase, Scope};
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::home::with_slashes;
use mortise_config::text;
use mortise_files::checkouts;
use mortise_store::{Database, Handle, Snapshot, WriteAttempt, registry, write_lock};

const INHERIT_WAIT: Duration = Duration::from_secs(10);

type Reference = Resource<bindings::store::Database>;

impl Access {
    async fn open_store(
        &mut self,
        scope: Scope,
        name: String,
    ) -> Result<(Arc<Database>, Snapshot)> {
        let call = &self.call;
        call.plugin.permissions.grants.check_store()?;
        if !text::is_plain_name(&name, "-") {
            return Err(Error::invalid("a store's name must be 1 to 48 of a-z, 0-9 and -"));
        }
        let root = match &scope {
            Scope::Workspace(root) => Some(self.workspace_root(root)?),
            Scope::User | Scope::Caller => None,
        };
        if let Some(root) = &root {
            root.directory()?;
        }

        let stores = &call.gateway.services.stores;
        Ok(if matches!(scope, Scope::Caller) {
            call.caller.stores.open(&call.plugin.permissions, &name)?
        } else if let Some(open) = stores.reuse(&call.plugin.permissions, root.as_deref(), &name)? {
            open
        } else {
            // Opening a file waits while another process writes to it.
            let folder = stores.folder(&call.plugin.permissions, root.as_deref());
            let folder = folder.map_err(|error| registry::cannot_open(&name, &error))?;
            let path = folder.database_path(&name);
            let (gateway, plugin) = (call.gateway.clone(), call.plugin.permissions.clone());
            let opened = self.writes.with_write_lock(call.wait_deadline, move |attempt| {
                let stores = &gateway.services.stores;
                stores.open(&plugin, root.as_deref(), folder, &name, attempt.cancelled)
            });
            opened.await.ok_or_else(|| write_lock::busy(path.display()))??
        })
    }

    async fn write_store(
        &mut self,
        database: &Reference,
        write: impl FnOnce(&Database, &mut WriteAttempt) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let handle = self.databases.get(database)?;
        handle.snapshot = None;
        let database = handle.database.clone();
        let written = self
            .writes
            .with_write_lock(self.call.wait_deadline, move |attempt| write(&database, attempt));
        let written = written.await.ok_or_else(|| write_lock::busy(handle.database.label()))?;
        match handle.database.snapshot() {
            Ok(snapshot) => handle.snapshot = Some(snapshot),
            Err(error) if error.kind == ErrorKind::Damaged => return Err(error),
            Err(_) => {}
        }
        written
    }

    /// The root and the database of the other checkout whose store `name` was written last.
    async fn latest_counterpart(
        &mut self,
        root: &str,
        name: &str,
    ) -> Option<(String, Arc<Database>)> {
        let (stores, plugin) = (&self.call.gateway.services.stores, &self.call.plugin.permissions);
        let mut others: Vec<_> = (checkouts::counterparts(Path::new(root)).iter())
            .filter_map(|path| {
                let other = self.workspace_root(with_slashes(path).trim_end_matches('/')).ok()?;
                Some((stores.last_written(plugin, &other, name)?, other.path.clone()))
            })
            .collect();
        others.sort();
        while let Some((_, other)) = others.pop() {
            let scope = Scope::Workspace(other.clone());
            if let Ok((database, snapshot)) = self.open_store(scope, name.to_owned()).await
                && database.guard(|| snapshot.is_empty()).is_ok_and(|is_empty| !is_empty)
            {
                return Some((other, database));
            }
        }
        None
    }
}

impl Host for Access {
    async fn inherit(&mut self, root: String, name: String) -> Result<Option<String>> {
        let path = self.workspace_root(&root)?.path.clone();
        let (database, _) = self.open_store(Scope::Workspace(root), name.clone()).await?;
        let Some((other, source)) = self.latest_counterpart(&path, &name).await else {
            return Ok(None);
        };
        // Even a job gives up, since the other checkout's process may be suspended.
        let deadline = self.call.wait_deadline.or(Some(Instant::now() + INHERIT_WAIT));
        let copied = (self.writes)
            .with_write_lock(deadline, move |attempt| database.replace_with(&source, attempt));
        copied.await.ok_or_else(|| write_lock::busy(format_args!("{name} of {other}")))??;
        Ok(Some(other))
    }
}

impl HostDatabase for Access {
    async fn open(&mut self, scope: Scope, name: String) -> Result<Reference> {
        self.is_personal |= matches!(scope, Scope::Caller);
        let (database, snapshot) = self.open_store(scope, name).await?;
        self.databases.insert(|| Handle { database, snapshot: Some(snapshot) })
    }

    fn get(&mut self, database: Reference, table: String, key: Vec<u8>) -> Result<Option<Vec<u8>>> {
        self.databases.get(&database)?.read(|snapshot| snapshot.get(&table, &key))
    }

    fn scan(
        &mut self,
        database: Reference,
        table: String,
        start: Vec<u8>,
        end: Option<Vec<u8>>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        self.databases
            .get(&database)?
            .read(|snapshot| snapshot.scan(&table, &start, end.as_deref(), limit))
    }

    async fn commit(
        &mut self,
        database: Reference,
        changes: Vec<Cell>,
        expected: Vec<Cell>,
    ) -> Result<()> {
        if changes.iter().chain(&expected).any(|cell| !(1..=255).contains(&cell.table.len())) {
            return Err(Error::invalid("a table's name must be 1 to 255 bytes long"));
        }
        self.write_store(&database, move |database, attempt| {
            database.commit(&changes, &expected, attempt)
        })
        .await
    }

    async fn clear(&mut self, database: Reference) -> Result<()> {
        self.write_store(&database, Database::clear).await
    }

    fn drop(&mut self, database: Reference) -> bindings::Trappable<()> {
        self.databases.remove(&database);
        Ok(())
    }
}
