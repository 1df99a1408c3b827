//! Translates a regular expression into a Lucene query that finds a superset of its matches.
//!
//! OpenGrok's own regular expressions match single tokens only. But a matching line contains the
//! pattern's literal words, and a search for those returns their lines, so most files need not be
//! read.

use mortise_sdk::{Error, Result};
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::{Field, Query};
use crate::text::is_word;

const MAX_BYTES: usize = 2000;

/// How many alternatives of a pattern are expanded before it counts as unknown text.
const MAX_BRANCHES: usize = 24;
/// How many words of each alternative go into the query.
const MAX_WORDS: usize = 3;

/// What is known of a stretch of a match.
#[derive(Clone, Copy, PartialEq)]
enum Atom {
    /// A word character, in lower case.
    Letter(char),
    /// A word boundary.
    Break,
    Unknown,
}

pub fn compile(pattern: &str) -> Result<(Regex, Query)> {
    if pattern.len() > MAX_BYTES {
        return Err(Error::invalid(format!("a pattern may have at most {MAX_BYTES} bytes")));
    }
    let refuse = |error: &dyn std::fmt::Display| {
        Error::invalid(format!(
            "the pattern is no regular expression in Rust's syntax; put \\ before a character that is meant as it is\n{error}"
        ))
    };
    let regex = RegexBuilder::new(pattern).build().map_err(|error| refuse(&error))?;
    let hir = regex_syntax::parse(pattern).map_err(|error| refuse(&error))?;
    let branches: Option<Vec<_>> = branches(&hir).iter().map(|branch| terms(branch)).collect();
    let Some(mut branches) = branches else { return Ok((regex, Query::everything())) };
    branches.sort();
    branches.dedup();
    let terms = match &branches[..] {
        [only] => only.clone(),
        several => several.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" OR "),
    };
    Ok((regex, Query::exact(Field::Full, terms)))
}

/// Expands a pattern into sequences of atoms, such that every match fits one of them.
fn branches(hir: &Hir) -> Vec<Vec<Atom>> {
    let unknown = || vec![vec![Atom::Unknown]];
    let all = match hir.kind() {
        HirKind::Empty => vec![Vec::new()],
        HirKind::Literal(literal) => {
            vec![String::from_utf8_lossy(&literal.0).chars().map(atom).collect()]
        }
        HirKind::Class(Class::Unicode(class)) => {
            let characters = class.iter().flat_map(|range| range.start()..=range.end());
            // These two are what `k` and `s` also match when case is ignored.
            let mut atoms = characters.filter(|it| !matches!(it, '\u{212a}' | '\u{17f}')).map(atom);
            let first = atoms
                .next()
                .filter(|first| *first != Atom::Unknown && atoms.all(|it| it == *first));
            vec![vec![first.unwrap_or(Atom::Unknown)]]
        }
        HirKind::Class(Class::Bytes(_)) => unknown(),
        HirKind::Look(
            Look::Start
            | Look::End
            | Look::StartLF
            | Look::EndLF
            | Look::WordUnicode
            | Look::WordStartUnicode
            | Look::WordEndUnicode,
        ) => vec![vec![Atom::Break]],
        HirKind::Look(_) => vec![Vec::new()],
        HirKind::Capture(capture) => branches(&capture.sub),
        HirKind::Repetition(repetition) => match (repetition.min, repetition.max) {
            (0, Some(1)) => [vec![Vec::new()], branches(&repetition.sub)].concat(),
            (0, _) => unknown(),
            // A repetition starts like one iteration and ends like one, with unknown text between
            // them.
            _ => match &branches(&repetition.sub)[..] {
                [only] if only.len() < 100 => vec![[&only[..], &[Atom::Unknown], only].concat()],
                several => several.iter().map(|it| [&it[..], &[Atom::Unknown]].concat()).collect(),
            },
        },
        HirKind::Alternation(choices) => choices.iter().flat_map(branches).collect(),
        HirKind::Concat(parts) => parts.iter().fold(vec![Vec::new()], |starts, part| {
            let ends = Some(branches(part))
                .filter(|it| it.len() * starts.len() <= MAX_BRANCHES)
                .unwrap_or_else(unknown);
            starts
                .iter()
                .flat_map(|start| ends.iter().map(move |end| [&start[..], end].concat()))
                .collect()
        }),
    };
    if all.len() > MAX_BRANCHES { unknown() } else { all }
}

fn atom(character: char) -> Atom {
    match character {
        _ if character.is_ascii() && is_word(character) => {
            Atom::Letter(character.to_ascii_lowercase())
        }
        _ if character.is_ascii() || character.is_whitespace() => Atom::Break,
        _ => Atom::Unknown,
    }
}

/// A query for the longest words that a matching line must contain, or `None` if there are none.
fn terms(branch: &[Atom]) -> Option<String> {
    let (mut words, mut at) = (Vec::new(), 0);
    for run in branch.split(|atom| !matches!(atom, Atom::Letter(_))) {
        let (before, after) = (branch[..at].last(), branch.get(at + run.len()));
        at = (at + run.len() + 1).min(branch.len());
        let whole: String = run
            .iter()
            .filter_map(|it| if let Atom::Letter(it) = it { Some(it) } else { None })
            .collect();
        // Digits that start a word are a token of their own, and may be part of `1.5`.
        let name = whole.trim_start_matches(|it: char| it.is_ascii_digit());
        let starts = before == Some(&Atom::Break) && name == whole;
        let ends = after == Some(&Atom::Break) && !name.is_empty();
        let word = if name.is_empty() { &whole } else { name };
        let term = match (starts, ends) {
            (true, true) => word.to_owned(),
            (true, false) => format!("{word}*"),
            (false, true) => format!("/.*{word}/"),
            (false, false) => format!("/.*{word}.*/"),
        };
        words.extend((!word.is_empty()).then_some((word.len(), term)));
    }
    words.sort_by(|a, b| b.cmp(a));
    words.dedup();
    // The server returns every line that has any of the words, so a short word costs more than it
    // saves.
    let least = words.first()?.0.min(4);
    let chosen = words.into_iter().take(MAX_WORDS).filter(|(length, _)| *length >= least);
    Some(chosen.map(|(_, term)| term).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(pattern: &str) -> String {
        compile(pattern).unwrap().1.terms
    }

    #[test]
    fn a_query_asks_for_the_words_that_every_match_holds() {
        assert_eq!(query(r"^static\s+int\s+\w+_init\("), "static /.*_init/");
        assert_eq!(query(r"(?i)\bKFREE(_skb)?\("), "(kfree) OR (kfree_skb)");
        assert_eq!(query(r"0x1f\b"), "/.*x1f/");
        assert_eq!(query(r"cart|\d+"), "/.*/");
    }

    /// This simulates the server's tokenizer and its matching of terms.
    #[test]
    fn no_matching_line_is_missed() {
        let token = Regex::new(r"[\pL_][\pL\pN_]*|[0-9]+\.[0-9]+|[0-9]+").unwrap();
        let pieces = [
            "ab", "a", "B", "_", "1", "é", " ", r"\.", r"\b", "^", "$", "(a|b1)", "(ab| )+", "a?",
            "b*", r"\s+", r"\w", "(?i)", "[ab]", "a{2}",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        let mut matches = 0;
        for _ in 0..300 {
            let pattern: String =
                (0..random.usize(1..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (regex, query) = compile(&pattern).unwrap();
            let term = |it: &str| {
                let body = if it.starts_with('/') {
                    it.trim_matches('/').to_owned()
                } else {
                    it.replace('*', ".*")
                };
                Regex::new(&format!("^{body}$")).unwrap()
            };
            let branches: Vec<Vec<_>> = query
                .terms
                .split(" OR ")
                .map(|it| it.trim_matches(['(', ')']).split(' ').map(term).collect())
                .collect();
            for _ in 0..200 {
                let line: String = (0..random.usize(1..8))
                    .map(|_| random.choice(['a', 'a', 'b', 'B', '_', '1', 'é', ' ', '.']).unwrap())
                    .collect();
                if query.field == Field::Full && regex.is_match(&line) {
                    let holds = |term: &Regex| {
                        token.find_iter(&line).any(|it| term.is_match(&it.as_str().to_lowercase()))
                    };
                    assert!(
                        branches.iter().any(|it| it.iter().all(holds)),
                        "{pattern} {line:?} {}",
                        query.terms
                    );
                    matches += 1;
                }
            }
        }
        assert!(matches > 1000);
    }
}
