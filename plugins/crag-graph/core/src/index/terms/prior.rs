//! The prior score of a definition: how likely it is to be wanted, whatever the question.

use super::words;
use crate::paths;

/// The bonus for each doubling of its line count, since wrappers and stubs are seldom wanted.
const LENGTH: f32 = 0.042;
const MAX_LINES: u32 = 150;
/// The penalty for each directory above it, since a tree's core is near its top.
const DEPTH: f32 = -0.015;
const MAX_DEPTH: usize = 6;
/// The penalty for tests, examples, and generated or vendored code.
pub const PERIPHERAL: f32 = -0.24;
const TYPE: f32 = -0.18;

const PERIPHERAL_DIRECTORIES: &str = "test tests testing testsuite testdata testutil testutils selftests \
    mock mocks fixtures example examples sample samples bench benches benchmark benchmarks \
    generated vendor vendored thirdparty";
const PERIPHERAL_FILES: &str =
    "test tests unittest conftest kunit mock mocks bench benchmark generated";
const PERIPHERAL_INFIXES: [&str; 5] = [".pb.", "_pb2", ".gen.", ".spec.", "_spec.rb"];

/// The part of the prior that depends only on the file.
#[derive(Clone, Copy)]
pub struct FilePrior {
    depth: usize,
    is_peripheral: bool,
}

impl FilePrior {
    pub fn of(path: &str, is_generated: bool) -> Self {
        let (directory, name) = (paths::directory(path), paths::file_name(path));
        let is_peripheral = is_generated
            || has_word(directory, PERIPHERAL_DIRECTORIES)
            || directory.contains("third_party")
            || has_word(name, PERIPHERAL_FILES)
            || PERIPHERAL_INFIXES.iter().any(|infix| name.contains(infix));
        Self { depth: path.matches('/').count().min(MAX_DEPTH), is_peripheral }
    }
}

pub struct Prior {
    pub file: FilePrior,
    pub lines: u32,
    pub is_type: bool,
    /// Whether it is a test among other code, as under Rust's `#[cfg(test)]`.
    pub is_test: bool,
}

impl Prior {
    /// A posting quantizes the score to 16 steps, which start at this value.
    const LOWEST: f32 = -0.32;
    const STEP: f32 = 0.04;

    pub fn is_peripheral(&self) -> bool {
        self.file.is_peripheral || self.is_test
    }

    pub fn score(&self) -> f32 {
        LENGTH * (self.lines.clamp(1, MAX_LINES) as f32).log2()
            + DEPTH * self.file.depth as f32
            + PERIPHERAL * f32::from(self.is_peripheral())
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
