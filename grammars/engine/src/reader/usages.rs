//! Calls and references.

use mortise_sdk::outline::{Usage, UsageKind};

use super::locals::Binding;
use super::routes::{FUEL, Mode};
use super::{Reader, Route};
use crate::marks::Fact;
use crate::query::{Flag, Part, Role, Slot};
use crate::route::{self, unescaped};
use crate::tree::Node;

/// The name of a usage that calls a value, such as a parameter or an entry of a table.
const VALUE: &str = "@value";
/// No operator is overloaded for two operands whose routes start like these.
const BUILT_IN: [&str; 18] = [
    "?",
    "@self.operator",
    "literal(",
    "null(",
    "bool(",
    "char(",
    "double(",
    "float(",
    "int(",
    "int32_t(",
    "int64_t(",
    "long(",
    "pointer.",
    "size_t(",
    "uint32_t(",
    "uint64_t(",
    "uint8_t(",
    "unsigned(",
];

impl<'t> Reader<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>, fact: Fact) {
        if fact.role == Role::Member && self.step_of(fact) == Some("@pointee") {
            self.arrow(fact);
        }
        match fact.role {
            Role::Call | Role::New | Role::MacroCall => self.call_expression(node, fact),
            Role::Operator => self.operator_call(node, fact),
            Role::Literal => self.expect_entries(node),
            _ if self.marks.has(node, Flag::Spent) => {}
            Role::BareCall if self.locals.get(node.text()).is_none() => {
                self.bare_call(node, UsageKind::Call);
            }
            Role::Identifier | Role::Member | Role::Same => {
                if self.marks.has(node, Flag::Applied) {
                    let callee = self.value_of(node);
                    let is_definition = |it: &Node| {
                        self.marks.role(*it, Slot::Structure).is_some_and(|it| it != Role::Ignore)
                    };
                    // A decorator is called with what it stands before.
                    let decorator = node.parent().filter(|it| self.marks.has(*it, Flag::Decorator));
                    let decorated = std::iter::successors(decorator, |it| it.next_sibling())
                        .take(FUEL as usize)
                        .find(is_definition);
                    let arguments = decorated.map_or(String::new(), |it| self.later(it).0);
                    self.call_of(node, callee, UsageKind::Call, &arguments);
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
        let (callee, arguments) = (self.callee_of(fact), self.arguments_of(node));
        for (position, argument) in self.argument_nodes(node).into_iter().enumerate() {
            let call = || {
                Some(
                    callee.clone()?.called_with(&arguments).step("@expects", &position.to_string()),
                )
            };
            self.expect(self.labelled(argument).1, |_| call());
        }
        self.call_of(named, callee, kind, &arguments);
    }

    fn operator_call(&mut self, node: Node<'t>, fact: Fact) {
        let Some((callee, arguments)) = self.operator(node, fact, &mut { FUEL }) else { return };
        let is_plain = |Route(it): &Route| {
            // A pointer may lead to an object, and adding to a literal may make one.
            let is_object = it.contains("@pointee")
                || it.contains("operator[](")
                || (it.starts_with("literal(") && it.contains("operator+("));
            BUILT_IN.iter().any(|start| it.starts_with(start)) && !is_object
        };
        let other = self
            .marks
            .part(fact, Part::Value)
            .filter(|_| is_plain(&callee))
            .and_then(|it| self.value_of(it));
        let is_free = other.is_some_and(|it| {
            !is_plain(&it)
                && (it.0.trim_end_matches(".@const()").ends_with("(new)")
                    || callee.0.starts_with("literal("))
        });
        if !is_plain(&callee) || is_free {
            self.record(UsageKind::Call, &callee, node, &arguments);
        }
    }

    /// Records the methods that a statement calls on its value, as Python's `for` and `with` do.
    pub(super) fn implicit_calls(&mut self, fact: Fact) {
        let (Some(methods), Some(value)) =
            (self.marks.setting(fact, "calls"), self.marks.part(fact, Part::Value))
        else {
            return;
        };
        let Some(route) =
            self.value_of(value).filter(|it| it.is_known() && !it.0.contains("(new)"))
        else {
            return;
        };
        for method in methods.split(' ') {
            self.record(UsageKind::Call, &route.clone().member(method), value, " @implicit");
        }
    }

    /// A class may define the arrow of `a->b`.
    fn arrow(&mut self, fact: Fact) {
        let object = self.marks.part(fact, Part::Object);
        let route = object
            .and_then(|it| self.route(it, Mode::Value, &mut { FUEL }))
            .map(|it| it.member("operator->"));
        if let (Some(object), Some(route)) =
            (object, route.filter(|it| !BUILT_IN.iter().any(|start| it.0.starts_with(start))))
        {
            self.record(UsageKind::Call, &route, object.last_leaf(), "");
        }
    }

    fn call_of(
        &mut self,
        named: Node<'t>,
        callee: Option<Route>,
        kind: UsageKind,
        arguments: &str,
    ) {
        let named = self.unwrapped(named);
        self.marks.set(named, Flag::Spent);
        // A call of a local that holds nothing known has no target, so it is not recorded.
        let is_bare = self.marks.role(named, Slot::Expression) == Some(Role::Identifier);
        let is_unresolved = |route: &Route| {
            let is_own = |name: &str| unescaped(name) == self.bare(named.text());
            is_bare && route.split().is_some_and(|(start, name)| start == "?" && is_own(name))
        };
        let Some(mut callee) =
            callee.map(Route::without_generics).filter(|route| !is_unresolved(route))
        else {
            return;
        };
        if is_bare
            && matches!(self.locals.get(named.text()), Some(Binding::Current(_)))
            && callee.split().is_none()
        {
            self.note("@call", named.text(), named);
        }
        if let Some(Binding::Declared(_, Some(argument))) =
            self.locals.get(named.text()).filter(|_| is_bare)
        {
            callee = self.either([callee.clone(), argument.clone()]).unwrap_or(callee);
        }
        if callee.split().is_none()
            && callee.is_known()
            && !callee.0.starts_with("@generic")
            && !self.is_closure(named)
        {
            callee = callee.member(VALUE);
        }
        // The name of a local is a hint at its type.
        let object = self
            .marks
            .fact(named, Slot::Expression)
            .and_then(|it| self.marks.part(it, Part::Object));
        let object =
            object.or_else(|| named.previous_sibling().filter(|it| it.gap_to(named) == "."));
        let hint = object
            .filter(|it| self.locals.get(it.text()).is_some() && !callee.0.contains("(new)."));
        let hint = hint.map_or("", |it| route::key(self.bare(it.text())));
        let details =
            if hint.is_empty() { arguments.to_owned() } else { [arguments, hint].join(" ") };
        self.record(kind, &callee, self.last_name(named), &details);
    }

    fn reference(&mut self, node: Node<'t>) {
        let role = self.marks.role(node, Slot::Expression);
        // A local's value was referred to where it was assigned.
        let is_global = role == Some(Role::Identifier) && self.is_global(node.text());
        if (is_global || role == Some(Role::Member)) && !self.marks.has(node, Flag::Spent) {
            self.mention(node);
            self.marks.set(node, Flag::Spent);
            if let Some(route) = self
                .value_of(node)
                .map(Route::without_generics)
                .filter(|it| it.is_known() && !it.0.starts_with("@argument"))
            {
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

    /// Records a usage of the route's last name, on the line of `at`. Its arguments are unknown.
    pub fn add_usage(&mut self, kind: UsageKind, route: &Route, at: Node) {
        self.record(kind, route, at, if kind == UsageKind::Call { "*=" } else { "" });
    }

    /// Records that a name is used as a value.
    pub fn add_reference(&mut self, route: &Route, at: Node) {
        self.note("@read", &route.0, at);
        self.record(UsageKind::Reference, route, at, "");
    }

    /// `details` has the arguments, and perhaps a space and the receiver's name.
    fn record(&mut self, kind: UsageKind, route: &Route, at: Node, details: &str) {
        let Some((qualifier, name)) = route.split().filter(|(_, name)| !matches!(*name, "" | "?"))
        else {
            return;
        };
        let is_member_call = kind == UsageKind::Call && !qualifier.is_empty();
        let line = self.output.line(at.start());
        let usage = Usage {
            kind: if is_member_call { UsageKind::MemberCall } else { kind },
            name: self.output.share(&unescaped(name)),
            qualifier: self.output.share(&if details.is_empty() {
                qualifier.to_owned()
            } else {
                [qualifier, details].join(" ")
            }),
            within: self.frame.within,
            line,
            guard: self.guard(line),
        };
        self.output.usage(at.start(), usage);
        // A call through a local names no member, and a reference has its mention already.
        if kind != UsageKind::Reference && at.text().contains(&*unescaped(name)) {
            let arguments = details.split(' ').next().filter(|_| self.language.has_overloads);
            self.note(
                "@call",
                &arguments.map_or(route.0.clone(), |it| [&route.0, it].join(" ")),
                at,
            );
        }
    }
}
