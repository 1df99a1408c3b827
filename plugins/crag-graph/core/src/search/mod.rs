//! Ranking functions and types by the words of a question.
//!
//! The index posts each definition's terms. A search turns each word into a concept with several
//! spellings (`query`), scores every definition in their postings (`matches`), and then loads the
//! best to weigh what postings do not hold (`rescore`). Last, `files` weighs the files that they are in.
//!
//! `docs/benchmarks.md` says what the weights are tuned on.

mod evidence;
mod files;
mod matches;
mod prior;
mod query;
mod rescore;
mod vocabulary;

use crate::graph::{CallGraph, FunctionId, SourceText};
use matches::{Match, Matches};
use query::Query;
use rescore::Rescorer;

/// How many of the best matches are rescored from their outlines.
const READ: usize = 200;
/// If the config hides most matches, stop looking for more to rescore after this many hidden ones.
const MAX_HIDDEN: usize = 600;
/// How many of the best matches are rescored again, from their source text and their number of
/// uses.
const READ_WHOLE: usize = 40;

/// What a model may add to a search.
#[derive(Default)]
pub struct Hints {
    /// Related words or phrases. Together they count for less than the question's own.
    pub terms: Vec<String>,
    /// More text about some functions, which counts as their comments do.
    pub texts: Vec<(FunctionId, String)>,
}

pub struct Search<'a> {
    pub question: &'a str,
    pub hints: &'a Hints,
    pub sources: SourceText<'a>,
    /// How many results are needed. The order of the first ones does not depend on it.
    pub count: usize,
    pub is_shown: &'a dyn Fn(FunctionId) -> bool,
}

pub struct Ranking {
    /// The results, best first. There are more than `count` if more exist.
    pub shown: Vec<FunctionId>,
    /// How many hidden matches score as well as the first `count` results.
    pub hidden: usize,
}

pub fn rank(graph: &CallGraph, search: &Search) -> Ranking {
    let query = Query::new(graph, search.question, &search.hints.terms);
    let matches = Matches::find(graph, &query, &search.hints.texts);
    let (mut shown, mut hidden, mut to_read) = (Vec::new(), Vec::new(), 0);
    for found in matches.best_first() {
        let wants_more_to_read = shown.len() < READ && (hidden.len() < MAX_HIDDEN || to_read < 20);
        if !wants_more_to_read && shown.len() > search.count {
            break;
        } else if (search.is_shown)(found.function) {
            to_read += usize::from(wants_more_to_read);
            shown.push(found);
        } else {
            hidden.push(found.score);
        }
    }
    let last = shown.get(search.count.saturating_sub(1)).filter(|_| shown.len() > search.count);
    let cutoff = last.map_or(f32::MIN, |last| last.score);

    let mut rescorer = Rescorer::new(graph, &query, &matches);
    rescore(graph, &mut shown[..to_read], |found| rescorer.score(found, ""));
    let best = &mut shown[..to_read.min(READ_WHOLE)];
    rescore(graph, best, |found| {
        let source = search.sources.of(found.function).unwrap_or_default();
        rescorer.score(found, &source) + prior::centrality(graph, found.function)
    });
    files::weigh(graph, &mut rescorer, &search.sources, &mut shown[..to_read]);
    rescore(graph, &mut shown[..to_read], |found| found.score);
    files::spread(&mut shown[..to_read]);
    rescore(graph, &mut shown[..to_read], |found| found.score);
    Ranking {
        shown: shown.iter().map(|found| found.function).collect(),
        hidden: hidden.iter().filter(|&&score| score >= cutoff).count(),
    }
}

/// Scores and sorts. Ties are broken by path, since file ids depend on the order of edits.
fn rescore(graph: &CallGraph, matches: &mut [Match], mut score: impl FnMut(&Match) -> f32) {
    matches.iter_mut().for_each(|found| found.score = score(found));
    let place = |found: &Match| (graph.index.path(found.function.file), found.function.index);
    matches.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| place(a).cmp(&place(b))));
}
