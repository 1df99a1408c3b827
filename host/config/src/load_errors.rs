//! Warns once about each user file that failed to load, even if a command loads it repeatedly.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

pub struct LoadError {
    pub message: String,
    pub remedy: Remedy,
}

pub enum Remedy {
    Edit(PathBuf),
    Remove(Vec<PathBuf>),
    /// Change the setting that this variable stands for.
    Setting(&'static str),
}

static SEEN: Mutex<Vec<LoadError>> = Mutex::new(Vec::new());
static IS_SILENT: AtomicBool = AtomicBool::new(false);

pub fn report(message: String, remedy: Remedy) {
    let mut seen = SEEN.lock();
    if seen.iter().any(|fault| fault.message == message) {
        return;
    }
    if !IS_SILENT.load(Ordering::Relaxed) {
        tracing::warn!("{}", message);
    }
    seen.push(LoadError { message, remedy });
}

/// Suppresses the warnings, for a command that displays the errors itself.
pub fn silence() {
    IS_SILENT.store(true, Ordering::Relaxed);
}

/// Returns and clears the errors recorded so far. An error that recurs is reported again.
pub fn take() -> Vec<LoadError> {
    std::mem::take(&mut *SEEN.lock())
}
