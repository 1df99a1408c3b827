//! Erases what a removed session has left in a database's files.
//!
//! Its terms stay in their segments until those are rewritten. That can take seconds on a large
//! index, so a search never does it.

use mortise_sdk::sql::{Database, Statement};
use mortise_sdk::{Result, values};

use super::postings::{self, Field};
use crate::database::{Batch, empty_log, query};

pub const CREATE: &str = "CREATE TABLE unpurged (mark INTEGER PRIMARY KEY)";
/// Records that a purge is due. Run it, with the parameter 1, in the transaction that removes a
/// session.
pub const MARK: &str = "REPLACE INTO unpurged VALUES (?)";

pub fn if_marked(database: &Database, fields: &[Field]) -> Result<()> {
    if query(database, "SELECT 1 FROM unpurged", values![])?.values.is_empty() {
        return Ok(());
    }
    for &field in fields {
        let mut batch = Batch::new(database, &postings::STATEMENTS);
        postings::Writer::open(database, field)?.purge(&mut batch)?;
        batch.commit()?;
    }
    empty_log(database)?;
    // The mark is deleted last, so that an interrupted purge is tried again.
    database.write(&[Statement::new("DELETE FROM unpurged", values![])])?;
    Ok(database.commit()?)
}

/// Empties a database that has another format or epoch, and so will never be read again.
pub fn discard(database: &Database) -> Result<()> {
    if !query(database, "SELECT 1 FROM sqlite_master", values![])?.values.is_empty() {
        database.clear()?;
    }
    Ok(())
}
