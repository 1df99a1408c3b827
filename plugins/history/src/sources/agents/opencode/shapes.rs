//! The JSON of OpenCode's messages and parts, in every layout.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{self, Call, Header, Part, Role, Skipped};
use crate::sources::json::{self, lenient};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MessageData {
    pub role: Option<Role>,
    pub time: Times,
    pub cost: Option<f64>,
    pub tokens: Option<RawUsage>,
    // The remaining fields exist only in OpenCode 2.x.
    pub text: Option<String>,
    pub content: Vec<PartData>,
    pub snapshot: Value,
    pub files: Value,
    pub command: Value,
    pub output: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Times {
    pub created: f64,
    pub updated: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawUsage {
    input: Option<f64>,
    output: Option<f64>,
    reasoning: Option<f64>,
    cache: Cache,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cache {
    read: Option<f64>,
    write: Option<f64>,
}

/// Cost and tokens, summed over messages.
#[derive(Default)]
pub struct Totals(f64, model::TokenUsage);

impl Totals {
    pub fn add(&mut self, message: &MessageData) {
        self.0 += message.cost.unwrap_or_default();
        if let Some(RawUsage { input, output, reasoning, cache }) = &message.tokens {
            let [input, output, reasoning, cache_read, cache_write] =
                [input, output, reasoning, &cache.read, &cache.write]
                    .map(|count| count.unwrap_or_default() as u64);
            self.1 += model::TokenUsage { input, output, reasoning, cache_read, cache_write };
        }
    }

    /// Sets the header's totals if it has none, as in older layouts.
    pub fn fill_in(self, header: &mut Header) {
        if header.cost == 0.0 && header.tokens.input == 0 {
            (header.cost, header.tokens) = (self.0, self.1);
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PartData {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    synthetic: Option<bool>,
    tool: Option<String>,
    name: Option<String>,
    state: State,
    #[serde(deserialize_with = "lenient")]
    files: Vec<String>,
    filename: Option<String>,
    url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    status: String,
    input: Value,
    output: Value,
    content: Value,
    error: Value,
}

/// Types that hold nothing to search or show.
const OTHER_PARTS: &str = "compaction snapshot agent retry subtask";

impl PartData {
    /// Whether this is a tool call with every field that precedes the output.
    pub fn is_finished_call(&self) -> bool {
        let State { status, input, .. } = &self.state;
        self.kind == "tool" && self.tool.is_some() && !status.is_empty() && input.is_object()
    }

    /// Converts the part and appends it, or counts it if its type is unknown.
    pub fn add_to(self, parts: &mut Vec<Part>, skipped: &mut Skipped) {
        let text = self.text.unwrap_or_default();
        parts.push(match &*self.kind {
            "text" if self.synthetic == Some(true) => Part::Inserted(text),
            "text" => Part::Text(text),
            "reasoning" => Part::Reasoning(text),
            "tool" => {
                let State { status, input, output, content, error } = self.state;
                let mut call =
                    Call::new(self.tool.or(self.name).unwrap_or_default(), &status, &input);
                call.finish(&status, json::text_of(Value::Array(vec![output, content, error])));
                Part::Tool(call)
            }
            "patch" => Part::Patch(self.files),
            "file" => {
                Part::Attachment(attached_path(self.url.as_deref(), self.filename.as_deref()))
            }
            "step-start" | "step-finish" => return,
            other => return skipped.unless_listed(other, OTHER_PARTS),
        });
    }
}

pub fn attached_path(url: Option<&str>, name: Option<&str>) -> String {
    let path = url.and_then(|url| url.strip_prefix("file://")?.split('?').next());
    // A URL with escapes or a drive is not decoded, since the file's name gives the same path.
    let path = path.filter(|path| !path.contains('%') && !path.contains(':'));
    path.or(name).unwrap_or_default().to_owned()
}

/// Outside git, the project's worktree is `/`.
pub fn git_worktree(worktree: String) -> String {
    if worktree == "/" { String::new() } else { worktree }
}
