//! The filter arguments that select sessions, and the common shape of a list of results.

use std::ops::Range;

use mortise_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::current::{self, Answer, History, Requirements};
use crate::index::catalog::{Catalog, Session};

use crate::privacy;
use crate::text::paths;
use crate::time::{self, DAY, Time};

#[derive(Deserialize, JsonSchema)]
pub struct Filter {
    /// Only sessions at or below this path, with their tool output. `/` means all.
    pub directory: Option<String>,
    /// Such as `claude-code` or `codex`.
    pub agent: Option<String>,
    /// Only sessions active on or after this day, YYYY-MM-DD in UTC.
    since: Option<String>,
    /// Only sessions active on or before this day.
    until: Option<String>,
}

pub struct Scope<'c> {
    catalog: &'c Catalog,
    /// The `directory` argument as the caller wrote it.
    pub given: Option<String>,
    /// That directory and the current project, each in all of its worktrees.
    directories: Option<Vec<String>>,
    project: Vec<String>,
    agent: Option<&'c str>,
    times: Range<Time>,
}

/// Parses `since` or `until`. A date without a time covers that whole day.
fn span(name: &str, given: &Option<String>) -> Result<Option<Range<Time>>> {
    let Some(text) = given.as_deref().map(str::trim).filter(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let day = time::parse(&format!("{text}T00:00:00Z")).map(|start| start..start + DAY);
    let found = day.or_else(|| time::parse(text).map(|time| time..time + 1));
    found.map(Some).ok_or_else(|| {
        Error::invalid(format!(
            "{name} is no date; write it as YYYY-MM-DD, or as YYYY-MM-DDThh:mm:ssZ. Today is {}",
            time::date(time::now())
        ))
    })
}

impl Filter {
    pub fn answer<T>(&self, ask: impl Fn(&History, &Scope) -> Result<T>) -> Result<Answer<T>> {
        let (since, until) = (span("since", &self.since)?, span("until", &self.until)?);
        let times = since.map_or(Time::MIN, |it| it.start)..until.map_or(Time::MAX, |it| it.end);
        if times.is_empty() {
            return Err(Error::invalid("since is after until; swap them"));
        }
        let given = self.directory.clone().filter(|directory| !directory.trim().is_empty());
        let (named, agent) = (privacy::named_directories(given.as_deref())?, self.agent.as_deref());
        current::answer(Requirements::of(agent), |history| {
            let (catalog, project) = (history.catalog, privacy::current_project());
            let (given, times) = (given.clone(), times.clone());
            let directories = named.clone().map(|it| widened(catalog, it));
            ask(history, &Scope { catalog, given, directories, project, agent, times })
        })
    }
}

/// If no session worked in or below these directories, returns the git checkouts that contain them.
fn widened(catalog: &Catalog, directories: Vec<String>) -> Vec<String> {
    if catalog.all().any(|session| catalog.is_within(session, &directories)) {
        return directories;
    }
    let worktrees: rustc_hash::FxHashSet<&str> =
        catalog.all().map(|it| &*it.summary.header.worktree).filter(|it| !it.is_empty()).collect();
    let widen = |directory: String| {
        let around = worktrees.iter().map(|it| paths::normalize(it));
        around
            .filter(|top| paths::is_within(&directory, top))
            .max_by_key(String::len)
            .unwrap_or(directory)
    };
    directories.into_iter().map(widen).collect()
}

#[derive(Serialize, JsonSchema)]
pub struct Results<T> {
    results: Vec<T>,
    /// How many sessions match, without their subagents.
    total_found: usize,
    returned: usize,
    /// `directory` or `global`.
    scope: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
}

impl Scope<'_> {
    /// Whether a session passes the filters. A subagent's session is judged by its root session.
    pub fn has(&self, session: &Session) -> bool {
        let root = self.catalog.root_of(session);
        let header = &root.summary.header;
        self.agent.is_none_or(|agent| agent == root.summary.agent)
            && header.created < self.times.end
            && header.updated.max(header.created) >= self.times.start
            && self.directories.as_ref().is_none_or(|it| self.catalog.is_within(session, it))
    }

    pub fn is_in_project(&self, session: &Session) -> bool {
        self.catalog.is_within(session, &self.project)
    }

    /// Whether the session's tool output may be searched. It may hold secrets of any form, so it
    /// stays in its project unless the call names a directory.
    pub fn has_tool_text(&self, session: &Session) -> bool {
        self.directories.is_some() || self.is_in_project(session)
    }

    pub fn results<T>(&self, results: Vec<T>, total_found: usize) -> Results<T> {
        let scope = if self.given.is_some() { "directory" } else { "global" };
        let is_filtered = self.agent.is_some() || self.times != (Time::MIN..Time::MAX);
        let hint = match total_found {
            0 if is_filtered => Some(
                "Nothing matches these filters. Try again without `since`, `until` and `agent`.",
            ),
            0 if self.given.is_some() => {
                Some("Nothing matches in this directory. Try again without `directory`.")
            }
            _ => None,
        };
        Results { returned: results.len(), results, total_found, scope, hint }
    }
}

impl<T> Results<T> {
    /// Sets the hint, unless there is already one about the filters.
    pub fn or_hint(self, hint: Option<&'static str>) -> Self {
        Self { hint: self.hint.or(hint), ..self }
    }
}

/// A session in a finder's results. The title and the directory are its root's.
#[derive(Serialize, JsonSchema)]
pub struct SessionInfo {
    session_id: String,
    root_session_id: String,
    agent: String,
    title: String,
    directory: String,
}

impl SessionInfo {
    pub fn new(catalog: &Catalog, session: &Session) -> Self {
        let root = &catalog.root_of(session).summary;
        Self {
            session_id: session.summary.id.clone(),
            root_session_id: root.id.clone(),
            agent: root.agent.clone(),
            title: root.short_title(),
            directory: root.header.directory.clone(),
        }
    }
}
