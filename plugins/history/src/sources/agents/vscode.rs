//! VS Code's chat: `workspaceStorage/HASH/chatSessions/SESSION.jsonl`, a log of changes to one
//! record. Older versions write that record whole, as `SESSION.json`.

use mortise_sdk::Result;
use serde_json::{Value, json};

use super::{Agent, Place};
use crate::model::{Part, Role};
use crate::sources::builder::Builder;
use crate::sources::files::{File, Format, subdirectories};
use crate::sources::json::{self, items, string, text};
use crate::text::paths;

const FOLDERS: [&str; 2] = ["workspaceStorage", "globalStorage/emptyWindowChatSessions"];
const CHATS: &str = "chatSessions";
/// The kinds of a reply's parts that only the window shows.
const OTHER_PARTS: &str = "clearToPreviousToolInvocation codeblockUri command confirmation \
    disabledClaudeHooks elicitation* extensions hook mcpServers* multiDiffData notebookEditGroup \
    prepareToolInvocation progress* pullRequest questionCarousel treeData undoStop warning workspaceEdit";

pub static AGENT: Agent = Agent {
    name: "vscode",
    label: "VS Code",
    places: &[&PLACE],
    sources: || vec![IN_WORKSPACES.at(PLACE.root(FOLDERS[0])), OTHERS.at(PLACE.root(FOLDERS[1]))],
};

static PLACE: Place = Place {
    setting: "vscode_dir",
    description: "The directory `User` of VS Code",
    defaults: &[
        "~/.config/Code/User",
        "~/Library/Application Support/Code/User",
        "$APPDATA/Code/User",
    ],
    folders: &FOLDERS,
    is_watched: |path| !path.contains('/') || path.contains(CHATS),
    ..Place::EMPTY
};

static OTHERS: Format = Format { patterns: &["*.json", "*.jsonl"], read, ..Format::USUAL };
static IN_WORKSPACES: Format = Format { starts: |root| subdirectories(root, CHATS), ..OTHERS };

/// Applies one line of the log. Returns `None` if it does not fit the record.
fn apply(record: &mut Value, mut line: Value) -> Option<()> {
    let value = json::take(&mut line, "v");
    let place = items(&line["k"]).iter().try_fold(record, |outer, key| match key.as_u64() {
        Some(index) => outer.get_mut(index as usize),
        None => Some(outer.as_object_mut()?.entry(text(key)).or_insert(Value::Null)),
    })?;
    match line["kind"].as_u64()? {
        0 | 1 | 3 => *place = value,
        2 => {
            let mut all = place.as_array_mut().map(std::mem::take).unwrap_or_default();
            all.truncate(line["i"].as_u64().map_or(usize::MAX, |it| it as usize));
            all.extend_from_slice(items(&value));
            *place = all.into();
        }
        _ => return None,
    }
    Some(())
}

fn read(file: &File, builder: &mut Builder) -> Result<()> {
    let mut record = Value::Null;
    match file.path.ends_with(".jsonl") {
        true => file.lines(builder, |builder, line| {
            builder.transcript.skipped.count += u32::from(apply(&mut record, line).is_none());
        })?,
        false => record = file.json(builder)?,
    }
    // The editor saves a session for each chat that was only opened.
    if items(&record["requests"]).is_empty() {
        return Ok(());
    }
    let header = &mut builder.transcript.header;
    if file.component(1) == CHATS {
        let workspace = file.json_at(&format!("{}/workspace.json", file.component(0)))?;
        header.visit(&paths::of_url(text(&workspace["folder"])));
    }
    header.visit(&paths::of_url(text(&record["workingDirectory"])));
    header.title = string(&record["customTitle"]);
    header.include_time(json::time(&record["creationDate"]));
    items(&record["requests"]).iter().for_each(|it| request(builder, it));
    Ok(())
}

fn request(builder: &mut Builder, request: &Value) {
    let (id, time) = (text(&request["requestId"]), json::time(&request["timestamp"]));
    let part = if request["isSystemInitiated"] == true { Part::Inserted } else { Part::Text };
    builder.message(Role::User, id, time, part(json::text_of(request["message"].clone())));
    builder.transcript.header.tokens +=
        json::tokens(request, ["promptTokens", "completionTokens", "", "", ""]);
    builder.start(Role::Assistant, text(&request["responseId"]), time);
    // One passage of a reply is stored in pieces, with references to files between them.
    let mut said = String::new();
    for part in items(&request["response"]) {
        match text(&part["kind"]) {
            "" => said += text(&part["value"]),
            "markdownContent" | "markdownVuln" => said += text(&part["content"]["value"]),
            "inlineReference" => {
                let target = &part["inlineReference"];
                let names =
                    [&part["name"], &target["name"], &target["path"], &target["uri"]["path"]];
                said += names.into_iter().find_map(Value::as_str).unwrap_or_default();
            }
            _ => {
                builder.add(Part::Text(std::mem::take(&mut said)));
                other_part(builder, part);
            }
        }
    }
    builder.add(Part::Text(said));
}

fn other_part(builder: &mut Builder, part: &Value) {
    match text(&part["kind"]) {
        "thinking" => builder.add(Part::Reasoning(json::text_of(part["value"].clone()))),
        "textEditGroup" => {
            let path = paths::of_url(&format!("file://{}", text(&part["uri"]["path"])));
            builder.add(Part::Patch(vec![path]));
        }
        "toolInvocationSerialized" => {
            let (id, data) = (text(&part["toolCallId"]), &part["toolSpecificData"]);
            let message = &part["invocationMessage"];
            let about = message.as_str().or(message["value"].as_str());
            if builder.call_with_id(id).is_none() {
                let input = json!({"command": data["commandLine"]["original"], "about": about});
                builder.call(id, text(&part["toolId"]), &input);
            }
            let has_failed = part["resultDetails"]["isError"] == true;
            builder.finish_call(id, has_failed, string(&data["terminalCommandOutput"]["text"]));
        }
        _ => builder.pass_over(&part["kind"], OTHER_PARTS),
    }
}
