//! Splits text into preprocessing tokens. It allocates nothing and never fails.
//!
//! The text should have passed through [`crate::without_split_tokens`].

use crate::blocks::Block;
use crate::runs::{blank_length, is_word_byte, plain_length, word_length};
use crate::splices::splice_length;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or a keyword.
    Name,
    Number,
    String,
    Character,
    /// An operator, a bracket, or a byte that is not C.
    Punctuator,
}

/// Where a token is in the text.
#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
    pub line: u32,
    /// Whether white space or a comment comes before it.
    pub is_spaced: bool,
    /// Whether it is the first token of a logical line.
    pub starts_line: bool,
}

#[derive(Clone)]
pub struct Lexer<'s> {
    text: &'s [u8],
    /// The offset of the next byte.
    pub at: usize,
    /// The physical line of the next byte.
    pub line: u32,
    starts_line: bool,
    /// The line of a comment that runs to the end of the text.
    pub unclosed_comment: Option<u32>,
}

impl<'s> Lexer<'s> {
    pub fn new(text: &'s [u8]) -> Self {
        Self::starting_at(text, 0, 1)
    }

    pub fn starting_at(text: &'s [u8], at: usize, line: u32) -> Self {
        Self { text, at, line, starts_line: true, unclosed_comment: None }
    }

    /// The next token, unless it is on a later logical line.
    #[inline]
    pub fn next_on_line(&mut self) -> Option<Lexeme> {
        self.scan::<true>()
    }

    /// Passes on the start, the length and the line of each token, for as long as the code is
    /// plain. It stops at or before a `#`, a comment or a literal, and is faster than `next`.
    #[inline(always)]
    pub fn plain_tokens(&mut self, mut each: impl FnMut(usize, usize, u32)) {
        while let Some(bytes) = self.text[self.at..].first_chunk() {
            let (base, first_line) = (self.at, self.line);
            let Block { mut starts, joined, line_ends, is_cut } = Block::scan(bytes);
            let Some(last) = starts.checked_ilog2() else { return };
            let length = |at: u32| (joined >> at).trailing_ones() as usize + 1;
            let line = |at: u32| first_line + (line_ends & !(u64::MAX << at)).count_ones();
            (self.at, self.line) = (base + last as usize + length(last), line(last));
            self.starts_line = false;
            while starts != 0 {
                let at = starts.trailing_zeros();
                each(base + at as usize, length(at), line(at));
                starts &= starts - 1;
            }
            if is_cut {
                return;
            }
        }
    }

    /// Moves to the line break that ends the logical line.
    pub fn skip_line(&mut self) {
        loop {
            self.at += plain_length(&self.text[self.at..]);
            match self.text[self.at..] {
                [] | [b'\n', ..] => return,
                [b'/', b'*' | b'/', ..] => self.skip_comment(),
                [b'\\', ..] if self.skip_splice() => {}
                [b'\'', ..] if self.separates_digits() => self.at += 1,
                [quote @ (b'"' | b'\''), ..] => self.skip_literal(quote),
                _ => self.at += 1,
            }
        }
    }

    #[inline(always)]
    fn scan<const STOPS_AT_LINE_END: bool>(&mut self) -> Option<Lexeme> {
        let (text, mut is_spaced) = (self.text, false);
        loop {
            let blanks = blank_length(&text[self.at..]);
            self.at += blanks;
            is_spaced |= blanks > 0;
            let (start, line, rest) = (self.at, self.line, &text[self.at..]);
            let kind = match CLASSES[usize::from(*rest.first()?)] {
                Class::Letter => {
                    self.at += word_length(rest);
                    match text.get(self.at) {
                        Some(b'"' | b'\'') => self.prefixed_literal(start),
                        _ => Kind::Name,
                    }
                }
                Class::Single => {
                    self.at += 1;
                    Kind::Punctuator
                }
                Class::Operator => {
                    self.at += punctuator_length(rest);
                    Kind::Punctuator
                }
                Class::Digit => self.number(),
                Class::LineEnd if STOPS_AT_LINE_END => return None,
                Class::LineEnd => {
                    (self.at, self.line, self.starts_line, is_spaced) =
                        (start + 1, line + 1, true, true);
                    continue;
                }
                Class::Space => {
                    (self.at, is_spaced) = (start + 1, true);
                    continue;
                }
                Class::Other => match *rest {
                    [b'/', b'*' | b'/', ..] => {
                        self.skip_comment();
                        is_spaced = true;
                        continue;
                    }
                    [b'\\', ..] if self.skip_splice() => continue,
                    [b'.', b'0'..=b'9', ..] => self.number(),
                    [quote @ (b'"' | b'\''), ..] => {
                        self.skip_literal(quote);
                        if quote == b'"' { Kind::String } else { Kind::Character }
                    }
                    _ => {
                        self.at += punctuator_length(rest);
                        Kind::Punctuator
                    }
                },
            };
            let starts_line = std::mem::replace(&mut self.starts_line, false);
            return Some(Lexeme { kind, start, end: self.at, line, is_spaced, starts_line });
        }
    }

    fn number(&mut self) -> Kind {
        self.at += 1;
        loop {
            self.at += word_length(&self.text[self.at..]);
            match (self.text[self.at - 1], &self.text[self.at..]) {
                (_, [b'.', ..]) | (b'e' | b'E' | b'p' | b'P', [b'+' | b'-', ..]) => self.at += 1,
                (_, [b'\'', digit, ..]) if digit.is_ascii_hexdigit() => self.at += 1,
                _ => return Kind::Number,
            }
        }
    }

    /// Whether the next byte is the `'` in a number such as `1'000`.
    fn separates_digits(&self) -> bool {
        let word = self.text[..self.at].iter().rev().take(64);
        let first = word.take_while(|&&byte| is_word_byte(byte) || byte == b'\'').last();
        first.is_some_and(u8::is_ascii_digit)
            && self.text.get(self.at + 1).is_some_and(u8::is_ascii_hexdigit)
    }

    /// Continues a word that touches a quote, if it is a prefix as in `L"text"`.
    #[cold]
    fn prefixed_literal(&mut self, start: usize) -> Kind {
        match (&self.text[start..self.at], self.text[self.at]) {
            (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", b'"') if self.skip_raw_string() => Kind::String,
            (b"L" | b"u" | b"U" | b"u8", quote) => {
                self.skip_literal(quote);
                if quote == b'"' { Kind::String } else { Kind::Character }
            }
            _ => Kind::Name,
        }
    }

    fn skip_splice(&mut self) -> bool {
        let Some(length) = splice_length(self.text, self.at) else { return false };
        (self.at, self.line) = (self.at + length, self.line + 1);
        true
    }

    /// Skips `"mark(…)mark"`. One that is never closed runs to the end of the text.
    fn skip_raw_string(&mut self) -> bool {
        const MAX_MARK: usize = 16;
        let rest = &self.text[self.at + 1..];
        let mut head = rest.iter().take(MAX_MARK + 1).take_while(|byte| !b" \"\n".contains(byte));
        let Some(length) = head.position(|&byte| byte == b'(') else { return false };
        let closer = [b")", &rest[..length], b"\""].concat();
        let end = memchr::memmem::find(rest, &closer).map_or(rest.len(), |at| at + closer.len());
        self.line += memchr::memchr_iter(b'\n', &rest[..end]).count() as u32;
        self.at += 1 + end;
        true
    }

    /// As in gcc, a literal that is never closed ends with its line.
    fn skip_literal(&mut self, quote: u8) {
        self.at += 1;
        while let Some(offset) = memchr::memchr3(quote, b'\\', b'\n', &self.text[self.at..]) {
            self.at += offset;
            if self.text[self.at] != b'\\' {
                self.at += usize::from(self.text[self.at] == quote);
                return;
            }
            if !self.skip_splice() {
                self.at = self.text.len().min(self.at + 2);
            }
        }
        self.at = self.text.len();
    }

    fn skip_comment(&mut self) {
        let (text, slash, line) = (self.text, self.at, self.line);
        let is_block = text[slash + 1] == b'*';
        let mark = if is_block { b'/' } else { b'\\' };
        self.at = slash + 2;
        while let Some(offset) = memchr::memchr2(b'\n', mark, &text[self.at..]) {
            self.at += offset;
            match text[self.at] {
                b'\n' if is_block => self.line += 1,
                b'\n' => return,
                b'\\' if self.skip_splice() => continue,
                b'/' if self.at > slash + 2 && text[self.at - 1] == b'*' => return self.at += 1,
                _ => {}
            }
            self.at += 1;
        }
        self.at = text.len();
        self.unclosed_comment = is_block.then_some(line);
    }
}

impl Iterator for Lexer<'_> {
    type Item = Lexeme;

    #[inline(always)]
    fn next(&mut self) -> Option<Lexeme> {
        self.scan::<false>()
    }
}

#[inline(always)]
pub fn punctuator_length(text: &[u8]) -> usize {
    match text {
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] => 3,
        [b'-', b'>', ..] => 2,
        [
            b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^',
            b'=',
            ..,
        ] => 2,
        [first @ (b'+' | b'-' | b'<' | b'>' | b'&' | b'|' | b'#'), second, ..]
            if first == second =>
        {
            2
        }
        _ => 1,
    }
}

#[derive(Clone, Copy)]
enum Class {
    Letter,
    Digit,
    /// A punctuator that is always one byte long.
    Single,
    Operator,
    LineEnd,
    Space,
    Other,
}

static CLASSES: [Class; 256] = {
    let (mut table, mut index) = ([Class::Other; 256], 0);
    while index < table.len() {
        table[index] = match index as u8 {
            b'(' | b')' | b'{' | b'}' | b'[' | b']' | b';' | b',' | b':' | b'?' | b'~' => {
                Class::Single
            }
            b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'%' | b'&' | b'|' | b'^' | b'#' => {
                Class::Operator
            }
            b'\n' => Class::LineEnd,
            b'\r' | 0x0b | 0x0c => Class::Space,
            b'0'..=b'9' => Class::Digit,
            byte if is_word_byte(byte) => Class::Letter,
            _ => Class::Other,
        };
        index += 1;
    }
    table
};
