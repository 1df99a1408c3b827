//! Classifies the preprocessor's tokens. It stops at each directive, so that the caller can update
//! the current guard.

use std::borrow::Cow;
use std::ops::Range;

use mortise_cpp::runs::plain_length;
use mortise_cpp::{Kind as Class, Lexeme};
use mortise_sdk::outline::GuardId;

use crate::spellings::{head, kind_of};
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
        loop {
            let Lexeme { kind, start, end, line, starts_line, .. } = self.inner.next()?;
            let kind = match kind {
                Class::String | Class::Character => Kind::Literal,
                _ => kind_of(head(&self.source[start..], end - start)),
            };
            if kind == Kind::Hash && starts_line {
                return Some(self.directive());
            }
            self.add_plain_code(Token {
                kind,
                start: start as u32,
                end: end as u32,
                line,
                guard: self.guard,
                partner: 0,
            });
        }
    }

    /// Adds `first` and the plain code after it. This is the hot loop, so its state is in locals.
    #[inline(never)]
    fn add_plain_code(&mut self, first: Token) {
        let Self { source, inner, tokens, .. } = self;
        let (source, mut depth) = (*source, self.depth + first.kind.nesting());
        let mut lowest = self.lowest_depth.min(depth);
        tokens.push(first);
        inner.plain_tokens(|start, length, line| {
            let kind = kind_of(head(&source[start..], length));
            depth += kind.nesting();
            lowest = lowest.min(depth);
            tokens.push(Token {
                kind,
                start: start as u32,
                end: (start + length) as u32,
                line,
                ..first
            });
        });
        (self.depth, self.lowest_depth) = (depth, lowest);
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
