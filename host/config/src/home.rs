//! Where the host keeps its own files.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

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

/// Makes `path` absolute, resolving it against `base`.
pub fn make_absolute(path: &mut PathBuf, base: &Path) {
    *path = base.join(expand_tilde(path));
}

/// Replaces a file atomically and durably. If `path` is a symlink, its target is replaced.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    write_atomically(path, content, false)
}

/// Like [`replace`], but only the owner can read the file.
pub fn replace_private(path: &Path, content: &[u8]) -> Result<()> {
    write_atomically(path, content, true)
}

#[cfg_attr(not(unix), allow(unused_mut, unused_variables))]
fn write_atomically(path: &Path, content: &[u8], is_private: bool) -> Result<()> {
    let write = || -> io::Result<()> {
        let path = real(&std::path::absolute(path)?);
        let directory = path.parent().unwrap_or(&path);
        fs::create_dir_all(directory)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if !is_private {
            let usual = std::os::unix::fs::PermissionsExt::from_mode(0o666);
            builder.permissions(fs::metadata(&path).map_or(usual, |old| old.permissions()));
        }
        let mut file = builder.tempfile_in(directory)?;
        #[cfg(unix)]
        if !is_private && let Ok(old) = fs::metadata(&path) {
            // Copy the old permissions, since the umask has restricted those of the new file.
            file.as_file().set_permissions(old.permissions())?;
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

/// Returns the absolute path, with symlinks resolved in the part of it that exists.
pub fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        match (path.parent(), path.components().next_back()) {
            (Some(parent), Some(last)) => real(parent).join(last),
            _ => path.to_owned(),
        }
    })
}

/// Returns open options that create a file which only its owner can access.
pub fn private_options() -> fs::OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Makes a directory that only this user can enter, and refuses one that belongs to another.
pub fn create_private(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let metadata = fs::metadata(path)?;
        if metadata.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it belongs to another user"));
        }
        if metadata.mode() & 0o022 != 0 {
            // Other users may have written to this directory, so its content cannot be trusted.
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                if entry.metadata()?.uid() != metadata.uid() {
                    fs::remove_file(entry.path())?;
                }
            }
        } else if metadata.mode() & 0o077 != 0 {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}
