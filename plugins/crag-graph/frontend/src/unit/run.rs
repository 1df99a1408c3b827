//! Executes the directives of a unit in order.

use std::cell::RefCell;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{Symbol, spell, tokenize};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::Scope;
use super::macros::{Change, Event};
use super::{Binding, Position, RegionId, Segment, Unit, Visit, VisitId};
use crate::source::{Action, Branch, Test};
use crate::{Environment, FileId, Header, Include, Included, Source};

/// gcc's own limit.
const MAX_INCLUDE_DEPTH: usize = 200;
/// Files that include each other twice would otherwise take exponential time.
const MAX_VISITS: usize = 100_000;
const MAX_SEGMENTS_AND_EVENTS: usize = 8_000_000;
const MAX_TEST_TERMS: usize = 16;
/// Where the condition that should end a recursion is undecided, a file is entered this often.
const MAX_UNDECIDED_RECURSION: usize = 2;

pub fn run(root: FileId, environment: &dyn Environment) -> Unit {
    let (unit, stack, once, pushed) = Default::default();
    let mut runner = Runner { unit, environment, stack, once, pushed };
    for file in environment.forced_includes() {
        runner.enter(file, 0, None);
    }
    runner.enter(root, 0, None);
    runner.unit
}

struct Runner<'a> {
    unit: Unit,
    environment: &'a dyn Environment,
    /// The files that are being read, outermost first.
    stack: Vec<FileId>,
    /// The files that said `#pragma once`.
    once: FxHashSet<FileId>,
    /// For each macro, the times of its `push_macro`s that have not been popped.
    pushed: FxHashMap<Symbol, Vec<u32>>,
}

/// Where an `#include` is.
#[derive(Clone, Copy)]
struct Site {
    visit: VisitId,
    line: u32,
    is_embedded: bool,
}

/// An `#if` that is not closed yet.
struct Group {
    outer: RegionId,
    /// Where no branch so far was taken. It is `None` once one certainly was.
    remaining: Option<RegionId>,
}

impl Runner<'_> {
    fn position(&self, region: RegionId) -> Position {
        Position { region, ..self.unit.end() }
    }

    fn scope(&self, file: FileId, region: RegionId) -> Scope<'_> {
        Scope { unit: &self.unit, environment: self.environment, file, at: self.position(region) }
    }

    /// Whether an include guard is defined. A guard in an undecided region counts, since
    /// [`super::Regions::include_again`] accounts for the difference.
    fn is_guarded(&self, name: Symbol, region: RegionId) -> bool {
        let at = self.position(region);
        match self.unit.history.latest(name, at.time) {
            0 => matches!(self.unit.binding(name, at, self.environment), Binding::Macro(_)),
            time => {
                let event = self.unit.history.event(time);
                let source = &self.unit.visits[event.visit as usize].source;
                matches!(source.directives[event.directive as usize].action, Action::Define(..))
            }
        }
    }

    fn is_set_elsewhere(&self, name: Symbol, file: FileId) -> bool {
        let time = self.unit.history.latest(name, self.unit.history.time());
        time != 0
            && self.unit.visits[self.unit.history.event(time).visit as usize].source.file != file
    }

    fn enter(&mut self, file: FileId, from: RegionId, site: Option<Site>) {
        let earlier = self.unit.visits(file).last().map(|&it| &self.unit.visits[it as usize]);
        if let Some(Visit { source, region, .. }) = earlier
            && (source.guard.is_some_and(|it| self.is_guarded(it, from))
                || self.once.contains(&file))
        {
            let leaf =
                || Cond::Unknown(format!("also_included({})", self.environment.path(file)).into());
            let region = *region;
            return self.unit.regions.include_again(region, from, leaf);
        }
        let is_looping = !self.unit.regions.is_certain(from)
            && self.stack.iter().filter(|&&it| it == file).count() >= MAX_UNDECIDED_RECURSION;
        let work = self.unit.segments.len() + self.unit.history.time() as usize;
        if self.stack.len() >= MAX_INCLUDE_DEPTH
            || self.unit.visits.len() >= MAX_VISITS
            || work >= MAX_SEGMENTS_AND_EVENTS
        {
            return self
                .environment
                .unknown_include(&self.environment.path(file), self.position(from));
        }
        let Some(source) = self.environment.source(file).filter(|_| !is_looping) else { return };
        let (visit, region) =
            (self.unit.visits.len() as VisitId, self.unit.regions.for_header(from));
        self.unit.visits.push(Visit {
            source: source.clone(),
            region,
            included_at: site.map(|it| (it.visit, it.line)),
            first_segment: self.unit.segments.len() as u32,
            segments: Vec::new(),
            is_embedded: site.is_some_and(|it| it.is_embedded),
        });
        self.unit.visits_by_file.entry(file).or_default().push(visit);
        self.stack.push(file);
        self.execute(&source, visit, region);
        self.stack.pop();
    }

    fn execute(&mut self, source: &Rc<Source>, visit: VisitId, mut region: RegionId) {
        let (file, may_impose) = (source.file, self.environment.may_impose_on(source.file));
        let (mut groups, mut index, mut is_active) = (Vec::<Group>::new(), 0, true);
        loop {
            let directive = &source.directives[index];
            let has_text = directive.follows_text && is_active;
            if has_text || matches!(directive.action, Action::Branch(_) | Action::End) {
                self.unit.visits[visit as usize].segments.push(self.unit.segments.len() as u32);
                self.unit.segments.push(Segment {
                    visit,
                    directive: index as u32,
                    time: self.unit.history.time(),
                    region,
                    has_text,
                });
            }
            let mut event = Event {
                visit,
                directive: index as u32,
                region,
                change: Change::AsWritten,
                previous: 0,
            };
            index += 1;
            match &directive.action {
                Action::Define(name, _) => {
                    if may_impose && let Some(imposed) = self.environment.imposed(*name, file) {
                        event.change = Change::Imposed(self.unit.history.imposed.len() as u32);
                        self.unit.history.imposed.push(imposed);
                    }
                    self.unit.history.record(*name, event);
                }
                Action::Undefine(name) => self.unit.history.record(*name, event),
                Action::PushMacro(name) => {
                    self.pushed.entry(*name).or_default().push(self.unit.history.time())
                }
                Action::PopMacro(name) => {
                    if let Some(time) = self.pushed.get_mut(name).and_then(Vec::pop) {
                        self.unit
                            .history
                            .record(*name, Event { change: Change::Restore(time), ..event });
                    }
                }
                Action::Include { header, is_computed, is_embedded } => {
                    let operand = is_computed.then(|| source.operand(index - 1));
                    let is_embedded = *is_embedded || self.unit.is_embedded(visit);
                    self.include(
                        file,
                        (*header, operand),
                        region,
                        Site { visit, line: directive.line, is_embedded },
                    );
                }
                Action::Once => _ = self.once.insert(file),
                Action::Branch(branch) => {
                    if branch.is_first {
                        groups.push(Group { outer: region, remaining: Some(region) });
                    }
                    let taken =
                        groups.last_mut().and_then(|it| self.branch(source, index - 1, branch, it));
                    is_active = taken.is_some();
                    let outer = groups.last().map_or(region, |it| it.outer);
                    (region, index) = taken.map_or((outer, branch.next as usize), |it| (it, index));
                }
                Action::EndIf => {
                    (region, is_active) = (groups.pop().map_or(region, |it| it.outer), true)
                }
                Action::End => return,
                Action::Other => {}
            }
        }
    }

    /// Returns the region of a branch, or `None` if it is certainly skipped.
    fn branch(
        &mut self,
        source: &Source,
        index: usize,
        branch: &Branch,
        group: &mut Group,
    ) -> Option<RegionId> {
        let remaining = group.remaining?;
        let mut scope = self.scope(source.file, remaining);
        let holds = match &branch.test {
            Test::Else => Cond::True,
            // Two files may share a guard, so that only the first is read.
            Test::Guard(name) if self.is_set_elsewhere(*name, source.file) => {
                scope.is_defined(*name, &RefCell::default()).negated()
            }
            Test::Guard(name) => (!self.is_guarded(*name, remaining)).into(),
            Test::Defined(name, true, last) => scope.is_defined(*name, last),
            Test::Defined(name, false, last) => scope.is_defined(*name, last).negated(),
            Test::Expression(expression) => scope.expression(expression, source.operand(index)),
        };
        match holds {
            Cond::False => None,
            Cond::True => group.remaining.take(),
            _ => {
                // Macros that depend on each other would otherwise double its size at each step.
                let holds = match holds.is_larger_than(MAX_TEST_TERMS) {
                    true => self
                        .environment
                        .past_limit("an #if has more than 16 open terms", self.unit.segments.len()),
                    false => holds,
                };
                let regions = &mut self.unit.regions;
                group.remaining =
                    Some(regions.narrow(remaining, holds.negated(), branch.splits_syntax));
                Some(regions.narrow(remaining, holds, branch.splits_syntax))
            }
        }
    }

    fn include(
        &mut self,
        includer: FileId,
        (mut header, operand): (Header, Option<&[u8]>),
        region: RegionId,
        site: Site,
    ) {
        let position = self.position(region);
        if let Some(operand) = operand {
            match self.scope(includer, region).computed_header(operand, header.is_next) {
                Some(computed) => header = computed,
                None => {
                    return self.environment.unknown_include(&spell(&tokenize(operand)), position);
                }
            }
        }
        let is_certain = self.unit.regions.is_certain(region);
        match self.environment.include(&Include { includer, header, position, is_certain }) {
            Included::File(file) => self.enter(file, region, Some(site)),
            Included::Guess(files) => {
                for (file, own) in files {
                    let region = self.unit.regions.narrow(region, own, false);
                    self.enter(file, region, Some(site));
                }
            }
            Included::Nothing => {}
        }
    }
}
