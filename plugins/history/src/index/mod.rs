//! The index: private databases, each written by one job.
//!
//! `conversation` has the sessions, their messages and the terms of the conversation. `tool_text`
//! has only the terms of tools' input and output, which are several times as many. They are
//! separate so that a long run of the second job never delays the first.

pub mod catalog;
pub mod conversation;
pub mod files;
mod forks;
mod plan;
pub mod postings;
mod purge;
mod records;
mod session_writer;
pub mod tool_text;

use mortise_sdk::sql::{Database, Statement};
use mortise_sdk::{ErrorKind, Result, values};

use crate::database::query;
use crate::model::Kind;
use crate::sources::locations;
pub use plan::Failure;
pub use records::{Detail, Stats, Summary};

/// An index in any other format is built again. Raise it with each change to what is stored, or to
/// how text becomes terms.
const FORMAT: i64 = 4;

/// A session's number is never used again within an epoch.
pub type SessionNumber = u32;

/// The key of a piece of text. It packs the session's number, the message's position and the kind
/// of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub i64);

impl Key {
    const KIND_BITS: u32 = 3;
    const POSITION_BITS: u32 = 21;
    /// Later messages of a session are left out.
    pub const MAX_MESSAGES: usize = 1 << Self::POSITION_BITS;

    pub fn new(session: SessionNumber, position: usize, kind: Kind) -> Self {
        Self(
            ((i64::from(session) << Self::POSITION_BITS) + position as i64) << Self::KIND_BITS
                | kind as i64,
        )
    }

    /// The key of a message's row. No piece of that message has a lower key.
    pub fn of_message(session: SessionNumber, position: usize) -> Self {
        Self::new(session, position, Kind::Title)
    }

    /// The first key of the next session.
    pub fn after(session: SessionNumber) -> Self {
        Self::of_message(session, Self::MAX_MESSAGES)
    }

    /// No piece of the session has a higher key.
    pub fn last_of(session: SessionNumber) -> Self {
        Self(Self::after(session).0 - 1)
    }

    pub fn session(self) -> SessionNumber {
        (self.0 >> (Self::POSITION_BITS + Self::KIND_BITS)) as SessionNumber
    }

    pub fn position(self) -> usize {
        (self.0 >> Self::KIND_BITS) as usize % Self::MAX_MESSAGES
    }

    pub fn kind(self) -> Kind {
        Kind::ALL[(self.0 as usize % (1 << Self::KIND_BITS)).min(Kind::ALL.len() - 1)]
    }
}

/// The one row of the table `state`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct State {
    /// A random number that changes whenever the conversation database is rebuilt.
    pub epoch: i64,
    /// Counts the conversation database's commits. The tool text database stores the last one that
    /// it has caught up with.
    pub generation: i64,
    /// The last generation that removed a session.
    pub last_removal: i64,
    pub next_session: SessionNumber,
}

const CREATE_STATE: &str =
    "CREATE TABLE state (format, epoch, generation, last_removal, next_session)";
const SAVE_STATE: &str = "REPLACE INTO state (rowid, format, epoch, generation, last_removal, next_session) VALUES (1, ?, ?, ?, ?, ?)";

impl State {
    /// Returns `None` if the database is empty or has another format.
    pub fn read(database: &Database) -> Result<Option<Self>> {
        let text =
            "SELECT epoch, generation, last_removal, next_session FROM state WHERE format = ?";
        let mut rows = match query(database, text, values![FORMAT]) {
            Err(error) if error.kind == ErrorKind::Invalid => return Ok(None),
            rows => rows?,
        };
        let state = rows.rows().next().map(|mut row| Self {
            epoch: row.integer(),
            generation: row.integer(),
            last_removal: row.integer(),
            next_session: row.integer() as SessionNumber,
        });
        Ok(state)
    }

    fn values(self) -> Vec<mortise_sdk::sql::Value> {
        values![FORMAT, self.epoch, self.generation, self.last_removal, self.next_session]
    }

    /// Empties the database, and gives it these tables and this state.
    fn start(self, database: &Database, tables: &[&str]) -> Result<Self> {
        purge::discard(database)?;
        let texts = tables.iter().chain([&CREATE_STATE, &purge::CREATE, &postings::CREATE]);
        let statements = texts.map(|&text| Statement::new(text, values![]));
        database.write(
            &statements.chain([Statement::new(SAVE_STATE, self.values())]).collect::<Vec<_>>(),
        )?;
        database.commit()?;
        Ok(self)
    }
}

fn open(name: &str) -> Result<Database> {
    let name = format!("{name}-{:08x}", locations::fingerprint());
    match Database::open_private(&name) {
        Err(error) if error.kind == ErrorKind::Damaged => Ok(Database::open_private(&name)?),
        database => Ok(database?),
    }
}

/// Runs a job. If its database turns out to be damaged, runs it again with `rebuild` set.
fn retry_if_damaged<T>(rebuild: bool, run: impl Fn(bool) -> Result<T>) -> Result<T> {
    match run(rebuild) {
        Err(error) if error.kind == ErrorKind::Damaged => run(true),
        outcome => outcome,
    }
}

/// Compares two lists of 8-byte message hashes, and returns how many are alike at their start.
fn first_change(old: &[u8], new: &[u8]) -> usize {
    old.chunks(8).zip(new.chunks(8)).take_while(|(old, new)| old == new).count()
}
