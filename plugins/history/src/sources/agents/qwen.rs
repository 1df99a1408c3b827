//! Qwen Code: `projects/SLUG/chats/SESSION.jsonl`, with subagents under `subagents/SESSION/`.

use mortise_sdk::Result;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::gemini::ATTACHED_FILES;
use super::{Agent, Place};
use crate::model::{Part, Role};
use crate::sources::builder::Builder;
use crate::sources::files::{File, Format};
use crate::sources::json::{self, items, string, text};

const TOKEN_KEYS: [&str; 5] = [
    "promptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "cachedContentTokenCount",
    "",
];

pub static AGENT: Agent = Agent {
    name: "qwen-code",
    label: "Qwen Code",
    places: &[&PLACE],
    sources: || vec![FORMAT.at(PLACE.root("projects"))],
};

static PLACE: Place = Place {
    setting: "qwen_dir",
    description: "The directory of Qwen Code's data",
    variables: &["QWEN_RUNTIME_DIR", "QWEN_HOME"],
    defaults: &["~/.qwen"],
    folders: &["projects"],
    ..Place::EMPTY
};

static FORMAT: Format = Format {
    id_of: |file| {
        matches!(file.component(1), "chats" | "subagents").then(|| file.stem().to_owned())
    },
    read,
    ..Format::USUAL
};

fn read(file: &File, builder: &mut Builder) -> Result<()> {
    let (mut kept, mut positions) = (Vec::<Value>::new(), FxHashMap::default());
    file.lines(builder, |builder, line| {
        let header = &mut builder.transcript.header;
        match text(&line["subtype"]) {
            "custom_title" => header.title = string(&line["systemPayload"]["customTitle"]),
            "rewind" => {
                kept.truncate(positions.get(text(&line["parentUuid"])).map_or(0, |at| at + 1))
            }
            _ => {}
        }
        positions.insert(string(&line["uuid"]), kept.len());
        kept.push(line);
    })?;
    kept.iter().for_each(|line| record(builder, line));
    if file.component(1) == "subagents" {
        builder.transcript.header.parent = Some(file.component(2).to_owned());
    }
    Ok(())
}

fn record(builder: &mut Builder, line: &Value) {
    let (header, time) = (&mut builder.transcript.header, json::time(&line["timestamp"]));
    header.visit(text(&line["cwd"]));
    header.tokens += json::tokens(&line["usageMetadata"], TOKEN_KEYS);
    if let Some(original) = line["forkedFrom"]["sessionId"].as_str() {
        header.forked_from = Some(original.to_owned());
    }
    let role = match text(&line["type"]) {
        "user" | "tool_result" => Role::User,
        "assistant" => Role::Assistant,
        _ => return builder.pass_over(&line["type"], "system"),
    };
    builder.start(role, text(&line["uuid"]), time);
    let mut is_inserted = role == Role::User
        && (line["provenance"].as_str().is_some_and(|it| it != "real_user")
            || matches!(text(&line["subtype"]), "notification" | "cron"));
    for part in items(&line["message"]["parts"]) {
        let (call, result, said) =
            (&part["functionCall"], &part["functionResponse"], text(&part["text"]));
        is_inserted |= said.trim_start().starts_with(ATTACHED_FILES);
        if call.is_object() {
            builder.call(text(&call["id"]), text(&call["name"]), &call["args"]);
        } else if result.is_object() {
            let has_failed = !result["response"]["error"].is_null();
            builder.finish_call(
                text(&result["id"]),
                has_failed,
                json::text_of(result["response"].clone()),
            );
        } else if part["thought"] == true {
            builder.add(Part::Reasoning(said.to_owned()));
        } else if !said.starts_with("<qwen:") && !said.starts_with("<system-reminder>") {
            builder.add(if is_inserted { Part::Inserted } else { Part::Text }(said.to_owned()));
        }
    }
}
