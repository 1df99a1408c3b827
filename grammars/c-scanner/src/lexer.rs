//! The lexer. It stops at each directive, so that the caller can update the current guard.

use std::borrow::Cow;
use std::ops::Range;

use mortise_sdk::outline::GuardId;

use crate::keywords::kind_of_word;
use crate::runs::{blank_length, is_word_byte, plain_length, word_length};
use crate::source::splice_length;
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
    at: usize,
    pub line: u32,
    pub tokens: Vec<Token>,
    pub guard: GuardId,
    /// The current bracket depth. `lowest_depth` is its minimum so far.
    pub depth: i32,
    pub lowest_depth: i32,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s [u8]) -> Self {
        Self { source, at: 0, line: 1, tokens: Vec::new(), guard: 0, depth: 0, lowest_depth: 0 }
    }

    /// The tokens of a directive, for the body of a macro.
    pub fn tokens_of(source: &'s [u8], directive: &Directive, guard: GuardId) -> Vec<Token> {
        let source = &source[..directive.span.end];
        let mut lexer =
            Self { at: directive.span.start, line: directive.line, guard, ..Self::new(source) };
        lexer.scan(false);
        lexer.tokens
    }

    pub fn next_directive(&mut self) -> Option<Directive<'s>> {
        self.scan(true).then(|| self.directive())
    }

    /// Adds tokens up to the `#` of a directive, and says whether there is one.
    fn scan(&mut self, mut starts_line: bool) -> bool {
        loop {
            starts_line = self.scan_plain(starts_line);
            let start = self.at;
            self.at += 1;
            let kind = match self.source[start..] {
                [] => {
                    self.at = start;
                    return false;
                }
                [b'#', ..] if starts_line => return true,
                [b'/', b'*' | b'/', ..] => {
                    self.skip_comment(start);
                    continue;
                }
                [b'\\', ..] if self.skip_splice(start) => continue,
                [b'\'', digit, ..] if digit.is_ascii_hexdigit() && self.ends_number(start) => {
                    self.at += word_length(&self.source[self.at..]);
                    self.tokens.last_mut().expect("a number").end = self.at as u32;
                    continue;
                }
                [b'"', ..] if self.skip_raw_string(start) => Kind::Literal,
                [quote @ (b'"' | b'\''), ..] => {
                    self.skip_literal(quote);
                    Kind::Literal
                }
                [b'#', ..] => Kind::Hash,
                [b'/', b'=', ..] => {
                    self.at += 1;
                    Kind::Assign
                }
                [b'/', ..] => Kind::Operator,
                _ => Kind::Stray,
            };
            starts_line = false;
            let (start, end, line, guard) = (start as u32, self.at as u32, self.line, self.guard);
            self.tokens.push(Token { kind, start, end, line, guard, partner: 0 });
        }
    }

    /// The hot loop, which scans words, punctuation and blanks with its state in registers. It
    /// stops at anything else, and returns whether that is first on its line.
    fn scan_plain(&mut self, starts_line: bool) -> bool {
        let (source, guard) = (self.source, self.guard);
        let (mut at, mut line, mut depth, mut lowest) =
            (self.at, self.line, self.depth, self.lowest_depth);
        let mut tokens = std::mem::take(&mut self.tokens);
        let mut count_at_line_start = if starts_line { tokens.len() } else { usize::MAX };
        loop {
            at += blank_length(&source[at..]);
            let rest = &source[at..];
            let Some(&byte) = rest.first() else { break };
            let (kind, length) = match BYTES[usize::from(byte)] {
                Byte::Letter => {
                    let length = word_length(rest);
                    (kind_of_word(rest, length), length)
                }
                Byte::Digit => (Kind::Number, word_length(rest)),
                Byte::Single(kind, nesting) => {
                    depth += i32::from(nesting);
                    lowest = lowest.min(depth);
                    (kind, 1)
                }
                Byte::Operator => operator(byte, rest.get(1).copied()),
                Byte::Space => {
                    at += 1;
                    if byte == b'\n' {
                        (line, count_at_line_start) = (line + 1, tokens.len());
                    }
                    continue;
                }
                Byte::Other => break,
            };
            tokens.push(Token {
                kind,
                start: at as u32,
                end: (at + length) as u32,
                line,
                guard,
                partner: 0,
            });
            at += length;
        }
        (self.at, self.line, self.depth, self.lowest_depth) = (at, line, depth, lowest);
        self.tokens = tokens;
        count_at_line_start == self.tokens.len()
    }

    /// Whether a number ends at `at`, so that a `'` there is a digit separator, as in `1'000`.
    fn ends_number(&self, at: usize) -> bool {
        self.tokens.last().is_some_and(|last| last.kind == Kind::Number && last.end as usize == at)
    }

    fn skip_splice(&mut self, backslash: usize) -> bool {
        let Some(length) = splice_length(self.source, backslash) else { return false };
        self.at = backslash + length;
        self.line += 1;
        true
    }

    /// Skips a raw string, `R"mark(…)mark"`. One that is never closed runs to the end of the file.
    fn skip_raw_string(&mut self, quote: usize) -> bool {
        const MAX_MARK: usize = 16;
        let prefix = self.tokens.last().filter(|last| last.end as usize == quote);
        let prefix = prefix.map(|last| &self.source[last.start as usize..quote]);
        if !matches!(prefix, Some(b"R" | b"LR" | b"uR" | b"UR" | b"u8R")) {
            return false;
        }
        let rest = &self.source[self.at..];
        let head = rest.iter().take(MAX_MARK + 1).take_while(|byte| !b" \"\n".contains(byte));
        let Some(length) = head.into_iter().position(|&byte| byte == b'(') else { return false };
        let closer = [b")", &rest[..length], b"\""].concat();
        let end = memchr::memmem::find(rest, &closer).map_or(rest.len(), |at| at + closer.len());
        self.line += memchr::memchr_iter(b'\n', &rest[..end]).count() as u32;
        self.at += end;
        true
    }

    /// As in gcc, a literal that is never closed ends with its line.
    fn skip_literal(&mut self, quote: u8) {
        let source = self.source;
        while let Some(offset) = memchr::memchr3(quote, b'\\', b'\n', &source[self.at..]) {
            let found = self.at + offset;
            if source[found] != b'\\' {
                self.at = found + usize::from(source[found] == quote);
                return;
            }
            if !self.skip_splice(found) {
                self.at = source.len().min(found + 2);
            }
        }
        self.at = source.len();
    }

    fn skip_comment(&mut self, slash: usize) {
        let source = self.source;
        let is_block = source[slash + 1] == b'*';
        let mark = if is_block { b'/' } else { b'\\' };
        self.at = slash + 2;
        while let Some(offset) = memchr::memchr2(b'\n', mark, &source[self.at..]) {
            let found = self.at + offset;
            self.at = found + 1;
            match source[found] {
                b'\n' if is_block => self.line += 1,
                b'\n' => {
                    self.at = found;
                    return;
                }
                b'\\' => _ = self.skip_splice(found),
                _ if found > slash + 2 && source[found - 1] == b'*' => return,
                _ => {}
            }
        }
        self.at = source.len();
    }

    fn directive(&mut self) -> Directive<'s> {
        let (source, start, line) = (self.source, self.at, self.line);
        let stop = start + plain_length(&source[start..]);
        let text = if matches!(source.get(stop), Some(b'\n') | None) {
            self.at = stop;
            Cow::Borrowed(&source[start..stop])
        } else {
            Cow::Owned(self.logical_line())
        };
        Directive { text, span: start..self.at, line, last_line: self.line }
    }

    fn logical_line(&mut self) -> Vec<u8> {
        let source = self.source;
        let mut text = Vec::with_capacity(128);
        loop {
            let start = self.at + plain_length(&source[self.at..]);
            text.extend_from_slice(&source[self.at..start]);
            self.at = start;
            match source[start..] {
                [] | [b'\n', ..] => return text,
                [b'/', b'*' | b'/', ..] => {
                    self.skip_comment(start);
                    text.push(b' ');
                }
                [b'\\', ..] if self.skip_splice(start) => {}
                [byte, ..] => {
                    self.at += 1;
                    if byte == b'"' || byte == b'\'' {
                        self.skip_literal(byte);
                    }
                    text.extend_from_slice(&source[start..self.at]);
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Byte {
    Letter,
    Digit,
    /// A token of one byte, and its effect on the bracket depth.
    Single(Kind, i8),
    Operator,
    Space,
    Other,
}

static BYTES: [Byte; 256] = {
    let (mut table, mut index) = ([Byte::Other; 256], 0);
    while index < table.len() {
        table[index] = match index as u8 {
            b'(' => Byte::Single(Kind::OpenParen, 1),
            b'{' => Byte::Single(Kind::OpenBrace, 1),
            b'[' => Byte::Single(Kind::OpenSquare, 1),
            b')' => Byte::Single(Kind::CloseParen, -1),
            b'}' => Byte::Single(Kind::CloseBrace, -1),
            b']' => Byte::Single(Kind::CloseSquare, -1),
            b';' => Byte::Single(Kind::Semicolon, 0),
            b',' => Byte::Single(Kind::Comma, 0),
            b':' => Byte::Single(Kind::Colon, 0),
            b'?' => Byte::Single(Kind::Question, 0),
            b'.' => Byte::Single(Kind::Member, 0),
            b'~' => Byte::Single(Kind::Operator, 0),
            b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'%' | b'&' | b'|' | b'^' => {
                Byte::Operator
            }
            b'\n' | b'\r' | 0x0b | 0x0c => Byte::Space,
            b'0'..=b'9' => Byte::Digit,
            byte if is_word_byte(byte) => Byte::Letter,
            _ => Byte::Other,
        };
        index += 1;
    }
    table
};

/// The kind and length of the operator that starts with `byte`.
#[inline(always)]
fn operator(byte: u8, next: Option<u8>) -> (Kind, usize) {
    match (byte, next) {
        (b'-', Some(b'>')) => (Kind::Member, 2),
        (b'=' | b'!' | b'<' | b'>', Some(b'=')) => (Kind::Operator, 2),
        (b'=', _) => (Kind::Assign, 1),
        (_, Some(b'=')) => (Kind::Assign, 2),
        (b'*', _) => (Kind::Star, 1),
        (b'&', Some(b'&')) => (Kind::AndAnd, 2),
        (b'|', Some(b'|')) => (Kind::OrOr, 2),
        (b'!', _) => (Kind::Not, 1),
        (b'&', _) => (Kind::Ampersand, 1),
        (_, next) => (Kind::Operator, 1 + usize::from(next == Some(byte))),
    }
}
