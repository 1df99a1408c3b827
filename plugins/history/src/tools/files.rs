//! `find_sessions_by_file`.

use mortise_sdk::sql::Statement;
use mortise_sdk::{Error, Result, values};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{Filter, Results, SessionInfo};
use crate::current::Answer;
use crate::database::decode;

use crate::index::catalog::Session;
use crate::index::files::FileMatch;
use crate::index::{Key, SessionNumber};
use crate::model::{Message, Part};
use crate::search::query::Query;
use crate::search::snippet;
use crate::text::{paths, shortened};
use crate::time;
use crate::top_k::keep_first;

const SNIPPET_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Any part of the file's path, in any case.
    file_path: String,
    /// At most 20.
    limit: Option<i64>,
    #[serde(flatten)]
    filter: Filter,
}

#[derive(Serialize, JsonSchema)]
pub struct FileUse {
    #[serde(flatten)]
    found: SessionInfo,
    /// `modified` or `mentioned`.
    how: &'static str,
    date: String,
    snippet: String,
    /// The place of the last message that did so, for get_session_messages.
    offset: usize,
}

/// What a message did with a file whose path has `wanted`.
fn snippet_of(message: &Message, wanted: &str) -> String {
    let name = mortise_text::path::file_name(wanted);
    let has_name = |text: &&String| text.to_lowercase().contains(name);
    let of_file = |part: &Part| match part {
        Part::Tool(call) if call.command.is_empty() => {
            Some(format!("{} {}", call.name, call.writes.iter().chain(&call.reads).find(has_name)?))
        }
        Part::Tool(call) => {
            call.writes.iter().chain(&call.reads).find(has_name).map(|_| call.command.clone())
        }
        Part::Patch(files) => Some(format!("patch {}", files.iter().find(has_name)?)),
        Part::Attachment(file) => Some(format!("attached {}", Some(file).filter(has_name)?)),
        _ => None,
    };
    let said = || {
        message.parts.iter().filter(|it| !matches!(it, Part::Inserted(_))).filter_map(Part::text)
    };
    match message.parts.iter().find_map(of_file) {
        Some(action) => shortened(&action, SNIPPET_CHARS),
        None => {
            let text = said().find(|it| it.to_lowercase().contains(name)).or(said().next());
            snippet::of(text.unwrap_or_default(), &Query::parse(&format!("\"{name}\"")))
        }
    }
}

/// How well a session matches, whether it is a root, and its match.
type Use<'c> = (((bool, bool), bool, FileMatch), &'c Session);

pub fn find(arguments: Arguments) -> Result<Answer<Results<FileUse>>> {
    let limit = super::limit(arguments.limit, 10, 20)?;
    let wanted =
        paths::resolve("", arguments.file_path.trim().trim_start_matches("~/")).to_lowercase();
    if wanted.is_empty() {
        return Err(Error::invalid(
            "file_path is empty; give a file's name, or any part of its path",
        ));
    }
    arguments.filter.answer(|history, scope| {
        let catalog = history.catalog;
        // By root. Of two sessions that touch it alike, the root is the better.
        let mut best: FxHashMap<SessionNumber, Use> = FxHashMap::default();
        for (number, file_match) in history.files()?.find(&wanted) {
            let Some(session) = catalog.get(number).filter(|it| scope.has(it)) else { continue };
            let is_listed = |number| catalog.get(number).is_some_and(|it| scope.has(it));
            if session.inheritance.is_some_and(|it| file_match.position < it.messages && is_listed(it.original)) {
                continue;
            }
            let rank = (file_match.quality(), session.is_root(), file_match);
            let known = best.entry(session.root).or_insert((rank, session));
            *known = if rank > known.0 { (rank, session) } else { *known };
        }
        let created = |session: &Session| catalog.root_of(session).summary.header.created;
        let key = |&((quality, ..), session): &Use| {
 (quality, scope.is_in_project(session), created(session), session.number)
        };
        let (total, mut uses) = (best.len(), best.into_values().collect::<Vec<_>>());
        keep_first(&mut uses, limit, |a, b| key(b).cmp(&key(a)));
        let statement = |((.., file_match), session): &Use| {
            let key = Key::of_message(session.number, file_match.position);
            Statement::new("SELECT message FROM messages WHERE key = ?", values![key.0])
        };
        let found = history.database.query(&Vec::from_iter(uses.iter().map(statement)))?;
        let mut results = Vec::new();
        for (((.., file_match), session), mut rows) in uses.into_iter().zip(found) {
            let message = rows.rows().next().map(|mut row| decode(&row.blob())).transpose()?;
            results.push(FileUse {
                found: SessionInfo::new(catalog, session),
                how: if file_match.is_modified { "modified" } else { "mentioned" },
                date: time::date(created(session)),
                snippet: message.map(|it| snippet_of(&it, &wanted)).unwrap_or_default(),
                offset: file_match.position,
            });
        }
        let hint = (total == 0).then_some(
            "No session has such a path. Give only its end, such as the file's name, without wildcards.",
        );
        Ok(scope.results(results, total).or_hint(hint))
    })
}
