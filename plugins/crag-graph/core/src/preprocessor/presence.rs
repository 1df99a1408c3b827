//! Whether a file is compiled at all, and in which units.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_kbuild::System;
use rustc_hash::{FxHashMap, FxHashSet};

use super::includes::fits;
use super::macros::DependsOn;
use super::unit::{Unit, UnitId};
use super::{Mode, Preprocessor, State};
use crate::gaps::Gap;
use crate::index::build::Listed;
use crate::index::external::is_external;
use crate::index::postings::{Included, IncludedSource};
use crate::index::{FileId, GuardId};
use crate::paths;

/// A written condition spells out this many of a file's includers, and ends in `…` for the rest.
/// The file's state takes all of them into account.
const MAX_INCLUSIONS: usize = 16;

/// The translation units that may contain a file, each with its condition. It is empty for a dead
/// file.
pub type Presence = [(UnitId, Cond)];

/// What the build system says about one source file.
pub enum BuildStatus {
    /// No build system that we know covers it.
    Unmanaged,
    Listed(Rc<Listed>),
    /// It is built only for another board, or in another stage.
    ListedForOthers(Rc<Listed>),
    /// A build system of this name chooses the files, and is not evaluated.
    Unevaluated(Rc<str>),
    /// A build system covers the file and omits it. The text represents that in a condition.
    LeftOut(&'static str),
}

/// An `#include` of a source file, or the line that declares a submodule.
#[derive(Clone, Copy)]
pub struct Inclusion {
    pub includer: FileId,
    pub line: u32,
    pub guard: GuardId,
}

impl Preprocessor {
    pub fn build_status(&self, file: FileId) -> BuildStatus {
        let path = self.index.path(file);
        let is_cpp = paths::is_cpp_source(&path);
        let system = self.top_of(&path).map(|top| self.build().tops[top].system);
        let is_managed = match path.ends_with(".rs") {
            true => {
                system == Some(System::Kbuild)
                    && self.config.database().is_none()
                    && !self.is_in_cargo_package(&path)
            }
            false => is_cpp || mortise_kbuild::is_source(&path),
        };
        if !is_managed {
            return BuildStatus::Unmanaged;
        }
        match self.config.database() {
            Some(database) if database.files.contains_key(&*path) => BuildStatus::Unmanaged,
            // Not every generator of databases lists assembly.
            Some(database)
                if paths::is_assembly(&path)
                    && !database.files.keys().any(|it| paths::is_assembly(it)) =>
            {
                BuildStatus::Unevaluated("the assembler's part of the build".into())
            }
            Some(_) => BuildStatus::LeftOut("IN_COMPILE_COMMANDS"),
            None if system.is_none() => {
                let build = self.build();
                let other = build.other_builds.iter().find(|(it, _)| paths::is_within(&path, it));
                let other = other.filter(|_| !self.config.is_blank());
                other.map_or(BuildStatus::Unmanaged, |(_, name)| {
                    BuildStatus::Unevaluated(name.as_str().into())
                })
            }
            None if let Some(listed) = self.listed(file) => BuildStatus::Listed(listed),
            None if system == Some(System::CMake) => BuildStatus::LeftOut("LISTED_IN_CMAKE"),
            None if is_cpp => BuildStatus::Unmanaged,
            None => self
                .listed_for_others(file)
                .map_or(BuildStatus::LeftOut("LISTED_IN_KBUILD"), BuildStatus::ListedForOthers),
        }
    }

    fn is_in_cargo_package(&self, path: &str) -> bool {
        let mut directories = path.match_indices('/').map(|(at, _)| &path[..at]).chain([""]);
        directories.any(|it| self.index.is_recorded(&paths::join(it, "Cargo.toml")))
    }

    /// The condition under which a source file is compiled as its own translation unit.
    pub(super) fn own_presence(&self, file: FileId, mode: Mode) -> Cond {
        match self.build_status(file) {
            BuildStatus::Unmanaged => Cond::True,
            BuildStatus::Listed(listed) => self.resolve_options(&listed.built, mode),
            BuildStatus::ListedForOthers(listed) if mode == Mode::Symbolic => listed.built.clone(),
            BuildStatus::ListedForOthers(_) => Cond::False,
            // No option affects this, so it is left out of a symbolic condition.
            BuildStatus::Unevaluated(_) if mode == Mode::Symbolic => Cond::True,
            BuildStatus::Unevaluated(name) => self.index.gaps.leaf(Gap::BuildSystem(name)),
            BuildStatus::LeftOut(_) if self.config.file.is_some() => Cond::False,
            BuildStatus::LeftOut(text) => {
                self.index.gaps.leaf_named(text.to_owned(), Gap::OpenOption { fragment: None })
            }
        }
    }

    /// Whether a file is certainly not compiled. This cheap check runs no unit for a header.
    pub(crate) fn is_left_out(&self, file: FileId) -> bool {
        self.left_out.get_or(file, || {
            let path = self.index.path(file);
            match paths::is_header(&path) {
                true => self
                    .resolve_options(&self.directory_condition(&path), Mode::Configured)
                    .is_false(),
                false => self.presence(file).is_empty(),
            }
        })
    }

    /// The condition of the directory, such as one architecture's, that a header is in.
    pub fn directory_condition(&self, path: &str) -> Cond {
        let Some(top) = self.top_of(path) else { return Cond::True };
        let build = self.build();
        let found = build.tops[top]
            .exclusive
            .iter()
            .find(|(directory, _)| paths::is_within(path, directory));
        found.map_or(Cond::True, |(_, cond)| cond.clone())
    }

    pub fn inclusions(&self, file: FileId) -> Vec<Inclusion> {
        let path = self.index.path(file);
        let mut inclusions = self.external_inclusions().get(&file).cloned().unwrap_or_default();
        if self.included_sources().contains(paths::file_name(&path)) {
            inclusions.extend(self.inclusions.get_or(file, || self.find_inclusions(file, &path)));
        }
        inclusions
    }

    /// The sources that the database compiles and the index does not hold, each with a command.
    pub(crate) fn external_sources(&self) -> &[(FileId, u32)] {
        self.external_sources.get_or_init(|| {
            let files = self.config.database().into_iter().flat_map(|database| &database.files);
            let mut files: Vec<_> =
                files.filter(|(path, _)| self.index.file_at(path).is_none()).collect();
            files.sort_unstable();
            let load = |(path, commands): (&String, &Vec<u32>)| {
                Some((self.index.externals.load(path)?, *commands.first()?))
            };
            files.into_iter().filter_map(load).collect()
        })
    }

    fn external_inclusions(&self) -> &FxHashMap<FileId, Vec<Inclusion>> {
        self.external_inclusions.get_or_init(|| {
            let mut inclusions = FxHashMap::<FileId, Vec<Inclusion>>::default();
            for &(includer, command) in self.external_sources() {
                let unit = self.unit(UnitId { root: includer, command });
                for (header, line) in
                    self.index.source(includer).iter().flat_map(|it| it.includes())
                {
                    if !paths::is_header(header.path.as_str()) {
                        for &file in self
                            .find_header(&unit, includer, header)
                            .files()
                            .iter()
                            .filter(|&&it| !is_external(it))
                        {
                            inclusions.entry(file).or_default().push(Inclusion {
                                includer,
                                line,
                                guard: 0,
                            });
                        }
                    }
                }
            }
            inclusions
        })
    }

    fn find_inclusions(&self, file: FileId, path: &str) -> Vec<Inclusion> {
        let name = paths::file_name(path);
        let includers = self.index.postings::<Included>(name);
        let inclusion = |&(includer, Included { index }): &(FileId, Included)| {
            let head = self.index.head(includer);
            let include = head
                .includes
                .get(index as usize)
                .filter(|include| fits(path, &include.path) && includer != file)?;
            let is_meant = self
                .included(&self.unit(self.own_unit(includer)), includer, include)
                .files()
                .contains(&file);
            is_meant.then_some(Inclusion { includer, line: include.line, guard: include.guard })
        };
        includers.iter().filter_map(inclusion).collect()
    }

    fn included_sources(&self) -> &FxHashSet<String> {
        self.included_sources.get_or_init(|| {
            self.index
                .postings::<IncludedSource>("")
                .iter()
                .map(|(_, found)| found.file_name.clone())
                .collect()
        })
    }

    /// Whether a file is its own translation unit. An included file is not, unless the build lists
    /// it.
    fn is_compiled_alone(&self, file: FileId, inclusions: &[Inclusion]) -> bool {
        inclusions.is_empty()
            || match self.build_status(file) {
                BuildStatus::Unmanaged => !self.commands_of(file).is_empty(),
                BuildStatus::Listed(_) => true,
                BuildStatus::ListedForOthers(_)
                | BuildStatus::LeftOut(_)
                | BuildStatus::Unevaluated(_) => false,
            }
    }

    /// The disjunction of the ways to compile a source file: by itself, or through each includer.
    fn any_inclusion(
        &self,
        file: FileId,
        own: impl FnOnce() -> Cond,
        included: impl Fn(&Inclusion) -> Cond,
    ) -> Cond {
        const MAX_DEPTH: u32 = 16;
        let inclusions = self.inclusions(file);
        let own = self.is_compiled_alone(file, &inclusions).then(own);
        if self.nesting.get() >= MAX_DEPTH {
            return Cond::any(
                own.into_iter().chain((!inclusions.is_empty()).then(other_includers)),
            );
        }
        // Several includers multiply the work at each level, so they get less depth than a chain of
        // modules.
        let cost = if inclusions.len() > 1 { 4 } else { 1 };
        self.nesting.set(self.nesting.get() + cost);
        let rest = (inclusions.len() > MAX_INCLUSIONS).then(other_includers);
        let spelled = inclusions.iter().take(MAX_INCLUSIONS).map(included);
        let cond = Cond::any(own.into_iter().chain(spelled).chain(rest));
        self.nesting.set(self.nesting.get() - cost);
        cond
    }

    pub(super) fn written_presence(&self, file: FileId) -> Cond {
        let path = self.index.path(file);
        if paths::is_header(&path) {
            return self.directory_condition(&path);
        }
        let own = || match self.build_status(file) {
            BuildStatus::LeftOut(text) => Cond::Unknown(text.into()),
            _ => self.own_presence(file, Mode::Symbolic),
        };
        self.any_inclusion(file, own, |inclusion| {
            self.condition(inclusion.includer, &[inclusion.guard])
        })
    }

    /// The condition of code under these guards, in terms of options alone.
    pub fn symbolic(&self, file: FileId, guards: &[GuardId]) -> Cond {
        let path = self.index.path(file);
        let present = if paths::is_header(&path) {
            self.directory_condition(&path)
        } else {
            let own = || self.own_presence(file, Mode::Symbolic);
            self.any_inclusion(file, own, |inclusion| {
                self.symbolic(inclusion.includer, &[inclusion.guard])
            })
        };
        let unit = self.unit_for(file);
        present.and(Cond::all(
            guards.iter().map(|&guard| self.guard_in(&unit, file, guard, Mode::Symbolic).0),
        ))
    }

    /// As [`Preprocessor::symbolic`], but a dead header also needs a source file that includes it.
    pub fn needs_to_be_compiled(&self, file: FileId, guards: &[GuardId]) -> Cond {
        let (own, path) = (self.symbolic(file, guards), self.index.path(file));
        if !paths::is_header(&path) || !self.presence(file).is_empty() {
            return own;
        }
        let includers = self.index.postings::<Included>(paths::file_name(&path));
        let way = |&(includer, Included { index }): &(FileId, Included)| {
            let guard = self.may_include(includer, index as usize, file)?;
            (self.presence(includer).is_empty() != paths::is_header(&self.index.path(includer))
                || guard != 0)
                .then(|| self.symbolic(includer, &[guard]))
        };
        own.and(Cond::any(includers.iter().filter_map(way).take(MAX_INCLUSIONS)))
    }

    /// The translation unit in which to evaluate a file: the first that contains it, or else its
    /// own.
    pub(crate) fn unit_for(&self, file: FileId) -> Rc<Unit> {
        self.unit(self.presence(file).first().map_or_else(|| self.own_unit(file), |(id, _)| *id))
    }

    /// Computes the residual condition of a guard and its file. [`Preprocessor::residual`] caches
    /// it.
    pub(super) fn resolved(&self, file: FileId, guard: GuardId) -> Cond {
        Cond::any(self.presence(file).iter().map(|(id, present)| {
            if guard == 0 {
                return present.clone();
            }
            let unit = self.unit(*id);
            let (holds, depends_on) = self.guard_in(&unit, file, guard, Mode::Configured);
            // Only one includer was evaluated, and another may define the macro differently.
            let may_differ = holds.is_false()
                && depends_on == DependsOn::Includer
                && id.root != file
                && paths::is_header(&self.index.path(file));
            let other = || self.index.gaps.leaf(Gap::SharedHeader(self.index.path(file)));
            present.clone().and(if may_differ { other() } else { holds })
        }))
    }

    /// The state of one guard's expression, ignoring the guards around it.
    pub fn own_state(&self, file: FileId, guard: GuardId) -> State {
        State::of(&self.own_guard_in(&self.unit_for(file), (file, 0), guard, Mode::Configured).0)
    }

    /// The state of a guard in `source`, evaluated in the translation unit of `file`.
    pub fn state_in_unit_of(&self, file: FileId, (source, guard): (FileId, GuardId)) -> State {
        State::of(&self.guard_in(&self.unit_for(file), source, guard, Mode::Configured).0)
    }

    pub(crate) fn presence(&self, file: FileId) -> Rc<Presence> {
        self.presence.get(&file).unwrap_or_else(|| {
            // This placeholder ends the recursion if files include each other.
            self.presence.set(file, Rc::new([]));
            let is_header = paths::is_header(&self.index.path(file));
            let mut units =
                if is_header { self.header_units(file) } else { self.source_units(file) };
            units.retain(|(_, present)| !present.is_false());
            self.presence.set(file, units.into())
        })
    }

    fn source_units(&self, file: FileId) -> Vec<(UnitId, Cond)> {
        let inclusions = self.inclusions(file);
        let mut units = Vec::new();
        if self.is_compiled_alone(file, &inclusions) {
            let (present, commands) =
                (self.own_presence(file, Mode::Configured), self.commands_of(file));
            let commands = if commands.is_empty() { &[0] } else { commands };
            units.extend(
                commands.iter().map(|&command| (UnitId { root: file, command }, present.clone())),
            );
        }
        let mut places: FxHashMap<UnitId, usize> = FxHashMap::default();
        for Inclusion { includer, guard, .. } in inclusions {
            // A header that nothing includes is kept for its own sake, and builds nothing.
            let is_stray = |id: &UnitId| {
                id.root == includer
                    && self.config.is_closed()
                    && paths::is_header(&self.index.path(includer))
                    && matches!(
                        self.build_status(file),
                        BuildStatus::Listed(_) | BuildStatus::ListedForOthers(_)
                    )
            };
            for (id, present) in self.presence(includer).iter().filter(|(id, _)| !is_stray(id)) {
                let holds = self.guard_in(&self.unit(*id), includer, guard, Mode::Configured).0;
                let place = *places.entry(*id).or_insert_with(|| {
                    units.push((*id, Cond::False));
                    units.len() - 1
                });
                units[place].1 = units[place].1.clone().or(present.clone().and(holds));
            }
        }
        units
    }
}

fn other_includers() -> Cond {
    Cond::Unknown("…".into())
}
