//! C types, as far as constants and function pointers depend on them.
//!
//! Finding a struct's members means parsing its definition, so an expression's type is kept as
//! the steps that lead to it, and is worked out only if something needs it.

use std::cell::Cell;
use std::rc::Rc;

use mortise_cpp::Symbol;

use crate::Compilation;

/// Deeper derivations are unknown. This protects the stack.
const MAX_STEPS: u8 = 64;

pub const CONST: u8 = 1;
pub const VOLATILE: u8 = 2;

#[derive(Clone, Default)]
pub struct Type {
    pub kind: TypeKind,
    pub qualifiers: u8,
    depth: u8,
}

#[derive(Clone, Default)]
pub enum TypeKind {
    #[default]
    Unknown,
    Void,
    Integer(Integer),
    Enum,
    Float(u8),
    Pointer(Rc<Type>),
    Array(Rc<Type>, Option<u32>),
    /// A function that returns this type.
    Function(Rc<Type>),
    Record(Rc<Record>),
    /// `struct name`, whose definition has not been looked up.
    Tag(Symbol),
    Derived(Rc<Derivation>),
}

pub struct Derivation {
    pub from: Type,
    pub step: Step,
}

pub enum Step {
    Member(Symbol),
    Pointee,
    Result,
    /// The type as a value: arrays and functions decay, and qualifiers go.
    Value,
    /// The usual arithmetic conversions with another operand.
    Arithmetic(Type),
    /// The common type of the two arms of `?:`.
    Choice(Type),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Bool,
    PlainChar,
    Char,
    Short,
    Int,
    Long,
    LongLong,
    Int128,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Integer {
    pub rank: Rank,
    pub is_unsigned: bool,
}

pub const INT: Integer = Integer { rank: Rank::Int, is_unsigned: false };
pub const SIZE: Integer = Integer { rank: Rank::Long, is_unsigned: true };

pub struct Record {
    /// Its tag, or else its typedef name, or else a name made from its place.
    pub name: Cell<Symbol>,
    pub is_named: Cell<bool>,
    pub is_union: bool,
    /// A member without a name is an anonymous struct or union.
    pub members: Vec<(Option<Symbol>, Type)>,
    /// Whether it has no bit-field, no attribute and no member under an undecided condition.
    pub has_plain_layout: bool,
}

/// The sizes in bytes that vary between targets. They are `None` if the target is not known.
#[derive(Clone, Copy, Default)]
pub struct DataModel {
    pub int: Option<u8>,
    pub long: Option<u8>,
    pub pointer: Option<u8>,
}

impl DataModel {
    pub fn bytes(self, rank: Rank) -> Option<u8> {
        match rank {
            Rank::Bool | Rank::PlainChar | Rank::Char => Some(1),
            Rank::Short => Some(2),
            Rank::Int => self.int,
            Rank::Long => self.long,
            Rank::LongLong => Some(8),
            Rank::Int128 => Some(16),
        }
    }

    /// The usual arithmetic conversions.
    pub fn common(self, a: Integer, b: Integer) -> Integer {
        let promoted = |it: Integer| if it.rank < Rank::Int { INT } else { it };
        let (a, b) = (promoted(a), promoted(b));
        let (low, high) = if a.rank <= b.rank { (a, b) } else { (b, a) };
        let is_as_wide = low.rank == high.rank || self.bytes(low.rank) == self.bytes(high.rank);
        Integer { is_unsigned: high.is_unsigned || (low.is_unsigned && is_as_wide), ..high }
    }
}

impl From<Integer> for Type {
    fn from(integer: Integer) -> Self {
        Self::of(TypeKind::Integer(integer))
    }
}

impl Type {
    pub fn of(kind: TypeKind) -> Self {
        Self { kind, qualifiers: 0, depth: 0 }
    }

    /// A type that is built around this one, such as a pointer to it.
    pub fn wrapped(self, wrap: impl FnOnce(Self) -> TypeKind) -> Self {
        match self.depth {
            MAX_STEPS.. => Self::default(),
            depth => Self { kind: wrap(self), qualifiers: 0, depth: depth + 1 },
        }
    }

    pub fn pointer(self) -> Self {
        self.wrapped(|it| TypeKind::Pointer(Rc::new(it)))
    }

    pub fn qualified(mut self, qualifiers: u8) -> Self {
        self.qualifiers |= qualifiers;
        self
    }

    pub fn derive(mut self, step: Step) -> Self {
        match (&self.kind, &step) {
            (TypeKind::Pointer(inner) | TypeKind::Array(inner, _), Step::Pointee) => {
                (**inner).clone()
            }
            (TypeKind::Function(result), Step::Result) => (**result).clone(),
            (TypeKind::Integer(_) | TypeKind::Pointer(_), Step::Value) => {
                Self { qualifiers: 0, ..self }
            }
            (TypeKind::Unknown, Step::Pointee | Step::Result | Step::Value) => self,
            _ => {
                if let Step::Arithmetic(other) | Step::Choice(other) = &step {
                    self.depth = self.depth.max(other.depth);
                }
                self.wrapped(|from| TypeKind::Derived(Rc::new(Derivation { from, step })))
            }
        }
    }

    pub fn integer(&self) -> Option<Integer> {
        match self.kind {
            TypeKind::Integer(integer) => Some(integer),
            TypeKind::Enum => Some(INT),
            _ => None,
        }
    }

    /// The name of the struct or union that this resolved type is.
    pub fn record_name(&self) -> Option<Symbol> {
        match &self.kind {
            TypeKind::Record(record) => Some(record.name.get()),
            TypeKind::Tag(name) => Some(*name),
            _ => None,
        }
    }
}

impl Compilation<'_> {
    /// Works out a derived type. What it points to or returns may still be derived.
    pub(crate) fn resolve(&self, given: &Type) -> Type {
        let TypeKind::Derived(derivation) = &given.kind else { return given.clone() };
        let from = self.resolve(&derivation.from);
        let resolved = match (&derivation.step, &from.kind) {
            (Step::Member(name), _) => {
                self.member(&from, *name).map(|(_, it)| it.qualified(from.qualifiers))
            }
            (Step::Pointee, TypeKind::Pointer(inner) | TypeKind::Array(inner, _)) => {
                Some((**inner).clone())
            }
            (Step::Pointee, TypeKind::Function(_)) => Some(from),
            (Step::Result, TypeKind::Function(result)) => Some((**result).clone()),
            (Step::Result, TypeKind::Pointer(function)) => {
                Some((**function).clone().derive(Step::Result))
            }
            (Step::Pointee | Step::Result, _) => None,
            (Step::Value, _) => Some(decayed(from)),
            (Step::Arithmetic(other), _) => {
                self.arithmetic(decayed(from), decayed(self.resolve(other)))
            }
            (Step::Choice(other), _) => self.choice(decayed(from), decayed(self.resolve(other))),
        };
        self.resolve(&resolved.unwrap_or_default()).qualified(given.qualifiers)
    }

    fn arithmetic(&self, a: Type, b: Type) -> Option<Type> {
        match (&a.kind, &b.kind) {
            (TypeKind::Pointer(_), TypeKind::Pointer(_)) => {
                Some(Integer { is_unsigned: false, ..SIZE }.into())
            }
            (TypeKind::Pointer(_), _) => Some(a),
            (_, TypeKind::Pointer(_)) => Some(b),
            _ => Some(self.model().common(a.integer()?, b.integer()?).into()),
        }
    }

    fn choice(&self, a: Type, b: Type) -> Option<Type> {
        let is_void = |it: &Type| matches!(self.resolve(it).kind, TypeKind::Void);
        match (&a.kind, &b.kind) {
            (TypeKind::Pointer(_), TypeKind::Pointer(second)) if is_void(second) => Some(b),
            (TypeKind::Pointer(_) | TypeKind::Record(_) | TypeKind::Tag(_) | TypeKind::Void, _) => {
                Some(a)
            }
            _ => self.arithmetic(a, b),
        }
    }

    pub(crate) fn record(&self, resolved: &Type) -> Option<Rc<Record>> {
        match &resolved.kind {
            TypeKind::Record(record) => Some(record.clone()),
            TypeKind::Tag(name) => self.tag(*name),
            _ => None,
        }
    }

    /// A member's type, and the path of member indexes to it through anonymous members.
    pub(crate) fn member(&self, resolved: &Type, name: Symbol) -> Option<(Vec<usize>, Type)> {
        self.record(resolved)?.members.iter().enumerate().find_map(|(index, (own, member))| {
            match own {
                Some(own) => (*own == name).then(|| (vec![index], member.clone())),
                None if matches!(member.kind, TypeKind::Record(_)) => self
                    .member(member, name)
                    .map(|(path, found)| ([vec![index], path].concat(), found)),
                None => None,
            }
        })
    }

    /// The size and the alignment, if they are known.
    pub(crate) fn layout(&self, given: &Type, depth: u8) -> Option<(u64, u64)> {
        let (resolved, model) = (self.resolve(given), self.model());
        let bytes = match &resolved.kind {
            _ if depth > 8 => return None,
            TypeKind::Void | TypeKind::Function(_) => 1,
            TypeKind::Integer(integer) => model.bytes(integer.rank)?,
            TypeKind::Enum => model.int?,
            TypeKind::Float(bytes) => *bytes,
            TypeKind::Pointer(_) => model.pointer?,
            TypeKind::Array(element, length) => {
                let (size, alignment) = self.layout(element, depth + 1)?;
                return Some((size.checked_mul(u64::from((*length)?))?, alignment));
            }
            _ => return self.record_layout(&*self.record(&resolved)?, depth),
        };
        Some((bytes.into(), bytes.into()))
    }

    fn record_layout(&self, record: &Record, depth: u8) -> Option<(u64, u64)> {
        // A large struct's size is seldom tested, and finding it would parse many others.
        if !record.has_plain_layout || record.members.len() > 12 {
            return None;
        }
        let (mut size, mut alignment) = (0u64, 1);
        for (_, member) in &record.members {
            let (own_size, own_alignment) = self.layout(member, depth + 1)?;
            // Targets with small pointers differ in how they align larger numbers.
            alignment = alignment
                .max(Some(own_alignment).filter(|&it| Some(it as u8) <= self.model().pointer)?);
            let offset =
                if record.is_union { 0 } else { size.checked_next_multiple_of(own_alignment)? };
            size = size.max(offset.checked_add(own_size)?);
        }
        Some((size.checked_next_multiple_of(alignment)?, alignment))
    }

    /// Whether two types are compatible, ignoring their outermost qualifiers. `None` is unknown.
    pub(crate) fn are_compatible(&self, a: &Type, b: &Type) -> Option<bool> {
        use TypeKind::*;
        let (a, b) = (self.resolve(a), self.resolve(b));
        match (&a.kind, &b.kind) {
            (Unknown, _) | (_, Unknown) | (Enum, Enum) | (Function(_), Function(_)) => None,
            (Void, Void) => Some(true),
            (Integer(a), Integer(b)) => Some(a == b),
            (Enum, Integer(other)) | (Integer(other), Enum) => {
                Some(other.rank == Rank::Int && other.is_unsigned)
            }
            (Float(a), Float(b)) => Some(a == b),
            (Pointer(a), Pointer(b)) | (Array(a, _), Array(b, _)) => {
                let (a, b) = (self.resolve(a), self.resolve(b));
                Some(self.are_compatible(&a, &b)? && a.qualifiers == b.qualifiers)
            }
            _ => Some(a.record_name().is_some() && a.record_name() == b.record_name()),
        }
    }
}

fn decayed(resolved: Type) -> Type {
    match &resolved.kind {
        TypeKind::Array(element, _) => (**element).clone().qualified(resolved.qualifiers).pointer(),
        TypeKind::Function(_) => resolved.pointer(),
        _ => Type { qualifiers: 0, ..resolved },
    }
}
