//! The first pass: scores every definition that shares a term with the question, from postings
//! alone.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::prior::prior_of;
use super::query::Query;
use crate::graph::{CallGraph, FunctionId};
use crate::index::FileId;
use crate::index::postings::{Described, Key, PathTerm, Posting};
use crate::index::terms::prior::Prior;
use crate::index::terms::{Field, TermKeys, words};

/// The bonus that ranks an exact match of the name above everything else.
pub const EXACT_NAME: f32 = 10.0;
/// The functions of this many files match by their path alone.
const FILES_BY_PATH: usize = 10;
/// The number of matching definitions in a file at which [`Field::Neighbours`] reaches one half.
const HALF_TOPIC: f32 = 4.0;

/// One spelling of one concept in one definition.
#[derive(Clone, Copy)]
struct Hit {
    function: FunctionId,
    share: f32,
    concept: u8,
    /// The fields and the prior, packed as in [`Described::marks`].
    marks: u8,
    is_close: bool,
}

pub struct Match {
    pub function: FunctionId,
    pub score: f32,
    pub is_exact: bool,
    hits: Range<u32>,
    file_hits: Range<u32>,
}

pub struct Matches<'a> {
    query: &'a Query<'a>,
    /// The hits, sorted by function.
    hits: Vec<Hit>,
    /// How well a file's path matches each concept.
    in_paths: FxHashMap<FileId, Vec<f32>>,
    /// For each term, the concepts that it can spell and its share in each.
    pub spelled: FxHashMap<Key, Vec<(usize, f32)>>,
    named: Vec<FunctionId>,
}

impl<'a> Matches<'a> {
    pub fn find(graph: &CallGraph, query: &'a Query, texts: &[(FunctionId, String)]) -> Self {
        let (hits, in_paths, spelled) = Default::default();
        let mut matches = Self { query, hits, in_paths, spelled, named: named(graph, query.text) };
        matches.look_up(graph);
        matches.search_texts(graph, texts);
        // These are scored even without a matching term.
        let by_path = matches.best_paths().into_iter().flat_map(|file| graph.functions_in(file));
        for function in by_path.chain(matches.named.clone()) {
            matches.add_unposted(graph, function, 0, 0.0);
        }
        // The hits come in sorted runs, which a stable sort merges.
        matches.hits.sort_by_key(|hit| hit.function);
        matches
    }

    fn look_up(&mut self, graph: &CallGraph) {
        let concepts = &self.query.concepts;
        for (at, concept) in concepts.iter().enumerate() {
            for spelling in &concept.spellings {
                let (share, is_close) = (spelling.share, spelling.is_close);
                let hit = |&(file, Described { index, marks }): &(FileId, Described)| {
                    let function = FunctionId { file, index };
                    Hit { function, share, concept: at as u8, marks, is_close }
                };
                self.hits.extend(spelling.postings.iter().map(hit));
                let Some(term) = &spelling.term else { continue };
                self.spelled.entry(Described::key(term)).or_default().push((at, share));
                for (file, _) in graph.index.postings::<PathTerm>(term).iter() {
                    let shares =
                        self.in_paths.entry(*file).or_insert_with(|| vec![0.0; concepts.len()]);
                    shares[at] = shares[at].max(share);
                }
            }
        }
    }

    fn search_texts(&mut self, graph: &CallGraph, texts: &[(FunctionId, String)]) {
        let mut keys = TermKeys::default();
        for (function, text) in texts {
            for key in words(text).filter_map(|word| keys.of(word)) {
                for (concept, share) in self.spelled.get(&key).cloned().unwrap_or_default() {
                    self.add_unposted(graph, *function, concept, share);
                }
            }
        }
    }

    fn add_unposted(
        &mut self,
        graph: &CallGraph,
        function: FunctionId,
        concept: usize,
        share: f32,
    ) {
        let step = prior_of(graph, function).step() << Field::POSTED.len();
        let marks = step | if share > 0.0 { Field::Comment.bit() } else { 0 };
        self.hits.push(Hit { function, share, concept: concept as u8, marks, is_close: false });
    }

    fn best_paths(&self) -> Vec<FileId> {
        let score = |shares: &[f32]| -> f32 {
            shares.iter().zip(&self.query.concepts).map(|(share, it)| share * it.weight).sum()
        };
        let mut files: Vec<_> = self.in_paths.iter().map(|(&file, it)| (score(it), file)).collect();
        if files.len() > FILES_BY_PATH {
            files.select_nth_unstable_by(FILES_BY_PATH, |a, b| {
                b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
            });
        }
        files.iter().take(FILES_BY_PATH).map(|&(_, file)| file).collect()
    }

    pub fn best_first(&self) -> impl Iterator<Item = Match> + use<> {
        let (mut all, mut evidence, mut start) = (Vec::new(), Vec::new(), 0);
        for in_file in self.hits.chunk_by(|a, b| a.function.file == b.function.file) {
            let (of_file, file_hits) = (self.of_file(in_file), start..start + in_file.len() as u32);
            for own in in_file.chunk_by(|a, b| a.function == b.function) {
                evidence.clone_from(&of_file);
                add_hits(&mut evidence, own);
                let (function, hits) = (own[0].function, start..start + own.len() as u32);
                let is_exact = self.named.binary_search(&function).is_ok();
                let score = self.score(&evidence)
                    + Prior::score_at(own[0].marks >> Field::POSTED.len())
                    + EXACT_NAME * f32::from(is_exact);
                start = hits.end;
                all.push(Match { function, score, is_exact, hits, file_hits: file_hits.clone() });
            }
        }
        let mut heap = BinaryHeap::from(all);
        std::iter::from_fn(move || heap.pop())
    }

    /// What postings say of a match, for each concept.
    pub fn evidence(&self, found: &Match) -> Vec<Evidence> {
        let hits = |range: &Range<u32>| &self.hits[range.start as usize..range.end as usize];
        let mut evidence = self.of_file(hits(&found.file_hits));
        add_hits(&mut evidence, hits(&found.hits));
        evidence
    }

    pub fn score(&self, evidence: &[Evidence]) -> f32 {
        evidence
            .iter()
            .zip(&self.query.concepts)
            .map(|(it, concept)| it.strength() * concept.weight)
            .sum()
    }

    fn of_file(&self, hits: &[Hit]) -> Vec<Evidence> {
        let in_path = self.in_paths.get(&hits[0].function.file);
        let of_concept = |at: usize| {
            let is_close = |hit: &&Hit| hit.is_close && usize::from(hit.concept) == at;
            let count = hits.iter().filter(is_close).count() as f32;
            let mut evidence = Evidence::default();
            evidence.add(Field::Path, in_path.map_or(0.0, |shares| shares[at]));
            evidence.add(Field::Neighbours, count / (count + HALF_TOPIC));
            evidence
        };
        (0..self.query.concepts.len()).map(of_concept).collect()
    }
}

fn add_hits(evidence: &mut [Evidence], hits: &[Hit]) {
    for hit in hits {
        for field in Field::POSTED.into_iter().filter(|field| hit.marks & field.bit() != 0) {
            evidence[usize::from(hit.concept)].add(field, hit.share);
        }
    }
}

/// The functions that `name`, `Type.name` or `Type::name` means, in order.
fn named(graph: &CallGraph, text: &str) -> Vec<FunctionId> {
    let text = text.trim_end_matches("()").replace("::", ".");
    let (owner, name) = text.rsplit_once('.').unwrap_or(("", &text));
    let mut functions = graph.functions_named(name);
    functions.retain(|&function| {
        owner.is_empty() || {
            let body = graph.index.body(function.file);
            format!(".{}", body.text(graph.definition(function).owner))
                .ends_with(&format!(".{owner}"))
        }
    });
    functions.sort_unstable();
    functions
}

impl Ord for Match {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then(other.function.cmp(&self.function))
    }
}

impl PartialOrd for Match {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Match {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Match {}
