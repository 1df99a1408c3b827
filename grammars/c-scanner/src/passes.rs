//! Scans a file in which `#if` branches leave the brackets unbalanced.
//!
//! Most `#if` groups can be scanned with all their branches in a row. For a group that splits the
//! syntax, each pass takes one branch, consistently with other groups that test the same
//! expression. Passes continue until every branch is scanned.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::builder::OutlineBuilder;
use crate::directives::{Condition, Group};
use crate::token::{Stream, Token};
use crate::{brackets, items, leftovers};

/// The budget for all passes is this many tokens, plus `MAX_FULL_READS` times the file's. Beyond
/// it, `leftovers` finds the calls in the remaining branches, so that time stays linear.
const BASE_BUDGET: usize = 1_000_000;
const MAX_FULL_READS: usize = 32;

/// The value that a pass gives to each tested expression.
type Assumptions<'g> = FxHashMap<&'g str, bool>;

/// Returns the tokens of all branches.
pub fn run(
    tokens: Vec<Token>,
    groups: &[Group],
    builder: &mut OutlineBuilder,
) -> Result<Vec<Token>, String> {
    if !groups.iter().any(|group| group.splits_syntax) {
        return Ok(read(tokens, builder));
    }
    let mut seen = vec![false; tokens.len()];
    let mut passes = Passes::new(tokens.len(), groups);
    for (number, Pass { taken, .. }) in passes.by_ref().enumerate() {
        let multi_pass = builder.multi_pass.get_or_insert_default();
        multi_pass.old_definitions = builder.outline.definitions.len() as u32;
        multi_pass.unseen = (number > 0).then(|| unseen_spans(&tokens, &taken, &seen));
        taken.iter().for_each(|range| seen[range.clone()].fill(true));
        read(taken.into_iter().flat_map(|range| &tokens[range]).copied().collect(), builder);
    }
    leftovers::read(&tokens, &seen, b"", passes.is_exhausted(), builder).map(|()| tokens)
}

pub struct Pass {
    /// The ranges of tokens that the pass scans.
    pub taken: Vec<Range<usize>>,
    /// Whether the pass covers code under `#if 0`.
    pub is_disabled: bool,
}

/// Yields passes over a file, until every branch is scanned or the budget is exhausted.
pub struct Passes<'g> {
    length: usize,
    groups: &'g [Group],
    /// The branches still to scan, as indexes of group and branch, in source order.
    unread: Vec<(usize, usize)>,
    branches: usize,
    is_first: bool,
    work_left: usize,
}

impl<'g> Passes<'g> {
    /// `length` is the number of tokens.
    pub fn new(length: usize, groups: &'g [Group]) -> Self {
        let unread: Vec<_> = (groups.iter().enumerate())
            .filter(|(_, group)| group.splits_syntax)
            .flat_map(|(index, group)| (0..group.branches.len()).map(move |branch| (index, branch)))
            .collect();
        let (branches, work_left) = (unread.len(), BASE_BUDGET + MAX_FULL_READS * length);
        Self { length, groups, unread, branches, is_first: true, work_left }
    }

    /// Whether the budget ran out, so that reachable branches may be unscanned.
    pub fn is_exhausted(&self) -> bool {
        self.work_left == 0
    }

    /// Chooses assumptions that select as many unscanned branches as possible. Unreachable branches
    /// are dropped from the list.
    fn next_assumptions(&mut self) -> Option<Assumptions<'g>> {
        // Text under `#if 0` need not be C, so it must not share a pass with code that matters.
        let is_disabled = |needs: &Assumptions| needs.get("0") == Some(&true);
        let (mut candidates, mut served) = (Vec::new(), None);
        self.unread.retain(|&branch_id| {
            // A pass takes only one branch of a group.
            if served == Some(branch_id.0) || self.work_left == 0 {
                return true;
            }
            let Some(needs) = needs(branch_id, self.groups, &mut self.work_left) else {
                return false;
            };
            served = (!is_disabled(&needs)).then_some(branch_id.0);
            candidates.push(needs);
            true
        });
        if !candidates.iter().all(is_disabled) {
            candidates.retain(|needs| !is_disabled(needs));
        }
        candidates.into_iter().reduce(|mut all, needs| {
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
        let mut assumptions =
            if is_first { Assumptions::default() } else { self.next_assumptions()? };
        let (taken, chosen) = choose(self.length, self.groups, &mut assumptions);
        self.unread.retain(|&(group, branch)| {
            chosen[group] != Some(branch) && !self.groups[group].branches[branch].tokens.is_empty()
        });
        let work = taken.iter().map(Range::len).sum::<usize>() + self.groups.len() + self.branches;
        self.work_left = self.work_left.saturating_sub(work);
        Some(Pass { taken, is_disabled: assumptions.get("0") == Some(&true) })
    }
}

fn read(tokens: Vec<Token>, builder: &mut OutlineBuilder) -> Vec<Token> {
    let tokens = brackets::matched(tokens, builder.source);
    items::read(Stream { tokens: &tokens, source: builder.source }, builder);
    tokens
}

/// Returns the tokens that a pass scans, and the branch that it takes of each group that splits the
/// syntax.
fn choose<'g>(
    length: usize,
    groups: &'g [Group],
    assumptions: &mut Assumptions<'g>,
) -> (Vec<Range<usize>>, Vec<Option<usize>>) {
    let mut chosen = vec![None; groups.len()];
    let mut is_visited = vec![true; groups.len()];
    let mut skipped = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        is_visited[index] = group.parent.is_none_or(|(parent, branch)| {
            is_visited[parent] && (!groups[parent].splits_syntax || chosen[parent] == Some(branch))
        });
        if group.splits_syntax && is_visited[index] {
            let mut holds = |test: &'g Condition| {
                *assumptions.entry(&test.expression).or_insert(default_value(test)) == test.wanted
            };
            chosen[index] = group
                .branches
                .iter()
                .position(|branch| branch.test.as_ref().is_none_or(&mut holds));
            let others = group
                .branches
                .iter()
                .enumerate()
                .filter(|(branch, _)| chosen[index] != Some(*branch));
            skipped.extend(others.map(|(_, branch)| branch.tokens.clone()));
        }
    }
    skipped.sort_by_key(|range| (range.start, range.end));
    skipped.push(length..length);
    let mut from = 0;
    let taken = skipped.into_iter().map(|gap| std::mem::replace(&mut from, gap.end)..gap.start);
    (taken.filter(|range| !range.is_empty()).collect(), chosen)
}

fn default_value(test: &Condition) -> bool {
    test.wanted && !matches!(test.expression.as_str(), "0" | "defined(__cplusplus)")
}

/// The assumptions that select a branch, or `None` if they contradict each other.
fn needs<'g>(
    branch_id: (usize, usize),
    groups: &'g [Group],
    work_left: &mut usize,
) -> Option<Assumptions<'g>> {
    let mut needs = Assumptions::default();
    for (group, branch) in
        std::iter::successors(Some(branch_id), |&(group, _)| groups[group].parent)
    {
        let branches =
            if groups[group].splits_syntax { &groups[group].branches[..=branch] } else { &[] };
        *work_left = work_left.saturating_sub(1 + branches.len());
        for (index, earlier) in branches.iter().enumerate() {
            let Some(test) = &earlier.test else { continue };
            let value = test.wanted == (index == branch);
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
