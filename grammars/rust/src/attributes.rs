//! `#[cfg]` and `#[test]` as guards.

use mortise_grammar::{Node, Reader, past_limit};

use crate::predicates;

/// How many conditions one item may have, since each looks past the others for the item.
const MAX_CONDITIONS: usize = 64;

pub fn guard(reader: &mut Reader, item: Node) {
    let Some(expression) = item.first_child().and_then(condition) else { return };
    match subject(item) {
        Some((subject, MAX_CONDITIONS)) => {
            reader.add_guard(&past_limit("too many cfg attributes on one item"), item, subject);
        }
        Some((subject, _)) => reader.add_guard(&expression, item, subject),
        None => {}
    }
}

/// The item that an attribute applies to, and the number of conditions between the two. In a field
/// or a match arm, the attribute is the item's first child.
fn subject(item: Node) -> Option<(Node, usize)> {
    let parent = item.parent()?;
    if item.kind() == "inner_attribute_item"
        || matches!(
            parent.kind(),
            "match_arm" | "field_initializer" | "shorthand_field_initializer"
        )
    {
        return Some((parent, 0));
    }
    let (mut node, mut conditions) = (item.next_sibling()?, 0);
    while node.kind() == "attribute_item" && conditions <= MAX_CONDITIONS {
        conditions += usize::from(node.first_child().and_then(condition).is_some());
        node = node.next_sibling()?;
    }
    (conditions <= MAX_CONDITIONS).then_some((node, conditions))
}

fn condition(attribute: Node) -> Option<String> {
    let path = attribute.first_child()?.text();
    if path == "test" || path.ends_with("::test") {
        return Some("defined(test)".to_owned());
    }
    let arguments = attribute.child("arguments").filter(|_| path == "cfg")?;
    Some(predicates::translate(arguments.text()))
}
