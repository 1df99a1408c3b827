//! Deciding a guard in a unit, with the macros that stand at its line.

use std::cell::Cell;

use mortise_conditions::{Cases, Cond, Meaning};

use super::options::meaning_of;
use super::unit::Unit;
use super::{Mode, Preprocessor};
use crate::gaps::{Gap, UNDECIDED};
use crate::index::postings::{MacroChange, MacroEvent};
use crate::index::reader::MAX_TERMS;
use crate::index::{FileId, GuardId};
use crate::paths;

/// A condition that leads this deep into other conditions is left unknown.
const MAX_NESTING: u32 = 60;
/// So is a name that may mean more things than this.
const MAX_MEANINGS: usize = 32;

/// What a result rests on besides the config.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    Nothing,
    /// Macros of headers, which are much the same wherever they are included.
    Headers,
    /// Flags, or macros that source files set for the headers that they include.
    Includer,
}

/// A `#define` or `#undef` that may be in force.
pub struct Standing {
    pub file: FileId,
    pub event: MacroEvent,
    /// When it takes place.
    pub holds: Cond,
}

fn undecided() -> Cond {
    Cond::Unknown(UNDECIDED.into())
}

impl Preprocessor {
    /// A guard with those around it.
    pub(crate) fn guard_in(
        &self,
        unit: &Unit,
        file: FileId,
        guard: GuardId,
        mode: Mode,
    ) -> (Cond, Reliance) {
        let known = |guard: GuardId| match guard {
            0 => Some((Cond::True, Reliance::Nothing)),
            _ => {
                (self.shared_guards.get(&(file, guard, mode)).map(|cond| (cond, Reliance::Nothing)))
                    .or_else(|| unit.guards.get(&(file, guard, mode)))
            }
        };
        if let Some(known) = known(guard) {
            return known;
        }
        let undecided = self.index.guards_until(file, guard, |id| known(id).is_some());
        let outer = self.index.head(file).guard(undecided[0]).map_or(0, |guard| guard.parent);
        let (mut cond, mut reliance) = known(outer).unwrap_or((Cond::True, Reliance::Nothing));
        for id in undecided {
            (cond, reliance) = known(id).unwrap_or_else(|| {
                if !cond.is_false() {
                    let (own, own_reliance) = self.own_guard_in(unit, file, id, mode);
                    (cond, reliance) = (self.bounded(&cond).and(own), reliance.max(own_reliance));
                }
                match reliance {
                    Reliance::Nothing => {
                        (self.shared_guards.set((file, id, mode), cond.clone()), reliance)
                    }
                    _ => unit.guards.set((file, id, mode), (cond.clone(), reliance)),
                }
            });
        }
        (cond, reliance)
    }

    /// The same open condition, with an unknown in place of its later terms if it has too many.
    fn bounded(&self, cond: &Cond) -> Cond {
        if cond.conjuncts().len() < MAX_TERMS {
            return cond.clone();
        }
        let rest = self.index.gaps.leaf(Gap::Limit("a condition has more than 48 open terms"));
        Cond::all(cond.conjuncts()[..MAX_TERMS / 2].iter().cloned().chain([rest]))
    }

    /// One guard's own expression.
    pub(crate) fn own_guard_in(
        &self,
        unit: &Unit,
        file: FileId,
        guard: GuardId,
        mode: Mode,
    ) -> (Cond, Reliance) {
        let written = self.written(file, guard);
        if matches!(written, Cond::True | Cond::False) {
            return (written, Reliance::Nothing);
        }
        if mode == Mode::Configured && self.config.is_blank() {
            return (undecided(), Reliance::Nothing);
        }
        if self.nesting.get() > MAX_NESTING {
            let gap = Gap::Limit("conditions lead through more than 60 other conditions");
            return (self.index.gaps.leaf(gap), Reliance::Headers);
        }
        let line = self.index.head(file).guard(guard).map_or(0, |guard| guard.line);
        let reliance = Cell::new(Reliance::Nothing);
        self.nesting.set(self.nesting.get() + 1);
        let resolved = written.resolve(&mut |name: &str| {
            reliance.set(reliance.get().max(self.reliance_of(name)));
            self.meanings(unit, file, line, name, mode)
        });
        self.nesting.set(self.nesting.get() - 1);
        (resolved, reliance.get())
    }

    /// Whether a guard fails in every unit, as far as that shows without walking one.
    pub(super) fn fails_everywhere(&self, file: FileId, guard: GuardId) -> bool {
        let mut names = |name: &str| match self.reliance_of(name) {
            Reliance::Nothing => self.initial_meanings(
                &self.unit(self.own_unit(file)),
                (file, 0),
                name,
                Mode::Configured,
            ),
            _ => vec![(Cond::True, Meaning::Unknown)],
        };
        self.index
            .nearest_guards(file, guard)
            .into_iter()
            .any(|id| self.written(file, id).resolve(&mut names).is_false())
    }

    /// Whether any indexed file has a `#define` or an `#undef` of `name`.
    pub fn is_macro_name(&self, name: &str) -> bool {
        !self.index.postings::<MacroEvent>(name).is_empty()
    }

    /// Whether a definition is dead in a way that shows without a walk.
    pub(crate) fn is_ruled_out(&self, file: FileId, guard: GuardId) -> bool {
        self.resolve_options(&self.directory_condition(&self.index.path(file)), Mode::Configured)
            .is_false()
            || (!self.config.is_blank() && self.fails_everywhere(file, guard))
    }

    fn reliance_of(&self, name: &str) -> Reliance {
        if self.is_always_defined(name) {
            return Reliance::Nothing;
        }
        if self.is_flag(name) {
            return Reliance::Includer;
        }
        let events = self.index.postings::<MacroEvent>(name);
        if events.is_empty() {
            // Each unit has its own missing headers, and under a database its own compiler.
            let may_vary =
                self.config.database().is_some() || self.may_come_from_missing_header(name);
            return if may_vary { Reliance::Headers } else { Reliance::Nothing };
        }
        let is_set_by_source = self.includer_names.get(name).unwrap_or_else(|| {
            let is_built_source = |&(file, _): &(FileId, _)| {
                !paths::is_header(&self.index.path(file))
                    && !self.own_presence(file, Mode::Configured).is_false()
            };
            self.includer_names.set(name.into(), events.iter().any(is_built_source))
        });
        if is_set_by_source { Reliance::Includer } else { Reliance::Headers }
    }

    fn meanings(&self, unit: &Unit, file: FileId, line: u32, name: &str, mode: Mode) -> Cases {
        let mut cases = Cases::new();
        for Standing { file: source, event, holds } in self.standing(unit, file, line, name, mode) {
            let imposed =
                (mode == Mode::Configured && source != file).then(|| self.imposed_on(source, name));
            let meaning = match (event.change, imposed.flatten()) {
                (MacroChange::Undefine, _) => Meaning::Undefined,
                (_, Some(meaning)) => meaning,
                (change, None) => meaning_of(change),
            };
            cases.push((holds, meaning));
        }
        if cases.len() > MAX_MEANINGS {
            return self.unknown_because(
                Gap::Limit("a macro may have more than 32 definitions at one place"),
                mode,
            );
        }
        if !cases.last().is_some_and(|(holds, _)| holds.is_true()) {
            cases.extend(self.initial_meanings(unit, (file, line), name, mode));
        }
        cases
    }

    /// The meanings of a name that `gap` leaves unknown.
    pub(super) fn unknown_because(&self, gap: Gap, mode: Mode) -> Cases {
        match mode {
            Mode::Symbolic => vec![(Cond::True, Meaning::Unknown)],
            Mode::Configured => {
                vec![
                    (self.index.gaps.leaf(gap), Meaning::Unknown),
                    (Cond::True, Meaning::Undefined),
                ]
            }
        }
    }

    /// What the user's config puts in place of a header's `#define`. An override asks "what if", so
    /// no header may undo it, and a loaded file stands in for the project's own `config.h`.
    fn imposed_on(&self, header: FileId, name: &str) -> Option<Meaning> {
        let path = self.index.path(header);
        // A namesake of the loaded file that is read at all belongs to something else.
        let in_file = || {
            self.config
                .in_file(name)
                .filter(|_| !self.is_config_header_name(&path))
                .filter(|_| paths::file_name(&path).to_lowercase().contains("conf"))
        };
        self.config
            .overridden(name)
            .or_else(in_file)
            .filter(|_| paths::is_header(&path))
            .map(|setting| setting.meaning())
    }

    /// The events for `name` before a line, latest first, back to one that surely takes place.
    pub(crate) fn standing(
        &self,
        unit: &Unit,
        file: FileId,
        line: u32,
        name: &str,
        mode: Mode,
    ) -> Vec<Standing> {
        let events = self.index.postings::<MacroEvent>(name);
        let external = self.external_events(unit, name);
        let is_own = external.is_empty() && events.iter().all(|(source, _)| *source == file);
        let mut earlier: Vec<_> = if is_own {
            let before = events.iter().filter(|(_, event)| event.line < line);
            before.map(|found| (vec![(found.1.line, 0)], found)).collect()
        } else {
            self.walk(unit);
            let Some(here) = unit.position(file, line) else { return Vec::new() };
            let visited =
                events.iter().filter(|(source, _)| unit.contains(*source)).chain(&external);
            let placed =
                visited.filter_map(|found| Some((unit.position(found.0, found.1.line)?, found)));
            placed.filter(|(position, _)| *position < here).collect()
        };
        earlier.sort_by(|a, b| a.0.cmp(&b.0));
        // Oldest first, so that each guard finds those before it already decided.
        let mut standing = Vec::new();
        for (_, (source, event)) in earlier {
            let mut holds = self.guard_in(unit, *source, event.guard, mode).0;
            if *source != file && !holds.is_false() {
                holds = self.inclusion(unit, *source, mode).and(holds);
            }
            if holds.is_true() {
                standing.clear();
            }
            if !holds.is_false() {
                standing.push(Standing { file: *source, event: event.clone(), holds });
            }
        }
        standing.reverse();
        standing
    }

    /// The `#define`s and `#undef`s of `name` in those files of the unit that are not indexed.
    pub(super) fn external_events(&self, unit: &Unit, name: &str) -> Vec<(FileId, MacroEvent)> {
        if self.config.database().is_none() {
            return Vec::new();
        }
        self.walk(unit);
        self.index.externals.events(name, |source| unit.contains(source))
    }

    /// When a file of the unit is included. Only a file included from one place has an exact answer.
    pub(super) fn inclusion(&self, unit: &Unit, mut file: FileId, mode: Mode) -> Cond {
        let (mut parts, mut repeated) = (Vec::new(), None);
        while let Some(visit) = unit.visit(file).filter(|_| file != unit.id.root) {
            if visit.is_certain && (mode == Mode::Configured || visit.is_repeated) {
                break;
            }
            let path = || self.index.path(file);
            if visit.is_guess || (visit.is_repeated && mode == Mode::Symbolic) {
                parts.push(self.index.gaps.leaf(Gap::AmbiguousInclude(path())));
                break;
            }
            if visit.is_repeated && repeated.is_none() {
                repeated = Some((parts.len(), path()));
            }
            parts.push(self.guard_in(unit, visit.includer, visit.guard, mode).0);
            file = visit.includer;
        }
        // The first include that may take place stands for the others, and carries the cause.
        let Some((at, path)) = repeated else { return Cond::all(parts) };
        let first = Cond::all(parts.split_off(at));
        Cond::all(parts).and(first.or(Cond::Unknown(format!("also_included({path})").into())))
    }

    /// The `#define`s and `#undef`s that a guard's own expression sees, with their names.
    pub fn macros_behind(&self, file: FileId, guard: GuardId) -> Vec<(String, Standing)> {
        let (unit, mut found) = (self.context(file), Vec::new());
        let line = self.index.head(file).guard(guard).map_or(0, |guard| guard.line);
        let mut names = Vec::new();
        self.written(file, guard).each_name(&mut |name| names.push(name.to_owned()));
        names.dedup();
        for name in names {
            let standing = self.standing(&unit, file, line, &name, Mode::Symbolic);
            found.extend(
                standing.into_iter().take(MAX_MEANINGS).map(|standing| (name.clone(), standing)),
            );
        }
        found
    }
}
