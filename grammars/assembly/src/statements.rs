//! Cuts a line into labels and statements, and a statement into its words.

use mortise_sdk::outline::GuardId;

pub struct Statement {
    /// A label ends in `:`.
    pub text: String,
    /// For a statement that a macro made, the line of the macro's use.
    pub line: u32,
    pub guard: GuardId,
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// Splits off the name that `text` starts with, which may be empty.
pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|it| !is_name_character(it)).unwrap_or(text.len()))
}

/// The labels and statements of a line, up to a comment that starts with `#` or `@`.
pub fn split(line: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for mut rest in outside_quotes(without_comment(line), ';') {
        while let (name, after) = split_name(rest)
            && let Some(after) = after.trim_start().strip_prefix(':').filter(|_| !name.is_empty())
        {
            found.push(&rest[..rest.len() - after.len()]);
            rest = after.trim_start();
        }
        found.extend((!rest.is_empty()).then_some(rest));
    }
    found
}

fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    for (at, byte) in line.bytes().enumerate() {
        is_quoted ^= byte == b'"';
        let before = line.as_bytes()[..at].trim_ascii_end().last();
        // After a comma or a bracket, `#` starts Arm's immediate and `@` a symbol's type.
        let is_apart =
            at == 0 || line.as_bytes()[at - 1] == b' ' && !matches!(before, Some(b',' | b'['));
        if matches!(byte, b'#' | b'@')
            && is_apart
            && !is_quoted
            && !line[at + 1..].starts_with("function")
        {
            return &line[..at];
        }
    }
    line
}

/// Splits at each `separator` that is outside quotes and parentheses, and trims the parts.
pub fn outside_quotes(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut depth) = (false, 0);
    let divides = move |character: char| {
        is_quoted ^= character == '"';
        depth +=
            i32::from(character == '(' && !is_quoted) - i32::from(character == ')' && !is_quoted);
        character == separator && !is_quoted && depth <= 0
    };
    text.split(divides).map(str::trim)
}
