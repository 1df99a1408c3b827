//! `get_session_detail` and `get_session_messages`.

use mortise_sdk::{Audience, Result, values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::current::{self, Answer, History, Requirements};
use crate::database::{Scan, decode, query};
use crate::index::catalog::Session;
use crate::index::{self, Key, Stats};
use crate::model::{self, Agent, Role, TokenUsage};
use crate::text::{paths, truncate_chars};
use crate::{privacy, time};

const TEXT_CHARS: usize = 1000;
const PATCH_FILES: usize = 10;
/// A page for a model ends early at this size, since the host truncates replies at 45,000 bytes.
const MODEL_PAGE_BYTES: usize = 40_000;
const PAGE_BYTES: usize = 80_000;
const WITHHELD: &str = "[tool output of another project; name its `directory` to see it]";

#[derive(Deserialize, JsonSchema)]
pub struct SessionArguments {
    session_id: String,
    /// For a session of another project: its directory, to see attached files and command output.
    directory: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    #[serde(flatten)]
    target: SessionArguments,
    /// Default 10, at most 50.
    limit: Option<i64>,
    /// How many messages to pass over. A search result gives the offset of its message.
    offset: Option<u32>,
}

/// An unknown id gives `error` alone.
#[derive(Serialize, JsonSchema)]
pub struct OrError<T> {
    #[serde(flatten)]
    found: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl SessionArguments {
    fn shows_tool_text(&self, history: &History, session: &Session) -> bool {
        let named = self.directory.as_deref().map(str::trim).filter(|it| paths::is_absolute(it));
        let mut directories =
            named.map(paths::normalize).into_iter().chain(privacy::current_project());
        directories.any(|directory| history.catalog.is_within(session, &directory))
    }

    fn answer<T>(
        &self,
        ask: impl Fn(&History, &Session) -> Result<T>,
    ) -> Result<Answer<OrError<T>>> {
        let answer = |agent| {
            current::answer(Requirements::of(agent), |history| {
                let found = history
                    .catalog
                    .find(self.session_id.trim())
                    .filter(|it| agent.is_none_or(|agent| agent == it.summary.agent));
                let error = found.is_none().then(|| {
                    format!("Session '{}' not found", truncate_chars(&self.session_id, 200))
                });
                Ok(OrError {
                    found: found.map(|session| ask(history, session)).transpose()?,
                    error,
                })
            })
        };
        // One agent's broken files need not keep another's session from being read.
        answer(None).or_else(|error| {
            let mut answers = Agent::ALL.into_iter().filter_map(|agent| answer(Some(agent)).ok());
            answers.find(|answer| answer.result.found.is_some()).ok_or(error)
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SessionDetail {
    session_id: String,
    root_session_id: String,
    agent: Agent,
    is_sub_agent: bool,
    parent_id: Option<String>,
    title: String,
    directory: String,
    time_created: String,
    time_updated: String,
    stats: Stats,
    cost: f64,
    tokens: TokenUsage,
    first_user_prompt: String,
    last_assistant_text: String,
    files_modified: Vec<String>,
    /// Everything under its root.
    sub_agent_count: usize,
}

pub fn detail(target: SessionArguments) -> Result<Answer<OrError<SessionDetail>>> {
    target.answer(|history, session| {
        let mut rows = query(
            &history.database,
            "SELECT detail FROM details WHERE number = ?",
            values![session.number],
        )?;
        let stored: index::Detail =
            rows.rows().next().map(|mut row| decode(&row.blob())).transpose()?.unwrap_or_default();
        let (summary, header) = (&session.summary, &session.summary.header);
        Ok(SessionDetail {
            session_id: summary.id.clone(),
            root_session_id: history.catalog.root_of(session).summary.id.clone(),
            agent: summary.agent,
            is_sub_agent: !session.is_root(),
            parent_id: header.parent.clone(),
            title: header.title.clone(),
            directory: header.directory.clone(),
            time_created: time::show(header.created),
            time_updated: time::show(header.updated),
            stats: summary.stats,
            cost: super::rounded(header.cost, 2),
            tokens: header.tokens,
            first_user_prompt: stored
                .first_prompt
                .map_or("(no user prompt found)".to_owned(), |(_, text)| text),
            last_assistant_text: stored
                .last_reply
                .unwrap_or("(no assistant text found)".to_owned()),
            files_modified: stored.files_modified,
            sub_agent_count: history
                .catalog
                .all()
                .filter(|it| it.root == session.root && !it.is_root())
                .count(),
        })
    })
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
}

impl PartView {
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
            model::Part::Text(text) | model::Part::Summary(text) | model::Part::Inserted(text) => {
                of_text("text", text)
            }
            model::Part::Reasoning(text) => of_text("reasoning", text),
            model::Part::Tool(call) => Self {
                kind: "tool",
                name: Some(call.name),
                status: Some(call.status),
                ..Self::default()
            },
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
        let key = |position: usize| Key::of_message(session.number, position.min(total)).0;
        let text = "SELECT key, message FROM messages WHERE key < ?2 AND key > max(?1 - 1, ?3)";
        let shows_tool_text = paging.target.shows_tool_text(history, session);
        let (mut messages, mut bytes) = (Vec::new(), 0);
        Scan::new(text, values![key(offset), key(offset.saturating_add(limit))]).run(
            &history.database,
            |_, mut row| {
                let model::Message { id, role, time, parts, .. } = decode(&row.blob())?;
                let mut message = MessageView {
                    msg_id: id,
                    role,
                    time: time::show(time),
                    parts: parts
                        .into_iter()
                        .filter_map(|it| PartView::of(it, shows_tool_text))
                        .collect(),
                };
                if is_for_model {
                    message.shorten(available);
                }
                bytes += serde_json::to_string(&message)?.len();
                messages.extend((messages.is_empty() || bytes < available).then_some(message));
                Ok(())
            },
        )?;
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
