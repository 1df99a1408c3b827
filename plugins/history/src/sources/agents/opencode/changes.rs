//! Finds the sessions whose messages have changed, without reading every row.
//!
//! OpenCode has no index on a row's update time, and a session's own time does not change with its
//! rows. But new rows come after all others, a removal shows in the count, and only recent sessions
//! have rows that are still being written. All rows are checked if none of that explains a change,
//! and whenever the server is idle.

use mortise_sdk::sql::{Database, Statement};
use mortise_sdk::{Result, values};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::database::SourceDatabase;
use crate::database::{Scan, decode, encode, query};
use crate::sources::{ListContext, SessionRef};

/// What each row adds to its session's checksum. It reads no more than the row's header.
pub const ROW_CHECKSUM: &str = "(1 + ifnull(CAST(time_updated AS INTEGER) % 1000000007, 0) + 1009 * ifnull(octet_length(data), 0))";

/// The latest sessions are checked row by row: at least this many, and this many messages.
const RECENT_SESSIONS: usize = 8;
const RECENT_MESSAGES: u32 = 2000;
/// With no more rows than this, all are checked at every change.
const SMALL_ROWS: i64 = 50_000;
const SESSIONS_PER_QUERY: usize = 500;

/// A table's state at the last check.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct TableSnapshot {
    rows: i64,
    last_rowid: i64,
    /// The id of the last row, since SQLite reuses the rowid of a deleted row.
    last_id: String,
}

/// What is remembered of a database from one listing to the next.
#[derive(Default, Serialize, Deserialize)]
struct Notes {
    snapshots: Vec<TableSnapshot>,
    /// The database's change token when all of its rows were last checked, and their checksum.
    checked: (String, i64),
}

pub fn find_rewritten(
    source: &SourceDatabase,
    tables: &[&str],
    listed: &[SessionRef],
    context: &mut ListContext,
) -> Result<()> {
    let (database, before) =
        (&source.database, decode::<Notes>(&context.notes).unwrap_or_default());
    let mut has_only_grown = before.snapshots.len() == tables.len();
    let (mut notes, mut grown) =
        (Notes { snapshots: Vec::new(), checked: before.checked }, FxHashSet::default());
    for (index, table) in tables.iter().enumerate() {
        let old = before.snapshots.get(index).filter(|_| has_only_grown);
        let (snapshot, is_grown) = compare(database, table, old, &mut grown)?;
        has_only_grown &= is_grown;
        notes.snapshots.push(snapshot);
    }

    let is_same = |session: &&SessionRef| {
        context.known.get(&*session.id).is_some_and(|it| it.listed.stamp == session.stamp)
    };
    let mut unchanged: Vec<&SessionRef> = listed.iter().filter(is_same).collect();
    let is_explained = unchanged.len() < listed.len() || !grown.is_empty();
    unchanged.sort_unstable_by_key(|session| std::cmp::Reverse(session.updated));
    let (mut sessions, mut messages) = (0, 0);
    let (recent, old): (Vec<_>, Vec<_>) = unchanged.into_iter().partition(|session| {
        let is_recent = sessions < RECENT_SESSIONS || messages < RECENT_MESSAGES;
        (sessions, messages) =
            (sessions + 1, messages.saturating_add(context.known[&*session.id].messages));
        is_recent || grown.contains(&session.id)
    });
    check(database, tables, &recent, context)?;

    let is_small = notes.snapshots.iter().map(|it| it.rows).sum::<i64>() <= SMALL_ROWS;
    let is_in_doubt =
        context.is_thorough || is_small || (!is_explained && context.rewritten.is_empty());
    if !has_only_grown {
        notes.checked = Default::default();
        check(database, tables, &old, context)?;
    } else if is_in_doubt && !old.is_empty() && notes.checked.0 != source.change_token {
        // One pass over each table is far quicker than a look-up for each session.
        let sums =
            tables.iter().map(|it| format!("(SELECT ifnull(sum({ROW_CHECKSUM}), 0) FROM {it})"));
        let text = format!("SELECT {}", sums.collect::<Vec<_>>().join(" + "));
        let total =
            query(database, &text, values![])?.rows().next().map_or(0, |mut row| row.integer());
        let indexed: i64 = context.known.values().map(|it| it.checksum).sum();
        if total != indexed && (total != notes.checked.1 || is_explained) {
            check(database, tables, &old, context)?;
        }
        notes.checked = (source.change_token.clone(), total);
    }
    context.notes = encode(&notes);
    Ok(())
}

/// Compares the rows of these sessions with what was indexed.
fn check(
    database: &Database,
    tables: &[&str],
    sessions: &[&SessionRef],
    context: &mut ListContext,
) -> Result<()> {
    let sum = |table| {
        format!("(SELECT ifnull(sum({ROW_CHECKSUM}), 0) FROM {table} WHERE session_id = ?1)")
    };
    let text = format!("SELECT {}", tables.iter().map(sum).collect::<Vec<_>>().join(" + "));
    for chunk in sessions.chunks(SESSIONS_PER_QUERY) {
        let ids = chunk.iter().map(|session| (&session.id).into()).collect();
        let mut checksums = query(database, &text, ids)?;
        for (session, mut row) in chunk.iter().zip(checksums.rows()) {
            if row.integer() != context.known[&*session.id].checksum {
                context.rewritten.insert(session.id.clone());
            }
        }
    }
    Ok(())
}

/// Returns the table's snapshot, and whether rows were only added since `old`. The sessions of the
/// new rows are added to `grown`.
fn compare(
    database: &Database,
    table: &str,
    old: Option<&TableSnapshot>,
    grown: &mut FxHashSet<String>,
) -> Result<(TableSnapshot, bool)> {
    let old_last = old.map_or(i64::MAX, |old| old.last_rowid);
    let state = format!(
        "SELECT (SELECT count(*) FROM {table}), (SELECT max(rowid) FROM {table}), \
         (SELECT id FROM {table} ORDER BY rowid DESC LIMIT 1), (SELECT id FROM {table} WHERE rowid = ?)"
    );
    let new_rows = Scan::new(
        format!("SELECT rowid, session_id FROM {table} WHERE rowid > max(?, ?) ORDER BY rowid"),
        values![old_last],
    );
    let mut results =
        database.query(&[Statement::new(state, values![old_last]), new_rows.start()])?;
    let mut added = 0;
    new_rows.finish(database, results.remove(1), |_, mut row| {
        grown.insert(row.text());
        added += 1;
        Ok(())
    })?;
    let Some(mut row) = results[0].rows().next() else {
        return Ok((TableSnapshot::default(), false));
    };
    let (snapshot, id_at_old_last) = (
        TableSnapshot { rows: row.integer(), last_rowid: row.integer(), last_id: row.text() },
        row.text(),
    );
    let has_only_grown =
        old.is_some_and(|old| old.rows + added == snapshot.rows && old.last_id == id_at_old_last);
    Ok((snapshot, has_only_grown))
}
