//! Translation units. The front end runs their directives the first time that one is needed.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_frontend::{Compilation, Declarations, Library, VisitId};

use super::environment::{Build, MissingHeader};
use super::includes::SearchPath;
use super::macros::DependsOn;
use super::{Mode, Preprocessor};
use crate::index::{FileId, GuardId};
use crate::memo::Memo;

/// The most translation units to cache. Each takes about a megabyte, and is cheap to run again.
const MAX_UNITS: usize = 192;
/// Running a unit takes about as long as expanding this many chunks.
const UNIT_WORK: usize = 20;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct UnitId {
    pub root: FileId,
    /// Its command in the compilation database, if one is loaded.
    pub command: u32,
}

#[derive(Default)]
pub struct Unit {
    pub id: UnitId,
    /// Its run in each [`Mode`].
    runs: [OnceCell<Run>; 2],
    /// Whether its headers have been cached as live.
    pub has_marked_headers: Cell<bool>,
    pub search: OnceCell<SearchPath>,
    /// The value of each guard in the first visit of its file, the second, and so on.
    pub guards: Memo<(FileId, usize, GuardId, Mode), (Cond, DependsOn)>,
}

/// A unit whose directives have been executed.
pub struct Run {
    pub directives: mortise_frontend::Unit,
    declarations: Declarations,
    library: Rc<Library>,
    missing: RefCell<Vec<MissingHeader>>,
}

impl Unit {
    pub fn new(id: UnitId) -> Self {
        Self { id, ..Self::default() }
    }
}

impl Preprocessor {
    pub(crate) fn unit(&self, id: UnitId) -> Rc<Unit> {
        let library = self.index.library();
        if !Rc::ptr_eq(&self.library.replace(library.clone()), &library) {
            self.units.clear();
        }
        self.units.limit(MAX_UNITS);
        self.units.get_or(id, || Rc::new(Unit::new(id)))
    }

    /// The unit that starts with `root`. A file that the database leaves out borrows its first command.
    pub(super) fn own_unit(&self, root: FileId) -> UnitId {
        UnitId { root, command: self.commands_of(root).first().copied().unwrap_or_default() }
    }

    pub(super) fn commands_of(&self, file: FileId) -> &[u32] {
        let commands = self.config.database().and_then(|it| it.files.get(&*self.index.path(file)));
        commands.map_or(&[], Vec::as_slice)
    }

    pub(crate) fn run<'u>(&self, unit: &'u Unit, mode: Mode) -> &'u Run {
        unit.runs[mode as usize].get_or_init(|| {
            self.add_work(UNIT_WORK);
            let (library, missing) = (self.index.library(), RefCell::default());
            let directives = mortise_frontend::Unit::new(
                unit.id.root,
                &Build::new(self, unit, mode, &library, &missing),
            );
            Run { directives, declarations: Declarations::default(), library, missing }
        })
    }

    /// How much has been done so far, in units of one chunk. A long search is bounded by this.
    pub(crate) fn work(&self) -> usize {
        self.work.get()
    }

    pub(crate) fn add_work(&self, amount: usize) {
        self.work.set(self.work.get() + amount);
    }

    /// Lends the unit to the front end.
    pub(crate) fn compile<T>(
        &self,
        unit: &Unit,
        mode: Mode,
        work: impl FnOnce(Compilation) -> T,
    ) -> T {
        let Run { directives, declarations, library, missing } = self.run(unit, mode);
        let environment = &Build::new(self, unit, mode, library, missing);
        work(Compilation { unit: directives, declarations, library, environment })
    }

    pub(crate) fn contains(&self, unit: &Unit, file: FileId) -> bool {
        file == unit.id.root || self.run(unit, Mode::Configured).directives.contains(file)
    }

    pub(crate) fn visits<'u>(&self, unit: &'u Unit, file: FileId, mode: Mode) -> &'u [VisitId] {
        self.run(unit, mode).directives.visits(file)
    }

    /// The condition under which the unit includes `file`.
    pub(super) fn inclusion(&self, unit: &Unit, file: FileId) -> Cond {
        self.compile(unit, Mode::Configured, |it| {
            Cond::any(
                it.unit
                    .visits(file)
                    .iter()
                    .map(|&visit| it.unit.visit_condition(visit, it.environment)),
            )
        })
    }
}
