//! Waiting for a turn at a store. Another process can keep it for ever, as when it is suspended.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use mortise_bindings::{Error, Result, blocking};

/// What a call may wait even when its patience is spent: enough for another's commit to end.
const LEAST_WAIT: Duration = Duration::from_millis(1500);

/// Locked while one of a call's writes has its turn, and so may still land.
#[derive(Clone, Default)]
pub struct Writes(Arc<Mutex<()>>);

pub struct Turn<'a> {
    pub abandoned: &'a CancellationToken,
    writes: Writes,
    begun: Option<OwnedMutexGuard<()>>,
}

impl Writes {
    /// Runs `work` in the pool. None if it has neither ended nor begun its turn in time.
    pub async fn in_turn<T: Send + 'static>(
        &self,
        gives_up_at: Option<Instant>,
        work: impl FnOnce(&mut Turn) -> Result<T> + Send + 'static,
    ) -> Option<Result<T>> {
        let writes = self.clone();
        let work = blocking(move |abandoned| {
            let mut turn = Turn { abandoned, writes, begun: None };
            // The lock goes with the result, so a write that landed is never reported as late.
            Ok((work(&mut turn), turn.begun))
        });
        let patience = async {
            let Some(instant) = gives_up_at else { return std::future::pending().await };
            tokio::time::sleep_until(instant.max(Instant::now() + LEAST_WAIT)).await;
            self.0.lock().await
        };
        tokio::select! {
            biased;
            done = work => Some(done.and_then(|(result, _begun)| result)),
            _none_begun = patience => None,
        }
    }

    /// Once the call has ended, waits until nothing more of it can land.
    pub async fn settle(&self) {
        drop(self.0.lock().await);
    }
}

impl Turn<'_> {
    /// From here on the work is waited for, however long it takes.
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
