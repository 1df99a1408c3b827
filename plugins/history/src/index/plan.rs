//! Which sessions to read, and which are gone.

use mortise_sdk::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SessionNumber;
use crate::model::Agent;
use crate::privacy::Excluded;
use crate::sources::{self, Known, Listed, Origin, Survey};

pub type Stored = FxHashMap<(Agent, String), (SessionNumber, Origin)>;

/// A session to read, and its number if it has one.
type Task = (Option<SessionNumber>, Origin);

#[derive(Default)]
pub struct Plan {
    pub tasks: Vec<Task>,
    pub gone: Vec<SessionNumber>,
    pub notes: Vec<(Agent, String, Vec<u8>)>,
}

impl Plan {
    /// Adds nothing if any of the agent's sources fails, since its sessions would then seem gone.
    pub fn add(
        &mut self,
        agent: Agent,
        stored: &Stored,
        notes: &FxHashMap<String, Vec<u8>>,
        is_thorough: bool,
    ) -> Result<()> {
        // Of several copies, the latest counts. Each has whether it was rewritten.
        let mut latest: FxHashMap<String, (String, Listed, bool)> = FxHashMap::default();
        let mut new_notes = Vec::new();
        for source in sources::of(agent)? {
            let key = source.key();
            let own =
                stored.values().map(|(_, origin)| origin).filter(|origin| origin.source == key);
            let known = own.map(|it| {
                (
                    &*it.listed.id,
                    Known { stamp: it.listed.stamp, checksum: it.checksum, messages: it.messages },
                )
            });
            let notes = notes.get(&key).cloned().unwrap_or_default();
            let mut survey = Survey {
                known: known.collect(),
                notes,
                is_thorough,
                rewritten: FxHashSet::default(),
            };
            for listed in source.list(&mut survey)? {
                if latest.get(&listed.id).is_none_or(|(_, other, _)| other.updated < listed.updated)
                {
                    let is_rewritten = survey.rewritten.contains(&listed.id);
                    latest.insert(listed.id.clone(), (key.clone(), listed, is_rewritten));
                }
            }
            new_notes.push((agent, key, survey.notes));
        }
        self.notes.extend(new_notes);
        let gone =
            stored.iter().filter(|((owner, id), _)| *owner == agent && !latest.contains_key(id));
        self.gone.extend(gone.map(|(_, (number, _))| *number));
        let excluded = Excluded::read();
        for (id, (source, listed, is_rewritten)) in latest {
            let mut old = stored.get(&(agent, id));
            let must_read = match old {
                Some((_, known)) if known.is_excluded => !excluded.has(&known.directory),
                Some((number, known)) if excluded.has(&known.directory) => {
                    self.gone.push(*number);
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
