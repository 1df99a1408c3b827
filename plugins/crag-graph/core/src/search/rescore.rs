//! The second pass: rescores a match from its stored outline and its source text.

use super::evidence::Evidence;
use super::matches::{EXACT_NAME, Match, Matches};
use super::prior::prior_of;
use super::query::Query;
use crate::graph::CallGraph;
use crate::index::terms::prior::PERIPHERAL;
use crate::index::terms::{Field, TermKeys, after_name, without_number, words};

/// The bonus for a name whose words are all in the question.
const WHOLE_NAME: f32 = 0.15;
/// The bonus for a name that has the exact words, since stemming confuses `typing` with `type`.
const AS_WRITTEN: f32 = 0.1;
/// The share of a word that is joined to another, such as `lock` in `lockfile`.
const JOINED: f32 = 0.6;
/// Only this many of the names that a function uses are read.
const MAX_USAGES: usize = 400;
const MAX_SOURCE_WORDS: usize = 2000;
/// In a short function, this many mentions give half of the evidence from its source.
const MENTIONS_FOR_HALF: f32 = 0.5;
/// A function needs one more mention for each this many words of its source.
const WORDS_FOR_A_MENTION: f32 = 200.0;

const MAX_FILE_WORDS: usize = 16_000;
const FILE_WORDS_FOR_A_MENTION: f32 = 3000.0;

pub struct Rescorer<'a> {
    graph: &'a CallGraph,
    query: &'a Query<'a>,
    matches: &'a Matches<'a>,
    keys: TermKeys,
}

impl<'a> Rescorer<'a> {
    pub fn new(graph: &'a CallGraph, query: &'a Query, matches: &'a Matches) -> Self {
        Self { graph, query, matches, keys: TermKeys::default() }
    }

    /// Rescores a match. `source` is its text, or empty if that has not been read.
    pub fn score(&mut self, found: &Match, source: &str) -> f32 {
        let (graph, function) = (self.graph, found.function);
        let (body, definition) = (graph.index.body(function.file), graph.definition(function));
        let name = body.text(definition.name);
        let used = body.usages_in(function.index).iter().take(MAX_USAGES);
        let texts = used
            .map(|usage| (body.text(usage.name), Field::Body))
            .chain([(after_name(body.text(definition.signature), name), Field::Interface)]);
        let mut evidence = self.matches.evidence(found);
        for (text, field) in texts {
            for &(concept, share) in words(text).filter_map(|word| self.spelled_by(word)).flatten()
            {
                evidence[concept].add(field, share);
            }
        }

        self.read_source(source, &mut evidence);
        let as_written = self.read_name(name, &mut evidence);

        let prior = prior_of(graph, function);
        let wants_peripheral = self.query.asks_for_tests && prior.is_peripheral();
        let is_exact = found.is_exact || name == self.query.text;
        self.matches.score(&evidence)
            + AS_WRITTEN * as_written
            + WHOLE_NAME * self.share_explained(name)
            + prior.score()
            - PERIPHERAL / 2.0 * f32::from(wants_peripheral)
            + EXACT_NAME * f32::from(is_exact)
    }

    /// Inner comments and strings often use the words of a question. A long text needs more of
    /// them.
    fn read_source(&mut self, source: &str, evidence: &mut [Evidence]) {
        let (counts, length) = self.count(source, MAX_SOURCE_WORDS);
        let half = MENTIONS_FOR_HALF + length / WORDS_FOR_A_MENTION;
        for (evidence, count) in evidence.iter_mut().zip(counts) {
            evidence.add(Field::Source, count / (count + half));
        }
    }

    /// Adds the words that are joined to another in `name`, and returns the weight of those that
    /// stand in it unchanged.
    fn read_name(&self, name: &str, evidence: &mut [Evidence]) -> f32 {
        let mut as_written = 0.0;
        for part in words(name).map(str::to_lowercase) {
            for (concept, evidence) in self.query.concepts.iter().zip(&mut *evidence) {
                let word = concept.word.as_str();
                let rest = part.strip_prefix(word).or(part.strip_suffix(word));
                if rest == Some("") {
                    as_written += concept.weight;
                } else if word.len() >= 4 && rest.is_some_and(|rest| rest.len() >= 3) {
                    evidence.add(Field::Name, JOINED);
                }
            }
        }
        as_written
    }

    /// The concepts that a word can spell, or `None` for a stop word.
    fn spelled_by(&mut self, word: &str) -> Option<&'a [(usize, f32)]> {
        let spelled = &self.matches.spelled;
        let found = spelled.get(&self.keys.of(word)?);
        let found = found.or_else(|| spelled.get(&self.keys.of(without_number(word)?)?));
        Some(found.map_or(&[], Vec::as_slice))
    }

    /// How much of the question a whole file has, and its number of words.
    pub fn share_in_file(&mut self, text: &str) -> (f32, f32) {
        let (counts, length) = self.count(text, MAX_FILE_WORDS);
        let half = 1.0 + length / FILE_WORDS_FOR_A_MENTION;
        (
            counts
                .iter()
                .zip(&self.query.concepts)
                .map(|(count, it)| it.weight * count / (count + half))
                .sum(),
            length,
        )
    }

    /// How much of the question a name has.
    pub fn share_in(&mut self, name: &str) -> f32 {
        let mut evidence = self.count(name, usize::MAX).0;
        for (share, concept) in evidence.iter_mut().zip(&self.query.concepts) {
            if concept.word.len() >= 4 && name.to_lowercase().contains(&concept.word) {
                *share = share.max(JOINED);
            }
        }
        evidence
            .iter()
            .zip(&self.query.concepts)
            .map(|(count, it)| it.weight * count.min(1.0))
            .sum()
    }

    /// How often a text spells each concept, and its number of words.
    fn count(&mut self, text: &str, most: usize) -> (Vec<f32>, f32) {
        let (mut counts, mut length) = (vec![0.0; self.query.concepts.len()], 0.0);
        for word in words(text).take(most) {
            length += 1.0;
            for &(concept, share) in self.spelled_by(word).unwrap_or_default() {
                counts[concept] += share * share;
            }
        }
        (counts, length)
    }

    /// How much of a name the question has.
    pub fn share_explained(&mut self, name: &str) -> f32 {
        let concepts = &self.query.concepts;
        let (mut explained, mut count) = (0.0, 0.0f32);
        for spelled in words(name).filter_map(|word| self.spelled_by(word)) {
            let own = spelled.iter().filter(|&&(concept, _)| !concepts[concept].is_hint);
            explained += own.map(|&(_, share)| share).fold(0.0, f32::max);
            count += 1.0;
        }
        explained / count.max(1.0)
    }
}
