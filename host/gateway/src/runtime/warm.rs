//! One caller's instances that are kept between calls.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Program;
use super::instance::{Instance, Tools};
use mortise_bindings::grammar::Grammar;

const MAX_AGE: Duration = Duration::from_secs(600);

/// The limits on idle grammar instances. The least recently used are evicted first.
const GRAMMARS: usize = 16;
const GRAMMAR_BYTES: usize = 64 << 20;

pub type WarmTools = Warm<Tools>;
pub type WarmGrammars = Warm<Grammar>;

pub struct Warm<W>(Arc<Mutex<IdlePool<W>>>);

struct IdlePool<W> {
    /// The idle instances, with the most recently used last.
    idle: Vec<(Instance<W>, Instant)>,
    is_swept: bool,
}

impl<W> Default for Warm<W> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(IdlePool { idle: Vec::new(), is_swept: false })))
    }
}

impl<W: Send + 'static> Warm<W> {
    /// Takes an idle instance of `program`, or returns `None` if none is idle.
    pub fn take(&self, program: &Arc<Program>) -> Option<Instance<W>> {
        let idle = &mut self.0.lock().idle;
        let position = idle.iter().rposition(|(instance, _)| instance.is_of(program))?;
        Some(idle.remove(position).0)
    }

    /// Frees the idle instances, for when memory is short.
    pub fn clear(&self) {
        self.0.lock().idle.clear();
    }

    fn push(&self, pool: &mut IdlePool<W>, instance: Instance<W>) {
        pool.idle.push((instance, Instant::now()));
        if !std::mem::replace(&mut pool.is_swept, true) {
            tokio::spawn(sweep(Arc::downgrade(&self.0)));
        }
    }
}

impl WarmTools {
    /// Keeps the instance for reuse, up to one for each plugin.
    pub fn keep(&self, instance: Instance<Tools>) {
        let mut pool = self.0.lock();
        pool.idle.retain(|(kept, _)| kept.plugin() != instance.plugin());
        self.push(&mut pool, instance);
    }
}

impl WarmGrammars {
    /// Whether the instance is small enough to keep. Wasm memory never shrinks after a huge file.
    pub fn is_worth_keeping(instance: &Instance<Grammar>) -> bool {
        instance.memory_bytes() <= GRAMMAR_BYTES
    }

    pub fn keep(&self, instance: Instance<Grammar>) {
        let mut pool = self.0.lock();
        self.push(&mut pool, instance);
        let mut bytes: usize = pool.idle.iter().map(|(kept, _)| kept.memory_bytes()).sum();
        while pool.idle.len() > GRAMMARS || bytes > GRAMMAR_BYTES {
            bytes -= pool.idle.remove(0).0.memory_bytes();
        }
    }
}

/// Drops instances that have gone unused, until there are none.
async fn sweep<W>(pool: Weak<Mutex<IdlePool<W>>>) {
    loop {
        tokio::time::sleep(MAX_AGE / 4).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut pool = pool.lock();
        pool.idle.retain(|(_, last_used)| last_used.elapsed() < MAX_AGE);
        if pool.idle.is_empty() {
            pool.is_swept = false;
            return;
        }
    }
}
