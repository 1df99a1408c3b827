//! Notes what each token of a wanted name means, while the parser passes it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{Symbol, sym};

use super::Parser;
use crate::globals::Entity;
use crate::keywords::Keyword;
use crate::types::{Record, Step, Type, TypeKind};
use crate::{Access, Meaning, Mention};

#[derive(Default)]
pub struct Notes {
    pub wanted: Option<Symbol>,
    /// Whether the declarations of all names are wanted.
    pub lists_declarations: bool,
    /// By the index of the token. A local or a parameter has `None`.
    found: BTreeMap<usize, Option<(Meaning, Access, Cond)>>,
    /// The struct of each member that is declared. A typedef may yet give it its name.
    records: BTreeMap<usize, Rc<Record>>,
    /// The condition that control gets to the current statement, if there is one.
    pub statement: Option<Cond>,
}

/// The wanted name that an expression is, or is a part of.
#[derive(Clone, Copy)]
pub struct Place {
    token: u32,
    /// How many pointers were followed since, less the addresses that were taken.
    pub indirection: i32,
}

impl Place {
    pub fn shifted(place: Option<Self>, by: i32) -> Option<Self> {
        place.map(|it| Self { indirection: it.indirection + by, ..it })
    }
}

impl Parser<'_> {
    #[inline]
    pub fn is_wanted(&self, index: usize) -> bool {
        self.notes.wanted == Some(self.symbol_at(index))
    }

    fn note(&mut self, index: usize, meaning: Option<Meaning>, access: Access) -> Option<Place> {
        let reach = self.notes.statement.clone().unwrap_or(Cond::True);
        self.notes.found.insert(index, meaning.map(|it| (it, access, reach)));
        meaning.map(|_| Place { token: index as u32, indirection: 0 })
    }

    /// Notes a name in an expression.
    pub fn note_name(&mut self, index: usize) -> Option<Place> {
        let name = self.is_wanted(index).then(|| self.symbol_at(index))?;
        let meaning = self.scopes.find((name, false)).is_none().then(|| self.global_meaning(name));
        self.note(index, meaning, Access::Read)
    }

    fn global_meaning(&self, name: Symbol) -> Meaning {
        match self.compilation.global(name) {
            Some(Entity::Variable(..)) => Meaning::Variable {
                file: self.compilation.declarations.statics.borrow().get(&name).copied(),
            },
            Some(Entity::Function(_)) => Meaning::Function,
            Some(Entity::Enumerator(_)) => Meaning::Enumerator,
            Some(Entity::Typedef(kind)) => {
                let kind = self.compilation.resolve(&kind);
                let pointee =
                    || self.compilation.resolve(&kind.clone().derive(Step::Pointee)).record_name();
                Meaning::Typedef { record: kind.record_name().or_else(pointee) }
            }
            None => Meaning::Undeclared,
        }
    }

    pub fn note_member(&mut self, index: usize, object: &Type, access: Access) -> Option<Place> {
        let record =
            self.is_wanted(index).then(|| self.compilation.resolve(object).record_name())?;
        self.note(index, Some(Meaning::Member { record }), access)
    }

    /// Notes a name that has just been declared. Without a `meaning`, it is looked up.
    pub fn note_declared(&mut self, index: usize, meaning: Option<Meaning>, access: Access) {
        if self.notes.lists_declarations || self.is_wanted(index) {
            let global =
                || self.scopes.is_file_scope().then(|| self.global_meaning(self.symbol_at(index)));
            self.note(index, meaning.or_else(global), access);
        }
    }

    /// Notes a name that is about to be declared, so that it is never taken for a use.
    pub fn note_declarator(&mut self, index: usize) {
        if self.is_wanted(index) {
            self.note(index, None, Access::Define);
        }
    }

    /// Gives a struct the members that were declared in these tokens, with those of its anonymous parts.
    pub fn note_record(&mut self, tokens: Range<usize>, record: &Rc<Record>) {
        let kind = Type::of(TypeKind::Record(record.clone()));
        for (&index, note) in self.notes.found.range(tokens) {
            if !matches!(note, Some((Meaning::Member { .. }, Access::Define, _))) {
                continue;
            }
            let is_nested = || {
                self.compilation
                    .member(&kind, self.tokens[index].symbol)
                    .is_some_and(|(path, _)| path.len() > 1)
            };
            if self
                .notes
                .records
                .get(&index)
                .is_none_or(|inner| !inner.is_named.get() && is_nested())
            {
                self.notes.records.insert(index, record.clone());
            }
        }
    }

    /// Raises the access to the wanted name that an operand is, if it is at this indirection.
    pub fn note_access(&mut self, place: Option<Place>, access: Access) {
        let place = place
            .filter(|it| it.indirection == 0 || (access == Access::Call && it.indirection == 1));
        if let Some(Some((_, known, _))) =
            place.and_then(|it| self.notes.found.get_mut(&(it.token as usize)))
        {
            *known = access.max(*known);
        }
    }

    /// Notes the members in `__builtin_offsetof(type, a.b[1].c)`, whose `(` is the current token.
    pub fn note_offset(&mut self) {
        let (open, close) = (self.at, self.partner(self.at));
        if !(open..close).any(|it| self.is_wanted(it)) {
            return;
        }
        self.at += 1;
        let mut kind = self.nested(Self::type_name).unwrap_or_default();
        while self.at < close {
            if self.is_word(self.at) {
                self.note_member(self.at, &kind, Access::Address);
                kind = kind.derive(Step::Member(self.peek()));
            } else if self.peek() == sym::LBRACKET {
                kind = kind.derive(Step::Pointee);
            }
            self.at = self.after(self.at);
        }
        self.at = open;
    }

    /// The meaning of a token that the parser took for a type, or passed over.
    fn meaning_from_neighbours(&self, index: usize) -> Option<Meaning> {
        let (previous, next) = (index.wrapping_sub(1), self.symbol_at(index + 1));
        if matches!(self.keyword_at(previous), Keyword::Struct | Keyword::Union | Keyword::Enum) {
            return Some(Meaning::Tag);
        }
        match self.global_meaning(self.symbol_at(index)) {
            _ if matches!(self.symbol_at(previous), sym::DOT | sym::ARROW) => {
                Some(Meaning::Member { record: None })
            }
            _ if self.keyword_at(previous) == Keyword::Goto => None,
            meaning @ (Meaning::Typedef { .. } | Meaning::Enumerator) => Some(meaning),
            Meaning::Undeclared if next == sym::STAR || self.is_word(index + 1) => {
                Some(Meaning::Undeclared)
            }
            _ => None,
        }
    }

    /// All that was noted, each with the place at which it is written.
    pub fn finish_notes(mut self) -> Vec<(u32, Mention)> {
        for index in 0..self.tokens.len() {
            if self.is_wanted(index)
                && self.is_word(index)
                && !self.notes.found.contains_key(&index)
            {
                self.note(index, self.meaning_from_neighbours(index), Access::Read);
            }
        }
        let mention = |(index, note): (usize, Option<(Meaning, Access, Cond)>)| {
            let ((meaning, access, reach), token) = (note?, self.tokens[index]);
            let member = self
                .notes
                .records
                .get(&index)
                .map(|it| Meaning::Member { record: Some(it.name.get()) });
            Some((
                token.place,
                self.reading.mention(token, member.unwrap_or(meaning), access, reach),
            ))
        };
        self.notes.found.into_iter().filter_map(mention).collect()
    }
}
