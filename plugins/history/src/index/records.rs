//! The records that are stored for a session, besides its messages.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Agent, COMPLETED, Header, Message, Part, Role, Transcript};
use crate::sources::Origin;
use crate::text::{paths, redact, truncate_chars};

const TITLE_CHARS: usize = 100;
const TEXT_CHARS: usize = 500;
const MAX_FILES_SHOWN: usize = 50;

/// The fields that listing and ranking need. Every session's summary is held in memory.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub agent: Agent,
    pub id: String,
    pub header: Header,
    pub stats: Stats,
    pub skipped: u32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    pub messages: u32,
    pub tools_used: u32,
    pub patches: u32,
    pub text_parts: u32,
    pub reasoning_parts: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Detail {
    /// The position and the start of the first prompt.
    pub first_prompt: Option<(usize, String)>,
    pub last_reply: Option<String>,
    pub files_modified: Vec<String>,
}

impl Summary {
    /// Summarizes a transcript whose secrets have already been redacted.
    pub fn of(origin: &Origin, transcript: &Transcript) -> Self {
        let mut stats = Stats { messages: transcript.messages.len() as u32, ..Stats::default() };
        for part in transcript.messages.iter().flat_map(|message| &message.parts) {
            match part {
                Part::Text(_) | Part::Summary(_) | Part::Inserted(_) => stats.text_parts += 1,
                Part::Reasoning(_) => stats.reasoning_parts += 1,
                Part::Tool(_) => stats.tools_used += 1,
                Part::Patch(_) => stats.patches += 1,
                Part::Attachment(_) => {}
            }
        }
        let mut header = transcript.header.clone();
        if header.title.trim().is_empty() {
            let prompt = transcript.messages.iter().find_map(Message::prompt).unwrap_or_default();
            header.title =
                truncate_chars(prompt.trim().lines().next().unwrap_or_default(), TITLE_CHARS)
                    .to_owned();
        }
        redact::in_place(&mut header.title);
        header.cost = if header.cost.is_finite() { header.cost } else { 0.0 };
        Self {
            agent: origin.agent,
            id: origin.listed.id.clone(),
            header,
            stats,
            skipped: transcript.skipped,
        }
    }

    pub fn short_title(&self) -> String {
        truncate_chars(&self.header.title, TITLE_CHARS).to_owned()
    }
}

impl Detail {
    pub fn of(messages: &[Message], files: &BTreeMap<String, bool>) -> Self {
        let short = |text: &str| truncate_chars(text, TEXT_CHARS).to_owned();
        let mut replies = messages.iter().rev().filter(|message| message.role == Role::Assistant);
        let modified = files.iter().filter(|(_, is_modified)| **is_modified);
        Self {
            first_prompt: messages
                .iter()
                .enumerate()
                .find_map(|(at, it)| Some((at, short(it.prompt()?)))),
            last_reply: replies.find_map(|message| message.texts().next_back()).map(short),
            files_modified: modified.map(|(path, _)| path.clone()).take(MAX_FILES_SHOWN).collect(),
        }
    }
}

/// Each file of a session by its absolute path, and whether the session changed it.
pub fn files_of(transcript: &Transcript) -> BTreeMap<String, bool> {
    let mut files = BTreeMap::new();
    let mut add = |path: &str, is_modified: bool| {
        if !path.is_empty() {
            *files.entry(paths::resolve(&transcript.header.directory, path)).or_default() |=
                is_modified;
        }
    };
    for part in transcript.messages.iter().flat_map(|message| &message.parts) {
        match part {
            Part::Text(text) | Part::Summary(text) | Part::Reasoning(text) => {
                paths::named_in(text).for_each(|path| add(path, false));
            }
            Part::Tool(call) => {
                call.writes.iter().for_each(|path| add(path, call.status == COMPLETED));
                call.reads.iter().for_each(|path| add(path, false));
            }
            Part::Patch(changed) => changed.iter().for_each(|path| add(path, true)),
            Part::Attachment(path) => add(path, false),
            Part::Inserted(_) => {}
        }
    }
    files
}

/// Redacts a message's secrets, and removes its tools' input and output.
pub fn strip_for_index(message: &mut Message) {
    for part in &mut message.parts {
        match part {
            Part::Text(text)
            | Part::Summary(text)
            | Part::Reasoning(text)
            | Part::Inserted(text) => redact::in_place(text),
            Part::Tool(call) => (call.input, call.output) = Default::default(),
            Part::Patch(_) | Part::Attachment(_) => {}
        }
    }
}
