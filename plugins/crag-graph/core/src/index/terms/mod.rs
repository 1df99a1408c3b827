//! Search terms: the stems of the words in identifiers, comments, paths and questions.

mod describe;
mod field;
mod generated;
pub(crate) mod prior;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;

use super::postings::{Described, Key, Posting};
pub(crate) use describe::{Description, TermPoster, after_name, describe};
pub(crate) use field::Field;

#[rustfmt::skip]
const STOP_WORDS: &[&str] = &[
    "an", "and", "are", "as", "at", "be", "been", "by", "does", "for", "from", "has", "have", "how",
    "if", "in", "into", "is", "it", "its", "of", "on", "or", "such", "than", "that", "the", "then",
    "there", "this", "to", "was", "we", "what", "when", "where", "whether", "which", "will", "with",
];

/// The runs of letters or of digits in `text`, with camelCase taken apart.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let continues = move |at: usize| {
        let (before, byte) = (bytes[at - 1], bytes[at]);
        let starts_word = byte.is_ascii_uppercase()
            && (before.is_ascii_lowercase()
                || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase));
        // Digits stay with the letters before them, as in `sha256`.
        byte.is_ascii_digit() || (is_letter(byte) && !before.is_ascii_digit() && !starts_word)
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start =
            (end..bytes.len()).find(|&at| is_letter(bytes[at]) || bytes[at].is_ascii_digit())?;
        end = (start + 1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
        Some(&text[start..end])
    })
}

/// Strips a trailing number, so `varint32` gives `varint`.
pub fn without_number(word: &str) -> Option<&str> {
    let letters = word.trim_end_matches(|it: char| it.is_ascii_digit());
    (4..word.len()).contains(&letters.len()).then_some(letters)
}

/// Lowers and stems a word. Returns `None` for a stop word or a single letter.
pub fn stem(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    (word.len() > 1 && !STOP_WORDS.contains(&word.as_str()))
        .then(|| Stemmer::create(Algorithm::English).stem(&word).into_owned())
}

/// Caches the posting key of each word, since stemming is slow.
#[derive(Default)]
pub struct TermKeys(FxHashMap<u64, Option<Key>>);

impl TermKeys {
    pub fn of(&mut self, word: &str) -> Option<Key> {
        let hash = xxhash_rust::xxh3::xxh3_64(word.as_bytes());
        *self.0.entry(hash).or_insert_with(|| stem(word).map(|stem| Described::key(&stem)))
    }
}
