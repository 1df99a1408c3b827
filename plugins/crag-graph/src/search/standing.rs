//! How likely a definition is to be the one that is wanted, whatever the question.

use crate::graph::{FunctionId, View};
use crate::index::postings::{Mentioned, Used};
use crate::index::terms::words;
use crate::paths;

/// For each doubling of its lines, since a wrapper or a stub answers less than the real thing.
const LENGTH: f32 = 0.042;
const MAX_LINES: u32 = 150;
/// For each directory above it, since a tree's core lies near its top.
const DEPTH: f32 = -0.015;
const MAX_DEPTH: usize = 6;
/// Tests, examples, and generated or vendored code.
pub const ASIDE: f32 = -0.24;
const TYPE: f32 = -0.18;
/// For each doubling of its uses, and again of the files that they are in.
const USE: f32 = 0.012;
const MAX_USES: f32 = 50.0;
const MAX_USING_FILES: f32 = 500.0;

const ASIDE_DIRECTORIES: &str = "test tests testing testsuite testdata testutil testutils selftests \
    mock mocks fixtures example examples sample samples bench benches benchmark benchmarks \
    generated vendor vendored thirdparty";
const ASIDE_FILES: &str = "test tests unittest conftest kunit mock mocks bench benchmark generated";
const ASIDE_INFIXES: [&str; 5] = [".pb.", "_pb2", ".gen.", ".spec.", "_spec.rb"];

/// The part that a file gives to each of its definitions.
#[derive(Clone, Copy)]
pub struct Place {
    depth: usize,
    is_aside: bool,
}

impl Place {
    pub fn of(path: &str, is_generated: bool) -> Self {
        let (directory, name) = (paths::directory(path), paths::file_name(path));
        let is_aside = is_generated
            || has_word(directory, ASIDE_DIRECTORIES)
            || directory.contains("third_party")
            || has_word(name, ASIDE_FILES)
            || ASIDE_INFIXES.iter().any(|infix| name.contains(infix));
        Self { depth: path.matches('/').count().min(MAX_DEPTH), is_aside }
    }
}

pub struct Standing {
    pub place: Place,
    pub lines: u32,
    pub is_type: bool,
    /// Whether it is a test among other code, as under Rust's `#[cfg(test)]`.
    pub is_test: bool,
}

impl Standing {
    /// The 16 steps that a posting can hold start here.
    const LOWEST: f32 = -0.32;
    const STEP: f32 = 0.04;

    pub fn of(view: &View, function: FunctionId) -> Self {
        let (graph, definition) = (&view.graph, view.definition(function));
        let head = graph.head(function.file);
        let chain = graph.nearest_guards(function.file, definition.guard);
        let mut guards = chain.into_iter().filter_map(|guard| head.guard(guard));
        Self {
            place: Place::of(&graph.path(function.file), head.is_generated),
            lines: definition.last_line.saturating_sub(definition.first_line).saturating_add(1),
            is_type: definition.kind != crate::index::DefinitionKind::Function,
            is_test: guards.any(|guard| is_for_tests(&guard.expression)),
        }
    }

    pub fn is_aside(&self) -> bool {
        self.place.is_aside || self.is_test
    }

    pub fn score(&self) -> f32 {
        LENGTH * (self.lines.clamp(1, MAX_LINES) as f32).log2()
            + DEPTH * self.place.depth as f32
            + ASIDE * f32::from(self.is_aside())
            + TYPE * f32::from(self.is_type)
    }

    pub fn step(&self) -> u8 {
        (((self.score() - Self::LOWEST) / Self::STEP).round() as u8).min(15)
    }

    pub fn score_at(step: u8) -> f32 {
        Self::LOWEST + Self::STEP * f32::from(step)
    }
}

pub fn is_for_tests(condition: &str) -> bool {
    !condition.contains(['!', '|']) && has_word(condition, "test")
}

fn has_word(text: &str, list: &str) -> bool {
    words(text).any(|word| list.split(' ').any(|listed| word.eq_ignore_ascii_case(listed)))
}

/// Goes by name, with the uses shared among its definitions: resolving each would take too long.
pub fn centrality(view: &View, function: FunctionId) -> f32 {
    let name = view.name_of(function);
    let used = view.graph.postings::<Used>(&name);
    let mentioned = view.graph.postings::<Mentioned>(&name);
    let uses = used.len() + mentioned.iter().map(|(_, it)| it.count as usize).sum::<usize>();
    let files = used.chunk_by(|a, b| a.0 == b.0).count() + mentioned.len();
    let definitions = view.functions_named(&name).len().max(1) as f32;
    let doublings = |count: usize, most: f32| (1.0 + most.min(count as f32 / definitions)).log2();
    USE * (doublings(uses, MAX_USES) + doublings(files, MAX_USING_FILES))
}
