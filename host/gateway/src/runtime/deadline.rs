//! A time limit whose clock stops while the guest waits for the compiler or for a job, and
//! while the whole process is paused.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// The interval between clock checks while work runs.
const RECHECK: Duration = Duration::from_millis(100);

/// The most time that is charged between two checks. A longer gap means that the process did not
/// run, as after SIGSTOP or in a suspended virtual machine.
const MAX_GAP: Duration = Duration::from_millis(500);

pub struct Deadline {
    allowed: Duration,
    /// The deadline of the call that made this one. A pause stops its clock too.
    outer: Option<Arc<Deadline>>,
    clock: Mutex<Clock>,
}

struct Clock {
    /// The time that was left at `since`.
    left: Duration,
    since: Instant,
    pauses: usize,
}

pub struct Pause<'a>(&'a Deadline);

impl Deadline {
    pub fn new(allowed: Duration, outer: Option<Arc<Deadline>>) -> Arc<Self> {
        let clock = Mutex::new(Clock { left: allowed, since: Instant::now(), pauses: 0 });
        Arc::new(Self { allowed, outer, clock })
    }

    pub fn allowed(&self) -> Duration {
        self.allowed
    }

    /// The time until this deadline or an outer one ends the work.
    pub fn left(&self) -> Duration {
        let own = {
            let mut clock = self.clock.lock();
            clock.settle();
            clock.left
        };
        self.outer.as_ref().map_or(own, |outer| own.min(outer.left()))
    }

    /// Resets the deadline to its full duration.
    pub fn renew(&self) {
        let mut clock = self.clock.lock();
        (clock.left, clock.since) = (self.allowed, Instant::now());
    }

    pub fn pause(&self) -> Pause<'_> {
        self.adjust_pauses(1);
        Pause(self)
    }

    /// Runs `work`, and drops it if the time runs out first.
    pub async fn limit<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            // Work that ends at its first poll never sets a timer.
            biased;
            done = work => Some(done),
            () = self.expiry() => None,
        }
    }

    async fn expiry(&self) {
        loop {
            let (left, is_paused) = {
                let mut clock = self.clock.lock();
                clock.settle();
                (clock.left, clock.pauses > 0)
            };
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(if is_paused { RECHECK } else { left.min(RECHECK) }).await;
        }
    }

    fn adjust_pauses(&self, change: isize) {
        for deadline in std::iter::successors(Some(self), |it| it.outer.as_deref()) {
            let mut clock = deadline.clock.lock();
            clock.settle();
            clock.pauses = clock.pauses.saturating_add_signed(change);
        }
    }
}

impl Clock {
    fn settle(&mut self) {
        let now = Instant::now();
        if self.pauses == 0 {
            self.left = self.left.saturating_sub((now - self.since).min(MAX_GAP));
        }
        self.since = now;
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.adjust_pauses(-1);
    }
}
