//! Assembles a transcript from an agent's records.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::json;
use crate::model::{COMPLETED, Call, FAILED, Message, PENDING, Part, Role, Transcript};
use crate::time::Time;

#[derive(Default)]
pub struct Builder {
    pub transcript: Transcript,
    /// The message that the next part starts. One that gets no part is left out.
    next: Option<Message>,
    /// The message and part of each call, by its id.
    calls: FxHashMap<String, (usize, usize)>,
}

impl Builder {
    /// Starts a message. The id may be empty, and the time 0.
    pub fn start(&mut self, role: Role, id: &str, time: Time) {
        self.transcript.header.include_time(time);
        let position = self.transcript.messages.len();
        let id = if id.is_empty() { format!("message-{position}") } else { id.to_owned() };
        let time = if time > 0 { time } else { self.transcript.header.updated };
        self.next = Some(Message::new(id, role, time, position as u64));
    }

    pub fn add(&mut self, part: Part) {
        if part.text().is_some_and(|it| it.trim().is_empty()) {
            return;
        }
        let messages = &mut self.transcript.messages;
        messages.extend(self.next.take());
        if let Some(message) = messages.last_mut() {
            message.parts.push(part);
        }
    }

    /// Adds a message with one part.
    pub fn message(&mut self, role: Role, id: &str, time: Time, part: Part) {
        self.start(role, id, time);
        self.add(part);
    }

    pub fn call(&mut self, id: &str, name: &str, input: &Value) {
        self.add(Part::Tool(Call::new(name.to_owned(), PENDING, input)));
        let messages = &self.transcript.messages;
        if let Some(last) = messages.last() {
            self.calls.insert(id.to_owned(), (messages.len() - 1, last.parts.len() - 1));
        }
    }

    pub fn call_with_id(&mut self, id: &str) -> Option<&mut Call> {
        let &(message, part) = self.calls.get(id)?;
        self.transcript.messages[message].parts[part].call_mut()
    }

    pub fn finish_call(&mut self, id: &str, has_failed: bool, output: String) {
        if let Some(call) = self.call_with_id(id) {
            call.finish(if has_failed { FAILED } else { COMPLETED }, output);
        }
    }

    /// Adds a call whose outcome is known.
    pub fn finished_call(&mut self, name: &str, input: &Value, has_failed: bool, output: String) {
        self.call("", name, input);
        self.finish_call("", has_failed, output);
    }

    /// Adds content as Anthropic's API has it: a string, or a list of blocks.
    pub fn blocks(&mut self, content: &Value, part_of: impl Fn(&str) -> Part) {
        self.add(part_of(json::text(content)));
        for block in json::items(content) {
            match json::text(&block["type"]) {
                "text" => self.add(part_of(json::text(&block["text"]))),
                "thinking" => self.add(Part::Reasoning(json::string(&block["thinking"]))),
                "tool_use" => {
                    self.call(json::text(&block["id"]), json::text(&block["name"]), &block["input"])
                }
                "tool_result" => {
                    let result = json::nested(&block["content"]);
                    let has_failed = block["is_error"] == true || result["success"] == false;
                    let text = Some(json::text_of(result)).filter(|it| !it.is_empty());
                    let output = text.unwrap_or_else(|| json::string(&block["content"]));
                    self.finish_call(json::text(&block["tool_use_id"]), has_failed, output);
                }
                _ => self.pass_over(&block["type"], "document file image redacted_thinking"),
            }
        }
    }

    /// Counts a record of a kind that is not known. `known` lists those that hold nothing to keep.
    pub fn pass_over(&mut self, kind: &Value, known: &str) {
        self.transcript.skipped.unless_listed(&json::string(kind), known);
    }
}

/// The text between `<tag>` and `</tag>`. The opening tag may have attributes.
pub fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let rest = text.split_once(&format!("<{tag}"))?.1.split_once('>')?.1;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}
