//! Reads the session rows, which are alike in both layouts of OpenCode's database.

use std::cell::RefCell;

use mortise_sdk::sql::{Database, Rows, Source, Statement};
use mortise_sdk::{Result, values};
use rustc_hash::FxHashMap;

use crate::database::{Scan, hash, query};
use crate::model::{Header, TokenUsage};
use crate::sources::SessionRef;

/// Larger rows are skipped, since the host fails a whole query over one value of twice this size.
pub const MAX_ROW_BYTES: usize = 32 << 20;

const TOTALS: [&str; 6] = [
    "cost",
    "tokens_input",
    "tokens_output",
    "tokens_reasoning",
    "tokens_cache_read",
    "tokens_cache_write",
];

pub struct SourceDatabase {
    pub path: String,
    pub change_token: String,
    pub database: Database,
    tables: Vec<String>,
    /// The query for a session's header, by its table.
    header_queries: RefCell<FxHashMap<&'static str, String>>,
}

impl SourceDatabase {
    pub fn new(source: &Source) -> Result<Self> {
        let Source { path, change_token } = source.clone();
        let database = Database::open_source(&path)?;
        let mut names =
            query(&database, "SELECT name FROM sqlite_master WHERE type = 'table'", values![])?;
        let tables = names.rows().map(|mut row| row.text()).collect();
        Ok(Self { path, change_token, database, tables, header_queries: RefCell::default() })
    }

    pub fn has(&self, tables: &[&str]) -> bool {
        tables.iter().all(|wanted| self.tables.iter().any(|table| table == wanted))
    }

    /// Lists the sessions. Renaming or moving one does not change its time, so the stamp also
    /// covers its title and directory.
    pub fn list(&self, table: &str, condition: &str) -> Result<Vec<SessionRef>> {
        let text = format!(
            "SELECT rowid, id, time_updated, title, directory, parent_id, project_id FROM {table} \
             WHERE {condition} AND rowid > ? ORDER BY rowid"
        );
        let mut listed = Vec::new();
        Scan::new(text, values![]).run(&self.database, |_, mut row| {
            let (id, updated) = (row.text(), row.integer());
            let stamp = hash(&(table, updated, row.text(), row.text(), row.text(), row.text()));
            listed.push(SessionRef { id, path: String::new(), stamp, updated });
            Ok(())
        })?;
        Ok(listed)
    }

    pub fn header_query(&self, table: &'static str, id: &str) -> Result<Statement> {
        let mut queries = self.header_queries.borrow_mut();
        if !queries.contains_key(table) {
            let columns =
                query(&self.database, &format!("SELECT * FROM {table} LIMIT 0"), values![])?
                    .columns;
            let has_totals =
                TOTALS.iter().all(|total| columns.iter().any(|column| column == total));
            let totals = if has_totals { TOTALS.join(", ") } else { "0".to_owned() };
            let worktree = match self.has(&["project"]) {
                true => "(SELECT worktree FROM project WHERE project.id = project_id)",
                false => "''",
            };
            let text = format!(
                "SELECT parent_id, title, directory, {worktree}, time_created, time_updated, {totals} FROM {table} WHERE id = ?"
            );
            queries.insert(table, text);
        }
        Ok(Statement::new(&queries[table], values![id]))
    }
}

pub fn header(mut rows: Rows) -> Option<Header> {
    let mut row = rows.rows().next()?;
    let mut header = Header {
        parent: Some(row.text()).filter(|parent| !parent.is_empty()),
        title: row.text(),
        directory: row.text(),
        worktree: super::shapes::git_worktree(row.text()),
        created: row.integer(),
        updated: row.integer(),
        cost: row.real(),
        ..Header::default()
    };
    let [input, output, reasoning, cache_read, cache_write] =
        [(); 5].map(|()| row.integer().max(0) as u64);
    header.tokens = TokenUsage { input, output, reasoning, cache_read, cache_write };
    Some(header)
}
