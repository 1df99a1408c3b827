//! Matches one pattern at one node.

use super::{Capture, Pattern, Shape, Step};
use crate::tree::Node;

#[derive(Clone, Copy)]
pub struct CapturedNode {
    pub capture: Capture,
    pub node: u32,
    /// In a repeated step, the range of the captures from the same iteration. A role has only those
    /// as its parts.
    pub iteration: Option<(u32, u32)>,
}

impl Pattern {
    /// Adds the captures to `found` if it matches.
    pub fn matches(&self, node: Node, found: &mut Vec<CapturedNode>) -> bool {
        self.root.matches(node, found)
    }
}

impl Step {
    /// Most attempts fail on the field or the kind, so those checks are inlined.
    #[inline(always)]
    fn matches(&self, node: Node, found: &mut Vec<CapturedNode>) -> bool {
        let has_kind = match self.shape {
            Shape::Node { kind, .. } => kind.map_or(node.is_named(), |kind| kind == node.kind_id()),
            Shape::Either(_) => true,
        };
        has_kind
            && (self.field == 0 || self.field == node.field_id())
            && self.matches_rest(node, found)
    }

    fn matches_rest(&self, node: Node, found: &mut Vec<CapturedNode>) -> bool {
        let before = found.len();
        let has_shape = match &self.shape {
            Shape::Either(choices) => choices.iter().any(|choice| choice.matches(node, found)),
            Shape::Node { children, absent_fields, .. } => {
                (absent_fields.iter())
                    .all(|&field| node.children().all(|child| child.field_id() != field))
                    && match_children(children, node, found)
            }
        };
        let is_match =
            has_shape && self.passes_predicates(node) && !(self.is_last && is_followed(node));
        if is_match {
            found.extend(self.captures.iter().map(|&capture| CapturedNode {
                capture,
                node: node.index,
                iteration: None,
            }));
            if self.repeats {
                let iteration = (before as u32, found.len() as u32);
                found[before..].iter_mut().for_each(|it| _ = it.iteration.get_or_insert(iteration));
            }
        } else {
            found.truncate(before);
        }
        is_match
    }

    fn passes_predicates(&self, node: Node) -> bool {
        self.predicates.iter().all(|predicate| {
            predicate.words.iter().any(|word| (predicate.compare)(node.text(), word))
                == predicate.wanted
        })
    }
}

fn is_followed(node: Node) -> bool {
    std::iter::successors(node.next_sibling(), |node| node.next_sibling()).any(Node::is_named)
}

/// Each step takes the first child that matches it, or all of them if it repeats. A step with a
/// field looks at every child. Any other starts after the last child that a non-repeating step
/// took.
fn match_children(steps: &[Step], parent: Node, found: &mut Vec<CapturedNode>) -> bool {
    let mut position = parent.first_child();
    steps.iter().all(|step| {
        let is_unordered = step.field != 0 && !step.is_next;
        let mut candidate = if is_unordered { parent.first_child() } else { position };
        let mut has_matched = step.is_optional;
        while let Some(child) = candidate {
            candidate = child.next_sibling();
            if step.matches(child, found) {
                has_matched = true;
                if !step.repeats {
                    position = candidate;
                    break;
                }
            } else if step.is_next && child.is_named() {
                break;
            }
        }
        has_matched
    })
}
