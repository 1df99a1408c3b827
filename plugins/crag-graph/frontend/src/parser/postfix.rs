//! Primary and postfix expressions. Here names become uses.

use std::rc::Rc;

use mortise_cpp::{Kind, Symbol, sym};

use super::mentions::Place;
use super::operand::{Holder, Operand, Value};
use super::{ParsedUse, Parser, Result, SyntaxError};
use crate::globals::Entity;
use crate::keywords::{Keyword, is_builtin};
use crate::types::{Derivation, INT, Integer, Rank, Step, Type, TypeKind};
use crate::{Access, Slot, UseKind};

impl Parser<'_> {
    pub fn postfix(&mut self) -> Result<Operand> {
        let primary = self.primary()?;
        self.suffixes_of(primary)
    }

    fn primary(&mut self) -> Result<Operand> {
        let (index, token) = (self.at, *self.tokens.get(self.at).ok_or(SyntaxError)?);
        match token.kind {
            Kind::Punctuator if token.symbol != sym::LPAREN => Err(SyntaxError),
            Kind::Punctuator if self.symbol_at(index + 1) == sym::LBRACE => {
                Ok(self.bracketed(|parser| {
                    // gcc sees through a block only if it is a single expression.
                    let (last, is_alone) = parser.block();
                    let kind = last.kind.clone().derive(Step::Value);
                    Ok(match is_alone {
                        true => Operand { kind, is_constant_expression: false, ..last },
                        false => Operand { holder: last.holder, kind, ..Operand::unknown() },
                    })
                }))
            }
            Kind::Punctuator => Ok(self.bracketed(Self::expression)),
            Kind::Name if self.is_identifier(index) && self.is_string(index + 1) => {
                Ok(self.strings())
            }
            Kind::Name if self.keyword() == Keyword::None => {
                self.at += 1;
                Ok(Operand { place: self.note_name(index), ..self.name(index) })
            }
            Kind::Name => self.builtin(),
            Kind::String => Ok(self.strings()),
            Kind::Number | Kind::Character => {
                self.at += 1;
                Ok(self.literal(token.symbol))
            }
        }
    }

    fn is_string(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(|token| token.kind == Kind::String)
    }

    /// Parses adjacent strings, and the unknown macros among them, such as `PRIu64`.
    fn strings(&mut self) -> Operand {
        while self.is_string(self.at) || self.is_identifier(self.at) {
            self.at = if self.is_string(self.at) { self.at + 1 } else { self.after_macro(self.at) };
        }
        let element = Type::from(Integer { rank: Rank::PlainChar, is_unsigned: false });
        Operand {
            value: Value::Address,
            ..Operand::of(element.wrapped(|it| TypeKind::Array(Rc::new(it), None)))
        }
    }

    /// Evaluates the identifier at `index`. A function's name is recorded as a reference, which a
    /// call or a store may then turn into something more.
    pub fn name(&mut self, index: usize) -> Operand {
        let token = self.tokens[index];
        let local = self.scopes.find((token.symbol, false));
        let function = match self.look_up(token.symbol) {
            Some(Entity::Variable(kind, value)) => {
                self.is_dead[index] = true;
                let is_static =
                    || self.compilation.declarations.statics.borrow().contains_key(&token.symbol);
                let holder = match local
                    .filter(|_| !matches!(kind.kind, TypeKind::Array(..)) || !is_static())
                {
                    Some(local) => Holder::Local(local as u32, index as u32),
                    None => Holder::Global(token.symbol, index as u32),
                };
                return Operand { value, holder, ..Operand::of(kind) };
            }
            Some(Entity::Enumerator(value)) => {
                self.is_dead[index] = true;
                let is_small =
                    !matches!(value, Value::Integer(bits) if i32::try_from(bits).is_err());
                return Operand::constant(
                    if is_small { INT } else { Integer { rank: Rank::LongLong, ..INT } },
                    value,
                );
            }
            Some(Entity::Typedef(_)) => return Operand::default(),
            Some(Entity::Function(function)) => Some(function),
            None => None,
        };
        let first = self.uses.len() as u32;
        let is_error = function.as_ref().is_some_and(|it| it.is_error);
        if self.reach.is_false() || is_error {
            self.is_dead[index] = true;
        } else if function.is_some() || !is_builtin(token.symbol.as_str()) {
            self.uses.push(ParsedUse {
                kind: UseKind::Reference,
                tokens: [token, token],
                reach: self.reach.clone(),
                slot: None,
                is_declared: function.is_some(),
                definition: function.as_ref().and_then(|it| it.definition),
            });
        }
        Operand {
            value: if function.as_ref().is_some_and(|it| !it.is_weak) {
                Value::Address
            } else {
                Value::Variable
            },
            holder: Holder::Functions(first, self.uses.len() as u32),
            is_noreturn: function.as_ref().is_some_and(|it| it.is_noreturn),
            ..Operand::of(function.map(|it| it.signature.clone()).unwrap_or_default())
        }
    }

    pub fn suffixes_of(&mut self, mut operand: Operand) -> Result<Operand> {
        loop {
            let (index, has_side_effects) = (self.at, operand.has_side_effects);
            operand = match self.peek() {
                sym::LPAREN => {
                    self.call(&operand, index);
                    self.note_access(operand.place, Access::Call);
                    let are_constant = self.arguments();
                    if operand.is_noreturn {
                        self.stop(index - 1..index + 1);
                    }
                    // The compiler works out a built-in function of constants, such as `__builtin_bswap16`.
                    let is_folded = are_constant && is_builtin(self.symbol_at(index - 1).as_str());
                    let value = if is_folded { Value::Constant } else { Value::Variable };
                    Operand {
                        value,
                        has_side_effects: !is_folded,
                        ..Operand::of(operand.kind.derive(Step::Result))
                    }
                }
                sym::LBRACKET => {
                    let has_side_effects =
                        self.bracketed(Self::expression).has_side_effects || has_side_effects;
                    // An element is a part of its array, but not of a pointer to it.
                    let is_array = operand.place.is_some()
                        && matches!(
                            self.compilation.resolve(&operand.kind).kind,
                            TypeKind::Array(..)
                        );
                    let place = Place::shifted(operand.place, i32::from(!is_array));
                    let holder =
                        Some(operand.holder).filter(|it| !matches!(it, Holder::Functions(..)));
                    Operand {
                        has_side_effects,
                        holder: holder.unwrap_or_default(),
                        place,
                        ..Operand::of(operand.kind.derive(Step::Pointee))
                    }
                }
                operator @ (sym::DOT | sym::ARROW) => {
                    self.at += 1;
                    let member = self.identifier()?.symbol;
                    let object = if operator == sym::ARROW {
                        operand.kind.derive(Step::Pointee)
                    } else {
                        operand.kind
                    };
                    let outer = Place::shifted(operand.place, i32::from(operator == sym::ARROW))
                        .filter(|it| it.indirection == 0);
                    let place = self
                        .note_member(index + 1, &object, Access::Read)
                        .or(outer.filter(|_| self.peek() != sym::LPAREN));
                    let kind = object.derive(Step::Member(member));
                    let holder = match &kind.kind {
                        TypeKind::Derived(derivation) => {
                            Holder::Member(derivation.clone(), index as u32 + 1)
                        }
                        _ => Holder::Nothing,
                    };
                    Operand { has_side_effects, holder, place, ..Operand::of(kind) }
                }
                sym::INCREMENT | sym::DECREMENT => {
                    self.at += 1;
                    self.note_access(operand.place, Access::Write);
                    Operand { has_side_effects: true, ..Operand::of(operand.kind) }
                }
                _ => return Ok(operand),
            };
        }
    }

    /// Parses the arguments at the current `(`. Returns whether there are some, and all are constants.
    pub fn arguments(&mut self) -> bool {
        let (close, mut are_constant) =
            (self.partner(self.at), self.symbol_at(self.at + 1) != sym::RPAREN);
        self.at += 1;
        while self.at < close {
            let end = self.find(self.at, &[sym::COMMA]);
            let argument = self.attempt(end, |parser| {
                let argument = parser.assignment()?;
                if parser.at == end { Ok(argument.value) } else { Err(SyntaxError) }
            });
            are_constant &= argument.is_some_and(Value::is_number);
            self.at = end + 1;
        }
        self.at = (close + 1).min(self.tokens.len());
        are_constant
    }

    /// Records a call of `callee`. `cause` is the index of the token that makes it one.
    pub fn call(&mut self, callee: &Operand, cause: usize) {
        let (slots, name) = match &callee.holder {
            _ if self.reach.is_false() => return,
            Holder::Functions(first, end) => {
                for used in self.uses.iter_mut().take(*end as usize).skip(*first as usize) {
                    (used.kind, used.tokens[1]) = (UseKind::Call, self.tokens[cause]);
                }
                return;
            }
            Holder::Member(derivation, name) => (vec![self.slot(derivation)], *name as usize),
            Holder::Global(variable, name) => {
                (vec![Some(self.variable_slot(*variable))], *name as usize)
            }
            Holder::Local(local, name) => {
                let sources = self
                    .scopes
                    .get(*local as usize)
                    .map(|it| it.sources.clone())
                    .unwrap_or_default();
                let mut slots: Vec<_> = sources.iter().map(|it| self.slot(it)).collect();
                slots.resize(slots.len().max(1), None);
                (slots, *name as usize)
            }
            Holder::Nothing => (vec![None], cause),
        };
        for slot in slots {
            self.uses.push(ParsedUse {
                kind: UseKind::PointerCall,
                tokens: [self.tokens[name], self.tokens[cause]],
                reach: self.reach.clone(),
                slot,
                is_declared: false,
                definition: None,
            });
        }
    }

    pub fn variable_slot(&self, name: Symbol) -> Slot {
        Slot::Variable {
            name,
            file: self.compilation.declarations.statics.borrow().get(&name).copied(),
        }
    }

    fn slot(&self, derivation: &Derivation) -> Option<Slot> {
        let Step::Member(member) = derivation.step else { return None };
        Some(Slot::Member {
            record: self.compilation.resolve(&derivation.from).record_name(),
            member,
        })
    }

    pub fn assign(&mut self, target: &Operand, value: &Operand) {
        match (&target.holder, &value.holder) {
            (Holder::Local(local, _), Holder::Member(source, _)) => {
                self.scopes
                    .get(*local as usize)
                    .into_iter()
                    .for_each(|it| it.sources.push(source.clone()));
            }
            (Holder::Member(derivation, _), Holder::Functions(first, end)) if first < end => {
                self.store(value, self.slot(derivation));
            }
            (Holder::Global(variable, _), _) => {
                self.store(value, Some(self.variable_slot(*variable)))
            }
            _ => {}
        }
    }

    /// Records that the functions in `value` are stored in `slot`.
    pub fn store(&mut self, value: &Operand, slot: Option<Slot>) {
        let Holder::Functions(first, end) = value.holder else { return };
        for used in self.uses.iter_mut().take(end as usize).skip(first as usize) {
            if used.kind == UseKind::Reference && used.slot.is_none() {
                used.slot = slot;
            }
        }
    }
}
