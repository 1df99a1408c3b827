//! Claude Code: `projects/SLUG/SESSION.jsonl`, and each subagent in a file of its own.

use mortise_sdk::{Result, files};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::json::{self, lenient};
use super::locations::{self, if_present};
use super::{ListContext, ReadMode, SessionRef, Source, lines};
use crate::model::{
    Agent, COMPLETED, Call, FAILED, Message, PENDING, Part, Role, TokenUsage, Transcript,
};
use crate::{database, time};

const SUBAGENT: &str = "agent-";
const INJECTED_PREFIXES: [&str; 4] =
    ["<command-name>", "<command-message>", "<local-command-", "<system-reminder>"];
/// What a `!command` printed is recorded as a message from the user.
const SHELL_OUTPUT: [&str; 2] = ["<bash-stdout>", "<bash-stderr>"];

pub struct Projects {
    root: String,
}

impl Projects {
    pub fn new() -> Self {
        Self { root: locations::root(Agent::ClaudeCode, locations::PROJECTS) }
    }
}

fn description_path(transcript: &str) -> String {
    format!("{}.meta.json", transcript.trim_end_matches(".jsonl"))
}

impl Source for Projects {
    fn key(&self) -> String {
        self.root.clone()
    }

    fn list(&self, _: &mut ListContext) -> Result<Vec<SessionRef>> {
        let entries = lines::find(&self.root, "", &["*.jsonl", "*.meta.json"])?;
        let stamps: FxHashMap<&str, u64> = entries.iter().map(|it| (&*it.path, it.stamp)).collect();
        let listed = |entry: &files::Entry| {
            let (directory, id) = entry.path.strip_suffix(".jsonl")?.rsplit_once('/')?;
            (!directory.contains('/') || id.starts_with(SUBAGENT)).then(|| SessionRef {
                id: id.to_owned(),
                path: entry.path.clone(),
                stamp: database::hash(&(entry.stamp, stamps.get(&*description_path(&entry.path)))),
                updated: entry.modified as i64,
            })
        };
        Ok(entries.iter().filter_map(listed).collect())
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let mut reader = Reader::default();
        let Some(skipped) = lines::read(&self.root, &session.path, lines::WHOLE, &mut reader)?
        else {
            return Ok(None);
        };
        let Reader { mut transcript, usage, session_id, .. } = reader;
        usage.into_values().for_each(|tokens| transcript.header.tokens += tokens);
        if session.id.starts_with(SUBAGENT) {
            let meta = if_present(files::read(&self.root, &description_path(&session.path)))?;
            let meta = meta
                .and_then(|bytes| json::parse::<Value>(&mortise_text::decode(&bytes)))
                .unwrap_or_default();
            transcript.header.title = meta["description"].as_str().unwrap_or_default().to_owned();
            // The parent's cost already includes its subagents' costs.
            (transcript.header.parent, transcript.header.cost) = (Some(session_id), 0.0);
        }
        Ok(Some(Transcript { skipped, ..transcript }))
    }

    fn read_message(&self, session: &SessionRef, message: &Message) -> Result<Option<Message>> {
        let mut reader = Reader::default();
        lines::read(&self.root, &session.path, message.span, &mut reader)?;
        Ok(reader.transcript.messages.into_iter().next())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    uuid: Option<String>,
    session_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    timestamp: String,
    cwd: Option<String>,
    git_branch: Option<String>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    custom_title: Option<String>,
    #[serde(rename = "totalCostUSD")]
    total_cost: Option<f64>,
    message: Value,
}

#[derive(Default)]
struct Reader {
    transcript: Transcript,
    session_id: String,
    /// The position of each reply, by its id. One reply spans several lines, which repeat its id
    /// and usage.
    replies: FxHashMap<String, usize>,
    usage: FxHashMap<usize, TokenUsage>,
    /// The message and part of each call, by its id.
    calls: FxHashMap<String, (usize, usize)>,
}

impl lines::LineHandler for Reader {
    fn line(&mut self, text: &str, span: (u64, u64)) -> bool {
        let Some(mut line) = json::parse::<Line>(text) else { return false };
        let header = &mut self.transcript.header;
        let role = match &*line.kind {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            _ => {
                line.custom_title.into_iter().for_each(|title| header.title = title);
                header.cost = line.total_cost.unwrap_or(header.cost);
                return true;
            }
        };
        let time = time::parse(&line.timestamp).unwrap_or_default();
        header.include_time(time);
        if header.directory.is_empty() {
            header.directory = line.cwd.unwrap_or_default();
            if line.git_branch.is_some_and(|branch| !branch.is_empty() && branch != "HEAD") {
                header.worktree = header.directory.clone();
            }
            self.session_id = line.session_id.unwrap_or_default();
        }
        let blocks = match line.message.get_mut("content").map(Value::take) {
            Some(Value::Array(blocks)) => blocks,
            Some(text @ Value::String(_)) => vec![text],
            _ => return false,
        };
        let id = line.message["id"].as_str().map(str::to_owned).or(line.uuid).unwrap_or_default();
        let mut message = Message::new(id, role, time, span.0);
        let mut call_ids = Vec::new();
        for block in blocks {
            match block["type"].as_str().unwrap_or("text") {
                "tool_result" => self.finish_call(block, span.1),
                "tool_use" => {
                    call_ids.push((
                        block["id"].as_str().unwrap_or_default().to_owned(),
                        message.parts.len(),
                    ));
                    let name = block["name"].as_str().unwrap_or_default().to_owned();
                    message.parts.push(Part::Tool(Call::new(name, PENDING, &block["input"])));
                }
                "thinking" => message.parts.extend(
                    block["thinking"]
                        .as_str()
                        .filter(|it| !it.is_empty())
                        .map(|it| Part::Reasoning(it.to_owned())),
                ),
                "text" if line.is_compact_summary == Some(true) => {
                    message.parts.push(Part::Summary(json::text_of(block)))
                }
                "text" if line.is_meta != Some(true) => {
                    let is_typed = |text: &String| {
                        role != Role::User
                            || !INJECTED_PREFIXES.iter().any(|it| text.starts_with(it))
                    };
                    let part =
                        |text: String| match SHELL_OUTPUT.iter().any(|it| text.starts_with(it)) {
                            true => Part::Inserted(text),
                            false => Part::Text(text),
                        };
                    message.parts.extend(Some(json::text_of(block)).filter(is_typed).map(part));
                }
                _ => {}
            }
        }
        if role == Role::Assistant || !message.parts.is_empty() {
            self.add(message, span.1, call_ids, &line.message["usage"]);
        }
        true
    }
}

impl Reader {
    fn add(&mut self, mut line: Message, end: u64, call_ids: Vec<(String, usize)>, usage: &Value) {
        let (messages, parts) = (&mut self.transcript.messages, std::mem::take(&mut line.parts));
        let is_reply = line.role == Role::Assistant && !line.id.is_empty();
        let at = if is_reply {
            *self.replies.entry(line.id.clone()).or_insert(messages.len())
        } else {
            messages.len()
        };
        if at == messages.len() {
            messages.push(line);
        }
        let message = &mut messages[at];
        self.calls
            .extend(call_ids.into_iter().map(|(id, part)| (id, (at, message.parts.len() + part))));
        message.parts.extend(parts);
        message.span.1 = end;
        let count = |value: &Value| value.as_u64().unwrap_or_default();
        let tokens = TokenUsage {
            input: count(&usage["input_tokens"]),
            output: count(&usage["output_tokens"]),
            reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
            cache_read: count(&usage["cache_read_input_tokens"]),
            cache_write: count(&usage["cache_creation_input_tokens"]),
        };
        self.usage.insert(at, tokens);
    }

    fn finish_call(&mut self, result: Value, end: u64) {
        let Some(&(at, part)) = result["tool_use_id"].as_str().and_then(|id| self.calls.get(id))
        else {
            return;
        };
        let message = &mut self.transcript.messages[at];
        if let Part::Tool(call) = &mut message.parts[part] {
            call.finish(
                if result["is_error"] == true { FAILED } else { COMPLETED },
                json::text_of(result),
            );
            message.span.1 = end;
        }
    }
}
