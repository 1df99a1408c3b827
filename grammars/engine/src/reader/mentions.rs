//! Records every name that the source uses, other than a local's. `wit/outline.wit` has the form.

use mortise_sdk::outline::{DefinitionId, Usage, UsageKind};

use super::{Reader, Route};
use crate::marks::Fact;
use crate::query::{Flag, Part, Role, Slot};
use crate::tree::Node;

impl<'t> Reader<'t> {
    /// Records the name that a node is, if it is one and is not being declared.
    pub(super) fn mention(&mut self, node: Node<'t>) {
        // In `{size}`, the name is both a key and a value.
        let is_noted =
            self.marks.has(node, Flag::Noted) && node.kind() != "shorthand_property_identifier";
        if node.index < self.silent_until || is_noted {
            return;
        }
        let role = self.marks.role(node, Slot::Expression);
        if !matches!(role, Some(Role::Identifier | Role::Member)) {
            return self.route_literal(node);
        }
        let is_written = is_assigned(node);
        if self.marks.has(node, Flag::Spent) && !is_written {
            return;
        }
        let route = match role {
            _ if node.kind().contains("type") => self.type_of(node),
            Some(Role::Identifier) if !self.is_global(node.text()) => None,
            Some(Role::Identifier) if self.locals.get(node.text()).is_some() => self.type_of(node),
            _ => self.value_of(node),
        };
        let route = route
            .map(Route::without_generics)
            .filter(|it| (role == Some(Role::Member) || it.is_known()) && it.split().is_some());
        if let Some(route) = route {
            self.note(if is_written { "@write" } else { "@read" }, &route.0, self.last_name(node));
        }
    }

    /// Records the types, the decorator and the routes in a subtree that is otherwise ignored.
    pub(super) fn mentions_in_ignored(&mut self, top: Node<'t>) {
        let is_decorator = self.marks.has(top, Flag::Decorator);
        for node in (top.index..top.after()).map(|index| self.tree.node(index)) {
            let is_name = node.kind().ends_with("type_identifier")
                || (is_decorator && node.index == top.index + 1);
            if is_name { self.mention(node) } else { self.route_literal(node) }
        }
    }

    /// Records the members that a literal or a call names, as in `Point { x: 1 }`.
    pub(super) fn keys(&mut self, node: Node, fact: Fact) {
        let kind = self.marks.part(fact, Part::Type).and_then(|it| self.instance_of(it));
        let kind = kind.or_else(|| self.expected.get(&node.index).cloned());
        let keys: Vec<_> = self.marks.parts(fact, Part::Key).collect();
        let mark = self.marks.setting(fact, "mark").unwrap_or("@key");
        for key in keys {
            if !self.marks.has(key, Flag::Noted) {
                self.marks.set(key, Flag::Noted);
                let object = kind.clone().unwrap_or_else(Route::unknown);
                self.note(mark, &object.member(key.text()).0, key);
            }
        }
    }

    pub(super) fn note(&mut self, mark: &str, text: &str, at: Node) {
        self.describe(self.frame.within, mark, text, at);
    }

    /// Records a mention that belongs to a given definition.
    pub(super) fn describe(&mut self, within: DefinitionId, mark: &str, text: &str, at: Node) {
        let line = self.output.line(at.start());
        let usage = Usage {
            kind: UsageKind::Reference,
            name: 0,
            qualifier: self.output.share(&[mark, " ", text].concat()),
            within,
            line,
            guard: self.guard(line),
        };
        self.output.mention(at.start(), mark, usage);
    }
}

/// Whether an expression is the target of an assignment or of an increment. Parsers name these
/// nodes so much alike that no query need list them.
fn is_assigned(node: Node) -> bool {
    const LISTS: [&str; 4] =
        ["expression_list", "pattern_list", "variable_list", "left_assignment_list"];
    let is_wrapper =
        |it: &Node| it.kind() == "directly_assignable_expression" && node.next_sibling().is_none();
    let target =
        node.parent().filter(|it| LISTS.contains(&it.kind()) || is_wrapper(it)).unwrap_or(node);
    let Some(outer) = target.parent() else { return false };
    match outer.kind() {
        "update_expression" | "inc_statement" | "dec_statement" => true,
        kind if kind.contains("assignment") => {
            !kind.contains("pattern")
                && kind != "enum_assignment"
                && outer.first_child() == Some(target)
        }
        kind if kind.contains("postfix") || kind.contains("prefix") => {
            ["++", "--"].iter().any(|it| outer.text().starts_with(it) || outer.text().ends_with(it))
        }
        _ => false,
    }
}
