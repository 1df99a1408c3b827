//! The interface `files`: finds the root that a guest names, and hands it to `mortise_files`.

use std::path::Path;
use std::sync::Arc;

use mortise_manifest::World;

use super::Access;
use crate::Call;
use mortise_bindings::files::{Delta, Entry, Host, Listing};
use mortise_bindings::{Error, ErrorKind, Result, blocking};
use mortise_config::{Patterns, home};
use mortise_files::{Root, compare, explain, listing, referenced};
use mortise_store::portable_suffix;

const READ_BYTES: u64 = 128 << 20;
/// The size limit for a file in a plugin's own folder in a workspace.
const PORTABLE_BYTES: usize = 1 << 20;

/// A file up to this size is read inline, which is faster than waking another thread.
const QUICK_READ_BYTES: u64 = 256 << 10;

impl Access {
    pub(super) fn root(&self, path: &str) -> Result<&Arc<Root>> {
        self.find_root(path, false)
    }

    /// One of the call's roots, or else a referenced one, which is opened for this use only.
    fn readable_root(&self, path: &str) -> Result<Arc<Root>> {
        let Call { plugin, gateway, .. } = &self.call;
        match self.root(path) {
            Err(error)
                if error.kind == ErrorKind::Denied
                    && plugin.permissions.grants.asks_for_referenced_files()
                    && Path::new(path).has_root() =>
            {
                plugin.permissions.grants.check_referenced_files()?;
                let root = referenced::open(
                    Path::new(path),
                    &plugin.permissions.grants,
                    &gateway.services.privacy,
                )?;
                // A symlink may lead to one of the call's own roots.
                Ok(self
                    .call
                    .roots
                    .iter()
                    .find(|it| it.path == root.path)
                    .cloned()
                    .unwrap_or_else(|| Arc::new(root)))
            }
            found => found.cloned(),
        }
    }

    /// Like [`Access::readable_root`], for a directory that is watched, parsed or given stores. Only
    /// a plugin that takes workspaces may use a referenced directory as one.
    pub(super) fn workspace_root(&self, path: &str) -> Result<Arc<Root>> {
        let grants = &self.call.plugin.permissions.grants;
        if self.root(path).is_ok() || !grants.asks_for_workspaces() {
            return self.root(path).cloned();
        }
        let mut root = self.readable_root(path)?;
        root.directory()?;
        if let Some(own) = Arc::get_mut(&mut root) {
            own.is_workspace = true;
        }
        Ok(root)
    }

    /// Walks a root on the pool, and passes the unsorted listing to `finish` there.
    async fn collect<T: Send + 'static>(
        &mut self,
        root: &str,
        starts: Vec<String>,
        patterns: Vec<String>,
        finish: impl FnOnce(Listing) -> T + Send + 'static,
    ) -> Result<T> {
        let root = self.readable_root(root)?;
        let grammars = self.call.gateway.catalog.parsers(World::Grammar);
        blocking(move |cancelled| {
            let patterns = Patterns::new(&patterns).map_err(Error::invalid)?;
            let languages: Vec<_> = grammars.iter().flat_map(|it| &it.manifest().reads).collect();
            listing::collect(&root, &starts, &patterns, &languages, cancelled).map(finish)
        })
        .await
    }

    fn writable_root(&self, path: &str) -> Result<Arc<Root>> {
        self.find_root(path, true).cloned()
    }

    /// Returns a writable root, creating its directory on the first write.
    fn create_writable_root(&mut self, path: &str) -> Result<Arc<Root>> {
        let Call { plugin, gateway, roots, .. } = &mut self.call;
        let privacy = &gateway.services.privacy;
        let mut granted = plugin.permissions.grants.directories.iter().filter(|it| it.is_writable);
        if let Some(granted) = granted.find(|it| it.requested == Path::new(path))
            && !roots.iter().any(|root| root.is_writable && Path::new(&root.path) == granted.path)
        {
            let real = home::real(&granted.path);
            privacy.check(&real)?;
            if real.starts_with(&granted.within) && !real.exists() {
                std::fs::create_dir_all(&real).map_err(|error| explain(&real, error))?;
            }
            roots.push(Arc::new(Root::open_granted(granted, privacy)?));
        }
        self.writable_root(path)
    }

    fn find_root(&self, path: &str, to_write: bool) -> Result<&Arc<Root>> {
        let grants = &self.call.plugin.permissions.grants;
        let granted = (grants.directories.iter()).find(|it| {
            (it.is_writable || !to_write)
                && (it.requested == Path::new(path) || it.path == Path::new(path))
        });
        let matches_filter = |root: &&Arc<Root>| {
            (root.is_writable || !to_write)
                && (root.path == path || granted.is_some_and(|it| it.path == Path::new(&root.path)))
        };
        self.call.roots.iter().find(matches_filter).ok_or_else(|| {
            // The directory is granted but failed to open. Opening it again gives the reason.
            let failure = granted
                .and_then(|it| Root::open_granted(it, &self.call.gateway.services.privacy).err());
            failure.unwrap_or_else(|| grants.deny_directory(path, to_write))
        })
    }
}

impl Host for Access {
    fn roots(&mut self) -> Vec<String> {
        let mut paths = Vec::new();
        for root in &self.call.roots {
            if !paths.contains(&root.path) {
                paths.push(root.path.clone());
            }
        }
        paths
    }

    async fn read(&mut self, root: String, path: String) -> Result<Vec<u8>> {
        let file = self.readable_root(&root)?.open(&path)?;
        if file.metadata.len() <= QUICK_READ_BYTES {
            return file.read(READ_BYTES);
        }
        blocking(move |_| file.read(READ_BYTES)).await
    }

    async fn read_range(
        &mut self,
        root: String,
        path: String,
        start: u64,
        length: u32,
    ) -> Result<Vec<u8>> {
        let (file, length) =
            (self.readable_root(&root)?.open(&path)?, u64::from(length).min(READ_BYTES));
        if length.min(file.metadata.len()) <= QUICK_READ_BYTES {
            return file.read_range(start, length);
        }
        blocking(move |_| file.read_range(start, length)).await
    }

    async fn write(&mut self, root: String, path: String, content: Vec<u8>) -> Result<()> {
        let (plugin, gateway) = (self.call.plugin.clone(), self.call.gateway.clone());
        if let Some(suffix) = portable_suffix(&plugin.permissions, &path).map(str::to_owned) {
            plugin.permissions.grants.check_store()?;
            let root = self.root(&root)?.clone();
            if content.len() > PORTABLE_BYTES {
                return Err(Error::too_large(format_args!("{path} may hold at most 1 MiB")));
            }
            return blocking(move |cancelled| {
                let folder = gateway.services.stores.folder(&plugin.permissions, Some(&root));
                let written = folder.and_then(|it| it.replace_file(&suffix, &content, cancelled));
                written.map_err(|error| explain(Path::new(&path), error))
            })
            .await;
        }
        let root = self.create_writable_root(&root)?;
        blocking(move |cancelled| {
            let _turn = root.lock_directory(&path, cancelled)?;
            root.write(&path, &content)
        })
        .await
    }

    async fn swap(
        &mut self,
        root: String,
        path: String,
        expected: Option<Vec<u8>>,
        content: Vec<u8>,
    ) -> Result<()> {
        let root = self.create_writable_root(&root)?;
        blocking(move |cancelled| {
            let _turn = root.lock_directory(&path, cancelled)?;
            root.remove_temp_files(&path)?;
            let found = match root.open(&path) {
                Err(error) if error.kind == ErrorKind::NotFound => None,
                file => Some(file?.read(READ_BYTES)?),
            };
            if found != expected {
                return Err(Error::new(ErrorKind::Conflict, format_args!("{path} has changed")));
            }
            root.write(&path, &content)
        })
        .await
    }

    fn remove(&mut self, root: String, path: String) -> Result<()> {
        self.writable_root(&root)?.remove(&path)
    }

    fn stat(&mut self, root: String, path: String) -> Result<Entry> {
        self.readable_root(&root)?.stat(&path)
    }

    async fn list_directory(&mut self, root: String, path: String) -> Result<Vec<Entry>> {
        let root = self.readable_root(&root)?;
        blocking(move |_| root.list(&path)).await
    }

    async fn walk(
        &mut self,
        root: String,
        starts: Vec<String>,
        patterns: Vec<String>,
    ) -> Result<Listing> {
        let finish = |mut found| {
            listing::sort(&mut found);
            found
        };
        self.collect(&root, starts, patterns, finish).await
    }

    async fn walk_if_changed(
        &mut self,
        root: String,
        patterns: Vec<String>,
        known: Option<u64>,
    ) -> Result<(u64, Listing)> {
        let finish = move |mut found| {
            let digest = listing::digest(&found);
            if known == Some(digest) {
                found.entries.clear();
            }
            listing::sort(&mut found);
            (digest, found)
        };
        self.collect(&root, vec![String::new()], patterns, finish).await
    }

    async fn equal_stamps(
        &mut self,
        root: String,
        other: String,
        paths: Vec<String>,
    ) -> Result<Vec<u64>> {
        let (root, other) = (self.workspace_root(&root)?, self.workspace_root(&other)?);
        let grammars = self.call.gateway.catalog.parsers(World::Grammar);
        blocking(move |cancelled| {
            let languages: Vec<_> = grammars.iter().flat_map(|it| &it.manifest().reads).collect();
            compare::equal_stamps(&root, &other, &paths, &languages, cancelled)
        })
        .await
    }

    async fn changes(&mut self, root: String, since: Option<String>) -> Result<Delta> {
        let root = self.workspace_root(&root)?;
        let own_folder = self.call.plugin.permissions.workspace_folder.clone();
        self.call.gateway.services.watchers.changes(&root, own_folder, since).await
    }
}
