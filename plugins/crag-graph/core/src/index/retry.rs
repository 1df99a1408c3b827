//! Schedules retries after transient failures, such as a read error or a lack of memory.
//!
//! The backoff is kept in memory, so a new process always retries at once.

use serde::{Deserialize, Serialize};

use super::{FAILING, Meta, get, put};
use crate::Result;
use crate::ports::{Tables, Workspace};

const TABLE: &str = "retries";
const MAX_INTERVAL: u64 = 256;

/// How many queries have met the same failing files.
#[derive(Serialize, Deserialize)]
struct Backoff {
    failing: u64,
    queries: u64,
}

/// Whether to retry now. Call it once for each query: it is true on the 1st, 2nd, 4th, 8th and so
/// on.
pub fn is_due(workspace: &dyn Workspace, meta: &Meta) -> Result<bool> {
    if meta.failing == 0 {
        return Ok(false);
    }
    let (session, key) = (workspace.session_tables()?, workspace.root().as_bytes());
    let before = get::<Backoff>(&*session, TABLE, key)?.filter(|it| it.failing == meta.failing);
    let queries = before.map_or(1, |it| it.queries + 1);
    session.commit(vec![put(TABLE, key, &Backoff { failing: meta.failing, queries })], vec![])?;
    Ok(queries.is_power_of_two() || queries.is_multiple_of(MAX_INTERVAL))
}

/// Resets the backoff, so that the next failure is retried at once.
pub(super) fn reset(workspace: &dyn Workspace) -> Result<()> {
    workspace
        .session_tables()?
        .commit(vec![super::delete(TABLE, workspace.root().as_bytes())], vec![])
}

/// The paths from which a walk will reach the failed files again.
pub(super) fn starts(tables: &dyn Tables) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    tables.each_with_prefix(FAILING, b"", |entry| {
        let path = &*String::from_utf8_lossy(&entry.key);
        // Git's index affects the whole working tree.
        let is_git = crate::paths::file_name(path) == ".git";
        paths.push(if is_git { crate::paths::directory(path) } else { path }.to_owned());
        Ok(())
    })?;
    Ok(paths)
}
