//! The folder that holds one plugin's stores for one scope.
//!
//! A folder in a workspace may have come with the repository, so it is untrusted. Symlinks in it
//! are never followed. A database is used only if the stamp beside it matches its inode and
//! creation time, which no copy, clone or archive preserves.

mod draft;

use std::fs::{File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, OpenOptions};
use tokio_util::sync::CancellationToken;

use mortise_config::Home;
use mortise_config::home::with_slashes;
use mortise_config::packages::digest;
use mortise_config::private;
use mortise_config::text::is_plain_name;
use mortise_files::{DATABASE_ENDING as DATABASE, Root, STAMP_ENDING as STAMP, identity};
use mortise_permissions::Permissions;

/// Part of each stamp. Changing it empties every workspace's stores.
const FORMAT: u32 = 1;

const LOCK_RETRY: Duration = Duration::from_millis(2);

/// `NAME.json`, if `path` is `FOLDER/PLUGIN.NAME.json` for this plugin's folder in a workspace.
pub fn portable_suffix<'a>(plugin: &Permissions, path: &'a str) -> Option<&'a str> {
    let folder = plugin.workspace_folder.as_ref()?;
    let suffix = path.strip_prefix(&format!("{folder}/{}.", plugin.name()))?;
    is_plain_name(suffix.strip_suffix(".json")?, "-").then_some(suffix)
}

/// Returns the folders that may hold a plugin's user or workspace stores, without creating them.
pub fn store_folders(home: &Home, plugin: &Permissions, workspace: &Path) -> Vec<PathBuf> {
    workspace_folders(home, plugin, workspace).chain([of_user(home)]).collect()
}

pub(crate) fn workspace_folders(
    home: &Home,
    plugin: &Permissions,
    workspace: &Path,
) -> impl Iterator<Item = PathBuf> {
    let own = plugin.workspace_folder.as_ref().map(|it| workspace.join(it));
    own.into_iter().chain([in_cache(home, &with_slashes(workspace))])
}

fn of_user(home: &Home) -> PathBuf {
    home.data.join("stores")
}

fn in_cache(home: &Home, workspace: &str) -> PathBuf {
    home.cache.join("workspaces").join(&digest(workspace.as_bytes())[..32])
}

/// A folder of stores. File names start with the plugin's name, so plugins can share a folder.
pub struct Folder {
    dir: Dir,
    pub path: PathBuf,
    plugin: String,
    /// In a workspace, the directory of the secret that stamps use if the file system records no
    /// creation time.
    secret_directory: Option<PathBuf>,
}

impl Folder {
    /// Opens the user's folder if there is no `root`. Otherwise it opens the workspace's, falling
    /// back to the cache.
    pub fn open(home: &Home, plugin: &Permissions, root: Option<&Root>) -> io::Result<Self> {
        let name = plugin.name();
        let Some(root) = root else { return Self::private(of_user(home), name) };
        if let Some(folder) = &plugin.workspace_folder
            && plugin.grants.check_store().is_ok()
        {
            match Self::in_workspace(home, name, root, folder) {
                Ok(folder) => return Ok(folder),
                Err(error) => {
                    tracing::info!("using the cache in place of {}/{folder}: {error}", root.path)
                }
            }
        }
        Self::private(in_cache(home, &root.path), name)
    }

    fn private(path: PathBuf, plugin: &str) -> io::Result<Self> {
        let dir = private::create_directory(&path)
            .and_then(|()| Dir::open_ambient_dir(&path, ambient_authority()));
        let dir = dir.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
        Ok(Self { dir, path, plugin: plugin.to_owned(), secret_directory: None })
    }

    fn in_workspace(home: &Home, plugin: &str, root: &Root, name: &str) -> io::Result<Self> {
        let top = root.directory().map_err(|error| io::Error::other(error.message))?;
        if top.dir_metadata()?.permissions().readonly() && top.symlink_metadata(name).is_err() {
            // Root could still write here, but should respect the read-only mode.
            return Err(io::ErrorKind::ReadOnlyFilesystem.into());
        }
        // A plugin must leave no trace in a directory that no caller has named.
        if root.is_referenced && top.symlink_metadata(name).is_err() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        match top.create_dir(name) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let folder = Self {
            dir: top.open_dir_nofollow(name)?,
            path: Path::new(&root.path).join(name),
            plugin: plugin.to_owned(),
            secret_directory: Some(home.data.join("secrets")),
        };
        folder.hide_from_git()?;
        // This shows whether the folder can be written.
        folder.open_file("lock")?;
        Ok(folder)
    }

    /// Writes `.gitignore`, unless it has content. An empty one is what a full disk or a crash left.
    fn hide_from_git(&self) -> io::Result<()> {
        const NAME: &str = ".gitignore";
        if self.dir.symlink_metadata(NAME).is_ok_and(|it| !it.is_file() || it.len() > 0) {
            return Ok(());
        }
        let mut options = OpenOptions::new();
        options.write(true).create(true).nonblock(true).follow(FollowSymlinks::No);
        let written = self.dir.open_with(NAME, &options).and_then(|mut it| it.write_all(b"*\n"));
        written.inspect_err(|_| _ = self.dir.remove_file(NAME))
    }

    /// Opens or makes one of the plugin's files. Anything else under that name is removed.
    pub fn open_file(&self, suffix: &str) -> io::Result<File> {
        let name = self.file_name(suffix);
        let found = self.dir.symlink_metadata(&name).ok();
        match &found {
            Some(found) if found.is_dir() => self.dir.remove_dir_all(&name)?,
            Some(found) if !found.is_file() => self.dir.remove_file(&name)?,
            _ => {}
        }
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).nonblock(true).follow(FollowSymlinks::No);
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = self.dir.open_with(&name, &options)?.into_std();
        if cfg!(windows) && !found.is_some_and(|it| it.is_file()) {
            private::restrict(&self.path.join(name))?;
        }
        Ok(file)
    }

    /// Removes a file that may be open. Windows can keep its name in use until it is closed, so
    /// there it is first renamed.
    fn remove_open_file(&self, name: &str) -> io::Result<()> {
        if cfg!(unix) {
            return self.dir.remove_file(name);
        }
        let aside = self.file_name(&format!("removed-{:016x}", RandomState::new().hash_one(name)));
        self.dir.rename(name, &self.dir, &aside)?;
        self.dir.remove_file(aside)
    }

    /// Replaces one of the plugin's files atomically.
    pub fn replace_file(
        &self,
        suffix: &str,
        content: &[u8],
        cancelled: &CancellationToken,
    ) -> io::Result<()> {
        let _lock = self.lock(cancelled)?;
        // Remove any existing temporary file, since one from the repository could be a hard link to
        // another file.
        _ = self.dir.remove_file(self.file_name("draft"));
        let mut draft = self.open_file("draft")?;
        draft.write_all(content)?;
        draft.sync_data()?;
        self.dir.rename(self.file_name("draft"), &self.dir, self.file_name(suffix))
    }

    /// Keeps other processes from making or removing databases, until it is dropped.
    pub fn lock(&self, cancelled: &CancellationToken) -> io::Result<File> {
        let file = self.open_file("lock")?;
        // Poll, since a blocking lock would tie up one thread for each cancelled call.
        while !cancelled.is_cancelled() {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY),
            }
        }
        Err(io::ErrorKind::Interrupted.into())
    }

    /// Opens a database file, emptying it unless its stamp shows that it was created here. Hold the
    /// folder's lock.
    pub fn open_database(&self, name: &str) -> io::Result<File> {
        let suffix = format!("{name}.{DATABASE}");
        let file = self.open_file(&suffix)?;
        let Some(secrets) = &self.secret_directory else { return Ok(file) };

        let mut found = Vec::new();
        self.open_file(&format!("{name}.{STAMP}"))?.take(100).read_to_end(&mut found)?;
        if found == self.stamp(&file, secrets)?.as_bytes() {
            return Ok(file);
        }
        drop(file);
        self.remove_open_file(&self.file_name(&suffix))?;
        let file = self.open_file(&suffix)?;
        self.write_stamp(name, &file).map(|()| file)
    }

    /// Marks a database as made here. The old stamp is removed, since it could be a hard link.
    fn write_stamp(&self, name: &str, database: &File) -> io::Result<()> {
        let Some(secrets) = &self.secret_directory else { return Ok(()) };
        let suffix = format!("{name}.{STAMP}");
        self.remove_open_file(&self.file_name(&suffix))?;
        self.open_file(&suffix)?.write_all(self.stamp(database, secrets)?.as_bytes())
    }

    pub fn database_path(&self, name: &str) -> PathBuf {
        self.path.join(self.file_name(&format!("{name}.{DATABASE}")))
    }

    /// Removes a database's file, unless another process has already replaced it.
    pub fn remove_database(&self, name: &str, expected: (u64, u64)) -> io::Result<()> {
        let name = self.file_name(&format!("{name}.{DATABASE}"));
        match self.dir.symlink_metadata(&name) {
            Ok(found) if identity(&found) == expected => self.remove_open_file(&name),
            _ => Ok(()),
        }
    }

    /// The name and size of each of the plugin's databases.
    pub fn databases(&self) -> io::Result<Vec<(String, u64)>> {
        let (prefix, suffix) = (self.file_name(""), format!(".{DATABASE}"));
        let found = self.dir.entries()?.flatten().filter_map(|entry| {
            let file_name = entry.file_name().into_string().ok()?;
            let name = file_name.strip_prefix(&prefix)?.strip_suffix(&suffix)?;
            Some((name.to_owned(), entry.metadata().ok()?.len()))
        });
        Ok(found.collect())
    }

    fn file_name(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.plugin)
    }

    fn stamp(&self, file: &File, secrets: &Path) -> io::Result<String> {
        let inode = identity(&Metadata::from_file(file)?).1;
        let born = file
            .metadata()?
            .created()
            .ok()
            .and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
        let unguessable = match born.filter(|born| born.subsec_nanos() != 0) {
            Some(born) => born.as_nanos().to_string(),
            None => user_secret(secrets)?,
        };
        Ok(digest(format!("{FORMAT} {inode} {unguessable} {}", self.path.display()).as_bytes()))
    }
}

fn user_secret(directory: &Path) -> io::Result<String> {
    let path = directory.join("store-stamp");
    if !path.exists() {
        private::create_directory(directory)?;
        let mut draft = tempfile::NamedTempFile::new_in(directory)?;
        // `RandomState` is keyed by the system's random source.
        let random = RandomState::new();
        write!(draft, "{:016x}{:016x}", random.hash_one(0), random.hash_one(1))?;
        // If another process created the file first, its secret is used.
        let _ = draft.persist_noclobber(&path);
    }
    std::fs::read_to_string(path)
}
