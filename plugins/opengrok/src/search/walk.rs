//! Merges the servers' results round-robin, starting at a position that a cursor can store.

use std::collections::{BTreeMap, VecDeque};

use futures_util::future::join_all;
use mortise_sdk::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::refine::Refiner;
use super::stream::{BlockOffset, MAX_BLOCK_SIZE, Stream};
use super::{Field, PathFilter, Search};
use crate::server::hits::FileHits;
use crate::server::projects::{self, Target};
use crate::text;

/// How many rounds of search requests one call may make.
const MAX_ROUNDS: usize = 12;
/// How many files one call may read to find their matching lines.
const MAX_READS: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position(
    /// How many results precede this position.
    pub u32,
    /// The offset in each server's results. If this is empty, the preceding results must be fetched
    /// and skipped.
    BTreeMap<String, BlockOffset>,
);

impl Position {
    pub fn at(offset: u32) -> Self {
        Self(offset, BTreeMap::new())
    }
}

#[derive(Default)]
pub struct Results {
    pub files: Vec<FileHits>,
    /// How many files match. If this is only an upper bound, a note says so.
    pub total: usize,
    pub millis: u64,
    pub notes: Vec<String>,
    /// The position after each of `files`.
    positions: Vec<Position>,
    /// The position of the next page, or `None` on the last page.
    end: Option<Position>,
}

impl Results {
    /// The position from which to continue after the first `shown` files.
    pub fn after(&self, shown: usize) -> Option<&Position> {
        let within = shown.checked_sub(1).filter(|_| shown < self.files.len());
        within.and_then(|last| self.positions.get(last)).or(self.end.as_ref())
    }

    /// Adds the time of the round's slowest server, as that server reports it.
    fn add_round(&mut self, millis: impl Iterator<Item = u64>) {
        self.millis = self.millis.saturating_add(millis.max().unwrap_or(0));
    }
}

/// Adds without overflow. A server may report any count, and a component's `usize` has 32 bits.
fn sum(counts: impl IntoIterator<Item = usize>) -> usize {
    counts.into_iter().fold(0, usize::saturating_add)
}

impl Search {
    /// Returns up to `count` files. If it reaches a limit on requests, it returns fewer, with a
    /// note and a position to continue from.
    pub async fn walk(
        &self,
        Position(offset, mut block_offsets): Position,
        count: usize,
    ) -> Result<Results> {
        let (targets, notes) = projects::targets(&self.projects).await?;
        let mut results = Results { notes, ..Results::default() };
        let is_filtered = self.path_filter != PathFilter::Anywhere || self.pattern.is_some();
        let size = match () {
            _ if is_filtered && self.query.field == Field::Path => MAX_BLOCK_SIZE,
            _ if is_filtered => 100,
            _ if targets.len() > 1 => 50,
            _ => (count as u32).min(MAX_BLOCK_SIZE),
        };
        let mut to_skip = if block_offsets.is_empty() { offset } else { 0 };
        if let ([only], false, 1..) = (&targets[..], is_filtered, to_skip) {
            block_offsets.insert(
                only.server.about.name.clone(),
                BlockOffset::at(std::mem::take(&mut to_skip)),
            );
        }
        let stream = |target: Target| {
            let block_offset =
                block_offsets.get(&target.server.about.name).copied().unwrap_or_default();
            Stream {
                target,
                block_offset,
                queue: VecDeque::new(),
                total: None,
                terms: String::new(),
            }
        };
        let mut streams: Vec<_> = targets.into_iter().map(stream).collect();
        let refiner = Refiner::new(self);
        let (mut rounds, mut reads) = (0, 0);

        while results.files.len() < count
            && reads < MAX_READS
            && streams.iter().any(Stream::has_more)
        {
            let needs_refill = |stream: &Stream| stream.has_more() && stream.queue.is_empty();
            if streams.iter().any(needs_refill) {
                if rounds == MAX_ROUNDS {
                    break;
                }
                rounds += 1;
                let filled = join_all(streams.into_iter().map(async |mut stream| {
                    let millis = if needs_refill(&stream) {
                        stream.fill(self, &refiner, size).await
                    } else {
                        Ok(0)
                    };
                    (stream.target.server, millis.map(|millis| (stream, millis)))
                }));
                let (filled, failure_notes) = projects::partition(filled.await)?;
                results.notes.extend(failure_notes);
                results.add_round(filled.iter().map(|(_, (_, millis))| *millis));
                streams = filled.into_iter().map(|(_, (stream, _))| stream).collect();
            }
            // A pattern may match none of the files that are read, so it reads a few ahead.
            let wanted =
                (count - results.files.len()).max(if self.pattern.is_some() { 8 } else { 1 });
            let mut batch = Vec::new();
            while batch.len() < wanted && reads < MAX_READS {
                let open = streams.iter_mut().filter(|it| it.has_more());
                let Some(stream) =
                    open.min_by_key(|it| it.consumed()).filter(|it| !it.queue.is_empty())
                else {
                    break;
                };
                let next = stream.pop();
                block_offsets.insert(stream.target.server.about.name.clone(), stream.block_offset);
                match next {
                    Some(_) if to_skip > 0 => to_skip -= 1,
                    Some(candidate) => {
                        reads += usize::from(candidate.needs_reading);
                        batch.push((candidate, stream.terms.clone(), block_offsets.clone()));
                    }
                    None => {}
                }
            }
            let verified = batch.into_iter().map(async |(candidate, terms, block_offsets)| {
                (
                    candidate.found.file.title(),
                    refiner.verify(candidate, &terms).await,
                    block_offsets,
                )
            });
            for (title, outcome, block_offsets) in join_all(verified).await {
                match outcome {
                    Ok(Some(found)) => {
                        results.files.push(found);
                        results.positions.push(Position(
                            offset.saturating_add(results.files.len() as u32),
                            block_offsets,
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
        self.finish_results(
            &mut results,
            &streams,
            Position(offset - to_skip, block_offsets),
            is_filtered,
            count,
        );
        if to_skip > 0 && results.end.is_some() {
            return Err(Error::invalid(
                "start_index is too far into a narrowed search; follow the cursor instead",
            ));
        }
        self.check_projects(&results).await?;
        Ok(results)
    }

    /// Counts what is left, and says so if the count is not exact.
    fn finish_results(
        &self,
        results: &mut Results,
        streams: &[Stream],
        mut end: Position,
        is_filtered: bool,
        count: usize,
    ) {
        let queued = || streams.iter().flat_map(|stream| stream.queue.iter().flatten());
        let unfetched = sum(streams.iter().map(|it| it.unfetched() as usize));
        let left = sum([queued().count(), unfetched]);
        end.0 = end.0.saturating_add(results.files.len() as u32);
        let candidates = sum(streams.iter().filter_map(|it| it.total).map(|it| it as usize));
        results.total = if is_filtered { sum([end.0 as usize, left]) } else { candidates };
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
        } else if is_filtered && unread > 0 {
            results.notes.push(format!(
                "The total is an upper bound: it counts {} left unread.",
                text::count(unread, "candidate file")
            ));
        }
        if let (PathFilter::Prefix(prefix), 0, 1..) = (&self.path_filter, results.total, candidates)
        {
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

    /// Fails if a requested project does not exist. OpenGrok itself would just report no matches.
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
