//! The tools that give matching lines.

use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::arguments::{
    CursorArgument, FilterArguments, Location, QueryArguments, SearchType, non_blank, number,
};
use super::hits::Match;
use super::page::ResultPage;
use crate::cursor::{self, Kind};
use crate::render::{self, Draft, FormatArgument, markup};
use crate::scripting::questions;
use crate::search::{self, Position, Query, Scope, Search, Sort};
use crate::text;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Code {
    #[serde(flatten)]
    asked: QueryArguments,
    #[serde(flatten)]
    scope: Scope,
    #[serde(default = "number::<10>")]
    #[schemars(range(min = 1, max = 100))]
    max_results: u32,
    #[serde(default)]
    #[schemars(range(max = 1_000_000_000))]
    start_index: u32,
    sort: Option<Sort>,
    #[serde(flatten)]
    filters: FilterArguments,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ByName {
    #[schemars(length(min = 1))]
    path_pattern: String,
    /// Absent: the default project, or else all. Empty: all.
    projects: Option<Vec<String>>,
    #[serde(default = "number::<10>")]
    #[schemars(range(min = 1, max = 100))]
    max_results: u32,
    #[serde(default)]
    #[schemars(range(max = 1_000_000_000))]
    start_index: u32,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ByPattern {
    /// In Rust's syntax, as for ripgrep. It is matched against each line.
    #[schemars(length(min = 1))]
    pattern: String,
    #[serde(flatten)]
    scope: Scope,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 100))]
    max_results: u32,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct AllMatches {
    #[serde(flatten)]
    location: Location,
    #[serde(flatten)]
    asked: QueryArguments,
    #[schemars(range(min = 1, max = 200))]
    max_results: Option<u32>,
    #[serde(flatten)]
    format: FormatArgument,
}

/// The position at which the page starts, or `None` if the cursor is invalid.
fn position(kind: Kind, paged: &CursorArgument, start_index: u32) -> Option<Position> {
    Some(cursor::read(kind, &paged.cursor).ok()?.unwrap_or(Position::at(start_index)))
}

pub async fn code(mut it: Code) -> Result<Reply> {
    let takes_no_cursor = non_blank(&it.filters.file).and(non_blank(&it.paged.cursor)).is_some();
    let Some(from) = position(Kind::Search, &it.paged, it.start_index).filter(|_| !takes_no_cursor)
    else {
        return Ok(Draft::invalid_cursor().reply(it.format.plain()));
    };
    questions::scope(&mut it.scope.projects).await;
    let page =
        ResultPage::find(&it.asked, &it.scope, it.sort, &it.filters, from, it.max_results).await?;
    Ok(page.reply(Kind::Search, it.format))
}

pub async fn by_name(it: ByName) -> Result<Reply> {
    let search =
        Search::by_name(&it.path_pattern, &Scope { projects: it.projects, file_type: None })?;
    let Some(from) = position(Kind::Find, &it.paged, it.start_index) else {
        return Ok(Draft::invalid_cursor().reply(it.format.plain()));
    };
    let (start, results) = (from.0 as usize, search.walk(from, it.max_results as usize).await?);
    Ok(ResultPage::new(
        &it.path_pattern,
        SearchType::Path,
        start,
        results,
        &FilterArguments::default(),
    )
    .reply(Kind::Find, it.format))
}

pub async fn by_pattern(it: ByPattern) -> Result<Reply> {
    let search = Search::by_pattern(&it.pattern, &it.scope)?;
    let Some(from) = position(Kind::Search, &it.paged, 0) else {
        return Ok(Draft::invalid_cursor().reply(it.format.plain()));
    };
    let (start, results) = (from.0 as usize, search.walk(from, it.max_results as usize).await?);
    Ok(ResultPage::new(&it.pattern, SearchType::Full, start, results, &FilterArguments::default())
        .reply(Kind::Search, it.format))
}

pub async fn all_matches(it: AllMatches) -> Result<Reply> {
    let file = it.location.file().await?;
    let lines = search::in_file(&file, Query::new(it.asked.field(), &it.asked.query)?).await?;
    let matches: Vec<_> = lines
        .iter()
        .take(it.max_results.map_or(usize::MAX, |it| it as usize))
        .map(Match::from)
        .collect();
    let heading = format!(
        "## {} in {}",
        text::count(lines.len(), "matching line"),
        markup::code(&file.title())
    );
    Ok(render::fit_to_budget(it.format.plain(), matches.len(), |shown| {
        let rows = matches[..shown]
            .iter()
            .map(|it| format!("{}: {}", it.line_number, markup::code(it.line_content.trim())));
        let value = json!({"matches": matches[..shown], "totalCount": lines.len()});
        let note = (shown < lines.len()).then(|| format!("These are the first {shown}."));
        Draft::new(value, format!("{heading}\n{}", markup::list(rows))).notes(note)
    }))
}
