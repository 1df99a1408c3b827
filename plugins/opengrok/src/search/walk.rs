//! Takes files from each server's results in turn, from a position that a cursor can hold.

use std::collections::{BTreeMap, VecDeque};

use futures_util::future::join_all;
use mortise_sdk::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::refine::Refiner;
use super::stream::{LARGEST_BLOCK, Spot, Stream};
use super::{Field, Place, Search};
use crate::server::hits::Found;
use crate::server::projects::{self, Target};
use crate::text;

/// What one call may spend: rounds of searches, and files read to find their lines.
const ROUNDS: usize = 12;
const READS: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position(
    /// The files before it.
    pub u32,
    /// By server. Without any, the files before it must be counted off.
    BTreeMap<String, Spot>,
);

impl Position {
    pub fn at(offset: u32) -> Self {
        Self(offset, BTreeMap::new())
    }
}

#[derive(Default)]
pub struct Results {
    pub files: Vec<Found>,
    /// An upper bound, if a note says so.
    pub total: usize,
    pub millis: u64,
    pub notes: Vec<String>,
    /// After each file.
    positions: Vec<Position>,
    /// None if nothing follows the last file.
    end: Option<Position>,
}

impl Results {
    /// Where to go on once the first `shown` files have been given.
    pub fn after(&self, shown: usize) -> Option<&Position> {
        let within = shown.checked_sub(1).filter(|_| shown < self.files.len());
        within.and_then(|last| self.positions.get(last)).or(self.end.as_ref())
    }

    /// A round takes as long as its slowest server says that it did.
    fn add_round(&mut self, millis: impl Iterator<Item = u64>) {
        self.millis = self.millis.saturating_add(millis.max().unwrap_or(0));
    }
}

/// A server may claim any count, and a component's `usize` has 32 bits.
fn sum(counts: impl IntoIterator<Item = usize>) -> usize {
    counts.into_iter().fold(0, usize::saturating_add)
}

impl Search {
    /// Up to `count` files. It gives fewer, with a note and a position, rather than take too long.
    pub async fn walk(
        &self,
        Position(offset, mut spots): Position,
        count: usize,
    ) -> Result<Results> {
        let (targets, notes) = projects::targets(&self.projects).await?;
        let mut results = Results { notes, ..Results::default() };
        let is_sifted = self.place != Place::Anywhere || self.pattern.is_some();
        let size = match () {
            _ if is_sifted && self.query.field == Field::Path => LARGEST_BLOCK,
            _ if is_sifted => 100,
            _ if targets.len() > 1 => 50,
            _ => (count as u32).min(LARGEST_BLOCK),
        };
        let mut to_skip = if spots.is_empty() { offset } else { 0 };
        if let ([only], false, 1..) = (&targets[..], is_sifted, to_skip) {
            spots.insert(only.server.about.name.clone(), Spot::at(std::mem::take(&mut to_skip)));
        }
        let stream = |target: Target| {
            let spot = spots.get(&target.server.about.name).copied().unwrap_or_default();
            Stream { target, spot, queue: VecDeque::new(), total: None, terms: String::new() }
        };
        let mut streams: Vec<_> = targets.into_iter().map(stream).collect();
        let refiner = Refiner::new(self);
        let (mut rounds, mut reads) = (0, 0);

        while results.files.len() < count && reads < READS && streams.iter().any(Stream::is_open) {
            let is_hungry = |stream: &Stream| stream.is_open() && stream.queue.is_empty();
            if streams.iter().any(is_hungry) {
                if rounds == ROUNDS {
                    break;
                }
                rounds += 1;
                let filled = join_all(streams.into_iter().map(async |mut stream| {
                    let millis = if is_hungry(&stream) {
                        stream.fill(self, &refiner, size).await
                    } else {
                        Ok(0)
                    };
                    (stream.target.server, millis.map(|millis| (stream, millis)))
                }));
                let (filled, absences) = projects::partition(filled.await)?;
                results.notes.extend(absences);
                results.add_round(filled.iter().map(|(_, (_, millis))| *millis));
                streams = filled.into_iter().map(|(_, (stream, _))| stream).collect();
            }
            // A pattern may match none of the files that are read, so it reads a few ahead.
            let wanted =
                (count - results.files.len()).max(if self.pattern.is_some() { 8 } else { 1 });
            let mut wave = Vec::new();
            while wave.len() < wanted && reads < READS {
                let open = streams.iter_mut().filter(|it| it.is_open());
                let Some(stream) =
                    open.min_by_key(|it| it.spent()).filter(|it| !it.queue.is_empty())
                else {
                    break;
                };
                let next = stream.pop();
                spots.insert(stream.target.server.about.name.clone(), stream.spot);
                match next {
                    Some(_) if to_skip > 0 => to_skip -= 1,
                    Some(candidate) => {
                        reads += usize::from(candidate.needs_reading);
                        wave.push((candidate, stream.terms.clone(), spots.clone()));
                    }
                    None => {}
                }
            }
            let settled = wave.into_iter().map(async |(candidate, terms, spots)| {
                (candidate.found.file.title(), refiner.settle(candidate, &terms).await, spots)
            });
            for (title, outcome, spots) in join_all(settled).await {
                match outcome {
                    Ok(Some(found)) => {
                        results.files.push(found);
                        results.positions.push(Position(
                            offset.saturating_add(results.files.len() as u32),
                            spots,
                        ));
                    }
                    Ok(None) => {}
                    Err(error) if error.kind == ErrorKind::TooLarge => {
                        results.notes.push(format!("{title} was left unread: {error}"))
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        self.conclude(&mut results, &streams, Position(offset - to_skip, spots), is_sifted, count);
        if to_skip > 0 && results.end.is_some() {
            return Err(Error::invalid(
                "start_index is too far into a narrowed search; follow the cursor instead",
            ));
        }
        self.check_projects(&results).await?;
        Ok(results)
    }

    /// Counts what is left, and says so if the count is not exact.
    fn conclude(
        &self,
        results: &mut Results,
        streams: &[Stream],
        mut end: Position,
        is_sifted: bool,
        count: usize,
    ) {
        let queued = || streams.iter().flat_map(|stream| stream.queue.iter().flatten());
        let unfetched = sum(streams.iter().map(|it| it.unfetched() as usize));
        let left = sum([queued().count(), unfetched]);
        end.0 = end.0.saturating_add(results.files.len() as u32);
        let candidates = sum(streams.iter().filter_map(|it| it.total).map(|it| it as usize));
        results.total = if is_sifted { sum([end.0 as usize, left]) } else { candidates };
        results.end = (left > 0).then_some(end);
        let unread = sum([
            unfetched,
            queued().filter(|it| it.needs_reading && self.pattern.is_some()).count(),
        ]);
        if left > 0 && results.files.len() < count {
            results.notes.push(format!(
                "Stopped early, with {} left unread.",
                text::count(left, "candidate file")
            ));
        } else if is_sifted && unread > 0 {
            results.notes.push(format!(
                "The total is an upper bound: it counts {} left unread.",
                text::count(unread, "candidate file")
            ));
        }
        if let (Place::Prefix(prefix), 0, 1..) = (&self.place, results.total, candidates) {
            results.notes.push(format!(
                "Nothing matches under {}, which is read from the project's top.",
                text::quoted(prefix)
            ));
        }
        if results.files.len() > count {
            results.end = results.after(count).cloned();
            results.files.truncate(count);
        }
    }

    /// To OpenGrok, a project that does not exist is one without matches.
    async fn check_projects(&self, results: &Results) -> Result<()> {
        for label in &self.projects {
            if !results.files.iter().any(|found| found.file.project.name == *label) {
                projects::look_up(label).await?;
            }
        }
        Ok(())
    }
}

#[test]
fn the_numbers_that_servers_claim_cannot_overflow() {
    let mut results = Results::default();
    results.add_round([3, 5].into_iter());
    assert_eq!((results.millis, sum([3, 5])), (5, 8));
    results.add_round([u64::MAX].into_iter());
    assert_eq!((results.millis, sum([usize::MAX, 1])), (u64::MAX, usize::MAX));
}
