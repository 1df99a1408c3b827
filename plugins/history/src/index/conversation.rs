//! The job that indexes sessions, their messages and the text of the conversation.

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, client, values};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::plan::{Changes, Failure, Plan, Stored};
use super::postings::Field;
use super::session_writer::{self, SessionWriter};
use super::{SessionNumber, State, purge};
use crate::database::{Scan, decode, query, random};
use crate::model::SessionId;
use crate::privacy::Excluded;
use crate::sources::{self, OpenSources, Origin, ReadMode, archive};

pub const JOB: &str = "conversation";

#[derive(Default, Serialize, Deserialize)]
pub struct Request {
    pub agents: Vec<String>,
    pub rebuild: bool,
    pub is_thorough: bool,
    /// Whether to erase the text of removed sessions. Unless conversations are kept, an index that
    /// does not exist is then not built.
    pub is_upkeep: bool,
    /// The sessions to forget first.
    pub forgotten: Vec<SessionId>,
}

/// The index's epoch, and what could not be read.
pub type Outcome = (i64, Vec<Failure>);

pub fn open() -> Result<Database> {
    super::open(JOB)
}

pub fn update(request: Request) -> Result<Outcome> {
    if !request.forgotten.is_empty() {
        archive::forget(&request.forgotten)?;
    }
    super::retry_if_damaged(request.rebuild, |rebuild| {
        let database = open()?;
        let state = match State::read(&database)?.filter(|_| !rebuild) {
            Some(state) => state,
            None if request.is_upkeep && !archive::is_on() => {
                return purge::discard(&database).map(|()| (0, Vec::new()));
            }
            None => State { epoch: random(), ..State::default() }
                .start(&database, &session_writer::TABLES)?,
        };
        let failures = catch_up(&database, state, &request)?;
        if request.is_upkeep {
            purge::if_marked(&database, &[Field::TOPICS, Field::SAID])?;
        }
        Ok((state.epoch, failures))
    })
}

fn stored_in(database: &Database) -> Result<Stored> {
    let mut stored = Stored::default();
    let scan = Scan::new("SELECT number, origin FROM sessions WHERE number > ?", values![]);
    scan.run(database, |number, mut row| {
        let origin: Origin = decode(&row.blob())?;
        let session = (origin.agent.clone(), origin.listed.id.clone());
        stored.insert(session, (number as SessionNumber, origin));
        Ok(())
    })?;
    Ok(stored)
}

/// The requested agents, and those whose plugin is gone but which still have sessions.
fn agents_for(request: &Request, stored: &Stored) -> Vec<String> {
    let (known, kept) = (sources::agent_names(), archive::agents().unwrap_or_default());
    let others = stored.keys().map(|it| &it.0).chain(&kept).filter(|it| !known.contains(it));
    let all: std::collections::BTreeSet<&String> = request.agents.iter().chain(others).collect();
    all.into_iter().cloned().collect()
}

fn catch_up(database: &Database, state: State, request: &Request) -> Result<Vec<Failure>> {
    let mut notes = query(database, "SELECT source, notes FROM notes", values![])?;
    let old_notes: FxHashMap<String, Vec<u8>> =
        notes.rows().map(|mut row| (row.text(), row.blob())).collect();
    let (copies, stored) = (archive::open_to_write(), stored_in(database)?);
    let (forgotten, unknown_forgotten) = match archive::forgotten() {
        Ok(all) => (all, None),
        Err(error) => (Default::default(), Some(error)),
    };
    let mut plan = Plan {
        stored: &stored,
        old_notes: &old_notes,
        forgotten,
        excluded: Excluded::read(),
        is_thorough: request.is_thorough,
        keeps: matches!(copies, Ok(Some(_))),
        changes: Changes::default(),
    };
    agents_for(request, &stored).iter().for_each(|agent| plan.add(agent));
    let Changes { mut tasks, deleted, notes, mut failures } = plan.changes;
    drop(stored);
    if let Some(error) = unknown_forgotten {
        // Any session that the index lacks may be a forgotten one.
        tasks.retain(|(number, _)| number.is_some());
        failures.push(Failure::of_archive(&format!("{error}; no new session is indexed").into()));
    }
    failures.extend(copies.as_ref().err().map(Failure::of_archive));

    let mut writer =
        SessionWriter::new(database, state, copies.as_ref().ok().and_then(Option::as_ref))?;
    deleted.iter().for_each(|&number| writer.remove(number));
    // Rows are written quickest in the order of their keys, and new sessions get the next number.
    tasks.sort_by_key(|(number, it)| {
        (number.is_none(), *number, std::cmp::Reverse(it.listed.updated))
    });
    let (total, mut sources) = (tasks.len() as u64, OpenSources::default());
    for (done, &(number, ref origin)) in tasks.iter().enumerate() {
        client::progress(done as u64, Some(total), "reading conversations");
        let next = tasks.get(done + 1).map(|(_, next)| next);
        match sources.read(origin, next, ReadMode::WithoutToolOutput) {
            Ok(Some(transcript)) => writer.store(number, origin.clone(), transcript)?,
            Ok(None) => number.into_iter().for_each(|number| writer.remove(number)),
            Err(error) if origin.source == archive::KEY => {
                failures.push(Failure::of_archive(&error))
            }
            Err(error) => failures.push(Failure::new(&origin.agent, &error, false)),
        }
    }
    for (agent, source, new) in notes {
        let old = old_notes.get(&source).map_or(&[][..], Vec::as_slice);
        if old != new && failures.iter().all(|it| it.agent != agent) {
            writer.save_notes(&source, new);
        }
    }
    writer.commit()?;
    failures.extend(writer.archive_error.as_ref().map(Failure::of_archive));
    failures.sort_by(|a, b| a.agent.cmp(&b.agent));
    failures.dedup_by(|a, b| a.agent == b.agent);
    Ok(failures)
}
