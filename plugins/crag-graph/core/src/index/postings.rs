//! What can be looked up by name. Each kind of posting is a record and the role of its key.

use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::scope::Role;
use super::{DefinitionKind, GuardId, UsageKind};
use crate::languages::Tag;
use crate::paths;

/// 48 bits of a hash. Among ten million names, one look-up in thirty million meets another's.
pub type Key = u64;

pub trait Posting: Serialize + DeserializeOwned + 'static {
    /// Sets its keys apart from those of other kinds.
    const ROLE: u64;

    fn key(name: &str) -> Key {
        // Not as a seed: for short names, XXH3 lets another seed cancel against another letter.
        (xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 16) ^ Self::ROLE
    }
}

/// A function that C can call, or a macro that is more than a constant; by its name.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Defined {
    pub kind: DefinitionKind,
    pub index: u32,
    pub guard: GuardId,
    pub is_private: bool,
    /// It gives way to any other definition.
    pub is_weak: bool,
}

/// A use of a name under C's rules. It holds all that counting live callers needs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Used {
    pub kind: UsageKind,
    pub line: u32,
    pub guard: GuardId,
    pub within: u32,
    pub within_kind: DefinitionKind,
    pub within_guard: GuardId,
}

/// A name that is stored in a member; by the member's name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stored {
    pub name: Rc<str>,
    pub guard: GuardId,
}

/// The member in which a name is stored; by that name.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredIn {
    pub member: Rc<str>,
    pub guard: GuardId,
}

/// A `#define` or `#undef`; by the macro's name. Written with a borrowed body.
#[derive(Clone, Serialize, Deserialize)]
pub struct MacroEvent<S = Rc<str>> {
    pub change: MacroChange<S>,
    pub line: u32,
    pub guard: GuardId,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MacroChange<S = Rc<str>> {
    Object(S),
    Function(S),
    Undefine,
}

/// An `#include`; by the file name that it ends with.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Included {
    /// An index into the includer's `Head::includes`.
    pub index: u32,
}

/// An `#include` of something other than a header; all under the empty name.
#[derive(Clone, Serialize, Deserialize)]
pub struct IncludedSource {
    pub file_name: String,
}

/// A file; by its name without the directory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Named;

/// A file with a condition that tests a name; by that name.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tested;

/// A definition in a file with a scope; by its name as that scope folds it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Declared {
    pub index: u32,
    pub role: Role,
    pub language: Tag,
    /// Of the last part of its owner.
    pub owner: Tag,
    pub is_member: bool,
    pub is_nested: bool,
    pub is_private: bool,
    pub ignores_case: bool,
}

/// A file with a scope that uses a name; by that name.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mentioned {
    pub count: u32,
    pub ecosystem: Tag,
    pub links_with_c: bool,
}

/// Another name that a file gives to something; by the first name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Aliased {
    pub alias: Rc<str>,
}

impl Aliased {
    /// Stands for a module's default export.
    pub fn default_of(module: &str) -> String {
        format!("default {}", paths::file_name(module))
    }
}

/// A class; by the name of each of its bases.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extends {
    pub index: u32,
}

/// A file of a module; by the module's path, and by its last part.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Module {
    pub ecosystem: Tag,
}

impl Module {
    pub fn by_last_part(module: &str) -> String {
        format!("/{}", paths::file_name(module))
    }
}

/// A function or type that a search term describes; by the term.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Described {
    pub index: u32,
    /// A bit for each field that has the term, below four for the function's standing.
    pub marks: u8,
}

/// A file whose path holds a search term; by the term.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PathTerm;

/// A word in a file that has no outline; by the word in lower case. It holds a hash of the word
/// as it is spelt, so that one look-up serves languages that ignore case and those that do not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Occurs(u8);

impl Occurs {
    pub const IN_ANY_CASE: Self = Self(0);

    pub fn of(word: &str) -> (Key, Self) {
        let lower = word.to_lowercase();
        let hash = xxhash_rust::xxh3::xxh3_64(word.as_bytes()) as u8;
        (Self::key(&lower), Self(if lower == word { 1 } else { hash.max(2) }))
    }
}

macro_rules! roles {
    ($($posting:ty = $role:literal),*) => {
        $(impl Posting for $posting { const ROLE: u64 = $role; })*
    };
}

roles!(
    Defined = 1,
    Used = 2,
    Stored = 3,
    StoredIn = 4,
    MacroEvent = 5,
    Included = 6,
    IncludedSource = 7,
    Named = 8,
    Tested = 9,
    Declared = 32,
    Mentioned = 33,
    Aliased = 34,
    Extends = 35,
    Module = 36,
    Occurs = 64,
    Described = 10,
    PathTerm = 11
);
