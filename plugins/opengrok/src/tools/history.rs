//! A file's commits.

use mortise_sdk::{Reply, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{CursorArgument, Location, number};
use super::files::with_link;
use crate::cursor::{self, Kind};
use crate::render::{self, Draft, FormatArgument, markup};
use crate::server::File;
use crate::server::history::{Commit, is_same_revision};
use crate::text;

const SUMMARY_WIDTH: usize = 72;
const FILES_SHOWN: usize = 3;

/// The ranges of a project's history, as start and count, that are searched for a commit's changed
/// files.
const HISTORY_WINDOWS: [(usize, usize); 2] = [(0, 200), (200, 1800)];

#[derive(Debug, Deserialize, JsonSchema)]
pub struct History {
    #[serde(flatten)]
    location: Location,
    #[serde(default = "number::<10>")]
    #[schemars(range(min = 1, max = 50))]
    max_entries: u32,
    #[serde(default)]
    #[schemars(range(max = 1_000_000_000))]
    start_index: u32,
    #[serde(flatten)]
    paged: CursorArgument,
    #[serde(flatten)]
    format: FormatArgument,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct HistoryWithFiles {
    #[serde(flatten)]
    location: Location,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 100))]
    max_entries: u32,
    #[serde(flatten)]
    format: FormatArgument,
}

fn no_history(file: &File) -> Draft {
    let reason = format!(
        "{} is in no repository whose history OpenGrok has indexed.",
        markup::code(&file.title())
    );
    Draft::notice(json!({"entries": []}), reason)
}

fn row(commit: &Commit) -> String {
    let (revision, author) =
        (text::short_revision(&commit.revision), text::author_name(&commit.author));
    markup::escape_inline(&format!(
        "{revision} {} {author}: {}",
        commit.date,
        text::truncate_chars(commit.summary(), SUMMARY_WIDTH)
    ))
}

pub async fn plain(it: History) -> Result<Reply> {
    let (file, format) = (it.location.file().await?, it.format.plain());
    let Ok(start) = cursor::read::<u32>(Kind::History, &it.paged.cursor) else {
        return Ok(Draft::invalid_cursor().reply(format));
    };
    let (start, max) =
        (start.unwrap_or(it.start_index).min(1 << 30) as usize, it.max_entries as usize);
    // Fetching one extra commit shows whether another page follows.
    let Some(commits) = file.history(start, max + 1).await? else {
        return Ok(no_history(&file).reply(format));
    };
    let reply = render::fit_to_budget(format, commits.len().min(max), |shown| {
        let entries = commits[..shown].iter().map(|it| json!({"revision": it.revision, "author": it.author, "date": it.date, "message": it.message}));
        let text = format!(
            "## History of {}\n{}",
            markup::code(&file.title()),
            markup::list(commits[..shown].iter().map(row))
        );
        Draft::new(json!({"entries": Value::from_iter(entries)}), text)
            .notes(
                commits
                    .is_empty()
                    .then(|| format!("It has no more than {}.", text::count(start, "commit"))),
            )
            .cursor(cursor::after(Kind::History, start + shown, start + commits.len()))
    });
    Ok(with_link(reply, &file, format))
}

pub async fn with_files(it: HistoryWithFiles) -> Result<Reply> {
    let (file, format) = (it.location.file().await?, it.format.plain());
    let Some(mut commits) = file.history(0, it.max_entries as usize).await? else {
        return Ok(no_history(&file).reply(format));
    };
    // Only a directory's history names files.
    let top = File { path: String::new(), ..file.clone() };
    for (start, count) in HISTORY_WINDOWS {
        let known = top.commits(start, count, true).await?.unwrap_or_default();
        for commit in &mut commits {
            if let Some(same) =
                known.iter().find(|it| is_same_revision(&it.revision, &commit.revision))
            {
                commit.files = same.files.clone();
            }
        }
        if known.len() < count || commits.iter().all(|commit| !commit.files.is_empty()) {
            break;
        }
    }
    let unknown = commits.iter().filter(|commit| commit.files.is_empty()).count();
    let note = (unknown > 0).then(|| {
        format!(
            "The files of {} are unknown: the project's latest 2,000 do not list them.",
            text::count(unknown, "commit")
        )
    });
    let more = (commits.len() >= it.max_entries as usize).then(|| {
        format!("It stops at {}, and there may be more.", text::count(commits.len(), "commit"))
    });
    Ok(render::fit_to_budget(format, commits.len(), |shown| {
        let entries = commits[..shown].iter().map(|it| {
            json!({
                "revision": it.revision, "summary": it.summary(), "fullMessage": it.message, "author": it.author,
                "date": it.date, "files": it.files, "branches": [], "autoCheckin": false,
            })
        });
        let rows = commits[..shown].iter().map(|commit| {
            let others: Vec<_> = commit.files.iter().filter(|path| **path != file.path).collect();
            let mut named: Vec<_> =
                others.iter().take(FILES_SHOWN).map(|path| markup::code(path)).collect();
            named.extend(
                (others.len() > FILES_SHOWN)
                    .then(|| format!("and {} more", others.len() - FILES_SHOWN)),
            );
            row(commit) + if named.is_empty() { "" } else { "\n  with " } + &named.join(", ")
        });
        let text = format!("## History of {}\n{}", markup::code(&file.title()), markup::list(rows));
        Draft::new(json!({"entries": Value::from_iter(entries)}), text)
            .notes(note.iter().chain(&more).cloned())
    }))
}
