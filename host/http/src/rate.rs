//! A limit on requests a minute, which allows a burst of one minute's worth.

use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;

const MINUTE: Duration = Duration::from_secs(60);
const WAITING: usize = 100;

pub struct RateLimit {
    interval: Duration,
    /// The time at which the requests so far will have drained at the allowed rate. The mutex acts
    /// as the queue, so a request that is cancelled while it waits uses no quota.
    drained_at: Mutex<Instant>,
    places: Semaphore,
}

impl RateLimit {
    pub fn new(per_minute: u32) -> Self {
        let drained_at = Mutex::new(Instant::now());
        Self { interval: MINUTE / per_minute, drained_at, places: Semaphore::new(WAITING) }
    }

    /// Waits until the request is allowed. Returns `None` if that would be after `deadline`, or if the
    /// queue is full.
    pub async fn admit(&self, deadline: Instant) -> Option<()> {
        let _place = self.places.try_acquire().ok()?;
        let mut drained_at =
            tokio::time::timeout_at(deadline, self.drained_at.lock()).await.ok()?;
        let now = Instant::now();
        let next = now.max(*drained_at) + self.interval;
        let wait = (next - now).saturating_sub(MINUTE);
        if now + wait > deadline {
            return None;
        }
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        *drained_at = next;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// Sends `count` requests at once, and returns the second at which each is admitted.
    async fn admission_times(
        limit: &RateLimit,
        count: usize,
        timeout_seconds: u64,
    ) -> Vec<Option<u64>> {
        let start = Instant::now();
        let turn = async |_| {
            limit.admit(start + Duration::from_secs(timeout_seconds)).await?;
            Some(start.elapsed().as_secs())
        };
        join_all((0..count).map(turn)).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_passes_and_the_rest_are_spaced_or_refused() {
        let limit = RateLimit::new(3);
        assert_eq!(
            admission_times(&limit, 6, 50).await,
            [Some(0), Some(0), Some(0), Some(20), Some(40), None]
        );
        tokio::time::sleep(10 * MINUTE).await;
        assert_eq!(admission_times(&limit, 4, 50).await, [Some(0), Some(0), Some(0), Some(20)]);
    }

    #[tokio::test(start_paused = true)]
    async fn only_so_many_may_wait() {
        let admission_times = admission_times(&RateLimit::new(1), WAITING + 5, 86_400).await;
        assert_eq!(admission_times.iter().flatten().count(), 1 + WAITING);
    }
}
