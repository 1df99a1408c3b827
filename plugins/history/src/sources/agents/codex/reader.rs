//! Reads the lines of one of Codex's rollouts.
//!
//! A rollout has the conversation twice. Its `response_item` lines are read, since every version
//! writes them, and its events only for what those lack.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{COMPLETED, Call, FAILED, Message, PENDING, Part, Role, Transcript};
use crate::sources::builder::tagged;
use crate::sources::json::{self, lenient, string, take};
use crate::sources::lines;
use crate::text::paths;
use crate::time::{self, Time};

const INJECTED_PREFIXES: [&str; 7] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<skill>",
    "<subagent_notification>",
    "<user_action>",
];
/// The kinds of line and of item that hold only the client's state, or copies of other lines.
const OTHER_LINES: &str = "dynamic_tools_updated inter_agent_communication* retained_context \
    security_risk_score token_usage_record world_state";
const OTHER_ITEMS: &str = "additional_tools compaction* configuration_update context_compaction \
    ghost_snapshot image_generation_call message other tool_search_*";
/// The tool that runs a script, whose own calls are recorded only as events.
const SCRIPT_TOOL: &str = "exec";
const QUESTION_TOOL: &str = "request_user_input";
const TOKEN_KEYS: [&str; 5] = [
    "input_tokens",
    "output_tokens",
    "reasoning_output_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    #[serde(deserialize_with = "lenient")]
    timestamp: String,
    ordinal: Option<u64>,
    metadata: Value,
    payload: Value,
}

#[derive(Default)]
pub struct Reader {
    pub transcript: Transcript,
    /// The rollout that this one continues, and how many of its bytes count.
    pub base: Option<(String, u64)>,
    has_metadata: bool,
    /// A subagent's lines before this one are its parent's.
    first_own_line: u64,
    /// Whether the next item continues the last message, which is a reply.
    is_replying: bool,
    /// The id of the script that is running.
    script: Option<String>,
    /// The message and part of each call, by its id.
    calls: FxHashMap<String, (usize, usize)>,
}

impl lines::LineHandler for Reader {
    fn line(&mut self, text: &str, span: (u64, u64)) -> bool {
        let Some(Line { kind, timestamp, ordinal, metadata, mut payload }) = json::parse(text)
        else {
            return false;
        };
        let header = &mut self.transcript.header;
        let is_inherited = ordinal.is_some_and(|it| it < self.first_own_line)
            || metadata["inherited_user_message"] == true;
        if is_inherited && header.parent.is_some() {
            return true;
        }
        let time = time::parse(&timestamp).unwrap_or_default();
        header.include_time(time);
        match &*kind {
            "session_meta" => self.metadata(&payload),
            "turn_context" => header.visit(json::text(&payload["cwd"])),
            "response_item" => self.item(payload, time, span),
            "event_msg" => self.event(&payload, time, span),
            "compacted" => {
                let summary = json::text_of(take(&mut payload, "message"));
                if !summary.is_empty() {
                    self.add(Role::Assistant, &payload, Part::Aside(summary), time, span);
                }
            }
            _ => self.transcript.skipped.unless_listed(&kind, OTHER_LINES),
        }
        true
    }
}

impl Reader {
    fn metadata(&mut self, meta: &Value) {
        // A copy of the parent's metadata may follow a session's own.
        if std::mem::replace(&mut self.has_metadata, true) {
            return;
        }
        let header = &mut self.transcript.header;
        header.visit(json::text(&meta["cwd"]));
        if meta["git"].is_object() {
            header.worktree = header.directory.clone();
        }
        let (subagent, base) = (&meta["source"]["subagent"], &meta["history_base"]);
        let parents = [&meta["parent_thread_id"], &subagent["thread_spawn"]["parent_thread_id"]];
        let root = Some(&meta["session_id"]).filter(|it| !subagent.is_null() && **it != meta["id"]);
        header.parent = parents.into_iter().chain(root).find(|it| it.is_string()).map(string);
        header.forked_from = meta["forked_from_id"].as_str().map(str::to_owned);
        self.first_own_line = meta["subagent_history_start_ordinal"].as_u64().unwrap_or_default();
        if base.is_object() && (header.parent.is_none() || header.forked_from.is_none()) {
            let end = base["end_byte_offset"].as_u64().unwrap_or(u64::MAX);
            self.base = Some((string(&base["thread_id"]), end));
        }
    }

    fn event(&mut self, event: &Value, time: Time, span: (u64, u64)) {
        let item = if event["type"] == "item_completed" { &event["item"] } else { event };
        match json::text(&item["type"]) {
            "token_count" if item["info"].is_object() => {
                let total = &item["info"]["total_token_usage"];
                self.transcript.header.tokens = json::tokens(total, TOKEN_KEYS);
            }
            "thread_rolled_back" => self.roll_back(item["num_turns"].as_u64().unwrap_or_default()),
            "EnteredReviewMode" | "entered_review_mode" => {
                let hint = [&item["target"]["instructions"], &item["user_facing_hint"]];
                let hint = hint.into_iter().find_map(Value::as_str).unwrap_or_default();
                self.add(Role::User, item, Part::Text(format!("/review {hint}")), time, span);
            }
            "FileChange" => self.change(item, time, span),
            "CommandExecution" if self.is_of_script(item) => {
                let mut call = Call::new(
                    "exec_command".to_owned(),
                    PENDING,
                    &json!({"command": item["command"]}),
                );
                call.finish(status_of(item), string(&item["aggregated_output"]));
                self.transcript.header.visit(&paths::of_url(json::text(&item["cwd"])));
                self.add(Role::Assistant, item, Part::Tool(call), time, span);
            }
            _ => {}
        }
    }

    fn is_of_script(&self, item: &Value) -> bool {
        let id = json::text(&item["id"]);
        (self.script.is_some() || id.starts_with("exec-"))
            && !self.calls.contains_key(id)
            && item["source"] != "user_shell"
    }

    /// Takes the changed files from the event, whose paths are absolute. The patch's own are
    /// relative to an unknown directory.
    fn change(&mut self, item: &Value, time: Time, span: (u64, u64)) {
        let changes = item["changes"].as_object().into_iter().flatten();
        let paths = changes.flat_map(|(path, it)| [Some(&**path), it["move_path"].as_str()]);
        let writes: Vec<String> = paths.flatten().map(str::to_owned).collect();
        if let Some((call, _)) = self.call(json::text(&item["id"])) {
            call.writes = writes;
            status_of(item).clone_into(&mut call.status);
            return;
        }
        if let Some((script, _)) = self.script.clone().and_then(|id| self.call(&id)) {
            script.writes.clear();
        }
        let (name, status) = ("apply_patch".to_owned(), status_of(item).to_owned());
        let call = Call { name, status, writes, ..Call::default() };
        self.add(Role::Assistant, item, Part::Tool(call), time, span);
    }

    fn roll_back(&mut self, turns: u64) {
        let messages = &mut self.transcript.messages;
        let prompts = (0..messages.len()).rev().filter(|&at| messages[at].prompt().is_some());
        if let Some(first) = prompts.take(turns as usize).last() {
            messages.truncate(first);
            self.calls.retain(|_, (at, _)| *at < first);
            self.is_replying = false;
        }
    }

    fn item(&mut self, mut item: Value, time: Time, span: (u64, u64)) {
        let (kind, call_id) = (string(&item["type"]), string(&item["call_id"]));
        let part = match (&*kind, item["role"].as_str()) {
            ("message", Some("user")) => return self.prompt(item, time, span),
            ("message", Some("assistant")) => Part::Text(json::text_of(take(&mut item, "content"))),
            ("agent_message", _) => return self.message_of_agent(&item, time, span),
            ("reasoning", _) => Part::Reasoning(json::text_of(take(&mut item, "summary"))),
            ("function_call" | "custom_tool_call" | "local_shell_call" | "web_search_call", _) => {
                let input = ["arguments", "input", "action"].iter().find_map(|key| item.get(key));
                let (usual, status) = match &*kind {
                    "web_search_call" => ("web_search", COMPLETED),
                    _ => ("shell", PENDING),
                };
                let name = item["name"].as_str().unwrap_or(usual).to_owned();
                self.script = (name == SCRIPT_TOOL).then(|| call_id.clone()).or(self.script.take());
                Part::Tool(Call::new(name, status, &input.map(json::nested).unwrap_or_default()))
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                let output = json::text_of(take(&mut item, "output"));
                let is_answer = self.call(&call_id).is_some_and(|it| it.0.name == QUESTION_TOOL);
                let answer = is_answer.then(|| answers_in(&output)).filter(|it| !it.is_empty());
                self.script.take_if(|id| *id == call_id);
                self.finish_call(&call_id, output, span.1);
                return answer
                    .into_iter()
                    .for_each(|it| self.add(Role::User, &item, Part::Text(it), time, span));
            }
            _ => return self.transcript.skipped.unless_listed(&kind, OTHER_ITEMS),
        };
        if part.text() == Some("") {
            return;
        }
        self.add(Role::Assistant, &item, part, time, span);
        if let (Some(message), false) = (self.transcript.messages.last(), call_id.is_empty()) {
            self.calls
                .insert(call_id, (self.transcript.messages.len() - 1, message.parts.len() - 1));
        }
    }

    fn prompt(&mut self, mut item: Value, time: Time, span: (u64, u64)) {
        let Value::Array(blocks) = take(&mut item, "content") else { return };
        let is_typed =
            |text: &String| !INJECTED_PREFIXES.iter().any(|it| text.trim_start().starts_with(it));
        let typed = blocks.into_iter().map(json::text_of).filter(is_typed);
        let Some(text) = typed.reduce(|all, text| all + "\n" + &text) else { return };
        // A `!command` and its output are recorded as one message from the user.
        if !text.trim_start().starts_with("<user_shell_command>") {
            return self.add(Role::User, &item, Part::Text(text), time, span);
        }
        let (start, _) = text.split_once("<result>").unwrap_or_default();
        let command = tagged(start, "command").map(|it| Part::Aside(format!("!{it}")));
        self.add(Role::User, &item, Part::Inserted(text), time, span);
        if let Some(message) = self.transcript.messages.last_mut() {
            message.parts.splice(..0, command);
        }
    }

    /// A subagent's task, or what another agent reports. The service may have encrypted it.
    fn message_of_agent(&mut self, item: &Value, time: Time, span: (u64, u64)) {
        let readable = json::items(&item["content"]).iter().filter_map(|it| {
            it["text"].as_str().or(it["encrypted_content"].as_str().filter(|it| it.contains(' ')))
        });
        let text: String = readable.collect();
        let payload = text.split_once("Payload:").map_or(&*text, |it| it.1).trim().to_owned();
        match (text.contains("NEW_TASK"), payload.is_empty()) {
            (true, true) => self.transcript.header.title = string(&item["recipient"]),
            (true, false) => self.add(Role::User, item, Part::Text(payload), time, span),
            (false, false) => self.add(Role::User, item, Part::Inserted(payload), time, span),
            (false, true) => {}
        }
    }

    fn add(&mut self, role: Role, item: &Value, part: Part, time: Time, span: (u64, u64)) {
        let messages = &mut self.transcript.messages;
        if role == Role::User || !self.is_replying {
            let id = item["id"].as_str().map_or_else(|| format!("byte-{}", span.0), str::to_owned);
            messages.push(Message::new(id, role, time, span.0));
        }
        self.is_replying = role == Role::Assistant;
        if let Some(message) = messages.last_mut() {
            message.parts.push(part);
            message.span.1 = span.1;
        }
    }

    fn call(&mut self, id: &str) -> Option<(&mut Call, &mut u64)> {
        let &(at, part) = self.calls.get(id)?;
        let message = &mut self.transcript.messages[at];
        Some((message.parts[part].call_mut()?, &mut message.span.1))
    }

    fn finish_call(&mut self, id: &str, output: String, end: u64) {
        self.is_replying = false;
        let Some((call, span_end)) = self.call(id) else { return };
        let exit_code = |line: &str| {
            ["Process exited with code ", "Exit code: "]
                .iter()
                .find_map(|it| line.strip_prefix(it))
                .map(str::to_owned)
        };
        let has_failed = call.status == FAILED
            || output.starts_with("apply_patch verification failed")
            || (!call.writes.is_empty()
                && output.lines().take(6).filter_map(exit_code).any(|code| code != "0"));
        call.finish(if has_failed { FAILED } else { COMPLETED }, output);
        *span_end = end;
    }
}

fn status_of(item: &Value) -> &'static str {
    if item["status"].as_str().is_none_or(|it| it == COMPLETED) { COMPLETED } else { FAILED }
}

/// What the user answered to each of a tool's questions.
fn answers_in(output: &str) -> String {
    let value: Value = json::parse(output).unwrap_or_default();
    let each = value["answers"].as_object().into_iter().flatten();
    json::text_of(each.map(|(_, it)| it["answers"].clone()).collect())
}
