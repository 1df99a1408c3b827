//! Scores sessions. FTS5 says only which pieces of text match each leaf of the query, since the
//! words may be in different messages, and in different databases.

use std::rc::Rc;

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};
use rustc_hash::FxHashMap;

use super::query::{Node, Query};
use crate::database::Scan;
use crate::index::catalog::{Catalog, Session};
use crate::index::{Key, SessionNumber};
use crate::model::{Kind, Role};
use crate::time::{self, DAY};
use crate::top_k::keep_first;

const HALF_LIFE_DAYS: f32 = 180.0;
/// The shares of a score that depend on the session's age, on its activity, and on whether the
/// words are in one message. Together they cannot lift tool output above conversation.
const RECENCY: f32 = 0.13;
const ACTIVITY: f32 = 0.07;
const PROXIMITY: f32 = 0.1;
/// The boost for a session of the current project, so that it wins a near tie.
const PROJECT_BOOST: f32 = 0.08;
/// How many candidates for each result are rescored by proximity.
const FINALISTS_PER_RESULT: usize = 5;

fn weight(kind: Kind) -> f32 {
    match kind {
        Kind::Title => 1.0,
        Kind::User => 0.9,
        Kind::Assistant => 0.85,
        Kind::Prompt | Kind::Reasoning => 0.65,
        Kind::Input => 0.35,
        Kind::Output => 0.28,
    }
}

pub struct Hit<'c> {
    pub session: &'c Session,
    /// The score, from 0 to 1.
    pub score: f32,
    /// The piece that matches best.
    pub key: Key,
}

#[derive(Default)]
pub struct Ranking<'c> {
    /// The best session under each root session, best first.
    pub hits: Vec<Hit<'c>>,
    pub roots: usize,
    /// Whether no session has all of the words.
    pub is_loose: bool,
    /// The query that found the hits, which may be a fallback.
    pub query: Option<Query>,
}

pub struct Search<'a, 'c> {
    pub catalog: &'c Catalog,
    /// Each database to search, with its FTS5 tables.
    pub tables: Vec<(&'a Database, &'a [&'a str])>,
    pub is_candidate: &'a dyn Fn(&Session) -> bool,
    pub is_in_project: &'a dyn Fn(&Session) -> bool,
    pub is_searched: &'a dyn Fn(Key) -> bool,
    pub limit: usize,
}

/// The pieces that match each expression, sorted.
type Fetched = FxHashMap<String, Rc<[Key]>>;
type Scores = Vec<(SessionNumber, f32)>;

impl<'c> Search<'_, 'c> {
    pub fn run(&self, query: &Query) -> Result<Ranking<'c>> {
        let mut fetched = Fetched::default();
        for (query, is_loose) in [(query.clone(), false)].into_iter().chain(query.fallbacks()) {
            self.fetch(&query, &mut fetched)?;
            let pieces: Vec<&[Key]> =
                query.leaves.iter().map(|leaf| &*fetched[&leaf.expression]).collect();
            let (hits, roots) = self.rank(&query.root, &pieces);
            if roots > 0 {
                return Ok(Ranking { hits, roots, is_loose, query: Some(query) });
            }
        }
        Ok(Ranking::default())
    }

    fn fetch(&self, query: &Query, fetched: &mut Fetched) -> Result<()> {
        /// The host allows 8 MiB for each result, and sixteen results of that size in one call.
        const LEAVES_PER_QUERY: usize = 6;
        let is_wanted = |kind: Kind| match query.role {
            Some(Role::User) => matches!(kind, Kind::User | Kind::Prompt),
            Some(Role::Assistant) => kind >= Kind::Assistant,
            None => true,
        };
        let is_wanted = Kind::ALL.map(is_wanted);
        let mut new: Vec<&str> = query
            .leaves
            .iter()
            .map(|it| &*it.expression)
            .filter(|it| !fetched.contains_key(*it))
            .collect();
        new.sort_unstable();
        new.dedup();
        for chunk in new.chunks(LEAVES_PER_QUERY) {
            let mut keys = vec![Vec::new(); chunk.len()];
            for (database, tables) in &self.tables {
                let scan = |table: &str, expression: &str| {
                    Scan::new(
                        format!(
                            "SELECT rowid FROM {table} WHERE {table} MATCH ? AND rowid > ? ORDER BY rowid"
                        ),
                        values![expression],
                    )
                };
                let scans: Vec<Scan> = chunk
                    .iter()
                    .flat_map(|it| tables.iter().map(move |table| scan(table, it)))
                    .collect();
                let results = database.query(&scans.iter().map(Scan::start).collect::<Vec<_>>())?;
                for (at, (scan, first)) in scans.into_iter().zip(results).enumerate() {
                    let keys = &mut keys[at / tables.len()];
                    scan.finish(database, first, |rowid, _| {
                        let key = Key(rowid);
                        if is_wanted[key.kind() as usize] && (self.is_searched)(key) {
                            keys.push(key);
                        }
                        Ok(())
                    })?;
                }
            }
            for (expression, mut keys) in chunk.iter().zip(keys) {
                // Each table's keys are already sorted, so a stable sort only has to merge them.
                keys.sort();
                fetched.insert((*expression).to_owned(), keys.into());
            }
        }
        Ok(())
    }

    fn rank(&self, root: &Node, pieces: &[&[Key]]) -> (Vec<Hit<'c>>, usize) {
        let by_leaf: Vec<Scores> = pieces.iter().map(|keys| strengths(keys)).collect();
        let sessions = self.catalog.bound() as f32;
        let idf: Vec<f32> =
            by_leaf.iter().map(|it| (1.0 + sessions / (it.len() as f32 + 0.5)).ln()).collect();
        let now = time::now();
        let mut best: FxHashMap<SessionNumber, (f32, f32, &Session)> = FxHashMap::default();
        for (number, relevance) in evaluate(root, &by_leaf, &idf) {
            let Some(session) = self.catalog.get(number).filter(|it| (self.is_candidate)(it))
            else {
                continue;
            };
            let relevance =
                relevance * if (self.is_in_project)(session) { 1.0 + PROJECT_BOOST } else { 1.0 };
            let candidate = (relevance * base_score(session, now), relevance, session);
            let known = best.entry(session.root).or_insert(candidate);
            *known = if candidate.0 > known.0 { candidate } else { *known };
        }
        let (roots, mut finalists) = (best.len(), best.into_values().collect::<Vec<_>>());
        let most =
            finalists.iter().map(|(_, relevance, _)| *relevance).fold(f32::MIN_POSITIVE, f32::max);
        keep_first(&mut finalists, self.limit * FINALISTS_PER_RESULT, |a, b| {
            b.0.total_cmp(&a.0).then(a.2.number.cmp(&b.2.number))
        });
        let wanted = root.wanted();
        let hit = |(score, _, session): (f32, f32, &'c Session)| {
            let (key, proximity) = best_piece(session.number, &wanted, pieces, &idf);
            Hit { session, score: score / most * (1.0 - PROXIMITY + PROXIMITY * proximity), key }
        };
        let mut hits: Vec<Hit> = finalists.into_iter().map(hit).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(self.limit);
        (hits, roots)
    }
}

/// Scores each session by its best kind of matching piece, plus a little for each further piece.
fn strengths(keys: &[Key]) -> Scores {
    let strength = |same: &[Key]| {
        let weights = || same.iter().map(|key| weight(key.kind()));
        let (best, sum) = (weights().fold(0.0, f32::max), weights().sum::<f32>());
        (same[0].session(), best * (0.7 + 0.3 * sum / (sum + 2.0)))
    };
    keys.chunk_by(|a, b| a.session() == b.session()).map(strength).collect()
}

/// Returns the sessions that satisfy `node`, sorted by number, each with its relevance.
fn evaluate(node: &Node, by_leaf: &[Scores], idf: &[f32]) -> Scores {
    let joined = |nodes: &[Node], least: usize| -> Scores {
        let mut all: Scores = nodes.iter().flat_map(|node| evaluate(node, by_leaf, idf)).collect();
        all.sort_by_key(|(number, _)| *number);
        let groups = all.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() >= least);
        groups.map(|same| (same[0].0, same.iter().map(|(_, score)| score).sum())).collect()
    };
    match node {
        Node::Leaf(leaf) => by_leaf[*leaf]
            .iter()
            .map(|&(number, strength)| (number, strength * idf[*leaf]))
            .collect(),
        Node::All(nodes) => joined(nodes, nodes.len()),
        Node::Any(nodes) => joined(nodes, 1),
        Node::Without(kept, excluded) => {
            let (mut kept, excluded) = (evaluate(kept, by_leaf, idf), joined(excluded, 1));
            kept.retain(|(number, _)| {
                excluded.binary_search_by_key(number, |(other, _)| *other).is_err()
            });
            kept
        }
    }
}

/// The factor for a session's recency and activity, which does not depend on the query.
fn base_score(session: &Session, now: time::Time) -> f32 {
    let (header, stats) = (&session.summary.header, &session.summary.stats);
    let days = now.saturating_sub(header.updated).max(0) as f32 / DAY as f32;
    let activity =
        ((1.0 + stats.tools_used as f32 + 3.0 * stats.patches as f32).log10() / 3.0).min(1.0);
    1.0 - RECENCY - ACTIVITY + RECENCY * (-days / HALF_LIFE_DAYS).exp2() + ACTIVITY * activity
}

/// The piece to show, and what share of the session's matching words are in it.
fn best_piece(
    number: SessionNumber,
    wanted: &[usize],
    pieces: &[&[Key]],
    idf: &[f32],
) -> (Key, f32) {
    let (mut found, mut whole) = (Vec::new(), f32::MIN_POSITIVE);
    for &leaf in wanted {
        let keys = pieces[leaf];
        let own = &keys[keys.partition_point(|key| key.session() < number)
            ..keys.partition_point(|key| key.session() <= number)];
        found.extend(own.iter().map(|&key| (key, idf[leaf])));
        whole += if own.is_empty() { 0.0 } else { idf[leaf] };
    }
    found.sort_by_key(|(key, _)| *key);
    let sums = found
        .chunk_by(|a, b| a.0 == b.0)
        .map(|same| (same[0].0, same.iter().map(|(_, idf)| idf).sum::<f32>()));
    // The title is shown anyway, so a message that matches as well says more.
    let value = |&(key, sum): &(Key, f32)| {
        sum * if key.kind() == Kind::Title { 0.5 } else { weight(key.kind()) }
    };
    let best = sums.rev().max_by(|a, b| value(a).total_cmp(&value(b)));
    best.map_or((Key::of_message(number, 0), 0.0), |(key, sum)| (key, (sum / whole).min(1.0)))
}
