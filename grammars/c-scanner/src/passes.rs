//! Reading a file whose `#if`s cut through its syntax.
//!
//! Most groups can stay in the stream with all their arms. Of a split group, each pass takes
//! one arm, and groups that test the same thing agree. Passes go on until every arm is read.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::directives::{Group, Test};
use crate::sink::Sink;
use crate::token::{Stream, Token};
use crate::{brackets, items, leftovers};

/// The work that the passes may do, in tokens: this much, and so many readings of the whole file.
/// Past it, `leftovers` finds the calls in the remaining arms, so that time stays linear.
const FREE_WORK: usize = 1_000_000;
const READINGS: usize = 32;

/// The value that a pass gives to each tested expression.
type Assumptions<'g> = FxHashMap<&'g str, bool>;

pub fn run(tokens: Vec<Token>, groups: &[Group], sink: &mut Sink) -> Result<(), String> {
    if !groups.iter().any(|group| group.is_split) {
        read(tokens, sink);
        return Ok(());
    }
    let mut seen = vec![false; tokens.len()];
    let mut passes = Passes::new(tokens.len(), groups);
    for (number, Pass { taken, .. }) in passes.by_ref().enumerate() {
        let revisit = sink.revisit.get_or_insert_default();
        revisit.old_definitions = sink.outline.definitions.len() as u32;
        revisit.unseen = (number > 0).then(|| unseen_spans(&tokens, &taken, &seen));
        taken.iter().for_each(|range| seen[range.clone()].fill(true));
        read(taken.into_iter().flat_map(|range| &tokens[range]).copied().collect(), sink);
    }
    leftovers::read(&tokens, &seen, b"", passes.is_spent(), sink)
}

pub struct Pass {
    /// Its tokens.
    pub taken: Vec<Range<usize>>,
    /// Whether it is for what stands under `#if 0`.
    pub is_disabled: bool,
}

/// The passes over a file, until every arm is read or the work is spent.
pub struct Passes<'g> {
    length: usize,
    groups: &'g [Group],
    /// Groups and their arms, in order.
    unread: Vec<(usize, usize)>,
    arms: usize,
    is_first: bool,
    work_left: usize,
}

impl<'g> Passes<'g> {
    /// `length` is the number of tokens.
    pub fn new(length: usize, groups: &'g [Group]) -> Self {
        let unread: Vec<_> = (groups.iter().enumerate())
            .filter(|(_, group)| group.is_split)
            .flat_map(|(index, group)| (0..group.arms.len()).map(move |arm| (index, arm)))
            .collect();
        let (arms, work_left) = (unread.len(), FREE_WORK + READINGS * length);
        Self { length, groups, unread, arms, is_first: true, work_left }
    }

    /// Whether arms may be unread for lack of work, and not because nothing can reach them.
    pub fn is_spent(&self) -> bool {
        self.work_left == 0
    }

    /// Assumptions under which as many unread arms as possible are taken. An arm that nothing
    /// can reach is dropped from the list.
    fn aim(&mut self) -> Option<Assumptions<'g>> {
        // Text under `#if 0` need not be C, so it must not share a pass with code that matters.
        let is_disabled = |needs: &Assumptions| needs.get("0") == Some(&true);
        let (mut wishes, mut served) = (Vec::new(), None);
        self.unread.retain(|&place| {
            // A pass takes only one arm of a group.
            if served == Some(place.0) || self.work_left == 0 {
                return true;
            }
            let Some(needs) = needs(place, self.groups, &mut self.work_left) else { return false };
            served = (!is_disabled(&needs)).then_some(place.0);
            wishes.push(needs);
            true
        });
        if !wishes.iter().all(is_disabled) {
            wishes.retain(|needs| !is_disabled(needs));
        }
        wishes.into_iter().reduce(|mut all, needs| {
            if needs.iter().all(|(text, value)| all.get(text).is_none_or(|old| old == value)) {
                all.extend(needs);
            }
            all
        })
    }
}

impl Iterator for Passes<'_> {
    type Item = Pass;

    fn next(&mut self) -> Option<Pass> {
        let is_first = std::mem::take(&mut self.is_first);
        let mut assumptions = if is_first { Assumptions::default() } else { self.aim()? };
        let (taken, chosen) = choose(self.length, self.groups, &mut assumptions);
        self.unread.retain(|&(group, arm)| {
            chosen[group] != Some(arm) && !self.groups[group].arms[arm].tokens.is_empty()
        });
        let work = taken.iter().map(Range::len).sum::<usize>() + self.groups.len() + self.arms;
        self.work_left = self.work_left.saturating_sub(work);
        Some(Pass { taken, is_disabled: assumptions.get("0") == Some(&true) })
    }
}

fn read(tokens: Vec<Token>, sink: &mut Sink) {
    let tokens = brackets::matched(tokens, sink.source);
    items::read(Stream { tokens: &tokens, source: sink.source }, sink);
}

/// The tokens that this pass reads, and the arm that it takes of each split group that it meets.
fn choose<'g>(
    length: usize,
    groups: &'g [Group],
    assumptions: &mut Assumptions<'g>,
) -> (Vec<Range<usize>>, Vec<Option<usize>>) {
    let mut chosen = vec![None; groups.len()];
    let mut is_met = vec![true; groups.len()];
    let mut skipped = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        is_met[index] = group.parent.is_none_or(|(parent, arm)| {
            is_met[parent] && (!groups[parent].is_split || chosen[parent] == Some(arm))
        });
        if group.is_split && is_met[index] {
            let mut holds = |test: &'g Test| {
                *assumptions.entry(&test.expression).or_insert(by_default(test)) == test.wanted
            };
            chosen[index] =
                group.arms.iter().position(|arm| arm.test.as_ref().is_none_or(&mut holds));
            let others =
                group.arms.iter().enumerate().filter(|(arm, _)| chosen[index] != Some(*arm));
            skipped.extend(others.map(|(_, arm)| arm.tokens.clone()));
        }
    }
    skipped.sort_by_key(|range| (range.start, range.end));
    skipped.push(length..length);
    let mut from = 0;
    let taken = skipped.into_iter().map(|gap| std::mem::replace(&mut from, gap.end)..gap.start);
    (taken.filter(|range| !range.is_empty()).collect(), chosen)
}

fn by_default(test: &Test) -> bool {
    test.wanted && !matches!(test.expression.as_str(), "0" | "defined(__cplusplus)")
}

/// What must be assumed for an arm to be taken. None if that contradicts itself.
fn needs<'g>(
    place: (usize, usize),
    groups: &'g [Group],
    work_left: &mut usize,
) -> Option<Assumptions<'g>> {
    let mut needs = Assumptions::default();
    for (group, arm) in std::iter::successors(Some(place), |&(group, _)| groups[group].parent) {
        let arms = if groups[group].is_split { &groups[group].arms[..=arm] } else { &[] };
        *work_left = work_left.saturating_sub(1 + arms.len());
        for (index, earlier) in arms.iter().enumerate() {
            let Some(test) = &earlier.test else { continue };
            let value = test.wanted == (index == arm);
            if *needs.entry(&test.expression).or_insert(value) != value {
                return None;
            }
        }
    }
    Some(needs)
}

fn unseen_spans(tokens: &[Token], taken: &[Range<usize>], seen: &[bool]) -> Vec<Range<u32>> {
    let unseen = taken.iter().flat_map(Range::clone).filter(|&at| !seen[at]);
    unseen.map(|at| tokens[at].start..tokens[at].end).collect()
}
