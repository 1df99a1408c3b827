//! Finds the lines of a file that match a query, for when the server does not report them.

use regex::{Regex, RegexBuilder};

use super::query::{FIELDS, is_operator, is_regex};
use super::{Field, Query};
use crate::server::hits::Line;
use crate::text::is_word;

/// OpenGrok 1.14 indexes these characters as tokens, but ignores them when it picks the matching
/// lines.
const UNHIGHLIGHTED: &str = "![]{}*/|#<>(),;~";

pub struct LineMatcher {
    exact: Option<Regex>,
    /// Allows any punctuation between the words of a phrase, as an older index does.
    loose: Option<Regex>,
}

enum Clause {
    Phrase(String),
    Word(String),
}

impl LineMatcher {
    pub fn new(query: &Query, terms: &str) -> Self {
        let clauses = clauses(terms);
        let build = |is_exact| {
            let choices: Vec<_> = clauses.iter().filter_map(|it| it.expression(is_exact)).collect();
            let regex = RegexBuilder::new(&choices.join("|"))
                .case_insensitive(query.field == Field::Full)
                .build();
            regex.ok().filter(|_| !choices.is_empty())
        };
        Self { exact: build(true), loose: build(false) }
    }

    pub fn lines(&self, text: &str) -> Vec<Line> {
        let found =
            [&self.exact, &self.loose].into_iter().flatten().map(|regex| starts(regex, text));
        found.into_iter().find(|lines| !lines.is_empty()).unwrap_or_default()
    }
}

/// Whether the server would give the lines of some clauses and not of others.
pub fn hides_lines(terms: &str) -> bool {
    let clauses = clauses(terms);
    let is_hidden = |it: &Clause| matches!(it, Clause::Phrase(text) if text.contains(|it| UNHIGHLIGHTED.contains(it)));
    clauses.len() > 1 && clauses.iter().any(is_hidden)
}

/// The lines on which a match starts.
fn starts(regex: &Regex, text: &str) -> Vec<Line> {
    let mut matches = regex.find_iter(text).peekable();
    let (mut lines, mut start) = (Vec::new(), 0);
    for (index, whole) in text.split_inclusive('\n').enumerate() {
        let end = start + whole.len();
        let mut here = std::iter::from_fn(|| matches.next_if(|it| it.start() < end));
        if let Some(first) = here.next() {
            here.for_each(drop);
            let text = whole.trim_end_matches(['\r', '\n']).to_owned();
            let mark =
                (first.start() - start).min(text.len())..(first.end() - start).min(text.len());
            lines.push(Line { number: index + 1, text, mark, tag: None });
        }
        start = end;
    }
    lines
}

/// The clauses of a Lucene query that can match a file's text. Negated clauses are left out.
fn clauses(terms: &str) -> Vec<Clause> {
    let (mut clauses, mut word, mut is_negated) = (Vec::new(), String::new(), false);
    let mut characters = terms.chars().chain([' ']);
    while let Some(character) = characters.next() {
        let mut quoted = None;
        match character {
            '\\' => word.extend(characters.next()),
            '"' => {
                let text = quoted.insert(String::new());
                while let Some(next) = characters.next().filter(|it| *it != '"') {
                    text.extend(if next == '\\' { characters.next() } else { Some(next) });
                }
            }
            _ if !character.is_whitespace() => word.push(character),
            _ => {}
        }
        if quoted.is_none() && !character.is_whitespace() {
            continue;
        }
        let bare = word.trim_start_matches(['(', '+']).trim_end_matches(')');
        let field = FIELDS.iter().position(|field| bare.starts_with(field));
        let is_wanted = !is_negated
            && !bare.starts_with(['-', '!', '~', '^'])
            && field.is_none_or(|index| index < 3);
        let bare = &bare[field.map_or(0, |index| FIELDS[index].len())..];
        match quoted {
            Some(text) if is_wanted => clauses.push(Clause::Phrase(text)),
            None if is_wanted && !bare.is_empty() && !is_operator(bare) => {
                clauses.push(Clause::Word(bare.to_owned()))
            }
            _ => {}
        }
        is_negated = bare == "NOT";
        word.clear();
    }
    clauses
}

impl Clause {
    fn expression(&self, is_exact: bool) -> Option<String> {
        let text = match self {
            Self::Word(word) if is_regex(word) => {
                return Some(format!(r"\b(?:{})\b", word.trim_matches('/').replace('.', r"\w")));
            }
            Self::Word(word) => {
                let word = regex::escape(word.split(['~', '^']).next()?);
                return Some(format!(r"\b{}\b", word.replace(r"\*", r"\w*").replace(r"\?", r"\w")));
            }
            Self::Phrase(text) => text.chars().collect::<Vec<_>>(),
        };
        let tokens =
            text.chunk_by(|a, b| is_word(*a) && is_word(*b)).filter_map(|token| match token[0] {
                first if is_word(first) => Some(format!(r"\b{}\b", String::from_iter(token))),
                first if is_exact && !first.is_whitespace() => {
                    Some(regex::escape(&first.to_string()))
                }
                _ => None,
            });
        Some(tokens.collect::<Vec<_>>().join(if is_exact { r#"[\s"'`\\]*"# } else { r"\W+" }))
            .filter(|it| !it.is_empty())
    }
}

#[test]
fn the_lines_of_a_query_are_found() {
    let numbers = |terms: &str| {
        let text = "c->count++;\r\nc . count\nabc->count\nf(a,\n  b) sum\nSummer";
        let lines = LineMatcher::new(&Query::exact(Field::Full, String::new()), terms).lines(text);
        lines.iter().map(|line| line.number).collect::<Vec<_>>()
    };
    assert_eq!(numbers("\"c->count\""), [1]);
    assert_eq!(numbers("\"c::count\""), [1, 2]);
    assert_eq!(numbers("\"f(a, b)\" OR summ*"), [4, 6]);
    assert_eq!(numbers("sum -count NOT abc path:c"), [5]);
}
