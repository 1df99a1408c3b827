//! Splits text into search terms. The index, queries and snippets all use this.
//!
//! `refreshAccessToken` is three terms in a row. Scripts without spaces, and emoji, have a term for
//! each character. So a query for any stretch of them is a phrase.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A longer word is a hash or encoded data. Only its start is a term.
const MAX_WORD_BYTES: usize = 80;

pub fn is_single_char_term(c: char) -> bool {
    matches!(u32::from(c),
        0x0E01..=0x0EFF | 0x2600..=0x27BF | 0x2E80..=0x2FDF | 0x3041..=0x30FA | 0x30FC..=0x9FFF
        | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x1F000..=0x1FAFF | 0x20000..=0x323AF)
}

fn is_in_word(c: char) -> bool {
    (c.is_alphanumeric() || (is_combining_mark(c) && c != '\u{FE0F}')) && !is_single_char_term(c)
}

/// The byte ranges of the words. `C++` and `C#` keep their signs.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let char_at = move |at: usize| text[at..].chars().next().unwrap_or_default();
    std::iter::from_fn(move || {
        loop {
            at += bytes[at..]
                .iter()
                .position(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())?;
            let start = at;
            while let Some(byte) = bytes.get(at) {
                match byte {
                    _ if byte.is_ascii_alphanumeric() => at += 1,
                    0x80.. if is_in_word(char_at(at)) => at += char_at(at).len_utf8(),
                    _ => break,
                }
            }
            if at == start {
                at += char_at(start).len_utf8();
                if !is_single_char_term(char_at(start)) {
                    continue;
                }
            } else if at - start == 1 && bytes[start].is_ascii_alphabetic() {
                at += [&b"++"[..], b"#"]
                    .iter()
                    .find(|sign| bytes[at..].starts_with(sign))
                    .map_or(0, |it| it.len());
            }
            return Some(start..at);
        }
    })
}

/// The parts of one word: `parseHTTPReply` has `parse`, `HTTP` and `Reply`.
pub fn parts(word: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut start) = (word.as_bytes(), 0);
    let is_lower = move |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let starts_part = move |&at: &usize| {
        // The `s` of `URLs` does not start a new word.
        let starts_word = is_lower(at + 1) && (bytes[at + 1] != b's' || is_lower(at + 2));
        bytes[at].is_ascii_uppercase()
            && bytes.len() <= MAX_WORD_BYTES
            && (!bytes[at - 1].is_ascii_uppercase() || starts_word)
    };
    std::iter::from_fn(move || {
        let end = (start + 1..bytes.len()).find(starts_part).unwrap_or(bytes.len());
        (start < end).then(|| std::mem::replace(&mut start, end)..end)
    })
}

/// Folds case, and removes accents.
pub fn fold(part: &str) -> String {
    let part = &part[..part.floor_char_boundary(MAX_WORD_BYTES)];
    if part.is_ascii() || part.starts_with(is_single_char_term) {
        return part.to_ascii_lowercase();
    }
    let is_kept = |c: &char| {
        !('\u{300}'..='\u{36F}').contains(c) && (!c.is_ascii() || c.is_ascii_alphanumeric())
    };
    part.nfkd().filter(is_kept).flat_map(char::to_lowercase).nfc().collect()
}

/// Folds a word and stems it as English.
pub fn term(part: &str) -> String {
    let folded = fold(part);
    if folded.len() < 3 || !folded.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return folded;
    }
    Stemmer::create(Algorithm::English).stem(&folded).into_owned()
}
