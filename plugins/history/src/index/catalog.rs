//! Every session's summary, in the memory of a warm instance.

use std::collections::BTreeMap;
use std::rc::Rc;

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};
use rustc_hash::{FxHashMap, FxHashSet};

use super::forks::{self, Inheritance};
use super::{SessionNumber, State, Summary};
use crate::database::{Scan, decode};
use crate::model::Skipped;
use crate::privacy::Excluded;
use crate::text::paths;

/// A longer chain of parents is treated as a cycle.
const MAX_DEPTH: usize = 64;

pub struct Session {
    pub number: SessionNumber,
    pub summary: Summary,
    /// Its topmost ancestor that still exists, or itself.
    pub root: SessionNumber,
    /// The directories that it worked in, after [`paths::normalize`].
    directories: Box<[Rc<str>]>,
    pub inheritance: Option<Inheritance>,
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
    /// By agent, and then by id.
    by_id: BTreeMap<String, FxHashMap<String, SessionNumber>>,
    /// How many rows or lines of each source file were unreadable, including files with no session
    /// at all.
    skipped: FxHashMap<SessionNumber, (String, Skipped)>,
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
        let mut changed = FxHashSet::default();
        if state.is_some() {
            let text = "SELECT number, summary FROM sessions WHERE generation > ? AND number > ?";
            let excluded = Excluded::read();
            Scan::new(text, values![self.state.generation]).run(database, |number, mut row| {
                // A process with different exclusions may have indexed this session.
                let summary: Summary = decode(&row.blob())?;
                if summary.stats.messages == 0 || !excluded.has(summary.header.directories()) {
                    self.insert(number as SessionNumber, summary);
                    changed.insert(number as SessionNumber);
                }
                Ok(())
            })?;
        }
        let roots: Vec<_> =
            self.all().map(|session| (session.number, self.find_root(session))).collect();
        for (number, root) in roots {
            self.slots[number as usize].iter_mut().for_each(|session| session.root = root);
        }
        for (number, found) in forks::find(self, database, &changed)? {
            self.slots[number as usize].iter_mut().for_each(|session| session.inheritance = found);
        }
        self.state = goal;
        Ok(())
    }

    fn insert(&mut self, number: SessionNumber, summary: Summary) {
        self.skipped.remove(&number);
        self.skipped.extend(
            (summary.skipped.count > 0)
                .then(|| (number, (summary.agent.clone(), summary.skipped.clone()))),
        );
        if self.slots.len() <= number as usize {
            self.slots.resize_with(number as usize + 1, || None);
        }
        let mut normalized = |directory: &String| {
            let known = self.normalized_directories.entry(directory.clone());
            known.or_insert_with(|| paths::normalize(directory).into()).clone()
        };
        let directories: Box<[_]> = summary.header.directories().map(&mut normalized).collect();
        self.by_id.entry(summary.agent.clone()).or_default().insert(summary.id.clone(), number);
        let is_session = summary.stats.messages > 0 || !directories.is_empty();
        self.slots[number as usize] = is_session.then_some(Session {
            number,
            summary,
            root: number,
            directories,
            inheritance: None,
        });
    }

    fn find_root(&self, session: &Session) -> SessionNumber {
        let parent = |child: &&Session| {
            self.with_id(&child.summary.agent, child.summary.header.parent.as_ref()?)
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

    /// Whether a session worked at or below one of these normalized directories. A subagent also
    /// counts as working where its root session did.
    pub fn is_within(&self, session: &Session, directories: &[String]) -> bool {
        let own = || self.root_of(session).directories.iter().chain(&session.directories);
        directories.iter().any(|top| top == "/" || own().any(|it| paths::is_within(it, top)))
    }

    /// Whether a fork's title says more than its original's.
    pub fn has_own_title(&self, session: &Session) -> bool {
        let original = session.inheritance.and_then(|it| self.get(it.original));
        original
            .is_none_or(|it| !session.summary.header.title.starts_with(&it.summary.header.title))
    }

    pub fn with_id(&self, agent: &str, id: &str) -> Option<&Session> {
        self.get(*self.by_id.get(agent)?.get(id)?)
    }

    pub fn find(&self, id: &str) -> Option<&Session> {
        self.by_id.keys().find_map(|agent| self.with_id(agent, id))
    }

    pub fn all(&self) -> impl Iterator<Item = &Session> {
        self.slots.iter().flatten()
    }

    /// One more than the highest session number.
    pub fn bound(&self) -> usize {
        self.slots.len()
    }

    /// How many rows and lines were skipped, and how many of those of each unknown kind.
    pub fn skipped(&self, agent: Option<&str>) -> (u64, BTreeMap<String, u64>) {
        let (mut total, mut kinds) = (0, BTreeMap::new());
        for (owner, skipped) in
            self.skipped.values().filter(|it| agent.is_none_or(|agent| agent == it.0))
        {
            total += u64::from(skipped.count);
            for (kind, &count) in &skipped.kinds {
                *kinds.entry(format!("{owner}: {kind}")).or_default() += u64::from(count);
            }
        }
        (total, kinds)
    }
}
