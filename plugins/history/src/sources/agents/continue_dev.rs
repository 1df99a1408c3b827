//! Continue: `sessions/SESSION.json`. Its messages have no times.

use mortise_sdk::Result;
use serde_json::Value;

use super::{Agent, Place};
use crate::model::{Part, Role};
use crate::sources::builder::Builder;
use crate::sources::files::{File, Format, entry_in_list};
use crate::sources::json::{self, items, string, text};
use crate::text::paths;

const LIST: &str = "sessions.json";
const DEFAULT_TITLES: [&str; 2] = ["Untitled Session", "New Session"];

pub static AGENT: Agent = Agent {
    name: "continue",
    label: "Continue",
    places: &[&PLACE],
    sources: || vec![FORMAT.at(PLACE.root("sessions"))],
};

static PLACE: Place = Place {
    setting: "continue_dir",
    description: "The directory of Continue's data",
    variables: &["CONTINUE_GLOBAL_DIR"],
    defaults: &["~/.continue"],
    folders: &["sessions"],
    ..Place::EMPTY
};

static FORMAT: Format = Format {
    patterns: &["*.json"],
    id_of: |file| (file.path != LIST).then(|| file.stem().to_owned()),
    read,
    ..Format::USUAL
};

fn read(file: &File, builder: &mut Builder) -> Result<()> {
    let session = file.json(builder)?;
    for item in items(&session["history"]) {
        add(builder, item);
    }
    let (header, usage) = (&mut builder.transcript.header, &session["usage"]);
    header.visit(&paths::of_url(text(&session["workspaceDirectory"])));
    let title = Some(text(&session["title"])).filter(|it| !DEFAULT_TITLES.contains(it));
    header.title = title.unwrap_or_default().to_owned();
    header.cost = usage["totalCost"].as_f64().unwrap_or_default();
    header.tokens = json::tokens(usage, ["promptTokens", "completionTokens", "", "", ""]);
    let listed = entry_in_list(file.root, LIST, "sessionId", file.stem());
    header.include_time(json::time(&listed["dateCreated"]));
    Ok(())
}

fn add(builder: &mut Builder, item: &Value) {
    let message = &item["message"];
    let said = json::text_of(message["content"].clone());
    match text(&message["role"]) {
        "user" => builder.message(Role::User, "", 0, Part::Text(said)),
        "thinking" => builder.message(Role::Assistant, "", 0, Part::Reasoning(said)),
        "assistant" => {
            builder.message(
                Role::Assistant,
                "",
                0,
                Part::Reasoning(string(&item["reasoning"]["text"])),
            );
            builder.add(Part::Text(said));
        }
        _ => return builder.pass_over(&message["role"], "system tool"),
    }
    let attached = items(&item["contextItems"]).iter();
    attached.for_each(|it| builder.add(Part::Inserted(string(&it["content"]))));
    for state in items(&item["toolCallStates"]) {
        let function = &state["toolCall"]["function"];
        builder.call("", text(&function["name"]), &json::nested(&function["arguments"]));
        if let status @ ("done" | "errored" | "canceled") = text(&state["status"]) {
            builder.finish_call("", status != "done", json::text_of(state["output"].clone()));
        }
    }
    builder.add(Part::Aside(string(&item["conversationSummary"])));
}
