//! Decides which files and lines are compiled under one config. It knows nothing of calls.
//!
//! Nothing is computed ahead of a query. A [`Preprocessor`] evaluates only the files and guards
//! that an answer touches, and caches them, so switching configs needs no pass over the tree.

mod cargo_features;
mod causes;
pub mod difference;
mod enable;
mod environment;
mod headers;
mod includes;
mod macros;
mod missing;
mod options;
mod plan;
mod presence;
mod templates;
mod unit;
mod visibility;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;
use mortise_frontend::{Header, Library};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::Config;
use crate::config::compiler::Compiler;
use crate::index::{FileId, GuardId, IndexReader};
use crate::memo::Memo;
pub use macros::ActiveMacro;
pub use presence::{BuildStatus, Inclusion};

/// Whether code is compiled under a config. Code that is not `Inactive` is called "live".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Active,
    /// The config does not decide it.
    Maybe,
    Inactive,
}

impl State {
    pub fn of(resolved: &Cond) -> Self {
        match resolved {
            Cond::True => Self::Active,
            Cond::False => Self::Inactive,
            _ => Self::Maybe,
        }
    }

    pub fn is_live(self) -> bool {
        self != Self::Inactive
    }
}

/// Whether a condition is evaluated with the config's values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The config's values are substituted.
    Configured,
    /// Macros are expanded but options stay symbolic, in order to solve for a config.
    Symbolic,
}

/// Evaluates `#if` guards and build conditions under one config. It is valid for one generation of
/// the index.
#[derive(Default)]
pub struct Preprocessor {
    pub index: Rc<IndexReader>,
    pub config: Config,
    /// The plan that was made for this config, if the stored one does not do.
    plan: OnceCell<Option<Rc<crate::index::plans::ConfiguredPlan>>>,
    /// The unit of U-Boot's `config.h`, in which the board's own options are looked up.
    board_unit: OnceCell<unit::Unit>,
    is_reading_board: Cell<bool>,
    presence: Memo<FileId, Rc<presence::Presence>>,
    instances: Memo<FileId, Rc<presence::Presence>>,
    /// The residual condition of the code under each guard.
    live: Memo<(FileId, GuardId), Cond>,
    /// The guards whose value is the same in every unit.
    shared_guards: Memo<(FileId, GuardId, Mode), Cond>,
    units: Memo<unit::UnitId, Rc<unit::Unit>>,
    /// The library that `units` were made with.
    library: RefCell<Rc<Library>>,
    initials: Memo<environment::Context, environment::Initials>,
    /// The includes that mean the same file in every unit.
    common_includes: Memo<(FileId, Header), Option<FileId>>,
    search_paths: Memo<usize, Rc<includes::SearchPath>>,
    top_includes: Memo<(usize, Symbol), Option<FileId>>,
    /// Resolved includes, keyed by the command.
    command_includes: Memo<(u32, Header), Option<FileId>>,
    config_headers: Memo<FileId, bool>,
    replaced_headers: Memo<FileId, bool>,
    generated_headers: Memo<(FileId, Symbol), bool>,
    /// Whether a missing header may define a name, by the includer, the header and the name.
    missing_names: Memo<(FileId, Symbol, Symbol), bool>,
    architecture_names: Memo<Symbol, bool>,
    /// The compiled sources that are not indexed, each with the index of a command.
    external_sources: OnceCell<Vec<(FileId, u32)>>,
    /// The indexed sources that external sources include, as in a unity build.
    external_inclusions: OnceCell<FxHashMap<FileId, Vec<presence::Inclusion>>>,
    /// The compiler to assume when nothing is known about it.
    any_compiler: Compiler,
    /// The compiler that the options of a kernel or an SDK describe.
    build_compiler: OnceCell<Option<Compiler>>,
    compilers: OnceCell<Vec<Compiler>>,
    cargo_features: OnceCell<cargo_features::Enabled>,
    /// Whether any compiled source file, as opposed to a header, defines each name.
    includer_names: Memo<Rc<str>, bool>,
    /// The names of the files, other than headers, that something includes.
    included_sources: OnceCell<FxHashSet<String>>,
    inclusions: Memo<FileId, Vec<presence::Inclusion>>,
    /// The headers found by walking one unit for each command of the database, each with such a
    /// unit.
    sampled_headers: OnceCell<FxHashMap<FileId, unit::UnitId>>,
    dead_headers: Memo<FileId, ()>,
    includers: Memo<FileId, visibility::Includers>,
    forced_by_kbuild: OnceCell<Vec<FileId>>,
    work: Cell<usize>,
    compiled_files: OnceCell<Rc<[FileId]>>,
    left_out: Memo<FileId, bool>,
    ruled_out: Memo<(FileId, GuardId), bool>,
    entry_files: Memo<FileId, Rc<[FileId]>>,
    /// The current depth of nested evaluation.
    nesting: Cell<u32>,
}

impl Preprocessor {
    pub fn new(index: Rc<IndexReader>, config: Config) -> Self {
        Self { index, config, ..Self::default() }
    }

    /// The state of code in `file` that is under all of these guards.
    pub fn state(&self, file: FileId, guards: &[GuardId]) -> State {
        State::of(&self.residual(file, guards))
    }

    /// The condition for the code under these guards to be compiled, after the config is applied.
    pub fn residual(&self, file: FileId, guards: &[GuardId]) -> Cond {
        let of = |guard| self.live.get_or((file, guard), || self.resolved(file, guard));
        if guards.is_empty() { of(0) } else { Cond::all(guards.iter().map(|&guard| of(guard))) }
    }

    /// Like [`Preprocessor::residual`], but with no config loaded it gives the symbolic condition.
    pub fn still_open(&self, file: FileId, guards: &[GuardId]) -> Cond {
        match self.state(file, guards) {
            State::Maybe if self.config.is_blank() => self.symbolic(file, guards),
            State::Maybe => self.residual(file, guards),
            decided => decided.is_live().into(),
        }
    }

    /// The full condition of the code under these guards as written, including the build system's
    /// part.
    pub fn condition(&self, file: FileId, guards: &[GuardId]) -> Cond {
        let mut parts = vec![self.written_presence(file)];
        for &guard in guards {
            let (chain, head) = (self.index.nearest_guards(file, guard), || self.index.head(file));
            let outer = chain.first().and_then(|&id| Some(head().guard(id)?.parent));
            parts.extend(outer.filter(|&id| id != 0).map(|_| Cond::Unknown("…".into())));
            parts.extend(chain.into_iter().map(|guard| self.written(file, guard)));
        }
        let is_repeat = |part: &Cond| matches!(part, Cond::AtRunTime(test) if parts.iter().any(|other| other.implies(test)));
        parts.iter().for_each(|part| self.report_assumptions(part));
        match Cond::all(parts.iter().filter(|part| !is_repeat(part)).cloned()) {
            // A name may be redefined between two lines that seem to contradict each other.
            Cond::False if !parts.contains(&Cond::False) => {
                Cond::All(parts.into_iter().filter(|part| !part.is_true()).collect())
            }
            cond => cond,
        }
    }

    /// One guard's expression as written. A test in ordinary code counts only if its names are
    /// constants.
    pub fn written(&self, file: FileId, guard: GuardId) -> Cond {
        let head = self.index.head(file);
        let mut cond = head.expression(guard);
        if head.guard(guard).is_some_and(|it| it.expression.contains("CONFIG_IS_ENABLED")) {
            cond = self.for_stage(file, &cond);
        }
        if !head.guard(guard).is_some_and(|guard| guard.is_branch) {
            return cond;
        }
        cond.map_leaves(&mut |leaf| {
            let mut is_constant = true;
            if let Cond::AtRunTime(test) = leaf {
                test.each_name(&mut |name| is_constant &= self.may_be_constant(file, name));
            }
            if is_constant { leaf.clone() } else { Cond::True }
        })
    }
}
