//! Text processing that does not depend on sessions.

pub mod paths;
pub mod redact;
pub mod terms;
pub mod words;

/// The first `max` characters.
pub fn truncate_chars(text: &str, max: usize) -> &str {
    text.char_indices().nth(max).map_or(text, |(end, _)| &text[..end])
}

/// The first `max` characters, and `…` if there are more.
pub fn shortened(text: &str, max: usize) -> String {
    let start = truncate_chars(text, max);
    [start, if start.len() < text.len() { "…" } else { "" }].concat()
}
