//! The operators and built-in functions that the compiler evaluates itself.

use mortise_conditions::Cond;
use mortise_cpp::{spell, sym};

use super::operand::{Holder, Operand, Truth, Value};
use super::{Parser, Result, SyntaxError};
use crate::keywords::Keyword;
use crate::types::{Integer, SIZE, Step, Type, TypeKind};

impl Parser<'_> {
    pub fn builtin(&mut self) -> Result<Operand> {
        let (start, keyword) = (self.at, self.keyword());
        self.at += 1;
        match keyword {
            Keyword::True | Keyword::False => {
                return Ok(Operand::boolean(Some(keyword == Keyword::True)));
            }
            _ if self.peek() != sym::LPAREN => return Err(SyntaxError),
            _ => {}
        }
        let end = self.after(self.at);
        Ok(match keyword {
            Keyword::Generic => self.bracketed(Self::generic),
            Keyword::ChooseExpression => self.bracketed(Self::choose),
            Keyword::TypesCompatible => self.unevaluated(|parser| {
                let first = parser.type_name()?;
                parser.expect(sym::COMMA)?;
                let second = parser.type_name()?;
                Ok(Operand::boolean(parser.compilation.are_compatible(&first, &second)))
            }),
            Keyword::ConstantP => self.unevaluated(|parser| {
                let operand = parser.assignment()?;
                Ok(parser.is_constant(&operand))
            }),
            Keyword::Expect => self.bracketed(|parser| {
                let operand = parser.assignment()?;
                parser.at = end - 1;
                Ok(Operand {
                    kind: Integer { is_unsigned: false, ..SIZE }.into(),
                    holder: Holder::Nothing,
                    ..operand
                })
            }),
            Keyword::VaArg => self.bracketed(|parser| {
                parser.assignment()?;
                parser.expect(sym::COMMA)?;
                Ok(Operand { kind: parser.type_name()?, ..Operand::unknown() })
            }),
            Keyword::Unreachable => {
                self.at = end;
                self.stop(start..start + 1);
                Operand::unknown()
            }
            Keyword::OtherConstant => {
                if self.symbol_at(start).as_str() == "__builtin_offsetof" {
                    self.note_offset();
                }
                self.skip_to(end);
                // Only the optimizer knows the size of the object behind a pointer.
                match self.symbol_at(start).as_str().ends_with("object_size") {
                    true => Operand::of(SIZE.into()),
                    false => Operand::constant(SIZE, Value::Constant),
                }
            }
            Keyword::OptionTest => {
                self.at = start;
                self.skip_to(end);
                self.option_test(start)
            }
            _ => return Err(SyntaxError),
        })
    }

    /// Parses the current brackets without recording any use in them.
    fn unevaluated(&mut self, parse: impl FnOnce(&mut Self) -> Result<Operand>) -> Operand {
        let start = self.at;
        let operand = self.under(&Cond::False, |parser| parser.bracketed(parse)).0;
        self.is_dead[start..self.at].fill(true);
        operand
    }

    /// The type of `(type)` or of `(expression)`.
    pub fn unevaluated_operand(&mut self) -> Type {
        match self.starts_type(self.at + 1) {
            true => self.parenthesized_type(),
            false => self.unevaluated(Self::expression).kind,
        }
    }

    pub fn size_of(&mut self) -> Result<Operand> {
        self.at += 1;
        let start = self.at;
        let is_type = self.peek() == sym::LPAREN
            && self.is_cast()
            && self.symbol_at(self.after(start)) != sym::LBRACE;
        let kind = match is_type {
            true => self.parenthesized_type(),
            false => self.under(&Cond::False, |parser| parser.nested(Self::unary)).0?.kind,
        };
        self.is_dead[start..self.at].fill(true);
        let size = self.compilation.layout(&kind, 0).map(|(size, _)| Value::Integer(size as i64));
        Ok(Operand::constant(SIZE, size.unwrap_or(Value::Constant)))
    }

    /// `__builtin_constant_p`. Where only the optimizer can tell, both answers stay possible.
    fn is_constant(&self, operand: &Operand) -> Operand {
        let is_never = || {
            let kind = self.compilation.resolve(&operand.kind).kind;
            operand.has_side_effects
                || matches!(kind, TypeKind::Pointer(_) | TypeKind::Array(..) | TypeKind::Record(_))
        };
        match operand.value {
            Value::Integer(_) | Value::Constant if !operand.has_side_effects => {
                Operand::boolean(Some(true))
            }
            Value::Address if matches!(operand.holder, Holder::Nothing) => {
                Operand::boolean(Some(true))
            }
            _ if is_never() => Operand::boolean(Some(false)),
            _ => Operand { is_open_test: true, ..Operand::of(crate::types::INT.into()) },
        }
    }

    fn option_test(&self, start: usize) -> Operand {
        let (unit, token) = (self.compilation.unit, self.tokens[start]);
        let position = unit.start_of(self.reading.places[token.place as usize].segment);
        let test = Cond::parse(&spell(&self.tokens[start..self.at]));
        let holds =
            unit.resolve(&test, self.origin(token).file, position, self.compilation.environment);
        let operand = Operand::logical(Truth { fails: holds.negated(), holds });
        Operand { is_constant_expression: true, ..operand }
    }

    /// Parses an argument if it may be the chosen one, and else skips it.
    fn alternative(&mut self, is_possible: bool) -> Result<Option<Operand>> {
        if is_possible {
            return self.assignment().map(Some);
        }
        self.skip_to(self.find(self.at, &[sym::COMMA]));
        Ok(None)
    }

    fn choose(&mut self) -> Result<Operand> {
        let start = self.at;
        let test = self.under(&Cond::False, Self::assignment).0?;
        // It must be a constant here, so a test that the optimizer would decide later is false.
        let truth =
            if test.is_open_test { Truth::of(Some(false)) } else { self.truth(&test, start) };
        let mut chosen = Vec::new();
        for cond in [truth.holds, truth.fails] {
            self.expect(sym::COMMA)?;
            chosen.extend(self.under(&cond, |parser| parser.alternative(!cond.is_false())).0?);
        }
        Ok(any_of(chosen))
    }

    fn generic(&mut self) -> Result<Operand> {
        let start = self.at;
        let kind = self.under(&Cond::False, Self::assignment).0?.kind.derive(Step::Value);
        self.is_dead[start..self.at].fill(true);
        let kind = if self.exist(start..self.at).is_true() {
            self.compilation.resolve(&kind)
        } else {
            Type::default()
        };
        // Each association's value, and whether its type is the one. That is `None` for `default`.
        let mut associations = Vec::new();
        while self.eat(sym::COMMA) {
            let is_default = self.keyword() == Keyword::Default;
            self.at += usize::from(is_default);
            let own = (!is_default).then(|| self.type_name()).transpose()?;
            self.expect(sym::COLON)?;
            associations
                .push((self.at, own.map(|own| self.compilation.are_compatible(&kind, &own))));
            self.at = self.find(self.at, &[sym::COMMA]);
        }
        let (end, mut chosen) = (self.at, Vec::new());
        let is_matched = associations.iter().any(|(_, fits)| *fits == Some(Some(true)));
        for (value, fits) in associations {
            self.at = value;
            let is_possible =
                if is_matched { fits == Some(Some(true)) } else { fits != Some(Some(false)) };
            chosen.extend(self.alternative(is_possible)?);
        }
        self.at = end;
        Ok(any_of(chosen))
    }
}

/// The value of whichever of these the compiler chooses.
fn any_of(mut operands: Vec<Operand>) -> Operand {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let holder = match (operands.first().map(|it| &it.holder), operands.last().map(|it| &it.holder))
    {
        (Some(Holder::Functions(first, _)), Some(Holder::Functions(_, end))) => {
            Holder::Functions(*first, *end)
        }
        _ => Holder::Nothing,
    };
    let is_constant = operands.iter().all(|it| it.value.is_number());
    let value = if is_constant { Value::Constant } else { Value::Variable };
    Operand {
        value,
        holder,
        has_side_effects: operands.iter().any(|it| it.has_side_effects),
        ..Operand::default()
    }
}
