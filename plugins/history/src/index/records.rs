//! The records that are stored for a session, besides its messages.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{COMPLETED, Header, Message, Part, Role, Skipped, Transcript};
use crate::sources::Origin;
use crate::text::{paths, redact, shortened, truncate_chars};
use crate::time::Time;

const TITLE_CHARS: usize = 100;
const TEXT_CHARS: usize = 500;
const CONCLUSION_CHARS: usize = 300;
const COMMAND_CHARS: usize = 300;
const MAX_FILES_SHOWN: usize = 50;

/// The fields that listing and ranking need. Every session's summary is held in memory.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub agent: String,
    pub id: String,
    pub header: Header,
    pub stats: Stats,
    pub skipped: Skipped,
    /// The time of its first message.
    pub start: Time,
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
                Part::Text(_) | Part::Aside(_) | Part::Inserted(_) => stats.text_parts += 1,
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
            agent: origin.agent.clone(),
            id: origin.listed.id.clone(),
            header,
            stats,
            skipped: transcript.skipped.clone(),
            start: transcript.messages.first().map_or(0, |it| it.time),
        }
    }

    pub fn short_title(&self) -> String {
        truncate_chars(&self.header.title, TITLE_CHARS).to_owned()
    }
}

impl Detail {
    pub fn of(messages: &[Message], files: &FileUses) -> Self {
        let short = |text: &str| truncate_chars(text, TEXT_CHARS).to_owned();
        let mut replies = messages.iter().rev().filter(|message| message.role == Role::Assistant);
        let modified = files.iter().filter(|(_, (is_modified, _))| *is_modified);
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

/// Each file of a session by its absolute path: whether the session changed it, and the position of
/// the last message that did so, or else of the last that names it.
pub type FileUses = BTreeMap<String, (bool, u32)>;

pub fn files_of(transcript: &Transcript) -> FileUses {
    let mut files = FileUses::new();
    for (position, message) in (0..).zip(&transcript.messages) {
        let mut add = |path: &str, is_modified: bool| {
            if !path.is_empty() {
                let known =
                    files.entry(paths::resolve(&transcript.header.directory, path)).or_default();
                *known = (is_modified, position).max(*known);
            }
        };
        for part in &message.parts {
            match part {
                Part::Text(text) | Part::Aside(text) | Part::Reasoning(text) => {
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
    }
    files
}

/// The start of the last thing that the agent said in a turn, if one ends at this position. A turn
/// that the user broke into goes on.
pub fn conclusion_at(messages: &[Message], position: usize) -> Option<String> {
    let is_said = |it: &&Part| matches!(it, Part::Text(_) | Part::Tool(_));
    let has_ended = match messages.get(position + 1) {
        Some(next) => {
            next.prompt().is_some()
                && matches!(messages[position].parts.iter().rfind(is_said), Some(Part::Text(_)))
        }
        None => true,
    };
    let turn =
        messages[..=position].iter().rev().take_while(|it| has_ended && it.prompt().is_none());
    let said =
        turn.filter(|it| it.role == Role::Assistant).find_map(|it| it.texts().next_back())?;
    Some(shortened(said.trim(), CONCLUSION_CHARS))
}

/// Four bytes for each message, which a fork's copy of it has too.
pub fn fingerprints(messages: &[Message]) -> Vec<u8> {
    let of_part = |seed: u64, part: &Part| {
        let texts: [&str; 3] = match part {
            Part::Tool(call) => [
                &call.name,
                &call.command,
                call.writes.iter().chain(&call.reads).next().map_or("", |it| it),
            ],
            other => [other.text().unwrap_or_default(), "", ""],
        };
        texts
            .iter()
            .fold(seed, |seed, it| xxhash_rust::xxh3::xxh3_64_with_seed(it.as_bytes(), seed))
    };
    let of_message =
        |it: &Message| (it.parts.iter().fold(it.role as u64, of_part) as u32).to_le_bytes();
    messages.iter().flat_map(of_message).collect()
}

/// The start of a command. Every project sees it, so the body of a here-document is left out.
fn shown_command(command: &str) -> String {
    let end = command.find("<<").and_then(|at| Some(at + command[at..].find('\n')?));
    shortened(redact::secrets(&command[..end.unwrap_or(command.len())]).trim(), COMMAND_CHARS)
}

/// Redacts a message's secrets, and removes its tools' input and output.
pub fn strip_for_index(message: &mut Message) {
    for part in &mut message.parts {
        match part {
            Part::Text(text) | Part::Aside(text) | Part::Reasoning(text) | Part::Inserted(text) => {
                redact::in_place(text)
            }
            Part::Tool(call) => {
                (call.input, call.output) = Default::default();
                call.command = shown_command(&call.command);
            }
            Part::Patch(_) | Part::Attachment(_) => {}
        }
    }
}
