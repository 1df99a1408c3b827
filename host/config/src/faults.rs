//! Files of the user's that are left out. A command may come upon each several times, and tells
//! of it once.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

pub struct Fault {
    pub message: String,
    pub remedy: Remedy,
}

pub enum Remedy {
    Edit(PathBuf),
    Remove(Vec<PathBuf>),
    /// Change the setting that this variable stands for.
    Setting(&'static str),
}

static SEEN: Mutex<Vec<Fault>> = Mutex::new(Vec::new());
static IS_SILENT: AtomicBool = AtomicBool::new(false);

pub fn report(message: String, remedy: Remedy) {
    let mut seen = SEEN.lock();
    if seen.iter().any(|fault| fault.message == message) {
        return;
    }
    if !IS_SILENT.load(Ordering::Relaxed) {
        tracing::warn!("{}", message);
    }
    seen.push(Fault { message, remedy });
}

/// For a command that shows them in its own way.
pub fn silence() {
    IS_SILENT.store(true, Ordering::Relaxed);
}

/// Those so far. One that is found again is then reported again.
pub fn take() -> Vec<Fault> {
    std::mem::take(&mut *SEEN.lock())
}
