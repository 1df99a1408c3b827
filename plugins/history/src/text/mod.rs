//! Work on text that knows nothing of sessions.

pub mod paths;
pub mod redact;
pub mod terms;
pub mod words;

/// The first `most` characters.
pub fn cut(text: &str, most: usize) -> &str {
    text.char_indices().nth(most).map_or(text, |(end, _)| &text[..end])
}
