//! Calls and references.

use mortise_sdk::outline::{Usage, UsageKind};

use super::routes::with_dots;
use super::{Reader, Route};
use crate::marks::Fact;
use crate::query::{Flag, Part, Role, Slot};
use crate::tree::Node;

impl<'t> Reader<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>, fact: Fact) {
        match fact.role {
            Role::Call | Role::New | Role::MacroCall => self.call_expression(node, fact),
            _ if self.marks.has(node, Flag::Spent) => {}
            Role::BareCall if self.locals.get(node.text()).is_none() => {
                self.bare_call(node, UsageKind::Call);
            }
            Role::Identifier | Role::Member | Role::Same => {
                if self.marks.has(node, Flag::Applied) {
                    let callee = self.value_of(node);
                    self.call_of(node, callee, UsageKind::Call);
                } else if self.marks.has(node, Flag::Reference) {
                    self.reference(self.unwrapped(node));
                }
            }
            _ => {}
        }
    }

    /// Inside a syntax error, a name directly followed by a parenthesis still counts as a call.
    pub(super) fn call_in_error(&mut self, node: Node<'t>, fact: Fact) {
        const DEFINERS: [&str; 6] = ["def", "fn", "fun", "func", "function", "sub"];
        let is_name = matches!(fact.role, Role::Identifier | Role::Member);
        if !is_name || !node.parent().is_some_and(Node::is_error) {
            return;
        }
        let source = self.tree.source;
        let (Some(before), Some(after)) = (source.get(..node.start()), source.get(node.end()..))
        else {
            return;
        };
        let before = before.trim_end_matches([' ', '\t']);
        let word = &before[before.trim_end_matches(char::is_alphanumeric).len()..];
        if !after.starts_with('(') || DEFINERS.contains(&word) || self.marks.has(node, Flag::Spent)
        {
            return;
        }
        let callee = match [".", "->", "::"].iter().any(|sign| before.ends_with(sign)) {
            true => self.spelling_of(node).map(|name| Route::unknown().member(&name.0)),
            false => self.value_of(node),
        };
        match callee {
            Some(callee) if !callee.is_known() && !self.is_global(node.text()) => {}
            Some(callee) => self.add_usage(UsageKind::Call, &callee, self.last_name(node)),
            None => {}
        }
    }

    fn call_expression(&mut self, node: Node<'t>, fact: Fact) {
        let parts = [Part::Type, Part::Callee, Part::Name];
        let named = parts.into_iter().find_map(|part| self.marks.part(fact, part)).unwrap_or(node);
        let kind = if fact.role == Role::MacroCall { UsageKind::Macro } else { UsageKind::Call };
        self.call_of(named, self.callee_of(fact), kind);
    }

    fn call_of(&mut self, named: Node<'t>, callee: Option<Route>, kind: UsageKind) {
        let named = self.unwrapped(named);
        self.marks.set(named, Flag::Spent);
        // A call of a parameter has no known target, so it is not recorded.
        let is_bare = self.marks.role(named, Slot::Expression) == Some(Role::Identifier);
        let is_unresolved = |route: &Route| {
            let is_own = |name: &str| with_dots(name) == self.bare(named.text());
            is_bare && route.split().is_some_and(|(start, name)| start == "?" && is_own(name))
        };
        if let Some(callee) = callee.filter(|route| !is_unresolved(route)) {
            self.add_usage(kind, &callee, self.last_name(named));
        }
    }

    fn reference(&mut self, node: Node<'t>) {
        let role = self.marks.role(node, Slot::Expression);
        // A local's value was referred to where it was assigned.
        let is_global = role == Some(Role::Identifier) && self.is_global(node.text());
        if (is_global || role == Some(Role::Member)) && !self.marks.has(node, Flag::Spent) {
            self.mention(node);
            self.marks.set(node, Flag::Spent);
            if let Some(route) = self.value_of(node).filter(Route::is_known) {
                self.add_usage(UsageKind::Reference, &route, self.last_name(node));
            }
        }
    }

    pub(super) fn last_name(&self, node: Node<'t>) -> Node<'t> {
        let member = self.marks.fact(node, Slot::Expression).filter(|it| it.role == Role::Member);
        member.and_then(|fact| self.marks.part(fact, Part::Name)).unwrap_or(node)
    }

    /// Records a usage of the node's text, without resolving locals.
    fn bare_call(&mut self, name: Node, kind: UsageKind) {
        if let Some(route) = Route::path(name.text()) {
            self.add_usage(kind, &route, name);
        }
    }

    /// Records a usage of the route's last name, on the line of `at`.
    pub fn add_usage(&mut self, kind: UsageKind, route: &Route, at: Node) {
        let Some((qualifier, name)) = route.split().filter(|(_, name)| !matches!(*name, "" | "?"))
        else {
            return;
        };
        let is_member_call = kind == UsageKind::Call && !qualifier.is_empty();
        let line = self.output.line(at.start());
        let usage = Usage {
            kind: if is_member_call { UsageKind::MemberCall } else { kind },
            name: self.output.share(&with_dots(name)),
            qualifier: self.output.share(qualifier),
            within: self.frame.within,
            line,
            guard: self.guard(line),
        };
        self.output.usage(at.start(), usage);
        // A call through a local names no member, and a reference has its mention already.
        if kind != UsageKind::Reference && at.text().contains(&*with_dots(name)) {
            self.note("@call", &route.0, at);
        }
    }
}
