//! What is known of an expression once it is parsed.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;

use crate::types::{Derivation, INT, Type};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Variable,
    /// It is not zero, though it may vary.
    NonZero,
    /// A constant whose value is not known, such as the size of a large struct.
    Constant,
    /// The address of a function, a global or a string.
    Address,
    /// The bits of an integer or of a pointer, extended to 64 by the sign of its type.
    Integer(i64),
}

impl Value {
    pub fn truth(self) -> Option<bool> {
        match self {
            Self::Integer(bits) => Some(bits != 0),
            Self::NonZero | Self::Address => Some(true),
            Self::Variable | Self::Constant => None,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Constant)
    }
}

/// The conditions under which a test can be true and can be false. For a variable, both are `True`.
#[derive(Clone)]
pub struct Truth {
    pub holds: Cond,
    pub fails: Cond,
}

impl Truth {
    pub fn of(value: Option<bool>) -> Self {
        Self { holds: (value != Some(false)).into(), fails: (value != Some(true)).into() }
    }

    pub fn negated(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

/// Where a value comes from, as far as that matters for calls.
#[derive(Clone, Default)]
pub enum Holder {
    #[default]
    Nothing,
    /// A function's name. These are the indexes of its references, of which `?:` gives several.
    Functions(u32, u32),
    /// The last step of the derivation names the member. This is the index of that name's token.
    Member(Rc<Derivation>, u32),
    Global(Symbol, u32),
    /// The indexes of a local variable and of its token.
    Local(u32, u32),
}

#[derive(Clone, Default)]
pub struct Operand {
    pub kind: Type,
    pub value: Value,
    /// Whether it is an integer constant expression. `x * 0` is 0, but is not one.
    pub is_constant_expression: bool,
    pub has_side_effects: bool,
    /// Whether it names a function that never returns.
    pub is_noreturn: bool,
    /// Whether it is a `__builtin_constant_p` that only the optimizer decides.
    pub is_open_test: bool,
    /// Its truth, if that depends on the config.
    pub truth: Option<Rc<Truth>>,
    pub holder: Holder,
    pub place: Option<super::mentions::Place>,
}

impl Operand {
    pub fn of(kind: Type) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn constant(kind: impl Into<Type>, value: Value) -> Self {
        Self { kind: kind.into(), value, is_constant_expression: true, ..Self::default() }
    }

    pub fn boolean(value: Option<bool>) -> Self {
        Self::constant(INT, value.map_or(Value::Constant, |it| Value::Integer(it.into())))
    }

    /// The result of code that was not understood.
    pub fn unknown() -> Self {
        Self { has_side_effects: true, ..Self::default() }
    }

    /// An `int` with this truth.
    pub fn logical(truth: Truth) -> Self {
        let value = match (&truth.holds, &truth.fails) {
            (Cond::True, Cond::False) => Value::Integer(1),
            (Cond::False, Cond::True) => Value::Integer(0),
            (Cond::True, Cond::True) => Value::Variable,
            _ => return Self { truth: Some(Rc::new(truth)), ..Self::of(INT.into()) },
        };
        Self { value, ..Self::of(INT.into()) }
    }
}
