//! Assigns the files of a batch to workers.
//!
//! Grammar instances are expensive to start and to keep. A worker therefore stays with one language
//! until it is done. Workers share a language only when every language has been started and enough
//! files remain.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// The number of remaining files that justifies another instance.
const MIN_FILES_PER_WORKER: usize = 16;

/// After a worker has been idle this long, fewer files justify an instance, since they must be
/// large or slow.
pub const IDLE_THRESHOLD: Duration = Duration::from_millis(500);

pub struct Schedule {
    lanes: Vec<Lane>,
}

/// The files of one language.
#[derive(Default)]
struct Lane {
    waiting: VecDeque<String>,
    workers: usize,
}

#[derive(Debug, PartialEq)]
pub enum Assignment {
    Lane(usize),
    /// There are files left, but too few to share yet.
    Wait,
    Done,
}

impl Schedule {
    pub fn new<L: Ord>(paths: Vec<String>, language: impl Fn(&str) -> L) -> Self {
        let mut lanes = BTreeMap::<L, Lane>::new();
        for path in paths {
            lanes.entry(language(&path)).or_default().waiting.push_back(path);
        }
        Self { lanes: lanes.into_values().collect() }
    }

    /// Finds a lane for a worker that has none.
    pub fn join(&mut self, has_idled: bool) -> Assignment {
        let open = self.lanes.iter_mut().enumerate().filter(|(_, lane)| !lane.waiting.is_empty());
        let best = open.max_by_key(|(_, lane)| (lane.workers == 0, lane.share()));
        match best {
            None => Assignment::Done,
            Some((_, lane))
                if lane.workers > 0 && lane.share() < MIN_FILES_PER_WORKER && !has_idled =>
            {
                Assignment::Wait
            }
            Some((index, lane)) => {
                lane.workers += 1;
                Assignment::Lane(index)
            }
        }
    }

    pub fn next(&mut self, lane: usize) -> Option<String> {
        self.lanes[lane].waiting.pop_front()
    }
}

impl Lane {
    /// Returns how many files one more worker would get.
    fn share(&self) -> usize {
        self.waiting.len() / (self.workers + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lanes are numbered in the order of these letters.
    fn schedule(counts: &[(char, usize)]) -> Schedule {
        let files =
            |&(language, count): &(char, usize)| (0..count).map(move |n| format!("{language}{n}"));
        Schedule::new(counts.iter().flat_map(files).collect(), |path| path.chars().next())
    }

    #[test]
    fn every_language_is_started_before_any_is_shared() {
        let mut schedule = schedule(&[('a', 3), ('b', 900), ('c', 400)]);
        let turns = [(); 6].map(|()| schedule.join(false));
        assert_eq!(turns, [1, 2, 0, 1, 1, 1].map(Assignment::Lane));
        assert_eq!(schedule.join(false), Assignment::Lane(2));
    }

    #[test]
    fn a_few_files_are_shared_only_once_they_prove_slow() {
        let mut schedule = schedule(&[('a', 2)]);
        assert_eq!(schedule.join(false), Assignment::Lane(0));
        assert_eq!(schedule.next(0).as_deref(), Some("a0"));
        assert_eq!(schedule.join(false), Assignment::Wait);
        assert_eq!(schedule.join(true), Assignment::Lane(0));
        assert_eq!(schedule.next(0).as_deref(), Some("a1"));
        assert_eq!((schedule.next(0), schedule.join(true)), (None, Assignment::Done));
    }
}
