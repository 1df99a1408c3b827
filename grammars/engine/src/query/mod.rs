//! Queries in tree-sitter's syntax, matched against the array of `tree`.
//!
//! tree-sitter's own matcher takes up to 0.4 s to compile a query, in every instance. This one
//! never backtracks: a pattern matches a node once or not at all, so time is linear.
//! `grammars/suite` tests it against tree-sitter's.

mod captures;
mod matcher;
mod parse;

use tree_sitter::Language;

pub use captures::{Capture, Flag, Part, Role, Slot};
pub use matcher::CapturedNode;

pub struct Query {
    pub grammar: Language,
    pub patterns: Vec<Pattern>,
    /// For each kind of node, the patterns that start with it.
    starting_with: Vec<Vec<u16>>,
    keep: Vec<Keep>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    No,
    Token,
    Named,
    Comment,
}

pub struct Pattern {
    /// The pattern as it is written in the query file.
    #[cfg_attr(target_arch = "wasm32", expect(dead_code))]
    pub text: &'static str,
    root: Step,
    /// The keys and values from `#set!`.
    settings: Vec<(&'static str, &'static str)>,
}

struct Step {
    shape: Shape,
    /// The field that the node must be in, or 0 for any.
    field: u16,
    is_optional: bool,
    repeats: bool,
    /// Whether a `.` anchor precedes the step, so that no named node may be skipped before it.
    is_next: bool,
    /// Whether a `.` anchor follows the step, so that it must match the last named child.
    is_last: bool,
    labels: Vec<&'static str>,
    captures: Vec<Capture>,
    predicates: Vec<Predicate>,
}

enum Shape {
    /// A node of this kind, or any named node if `kind` is `None`.
    Node {
        kind: Option<u16>,
        children: Vec<Step>,
        absent_fields: Vec<u16>,
    },
    Either(Vec<Step>),
}

/// A predicate such as `#eq?`. It passes if `compare` holds for any word, or for none if `wanted`
/// is false.
#[derive(Clone)]
struct Predicate {
    compare: fn(&str, &str) -> bool,
    words: Vec<&'static str>,
    wanted: bool,
}

impl Query {
    pub fn new(grammar: &Language, sources: &[&'static str]) -> Result<Self, String> {
        let kinds = 0..grammar.node_kind_count() as u16;
        let keep = |kind| if grammar.node_kind_is_named(kind) { Keep::Named } else { Keep::No };
        let mut query = Self {
            grammar: grammar.clone(),
            patterns: Vec::new(),
            starting_with: vec![Vec::new(); kinds.len()],
            keep: kinds.map(keep).collect(),
        };
        for source in sources {
            for pattern in parse::patterns(grammar, source)? {
                query.index_step(&pattern.root, true);
                query.patterns.push(pattern);
            }
        }
        Ok(query)
    }

    fn index_step(&mut self, step: &Step, is_root: bool) {
        match &step.shape {
            Shape::Either(choices) => {
                choices.iter().for_each(|choice| self.index_step(choice, is_root))
            }
            Shape::Node { kind, children, .. } => {
                if let Some(kind) = kind.map(usize::from) {
                    if self.keep[kind] == Keep::No {
                        self.keep[kind] = Keep::Token;
                    }
                    let pattern = self.patterns.len() as u16;
                    if step.labels == ["comment"] {
                        self.keep[kind] = Keep::Comment;
                    } else if is_root && self.starting_with[kind].last() != Some(&pattern) {
                        self.starting_with[kind].push(pattern);
                    }
                }
                children.iter().for_each(|child| self.index_step(child, false));
            }
        }
    }

    /// Whether nodes of this kind are copied into the tree. A kind that the grammar does not list
    /// is an error node.
    pub fn keep(&self, kind: u16) -> Keep {
        self.keep.get(usize::from(kind)).copied().unwrap_or(Keep::Named)
    }

    pub fn starting_with(&self, kind: u16) -> &[u16] {
        self.starting_with.get(usize::from(kind)).map_or(&[], Vec::as_slice)
    }
}

impl Pattern {
    pub fn setting(&self, key: &str) -> Option<&'static str> {
        self.settings.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }
}
