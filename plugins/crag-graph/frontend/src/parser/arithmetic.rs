//! Constant folding, in the types of the target.

use std::rc::Rc;

use mortise_conditions::{character_code, integer};
use mortise_cpp::{Symbol, sym};

use super::Parser;
use super::operand::{Operand, Value};
use crate::types::{INT, Integer, Rank, SIZE, Step, Type, TypeKind};

fn is_comparison(operator: Symbol) -> bool {
    matches!(
        operator,
        sym::EQUAL
            | sym::NOT_EQUAL
            | sym::LESS
            | sym::GREATER
            | sym::LESS_EQUAL
            | sym::GREATER_EQUAL
    )
}

impl Parser<'_> {
    pub fn literal(&self, symbol: Symbol) -> Operand {
        let text = match symbol {
            sym::ZERO | sym::ONE => return Operand::boolean(Some(symbol == sym::ONE)),
            _ => symbol.as_str(),
        };
        if text.ends_with('\'') {
            return Operand::constant(
                INT,
                character_code(text).map_or(Value::Constant, |it| Value::Integer(it.into())),
            );
        }
        let Some(bits) = integer(text) else {
            return Operand::constant(Type::of(TypeKind::Float(8)), Value::Constant);
        };
        let suffix = &text[text.trim_end_matches(['u', 'U', 'l', 'L']).len()..];
        let is_unsigned = suffix.contains(['u', 'U']);
        let ranks = [Rank::Int, Rank::Long, Rank::LongLong]
            .into_iter()
            .skip(suffix.len() - usize::from(is_unsigned));
        let kinds =
            ranks.flat_map(|rank| [false, true].map(|is_unsigned| Integer { rank, is_unsigned }));
        let mut allowed = kinds.filter(|it| {
            it.is_unsigned == is_unsigned || (it.is_unsigned && text.starts_with('0'))
        });
        let fits = |it: &Integer| {
            (bits >= 0 || it.is_unsigned) && self.wrapped(bits, *it) == Value::Integer(bits)
        };
        Operand::constant(
            allowed.find(fits).unwrap_or(Integer { rank: Rank::LongLong, is_unsigned: true }),
            Value::Integer(bits),
        )
    }

    /// Reduces a number to the range of a type. It is unknown if that depends on the target.
    fn wrapped(&self, bits: i64, kind: Integer) -> Value {
        let to = |bytes: u8| {
            let unused = 64 - 8 * u32::from(bytes);
            if kind.is_unsigned {
                ((bits as u64) << unused >> unused) as i64
            } else {
                bits << unused >> unused
            }
        };
        match (kind.rank, self.compilation.model().bytes(kind.rank)) {
            (Rank::Bool, _) => Value::Integer((bits != 0).into()),
            (Rank::PlainChar | Rank::Int128, _) if !(0..128).contains(&bits) => Value::Constant,
            (Rank::Int128, _) => Value::Integer(bits),
            (_, Some(bytes)) => Value::Integer(to(bytes)),
            (Rank::Int, None) => Value::Integer(to(4)),
            (_, None) if to(4) == to(8) => Value::Integer(to(4)),
            (_, None) => Value::Constant,
        }
    }

    pub fn converted(&self, value: Value, from: &Type, to: &Type) -> Value {
        if matches!(value, Value::Variable | Value::Constant) {
            return value;
        }
        let resolved = self.compilation.resolve(to);
        let is_pointer = matches!(resolved.kind, TypeKind::Pointer(_));
        match (value, resolved.integer().or(is_pointer.then_some(SIZE))) {
            (Value::Integer(bits), Some(kind)) => self.wrapped(bits, kind),
            (Value::Integer(0), None)
                if !matches!(resolved.kind, TypeKind::Void | TypeKind::Float(_)) =>
            {
                value
            }
            (Value::Integer(_), None) => Value::Constant,
            (_, Some(Integer { rank: Rank::Bool, .. })) => Value::Integer(1),
            _ if is_pointer && from.integer().is_none() => value,
            _ => Value::Variable,
        }
    }

    pub fn arithmetic(&self, operator: Symbol, left: Operand, right: Operand) -> Operand {
        let is_shift = matches!(operator, sym::SHIFT_LEFT | sym::SHIFT_RIGHT);
        let other = if is_shift { Type::from(INT) } else { right.kind.clone() };
        let common = left
            .kind
            .integer()
            .zip(other.integer())
            .map(|(a, b)| self.compilation.model().common(a, b));
        let value = match (left.value, right.value) {
            (Value::Integer(a), Value::Integer(b))
                if common.is_some() || is_comparison(operator) =>
            {
                self.folded(operator, a, b, common.unwrap_or(SIZE))
            }
            _ => self.simplified(operator, &left, &right),
        };
        // Comparing a test with 0 keeps its dependence on the config.
        let truth =
            left.truth.as_ref().filter(|_| right.value == Value::Integer(0)).and_then(|truth| {
                match operator {
                    sym::NOT_EQUAL => Some(truth.clone()),
                    sym::EQUAL => Some(Rc::new((**truth).clone().negated())),
                    _ => None,
                }
            });
        Operand {
            value,
            truth,
            is_constant_expression: left.is_constant_expression && right.is_constant_expression,
            has_side_effects: left.has_side_effects || right.has_side_effects,
            ..Operand::of(match common {
                _ if is_comparison(operator) => INT.into(),
                Some(common) => common.into(),
                None => left.kind.derive(Step::Arithmetic(other)),
            })
        }
    }

    fn folded(&self, operator: Symbol, a: i64, b: i64, kind: Integer) -> Value {
        let is_shift = matches!(operator, sym::SHIFT_LEFT | sym::SHIFT_RIGHT);
        let second = if is_shift { Value::Integer(b) } else { self.wrapped(b, kind) };
        let (Value::Integer(a), Value::Integer(b)) = (self.wrapped(a, kind), second) else {
            return Value::Constant;
        };
        // 128 bits hold both kinds of operand, so one formula serves signed and unsigned.
        let widen =
            |bits: i64| if kind.is_unsigned { i128::from(bits as u64) } else { i128::from(bits) };
        let (a, b) = (widen(a), widen(b));
        let result = match operator {
            sym::EQUAL => return Value::Integer((a == b).into()),
            sym::NOT_EQUAL => return Value::Integer((a != b).into()),
            sym::LESS => return Value::Integer((a < b).into()),
            sym::GREATER => return Value::Integer((a > b).into()),
            sym::LESS_EQUAL => return Value::Integer((a <= b).into()),
            sym::GREATER_EQUAL => return Value::Integer((a >= b).into()),
            _ if kind.rank == Rank::Int128 => None,
            sym::PIPE => Some(a | b),
            sym::CARET => Some(a ^ b),
            sym::AMPERSAND => Some(a & b),
            sym::PLUS => Some(a + b),
            sym::MINUS => Some(a - b),
            sym::STAR => Some(a.wrapping_mul(b)),
            sym::SLASH => a.checked_div(b),
            sym::PERCENT => a.checked_rem(b),
            _ if !(0..64).contains(&b) => None,
            sym::SHIFT_LEFT => Some(a << b),
            _ => Some(a >> b),
        };
        result.map_or(Value::Constant, |bits| self.wrapped(bits as i64, kind))
    }

    /// The identities that gcc applies where an operand is not known, such as `x & 0`.
    fn simplified(&self, operator: Symbol, left: &Operand, right: &Operand) -> Value {
        const ZERO: Value = Value::Integer(0);
        let is_unsigned = |it: &Operand, other: &Operand| {
            let (own, other) = (self.compilation.resolve(&it.kind), other.kind.integer());
            let common =
                own.integer().zip(other).map(|(a, b)| self.compilation.model().common(a, b));
            own.integer().is_some_and(|it| it.is_unsigned)
                || common.is_some_and(|it| it.is_unsigned)
        };
        match (left.value, operator, right.value) {
            (
                ZERO,
                sym::AMPERSAND
                | sym::STAR
                | sym::SHIFT_LEFT
                | sym::SHIFT_RIGHT
                | sym::SLASH
                | sym::PERCENT,
                _,
            )
            | (_, sym::AMPERSAND | sym::STAR, ZERO)
            | (_, sym::PERCENT, Value::Integer(1)) => ZERO,
            (Value::Address | Value::NonZero, sym::EQUAL | sym::NOT_EQUAL, ZERO)
            | (ZERO, sym::EQUAL | sym::NOT_EQUAL, Value::Address | Value::NonZero) => {
                Value::Integer((operator == sym::NOT_EQUAL).into())
            }
            (_, sym::LESS | sym::GREATER_EQUAL, ZERO) if is_unsigned(left, right) => {
                Value::Integer((operator == sym::GREATER_EQUAL).into())
            }
            (ZERO, sym::GREATER | sym::LESS_EQUAL, _) if is_unsigned(right, left) => {
                Value::Integer((operator == sym::LESS_EQUAL).into())
            }
            (a, _, b) if a.is_number() && b.is_number() => Value::Constant,
            (Value::Integer(bits), sym::PIPE, _) | (_, sym::PIPE, Value::Integer(bits))
                if bits != 0 =>
            {
                Value::NonZero
            }
            _ => Value::Variable,
        }
    }
}
