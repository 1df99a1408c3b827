//! What an expression may be, as far as resolving names goes.

use std::rc::Rc;

use super::{Id, Name, gather};
use crate::index::FileId;
use crate::languages::Tag;

/// Type arguments that are nested deeper than this are dropped.
const MAX_NESTING: usize = 6;

/// For each type argument, the values that it may stand for. A missing one is unknown.
pub type Arguments = Rc<[Vec<Value>]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Value {
    Function(Id),
    Type(Id),
    /// An alias that has type parameters.
    Alias(Id),
    /// A variable itself, which only a naming resolver gives.
    Variable(Id),
    /// An instance of this class or of a subclass.
    Instance(Id, Arguments),
    /// The base classes of this class, as in `super`.
    Super(Id),
    /// The files of an ecosystem that have this path, without an extension.
    Module(Tag, Name),
    /// The definitions in one file that have this owner. An empty owner is the top level.
    Local(FileId, Name),
    /// The definitions in any file of a language that have this owner. There may be none.
    Global(Tag, Name),
    /// Something from outside the tree.
    Outside(Tag, Name),
    /// An instance of a type from outside the tree.
    Foreign(Tag, Name, Arguments),
    /// An instance of a type parameter, with the place of that and the link to its bound.
    Generic(Name, Id, Name),
    /// Whatever is passed for a function's parameter at this position.
    Argument(Id, u32),
    /// A closure without a name: its place, the link to its result, and its number of parameters.
    Closure(Id, Name, u32),
    /// An instance of a function type: its result, and then its parameters.
    Signature(Arguments),
    /// A list, a map or an object: its place, its type's name, and its entries.
    Literal(Id, Name, Name),
    /// What a library made, of a type that is not known but is none of the tree's.
    External,
    Unknown,
}

pub fn no_arguments() -> Arguments {
    Rc::default()
}

impl Value {
    pub fn instance(class: Id) -> Self {
        Self::Instance(class, no_arguments())
    }

    pub fn as_type(&self) -> Option<Id> {
        if let Self::Type(class) = self { Some(*class) } else { None }
    }

    pub fn arguments(&self) -> &[Vec<Self>] {
        match self {
            Self::Instance(_, all) | Self::Foreign(_, _, all) | Self::Signature(all) => all,
            _ => &[],
        }
    }

    pub fn argument(&self, position: usize) -> Vec<Self> {
        self.arguments()
            .get(position)
            .filter(|it| !it.is_empty())
            .cloned()
            .unwrap_or(vec![Self::Unknown])
    }

    pub fn with_arguments(&self, arguments: impl IntoIterator<Item = Vec<Self>>) -> Self {
        let mut all: Arguments = arguments.into_iter().collect();
        if all.iter().flatten().any(|it| it.nesting() >= MAX_NESTING) {
            all = no_arguments();
        }
        match self {
            Self::Instance(class, _) => Self::Instance(*class, all),
            Self::Foreign(language, path, _) => Self::Foreign(*language, path.clone(), all),
            Self::Signature(_) => Self::Signature(all),
            other => other.clone(),
        }
    }

    fn nesting(&self) -> usize {
        self.arguments().iter().flatten().map(|it| it.nesting() + 1).max().unwrap_or(0)
    }

    /// Whether it, or any of its type arguments at any depth, passes the test.
    pub fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.arguments().iter().flatten().any(|it| it.has(test))
    }

    /// Whether it depends on how a function is called, or on a type's arguments.
    pub fn is_open(&self) -> bool {
        self.has(&|it| matches!(it, Self::Generic(..) | Self::Argument(..)))
    }

    /// Whether a library that is given it could return something of the tree's.
    pub fn may_be_ours(&self) -> bool {
        self.has(&|it| {
            matches!(
                it,
                Self::Function(_)
                    | Self::Type(_)
                    | Self::Instance(..)
                    | Self::Generic(..)
                    | Self::Closure(..)
                    | Self::Literal(..)
            )
        })
    }
}

/// Replaces the values, at any depth, for which `replacement` has others.
pub fn replaced(
    values: &[Value],
    replacement: &impl Fn(&Value) -> Option<Vec<Value>>,
) -> Vec<Value> {
    gather(values, |value| {
        replacement(value).unwrap_or_else(|| match value.is_open() {
            true => vec![
                value.with_arguments(value.arguments().iter().map(|it| replaced(it, replacement))),
            ],
            false => vec![value.clone()],
        })
    })
}
