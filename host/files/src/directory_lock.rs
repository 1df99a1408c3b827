//! A lock on a directory, across processes. The system frees it if its holder dies.

use std::fs::File;
use std::io;
use std::time::Duration;

use cap_std::fs::Dir;
use tokio_util::sync::CancellationToken;

/// Waits for the lock, which lasts until the result is dropped.
pub fn acquire(dir: &Dir, cancelled: &CancellationToken) -> io::Result<File> {
    let mut denials = 0;
    while !cancelled.is_cancelled() {
        if let Some(lock) = try_acquire(dir, &mut denials)? {
            return Ok(lock);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Err(io::ErrorKind::Interrupted.into())
}

#[cfg(unix)]
fn try_acquire(dir: &Dir, _denials: &mut u32) -> io::Result<Option<File>> {
    let lock = dir.open(".")?.into_std();
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(std::fs::TryLockError::WouldBlock) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Windows cannot lock a directory. The lock is a file that only one process can have open, and
/// that goes away when it is closed.
#[cfg(windows)]
fn try_acquire(dir: &Dir, denials: &mut u32) -> io::Result<Option<File>> {
    use cap_std::fs::{OpenOptions, OpenOptionsExt};
    use windows_sys::Win32::Foundation::{
        ERROR_ACCESS_DENIED, ERROR_DELETE_PENDING, ERROR_SHARING_VIOLATION, GENERIC_WRITE,
    };
    use windows_sys::Win32::Storage::FileSystem::{DELETE, FILE_FLAG_DELETE_ON_CLOSE};

    const MAX_DENIALS: u32 = 100;
    let mut options = OpenOptions::new();
    options.write(true).create(true).access_mode(GENERIC_WRITE | DELETE).share_mode(0);
    let error =
        match dir.open_with(".mortise.lock", options.custom_flags(FILE_FLAG_DELETE_ON_CLOSE)) {
            Ok(lock) => return Ok(Some(lock.into_std())),
            Err(error) => error,
        };
    match error.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_SHARING_VIOLATION | ERROR_DELETE_PENDING) => *denials = 0,
        // A file that is just going away is denied too, but not for long.
        Some(ERROR_ACCESS_DENIED) if *denials < MAX_DENIALS => *denials += 1,
        _ => return Err(error),
    }
    Ok(None)
}
