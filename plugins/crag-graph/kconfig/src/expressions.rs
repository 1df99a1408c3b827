//! Parses Kconfig's expressions.

use crate::lexer::{Kind, Token};
use crate::model::{Expr, Model, Relation, Symbol, SymbolId};
use crate::value::{Certainty, Tristate};

const MAX_DEPTH: usize = 32;

pub const RELATIONS: [(&str, Relation); 6] = [
    ("=", Relation::Equal),
    ("!=", Relation::Unequal),
    ("<", Relation::Less),
    ("<=", Relation::LessOrEqual),
    (">", Relation::Greater),
    (">=", Relation::GreaterOrEqual),
];

/// The rest of a statement. Each method returns `None` if the tokens do not fit.
pub struct Arguments<'a, 't> {
    pub tokens: &'a [Token<'t>],
}

impl Model {
    pub(crate) fn intern(&mut self, name: &str) -> SymbolId {
        self.names.get(name).copied().unwrap_or_else(|| {
            let id = self.add_symbol(name);
            self.names.insert(self.symbol(id).name.clone(), id);
            id
        })
    }

    pub(crate) fn add_symbol(&mut self, name: &str) -> SymbolId {
        self.symbols.push(Symbol { name: name.into(), ..Symbol::default() });
        SymbolId(self.symbols.len() as u32 - 1)
    }
}

impl<'a, 't> Arguments<'a, 't> {
    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.tokens.first().is_some_and(|it| it.is(text));
        self.tokens = &self.tokens[usize::from(is_there)..];
        is_there
    }

    /// A word or a string.
    pub fn text(&mut self) -> Option<&'a Token<'t>> {
        self.tokens.split_off_first().filter(|it| it.kind != Kind::Operator)
    }

    /// An optional `if EXPRESSION`, which must end the statement.
    pub fn condition(&mut self, model: &mut Model) -> Option<Expr> {
        let condition = if self.eat("if") { self.expression(model)? } else { Expr::default() };
        self.tokens.is_empty().then_some(condition)
    }

    pub fn expression(&mut self, model: &mut Model) -> Option<Expr> {
        self.joined(model, "||", 0)
    }

    fn joined(&mut self, model: &mut Model, operator: &str, depth: usize) -> Option<Expr> {
        let part = |this: &mut Self, model: &mut Model| match operator {
            "||" => this.joined(model, "&&", depth),
            _ => this.unary(model, depth),
        };
        let first = part(self, model)?;
        if !self.tokens.first().is_some_and(|it| it.is(operator)) {
            return Some(first);
        }
        let mut parts = vec![first];
        while self.eat(operator) {
            parts.push(part(self, model)?);
        }
        Some(if operator == "||" { Expr::Or(parts) } else { Expr::And(parts) })
    }

    fn unary(&mut self, model: &mut Model, depth: usize) -> Option<Expr> {
        if depth == MAX_DEPTH {
            return None;
        }
        if self.eat("!") {
            return Some(Expr::Not(self.unary(model, depth + 1)?.into()));
        }
        if self.eat("(") {
            return self.joined(model, "||", depth + 1).filter(|_| self.eat(")"));
        }
        let left = self.operand(model)?;
        Some(match RELATIONS.iter().find(|(text, _)| self.eat(text)) {
            Some(&(_, relation)) => Expr::Compare(relation, [left, self.operand(model)?].into()),
            None => left,
        })
    }

    pub fn operand(&mut self, model: &mut Model) -> Option<Expr> {
        let Token { kind, text, certainty } = self.text().filter(|it| !it.is("if"))?;
        let is_symbol = *kind == Kind::Word
            && *certainty == Certainty::Certain
            && Tristate::parse(text).is_none();
        Some(match is_symbol {
            true => Expr::Symbol(model.intern(text)),
            false => Expr::constant(text, *certainty),
        })
    }
}
