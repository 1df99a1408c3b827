//! Gemini CLI: `tmp/PROJECT/chats/session-*.jsonl`, a log of changes to one record. Older versions
//! write that record whole, as `session-*.json`.

use indexmap::IndexMap;
use mortise_sdk::{Result, files};
use serde_json::Value;

use super::{Agent, Place};
use crate::model::{Part, Role};
use crate::sources::builder::Builder;
use crate::sources::files::{File, Format};
use crate::sources::json::{self, items, string, text};

/// A transcript names its session within this many bytes.
const HEAD_BYTES: u32 = 512;
const INJECTED_PREFIXES: [&str; 2] = ["<session_context>", "<hook_context>"];
/// The parts of a prompt from this one on are the files that it names.
pub const ATTACHED_FILES: &str = "--- Content from referenced files ---";

pub static AGENT: Agent = Agent {
    name: "gemini-cli",
    label: "Gemini CLI",
    places: &[&PLACE],
    sources: || vec![FORMAT.at(PLACE.root(".gemini/tmp"))],
};

static PLACE: Place = Place {
    setting: "gemini_home",
    description: "The directory that holds Gemini CLI's .gemini",
    variables: &["GEMINI_CLI_HOME"],
    defaults: &["~"],
    folders: &[".gemini/tmp"],
    ..Place::EMPTY
};

static FORMAT: Format =
    Format { patterns: &["*.jsonl", "session-*.json"], id_of, read, ..Format::USUAL };

fn id_of(file: &File) -> Option<String> {
    (file.component(1) == "chats").then(|| {
        let head = files::read_range(file.root, file.path, 0, HEAD_BYTES).unwrap_or_default();
        let head = mortise_text::decode(&head);
        let named = head.split_once(r#""sessionId""#).and_then(|it| it.1.split('"').nth(1));
        named.unwrap_or(file.stem()).to_owned()
    })
}

#[derive(Default)]
struct Record {
    fields: serde_json::Map<String, Value>,
    messages: IndexMap<String, Value>,
}

impl Record {
    fn apply(&mut self, builder: &mut Builder, mut line: Value) {
        if let Some(id) = line["$rewindTo"].as_str() {
            self.messages.truncate(self.messages.get_index_of(id).unwrap_or(0));
        } else if line["$patch"].is_object() {
            // The rest of a patch only respells a message for the model.
            for id in items(&line["$patch"]["removeIds"]) {
                self.messages.shift_remove(text(id));
            }
        } else if line["$set"].is_object() {
            self.set(json::take(&mut line, "$set"));
        } else if line["id"].is_string() {
            self.messages.insert(string(&line["id"]), line);
        } else if line["sessionId"].is_string() {
            self.set(line);
        } else {
            let first_key = line.as_object().and_then(|it| it.keys().next());
            builder.transcript.skipped.unknown(first_key.map_or("", String::as_str));
        }
    }

    fn set(&mut self, mut fields: Value) {
        if let Value::Array(all) = json::take(&mut fields, "messages") {
            // Compression replaces the list, and what it drops has still been said.
            for message in all {
                self.messages.entry(string(&message["id"])).or_insert(message);
            }
        }
        self.fields.extend(fields.as_object_mut().map(std::mem::take).unwrap_or_default());
    }
}

fn read(file: &File, builder: &mut Builder) -> Result<()> {
    let mut record = Record::default();
    match file.path.ends_with(".jsonl") {
        true => file.lines(builder, |builder, line| record.apply(builder, line))?,
        false => record.set(file.json(builder)?),
    }
    let (header, fields) = (&mut builder.transcript.header, Value::Object(record.fields));
    header.visit(file.text_at(&format!("{}/.project_root", file.component(0)))?.trim());
    items(&fields["directories"]).iter().for_each(|it| header.visit(text(it)));
    header.title = string(&fields["summary"]);
    header.parent = (!file.component(3).is_empty()).then(|| file.component(2).to_owned());
    header.include_time(json::time(&fields["startTime"]));
    record.messages.values().for_each(|it| message(builder, it));
    Ok(())
}

fn message(builder: &mut Builder, message: &Value) {
    let (id, time) = (text(&message["id"]), json::time(&message["timestamp"]));
    match text(&message["type"]) {
        "user" => builder.start(Role::User, id, time),
        "gemini" => builder.start(Role::Assistant, id, time),
        _ => return builder.pass_over(&message["type"], "info error warning"),
    }
    for thought in items(&message["thoughts"]) {
        let both = format!("{}\n{}", text(&thought["subject"]), text(&thought["description"]));
        builder.add(Part::Reasoning(both.trim().to_owned()));
    }
    let content = &message["content"];
    let parts = if content.is_array() { items(content) } else { std::slice::from_ref(content) };
    let mut is_attached = false;
    for part in parts.iter().filter(|it| it["thought"] != true) {
        let said = part.as_str().unwrap_or(text(&part["text"]));
        is_attached |= said.trim_start().starts_with(ATTACHED_FILES);
        if !INJECTED_PREFIXES.iter().any(|it| said.trim_start().starts_with(it)) {
            builder.add(if is_attached { Part::Inserted } else { Part::Text }(said.to_owned()));
        }
    }
    for call in items(&message["toolCalls"]) {
        builder.call("", text(&call["name"]), &call["args"]);
        let results =
            items(&call["result"]).iter().map(|it| it["functionResponse"]["response"].clone());
        if let status @ ("success" | "error" | "cancelled") = text(&call["status"]) {
            builder.finish_call("", status != "success", json::text_of(results.collect()));
        }
    }
    builder.transcript.header.tokens +=
        json::tokens(&message["tokens"], ["input", "output", "thoughts", "cached", ""]);
}
