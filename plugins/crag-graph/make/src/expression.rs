//! Text with `$(…)` in it, parsed once.

use std::rc::Rc;

use crate::limits::TOO_BIG;

/// Deeper references are not evaluated, so that no input can exhaust the stack.
const MAX_NESTING: usize = 32;

/// Words, with space between them.
#[derive(Debug, Default)]
pub struct Expression(pub Vec<Part>);

#[derive(Debug)]
pub enum Part {
    Space,
    Text(Rc<str>),
    Variable(Expression),
    /// `$(name:from=to)`
    Substitution(Box<[Expression; 3]>),
    Call(Box<Call>),
    Invalid(Rc<str>),
}

#[derive(Debug)]
pub struct Call {
    pub function: &'static str,
    pub arguments: Vec<Expression>,
    /// What stands between the parentheses.
    pub source: Box<str>,
}

/// Looks up a function, and the number of arguments after which a comma is plain text.
fn function(name: &str) -> Option<(&'static str, usize)> {
    const BY_ARITY: [(usize, &[&str]); 4] = [
        (1, &["strip", "sort", "words", "firstword", "lastword", "dir", "notdir", "suffix"]),
        (1, &["basename", "wildcard", "realpath", "abspath", "value", "eval", "origin", "flavor"]),
        (2, &["findstring", "filter", "filter-out", "word", "addsuffix", "addprefix", "join"]),
        (3, &["subst", "patsubst", "wordlist", "if", "foreach"]),
    ];
    const ANY_ARITY: [&str; 10] =
        ["call", "and", "or", "shell", "error", "warning", "info", "file", "let", "intcmp"];
    let mut groups = BY_ARITY.into_iter().chain([(usize::MAX, &ANY_ARITY[..])]);
    groups.find_map(|(arity, names)| Some((*names.iter().find(|known| **known == name)?, arity)))
}

impl Expression {
    pub fn parse(text: &str) -> Self {
        Self::nested(text, 0)
    }

    fn nested(text: &str, depth: usize) -> Self {
        let mut parts = Vec::new();
        let mut rest = text.trim_ascii();
        while let Some(first) = rest.bytes().next() {
            let (part, length) = match first {
                b'$' => reference(rest, depth),
                _ if first.is_ascii_whitespace() => {
                    (Part::Space, rest.len() - rest.trim_ascii_start().len())
                }
                _ => {
                    let end = rest.bytes().position(|c| c == b'$' || c.is_ascii_whitespace());
                    let length = end.unwrap_or(rest.len());
                    (Part::Text(rest[..length].into()), length)
                }
            };
            parts.push(part);
            rest = &rest[length..];
        }
        Self(parts)
    }

    pub fn literal(&self) -> Option<&Rc<str>> {
        if let [Part::Text(text)] = &self.0[..] { Some(text) } else { None }
    }

    pub fn is_constant(&self) -> bool {
        self.0.iter().all(|part| matches!(part, Part::Space | Part::Text(_)))
    }
}

/// The reference at the start of `text`, and its length.
fn reference(text: &str, depth: usize) -> (Part, usize) {
    match text[1..].chars().next() {
        None => (Part::Text("$".into()), 1),
        Some('$') => (Part::Text("$".into()), 2),
        Some('(' | '{') => match closing(text.as_bytes(), 1) {
            Some(close) if depth >= MAX_NESTING => (Part::Invalid(TOO_BIG.into()), close + 1),
            Some(close) => (bracketed(&text[2..close], depth + 1), close + 1),
            None => (Part::Invalid(text.into()), text.len()),
        },
        Some(c) => {
            let name = Expression(vec![Part::Text(c.to_string().into())]);
            (Part::Variable(name), 1 + c.len_utf8())
        }
    }
}

fn bracketed(inner: &str, depth: usize) -> Part {
    let parse = |text| Expression::nested(text, depth);
    if let Some((name, mut rest)) = inner.split_once([' ', '\t'])
        && let Some((function, arity)) = function(name)
    {
        let mut arguments = Vec::new();
        while let Some(comma) = find_outside(rest, b",").filter(|_| arguments.len() + 1 < arity) {
            arguments.push(parse(&rest[..comma]));
            rest = &rest[comma + 1..];
        }
        arguments.push(parse(rest));
        return Part::Call(Box::new(Call { function, arguments, source: inner.into() }));
    }
    if let Some((name, rest)) = split_outside(inner, b":")
        && let Some((from, to)) = split_outside(rest, b"=")
    {
        return Part::Substitution(Box::new([parse(name), parse(from), parse(to)]));
    }
    Part::Variable(parse(inner))
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(text: &[u8], open: usize) -> Option<usize> {
    let pair = if text[open] == b'(' { (b'(', b')') } else { (b'{', b'}') };
    let mut depth = 0;
    let closes = |&byte: &u8| {
        depth += i32::from(byte == pair.0) - i32::from(byte == pair.1);
        depth == 0
    };
    text[open..].iter().position(closes).map(|offset| open + offset)
}

/// The first of the `wanted` bytes that is outside all brackets.
pub fn find_outside(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    text.bytes().position(|byte| {
        match byte {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && wanted.contains(&byte)
    })
}

pub fn split_outside<'a>(text: &'a str, wanted: &[u8]) -> Option<(&'a str, &'a str)> {
    find_outside(text, wanted).map(|at| (&text[..at], &text[at + 1..]))
}
