//! The history plugin, on recorded samples and on databases that the tests write.

mod agents;
mod answers;
mod archive;
mod bad_input;
mod live;
mod privacy;
mod samples;
mod transcripts;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::support::{Client, Era, Sandbox};

const OPENCODE: &str = ".local/share/opencode";
const DATABASE: &str = ".local/share/opencode/opencode.db";

/// OpenCode 1.x at work: it has its database open, in WAL mode.
struct OpenCode(Connection);

impl OpenCode {
    fn start(sandbox: &Sandbox, path: &str) -> Self {
        let database = Connection::open(sandbox.write(path, "")).unwrap();
        database
            .execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
                 CREATE TABLE session (id text PRIMARY KEY, project_id, parent_id, directory, title, time_created, time_updated);
                 CREATE TABLE message (id text PRIMARY KEY, session_id REFERENCES session ON DELETE CASCADE, time_created, time_updated, data);
                 CREATE TABLE part (id text PRIMARY KEY, message_id REFERENCES message ON DELETE CASCADE, session_id, time_created, time_updated, data);
                 CREATE INDEX message_session ON message (session_id); CREATE INDEX part_session ON part (session_id);",
            )
            .unwrap();
        Self(database)
    }

    /// A session whose id and title are `name`, with one prompt. Each is a day later than the last.
    fn session(&self, name: &str, prompt: &str) -> &Self {
        let transaction = self.0.unchecked_transaction().unwrap();
        let time = "(SELECT 1767225600000 + 86400000 * count(*) FROM session)";
        self.0
            .execute(
                &format!(
                    "INSERT INTO session VALUES (?1, 'p', NULL, '/dev/app', ?1, {time}, {time})"
                ),
                [name],
            )
            .unwrap();
        self.message(name, "user", json!({"type": "text", "text": prompt}));
        transaction.commit().unwrap();
        self
    }

    /// Its id, and its one part's, is the session's and its place there, such as `a-1`.
    fn message(&self, session: &str, role: &str, part: impl ToString) -> &Self {
        let place: i64 = self
            .0
            .query_row("SELECT count(*) FROM message WHERE session_id = ?", [session], |row| {
                row.get(0)
            })
            .unwrap();
        let (id, data) = (format!("{session}-{place}"), json!({"role": role}).to_string());
        self.0
            .execute(
                "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)",
                params![id, session, place, data],
            )
            .unwrap();
        self.0
            .execute(
                "INSERT INTO part VALUES (?1, ?1, ?2, ?3, ?3, ?4)",
                params![id, session, place, part.to_string()],
            )
            .unwrap();
        self
    }

    fn call(&self, session: &str, tool: &str, input: Value, output: &str) -> &Self {
        let state = json!({"status": "completed", "input": input, "output": output});
        self.message(session, "assistant", json!({"type": "tool", "tool": tool, "state": state}))
    }

    fn run(&self, sql: &str) {
        self.0.execute_batch(sql).unwrap();
    }
}

async fn serve(sandbox: &Sandbox) -> Client {
    sandbox.serve(Era::Modern, &["--only", "history"]).await
}

fn column<'v>(value: &'v Value, list: &str, field: &str) -> Vec<&'v str> {
    value[list].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

impl Client {
    /// Once indexing has finished, which on a busy machine can outlast a search's short wait.
    /// A search covers all projects' tool output, unless it has a `directory`, which may be null.
    async fn settled(&self, tool: &str, mut arguments: Value) -> Value {
        if tool == "search_history" {
            arguments.as_object_mut().unwrap().entry("directory").or_insert("/".into());
        }
        loop {
            let value = self.value(tool, arguments.clone()).await;
            if value["partial"].is_null() {
                return value;
            }
        }
    }

    /// The titles of the results, with `, ` between them.
    async fn titles(&self, tool: &str, arguments: Value) -> String {
        column(&self.settled(tool, arguments).await, "results", "title").join(", ")
    }

    async fn search(&self, query: &str) -> String {
        self.titles("search_history", json!({"query": query})).await
    }
}
