//! The last pass: weighs the file of each match, and spreads the results over files.

use rustc_hash::FxHashMap;

use super::matches::Match;
use super::rescore::Rescorer;
use crate::graph::{CallGraph, SourceText};
use crate::index::{DefinitionKind, FileId};
use crate::paths;

/// Only the files of the best matches are read.
const MAX_FILES: usize = 24;
/// A file with one of these names has that of its directory.
const INDEX_NAMES: [&str; 5] = ["mod", "index", "__init__", "init", "lib"];

/// The bonuses for a question whose words are all in the file's text, and all in its name.
const IN_TEXT: f32 = 0.25;
const IN_NAME: f32 = 0.35;
/// The bonus for a file whose name has only words of the question.
const WHOLE_NAME: f32 = 0.2;
/// The bonus for each doubling of a file's words.
const SIZE: f32 = 0.01;
/// A file gains this share of what its next matches score above the best match less [`NEAR`].
const SUPPORT: f32 = 0.1;
const NEAR: f32 = 0.2;
/// The bonus for a type, which names a topic better than its methods do, and for one of the exact name.
const TYPE: f32 = 0.05;
const EXACT_TYPE: f32 = 0.3;
/// The penalty for a file's second match. It grows with the square root of their number.
const REPEATED: f32 = 0.18;

/// Adds to the score of each match what its file says. The matches are sorted.
pub fn weigh(
    graph: &CallGraph,
    rescorer: &mut Rescorer,
    sources: &SourceText,
    matches: &mut [Match],
) {
    let mut bonuses = FxHashMap::<FileId, f32>::default();
    let best = matches.iter().find(|it| !it.is_exact).map_or(0.0, |it| it.score);
    for at in 0..matches.len() {
        let file = matches[at].function.file;
        if bonuses.len() == MAX_FILES || bonuses.contains_key(&file) {
            continue;
        }
        let path = graph.index.path(file);
        let stem = paths::file_name(paths::without_extension(&path));
        let name = if INDEX_NAMES.contains(&stem) {
            paths::file_name(paths::directory(&path))
        } else {
            stem
        };
        let (in_text, words) = sources.with_file(file, |text| rescorer.share_in_file(text));
        let others =
            matches[at + 1..].iter().filter(|it| it.function.file == file && !it.is_exact).take(4);
        let support: f32 = others.map(|it| (it.score - best + NEAR).max(0.0)).sum();
        let bonus = IN_TEXT * in_text
            + IN_NAME * rescorer.share_in(name)
            + WHOLE_NAME * rescorer.share_explained(name)
            + SIZE * (1.0 + words).log2()
            + SUPPORT * support;
        bonuses.insert(file, bonus);
    }
    let least = bonuses.values().copied().reduce(f32::min).unwrap_or_default();
    for found in matches {
        let is_type = graph.definition(found.function).kind != DefinitionKind::Function;
        found.score += bonuses.get(&found.function.file).unwrap_or(&least)
            + f32::from(is_type) * if found.is_exact { EXACT_TYPE } else { TYPE };
    }
}

/// Lowers each match for every better one in its file. The matches are sorted.
pub fn spread(matches: &mut [Match]) {
    let mut counts = FxHashMap::<FileId, f32>::default();
    for found in matches {
        let count = counts.entry(found.function.file).or_default();
        found.score -= REPEATED * count.sqrt();
        *count += 1.0;
    }
}
