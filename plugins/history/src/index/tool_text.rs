//! The job that indexes tools' input and output, for the sessions that the other job has stored.

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, client, values};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::postings::{self, Field};
use super::{Failure, Key, SAVE_STATE, SessionNumber, State, conversation, purge};
use crate::database::{Batch, Scan, blob_of, decode};
use crate::model::{Kind, Message};
use crate::sources::{OpenSources, Origin, ReadMode, archive};

/// The sessions are dealt out to these shards. Each has a job and a database, and so gets a core.
pub const JOBS: [&str; 2] = ["tool-text", "tool-text-2"];

const KINDS: [Kind; 2] = [Kind::Input, Kind::Output];

const TABLES: [&str; 2] = [
    "CREATE TABLE sessions (number INTEGER PRIMARY KEY, generation)",
    "CREATE TABLE hashes (number INTEGER PRIMARY KEY, hashes)",
];
const DROP_SESSION: &str = "DELETE FROM sessions WHERE number = ?";
const DROP_HASHES: &str = "DELETE FROM hashes WHERE number = ?";

const SAVE_SESSION: &str = "REPLACE INTO sessions VALUES (?, ?)";
const SAVE_HASHES: &str = "REPLACE INTO hashes VALUES (?, ?)";

const STATEMENTS: [&str; 8] = [
    purge::MARK,
    DROP_SESSION,
    DROP_HASHES,
    SAVE_SESSION,
    SAVE_HASHES,
    postings::STATEMENTS[0],
    postings::STATEMENTS[1],
    SAVE_STATE,
];

pub fn open(shard: usize) -> Result<Database> {
    super::open(JOBS[shard])
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Work {
    CatchUp,
    /// Removes the sessions that the conversation job has removed, and erases their terms. It
    /// indexes nothing.
    Purge,
}

/// Returns what could not be read.
pub fn update((shard, work): (usize, Work)) -> Result<Vec<Failure>> {
    super::retry_if_damaged(false, |rebuild| {
        let (sessions, database) = (conversation::open()?, open(shard)?);
        let discard = || purge::discard(&database).map(|()| Vec::new());
        let Some(goal) = State::read(&sessions)? else { return discard() };
        let state = match State::read(&database)?.filter(|it| it.epoch == goal.epoch && !rebuild) {
            Some(state) => state,
            None if work == Work::Purge => return discard(),
            None => State { epoch: goal.epoch, ..State::default() }.start(&database, &TABLES)?,
        };
        let failures = match state == goal {
            true => Vec::new(),
            false => catch_up([&sessions, &database], [state, goal], shard, work)?,
        };
        if work == Work::Purge {
            purge::if_marked(&database, &[Field::used(shard)])?;
        }
        Ok(failures)
    })
}

fn catch_up(
    [sessions, database]: [&Database; 2],
    [state, goal]: [State; 2],
    shard: usize,
    work: Work,
) -> Result<Vec<Failure>> {
    let mut done = FxHashMap::default();
    Scan::new("SELECT number, generation FROM sessions WHERE number > ?", values![]).run(
        database,
        |number, mut row| {
            done.insert(number, row.integer());
            Ok(())
        },
    )?;
    let mut tasks = Vec::new();
    let text = "SELECT number, generation, iif(generation > ?, origin, NULL) FROM sessions WHERE number % ? = ? AND number > ?";
    Scan::new(text, values![state.generation, JOBS.len() as u32, shard as u32]).run(
        sessions,
        |number, mut row| {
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
        },
    )?;
    let terms = postings::Writer::open(database, Field::used(shard))?;
    let mut writer = Writer { batch: Batch::new(database, &STATEMENTS), terms };
    for number in done.into_keys() {
        writer.batch.add(purge::MARK, values![1]);
        writer.batch.add(DROP_SESSION, values![number]);
        writer.batch.add(DROP_HASHES, values![number]);
        writer.terms.cut(number as SessionNumber, 0);
    }
    // A session that the archive has taken over loses its tools' text, even in a purge.
    tasks.retain(|(_, _, is_known, origin)| {
        !origin.is_excluded
            && (work == Work::CatchUp || (*is_known && origin.source == archive::KEY))
    });
    let (total, mut sources, mut failures) =
        (tasks.len() as u64, OpenSources::default(), Vec::new());
    for (count, &(number, generation, is_known, ref origin)) in tasks.iter().enumerate() {
        client::progress(count as u64, Some(total), "reading tool output");
        // Waiting for a locked source once is enough.
        if failures.iter().any(|it: &Failure| it.agent == origin.agent) {
            continue;
        }
        let next = tasks.get(count + 1).map(|(.., next)| next);
        let messages = match sources.read(origin, next, ReadMode::Whole) {
            Ok(transcript) => transcript.unwrap_or_default().messages,
            Err(error) => {
                failures.push(Failure::new(&origin.agent, &error, false));
                continue;
            }
        };
        if is_known && origin.source == archive::KEY {
            writer.batch.add(purge::MARK, values![1]);
        }
        writer.store(number, is_known, &messages)?;
        writer.batch.add(SAVE_SESSION, values![number, generation]);
        if writer.terms.is_full() {
            writer.commit()?;
        }
    }
    // After a failure the state stays as it is, so that the rest is tried again.
    writer.terms.save(&mut writer.batch)?;
    if work == Work::CatchUp && failures.is_empty() {
        writer.batch.add(SAVE_STATE, goal.values());
    }
    writer.commit().map(|()| failures)
}

struct Writer<'d> {
    batch: Batch<'d>,
    terms: postings::Writer,
}

impl Writer<'_> {
    fn commit(&mut self) -> Result<()> {
        self.terms.save(&mut self.batch)?;
        self.batch.commit()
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
            let text = "SELECT hashes FROM hashes WHERE number = ?";
            let old = blob_of(self.batch.database, text, number)?;
            from = super::first_change(&old, &hashes);
            if from < old.len() / 8 {
                self.terms.cut(number, from);
            }
        }
        for (position, both) in documents.iter().enumerate().skip(from) {
            for (kind, document) in KINDS.into_iter().zip(both) {
                self.terms.add(Key::new(number, position, kind), document);
            }
        }
        self.batch.add(SAVE_HASHES, values![number, hashes]);
        Ok(())
    }
}
