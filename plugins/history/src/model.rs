//! The model of a session that every source produces.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{redact, truncate_chars};
use crate::time::Time;

/// A session keeps this many directories besides its first.
const MAX_DIRECTORIES: usize = 200;
/// A session's unknown kinds of record are told apart up to this number, and this length.
const MAX_KINDS: usize = 20;
const KIND_CHARS: usize = 40;

/// The name of an agent, and the id of one of its sessions.
pub type SessionId = (String, String);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Header {
    /// The session that started this one as a subagent.
    pub parent: Option<String>,
    /// The session whose messages this one starts with. It is empty if that is not named.
    pub forked_from: Option<String>,
    /// A mark that a session shares with its forks, for agents whose forks name no original.
    pub lineage: Option<String>,
    /// If this is empty, the first prompt serves as the title.
    pub title: String,
    /// Where it started.
    pub directory: String,
    /// Where else it worked.
    pub other_directories: Vec<String>,
    /// The root of the session's git checkout, or empty.
    pub worktree: String,
    pub created: Time,
    pub updated: Time,
    pub cost: f64,
    pub tokens: TokenUsage,
}

impl Header {
    /// Notes that the session worked in a directory.
    pub fn visit(&mut self, directory: &str) {
        if self.directory.is_empty() {
            directory.clone_into(&mut self.directory);
        } else if !directory.is_empty()
            && self.other_directories.len() < MAX_DIRECTORIES
            && self.directories().all(|known| known != directory)
        {
            self.other_directories.push(directory.to_owned());
        }
    }

    pub fn directories(&self) -> impl Iterator<Item = &String> {
        [&self.directory].into_iter().filter(|it| !it.is_empty()).chain(&self.other_directories)
    }

    /// Extends the range from `created` to `updated` to include `time`.
    pub fn include_time(&mut self, time: Time) {
        if time > 0 {
            self.created = if self.created == 0 { time } else { self.created.min(time) };
            self.updated = self.updated.max(time);
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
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
    pub skipped: Skipped,
    /// Changes when any row does. It is for sources whose listing does not show every change.
    pub checksum: i64,
}

impl Transcript {
    /// Uses the time of the last change wherever the agent has recorded none.
    pub fn fill_in_times(&mut self, updated: Time) {
        if self.messages.iter().all(|message| message.time == 0) {
            self.header.include_time(updated);
        }
        let untimed = self.messages.iter_mut().filter(|message| message.time == 0);
        untimed.for_each(|message| message.time = self.header.created);
    }
}

/// The rows or lines that were not read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Skipped {
    /// How many were truncated, too large or of an unknown kind.
    pub count: u32,
    /// How many there were of each unknown kind.
    pub kinds: BTreeMap<String, u32>,
}

impl Skipped {
    pub fn unknown(&mut self, kind: &str) {
        let is_plain = |it: &char| it.is_ascii_alphanumeric() || "._-$".contains(*it);
        let name: String = truncate_chars(kind, KIND_CHARS).chars().filter(is_plain).collect();
        self.count += 1;
        if !name.is_empty() && (self.kinds.len() < MAX_KINDS || self.kinds.contains_key(&name)) {
            *self.kinds.entry(name).or_default() += 1;
        }
    }

    /// Counts a kind unless it is one of these words. A word that ends with `*` is a prefix.
    pub fn unless_listed(&mut self, kind: &str, known: &str) {
        let is_same = |it: &str| it.strip_suffix('*').map_or(it == kind, |it| kind.starts_with(it));
        if !known.split_whitespace().any(is_same) {
            self.unknown(kind);
        }
    }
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
    /// A summary of the earlier conversation, or a command to the client. It is searched as its
    /// role's text, but is no prompt and no reply.
    Aside(String),
    /// Text that nobody typed, such as an attached file's. It is searched as tool output.
    Inserted(String),
    Tool(Call),
    Patch(Vec<String>),
    Attachment(String),
}

impl Part {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Reasoning(text) | Self::Aside(text) | Self::Inserted(text) => {
                Some(text)
            }
            Self::Tool(_) | Self::Patch(_) | Self::Attachment(_) => None,
        }
    }

    pub fn call_mut(&mut self) -> Option<&mut Call> {
        if let Self::Tool(call) = self { Some(call) } else { None }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub status: String,
    /// The shell command that it runs, if any.
    pub command: String,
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

    pub fn has_calls(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Tool(_)))
    }

    /// Takes its calls' input and output from another reading of the same message.
    pub fn take_tool_text(&mut self, mut whole: Self) {
        let theirs = whole.parts.iter_mut().filter_map(Part::call_mut);
        for (own, other) in self.parts.iter_mut().filter_map(Part::call_mut).zip(theirs) {
            std::mem::swap(&mut own.input, &mut other.input);
            std::mem::swap(&mut own.output, &mut other.output);
        }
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
                (Kind::User | Kind::Prompt, Part::Text(text) | Part::Aside(text), Role::User)
                | (Kind::Assistant, Part::Text(text) | Part::Aside(text), Role::Assistant)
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
