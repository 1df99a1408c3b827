//! Job failures that were never reported, because every caller had stopped waiting.

use parking_lot::Mutex;

use super::LaneKey;
use mortise_config::text;

const KEPT: usize = 256;
const MESSAGE_BYTES: usize = 4096;

/// The last failure of each lane, oldest first. They are kept after the lane is dropped.
#[derive(Default)]
pub(super) struct UnreportedFailures(Mutex<Vec<(LaneKey, String)>>);

impl UnreportedFailures {
    pub fn record(&self, lane: &LaneKey, result: &Result<String, String>) {
        let mut failures = self.0.lock();
        failures.retain(|(known, _)| known != lane);
        if let Err(message) = result {
            if failures.len() == KEPT {
                failures.remove(0);
            }
            failures.push((lane.clone(), text::prefix(message, MESSAGE_BYTES).to_owned()));
        }
    }

    pub fn take(&self, lane: &LaneKey) -> Option<String> {
        let mut failures = self.0.lock();
        let index = failures.iter().position(|(known, _)| known == lane)?;
        Some(failures.remove(index).1)
    }
}
