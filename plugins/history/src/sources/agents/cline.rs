//! Cline: `sessions/SESSION/SESSION.messages.json`, and the extension's `tasks/TASK/ui_messages.json`.

use mortise_sdk::Result;
use serde_json::{Value, json};

use super::{Agent, Place};
use crate::model::{Part, Role};
use crate::sources::builder::{Builder, tagged};
use crate::sources::files::{File, Format, entry_in_list};
use crate::sources::json::{self, items, string, text};

const TASK_LIST: &str = "state/taskHistory.json";
const MESSAGES: &str = ".messages.json";
/// The kinds of a task's message that hold only the extension's state.
const OTHER_MESSAGES: &str = "act_mode_respond api_req_* auto_approval_max_req_reached browser_* \
    checkpoint_created clineignore_error command_permission_denied condense conditional_rules_applied \
    deleted_api_reqs diff_error error* generate_explanation hook* info load_mcp_documentation mcp_* \
    mistake_limit_reached new_task report_bug resume_* shell_integration_* subagent* summarize_task \
    task_progress use_mcp_server use_subagents user_feedback_diff";

pub static AGENT: Agent = Agent {
    name: "cline",
    label: "Cline",
    places: &[&PLACE, &EXTENSION],
    sources: || {
        let tasks = |place: &Place| TASKS.at(place.root("tasks"));
        vec![SESSIONS.at(PLACE.root("sessions")), tasks(&PLACE), tasks(&EXTENSION)]
    },
};

static PLACE: Place = Place {
    setting: "cline_dir",
    description: "The directory of Cline's data",
    variables: &["CLINE_DATA_DIR"],
    defaults: &["$CLINE_DIR/data", "~/.cline/data"],
    folders: &["sessions", "tasks"],
    files: &[TASK_LIST],
    ..Place::EMPTY
};

static EXTENSION: Place = Place {
    setting: "cline_extension_dir",
    description: "The directory of the data of Cline's editor extension",
    defaults: &[
        "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev",
        "~/.vscode-server/data/User/globalStorage/saoudrizwan.claude-dev",
        "~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev",
        "$APPDATA/Code/User/globalStorage/saoudrizwan.claude-dev",
    ],
    folders: &["tasks"],
    files: &[TASK_LIST],
    ..Place::EMPTY
};

static SESSIONS: Format = Format {
    patterns: &["*.json"],
    id_of: |file| file.component(1).strip_suffix(MESSAGES).map(str::to_owned),
    companion: |path| path.split_once('/').map(|(id, _)| format!("{id}/{id}.json")),
    read: read_session,
    ..Format::USUAL
};

static TASKS: Format = Format {
    patterns: &["ui_messages.json"],
    id_of: |file| Some(file.component(0).to_owned()),
    read: read_task,
    ..Format::USUAL
};

fn read_session(file: &File, builder: &mut Builder) -> Result<()> {
    let (root, header) = (file.component(0), &mut builder.transcript.header);
    let about = file.json_at(&format!("{root}/{root}.json"))?;
    header.visit(text(&about["cwd"]));
    if file.component(1).strip_suffix(MESSAGES) == Some(root) {
        let metadata = &about["metadata"];
        header.title = string(&metadata["title"]);
        header.forked_from = metadata["fork"]["forkedFromSessionId"].as_str().map(str::to_owned);
    } else {
        header.parent = Some(root.to_owned());
    }
    for message in items(&file.json(builder)?["messages"]) {
        let (metrics, header) = (&message["metrics"], &mut builder.transcript.header);
        let keys = ["inputTokens", "outputTokens", "", "cacheReadTokens", "cacheWriteTokens"];
        header.tokens += json::tokens(metrics, keys);
        header.cost += metrics["cost"].as_f64().unwrap_or_default();
        let role = if message["role"] == "user" { Role::User } else { Role::Assistant };
        builder.start(role, text(&message["id"]), json::time(&message["ts"]));
        builder.blocks(&message["content"], |said| match tagged(said, "user_input") {
            _ if role == Role::Assistant => Part::Text(said.to_owned()),
            Some(typed) => Part::Text(typed.to_owned()),
            None if said.starts_with(['<', '[']) => Part::Inserted(said.to_owned()),
            None => Part::Text(said.to_owned()),
        });
    }
    Ok(())
}

fn read_task(file: &File, builder: &mut Builder) -> Result<()> {
    let list = format!("{}{TASK_LIST}", file.root.trim_end_matches("tasks"));
    let (task, header) =
        (&entry_in_list(&list, "", "id", file.component(0)), &mut builder.transcript.header);
    header.visit(text(&task["cwdOnTaskInitialization"]));
    header.cost = task["totalCost"].as_f64().unwrap_or_default();
    header.tokens = json::tokens(task, ["tokensIn", "tokensOut", "", "", "cacheWrites"]);
    header.tokens.cache_read = task["cacheReads"].as_u64().unwrap_or_default();
    for (position, message) in items(&file.json(builder)?).iter().enumerate() {
        task_message(builder, message, position == 0);
    }
    Ok(())
}

fn task_message(builder: &mut Builder, message: &Value, is_first: bool) {
    let (kind, said) = (&message[text(&message["type"])], string(&message["text"]));
    let (time, fields) = (json::time(&message["ts"]), json::nested(&message["text"]));
    builder.start(Role::Assistant, "", time);
    match text(kind) {
        _ if is_first => builder.message(Role::User, "", time, Part::Text(said)),
        "task" | "user_feedback" => builder.message(Role::User, "", time, Part::Text(said)),
        "text" | "completion_result" => builder.add(Part::Text(said)),
        "followup" | "plan_mode_respond" => {
            let inner = fields["question"].as_str().or(fields["response"].as_str());
            builder.add(Part::Text(inner.map_or(said, str::to_owned)));
        }
        "reasoning" => builder.add(Part::Reasoning(said)),
        "command" => builder.finished_call(
            "execute_command",
            &json!({"command": said}),
            false,
            String::new(),
        ),
        "command_output" => builder.call_with_id("").into_iter().for_each(|it| it.output += &said),
        "tool" => {
            let name = match text(&fields["tool"]) {
                "editedExistingFile" | "fileDeleted" => "replace_in_file",
                "newFileCreated" => "write_to_file",
                name => name,
            };
            builder.finished_call(name, &fields, false, String::new());
        }
        _ => builder.pass_over(kind, OTHER_MESSAGES),
    }
}
