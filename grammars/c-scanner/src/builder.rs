//! The outline under construction.

use mortise_sdk::outline::{
    Definition, DefinitionId, Guard, GuardId, GuardKind, Outline, Region, Strings, Usage,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most guards that are joined into one expression.
const MAX_CHAIN: usize = 32;

pub struct OutlineBuilder<'s> {
    pub source: &'s [u8],
    pub strings: Strings<'s>,
    pub outline: Outline,
    /// The expression of each guard; empty for one that turned out to be an include guard.
    expressions: Vec<String>,
    /// The file's variables that may point to functions, as far as it has been read.
    pub pointers: FxHashSet<&'s [u8]>,
    /// It is `Some` if the file is scanned in several passes.
    pub multi_pass: Option<MultiPass>,
}

/// The state that keeps a later pass from adding duplicates.
#[derive(Default)]
pub struct MultiPass {
    /// The definitions found so far, by the offset of their names.
    known: FxHashMap<u32, DefinitionId>,
    /// The byte ranges that no earlier pass saw. It is `None` in the first pass.
    pub unseen: Option<Vec<std::ops::Range<u32>>>,
    /// Definitions past this one were added by this pass.
    pub old_definitions: DefinitionId,
}

impl MultiPass {
    fn is_unseen(&self, offset: u32) -> bool {
        self.unseen.as_ref().is_none_or(|spans| {
            let next = spans.partition_point(|span| span.end <= offset);
            spans.get(next).is_some_and(|span| span.contains(&offset))
        })
    }
}

impl<'s> OutlineBuilder<'s> {
    pub fn new(source: &'s [u8]) -> Self {
        let (strings, outline, pointers) = Default::default();
        Self { source, strings, outline, pointers, expressions: Vec::new(), multi_pass: None }
    }

    pub fn guard(
        &mut self,
        kind: GuardKind,
        parent: GuardId,
        expression: String,
        line: u32,
    ) -> GuardId {
        self.outline.guards.push(Guard { kind, parent, expression: 0, line });
        self.expressions.push(expression);
        self.expressions.len() as GuardId
    }

    /// Makes a guard equivalent to its parent, as for an include guard.
    pub fn remove_guard(&mut self, guard: GuardId) {
        self.expressions[guard as usize - 1].clear();
    }

    /// The conditions that `guard` adds to `outer`, or `None` if it is not nested in `outer`.
    pub fn expression_between(&self, outer: GuardId, mut guard: GuardId) -> Option<String> {
        let mut parts = Vec::new();
        while guard != outer {
            let index = (guard as usize).checked_sub(1).filter(|_| parts.len() < MAX_CHAIN)?;
            parts.push(format!("({})", self.expressions[index]));
            guard = self.outline.guards[index].parent;
        }
        parts.retain(|part| part != "()");
        (!parts.is_empty()).then(|| parts.join(" && "))
    }

    /// Whether there are too many guards between the two to join them.
    pub fn is_far_inside(&self, outer: GuardId, guard: GuardId) -> bool {
        let parent =
            |&guard: &GuardId| Some(self.outline.guards[guard.checked_sub(1)? as usize].parent);
        let mut chain = std::iter::successors(Some(guard), parent).take_while(|&it| it > outer);
        chain.nth(MAX_CHAIN).is_some()
    }

    /// For each guard id, whether its expression or that of an enclosing guard satisfies `is_such`.
    pub fn guards_within(&self, is_such: fn(&str) -> bool) -> Vec<bool> {
        let mut within = vec![false];
        for (guard, expression) in self.outline.guards.iter().zip(&self.expressions) {
            within.push(within[guard.parent as usize] || is_such(expression));
        }
        within
    }

    /// Whether something under `guard` can be compiled without what is under `outer`.
    pub fn is_outside(&self, guard: GuardId, outer: GuardId) -> bool {
        guard != outer && self.expression_between(outer, guard).is_none()
    }

    pub fn region(&mut self, guard: GuardId, first_line: u32, last_line: u32) {
        match self.outline.regions.last_mut() {
            _ if first_line > last_line => {}
            Some(last) if last.guard == guard && last.last_line + 1 == first_line => {
                last.last_line = last_line;
            }
            _ => self.outline.regions.push(Region { guard, first_line, last_line }),
        }
    }

    /// Adds the definition whose name is at `offset`, or finds it again. Returns `None` if an
    /// earlier pass scanned that name and found no definition there.
    pub fn define(
        &mut self,
        offset: u32,
        make: impl FnOnce(&mut Strings<'s>) -> Definition,
    ) -> Option<DefinitionId> {
        let id = self.outline.definitions.len() as DefinitionId + 1;
        if let Some(multi_pass) = &mut self.multi_pass {
            if !multi_pass.is_unseen(offset) {
                return multi_pass.known.get(&offset).copied();
            }
            multi_pass.known.insert(offset, id);
        }
        self.outline.definitions.push(make(&mut self.strings));
        Some(id)
    }

    /// Removes the latest definition if it uses nothing.
    pub fn drop_if_unused(&mut self, id: DefinitionId) {
        let is_used = self.outline.usages.last().is_some_and(|usage| usage.within == id);
        if !is_used && self.multi_pass.is_none() {
            self.outline.definitions.pop();
        }
    }

    pub fn is_new(&self, within: DefinitionId, offset: u32) -> bool {
        let is_new = |multi_pass: &MultiPass| {
            within > multi_pass.old_definitions || multi_pass.is_unseen(offset)
        };
        self.multi_pass.as_ref().is_none_or(is_new)
    }

    pub fn usage(&mut self, usage: Usage) {
        self.outline.usages.push(usage);
    }

    /// For each guard id, the id that it has once the removed guards are dropped.
    pub fn final_guards(&self) -> Vec<GuardId> {
        let (mut ids, mut kept) = (vec![0], 0);
        for (guard, expression) in self.outline.guards.iter().zip(&self.expressions) {
            kept += GuardId::from(!expression.is_empty());
            ids.push(if expression.is_empty() { ids[guard.parent as usize] } else { kept });
        }
        ids
    }

    /// Finishes the outline, dropping the removed guards and renumbering the rest.
    pub fn finish(mut self) -> Outline {
        let (renumbered, mut outline) = (self.final_guards(), self.outline);
        let guards = std::mem::take(&mut outline.guards).into_iter().zip(&self.expressions);
        for (guard, expression) in guards.filter(|(_, it)| !it.is_empty()) {
            let parent = renumbered[guard.parent as usize];
            let expression = self.strings.push(expression.as_bytes());
            outline.guards.push(Guard { parent, expression, ..guard });
        }
        let renumber = |guard: &mut GuardId| *guard = renumbered[*guard as usize];
        outline.regions.iter_mut().for_each(|item| renumber(&mut item.guard));
        outline.definitions.iter_mut().for_each(|item| renumber(&mut item.guard));
        outline.usages.iter_mut().for_each(|item| renumber(&mut item.guard));
        outline.dependencies.iter_mut().for_each(|item| renumber(&mut item.guard));
        outline.macros.iter_mut().for_each(|item| renumber(&mut item.guard));
        outline.regions.retain(|region| region.guard != 0);
        outline.strings = self.strings.finish();
        outline
    }
}
