//! Reads the lines of one of Claude Code's transcripts.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;

use super::typed;
use crate::model::{COMPLETED, Call, FAILED, Message, PENDING, Part, Role, TokenUsage, Transcript};
use crate::sources::json::{self, lenient};
use crate::sources::lines;
use crate::time;

/// The kinds of line that hold only the client's state, or copies of other lines.
const OTHER_LINES: &str = "agent-color agent-name agent-setting api-request* atis-latch \
    attribution-snapshot bridge-session call-started content-replacement declined-call \
    file-history-* fork-context-ref last-prompt mode permission-mode pr-link progress \
    queue-operation relocated tag tools-used worktree-state";
const OTHER_BLOCKS: &str = "container_upload document fallback image redacted_thinking search_result \
    tool_reference";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    uuid: Option<String>,
    session_id: Option<String>,
    /// The session that first wrote the line, which a fork's copy keeps.
    #[serde(rename = "session_id", deserialize_with = "lenient")]
    writer: String,
    forked_from: Value,
    #[serde(deserialize_with = "lenient")]
    timestamp: String,
    cwd: Option<String>,
    git_branch: Option<String>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    #[serde(
        alias = "customTitle",
        alias = "aiTitle",
        alias = "summary",
        deserialize_with = "lenient"
    )]
    heading: String,
    leaf_uuid: Option<String>,
    #[serde(rename = "totalCostUSD")]
    total_cost: Option<f64>,
    #[serde(deserialize_with = "lenient")]
    user_feedback: String,
    attachment: Value,
    content: Value,
    message: Value,
}

#[derive(Default)]
pub struct Reader {
    transcript: Transcript,
    session_id: String,
    /// The title that the client made, which the user's own overrides.
    made_title: Option<String>,
    /// An older client's titles, each with a line of the session that it is for.
    summaries: Vec<(String, String)>,
    lines: FxHashSet<String>,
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
        let (header, heading) = (&mut self.transcript.header, std::mem::take(&mut line.heading));
        let attachment = &mut line.attachment;
        let (role, content) = match &*line.kind {
            "user" => (Role::User, json::take(&mut line.message, "content")),
            "assistant" => (Role::Assistant, json::take(&mut line.message, "content")),
            // A prompt that was typed while the agent worked.
            "attachment" if attachment["type"] == "queued_command" => {
                let is_typed = [&attachment["commandMode"], &attachment["origin"]["kind"]]
                    .iter()
                    .all(|it| matches!(it.as_str(), None | Some("prompt" | "bash" | "human")));
                if !is_typed || attachment["isMeta"] == true {
                    return true;
                }
                (Role::User, json::take(attachment, "prompt"))
            }
            "system" if line.subtype.as_deref() == Some("local_command") => {
                (Role::User, line.content.take())
            }
            kind => {
                match kind {
                    "custom-title" => header.title = heading,
                    "ai-title" => self.made_title = Some(heading),
                    "summary" => self.summaries.push((line.leaf_uuid.unwrap_or_default(), heading)),
                    "cost-state" => header.cost = line.total_cost.unwrap_or(header.cost),
                    // There are dozens of kinds, so only one that seems to hold a prompt counts.
                    "attachment"
                        if attachment["prompt"].is_string() || attachment["humanTurn"] == true =>
                    {
                        self.transcript.skipped.unknown(json::text(&attachment["type"]));
                    }
                    "attachment" | "system" => {}
                    _ => self.transcript.skipped.unless_listed(kind, OTHER_LINES),
                }
                return true;
            }
        };
        let mut blocks = match content {
            Value::Array(blocks) => blocks,
            text @ Value::String(_) => vec![text],
            _ => return false,
        };
        blocks.extend(words_to_tool(&line, text).map(Value::from));
        self.note_origin(&line);
        self.message(role, blocks, line, span);
        true
    }
}

/// What the user said in answer to a tool's questions, or on refusing a call.
fn words_to_tool(line: &Line, text: &str) -> Option<String> {
    if line.kind == "user" && text.contains(r#""answers":"#) {
        let whole: Value = json::parse(text)?;
        let answers = whole["toolUseResult"]["answers"].as_object().into_iter().flatten();
        let pairs =
            answers.map(|(question, it)| format!("{question} {}", json::text_of(it.clone())));
        return pairs.reduce(|all, pair| all + "\n" + &pair);
    }
    Some(line.user_feedback.clone()).filter(|it| !it.is_empty())
}

impl Reader {
    /// Returns the transcript, and the session that its lines name.
    pub fn finish(mut self) -> (Transcript, String) {
        let header = &mut self.transcript.header;
        self.usage.into_values().for_each(|tokens| header.tokens += tokens);
        if header.title.is_empty() {
            let own = self.summaries.into_iter().rfind(|it| self.lines.contains(&it.0));
            header.title = self.made_title.or(own.map(|it| it.1)).unwrap_or_default();
        }
        (self.transcript, self.session_id)
    }

    fn note_origin(&mut self, line: &Line) {
        let header = &mut self.transcript.header;
        if header.directory.is_empty() {
            if line.git_branch.as_ref().is_some_and(|it| !it.is_empty() && it != "HEAD") {
                header.worktree = line.cwd.clone().unwrap_or_default();
            }
            self.session_id = line.session_id.clone().unwrap_or_default();
        }
        header.visit(line.cwd.as_deref().unwrap_or_default());
        let original = line.forked_from["sessionId"].as_str().unwrap_or(&line.writer);
        if !original.is_empty() && Some(original) != line.session_id.as_deref() {
            header.forked_from = Some(original.to_owned());
        }
        if let Some(uuid) = &line.uuid {
            header.lineage.get_or_insert_with(|| format!("{uuid} {}", line.timestamp));
            self.lines.insert(uuid.clone());
        }
    }

    fn message(&mut self, role: Role, blocks: Vec<Value>, line: Line, span: (u64, u64)) {
        let time = time::parse(&line.timestamp).unwrap_or_default();
        self.transcript.header.include_time(time);
        let id = line.message["id"].as_str().map(str::to_owned).or(line.uuid);
        let id = id.unwrap_or_else(|| format!("byte-{}", span.0));
        let (mut message, mut call_ids) = (Message::new(id, role, time, span.0), Vec::new());
        for block in blocks {
            let part = match block["type"].as_str().unwrap_or("text") {
                kind if kind.ends_with("tool_result") => {
                    self.finish_call(block, span.1);
                    None
                }
                kind if kind.ends_with("tool_use") => {
                    call_ids.push((json::string(&block["id"]), message.parts.len()));
                    Some(Part::Tool(Call::new(
                        json::string(&block["name"]),
                        PENDING,
                        &block["input"],
                    )))
                }
                "thinking" => Some(Part::Reasoning(json::string(&block["thinking"]))),
                "text" if line.is_compact_summary == Some(true) => {
                    Some(Part::Aside(json::text_of(block)))
                }
                "text" if line.is_meta == Some(true) => None,
                "text" if role == Role::User => typed::part(json::text_of(block)),
                "text" => Some(Part::Text(json::text_of(block))),
                kind => {
                    self.transcript.skipped.unless_listed(kind, OTHER_BLOCKS);
                    None
                }
            };
            message.parts.extend(part.filter(|it| it.text() != Some("")));
        }
        if role == Role::Assistant || !message.parts.is_empty() {
            self.add(message, span.1, call_ids, &line.message["usage"]);
        }
    }

    fn add(&mut self, mut line: Message, end: u64, call_ids: Vec<(String, usize)>, usage: &Value) {
        let (messages, parts) = (&mut self.transcript.messages, std::mem::take(&mut line.parts));
        let is_reply = line.role == Role::Assistant;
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
