//! Declarators, parameter lists and type names.

use std::rc::Rc;

use mortise_cpp::{Token, sym};

use super::operand::Value;
use super::specifiers::{Attributes, Specifiers};
use super::{Parser, Result, SyntaxError};
use crate::globals::Entity;
use crate::keywords::Keyword;
use crate::types::{CONST, Step, Type, TypeKind, VOLATILE};

pub struct Declarator {
    pub name: Option<Token>,
    /// The index of the name's token.
    pub name_at: usize,
    pub kind: Type,
    /// The index of the `(` of the parameters, if it declares a function.
    pub parameters: Option<usize>,
    pub attributes: Attributes,
}

impl Parser<'_> {
    pub fn type_name(&mut self) -> Result<Type> {
        let specifiers = self.specifiers(true)?;
        let declarator = self.declarator(&specifiers)?;
        if specifiers.has_type && declarator.name.is_none() {
            Ok(declarator.kind)
        } else {
            Err(SyntaxError)
        }
    }

    /// Parses a declarator, which need not have a name, and the attributes after it.
    pub fn declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator> {
        let (name, parameters, attributes) = (None, None, specifiers.attributes);
        let mut declarator =
            Declarator { name, name_at: 0, kind: specifiers.base.clone(), parameters, attributes };
        self.derive(&mut declarator)?;
        loop {
            self.attributes(&mut declarator.attributes);
            let is_old_style = || declarator.parameters.is_some_and(|open| self.is_old_style(open));
            let is_macro =
                declarator.name.is_some() && self.is_macro_after_declarator() && !is_old_style();
            if self.keyword() != Keyword::Asm && !is_macro {
                return Ok(declarator);
            }
            self.at = self.after_macro(self.at);
        }
    }

    /// Whether unknown macros come next, and then the end of the declarator.
    fn is_macro_after_declarator(&self) -> bool {
        let mut index = self.at;
        while self.is_identifier(index) && index < self.at + 64 {
            index = self.after_macro(index);
        }
        let is_end = matches!(
            self.symbol_at(index),
            sym::SEMICOLON | sym::COMMA | sym::ASSIGN | sym::LBRACE | sym::RPAREN
        );
        index > self.at && (is_end || self.keyword_at(index) == Keyword::Attribute)
    }

    fn derive(&mut self, declarator: &mut Declarator) -> Result<()> {
        loop {
            self.attributes(&mut declarator.attributes);
            let goes_on = self.is_word(self.at + 1) || self.symbol_at(self.at + 1) == sym::STAR;
            match self.keyword() {
                _ if self.peek() == sym::STAR => {
                    declarator.kind = std::mem::take(&mut declarator.kind).pointer()
                }
                Keyword::Const => declarator.kind.qualifiers |= CONST,
                Keyword::Volatile => declarator.kind.qualifiers |= VOLATILE,
                Keyword::Ignored | Keyword::Atomic => {}
                // This is an unknown macro, as in `char * __init name(void)`.
                Keyword::None
                    if self.is_word(self.at) && goes_on && !self.ends_declarator(self.at + 1) => {}
                _ => break,
            }
            self.at += 1;
        }
        let inner =
            (self.peek() == sym::LPAREN && self.is_nested_declarator()).then_some(self.at + 1);
        match inner {
            Some(_) => self.at = self.after(self.at),
            None => {
                self.note_declarator(self.at);
                (declarator.name_at, declarator.name) = (self.at, self.identifier().ok());
            }
        }
        self.suffixes(declarator)?;
        if let Some(inner) = inner {
            let end = std::mem::replace(&mut self.at, inner);
            let is_name_alone = self.symbol_at(inner + 1) == sym::RPAREN;
            declarator.parameters = declarator.parameters.filter(|_| is_name_alone);
            self.nested(|parser| parser.derive(declarator))?;
            self.attributes(&mut declarator.attributes);
            self.expect(sym::RPAREN)?;
            self.at = end;
        }
        Ok(())
    }

    fn ends_declarator(&self, index: usize) -> bool {
        matches!(self.keyword_at(index), Keyword::Attribute | Keyword::Asm)
            || self.is_trailing_attribute(index)
    }

    /// Whether the current `(` groups a declarator, rather than starting a list of parameters.
    fn is_nested_declarator(&self) -> bool {
        let index = self.at + 1;
        match self.symbol_at(index) {
            sym::STAR | sym::LPAREN | sym::LBRACKET => true,
            _ => {
                self.keyword_at(index) == Keyword::Attribute
                    || (self.is_identifier(index) && !self.starts_type(index))
            }
        }
    }

    /// Applies `[…]` and `(…)`. The last one is nearest to the base type.
    fn suffixes(&mut self, declarator: &mut Declarator) -> Result<()> {
        let (open, next) = (self.at, self.symbol_at(self.at + 1));
        let length = match self.peek() {
            sym::LBRACKET if next != sym::LBRACKET => {
                let is_empty = next == sym::RBRACKET;
                let size = self.bracketed(|parser| {
                    if is_empty { Ok(Default::default()) } else { parser.expression() }
                });
                match size.value {
                    Value::Integer(length) if self.exist(open..self.at).is_true() => {
                        Some(u32::try_from(length).ok())
                    }
                    _ => Some(None),
                }
            }
            sym::LPAREN => {
                self.at = self.after(open);
                None
            }
            _ => return Ok(()),
        };
        self.nested(|parser| parser.suffixes(declarator))?;
        // In `NAME(walk)(int level)`, where the macro is unknown, the parameters come second.
        let is_second = length.is_none()
            && matches!(declarator.kind.kind, TypeKind::Function(_))
            && declarator.parameters == Some(self.after(open));
        if !is_second {
            declarator.parameters = length.is_none().then_some(open);
            declarator.kind = std::mem::take(&mut declarator.kind).wrapped(|inner| match length {
                Some(length) => TypeKind::Array(Rc::new(inner), length),
                None => TypeKind::Function(Rc::new(inner)),
            });
        }
        Ok(())
    }

    /// Declares the parameters of the function that is being defined.
    pub fn parameters(&mut self, open: usize) {
        let (resume, close) = (self.at, self.partner(open));
        self.at = open + 1;
        while self.at < close {
            let (start, end) = (self.at, self.find(self.at, &[sym::COMMA]));
            let parsed = self.specifiers(false).and_then(|specifiers| self.declarator(&specifiers));
            match parsed.ok().filter(|_| self.at == end) {
                Some(Declarator { name: Some(name), kind, .. }) => {
                    let kind = match kind.kind {
                        TypeKind::Array(..) | TypeKind::Function(_) => kind.derive(Step::Value),
                        _ => kind,
                    };
                    self.declare(name.symbol, Entity::Variable(kind, Value::Variable));
                }
                Some(_) => {}
                // Any of these names may be the parameter's.
                None => (start..end)
                    .filter(|&it| self.is_undeclared(it))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|it| {
                        self.declare(
                            self.symbol_at(it),
                            Entity::Variable(Type::default(), Value::Variable),
                        );
                    }),
            }
            self.at = end + 1;
        }
        self.at = resume;
    }
}
