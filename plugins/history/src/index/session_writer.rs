//! Writes sessions to the conversation database, and their copies to the archive.

use mortise_sdk::sql::Database;
use mortise_sdk::{Error, Result, values};

use super::postings::{self, Field};
use super::records::{self, Detail, Summary};
use super::{Key, SAVE_STATE, SessionNumber, State, purge};
use crate::database::{Batch, blob_of, encode};
use crate::model::{Kind, Message, Transcript};
use crate::privacy::Excluded;
use crate::sources::{Origin, archive};

/// How much is written between commits. A killed job loses at most this much work.
const COMMIT_BYTES: usize = 64 << 20;

pub const TABLES: [&str; 5] = [
    "CREATE TABLE sessions (number INTEGER PRIMARY KEY, generation, origin, summary)",
    "CREATE TABLE details (number INTEGER PRIMARY KEY, detail, hashes, files, fingerprints)",
    "CREATE TABLE messages (key INTEGER PRIMARY KEY, message)",
    "CREATE TABLE conclusions (key INTEGER PRIMARY KEY, text)",
    "CREATE TABLE notes (source PRIMARY KEY, notes)",
];

const DROP_SESSION: &str = "DELETE FROM sessions WHERE number = ?";
const DROP_DETAIL: &str = "DELETE FROM details WHERE number = ?";
const DROP_MESSAGES: &str = "DELETE FROM messages WHERE key >= ? AND key < ?";
const DROP_CONCLUSIONS: &str = "DELETE FROM conclusions WHERE key >= ? AND key < ?";
const SAVE_SESSION: &str = "REPLACE INTO sessions VALUES (?, ?, ?, ?)";
const SAVE_DETAIL: &str = "REPLACE INTO details VALUES (?, ?, ?, ?, ?)";
const ADD_MESSAGE: &str = "INSERT INTO messages VALUES (?, ?)";
const ADD_CONCLUSION: &str = "INSERT INTO conclusions VALUES (?, ?)";
const SAVE_NOTES: &str = "REPLACE INTO notes VALUES (?, ?)";
const STATEMENTS: [&str; 13] = [
    purge::MARK,
    DROP_SESSION,
    DROP_DETAIL,
    DROP_MESSAGES,
    DROP_CONCLUSIONS,
    SAVE_SESSION,
    SAVE_DETAIL,
    ADD_MESSAGE,
    ADD_CONCLUSION,
    postings::STATEMENTS[0],
    postings::STATEMENTS[1],
    SAVE_NOTES,
    SAVE_STATE,
];

pub struct SessionWriter<'d> {
    batch: Batch<'d>,
    /// The archive's batch, while it can be written.
    copies: Option<Batch<'d>>,
    pub archive_error: Option<Error>,
    topics: postings::Writer,
    said: postings::Writer,
    state: State,
    is_changed: bool,
    excluded: Excluded,
}

impl<'d> SessionWriter<'d> {
    pub fn new(database: &'d Database, state: State, copies: Option<&'d Database>) -> Result<Self> {
        Ok(Self {
            batch: Batch::new(database, &STATEMENTS),
            copies: copies.map(|it| Batch::new(it, &archive::STATEMENTS)),
            archive_error: None,
            topics: postings::Writer::open(database, Field::TOPICS)?,
            said: postings::Writer::open(database, Field::SAID)?,
            state,
            is_changed: false,
            excluded: Excluded::read(),
        })
    }

    /// Writes to the archive, and gives up on that once it has failed.
    fn archive_with(&mut self, write: impl FnOnce(&mut Batch) -> Result<()>) {
        if let Some(Err(error)) = self.copies.as_mut().map(write) {
            (self.copies, self.archive_error) = (None, Some(error));
        }
    }

    pub fn commit(&mut self) -> Result<()> {
        self.archive_with(|batch| batch.commit());
        self.topics.save(&mut self.batch)?;
        self.said.save(&mut self.batch)?;
        if std::mem::take(&mut self.is_changed) {
            self.state.generation += 1;
            self.batch.add(SAVE_STATE, self.state.values());
        }
        self.batch.commit()
    }

    pub fn save_notes(&mut self, source: &str, notes: Vec<u8>) {
        self.batch.add(SAVE_NOTES, values![source, notes]);
    }

    pub fn remove(&mut self, number: SessionNumber) {
        self.batch.add(purge::MARK, values![1]);
        self.batch.add(DROP_SESSION, values![number]);
        self.batch.add(DROP_DETAIL, values![number]);
        self.drop_messages(number, 0);
        self.said.cut(number, 0);
        self.topics.cut(number, 0);
        (self.is_changed, self.state.last_removal) = (true, self.state.generation + 1);
    }

    /// Deletes a session's messages from position `from` onward. The turn that ended just before
    /// may go on, so its conclusion goes too.
    fn drop_messages(&mut self, number: SessionNumber, from: usize) {
        let range = |from| values![Key::of_message(number, from).0, Key::after(number).0];
        self.batch.add(DROP_MESSAGES, range(from));
        self.batch.add(DROP_CONCLUSIONS, range(from.saturating_sub(1)));
    }

    /// Makes room for a session's changed messages, and returns the position of the first.
    fn reopen(&mut self, number: SessionNumber, hashes: &[u8]) -> Result<usize> {
        let text = "SELECT hashes FROM details WHERE number = ?";
        let old = blob_of(self.batch.database, text, number)?;
        let from = super::first_change(&old, hashes);
        self.drop_messages(number, from);
        self.topics.cut(number, 0);
        if from < old.len() / 8 {
            self.said.cut(number, from);
        }
        Ok(from)
    }

    pub fn store(
        &mut self,
        mut known: Option<SessionNumber>,
        mut origin: Origin,
        mut transcript: Transcript,
    ) -> Result<()> {
        origin.directories = transcript.header.directories().cloned().collect();
        origin.is_excluded = !transcript.messages.is_empty() || !origin.directories.is_empty();
        origin.is_excluded &= self.excluded.has(&origin.directories);
        origin.checksum = transcript.checksum;
        if origin.is_excluded {
            // It may have been indexed before it entered an excluded directory.
            known.take().into_iter().for_each(|number| self.remove(number));
            transcript = Transcript::default();
        }
        transcript.messages.truncate(Key::MAX_MESSAGES);
        transcript.messages.iter_mut().for_each(records::strip_for_index);
        origin.messages = transcript.messages.len() as u32;
        let (summary, messages) = (Summary::of(&origin, &transcript), &transcript.messages);
        // A file with no messages may be torn, or may be one that has started afresh.
        let is_whole =
            !messages.is_empty() || (transcript.skipped.count == 0 && !origin.is_excluded);
        if origin.source != archive::KEY && is_whole {
            self.archive_with(|batch| archive::save(batch, &origin, &summary.header, messages));
        }
        if known.is_some() && (origin.source == archive::KEY || messages.is_empty()) {
            // What the archive leaves out must leave the index too.
            self.batch.add(purge::MARK, values![1]);
        }

        let encoded: Vec<Vec<u8>> = messages.iter().map(encode).collect();
        let hashes: Vec<u8> =
            encoded.iter().flat_map(|it| xxhash_rust::xxh3::xxh3_64(it).to_le_bytes()).collect();
        let (number, from) = match known {
            Some(number) => (number, self.reopen(number, &hashes)?),
            None => {
                self.state.next_session += 1;
                (self.state.next_session, 0)
            }
        };
        self.add_messages(number, from, messages, encoded);
        let files = records::files_of(&transcript);
        let (detail, prints) = (Detail::of(messages, &files), records::fingerprints(messages));
        self.topics.add(Key::new(number, 0, Kind::Title), &summary.header.title);
        if let Some(&(position, _)) = detail.first_prompt.as_ref() {
            let key = Key::new(number, position, Kind::Prompt);
            self.topics.add(key, &messages[position].document(Kind::Prompt));
        }
        let generation = self.state.generation + 1;
        self.batch
            .add(SAVE_SESSION, values![number, generation, encode(&origin), encode(&summary)]);
        self.batch
            .add(SAVE_DETAIL, values![number, encode(&detail), hashes, encode(&files), prints]);
        self.is_changed = true;
        self.batch.send_if_full()?;
        if self.batch.uncommitted > COMMIT_BYTES || self.said.is_full() || self.topics.is_full() {
            self.commit()?;
        }
        Ok(())
    }

    fn add_messages(
        &mut self,
        number: SessionNumber,
        from: usize,
        messages: &[Message],
        encoded: Vec<Vec<u8>>,
    ) {
        for (position, bytes) in encoded.into_iter().enumerate().skip(from) {
            self.batch.add(ADD_MESSAGE, values![Key::of_message(number, position).0, bytes]);
            for kind in [Kind::User, Kind::Assistant, Kind::Reasoning] {
                self.said.add(Key::new(number, position, kind), &messages[position].document(kind));
            }
        }
        for position in from.saturating_sub(1)..messages.len() {
            if let Some(text) = records::conclusion_at(messages, position) {
                self.batch.add(ADD_CONCLUSION, values![Key::of_message(number, position).0, text]);
            }
        }
    }
}
