//! Where sessions come from. Each format is one [`Source`].

mod calls;
mod claude;
mod codex;
mod json;
mod lines;
mod opencode;
pub mod places;

use std::collections::hash_map::Entry;

use mortise_sdk::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::model::{Agent, Message, Transcript};
use crate::time::Time;
pub use places::Tokens;

/// What a source says of a session without reading it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    /// Its file, if it has one.
    pub path: String,
    /// Differs after a change, unless only [`Transcript::checksum`] shows that.
    pub stamp: i64,
    pub updated: Time,
}

/// Where a session was read from, and how it stood.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    pub agent: Agent,
    pub source: String,
    pub listed: Listed,
    pub checksum: i64,
    pub messages: u32,
    pub directory: String,
    /// Then nothing else of it is stored, and it is not read again while that directory is excluded.
    pub is_excluded: bool,
}

/// What the index has of a session.
#[derive(Clone, Copy)]
pub struct Known {
    pub stamp: i64,
    pub checksum: i64,
    pub messages: u32,
}

/// What a source is given to find out what has changed.
pub struct Survey<'a> {
    /// By id.
    pub known: FxHashMap<&'a str, Known>,
    /// The source's own notes from the last survey that was followed to its end.
    pub notes: Vec<u8>,
    /// Whether to check every session, however long that takes.
    pub is_thorough: bool,
    /// Gets the sessions that have changed although their stamps have not.
    pub rewritten: FxHashSet<String>,
}

/// How much of a session its reader has a use for.
#[derive(Clone, Copy)]
pub enum Extent {
    Whole,
    WithoutToolOutput,
}

pub trait Source {
    /// Tells it from all others, from one process to the next.
    fn key(&self) -> String;

    fn list(&self, survey: &mut Survey) -> Result<Vec<Listed>>;

    /// None if the session is gone.
    fn read(&self, session: &Listed, extent: Extent) -> Result<Option<Transcript>>;

    /// Says what will be read after the next session.
    fn expect(&self, _session: &Listed, _extent: Extent) -> Result<()> {
        Ok(())
    }

    /// One message again, with its tools' text, which the index does not keep.
    fn read_message(&self, session: &Listed, message: &Message) -> Result<Option<Message>>;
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
pub struct Opened(FxHashMap<Agent, ByKey>);

impl Opened {
    /// `next` is fetched while the caller works on this one.
    pub fn read(
        &mut self,
        origin: &Origin,
        next: Option<&Origin>,
        extent: Extent,
    ) -> Result<Option<Transcript>> {
        let Some(source) = self.find(origin)? else { return Ok(None) };
        if let Some(next) = next.filter(|next| next.source == origin.source) {
            source.expect(&next.listed, extent)?;
        }
        source.read(&origin.listed, extent)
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
