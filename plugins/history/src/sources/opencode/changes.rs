//! Finds the sessions whose messages have changed, without reading every row.
//!
//! OpenCode has no index on a row's update time, and a session's own time does not change with its
//! rows. But new rows come after all others, a removal shows in the count, and only recent sessions
//! have rows that are still being written.

use mortise_sdk::sql::{Database, Statement};
use mortise_sdk::{Result, values};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::database::{Scan, decode, encode};
use crate::sources::{ListContext, SessionRef};

/// What each row adds to its session's checksum. It reads no more than the row's header.
pub const ROW_CHECKSUM: &str = "(1 + ifnull(CAST(time_updated AS INTEGER) % 1000000007, 0) + 1009 * ifnull(octet_length(data), 0))";

/// The latest sessions are checked row by row: at least this many, and this many messages.
const RECENT_SESSIONS: usize = 8;
const RECENT_MESSAGES: u32 = 2000;
const SESSIONS_PER_QUERY: usize = 500;

/// A table's state at the last check.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct TableSnapshot {
    rows: i64,
    last_rowid: i64,
    /// The id of the last row, since SQLite reuses the rowid of a deleted row.
    last_id: String,
}

pub fn find_rewritten(
    database: &Database,
    tables: &[&str],
    listed: &[SessionRef],
    context: &mut ListContext,
) -> Result<()> {
    let before: Vec<TableSnapshot> = decode(&context.notes).unwrap_or_default();
    let mut checks_all = context.is_thorough || before.len() != tables.len();
    let (mut snapshots, mut grown) = (Vec::new(), FxHashSet::default());
    for (index, table) in tables.iter().enumerate() {
        let old = before.get(index).filter(|_| !checks_all);
        let (snapshot, has_only_grown) = compare(database, table, old, &mut grown)?;
        checks_all |= !has_only_grown;
        snapshots.push(snapshot);
    }
    context.notes = encode(&snapshots);

    let is_same = |session: &&SessionRef| {
        context.known.get(&*session.id).is_some_and(|it| it.stamp == session.stamp)
    };
    let mut unchanged: Vec<&SessionRef> = listed.iter().filter(is_same).collect();
    unchanged.sort_unstable_by_key(|session| std::cmp::Reverse(session.updated));
    let (mut sessions, mut messages) = (0, 0);
    unchanged.retain(|session| {
        let is_recent = sessions < RECENT_SESSIONS || messages < RECENT_MESSAGES;
        (sessions, messages) =
            (sessions + 1, messages.saturating_add(context.known[&*session.id].messages));
        checks_all || is_recent || grown.contains(&session.id)
    });
    let sum = |table| {
        format!("(SELECT ifnull(sum({ROW_CHECKSUM}), 0) FROM {table} WHERE session_id = ?1)")
    };
    let text = format!("SELECT {}", tables.iter().map(sum).collect::<Vec<_>>().join(" + "));
    for chunk in unchanged.chunks(SESSIONS_PER_QUERY) {
        let ids = chunk.iter().map(|session| (&session.id).into()).collect();
        let mut checksums = crate::database::query(database, &text, ids)?;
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
