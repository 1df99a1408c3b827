//! What the front end asks of its caller: files, search paths, and what the build defines.

use std::rc::Rc;

use mortise_conditions::{Cases, Cond, Meaning};
use mortise_cpp::{Macro, Symbol};

use crate::{Position, Source};

pub type FileId = u32;

/// The operand of an `#include`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Header {
    pub path: Symbol,
    pub is_quoted: bool,
    /// Whether it is `#include_next`.
    pub is_next: bool,
}

pub struct Include {
    pub includer: FileId,
    pub header: Header,
    pub position: Position,
    /// Whether the directive is certainly executed.
    pub is_certain: bool,
}

pub enum Included {
    File(FileId),
    /// The files that it may mean, each with the condition that it does.
    Guess(Vec<(FileId, Cond)>),
    Nothing,
}

/// What a name means before any `#define` or `#undef` of it.
#[derive(Clone)]
pub enum Initial {
    Undefined,
    Macro(Rc<Macro>),
    /// It depends on something that is not known.
    Open(Rc<Cases>),
}

impl Initial {
    pub fn new(name: Symbol, mut cases: Cases) -> Self {
        cases.retain(|(holds, _)| !holds.is_false());
        let certain = cases.first().filter(|(holds, _)| holds.is_true());
        match certain.and_then(|(_, meaning)| Self::definition(name, meaning)) {
            Some(Some(definition)) => Self::Macro(definition),
            Some(None) => Self::Undefined,
            None => Self::Open(Rc::new(cases)),
        }
    }

    pub(crate) fn has_definition(&self) -> bool {
        let is_known = |(_, meaning): &(Cond, Meaning)| match meaning {
            Meaning::Object(body) => &**body != "?",
            other => matches!(other, Meaning::Function(_)),
        };
        match self {
            Self::Open(cases) => cases.iter().any(is_known),
            other => matches!(other, Self::Macro(_)),
        }
    }

    /// The definition that a meaning gives, which is none if it is undefined. The outer `None` is
    /// for a meaning that is not known, such as the body `?`.
    pub(crate) fn definition(name: Symbol, meaning: &Meaning) -> Option<Option<Rc<Macro>>> {
        let definition = match meaning {
            Meaning::Undefined => return Some(None),
            Meaning::Object(body) if &**body != "?" => Macro::object(name, body),
            Meaning::Function(text) => Macro::parse(name, text.as_bytes(), None),
            _ => return None,
        };
        Some(Some(Rc::new(definition)))
    }
}

/// The build of one translation unit.
pub trait Environment {
    fn source(&self, file: FileId) -> Option<Rc<Source>>;
    fn path(&self, file: FileId) -> Rc<str>;
    /// The files that are read before the first line, as with `-include`.
    fn forced_includes(&self) -> Vec<FileId>;
    fn include(&self, include: &Include) -> Included;
    /// Notes an `#include MACRO` whose operand is not known.
    fn unknown_include(&self, operand: &str, position: Position);

    fn initial(&self, name: Symbol) -> Initial;
    /// The definition that replaces every one in `file`, as an override does in a header.
    fn imposed(&self, name: Symbol, file: FileId) -> Option<Initial>;
    /// Whether [`Environment::imposed`] can apply to this file at all.
    fn may_impose_on(&self, file: FileId) -> bool;
    /// If a header that was not found before `position` may define `name`, a condition for that.
    fn doubt(&self, name: Symbol, position: Position) -> Option<Cond>;
    /// Answers `__has_attribute(x)` and its kin. `__has_include` has its own method.
    fn ask_compiler(&self, operator: &str, operand: &str) -> Option<Cond>;
    fn has_include(&self, includer: FileId, header: Header) -> Option<bool>;

    /// Whether the config gives every option a value.
    fn is_closed(&self) -> bool;
    /// Whether a function of this name is defined anywhere.
    fn is_function(&self, name: Symbol) -> bool;
    /// A condition that is unknown because a limit was reached. Each `key` gives a different one.
    fn past_limit(&self, limit: &'static str, key: usize) -> Cond;
}
