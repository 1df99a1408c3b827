//! Evaluates a guard in a translation unit, using the macros that are defined at its line.

use mortise_conditions::{Cases, Cond, Meaning, is_compiler_query};
use mortise_cpp::{Origin, Symbol};

use super::options::meaning_of;
use super::unit::Unit;
use super::{Mode, Preprocessor};
use crate::gaps::{Gap, UNDECIDED};
use crate::index::postings::{InMacro, MacroChange, MacroEvent, Tested};
use crate::index::reader::MAX_TERMS;
use crate::index::{FileId, GuardId};
use crate::paths;

/// Evaluating one condition may need others. Past this depth, the result is unknown.
const MAX_NESTING: u32 = 60;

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
    /// Evaluates a guard together with the guards around it. If the unit reads the file several
    /// times, it is enough that the guard holds once.
    pub(crate) fn guard_in(
        &self,
        unit: &Unit,
        file: FileId,
        guard: GuardId,
        mode: Mode,
    ) -> (Cond, DependsOn) {
        let (first, depends_on) = self.guard_in_visit(unit, (file, 0), guard, mode);
        if first.is_true()
            || depends_on == DependsOn::Nothing
            || self.index.head(file).dialect.is_none()
        {
            return (first, depends_on);
        }
        let later = (1..self.visits(unit, file, mode).len())
            .map(|it| self.guard_in_visit(unit, (file, it), guard, mode).0);
        (Cond::any([first].into_iter().chain(later)), depends_on)
    }

    fn guard_in_visit(
        &self,
        unit: &Unit,
        (file, visit): (FileId, usize),
        guard: GuardId,
        mode: Mode,
    ) -> (Cond, DependsOn) {
        let known = |guard: GuardId| match guard {
            0 => Some((Cond::True, DependsOn::Nothing)),
            _ => (self
                .shared_guards
                .get(&(file, guard, mode))
                .map(|cond| (cond, DependsOn::Nothing)))
            .or_else(|| unit.guards.get(&(file, visit, guard, mode))),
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
                    let (own, own_depends_on) = self.own_guard_in(unit, (file, visit), id, mode);
                    (cond, depends_on) =
                        (self.bounded(&cond).and(own), depends_on.max(own_depends_on));
                }
                match depends_on {
                    DependsOn::Nothing => {
                        (self.shared_guards.set((file, id, mode), cond.clone()), depends_on)
                    }
                    _ => unit.guards.set((file, visit, id, mode), (cond.clone(), depends_on)),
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
    pub(super) fn own_guard_in(
        &self,
        unit: &Unit,
        (file, visit): (FileId, usize),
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
        let (head, mut depends_on) = (self.index.head(file), DependsOn::Nothing);
        let Some(own) = head.guard(guard) else { return (written, depends_on) };
        // Most guards test only options, and need no look at the unit's headers.
        let by_options = written.resolve(&mut |name: &str| match self.dependence_of(name) {
            DependsOn::Nothing if !is_compiler_query(name) => {
                self.initial_meanings(unit, file, name, mode)
            }
            _ if head.dialect.is_none() => {
                depends_on = DependsOn::Headers;
                self.own_meanings(unit, (file, own.line), name, mode)
            }
            more => {
                depends_on = depends_on.max(more).max(DependsOn::Headers);
                vec![(Cond::True, Meaning::Unknown)]
            }
        });
        if head.dialect.is_none() || depends_on == DependsOn::Nothing {
            return (by_options, depends_on);
        }
        let resolved = self.compile(unit, mode, |it| {
            let visit = it.unit.visits(file).get(visit);
            let at = visit.map_or(it.unit.end(), |&visit| it.unit.position(visit, own.line));
            match own.is_branch {
                true => it.unit.resolve(&written, file, at, it.environment),
                false => it.unit.test(&own.expression, &written, file, at, it.environment),
            }
        });
        (resolved, depends_on)
    }

    /// Whether a guard is false in every unit. This cheap check walks no includes, and may miss a
    /// case.
    pub(super) fn fails_everywhere(&self, file: FileId, guard: GuardId) -> bool {
        let mut names = |name: &str| match self.dependence_of(name) {
            DependsOn::Nothing => {
                self.initial_meanings(&self.unit(self.own_unit(file)), file, name, Mode::Configured)
            }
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

    /// Whether an answer may show a name. One that only a header outside the workspace has may be
    /// a secret.
    pub fn may_show(&self, name: &str) -> bool {
        self.config.database().is_none()
            || self.is_flag(name)
            || !self.index.postings::<Tested>(name).is_empty()
            || !self.index.postings::<InMacro>(name).is_empty()
    }

    /// Whether code is certainly not compiled. This cheap check walks no includes, and may miss a
    /// case.
    pub(crate) fn is_ruled_out(&self, file: FileId, guard: GuardId) -> bool {
        let fails = || guard != 0 && !self.config.is_blank() && self.fails_everywhere(file, guard);
        self.is_left_out(file) || self.ruled_out.get_or((file, guard), fails)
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

    /// What a name means in a language whose `#define`s apply to one file, such as C#.
    fn own_meanings(
        &self,
        unit: &Unit,
        (file, line): (FileId, u32),
        name: &str,
        mode: Mode,
    ) -> Cases {
        let active = self.own_macros(unit, (file, line), name, mode).into_iter();
        let mut cases: Cases = active.map(|it| (it.holds, meaning_of(it.event.change))).collect();
        cases.extend(self.initial_meanings(unit, file, name, mode));
        cases
    }

    /// The file's own directives for `name` that may be in effect at a line, latest first.
    fn own_macros(
        &self,
        unit: &Unit,
        (file, line): (FileId, u32),
        name: &str,
        mode: Mode,
    ) -> Vec<ActiveMacro> {
        let too_deep = || {
            self.index
                .gaps
                .leaf(Gap::Limit("conditions lead through more than 60 other conditions"))
        };
        let events = self.index.postings::<MacroEvent>(name);
        let mut active = Vec::new();
        self.nesting.set(self.nesting.get() + 1);
        // Going oldest first, each guard finds the earlier ones already cached.
        for (_, event) in
            events.iter().filter(|(source, event)| *source == file && event.line < line)
        {
            let holds = if self.nesting.get() > MAX_NESTING {
                too_deep()
            } else {
                self.guard_in(unit, file, event.guard, mode).0
            };
            if holds.is_true() {
                active.clear();
            }
            active.extend((!holds.is_false()).then(|| ActiveMacro {
                file,
                event: event.clone(),
                holds,
            }));
        }
        self.nesting.set(self.nesting.get() - 1);
        active.reverse();
        active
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
    pub(super) fn config_override_in(&self, header: FileId, name: &str) -> Option<Meaning> {
        if name == super::options::STAGE_TEST && !self.config.is_closed() {
            return Some(self.stage_test(header));
        }
        // U-Boot's headers are written to adjust what Kconfig gives.
        let is_replaced = || self.is_own_config_header(header) && self.board_header().is_none();
        let in_file = || self.config.in_file(name).filter(|_| is_replaced());
        self.config.overridden(name).or_else(in_file).map(|setting| setting.meaning())
    }

    pub(super) fn may_override_in(&self, file: FileId) -> bool {
        self.is_own_config_header(file)
            || (!self.config.overrides.is_empty() && paths::is_header(&self.index.path(file)))
    }

    fn is_own_config_header(&self, file: FileId) -> bool {
        self.config_headers.get_or(file, || {
            let path = self.index.path(file);
            // A header with the loaded file's name was not replaced if it is read, so it is unrelated.
            paths::is_header(&path)
                && paths::file_name(&path).to_lowercase().contains("conf")
                && !self.is_config_header_name(&path)
        })
    }

    /// The `#define`s and `#undef`s of `name` that may be in effect at a line, latest first.
    pub(crate) fn active_macros(
        &self,
        file: FileId,
        line: u32,
        name: &str,
        mode: Mode,
    ) -> Vec<ActiveMacro> {
        let unit = self.unit_for(file);
        if self.index.head(file).dialect.is_none() {
            return self.own_macros(&unit, (file, line), name, mode);
        }
        let active = self.compile(&unit, mode, |it| {
            let at = it
                .unit
                .visits(file)
                .first()
                .map_or(it.unit.end(), |&visit| it.unit.position(visit, line));
            it.unit.active_macros(Symbol::new(name), at, it.environment)
        });
        let described = |found: mortise_frontend::ActiveMacro| {
            let change = match &found.definition {
                None => MacroChange::Undefine,
                Some(it) if it.parameters.is_some() => MacroChange::Function(it.text().into()),
                Some(it) => MacroChange::Object(it.text().into()),
            };
            let event = MacroEvent {
                change,
                line: found.origin.line,
                guard: self.guard_of_directive(name, found.origin),
            };
            ActiveMacro { file: found.origin.file, event, holds: found.holds }
        };
        active.into_iter().map(described).collect()
    }

    /// The guard around a `#define` or an `#undef`. It is 0 in a file that is not indexed.
    pub(crate) fn guard_of_directive(&self, name: &str, Origin { file, line }: Origin) -> GuardId {
        let events = self.index.postings::<MacroEvent>(name);
        events
            .iter()
            .find(|(source, event)| (*source, event.line) == (file, line))
            .map_or(0, |(_, event)| event.guard)
    }

    /// Whether the unit of `file` ends with `name` as a macro, perhaps from a system header.
    pub(super) fn is_defined_in_unit(&self, file: FileId, name: &str) -> bool {
        self.active_macros(file, u32::MAX, name, Mode::Configured)
            .iter()
            .any(|it| it.event.change != MacroChange::Undefine)
    }

    /// The `#define`s and `#undef`s that a guard's expression depends on, with their names.
    pub fn macros_tested_by(&self, file: FileId, guard: GuardId) -> Vec<(String, ActiveMacro)> {
        let line = self.index.head(file).guard(guard).map_or(0, |guard| guard.line);
        let mut names = Vec::new();
        self.written(file, guard).each_name(&mut |name| names.push(name.to_owned()));
        names.dedup();
        let active = |name: &String| {
            let found = self.active_macros(file, line, name, Mode::Symbolic);
            found.into_iter().map(|it| (name.clone(), it)).collect::<Vec<_>>()
        };
        names.iter().flat_map(active).collect()
    }
}
