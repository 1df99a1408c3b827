//! The three tools that show who last changed each line.

use std::ops::RangeInclusive;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::{join, join_all};
use mortise_sdk::{Error, Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{self, Location, non_blank, number};
use super::diff;
use crate::paths;
use crate::render::{self, Draft, FormatArgument, markup};
use crate::server::File;
use crate::server::blame::BlameLine;
use crate::server::history::is_same_revision;
use crate::text::{self, author_name, short_revision};

/// How many lines an annotation shows without a range. It also limits the lines of a diff.
const DEFAULT_LINES: usize = 50;
/// How many rows a blame table has at most: without a range, and with one.
const MAX_ROWS: [usize; 2] = [200, 500];

const LINE_WIDTH: usize = 200;
const MAX_DIFFS: usize = 3;

/// How far back a file's history is read, to order its commits or to find one's parent.
const MAX_COMMITS: usize = 200;

/// The lines of the range, with their numbers.
fn select(
    file: &File,
    lines: Vec<BlameLine>,
    range: Option<&RangeInclusive<usize>>,
) -> Result<Vec<(usize, BlameLine)>> {
    if let Some(range) = range.filter(|it| *it.start() > lines.len()) {
        let (title, length) = (file.title(), text::count(lines.len(), "line"));
        return Err(Error::invalid(format!(
            "{title} has {length}, so none is line {}; start earlier",
            range.start()
        )));
    }
    Ok((1..).zip(lines).filter(|(number, _)| range.is_none_or(|it| it.contains(number))).collect())
}

fn continuation(lines: &[(usize, BlameLine)], shown: usize, argument: &str) -> Option<String> {
    Some(format!(
        "It goes on to line {}: pass {argument} {}.",
        lines.last()?.0,
        lines.get(shown)?.0
    ))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Annotate {
    #[serde(flatten)]
    location: Location,
    #[schemars(range(min = 1, max = 1_000_000_000))]
    start_line: Option<u32>,
    #[schemars(range(min = 1, max = 1_000_000_000))]
    end_line: Option<u32>,
    /// The file as it was then.
    #[schemars(length(max = 200))]
    revision: Option<String>,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn annotate(it: Annotate) -> Result<Reply> {
    let (range, file) = (arguments::lines(it.start_line, it.end_line)?, it.location.file().await?);
    let lines = select(&file, file.blame(non_blank(&it.revision)).await?, range.as_ref())?;
    let max = if range.is_some() { usize::MAX } else { render::page_size(DEFAULT_LINES) };
    Ok(render::fit_to_budget(it.format.plain(), lines.len().min(max), |shown| {
        let mut rows = String::new();
        for run in lines[..shown].chunk_by(|a, b| a.1.revision == b.1.revision) {
            let BlameLine { revision, author, .. } = &run[0].1;
            rows += &format!(
                "[{}]\n",
                markup::without_controls(&format!(
                    "{} {}",
                    short_revision(revision),
                    author_name(author)
                ))
            );
            rows.extend(run.iter().map(|(number, line)| {
                format!("{number}: {}\n", text::truncate_chars(&line.content, LINE_WIDTH))
            }));
        }
        let values = lines[..shown].iter().map(|(number, it)| {
            json!({"lineNumber": number, "revision": it.revision, "author": it.author, "date": it.date, "content": it.content})
        });
        let value = json!({"project": file.project.label(), "path": file.path, "lines": Value::from_iter(values)});
        let text = format!(
            "## {}\n{}",
            markup::code(&file.title()),
            markup::fenced(paths::extension(&file.path), &rows)
        );
        Draft::new(value, text).notes(continuation(&lines, shown, "start_line"))
    }))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Table {
    #[serde(flatten)]
    location: Location,
    #[schemars(range(min = 1, max = 1_000_000_000))]
    line_start: Option<u32>,
    #[schemars(range(min = 1, max = 1_000_000_000))]
    line_end: Option<u32>,
    /// Add what the three newest of those commits did to the file.
    #[serde(default)]
    include_diff: bool,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn table(it: Table) -> Result<Reply> {
    let (range, file) = (arguments::lines(it.line_start, it.line_end)?, it.location.file().await?);
    let lines = select(&file, file.blame(None).await?, range.as_ref())?;
    let count = lines.len().min(render::page_size(MAX_ROWS[usize::from(range.is_some())]));
    let diffs = if it.include_diff { diffs(&file, &lines[..count]).await? } else { Vec::new() };
    Ok(render::fit_to_budget(it.format.plain(), count, |shown| {
        let entries = lines[..shown].iter().map(|(number, it)| {
            json!({"line": number, "commit": it.revision, "author": it.author, "date": it.date, "content": it.content})
        });
        let rows = lines[..shown].iter().map(|(number, it)| {
            let (commit, author) =
                (short_revision(&it.revision).to_owned(), author_name(&it.author).to_owned());
            [
                number.to_string(),
                commit,
                author,
                it.date.clone(),
                text::truncate_chars(it.content.trim(), LINE_WIDTH),
            ]
        });
        let mut value = json!({"entries": Value::from_iter(entries)});
        let mut text = format!(
            "## {}\n{}\n",
            markup::code(&file.title()),
            markup::table(["Line", "Commit", "Author", "Date", "Content"], rows)
        );
        if it.include_diff {
            value["diffs"] = diffs
                .iter()
                .map(|(commit, diff)| json!({"commit": commit, "unifiedDiff": diff}))
                .collect();
            text.extend(diffs.iter().map(|(commit, diff)| {
                format!(
                    "\n### {}\n{}\n",
                    markup::escape_inline(short_revision(commit)),
                    markup::fenced("diff", diff)
                )
            }));
        }
        Draft::new(value, text).notes(continuation(&lines, shown, "line_start"))
    }))
}

/// Diffs the newest commits among these lines, keeping only the hunks that added one of the lines.
async fn diffs(file: &File, lines: &[(usize, BlameLine)]) -> Result<Vec<(String, String)>> {
    let history = file.commits(0, MAX_COMMITS, false).await?.unwrap_or_default();
    let own = |revision: &str| {
        Vec::from_iter(
            lines.iter().map(|it| &it.1).filter(|it| is_same_revision(&it.revision, revision)),
        )
    };
    let shown = history
        .iter()
        .enumerate()
        .filter(|(index, it)| index + 1 < MAX_COMMITS && !own(&it.revision).is_empty());
    let diffs = join_all(shown.take(MAX_DIFFS).map(async |(index, commit)| {
        let parent = async {
            file.read_if_exists(Some(&history.get(index + 1)?.revision)).await.transpose()
        };
        let (old, new) = join(parent, file.read_if_exists(Some(&commit.revision))).await;
        let (old, new) = (
            old.transpose()?.map(|it| it.text).unwrap_or_default(),
            new?.map(|it| it.text).unwrap_or_default(),
        );
        let added: Vec<_> =
            own(&commit.revision).iter().map(|it| format!("\n+{}", it.content)).collect();
        let hunks = diff::hunks(&old, &new)
            .into_iter()
            .filter(|hunk| added.iter().any(|it| hunk.text.contains(it)));
        let mut diff: String = hunks.map(|hunk| hunk.text).collect();
        if let Some((end, _)) = diff.match_indices('\n').nth(DEFAULT_LINES) {
            diff.replace_range(end.., "\n...\n");
        }
        Ok((commit.revision.clone(), diff))
    }));
    diffs.await.into_iter().collect()
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Recent {
    #[serde(flatten)]
    location: Location,
    #[serde(default = "number::<7>")]
    #[schemars(range(min = 1, max = 90))]
    since_days: u32,
    #[serde(flatten)]
    format: FormatArgument,
}

pub async fn recent(it: Recent) -> Result<Reply> {
    let (file, format) = (it.location.file().await?, it.format.plain());
    let (lines, history) = join(file.blame(None), file.commits(0, MAX_COMMITS, false)).await;
    let (lines, history) = (lines?, history?.unwrap_or_default());
    let period = Duration::from_secs(86_400) * it.since_days;
    let since = text::day_of(UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(period));
    if let Some(line) = lines.iter().find(|it| !it.date.is_empty() && !text::is_day(&it.date)) {
        return Err(format!(
            "OpenGrok dates a line {}, which is no day that mortise can read; use opengrok_blame",
            text::quoted(&line.date)
        )
        .into());
    }
    let mut changes: Vec<(&BlameLine, Vec<usize>)> = Vec::new();
    for (number, line) in (1..).zip(&lines).filter(|(_, line)| line.date >= since) {
        match changes.iter_mut().find(|(known, _)| known.revision == line.revision) {
            Some((_, numbers)) => numbers.push(number),
            None => changes.push((line, vec![number])),
        }
    }
    let age = |it: &BlameLine| {
        history.iter().position(|commit| is_same_revision(&commit.revision, &it.revision))
    };
    changes.sort_by_key(|(it, _)| (std::cmp::Reverse(&it.date), age(it)));
    let title = markup::code(&file.title());
    if changes.is_empty() {
        let last = lines
            .iter()
            .map(|it| &it.date)
            .max()
            .map(|day| format!(" Its newest line is from {day}."));
        return Ok(Draft::notice(
            json!({"changes": []}),
            format!("No line of {title} has changed since {since}.{}", last.unwrap_or_default()),
        )
        .reply(format));
    }
    Ok(render::fit_to_budget(format, changes.len(), |shown| {
        let values = changes[..shown].iter().map(|(it, lines)| json!({"commit": it.revision, "author": it.author, "date": it.date, "lines": lines}));
        let rows = changes[..shown].iter().map(|(it, lines)| {
            let span = |run: &[usize]| {
                if let [first, .., last] = run {
                    format!("{first}-{last}")
                } else {
                    run[0].to_string()
                }
            };
            let spans: Vec<_> = lines.chunk_by(|a, b| a + 1 == *b).map(span).collect();
            markup::escape_inline(&format!(
                "{} {} {}: lines {}",
                short_revision(&it.revision),
                it.date,
                author_name(&it.author),
                spans.join(", ")
            ))
        });
        Draft::new(
            json!({"changes": Value::from_iter(values)}),
            format!("## Changes to {title} since {since}\n{}", markup::list(rows)),
        )
    }))
}
