//! The postings of the inverted index. Each type is one kind of record that is looked up by name.

use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::scope::Role;
use super::{DefinitionKind, GuardId, UsageKind};
use crate::languages::Tag;
use crate::paths;

/// [`Posting::IS_SPARSE`], and then 47 bits of a name's hash. With ten million names, one lookup in
/// fourteen million collides.
pub type Key = u64;

pub trait Posting: Serialize + DeserializeOwned + 'static {
    /// Distinguishes the keys of this kind of posting from those of the others.
    const ROLE: u64;
    /// Whether only a search reads it, so that it is stored with the search terms.
    const IS_TERM: bool = matches!(Self::ROLE, Described::ROLE | PathTerm::ROLE | Generated::ROLE);
    /// Whether a tree has few of these. A query looks up thousands of them, so they are sorted apart
    /// from the rest, into few pages.
    const IS_SPARSE: bool = matches!(
        Self::ROLE,
        Defined::ROLE | Alias::ROLE | <InMacro>::ROLE | Pastes::ROLE | Included::ROLE | Named::ROLE
    );

    fn key(name: &str) -> Key {
        // The role is not used as a seed: for short names, XXH3 can cancel a seed against a letter.
        let hash = (xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 17) ^ Self::ROLE;
        Key::from(Self::IS_SPARSE) << 47 | hash
    }
}

/// A function with C linkage, or a macro that uses other names. The key is its name.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Defined {
    pub kind: DefinitionKind,
    pub index: u32,
    pub guard: GuardId,
    pub is_private: bool,
    /// Whether it is a weak symbol, which any other definition overrides.
    pub is_weak: bool,
    /// Whether its header is a macro, so that the compiler may know it by another name.
    pub has_macro_header: bool,
}

/// Another name for a function, as assembly and `__attribute__((alias))` give. It is posted under
/// both names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Alias {
    pub name: Rc<str>,
    pub target: Rc<str>,
    pub guard: GuardId,
}

/// A macro whose body has a word. The key is that word.
#[derive(Clone, Serialize, Deserialize)]
pub struct InMacro<S = Rc<str>> {
    pub name: S,
    pub is_object: bool,
    /// Whether the macro is object-like, and its body is that one word.
    pub is_alias: bool,
    /// Whether the word follows `.` or `->`.
    pub is_member: bool,
    /// Whether the word is outside all braces, as the name of a function that is defined must be.
    pub is_outer: bool,
    pub guard: GuardId,
}

/// A macro that pastes tokens into a name. See [`super::macro_bodies::pattern_keys`] for the key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pastes {
    pub by: InMacro,
    /// The name, with `*` for each parameter.
    pub pattern: Rc<str>,
}

/// A table that stores a function without naming the member. The key is always the empty string.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Positional(pub Used);

/// A use of a name under C's rules. It has enough to count live callers without reading the file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Used {
    pub kind: UsageKind,
    pub line: u32,
    pub guard: GuardId,
    pub within: u32,
    pub within_kind: DefinitionKind,
    pub within_guard: GuardId,
}

/// A place that stores a function in a struct member or a global. The key is the name of that.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stored(pub Used);

/// A `#define` or an `#undef`. The key is the macro's name. In C and its dialects the body is
/// left out, since the preprocessor reads it from the file.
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

/// An `#include`. The key is the included file's name, without its directory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Included {
    /// An index into the includer's `Head::includes`.
    pub index: u32,
}

/// An `#include` of something other than a header. The key is always the empty string.
#[derive(Clone, Serialize, Deserialize)]
pub struct IncludedSource {
    pub file_name: String,
}

/// A file. The key is its name, without its directory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Named;

/// A file that tests a name in a condition. The key is that name.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tested;

/// A definition in a language with scopes. The key is its name, case-folded if the language does
/// so.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Declared {
    pub index: u32,
    pub role: Role,
    pub language: Tag,
    /// The hash of the last part of its owner.
    pub owner: Tag,
    pub is_member: bool,
    pub is_nested: bool,
    pub is_private: bool,
    pub ignores_case: bool,
}

/// A file that uses a name, in a language with scopes. The key is that name.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mentioned {
    pub count: u32,
    pub ecosystem: Tag,
    pub links_with_c: bool,
}

/// A file that has a name in its code. The key is that name. A file of C is not posted for a name
/// that it only calls.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Accessed;

/// A file of C that may declare a type, a member, a global or an enumerator. The key is its name.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct MayDeclare;

/// An HTTP route, such as `GET /ping`. The key is always the empty string.
#[derive(Clone, Serialize, Deserialize)]
pub struct Routed {
    pub route: Rc<str>,
    pub line: u32,
    pub guard: GuardId,
}

/// An alias that an import or an assignment creates. The key is the original name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Aliased {
    pub alias: Rc<str>,
}

impl Aliased {
    /// The name that stands for a module's default export.
    pub fn default_of(module: &str) -> String {
        format!("default {}", paths::file_name(module))
    }
}

/// A subclass. The key is the name of a base class.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extends {
    pub index: u32,
}

/// A file of a module. It is posted under both the module's path and the last part of that.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Module {
    pub ecosystem: Tag,
}

impl Module {
    pub fn by_last_part(module: &str) -> String {
        format!("/{}", paths::file_name(module))
    }
}

/// A function or a type that contains a search term. The key is the term.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Described {
    pub index: u32,
    /// The low four bits mark the fields that have the term, and the high four hold the prior
    /// score.
    pub marks: u8,
}

/// A file whose path contains a search term. The key is the term.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PathTerm;

/// A file that starts with a generator's notice. The key is always the empty string.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Generated;

/// A word in a file that was not parsed. The key is the word in lower case. The value hashes the
/// exact spelling, so that one lookup serves both case-sensitive and case-insensitive languages.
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
    Positional = 4,
    MacroEvent = 5,
    Included = 6,
    IncludedSource = 7,
    Named = 8,
    Tested = 9,
    InMacro = 12,
    Pastes = 13,
    Alias = 14,
    Declared = 32,
    Mentioned = 33,
    Aliased = 34,
    Extends = 35,
    Module = 36,
    Accessed = 37,
    MayDeclare = 38,
    Routed = 39,
    Occurs = 64,
    Described = 10,
    PathTerm = 11,
    Generated = 15
);
