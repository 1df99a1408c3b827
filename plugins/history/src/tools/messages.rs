//! `get_session_messages`.

use mortise_sdk::{Audience, Result, values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::session::{OrError, SessionArguments};
use crate::current::{Answer, History};
use crate::database::{Scan, decode, query};
use crate::index::Key;
use crate::index::catalog::Session;
use crate::model::{self, Call, Message, Role};
use crate::sources::OpenSources;
use crate::text::{redact, shortened, truncate_chars};
use crate::time;

const TEXT_CHARS: usize = 1000;
const TOOL_CHARS: usize = 300;
const PATCH_FILES: usize = 10;
/// A page for a model ends early at this size, since the host truncates replies at 45,000 bytes.
const MODEL_PAGE_BYTES: usize = 40_000;
const PAGE_BYTES: usize = 80_000;
const WITHHELD: &str = "[tool output of another project; name its `directory` to see it]";

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    #[serde(flatten)]
    target: SessionArguments,
    /// Default 10, at most 50.
    limit: Option<i64>,
    /// How many messages to pass over. A search result gives the offset of its message.
    offset: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    session_id: String,
    messages: Vec<MessageView>,
    total_messages: usize,
    returned: usize,
    offset: usize,
    has_more: bool,
}

#[derive(Serialize, JsonSchema)]
struct MessageView {
    msg_id: String,
    role: Role,
    time: String,
    parts: Vec<PartView>,
}

#[derive(Default, Serialize, JsonSchema)]
struct PartView {
    /// `text`, `reasoning`, `tool` or `patch`.
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<String>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    command: String,
    /// The start of the arguments of a call that has no file or command.
    #[serde(skip_serializing_if = "String::is_empty")]
    input: String,
    /// The start of what a call returned.
    #[serde(skip_serializing_if = "String::is_empty")]
    result: String,
}

impl PartView {
    fn of_call(Call { name, status, command, input, output, mut writes, reads, .. }: Call) -> Self {
        // The files of a command are only the words of it that look like paths.
        writes.extend(reads.into_iter().filter(|_| command.is_empty()));
        writes.dedup();
        writes.truncate(PATCH_FILES);
        let start = |text: &str| shortened(redact::secrets(text).trim(), TOOL_CHARS);
        Self {
            kind: "tool",
            name: Some(name),
            status: Some(status),
            input: if writes.is_empty() && command.is_empty() {
                start(&input)
            } else {
                String::new()
            },
            result: start(&output),
            files: Some(writes).filter(|it| !it.is_empty()),
            command,
            text: None,
        }
    }

    fn of(part: model::Part, shows_tool_text: bool) -> Option<Self> {
        let of_text = |kind, text: String| {
            let text = match truncate_chars(&text, TEXT_CHARS) {
                start if start.len() < text.len() => {
                    format!("{start} [... truncated, {} chars total]", text.chars().count())
                }
                _ => text,
            };
            Self { kind, text: Some(text), ..Self::default() }
        };
        Some(match part {
            model::Part::Inserted(_) if !shows_tool_text => of_text("text", WITHHELD.to_owned()),
            model::Part::Text(text) | model::Part::Aside(text) | model::Part::Inserted(text) => {
                of_text("text", text)
            }
            model::Part::Reasoning(text) => of_text("reasoning", text),
            model::Part::Tool(call) => Self::of_call(call),
            model::Part::Patch(files) => Self {
                kind: "patch",
                files: Some(files.into_iter().take(PATCH_FILES).collect()),
                ..Self::default()
            },
            model::Part::Attachment(_) => return None,
        })
    }
}

impl MessageView {
    /// Drops the last parts of a message that would not fit on a page by itself, and says so.
    fn shorten(&mut self, mut available: usize) {
        let fits = |part: &&PartView| {
            let bytes = serde_json::to_string(part).map_or(0, |json| json.len() + 1);
            available.checked_sub(bytes).map(|left| available = left).is_some()
        };
        let (kept, total) = (self.parts.iter().take_while(fits).count(), self.parts.len());
        if kept < total {
            self.parts.truncate(kept);
            let text = Some(format!("[... truncated, {total} parts total; a script gets all]"));
            self.parts.push(PartView { kind: "text", text, ..PartView::default() });
        }
    }
}

pub fn messages(paging: Paging) -> Result<Answer<OrError<Page>>> {
    // With no message on a page, paging would never end.
    let (limit, offset) =
        (super::limit(paging.limit, 10, 50)?.max(1), paging.offset.unwrap_or(0) as usize);
    let is_for_model = mortise_sdk::audience() == Audience::Model;
    let available = if is_for_model { MODEL_PAGE_BYTES } else { PAGE_BYTES };
    paging.target.answer(|history, session| {
        let total = session.summary.stats.messages as usize;
        let shows_tool_text = paging.target.shows_tool_text(history, session)?;
        let (mut messages, mut bytes) = (Vec::new(), 0);
        let positions = offset.min(total)..offset.saturating_add(limit).min(total);
        for Message { id, role, time, parts, .. } in
            read(history, session, positions, shows_tool_text)?
        {
            let parts = parts.into_iter().filter_map(|it| PartView::of(it, shows_tool_text));
            let mut message =
                MessageView { msg_id: id, role, time: time::show(time), parts: parts.collect() };
            if is_for_model {
                message.shorten(available);
            }
            bytes += serde_json::to_string(&message)?.len();
            messages.extend((messages.is_empty() || bytes < available).then_some(message));
        }
        let returned = messages.len();
        let has_more = returned > 0 && offset + returned < total;
        Ok(Page {
            session_id: session.summary.id.clone(),
            messages,
            total_messages: total,
            returned,
            offset,
            has_more,
        })
    })
}

fn read(
    history: &History,
    session: &Session,
    positions: std::ops::Range<usize>,
    with_tool_text: bool,
) -> Result<Vec<Message>> {
    let [start, end] =
        [positions.start, positions.end].map(|it| Key::of_message(session.number, it).0);
    let text = "SELECT key, message FROM messages WHERE key < ?2 AND key > max(?1 - 1, ?3)";
    let mut messages: Vec<Message> = Vec::new();
    Scan::new(text, values![start, end])
        .run(&history.database, |_, mut row| decode(&row.blob()).map(|it| messages.push(it)))?;
    if with_tool_text && messages.iter().any(Message::has_calls) {
        let text = "SELECT origin FROM sessions WHERE number = ?";
        for mut row in query(&history.database, text, values![session.number])?.rows() {
            history.complete(&mut OpenSources::default(), &decode(&row.blob())?, &mut messages);
        }
    }
    Ok(messages)
}
