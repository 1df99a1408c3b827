//! The per-user limits on concurrency and CPU, which all of a user's sessions share.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

/// Calls that may run at once, nested ones included.
const CALLS_IN_FLIGHT: usize = 64;

pub struct UserQuota {
    in_flight: Semaphore,
    /// When the next time slice for this user's guests starts.
    next_slice: Mutex<Instant>,
}

impl Default for UserQuota {
    fn default() -> Self {
        Self { in_flight: Semaphore::new(CALLS_IN_FLIGHT), next_slice: Mutex::new(Instant::now()) }
    }
}

impl UserQuota {
    pub(crate) fn slot(&self) -> Result<SemaphorePermit<'_>, String> {
        self.in_flight.try_acquire().map_err(|_| {
            format!("{CALLS_IN_FLIGHT} calls are already running; try again when one has ended")
        })
    }

    /// Returns when a guest that has used up its time slice may resume. This limits all of one
    /// user's guests to one core in total.
    pub fn next_slice(&self, slice: Duration) -> Option<Instant> {
        let (mut next, now) = (self.next_slice.lock(), Instant::now());
        let resume_at = now.max(*next);
        *next = resume_at + slice;
        (resume_at > now + slice / 2).then_some(resume_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_busy_guest_never_waits_and_several_take_turns() {
        let (share, slice) = (UserQuota::default(), Duration::from_millis(5));
        for _ in 0..3 {
            assert_eq!(share.next_slice(slice), None);
            tokio::time::advance(slice).await;
        }
        let now = Instant::now();
        let turns = [(); 3].map(|()| share.next_slice(slice));
        assert_eq!(turns, [None, Some(now + slice), Some(now + 2 * slice)]);
    }
}
