//! A single-threaded executor that batches HTTP requests.
//!
//! A call to the host blocks the guest, so requests can overlap only inside one `send_all`. The
//! executor polls until every task is waiting for a response, then sends all of their requests.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_channel::oneshot;
use mortise_sdk::http::{self, Failure, Request, Response};

type HttpResult = Result<Response, Failure>;

/// The most requests that the host accepts in one `send_all`.
const MAX_BATCH: usize = 1000;

thread_local! {
    static PENDING: RefCell<Vec<(Request, oneshot::Sender<HttpResult>)>> =
        const { RefCell::new(Vec::new()) };
}

#[derive(Default)]
struct WakeFlag(AtomicBool);

impl Wake for WakeFlag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Runs `future` to completion. The only I/O that it may await is [`send`].
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    block_on_with(future, http::send_all)
}

/// Like [`block_on`], but `send_all` answers the requests in place of the host.
pub fn block_on_with<T>(
    future: impl Future<Output = T>,
    send_all: impl Fn(&[Request]) -> Vec<HttpResult>,
) -> T {
    let (mut future, was_woken) = (pin!(future), Arc::new(WakeFlag::default()));
    let waker = Waker::from(was_woken.clone());
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return value;
        }
        // A large `join_all` may yield before it has polled every task. Sending now would split
        // one batch into several round trips.
        if was_woken.0.swap(false, Ordering::Relaxed) {
            continue;
        }
        let (requests, senders): (Vec<_>, Vec<_>) = PENDING.take().into_iter().unzip();
        let results = requests.chunks(MAX_BATCH).flat_map(&send_all);
        for ((request, sender), result) in requests.iter().zip(senders).zip(results) {
            crate::reply_cache::depend_on(request, result.as_ref().ok());
            _ = sender.send(result);
        }
    }
}

/// Queues a request for the next batch, and waits for its response.
pub async fn send(request: Request) -> HttpResult {
    let (sender, receiver) = oneshot::channel();
    PENDING.with_borrow_mut(|pending| pending.push((request, sender)));
    receiver.await.expect("`send_all` answers every request")
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// Returns the request's URL as the response's.
    fn echo(request: &Request) -> HttpResult {
        Ok(Response {
            status: 200,
            url: request.url.clone(),
            headers: Vec::new(),
            body: Vec::new(),
            is_cached: false,
            is_masked: false,
        })
    }

    /// `join_all` changes its strategy above 30 futures, so both sides of that are tried.
    #[test]
    fn each_level_of_awaits_is_one_ordered_batch() {
        let get = async |url: String| send(Request::new("GET", url)).await.unwrap().url;
        for (outer, inner) in [(1, 1), (3, 4), (31, 2), (2, 100), (31, 31)] {
            let task = async |i| {
                let first = get(format!("{i}")).await;
                join_all((0..inner).map(|j| get(format!("{first}/{j}")))).await
            };
            let batches = RefCell::new(Vec::new());
            let urls = block_on_with(join_all((0..outer).map(task)), |requests| {
                batches.borrow_mut().push(Vec::from_iter(requests.iter().map(|it| it.url.clone())));
                requests.iter().map(echo).collect()
            });
            let first = Vec::from_iter((0..outer).map(|i| format!("{i}")));
            let second = first.iter().flat_map(|i| (0..inner).map(move |j| format!("{i}/{j}")));
            let second = Vec::from_iter(second);
            assert_eq!(urls.concat(), second);
            assert_eq!(batches.take(), [first, second]);
        }
    }
}
