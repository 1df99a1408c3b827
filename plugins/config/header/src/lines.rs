//! Logical lines: continuations joined, and comments taken out.

use mortise_config_text::is_identifier;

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
    let mut lines = Vec::new();
    let (mut code, mut start) = (String::new(), 0);
    let mut open_comment = None;
    let mut physical = (1..).zip(content.lines());
    while let Some((number, first)) = physical.next() {
        let mut joined = first.trim_end().to_owned();
        while joined.ends_with('\\') {
            joined.pop();
            joined.push_str(physical.next().map_or("", |(_, next)| next.trim_end()));
        }
        if code.trim().is_empty() {
            start = number;
        }
        if let Some(name) = commented_off(&joined).filter(|_| open_comment.is_none()) {
            lines.push(Line { number, text: format!("#undef {name}"), is_comment: true });
        }
        strip_comments(&joined, number, &mut open_comment, &mut code);
        if open_comment.is_none() {
            let text = std::mem::take(&mut code).trim().to_owned();
            lines.extend((!text.is_empty()).then_some(Line {
                number: start,
                text,
                is_comment: false,
            }));
        }
    }
    let text = code.trim().to_owned();
    lines.extend((!text.is_empty()).then_some(Line { number: start, text, is_comment: false }));
    (lines, open_comment)
}

fn strip_comments(mut rest: &str, number: u32, open_comment: &mut Option<u32>, code: &mut String) {
    let (mut quote, mut escaped) = (None, false);
    while let Some(c) = rest.chars().next() {
        if open_comment.is_some() {
            let Some((_, after)) = rest.split_once("*/") else { return };
            (rest, *open_comment) = (after, None);
            code.push(' ');
        } else if quote.is_none() && rest.starts_with("//") {
            return;
        } else if quote.is_none() && rest.starts_with("/*") {
            (rest, *open_comment) = (&rest[2..], Some(number));
        } else {
            rest = &rest[c.len_utf8()..];
            match quote {
                None if matches!(c, '"' | '\'') && rest.contains(c) => quote = Some(c),
                Some(open) if open == c && !escaped => quote = None,
                _ => {}
            }
            escaped = c == '\\' && !escaped;
            code.push(c);
        }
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
