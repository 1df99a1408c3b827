//! Waits for a store's write lock with a timeout, since a suspended process can hold it
//! indefinitely.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use mortise_bindings::{Error, Result, blocking};

/// The minimum wait, even after the call's timeout. It is long enough for another process to finish
/// a commit.
const MIN_WAIT: Duration = Duration::from_millis(1500);

/// Tracks a call's writes. It is locked while one of them holds the write lock, and so may still
/// commit.
#[derive(Clone, Default)]
pub struct Writes(Arc<Mutex<()>>);

pub struct WriteAttempt<'a> {
    pub cancelled: &'a CancellationToken,
    writes: Writes,
    begun: Option<OwnedMutexGuard<()>>,
}

impl Writes {
    /// Runs `work` on the blocking pool. Returns `None` if it has neither finished nor acquired the
    /// write lock by the deadline.
    pub async fn with_write_lock<T: Send + 'static>(
        &self,
        wait_deadline: Option<Instant>,
        work: impl FnOnce(&mut WriteAttempt) -> Result<T> + Send + 'static,
    ) -> Option<Result<T>> {
        let writes = self.clone();
        let work = blocking(move |cancelled| {
            let mut attempt = WriteAttempt { cancelled, writes, begun: None };
            // Return the guard with the result, so that a committed write is never reported as
            // timed out.
            Ok((work(&mut attempt), attempt.begun))
        });
        let timeout = async {
            let Some(instant) = wait_deadline else { return std::future::pending().await };
            tokio::time::sleep_until(instant.max(Instant::now() + MIN_WAIT)).await;
            self.0.lock().await
        };
        tokio::select! {
            biased;
            done = work => Some(done.and_then(|(result, _begun)| result)),
            _none_begun = timeout => None,
        }
    }

    /// After the call has ended, waits until none of its writes can still commit.
    pub async fn settle(&self) {
        drop(self.0.lock().await);
    }
}

impl WriteAttempt<'_> {
    /// Marks the write as started. From here on it is awaited with no timeout.
    pub fn begin(&mut self) {
        self.begun = Some(self.writes.0.clone().blocking_lock_owned());
    }
}

pub fn busy(store: impl Display) -> Error {
    Error::failed(format_args!(
        "the store {store} is busy, most likely with another mortise process\n\
         try again; if that process is suspended, as by Ctrl-Z, resume it or end it"
    ))
}
