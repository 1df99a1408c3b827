//! A session as JSON, as the archive stores it and as a plugin gives it.
//!
//! This is a stored format and a contract, which `docs/history-sources.md` defines. Fields may be
//! added, but none may change.

use serde::{Deserialize, Serialize};

use super::builder::Builder;
use crate::model::{COMPLETED, Call, Header, Message, Part, Role, TokenUsage, Transcript};
use crate::time::Time;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    title: String,
    directory: String,
    other_directories: Vec<String>,
    worktree: String,
    parent: Option<String>,
    forked_from: Option<String>,
    lineage: Option<String>,
    created: Time,
    updated: Time,
    cost: f64,
    tokens: TokenUsage,
    messages: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(default)]
    id: String,
    role: Role,
    #[serde(default)]
    time: Time,
    parts: Vec<Piece>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Piece {
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    status: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    command: String,
    #[serde(skip_serializing)]
    input: String,
    #[serde(skip_serializing)]
    output: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    writes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reads: Vec<String>,
}

impl Piece {
    /// Returns `None` for text that nobody said, which may hold secrets of any form.
    fn of(part: &Part) -> Option<Self> {
        let (text, blank) = (part.text().unwrap_or_default().to_owned(), Self::default());
        let (kind, piece) = match part {
            Part::Inserted(_) => return None,
            Part::Text(_) => ("text", blank),
            Part::Reasoning(_) => ("reasoning", blank),
            Part::Aside(_) => ("aside", blank),
            Part::Patch(files) => ("patch", Self { writes: files.clone(), ..blank }),
            Part::Attachment(file) => ("attachment", Self { reads: vec![file.clone()], ..blank }),
            Part::Tool(call) => {
                let Call { name, status, command, writes, reads, .. } = call.clone();
                ("tool", Self { name, status, command, writes, reads, ..blank })
            }
        };
        Some(Self { kind: kind.to_owned(), text, ..piece })
    }

    fn into_part(self) -> Result<Part, String> {
        let Self { kind, text, name, status, command, input, output, writes, mut reads } = self;
        Ok(match &*kind {
            "text" => Part::Text(text),
            "reasoning" => Part::Reasoning(text),
            "aside" => Part::Aside(text),
            "inserted" => Part::Inserted(text),
            "patch" => Part::Patch(writes),
            "attachment" => Part::Attachment(reads.pop().unwrap_or_default()),
            "tool" => {
                let status = if status.is_empty() { COMPLETED.to_owned() } else { status };
                let input = if input.is_empty() { command.clone() } else { input };
                let is_private = false;
                Part::Tool(Call { name, status, command, input, output, writes, reads, is_private })
            }
            _ => return Err(kind),
        })
    }
}

impl Session {
    /// The conversation of a transcript, without its tools' input and output.
    pub fn of(header: &Header, messages: &[Message]) -> Self {
        let entry = |Message { id, role, time, parts, .. }: &Message| {
            let parts = parts.iter().filter_map(Piece::of).collect();
            Entry { id: id.clone(), role: *role, time: *time, parts }
        };
        let header = header.clone();
        Self {
            title: header.title,
            directory: header.directory,
            other_directories: header.other_directories,
            worktree: header.worktree,
            parent: header.parent,
            forked_from: header.forked_from,
            lineage: header.lineage,
            created: header.created,
            updated: header.updated,
            cost: header.cost,
            tokens: header.tokens,
            messages: messages.iter().map(entry).collect(),
        }
    }

    pub fn into_transcript(self) -> Transcript {
        let mut builder = Builder::default();
        builder.transcript.header = Header {
            title: self.title,
            directory: self.directory,
            other_directories: self.other_directories,
            worktree: self.worktree,
            parent: self.parent,
            forked_from: self.forked_from,
            lineage: self.lineage,
            created: self.created,
            updated: self.updated,
            cost: self.cost,
            tokens: self.tokens,
        };
        for Entry { id, role, time, parts } in self.messages {
            builder.start(role, &id, time);
            for piece in parts {
                match piece.into_part() {
                    Ok(part) => builder.add(part),
                    Err(kind) => builder.transcript.skipped.unknown(&kind),
                }
            }
        }
        builder.transcript
    }
}
