//! The conditions behind the tags of tokens.

use mortise_conditions::Cond;
use mortise_cpp::Tag;
use rustc_hash::FxHashMap;

/// This tag stands for any condition once all the others are in use.
const UNKNOWN: Tag = 1;

pub(crate) struct Tags {
    conditions: Vec<Cond>,
    known: FxHashMap<Cond, Tag>,
    pairs: FxHashMap<(Tag, Tag), Tag>,
}

impl Default for Tags {
    fn default() -> Self {
        let conditions = vec![Cond::True, Cond::Unknown("…".into())];
        Self { conditions, known: FxHashMap::default(), pairs: FxHashMap::default() }
    }
}

impl Tags {
    /// Whether any token has a condition.
    pub fn are_used(&self) -> bool {
        !self.known.is_empty()
    }

    pub fn condition(&self, tag: Tag) -> &Cond {
        &self.conditions[usize::from(tag)]
    }

    pub fn of(&mut self, cond: Cond) -> Tag {
        if cond.is_true() {
            return 0;
        }
        *self.known.entry(cond).or_insert_with_key(|cond| {
            let Ok(tag) = Tag::try_from(self.conditions.len()) else { return UNKNOWN };
            self.conditions.push(cond.clone());
            tag
        })
    }

    pub fn both(&mut self, first: Tag, second: Tag) -> Tag {
        if let Some(&tag) = self.pairs.get(&(first, second)) {
            return tag;
        }
        let tag = self.of(self.condition(first).clone().and(self.condition(second).clone()));
        self.pairs.insert((first, second), tag);
        tag
    }
}
