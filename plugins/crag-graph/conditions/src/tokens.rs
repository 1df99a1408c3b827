//! The tokens of a preprocessor expression, as slices of its text.

use mortise_cpp::Lexer;

pub fn split(text: &str) -> Vec<&str> {
    Lexer::new(text.as_bytes()).filter_map(|lexeme| text.get(lexeme.start..lexeme.end)).collect()
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| is_word_char(c) && !c.is_ascii_digit())
}

/// Joins tokens in the usual style, with spaces around binary operators only.
pub fn join<T: AsRef<str>>(tokens: &[T]) -> String {
    let mut text = String::new();
    let mut glued = true;
    let mut after_operand = false;
    for token in tokens.iter().map(AsRef::as_ref) {
        let is_call = token == "(" && after_operand;
        if !(glued || is_call || token == ")" || token == ",") {
            text.push(' ');
        }
        text.push_str(token);
        glued = token == "(" || (!after_operand && matches!(token, "!" | "~" | "-" | "+"));
        after_operand = token.starts_with(|c| is_word_char(c) || matches!(c, ')' | '"' | '\''));
    }
    text
}

/// The index of the `)` that closes the `(` at `open`.
pub fn closing<T: AsRef<str>>(tokens: &[T], open: usize) -> Option<usize> {
    if tokens.get(open)?.as_ref() != "(" {
        return None;
    }
    let mut depth = 0;
    let closes = |token: &T| {
        depth += i32::from(token.as_ref() == "(") - i32::from(token.as_ref() == ")");
        depth == 0
    };
    tokens[open..].iter().position(closes).map(|offset| open + offset)
}

/// Splits at each `separator` outside parentheses.
pub fn split_outside<'a, T: AsRef<str>>(tokens: &'a [T], separator: &str) -> Vec<&'a [T]> {
    let mut depth = 0;
    let separates = |token: &T| {
        depth += i32::from(token.as_ref() == "(") - i32::from(token.as_ref() == ")");
        depth == 0 && token.as_ref() == separator
    };
    tokens.split(separates).collect()
}
