//! A CPU time limit. Unlike wall-clock time, it is unaffected by a paused process or a busy
//! machine.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

/// Runs `work`, and drops it once its polls have taken `allowed` together. A guest yields often
/// enough for that to be noticed.
pub async fn limit<T>(allowed: Duration, work: impl Future<Output = T>) -> Option<T> {
    let (mut work, mut used) = (pin!(work), Duration::ZERO);
    std::future::poll_fn(|context| {
        let start = of_this_thread();
        let poll = work.as_mut().poll(context).map(Some);
        if poll.is_pending() {
            used += of_this_thread().saturating_sub(start);
        }
        if used >= allowed { Poll::Ready(None) } else { poll }
    })
    .await
}

#[cfg(unix)]
fn of_this_thread() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.try_into().unwrap_or_default()
}

#[cfg(windows)]
fn of_this_thread() -> Duration {
    use windows_sys::Win32::Foundation::FILETIME;
    use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: each pointer is to a `FILETIME`. If the call fails, they stay zero.
    unsafe {
        GetThreadTimes(GetCurrentThread(), &mut created, &mut exited, &mut kernel, &mut user)
    };
    let ticks = |it: FILETIME| (u64::from(it.dwHighDateTime) << 32) + u64::from(it.dwLowDateTime);
    Duration::from_nanos((ticks(kernel) + ticks(user)) * 100)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_computing_counts() {
        let allowed = Duration::from_millis(50);
        let blocked = async {
            std::thread::sleep(allowed * 2);
            tokio::task::yield_now().await;
        };
        assert_eq!(limit(allowed, blocked).await, Some(()));
        let busy = async {
            loop {
                (0..100_000).for_each(|it| _ = std::hint::black_box(it));
                tokio::task::yield_now().await;
            }
        };
        assert_eq!(limit::<()>(allowed, busy).await, None);
    }
}
