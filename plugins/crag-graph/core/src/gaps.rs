//! The reasons why an answer may be incomplete. Any layer may report a [`Gap`], and the component
//! renders them as notes.
//!
//! A gap that makes a condition unknown is stored inside that condition, as a [`Cond::Unknown`]
//! leaf. It is therefore cached with the condition, and disappears if the other terms decide the
//! result.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use mortise_conditions::Cond;

use crate::memo::Memo;

/// The text of the unknown leaf that stands for every condition while no config is loaded.
pub const UNDECIDED: &str = "undecided";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Includes or response files that were not found, as they are written.
    MissingHeaders(Vec<Rc<str>>),
    /// A name that the compiler defines or not, depending on its target.
    CompilerName(Rc<str>),
    /// An option that this config fragment, or the overrides alone, leave undecided.
    OpenOption { fragment: Option<Rc<str>> },
    /// An option that rests on something that Kconfig's files do not give, such as a devicetree.
    UnknownOption(Rc<str>),
    /// An option that rests on a test of the toolchain, whose result was assumed.
    AssumedOption(Rc<str>),
    /// A build system that is not evaluated chooses the files.
    BuildSystem(Rc<str>),
    /// An include that matches several files, or none on the search path.
    AmbiguousInclude(Rc<str>),
    /// A header that is included with different macros defined, and was evaluated for only one
    /// includer.
    SharedHeader(Rc<str>),
    /// An expression that is not understood, as it is written.
    Unevaluated(Rc<str>),
    /// One of mortise's limits was reached. The text describes it.
    Limit(&'static str),
    /// The name occurs in files that were not parsed. Each path comes with the reason.
    Unread { name: Rc<str>, files: Vec<(String, String)> },
    /// A package's manifest that cannot be parsed, so that imports through it are not followed.
    InvalidManifest(Rc<str>),
    /// Uses that are indexed, but that the answer does not follow.
    Unlinked(Unlinked),
    /// A macro for a constant. Its uses are not calls, and are not indexed.
    ObjectMacro(Rc<str>),
    /// The answer holds only the calls that are written, and no macro was expanded.
    MacroCallsLeftOut,
}

/// Counts of the uses that an answer did not follow as calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unlinked {
    /// Places where a function is used as a value.
    pub references: usize,
    /// Calls through function pointers.
    pub indirect_calls: usize,
    /// Method calls whose receiver's type is not known.
    pub unknown_receivers: usize,
}

impl std::ops::AddAssign for Unlinked {
    fn add_assign(&mut self, other: Self) {
        self.references += other.references;
        self.indirect_calls += other.indirect_calls;
        self.unknown_receivers += other.unknown_receivers;
    }
}

#[derive(Default)]
pub struct Gaps {
    /// Maps the text of each unknown leaf to its cause.
    leaves: Memo<Rc<str>, Gap>,
    reported: RefCell<BTreeSet<Gap>>,
}

impl Gaps {
    pub fn report(&self, gap: Gap) {
        self.reported.borrow_mut().insert(gap);
    }

    /// Removes and returns the gaps that have been reported.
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
            Gap::UnknownOption(name) => format!("is_on({name})"),
            Gap::BuildSystem(name) => format!("chosen_by({name})"),
            Gap::AmbiguousInclude(path) => format!("included({path})"),
            Gap::SharedHeader(path) => format!("other_includer({path})"),
            Gap::Limit(what) => format!("past_limit({what})"),
            other => format!("{other:?}"),
        };
        self.leaf_named(text, gap)
    }

    /// Like [`Gaps::leaf`], but with a given text, so that one gap can have several distinct
    /// leaves.
    pub fn leaf_named(&self, text: String, gap: Gap) -> Cond {
        let text: Rc<str> = text.into();
        self.leaves.set(text.clone(), gap);
        Cond::Unknown(text)
    }
}
