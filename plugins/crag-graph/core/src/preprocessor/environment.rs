//! Answers the front end's questions about the build of one unit.

use std::cell::RefCell;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;
use mortise_frontend::{
    Environment, Header, Include, Included, Initial, Library, Position, Source,
};

use super::includes::IncludeTargets;
use super::unit::Unit;
use super::{Mode, Preprocessor};
use crate::gaps::Gap;
use crate::index::postings::Defined;
use crate::index::{DefinitionKind, Dialect, FileId};
use crate::memo::Memo;
use crate::paths;

/// A header that a unit includes and that was not found.
pub struct MissingHeader {
    pub includer: FileId,
    pub position: Position,
    pub header: Header,
}

/// All that the initial macros depend on, apart from the flags of single files: the Kbuild tree,
/// the toolchain, the language and the mode.
pub type Context = (Option<usize>, Option<u32>, Option<Dialect>, Mode);

/// The initial meaning of each name in one [`Context`]. It is `None` if flags may define the name.
pub type Initials = Rc<Memo<Symbol, Option<Initial>>>;

pub struct Build<'a> {
    preprocessor: &'a Preprocessor,
    unit: &'a Unit,
    mode: Mode,
    library: &'a Library,
    missing: &'a RefCell<Vec<MissingHeader>>,
    initials: Initials,
}

impl<'a> Build<'a> {
    pub fn new(
        preprocessor: &'a Preprocessor,
        unit: &'a Unit,
        mode: Mode,
        library: &'a Library,
        missing: &'a RefCell<Vec<MissingHeader>>,
    ) -> Self {
        let (index, root) = (&preprocessor.index, unit.id.root);
        let toolchain = preprocessor.command(unit.id).map(|it| it.toolchain);
        let context =
            (preprocessor.kbuild_top(&index.path(root)), toolchain, index.head(root).dialect, mode);
        // Whether a header is C++ is not known, but whether a source file is, is.
        let is_shared = context.2 != Some(Dialect::Cpp) || paths::is_cpp_source(&index.path(root));
        let initials = if is_shared {
            preprocessor.initials.get_or(context, Rc::default)
        } else {
            Rc::default()
        };
        Self { preprocessor, unit, mode, library, missing, initials }
    }

    fn note_missing(&self, includer: FileId, header: Header, position: Position) {
        let mut missing = self.missing.borrow_mut();
        if !self.preprocessor.is_config_header_name(header.path.as_str())
            && missing.iter().all(|it| it.header != header)
        {
            missing.push(MissingHeader { includer, position, header });
        }
    }

    fn note_unread(&self, path: &str, position: Position) {
        let header = Header { path: Symbol::new(path), is_quoted: true, is_next: false };
        self.note_missing(self.unit.id.root, header, position);
    }
}

impl Environment for Build<'_> {
    fn source(&self, file: FileId) -> Option<Rc<Source>> {
        let source = self.library.load(file, || self.preprocessor.index.text(file));
        if source.is_none() {
            self.note_unread(&self.path(file), Position::default());
        }
        source
    }

    fn path(&self, file: FileId) -> Rc<str> {
        self.preprocessor.index.path(file)
    }

    fn forced_includes(&self) -> Vec<FileId> {
        let unread =
            self.preprocessor.command(self.unit.id).into_iter().flat_map(|it| &it.unread_files);
        unread.for_each(|path| self.note_unread(path, Position::default()));
        let mut files = Vec::new();
        for (path, found) in self.preprocessor.forced_includes(self.unit) {
            match found {
                Some(file) => {
                    files.extend((!self.preprocessor.is_replaced_by_config(file)).then_some(file))
                }
                None => self.note_unread(&path, Position::default()),
            }
        }
        files
    }

    fn include(&self, &Include { includer, header, position, is_certain }: &Include) -> Included {
        let preprocessor = self.preprocessor;
        let nearest = match preprocessor.find_header(self.unit, includer, header) {
            IncludeTargets::Found(file) if preprocessor.is_replaced_by_config(file) => {
                return Included::Nothing;
            }
            IncludeTargets::Found(file) => return Included::File(file),
            IncludeTargets::Nearest(files) => files,
        };
        let is_missing = match preprocessor.command(self.unit.id) {
            // If the whole search path is known, a working build cannot reach a missing header.
            Some(_) => is_certain || !preprocessor.compiler(self.unit.id).has_system_headers(),
            None => nearest.is_empty() && (is_certain || !preprocessor.is_in_cmake_tree(includer)),
        };
        if is_missing {
            self.note_missing(includer, header, position);
        }
        let guess = |file: FileId| {
            (file, preprocessor.index.gaps.leaf(Gap::AmbiguousInclude(self.path(file))))
        };
        Included::Guess(
            nearest
                .into_iter()
                .filter(|&it| !preprocessor.is_replaced_by_config(it))
                .map(guess)
                .collect(),
        )
    }

    fn unknown_include(&self, operand: &str, position: Position) {
        self.note_unread(operand, position);
    }

    fn initial(&self, name: Symbol) -> Initial {
        let find = || {
            Initial::new(name, self.preprocessor.unit_meanings(self.unit, name.as_str(), self.mode))
        };
        let shared =
            self.initials.get_or(name, || (!self.preprocessor.is_flag(name.as_str())).then(find));
        shared.unwrap_or_else(find)
    }

    fn imposed(&self, name: Symbol, file: FileId) -> Option<Initial> {
        let meaning = self.preprocessor.config_override_in(file, name.as_str())?;
        Some(Initial::new(name, vec![(Cond::True, meaning)]))
    }

    fn may_impose_on(&self, file: FileId) -> bool {
        self.mode == Mode::Configured
            && file != self.unit.id.root
            && self.preprocessor.may_override_in(file)
    }

    fn doubt(&self, name: Symbol, position: Position) -> Option<Cond> {
        let is_configured = self.mode == Mode::Configured;
        is_configured.then(|| self.preprocessor.doubt(name, &self.missing.borrow(), position))?
    }

    fn ask_compiler(&self, operator: &str, operand: &str) -> Option<Cond> {
        let unknown = || {
            self.preprocessor
                .index
                .gaps
                .leaf(Gap::CompilerName(format!("{operator}({operand})").into()))
        };
        Some(
            self.preprocessor
                .compiler(self.unit.id)
                .supports(operator, operand)
                .map_or_else(unknown, Cond::from),
        )
    }

    fn has_include(&self, includer: FileId, header: Header) -> Option<bool> {
        self.preprocessor.has_header(self.unit, includer, header)
    }

    fn is_closed(&self) -> bool {
        self.mode == Mode::Configured && self.preprocessor.config.is_closed()
    }

    fn is_function(&self, name: Symbol) -> bool {
        let defined = self.preprocessor.index.postings::<Defined>(name.as_str());
        defined.iter().any(|(_, it)| it.kind == DefinitionKind::Function)
    }

    fn past_limit(&self, limit: &'static str, key: usize) -> Cond {
        self.preprocessor
            .index
            .gaps
            .leaf_named(format!("past_limit({limit}, {key})"), Gap::Limit(limit))
    }
}
