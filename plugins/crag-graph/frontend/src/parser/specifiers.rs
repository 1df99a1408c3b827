//! Declaration specifiers: storage classes, qualifiers, attributes and the base type.

use std::cell::Cell;
use std::rc::Rc;

use mortise_cpp::{Symbol, Token, sym};

use super::operand::Value;
use super::{Parser, Result, SyntaxError};
use crate::globals::Entity;
use crate::keywords::Keyword;
use crate::types::{CONST, Integer, Rank, Record, Step, Type, TypeKind, VOLATILE};
use crate::{Access, Meaning};

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub is_noreturn: bool,
    pub is_error: bool,
    pub is_weak: bool,
    /// Whether it may change a type's size or alignment.
    pub changes_layout: bool,
    /// The index of the token that names the function to call when a variable leaves its scope.
    pub cleanup: Option<usize>,
    pub alias: Option<Symbol>,
}

#[derive(Clone, Default)]
pub struct Specifiers {
    pub base: Type,
    /// Whether there is a type at all. Old C takes none for `int`.
    pub has_type: bool,
    /// Whether the type is a name that nothing declares.
    pub is_guessed: bool,
    /// Whether the type is that of the initializer, as with `__auto_type`.
    pub is_inferred: bool,
    pub is_static: bool,
    pub is_extern: bool,
    pub is_typedef: bool,
    pub attributes: Attributes,
}

impl Parser<'_> {
    /// Whether a type name starts at this token.
    pub fn starts_type(&self, index: usize) -> bool {
        self.keyword_at(index).is_specifier()
            || (self.is_identifier(index)
                && matches!(self.look_up(self.symbol_at(index)), Some(Entity::Typedef(_))))
    }

    pub fn is_undeclared(&self, index: usize) -> bool {
        self.is_identifier(index)
            && self.keyword_at(index) == Keyword::None
            && self.look_up(self.symbol_at(index)).is_none()
    }

    /// `is_abstract` says that no declared name need follow, as in a cast.
    pub fn specifiers(&mut self, is_abstract: bool) -> Result<Specifiers> {
        let (mut found, mut qualifiers) = (Specifiers::default(), 0);
        let (mut integer, mut is_signed) = (None::<Integer>, false);
        let start = self.at;
        loop {
            let keyword = self.keyword();
            let base = match keyword {
                Keyword::Attribute => {
                    self.attributes(&mut found.attributes);
                    continue;
                }
                Keyword::None if self.is_word(self.at) => match self.named_type(
                    found.has_type && !found.is_guessed,
                    found.has_type,
                    is_abstract,
                ) {
                    Named::Type(kind, is_guessed) => {
                        found.is_guessed = is_guessed;
                        kind
                    }
                    Named::Skipped => continue,
                    Named::Declarator => break,
                },
                Keyword::Struct | Keyword::Union => self.record(keyword == Keyword::Union)?,
                Keyword::Enum => self.enumeration(),
                Keyword::Atomic if self.symbol_at(self.at + 1) != sym::LPAREN => {
                    self.at += 1;
                    continue;
                }
                Keyword::Typeof | Keyword::Atomic => self.type_of()?,
                Keyword::TypeofUnqualified => self.type_of()?.derive(Step::Value),
                _ if keyword.is_specifier() => {
                    self.at += 1;
                    is_signed |= keyword == Keyword::Signed;
                    match keyword {
                        Keyword::Const => qualifiers |= CONST,
                        Keyword::Volatile => qualifiers |= VOLATILE,
                        Keyword::Static => found.is_static = true,
                        Keyword::Extern => found.is_extern = true,
                        Keyword::Typedef => found.is_typedef = true,
                        Keyword::Noreturn => found.attributes.is_noreturn = true,
                        Keyword::Auto => found.is_inferred = true,
                        Keyword::Ignored => {}
                        _ => {
                            found.base = basic_type(keyword, &mut integer, &found);
                            (found.has_type, found.is_guessed) = (true, false);
                        }
                    }
                    continue;
                }
                _ if self.peek() == sym::LBRACKET
                    && self.symbol_at(self.at + 1) == sym::LBRACKET =>
                {
                    self.attributes(&mut found.attributes);
                    continue;
                }
                _ => break,
            };
            (found.base, found.has_type) = (base, true);
            found.is_guessed &= keyword == Keyword::None;
        }
        if let TypeKind::Integer(plain @ Integer { rank: Rank::PlainChar, .. }) =
            &mut found.base.kind
            && integer.is_some()
            && (is_signed || plain.is_unsigned)
        {
            plain.rank = Rank::Char;
        }
        found.is_inferred &= !found.has_type;
        found.has_type |= found.is_inferred;
        if found.base.integer().is_some() && !self.is_settled(start) {
            found.base = Type::default();
        }
        found.base = found.base.qualified(qualifiers);
        Ok(found)
    }

    /// Whether the text from `start` is the same in every config that compiles the current line.
    pub fn is_settled(&self, start: usize) -> bool {
        let unit = self.compilation.unit;
        let is_conditional = || unit.is_conditional(self.visit, self.reading.region);
        self.exist(start..self.at).is_true() && !(self.scopes.is_file_scope() && is_conditional())
    }

    /// Decides what an identifier is among the specifiers. Without the headers, macros for types
    /// and for attributes are still there, and only the tokens after them tell what they are.
    fn named_type(&mut self, has_real_type: bool, has_type: bool, is_abstract: bool) -> Named {
        let (index, next) = (self.at, self.symbol_at(self.at + 1));
        let mut after = index + 1;
        while self.keyword_at(after) == Keyword::Attribute {
            after = self.after_macro(after);
        }
        let is_followed = self.symbol_at(after) == sym::STAR
            || (self.is_word(after)
                && self.keyword_at(after) != Keyword::Asm
                && (after == index + 1 || !self.is_trailing_attribute(after)));
        if has_real_type {
            // In `int __init f(void)` it is an attribute, and in `int x __initdata` the name.
            let is_attribute = is_followed && !self.is_trailing_attribute(index + 1)
                || self.is_leading_attribute(index);
            self.at = if is_attribute { self.after_macro(index) } else { index };
            return if is_attribute { Named::Skipped } else { Named::Declarator };
        }
        let entity =
            (!has_type || is_followed).then(|| self.look_up(self.symbol_at(index))).flatten();
        let is_last = is_abstract && !has_type && next != sym::LPAREN;
        let returns_pointer =
            !has_type && next == sym::LPAREN && self.symbol_at(index + 2) == sym::STAR;
        let named = match entity {
            Some(Entity::Typedef(kind)) => Named::Type(kind, false),
            _ if self.is_leading_attribute(index) => Named::Type(Type::default(), true),
            _ if has_type && is_followed && self.is_trailing_attribute(index + 1) => {
                return Named::Declarator;
            }
            _ if is_followed || is_last || returns_pointer => Named::Type(Type::default(), true),
            _ => return Named::Declarator,
        };
        self.at = if self.is_leading_attribute(index) && !matches!(named, Named::Type(_, false)) {
            self.after_macro(index)
        } else {
            index + 1
        };
        named
    }

    pub fn after_macro(&self, index: usize) -> usize {
        if self.symbol_at(index + 1) == sym::LPAREN { self.after(index + 1) } else { index + 1 }
    }

    /// Whether `name(…)` comes before the real declarator, as in `__printf(1, 2) void log(…)`.
    fn is_leading_attribute(&self, index: usize) -> bool {
        let next = self.after_macro(index);
        if next == index + 1
            || !self.is_word(next)
            || self.is_trailing_attribute(next)
            || self.is_old_style(index + 1)
        {
            return false;
        }
        !matches!(self.keyword_at(next), Keyword::Attribute | Keyword::Asm)
            && !self.has_parameter_types(index + 1)
    }

    /// Whether the word at `index` looks like a macro for an attribute after a declarator.
    pub fn is_trailing_attribute(&self, index: usize) -> bool {
        let (name, next) = (self.symbol_at(index).as_str(), self.after_macro(index));
        let is_macro_like =
            name.starts_with("__") || !name.bytes().any(|it| it.is_ascii_lowercase());
        self.is_identifier(index)
            && is_macro_like
            && (next == index + 1 || !self.has_parameter_types(index + 1))
            && (matches!(self.symbol_at(next), sym::SEMICOLON | sym::ASSIGN | sym::COMMA)
                && index >= 2
                && !self.symbol_at(index - 1).as_str().starts_with("__"))
    }

    /// Whether the parentheses at `open` look like parameters with types, or hold nothing.
    pub fn has_parameter_types(&self, open: usize) -> bool {
        self.symbol_at(open + 1) == sym::RPAREN
            || self.keyword_at(open + 1).is_specifier()
            || (self.is_word(open + 1)
                && (self.is_word(open + 2) || self.symbol_at(open + 2) == sym::STAR))
    }

    /// Whether the parentheses at `open` hold the names of an old-style definition, whose
    /// declarations follow.
    pub fn is_old_style(&self, open: usize) -> bool {
        let after = self.after(open);
        let end = || self.find(after, &[sym::SEMICOLON, sym::LBRACE]);
        let is_parameter =
            |it: Symbol| self.tokens[open..after].iter().any(|token| token.symbol == it);
        self.is_identifier(open + 1)
            && matches!(self.symbol_at(open + 2), sym::COMMA | sym::RPAREN)
            && self.is_word(after)
            && self.symbol_at(end()) == sym::SEMICOLON
            && (after + 1..end())
                .take(16)
                .any(|it| self.is_identifier(it) && is_parameter(self.symbol_at(it)))
    }

    /// Reads any attributes at the current token.
    pub fn attributes(&mut self, found: &mut Attributes) {
        loop {
            let open = match (self.keyword(), self.peek()) {
                (Keyword::Attribute, _) if self.symbol_at(self.at + 1) == sym::LPAREN => {
                    self.at + 1
                }
                (Keyword::Attribute, _) => return self.at += 1,
                (_, sym::LBRACKET) if self.symbol_at(self.at + 1) == sym::LBRACKET => self.at,
                _ => return,
            };
            found.changes_layout |= self.peek().as_str() == "_Alignas";
            let mut index =
                open + 1 + usize::from(self.symbol_at(open + 1) == self.symbol_at(open));
            self.at = self.after(open);
            while index < self.at {
                let argument =
                    self.tokens.get(index + 2).filter(|_| self.symbol_at(index + 1) == sym::LPAREN);
                // An attribute that only some configs give must not end a path in the others.
                let is_certain = self.tokens[index].tag == 0;
                match self.symbol_at(index).as_str().trim_matches('_') {
                    "noreturn" => found.is_noreturn |= is_certain,
                    "error" => found.is_error = true,
                    "weak" => found.is_weak = true,
                    "aligned" | "packed" | "mode" | "vector_size" => found.changes_layout = true,
                    "cleanup" => found.cleanup = argument.map(|_| index + 2),
                    "alias" => found.alias = argument.map(|_| self.string_content(index + 2)),
                    _ => {}
                }
                index = self.after(index);
            }
        }
    }

    /// The text of adjacent string literals.
    fn string_content(&self, index: usize) -> Symbol {
        let strings =
            self.tokens[index..].iter().take_while(|it| it.kind == mortise_cpp::Kind::String);
        Symbol::new(strings.map(|it| it.symbol.as_str().trim_matches('"')).collect::<String>())
    }

    fn type_of(&mut self) -> Result<Type> {
        self.at += 1;
        if self.peek() != sym::LPAREN {
            return Err(SyntaxError);
        }
        Ok(self.unevaluated_operand())
    }

    /// Reads the attributes and the tag after `struct`, `union` or `enum`.
    fn tag(&mut self, attributes: &mut Attributes) -> Option<Token> {
        self.at += 1;
        self.attributes(attributes);
        // An unknown macro may come first, as in `struct __packed header {`.
        let next = self.after_macro(self.at);
        let has_body = |index: usize| self.symbol_at(index) == sym::LBRACE;
        if self.is_identifier(self.at)
            && (self.is_identifier(next) && has_body(next + 1)
                || next > self.at + 1 && has_body(next))
        {
            (self.at, attributes.changes_layout) = (next, true);
        }
        if self.is_identifier(self.at) && self.symbol_at(self.at + 1) == sym::LBRACE {
            self.note_declared(self.at, Some(Meaning::Tag), Access::Define);
        }
        self.identifier().ok()
    }

    fn record(&mut self, is_union: bool) -> Result<Type> {
        let (start, mut attributes) = (self.at, Attributes::default());
        let tag = self.tag(&mut attributes).map(|it| it.symbol);
        if self.peek() != sym::LBRACE {
            let name = tag.ok_or(SyntaxError)?;
            return Ok(
                match self
                    .scopes
                    .find((name, true))
                    .and_then(|it| self.scopes.get(it))
                    .map(|it| &it.entity)
                {
                    Some(Entity::Typedef(local)) => local.clone(),
                    _ => Type::of(TypeKind::Tag(name)),
                },
            );
        }
        let (close, mut members) = (self.partner(self.at), Vec::new());
        self.at += 1;
        while self.at < close {
            let end = self.find(self.at, &[sym::SEMICOLON]);
            attributes.changes_layout |=
                !self.nested(|parser| parser.members(&mut members)).unwrap_or(false);
            self.at = end + 1;
        }
        self.at = (close + 1).min(self.tokens.len());
        self.attributes(&mut attributes);
        let origin = self.origin(self.tokens[start]);
        let record = Rc::new(Record {
            name: Cell::new(tag.unwrap_or_else(|| {
                Symbol::new(format!("(unnamed at {}:{})", origin.file, origin.line))
            })),
            is_named: Cell::new(tag.is_some()),
            is_union,
            members,
            has_plain_layout: !attributes.changes_layout && self.is_settled(start),
        });
        self.note_record(start..self.at, &record);
        let kind = Type::of(TypeKind::Record(record.clone()));
        match tag {
            Some(tag) if self.scopes.is_file_scope() => {
                _ = self.compilation.declarations.tags.borrow_mut().insert(tag, record)
            }
            Some(tag) => _ = self.scopes.add((tag, true), Entity::Typedef(kind.clone())),
            None => {}
        }
        Ok(kind)
    }

    /// Parses one declaration of members. Returns whether they have a plain layout.
    fn members(&mut self, members: &mut Vec<(Option<Symbol>, Type)>) -> Result<bool> {
        if self.peek() == sym::SEMICOLON || self.keyword() == Keyword::StaticAssert {
            return Ok(true);
        }
        let specifiers = self.specifiers(false)?;
        let mut is_plain = !specifiers.attributes.changes_layout;
        loop {
            let declarator = self.declarator(&specifiers)?;
            if declarator.name.is_some() {
                self.note_declared(
                    declarator.name_at,
                    Some(Meaning::Member { record: None }),
                    Access::Define,
                );
            }
            let is_bit_field = self.peek() == sym::COLON;
            if declarator.name.is_some() || !is_bit_field {
                members.push((declarator.name.map(|it| it.symbol), declarator.kind));
            }
            is_plain &= !is_bit_field && !declarator.attributes.changes_layout;
            self.at = self.find(self.at, &[sym::COMMA, sym::SEMICOLON]);
            if !self.eat(sym::COMMA) {
                return Ok(is_plain);
            }
        }
    }

    fn enumeration(&mut self) -> Type {
        let (start, mut attributes) = (self.at, Attributes::default());
        self.tag(&mut attributes);
        if self.peek() != sym::LBRACE {
            return Type::of(TypeKind::Enum);
        }
        let (close, mut next) = (self.partner(self.at), Value::Integer(0));
        self.at += 1;
        let mut is_settled = self.is_settled(start);
        while self.at < close {
            let (first, end) = (self.at, self.find(self.at, &[sym::COMMA]));
            let name = self.identifier();
            self.at = self.find(self.at, &[sym::ASSIGN, sym::COMMA]);
            if self.eat(sym::ASSIGN) {
                next = self.constant_expression();
            }
            self.at = end + 1;
            is_settled &= self.exist(first..end).is_true();
            let value = if is_settled { next } else { Value::Constant };
            if let Ok(name) = name {
                self.declare(name.symbol, Entity::Enumerator(value));
                self.note_declared(first, None, Access::Define);
            }
            next = match (name, value) {
                (Ok(_), Value::Integer(bits)) => Value::Integer(bits.wrapping_add(1)),
                _ => Value::Constant,
            };
        }
        self.at = (close + 1).min(self.tokens.len());
        Type::of(TypeKind::Enum)
    }
}

enum Named {
    /// A type, and whether nothing declares it.
    Type(Type, bool),
    Skipped,
    Declarator,
}

/// Adds a keyword such as `long` to the type so far.
fn basic_type(keyword: Keyword, integer: &mut Option<Integer>, so_far: &Specifiers) -> Type {
    let was_other = integer.is_none() && so_far.has_type && !so_far.is_guessed;
    let is_long = integer.is_some_and(|it| it.rank == Rank::Long);
    let own = match keyword {
        Keyword::Void => return Type::of(TypeKind::Void),
        Keyword::Float if !was_other => return Type::of(TypeKind::Float(4)),
        Keyword::Double if !was_other && !is_long => return Type::of(TypeKind::Float(8)),
        Keyword::Float | Keyword::Double | Keyword::OtherType => return Type::default(),
        _ if was_other => return Type::default(),
        _ => integer.get_or_insert(crate::types::INT),
    };
    match keyword {
        Keyword::Bool => *own = Integer { rank: Rank::Bool, is_unsigned: true },
        Keyword::Char => own.rank = Rank::PlainChar,
        Keyword::Short => own.rank = Rank::Short,
        Keyword::Long => own.rank = if is_long { Rank::LongLong } else { Rank::Long },
        Keyword::Int128 => own.rank = Rank::Int128,
        Keyword::Unsigned => own.is_unsigned = true,
        _ => {}
    }
    (*own).into()
}
