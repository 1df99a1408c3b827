//! Splits a Kconfig file into logical lines, and those into tokens with their macros expanded.

use std::borrow::Cow;
use std::iter::Peekable;

use crate::macros::{Macros, Text, reference_length};
use crate::value::Certainty;

const OPERATORS: [&str; 11] = ["&&", "||", "!=", "<=", ">=", "!", "=", "<", ">", "(", ")"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    Quoted,
    Operator,
}

pub struct Token<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
    pub certainty: Certainty,
}

impl Token<'_> {
    /// Whether it is this keyword or operator.
    pub fn is(&self, text: &str) -> bool {
        self.kind != Kind::Quoted && self.text == text
    }
}

pub struct Lines<'a> {
    lines: Peekable<std::str::Lines<'a>>,
    number: u32,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: text.lines().peekable(), number: 0 }
    }

    /// The next line that holds a statement, with its continuations and its number.
    pub fn next_statement(&mut self) -> Option<(u32, Cow<'a, str>)> {
        let mut line = Cow::Borrowed("");
        while line.is_empty() || line.starts_with('#') {
            line = self.lines.next()?.trim().into();
            self.number += 1;
        }
        let first = self.number;
        while line.ends_with('\\') {
            line.to_mut().pop();
            line.to_mut().push_str(self.lines.next().unwrap_or_default().trim_end());
            self.number += 1;
        }
        Some((first, line))
    }

    /// Skips a help text, which ends at the first line that is indented less than its first.
    pub fn skip_help(&mut self) {
        let mut least = None;
        while let Some(line) = self.lines.peek() {
            let text = line.trim_start();
            if !text.is_empty() {
                let blanks = line[..line.len() - text.len()].bytes();
                let indent =
                    blanks.fold(0, |at, it| if it == b'\t' { (at & !7) + 8 } else { at + 1 });
                if indent == 0 || indent < *least.get_or_insert(indent) {
                    return;
                }
            }
            self.lines.next();
            self.number += 1;
        }
    }
}

/// The length of the word that `text` starts with. Old trees have `/` and `.` in unquoted paths.
pub fn word_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        length += match text.as_bytes()[length..] {
            [b'$', b'(', ..] => reference_length(&text[length..]).unwrap_or(text.len() - length),
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'/' | b'.' | b'$', ..] => 1,
            _ => return length,
        };
    }
}

/// Returns `None` if the line has a character that starts no token.
pub fn tokens<'a>(mut line: &'a str, macros: &mut Macros) -> Option<Vec<Token<'a>>> {
    let mut tokens = Vec::new();
    loop {
        line = line.trim_start();
        let (kind, length) = match line.as_bytes().first() {
            None | Some(b'#') => return Some(tokens),
            Some(b'"' | b'\'') => {
                let (token, rest) = quoted(line, macros);
                tokens.push(token);
                line = rest;
                continue;
            }
            _ => match word_length(line) {
                0 => (Kind::Operator, OPERATORS.iter().find(|it| line.starts_with(**it))?.len()),
                length => (Kind::Word, length),
            },
        };
        let (text, rest) = line.split_at(length);
        line = rest;
        if !text.contains('$') {
            tokens.push(Token { kind, text: text.into(), certainty: Certainty::Certain });
            continue;
        }
        let Text { text, certainty } = macros.expand(text, &[]);
        // A line such as `$(error-if,…)` expands to nothing, but `default $(UNSET)` has a value.
        if !text.is_empty() || (certainty != Certainty::Certain && !tokens.is_empty()) {
            tokens.push(Token { kind, text: text.into(), certainty });
        }
    }
}

/// Reads the string that `line` starts with. One that is not closed ends with the line.
fn quoted<'a>(line: &'a str, macros: &mut Macros) -> (Token<'a>, &'a str) {
    let (quote, mut rest) = (line.as_bytes()[0] as char, &line[1..]);
    let token = |text, certainty| Token { kind: Kind::Quoted, text, certainty };
    let mut result = Text::default();
    loop {
        let (plain, special) = rest.split_at(rest.find([quote, '\\', '$']).unwrap_or(rest.len()));
        let mut after = special.chars();
        let first = after.next();
        if first == Some(quote) && plain.len() + 1 + special.len() == line.len() {
            return (token(plain.into(), Certainty::Certain), after.as_str());
        }
        result.text += plain;
        rest = match first {
            Some('\\') => {
                result.text.extend(after.next());
                after.as_str()
            }
            Some('$') => {
                let (value, length) = variable(special, macros);
                result.push(&value);
                &special[length..]
            }
            _ => return (token(result.text.into(), result.certainty), after.as_str()),
        };
    }
}

/// Expands the `$(…)`, `${NAME}` or `$NAME` that `text` starts with, and gives its length.
fn variable(text: &str, macros: &mut Macros) -> (Text, usize) {
    if text.starts_with("$(") {
        let length = reference_length(text).unwrap_or(text.len());
        return (macros.expand(&text[..length], &[]), length);
    }
    let has_braces = usize::from(text.starts_with("${"));
    let name =
        text[1 + has_braces..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
    let name = name.filter(|it| has_braces == 0 || text[2 + it.len()..].starts_with('}'));
    match name.and_then(|name| Some((macros.environment.get(name)?, name.len()))) {
        Some((value, length)) => (value.clone(), 1 + length + 2 * has_braces),
        None => (Text::new("$", Certainty::Certain), 1),
    }
}
