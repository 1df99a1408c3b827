//! Scores sessions. The index says only which pieces of text match each leaf of the query, since
//! the words may be in different messages, and in different databases.

use std::cell::RefCell;
use std::rc::Rc;

use mortise_sdk::Result;
use mortise_sdk::sql::Database;
use rustc_hash::FxHashMap;

use super::matching;
use super::query::{Node, Pattern, Query};
use super::score::{self, Scores};
use crate::index::Key;
use crate::index::catalog::{Catalog, Session};
use crate::index::postings::{Field, Reader};
use crate::model::{Kind, Role};
use crate::time;
use crate::top_k::keep_first;

/// The boost for a session of the current project, so that it wins a near tie.
const PROJECT_BOOST: f32 = 0.08;
/// The boost for a session of the day that the query names.
const DATE_BOOST: f32 = 1.5;
/// How many candidates for each result are rescored by how close their words are.
const FINALISTS_PER_RESULT: usize = 5;
/// This many leaves are looked up at once, which bounds the memory for their lists.
const LEAVES_PER_QUERY: usize = 8;
/// A session that lacks a word scores at most this share of one that has all.
const MAX_PARTIAL_SCORE: f32 = 0.6;

pub struct Hit<'c> {
    pub session: &'c Session,
    /// The score, from 0 to 1.
    pub score: f32,
    /// The piece that matches best.
    pub key: Key,
    /// The query's words that the session lacks.
    pub missing: Vec<String>,
}

#[derive(Default)]
pub struct Ranking<'c> {
    /// The best session under each root session, best first.
    pub hits: Vec<Hit<'c>>,
    pub roots: usize,
    /// Whether no session has all of the words.
    pub is_loose: bool,
    /// The query that found the hits, which may be a looser one.
    pub query: Option<Query>,
}

pub struct Search<'a, 'c> {
    pub catalog: &'c Catalog,
    pub reader: &'a RefCell<Reader>,
    /// Each database to search, with its fields.
    pub fields: Vec<(&'a Database, &'a [Field])>,
    pub is_candidate: &'a dyn Fn(&Session) -> bool,
    pub is_in_project: &'a dyn Fn(&Session) -> bool,
    pub is_searched: &'a dyn Fn(Key) -> bool,
    pub limit: usize,
}

/// The pieces that match each pattern, sorted.
type Fetched = FxHashMap<Pattern, Rc<[Key]>>;

#[derive(Clone, Copy)]
struct Candidate<'c> {
    session: &'c Session,
    is_complete: bool,
    relevance: f32,
    /// What its relevance is multiplied by, for what the words do not say.
    factor: f32,
}

impl Candidate<'_> {
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        let value = |it: &Self| it.relevance * it.factor;
        let by_value = value(other).total_cmp(&value(self));
        other
            .is_complete
            .cmp(&self.is_complete)
            .then(by_value)
            .then(self.session.number.cmp(&other.session.number))
    }
}

impl<'c> Search<'_, 'c> {
    pub fn run(&self, query: &Query) -> Result<Ranking<'c>> {
        let mut fetched = Fetched::default();
        let first = self.rank(query, &mut fetched)?;
        let Some(looser) = query.loosened().filter(|_| first.is_loose || first.roots == 0) else {
            return Ok(first);
        };
        let second = self.rank(&looser, &mut fetched)?;
        // In scripts without spaces, one word of the query may be a whole sentence.
        let is_better = !second.is_loose || (first.roots == 0 && query.has_characters());
        Ok(if second.roots > 0 && is_better { second } else { first })
    }

    fn fetch(&self, query: &Query, fetched: &mut Fetched) -> Result<()> {
        let is_wanted = Kind::ALL.map(|kind| match query.role {
            Some(Role::User) => matches!(kind, Kind::User | Kind::Prompt),
            Some(Role::Assistant) => kind >= Kind::Assistant,
            None => true,
        });
        let patterns = query.leaves.iter().map(|it| &it.pattern);
        let new: Vec<&Pattern> = patterns.filter(|it| !fetched.contains_key(*it)).collect();
        for chunk in new.chunks(LEAVES_PER_QUERY) {
            let variants = chunk.iter().flat_map(|it| &it.phrases).flat_map(|it| &it.0);
            let wanted: Vec<_> = variants.flat_map(|it| it.wanted()).collect();
            let mut keys = vec![Vec::new(); chunk.len()];
            for (database, fields) in &self.fields {
                self.reader.borrow_mut().find(database, fields, &wanted, |found| {
                    chunk
                        .iter()
                        .zip(&mut keys)
                        .try_for_each(|(it, keys)| matching::add_keys(it, found, keys))
                })?;
            }
            for (&pattern, mut keys) in chunk.iter().zip(keys) {
                keys.retain(|&key| is_wanted[key.kind() as usize] && (self.is_searched)(key));
                // A segment's keys are mostly in order, so a stable sort only has to merge them.
                keys.sort();
                keys.dedup();
                fetched.insert(pattern.clone(), keys.into());
            }
        }
        Ok(())
    }

    /// The position of a session's first message that no other candidate has.
    fn first_own(&self, session: &Session) -> usize {
        let original = |number| self.catalog.get(number).is_some_and(self.is_candidate);
        session.inheritance.filter(|it| original(it.original)).map_or(0, |it| it.messages)
    }

    /// Whether a piece is a session's own, and not a copy of another candidate's.
    fn is_own(&self, session: &Session, key: Key) -> bool {
        match (key.kind(), self.first_own(session)) {
            (Kind::Title, 1..) => self.catalog.has_own_title(session),
            (_, first) => key.position() >= first,
        }
    }

    fn rank(&self, query: &Query, fetched: &mut Fetched) -> Result<Ranking<'c>> {
        self.fetch(query, fetched)?;
        let pieces: Vec<&[Key]> =
            query.leaves.iter().map(|leaf| &*fetched[&leaf.pattern]).collect();
        let scorer = score::Scorer::new(query, &pieces, self.catalog.bound());
        let mut finalists = self.candidates(query, &scorer);
        let complete = finalists.iter().filter(|it| it.is_complete).count();
        let roots = if complete > 0 {
            complete.max(finalists.len().min(self.limit))
        } else {
            finalists.len()
        };
        keep_first(&mut finalists, self.limit * FINALISTS_PER_RESULT, Candidate::order);
        finalists.iter_mut().for_each(|it| it.relevance += scorer.closeness(it.session.number));
        let most = |is_complete: bool| {
            let alike = finalists.iter().filter(|it| it.is_complete == is_complete);
            alike.map(|it| it.relevance * it.factor.max(1.0)).fold(f32::MIN_POSITIVE, f32::max)
        };
        let (most, mut ceiling) = ([most(false), most(true)], MAX_PARTIAL_SCORE);
        keep_first(&mut finalists, self.limit, Candidate::order);
        let hit = |Candidate { session, is_complete, relevance, factor }| {
            let missing = if is_complete { Vec::new() } else { scorer.missing(session) };
            let share = 1.0 - missing.len() as f32 / query.leaves.len() as f32;
            let score = relevance * factor / most[usize::from(is_complete)];
            // Scores fall down the list, and by a step where the complete sessions end.
            let score = if is_complete { score } else { (score * share).min(ceiling) };
            ceiling = ceiling.min(if is_complete { score * MAX_PARTIAL_SCORE } else { score });
            let key = scorer.best_piece(session.number, |key| self.is_own(session, key));
            Hit { session, score, key, missing }
        };
        let (hits, is_loose) =
            (finalists.into_iter().map(hit).collect(), complete == 0 && roots > 0);
        Ok(Ranking { hits, roots, is_loose, query: Some(query.clone()) })
    }

    /// The best session under each root session.
    fn candidates(&self, query: &Query, scorer: &score::Scorer) -> Vec<Candidate<'c>> {
        let now = time::now();
        let weigh = |scores: Scores, is_complete: Option<bool>| {
            let mut best = FxHashMap::default();
            for (number, relevance) in scores {
                let Some(session) = self.catalog.get(number).filter(|it| (self.is_candidate)(it))
                else {
                    continue;
                };
                if session.inheritance.is_some()
                    && !scorer.pieces_of(number).any(|it| self.is_own(session, it.0))
                {
                    continue;
                }
                let boosts = (1.0 + PROJECT_BOOST * f32::from((self.is_in_project)(session)))
                    * (1.0 + DATE_BOOST * scorer.date_fit(session));
                let factor = score::prior(session, now) * boosts;
                let is_complete = is_complete.unwrap_or_else(|| scorer.is_complete(session));
                let candidate = Candidate { session, is_complete, relevance, factor };
                let known = best.entry(session.root).or_insert(candidate);
                *known = std::cmp::min_by(*known, candidate, Candidate::order);
            }
            best.into_values().collect::<Vec<_>>()
        };
        let complete = weigh(scorer.evaluate(&query.root), Some(true));
        // Two words are mostly a name, which the sessions with one of them are not about.
        let least = match (query.leaves.len(), complete.len()) {
            _ if query.has_operators => return complete,
            (2.., 0) => 1,
            (2.., _) if query.period.is_some() => 1,
            (3.., found) if found < self.limit => 2,
            _ => return complete,
        };
        let leaves: Vec<Node> = (0..query.leaves.len()).map(Node::Leaf).collect();
        weigh(scorer.with_at_least(least, &leaves), None)
    }
}
