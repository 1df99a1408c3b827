//! `list_sessions` and `get_stats`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use mortise_sdk::Result;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rounded;
use super::scope::{Filter, Results};
use crate::current::Answer;
use crate::index::catalog::Session;

use crate::time;
use crate::top_k::keep_first;

const TOP_DIRECTORIES: usize = 5;

#[derive(Deserialize, JsonSchema)]
pub struct ListArguments {
    /// `date` (the default), `messages`, `cost` or `tokens`.
    sort: Option<String>,
    /// Default 20, at most 50.
    limit: Option<i64>,
    #[serde(flatten)]
    filter: Filter,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionRow {
    session_id: String,
    agent: String,
    title: String,
    directory: String,
    date: String,
    message_count: u32,
    cost: f64,
}

pub fn list(arguments: ListArguments) -> Result<Answer<Results<SessionRow>>> {
    let limit = super::limit(arguments.limit, 20, 50)?;
    let measure: fn(&Session) -> f64 = match arguments.sort.as_deref() {
        Some("messages") => |it| it.summary.stats.messages.into(),
        Some("cost") => |it| it.summary.header.cost,
        Some("tokens") => {
            |it| it.summary.header.tokens.input as f64 + it.summary.header.tokens.output as f64
        }
        _ => |_| 0.0,
    };
    arguments.filter.answer(|history, scope| {
        let roots = history.catalog.all().filter(|session| session.is_root() && scope.has(session));
        let mut roots: Vec<_> =
            roots.map(|it| (measure(it), it.summary.header.created, &it.summary)).collect();
        let total = roots.len();
        keep_first(&mut roots, limit, |a, b| {
            b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)).then_with(|| a.2.id.cmp(&b.2.id))
        });
        let results = roots.into_iter().map(|(_, created, summary)| SessionRow {
            session_id: summary.id.clone(),
            agent: summary.agent.clone(),
            title: summary.short_title(),
            directory: summary.header.directory.clone(),
            date: time::date(created),
            message_count: summary.stats.messages,
            cost: rounded(summary.header.cost, 2),
        });
        Ok(scope.results(results.collect(), total))
    })
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Statistics {
    /// The directory, or `global`.
    scope: String,
    total_sessions: u64,
    total_sub_agents: u64,
    total_messages: u64,
    total_cost: f64,
    time_range: TimeRange,
    distribution: Distribution,
    top_directories: Vec<Directory>,
    /// Rows and lines, in any directory, that are torn, too large or of an unknown type.
    skipped: u64,
    /// How many of those were of each unknown type.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    unknown_records: BTreeMap<String, u64>,
}

#[derive(Default, Serialize, JsonSchema)]
struct TimeRange {
    first: Option<String>,
    last: Option<String>,
}

/// Sessions, by how many messages they have.
#[derive(Default, Serialize, JsonSchema)]
struct Distribution {
    noise_1_msg: u64,
    brief_2_5: u64,
    normal_6_50: u64,
    rich_51_500: u64,
    epic_500_plus: u64,
}

#[derive(Serialize, JsonSchema)]
struct Directory {
    directory: String,
    sessions: u64,
    messages: u64,
}

pub fn stats(filter: Filter) -> Result<Answer<Statistics>> {
    filter.answer(|history, scope| {
        let (skipped, unknown_records) = history.catalog.skipped(filter.agent.as_deref());
        let mut stats = Statistics { skipped, unknown_records, ..Statistics::default() };
        let (mut first, mut last, mut directories) =
            (None, None, FxHashMap::<&str, (u64, u64)>::default());
        for session in history.catalog.all().filter(|session| scope.has(session)) {
            let (header, messages) =
                (&session.summary.header, u64::from(session.summary.stats.messages));
            stats.total_messages += messages;
            stats.total_cost += header.cost;
            first = Some(header.created.min(first.unwrap_or(time::Time::MAX)));
            last = last.max(Some(header.updated));
            if !session.is_root() {
                stats.total_sub_agents += 1;
                continue;
            }
            stats.total_sessions += 1;
            let sizes = &mut stats.distribution;
            *match messages {
                ..=1 => &mut sizes.noise_1_msg,
                2..=5 => &mut sizes.brief_2_5,
                6..=50 => &mut sizes.normal_6_50,
                51..=500 => &mut sizes.rich_51_500,
                _ => &mut sizes.epic_500_plus,
            } += 1;
            if scope.given.is_none() {
                let counts = directories.entry(&header.directory).or_default();
                *counts = (counts.0 + 1, counts.1 + messages);
            }
        }
        let mut top: Vec<_> = directories
            .into_iter()
            .map(|(directory, counts)| (Reverse(counts), directory))
            .collect();
        keep_first(&mut top, TOP_DIRECTORIES, Ord::cmp);
        let directory = |(Reverse((sessions, messages)), directory): (_, &str)| Directory {
            directory: directory.to_owned(),
            sessions,
            messages,
        };
        Ok(Statistics {
            scope: scope.given.clone().unwrap_or("global".to_owned()),
            total_cost: rounded(stats.total_cost, 2),
            time_range: TimeRange { first: first.map(time::date), last: last.map(time::date) },
            top_directories: top.into_iter().map(directory).collect(),
            ..stats
        })
    })
}
