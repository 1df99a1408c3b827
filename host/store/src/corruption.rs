//! Distinguishes a corrupt file from an I/O failure. redb reports corruption with either an error
//! or a panic.

use std::io;
use std::panic::{self, AssertUnwindSafe};

/// Whether the file has a newer format. redb reports that as corruption, so only the message
/// distinguishes them.
pub fn is_newer_format(error: &redb::Error) -> bool {
    matches!(error, redb::Error::Corrupted(why) if why.starts_with("Expected file format version"))
}

pub fn is_corruption(error: &redb::Error) -> bool {
    use redb::Error::*;
    match error {
        Io(error) => {
            matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
        }
        Corrupted(_) | UpgradeRequired(_) | LockPoisoned(_) => true,
        TableTypeMismatch(_) | TableIsMultimap(_) | TypeDefinitionChanged(_) => true,
        _ => false,
    }
}

thread_local! {
    static IS_CATCHING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub fn catch_quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    IS_CATCHING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(false);
    outcome.ok()
}

/// Suppresses the output of panics that are caught and reported as corruption.
pub fn silence_caught_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_CATCHING.get() {
            print(panic);
        }
    }));
}
