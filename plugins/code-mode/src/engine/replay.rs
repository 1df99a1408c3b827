//! Records the clock and the random seed, so that a replayed run sees the same values.
//!
//! After a question to a stateless client the script starts again, and the host answers its calls
//! from a record. It must then make the same calls, also if their arguments hold the time.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::hash::{BuildHasher, RandomState};
use std::time::{SystemTime, UNIX_EPOCH};

use mortise_sdk::client::{self, QuestionKind};

#[derive(Default)]
struct Recording {
    /// Unless the client can be asked, no run is replayed.
    is_recorded: bool,
    is_kept: bool,
    seed: u64,
    random: Option<fastrand::Rng>,
    /// The clock's readings in milliseconds, each with how many times in a row it was read.
    readings: Vec<(u64, u64)>,
    /// The index of the reading that is being replayed, and how often it has been returned.
    replayed: (usize, u64),
}

thread_local!(static RECORDING: RefCell<Recording> = RefCell::default());

pub fn start() {
    let kept = client::kept().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let (seed, readings) = kept.unwrap_or_else(|| (RandomState::new().hash_one(0), Vec::new()));
    let kinds = [QuestionKind::Elicitation, QuestionKind::Sampling, QuestionKind::Roots];
    let is_recorded = kinds.into_iter().any(client::can_answer);
    RECORDING.set(Recording { is_recorded, seed, readings, ..Recording::default() });
}

/// Saves the recording with the host. Call this before anything that may ask the client.
pub fn keep() {
    RECORDING.with_borrow_mut(|replay| {
        if replay.is_recorded && !std::mem::replace(&mut replay.is_kept, true) {
            client::keep(serde_json::json!([replay.seed, replay.readings]).to_string().as_bytes());
        }
    });
}

pub fn random() -> f64 {
    RECORDING.with_borrow_mut(|Recording { random, seed, .. }| {
        random.get_or_insert_with(|| fastrand::Rng::with_seed(*seed)).f64()
    })
}

impl Recording {
    fn milliseconds(&mut self) -> u64 {
        let (index, used) = &mut self.replayed;
        if let Some(&(reading, count)) = self.readings.get(*index) {
            *used += 1;
            if *used == count {
                (*index, *used) = (*index + 1, 0);
            }
            return reading;
        }
        let now =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        match self.readings.last_mut() {
            Some((reading, count)) if *reading == now => *count += 1,
            _ => self.readings.push((now, 1)),
        }
        (*index, self.is_kept) = (self.readings.len(), false);
        now
    }
}

/// Overrides libc's function, from which QuickJS makes every `Date`. `time` is seconds and
/// microseconds.
#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: Option<&mut [i64; 2]>, _zone: *mut c_void) -> c_int {
    let now = RECORDING.with_borrow_mut(Recording::milliseconds) as i64;
    time.map_or(-1, |time| {
        *time = [now / 1000, now % 1000 * 1000];
        0
    })
}
