//! Where sessions come from. Each agent is a module of `agents`, and each format one [`Source`].

pub mod agents;
pub mod archive;
mod builder;
mod calls;
pub mod changes;
mod files;
mod json;
mod lines;
pub mod locations;
mod overflow;
mod plugins;
mod portable;

use mortise_sdk::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::model::{Message, Transcript};
use crate::time::Time;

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
    pub agent: String,
    pub source: String,
    pub listed: SessionRef,
    pub checksum: i64,
    pub messages: u32,
    pub directories: Vec<String>,
    /// Whether one of its directories was excluded. If so, nothing else is stored, and it is not
    /// read again while that lasts.
    pub is_excluded: bool,
}

/// The input and output of [`Source::list`], with which a source detects changes.
#[derive(Default)]
pub struct ListContext<'a> {
    /// The indexed sessions, by id.
    pub known: FxHashMap<&'a str, &'a Origin>,
    /// The source's private state from the last indexing run that finished.
    pub notes: Vec<u8>,
    /// Whether to check every session, however long that takes.
    pub is_thorough: bool,
    /// The source adds the sessions that have changed although their stamps have not.
    pub rewritten: FxHashSet<String>,
    /// The source says here why its list may be incomplete.
    pub problem: Option<Error>,
}

/// How much of a session the caller needs.
#[derive(Clone, Copy, PartialEq)]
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

    /// Reads messages again with their tools' text, which the index does not store. The result may
    /// lack some of them, and have others.
    fn read_messages(&self, session: &SessionRef, _wanted: &[&Message]) -> Result<Vec<Message>> {
        Ok(self.read(session, ReadMode::Whole)?.unwrap_or_default().messages)
    }
}

/// Each source of one agent, or the reason why it cannot be opened.
pub type Sources = Vec<Result<Box<dyn Source>>>;

/// The names of the agents whose sessions can be read: the built-in ones, and those of plugins.
pub fn agent_names() -> Vec<String> {
    agents::ALL.iter().map(|agent| agent.name.to_owned()).chain(plugins::agents()).collect()
}

pub fn of(agent: &str) -> Sources {
    match agents::named(agent) {
        Some(known) => (known.sources)(),
        None => Vec::from_iter(plugins::Offered::named(agent).map(|it| Ok(Box::new(it) as _))),
    }
}

/// Each agent's sources, opened when they are first needed.
#[derive(Default)]
pub struct OpenSources(FxHashMap<String, FxHashMap<String, Box<dyn Source>>>);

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

    /// Puts the tools' text back into messages of the index, where the source still has it.
    pub fn complete(&mut self, origin: &Origin, messages: &mut [Message]) -> Result<()> {
        let wanted: Vec<&Message> = messages.iter().filter(|it| it.has_calls()).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let Some(source) = self.find(origin)? else { return Ok(()) };
        for whole in source.read_messages(&origin.listed, &wanted)? {
            let is_same = |it: &&mut Message| it.id == whole.id && it.span.0 == whole.span.0;
            if let Some(message) = messages.iter_mut().find(is_same) {
                message.take_tool_text(whole);
            }
        }
        Ok(())
    }

    fn find(&mut self, origin: &Origin) -> Result<Option<&dyn Source>> {
        let (opened, mut failure) = (self.0.entry(origin.agent.clone()).or_default(), None);
        if !opened.contains_key(&origin.source) {
            let all = match origin.source == archive::KEY {
                true => Vec::from_iter(archive::Copies::of(&origin.agent).transpose()),
                false => of(&origin.agent),
            };
            for source in all {
                match source {
                    Ok(source) => drop(opened.insert(source.key(), source)),
                    Err(error) => failure = Some(error),
                }
            }
        }
        match (opened.get(&origin.source), failure) {
            (None, Some(error)) => Err(error),
            (source, _) => Ok(source.map(|source| &**source)),
        }
    }
}
