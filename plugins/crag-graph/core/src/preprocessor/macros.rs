//! Evaluates a guard in a translation unit, using the macros that are defined at its line.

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

/// Evaluating one condition may need others. Past this depth, the result is unknown.
const MAX_NESTING: u32 = 60;
/// A macro that may have more definitions than this at one line is unknown.
const MAX_MEANINGS: usize = 32;

/// What a guard's value depends on besides the config, which decides how widely it can be cached.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DependsOn {
    Nothing,
    /// Macros of headers, which are much the same wherever they are included.
    Headers,
    /// Flags, or macros that source files set for the headers that they include.
    Includer,
}

/// A `#define` or an `#undef` that may be in effect at some line.
pub struct ActiveMacro {
    pub file: FileId,
    pub event: MacroEvent,
    /// The condition under which the directive is executed.
    pub holds: Cond,
}

fn undecided() -> Cond {
    Cond::Unknown(UNDECIDED.into())
}

impl Preprocessor {
    /// Evaluates a guard together with the guards around it.
    pub(crate) fn guard_in(
        &self,
        unit: &Unit,
        file: FileId,
        guard: GuardId,
        mode: Mode,
    ) -> (Cond, DependsOn) {
        let known = |guard: GuardId| match guard {
            0 => Some((Cond::True, DependsOn::Nothing)),
            _ => (self
                .shared_guards
                .get(&(file, guard, mode))
                .map(|cond| (cond, DependsOn::Nothing)))
            .or_else(|| unit.guards.get(&(file, guard, mode))),
        };
        if let Some(known) = known(guard) {
            return known;
        }
        let undecided = self.index.guards_until(file, guard, |id| known(id).is_some());
        let outer = self.index.head(file).guard(undecided[0]).map_or(0, |guard| guard.parent);
        let (mut cond, mut depends_on) = known(outer).unwrap_or((Cond::True, DependsOn::Nothing));
        for id in undecided {
            (cond, depends_on) = known(id).unwrap_or_else(|| {
                if !cond.is_false() {
                    let (own, own_depends_on) = self.own_guard_in(unit, file, id, mode);
                    (cond, depends_on) =
                        (self.bounded(&cond).and(own), depends_on.max(own_depends_on));
                }
                match depends_on {
                    DependsOn::Nothing => {
                        (self.shared_guards.set((file, id, mode), cond.clone()), depends_on)
                    }
                    _ => unit.guards.set((file, id, mode), (cond.clone(), depends_on)),
                }
            });
        }
        (cond, depends_on)
    }

    /// Truncates a condition that has too many terms, replacing the rest with an unknown leaf.
    fn bounded(&self, cond: &Cond) -> Cond {
        if cond.conjuncts().len() < MAX_TERMS {
            return cond.clone();
        }
        let rest = self.index.gaps.leaf(Gap::Limit("a condition has more than 48 open terms"));
        Cond::all(cond.conjuncts()[..MAX_TERMS / 2].iter().cloned().chain([rest]))
    }

    /// Evaluates one guard's expression, ignoring the guards around it.
    pub(crate) fn own_guard_in(
        &self,
        unit: &Unit,
        file: FileId,
        guard: GuardId,
        mode: Mode,
    ) -> (Cond, DependsOn) {
        let written = self.written(file, guard);
        if matches!(written, Cond::True | Cond::False) {
            return (written, DependsOn::Nothing);
        }
        if mode == Mode::Configured && self.config.is_blank() {
            return (undecided(), DependsOn::Nothing);
        }
        if self.nesting.get() > MAX_NESTING {
            let gap = Gap::Limit("conditions lead through more than 60 other conditions");
            return (self.index.gaps.leaf(gap), DependsOn::Headers);
        }
        let line = self.index.head(file).guard(guard).map_or(0, |guard| guard.line);
        let depends_on = Cell::new(DependsOn::Nothing);
        self.nesting.set(self.nesting.get() + 1);
        let resolved = written.resolve(&mut |name: &str| {
            depends_on.set(depends_on.get().max(self.dependence_of(name)));
            self.meanings(unit, file, line, name, mode)
        });
        self.nesting.set(self.nesting.get() - 1);
        (resolved, depends_on.get())
    }

    /// Whether a guard is false in every unit. This cheap check walks no includes, and may miss a
    /// case.
    pub(super) fn fails_everywhere(&self, file: FileId, guard: GuardId) -> bool {
        let mut names = |name: &str| match self.dependence_of(name) {
            DependsOn::Nothing => self.initial_meanings(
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

    /// Whether code is certainly not compiled. This cheap check walks no includes, and may miss a
    /// case.
    pub(crate) fn is_ruled_out(&self, file: FileId, guard: GuardId) -> bool {
        self.resolve_options(&self.directory_condition(&self.index.path(file)), Mode::Configured)
            .is_false()
            || (!self.config.is_blank() && self.fails_everywhere(file, guard))
    }

    fn dependence_of(&self, name: &str) -> DependsOn {
        if self.is_always_defined(name) {
            return DependsOn::Nothing;
        }
        if self.is_flag(name) {
            return DependsOn::Includer;
        }
        let events = self.index.postings::<MacroEvent>(name);
        if events.is_empty() {
            // Each unit has its own missing headers, and under a database its own compiler.
            let may_vary =
                self.config.database().is_some() || self.may_come_from_missing_header(name);
            return if may_vary { DependsOn::Headers } else { DependsOn::Nothing };
        }
        let is_set_by_source = self.includer_names.get(name).unwrap_or_else(|| {
            let is_built_source = |&(file, _): &(FileId, _)| {
                !paths::is_header(&self.index.path(file))
                    && !self.own_presence(file, Mode::Configured).is_false()
            };
            self.includer_names.set(name.into(), events.iter().any(is_built_source))
        });
        if is_set_by_source { DependsOn::Includer } else { DependsOn::Headers }
    }

    fn meanings(&self, unit: &Unit, file: FileId, line: u32, name: &str, mode: Mode) -> Cases {
        let mut cases = Cases::new();
        for ActiveMacro { file: source, event, holds } in
            self.active_macros(unit, file, line, name, mode)
        {
            let imposed = (mode == Mode::Configured && source != file)
                .then(|| self.config_override_in(source, name));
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

    /// The value that the config substitutes for a header's `#define`. An override is a "what if",
    /// so no header may undo it, and a loaded file replaces the project's own `config.h`.
    fn config_override_in(&self, header: FileId, name: &str) -> Option<Meaning> {
        let path = self.index.path(header);
        // A header with the loaded file's name was not replaced if we got here, so it is unrelated.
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

    /// The `#define`s and `#undef`s of `name` that may be in effect at a line. They are listed
    /// latest first, back to one that is certainly executed.
    pub(crate) fn active_macros(
        &self,
        unit: &Unit,
        file: FileId,
        line: u32,
        name: &str,
        mode: Mode,
    ) -> Vec<ActiveMacro> {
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
        // Go oldest first, so that each guard finds the earlier ones already cached.
        let mut active = Vec::new();
        for (_, (source, event)) in earlier {
            let mut holds = self.guard_in(unit, *source, event.guard, mode).0;
            if *source != file && !holds.is_false() {
                holds = self.inclusion(unit, *source, mode).and(holds);
            }
            if holds.is_true() {
                active.clear();
            }
            if !holds.is_false() {
                active.push(ActiveMacro { file: *source, event: event.clone(), holds });
            }
        }
        active.reverse();
        active
    }

    /// The `#define`s and `#undef`s of `name` in those files of the unit that are not indexed.
    pub(super) fn external_events(&self, unit: &Unit, name: &str) -> Vec<(FileId, MacroEvent)> {
        if self.config.database().is_none() {
            return Vec::new();
        }
        self.walk(unit);
        self.index.externals.events(name, |source| unit.contains(source))
    }

    /// The condition under which the unit includes `file`. It is exact only if there is one
    /// `#include`.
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
        // The first possible include represents the others, and carries the gap.
        let Some((at, path)) = repeated else { return Cond::all(parts) };
        let first = Cond::all(parts.split_off(at));
        Cond::all(parts).and(first.or(Cond::Unknown(format!("also_included({path})").into())))
    }

    /// The `#define`s and `#undef`s that a guard's expression depends on, with their names.
    pub fn macros_tested_by(&self, file: FileId, guard: GuardId) -> Vec<(String, ActiveMacro)> {
        let (unit, mut found) = (self.unit_for(file), Vec::new());
        let line = self.index.head(file).guard(guard).map_or(0, |guard| guard.line);
        let mut names = Vec::new();
        self.written(file, guard).each_name(&mut |name| names.push(name.to_owned()));
        names.dedup();
        for name in names {
            let active = self.active_macros(&unit, file, line, &name, Mode::Symbolic);
            found
                .extend(active.into_iter().take(MAX_MEANINGS).map(|active| (name.clone(), active)));
        }
        found
    }
}
