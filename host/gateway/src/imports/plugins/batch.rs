//! Reads and outlines files on all cores, with a bounded read-ahead over the guest that consumes
//! them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::runtime::Handle;
use tokio::sync::{Notify, RwLock};
use tokio_util::sync::CancellationToken;

use super::parsers::{Grammars, ParseFailure, SOURCE_BYTES, file_name};
use super::schedule::{Assignment, IDLE_THRESHOLD, Schedule};
use crate::runtime::{Cause, Deadline, threads_within_limit};
use crate::{Call, Plugin};
use mortise_bindings::plugins::{ParsedFile, ParsedSource};
use mortise_bindings::{Error, Result};
use mortise_files::{Endings, Root, stable_stamp};

const WORKERS: usize = 16;

/// The read-ahead limit. It is enough to keep the workers busy while the consumer commits.
const READ_AHEAD_BYTES: usize = 128 << 20;

/// How much `next` collects before it returns, unless that takes longer than `CHUNK_TIMEOUT`.
const CHUNK_BYTES: usize = 1 << 20;
const CHUNK_TIMEOUT: Duration = Duration::from_millis(100);

/// A running batch. Dropping it stops the workers.
pub struct Batch(Arc<Shared>);

struct Shared {
    root: Arc<Root>,
    endings: Endings,
    schedule: Mutex<Schedule>,
    /// The consuming call's deadline, which is paused while a grammar compiles.
    deadline: Arc<Deadline>,
    /// Workers hold a read lock while they parse. One that ran out of resources takes the write
    /// lock to retry alone.
    resources: RwLock<()>,
    queue: Mutex<Queue>,
    has_room: Condvar,
    has_portion: Notify,
    stopped: CancellationToken,
}

#[derive(Default)]
struct Queue {
    files: VecDeque<(ParsedFile, usize)>,
    bytes: usize,
    unparsed: usize,
}

impl Queue {
    fn is_ready(&self) -> bool {
        self.bytes >= CHUNK_BYTES || self.unparsed == 0
    }
}

impl Batch {
    pub fn start(
        root: Arc<Root>,
        paths: Vec<String>,
        grammars: &[Arc<Plugin>],
        call: &Call,
    ) -> Result<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers = threads_within_limit(cores.min(WORKERS)).min(paths.len());
        // Invalid settings are reported by the walk, not here.
        let languages: Vec<_> = grammars.iter().flat_map(|it| &it.manifest().reads).collect();
        let endings = Endings::of(&root, &languages).unwrap_or_default();
        let language = |path: &str| {
            grammars.iter().position(|it| it.patterns.matches(file_name(&endings.alias(path))))
        };
        let shared = Arc::new(Shared {
            queue: Mutex::new(Queue { unparsed: paths.len(), ..Queue::default() }),
            root,
            schedule: Mutex::new(Schedule::new(paths, language)),
            endings,
            deadline: call.deadline.clone(),
            resources: RwLock::new(()),
            has_room: Condvar::new(),
            has_portion: Notify::new(),
            stopped: CancellationToken::new(),
        });
        for started in 0..workers {
            let (shared, grammars, runtime) =
                (shared.clone(), Grammars::new(grammars.to_vec(), &call.caller), Handle::current());
            let worker = thread::Builder::new().spawn(move || {
                lower_thread_priority();
                runtime.block_on(shared.stopped.run_until_cancelled(shared.work(grammars)))
            });
            // Fail only if no worker started. With fewer workers the batch is just slower.
            if let (Err(error), 0) = (worker, started) {
                return Err(Error::failed(format_args!("cannot start a thread to parse: {error}")));
            }
        }
        Ok(Self(shared))
    }

    pub async fn next(&self) -> Vec<ParsedFile> {
        let Shared { queue, has_portion, has_room, .. } = &*self.0;
        while !queue.lock().is_ready() {
            let is_late =
                tokio::time::timeout(CHUNK_TIMEOUT, has_portion.notified()).await.is_err();
            if is_late && !queue.lock().files.is_empty() {
                break;
            }
        }
        let mut queue = queue.lock();
        let (mut portion, mut bytes) = (Vec::new(), 0);
        while bytes < 2 * CHUNK_BYTES
            && let Some((file, size)) = queue.files.pop_front()
        {
            portion.push(file);
            bytes += size;
        }
        queue.bytes -= bytes;
        has_room.notify_all();
        portion
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.0.stopped.cancel();
        let _queue = self.0.queue.lock();
        self.0.has_room.notify_all();
    }
}

impl Shared {
    /// Runs one worker. It has a dedicated thread, so it may block.
    async fn work(&self, mut grammars: Grammars) {
        while let Some(lane) = self.find_lane().await {
            let mut next = self.schedule.lock().next(lane);
            while let Some(path) = next.filter(|_| !self.stopped.is_cancelled()) {
                let file = self.parse(&mut grammars, path).await;
                next = self.schedule.lock().next(lane);
                // Return the instances before the last result is delivered, so that the next batch
                // can reuse them.
                if next.is_none() {
                    grammars.return_instances();
                }
                self.deliver(file);
            }
        }
    }

    async fn find_lane(&self) -> Option<usize> {
        let mut has_idled = false;
        while !self.stopped.is_cancelled() {
            let assignment = self.schedule.lock().join(has_idled);
            match assignment {
                Assignment::Lane(lane) => return Some(lane),
                Assignment::Done => break,
                Assignment::Wait => tokio::time::sleep(IDLE_THRESHOLD).await,
            }
            has_idled = true;
        }
        None
    }

    /// Parses one file. A transient failure is retried once, and then reported with no stamp.
    async fn parse(&self, grammars: &mut Grammars, path: String) -> ParsedFile {
        let shared = self.resources.read().await;
        let (mut stamp, mut outcome) = self.attempt(grammars, &path).await;
        drop(shared);
        match outcome.as_ref().err().map(|unparsed| unparsed.cause) {
            None | Some(Cause::Input) => {}
            Some(Cause::Timeout) => (stamp, outcome) = self.attempt(grammars, &path).await,
            Some(Cause::ResourceExhaustion) => {
                grammars.free_instances();
                let _alone = self.resources.write().await;
                (stamp, outcome) = self.attempt(grammars, &path).await;
            }
        }
        if outcome.as_ref().is_err_and(|unparsed| unparsed.cause != Cause::Input) {
            stamp = 0;
        }
        ParsedFile { path, stamp, outcome: outcome.map_err(|unparsed| unparsed.error) }
    }

    /// The file's stamp, or 0 if it cannot be opened, and its outline.
    async fn attempt(
        &self,
        grammars: &mut Grammars,
        path: &str,
    ) -> (u64, Result<ParsedSource, ParseFailure>) {
        let mut stamp = 0;
        let outcome = async {
            let file = self.root.open(path)?;
            stamp = self.endings.stamp(path, stable_stamp(&file.metadata));
            let name = if path.is_empty() { self.root.path.as_str() } else { path };
            grammars
                .parse(&self.endings.alias(name), &file.read(SOURCE_BYTES)?, &self.deadline)
                .await
        }
        .await;
        (stamp, outcome)
    }

    fn deliver(&self, file: ParsedFile) {
        let size = size(&file);
        let mut queue = self.queue.lock();
        queue.files.push_back((file, size));
        queue.bytes += size;
        queue.unparsed -= 1;
        if queue.is_ready() {
            self.has_portion.notify_one();
        }
        self.has_room.wait_while(&mut queue, |queue| {
            queue.bytes >= READ_AHEAD_BYTES && !self.stopped.is_cancelled()
        });
    }
}

/// Lowers this thread's priority, so that the consumer, which is the bottleneck, and queries never
/// wait for a core.
fn lower_thread_priority() {
    // Only on Linux does `nice` affect a single thread rather than the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}

fn size(file: &ParsedFile) -> usize {
    let held = file.outcome.as_ref().map_or_else(
        |error| error.message.len(),
        |source| {
            let outline = &source.outline;
            outline.strings.len()
                + size_of_val(&outline.guards[..])
                + size_of_val(&outline.regions[..])
                + size_of_val(&outline.definitions[..])
                + size_of_val(&outline.usages[..])
                + size_of_val(&outline.dependencies[..])
                + size_of_val(&outline.macros[..])
        },
    );
    size_of::<ParsedFile>() + file.path.len() + held
}
