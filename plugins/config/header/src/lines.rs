//! Logical lines: continuations joined, and comments removed.

use mortise_config_text::is_identifier;
use mortise_cpp::{Lexer, without_split_tokens};

pub struct Line {
    pub number: u32,
    pub text: String,
    /// Autoconf and CMake write an option that is off as `/* #undef NAME */`.
    pub is_comment: bool,
}

impl Line {
    /// The word after `#`, and the rest.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let (word, rest) = split_name(self.text.strip_prefix('#')?.trim_start());
        Some((word, rest.trim_start()))
    }
}

pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// The lines that are not blank, and the line of a comment that is never closed.
pub fn split(content: &str) -> (Vec<Line>, Option<u32>) {
    let source = without_split_tokens(content.as_bytes().into());
    let (mut lexer, mut lines) = (Lexer::new(&source), Vec::<Line>::new());
    let (mut end, mut end_line) = (0, 1);
    loop {
        let lexeme = lexer.next();
        let gap = &source[end..lexeme.map_or(source.len(), |it| it.start)];
        add_commented_options(&String::from_utf8_lossy(gap), end_line, end > 0, &mut lines);
        let Some(lexeme) = lexeme else { return (lines, lexer.unclosed_comment) };
        let token = String::from_utf8_lossy(&source[lexeme.start..lexeme.end]);
        match lines.last_mut().filter(|it| !lexeme.starts_line && !it.is_comment) {
            Some(line) => line.text.extend([if lexeme.is_spaced { " " } else { "" }, &token]),
            None => lines.push(Line {
                number: lexeme.line,
                text: token.into_owned(),
                is_comment: false,
            }),
        }
        (end, end_line) = (lexeme.end, lexer.line);
    }
}

/// Looks through the blanks and comments between two tokens, which start on line `first`.
fn add_commented_options(gap: &str, first: u32, follows_token: bool, lines: &mut Vec<Line>) {
    let mut is_in_comment = false;
    for (number, text) in (first..).zip(gap.lines()) {
        let is_alone = !is_in_comment && (number > first || !follows_token);
        if let Some(name) = commented_off(text.trim_end()).filter(|_| is_alone) {
            lines.push(Line { number, text: format!("#undef {name}"), is_comment: true });
        }
        let opened =
            text.rfind("/*").filter(|_| is_in_comment || !text.trim_start().starts_with("//"));
        is_in_comment = opened > text.rfind("*/") || (is_in_comment && !text.contains("*/"));
    }
}

fn commented_off(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let comment =
        line.strip_prefix("//").or_else(|| line.strip_prefix("/*")?.strip_suffix("*/"))?;
    let words: Vec<&str> = comment.split_whitespace().collect();
    match words[..] {
        ["#undef", name] | ["#", "undef", name] | [name, "is", "not", "set"] => {
            is_identifier(name).then_some(name)
        }
        _ => None,
    }
}
