//! Cursor: the editor's `state.vscdb`, and `projects/SLUG/agent-transcripts/` for its command line.

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};
use serde_json::Value;

use super::{Agent, Place};
use crate::database::{Scan, hash, query};
use crate::model::{Part, Role, Transcript};
use crate::sources::builder::{Builder, tagged};
use crate::sources::files::{File, Format, subdirectories};
use crate::sources::json::{self, items, string, text};
use crate::sources::{ListContext, ReadMode, SessionRef, Source, locations};
use crate::text::paths;

const TRANSCRIPTS: &str = "agent-transcripts";
const COMPOSER: &str = "composerData:";

pub static AGENT: Agent = Agent {
    name: "cursor",
    label: "Cursor",
    places: &[&PLACE, &EDITOR],
    sources: || {
        let mut all =
            locations::open_databases(&AGENT, |path, database| Box::new(Chats { path, database }));
        all.push(FORMAT.at(PLACE.root("projects")));
        all
    },
};

static PLACE: Place = Place {
    setting: "cursor_dir",
    description: "The directory of Cursor's transcripts",
    defaults: &["~/.cursor"],
    folders: &["projects"],
    is_watched: |path| !path.contains('/') || path.contains(TRANSCRIPTS),
    ..Place::EMPTY
};

static EDITOR: Place = Place {
    setting: "cursor_editor_dir",
    description: "The directory `User` of Cursor's editor",
    defaults: &[
        "~/.config/Cursor/User",
        "~/Library/Application Support/Cursor/User",
        "$APPDATA/Cursor/User",
    ],
    // The file's other table has the login's tokens.
    database: Some(("globalStorage/state.vscdb", &["cursorDiskKV"])),
    ..Place::EMPTY
};

static FORMAT: Format = Format {
    starts: |root| subdirectories(root, TRANSCRIPTS),
    read: read_transcript,
    ..Format::USUAL
};

fn read_transcript(file: &File, builder: &mut Builder) -> Result<()> {
    file.lines(builder, |builder, line| {
        let role = match text(&line["role"]) {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            _ => return builder.pass_over(&line["type"], "turn_ended"),
        };
        builder.start(role, "", 0);
        builder.blocks(&line["message"]["content"], |said| match tagged(said, "user_query") {
            Some(typed) => Part::Text(typed.to_owned()),
            None if role == Role::User && said.starts_with('<') => Part::Inserted(said.to_owned()),
            None => Part::Text(said.replace("[REDACTED]", "").trim().to_owned()),
        });
    })?;
    let Transcript { header, messages, .. } = &mut builder.transcript;
    header.parent = (file.component(3) == "subagents").then(|| file.component(2).to_owned());
    for call in messages.iter_mut().flat_map(|it| &mut it.parts).filter_map(Part::call_mut) {
        // No outcome is recorded.
        call.finish(crate::model::COMPLETED, String::new());
        let mut found = call.input.lines().filter_map(|it| start_named_by(it, file.component(0)));
        found.next().into_iter().for_each(|it| header.visit(it));
    }
    Ok(())
}

/// The start of an absolute path that a project's slug stands for. The slug alone cannot tell.
fn start_named_by<'p>(path: &'p str, slug: &str) -> Option<&'p str> {
    let plain = |it: &str| it.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    let ends = path.match_indices(['/', '\\']).map(|it| it.0).chain([path.len()]);
    let mut starts = ends.take_while(|_| paths::is_absolute(path)).map(|end| &path[..end]);
    starts.find(|start| start.len() <= 2 * slug.len() && plain(start) == plain(slug))
}

struct Chats {
    path: String,
    database: Database,
}

impl Source for Chats {
    fn key(&self) -> String {
        self.path.clone()
    }

    fn list(&self, _: &mut ListContext) -> Result<Vec<SessionRef>> {
        // A changed row replaces the old one, and so has a new rowid.
        let text = "SELECT rowid, key, octet_length(value), (SELECT max(rowid) FROM cursorDiskKV AS bubble \
            WHERE bubble.key BETWEEN 'bubbleId:' || substr(chat.key, 14) || ':' AND 'bubbleId:' || substr(chat.key, 14) || ';') \
            FROM cursorDiskKV AS chat WHERE key BETWEEN 'composerData:' AND 'composerData;' AND +rowid > ? ORDER BY +rowid";
        let mut listed = Vec::new();
        Scan::new(text, values![]).run(&self.database, |rowid, mut row| {
            let id = row.text().replace(COMPOSER, "");
            let stamp = hash(&(rowid, row.integer(), row.integer()));
            // This copy has more than a transcript of the same session, so it counts as the later.
            listed.push(SessionRef { id, path: String::new(), stamp, updated: i64::MAX });
            Ok(())
        })?;
        Ok(listed)
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let value_of = |key: String| -> Result<Option<Value>> {
            let text = "SELECT CAST(value AS TEXT) FROM cursorDiskKV WHERE key = ?";
            let mut rows = query(&self.database, text, values![key])?;
            Ok(rows.rows().next().map(|mut row| json::parse(&row.text()).unwrap_or_default()))
        };
        let Some(chat) = value_of(format!("{COMPOSER}{}", session.id))? else { return Ok(None) };
        let mut builder = Builder::default();
        builder.transcript.header.include_time(json::time(&chat["createdAt"]));
        items(&chat["conversation"]).iter().for_each(|it| bubble(&mut builder, it));
        for listed in items(&chat["fullConversationHeadersOnly"]) {
            let key = format!("bubbleId:{}:{}", session.id, text(&listed["bubbleId"]));
            value_of(key)?.into_iter().for_each(|it| bubble(&mut builder, &it));
        }
        let Transcript { header, messages, .. } = &mut builder.transcript;
        if !messages.is_empty() {
            header.title = string(&chat["name"]);
            header.visit(text(&chat["workspaceIdentifier"]["uri"]["fsPath"]));
            header.parent = chat["subagentInfo"]["parentComposerId"].as_str().map(str::to_owned);
            header.include_time(json::time(&chat["lastUpdatedAt"]));
        }
        Ok(Some(builder.transcript))
    }
}

fn bubble(builder: &mut Builder, bubble: &Value) {
    let role = match bubble["type"].as_u64() {
        Some(1) => Role::User,
        Some(2) => Role::Assistant,
        _ => return builder.transcript.skipped.unknown(&format!("bubble-{}", bubble["type"])),
    };
    let (id, time) = (text(&bubble["bubbleId"]), json::time(&bubble["createdAt"]));
    builder.message(role, id, time, Part::Reasoning(string(&bubble["thinking"]["text"])));
    builder.add(Part::Text(string(&bubble["text"])));
    let (call, header) = (&bubble["toolFormerData"], &mut builder.transcript.header);
    items(&bubble["workspaceUris"]).iter().for_each(|it| header.visit(&paths::of_url(text(it))));
    if let Some(name) = call["name"].as_str() {
        let input = [&call["params"], &call["rawArgs"]].map(json::nested);
        let input = input.into_iter().find(Value::is_object).unwrap_or_default();
        let output = json::text_of(json::nested(&call["result"]));
        builder.finished_call(name, &input, call["status"] != "completed", output);
    }
}
