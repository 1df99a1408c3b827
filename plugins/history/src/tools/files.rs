//! `find_sessions_by_file`.

use mortise_sdk::{Error, Result};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{Filter, Results, SessionInfo};
use crate::current::Answer;
use crate::index::SessionNumber;
use crate::index::catalog::Session;
use crate::index::files::FileMatch;
use crate::text::paths;
use crate::time;
use crate::top_k::keep_first;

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
}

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
        let mut best: FxHashMap<SessionNumber, ((FileMatch, bool), &Session)> = FxHashMap::default();
        for (number, file_match) in history.files()?.find(&wanted) {
            let Some(session) = catalog.get(number).filter(|it| scope.has(it)) else { continue };
            let rank = (file_match, session.is_root());
            let known = best.entry(session.root).or_insert((rank, session));
            *known = if rank > known.0 { (rank, session) } else { *known };
        }
        let created = |session: &Session| catalog.root_of(session).summary.header.created;
        let key = |&((file_match, _), session): &((FileMatch, bool), &Session)| {
            (file_match, scope.is_in_project(session), created(session), session.number)
        };
        let (total, mut uses) = (best.len(), best.into_values().collect::<Vec<_>>());
        keep_first(&mut uses, limit, |a, b| key(b).cmp(&key(a)));
        let results = uses.into_iter().map(|((file_match, _), session)| FileUse {
            found: SessionInfo::new(catalog, session),
            how: if file_match.is_modified { "modified" } else { "mentioned" },
            date: time::date(created(session)),
        });
        let hint = (total == 0).then_some(
            "No session has such a path. Give only its end, such as the file's name, without wildcards.",
        );
        Ok(scope.results(results.collect(), total).or_hint(hint))
    })
}
