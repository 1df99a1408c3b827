//! Several searches in one round trip.

use std::collections::HashSet;

use futures_util::future::join_all;
use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::arguments::{FilterArguments, QueryArguments, number};
use super::hits::{self, FORMATS, Hit, Match, Section};
use super::page::ResultPage;
use crate::render::{self, Draft, Format, FormatArgument};
use crate::search::{Position, Scope, Sort};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Batch {
    #[schemars(length(min = 1, max = 10))]
    queries: Vec<BatchQuery>,
    #[serde(flatten)]
    scope: Scope,
    sort: Option<Sort>,
    #[serde(flatten)]
    filters: FilterArguments,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct BatchQuery {
    #[serde(flatten)]
    asked: QueryArguments,
    #[serde(default = "number::<5>")]
    #[schemars(range(min = 1, max = 25))]
    max_results: u32,
    #[serde(flatten)]
    filters: FilterArguments,
}

pub async fn search(it: Batch) -> Result<Reply> {
    let format = it.format.resolve(FORMATS);
    let pages =
        join_all(it.queries.iter().map(async |BatchQuery { asked, max_results, filters }| {
            ResultPage::find(
                asked,
                &it.scope,
                it.sort,
                &filters.with_defaults(&it.filters),
                Position::default(),
                *max_results,
            )
            .await
        }));
    let pages = pages.await.into_iter().collect::<Result<Vec<_>>>()?;
    let mut seen = HashSet::new();
    let notes: Vec<_> = pages
        .iter()
        .flat_map(|page| &page.results.notes)
        .filter(|note| seen.insert(*note))
        .cloned()
        .collect();
    // Each query keeps as many files as the others, so that none is crowded out.
    Ok(render::fit_to_budget(
        format,
        pages.iter().map(|page| page.hits.len()).max().unwrap_or(0),
        |max| {
            let shows_all = format == Format::Json || render::is_for_program();
            let mut shown = HashSet::new();
            let hits: Vec<_> =
                pages.iter().map(|page| unseen_hits(page, max, shows_all, &mut shown)).collect();
            let (mut sections, mut values) = (Vec::new(), Vec::new());
            for (page, hits) in pages.iter().zip(&hits) {
                let label = [
                    page.query.clone(),
                    json!(page.search_type).as_str().unwrap_or_default().to_owned(),
                ];
                sections.push(Section { label: Some(label), ..page.section(hits) });
                let results = page.value(hits, max.min(page.hits.len()));
                values.push(json!({"query": page.query, "searchType": page.search_type, "results": results}));
            }
            let draft = Draft::new(json!({"queryResults": values}), hits::write(format, &sections));
            draft.notes(notes.iter().cloned().chain(hits::omission_notes(format, &sections)))
        },
    ))
}

/// Returns a page's first `files` hits without the lines in `shown`, and adds the remaining lines
/// to `shown`.
fn unseen_hits(
    page: &ResultPage,
    files: usize,
    shows_all: bool,
    shown: &mut HashSet<(String, String, usize)>,
) -> Vec<Hit> {
    let hits = page.first(files).into_iter().filter_map(|mut hit| {
        let key = |found: &Match| (hit.project.clone(), hit.path.clone(), found.line_number);
        hit.matches.retain(|found| !shown.contains(&key(found)));
        shown.extend(
            hit.matches.iter().take(if shows_all { usize::MAX } else { page.rows }).map(key),
        );
        (!hit.matches.is_empty()).then_some(hit)
    });
    hits.collect()
}
