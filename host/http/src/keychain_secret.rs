//! A secret in the system's keychain, which is read when the plugin is first called.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

use mortise_config::KeychainEntry;

/// The minimum interval between keychain reads, since each may show a dialog.
const PAUSE: Duration = Duration::from_secs(30);

pub struct KeychainSecret {
    pub entry: KeychainEntry,
    answer: Mutex<Result<String, String>>,
    /// Locked while the keychain is being asked.
    asked_at: tokio::sync::Mutex<Option<Instant>>,
}

impl KeychainSecret {
    pub fn new(entry: KeychainEntry) -> Self {
        let answer = Mutex::new(Err(format!("{entry} has not been read")));
        Self { entry, answer, asked_at: Default::default() }
    }

    pub async fn fetch(&self) {
        let mut asked_at = self.asked_at.lock().await;
        let is_due = asked_at.is_none_or(|at| !self.entry.is_assumed && at.elapsed() > PAUSE);
        if is_due && self.answer.lock().is_err() {
            let answer = self.entry.read().await.map_err(|error| format!("{error:#}"));
            (*self.answer.lock(), *asked_at) = (answer, Some(Instant::now()));
        }
    }

    pub fn read(&self) -> Result<String> {
        let answer = self.answer.lock().clone();
        answer.map_err(|why| anyhow!("{why}; `mortise setup` stores the secret again"))
    }

    /// Whether the secret is configured. It is false for a default entry that does not exist.
    pub fn is_configured(&self) -> bool {
        !self.entry.is_assumed || self.answer.lock().is_ok()
    }
}
