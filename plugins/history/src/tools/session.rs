//! `get_session_detail`, and the arguments that name one session.

use mortise_sdk::{Result, values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::current::{self, Answer, History, Requirements};
use crate::database::{decode, query};
use crate::index::catalog::Session;
use crate::index::{self, Stats};
use crate::model::TokenUsage;
use crate::text::truncate_chars;
use crate::{privacy, time};

#[derive(Deserialize, JsonSchema)]
pub struct SessionArguments {
    session_id: String,
    /// For a session of another project: its directory, to see tool output.
    directory: Option<String>,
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
    pub fn shows_tool_text(&self, history: &History, session: &Session) -> Result<bool> {
        let named = privacy::named_directories(self.directory.as_deref())?.unwrap_or_default();
        Ok(history.catalog.is_within(session, &[named, privacy::current_project()].concat()))
    }

    pub fn answer<T>(
        &self,
        ask: impl Fn(&History, &Session) -> Result<T>,
    ) -> Result<Answer<OrError<T>>> {
        current::answer(Requirements::of(None), |history| {
            let found = history.catalog.find(self.session_id.trim());
            let missing =
                || format!("Session '{}' not found", truncate_chars(&self.session_id, 200));
            let error = found.is_none().then(missing);
            Ok(OrError { found: found.map(|session| ask(history, session)).transpose()?, error })
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SessionDetail {
    session_id: String,
    root_session_id: String,
    agent: String,
    is_sub_agent: bool,
    parent_id: Option<String>,
    title: String,
    directory: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_directories: Vec<String>,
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
            agent: summary.agent.clone(),
            is_sub_agent: !session.is_root(),
            parent_id: header.parent.clone(),
            title: header.title.clone(),
            directory: header.directory.clone(),
            other_directories: header.other_directories.clone(),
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
