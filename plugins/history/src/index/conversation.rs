//! The job that indexes sessions, their messages and the text of the conversation.

use mortise_sdk::sql::Database;
use mortise_sdk::{Error, Result, client, values};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::plan::{Plan, Stored};
use super::records::{self, Detail, Summary};
use super::{Key, SAVE_STATE, SessionNumber, State, purge};
use crate::database::{Batch, Scan, decode, encode, query};
use crate::model::{Agent, Kind, Transcript};
use crate::privacy::Excluded;
use crate::sources::{OpenSources, Origin, ReadMode, locations};
use crate::text::terms::Terms;
use crate::time;

pub const JOB: &str = "conversation";

/// How much is written between commits. A killed job loses at most this much work.
const COMMIT_BYTES: usize = 32 << 20;

const TABLES: [&str; 4] = [
    "CREATE TABLE sessions (number INTEGER PRIMARY KEY, generation, origin, summary)",
    "CREATE TABLE details (number INTEGER PRIMARY KEY, detail, hashes, files)",
    "CREATE TABLE messages (key INTEGER PRIMARY KEY, message)",
    "CREATE TABLE notes (source PRIMARY KEY, notes)",
];
/// The FTS5 table of titles and first prompts.
pub const TOPIC_TERMS: &str = "topics";
/// The FTS5 table of prompts, replies and reasoning.
pub const MESSAGE_TERMS: &str = "said";

const DROP_SESSION: &str = "DELETE FROM sessions WHERE number = ?";
const DROP_DETAIL: &str = "DELETE FROM details WHERE number = ?";
const DROP_MESSAGES: &str = "DELETE FROM messages WHERE key >= ? AND key < ?";
const DROP_TERMS: &str = "DELETE FROM said WHERE rowid >= ? AND rowid < ?";
const DROP_TOPICS: &str = "DELETE FROM topics WHERE rowid >= ? AND rowid < ?";
const SAVE_SESSION: &str = "REPLACE INTO sessions VALUES (?, ?, ?, ?)";
const SAVE_DETAIL: &str = "REPLACE INTO details VALUES (?, ?, ?, ?)";
const ADD_MESSAGE: &str = "INSERT INTO messages VALUES (?, ?)";
const ADD_TERMS: &str = "INSERT INTO said (rowid, terms) VALUES (?, ?)";
const ADD_TOPIC: &str = "INSERT INTO topics (rowid, terms) VALUES (?, ?)";
const SAVE_NOTES: &str = "REPLACE INTO notes VALUES (?, ?)";
const STATEMENTS: [&str; 13] = [
    purge::MARK,
    DROP_SESSION,
    DROP_DETAIL,
    DROP_MESSAGES,
    DROP_TERMS,
    DROP_TOPICS,
    SAVE_SESSION,
    SAVE_DETAIL,
    ADD_MESSAGE,
    ADD_TERMS,
    ADD_TOPIC,
    SAVE_NOTES,
    SAVE_STATE,
];

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub agents: Vec<Agent>,
    pub rebuild: bool,
    pub is_thorough: bool,
    /// Whether to only remove deleted and excluded sessions and erase their text, without indexing
    /// anything.
    pub is_purge: bool,
}

/// The index's epoch, and an error message for each agent that could not be read.
pub type Outcome = (i64, Vec<(Agent, String)>);

pub fn open() -> Result<Database> {
    super::open(JOB)
}

pub fn update(request: Request) -> Result<Outcome> {
    super::retry_if_damaged(request.rebuild, |rebuild| {
        let database = open()?;
        let state = match State::read(&database)?.filter(|_| !rebuild) {
            Some(state) => state,
            None if request.is_purge => return purge::discard(&database).map(|()| (0, Vec::new())),
            None => State { epoch: new_epoch(), ..State::default() }.start(
                &database,
                &TABLES,
                &[TOPIC_TERMS, MESSAGE_TERMS],
            )?,
        };
        let mut writer = Writer {
            batch: Batch::new(&database, &STATEMENTS),
            database: &database,
            state,
            is_changed: false,
            terms: Terms::default(),
            excluded: Excluded::read(),
            failures: Vec::new(),
        };
        writer.update(&request)?;
        if request.is_purge {
            purge::if_marked(&database, &[TOPIC_TERMS, MESSAGE_TERMS])?;
        }
        Ok((state.epoch, writer.failures))
    })
}

fn new_epoch() -> i64 {
    use std::hash::BuildHasher;
    std::hash::RandomState::new().hash_one(time::now()) as i64
}

struct Writer<'d> {
    database: &'d Database,
    batch: Batch<'d>,
    state: State,
    is_changed: bool,
    terms: Terms,
    excluded: Excluded,
    failures: Vec<(Agent, String)>,
}

impl Writer<'_> {
    fn update(&mut self, request: &Request) -> Result<()> {
        let mut stored = Stored::default();
        Scan::new("SELECT number, origin FROM sessions WHERE number > ?", values![]).run(
            self.database,
            |number, mut row| {
                let origin: Origin = decode(&row.blob())?;
                stored.insert(
                    (origin.agent, origin.listed.id.clone()),
                    (number as SessionNumber, origin),
                );
                Ok(())
            },
        )?;
        let mut notes = query(self.database, "SELECT source, notes FROM notes", values![])?;
        let notes: FxHashMap<String, Vec<u8>> =
            notes.rows().map(|mut row| (row.text(), row.blob())).collect();
        let mut plan = Plan::default();
        for &agent in &request.agents {
            plan.add(agent, &stored, &notes, request.is_thorough)
                .unwrap_or_else(|error| self.fail(agent, error));
        }
        plan.deleted.iter().for_each(|&number| self.remove(number));
        if request.is_purge {
            return self.commit();
        }
        // FTS5 inserts quickly only while rowids increase, and new sessions get the next number.
        plan.tasks.sort_by_key(|(number, origin)| {
            (number.is_none(), *number, std::cmp::Reverse(origin.listed.updated))
        });
        let (total, mut sources) = (plan.tasks.len() as u64, OpenSources::default());
        for (done, &(number, ref origin)) in plan.tasks.iter().enumerate() {
            client::progress(done as u64, Some(total), "reading conversations");
            let next = plan.tasks.get(done + 1).map(|(_, next)| next);
            match sources.read(origin, next, ReadMode::WithoutToolOutput) {
                Ok(Some(transcript)) => self.store(number, origin.clone(), transcript)?,
                Ok(None) => number.into_iter().for_each(|number| self.remove(number)),
                Err(error) => self.fail(origin.agent, error),
            }
            self.batch.send_if_full()?;
            if self.batch.uncommitted > COMMIT_BYTES {
                self.commit()?;
            }
        }
        for (agent, source, new) in plan.notes {
            if notes.get(&source) != Some(&new)
                && self.failures.iter().all(|(failed, _)| *failed != agent)
            {
                self.batch.add(SAVE_NOTES, values![source, new]);
            }
        }
        self.commit()
    }

    fn fail(&mut self, agent: Agent, error: Error) {
        if self.failures.iter().all(|(failed, _)| *failed != agent) {
            self.failures.push((agent, locations::explain(agent, error).message));
        }
    }

    fn commit(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_changed) {
            self.state.generation += 1;
            self.batch.add(SAVE_STATE, self.state.values());
        }
        self.batch.commit()
    }

    fn remove(&mut self, number: SessionNumber) {
        self.batch.add(purge::MARK, values![1]);
        self.batch.add(DROP_SESSION, values![number]);
        self.batch.add(DROP_DETAIL, values![number]);
        self.forget(number, Some(0));
        (self.is_changed, self.state.last_removal) = (true, self.state.generation + 1);
    }

    /// Deletes a session's title and first prompt from the index, and its messages from position
    /// `from` onward.
    fn forget(&mut self, number: SessionNumber, from: Option<usize>) {
        let range = |from| values![Key::of_message(number, from).0, Key::after(number).0];
        self.batch.add(DROP_TOPICS, range(0));
        if let Some(from) = from {
            self.batch.add(DROP_MESSAGES, range(from));
            self.batch.add(DROP_TERMS, range(from));
        }
    }

    fn store(
        &mut self,
        known: Option<SessionNumber>,
        mut origin: Origin,
        mut transcript: Transcript,
    ) -> Result<()> {
        origin.directory.clone_from(&transcript.header.directory);
        origin.is_excluded = self.excluded.has(&origin.directory);
        if origin.is_excluded {
            transcript = Transcript::default();
        }
        transcript.messages.truncate(Key::MAX_MESSAGES);
        transcript.messages.iter_mut().for_each(records::strip_for_index);
        (origin.checksum, origin.messages) =
            (transcript.checksum, transcript.messages.len() as u32);
        let encoded: Vec<Vec<u8>> = transcript.messages.iter().map(encode).collect();
        let hashes: Vec<u8> =
            encoded.iter().flat_map(|it| xxhash_rust::xxh3::xxh3_64(it).to_le_bytes()).collect();
        let (number, from) = match known {
            Some(number) => {
                let mut old = query(
                    self.database,
                    "SELECT hashes FROM details WHERE number = ?",
                    values![number],
                )?;
                let from = super::first_change(
                    &old.rows().next().map(|mut row| row.blob()).unwrap_or_default(),
                    &hashes,
                );
                self.forget(number, from);
                (number, from.unwrap_or(encoded.len()))
            }
            None => {
                self.state.next_session += 1;
                (self.state.next_session, 0)
            }
        };
        for (position, bytes) in encoded.into_iter().enumerate().skip(from) {
            self.batch.add(ADD_MESSAGE, values![Key::of_message(number, position).0, bytes]);
            for kind in [Kind::User, Kind::Assistant, Kind::Reasoning] {
                self.add_terms(
                    ADD_TERMS,
                    Key::new(number, position, kind),
                    &transcript.messages[position].document(kind),
                );
            }
        }
        let (summary, files) = (Summary::of(&origin, &transcript), records::files_of(&transcript));
        let detail = Detail::of(&transcript.messages, &files);
        self.add_terms(ADD_TOPIC, Key::new(number, 0, Kind::Title), &summary.header.title);
        if let Some(&(position, _)) = detail.first_prompt.as_ref() {
            self.add_terms(
                ADD_TOPIC,
                Key::new(number, position, Kind::Prompt),
                &transcript.messages[position].document(Kind::Prompt),
            );
        }
        self.batch.add(
            SAVE_SESSION,
            values![number, self.state.generation + 1, encode(&origin), encode(&summary)],
        );
        self.batch.add(SAVE_DETAIL, values![number, encode(&detail), hashes, encode(&files)]);
        self.is_changed = true;
        Ok(())
    }

    fn add_terms(&mut self, statement: &str, key: Key, document: &str) {
        if !document.is_empty() {
            self.batch.add(statement, values![key.0, self.terms.of(document)]);
        }
    }
}
