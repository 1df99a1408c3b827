//! Tokens, classified only as finely as an outline needs.

use mortise_cpp::runs::append_start;
use mortise_sdk::outline::GuardId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    Literal,
    OpenParen,
    OpenBrace,
    OpenSquare,
    CloseParen,
    CloseBrace,
    CloseSquare,
    Semicolon,
    Comma,
    Colon,
    Question,
    /// `=`, `+=` and the like.
    Assign,
    AndAnd,
    OrOr,
    Not,
    Star,
    Ampersand,
    /// `.` or `->`
    Member,
    /// `#` or `##`, in a macro.
    Hash,
    Operator,
    /// A bracket with no partner, or a byte that is not C.
    Stray,
    /// `int`, `void` and the like.
    Type,
    /// `const`, `inline` and the like.
    Qualifier,
    Static,
    Extern,
    Typedef,
    /// `struct`, `union` or `enum`
    Tag,
    /// `sizeof`, `typeof` or `__attribute__`, whose operand is never run.
    Unevaluated,
    Asm,
    If,
    Else,
    While,
    For,
    Do,
    Switch,
    Case,
    Default,
    Goto,
    Return,
    /// `break` or `continue`
    BreakOrContinue,
    /// What lies past the last token.
    End,
}

impl Kind {
    pub fn opens(self) -> bool {
        matches!(self, Self::OpenParen | Self::OpenBrace | Self::OpenSquare)
    }

    pub fn closes(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseBrace | Self::CloseSquare)
    }

    /// How it changes the depth of brackets.
    pub fn nesting(self) -> i32 {
        i32::from(self.opens()) - i32::from(self.closes())
    }

    /// Whether it is a bracket, or an operator that an expression is split at.
    pub fn is_structural(self) -> bool {
        (Self::OpenParen as u8..=Self::OrOr as u8).contains(&(self as u8))
    }

    /// Whether only a declaration or a type name can start with it.
    pub fn starts_declaration(self) -> bool {
        use Kind::*;
        matches!(self, Type | Qualifier | Static | Extern | Typedef | Tag)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    pub line: u32,
    pub guard: GuardId,
    /// For a bracket, the index of the other one of its pair.
    pub partner: u32,
}

/// Tokens whose brackets all match, with the text that they came from.
#[derive(Clone, Copy)]
pub struct Stream<'t, 's> {
    pub tokens: &'t [Token],
    pub source: &'s [u8],
}

impl<'s> Stream<'_, 's> {
    /// The kind of a token, or [`Kind::End`] for an index that is out of range.
    pub fn kind(&self, at: usize) -> Kind {
        self.tokens.get(at).map_or(Kind::End, |token| token.kind)
    }

    pub fn kind_before(&self, at: usize) -> Kind {
        self.kind(at.wrapping_sub(1))
    }

    pub fn text(&self, at: usize) -> &'s [u8] {
        self.span(at, at)
    }

    /// The source from the start of one token to the end of another.
    fn span(&self, first: usize, last: usize) -> &'s [u8] {
        &self.source[self.tokens[first].start as usize..self.tokens[last].end as usize]
    }

    /// Like `span`, but returns `None` if it has a line break, which no name may contain.
    pub fn span_in_line(&self, first: usize, last: usize) -> Option<&'s [u8]> {
        Some(self.span(first, last)).filter(|span| !span.iter().any(is_line_break))
    }

    pub fn partner(&self, at: usize) -> usize {
        self.tokens[at].partner as usize
    }

    /// The next token at the same depth.
    pub fn after(&self, at: usize) -> usize {
        if self.kind(at).opens() { self.partner(at) + 1 } else { at + 1 }
    }

    /// The tokens of `start..end` that are outside brackets, opening brackets included.
    pub fn outer(self, start: usize, end: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), move |&at| Some(self.after(at)))
            .take_while(move |&at| at < end)
    }

    /// The tokens of some kinds. This does not branch, since the CPU cannot predict which they are.
    #[inline(always)]
    pub fn indexes_of(&self, is_wanted: impl Fn(Kind) -> bool) -> Vec<u32> {
        let (mut found, mut count) = (vec![0; self.tokens.len()], 0);
        for (at, token) in (0..).zip(self.tokens) {
            found[count] = at;
            count += usize::from(is_wanted(token.kind));
        }
        found.truncate(count);
        found
    }

    pub fn find(&self, start: usize, end: usize, kind: Kind) -> Option<usize> {
        self.outer(start, end).find(|&at| self.kind(at) == kind)
    }

    /// Appends a token's text.
    #[inline(always)]
    pub fn append(&self, at: usize, text: &mut Vec<u8>) {
        let Token { start, end, .. } = self.tokens[at];
        append_start(text, &self.source[start as usize..], (end - start) as usize);
    }

    /// Joins the tokens on one line, with a space wherever the source has a gap.
    pub fn one_line(&self, start: usize, end: usize) -> Vec<u8> {
        let mut line = Vec::with_capacity(128);
        let mut has_literal = false;
        for at in start..end {
            let is_tight =
                self.kind_before(at) == Kind::OpenParen || self.kind(at) == Kind::CloseParen;
            if at > start && self.tokens[at - 1].end != self.tokens[at].start && !is_tight {
                line.push(b' ');
            }
            self.append(at, &mut line);
            has_literal |= self.kind(at) == Kind::Literal;
        }
        // A string literal may contain a line continuation.
        if has_literal {
            line.retain(|byte| !is_line_break(byte));
        }
        line
    }
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}
