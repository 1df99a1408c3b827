//! Checks and completes the lines that a server reports for a file.

use std::cell::OnceCell;

use mortise_sdk::{ErrorKind, Result};
use regex::Regex;

use super::lines::{LineMatcher, hides_lines};
use super::{Field, PathFilter, Search};
use crate::server::hits::{FileHits, Line};

pub struct Refiner<'a> {
    search: &'a Search,
    hides_lines: bool,
    line_matcher: OnceCell<LineMatcher>,
}

/// A file that may belong in the results.
pub struct Candidate {
    pub found: FileHits,
    pub needs_reading: bool,
}

impl<'a> Refiner<'a> {
    pub fn new(search: &'a Search) -> Self {
        Self {
            search,
            hides_lines: hides_lines(&search.query.terms),
            line_matcher: OnceCell::new(),
        }
    }

    /// Filters a hit without reading the file. Returns `None` if the file is not a match.
    pub fn prefilter(&self, mut found: FileHits) -> Option<Candidate> {
        let Search { query, path_filter, pattern, .. } = self.search;
        let lacks_lines = found.lines.iter().all(|line| line.number == 0);
        let needs_reading = if let Some(pattern) = pattern {
            // The server mangles what is not UTF-8, and emoji.
            let is_uncertain = lacks_lines
                || found.may_have_more
                || found.lines.iter().any(|it| it.text.contains('\u{fffd}'));
            found.lines =
                matching(pattern, found.lines.iter().map(|line| (line.number, &*line.text)));
            if found.lines.is_empty() && !is_uncertain {
                return None;
            }
            is_uncertain
        } else if query.field == Field::Defs && !lacks_lines {
            let is_tagged = found.lines.iter().any(|line| line.tag.is_some());
            found.lines.retain(|line| line.tag.is_some() || !is_tagged);
            !is_tagged && found.lines.len() > 1
        } else {
            let wants_all = found.may_have_more && matches!(path_filter, PathFilter::File(_));
            query.field.has_lines() && (lacks_lines || wants_all || self.hides_lines)
        };
        Some(Candidate { found, needs_reading })
    }

    /// Reads the file if that is needed, and returns `None` if it is not a match. `terms` is the
    /// query that the server accepted.
    pub async fn verify(
        &self,
        Candidate { mut found, needs_reading }: Candidate,
        terms: &str,
    ) -> Result<Option<FileHits>> {
        if !needs_reading {
            return Ok(Some(found));
        }
        let source = match found.file.read_if_exists(None).await {
            Err(error) if error.kind == ErrorKind::Invalid => None,
            Err(error) if error.kind == ErrorKind::TooLarge && self.search.pattern.is_none() => {
                None
            }
            outcome => outcome?,
        };
        // The file is binary, or has been deleted since it was indexed.
        let Some(source) = source else {
            return Ok(self.search.pattern.is_none().then_some(found));
        };
        found.may_have_more = false;
        if let Some(pattern) = &self.search.pattern {
            found.lines = matching(pattern, (1..).zip(source.text.lines()));
            return Ok((!found.lines.is_empty()).then_some(found));
        }
        let is_definitions = self.search.query.field == Field::Defs;
        if !is_definitions || found.lines.iter().all(|line| line.number == 0) {
            let own = self
                .line_matcher
                .get_or_init(|| LineMatcher::new(&self.search.query, terms))
                .lines(&source.text);
            if !own.is_empty() {
                found.lines = own;
            }
        }
        if is_definitions {
            let mut symbols = source.outline().map(|outline| outline.symbols()).unwrap_or_default();
            let is_outlined = |line: &Line| symbols.iter().any(|it| it.name == line.marked());
            if !found.lines.iter().all(is_outlined) {
                symbols.extend(found.file.tags().await?);
            }
            let names: Vec<_> = found.lines.iter().map(Line::marked).collect();
            symbols.retain(|symbol| names.contains(&&*symbol.name));
            symbols.sort_by_key(|symbol| symbol.line);
            symbols.dedup_by_key(|symbol| symbol.line);
            let text = source.lines();
            let defining = symbols.into_iter().filter_map(|symbol| {
                let text = *text.get(symbol.line.checked_sub(1)?)?;
                let start = text.find(&symbol.name)?;
                Some(Line {
                    number: symbol.line,
                    text: text.to_owned(),
                    mark: start..start + symbol.name.len(),
                    tag: Some(symbol.kind),
                })
            });
            found.lines = Some(defining.collect::<Vec<_>>())
                .filter(|it| !it.is_empty())
                .unwrap_or(found.lines);
        }
        Ok(Some(found))
    }
}

fn matching<'a>(pattern: &Regex, lines: impl Iterator<Item = (usize, &'a str)>) -> Vec<Line> {
    let line = |(number, text): (usize, &str)| {
        let mark = pattern.find(text)?.range();
        Some(Line { number, text: text.to_owned(), mark, tag: None })
    };
    lines.filter_map(line).collect()
}
