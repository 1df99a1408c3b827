//! Files and directories that only their owner can use.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::Path;
use std::{fs, io};

pub use system::{copy_permissions, open, restrict};

/// Makes a directory that only this user can enter, and refuses one that belongs to another.
pub fn create_directory(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    system::restrict_directory(path)
}
