//! The tools that the host calls: for `mortise index`, `forget` and `status`, and when it is idle.

use std::collections::{BTreeMap, BTreeSet};

use mortise_sdk::{Error, ErrorKind, Result, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::current::{self, Requirements};
use crate::index::Failure;
use crate::index::catalog::Session;
use crate::model::SessionId;
use crate::privacy;
use crate::sources::archive::{self, Kept};
use crate::sources::{self, ListContext, ReadMode, Source};
use crate::text::{paths, truncate_chars};

/// `status` reads this many of the latest sessions of each source.
const SAMPLED_SESSIONS: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct IndexArguments {
    /// Start from nothing.
    rebuild: Option<bool>,
    /// Fail if no agent has any history.
    needs_history: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Indexed {
    /// By agent, subagents' included.
    sessions: BTreeMap<String, u64>,
    skipped: u64,
}

pub fn index(arguments: IndexArguments) -> Result<Indexed> {
    let (history, rebuild) =
        (arguments.needs_history == Some(true), arguments.rebuild == Some(true));
    let needs = Requirements { agent: None, history, rebuild, is_thorough: true };
    let answer = current::answer(needs, |history| {
        history.tool_text(None)?;
        let mut sessions = BTreeMap::new();
        for session in history.catalog.all() {
            *sessions.entry(session.summary.agent.clone()).or_default() += 1;
        }
        Ok(Indexed { sessions, skipped: history.catalog.skipped(None).0 })
    });
    // Erase deleted sessions even if indexing failed.
    let erased = current::upkeep(Vec::new());
    let answer = answer?;
    match answer.warnings.is_empty() {
        true => erased.map(|()| answer.result),
        false => {
            Err(Error::from(format!("{}\n{}", answer.warnings.join("\n"), answer.result.view())))
        }
    }
}

fn listed(counts: &BTreeMap<String, u64>) -> String {
    Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} {count}"))).join(", ")
}

impl View for Indexed {
    fn view(&self) -> String {
        match (listed(&self.sessions), self.skipped) {
            (none, _) if none.is_empty() => "Past sessions: none found".to_owned(),
            (counts, 0) => format!("Past sessions: {counts}"),
            (counts, skipped) => {
                format!("Past sessions: {counts}; unreadable rows or lines: {skipped}")
            }
        }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Empty {}

pub fn idle(_: Empty) -> Result<Empty> {
    current::upkeep(Vec::new()).map(|()| Empty {})
}

#[derive(Deserialize, JsonSchema)]
pub struct ForgetArguments {
    session_id: Option<String>,
    directory: Option<String>,
    /// Only count the sessions.
    dry_run: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Forgotten {
    sessions: usize,
    dry_run: bool,
}

impl View for Forgotten {
    fn view(&self) -> String {
        let verb = if self.dry_run { "to forget" } else { "forgotten" };
        format!("Sessions {verb}: {}", self.sessions)
    }
}

pub fn forget(arguments: ForgetArguments) -> Result<Forgotten> {
    let ForgetArguments { session_id, directory, dry_run } = arguments;
    let mut directories = privacy::named_directories(directory.as_deref())?.unwrap_or_default();
    // Forgetting a worktree must not take the other checkouts with it.
    directories.truncate(1);
    let describe = |it: &Session| Kept {
        session: (it.summary.agent.clone(), it.summary.id.clone()),
        parent: it.summary.header.parent.clone().unwrap_or_default(),
        directories: it.summary.header.directories().cloned().collect(),
    };
    let indexed = current::answer(Requirements::default(), |it| {
        Ok(Vec::from_iter(it.catalog.all().map(describe)))
    })?;
    let all: Vec<Kept> = indexed.result.into_iter().chain(archive::all()?).collect();
    let is_inside =
        |own: &String| directories.iter().any(|it| paths::is_within(&paths::normalize(own), it));
    let is_named = |it: &&Kept| {
        session_id
            .as_deref()
            .map(str::trim)
            .is_some_and(|id| id == it.session.1 || Some(id) == it.session.1.split('~').next())
            || it.directories.iter().any(is_inside)
            || directories == ["/"]
    };
    let mut chosen: BTreeSet<SessionId> =
        all.iter().filter(is_named).map(|it| it.session.clone()).collect();
    loop {
        let is_child = |it: &&Kept| {
            !chosen.contains(&it.session)
                && chosen.contains(&(it.session.0.clone(), it.parent.clone()))
        };
        let children: Vec<_> = all.iter().filter(is_child).map(|it| it.session.clone()).collect();
        if children.is_empty() {
            break;
        }
        chosen.extend(children);
    }
    if chosen.is_empty() {
        let given = session_id.or(directory).unwrap_or_default();
        let message = format!("history has no session of `{}`", truncate_chars(&given, 200));
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    let outcome = Forgotten { sessions: chosen.len(), dry_run: dry_run == Some(true) };
    if !outcome.dry_run {
        current::upkeep(chosen.into_iter().collect())?;
    }
    Ok(outcome)
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Status {
    /// One source that cannot be read does not stop the others, so this is always true.
    working: bool,
    message: String,
    warnings: Vec<String>,
}

/// Looks at the sources and not at the index, so that it is quick and builds nothing.
pub fn status(_: Empty) -> Result<Status> {
    let (mut counts, mut warnings) = (BTreeMap::new(), Vec::new());
    for agent in sources::agent_names() {
        let mut kinds = BTreeMap::new();
        for source in sources::of(&agent) {
            match source.and_then(|it| sample(&*it, &mut kinds)) {
                Ok(0) => {}
                Ok(count) => *counts.entry(agent.clone()).or_default() += count,
                Err(error) => warnings.push(Failure::new(&agent, &error, false).message),
            }
        }
        warnings.extend((!kinds.is_empty()).then(|| {
            format!("the latest sessions of {agent} have records of unknown kinds, which are skipped: {}", listed(&kinds))
        }));
    }
    let mut message = Indexed { sessions: counts, skipped: 0 }.view().to_lowercase();
    match archive::all() {
        Ok(kept) if kept.is_empty() => {}
        Ok(kept) => message += &format!("; {} in the archive", kept.len()),
        Err(error) => warnings.push(Failure::of_archive(&error).message),
    }
    Ok(Status { working: true, message, warnings })
}

/// Counts a source's sessions, and the unknown kinds of record in the latest.
fn sample(source: &dyn Source, kinds: &mut BTreeMap<String, u64>) -> Result<u64> {
    let mut context = ListContext::default();
    let mut all = source.list(&mut context)?;
    context.problem.map_or(Ok(()), Err)?;
    all.sort_by_key(|it| std::cmp::Reverse(it.updated));
    for session in all.iter().take(SAMPLED_SESSIONS) {
        let skipped =
            source.read(session, ReadMode::WithoutToolOutput)?.unwrap_or_default().skipped;
        skipped
            .kinds
            .into_iter()
            .for_each(|(kind, it)| *kinds.entry(kind).or_default() += u64::from(it));
    }
    Ok(all.len() as u64)
}
