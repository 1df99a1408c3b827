//! The integer arithmetic of `#if`, on tokens whose macros are already expanded.

use crate::parse::MAX_DEPTH;
use crate::tokens;

pub enum Outcome {
    Holds(bool),
    /// The result depends on a name that is not resolved.
    Open,
    Invalid,
}

#[derive(Clone, Copy)]
enum Value<'a> {
    Integer {
        bits: i64,
        unsigned: bool,
    },
    Text(&'a str),
    Open,
    /// An undefined result, such as a division by zero. It is an error unless it is
    /// short-circuited.
    Undefined,
}

impl Value<'_> {
    fn signed(bits: impl Into<i64>) -> Self {
        Self::Integer { bits: bits.into(), unsigned: false }
    }

    fn truth(self) -> Option<bool> {
        match self {
            Self::Integer { bits, .. } => Some(bits != 0),
            _ => None,
        }
    }

    /// The result of an operator when either operand is not an integer.
    fn unusable(self, other: Self) -> Self {
        let is_open = matches!(self, Self::Open) || matches!(other, Self::Open);
        if is_open { Self::Open } else { Self::Undefined }
    }
}

pub fn evaluate<T: AsRef<str>>(tokens: &[T]) -> Outcome {
    let mut parser = Parser { rest: tokens };
    match parser.ternary(0).filter(|_| parser.rest.is_empty()) {
        Some(Value::Integer { bits, .. }) => Outcome::Holds(bits != 0),
        Some(Value::Open) => Outcome::Open,
        _ => Outcome::Invalid,
    }
}

/// The truth of an expression that has only numbers and operators, or `None` if it is invalid.
pub fn holds<T: AsRef<str>>(tokens: &[T]) -> Option<bool> {
    if let Outcome::Holds(holds) = evaluate(tokens) {
        return Some(holds);
    }
    // A test such as `'A' == '\301'` comes out the same whether `char` is signed or not.
    let with_offset = |offset: i32| {
        let value = |token: &T| match character_byte(token.as_ref()) {
            Some(code @ 128..) => {
                mortise_cpp::tokenize(format!("({})", i32::from(code) - offset).as_bytes())
            }
            _ => mortise_cpp::tokenize(token.as_ref().as_bytes()),
        };
        match evaluate(&tokens.iter().flat_map(value).map(|it| it.symbol).collect::<Vec<_>>()) {
            Outcome::Holds(holds) => Some(holds),
            Outcome::Open | Outcome::Invalid => None,
        }
    };
    let has_character = tokens.iter().any(|it| it.as_ref().ends_with('\''));
    has_character.then(|| with_offset(0).filter(|&it| with_offset(256) == Some(it)))?
}

struct Parser<'a, T> {
    rest: &'a [T],
}

impl<'a, T: AsRef<str>> Parser<'a, T> {
    fn peek(&self) -> Option<&'a str> {
        self.rest.first().map(AsRef::as_ref)
    }

    fn take(&mut self) -> Option<&'a str> {
        self.rest.split_off_first().map(AsRef::as_ref)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == Some(token) && self.take().is_some()
    }

    fn ternary(&mut self, depth: usize) -> Option<Value<'a>> {
        let test = self.binary(0, depth)?;
        if !self.eat("?") {
            return Some(test);
        }
        let then = self.ternary(depth + 1)?;
        let otherwise = self.eat(":").then(|| self.ternary(depth + 1))??;
        let is_unsigned = |value| matches!(value, Value::Integer { unsigned: true, .. });
        Some(match test.truth().map(|holds| if holds { then } else { otherwise }) {
            Some(Value::Integer { bits, .. }) => {
                Value::Integer { bits, unsigned: is_unsigned(then) || is_unsigned(otherwise) }
            }
            Some(other) => other,
            None => test.unusable(test),
        })
    }

    fn binary(&mut self, weakest: u8, depth: usize) -> Option<Value<'a>> {
        let mut left = self.unary(depth)?;
        while let Some(strength) = self.peek().and_then(strength).filter(|&s| s > weakest) {
            let operator = self.take()?;
            left = apply(operator, left, self.binary(strength, depth + 1)?);
        }
        Some(left)
    }

    fn unary(&mut self, depth: usize) -> Option<Value<'a>> {
        let token = self.take().filter(|_| depth <= MAX_DEPTH)?;
        match token {
            "(" => self.ternary(depth + 1).filter(|_| self.eat(")")),
            "!" | "~" | "-" | "+" => Some(match (token, self.unary(depth + 1)?) {
                ("!", Value::Integer { bits, .. }) => Value::signed(bits == 0),
                ("~", Value::Integer { bits, unsigned }) => {
                    Value::Integer { bits: !bits, unsigned }
                }
                ("-", Value::Integer { bits, unsigned }) => {
                    Value::Integer { bits: bits.wrapping_neg(), unsigned }
                }
                ("+", value) => value,
                (_, value) => value.unusable(value),
            }),
            _ if token.ends_with('\'') => character_code(token).map(Value::signed),
            _ if tokens::is_name(token) => Some(Value::Open),
            _ if token.starts_with('"') => Some(Value::Text(token)),
            _ => number(token),
        }
    }
}

fn strength(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

fn apply<'a>(operator: &str, left: Value<'a>, right: Value<'a>) -> Value<'a> {
    if let "&&" | "||" = operator {
        let decisive = operator == "||";
        return match (left.truth(), right.truth()) {
            (Some(holds), _) | (_, Some(holds)) if holds == decisive => Value::signed(decisive),
            (Some(_), Some(_)) => Value::signed(!decisive),
            _ => left.unusable(right),
        };
    }
    match (left, right) {
        (Value::Integer { bits: a, unsigned }, Value::Integer { bits: b, unsigned: other }) => {
            let is_shift = matches!(operator, "<<" | ">>");
            integers(operator, a, b, unsigned || (other && !is_shift)).unwrap_or(Value::Undefined)
        }
        (Value::Text(a), Value::Text(b)) if matches!(operator, "==" | "!=") => {
            Value::signed((a == b) == (operator == "=="))
        }
        (Value::Text(_), Value::Integer { .. }) | (Value::Integer { .. }, Value::Text(_))
            if matches!(operator, "==" | "!=") =>
        {
            Value::signed(operator == "!=")
        }
        _ => left.unusable(right),
    }
}

fn integers(operator: &str, a: i64, b: i64, unsigned: bool) -> Option<Value<'static>> {
    // 128 bits hold both kinds of operand, so one formula serves signed and unsigned.
    let widen = |bits: i64| if unsigned { i128::from(bits as u64) } else { i128::from(bits) };
    let (a, b) = (widen(a), widen(b));
    let wide = match operator {
        "==" => return Some(Value::signed(a == b)),
        "!=" => return Some(Value::signed(a != b)),
        "<" => return Some(Value::signed(a < b)),
        ">" => return Some(Value::signed(a > b)),
        "<=" => return Some(Value::signed(a <= b)),
        ">=" => return Some(Value::signed(a >= b)),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "<<" => a << u32::try_from(b).ok()?.min(64),
        _ => a >> u32::try_from(b).ok()?.min(64),
    };
    Some(Value::Integer { bits: wide as i64, unsigned })
}

/// The value of a character literal. Past ASCII it depends on the target, and this gives `None`.
pub fn character_code(token: &str) -> Option<u8> {
    character_byte(token).filter(u8::is_ascii)
}

fn character_byte(token: &str) -> Option<u8> {
    let inside = token.split_once('\'')?.1.strip_suffix('\'')?;
    let code = match inside.as_bytes() {
        [plain] | [b'\\', plain @ (b'\\' | b'\'' | b'"' | b'?')] => *plain,
        [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inside[1..], 8).ok()?,
        [b'\\', letter] => 7 + b"abtnvfr".iter().position(|it| it == letter)? as u8,
        _ => return None,
    };
    Some(code)
}

fn number(token: &str) -> Option<Value<'static>> {
    let bits = integer(token)?;
    Some(Value::Integer { bits, unsigned: token.contains(['u', 'U']) || bits < 0 })
}

/// The value of an integer literal.
pub fn integer(token: &str) -> Option<i64> {
    let digits = token.trim_end_matches(['u', 'U', 'l', 'L']);
    let joined = digits.contains('\'').then(|| digits.replace('\'', ""));
    let digits = joined.as_deref().unwrap_or(digits);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|bits| bits as i64)
}
