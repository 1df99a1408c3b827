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
use crate::index::{State, conversation, tool_text};
use crate::model::Agent;
use crate::sources::{ChangeTokens, locations};

/// What a warm instance keeps between calls.
#[derive(Default)]
struct Cache {
    catalog: Catalog,
    files: RefCell<Files>,
    /// The index with this epoch was up to date when `tokens` were taken.
    epoch: i64,
    tokens: FxHashMap<Agent, ChangeTokens>,
}

thread_local!(static CACHE: RefCell<Cache> = RefCell::default());

#[derive(Clone, Copy, Default)]
pub struct Requirements {
    pub agent: Option<Agent>,
    /// Whether it is an error that there is no history at all.
    pub history: bool,
    pub rebuild: bool,
    pub is_thorough: bool,
}

impl Requirements {
    pub fn of(agent: Option<Agent>) -> Self {
        Self { agent, history: true, ..Self::default() }
    }
}

pub struct History<'m> {
    pub catalog: &'m Catalog,
    pub database: Database,
    files: &'m RefCell<Files>,
    is_partial: Cell<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Answer<T> {
    #[serde(flatten)]
    pub result: T,
    /// Whether indexing was still going on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
}

pub fn answer<T>(needs: Requirements, ask: impl Fn(&History) -> Result<T>) -> Result<Answer<T>> {
    CACHE.with_borrow_mut(|cache| {
        let mut outcome = cache.answer(needs, &ask);
        // Each of the two databases may turn out damaged.
        for _ in 0..2 {
            if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Damaged) {
                *cache = Cache::default();
                outcome = cache.answer(Requirements { rebuild: true, ..needs }, &ask);
            }
        }
        outcome
    })
}

/// Removes deleted and excluded sessions from the index, and erases their text from its files.
pub fn purge() -> Result<()> {
    let agents = Agent::ALL.to_vec();
    let request =
        conversation::Request { agents, rebuild: false, is_thorough: false, is_purge: true };
    jobs::run(conversation::JOB, None, &serde_json::to_string(&request)?, None)?;
    jobs::run(tool_text::JOB, None, &serde_json::to_string(&Work::Purge)?, None)?;
    Ok(())
}

impl Cache {
    fn answer<T>(
        &mut self,
        needs: Requirements,
        ask: &impl Fn(&History) -> Result<T>,
    ) -> Result<Answer<T>> {
        let agents = needs.agent.map_or(Agent::ALL.to_vec(), |agent| vec![agent]);
        let renew = |&agent: &Agent| {
            Ok((agent, self.tokens.get(&agent).cloned().unwrap_or_default().renew(agent)?))
        };
        let mut tokens = agents.iter().map(renew).collect::<Result<Vec<_>>>()?;
        if needs.history && !tokens.iter().any(|(_, tokens)| tokens.has_history()) {
            return Err(locations::missing(&agents));
        }
        let mut database = conversation::open()?;
        let mut state = State::read(&database)?;
        if state.is_none_or(|state| state.epoch != self.epoch) || needs.rebuild || needs.is_thorough
        {
            self.tokens.clear();
        }
        tokens.retain(|(agent, tokens)| self.tokens.get(agent) != Some(tokens));
        let mut is_complete = true;
        if !tokens.is_empty() {
            is_complete = self.update(tokens, needs)?;
            // The job may have replaced the database file.
            database = conversation::open()?;
            state = State::read(&database)?;
        }
        self.catalog.refresh(&database, state)?;
        let history = History {
            catalog: &self.catalog,
            database,
            files: &self.files,
            is_partial: Cell::new(!is_complete),
        };
        Ok(Answer { result: ask(&history)?, partial: history.is_partial.get() })
    }

    /// Runs the indexing job. Returns `false` if it is still running when the wait ends.
    fn update(
        &mut self,
        mut tokens: Vec<(Agent, ChangeTokens)>,
        needs: Requirements,
    ) -> Result<bool> {
        let agents = tokens.iter().map(|(agent, _)| *agent).collect();
        let request = conversation::Request {
            agents,
            rebuild: needs.rebuild,
            is_thorough: needs.is_thorough,
            is_purge: false,
        };
        let Outcome::Finished(json) =
            jobs::run(conversation::JOB, None, &serde_json::to_string(&request)?, None)?
        else {
            return Ok(false);
        };
        let (epoch, failures): conversation::Outcome = serde_json::from_str(&json)?;
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.tokens.clear();
        }
        tokens.retain(|(agent, _)| failures.iter().all(|(failed, _)| failed != agent));
        self.tokens.extend(tokens);
        let messages: Vec<String> = failures.into_iter().map(|(_, message)| message).collect();
        if messages.is_empty() { Ok(true) } else { Err(Error::from(messages.join("\n"))) }
    }
}

/// The index of tools' input and output, which may still be incomplete.
pub struct ToolText {
    /// It is `None` until the job's first commit.
    pub database: Option<Database>,
    pub is_complete: bool,
}

impl History<'_> {
    pub fn files(&self) -> Result<Ref<'_, Files>> {
        self.files.borrow_mut().refresh(&self.database, self.catalog.state)?;
        Ok(self.files.borrow())
    }

    pub fn tool_text(&self, wait_ms: Option<u32>) -> Result<ToolText> {
        let goal = self.catalog.state;
        let open = || -> Result<ToolText> {
            let database = tool_text::open()?;
            let state = State::read(&database)?.filter(|state| state.epoch == goal.epoch);
            let is_complete = state.is_some_and(|state| state.generation >= goal.generation);
            Ok(ToolText { database: state.map(|_| database), is_complete })
        };
        let found = open()?;
        if found.is_complete {
            return Ok(found);
        }
        jobs::run(tool_text::JOB, None, &serde_json::to_string(&Work::CatchUp)?, wait_ms)?;
        open()
    }

    pub fn mark_partial(&self) {
        self.is_partial.set(true);
    }
}
