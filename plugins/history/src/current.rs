//! Brings the index up to date before a tool reads it.

use std::cell::{Cell, Ref, RefCell};

use mortise_sdk::jobs::{self, Outcome};
use mortise_sdk::sql::Database;
use mortise_sdk::{Error, ErrorKind, Result};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::index::catalog::Catalog;
use crate::index::files::Files;
use crate::index::tool_text::Work;
use crate::index::{Failure, State, conversation, postings, tool_text};
use crate::model::{Message, SessionId};
use crate::sources::changes::{ChangeTokens, Watcher};
use crate::sources::{self, OpenSources, Origin, agents, archive, locations};

/// What a warm instance keeps between calls.
#[derive(Default)]
struct Cache {
    catalog: Catalog,
    files: RefCell<Files>,
    reader: RefCell<postings::Reader>,
    watcher: Watcher,
    /// The index with this epoch was up to date when `tokens` were taken.
    epoch: i64,
    tokens: FxHashMap<String, ChangeTokens>,
}

thread_local!(static CACHE: RefCell<Cache> = RefCell::default());

#[derive(Clone, Copy, Default)]
pub struct Requirements<'r> {
    pub agent: Option<&'r str>,
    /// Whether it is an error that there is no history at all.
    pub history: bool,
    pub rebuild: bool,
    pub is_thorough: bool,
}

impl<'r> Requirements<'r> {
    pub fn of(agent: Option<&'r str>) -> Self {
        Self { agent, history: true, ..Self::default() }
    }
}

pub struct History<'m> {
    pub catalog: &'m Catalog,
    pub database: Database,
    pub reader: &'m RefCell<postings::Reader>,
    files: &'m RefCell<Files>,
    is_partial: Cell<bool>,
    warnings: RefCell<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Answer<T> {
    #[serde(flatten)]
    pub result: T,
    /// Whether indexing was still going on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    /// The sources that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

pub fn answer<T>(needs: Requirements, ask: impl Fn(&History) -> Result<T>) -> Result<Answer<T>> {
    CACHE.with_borrow_mut(|cache| {
        let mut outcome = cache.answer(needs, &ask);
        // Each of the databases may turn out damaged.
        for _ in 0..=tool_text::JOBS.len() {
            if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Damaged) {
                *cache = Cache::default();
                outcome = cache.answer(Requirements { rebuild: true, ..needs }, &ask);
            }
        }
        outcome
    })
}

/// Checks every session, removes the deleted, excluded and `forgotten` ones, and erases their text
/// from the index's files.
pub fn upkeep(forgotten: Vec<SessionId>) -> Result<()> {
    let agents = sources::agent_names();
    let request = conversation::Request {
        agents,
        rebuild: false,
        is_thorough: true,
        is_upkeep: true,
        forgotten,
    };
    jobs::run(conversation::JOB, None, &serde_json::to_string(&request)?, None)?;
    for shard in 0..tool_text::JOBS.len() {
        run_shard(shard, Work::Purge, None)?;
    }
    Ok(())
}

fn run_shard(shard: usize, work: Work, wait_ms: Option<u32>) -> Result<Outcome> {
    Ok(jobs::run(tool_text::JOBS[shard], None, &serde_json::to_string(&(shard, work))?, wait_ms)?)
}

/// Fails unless some source of these agents has history and can be read.
fn require_history(agent: Option<&str>, live: &[String], failures: &[Failure]) -> Result<()> {
    let is_readable = |name: &String| !failures.iter().any(|it| it.agent == *name && it.is_total);
    let is_kept = || {
        archive::agents()
            .is_ok_and(|all| all.iter().any(|it| agent.is_none_or(|agent| it == agent)))
    };
    if live.iter().any(is_readable) || is_kept() {
        return Ok(());
    }
    let messages: Vec<&str> = failures.iter().map(|it| &*it.message).collect();
    Err(match (agent, agent.and_then(agents::named)) {
        _ if !messages.is_empty() => Error::from(messages.join("\n")),
        (Some(_), None) => {
            Error::invalid(format!("agent must be one of: {}", sources::agent_names().join(", ")))
        }
        (_, known) => locations::missing(known),
    })
}

impl Cache {
    fn answer<T>(
        &mut self,
        needs: Requirements,
        ask: &impl Fn(&History) -> Result<T>,
    ) -> Result<Answer<T>> {
        let (mut tokens, mut failures) = (Vec::new(), Vec::new());
        self.watcher.look();
        for agent in needs.agent.map_or_else(sources::agent_names, |it| vec![it.to_owned()]) {
            match self
                .watcher
                .renew(&agent, self.tokens.get(&agent).unwrap_or(&ChangeTokens::default()))
            {
                Ok(new) => tokens.push((agent, new)),
                Err(error) => failures.push(Failure::new(&agent, &error, true)),
            }
        }
        let live: Vec<String> =
            tokens.iter().filter(|it| it.1.has_history()).map(|it| it.0.clone()).collect();
        let check = |failures: &[Failure]| match needs.history {
            true => require_history(needs.agent, &live, failures),
            false => Ok(()),
        };
        check(&failures)?;

        let mut database = conversation::open()?;
        let mut state = State::read(&database)?;
        // A process that cannot reach one of this one's sources removes its sessions.
        let known = (self.epoch, self.catalog.state.last_removal);
        if state.is_none_or(|it| (it.epoch, it.last_removal) != known)
            || needs.rebuild
            || needs.is_thorough
        {
            self.tokens.clear();
        }
        tokens.retain(|(agent, tokens)| self.tokens.get(agent) != Some(tokens));
        let mut is_partial = false;
        if !tokens.is_empty() {
            let more = self.update(tokens, needs)?;
            is_partial = more.is_none();
            failures.extend(more.into_iter().flatten());
            check(&failures)?;
            // The job may have replaced the database file.
            database = conversation::open()?;
            state = State::read(&database)?;
        }
        self.catalog.refresh(&database, state)?;
        let history = History {
            catalog: &self.catalog,
            database,
            reader: &self.reader,
            files: &self.files,
            is_partial: Cell::new(is_partial),
            warnings: RefCell::new(failures.into_iter().map(|it| it.message).collect()),
        };
        let result = ask(&history)?;
        Ok(Answer { result, partial: history.is_partial.get(), warnings: history.warnings.take() })
    }

    /// Runs the indexing job. Returns `None` if it is still running when the wait ends.
    fn update(
        &mut self,
        mut tokens: Vec<(String, ChangeTokens)>,
        needs: Requirements,
    ) -> Result<Option<Vec<Failure>>> {
        let request = conversation::Request {
            agents: tokens.iter().map(|(agent, _)| agent.clone()).collect(),
            rebuild: needs.rebuild,
            is_thorough: needs.is_thorough,
            ..conversation::Request::default()
        };
        let Outcome::Finished(json) =
            jobs::run(conversation::JOB, None, &serde_json::to_string(&request)?, None)?
        else {
            return Ok(None);
        };
        let (epoch, failures): conversation::Outcome = serde_json::from_str(&json)?;
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.tokens.clear();
        }
        // What has failed is tried again by the next call.
        tokens.retain(|(agent, _)| {
            failures.iter().all(|it| it.agent != *agent && it.agent != archive::KEY)
        });
        self.tokens.extend(tokens);
        Ok(Some(failures))
    }
}

/// The index of tools' input and output, which may still be incomplete.
pub struct ToolText {
    /// The shards that have had a commit.
    pub shards: Vec<(Database, [postings::Field; 1])>,
    /// Whether it has all that can be read.
    pub is_complete: bool,
}

impl History<'_> {
    pub fn files(&self) -> Result<Ref<'_, Files>> {
        self.files.borrow_mut().refresh(&self.database, self.catalog.state)?;
        Ok(self.files.borrow())
    }

    pub fn tool_text(&self, wait_ms: Option<u32>) -> Result<ToolText> {
        let goal = self.catalog.state;
        let open = || -> Result<(ToolText, Vec<usize>)> {
            let (mut shards, mut stale) = (Vec::new(), Vec::new());
            for shard in 0..tool_text::JOBS.len() {
                let database = tool_text::open(shard)?;
                let state = State::read(&database)?.filter(|state| state.epoch == goal.epoch);
                stale.extend(
                    state.is_none_or(|it| it.generation < goal.generation).then_some(shard),
                );
                shards.extend(state.map(|_| (database, [postings::Field::used(shard)])));
            }
            Ok((ToolText { shards, is_complete: stale.is_empty() }, stale))
        };
        let (found, stale) = open()?;
        if found.is_complete {
            return Ok(found);
        }
        for &shard in &stale[1..] {
            run_shard(shard, Work::CatchUp, Some(0))?;
        }
        let mut failed = Vec::new();
        for shard in stale {
            let Outcome::Finished(json) = run_shard(shard, Work::CatchUp, wait_ms)? else { break };
            let failures: Vec<Failure> = serde_json::from_str(&json)?;
            failed.extend((!failures.is_empty()).then_some(shard));
            failures.into_iter().for_each(|it| self.warn(it.message));
        }
        let (found, stale) = open()?;
        Ok(ToolText { is_complete: stale.iter().all(|it| failed.contains(it)), ..found })
    }

    /// Puts the tools' text back into messages, or says in the answer why that failed.
    pub fn complete(&self, sources: &mut OpenSources, origin: &Origin, messages: &mut [Message]) {
        if let Err(error) = sources.complete(origin, messages) {
            self.warn(locations::explain(&origin.agent, &error));
        }
    }

    pub fn mark_partial(&self) {
        self.is_partial.set(true);
    }

    fn warn(&self, message: String) {
        let mut all = self.warnings.borrow_mut();
        if !all.contains(&message) {
            all.push(message);
        }
    }
}
