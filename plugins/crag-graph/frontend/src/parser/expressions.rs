//! Expressions, from the comma down to the unary operators.

use mortise_conditions::Cond;
use mortise_cpp::{Kind, Symbol, sym};

use super::flow::{and, or};
use super::mentions::Place;
use super::operand::{Holder, Operand, Truth, Value};
use super::{Parser, Result, SyntaxError};
use crate::Access;
use crate::keywords::Keyword;
use crate::types::{INT, Step, Type, TypeKind};

fn precedence(operator: Symbol) -> u8 {
    match operator {
        sym::OR => 1,
        sym::AND => 2,
        sym::PIPE => 3,
        sym::CARET => 4,
        sym::AMPERSAND => 5,
        sym::EQUAL | sym::NOT_EQUAL => 6,
        sym::LESS | sym::GREATER | sym::LESS_EQUAL | sym::GREATER_EQUAL => 7,
        sym::SHIFT_LEFT | sym::SHIFT_RIGHT => 8,
        sym::PLUS | sym::MINUS => 9,
        sym::STAR | sym::SLASH | sym::PERCENT => 10,
        _ => 0,
    }
}

fn is_assignment(operator: Symbol) -> bool {
    use sym::*;
    matches!(
        operator,
        ASSIGN
            | ADD_ASSIGN
            | SUB_ASSIGN
            | MUL_ASSIGN
            | DIV_ASSIGN
            | REM_ASSIGN
            | AND_ASSIGN
            | OR_ASSIGN
            | XOR_ASSIGN
            | SHL_ASSIGN
            | SHR_ASSIGN
    )
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Operand> {
        let mut operand = self.assignment()?;
        while self.eat(sym::COMMA) {
            let (last, has_side_effects) = (self.assignment()?, operand.has_side_effects);
            let has_side_effects = has_side_effects || last.has_side_effects;
            operand = Operand {
                is_constant_expression: false,
                has_side_effects,
                kind: last.kind.clone().derive(Step::Value),
                ..last
            };
        }
        Ok(operand)
    }

    pub fn assignment(&mut self) -> Result<Operand> {
        let target = self.conditional()?;
        let operator = self.at;
        if !is_assignment(self.peek()) {
            return Ok(target);
        }
        self.at += 1;
        let value = self.nested(Self::assignment)?;
        self.note_access(target.place, Access::Write);
        if self.symbol_at(operator) == sym::ASSIGN {
            self.assign(&target, &value);
        }
        Ok(Operand { has_side_effects: true, holder: value.holder, ..Operand::of(target.kind) })
    }

    /// The value of an expression that must be a constant, such as that of an enumerator.
    pub fn constant_expression(&mut self) -> Value {
        match self.under(&Cond::False, |parser| parser.nested(Self::conditional)).0 {
            Ok(Operand { value: value @ Value::Integer(_), .. }) => value,
            _ => Value::Constant,
        }
    }

    fn conditional(&mut self) -> Result<Operand> {
        let start = self.at;
        let test = self.binary(0)?;
        if self.peek() != sym::QUESTION {
            return Ok(test);
        }
        let truth = self.truth(&test, start);
        self.at += 1;
        // GNU's `a ?: b` gives `a` if it is true.
        let is_short = self.peek() == sym::COLON;
        let (first, first_end) = self.under(&truth.holds, |parser| {
            if is_short { Ok(test.clone()) } else { parser.nested(Self::expression) }
        });
        let first = first?;
        self.expect(sym::COLON)?;
        let (second, second_end) =
            self.under(&truth.fails, |parser| parser.nested(Self::conditional));
        self.join(&truth, [first_end, second_end]);
        Ok(self.chosen(&test, &truth, first, second?))
    }

    fn chosen(&self, test: &Operand, truth: &Truth, first: Operand, second: Operand) -> Operand {
        // A null pointer constant takes the type of the other arm.
        let is_null = |it: &Operand| {
            it.is_constant_expression
                && it.value == Value::Integer(0)
                && matches!(it.kind.kind, TypeKind::Pointer(_))
        };
        let kind = match (first.kind.integer(), second.kind.integer()) {
            (Some(a), Some(b)) => self.compilation.model().common(a, b).into(),
            _ if is_null(&first) => second.kind.clone().derive(Step::Value),
            _ if is_null(&second) => first.kind.clone().derive(Step::Value),
            // The kernel's `__is_constexpr` asks whether a product with 0 is a null pointer constant.
            _ if first.is_constant_expression && first.value == Value::Constant => Type::default(),
            _ => first.kind.clone().derive(Step::Choice(second.kind.clone())),
        };
        let is_constant_expression = test.is_constant_expression
            && first.is_constant_expression
            && second.is_constant_expression;
        let only = match (&truth.holds, &truth.fails) {
            (_, Cond::False) => first,
            (Cond::False, _) => second,
            _ => Operand {
                value: match (first.value, second.value) {
                    (a @ Value::Integer(_), b) if a == b => a,
                    (a, b) if a.is_number() && b.is_number() && test.value.is_number() => {
                        Value::Constant
                    }
                    (a, b) if a.truth() == Some(true) && b.truth() == Some(true) => Value::NonZero,
                    _ => Value::Variable,
                },
                has_side_effects: first.has_side_effects || second.has_side_effects,
                holder: match (first.holder, second.holder) {
                    (Holder::Functions(start, _), Holder::Functions(_, end)) => {
                        Holder::Functions(start, end)
                    }
                    (Holder::Nothing, holder) | (holder, _) => holder,
                },
                ..Operand::default()
            },
        };
        Operand {
            value: self.converted(only.value, &only.kind, &kind),
            is_constant_expression: is_constant_expression
                || (test.is_constant_expression && only.is_constant_expression),
            has_side_effects: test.has_side_effects || only.has_side_effects,
            kind,
            ..only
        }
    }

    fn binary(&mut self, weakest: u8) -> Result<Operand> {
        let start = self.at;
        let mut left = self.unary()?;
        loop {
            let operator = self.peek();
            let strength = precedence(operator);
            if strength <= weakest {
                return Ok(left);
            }
            if matches!(operator, sym::AND | sym::OR) {
                left = self.logical(left, start, strength)?;
            } else {
                self.at += 1;
                let right = self.binary(strength)?;
                left = self.arithmetic(operator, left, right);
            }
        }
    }

    fn logical(&mut self, left: Operand, start: usize, strength: u8) -> Result<Operand> {
        // `a || b` is `!(!a && !b)`.
        let is_or = self.peek() == sym::OR;
        let flip = |truth: Truth| if is_or { truth.negated() } else { truth };
        let (first, operator) = (flip(self.truth(&left, start)), self.at);
        self.at += 1;
        let (right, end) = self.under(&first.holds, |parser| parser.binary(strength));
        let right = right?;
        let second = flip(self.truth(&right, operator));
        self.join(&first, [end, and(&self.reach, &first.fails)]);
        let fails = or(&first.fails, &and(&first.holds, &second.fails));
        let mut result =
            Operand::logical(flip(Truth { holds: and(&first.holds, &second.holds), fails }));
        let is_skipped = first.holds.is_false();
        result.has_side_effects = left.has_side_effects || (right.has_side_effects && !is_skipped);
        result.is_constant_expression =
            left.is_constant_expression && (right.is_constant_expression || is_skipped);
        if result.value == Value::Variable && left.value.is_number() && right.value.is_number() {
            result.value = Value::Constant;
        }
        Ok(result)
    }

    pub fn unary(&mut self) -> Result<Operand> {
        let (start, operator) = (self.at, self.peek());
        match operator {
            sym::LPAREN if self.is_cast() => return self.cast(),
            sym::AND if self.is_identifier(start + 1) => {
                // The address of a label may be the target of any computed `goto`.
                let reach = std::mem::replace(&mut self.reach, Cond::True);
                self.jump_to(self.symbol_at(start + 1));
                (self.reach, self.at) = (reach, start + 2);
                return Ok(Operand::default());
            }
            sym::NOT
            | sym::MINUS
            | sym::PLUS
            | sym::TILDE
            | sym::STAR
            | sym::AMPERSAND
            | sym::INCREMENT
            | sym::DECREMENT => {}
            _ if self.keyword() == Keyword::Sizeof => return self.size_of(),
            _ => return self.postfix(),
        }
        self.at += 1;
        let operand = self.nested(Self::unary)?;
        let Operand { has_side_effects, is_constant_expression, .. } = operand;
        let constant = |bits| Operand::constant(INT, Value::Integer(bits));
        Ok(match operator {
            sym::NOT => {
                let mut result = match (&operand.truth, operand.value) {
                    (Some(truth), _) => Operand::logical((**truth).clone().negated()),
                    (_, Value::Constant) => Operand::boolean(None),
                    (_, value) => Operand::logical(Truth::of(value.truth()).negated()),
                };
                (result.has_side_effects, result.is_constant_expression) =
                    (has_side_effects, is_constant_expression);
                result
            }
            sym::MINUS => self.arithmetic(sym::MINUS, constant(0), operand),
            sym::PLUS => self.arithmetic(sym::PLUS, constant(0), operand),
            sym::TILDE => self.arithmetic(sym::CARET, operand, constant(-1)),
            sym::STAR => Operand {
                has_side_effects,
                place: Place::shifted(operand.place, 1),
                holder: operand.holder,
                ..Operand::of(operand.kind.derive(Step::Pointee))
            },
            sym::AMPERSAND => {
                self.note_access(operand.place, Access::Address);
                let value = match operand.holder {
                    Holder::Functions(..) => operand.value,
                    Holder::Global(..) | Holder::Local(..) if self.at == start + 2 => {
                        Value::NonZero
                    }
                    _ => Value::Variable,
                };
                Operand {
                    value,
                    has_side_effects,
                    place: Place::shifted(operand.place, -1),
                    holder: operand.holder,
                    ..Operand::of(operand.kind.pointer())
                }
            }
            _ => {
                self.note_access(operand.place, Access::Write);
                Operand { has_side_effects: true, ..Operand::of(operand.kind) }
            }
        })
    }

    /// Whether the current `(` holds a type. An undeclared name is one if nothing else fits.
    pub fn is_cast(&self) -> bool {
        let (first, close) = (self.at + 1, self.partner(self.at));
        if !self.is_word(first) || self.starts_type(first) {
            return self.is_word(first);
        }
        let is_operand = |index: usize| {
            self.tokens.get(index).is_some_and(|it| {
                it.kind != Kind::Punctuator
                    || matches!(it.symbol, sym::LBRACE | sym::NOT | sym::TILDE)
            })
        };
        let looks_like_type = match close == first + 1 {
            true => {
                is_operand(close + 1)
                    || (self.symbol_at(close + 1) == sym::LPAREN
                        && !self.looks_like_arguments(close + 1))
            }
            false => self.symbol_at(close - 1) == sym::STAR || self.is_word(first + 1),
        };
        looks_like_type && self.is_undeclared(first)
    }

    /// Whether `(name)(…)` is a call rather than a cast, where nothing declares the name.
    fn looks_like_arguments(&self, open: usize) -> bool {
        let is_statement = self.at > 0
            && matches!(self.symbol_at(self.at - 1), sym::SEMICOLON | sym::LBRACE | sym::RBRACE);
        is_statement
            || self.symbol_at(open + 1) == sym::RPAREN
            || self.symbol_at(self.find(open + 1, &[sym::COMMA])) == sym::COMMA
            || self.compilation.environment.is_function(self.symbol_at(self.at + 1))
    }

    /// Parses `(type)`, and gives an unknown type if it cannot.
    pub fn parenthesized_type(&mut self) -> Type {
        let close = self.partner(self.at);
        self.at += 1;
        let kind = self.nested(Self::type_name).ok().filter(|_| self.at == close);
        self.at = (close + 1).min(self.tokens.len());
        kind.unwrap_or_default()
    }

    fn cast(&mut self) -> Result<Operand> {
        let kind = self.parenthesized_type();
        if self.peek() == sym::LBRACE {
            let literal = self.initializer(&kind, None)?;
            return self.suffixes_of(literal);
        }
        if self.at >= self.tokens.len() {
            return Err(SyntaxError);
        }
        let operand = self.nested(Self::unary)?;
        let kind = match operand.value {
            Value::Variable => kind,
            _ => self.compilation.resolve(&kind),
        };
        let is_arithmetic =
            |it: &Type| it.integer().is_some() || matches!(it.kind, TypeKind::Float(_));
        // `(void *)0` stays a null pointer constant, but no other pointer is a constant expression.
        let is_void_pointer = matches!(&kind.kind, TypeKind::Pointer(target) if matches!(target.kind, TypeKind::Void));
        Ok(Operand {
            value: self.converted(operand.value, &operand.kind, &kind),
            is_constant_expression: operand.is_constant_expression
                && is_arithmetic(&operand.kind)
                && (is_arithmetic(&kind) || is_void_pointer),
            kind: kind.derive(Step::Value),
            ..operand
        })
    }
}
