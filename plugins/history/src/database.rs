//! SQLite helpers: paged reads and batched writes.

use mortise_sdk::sql::{Database, Row, Rows, Statement, Value};
use mortise_sdk::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A batch this large amortizes the call to the host, and is small enough to keep both parsing and
/// SQLite busy.
const BATCH_BYTES: usize = 512 << 10;

pub fn query(database: &Database, text: &str, parameters: Vec<Value>) -> Result<Rows> {
    Ok(database.query(&[Statement::new(text, parameters)])?.remove(0))
}

/// The blob that a query selects for one session, or an empty one if it selects no row.
pub fn blob_of(database: &Database, text: &str, number: u32) -> Result<Vec<u8>> {
    let mut rows = query(database, text, mortise_sdk::values![number])?;
    Ok(rows.rows().next().map(|mut row| row.blob()).unwrap_or_default())
}

/// Empties the write-ahead log, which may still hold what was deleted.
pub fn empty_log(database: &Database) -> Result<()> {
    database.write(&[Statement::new("PRAGMA wal_checkpoint(TRUNCATE)", Vec::new())])?;
    Ok(database.commit()?)
}

/// A query that is read page by page. It must be ordered by its first column, an integer, and its
/// last parameter must be the value to start after.
pub struct Scan {
    statement: Statement,
}

impl Scan {
    pub fn new(text: impl Into<String>, mut parameters: Vec<Value>) -> Self {
        parameters.push(i64::MIN.into());
        Self { statement: Statement::new(text, parameters) }
    }

    pub fn start(&self) -> Statement {
        self.statement.clone()
    }

    pub fn run(self, database: &Database, each: impl FnMut(i64, Row) -> Result<()>) -> Result<()> {
        let first = database.query(&[self.start()])?.remove(0);
        self.finish(database, first, each)
    }

    /// Reads `rows`, which are the result of [`Self::start`], and then the remaining pages.
    pub fn finish(
        mut self,
        database: &Database,
        mut rows: Rows,
        mut each: impl FnMut(i64, Row) -> Result<()>,
    ) -> Result<()> {
        loop {
            let mut last = i64::MAX;
            for mut row in rows.rows() {
                last = row.integer();
                each(last, row)?;
            }
            if rows.is_complete {
                return Ok(());
            }
            self.statement.parameters.pop();
            self.statement.parameters.push(last.into());
            rows = database.query(&[self.start()])?.remove(0);
        }
    }
}

/// Rows for a fixed list of statements, which always run in that order.
pub struct Batch<'d> {
    pub database: &'d Database,
    statements: Vec<Statement>,
    unsent: usize,
    pub uncommitted: usize,
}

impl<'d> Batch<'d> {
    pub fn new(database: &'d Database, texts: &[&str]) -> Self {
        let statements = texts.iter().map(|&text| Statement::new(text, Vec::new())).collect();
        Self { database, statements, unsent: 0, uncommitted: 0 }
    }

    pub fn add(&mut self, text: &str, values: Vec<Value>) {
        let size = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Blob(bytes) => bytes.len(),
            _ => 8,
        };
        self.unsent += values.iter().map(size).sum::<usize>();
        let statement = self.statements.iter_mut().find(|statement| statement.text == text);
        statement.expect("a batch is made with all of its statements").parameters.extend(values);
    }

    pub fn send_if_full(&mut self) -> Result<()> {
        if self.unsent >= BATCH_BYTES { self.send() } else { Ok(()) }
    }

    pub fn send(&mut self) -> Result<()> {
        self.uncommitted += std::mem::take(&mut self.unsent);
        let used = self.statements.iter_mut().filter(|statement| !statement.parameters.is_empty());
        let taken: Vec<_> =
            used.map(|it| Statement::new(&it.text, std::mem::take(&mut it.parameters))).collect();
        if !taken.is_empty() {
            self.database.write(&taken)?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.send()?;
        self.uncommitted = 0;
        Ok(self.database.commit()?)
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("records hold nothing that fails to serialize")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| damaged())
}

pub fn damaged() -> Error {
    Error::new(
        ErrorKind::Damaged,
        "the history index is damaged; run `mortise index --rebuild --only history`",
    )
}

pub fn random() -> i64 {
    use std::hash::BuildHasher;
    std::hash::RandomState::new().hash_one(crate::time::now()) as i64
}

pub fn hash(value: &impl Serialize) -> i64 {
    xxhash_rust::xxh3::xxh3_64(&encode(value)) as i64
}
