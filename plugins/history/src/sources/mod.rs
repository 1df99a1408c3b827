//! Where sessions come from. Each format is one [`Source`].

mod calls;
mod claude;
mod codex;
mod json;
mod lines;
pub mod locations;
mod opencode;

use std::collections::hash_map::Entry;

use mortise_sdk::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::model::{Agent, Message, Transcript};
use crate::time::Time;
pub use locations::ChangeTokens;

/// What a source knows about a session without reading it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SessionRef {
    pub id: String,
    /// Its file, if it has one.
    pub path: String,
    /// Changes when the session does, except for changes that only [`Transcript::checksum`] shows.
    pub stamp: i64,
    pub updated: Time,
}

/// Where a session was read from, and its state at that time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    pub agent: Agent,
    pub source: String,
    pub listed: SessionRef,
    pub checksum: i64,
    pub messages: u32,
    pub directory: String,
    /// Whether its directory was excluded. If so, nothing else is stored, and it is not read again
    /// while that lasts.
    pub is_excluded: bool,
}

/// A session's state when it was last indexed.
#[derive(Clone, Copy)]
pub struct IndexedState {
    pub stamp: i64,
    pub checksum: i64,
    pub messages: u32,
}

/// The input and output of [`Source::list`], with which a source detects changes.
pub struct ListContext<'a> {
    /// The indexed sessions, by id.
    pub known: FxHashMap<&'a str, IndexedState>,
    /// The source's private state from the last indexing run that finished.
    pub notes: Vec<u8>,
    /// Whether to check every session, however long that takes.
    pub is_thorough: bool,
    /// The source adds the sessions that have changed although their stamps have not.
    pub rewritten: FxHashSet<String>,
}

/// How much of a session the caller needs.
#[derive(Clone, Copy)]
pub enum ReadMode {
    Whole,
    WithoutToolOutput,
}

pub trait Source {
    /// A key that identifies this source, and is stable across processes.
    fn key(&self) -> String;

    fn list(&self, context: &mut ListContext) -> Result<Vec<SessionRef>>;

    /// Returns `None` if the session has been deleted.
    fn read(&self, session: &SessionRef, mode: ReadMode) -> Result<Option<Transcript>>;

    /// Hints that `session` will be read after the next one, so that it can be fetched in the
    /// background.
    fn prefetch(&self, _session: &SessionRef, _extent: ReadMode) -> Result<()> {
        Ok(())
    }

    /// Reads one message again with its tools' text, which the index does not store.
    fn read_message(&self, session: &SessionRef, message: &Message) -> Result<Option<Message>>;
}

pub fn of(agent: Agent) -> Result<Vec<Box<dyn Source>>> {
    match agent {
        Agent::Opencode => opencode::sources(),
        Agent::ClaudeCode => Ok(vec![Box::new(claude::Projects::new())]),
        Agent::Codex => Ok(codex::sources()),
    }
}

type ByKey = FxHashMap<String, Box<dyn Source>>;

/// Each agent's sources, opened when they are first needed.
#[derive(Default)]
pub struct OpenSources(FxHashMap<Agent, ByKey>);

impl OpenSources {
    /// Reads a session, and prefetches `next` while the caller works on it.
    pub fn read(
        &mut self,
        origin: &Origin,
        next: Option<&Origin>,
        mode: ReadMode,
    ) -> Result<Option<Transcript>> {
        let Some(source) = self.find(origin)? else { return Ok(None) };
        if let Some(next) = next.filter(|next| next.source == origin.source) {
            source.prefetch(&next.listed, mode)?;
        }
        source.read(&origin.listed, mode)
    }

    pub fn read_message(&mut self, origin: &Origin, message: &Message) -> Result<Option<Message>> {
        self.find(origin)?.map_or(Ok(None), |source| source.read_message(&origin.listed, message))
    }

    fn find(&mut self, origin: &Origin) -> Result<Option<&dyn Source>> {
        let sources = match self.0.entry(origin.agent) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(of(origin.agent)?.into_iter().map(|it| (it.key(), it)).collect())
            }
        };
        Ok(sources.get(&origin.source).map(|source| &**source))
    }
}
