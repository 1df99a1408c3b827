//! Restricts a search to some paths.
//!
//! OpenGrok matches the words of a path wherever they stand, so a query only narrows the
//! candidates, and each is then checked here.

use mortise_sdk::{Error, Result};

use super::{Field, Query};
use crate::server::File;
use crate::{paths, text};

#[derive(Clone, PartialEq)]
pub enum PathFilter {
    Anywhere,
    /// A prefix of the path, with or without the project's name.
    Prefix(String),
    File(String),
    /// A substring of the path, in lower case.
    Substring(String),
    /// A glob for the end of the path, in lower case.
    Glob(String),
}

impl PathFilter {
    pub fn prefix(given: &str) -> Result<Self> {
        let prefix = paths::clean(given)?;
        Ok(match given {
            _ if prefix.is_empty() => Self::Anywhere,
            _ if is_glob(given) => Self::Glob(format!("{}{{,/**}}", prefix.to_lowercase())),
            _ if given.ends_with('/') => Self::Prefix(prefix + "/"),
            _ => Self::Prefix(prefix),
        })
    }

    /// Makes a filter from a substring or a glob, and a query that finds at least the paths that
    /// pass it.
    pub(super) fn like(pattern: &str) -> Result<(Self, Query)> {
        let pattern = Query::new(Field::Path, pattern).map(|_| pattern.trim().to_lowercase())?;
        let path_filter = match is_glob(&pattern) {
            true if fast_glob::validate(&pattern).is_err() => {
                return Err(Error::invalid(format!(
                    "{} is no glob; close its brackets, or put \\ before them",
                    text::quoted(&pattern)
                )));
            }
            true => Self::Glob(pattern),
            false => Self::Substring(pattern),
        };
        let Some(terms) = path_filter.terms(true) else {
            return Ok((path_filter, Query::everything()));
        };
        // A server may forbid a wildcard at the start of a term.
        let fallback = path_filter.terms(false).or(Some(Query::everything().terms));
        Ok((path_filter, Query { fallback, ..Query::exact(Field::Path, terms) }))
    }

    pub(super) fn contains(&self, file: &File) -> bool {
        match self {
            Self::Anywhere => true,
            Self::Prefix(prefix) => {
                let below_project = prefix
                    .strip_prefix(&file.project.name)
                    .filter(|it| it.is_empty() || it.starts_with('/'));
                file.path.starts_with(prefix)
                    || below_project.is_some_and(|rest| format!("/{}", file.path).starts_with(rest))
            }
            Self::File(path) => file.path == *path,
            Self::Substring(part) if part.contains('/') => {
                file.full_path().to_lowercase().contains(part)
            }
            Self::Substring(part) => file.path.to_lowercase().contains(part),
            Self::Glob(glob) => ends_in_glob(&file.full_path(), glob),
        }
    }

    /// A query on the field `path` that matches every path that passes this filter.
    pub(super) fn terms(&self, may_lead_with_wildcard: bool) -> Option<String> {
        let words = |glob: &str| words(glob, may_lead_with_wildcard);
        match self {
            Self::Anywhere => None,
            Self::File(path) => Some(Query::phrase(path)),
            Self::Prefix(prefix) => {
                let directory =
                    Some(paths::directory(prefix)).filter(|it| !it.is_empty()).map(Query::phrase);
                let rest = words(&format!("{}*", paths::file_name(prefix).to_lowercase()));
                Some(Vec::from_iter(directory.into_iter().chain(rest)).join(" "))
                    .filter(|it| !it.is_empty())
            }
            Self::Substring(part) => words(&format!("*{part}*")),
            Self::Glob(glob) => {
                let choices: Option<Vec<_>> =
                    choices(glob).iter().map(|it| Some(format!("({})", words(it)?))).collect();
                choices.map(|it| it.join(" OR "))
            }
        }
    }
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

fn ends_in_glob(path: &str, glob: &str) -> bool {
    let glob = format!("**/{}", glob.trim_start_matches('/'));
    fast_glob::glob_match(glob, path.to_lowercase().trim_start_matches('/'))
}

/// Expands the first braces of a glob: `a.{c,h}` gives `a.c` and `a.h`.
fn choices(glob: &str) -> Vec<String> {
    let braces =
        glob.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    match braces.filter(|(_, (inner, _))| !inner.contains('{')) {
        Some((before, (inner, after))) => {
            inner.split(',').map(|it| format!("{before}{it}{after}")).collect()
        }
        None => vec![glob.to_owned()],
    }
}

/// Makes a Lucene term for each literal run of a glob. OpenGrok splits a path at `/`, `.` and
/// spaces, but a leading `.` stays in its word.
fn words(glob: &str, may_lead_with_wildcard: bool) -> Option<String> {
    let (mut plain, mut depth) = (String::new(), 0);
    for character in glob.chars() {
        depth += i32::from(matches!(character, '[' | '{'));
        plain.push(if depth > 0 || matches!(character, '?' | '\\') { '*' } else { character });
        depth -= i32::from(depth > 0 && matches!(character, ']' | '}'));
    }
    let is_break = |it: char| matches!(it, '/' | '.' | '*') || it.is_whitespace();
    let (mut terms, mut at) = (Vec::new(), 0);
    for piece in plain.split_inclusive(is_break) {
        let (before, word) = (&plain[..at], piece.trim_end_matches(is_break));
        at += piece.len();
        let may_follow_dot =
            before.strip_suffix('.').is_some_and(|it| it.is_empty() || it.ends_with(is_break));
        let has_wildcard_before = before.ends_with('*');
        if word.is_empty() || (has_wildcard_before && !may_lead_with_wildcard) {
            continue;
        }
        let word: String = word
            .chars()
            .flat_map(|it| (!text::is_word(it)).then_some('\\').into_iter().chain([it]))
            .collect();
        let (start, end) = (
            if has_wildcard_before { "*" } else { "" },
            if piece.ends_with('*') { "*" } else { "" },
        );
        // The whole word ranks first.
        let mut forms = vec![word.clone(), format!("{start}{word}{end}")];
        forms.extend(may_follow_dot.then(|| format!(".{word}*")));
        forms.dedup();
        terms.push(if forms.len() > 1 { format!("({})", forms.join(" OR ")) } else { word });
    }
    (!terms.is_empty()).then(|| terms.join(" "))
}

#[test]
fn a_glob_becomes_the_words_that_it_needs() {
    let terms = |pattern| PathFilter::like(pattern).unwrap().1.terms;
    assert_eq!(terms("src/*.hpp"), "(src (hpp OR .hpp*))");
    assert_eq!(terms("Cart"), "(cart OR *cart*)");
    assert_eq!(terms("a.{c,h}"), "(a c) OR (a h)");
    assert_eq!(terms("c++[0-9]x"), "((c\\+\\+ OR c\\+\\+*) (x OR *x))");
    assert_eq!(terms("*"), "/.*/");
}

#[test]
fn a_server_may_give_an_empty_path() {
    assert!(ends_in_glob("/shop/Cart.c", "*.c"));
    assert!(!ends_in_glob("", "*.c"));
}
