//! Stamps: hashes of a file's metadata that detect changes to it.

use std::time::{Duration, SystemTime};

use cap_std::fs::Metadata;
use twox_hash::XxHash3_64;

/// File times come from a coarse clock, which ticks at least this often.
const CLOCK_TICK: Duration = Duration::from_millis(if cfg!(windows) { 17 } else { 11 });

/// The device and the inode.
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    use cap_fs_ext::MetadataExt;
    (metadata.dev(), metadata.ino())
}

/// Returns the file's stamp. It is never 0, which means "no stamp".
pub fn stamp(metadata: &Metadata) -> u64 {
    let nanoseconds = |time: Option<SystemTime>| {
        time.and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok())
            .map_or(0, |it| it.as_nanos() as u64)
    };
    let modified = nanoseconds(metadata.modified().ok().map(|time| time.into_std()));
    let inode = if cfg!(unix) { identity(metadata).1 } else { 0 };
    let fields = [metadata.len(), modified, nanoseconds(changed(metadata)), inode];
    XxHash3_64::oneshot(fields.map(u64::to_le_bytes).as_flattened()).max(1)
}

/// Returns the stamp of a file that is about to be read. A second edit within the same clock tick
/// could leave the stamp unchanged, so this waits for the tick to end.
pub fn stable_stamp(metadata: &Metadata) -> u64 {
    if let Some(age) = changed(metadata).and_then(|time| time.elapsed().ok())
        && age < CLOCK_TICK
    {
        std::thread::sleep(CLOCK_TICK - age);
    }
    stamp(metadata)
}

/// Returns the ctime. Unlike the mtime, a program cannot set it back.
#[cfg(unix)]
fn changed(metadata: &Metadata) -> Option<SystemTime> {
    use cap_std::fs::MetadataExt;
    let since_epoch =
        Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
fn changed(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok().map(|time| time.into_std())
}
