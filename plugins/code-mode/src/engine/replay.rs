//! The clock and the random numbers, which must repeat when a run is replayed.
//!
//! After a question to a stateless client the script starts again, and the host answers its calls
//! from a record. It must then make the same calls, also if their arguments hold the time.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::hash::{BuildHasher, RandomState};
use std::time::{SystemTime, UNIX_EPOCH};

use mortise_sdk::client::{self, QuestionKind};

#[derive(Default)]
struct Chance {
    /// Unless the client can be asked, no run is replayed.
    is_recorded: bool,
    is_kept: bool,
    seed: u64,
    random: Option<fastrand::Rng>,
    /// Each millisecond that was read, and how often.
    readings: Vec<(u64, u64)>,
    /// The reading that is being replayed, and how often it has been.
    replayed: (usize, u64),
}

thread_local!(static CHANCE: RefCell<Chance> = RefCell::default());

pub fn start() {
    let kept = client::kept().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let (seed, readings) = kept.unwrap_or_else(|| (RandomState::new().hash_one(0), Vec::new()));
    let kinds = [QuestionKind::Elicitation, QuestionKind::Sampling, QuestionKind::Roots];
    let is_recorded = kinds.into_iter().any(client::can_answer);
    CHANCE.set(Chance { is_recorded, seed, readings, ..Chance::default() });
}

/// Leaves the record with the host. Call it before anything that may ask the client.
pub fn keep() {
    CHANCE.with_borrow_mut(|chance| {
        if chance.is_recorded && !std::mem::replace(&mut chance.is_kept, true) {
            client::keep(serde_json::json!([chance.seed, chance.readings]).to_string().as_bytes());
        }
    });
}

pub fn random() -> f64 {
    CHANCE.with_borrow_mut(|Chance { random, seed, .. }| {
        random.get_or_insert_with(|| fastrand::Rng::with_seed(*seed)).f64()
    })
}

impl Chance {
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

/// Stands in for libc's, from which QuickJS makes every `Date`. `time` is seconds and microseconds.
#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: Option<&mut [i64; 2]>, _zone: *mut c_void) -> c_int {
    let now = CHANCE.with_borrow_mut(Chance::milliseconds) as i64;
    time.map_or(-1, |time| {
        *time = [now / 1000, now % 1000 * 1000];
        0
    })
}
