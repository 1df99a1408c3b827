//! One process at a time runs a job. The lease is a lock on a file, which the system frees when
//! its holder dies. The holder writes its progress there, for the processes that wait.

use std::convert::Infallible;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::{Call, Progress};
use mortise_files::Root;

const RETRY: Duration = Duration::from_millis(20);
const PUBLISH: Duration = Duration::from_millis(200);

/// Waits shorter than this are not logged.
const LONG_WAIT: Duration = Duration::from_secs(1);

pub struct Lease(File);

impl Lease {
    /// Waits until the lease is free, reporting the holder's progress as `call`'s.
    pub async fn acquire(call: &Call, job: &str, root: Option<&Root>) -> io::Result<Self> {
        let folder = call.gateway.services.stores.folder(&call.plugin.permissions, root)?;
        let file = folder.open_file(&format!("{job}.job"))?;
        let mut unlogged_since = Some(Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => return file.set_len(0).map(|()| Self(file)),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {
                    let unknown = || super::waiting("waiting for another mortise process");
                    call.report(read_progress(&file).unwrap_or_else(unknown));
                    if unlogged_since.take_if(|since| since.elapsed() >= LONG_WAIT).is_some() {
                        let message = format!(
                            "waiting for another mortise process, which runs the job {job} in {}",
                            folder.path.display()
                        );
                        match call.gateway.services.jobs.shows_progress {
                            true => tracing::info!("{message}"),
                            false => tracing::warn!("{message}"),
                        }
                    }
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }

    pub async fn publish(&self, reports: watch::Receiver<Option<Progress>>) -> Infallible {
        loop {
            tokio::time::sleep(PUBLISH).await;
            let report = reports.borrow().clone();
            if let Some(Progress { done, total, message }) = report {
                let line = serde_json::json!([done, total, message]).to_string() + "\n";
                let mut file = &self.0;
                let _ = file.rewind().and_then(|()| file.write_all(line.as_bytes()));
            }
        }
    }
}

/// Reads the progress from the first line. Leftovers of an older, longer line may follow it.
fn read_progress(mut file: &File) -> Option<Progress> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.take(2048).read_to_end(&mut bytes)).ok()?;
    let (done, total, message) =
        serde_json::from_slice(bytes.split(|&byte| byte == b'\n').next()?).ok()?;
    Some(Progress { done, total, message })
}
