//! The private paths that no grant exposes, however broad it is.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::text::is_plain_name;

pub struct Privacy {
    paths: Vec<PathBuf>,
}

impl Privacy {
    pub fn new(mut paths: Vec<PathBuf>) -> Arc<Self> {
        if cfg!(target_os = "linux") {
            // `/proc` exposes the host's environment and memory.
            paths.push("/proc".into());
        }
        Arc::new(Self { paths })
    }

    /// `path` must be absolute and free of symlinks.
    pub fn hides(&self, path: &Path) -> bool {
        let path = comparable(path);
        self.paths.iter().any(|private| path.starts_with(comparable(private)))
            || is_store_file(&path)
    }

    /// Whether a private path lies at or below `directory`, or would if it were a folder of stores.
    pub fn lies_in(&self, directory: &Path) -> bool {
        let directory = comparable(directory);
        self.paths.iter().any(|private| comparable(private).starts_with(&directory))
            || is_store_file(&directory.join("a.a").with_added_extension(STAMP_ENDING))
    }

    /// Returns the private paths under `root`, relative to it, so that a walk can skip them.
    pub fn below(&self, root: &Path) -> Vec<PathBuf> {
        self.paths
            .iter()
            .filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()))
            .collect()
    }

    pub fn check(&self, path: &Path) -> Result<()> {
        if !self.hides(path) {
            return Ok(());
        }
        let message =
            format_args!("{} is private to mortise, and no grant can open it", path.display());
        Err(Error::new(ErrorKind::Denied, message))
    }
}

/// Windows and macOS usually ignore letter case, and a path that does not exist yet can have any.
fn comparable(path: &Path) -> Cow<'_, Path> {
    match cfg!(any(windows, target_os = "macos")) {
        true => PathBuf::from(path.to_string_lossy().to_lowercase()).into(),
        false => path.into(),
    }
}

/// The extensions of a store's two files.
pub const DATABASE_ENDING: &str = "redb";
pub const STAMP_ENDING: &str = "stamp";

/// Whether `path` ends in `.FOLDER/PLUGIN.STORE.redb`, or its stamp. The shape alone decides, since
/// the plugin that owns the file need not be loaded, or even known to this configuration.
fn is_store_file(path: &Path) -> bool {
    let is_store_name = |name: &str| {
        let owner_and_store = name.split_once('.');
        owner_and_store
            .is_some_and(|(owner, it)| is_plain_name(owner, "-") && is_plain_name(it, "-"))
    };
    let folder = || path.parent()?.file_name()?.to_str()?.strip_prefix('.');
    path.extension()
        .is_some_and(|extension| extension == DATABASE_ENDING || extension == STAMP_ENDING)
        && path.file_stem().and_then(|stem| stem.to_str()).is_some_and(is_store_name)
        && folder().is_some_and(|name| is_plain_name(name, "-_"))
}
