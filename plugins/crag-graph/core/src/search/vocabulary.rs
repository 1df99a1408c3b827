//! Common abbreviations and synonyms in code, keyed by stem.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::index::terms::stem;

type RelatedWords = FxHashMap<String, Vec<String>>;

/// Each line is a word and then its short forms. They are related to it, not to each other.
static ABBREVIATIONS: LazyLock<RelatedWords> =
    LazyLock::new(|| relate(include_str!("abbreviations.txt"), |a, b| a == 0 || b == 0));
/// Each line is a group of words for one thing.
static SYNONYMS: LazyLock<RelatedWords> =
    LazyLock::new(|| relate(include_str!("synonyms.txt"), |_, _| true));

/// The short forms of a word, or the long ones of an abbreviation.
pub fn abbreviations(stem: &str) -> &'static [String] {
    ABBREVIATIONS.get(stem).map_or(&[], Vec::as_slice)
}

pub fn synonyms(stem: &str) -> &'static [String] {
    SYNONYMS.get(stem).map_or(&[], Vec::as_slice)
}

fn relate(lines: &str, are_related: fn(usize, usize) -> bool) -> RelatedWords {
    let mut relation = RelatedWords::default();
    for line in lines.lines() {
        let stems: Vec<String> = line.split(' ').filter_map(stem).collect();
        for (a, from) in stems.iter().enumerate() {
            let others =
                stems.iter().enumerate().filter(|&(b, to)| to != from && are_related(a, b));
            relation.entry(from.clone()).or_default().extend(others.map(|(_, to)| to.clone()));
        }
    }
    relation
}
