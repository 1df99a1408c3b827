//! Classifies the preprocessor's tokens. It stops at each directive, so that the caller can update
//! the current guard.

use std::borrow::Cow;
use std::ops::Range;

use mortise_cpp::runs::plain_length;
use mortise_cpp::{Kind as Class, Lexeme};
use mortise_sdk::outline::GuardId;

use crate::keywords::kind_of_word;
use crate::token::{Kind, Token};

pub struct Directive<'s> {
    /// What follows the `#`, as one line with no comments.
    pub text: Cow<'s, [u8]>,
    /// The byte range of `text` in the source.
    pub span: Range<usize>,
    pub line: u32,
    pub last_line: u32,
}

pub struct Lexer<'s> {
    source: &'s [u8],
    inner: mortise_cpp::Lexer<'s>,
    pub tokens: Vec<Token>,
    pub guard: GuardId,
    /// The current bracket depth. `lowest_depth` is its minimum so far.
    pub depth: i32,
    pub lowest_depth: i32,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s [u8]) -> Self {
        let inner = mortise_cpp::Lexer::new(source);
        Self { source, inner, tokens: Vec::new(), guard: 0, depth: 0, lowest_depth: 0 }
    }

    pub fn line(&self) -> u32 {
        self.inner.line
    }

    /// Adds the tokens up to the next directive, and returns that.
    pub fn next_directive(&mut self) -> Option<Directive<'s>> {
        // This is the hot loop, so its state is kept in locals.
        let (source, guard, mut inner) = (self.source, self.guard, self.inner.clone());
        let (mut tokens, mut depth, mut lowest) =
            (std::mem::take(&mut self.tokens), self.depth, self.lowest_depth);
        let has_directive = loop {
            let Some(Lexeme { kind, start, end, line, starts_line, .. }) = inner.next() else {
                break false;
            };
            let kind = match kind {
                Class::Name => kind_of_word(&source[start..], end - start),
                Class::Number => Kind::Number,
                Class::String | Class::Character => Kind::Literal,
                Class::Punctuator => punctuator(&source[start..end]),
            };
            if kind == Kind::Hash && starts_line {
                break true;
            }
            depth += i32::from(kind.opens()) - i32::from(kind.closes());
            lowest = lowest.min(depth);
            tokens.push(Token {
                kind,
                start: start as u32,
                end: end as u32,
                line,
                guard,
                partner: 0,
            });
        };
        (self.inner, self.tokens, self.depth, self.lowest_depth) = (inner, tokens, depth, lowest);
        has_directive.then(|| self.directive())
    }

    fn directive(&mut self) -> Directive<'s> {
        let (source, start, line) = (self.source, self.inner.at, self.inner.line);
        let stop = start + plain_length(&source[start..]);
        let text = if matches!(source.get(stop), Some(b'\n') | None) {
            self.inner.at = stop;
            Cow::Borrowed(&source[start..stop])
        } else {
            Cow::Owned(self.logical_line())
        };
        Directive { text, span: start..self.inner.at, line, last_line: self.inner.line }
    }

    fn logical_line(&mut self) -> Vec<u8> {
        let mut text = Vec::with_capacity(128);
        while let Some(Lexeme { start, end, is_spaced, .. }) = self.inner.next_on_line() {
            text.extend(is_spaced.then_some(b' '));
            text.extend_from_slice(&self.source[start..end]);
        }
        text
    }
}

#[inline(always)]
fn punctuator(text: &[u8]) -> Kind {
    match text {
        [byte] => SINGLE[usize::from(*byte)],
        b"->" => Kind::Member,
        b"&&" => Kind::AndAnd,
        b"||" => Kind::OrOr,
        b"==" | b"!=" | b"<=" | b">=" => Kind::Operator,
        [.., b'='] => Kind::Assign,
        [b'#', ..] => Kind::Hash,
        _ => Kind::Operator,
    }
}

static SINGLE: [Kind; 256] = {
    let (mut table, mut index) = ([Kind::Stray; 256], 0);
    while index < table.len() {
        table[index] = match index as u8 {
            b'(' => Kind::OpenParen,
            b'{' => Kind::OpenBrace,
            b'[' => Kind::OpenSquare,
            b')' => Kind::CloseParen,
            b'}' => Kind::CloseBrace,
            b']' => Kind::CloseSquare,
            b';' => Kind::Semicolon,
            b',' => Kind::Comma,
            b':' => Kind::Colon,
            b'?' => Kind::Question,
            b'.' => Kind::Member,
            b'=' => Kind::Assign,
            b'!' => Kind::Not,
            b'*' => Kind::Star,
            b'&' => Kind::Ampersand,
            b'#' => Kind::Hash,
            b'~' | b'<' | b'>' | b'+' | b'-' | b'/' | b'%' | b'|' | b'^' => Kind::Operator,
            _ => Kind::Stray,
        };
        index += 1;
    }
    table
};
