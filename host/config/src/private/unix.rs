//! Privacy by mode bits.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Opens a file. If that makes it, it is private.
pub fn open(options: &OpenOptions, path: &Path) -> io::Result<File> {
    options.clone().mode(0o600).open(path)
}

/// Makes a file private.
pub fn restrict(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o600))
}

pub fn copy_permissions(from: &Path, to: &Path) -> io::Result<()> {
    fs::set_permissions(to, fs::metadata(from)?.permissions())
}

pub fn restrict_directory(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    if metadata.mode() & 0o022 != 0 {
        // Other users may have written to this directory, so its content cannot be trusted.
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if entry.metadata()?.uid() != metadata.uid() {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
