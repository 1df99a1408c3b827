//! An outline: what one source file defines and uses, and under which conditions.
//!
//! `wit/outline.wit` specifies each field. These records have the same sizes as the generated ones,
//! so a list is converted in its own allocation.

/// An index into [`Outline::texts`]. 0 is the empty string.
pub type TextId = u32;
/// A 1-based index into [`Outline::guards`]. 0 means unconditional.
pub type GuardId = u32;
/// A 1-based index into [`Outline::definitions`]. 0 means the file itself.
pub type DefinitionId = u32;

pub struct Outline {
    /// `None` for C, which has one namespace and no methods.
    pub scoping: Option<Scoping>,
    /// All of the outline's strings, joined by NUL.
    pub strings: String,
    pub guards: Vec<Guard>,
    pub regions: Vec<Region>,
    pub definitions: Vec<Definition>,
    pub usages: Vec<Usage>,
    /// The usages without a name, which serve the search for references.
    pub mentions: Vec<Usage>,
    pub dependencies: Vec<Dependency>,
    pub macros: Vec<MacroEvent>,
}

impl Outline {
    /// Splits the strings into a table that a [`TextId`] indexes.
    pub fn texts(&self) -> Vec<&str> {
        split(&self.strings, 0).collect()
    }
}

/// Like [`str::split`] at an ASCII byte, but several times as fast.
pub fn split(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(separator, text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// How the names in a file find their definitions.
#[derive(Clone, Copy)]
pub struct Scoping {
    pub reach: Reach,
    /// Whether a bare name in a method may be a member of the method's type.
    pub has_implicit_self: bool,
    pub ignores_case: bool,
}

/// Where a bare name is looked up when the file neither defines nor imports it.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    File,
    Directory,
    Workspace,
    Linker,
}

/// A condition on code. It holds if both its own expression and its parent hold.
pub struct Guard {
    pub kind: GuardKind,
    pub parent: GuardId,
    pub expression: TextId,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GuardKind {
    /// A preprocessor conditional, such as `#if`.
    Directive,
    /// A branch on a constant in ordinary code, such as `if (IS_ENABLED(X))`.
    Branch,
}

/// Whole lines that are compiled only if a guard holds.
pub struct Region {
    pub guard: GuardId,
    pub first_line: u32,
    pub last_line: u32,
}

pub struct Definition {
    pub kind: DefinitionKind,
    pub name: TextId,
    /// The enclosing type or namespace, with `.` between its parts.
    pub owner: TextId,
    /// The enclosing function.
    pub within: DefinitionId,
    /// A variable's value, a function's result or a class's bases, as a route like `db.Pool()`.
    pub value: TextId,
    pub signature: TextId,
    pub comment: TextId,
    /// Whether it has internal linkage, like C's `static`.
    pub is_private: bool,
    /// The line of the name.
    pub line: u32,
    pub first_line: u32,
    pub last_line: u32,
    pub guard: GuardId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DefinitionKind {
    Function,
    Method,
    Constructor,
    Macro,
    Variable,
    Class,
}

pub struct Usage {
    pub kind: UsageKind,
    pub name: TextId,
    /// The route to the receiver. In C, it is the struct member that a reference is stored in.
    pub qualifier: TextId,
    pub within: DefinitionId,
    pub line: u32,
    pub guard: GuardId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum UsageKind {
    Call,
    MemberCall,
    /// Written like a call, in a position where only a macro can be.
    Macro,
    /// The name is used as a value, such as a callback.
    Reference,
}

/// An `#include`, an import, or the declaration of a submodule.
pub struct Dependency {
    pub kind: DependencyKind,
    pub path: TextId,
    /// What is imported: one name, `*` for all, or nothing for the module itself.
    pub name: TextId,
    pub alias: TextId,
    pub line: u32,
    pub guard: GuardId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DependencyKind {
    QuotedInclude,
    SystemInclude,
    Import,
    /// Like Rust's `mod name;`. The path lists the possible files, separated by `|`.
    Submodule,
}

/// A `#define` or an `#undef`.
pub struct MacroEvent {
    pub kind: MacroKind,
    pub name: TextId,
    pub body: TextId,
    pub line: u32,
    pub guard: GuardId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MacroKind {
    Object,
    Function,
    Undefine,
}
