//! Codex CLI: `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`, perhaps archived or compressed.
//!
//! A rollout has the conversation twice. Its `response_item` lines are read, since every version
//! writes them, and its events only for what those lack.

use std::cell::OnceCell;

use mortise_sdk::Result;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::json::{self, lenient};
use super::{ListContext, ReadMode, SessionRef, Source, lines, locations};
use crate::model::{
    Agent, COMPLETED, Call, FAILED, Message, PENDING, Part, Role, TokenUsage, Transcript,
};
use crate::time::{self, Time};

const ID_BYTES: usize = 36;
const INJECTED_PREFIXES: [&str; 6] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<skill>",
    "<subagent_notification>",
];

struct Rollouts {
    root: String,
    names: OnceCell<Names>,
}

pub fn sources() -> Vec<Box<dyn Source>> {
    let source = |folder| {
        Box::new(Rollouts { root: locations::root(Agent::Codex, folder), names: OnceCell::new() })
            as _
    };
    locations::ROLLOUTS.map(source).into()
}

/// The names that the user gave to sessions, by session id. The latest name wins.
#[derive(Default)]
struct Names(FxHashMap<String, String>);

impl lines::LineHandler for Names {
    fn line(&mut self, text: &str, _: (u64, u64)) -> bool {
        let line: Value = json::parse(text).unwrap_or_default();
        let named = line["id"].as_str().zip(line["thread_name"].as_str());
        self.0.extend(named.map(|(id, name)| (id.to_owned(), name.to_owned())));
        true
    }
}

impl Rollouts {
    fn name_of(&self, id: &str) -> Option<&String> {
        let names = self.names.get_or_init(|| {
            let mut names = Names::default();
            // If the names cannot be read, first prompts serve as titles.
            _ = lines::read(
                &locations::root(Agent::Codex, locations::ROLLOUT_NAMES),
                "",
                lines::WHOLE,
                &mut names,
            );
            names
        });
        names.0.get(id)
    }
}

impl Source for Rollouts {
    fn key(&self) -> String {
        self.root.clone()
    }

    fn list(&self, _: &mut ListContext) -> Result<Vec<SessionRef>> {
        let entries = lines::find(&self.root, "", &["rollout-*.jsonl", "rollout-*.jsonl.zst"])?;
        let listed = entries.into_iter().map(|entry| {
            let name = mortise_text::path::file_name(&entry.path);
            let stem = name.trim_end_matches(".zst").trim_end_matches(".jsonl");
            let id = stem.get(stem.len().saturating_sub(ID_BYTES)..).unwrap_or(stem).to_owned();
            let stamp = crate::database::hash(&(entry.stamp, &entry.path, self.name_of(&id)));
            SessionRef { id, path: entry.path, stamp, updated: entry.modified as i64 }
        });
        Ok(listed.collect())
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let mut reader = Reader::default();
        let skipped = lines::read(&self.root, &session.path, lines::WHOLE, &mut reader)?;
        reader.transcript.header.title = self.name_of(&session.id).cloned().unwrap_or_default();
        Ok(skipped.map(|skipped| Transcript { skipped, ..reader.transcript }))
    }

    fn read_message(&self, session: &SessionRef, message: &Message) -> Result<Option<Message>> {
        let mut reader = Reader::default();
        lines::read(&self.root, &session.path, message.span, &mut reader)?;
        Ok(reader.transcript.messages.into_iter().next())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    #[serde(deserialize_with = "lenient")]
    timestamp: String,
    payload: Value,
}

#[derive(Default)]
struct Reader {
    transcript: Transcript,
    /// Whether the next item continues the last message, which is a reply.
    is_replying: bool,
    /// The message and part of each call, by its id.
    calls: FxHashMap<String, (usize, usize)>,
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

impl lines::LineHandler for Reader {
    fn line(&mut self, text: &str, span: (u64, u64)) -> bool {
        let Some(Line { kind, timestamp, mut payload }) = json::parse(text) else { return false };
        let (header, time) =
            (&mut self.transcript.header, time::parse(&timestamp).unwrap_or_default());
        header.include_time(time);
        match (&*kind, payload["type"].as_str().unwrap_or_default()) {
            // A forked session repeats its parent's metadata after its own, so only the first
            // counts.
            ("session_meta", _) if header.directory.is_empty() => {
                header.directory = string(&payload["cwd"]);
                if payload["git"].is_object() {
                    header.worktree = header.directory.clone();
                }
                let spawn = &payload["source"]["subagent"]["thread_spawn"];
                header.parent = spawn["parent_thread_id"].as_str().map(str::to_owned);
            }
            ("response_item", _) => self.item(payload, time, span),
            ("compacted", _) => {
                let summary =
                    Some(json::text_of(take(&mut payload, "message"))).filter(|it| !it.is_empty());
                summary.into_iter().for_each(|it| {
                    self.add(Role::Assistant, &payload, Part::Summary(it), time, span)
                });
            }
            ("event_msg", "token_count") if payload["info"].is_object() => {
                let count = |key: &str| {
                    payload["info"]["total_token_usage"][key].as_u64().unwrap_or_default()
                };
                header.tokens = TokenUsage {
                    // Codex includes cached tokens in its input count, and the other agents do not.
                    input: count("input_tokens").saturating_sub(count("cached_input_tokens")),
                    output: count("output_tokens"),
                    reasoning: count("reasoning_output_tokens"),
                    cache_read: count("cached_input_tokens"),
                    cache_write: count("cache_write_input_tokens"),
                };
            }
            ("event_msg", "item_completed") if payload["item"]["type"] == "FileChange" => {
                self.changed(&payload["item"])
            }
            _ => {}
        }
        true
    }
}

impl Reader {
    fn item(&mut self, mut item: Value, time: Time, span: (u64, u64)) {
        let (kind, call_id) = (string(&item["type"]), string(&item["call_id"]));
        let (role, part) = match (&*kind, item["role"].as_str()) {
            ("message", Some("user")) => {
                let Value::Array(blocks) = take(&mut item, "content") else { return };
                let is_typed = |text: &String| {
                    !INJECTED_PREFIXES.iter().any(|it| text.trim_start().starts_with(it))
                };
                let typed: Vec<String> =
                    blocks.into_iter().map(json::text_of).filter(is_typed).collect();
                if typed.is_empty() {
                    return;
                }
                // A `!command` and its output are recorded as a message from the user.
                let is_shell = typed[0].trim_start().starts_with("<user_shell_command>");
                let part = if is_shell { Part::Inserted } else { Part::Text };
                (Role::User, part(typed.join("\n")))
            }
            ("message", Some("assistant")) => {
                (Role::Assistant, Part::Text(json::text_of(take(&mut item, "content"))))
            }
            ("reasoning", _) => match json::text_of(take(&mut item, "summary")) {
                summary if summary.is_empty() => return,
                summary => (Role::Assistant, Part::Reasoning(summary)),
            },
            ("function_call" | "custom_tool_call" | "local_shell_call", _) => {
                let input = item["arguments"].as_str().and_then(json::parse);
                let input = input.or_else(|| {
                    ["input", "action", "arguments"].iter().find_map(|key| item.get(key).cloned())
                });
                let name = item["name"].as_str().unwrap_or("shell").to_owned();
                (Role::Assistant, Part::Tool(Call::new(name, PENDING, &input.unwrap_or_default())))
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                return self.finish_call(
                    &call_id,
                    json::text_of(take(&mut item, "output")),
                    span.1,
                );
            }
            _ => return,
        };
        self.add(role, &item, part, time, span);
        if let (Some(message), false) = (self.transcript.messages.last(), call_id.is_empty()) {
            self.calls
                .insert(call_id, (self.transcript.messages.len() - 1, message.parts.len() - 1));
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
        if let Part::Tool(call) = &mut message.parts[part] {
            Some((call, &mut message.span.1))
        } else {
            None
        }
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

    /// Takes a call's changed files from the event, whose paths are absolute. The patch's own are
    /// relative to an unknown directory.
    fn changed(&mut self, change: &Value) {
        let Some((call, _)) = self.call(change["id"].as_str().unwrap_or_default()) else { return };
        call.writes = change["changes"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(path, _)| path.clone())
            .collect();
        if change["status"].as_str().is_some_and(|status| status != COMPLETED) {
            FAILED.clone_into(&mut call.status);
        }
    }
}
