//! What an answer could not see. Any layer may report a [`Gap`], and `tools::notes` renders them.
//!
//! A gap that makes a condition unknown travels inside that condition, as a [`Cond::Unknown`] leaf.
//! So it is cached with the condition, and it vanishes if the rest decides the outcome anyway.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use mortise_conditions::Cond;

use crate::memo::Memo;

/// The leaf of every open condition while no config is loaded.
pub const UNDECIDED: &str = "undecided";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Includes or response files that were not found, as they are written.
    MissingHeaders(Vec<Rc<str>>),
    /// A name that the compiler defines or not, depending on its target.
    CompilerName(Rc<str>),
    /// An option that this fragment, or the overrides alone, leave open.
    OpenOption { fragment: Option<Rc<str>> },
    /// A build system that is not evaluated chooses the files.
    BuildSystem(Rc<str>),
    /// An include that fits several files, or none on the search path.
    AmbiguousInclude(Rc<str>),
    /// A file that is included under several sets of macros, and was read under one.
    SharedHeader(Rc<str>),
    /// An expression that is not understood, as it is written.
    Unevaluated(Rc<str>),
    /// A limit of ours, described in a phrase.
    Limit(&'static str),
    /// A name, and the unread files that it occurs in, each with the reason.
    Unread { name: Rc<str>, files: Vec<(String, String)> },
    /// Uses that are known, and that the answer does not follow.
    HeldBack(HeldBack),
    /// A macro without parameters, of which only the uses that are written as calls are indexed.
    ObjectMacro(Rc<str>),
    /// A macro that names the function, and that no indexed code uses.
    UnusedMacro(Rc<str>),
    /// The answer holds direct calls only, and there are calls inside macros.
    MacroCallsLeftOut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct HeldBack {
    /// Places where a function is used as a value.
    pub references: usize,
    /// Calls through function pointers.
    pub indirect_calls: usize,
    /// Method calls whose receiver's type is not known.
    pub unknown_receivers: usize,
}

impl std::ops::AddAssign for HeldBack {
    fn add_assign(&mut self, other: Self) {
        self.references += other.references;
        self.indirect_calls += other.indirect_calls;
        self.unknown_receivers += other.unknown_receivers;
    }
}

#[derive(Default)]
pub struct Gaps {
    /// What each leaf stands for, by its text.
    leaves: Memo<Rc<str>, Gap>,
    reported: RefCell<BTreeSet<Gap>>,
}

impl Gaps {
    pub fn report(&self, gap: Gap) {
        self.reported.borrow_mut().insert(gap);
    }

    /// The gaps that were reported since the last time.
    pub fn take(&self) -> BTreeSet<Gap> {
        self.reported.take()
    }

    /// Returns the gap that an unknown leaf of a condition stands for.
    pub(crate) fn cause_of(&self, leaf: &str) -> Option<Gap> {
        self.leaves.get(leaf)
    }

    /// A condition that is unknown because of `gap`.
    pub fn leaf(&self, gap: Gap) -> Cond {
        let text = match &gap {
            Gap::MissingHeaders(headers) => format!("defined_by({})", headers.join(", ")),
            Gap::CompilerName(name) => format!("predefined({name})"),
            Gap::BuildSystem(name) => format!("chosen_by({name})"),
            Gap::AmbiguousInclude(path) => format!("included({path})"),
            Gap::SharedHeader(path) => format!("other_includer({path})"),
            Gap::Limit(what) => format!("past_limit({what})"),
            other => format!("{other:?}"),
        };
        self.leaf_named(text, gap)
    }

    /// As [`Gaps::leaf`], for a gap that leaves several things unknown.
    pub fn leaf_named(&self, text: String, gap: Gap) -> Cond {
        let text: Rc<str> = text.into();
        self.leaves.set(text.clone(), gap);
        Cond::Unknown(text)
    }
}
