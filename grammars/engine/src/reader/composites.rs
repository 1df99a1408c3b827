//! The routes that are made of other routes: choices, arguments, literals and generic types.

use mortise_sdk::outline::DefinitionId;

use super::Reader;
use super::routes::{FUEL, Mode};
use crate::marks::Fact;
use crate::query::{Flag, Part, Role, Slot};
use crate::route::{self, Route};
use crate::tree::Node;

const MAX_CHOICES: usize = 64;
const MAX_ARGUMENTS: usize = 32;
/// The later entries of a literal are unknown.
const MAX_ENTRIES: usize = 1024;
/// An expression of at most this many nodes is converted at once.
const SMALL: u32 = 3;

impl<'t> Reader<'t> {
    /// How one route is written inside another. It is empty for a route that says nothing.
    pub(super) fn link(&self, route: &Route) -> String {
        match route.0.strip_prefix('#').is_some_and(|it| it.parse::<u32>().is_ok()) {
            true => route.0.clone(),
            false if route.is_known() => format!("#{}", self.output.share(&route.0)),
            false => String::new(),
        }
    }

    /// A link to the route that a node will have when the walk reaches it, with the locals that
    /// are then in scope.
    pub(super) fn later(&self, node: Node) -> Route {
        let slot = &self.slots[node.index as usize];
        if slot.get() == 0 {
            slot.set(self.output.push("?"));
        }
        Route(format!("#{}", slot.get()))
    }

    /// Gives a node's route to those that wait for it.
    pub(super) fn fill(&self, node: Node, route: impl FnOnce() -> Option<Route>) {
        let slot = self.slots[node.index as usize].get();
        if let Some(route) = (slot != 0).then(route).flatten() {
            self.output.replace(slot, &route.0);
        }
    }

    /// The names in the route are looked up from that definition.
    pub(super) fn seen_from(&self, site: DefinitionId, route: &Route) -> Route {
        Route::special("@in", &format!("{site},{}", self.link(route)))
    }

    /// Any of the routes. Those that are unknown count only if all are.
    pub(super) fn either(&self, routes: impl IntoIterator<Item = Route>) -> Option<Route> {
        let (mut known, mut unknown) = (Vec::new(), None);
        for route in routes {
            match route.is_known() {
                true if known.len() < MAX_CHOICES && !known.contains(&route) => known.push(route),
                true => {}
                false => unknown = unknown.or(Some(route)),
            }
        }
        if known.len() < 2 {
            return known.pop().or(unknown);
        }
        let links: Vec<String> = known.iter().map(|it| self.link(it)).collect();
        Some(Route::special("@either", &links.join(",")))
    }

    /// Applies a fact's `wraps`, which names the type that holds the value, such as a pointer.
    pub(super) fn wrapped(&self, route: Route, fact: Fact, mode: Mode) -> Route {
        let Some(wrapper) = self.marks.setting(fact, "wraps") else { return route };
        let inner = if mode == Mode::Type { route.instance() } else { route };
        let kind = Route(wrapper.to_owned()).step("@of", &self.link(&inner));
        if mode == Mode::Type { kind } else { kind.instance() }
    }

    fn type_links<'n>(&self, types: impl Iterator<Item = Node<'n>>, fuel: &mut u32) -> Vec<String> {
        let mut links = Vec::new();
        for node in types.filter(|it| self.is_item(*it)).take(MAX_ARGUMENTS) {
            let route = self.route(node, Mode::Type, fuel);
            let link = route.map_or(String::new(), |it| self.link(&it.instance()));
            // In `a, b int`, one type stands for two items.
            let names = self
                .marks
                .fact(node, Slot::Statement)
                .map(|it| self.marks.parts(it, Part::Name).count());
            links.extend(std::iter::repeat_n(link, names.unwrap_or(1).clamp(1, MAX_ARGUMENTS)));
        }
        links
    }

    /// Gives type arguments to a type or a function.
    pub(super) fn of_types<'n>(
        &self,
        route: Route,
        types: impl Iterator<Item = Node<'n>>,
        fuel: &mut u32,
    ) -> Route {
        let links = self.type_links(types, fuel);
        if links.iter().all(String::is_empty) { route } else { route.step("@of", &links.join(",")) }
    }

    /// An `@instance`, whose type is either written or given by the query.
    pub(super) fn typed_value(&self, fact: Fact, mode: Mode, fuel: &mut u32) -> Option<Route> {
        let Some(name) = self.marks.setting(fact, "type") else {
            return Some(
                self.route(self.marks.part(fact, Part::Type)?, Mode::Type, fuel)?.instance(),
            );
        };
        let kind = self.of_types(Route(name.to_owned()), self.marks.parts(fact, Part::Inner), fuel);
        Some(if mode == Mode::Type { kind } else { kind.instance() })
    }

    pub(super) fn function_type(&self, fact: Fact, fuel: &mut u32) -> Route {
        let mut links = self.type_links(self.marks.part(fact, Part::Type).into_iter(), fuel);
        links.resize(1, String::new());
        links.extend(self.type_links(self.marks.parts(fact, Part::Inner), fuel));
        Route::special("@signature", &links.join(","))
    }

    /// A list, a tuple, a map or an object, with its entries.
    pub(super) fn literal(&self, node: Node, fact: Fact, mode: Mode, fuel: &mut u32) -> Route {
        let kind = match self.marks.part(fact, Part::Type) {
            Some(kind) => self.type_of(kind).unwrap_or_else(Route::unknown),
            None => Route(self.marks.setting(fact, "type").unwrap_or("list").to_owned()),
        };
        let entries: Vec<String> = match self.marks.part(fact, Part::Inner) {
            // A comprehension has one entry, which stands for any number.
            Some(inner) => vec![format!("*={}", self.later(inner).0)],
            None => {
                let list = self.marks.part(fact, Part::Body).unwrap_or(self.tree.node(node.index));
                list.children()
                    .filter(|it| self.is_item(*it))
                    .take(MAX_ENTRIES)
                    .map(|it| match mode {
                        Mode::Value => self.entry(it),
                        Mode::Type => {
                            let (label, kind) = self.labelled(it);
                            format!(
                                "{label}={}",
                                self.route(kind, mode, fuel)
                                    .map_or(String::new(), |it| self.link(&it.instance()))
                            )
                        }
                    })
                    .collect()
            }
        };
        match entries.is_empty() {
            true => kind.instance(),
            false => kind.instance().step("@holding", &entries.join(",")),
        }
    }

    fn is_item(&self, node: Node) -> bool {
        node.is_named() && !self.marks.has(node, Flag::Skipped)
    }

    /// The label of an argument or an entry, which may be empty, and its value.
    pub(super) fn labelled(&self, node: Node<'t>) -> (&'t str, Node<'t>) {
        if let Some(method) =
            self.marks.fact(node, Slot::Structure).filter(|it| it.role == Role::Function)
        {
            return (
                self.marks.part(method, Part::Name).map_or("", |it| route::key(it.text())),
                node,
            );
        }
        let fact = self.marks.fact(node, Slot::Expression);
        if let Some(entry) = fact.filter(|it| it.role == Role::Entry) {
            let label = self.marks.part(entry, Part::Key).map(|it| {
                match self.marks.setting(entry, "key") {
                    Some("computed") => self.constant_key(it),
                    _ => route::key(it.text()),
                }
            });
            let label = label.map_or("", |it| if it.is_empty() { "*" } else { it });
            return (label, self.marks.part(entry, Part::Value).unwrap_or(node));
        }
        let is_spread = fact.is_some_and(|it| self.step_of(it) == Some("@spread"));
        let is_shorthand = node.kind().starts_with("shorthand");
        (
            if is_spread {
                "*"
            } else if is_shorthand {
                route::key(node.text())
            } else {
                ""
            },
            node,
        )
    }

    /// The text of a string or a number. It is empty for any other expression.
    pub(super) fn constant_key(&self, node: Node<'t>) -> &'t str {
        let is_constant =
            node.text().starts_with(|it: char| it.is_ascii_digit() || "\"':".contains(it));
        if is_constant { route::key(node.text()) } else { "" }
    }

    fn entry(&self, node: Node<'t>) -> String {
        let (label, value) = self.labelled(node);
        let link = self.link_to(value);
        if label.is_empty() && !link.is_empty() { link } else { format!("{label}={link}") }
    }

    /// Each expression is converted once, however many routes hold it.
    fn link_to(&self, value: Node) -> String {
        let is_definition = self.marks.fact(value, Slot::Structure).is_some();
        match self.marks.role(value, Slot::Expression) {
            None if !is_definition => String::new(),
            _ if !is_definition && value.after() - value.index <= SMALL => self
                .route(value, Mode::Value, &mut { SMALL })
                .map_or(String::new(), |it| self.link(&it)),
            _ => self.later(value).0,
        }
    }

    /// The arguments of a call, with any closure that follows them.
    pub(super) fn argument_nodes(&self, call: Node) -> Vec<Node<'t>> {
        let call = self.tree.node(call.index);
        let is_trailed = |it: &Node<'t>| *it != call && self.unwrapped(*it) == call;
        let suffixes =
            call.parent().filter(is_trailed).into_iter().flat_map(Node::children).skip(1);
        let mut found = Vec::new();
        let mut waiting: Vec<Node> = call.children().chain(suffixes).take(FUEL as usize).collect();
        waiting.reverse();
        while let Some(node) = waiting.pop() {
            if self.marks.has(node, Flag::Skipped) {
                continue;
            }
            if self.marks.has(node, Flag::Trailing) {
                found.push(node);
            } else if self.marks.has(node, Flag::Arguments) {
                let inner: Vec<Node> =
                    node.children().filter(|it| self.is_item(*it)).take(MAX_ARGUMENTS).collect();
                // A list may hold the real list, and a closure after it.
                let holds_lists = !node.kind().contains("argument")
                    && !node.kind().contains("initializer")
                    && inner.iter().any(|it| self.marks.has(*it, Flag::Arguments));
                if holds_lists {
                    waiting.extend(inner.into_iter().rev())
                } else {
                    found.extend(inner)
                }
            }
        }
        found
    }

    pub(super) fn arguments_of(&self, call: Node) -> String {
        let entries: Vec<String> =
            self.argument_nodes(call).into_iter().map(|it| self.entry(it)).collect();
        entries.join(",")
    }

    /// The method that an operator would be on its first operand, and its arguments.
    pub(super) fn operator(
        &self,
        node: Node,
        fact: Fact,
        fuel: &mut u32,
    ) -> Option<(Route, String)> {
        let (object, other) =
            (self.marks.part(fact, Part::Object)?, self.marks.part(fact, Part::Value));
        let (source, last) = (self.tree.source, other.unwrap_or(object));
        let between = other.map_or("", |it| object.gap_to(it));
        let sign =
            [&source[node.start()..object.start()], between, &source[last.end()..node.end()]];
        let sign = sign.map(str::trim).concat();
        let is_sign = (1..=3).contains(&sign.len())
            && sign.bytes().all(|it| b"+-*/%^&|~!=<>[]".contains(&it));
        let route = self.route(object, Mode::Value, fuel).unwrap_or_else(Route::unknown);
        let arguments = other.map_or(String::new(), |it| self.entry(it));
        is_sign.then(|| (route.member(&format!("operator{sign}")), arguments))
    }
}
