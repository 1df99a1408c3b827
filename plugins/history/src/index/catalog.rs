//! Every session's summary, in the memory of a warm instance.

use std::rc::Rc;

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};
use rustc_hash::FxHashMap;

use super::{SessionNumber, State, Summary};
use crate::database::{Scan, decode};
use crate::model::Agent;
use crate::privacy::Excluded;
use crate::text::paths;

/// A longer chain of parents is treated as a cycle.
const MAX_DEPTH: usize = 64;

pub struct Session {
    pub number: SessionNumber,
    pub summary: Summary,
    /// Its topmost ancestor that still exists, or itself.
    pub root: SessionNumber,
    /// The session's directory, after [`paths::normalize`].
    pub normalized_directory: Rc<str>,
}

impl Session {
    pub fn is_root(&self) -> bool {
        self.root == self.number
    }
}

#[derive(Default)]
pub struct Catalog {
    pub state: State,
    /// The sessions, indexed by their numbers.
    slots: Vec<Option<Session>>,
    by_id: FxHashMap<(Agent, String), SessionNumber>,
    /// How many rows or lines of each source file were unreadable, including files with no session
    /// at all.
    skipped: FxHashMap<SessionNumber, (Agent, u32)>,
    normalized_directories: FxHashMap<String, Rc<str>>,
}

impl Catalog {
    pub fn refresh(&mut self, database: &Database, state: Option<State>) -> Result<()> {
        let goal = state.unwrap_or_default();
        if goal == self.state {
            return Ok(());
        }
        if (goal.epoch, goal.last_removal) != (self.state.epoch, self.state.last_removal) {
            *self = Self::default();
        }
        if state.is_some() {
            let text = "SELECT number, summary FROM sessions WHERE generation > ? AND number > ?";
            let excluded = Excluded::read();
            Scan::new(text, values![self.state.generation]).run(database, |number, mut row| {
                // A process with different exclusions may have indexed this session.
                let summary: Summary = decode(&row.blob())?;
                if !excluded.has(&summary.header.directory) {
                    self.insert(number as SessionNumber, summary);
                }
                Ok(())
            })?;
        }
        let roots: Vec<_> =
            self.all().map(|session| (session.number, self.find_root(session))).collect();
        for (number, root) in roots {
            self.slots[number as usize].iter_mut().for_each(|session| session.root = root);
        }
        self.state = goal;
        Ok(())
    }

    fn insert(&mut self, number: SessionNumber, summary: Summary) {
        self.skipped.remove(&number);
        self.skipped
            .extend((summary.skipped > 0).then_some((number, (summary.agent, summary.skipped))));
        if self.slots.len() <= number as usize {
            self.slots.resize_with(number as usize + 1, || None);
        }
        let directory = &summary.header.directory;
        let normalized_directory = self
            .normalized_directories
            .entry(directory.clone())
            .or_insert_with(|| paths::normalize(directory).into())
            .clone();
        self.by_id.insert((summary.agent, summary.id.clone()), number);
        let is_session = summary.stats.messages > 0 || !directory.is_empty();
        self.slots[number as usize] =
            is_session.then_some(Session { number, summary, root: number, normalized_directory });
    }

    fn find_root(&self, session: &Session) -> SessionNumber {
        let parent = |child: &&Session| {
            self.get(*self.by_id.get(&(child.summary.agent, child.summary.header.parent.clone()?))?)
        };
        match std::iter::successors(Some(session), parent).take(MAX_DEPTH + 1).enumerate().last() {
            Some((depth, top)) if depth < MAX_DEPTH => top.number,
            _ => session.number,
        }
    }

    pub fn get(&self, number: SessionNumber) -> Option<&Session> {
        self.slots.get(number as usize)?.as_ref()
    }

    pub fn root_of<'c>(&'c self, session: &'c Session) -> &'c Session {
        self.get(session.root).unwrap_or(session)
    }

    /// Whether the session ran in or below `directory`, which must be normalized. A subagent counts
    /// as running where its root session did.
    pub fn is_within(&self, session: &Session, directory: &str) -> bool {
        paths::is_within(&self.root_of(session).normalized_directory, directory)
    }

    pub fn find(&self, id: &str) -> Option<&Session> {
        Agent::ALL.into_iter().find_map(|agent| self.get(*self.by_id.get(&(agent, id.to_owned()))?))
    }

    pub fn all(&self) -> impl Iterator<Item = &Session> {
        self.slots.iter().flatten()
    }

    /// One more than the highest session number.
    pub fn bound(&self) -> usize {
        self.slots.len()
    }

    pub fn skipped(&self, agent: Option<Agent>) -> u64 {
        let own =
            self.skipped.values().filter(|(owner, _)| agent.is_none_or(|agent| agent == *owner));
        own.map(|(_, count)| u64::from(*count)).sum()
    }
}
