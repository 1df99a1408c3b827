//! Where the host keeps its own files.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::private;

#[derive(Clone)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
}

impl Home {
    /// Finds the directories under `MORTISE_HOME`, or else the platform's defaults. It does not
    /// create them.
    pub fn locate() -> Result<Self> {
        if let Some(home) = env::var_os("MORTISE_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(expand_tilde(Path::new(&home)))?;
            return Ok(Self { data: home.join("data"), cache: home.join("cache"), config: home });
        }
        let base = etcetera::choose_base_strategy()
            .context("there is no home directory; set HOME or MORTISE_HOME")?;
        Ok(Self {
            config: base.config_dir().join("mortise"),
            data: base.data_dir().join("mortise"),
            cache: base.cache_dir().join("mortise"),
        })
    }

    /// Returns the directory of the plugins' private SQLite databases.
    pub fn databases(&self) -> PathBuf {
        self.data.join("databases")
    }

    /// Returns the directory of the private databases that cannot be made again.
    pub fn archives(&self) -> PathBuf {
        self.data.join("archives")
    }
}

pub fn expand_tilde(path: &Path) -> PathBuf {
    match path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest))) {
        Some(expanded) => expanded,
        None => path.to_owned(),
    }
}

/// Makes `path` absolute, resolving it against `base`. `/` stays, since it means every drive too.
pub fn make_absolute(path: &mut PathBuf, base: &Path) {
    if path != Path::new("/") {
        *path = base.join(expand_tilde(path));
    }
}

/// Replaces a file atomically and durably. If `path` is a symlink, its target is replaced.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    write_atomically(path, content, false)
}

/// Like [`replace`], but only the owner can read the file.
pub fn replace_private(path: &Path, content: &[u8]) -> Result<()> {
    write_atomically(path, content, true)
}

fn write_atomically(path: &Path, content: &[u8], is_private: bool) -> Result<()> {
    let write = || -> io::Result<()> {
        let path = real(&std::path::absolute(path)?);
        let directory = path.parent().unwrap_or(&path);
        fs::create_dir_all(directory)?;
        // The file starts as private if it is to be, or if it takes the old one's permissions.
        let is_replacing = path.exists();
        let mut file = tempfile::Builder::new().make_in(directory, |draft| {
            let mut options = fs::OpenOptions::new();
            options.write(true).create_new(true);
            if is_private || is_replacing {
                private::open(&options, draft)
            } else {
                options.open(draft)
            }
        })?;
        if is_replacing && !is_private {
            private::copy_permissions(&path, file.path())?;
        }
        file.as_file_mut().write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        #[cfg(unix)]
        fs::File::open(directory)?.sync_all()?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Like [`fs::canonicalize`], but a Windows path has the form that users write, without `\\?\`.
/// `dunce` keeps that prefix on a share or a long path, which would then lie under no other path.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    let verbatim = real.to_str().filter(|_| cfg!(windows)).and_then(|it| it.strip_prefix(r"\\?\"));
    Ok(match verbatim.map(|it| (it, it.strip_prefix(r"UNC\"))) {
        Some((_, Some(share))) => format!(r"\\{share}").into(),
        Some((plain, None)) if mortise_text::path::has_drive(plain) => plain.into(),
        _ => real,
    })
}

/// A path as plugins and lock files have it, with `/` between its parts on every system.
pub fn with_slashes(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

/// Returns the absolute path, with symlinks resolved in the part of it that exists.
pub fn real(path: &Path) -> PathBuf {
    canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(last)) => real(parent).join(last),
        _ => path.to_owned(),
    })
}
