//! Erases what a removed session has left in a database's files.
//!
//! FTS5 only marks a deleted row, and keeps its terms until their segment is merged. Merging them
//! all takes seconds on a large index, so a search never does it.

use mortise_sdk::sql::{Database, Statement};
use mortise_sdk::{Result, values};

use crate::database::query;

pub const CREATE: &str = "CREATE TABLE unpurged (mark INTEGER PRIMARY KEY)";
/// Records that a purge is due. Run it, with the parameter 1, in the transaction that removes a
/// session.
pub const MARK: &str = "REPLACE INTO unpurged VALUES (?)";

pub fn if_marked(database: &Database, searched: &[&str]) -> Result<()> {
    if query(database, "SELECT 1 FROM unpurged", values![])?.values.is_empty() {
        return Ok(());
    }
    let merges = searched.iter().map(|it| format!("INSERT INTO {it} ({it}) VALUES ('optimize')"));
    // The mark is deleted last, so that an interrupted purge is tried again.
    let rest = ["PRAGMA wal_checkpoint(TRUNCATE)", "DELETE FROM unpurged"].map(str::to_owned);
    for text in merges.chain(rest) {
        database.write(&[Statement::new(text, values![])])?;
        database.commit()?;
    }
    Ok(())
}

/// Empties a database that has another format or epoch, and so will never be read again.
pub fn discard(database: &Database) -> Result<()> {
    if !query(database, "SELECT 1 FROM sqlite_master", values![])?.values.is_empty() {
        database.clear()?;
    }
    Ok(())
}
