//! `jobs`: work that outlasts a call. Each run has a thread and a fresh instance.

mod failures;
mod lane;
mod lease;

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Access, Error, Result};
use crate::{Mode, Progress};
use failures::UnreportedFailures;
use lane::Lane;
use mortise_bindings::jobs::{Host, Outcome};
use mortise_config::text;
use mortise_files::Root;

/// Runs that one plugin may have queued or running.
const MAX_RUNS: usize = 32;

pub struct Jobs {
    stall_timeout: Duration,
    /// Whether the process displays progress. If not, it logs a warning when a job waits for
    /// another process.
    shows_progress: bool,
    lanes: Mutex<HashMap<LaneKey, Weak<Lane>>>,
    /// The semaphores that limit runs, keyed by plugin.
    slots: Mutex<HashMap<String, Arc<Semaphore>>>,
    failures: UnreportedFailures,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct LaneKey {
    plugin: String,
    job: String,
    root: Option<String>,
}

impl Jobs {
    pub fn new(stall_timeout: Duration, mode: Mode) -> Self {
        let shows_progress = mode == Mode::Server || std::io::stderr().is_terminal();
        let (lanes, slots, failures) = Default::default();
        Self { stall_timeout, shows_progress, lanes, slots, failures }
    }

    fn lane(&self, plugin: &str, job: String, root: Option<Arc<Root>>) -> Arc<Lane> {
        let path = root.as_ref().map(|root| root.path.clone());
        let key = LaneKey { plugin: plugin.to_owned(), job, root: path };
        let mut lanes = self.lanes.lock();
        lanes.retain(|_, lane| lane.strong_count() > 0);
        lanes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Lane::new(key.clone(), root);
            lanes.insert(key, Arc::downgrade(&lane));
            lane
        })
    }

    fn slot(&self, plugin: &str) -> Result<OwnedSemaphorePermit> {
        let mut slots = self.slots.lock();
        let own =
            slots.entry(plugin.to_owned()).or_insert_with(|| Arc::new(Semaphore::new(MAX_RUNS)));
        own.clone().try_acquire_owned().map_err(|_| {
            Error::too_large(format_args!("{plugin} has {MAX_RUNS} jobs waiting; try again later"))
        })
    }
}

impl Host for Access {
    async fn run(
        &mut self,
        name: String,
        root: Option<String>,
        arguments: String,
        wait_ms: Option<u32>,
    ) -> Result<Outcome> {
        let call = &self.call;
        call.plugin.permissions.grants.check_jobs()?;
        if call.is_job {
            return Err(Error::invalid("a job cannot start another"));
        }
        if !text::is_plain_name(&name, "-_") {
            return Err(Error::invalid("a job's name must be 1 to 48 of a-z, 0-9, - and _"));
        }
        let root = root.map(|root| self.workspace_root(&root)).transpose()?;
        let jobs = &call.gateway.services.jobs;
        let lane = jobs.lane(call.plugin.name(), name, root);
        let claim = lane.request(jobs, call, arguments)?;

        let _pause = call.deadline.pause();
        let (mut result, mut reports) = (claim.run.result.subscribe(), lane.progress.subscribe());
        reports.mark_changed();
        let relay = async {
            while reports.changed().await.is_ok() {
                let report = reports.borrow_and_update().clone();
                report.into_iter().for_each(|report| call.report(report));
                // A job may report for every file, and need not wake this thread each time.
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let job_wait_timeout = async {
            let own_limit =
                wait_ms.map(|ms| tokio::time::Instant::now() + Duration::from_millis(ms.into()));
            match call.wait_deadline {
                Some(instant) => {
                    tokio::time::sleep_until(own_limit.map_or(instant, |own| own.min(instant)))
                        .await
                }
                None if wait_ms == Some(0) => {}
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            _ = result.wait_for(Option::is_some) => {}
            () = job_wait_timeout => {}
            () = relay => {}
        }

        if let Some(result) = claim.run.result.borrow().clone() {
            jobs.failures.take(&lane.key);
            return result.map(Outcome::Finished).map_err(Error::failed);
        }
        claim.detach();
        // Report the previous run's failure. Otherwise a job that always fails after the timeout
        // would appear to run forever.
        if let Some(failure) = jobs.failures.take(&lane.key) {
            return Err(Error::failed(format_args!(
                "{failure}\nthat ended the job's last run; it is being tried again"
            )));
        }
        let latest = lane.progress.borrow().clone();
        Ok(Outcome::Running(latest.unwrap_or_else(|| waiting("starting"))))
    }
}

fn waiting(message: &str) -> Progress {
    Progress { done: 0, total: None, message: message.to_owned() }
}
