//! An outline that already has its directives, and is being given the rest.

use mortise_sdk::outline::{Guard, GuardId, GuardKind, Outline, Text};
use rustc_hash::FxHashMap;

pub struct Draft {
    pub outline: Outline,
    texts: FxHashMap<String, Text>,
    count: Text,
    /// Each guard that was added, by its parent, its expression and its line.
    guards: FxHashMap<(GuardId, Text, u32), GuardId>,
}

impl Draft {
    pub fn new(outline: Outline) -> Self {
        let count = outline.texts().len() as Text;
        Self { outline, count, texts: FxHashMap::default(), guards: FxHashMap::default() }
    }

    pub fn text(&mut self, text: &str) -> Text {
        *self.texts.entry(text.replace('\0', " ")).or_insert_with_key(|text| {
            self.outline.strings.push('\0');
            self.outline.strings.push_str(text);
            self.count += 1;
            self.count - 1
        })
    }

    pub fn guard(&mut self, parent: GuardId, expression: Text, line: u32) -> GuardId {
        *self.guards.entry((parent, expression, line)).or_insert_with(|| {
            self.outline.guards.push(Guard {
                kind: GuardKind::Directive,
                parent,
                expression,
                line,
            });
            self.outline.guards.len() as GuardId
        })
    }

    /// A guard that holds if both do.
    pub fn both(&mut self, outer: GuardId, inner: GuardId) -> GuardId {
        if outer == 0 || outer == inner {
            return inner;
        }
        let guard = |id: GuardId| self.outline.guards.get(id.checked_sub(1)? as usize).copied();
        let chain = std::iter::successors(guard(inner), |it| {
            guard(it.parent).filter(|_| it.parent != outer)
        });
        let chain: Vec<Guard> = chain.take(MAX_JOINED_GUARDS).collect();
        chain.iter().rev().fold(outer, |parent, it| self.guard(parent, it.expression, it.line))
    }

    pub fn finish(self) -> Outline {
        self.outline
    }
}

/// Only the innermost of a deeper nest are copied, which keeps the work linear.
const MAX_JOINED_GUARDS: usize = 32;
