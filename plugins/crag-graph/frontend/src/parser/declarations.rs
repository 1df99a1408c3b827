//! Declarations and function definitions.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{Token, spell, sym};

use super::declarators::Declarator;
use super::flow::Flow;
use super::operand::{Holder, Operand, Value};
use super::specifiers::Specifiers;
use super::{ParsedItem, Parser, Result, SyntaxError};
use crate::globals::{Entity, Function};
use crate::keywords::Keyword;
use crate::types::{CONST, Step, TypeKind};
use crate::{Access, ItemKind};

const MAX_SIGNATURE_TOKENS: usize = 200;
/// A backward `goto` can bring dead code to life, so a body is parsed again up to this many times.
const MAX_PASSES: usize = 8;

impl Parser<'_> {
    pub fn translation_unit(&mut self) {
        while self.at < self.tokens.len() {
            let start = self.at;
            self.reach = Cond::True;
            if matches!(self.keyword(), Keyword::StaticAssert | Keyword::Asm) {
                self.skip_to(self.find(start, &[sym::SEMICOLON]) + 1);
            } else if !self.eat(sym::SEMICOLON) && self.nested(Self::declaration).is_err() {
                self.abandon(start..self.end_of_item(start), 0, Cond::True);
            }
            self.at = self.at.max(start + 1);
            self.add_loose_uses(start..self.at);
        }
    }

    /// The index after the `;` or the body that ends the text at `start`.
    pub fn end_of_item(&self, mut index: usize) -> usize {
        loop {
            index = self.find(index, &[sym::SEMICOLON, sym::LBRACE]);
            let is_body = index > 0 && self.symbol_at(index - 1) == sym::RPAREN;
            if self.symbol_at(index) != sym::LBRACE || is_body {
                return self.after(index);
            }
            index = self.after(index);
        }
    }

    pub fn declaration(&mut self) -> Result<()> {
        let start = self.at;
        let specifiers = self.specifiers(false)?;
        if specifiers.has_type && self.eat(sym::SEMICOLON) {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers)?;
            let name = declarator.name.ok_or(SyntaxError)?;
            let has_body = declarator
                .parameters
                .is_some_and(|open| self.peek() == sym::LBRACE || self.is_old_style(open));
            // Without a known type, `name(…);` is more likely a use of an unknown macro.
            let is_doubtful =
                !specifiers.has_type || (specifiers.is_guessed && !self.scopes.is_file_scope());
            if declarator.parameters.is_some() && !has_body && is_doubtful {
                return Err(SyntaxError);
            }
            let name_at = declarator.name_at;
            if specifiers.is_typedef {
                self.typedef(name, declarator);
                self.note_declared(name_at, None, Access::Define);
            } else if matches!(declarator.kind.kind, TypeKind::Function(_))
                || self.is_function_typeof(&declarator)
            {
                self.declare_function(name, &specifiers, &declarator, has_body);
                self.note_declared(
                    name_at,
                    None,
                    if has_body { Access::Define } else { Access::Declare },
                );
                if has_body {
                    return self.function(start, name, &specifiers, &declarator);
                }
                self.alias(start, name, &specifiers, &declarator);
            } else {
                self.variable(start, name, &specifiers, declarator)?;
                self.note_declared(
                    name_at,
                    None,
                    if specifiers.is_extern { Access::Declare } else { Access::Define },
                );
            }
            if !self.eat(sym::COMMA) {
                return self.expect(sym::SEMICOLON);
            }
        }
    }

    /// Whether the type is a function's only once it is worked out, as in `extern typeof(*p) f`.
    fn is_function_typeof(&self, declarator: &Declarator) -> bool {
        self.scopes.is_file_scope()
            && self.peek() != sym::ASSIGN
            && matches!(self.compilation.resolve(&declarator.kind).kind, TypeKind::Function(_))
    }

    fn typedef(&mut self, name: Token, declarator: Declarator) {
        if let TypeKind::Record(record) = &declarator.kind.kind
            && !record.is_named.replace(true)
        {
            record.name.set(name.symbol);
        }
        let is_resized =
            declarator.attributes.changes_layout && declarator.kind.integer().is_some();
        self.declare(
            name.symbol,
            Entity::Typedef(if is_resized { Default::default() } else { declarator.kind }),
        );
    }

    fn declare_function(
        &mut self,
        name: Token,
        specifiers: &Specifiers,
        declarator: &Declarator,
        has_body: bool,
    ) {
        let attributes = declarator.attributes;
        let function = Function {
            signature: declarator.kind.clone(),
            is_noreturn: attributes.is_noreturn && self.is_settled(self.at),
            is_error: attributes.is_error,
            is_weak: attributes.is_weak,
            is_static: specifiers.is_static,
            definition: (has_body && self.scopes.is_file_scope()).then(|| self.origin(name)),
        };
        self.declare(name.symbol, Entity::Function(Rc::new(function)));
    }

    fn item(
        &mut self,
        kind: ItemKind,
        start: usize,
        [name, body]: [Token; 2],
        specifiers: &Specifiers,
    ) -> &mut ParsedItem {
        self.items.push(ParsedItem {
            kind,
            name,
            body,
            first: self.tokens[start],
            last: self.tokens[self.at.min(self.tokens.len()) - 1],
            is_static: specifiers.is_static,
            is_weak: false,
            signature: String::new(),
            uses: std::mem::take(&mut self.uses),
        });
        let last = self.items.len() - 1;
        &mut self.items[last]
    }

    fn alias(
        &mut self,
        start: usize,
        name: Token,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) {
        if let Some(target) = declarator.attributes.alias.filter(|_| self.scopes.is_file_scope()) {
            self.item(ItemKind::Alias(target), start, [name, name], specifiers).is_weak =
                declarator.attributes.is_weak;
        }
    }

    fn function(
        &mut self,
        start: usize,
        name: Token,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<()> {
        let (header_end, is_nested) = (self.at, !self.scopes.is_file_scope());
        let open = self.find_body(header_end)?;
        if self.declares_only {
            self.at = self.after(open);
            return Ok(());
        }
        // A nested function's calls are counted as those of the function around it.
        let outer = (std::mem::take(&mut self.flow), self.reach.clone());
        self.scoped(|parser| {
            declarator.parameters.into_iter().for_each(|open| parser.parameters(open));
            while parser.at < open && parser.declaration().is_ok() {}
            parser.at = open;
            parser.function_body();
        });
        (self.flow, self.reach) = outer;
        if !is_nested {
            let declared = match self.compilation.global(name.symbol) {
                Some(Entity::Function(function)) => function,
                _ => Rc::default(),
            };
            let signature = self.signature(start, header_end);
            let item = self.item(ItemKind::Function, start, [name, self.tokens[open]], specifiers);
            (item.is_static, item.is_weak, item.signature) =
                (declared.is_static, declared.is_weak, signature);
        }
        Ok(())
    }

    /// Finds the `{` of a function, which old-style declarations of parameters may precede.
    fn find_body(&self, from: usize) -> Result<usize> {
        let open = self.find(from, &[sym::LBRACE]);
        let is_body = self.symbol_at(open) == sym::LBRACE
            && (open == from || self.symbol_at(open - 1) == sym::SEMICOLON);
        if is_body { Ok(open) } else { Err(SyntaxError) }
    }

    /// A function's header, without its attributes.
    fn signature(&self, mut index: usize, end: usize) -> String {
        let mut tokens = Vec::new();
        while index < end && tokens.len() < MAX_SIGNATURE_TOKENS {
            match self.keyword_at(index) {
                Keyword::Attribute => index = self.after_macro(index),
                _ => {
                    let follows_word = index > 0 && self.is_word(index) && self.is_word(index - 1);
                    tokens.push(
                        self.tokens[index].spaced(self.tokens[index].is_spaced() || follows_word),
                    );
                    index += 1;
                }
            }
        }
        spell(&tokens)
    }

    pub fn function_body(&mut self) {
        let (open, uses, reach) = (self.at, self.uses.len(), self.reach.clone());
        self.flow = Flow::default();
        for _ in 0..MAX_PASSES {
            self.block();
            if !self.flow.needs_another_pass {
                return;
            }
            self.uses.truncate(uses);
            self.is_dead[open..self.at].fill(false);
            (self.at, self.reach) = (open, reach.clone());
            self.flow.restart();
        }
        self.abandon(open..self.after(open), uses, reach);
    }

    fn variable(
        &mut self,
        start: usize,
        name: Token,
        specifiers: &Specifiers,
        declarator: Declarator,
    ) -> Result<()> {
        let (mut kind, is_global) = (declarator.kind, self.scopes.is_file_scope());
        if specifiers.is_static {
            self.compilation
                .declarations
                .statics
                .borrow_mut()
                .insert(name.symbol, self.origin(name).file);
        }
        if !specifiers.is_inferred {
            self.declare(name.symbol, Entity::Variable(kind.clone(), Value::Variable));
        }
        if self.eat(sym::ASSIGN) {
            let first = self.at;
            let operand = match self.declares_only
                && (kind.qualifiers != CONST || self.peek() == sym::LBRACE)
            {
                true => {
                    self.at = self.find(self.at, &[sym::COMMA, sym::SEMICOLON]);
                    Operand::default()
                }
                false => {
                    let slot = (is_global || specifiers.is_static)
                        .then(|| self.variable_slot(name.symbol));
                    self.initializer(&kind, slot)?
                }
            };
            if specifiers.is_inferred {
                kind = operand.kind.clone().derive(Step::Value).qualified(kind.qualifiers);
            }
            // When it optimizes, gcc replaces a `const` variable by its value.
            let is_folded = kind.qualifiers == CONST
                && !declarator.attributes.is_weak
                && self.is_settled(first);
            let value = if is_folded {
                self.converted(operand.value, &operand.kind, &kind)
            } else {
                Value::Variable
            };
            if specifiers.is_inferred || value != Value::Variable {
                self.declare(name.symbol, Entity::Variable(kind, value));
            }
            if let (Holder::Member(source, _), Some(local)) =
                (operand.holder, self.scopes.find((name.symbol, false)))
            {
                self.scopes.get(local).into_iter().for_each(|it| it.sources.push(source.clone()));
            }
        }
        if let Some(cleanup) = declarator.attributes.cleanup {
            let function = self.name(cleanup);
            self.call(&function, cleanup);
        }
        if is_global && !self.uses.is_empty() {
            self.item(ItemKind::Data, start, [name, name], specifiers);
        }
        Ok(())
    }
}
