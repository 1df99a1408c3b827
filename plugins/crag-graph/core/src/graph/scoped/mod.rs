//! Resolves names in languages with scopes, imports and types, which is every language but C.
//!
//! A grammar describes each receiver as a route, such as `@self.pool.get()`. `routes` evaluates
//! that to a [`Value`], using `names`, `modules` and `types` for its names, `calls` for its calls and
//! `elements` for its other steps. `guesses` handles the rest.

mod calls;
mod denotation;
mod elements;
mod flow;
mod foreign;
mod generics;
mod guesses;
mod library;
mod links;
mod modules;
mod names;
mod overloads;
mod prototypes;
mod resolution;
mod routes;
mod symbols;
mod types;
mod value;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{CallGraph, FunctionId};
use crate::gaps::Gap;
use crate::index::FileId;

use crate::index::postings::Declared;
use crate::index::scope::{Detail, Role};
use crate::languages::Tag;
use crate::memo::Memo;
pub use denotation::Denotation;
pub use resolution::{Certainty, Resolution};
use symbols::Symbols;
use value::Value;

/// The deepest that subqueries may nest.
const MAX_DEPTH: u32 = 80;
const MAX_ANSWERS: usize = 300_000;
const MAX_SYMBOL_TABLES: usize = 2048;

type Name = Rc<str>;
/// Identifies any definition, not only a function.
type Id = FunctionId;

/// The definition that encloses a use, from which names are looked up.
type Enclosing = Id;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subquery {
    ValueOf(Id),
    Route(Enclosing, u32),
    Passed(Id, u32),
    Bases(Id),
    Imported(FileId, u32),
    Starred(FileId, Name, Name),
    Anywhere { from: FileId, namespace: Name, name: Name },
    Member(Value, Name),
    ClassOf(Id),
    Ancestors(Id),
    Descendants(Id),
    Implementers(Id),
}

/// A subquery, whether it is naming, and the hops that are left.
type Key = (Subquery, bool, u8);

/// Marks a result that depends on no subquery that is still running.
const SETTLED: u32 = u32::MAX;

#[derive(Default)]
pub struct Caches {
    /// Each result, with the depth of the outermost running subquery that it depends on, and
    /// whether it hit [`MAX_DEPTH`].
    answers: Memo<Key, (Vec<Value>, u32, bool)>,
    hit_limit: Cell<bool>,
    provisional: RefCell<Vec<Key>>,
    depth: Cell<u32>,
    depends_on: Cell<u32>,
    symbols: Memo<FileId, Rc<Symbols>>,
    same_name: Memo<(Tag, Name), Rc<[guesses::Method]>>,

    call_sites: Memo<Id, Rc<[flow::Site]>>,
    value_calls: Memo<Tag, Rc<links::ValueCalls>>,
    /// These are kept only within one answer, since resolving a call may report a gap.
    resolutions: Memo<flow::Site, Rc<Resolution>>,
    keeps_resolutions: Cell<bool>,
}

#[derive(Clone, Copy)]
struct Resolver<'v> {
    graph: &'v CallGraph,
    /// Whether a variable stands for itself, and not for what it holds.
    is_naming: bool,
    /// Through how many more calls an argument is followed.
    hops: u8,
}

impl Resolver<'_> {
    /// Runs a subquery, or returns its cached result. A cycle yields no values where it recurses.
    /// Results computed from that are dropped when the cycle closes, so none depends on the order
    /// of queries.
    fn memoized(self, subquery: Subquery, answer: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
        let Caches { answers, provisional, depth, depends_on, hit_limit, .. } = &self.graph.scoped;
        let is_structure = matches!(
            subquery,
            Subquery::ClassOf(_)
                | Subquery::Bases(_)
                | Subquery::Ancestors(_)
                | Subquery::Descendants(_)
                | Subquery::Implementers(_)
        );
        let subquery = (subquery, self.is_naming, if is_structure { 0 } else { self.hops });
        let own_depth = depth.get();
        if own_depth == 0 {
            answers.limit(MAX_ANSWERS);
        }
        let too_deep = || (own_depth == MAX_DEPTH).then(|| (Vec::new(), 0, true));
        if let Some((values, open, had_hit_limit)) = answers.get(&subquery).or_else(too_deep) {
            if had_hit_limit {
                hit_limit.set(true);
                let limit = "a name leads through more than 80 imports, variables or base classes";
                self.graph.index.gaps.report(Gap::Limit(limit));
            }
            depends_on.set(depends_on.get().min(open));
            return values;
        }
        answers.set(subquery.clone(), (Vec::new(), own_depth, false));
        let outer_hit_limit = hit_limit.replace(false);
        let (outer, earlier) = (depends_on.replace(SETTLED), provisional.borrow().len());
        depth.set(own_depth + 1);
        let values = answer();
        depth.set(own_depth);
        let open = Some(depends_on.get()).filter(|&open| open < own_depth).unwrap_or(SETTLED);
        if open == SETTLED {
            provisional.borrow_mut().drain(earlier..).for_each(|inner| answers.remove(&inner));
        } else {
            provisional.borrow_mut().push(subquery.clone());
        }
        depends_on.set(outer.min(open));
        let had_hit_limit = hit_limit.replace(outer_hit_limit || hit_limit.get());
        answers.set(subquery, (values, open, had_hit_limit)).0
    }

    fn symbols(self, file: FileId) -> Rc<Symbols> {
        let symbols = &self.graph.scoped.symbols;
        symbols.limit(MAX_SYMBOL_TABLES);
        symbols.get_or(file, || Rc::new(Symbols::new(file, self.graph.index.body(file))))
    }

    fn detail(self, id: Id) -> Detail {
        self.symbols(id.file).detail(id)
    }

    fn sees(self, role: Role) -> bool {
        self.is_naming || role != Role::Datum
    }

    /// The steps on the way to a name need values.
    fn for_values(self) -> Self {
        Self { is_naming: false, ..self }
    }

    fn naming(self) -> Self {
        Self { is_naming: true, ..self }
    }

    /// The hierarchy of classes does not depend on what calls pass.
    fn without_flow(self) -> Self {
        Self { hops: 0, is_naming: false, ..self }
    }

    /// The definitions of a name in one language that pass a test.
    fn declared(self, language: Tag, name: &str, is_wanted: impl Fn(&Declared) -> bool) -> Vec<Id> {
        let postings = self.graph.index.postings::<Declared>(name);
        let wanted = postings
            .iter()
            .filter(|(_, it)| it.language == language && self.sees(it.role) && is_wanted(it));
        self.in_order(wanted.map(|&(file, Declared { index, .. })| Id { file, index }).collect())
    }

    /// Sorts by path, since postings are in the arbitrary order in which files were indexed.
    fn in_order(self, mut definitions: Vec<Id>) -> Vec<Id> {
        if definitions.len() > 1 {
            definitions.sort_by_cached_key(|id| (self.graph.index.path(id.file), id.index));
        }
        definitions
    }
}

/// Flat-maps and removes duplicates. [`Value::Unknown`] is dropped if any other value is found.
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

/// Iterates from `first` through `next`, and stops at the end or at a cycle.
fn chain<T: Copy + Eq + std::hash::Hash>(
    first: Option<T>,
    next: impl Fn(T) -> Option<T>,
) -> impl Iterator<Item = T> {
    let mut seen = rustc_hash::FxHashSet::default();
    std::iter::successors(first, move |&item| next(item)).take_while(move |&item| seen.insert(item))
}

/// Returns `first`, or calls `second` if it is empty.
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
