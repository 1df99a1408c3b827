//! Copilot CLI: `session-state/SESSION/events.jsonl`, or `session-state/SESSION.jsonl`.

use mortise_sdk::Result;
use serde_json::Value;

use super::{Agent, Place};
use crate::model::{Part, Role, TokenUsage};
use crate::sources::builder::Builder;
use crate::sources::files::{File, Format};
use crate::sources::json::{self, items, string, text};

const OTHER_EVENTS: &str = "abort agent.* assistant.* auto_mode_switch.* capabilities.* command.* \
    commands.* elicitation.* exit_plan_mode.* external_tool.* hook.* human_response.* mcp.* mcp_app.* \
    model.* pending_messages.* permission.* sampling.* sandbox.* session* skill.* subagent.* system.* \
    tool.* tool_search.* ui.* user_input.* workflow.*";
const TOKEN_KEYS: [&str; 5] =
    ["inputTokens", "outputTokens", "reasoningTokens", "cacheReadTokens", "cacheWriteTokens"];

pub static AGENT: Agent = Agent {
    name: "copilot-cli",
    label: "Copilot CLI",
    places: &[&PLACE],
    sources: || vec![FORMAT.at(PLACE.root("session-state"))],
};

static PLACE: Place = Place {
    setting: "copilot_dir",
    description: "The directory of Copilot CLI's data",
    variables: &["COPILOT_HOME"],
    defaults: &["~/.copilot"],
    folders: &["session-state"],
    ..Place::EMPTY
};

static FORMAT: Format = Format {
    patterns: &["*.jsonl", "workspace.yaml"],
    id_of: |file| match file.component(1) {
        "events.jsonl" => Some(file.component(0).to_owned()),
        "" => file.path.strip_suffix(".jsonl").map(str::to_owned),
        _ => None,
    },
    companion,
    read,
    ..Format::USUAL
};

fn companion(path: &str) -> Option<String> {
    Some(format!("{}/workspace.yaml", path.split_once('/')?.0))
}

fn read(file: &File, builder: &mut Builder) -> Result<()> {
    file.lines(builder, |builder, line| event(builder, &line))?;
    let about = companion(file.path).map(|it| file.text_at(&it)).transpose()?.unwrap_or_default();
    let name =
        about.lines().find_map(|it| it.strip_prefix("name: ").or(it.strip_prefix("summary: ")));
    // A name of several lines is the first prompt, which serves as the title anyway.
    let name = name.map(str::trim).filter(|it| !it.starts_with(['|', '>']));
    builder.transcript.header.title = name.unwrap_or_default().trim_matches(['"', '\'']).to_owned();
    Ok(())
}

fn event(builder: &mut Builder, line: &Value) {
    let (data, id, time) = (&line["data"], text(&line["id"]), json::time(&line["timestamp"]));
    let (header, content) = (&mut builder.transcript.header, string(&data["content"]));
    match text(&line["type"]) {
        "session.start" | "session.resume" | "session.context_changed" => {
            let context = if data["context"].is_object() { &data["context"] } else { data };
            header.visit(text(&context["cwd"]));
            header.include_time(time);
            if header.worktree.is_empty() {
                header.worktree = string(&context["gitRoot"]);
            }
        }
        "user.message" => {
            header.lineage.get_or_insert_with(|| format!("{id} {time}"));
            let is_made =
                ["skill", "agent", "system"].iter().any(|it| text(&data["source"]).starts_with(it))
                    || data["isAutopilotContinuation"] == true
                    || line["agentId"].is_string();
            builder.message(
                Role::User,
                id,
                time,
                if is_made { Part::Inserted } else { Part::Text }(content),
            );
        }
        "assistant.message" => {
            builder.message(
                Role::Assistant,
                id,
                time,
                Part::Reasoning(string(&data["reasoningText"])),
            );
            builder.add(Part::Text(content));
            for call in items(&data["toolRequests"]) {
                builder.call(text(&call["toolCallId"]), text(&call["name"]), &call["arguments"]);
            }
        }
        "tool.execution_complete" => {
            let output =
                json::text_of([&data["result"], &data["error"]].into_iter().cloned().collect());
            builder.finish_call(text(&data["toolCallId"]), data["success"] == false, output);
            if let Some(call) = builder.call_with_id(text(&data["toolCallId"])) {
                call.writes.extend(items(&data["fileEdits"]).iter().map(|it| string(&it["path"])));
            }
        }
        "session.compaction_complete" => {
            builder.message(
                Role::Assistant,
                id,
                time,
                Part::Aside(string(&data["summaryContent"])),
            );
        }
        "session.usage_record" => header.tokens += json::tokens(&data["usage"], TOKEN_KEYS),
        // These counts are of the whole session so far.
        "session.shutdown" if data["modelMetrics"].is_object() => {
            header.tokens = TokenUsage::default();
            for (_, model) in data["modelMetrics"].as_object().into_iter().flatten() {
                header.tokens += json::tokens(&model["usage"], TOKEN_KEYS);
            }
        }
        _ => builder.pass_over(&line["type"], OTHER_EVENTS),
    }
}
