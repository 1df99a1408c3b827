//! An open directory or file that confines a plugin's file access.
//!
//! Every path goes through cap-std, which resolves it beneath the directory's handle. The check for
//! private paths runs after opening, on the real location.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use mortise_manifest::PathKind;
use tokio_util::sync::CancellationToken;

use super::stamp::stamp;
use super::{Privacy, directory_lock};
use mortise_bindings::files::{Entry, Kind};
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::home::{real, with_slashes};
use mortise_permissions::Directory;
use mortise_permissions::Grants;

/// The maximum number of entries that one listing or walk returns.
pub const MAX_ENTRIES: usize = 2_000_000;

/// The temporary file for atomic writes. Writers lock the directory, so one name is enough and a
/// crash leaves at most one file.
const TEMP_FILE: &str = ".mortise-draft.tmp";

pub struct Root {
    /// The root's absolute path, with symlinks resolved and `/` between its parts.
    pub path: String,
    pub is_writable: bool,
    /// Whether it is a source tree, which the caller passed or the plugin indexes by reference.
    pub is_workspace: bool,
    pub privacy: Arc<Privacy>,
    dir: Dir,
    /// Set if the root is this one file in `dir`.
    file_name: Option<PathBuf>,
    /// The plugin chose this root, so it may be any directory, even `/dev`.
    pub is_referenced: bool,
}

pub struct OpenFile {
    pub metadata: Metadata,
    file: File,
    path: PathBuf,
}

impl Root {
    pub fn open_argument(
        path: &Path,
        kind: PathKind,
        grants: &Grants,
        privacy: &Arc<Privacy>,
    ) -> Result<Self> {
        let (given, path) = (path, real(path));
        // `<(…)` and `/dev/stdin` resolve into `/proc`. Report that they are not regular files,
        // rather than that they are private.
        if privacy.hides(&path) && given.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            return Err(Error::invalid(format_args!(
                "{} is a pipe or a device; save its content, and pass a regular file",
                given.display()
            )));
        }
        let (directory, file_name) = match (kind, path.parent(), path.file_name()) {
            (PathKind::File | PathKind::FileOrName, Some(parent), Some(name)) => {
                (parent, Some(PathBuf::from(name)))
            }
            (PathKind::File | PathKind::FileOrName, ..) => return Err(not_a_file(&path)),
            (PathKind::Directory, ..) => (&*path, None),
        };
        let within = grants.workspace_for(&path, directory)?.filter(|it| directory.starts_with(it));
        let dir =
            open_within(within.unwrap_or(directory), directory).map_err(|it| explain(&path, it))?;
        let root = Self::new(&path, dir, file_name, false, privacy)?;
        if kind != PathKind::Directory && root.stat("")?.kind != Kind::File {
            return Err(not_a_file(&path));
        }
        Ok(Self { is_workspace: kind == PathKind::Directory, ..root })
    }

    pub fn open_granted(granted: &Directory, privacy: &Arc<Privacy>) -> Result<Self> {
        let Directory { path, within, is_writable, .. } = granted;
        Self::open_real(path, Some(within), *is_writable, privacy)
    }

    /// Opens a referenced root. `path` must be free of symlinks, and inside `granted` if that is
    /// given.
    pub fn open_referenced(
        path: &Path,
        granted: Option<&Path>,
        privacy: &Arc<Privacy>,
    ) -> Result<Self> {
        Ok(Self { is_referenced: true, ..Self::open_real(path, granted, false, privacy)? })
    }

    /// Opens a directory as itself, and anything else through its parent.
    fn open_real(
        path: &Path,
        within: Option<&Path>,
        is_writable: bool,
        privacy: &Arc<Privacy>,
    ) -> Result<Self> {
        let (directory, file_name) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if path.metadata().is_ok_and(|it| !it.is_dir()) => {
                (parent, Some(PathBuf::from(name)))
            }
            _ => (path, None),
        };
        let within = within.filter(|it| directory.starts_with(it)).unwrap_or(directory);
        let dir = open_within(within, directory).map_err(|it| explain(path, it))?;
        Self::new(path, dir, file_name, is_writable, privacy)
    }

    fn new(
        path: &Path,
        dir: Dir,
        file_name: Option<PathBuf>,
        is_writable: bool,
        privacy: &Arc<Privacy>,
    ) -> Result<Self> {
        privacy.check(path)?;
        privacy.check(&location(&dir, path))?;
        path.to_str().ok_or_else(|| Error::invalid(format_args!("{path:?} is not UTF-8")))?;
        Ok(Self {
            path: with_slashes(path),
            is_writable,
            is_workspace: false,
            privacy: privacy.clone(),
            dir,
            file_name,
            is_referenced: false,
        })
    }

    pub fn directory(&self) -> Result<&Dir> {
        match self.file_name {
            None => Ok(&self.dir),
            Some(_) => {
                Err(Error::invalid(format_args!("{} is a file, not a directory", self.path)))
            }
        }
    }

    /// Returns the path to open relative to `dir`, and its absolute form.
    fn locate<'a>(&'a self, path: &'a str) -> Result<(&'a Path, PathBuf)> {
        let whole = Path::new(&self.path).join(path);
        match (&self.file_name, path) {
            (name, "") => {
                Ok((name.as_deref().unwrap_or(Path::new(".")), PathBuf::from(&self.path)))
            }
            (None, _) if stays_inside(path) => Ok((Path::new(path), whole)),
            _ => Err(outside(Path::new(path))),
        }
    }

    /// Opens a regular file. It never blocks, even on a FIFO.
    pub fn open(&self, path: &str) -> Result<OpenFile> {
        // Merely opening a device can have an effect, such as starting a watchdog.
        let is_special = self.is_referenced && self.stat(path)?.kind != Kind::File;
        let (inner, path) = self.locate(path)?;
        if is_special {
            return Err(not_a_file(&path));
        }
        let file = self.dir.open_with(inner, OpenOptions::new().read(true).nonblock(true));
        let file = file.map_err(|error| explain(&path, error))?;
        self.privacy.check(&location(&file, &path))?;
        let metadata = file.metadata().map_err(|error| explain(&path, error))?;
        if !metadata.is_file() {
            return Err(not_a_file(&path));
        }
        Ok(OpenFile { metadata, file, path })
    }

    pub fn stat(&self, path: &str) -> Result<Entry> {
        let (inner, whole) = self.locate(path)?;
        let metadata = self.dir.metadata(inner).map_err(|error| explain(&whole, error));
        match &metadata {
            Ok(_) => self.privacy.check(&real(&whole))?,
            // A private path is denied whether or not it exists.
            Err(_) => self.privacy.check(&whole)?,
        }
        Ok(entry(path.to_owned(), &metadata?))
    }

    pub fn list(&self, path: &str) -> Result<Vec<Entry>> {
        let (inner, whole) = self.locate(path)?;
        let explain = |error| explain(&whole, error);
        if self.is_referenced {
            self.stat(path)?;
        }
        let dir = self.directory()?.open_dir(inner).map_err(explain)?;
        let location = location(&dir, &whole);
        self.privacy.check(&location)?;

        let mut entries = Vec::new();
        for found in dir.entries().map_err(explain)? {
            let found = found.map_err(explain)?;
            let (Ok(name), Ok(metadata)) = (found.file_name().into_string(), found.metadata())
            else {
                continue;
            };
            if entries.len() == MAX_ENTRIES {
                return Err(too_many_entries(&self.path));
            }
            if !self.privacy.hides(&location.join(&name)) {
                let path = join(path.trim_end_matches('/'), &name);
                let target = metadata.is_symlink().then(|| self.stat(&path).ok()).flatten();
                entries.push(target.unwrap_or_else(|| entry(path, &metadata)));
            }
        }
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    /// Writes a file atomically. Hold the lock from [`Root::lock_directory`].
    pub fn write(&self, path: &str, content: &[u8]) -> Result<()> {
        let (parent, name, whole) = self.open_parent(path, true)?;
        _ = parent.remove_file(TEMP_FILE);
        let written = parent
            .open_with(TEMP_FILE, OpenOptions::new().write(true).create_new(true))
            .and_then(|mut file| {
                if let Some(old) = parent.symlink_metadata(name).ok().filter(Metadata::is_file) {
                    file.set_permissions(old.permissions())?;
                }
                file.write_all(content)?;
                file.sync_data()?;
                drop(file);
                parent.rename(TEMP_FILE, &parent, name)
            });
        written.map_err(|error| {
            let _ = parent.remove_file(TEMP_FILE);
            explain(&whole, error)
        })
    }

    /// Removes the temporary files that killed writers left beside `path`. Hold the directory's
    /// lock.
    pub fn remove_temp_files(&self, path: &str) -> Result<()> {
        let (parent, ..) = self.open_parent(path, false)?;
        for name in parent.entries().into_iter().flatten().flatten().map(|it| it.file_name()) {
            if name.to_str().is_some_and(|it| it.starts_with(".mortise-") && it.ends_with(".tmp")) {
                _ = parent.remove_file(name);
            }
        }
        Ok(())
    }

    /// Locks the directory of `path` until the result is dropped.
    pub fn lock_directory(
        &self,
        path: &str,
        cancelled: &CancellationToken,
    ) -> Result<std::fs::File> {
        let (parent, _, whole) = self.open_parent(path, true)?;
        directory_lock::acquire(&parent, cancelled).map_err(|error| explain(&whole, error))
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        let (parent, name, whole) = self.open_parent(path, false)?;
        parent.remove_file(name).map_err(|error| explain(&whole, error))
    }

    fn open_parent<'a>(
        &'a self,
        path: &'a str,
        to_create: bool,
    ) -> Result<(Dir, &'a Path, PathBuf)> {
        let (inner, whole) = self.locate(path)?;
        let name = Path::new(inner.file_name().ok_or_else(|| not_a_file(&whole))?);
        let parent = Path::new(".").join(inner.parent().unwrap_or(Path::new("")));
        let mut opened = self.dir.open_dir(&parent);
        if to_create && opened.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        {
            self.privacy.check(&real(&whole))?;
            opened = self.dir.create_dir_all(&parent).and_then(|()| self.dir.open_dir(&parent));
        }
        let dir = opened.map_err(|error| explain(&whole, error))?;
        self.privacy.check(&location(&dir, &Path::new(&self.path).join(parent)).join(name))?;
        Ok((dir, name, whole))
    }
}

impl OpenFile {
    pub fn read_range(mut self, start: u64, length: u64) -> Result<Vec<u8>> {
        let start = start.min(self.metadata.len());
        let mut content = Vec::with_capacity(length.min(self.metadata.len() - start) as usize);
        let read = self
            .file
            .seek(SeekFrom::Start(start))
            .and_then(|_| (&self.file).take(length).read_to_end(&mut content));
        read.map(|_| content).map_err(|error| explain(&self.path, error))
    }

    pub fn current_metadata(&self) -> io::Result<Metadata> {
        self.file.metadata()
    }

    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        let too_large = || {
            Error::too_large(format_args!(
                "{} is larger than the limit of {} MiB",
                self.path.display(),
                limit >> 20
            ))
        };
        if self.metadata.len() > limit {
            return Err(too_large());
        }
        let mut content = Vec::with_capacity(self.metadata.len() as usize + 1);
        (&self.file)
            .take(limit + 1)
            .read_to_end(&mut content)
            .map_err(|error| explain(&self.path, error))?;
        if content.len() as u64 > limit { Err(too_large()) } else { Ok(content) }
    }
}

fn open_within(granted: &Path, path: &Path) -> io::Result<Dir> {
    let dir = Dir::open_ambient_dir(granted, ambient_authority())?;
    match path.strip_prefix(granted) {
        Ok(rest) if !rest.as_os_str().is_empty() => dir.open_dir(rest),
        _ => Ok(dir),
    }
}

/// Returns the real location of a file that was opened as `path`.
#[cfg(target_os = "linux")]
fn location(opened: &impl std::os::fd::AsRawFd, path: &Path) -> PathBuf {
    std::fs::read_link(format!("/proc/self/fd/{}", opened.as_raw_fd()))
        .unwrap_or_else(|_| real(path))
}

#[cfg(not(target_os = "linux"))]
fn location<T>(_opened: &T, path: &Path) -> PathBuf {
    real(path)
}

pub fn stays_inside(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

pub fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { [directory, "/", name].concat() }
}

pub fn entry(path: String, metadata: &Metadata) -> Entry {
    let kind = match metadata.file_type() {
        it if it.is_file() => Kind::File,
        it if it.is_dir() => Kind::Directory,
        _ => Kind::Other,
    };
    let age = metadata
        .modified()
        .ok()
        .and_then(|time| time.into_std().duration_since(std::time::UNIX_EPOCH).ok());
    let modified = age.map_or(0, |age| age.as_millis() as u64);
    Entry { path, kind, size: metadata.len(), modified, stamp: stamp(metadata) }
}

/// Whether cap-std rejected a path for leaving the root. Such an error has no OS error code.
pub fn is_escape(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

pub fn outside(path: &Path) -> Error {
    Error::new(ErrorKind::Denied, format_args!("{} leads outside its root", path.display()))
}

pub fn too_many_entries(root: &str) -> Error {
    Error::too_large(format_args!(
        "{root} holds more than {MAX_ENTRIES} files; choose a smaller directory"
    ))
}

fn not_a_file(path: &Path) -> Error {
    Error::invalid(format_args!("{} is not a regular file", path.display()))
}

pub fn explain(path: &Path, error: io::Error) -> Error {
    let shown = path.display();
    match error.kind() {
        _ if is_escape(&error) => outside(path),
        io::ErrorKind::NotFound => {
            Error::new(ErrorKind::NotFound, format_args!("{shown} does not exist"))
        }
        io::ErrorKind::NotADirectory => Error::new(
            ErrorKind::NotFound,
            format_args!("{shown} is not a directory, or is not in one"),
        ),
        _ => Error::failed(format_args!("{shown}: {error}")),
    }
}
