//! Converts expressions and types to routes.

use super::Reader;
use super::locals::Binding;
use crate::marks::Fact;
use crate::query::{Part, Role, Slot};
use crate::route::{self, MAX_ROUTE, Route};
use crate::tree::Node;

/// The nodes that one route may look at. It bounds both the stack and the time for a long chain.
/// Past this, a route starts with `?`.
pub(super) const FUEL: u32 = 160;
/// For names like `operator[]` and `<=>`.
const MAX_OPERATOR: usize = 48;
/// A local whose route is longer is linked to, and not copied.
const MAX_COPIED: usize = 120;

/// What marks a variable in Perl, PHP, PowerShell or Ruby, and is no part of its name.
const SIGILS: [char; 4] = ['$', '@', '%', '&'];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Value,
    /// In a type, the only locals that apply are type parameters.
    Type,
}

impl<'t> Reader<'t> {
    /// The route of the value that a bare name has at this point.
    pub fn route_of_name(&self, name: &str) -> Route {
        self.name_route(name, Mode::Value).unwrap_or_else(Route::unknown)
    }

    /// The route of the first name of a path, which no local variable hides.
    pub fn route_of_path(&self, name: &str) -> Route {
        self.name_route(name, Mode::Type).unwrap_or_else(Route::unknown)
    }

    pub fn is_local(&self, name: &str) -> bool {
        !self.is_global(name)
    }

    pub(super) fn value_of(&self, node: Node) -> Option<Route> {
        self.route(node, Mode::Value, &mut { FUEL })
    }

    pub(super) fn type_of(&self, node: Node) -> Option<Route> {
        self.route(node, Mode::Type, &mut { FUEL }).filter(Route::is_known)
    }

    pub(super) fn instance_of(&self, node: Node) -> Option<Route> {
        self.type_of(node).map(Route::instance)
    }

    /// The name as it is defined and used: without the sigil, in a language that has them.
    pub(super) fn bare<'n>(&self, name: &'n str) -> &'n str {
        let name = name.trim_matches(['`', '"', '\'']);
        if self.language.has_sigils { name.trim_start_matches(SIGILS) } else { name }
    }

    /// The node inside any parentheses and the like.
    pub(super) fn unwrapped(&self, mut node: Node<'t>) -> Node<'t> {
        for _ in 0..FUEL {
            let fact = self.marks.fact(node, Slot::Expression);
            let same = fact.filter(|it| it.role == Role::Same && self.step_of(*it).is_none());
            match same.and_then(|fact| self.marks.part(fact, Part::Inner)) {
                Some(inner) => node = inner,
                None => break,
            }
        }
        node
    }

    pub(super) fn step_of(&self, fact: Fact) -> Option<&'static str> {
        self.marks.setting(fact, "step")
    }

    pub(super) fn route(&self, node: Node, mode: Mode, fuel: &mut u32) -> Option<Route> {
        *fuel = fuel.checked_sub(1)?;
        let Some(fact) = self.marks.fact(node, Slot::Expression) else {
            let role = self.marks.role(node, Slot::Structure).filter(|_| mode == Mode::Value);
            return matches!(role?, Role::Closure | Role::Class).then(|| self.later(node));
        };
        let part = |part| self.marks.part(fact, part);
        let route = match fact.role {
            Role::Same | Role::Call | Role::New if part(Part::Inner).is_some() => {
                self.inner_route(fact, mode, fuel)?
            }
            Role::Identifier => self.name_route(node.text(), mode)?,
            Role::BareCall if self.locals.get(node.text()).is_some() => {
                self.name_route(node.text(), mode)?
            }
            Role::BareCall => Route::path(node.text())?.called(),
            Role::This => self.own_route(),
            Role::Super => Route::base(),
            Role::Member => self
                .member_route(self.object_of(fact, mode, fuel), part(Part::Name).unwrap_or(node))?,
            Role::Call | Role::New => {
                self.callee(fact, fuel)?.called_with(&self.arguments_of(node))
            }
            Role::Operator => {
                let (callee, arguments) = self.operator(node, fact, fuel)?;
                callee.called_with(&arguments)
            }
            Role::Instance => self.typed_value(fact, mode, fuel)?,
            Role::Literal => self.literal(node, fact, mode, fuel),
            Role::Signature => self.function_type(fact, fuel),
            _ => return None,
        };
        Some(self.wrapped(route, fact, mode))
    }

    /// What a member is taken from.
    pub(super) fn object_of(&self, fact: Fact, mode: Mode, fuel: &mut u32) -> Option<Route> {
        let Some(object) = self.marks.part(fact, Part::Object) else {
            let is_global = self.marks.setting(fact, "object") == Some("global");
            return Some(if is_global { Route("@global".to_owned()) } else { self.own_route() });
        };
        let is_path = self.marks.setting(fact, "object") == Some("type");
        let route = self.route(object, if is_path { Mode::Type } else { mode }, fuel)?;
        Some(if route == Route::own() { route } else { self.stepped(route, fact) })
    }

    fn own_route(&self) -> Route {
        self.frame.outer_self.map_or_else(Route::own, |site| self.seen_from(site, &Route::own()))
    }

    /// Applies a fact's `step`, such as taking an element.
    pub(super) fn stepped(&self, route: Route, fact: Fact) -> Route {
        let Some(step) = self.step_of(fact) else { return route };
        route.step(step, self.marks.part(fact, Part::Key).map_or("", |it| self.constant_key(it)))
    }

    fn inner_route(&self, fact: Fact, mode: Mode, fuel: &mut u32) -> Option<Route> {
        let mut inner = self.marks.parts(fact, Part::Inner).take(FUEL as usize);
        let route = match self.marks.setting(fact, "late") {
            Some(_) => self.either(inner.map(|it| self.later(it))),
            // The bounds of `A & B` or `A + B` all apply, as the choices of `A | B` may.
            None => self.either(inner.by_ref().filter_map(|it| self.route(it, mode, fuel))),
        }?;
        let generics = self.marks.part(fact, Part::Generics);
        let route = generics.map_or(route.clone(), |it| self.of_types(route, it.children(), fuel));
        Some(self.stepped(route, fact))
    }

    fn member_route(&self, object: Option<Route>, name: Node) -> Option<Route> {
        // C++ nests `a::b<T>::c` to the right.
        let inner = self
            .marks
            .fact(name, Slot::Expression)
            .filter(|it| it.role == Role::Member && name.text().len() < route::MAX_ROUTE);
        if let Some([Some(first), Some(rest)]) =
            inner.map(|fact| [Part::Object, Part::Name].map(|it| self.marks.part(fact, it)))
        {
            return self.member_route(self.member_route(object, first), rest);
        }
        let route = object.unwrap_or_else(Route::unknown).member(&self.spelling_of(name)?.0);
        // In `a::b<T>`, the parser may put the type arguments in the last name.
        let generics = self
            .marks
            .fact(name, Slot::Expression)
            .and_then(|it| self.marks.part(it, Part::Generics));
        Some(generics.map_or(route.clone(), |it| self.of_types(route, it.children(), &mut 24)))
    }

    /// A possibly qualified name as it is written, without resolving locals.
    pub(super) fn spelling_of(&self, name: Node) -> Option<Route> {
        self.spelling(name, &mut { FUEL })
    }

    fn spelling(&self, name: Node, fuel: &mut u32) -> Option<Route> {
        *fuel = fuel.checked_sub(1)?;
        let name = self.unwrapped(self.tree.node(name.index));
        let member = self.marks.fact(name, Slot::Expression).filter(|it| it.role == Role::Member);
        let part = |part| self.marks.part(member?, part);
        if let (Some(object), Some(last)) = (part(Part::Object), part(Part::Name)) {
            let last = self.spelling(last, fuel)?;
            return Some(
                self.spelling(object, fuel).unwrap_or_else(Route::unknown).member(&last.0),
            );
        }
        let text = self.bare(name.text());
        let is_operator = text.len() <= MAX_OPERATOR && !text.contains(['.', ',', '\n', '$']);
        // A quoted name may be a sentence, as the names of Kotlin's tests are.
        let is_quoted = text.len() < name.text().len() && name.text().starts_with(['`', '"', '\'']);
        let is_sentence =
            is_quoted && name.after() - name.index <= 2 && !text.contains(['\n', '$']);
        let dropped: &[char] = if is_sentence { &[' ', '(', ')', ','] } else { &[' '] };
        let squeezed = || Route(route::escaped(&text.replace(dropped, "")));
        self.written(text)
            .or_else(|| ((is_operator || is_sentence) && !text.is_empty()).then(squeezed))
    }

    /// What a `@call` or `@new` calls.
    pub(super) fn callee_of(&self, fact: Fact) -> Option<Route> {
        let mut fuel = FUEL;
        self.callee(fact, &mut fuel).or_else(|| {
            let named = [Part::Type, Part::Callee, Part::Name].map(|it| self.marks.part(fact, it));
            let named = named.into_iter().flatten().next().filter(|_| fuel == 0)?;
            Some(Route::unknown().member(&self.written(self.bare(named.last_leaf().text()))?.0))
        })
    }

    fn callee(&self, fact: Fact, fuel: &mut u32) -> Option<Route> {
        let part = |part| self.marks.part(fact, part);
        if let Some(kind) = part(Part::Type) {
            return self.route(kind, Mode::Type, fuel);
        }
        if self.marks.setting(fact, "calls") == Some("overridden") {
            return Some(Route::base().member(self.frame.name.as_deref()?));
        }
        let mut route = match (part(Part::Callee), part(Part::Object), part(Part::Name)) {
            (Some(callee), ..) => self.route(callee, Mode::Value, fuel)?,
            (None, Some(object), name) => {
                self.member_route(self.route(object, Mode::Value, fuel), name?)?
            }
            (None, None, name) => self.spelling(name?, fuel)?,
        };
        if self.marks.setting(fact, "calls") == Some("inherited") {
            route = Route::base().member(route.split()?.1);
        }
        route.0.push_str(self.marks.setting(fact, "suffix").unwrap_or_default());
        let generics = part(Part::Generics);
        Some(generics.map_or(route.clone(), |it| self.of_types(route, it.children(), fuel)))
    }

    fn name_route(&self, name: &str, mode: Mode) -> Option<Route> {
        let unresolved = || Some(Route::unknown().member(&self.written(self.bare(name))?.0));
        match (self.locals.get(name), mode) {
            (Some(Binding::Type(bound, _)), _) => {
                Some(Route::special("@generic", &format!("{},#{bound}", route::key(name))))
            }
            (Some(Binding::Value(route) | Binding::Declared(route, _)), Mode::Value) => {
                Some(match route.0.len() {
                    ..=MAX_COPIED => route.clone(),
                    ..=MAX_ROUTE if route.split().is_some() => route.clone(),
                    _ => Route(self.link(route)),
                })
            }
            (Some(Binding::Unknown), Mode::Value) => unresolved(),
            (Some(Binding::Current(Some(route))), Mode::Value)
                if self.callables.is_empty() && route.is_known() =>
            {
                Some(Route(self.link(route)))
            }
            (Some(Binding::Definition | Binding::Outer | Binding::Current(_)), _) => {
                self.written(self.bare(name))
            }
            _ if self.bare(name) != name && name.starts_with(SIGILS) => unresolved(),
            _ => self.written(name),
        }
    }

    pub(super) fn written(&self, name: &str) -> Option<Route> {
        if self.language.has_dots_in_names {
            let is_name = !name.is_empty() && !name.contains(['(', ')', ',', '\n', ' ']);
            return is_name.then(|| Route(route::escaped(self.bare(name))));
        }
        Route::path(name)
    }
}
