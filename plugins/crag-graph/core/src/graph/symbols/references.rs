//! Finds the references to a subject, one file after another.

use std::rc::Rc;

use mortise_conditions::Cond;

use super::{Subject, Symbol, SymbolKind};
use crate::graph::{CallGraph, Follow, FunctionId, Link, LinkKind, Selection, Wanted};
use crate::index::postings::{Accessed, Tested, Used};
use crate::index::{FileId, GuardId};

/// With more files than this, only those up to the page that is asked for are searched.
const MAX_EAGER_FILES: usize = 200;

/// A line that has several kinds counts as the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ReferenceKind {
    Implementation,
    Write,
    Call,
    Import,
    Type,
    Reference,
    Read,
}

/// Why a reference may be to something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// It names a base type's member or a function pointer, which may lead to the subject.
    Dispatch,
    UnknownReceiver,
    /// The name has no declaration there, or is in the body of a macro.
    Unresolved,
}

#[derive(Clone)]
pub struct Reference {
    pub file: FileId,
    pub line: u32,
    pub kind: ReferenceKind,
    pub guards: [GuardId; 2],
    pub residual: Cond,
    pub doubt: Option<Doubt>,
    /// The macro that is written on the line, if the name comes from its body.
    pub through: Option<Rc<str>>,
    /// For an implementation, which one it is.
    pub implementation: Option<FunctionId>,
}

#[derive(Default)]
pub(super) struct InFile {
    pub references: Vec<Reference>,
    /// Whether the name is also in code that is not compiled.
    pub has_hidden: bool,
}

pub struct Sought<'a> {
    pub kind: Option<ReferenceKind>,
    pub is_wanted: &'a dyn Fn(FileId) -> bool,
    pub lists_inactive: bool,
    /// If there are very many files, the search may stop once it has more references than this.
    pub enough: usize,
}

impl Sought<'_> {
    pub const ALL: Self =
        Self { kind: None, is_wanted: &|_| true, lists_inactive: false, enough: usize::MAX };

    fn accepts(&self, it: &Reference) -> bool {
        self.kind.is_none_or(|kind| kind == it.kind)
            && (self.lists_inactive || !it.residual.is_false())
    }
}

#[derive(Default)]
pub struct References {
    /// One for each line, sorted by path.
    pub all: Vec<Reference>,
    /// How many files have the name in code that is not compiled.
    pub hidden_files: usize,
    /// How many files were not searched, since there were enough references.
    pub unsearched_files: usize,
    /// Whether so few files have the name that no page would leave any out.
    pub is_whole: bool,
}

impl CallGraph {
    pub fn references(&self, subject: &Subject, sought: &Sought) -> References {
        let mut found = References::default();
        let wants = |kinds: &[ReferenceKind]| sought.kind.is_none_or(|it| kinds.contains(&it));
        let mut hidden = rustc_hash::FxHashSet::default();
        let mut others = Vec::new();
        if wants(&[ReferenceKind::Implementation]) {
            others.extend(self.implementation_references(subject));
        }
        if wants(&[ReferenceKind::Call, ReferenceKind::Reference]) {
            others.extend(self.link_references(subject));
            others.extend(subject.symbols.iter().flat_map(|it| self.fixture_references(it)));
        }
        others.retain(|it| (sought.is_wanted)(it.file));
        hidden.extend(others.iter().filter(|it| it.residual.is_false()).map(|it| it.file));
        others.retain(|it| sought.accepts(it));

        let files = if sought.kind == Some(ReferenceKind::Implementation) {
            &[]
        } else {
            self.files_with(subject)
        };
        let (mut files, mut searched, mut lines) =
            (files.iter().filter(|&&it| (sought.is_wanted)(it)), 0, 0);
        while let Some(&file) = files.next() {
            let own = subject.found.get_or((file, sought.lists_inactive), || {
                Rc::new(self.references_in(subject, file, sought.lists_inactive))
            });
            let before = found.all.len();
            found.all.extend(own.references.iter().filter(|it| sought.accepts(it)).cloned());
            lines += found.all[before..].chunk_by(|a, b| a.line == b.line).count();
            hidden.extend(
                (own.has_hidden || own.references.iter().any(|it| it.residual.is_false()))
                    .then_some(file),
            );
            searched += usize::from(!own.references.is_empty());
            if searched >= MAX_EAGER_FILES && lines > sought.enough {
                let last = self.index.order_of(file);
                found.unsearched_files =
                    files.filter(|&&it| !self.preprocessor.is_left_out(it)).count();
                others.retain(|it| {
                    found.unsearched_files == 0 || self.index.order_of(it.file) <= last
                });
                break;
            }
        }
        if !others.is_empty() {
            found.all.extend(others);
            found.all.sort_by_cached_key(|it| (self.index.order_of(it.file), it.rank()));
        }
        found.all.dedup_by_key(|it| (it.file, it.line));
        found.is_whole = searched < MAX_EAGER_FILES;
        found.hidden_files = if sought.lists_inactive { 0 } else { hidden.len() };
        found
    }

    /// The files that may refer to the subject, sorted by path.
    fn files_with<'s>(&self, subject: &'s Subject) -> &'s [FileId] {
        subject.files.get_or_init(|| {
            let mut files = Vec::new();
            let is_in_c = self.may_be_c_data(subject);
            for name in self.names_of(subject).iter().chain(self.macros_leading_to(subject)) {
                files.extend(self.index.postings::<Accessed>(name).iter().map(|it| it.0));
                if is_in_c {
                    files.extend(self.index.postings::<Used>(name).iter().map(|it| it.0));
                }
            }
            if is_in_c {
                files.extend(self.index.postings::<Tested>(&subject.name).iter().map(|it| it.0));
                files.extend(self.macro_bodies_with(&subject.name).into_iter().map(|it| it.0));
            }
            files.sort_unstable();
            files.dedup();
            files.sort_by_cached_key(|&it| self.index.order_of(it));
            files
        })
    }

    fn references_in(&self, subject: &Subject, file: FileId, lists_inactive: bool) -> InFile {
        let mut found = if self.preprocessor.is_left_out(file) && !lists_inactive {
            InFile { has_hidden: true, ..InFile::default() }
        } else if self.index.head(file).has_scope {
            InFile { references: self.scoped_references(subject, file), has_hidden: false }
        } else {
            self.c_references(subject, file, lists_inactive)
        };
        found.references.sort_by_key(Reference::rank);
        found
    }

    pub(in crate::graph) fn reference(
        &self,
        file: FileId,
        line: u32,
        kind: ReferenceKind,
        guards: [GuardId; 2],
    ) -> Reference {
        let residual = self.preprocessor.residual(file, &guards);
        Reference {
            file,
            line,
            kind,
            guards,
            residual,
            doubt: None,
            through: None,
            implementation: None,
        }
    }

    /// The calls and references under C's rules, which the call graph knows best.
    fn link_references(&self, subject: &Subject) -> Vec<Reference> {
        let is_c_function = |it: &&Symbol| {
            it.kind == SymbolKind::Function && self.index.head(it.file).dialect.is_some()
        };
        let functions: Vec<FunctionId> =
            subject.symbols.iter().filter(is_c_function).filter_map(Symbol::id).collect();
        if functions.is_empty() {
            return Vec::new();
        }
        let has_plain_c = functions.iter().any(|it| !self.index.head(it.file).has_scope);
        let selection = Selection { name: subject.name.clone(), functions, ..Selection::default() };
        let links = self
            .links_to(&selection, Wanted { lists_inactive: true, ..Wanted::all(Follow::Indirect) })
            .links;
        let is_new = |it: &&Link| has_plain_c || it.resolution.is_none();
        let reference = |link: &Link| Reference {
            kind: if link.kind == LinkKind::Reference {
                ReferenceKind::Reference
            } else {
                ReferenceKind::Call
            },
            doubt: (link.kind == LinkKind::Indirect).then_some(Doubt::Dispatch),
            ..Reference::of(link)
        };
        links.iter().filter(is_new).map(reference).collect()
    }

    fn implementation_references(&self, subject: &Subject) -> Vec<Reference> {
        let of_definition = |&id: &FunctionId| {
            let definition = self.definition(id);
            let reference = self.reference(
                id.file,
                definition.line,
                ReferenceKind::Implementation,
                [definition.guard, 0],
            );
            Reference { implementation: Some(id), ..reference }
        };
        self.implementations(subject)
            .iter()
            .map(of_definition)
            .chain(self.stored_functions(subject))
            .collect()
    }
}

impl Reference {
    pub(super) fn of(link: &Link) -> Self {
        Self {
            file: link.caller.file,
            line: link.line,
            kind: ReferenceKind::Reference,
            guards: link.guards,
            residual: link.residual.clone(),
            doubt: None,
            through: link.macro_name.clone(),
            implementation: None,
        }
    }

    fn rank(&self) -> (u32, bool, Option<Doubt>, ReferenceKind, bool) {
        (self.line, self.residual.is_false(), self.doubt, self.kind, self.through.is_some())
    }
}
