//! The parts of a function's score that do not depend on the question.

use crate::graph::{CallGraph, FunctionId};
use crate::index::DefinitionKind;
use crate::index::postings::{Generated, Mentioned, Used};
use crate::index::terms::prior::{FilePrior, Prior, is_for_tests};

/// The bonus for each doubling of its uses, and for each doubling of the files that use it.
const USE: f32 = 0.012;
const MAX_USES: f32 = 50.0;
const MAX_USING_FILES: f32 = 500.0;

/// Recomputes the exact prior, of which a posting holds only four bits.
pub fn prior_of(graph: &CallGraph, function: FunctionId) -> Prior {
    let (index, definition) = (&graph.index, graph.definition(function));
    let head = index.head(function.file);
    let chain = index.nearest_guards(function.file, definition.guard);
    let mut guards = chain.into_iter().filter_map(|guard| head.guard(guard));
    let is_generated = index.postings::<Generated>("").iter().any(|it| it.0 == function.file);
    Prior {
        file: FilePrior::of(&index.path(function.file), is_generated),
        lines: definition.last_line.saturating_sub(definition.first_line).saturating_add(1),
        is_type: definition.kind != DefinitionKind::Function,
        is_test: guards.any(|guard| is_for_tests(&guard.expression)),
    }
}

/// Scores how widely a function is used. Resolving each use would be slow, so the uses of a name
/// are divided evenly among its definitions.
pub fn centrality(graph: &CallGraph, function: FunctionId) -> f32 {
    let name = graph.name_of(function);
    let used = graph.index.postings::<Used>(&name);
    let mentioned = graph.index.postings::<Mentioned>(&name);
    let uses = used.len() + mentioned.iter().map(|(_, it)| it.count as usize).sum::<usize>();
    let files = used.chunk_by(|a, b| a.0 == b.0).count() + mentioned.len();
    let definitions = graph.functions_named(&name).len().max(1) as f32;
    let doublings = |count: usize, most: f32| (1.0 + most.min(count as f32 / definitions)).log2();
    USE * (doublings(uses, MAX_USES) + doublings(files, MAX_USING_FILES))
}
