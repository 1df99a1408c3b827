//! Advances the engine's epoch while any guest runs, which makes guests yield. Idle, it sleeps.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

/// The longest that a busy guest keeps its thread from other calls.
pub const TICK: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Ticker {
    running: Arc<AtomicUsize>,
    thread: Thread,
}

pub struct Ticking<'a>(&'a Ticker);

impl Ticker {
    pub fn start(engine: Engine) -> Self {
        let running = Arc::new(AtomicUsize::new(0));
        let guests = running.clone();
        let thread = thread::spawn(move || {
            loop {
                if guests.load(Ordering::SeqCst) == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        });
        Self { running, thread: thread.thread().clone() }
    }

    pub fn keep_ticking(&self) -> Ticking<'_> {
        self.running.fetch_add(1, Ordering::SeqCst);
        // This is a system call only for the first guest after a quiet tick.
        self.thread.unpark();
        Ticking(self)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, Ordering::SeqCst);
    }
}
