//! Concurrency for a synchronous guest: whatever requests are waiting go to the host as one batch.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use mortise_sdk::http::{self, Failure, Request, Response};

type Outcome = Result<Response, Failure>;
type Slot = Rc<Cell<Option<Outcome>>>;

/// The host's limit.
const BATCH: usize = 1000;

thread_local!(static WAITING: RefCell<Vec<(Request, Slot)>> = const { RefCell::new(Vec::new()) });

/// Runs `work` to its end. It may wait for nothing but [`send`].
pub fn run<T>(work: impl Future<Output = T>) -> T {
    run_over(work, http::send_all)
}

/// As [`run`], with `send_all` to answer the requests.
pub fn run_over<T>(
    work: impl Future<Output = T>,
    send_all: impl Fn(&[Request]) -> Vec<Outcome>,
) -> T {
    let mut work = pin!(work);
    loop {
        if let Poll::Ready(value) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
        let (requests, slots): (Vec<_>, Vec<_>) = WAITING.take().into_iter().unzip();
        let outcomes = requests.chunks(BATCH).flat_map(&send_all);
        for ((request, slot), outcome) in requests.iter().zip(slots).zip(outcomes) {
            crate::memo::depend_on(request, outcome.as_ref().ok());
            slot.set(Some(outcome));
        }
    }
}

pub async fn send(request: Request) -> Outcome {
    let slot = Slot::default();
    WAITING.with_borrow_mut(|waiting| waiting.push((request, slot.clone())));
    poll_fn(|_| slot.take().map_or(Poll::Pending, Poll::Ready)).await
}

pub async fn all<F: Future>(work: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut tasks: Vec<_> = work.into_iter().map(Task::new).collect();
    poll_fn(|context| {
        let unfinished = tasks.iter_mut().map(|task| task.step(context)).filter(|done| !done);
        if unfinished.count() == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    tasks.into_iter().filter_map(|task| task.output).collect()
}

pub async fn both<A: Future, B: Future>(a: A, b: B) -> (A::Output, B::Output) {
    let (mut a, mut b) = (Task::new(a), Task::new(b));
    poll_fn(|context| {
        let is_done = a.step(context) & b.step(context);
        let outputs = is_done.then(|| a.output.take().zip(b.output.take()));
        outputs.flatten().map_or(Poll::Pending, Poll::Ready)
    })
    .await
}

struct Task<F: Future> {
    future: Pin<Box<F>>,
    output: Option<F::Output>,
}

impl<F: Future> Task<F> {
    fn new(future: F) -> Self {
        Self { future: Box::pin(future), output: None }
    }

    /// Whether it is done.
    fn step(&mut self, context: &mut Context) -> bool {
        if self.output.is_none()
            && let Poll::Ready(output) = self.future.as_mut().poll(context)
        {
            self.output = Some(output);
        }
        self.output.is_some()
    }
}
