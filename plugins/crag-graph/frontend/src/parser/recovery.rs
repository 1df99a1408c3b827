//! What to do with text that cannot be parsed: find its calls from neighboring tokens alone.

use std::ops::Range;

use mortise_conditions::Cond;
use mortise_cpp::sym;

use super::operand::Operand;
use super::{ParsedItem, ParsedUse, Parser, Result};
use crate::globals::Entity;
use crate::keywords::{Keyword, is_builtin};
use crate::{ItemKind, Slot, UseKind};

impl Parser<'_> {
    /// Parses the content of the brackets that open at the current token, and moves past them.
    pub fn bracketed(&mut self, parse: impl FnOnce(&mut Self) -> Result<Operand>) -> Operand {
        let (start, close) = (self.at + 1, self.partner(self.at));
        self.at = start;
        let operand = self.attempt(close, |parser| {
            let operand = parse(parser)?;
            if parser.at == close { Ok(operand) } else { Err(super::SyntaxError) }
        });
        self.at = (close + 1).min(self.tokens.len());
        operand.unwrap_or_else(Operand::unknown)
    }

    /// Parses from the current token. If that fails, it scans up to `end` instead.
    #[inline]
    pub fn attempt<T>(
        &mut self,
        end: usize,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        let (start, uses, reach) = (self.at, self.uses.len(), self.reach.clone());
        let parsed = self.nested(parse).ok();
        if parsed.is_none() {
            self.abandon(start..end, uses, reach);
        }
        parsed
    }

    /// Forgets what a failed parse found, and scans its tokens.
    #[cold]
    pub fn abandon(&mut self, tokens: Range<usize>, uses: usize, reach: Cond) {
        let tokens = tokens.start..tokens.end.clamp(tokens.start, self.tokens.len());
        self.uses.truncate(uses);
        self.reach = reach;
        self.is_dead[tokens.clone()].fill(false);
        self.at = tokens.end;
        if !self.declares_only {
            self.scan(tokens);
        }
    }

    pub fn scan(&mut self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let (index, next) = (start, self.symbol_at(start + 1));
            start += 1;
            match self.keyword_at(index) {
                Keyword::Sizeof
                | Keyword::Typeof
                | Keyword::Attribute
                | Keyword::ConstantP
                | Keyword::OptionTest
                    if next == sym::LPAREN =>
                {
                    start = self.after(start);
                }
                Keyword::Goto => self.jump_to(next),
                Keyword::Case | Keyword::Default => self.reach = Cond::True,
                Keyword::None if self.is_identifier(index) => self.scan_name(index),
                _ => {}
            }
        }
    }

    fn scan_name(&mut self, index: usize) {
        let (token, next) = (self.tokens[index], self.symbol_at(index + 1));
        let previous = index.checked_sub(1).map_or(sym::SEMICOLON, |it| self.symbol_at(it));
        let mut used = ParsedUse {
            kind: if next == sym::LPAREN { UseKind::Call } else { UseKind::Reference },
            tokens: [token, if next == sym::LPAREN { self.tokens[index + 1] } else { token }],
            reach: self.reach.clone(),
            slot: None,
            is_declared: false,
            definition: None,
        };
        if next == sym::COLON && matches!(previous, sym::SEMICOLON | sym::LBRACE | sym::RBRACE) {
            return self.reach = Cond::True;
        }
        let is_member = matches!(previous, sym::DOT | sym::ARROW)
            || (previous == sym::COLON && index >= 2 && self.symbol_at(index - 2) == sym::COLON);
        if !is_member
            && self.is_wanted(index)
            && self.look_up(token.symbol).is_some_and(|it| matches!(it, Entity::Variable(..)))
        {
            self.note_name(index);
        }
        // After a type, the name is being declared.
        let is_declared_here = index > 0 && self.keyword_at(index - 1).is_specifier();
        match self.look_up(token.symbol).filter(|_| !is_member) {
            _ if is_declared_here || is_builtin(token.symbol.as_str()) => return,
            _ if is_member && next == sym::LPAREN => {
                (used.kind, used.slot) = (
                    UseKind::PointerCall,
                    Some(Slot::Member { record: None, member: token.symbol }),
                );
            }
            Some(Entity::Function(function)) if !function.is_error => {
                (used.is_declared, used.definition) = (true, function.definition);
            }
            None if next == sym::LPAREN => {}
            _ => return,
        }
        self.uses.extend((!self.reach.is_false()).then_some(used));
    }

    /// Gives the uses that belong to no function or table to an item that stands for these tokens.
    pub fn add_loose_uses(&mut self, tokens: Range<usize>) {
        let tokens = tokens.start..tokens.end.min(self.tokens.len());
        if tokens.is_empty() || self.uses.is_empty() {
            return;
        }
        let (first, last) = (self.tokens[tokens.start], self.tokens[tokens.end - 1]);
        let (kind, name, body) = match self.function_at_end(tokens.clone()) {
            Some((name, body)) => (ItemKind::Function, self.tokens[name], self.tokens[body]),
            None => (ItemKind::Data, first, first),
        };
        let mut header = tokens.take_while(|&it| self.symbol_at(it) != sym::LBRACE);
        let is_static =
            kind == ItemKind::Data || header.any(|it| self.keyword_at(it) == Keyword::Static);
        // The function's own name was scanned as a call.
        let mut uses = std::mem::take(&mut self.uses);
        uses.retain(|it| kind == ItemKind::Data || it.tokens[0] != name);
        let (is_weak, signature) = Default::default();
        self.items.push(ParsedItem {
            kind,
            name,
            body,
            first,
            last,
            is_static,
            is_weak,
            signature,
            uses,
        });
    }

    /// The indexes of the name and of the `{`, if the tokens end in `name(…) {…}`.
    fn function_at_end(&self, Range { start, end }: Range<usize>) -> Option<(usize, usize)> {
        let outermost = std::iter::successors(Some(start), |&it| Some(self.after(it)));
        let all: Vec<usize> = outermost.take_while(|&it| it < end).collect();
        let &[name, open, body] = all.last_chunk()?;
        (self.is_identifier(name)
            && [open, body].map(|it| self.symbol_at(it)) == [sym::LPAREN, sym::LBRACE])
        .then_some((name, body))
    }
}
