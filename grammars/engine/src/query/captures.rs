//! The capture names that a query may use. `docs/languages.md` says what each means.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    Role(Role),
    Part(Part),
    Flag(Flag),
}

/// What a node is. The parts that the same pattern captures belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Function,
    Constructor,
    Macro,
    Closure,
    Class,
    Namespace,
    Scope,
    Ignore,

    Variable,
    Local,
    Parameter,
    Receiver,
    Generic,
    Prototype,
    Field,
    Property,
    Assign,
    Update,
    Outer,
    Keys,
    Store,
    Narrow,
    Case,
    Payload,
    TypeAlias,
    Export,
    Return,
    Base,
    From,
    Import,
    ImportLast,
    ImportFile,

    Identifier,
    BareCall,
    Member,
    Call,
    New,
    MacroCall,
    This,
    Super,
    Same,
    Instance,
    Literal,
    Entry,
    Signature,
    Operator,
    Pattern,
    Members,
}

/// A node has at most one role in each slot.
#[derive(Clone, Copy)]
pub enum Slot {
    Structure,
    Statement,
    Expression,
}

impl Role {
    pub fn slot(self) -> Slot {
        match self as u8 {
            role if role < Self::Variable as u8 => Slot::Structure,
            role if role < Self::Identifier as u8 => Slot::Statement,
            _ => Slot::Expression,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Name,
    Owner,
    Type,
    Value,
    Body,
    Base,
    Doc,
    Binds,
    Object,
    Callee,
    Inner,
    Path,
    Alias,
    Key,
    Generics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flag {
    Reference,
    /// The node is called without parentheses.
    Applied,
    Private,
    Wrapper,
    Decorator,
    Hook,
    /// The node is a name that another node defines or calls, so it is not a separate usage.
    Spent,
    /// The node needs no mention: it is being declared, or it has one already.
    Noted,
    /// No name in the node is a mention.
    Silent,
    /// The children of the node are the arguments of a call.
    Arguments,
    /// The node is an argument that stands after the others.
    Trailing,
    /// The node does not count as an item of its list.
    Skipped,
    /// The node makes its file a module.
    Module,
}

impl Capture {
    pub fn named(label: &str) -> Option<Self> {
        use Capture::{Flag as F, Part as P, Role as R};
        Some(match label {
            "function" => R(Role::Function),
            "constructor" => R(Role::Constructor),
            "macro" => R(Role::Macro),
            "closure" => R(Role::Closure),
            "class" => R(Role::Class),
            "namespace" => R(Role::Namespace),
            "scope" => R(Role::Scope),
            "ignore" => R(Role::Ignore),
            "variable" => R(Role::Variable),
            "local" => R(Role::Local),
            "parameter" => R(Role::Parameter),
            "receiver" => R(Role::Receiver),
            "generic" => R(Role::Generic),
            "prototype" => R(Role::Prototype),
            "field" => R(Role::Field),
            "property" => R(Role::Property),
            "assign" => R(Role::Assign),
            "update" => R(Role::Update),
            "outer" => R(Role::Outer),
            "keys" => R(Role::Keys),
            "store" => R(Role::Store),
            "narrow" => R(Role::Narrow),
            "case" => R(Role::Case),
            "payload" => R(Role::Payload),
            "typedef" => R(Role::TypeAlias),
            "export" => R(Role::Export),
            "return" => R(Role::Return),
            "extends" => R(Role::Base),
            "from" => R(Role::From),
            "import" => R(Role::Import),
            "import.last" => R(Role::ImportLast),
            "import.file" => R(Role::ImportFile),
            "identifier" => R(Role::Identifier),
            "identifier.call" => R(Role::BareCall),
            "member" => R(Role::Member),
            "call" => R(Role::Call),
            "new" => R(Role::New),
            "call.macro" => R(Role::MacroCall),
            "self" => R(Role::This),
            "super" => R(Role::Super),
            "same" => R(Role::Same),
            "instance" => R(Role::Instance),
            "literal" => R(Role::Literal),
            "entry" => R(Role::Entry),
            "signature" => R(Role::Signature),
            "operator" => R(Role::Operator),
            "pattern" => R(Role::Pattern),
            "pattern.members" => R(Role::Members),
            "name" => P(Part::Name),
            "owner" => P(Part::Owner),
            "type" => P(Part::Type),
            "value" => P(Part::Value),
            "body" => P(Part::Body),
            "base" => P(Part::Base),
            "doc" => P(Part::Doc),
            "binds" => P(Part::Binds),
            "object" => P(Part::Object),
            "callee" => P(Part::Callee),
            "inner" => P(Part::Inner),
            "path" => P(Part::Path),
            "alias" => P(Part::Alias),
            "key" => P(Part::Key),
            "generics" => P(Part::Generics),
            "arguments" => F(Flag::Arguments),
            "trailing" => F(Flag::Trailing),
            "module" => F(Flag::Module),
            "skipped" => F(Flag::Skipped),
            "silent" => F(Flag::Silent),
            "reference" => F(Flag::Reference),
            "applied" => F(Flag::Applied),
            "private" => F(Flag::Private),
            "wrapper" => F(Flag::Wrapper),
            "decorator" => F(Flag::Decorator),
            "hook" => F(Flag::Hook),
            "spent" => F(Flag::Spent),
            _ => return None,
        })
    }
}
