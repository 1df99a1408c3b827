//! Makes a snippet: about ten words around the best matches in a piece of text.

use std::ops::Range;

use super::phrase::Variant;
use super::query::Query;
use crate::text::words::{parts, term, words};

const MAX_CHARS: usize = 200;
const WORDS: usize = 10;
const WORDS_BEFORE: usize = 3;
const CHARS_BEFORE: usize = 30;
/// Matches this many bytes apart can be shown together.
const MAX_MATCH_DISTANCE: usize = 70;
/// No more matches than this are compared.
const MAX_MATCHES: usize = 200;

/// A stretch of the text, and which phrase of the query it matches.
type Match = (Range<usize>, usize);

pub fn of(text: &str, query: &Query) -> String {
    let matches = find(text, query);
    let variety = |first: usize| {
        let near = matches[first..]
            .iter()
            .take_while(|(range, _)| range.start < matches[first].0.start + MAX_MATCH_DISTANCE);
        near.fold(0_u64, |seen, (_, phrase)| seen | 1 << (phrase % 64)).count_ones()
    };
    let first = (0..matches.len()).rev().max_by_key(|&at| variety(at)).unwrap_or(0);
    let start = start_before(text, matches.get(first).map_or(0, |(range, _)| range.start));
    render(text, start, &matches[first..])
}

fn find(text: &str, query: &Query) -> Vec<Match> {
    let phrases =
        query.root.wanted().into_iter().flat_map(|leaf| &query.leaves[leaf].pattern.phrases);
    let variants: Vec<(usize, &Variant)> =
        phrases.enumerate().flat_map(|(at, it)| it.0.iter().map(move |it| (at, it))).collect();
    let mut matches: Vec<Match> = Vec::new();
    for word in words(text) {
        let whole = &text[word.clone()];
        for start in parts(whole).map(|part| word.start + part.start) {
            if matches.last().is_some_and(|(last, _)| start < last.end) {
                continue;
            }
            let ends = variants
                .iter()
                .filter_map(|(phrase, it)| Some((length_at(&text[start..], it)?, *phrase)));
            matches.extend(ends.max().map(|(length, phrase)| (start..start + length, phrase)));
        }
        if matches.len() >= MAX_MATCHES {
            break;
        }
    }
    matches
}

/// Returns the length of the match if `text` starts with this variant.
fn length_at(text: &str, variant: &Variant) -> Option<usize> {
    // Stemming is slow and does not change a word's start, so compare the first letters before it.
    let first = variant.terms[0].as_bytes();
    let differs =
        |(ours, theirs): (&u8, &u8)| ours.is_ascii() && !ours.eq_ignore_ascii_case(theirs);
    let compared = first.len().saturating_sub(2).clamp(1, 4);
    if text.as_bytes().iter().take_while(|it| it.is_ascii()).zip(first).take(compared).any(differs)
    {
        return None;
    }
    let is_match = |index: usize, range: &Range<usize>| {
        let (found, wanted) = (term(&text[range.clone()]), &variant.terms[index]);
        found == *wanted
            || (variant.is_prefix && index + 1 == variant.terms.len() && found.starts_with(wanted))
    };
    let mut split = words(text).flat_map(|word| {
        parts(&text[word.clone()]).map(move |it| word.start + it.start..word.start + it.end)
    });
    let by_parts = (0..variant.terms.len())
        .try_fold(0, |_, index| split.next().filter(|it| is_match(index, it)).map(|it| it.end));
    by_parts.or_else(|| {
        words(text)
            .next()
            .filter(|whole| variant.terms.len() == 1 && is_match(0, whole))
            .map(|it| it.end)
    })
}

fn start_before(text: &str, at: usize) -> usize {
    let earliest =
        text[..at].char_indices().rev().take(CHARS_BEFORE).last().map_or(at, |(start, _)| start);
    let starts = text[earliest..at]
        .char_indices()
        .filter(|(_, c)| c.is_whitespace())
        .map(|(offset, c)| earliest + offset + c.len_utf8());
    let mut starts: Vec<usize> = (earliest == 0).then_some(0).into_iter().chain(starts).collect();
    starts.retain(|&start| !text[start..].starts_with(char::is_whitespace));
    starts.get(starts.len().saturating_sub(WORDS_BEFORE + 1)).copied().unwrap_or(earliest)
}

fn render(text: &str, start: usize, mut matches: &[Match]) -> String {
    let mut shown: Vec<char> = Vec::from_iter((!text[..start].trim().is_empty()).then_some('…'));
    let (mut spaces, mut is_marking) = (0, false);
    for (at, c) in text[start..].trim_end().char_indices().map(|(offset, c)| (start + offset, c)) {
        if is_marking && at >= matches[0].0.end {
            shown.push('»');
            (matches, is_marking) = (&matches[1..], false);
        }
        let is_space = c.is_whitespace() || c.is_control();
        if is_space && shown.last().is_none_or(|last| *last == ' ') {
            continue;
        }
        spaces += usize::from(is_space);
        if (spaces >= WORDS && !is_marking) || shown.len() + 5 > MAX_CHARS {
            shown.extend(is_marking.then_some('»').into_iter().chain(['…']));
            return shown.into_iter().collect();
        }
        if !is_marking && matches.first().is_some_and(|(range, _)| at >= range.start) {
            shown.push('«');
            is_marking = true;
        }
        shown.push(if is_space { ' ' } else { c });
    }
    shown.into_iter().chain(is_marking.then_some('»')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_are_marked_and_cuts_shown() {
        for (query, text, expected) in [
            ("fail", "Login fails", "Login «fails»"),
            (
                "access token",
                "a b c d e\n\n refreshAccessToken() f g h i j k l",
                "…c d e refresh«Access»«Token»() f g h i j k…",
            ),
            ("clockskew cafe", "a clockSkew at the Café", "a «clockSkew» at the «Café»"),
            ("超时 zepp*", "连接超时了 Zeppelin", "连接«超时»了 «Zeppelin»"),
            (
                "x y",
                "x 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 y x",
                "…25 26 27 «y» «x»",
            ),
            ("absent", " first words", "first words"),
        ] {
            assert_eq!(of(text, &Query::parse(query)), expected);
        }
    }

    #[test]
    fn no_text_makes_one_too_long_or_unbalanced() {
        let pieces = [
            "é", "aB", " ", "\n", "数", "🚀", "x", "-", "\"", "*", "(", " OR ", "NEAR(", ")",
            "C++", "\u{301}",
        ];
        let mut random = fastrand::Rng::with_seed(6);
        let mut text = |most| {
            (0..random.usize(..most))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect::<String>()
        };
        for _ in 0..2000 {
            let snippet = of(&text(300), &Query::parse(&text(8)));
            assert!(snippet.chars().count() <= MAX_CHARS, "{snippet}");
            assert_eq!(snippet.matches('«').count(), snippet.matches('»').count(), "{snippet}");
        }
    }
}
