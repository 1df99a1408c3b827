//! Initializers, and the member that each function in a table is stored in.

use mortise_cpp::{Kind, Symbol, sym};

use super::operand::{Holder, Operand};
use super::{Parser, Result};
use crate::types::{Type, TypeKind};
use crate::{Access, Slot};

/// An object that is being initialized.
#[derive(Clone, Default)]
struct Object {
    /// Its resolved type.
    kind: Type,
    /// The slot that a function is stored in, if it is put here or in an element of this array.
    slot: Option<Slot>,
    /// The name of the struct that its members count as, if it is an anonymous member.
    outer: Option<Symbol>,
}

/// The aggregates that the next value is inside of, outermost first, each with the index of its
/// next part. Braces may be left out, so one list can fill several levels.
type Cursor = Vec<(Object, usize)>;

impl Parser<'_> {
    pub fn initializer(&mut self, kind: &Type, slot: Option<Slot>) -> Result<Operand> {
        if self.peek() != sym::LBRACE {
            let operand = self.assignment()?;
            self.store(&operand, slot);
            return Ok(operand);
        }
        self.list(Object { kind: self.compilation.resolve(kind), slot, outer: None });
        Ok(Operand::of(kind.clone()))
    }

    fn list(&mut self, object: Object) {
        let (close, mut cursor) = (self.partner(self.at), vec![(object, 0)]);
        self.at += 1;
        while self.at < close {
            let end = self.find(self.at, &[sym::COMMA]);
            self.attempt(end, |parser| {
                parser.element(&mut cursor)?;
                if parser.at == end { Ok(()) } else { Err(super::SyntaxError) }
            });
            self.at = end + 1;
        }
        self.at = (close + 1).min(self.tokens.len());
    }

    fn element(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (designated, start) = (self.designators(cursor)?, self.at);
        while cursor.len() > 1 && self.is_full(cursor) {
            cursor.pop();
            advance(cursor);
        }
        let mut object = designated.unwrap_or_else(|| self.next_part(cursor));
        if self.peek() == sym::LBRACE {
            self.list(object);
        } else {
            let operand = self.assignment()?;
            while cursor.len() < 32 && self.takes_parts(&object, &operand, start) {
                cursor.push((object, 0));
                object = self.next_part(cursor);
            }
            self.store(&operand, object.slot);
        }
        advance(cursor);
        Ok(())
    }

    /// Moves the cursor as `.a.b[2] =` says. Returns the object if only the designator tells it.
    fn designators(&mut self, cursor: &mut Cursor) -> Result<Option<Object>> {
        let is_old_style = self.is_identifier(self.at) && self.symbol_at(self.at + 1) == sym::COLON;
        let (mut unknown, mut is_first) = (None, true);
        while matches!(self.peek(), sym::DOT | sym::LBRACKET) || (is_old_style && is_first) {
            match std::mem::take(&mut is_first) {
                true => cursor.truncate(1),
                false => cursor.push((unknown.take().unwrap_or_else(|| self.next_part(cursor)), 0)),
            }
            if self.peek() == sym::LBRACKET {
                self.at = self.after(self.at);
                cursor.last_mut().into_iter().for_each(|(_, index)| *index = 0);
                continue;
            }
            self.eat(sym::DOT);
            if let Some((object, _)) = cursor.last().filter(|_| self.is_wanted(self.at)) {
                self.note_member(self.at, &object.kind.clone(), Access::Write);
            }
            unknown = self.designate(self.symbol_at(self.at), cursor);
            self.identifier()?;
        }
        if !is_first && !self.eat(sym::ASSIGN) {
            self.eat(sym::COLON);
        }
        Ok(unknown)
    }

    fn designate(&self, member: Symbol, cursor: &mut Cursor) -> Option<Object> {
        let kind = cursor.last()?.0.kind.clone();
        let Some((path, _)) = self.compilation.member(&kind, member) else {
            let slot = Some(Slot::Member { record: kind.record_name(), member });
            return Some(Object { slot, ..Object::default() });
        };
        for (depth, index) in path.into_iter().enumerate() {
            if depth > 0 {
                cursor.push((self.next_part(cursor), 0));
            }
            cursor.last_mut()?.1 = index;
        }
        None
    }

    fn is_full(&self, cursor: &Cursor) -> bool {
        cursor.last().is_some_and(|(object, index)| match &object.kind.kind {
            TypeKind::Array(_, length) => length.is_some_and(|length| *index >= length as usize),
            _ => self.compilation.record(&object.kind).is_none_or(|it| *index >= it.members.len()),
        })
    }

    fn next_part(&self, cursor: &Cursor) -> Object {
        let Some((object, index)) = cursor.last() else { return Object::default() };
        let resolve = |kind| self.compilation.resolve(kind);
        match (&object.kind.kind, self.compilation.record(&object.kind)) {
            (TypeKind::Array(element, _), _) => {
                Object { kind: resolve(element), slot: object.slot, outer: None }
            }
            (_, Some(record)) => {
                let Some((name, kind)) = record.members.get(*index) else {
                    return Object::default();
                };
                let owner = object.outer.or(Some(record.name.get()));
                let slot = name.map(|member| Slot::Member { record: owner, member });
                Object {
                    kind: self.compilation.resolve(kind),
                    slot,
                    outer: owner.filter(|_| name.is_none()),
                }
            }
            (TypeKind::Pointer(_), _) => object.clone(),
            _ => Object::default(),
        }
    }

    /// Whether a value without braces is only the first part of `object`.
    fn takes_parts(&self, object: &Object, operand: &Operand, start: usize) -> bool {
        match object.kind.kind {
            TypeKind::Array(..) => self.tokens[start].kind != Kind::String,
            TypeKind::Record(_) | TypeKind::Tag(_) => {
                let is_scalar = || {
                    let kind = self.compilation.resolve(&operand.kind).kind;
                    matches!(operand.holder, Holder::Functions(..))
                        || !matches!(
                            kind,
                            TypeKind::Record(_) | TypeKind::Tag(_) | TypeKind::Unknown
                        )
                };
                self.compilation.record(&object.kind).is_some() && is_scalar()
            }
            _ => false,
        }
    }
}

fn advance(cursor: &mut Cursor) {
    if let Some((object, index)) = cursor.last_mut() {
        // One value fills a union.
        let is_union = matches!(&object.kind.kind, TypeKind::Record(record) if record.is_union);
        *index = if is_union { usize::MAX } else { index.saturating_add(1) };
    }
}
