//! Compares the sources with the index, to find the sessions to read and those to delete.

use mortise_sdk::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::SessionNumber;
use crate::model::SessionId;
use crate::privacy::Excluded;
use crate::sources::{self, ListContext, Origin, SessionRef, Source, archive, locations};

pub type Stored = FxHashMap<SessionId, (SessionNumber, Origin)>;

/// A session to read, and its number if it has one.
type Task = (Option<SessionNumber>, Origin);

/// Why some of an agent's sessions could not be read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub agent: String,
    pub message: String,
    /// Whether none of them could.
    pub is_total: bool,
}

impl Failure {
    pub fn new(agent: &str, error: &Error, is_total: bool) -> Self {
        Self { agent: agent.to_owned(), message: locations::explain(agent, error), is_total }
    }

    pub fn of_archive(error: &Error) -> Self {
        let message = format!("cannot use the archive of history, which is left as it is: {error}");
        Self { agent: archive::KEY.to_owned(), message, is_total: false }
    }
}

pub struct Plan<'p> {
    pub stored: &'p Stored,
    /// Each source's notes, by its key.
    pub old_notes: &'p FxHashMap<String, Vec<u8>>,
    pub forgotten: FxHashSet<SessionId>,
    pub excluded: Excluded,
    pub is_thorough: bool,
    /// Whether sessions are copied to the archive.
    pub keeps: bool,
    pub changes: Changes,
}

#[derive(Default)]
pub struct Changes {
    pub tasks: Vec<Task>,
    pub deleted: Vec<SessionNumber>,
    /// The agent, the key and the new notes of each source.
    pub notes: Vec<(String, String, Vec<u8>)>,
    pub failures: Vec<Failure>,
}

/// What an agent's sources have.
#[derive(Default)]
struct Listing {
    /// Each session with its source, and whether it was rewritten. If several sources have it, the
    /// latest copy wins.
    latest: FxHashMap<String, (String, SessionRef, bool)>,
    /// The keys of the sources that were listed whole.
    complete: FxHashSet<String>,
}

impl Plan<'_> {
    pub fn add(&mut self, agent: &str) {
        let mut listing = Listing::default();
        let list = |source: Result<Box<dyn Source>>| self.list(agent, &*source?, &mut listing);
        let errors: Vec<Error> =
            sources::of(agent).into_iter().map(list).filter_map(Result::err).collect();
        let is_total = listing.latest.is_empty();
        self.changes.failures.extend(errors.iter().map(|it| Failure::new(agent, it, is_total)));

        let copies = archive::Copies::of(agent)
            .and_then(|it| it.map(|it| it.list(&mut ListContext::default())).transpose());
        self.changes.failures.extend(copies.as_ref().err().map(Failure::of_archive));
        let (has_copies, mut stamps) = (copies.is_ok(), FxHashMap::default());
        for copy in copies.ok().flatten().into_iter().flatten() {
            stamps.insert(copy.id.clone(), copy.stamp);
            listing.latest.entry(copy.id.clone()).or_insert((archive::KEY.to_owned(), copy, false));
        }

        let excluded = &self.excluded;
        for (session, (number, old)) in self.stored.iter().filter(|it| it.0.0 == agent) {
            let is_listed = listing.latest.get(&session.1).map(|it| &it.0);
            // What a broken source held would otherwise seem deleted.
            let is_in_doubt = match old.source == archive::KEY {
                true => !has_copies && is_listed.is_none(),
                false => {
                    !errors.is_empty()
                        && !listing.complete.contains(&old.source)
                        && is_listed != Some(&old.source)
                }
            };
            if self.forgotten.contains(session) || (is_listed.is_none() && !is_in_doubt) {
                self.changes.deleted.push(*number);
            } else if is_in_doubt {
                listing.latest.remove(&session.1);
            }
        }
        for (id, (source, listed, is_rewritten)) in listing.latest {
            let session = (agent.to_owned(), id);
            let mut old = self.stored.get(&session);
            let lacks_copy = |known: &Origin| {
                self.keeps
                    && known.messages > 0
                    && stamps.get(&session.1) != Some(&archive::stamp_of(known))
            };
            let must_read = match old {
                _ if self.forgotten.contains(&session) => false,
                Some((_, known)) if known.is_excluded && !known.directories.is_empty() => {
                    !excluded.has(&known.directories)
                }
                Some((number, known)) if known.messages > 0 && excluded.has(&known.directories) => {
                    self.changes.deleted.push(*number);
                    old = None;
                    true
                }
                Some((_, known)) => {
                    is_rewritten
                        || (&known.source, known.listed.stamp) != (&source, listed.stamp)
                        || (known.is_excluded && !excluded.has(&known.directories))
                        || (source != archive::KEY && lacks_copy(known))
                }
                None => true,
            };
            if must_read {
                let origin = Origin { agent: session.0, source, listed, ..Origin::default() };
                self.changes.tasks.push((old.map(|(number, _)| *number), origin));
            }
        }
    }

    fn list(&mut self, agent: &str, source: &dyn Source, listing: &mut Listing) -> Result<()> {
        let key = source.key();
        let own = self.stored.values().map(|it| &it.1).filter(|it| it.source == key);
        let mut context = ListContext {
            known: own.map(|it| (&*it.listed.id, it)).collect(),
            notes: self.old_notes.get(&key).cloned().unwrap_or_default(),
            is_thorough: self.is_thorough,
            ..ListContext::default()
        };
        for listed in source.list(&mut context)? {
            let rival = listing.latest.get(&listed.id);
            if rival.is_none_or(|(_, other, _)| other.updated < listed.updated) {
                let is_rewritten = context.rewritten.contains(&listed.id);
                listing.latest.insert(listed.id.clone(), (key.clone(), listed, is_rewritten));
            }
        }
        context.problem.map_or(Ok(()), Err)?;
        listing.complete.insert(key.clone());
        self.changes.notes.push((agent.to_owned(), key, context.notes));
        Ok(())
    }
}
