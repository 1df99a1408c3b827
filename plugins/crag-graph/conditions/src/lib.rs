//! Build conditions, such as `IS_ENABLED(CONFIG_A) && CONFIG_N > 8`.
//!
//! [`Cond::resolve`] is the only evaluator. It substitutes the names that are known, and
//! simplifies. A complete config gives `True` or `False`, and a partial one gives a residual
//! condition.

mod arithmetic;
mod expansion;
mod parse;
mod print;
mod resolve;
mod simplify;
mod solve;
mod tokens;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use arithmetic::{character_code, holds, integer};
pub use expansion::is_compiler_query;
pub use resolve::{Cases, Meaning, Names};
pub use solve::{Solution, Value, is_satisfiable, solve};

/// A boolean expression with its negations pushed down to the leaves.
///
/// Build one with [`Cond::is`], [`Cond::all`], [`Cond::any`] and [`Cond::negated`], which simplify.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cond {
    True,
    False,
    /// The name is in one of these states.
    Is(Rc<str>, States),
    /// An integer expression that is not zero. Strings may be compared with `==` and `!=`.
    Test(Rc<str>),
    /// The source text of something that no config can decide.
    Unknown(Rc<str>),
    /// A test in ordinary code, such as `if (X)`. Its names may be variables, so it is false only
    /// if it is provably the constant 0.
    AtRunTime(Rc<Cond>),
    Not(Rc<Cond>),
    All(Rc<[Cond]>),
    Any(Rc<[Cond]>),
}

/// A set of the four states that a name can be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct States(u8);

impl States {
    pub const NONE: Self = Self(0);
    /// Not defined: Kconfig's `n`.
    pub const OFF: Self = Self(1);
    /// Not defined, while `NAME_MODULE` is: Kconfig's `m`.
    pub const MODULE: Self = Self(2);
    /// Defined as 1: Kconfig's `y`.
    pub const ONE: Self = Self(4);
    /// Defined as anything else.
    pub const OTHER: Self = Self(8);

    /// The states in which `#ifdef` holds.
    pub const DEFINED: Self = Self::ONE.union(Self::OTHER);
    /// The states in which `IS_ENABLED` holds.
    pub const ENABLED: Self = Self::ONE.union(Self::MODULE);
    /// Make's `ifdef`, which also holds for a module.
    pub const SET: Self = Self::OFF.complement();
    pub const ANY: Self = Self(15);

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn complement(self) -> Self {
        Self(!self.0 & 15)
    }

    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl From<bool> for Cond {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

impl Cond {
    pub fn is_true(&self) -> bool {
        matches!(self, Self::True)
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::False)
    }

    /// The parts that must all hold.
    pub fn conjuncts(&self) -> &[Cond] {
        match self {
            Self::True => &[],
            Self::All(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    /// Visits each name that the condition tests, perhaps more than once.
    pub fn each_name(&self, visit: &mut impl FnMut(&str)) {
        self.each_leaf(&mut |leaf| match leaf {
            Self::Is(name, _) => visit(name),
            Self::Test(text) => tokens::split(text)
                .into_iter()
                .filter(|token| tokens::is_name(token) && parse::states_of(token).is_none())
                .for_each(&mut *visit),
            _ => {}
        });
    }

    /// Visits each test that the condition is made of, without its negation.
    pub fn each_leaf(&self, visit: &mut impl FnMut(&Cond)) {
        match self {
            Self::AtRunTime(inner) | Self::Not(inner) => inner.each_leaf(visit),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|p| p.each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    /// The conjuncts that simply require one value, as `(name, value)` pairs in config syntax.
    pub fn requirements(&self) -> Vec<(String, String)> {
        self.conjuncts().iter().filter_map(requirement).collect()
    }
}

fn requirement(cond: &Cond) -> Option<(String, String)> {
    let (name, value) = match cond {
        Cond::Is(_, states) if states.contains(States::OFF.union(States::ONE)) => return None,
        Cond::Is(name, states) if states.contains(States::OFF) => (&**name, "n"),
        Cond::Is(name, states) if states.contains(States::ONE) => (&**name, "y"),
        Cond::Is(name, States::MODULE) => (&**name, "m"),
        Cond::Test(text) => match *tokens::split(text) {
            [name] => (name, "y"),
            [name, "==", value] if !tokens::is_name(value) => (name, value),
            _ => return None,
        },
        Cond::Not(inner) => match &**inner {
            Cond::Test(name) if tokens::split(name).len() == 1 => (&**name, "n"),
            _ => return None,
        },
        Cond::AtRunTime(inner) => return requirement(inner),
        _ => return None,
    };
    tokens::is_name(name).then(|| (name.to_owned(), value.to_owned()))
}
