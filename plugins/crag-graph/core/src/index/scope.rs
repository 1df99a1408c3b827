//! The extra records of a file in a language with scopes, which is every language but C.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{GuardId, Text};
use crate::languages::{self, Conventions, Tag};
use crate::ports::outline::DefinitionKind as Kind;

/// The name under which constructors are posted, whatever the language calls them.
pub const CONSTRUCTOR: &str = "()";
/// The name of a module's default export.
pub const DEFAULT: &str = "default";

#[derive(Serialize, Deserialize)]
pub struct Scope {
    pub language: String,
    pub reach: Reach,
    pub has_implicit_self: bool,
    pub ignores_case: bool,
    /// One entry for each of the body's definitions.
    pub details: Vec<Detail>,
    /// The qualifier of each of the body's usages.
    pub qualifiers: Vec<Text>,
    /// The routes that others link to, sorted by their index in the outline.
    pub routes: Vec<(u32, Text)>,
    /// Each type parameter, with the index of its definition, sorted by that.
    pub generics: Vec<(u32, Text)>,
    /// Each mention `@prototype`, with the index of its class, sorted by that.
    pub prototypes: Vec<(u32, Text)>,
    pub imports: Vec<Import>,
}

impl Scope {
    /// Languages of one ecosystem see each other's definitions.
    pub fn tag(&self) -> Tag {
        self.conventions().ecosystem
    }

    pub fn conventions(&self) -> Conventions {
        Conventions::of(&self.language)
    }

    /// Lowers the case of a name if the language ignores case.
    pub fn fold<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.ignores_case { name.to_lowercase().into() } else { name.into() }
    }

    pub fn owner_tag(&self, owner: &str) -> Tag {
        languages::tag(&self.fold(languages::last_part(owner)))
    }

    pub fn detail(&self, definition: u32) -> Detail {
        self.details.get(definition as usize).copied().unwrap_or_default()
    }

    /// A definition, and then the functions around it.
    pub fn outward(&self, definition: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(definition), |&inner| {
            self.detail(inner).within.filter(|&outer| outer < inner)
        })
    }
}

/// Where an unqualified name is looked up. See `reach` in `wit/outline.wit`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    File,
    Directory,
    Workspace,
    Linker,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Function,
    Constructor,
    /// A method that runs when its name is read.
    Getter,
    Variable,
    /// A variable of which only the name is known, or a macro. Calls are resolved without these.
    Datum,
    Class,
    /// It adds members or bases to a class that is declared elsewhere.
    Extension,
    /// The file itself.
    #[default]
    Other,
}

impl Role {
    pub fn of(kind: Kind, signature: &str) -> Self {
        let header = signature.split('(').next().unwrap_or_default();
        let extends =
            || header.split([' ', '<']).take(3).any(|word| matches!(word, "impl" | "extension"));
        // A getter is written `@property def size` or `get size`.
        let marks_getter =
            |word: &str| word == "get" || (word.starts_with('@') && word.ends_with("property"));
        match kind {
            Kind::Method if header.split_whitespace().rev().skip(1).any(marks_getter) => {
                Self::Getter
            }
            Kind::Function | Kind::Method => Self::Function,
            Kind::Constructor => Self::Constructor,
            Kind::Variable => Self::Variable,
            Kind::Class if extends() => Self::Extension,
            Kind::Class => Self::Class,
            Kind::Macro => Self::Datum,
        }
    }

    pub fn is_type(self) -> bool {
        matches!(self, Self::Class | Self::Extension)
    }

    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::Constructor | Self::Getter)
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Detail {
    pub role: Role,
    /// Whether its owner is a type, and not a namespace.
    pub is_member: bool,
    pub within: Option<u32>,
    pub value: Text,
    /// As the mention `@takes` lists them.
    pub parameters: Text,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Import {
    pub path: Text,
    pub name: Text,
    pub alias: Text,
    /// Whether `path` lists the places where a file may be.
    pub is_submodule: bool,
    /// The namespace that it stands in, if each has its own imports.
    pub owner: Text,
    pub within: Option<u32>,
    pub line: u32,
    pub guard: GuardId,
}
