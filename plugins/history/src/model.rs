//! The model of a session that every source produces.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::redact;
use crate::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Agent {
    #[default]
    Opencode,
    ClaudeCode,
    Codex,
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::Opencode, Self::ClaudeCode, Self::Codex];
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Header {
    pub parent: Option<String>,
    /// If this is empty, the first prompt serves as the title.
    pub title: String,
    pub directory: String,
    /// The root of the session's git checkout, or empty.
    pub worktree: String,
    pub created: Time,
    pub updated: Time,
    pub cost: f64,
    pub tokens: TokenUsage,
}

impl Header {
    /// Extends the range from `created` to `updated` to include `time`.
    pub fn include_time(&mut self, time: Time) {
        if time > 0 {
            self.created = if self.created == 0 { time } else { self.created.min(time) };
            self.updated = self.updated.max(time);
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct TokenUsage {
    pub input: u64,
    pub output: u64,
    pub reasoning: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl std::ops::AddAssign for TokenUsage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

#[derive(Default)]
pub struct Transcript {
    pub header: Header,
    /// The messages, oldest first.
    pub messages: Vec<Message>,
    /// How many rows or lines were truncated, too large or of an unknown type.
    pub skipped: u32,
    /// Changes when any row does. It is for sources whose listing does not show every change.
    pub checksum: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub role: Role,
    pub time: Time,
    pub parts: Vec<Part>,
    /// Where the message starts and ends in its source, such as byte offsets or row numbers.
    pub span: (u64, u64),
}

#[derive(Serialize, Deserialize)]
pub enum Part {
    Text(String),
    Reasoning(String),
    /// A summary of the earlier conversation. It never counts as a prompt.
    Summary(String),
    /// Text that nobody typed, such as an attached file's. It is searched as tool output.
    Inserted(String),
    Tool(Call),
    Patch(Vec<String>),
    Attachment(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub status: String,
    pub input: String,
    pub output: String,
    /// The files that the call changes if it succeeds.
    pub writes: Vec<String>,
    pub reads: Vec<String>,
    /// Whether its text is left out of the index.
    pub is_private: bool,
}

pub const COMPLETED: &str = "completed";
pub const FAILED: &str = "error";
pub const PENDING: &str = "pending";

impl Message {
    pub fn new(id: String, role: Role, time: Time, at: u64) -> Self {
        Self { id, role, time, parts: Vec::new(), span: (at, at) }
    }

    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(text) if !text.trim().is_empty() => Some(text.as_str()),
            _ => None,
        })
    }

    /// What a person typed, if this is a prompt.
    pub fn prompt(&self) -> Option<&str> {
        self.texts().next().filter(|_| self.role == Role::User)
    }

    /// Joins the message's text of one kind. Tools' text is redacted here; other text is redacted
    /// when it is stored.
    pub fn document(&self, kind: Kind) -> String {
        let mut document = String::new();
        for part in &self.parts {
            let text = match (kind, part, self.role) {
                (Kind::User | Kind::Prompt, Part::Text(text) | Part::Summary(text), Role::User)
                | (Kind::Assistant, Part::Text(text) | Part::Summary(text), Role::Assistant)
                | (Kind::Reasoning, Part::Reasoning(text), _) => text.into(),
                (Kind::Output, Part::Inserted(text), _) => redact::secrets(text),
                (Kind::Input, Part::Tool(call), _) => redact::secrets(&call.input),
                (Kind::Output, Part::Tool(call), _) => redact::secrets(&call.output),
                _ => continue,
            };
            document.extend([if document.is_empty() { "" } else { "\n" }, &text]);
        }
        document
    }
}

/// What a piece of searched text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Title,
    /// The first one, which is also indexed as the user's text.
    Prompt,
    User,
    Assistant,
    Reasoning,
    #[serde(rename = "tool_input")]
    Input,
    #[serde(rename = "tool_output")]
    Output,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Title,
        Self::Prompt,
        Self::User,
        Self::Assistant,
        Self::Reasoning,
        Self::Input,
        Self::Output,
    ];
}
