//! Fetches and renders one page of search results.

use futures_util::future::join_all;
use mortise_sdk::{Error, Reply, Result};
use serde_json::{Value, json};

use super::arguments::{FilterArguments, QueryArguments, SearchType, non_blank};
use super::hits::{self, FORMATS, Hit, ROWS, Section};
use crate::cursor::{self, Kind};
use crate::render::{self, Draft, FormatArgument};
use crate::search::{self, Field, PathFilter, Position, Query, Results, Scope, Search, Sort};
use crate::server::hits::FileHits;
use crate::server::{File, projects};

/// For how many files of a page `expand_function` shows the function.
const MAX_EXPANDED: usize = 3;

/// One page of one query.
pub struct ResultPage {
    pub query: String,
    pub search_type: SearchType,
    start: usize,
    pub results: Results,
    pub hits: Vec<Hit>,
    /// Whether this is a search within one file, whose counts and offsets are in lines.
    counts_lines: bool,
    pub rows: usize,
    /// The class or namespace of a qualified query. Files that mention it are listed first.
    owner: Option<String>,
}

impl ResultPage {
    pub async fn find(
        asked: &QueryArguments,
        scope: &Scope,
        sort: Option<Sort>,
        filters: &FilterArguments,
        from: Position,
        count: u32,
    ) -> Result<Self> {
        let (start, count) = (from.0 as usize, count as usize);
        let mut page = if let Some(path) = non_blank(&filters.file) {
            let project = projects::asked(&scope.projects).into_iter().next();
            let project = project.ok_or(Error::invalid(
                "`file` needs a project: name one in `projects`, or set $OPENGROK_DEFAULT_PROJECT",
            ))?;
            let file = File::named(&project, path).await?;
            let field =
                if asked.search_type == SearchType::Symbol { Field::Defs } else { asked.field() };
            let lines = search::in_file(&file, Query::new(field, &asked.query)?).await?;
            let mut results = Results::default();
            results.total = lines.len();
            let lines: Vec<_> = lines.into_iter().skip(start).take(count).collect();
            results.files.extend((!lines.is_empty()).then_some(FileHits {
                file,
                lines,
                may_have_more: false,
            }));
            Self {
                counts_lines: true,
                rows: count,
                ..Self::new(&asked.query, asked.search_type, start, results, filters)
            }
        } else {
            let mut search = Search::new(Query::new(asked.field(), &asked.query)?, scope)?;
            (search.path_filter, search.sort) = (
                PathFilter::prefix(filters.prefix().unwrap_or_default())?,
                sort.unwrap_or_default(),
            );
            let mut results = search.walk(from, count).await?;
            if search.query.owner.is_some() && results.total > 1 {
                results.notes.push(format!(
                    "This is every {}, whatever its owner. In quotes, the whole name is searched.",
                    search.query.terms
                ));
            }
            let owner = search.query.owner.filter(|_| search.sort == Sort::Relevancy);
            Self { owner, ..Self::new(&asked.query, asked.search_type, start, results, filters) }
        };
        if filters.expand_function == Some(true) {
            let functions =
                join_all(page.results.files.iter().take(MAX_EXPANDED).map(async |found| {
                    let line = found.lines.iter().find(|line| line.number > 0)?.number;
                    Some(found.file.read_if_exists(None).await.ok()??.function_at(line)?.1)
                }));
            page.hits
                .iter_mut()
                .zip(functions.await)
                .for_each(|(hit, code)| hit.function_context = code);
        }
        Ok(page)
    }

    pub fn new(
        query: &str,
        search_type: SearchType,
        start: usize,
        results: Results,
        filters: &FilterArguments,
    ) -> Self {
        let hits =
            results.files.iter().map(|found| Hit::new(found, filters.max_hits_per_file)).collect();
        let rows = filters.max_hits_per_file.map_or(ROWS, |it| it as usize);
        Self {
            query: query.to_owned(),
            search_type,
            start,
            results,
            hits,
            counts_lines: false,
            rows,
            owner: None,
        }
    }

    pub fn heading(&self) -> String {
        hits::heading(
            &self.query,
            self.results.total,
            if self.counts_lines { "line" } else { "file" },
            self.results.millis,
        )
    }

    /// The first `count` hits. They are sorted after the cut, so that the cursor still follows the
    /// server's order.
    pub fn first(&self, count: usize) -> Vec<Hit> {
        let mut hits: Vec<_> = self.hits.iter().take(count).cloned().collect();
        if let Some(owner) = &self.owner {
            hits.sort_by_key(|hit| !hit.matches.iter().any(|it| it.line_content.contains(owner)));
        }
        hits
    }

    pub fn section<'a>(&self, hits: &'a [Hit]) -> Section<'a> {
        Section { heading: self.heading(), label: None, hits, rows: self.rows }
    }

    /// The page as JSON. `counted` is the number of files by which the offset advances.
    pub fn value(&self, hits: &[Hit], counted: usize) -> Value {
        let lines = || self.results.files.iter().map(|found| found.lines.len()).sum::<usize>();
        let end = self.start.saturating_add(if self.counts_lines { lines() } else { counted });
        let has_more = if self.counts_lines {
            end < self.results.total
        } else {
            self.results.after(counted).is_some()
        };
        let mut value = json!({
            "query": self.query, "searchType": self.search_type, "totalCount": self.results.total, "timeMs": self.results.millis,
            "results": hits, "startIndex": self.start, "endIndex": end, "hasMore": has_more,
        });
        if has_more {
            value["nextOffset"] = end.into();
        }
        value
    }

    pub fn reply(&self, kind: Kind, format: FormatArgument) -> Reply {
        let format = format.resolve(FORMATS);
        render::fit_to_budget(format, self.hits.len(), |shown| {
            let hits = self.first(shown);
            let (sections, value) = ([self.section(&hits)], self.value(&hits, shown));
            let continuation = value
                .get("nextOffset")
                .filter(|_| self.counts_lines)
                .map(|it| format!("For more, pass start_index {it}."));
            Draft::new(value, hits::write(format, &sections))
                .notes(
                    self.results
                        .notes
                        .iter()
                        .cloned()
                        .chain(hits::omission_notes(format, &sections))
                        .chain(continuation),
                )
                .cursor(self.results.after(shown).map(|position| cursor::write(kind, position)))
        })
    }
}
