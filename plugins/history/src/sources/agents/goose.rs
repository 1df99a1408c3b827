//! Goose: the tables `sessions` and `messages` of `sessions/sessions.db`.

use mortise_sdk::sql::{Database, Value as Cell};
use mortise_sdk::{Result, values};
use serde_json::Value;

use super::{Agent, Place};
use crate::database::{Scan, hash, query};
use crate::model::{Part, Role, Transcript};
use crate::sources::builder::Builder;
use crate::sources::json::{self, items, string, text};
use crate::sources::{ListContext, ReadMode, SessionRef, Source, locations};

const OTHER_BLOCKS: &str = "actionRequired conversationCompacted document error frontendToolRequest \
    image redactedThinking systemNotification toolConfirmationRequest";
const TOKEN_KEYS: [&str; 5] = [
    "accumulated_input_tokens",
    "accumulated_output_tokens",
    "",
    "accumulated_cache_read_tokens",
    "accumulated_cache_write_tokens",
];

pub static AGENT: Agent = Agent {
    name: "goose",
    label: "Goose",
    places: &[&PLACE],
    sources: || {
        locations::open_databases(&AGENT, |path, database| Box::new(Sessions { path, database }))
    },
};

static PLACE: Place = Place {
    setting: "goose_dir",
    description: "The directory of Goose's data",
    defaults: &[
        "$GOOSE_PATH_ROOT/data",
        "$XDG_DATA_HOME/goose",
        "~/.local/share/goose",
        "$APPDATA/Block/goose/data",
    ],
    database: Some(("sessions/sessions.db", &["messages", "sessions"])),
    ..Place::EMPTY
};

struct Sessions {
    path: String,
    database: Database,
}

impl Sessions {
    /// The rows of a query as objects, since older databases lack some columns.
    fn rows(&self, text: &str, id: &str) -> Result<Vec<Value>> {
        let scan = Scan::new(text, values![id]);
        let first = query(&self.database, text, scan.start().parameters)?;
        let (names, mut rows) = (first.columns.clone(), Vec::new());
        scan.finish(&self.database, first, |_, mut row| {
            let cell = |name: &String| {
                let value = match row.value() {
                    Cell::Integer(it) => it.into(),
                    Cell::Real(it) => it.into(),
                    Cell::Text(it) => it.into(),
                    Cell::Null | Cell::Blob(_) => Value::Null,
                };
                (name.clone(), value)
            };
            rows.push(names[1..].iter().map(cell).collect());
            Ok(())
        })?;
        Ok(rows)
    }
}

impl Source for Sessions {
    fn key(&self) -> String {
        self.path.clone()
    }

    fn list(&self, _: &mut ListContext) -> Result<Vec<SessionRef>> {
        let text = "SELECT rowid, *, (SELECT count(*) || ' ' || ifnull(max(rowid), 0) FROM messages \
                    WHERE session_id = sessions.id) AS written FROM sessions WHERE id != ? AND rowid > ? ORDER BY rowid";
        let listed = |row: &Value| SessionRef {
            id: string(&row["id"]),
            path: String::new(),
            stamp: hash(&row.to_string()),
            updated: json::time(&row["updated_at"]),
        };
        Ok(self.rows(text, "")?.iter().map(listed).collect())
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let about = "SELECT rowid, * FROM sessions WHERE id = ? AND rowid > ? ORDER BY rowid";
        let Some(about) = self.rows(about, &session.id)?.pop() else { return Ok(None) };
        let mut builder = Builder::default();
        let header = &mut builder.transcript.header;
        let names = [&about["name"], &about["description"]].map(string);
        header.title = names.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        header.visit(text(&about["working_dir"]));
        header.parent = about["parent_session_id"].as_str().map(str::to_owned);
        header.cost = about["accumulated_cost"].as_f64().unwrap_or_default();
        header.tokens = json::tokens(&about, TOKEN_KEYS);
        header.include_time(json::time(&about["created_at"]));
        let messages =
            "SELECT rowid, * FROM messages WHERE session_id = ? AND rowid > ? ORDER BY rowid";
        self.rows(messages, &session.id)?.iter().for_each(|row| message(&mut builder, row));
        Ok(Some(builder.transcript))
    }
}

fn message(builder: &mut Builder, row: &Value) {
    let role = if row["role"] == "user" { Role::User } else { Role::Assistant };
    builder.start(role, text(&row["message_id"]), json::time(&row["created_timestamp"]));
    let is_hidden = json::nested(&row["metadata_json"])["userVisible"] == false;
    let blocks = json::nested(&row["content_json"]);
    builder.transcript.skipped.count += u32::from(!blocks.is_array());
    for block in items(&blocks) {
        let (id, said) = (text(&block["id"]), string(&block["text"]));
        match text(&block["type"]) {
            "text" => builder.add(if is_hidden { Part::Inserted } else { Part::Text }(said)),
            "thinking" | "reasoning" => {
                builder.add(Part::Reasoning(said + text(&block["thinking"])))
            }
            "toolRequest" => {
                let call = &block["toolCall"]["value"];
                builder.call(id, text(&call["name"]), &call["arguments"]);
            }
            "toolResponse" => {
                let result = &block["toolResult"];
                let has_failed = result["status"] == "error" || result["value"]["isError"] == true;
                let both = [&result["value"], &result["error"]].into_iter().cloned();
                builder.finish_call(id, has_failed, json::text_of(both.collect()));
            }
            _ => builder.pass_over(&block["type"], OTHER_BLOCKS),
        }
    }
}
