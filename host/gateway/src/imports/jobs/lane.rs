//! A lane is the queue of one job's runs, which execute one at a time. It also tracks the calls
//! that wait for each run.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio_util::sync::CancellationToken;

use super::lease::Lease;
use super::{Jobs, LaneKey};
use crate::imports::Access;
use crate::runtime::ToolInstance;
use crate::{Call, ProgressSender, progress_channel};
use mortise_bindings::{Error, Result};
use mortise_files::Root;

pub(super) struct Lane {
    pub key: LaneKey,
    /// The progress of the active run, in this process or another.
    pub progress: ProgressSender,
    root: Option<Arc<Root>>,
    run_lock: tokio::sync::Mutex<()>,
    /// The runs that have not started, which a new request can still join.
    queued: Mutex<Vec<Arc<Run>>>,
}

pub struct Run {
    pub result: watch::Sender<Option<Result<String, String>>>,
    call: Call,
    arguments: String,
    /// The number of calls that wait for this run, or were told that it continues in the
    /// background.
    claims: Mutex<usize>,
    stopped: CancellationToken,
}

/// One call's interest in a run. The run is cancelled when its last claim is dropped.
pub(super) struct Claim<'a> {
    pub run: Arc<Run>,
    lane: &'a Lane,
    is_lasting: bool,
}

impl Lane {
    pub fn new(key: LaneKey, root: Option<Arc<Root>>) -> Arc<Self> {
        let (run_lock, queued) = Default::default();
        Arc::new(Self { key, root, run_lock, queued, progress: progress_channel().0 })
    }

    pub fn request(
        self: &Arc<Self>,
        jobs: &Jobs,
        call: &Call,
        arguments: String,
    ) -> Result<Claim<'_>> {
        let is_shared = call.plugin.manifest().shared_jobs.contains(&self.key.job);
        let mut queued = self.queued.lock();
        let run = match queued.iter().find(|run| run.serves(call, &arguments, is_shared)) {
            Some(run) => run.clone(),
            None => {
                let slot = jobs.slot(call.plugin.name())?;
                let run = Arc::new(Run {
                    result: watch::Sender::new(None),
                    call: call.for_job(jobs.stall_timeout, self.progress.clone()),
                    arguments,
                    claims: Mutex::new(0),
                    stopped: CancellationToken::new(),
                });
                self.spawn(run.clone(), slot)?;
                queued.push(run.clone());
                run
            }
        };
        *run.claims.lock() += 1;
        Ok(Claim { run, lane: self, is_lasting: false })
    }

    fn spawn(self: &Arc<Self>, run: Arc<Run>, slot: OwnedSemaphorePermit) -> Result<()> {
        let (runtime, lane) = (Handle::current(), self.clone());
        let thread = std::thread::Builder::new().name("job".to_owned()).spawn(move || {
            let Some(_run_guard) =
                runtime.block_on(run.stopped.run_until_cancelled(lane.run_lock.lock()))
            else {
                return;
            };
            let Some(result) = runtime.block_on(lane.execute(&run)) else { return };
            drop(slot);
            if let Err(error) = &result
                && run.result.receiver_count() == 0
            {
                tracing::warn!("the job {} failed: {error}", lane.key.job);
            }
            run.call.gateway.services.jobs.failures.record(&lane.key, &result);
            run.result.send_replace(Some(result));
        });
        thread.map(drop).map_err(|error| Error::failed(format_args!("cannot start a job: {error}")))
    }

    /// Executes a run. Returns `None` if it was cancelled.
    async fn execute(&self, run: &Arc<Run>) -> Option<Result<String, String>> {
        let (Run { call, arguments, stopped, .. }, name) = (&**run, &self.key.job);
        let lease =
            stopped.run_until_cancelled(Lease::acquire(call, name, self.root.as_deref())).await?;
        self.queued.lock().retain(|queued| !Arc::ptr_eq(queued, run));
        let lease = match lease {
            Ok(lease) => lease,
            Err(error) => return Some(Err(format!("cannot lock the job {name}: {error}"))),
        };

        self.progress.send_replace(None);
        call.deadline.renew();
        let access = Access::new(call.clone());
        let writes = access.writes.clone();
        let work = async {
            let instance = ToolInstance::new(&call.plugin.program, &call.deadline).await?;
            let result = instance.run_job(access, name, arguments.clone()).await;
            call.plugin.check_output(result.as_ref().map_or_else(String::len, String::len))?;
            result
        };
        let result = tokio::select! {
            result = stopped.run_until_cancelled(work) => result,
            never = lease.publish(self.progress.subscribe()) => match never {},
        };
        // Wait for any commit in progress, so that the next run sees it.
        writes.settle().await;
        result
    }
}

impl Run {
    fn serves(&self, call: &Call, arguments: &str, is_shared: bool) -> bool {
        self.arguments == arguments
            && (is_shared || Arc::ptr_eq(&self.call.caller, &call.caller))
            && self.call.roots.iter().map(|it| &it.path).eq(call.roots.iter().map(|it| &it.path))
    }
}

impl Claim<'_> {
    /// Lets the run finish in the background, even if every call is cancelled.
    pub fn detach(mut self) {
        self.is_lasting = true;
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if self.is_lasting {
            return;
        }
        // Under this lock, no request can join a run that is being stopped.
        let mut queued = self.lane.queued.lock();
        let mut claims = self.run.claims.lock();
        *claims -= 1;
        if *claims == 0 {
            queued.retain(|run| !Arc::ptr_eq(run, &self.run));
            self.run.stopped.cancel();
        }
    }
}
