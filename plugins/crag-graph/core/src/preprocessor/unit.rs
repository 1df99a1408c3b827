//! A translation unit: a source file and everything that it includes, in the preprocessor's order.
//!
//! The walk follows includes only. Macros are looked up by name when a condition tests one.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::FxHashMap;

use super::includes::{IncludeTargets, SearchPath};
use super::macros::DependsOn;
use super::missing::MissingHeader;
use super::{MAX_UNITS, Mode, Preprocessor};
use crate::index::{FileId, GuardId, IncludeKind};
use crate::memo::Memo;

/// gcc's own limit.
const MAX_INCLUDE_DEPTH: u32 = 200;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct UnitId {
    pub root: FileId,
    /// Its command in the compilation database, if one is loaded.
    pub command: u32,
}

#[derive(Default)]
pub struct Unit {
    pub id: UnitId,
    is_started: Cell<bool>,
    /// Whether its headers have been cached as live.
    pub has_marked_headers: Cell<bool>,
    visits: RefCell<FxHashMap<FileId, Visit>>,
    pub missing: RefCell<Vec<MissingHeader>>,
    pub search: OnceCell<SearchPath>,
    pub guards: Memo<(FileId, GuardId, Mode), (Cond, DependsOn)>,
}

/// Where a file is first included.
#[derive(Clone, Copy)]
pub struct Visit {
    pub includer: FileId,
    pub line: u32,
    pub guard: GuardId,
    /// Its place among all visits, which orders the includes that share a line.
    order: u32,
    pub is_certain: bool,
    /// Whether the file may also be included elsewhere, so that this line alone does not decide it.
    pub is_repeated: bool,
    /// Whether the include may resolve to another file.
    pub is_guess: bool,
}

impl Unit {
    pub fn visit(&self, file: FileId) -> Option<Visit> {
        self.visits.borrow().get(&file).copied()
    }

    pub fn contains(&self, file: FileId) -> bool {
        self.visits.borrow().contains_key(&file)
    }

    pub fn certain_files(&self) -> Vec<FileId> {
        self.visits
            .borrow()
            .iter()
            .filter(|(_, visit)| visit.is_certain)
            .map(|(&file, _)| file)
            .collect()
    }

    /// The chain of includes from the root to a line. Positions sort in preprocessing order.
    pub fn position(&self, mut file: FileId, line: u32) -> Option<Vec<(u32, u32)>> {
        let visits = self.visits.borrow();
        let mut position = vec![(line, 0)];
        while file != self.id.root {
            let visit = visits.get(&file)?;
            position.push((visit.line, visit.order));
            file = visit.includer;
        }
        position.reverse();
        Some(position)
    }
}

impl Preprocessor {
    pub(super) fn unit(&self, id: UnitId) -> Rc<Unit> {
        if self.nesting.get() == 0 {
            self.units.limit(MAX_UNITS);
        }
        self.units.get_or(id, || Rc::new(Unit { id, ..Unit::default() }))
    }

    /// The unit that starts with `root`. A file that the database leaves out borrows its first
    /// command.
    pub(super) fn own_unit(&self, root: FileId) -> UnitId {
        UnitId { root, command: self.commands_of(root).first().copied().unwrap_or_default() }
    }

    pub(super) fn commands_of(&self, file: FileId) -> &[u32] {
        let commands = self.config.database().and_then(|it| it.files.get(&*self.index.path(file)));
        commands.map_or(&[], Vec::as_slice)
    }

    /// Follows the unit's includes, once. A recursive call returns at once, since a condition can
    /// depend only on the files that were seen before it.
    pub(crate) fn walk(&self, unit: &Unit) {
        if unit.is_started.replace(true) {
            return;
        }
        let root = unit.id.root;
        let visit = Visit {
            includer: root,
            line: 0,
            guard: 0,
            order: 0,
            is_certain: true,
            is_repeated: false,
            is_guess: false,
        };
        unit.visits.borrow_mut().insert(root, visit);
        let unread = self.command(unit.id).into_iter().flat_map(|command| &command.unread_files);
        for (path, found) in
            unread.map(|path| (path.as_str().into(), None)).chain(self.forced_includes(unit))
        {
            match found {
                Some(file) => self.enter(unit, file, visit, 1),
                None => self.note_missing(
                    unit,
                    MissingHeader { includer: root, line: 0, path, is_system: false },
                ),
            }
        }
        self.follow_includes(unit, root, true, 0);
    }

    fn note_missing(&self, unit: &Unit, header: MissingHeader) {
        if !self.is_config_header_name(&header.path) {
            unit.missing.borrow_mut().push(header);
        }
    }

    fn follow_includes(&self, unit: &Unit, file: FileId, is_certain: bool, depth: u32) {
        let (head, targets) = (self.index.head(file), self.include_targets(file));
        for (index, (include, &target)) in head.includes.iter().zip(&*targets).enumerate() {
            if let Some(visit) = target.and_then(|target| unit.visit(target))
                && visit.is_certain
                && visit.is_repeated
            {
                continue;
            }
            let holds = self.guard_in(unit, file, include.guard, Mode::Configured).0;
            if holds.is_false() {
                continue;
            }
            let targets = self.included(unit, file, index);
            let (is_guess, is_reached) =
                (matches!(targets, IncludeTargets::Nearest(_)), is_certain && holds.is_true());
            let is_missing = match self.command(unit.id) {
                _ if include.kind == IncludeKind::Submodule => false,
                // If the whole search path is known, a working build cannot reach a missing header.
                Some(_) => is_guess && (is_reached || !self.compiler(unit.id).has_system_headers()),
                None => targets.files().is_empty(),
            };
            if is_missing || depth + 1 >= MAX_INCLUDE_DEPTH {
                self.note_missing(unit, MissingHeader::of(file, include));
            }
            let visit = Visit {
                includer: file,
                line: include.line,
                guard: include.guard,
                order: 0,
                is_certain: is_reached && !is_guess,
                is_repeated: is_guess,
                is_guess,
            };
            targets.files().iter().for_each(|&target| self.enter(unit, target, visit, depth + 1));
        }
    }

    fn enter(&self, unit: &Unit, file: FileId, mut visit: Visit, depth: u32) {
        if !unit.contains(file) && self.is_replaced_by_config(file) {
            return;
        }
        let is_certain = visit.is_certain;
        let mut visits = unit.visits.borrow_mut();
        visit.order = visits.len() as u32;
        let is_new = match visits.get_mut(&file) {
            Some(first) => {
                first.is_repeated = true;
                is_certain && !std::mem::replace(&mut first.is_certain, true)
            }
            None => visits.insert(file, visit).is_none(),
        };
        drop(visits);
        if is_new && depth < MAX_INCLUDE_DEPTH {
            self.follow_includes(unit, file, is_certain, depth);
        }
    }
}
