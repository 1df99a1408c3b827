//! What a name means in a language with scopes, imports and types: every language but C.
//!
//! A grammar gives each use of a name a route to its receiver. `routes` follows that to a
//! [`Value`], with `names`, `modules` and `types` for the steps. `guesses` is for what is left.

mod guesses;
mod links;
mod meaning;
mod modules;
mod names;
mod routes;
mod symbols;
mod types;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::{CallGraph, FunctionId};
use crate::gaps::Gap;
use crate::index::FileId;
use crate::index::packages::Root;
use crate::index::postings::Declared;
use crate::languages::Tag;
use crate::memo::Memo;
pub use meaning::{Certainty, Meaning};
use symbols::Symbols;

/// One question leads to others at most this deep.
const MAX_DEPTH: u32 = 48;
const MAX_ANSWERS: usize = 300_000;
const MAX_SYMBOL_TABLES: usize = 2048;

type Name = Rc<str>;
/// Any definition, and not only a function's.
type Id = FunctionId;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Value {
    Function(Id),
    Type(Id),
    /// Of this class or of one that extends it.
    Instance(Id),
    /// What this class inherits.
    Super(Id),
    /// The files of an ecosystem that have this path, without an extension.
    Module(Tag, Name),
    /// What a file defines with this owner. Its top level, if that is empty.
    Local(FileId, Name),
    /// What any file of a language defines with this owner, which may be nothing.
    Global(Tag, Name),
    /// Something from outside the tree.
    Outside(Tag, Name),
    /// An instance of a type from outside the tree.
    Foreign(Tag, Name),
    Unknown,
}

impl Value {
    fn as_type(&self) -> Option<Id> {
        if let Self::Type(class) = self { Some(*class) } else { None }
    }
}

/// A definition, as the place from which names are looked up.
type Site = Id;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    Held(Id),
    Imported(FileId, u32),
    Starred(FileId, Name),
    Anywhere { from: FileId, namespace: Name, name: Name },
    Member(Value, Name),
    ClassOf(Id),
    Ancestors(Id),
    Descendants(Id),
}

/// An answer that rests on no question that is still open.
const SETTLED: u32 = u32::MAX;

#[derive(Default)]
pub struct Memos {
    /// Each with the depth of the outermost open question that it rests on, and whether
    /// [`MAX_DEPTH`] cut it short.
    answers: Memo<Question, (Vec<Value>, u32, bool)>,
    is_cut_short: Cell<bool>,
    provisional: RefCell<Vec<Question>>,
    depth: Cell<u32>,
    rests_on: Cell<u32>,
    symbols: Memo<FileId, Rc<Symbols>>,
    namesakes: Memo<(Tag, Name), Rc<[guesses::Namesake]>>,
    roots: OnceCell<Vec<Root>>,
}

#[derive(Clone, Copy)]
struct Resolver<'v> {
    graph: &'v CallGraph,
}

impl Resolver<'_> {
    /// A question that leads back to itself gets no values there. Whatever was worked out from
    /// that is forgotten once the circle closes, so no answer depends on what was asked before.
    fn ask(self, question: Question, answer: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
        let Memos { answers, provisional, depth, rests_on, is_cut_short, .. } = &self.graph.scoped;
        let own_depth = depth.get();
        if own_depth == 0 {
            answers.limit(MAX_ANSWERS);
        }
        let too_deep = || (own_depth == MAX_DEPTH).then(|| (Vec::new(), 0, true));
        if let Some((values, open, was_cut_short)) = answers.get(&question).or_else(too_deep) {
            if was_cut_short {
                is_cut_short.set(true);
                let limit = "a name leads through more than 48 imports, aliases or base classes";
                self.graph.index.gaps.report(Gap::Limit(limit));
            }
            rests_on.set(rests_on.get().min(open));
            return values;
        }
        answers.set(question.clone(), (Vec::new(), own_depth, false));
        let outer_is_cut_short = is_cut_short.replace(false);
        let (outer, earlier) = (rests_on.replace(SETTLED), provisional.borrow().len());
        depth.set(own_depth + 1);
        let values = answer();
        depth.set(own_depth);
        let open = Some(rests_on.get()).filter(|&open| open < own_depth).unwrap_or(SETTLED);
        if open == SETTLED {
            provisional.borrow_mut().drain(earlier..).for_each(|inner| answers.remove(&inner));
        } else {
            provisional.borrow_mut().push(question.clone());
        }
        rests_on.set(outer.min(open));
        let was_cut_short = is_cut_short.replace(outer_is_cut_short || is_cut_short.get());
        answers.set(question, (values, open, was_cut_short)).0
    }

    fn symbols(self, file: FileId) -> Rc<Symbols> {
        let symbols = &self.graph.scoped.symbols;
        symbols.limit(MAX_SYMBOL_TABLES);
        symbols.get_or(file, || Rc::new(Symbols::new(file, self.graph.index.body(file))))
    }

    /// The definitions of a name in one language that pass a test.
    fn declared(self, language: Tag, name: &str, is_wanted: impl Fn(&Declared) -> bool) -> Vec<Id> {
        let postings = self.graph.index.postings::<Declared>(name);
        let wanted = postings.iter().filter(|(_, it)| it.language == language && is_wanted(it));
        self.in_order(wanted.map(|&(file, Declared { index, .. })| Id { file, index }).collect())
    }

    /// Postings come in the order in which files happened to be read.
    fn in_order(self, mut definitions: Vec<Id>) -> Vec<Id> {
        if definitions.len() > 1 {
            definitions.sort_by_cached_key(|id| (self.graph.index.path(id.file), id.index));
        }
        definitions
    }
}

/// All that `each` gives, once each and in order. What is unknown adds nothing to what is known.
fn gather<T>(items: impl IntoIterator<Item = T>, each: impl FnMut(T) -> Vec<Value>) -> Vec<Value> {
    let mut values: Vec<Value> = items.into_iter().flat_map(each).collect();
    if values.len() > 1 {
        let mut seen = rustc_hash::FxHashSet::default();
        values.retain(|value| seen.insert(value.clone()));
    }
    if values.len() > 1 {
        values.retain(|value| *value != Value::Unknown);
    }
    values
}

/// `first`, then `next` of that, and so on, until it ends or comes round again.
fn chain<T: Copy + Eq + std::hash::Hash>(
    first: Option<T>,
    next: impl Fn(T) -> Option<T>,
) -> impl Iterator<Item = T> {
    let mut seen = rustc_hash::FxHashSet::default();
    std::iter::successors(first, move |&item| next(item)).take_while(move |&item| seen.insert(item))
}

/// The first that is not empty.
fn or_else<T>(first: Vec<T>, second: impl FnOnce() -> Vec<T>) -> Vec<T> {
    if first.is_empty() { second() } else { first }
}

/// Keeps the items that pass, unless none does.
fn prefer<T>(items: &mut Vec<T>, is_better: impl Fn(&T) -> bool) {
    if items.len() > 1 && items.iter().any(&is_better) {
        items.retain(is_better);
    }
}

/// Keeps the items of the highest rank.
fn keep_best<T, R: Ord>(items: &mut Vec<T>, rank: impl Fn(&T) -> R) {
    if items.len() > 1 {
        let best = items.iter().map(&rank).max();
        items.retain(|item| Some(rank(item)) == best);
    }
}
