//! `search_history` and `find_related_work`.

use mortise_sdk::sql::Statement;
use mortise_sdk::{Error, Result, values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{Filter, Results, Scope, SessionInfo};
use crate::current::{Answer, History};
use crate::database::decode;
use crate::index::postings::Field;
use crate::index::{Detail, Key};
use crate::model::{Kind, Message};
use crate::search::query::Query;
use crate::search::rank::{Hit, Ranking, Search};
use crate::search::snippet;
use crate::sources::OpenSources;
use crate::text::{shortened, truncate_chars};

const MAX_QUERY_CHARS: usize = 2000;
const PROMPT_CHARS: usize = 200;
const REPLY_CHARS: usize = 300;
/// How long a search waits for the tool text index if the conversation index alone has an answer.
const SHORT_WAIT_MS: u32 = 500;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Words, in any order. Also "a phrase", prefix*, AND, OR, NOT, NEAR(a b) and role:user.
    query: String,
    /// At most 20.
    limit: Option<i64>,
    #[serde(flatten)]
    filter: Filter,
}

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    #[serde(flatten)]
    results: Results<Match>,
    query: String,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    #[serde(flatten)]
    found: SessionInfo,
    snippet: String,
    /// What the agent said at the end of that turn.
    #[serde(skip_serializing_if = "String::is_empty")]
    conclusion: String,
    score: f64,
    /// The words that the session lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing: Vec<String>,
    found_in: Kind,
    /// The message that matches, unless only the title does.
    #[serde(skip_serializing_if = "Option::is_none")]
    msg_id: Option<String>,
    /// Its place, for get_session_messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<usize>,
}

impl Arguments {
    fn parse(&self) -> Result<Query> {
        if truncate_chars(&self.query, MAX_QUERY_CHARS).len() < self.query.len() {
            return Err(Error::invalid(format!(
                "query is longer than {MAX_QUERY_CHARS} characters; give its key words"
            )));
        }
        Ok(Query::parse(&self.query))
    }

    fn matches(&self, scope: &Scope, ranking: &Ranking, results: Vec<Match>) -> Matches {
        let hint =
            ranking.is_loose.then_some("No session has all of these words. These have some.");
        Matches {
            results: scope.results(results, ranking.roots).or_hint(hint),
            query: self.query.clone(),
        }
    }
}

pub fn search(arguments: Arguments) -> Result<Answer<Matches>> {
    let (query, limit) = (arguments.parse()?, super::limit(arguments.limit, 10, 20)?);
    arguments.filter.answer(|history, scope| {
        let rank = |wait_ms| -> Result<(Ranking, bool)> {
            let tools = history.tool_text(wait_ms)?;
            let mut fields = vec![(&history.database, &[Field::TOPICS, Field::SAID][..])];
            fields.extend(tools.shards.iter().map(|(database, field)| (database, &field[..])));
            let is_searched = |key: Key| match key.kind() {
                Kind::Input | Kind::Output => {
                    history.catalog.get(key.session()).is_some_and(|it| scope.has_tool_text(it))
                }
                kind => kind != Kind::Prompt,
            };
            let search = Search {
                catalog: history.catalog,
                reader: history.reader,
                fields,
                is_candidate: &|session| scope.has(session),
                is_in_project: &|session| scope.is_in_project(session),
                is_searched: &is_searched,
                limit,
            };
            Ok((search.run(&query)?, tools.is_complete))
        };
        let (mut ranking, mut is_complete) = rank(Some(SHORT_WAIT_MS))?;
        if !is_complete && (ranking.roots == 0 || ranking.is_loose) {
            (ranking, is_complete) = rank(None)?;
        }
        if !is_complete {
            history.mark_partial();
        }
        let (mut sources, shown) =
            (OpenSources::default(), ranking.query.as_ref().unwrap_or(&query));
        let results = with_records(
            history,
            &ranking.hits,
            "origin FROM sessions",
            |hit, message, record| {
                let kind = hit.key.kind();
                let text = match message {
                    Some(message) if kind >= Kind::Input => {
                        history.complete(
                            &mut sources,
                            &decode(record)?,
                            std::slice::from_mut(message),
                        );
                        message.document(kind)
                    }
                    Some(message) => message.document(kind),
                    None => hit.session.summary.header.title.clone(),
                };
                Ok((snippet::of(&text, shown), None))
            },
        )?;
        let mut matches = arguments.matches(scope, &ranking, results);
        let is_hidden = |session| scope.has(session) && !scope.has_tool_text(session);
        let hint = (ranking.roots == 0 && history.catalog.all().any(is_hidden)).then_some(
            "Other projects' tool output was not searched. Name one as `directory` to search it.",
        );
        matches.results = matches.results.or_hint(hint);
        Ok(matches)
    })
}

pub fn related(arguments: Arguments) -> Result<Answer<Matches>> {
    let (query, limit) = (arguments.parse()?, super::limit(arguments.limit, 5, 20)?);
    arguments.filter.answer(|history, scope| {
        let search = Search {
            catalog: history.catalog,
            reader: history.reader,
            fields: vec![(&history.database, &[Field::TOPICS])],
            is_candidate: &|session| session.is_root() && scope.has(session),
            is_in_project: &|session| scope.is_in_project(session),
            is_searched: &|_| true,
            limit,
        };
        let ranking = search.run(&query)?;
        let results =
            with_records(history, &ranking.hits, "detail FROM details", |_, _, record| {
                let Detail { first_prompt, last_reply, .. } = decode(record)?;
                let prompt =
                    truncate_chars(&first_prompt.unwrap_or_default().1, PROMPT_CHARS).to_owned();
                Ok((prompt, last_reply.map(|it| shortened(&it, REPLY_CHARS))))
            })?;
        Ok(arguments.matches(scope, &ranking, results))
    })
}

/// Builds the results. `snippet` gets each hit with its message and with the column of its session
/// that `record` selects. It may also give a conclusion, in place of that of the hit's turn.
fn with_records(
    history: &History,
    hits: &[Hit],
    record: &str,
    mut snippet: impl FnMut(&Hit, Option<&mut Message>, &[u8]) -> Result<(String, Option<String>)>,
) -> Result<Vec<Match>> {
    let text = format!(
        "SELECT (SELECT message FROM messages WHERE key = ?1), (SELECT {record} WHERE number = ?2), \
         (SELECT text FROM conclusions WHERE key >= ?1 AND key < ?3 ORDER BY key LIMIT 1)"
    );
    let statement = |Hit { key, .. }: &Hit| {
        Statement::new(
            &text,
            values![
                Key::of_message(key.session(), key.position()).0,
                key.session(),
                Key::after(key.session()).0
            ],
        )
    };
    let mut results = Vec::new();
    for (hit, mut rows) in
        hits.iter().zip(history.database.query(&hits.iter().map(statement).collect::<Vec<_>>())?)
    {
        let (message, record, of_turn) = rows
            .rows()
            .next()
            .map(|mut row| (row.blob(), row.blob(), row.text()))
            .unwrap_or_default();
        // Another process has just removed the session.
        if record.is_empty() {
            continue;
        }
        let has_message = hit.key.kind() != Kind::Title && !message.is_empty();
        let mut message: Option<Message> = has_message.then(|| decode(&message)).transpose()?;
        let (snippet, conclusion) = snippet(hit, message.as_mut(), &record)?;
        results.push(Match {
            found: SessionInfo::new(history.catalog, hit.session),
            snippet,
            conclusion: conclusion.unwrap_or(of_turn),
            missing: hit.missing.clone(),
            score: super::rounded(hit.score.into(), 3),
            found_in: hit.key.kind(),
            offset: has_message.then_some(hit.key.position()),
            msg_id: message.map(|message| message.id),
        });
    }
    Ok(results)
}
