//! Compares the sources with the index, to find the sessions to read and those to delete.

use mortise_sdk::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SessionNumber;
use crate::model::Agent;
use crate::privacy::Excluded;
use crate::sources::{self, IndexedState, ListContext, Origin, SessionRef};

pub type Stored = FxHashMap<(Agent, String), (SessionNumber, Origin)>;

/// A session to read, and its number if it has one.
type Task = (Option<SessionNumber>, Origin);

#[derive(Default)]
pub struct Plan {
    pub tasks: Vec<Task>,
    pub deleted: Vec<SessionNumber>,
    pub notes: Vec<(Agent, String, Vec<u8>)>,
}

impl Plan {
    /// Plans the update for one agent. If any of its sources fails, nothing is added, since its
    /// sessions would seem deleted.
    pub fn add(
        &mut self,
        agent: Agent,
        stored: &Stored,
        notes: &FxHashMap<String, Vec<u8>>,
        is_thorough: bool,
    ) -> Result<()> {
        // If several sources have a session, the latest copy wins. The flag says whether it was
        // rewritten.
        let mut latest: FxHashMap<String, (String, SessionRef, bool)> = FxHashMap::default();
        let mut new_notes = Vec::new();
        for source in sources::of(agent)? {
            let key = source.key();
            let own =
                stored.values().map(|(_, origin)| origin).filter(|origin| origin.source == key);
            let known = own.map(|it| {
                (
                    &*it.listed.id,
                    IndexedState {
                        stamp: it.listed.stamp,
                        checksum: it.checksum,
                        messages: it.messages,
                    },
                )
            });
            let notes = notes.get(&key).cloned().unwrap_or_default();
            let mut context = ListContext {
                known: known.collect(),
                notes,
                is_thorough,
                rewritten: FxHashSet::default(),
            };
            for listed in source.list(&mut context)? {
                if latest.get(&listed.id).is_none_or(|(_, other, _)| other.updated < listed.updated)
                {
                    let is_rewritten = context.rewritten.contains(&listed.id);
                    latest.insert(listed.id.clone(), (key.clone(), listed, is_rewritten));
                }
            }
            new_notes.push((agent, key, context.notes));
        }
        self.notes.extend(new_notes);
        let deleted =
            stored.iter().filter(|((owner, id), _)| *owner == agent && !latest.contains_key(id));
        self.deleted.extend(deleted.map(|(_, (number, _))| *number));
        let excluded = Excluded::read();
        for (id, (source, listed, is_rewritten)) in latest {
            let mut old = stored.get(&(agent, id));
            let must_read = match old {
                Some((_, known)) if known.is_excluded => !excluded.has(&known.directory),
                Some((number, known)) if excluded.has(&known.directory) => {
                    self.deleted.push(*number);
                    old = None;
                    true
                }
                Some((_, known)) => {
                    is_rewritten || known.source != source || known.listed.stamp != listed.stamp
                }
                None => true,
            };
            if must_read {
                self.tasks.push((
                    old.map(|(number, _)| *number),
                    Origin { agent, source, listed, ..Origin::default() },
                ));
            }
        }
        Ok(())
    }
}
