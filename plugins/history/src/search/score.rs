//! How well a session matches a query, from the pieces of text that have each of its leaves.

use super::query::{Node, Query};
use crate::index::catalog::Session;
use crate::index::{Key, SessionNumber};
use crate::model::Kind;
use crate::time::{DAY, Time};

const HALF_LIFE_DAYS: f32 = 180.0;
/// The shares of a score that depend on the session's age and on its activity.
const RECENCY: f32 = 0.13;
const ACTIVITY: f32 = 0.07;
/// What the words of the best message add to a score, and those of the best passage.
const IN_ONE_MESSAGE: f32 = 0.25;
const IN_ONE_PASSAGE: f32 = 0.25;
const PASSAGE_MESSAGES: usize = 3;
/// The lower this is, the less a word gains from being in more pieces.
const SATURATION: f32 = 0.6;

/// Sessions with their relevance, sorted by number.
pub type Scores = Vec<(SessionNumber, f32)>;

fn weight(kind: Kind) -> f32 {
    match kind {
        Kind::Title => 1.0,
        Kind::User => 0.9,
        Kind::Assistant => 0.85,
        Kind::Prompt | Kind::Reasoning => 0.65,
        Kind::Input => 0.28,
        Kind::Output => 0.23,
    }
}

/// The factor for a session's recency and activity, which does not depend on the query.
pub fn prior(session: &Session, now: Time) -> f32 {
    let (header, stats) = (&session.summary.header, &session.summary.stats);
    let days = now.saturating_sub(header.updated).max(0) as f32 / DAY as f32;
    let activity =
        ((1.0 + stats.tools_used as f32 + 3.0 * stats.patches as f32).log10() / 3.0).min(1.0);
    1.0 - RECENCY - ACTIVITY + RECENCY * (-days / HALF_LIFE_DAYS).exp2() + ACTIVITY * activity
}

pub struct Scorer<'s> {
    query: &'s Query,
    /// For each leaf: its pieces, its strength in each session, and how rare it is.
    pieces: &'s [&'s [Key]],
    strengths: Vec<Scores>,
    rarities: Vec<f32>,
    /// The leaves that are not negated.
    wanted: Vec<usize>,
}

impl<'s> Scorer<'s> {
    pub fn new(query: &'s Query, pieces: &'s [&'s [Key]], sessions: usize) -> Self {
        let strength = |same: &[Key]| {
            let weights = || same.iter().map(|key| weight(key.kind()));
            let best = weights().fold(0.0, f32::max);
            // Any number of weaker pieces counts as one more of the best kind, at most.
            let weaker = weights().filter(|&it| it < best / 2.0).sum::<f32>().min(best);
            let count = (weights().filter(|&it| it >= best / 2.0).sum::<f32>() + weaker) / best;
            (same[0].session(), best * count / (count + SATURATION))
        };
        let by_session = |keys: &&[Key]| {
            keys.chunk_by(|a, b| a.session() == b.session()).map(strength).collect()
        };
        let strengths: Vec<Scores> = pieces.iter().map(by_session).collect();
        let rarity = |it: &Scores| (1.0 + sessions as f32 / (it.len() as f32 + 0.5)).ln();
        let rarities = strengths.iter().map(rarity).collect();
        Self { query, pieces, strengths, rarities, wanted: query.root.wanted() }
    }

    /// The sessions that satisfy `node`.
    pub fn evaluate(&self, node: &Node) -> Scores {
        match node {
            Node::Leaf(leaf) => {
                self.strengths[*leaf].iter().map(|it| (it.0, it.1 * self.rarities[*leaf])).collect()
            }
            Node::All(nodes) => self.with_at_least(nodes.len(), nodes),
            Node::Any(nodes) => self.with_at_least(1, nodes),
            Node::Without(kept, excluded) => {
                let (mut kept, excluded) = (self.evaluate(kept), self.with_at_least(1, excluded));
                kept.retain(|it| excluded.binary_search_by_key(&it.0, |other| other.0).is_err());
                kept
            }
        }
    }

    /// The sessions that satisfy at least this many of the nodes.
    pub fn with_at_least(&self, least: usize, nodes: &[Node]) -> Scores {
        let mut all: Scores = nodes.iter().flat_map(|node| self.evaluate(node)).collect();
        all.sort_by_key(|(number, _)| *number);
        let groups = all.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() >= least);
        groups.map(|same| (same[0].0, same.iter().map(|(_, score)| score).sum())).collect()
    }

    pub fn date_fit(&self, session: &Session) -> f32 {
        let header = &session.summary.header;
        self.query
            .period
            .as_ref()
            .map_or(0.0, |it| it.fit(header.created).max(it.fit(header.updated)))
    }

    /// The query's words that a session lacks. Its own date stands for the words that spell it.
    fn lacking(&self, session: &Session) -> impl Iterator<Item = &String> {
        let period = self.query.period.as_ref().filter(|_| self.date_fit(session) > 0.0);
        let number = session.number;
        let leaves = self.query.leaves.iter().zip(&self.strengths);
        let absent =
            leaves.filter(move |it| it.1.binary_search_by_key(&number, |it| it.0).is_err());
        absent.map(|it| &it.0.text).filter(move |it| {
            period.is_none_or(|period| !period.words.contains(&it.to_lowercase()))
        })
    }

    pub fn is_complete(&self, session: &Session) -> bool {
        self.lacking(session).next().is_none()
    }

    pub fn missing(&self, session: &Session) -> Vec<String> {
        self.lacking(session).cloned().collect()
    }

    /// A session's matching pieces, each with its leaf.
    pub fn pieces_of(&self, number: SessionNumber) -> impl Iterator<Item = (Key, usize)> {
        self.wanted.iter().flat_map(move |&leaf| {
            let rest =
                &self.pieces[leaf][self.pieces[leaf].partition_point(|it| it.session() < number)..];
            rest.iter().take_while(move |it| it.session() == number).map(move |&key| (key, leaf))
        })
    }

    /// What a session gains from having several of the words close together.
    pub fn closeness(&self, number: SessionNumber) -> f32 {
        let best_within = |messages: usize| {
            // A window is named by its last message.
            let windows = |(key, leaf): (Key, usize)| {
                (0..messages).map(move |it| (key.position() + it, leaf, weight(key.kind())))
            };
            let mut all: Vec<_> = self.pieces_of(number).flat_map(windows).collect();
            all.sort_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(b.2.total_cmp(&a.2)));
            all.dedup_by_key(|it| (it.0, it.1));
            let sum = |same: &[(usize, usize, f32)]| {
                same.iter().map(|it| it.2 * self.rarities[it.1]).sum()
            };
            all.chunk_by(|a, b| a.0 == b.0).map(sum).fold(0.0, f32::max)
        };
        match self.wanted.len() {
            ..2 => 0.0,
            _ => IN_ONE_MESSAGE * best_within(1) + IN_ONE_PASSAGE * best_within(PASSAGE_MESSAGES),
        }
    }

    /// The piece to show, of those that `is_shown` allows.
    pub fn best_piece(&self, number: SessionNumber, is_shown: impl Fn(Key) -> bool) -> Key {
        let mut found: Vec<_> = self.pieces_of(number).filter(|it| is_shown(it.0)).collect();
        found.sort_by_key(|(key, _)| *key);
        let value = |same: &[(Key, usize)]| {
            // The title is shown anyway, so a message that matches as well says more.
            let kind = same[0].0.kind();
            let weight = if kind == Kind::Title { 0.5 } else { weight(kind) };
            weight * same.iter().map(|it| self.rarities[it.1]).sum::<f32>()
        };
        let best =
            found.chunk_by(|a, b| a.0 == b.0).rev().max_by(|a, b| value(a).total_cmp(&value(b)));
        best.map_or(Key::of_message(number, 0), |same| same[0].0)
    }
}
