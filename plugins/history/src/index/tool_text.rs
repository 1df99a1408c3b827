//! The job that indexes tools' input and output, for the sessions that the other job has stored.

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, client, values};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Key, SAVE_STATE, SessionNumber, State, conversation, purge};
use crate::database::{Batch, Scan, decode, query};
use crate::model::{Kind, Message};
use crate::sources::{OpenSources, Origin, ReadMode, locations};
use crate::text::terms::Terms;

pub const JOB: &str = "tool-text";
pub const TOOL_TERMS: &str = "used";

/// Each commit ends an FTS5 segment, so commit about when one is full anyway.
const COMMIT_BYTES: usize = 26 << 20;
const KINDS: [Kind; 2] = [Kind::Input, Kind::Output];

const TABLES: [&str; 2] = [
    "CREATE TABLE sessions (number INTEGER PRIMARY KEY, generation)",
    "CREATE TABLE hashes (number INTEGER PRIMARY KEY, hashes)",
];
const DROP_SESSION: &str = "DELETE FROM sessions WHERE number = ?";
const DROP_HASHES: &str = "DELETE FROM hashes WHERE number = ?";
const DROP_TERMS: &str = "DELETE FROM used WHERE rowid >= ? AND rowid < ?";
const SAVE_SESSION: &str = "REPLACE INTO sessions VALUES (?, ?)";
const SAVE_HASHES: &str = "REPLACE INTO hashes VALUES (?, ?)";
const ADD_TERMS: &str = "INSERT INTO used (rowid, terms) VALUES (?, ?)";
const STATEMENTS: [&str; 8] = [
    purge::MARK,
    DROP_SESSION,
    DROP_HASHES,
    DROP_TERMS,
    SAVE_SESSION,
    SAVE_HASHES,
    ADD_TERMS,
    SAVE_STATE,
];

pub fn open() -> Result<Database> {
    super::open(JOB)
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Work {
    CatchUp,
    /// Removes the sessions that the conversation job has removed, and erases their terms. It
    /// indexes nothing.
    Purge,
}

pub fn update(work: Work) -> Result<()> {
    super::retry_if_damaged(false, |rebuild| {
        let (sessions, database) = (conversation::open()?, open()?);
        let Some(goal) = State::read(&sessions)? else { return purge::discard(&database) };
        let state =
            match State::read(&database)?.filter(|state| state.epoch == goal.epoch && !rebuild) {
                Some(state) => state,
                None if work == Work::Purge => return purge::discard(&database),
                None => State { epoch: goal.epoch, ..State::default() }.start(
                    &database,
                    &TABLES,
                    &[TOOL_TERMS],
                )?,
            };
        if state != goal {
            catch_up([&sessions, &database], [state, goal], work)?;
        }
        if work == Work::Purge { purge::if_marked(&database, &[TOOL_TERMS]) } else { Ok(()) }
    })
}

fn catch_up(
    [sessions, database]: [&Database; 2],
    [state, goal]: [State; 2],
    work: Work,
) -> Result<()> {
    let mut done = FxHashMap::default();
    Scan::new("SELECT number, generation FROM sessions WHERE number > ?", values![]).run(
        database,
        |number, mut row| {
            done.insert(number, row.integer());
            Ok(())
        },
    )?;
    let mut tasks = Vec::new();
    let text = "SELECT number, generation, iif(generation > ?, origin, NULL) FROM sessions WHERE number > ?";
    Scan::new(text, values![state.generation]).run(sessions, |number, mut row| {
        let (generation, before, origin) = (row.integer(), done.remove(&number), row.blob());
        if before != Some(generation) && !origin.is_empty() {
            tasks.push((
                number as SessionNumber,
                generation,
                before.is_some(),
                decode::<Origin>(&origin)?,
            ));
        }
        Ok(())
    })?;
    let mut writer =
        Writer { database, batch: Batch::new(database, &STATEMENTS), terms: Terms::default() };
    for number in done.into_keys() {
        writer.batch.add(purge::MARK, values![1]);
        writer.batch.add(DROP_SESSION, values![number]);
        writer.batch.add(DROP_HASHES, values![number]);
        writer.forget(number as SessionNumber, 0);
    }
    if work == Work::Purge {
        return writer.batch.commit();
    }
    tasks.retain(|(.., origin)| !origin.is_excluded);
    let (total, mut sources) = (tasks.len() as u64, OpenSources::default());
    for (count, &(number, generation, is_known, ref origin)) in tasks.iter().enumerate() {
        client::progress(count as u64, Some(total), "reading tool output");
        let next = tasks.get(count + 1).map(|(.., next)| next);
        // Stop without saving the state, so that the session is tried again once its source is
        // readable.
        let transcript = match sources.read(origin, next, ReadMode::Whole) {
            Ok(transcript) => transcript.unwrap_or_default(),
            Err(error) => {
                return writer.batch.commit().and(Err(locations::explain(origin.agent, error)));
            }
        };
        writer.store(number, is_known, &transcript.messages)?;
        writer.batch.add(SAVE_SESSION, values![number, generation]);
        writer.batch.send_if_full()?;
        if writer.batch.uncommitted > COMMIT_BYTES {
            writer.batch.commit()?;
        }
    }
    writer.batch.add(SAVE_STATE, goal.values());
    writer.batch.commit()
}

struct Writer<'d> {
    database: &'d Database,
    batch: Batch<'d>,
    terms: Terms,
}

impl Writer<'_> {
    fn forget(&mut self, number: SessionNumber, from: usize) {
        self.batch.add(DROP_TERMS, values![Key::of_message(number, from).0, Key::after(number).0]);
    }

    fn store(&mut self, number: SessionNumber, is_known: bool, messages: &[Message]) -> Result<()> {
        let documents: Vec<[String; 2]> = messages
            .iter()
            .take(Key::MAX_MESSAGES)
            .map(|it| KINDS.map(|kind| it.document(kind)))
            .collect();
        let hash = |[input, output]: &[String; 2]| {
            xxhash_rust::xxh3::xxh3_64_with_seed(
                output.as_bytes(),
                xxhash_rust::xxh3::xxh3_64(input.as_bytes()),
            )
        };
        let hashes: Vec<u8> = documents.iter().flat_map(|both| hash(both).to_le_bytes()).collect();
        let mut from = 0;
        if is_known {
            let mut old = query(
                self.database,
                "SELECT hashes FROM hashes WHERE number = ?",
                values![number],
            )?;
            let old = old.rows().next().map(|mut row| row.blob()).unwrap_or_default();
            let Some(first) = super::first_change(&old, &hashes) else { return Ok(()) };
            from = first;
            self.forget(number, from);
        }
        for (position, both) in documents.iter().enumerate().skip(from) {
            for (kind, document) in KINDS.into_iter().zip(both).filter(|(_, it)| !it.is_empty()) {
                self.batch.add(
                    ADD_TERMS,
                    values![Key::new(number, position, kind).0, self.terms.of(document)],
                );
            }
            self.batch.send_if_full()?;
        }
        self.batch.add(SAVE_HASHES, values![number, hashes]);
        Ok(())
    }
}
