//! Converts expressions and types to routes: dotted paths such as `a.b().c`, which
//! `wit/outline.wit` defines.

use std::borrow::Cow;

use super::Reader;
use super::locals::Binding;
use crate::marks::Fact;
use crate::query::{Part, Role, Slot};
use crate::tree::Node;

/// The nodes that one route may look at. It bounds both the stack and the time for a long chain.
/// Past this or [`MAX_ROUTE`], a route starts with `?`, and so a call has an unknown receiver.
const FUEL: u32 = 160;
const MAX_ROUTE: usize = 1000;
/// For names like `operator[]` and `<=>`.
const MAX_OPERATOR: usize = 48;

/// What marks a variable in Perl, PHP, PowerShell or Ruby, and is no part of its name.
const SIGILS: [char; 4] = ['$', '@', '%', '&'];

/// In a route, this look-alike stands for a dot that is part of a name.
const INNER_DOT: &str = "\u{2024}";

pub fn with_dots(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.replace(INNER_DOT, ".").into() }
}

#[derive(Clone, PartialEq)]
pub struct Route(pub(super) String);

impl Route {
    pub fn unknown() -> Self {
        Self("?".to_owned())
    }

    pub fn own() -> Self {
        Self("@self".to_owned())
    }

    fn base() -> Self {
        Self("@super".to_owned())
    }

    /// A name that may have parts, such as `a::b` or `\A\B`. None if it is no name.
    pub(super) fn path(text: &str) -> Option<Self> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "_$-!?#".contains(letter);
        if !text.is_empty() && text.chars().all(is_plain) {
            return Some(Self(text.to_owned()));
        }
        if text.len() > MAX_ROUTE {
            return None;
        }
        let parts = text.split(['.', ':', '\\']).filter(|part| !part.is_empty());
        let parts: Vec<_> = parts.map(|part| part.trim_matches(['`', '"', '[', ']'])).collect();
        let is_path = !parts.is_empty() && parts.iter().all(|part| part.chars().all(is_plain));
        is_path.then(|| Self(parts.join(".")))
    }

    pub fn member(mut self, name: &str) -> Self {
        if self.0.len() + name.len() > MAX_ROUTE {
            self = Self::unknown();
        }
        self.0.push('.');
        self.0.push_str(name);
        self
    }

    /// `@self` and `@super` stand for the type and for its instances alike.
    pub fn called(mut self) -> Self {
        if self.0.len() > MAX_ROUTE {
            self = Self::unknown();
        } else if !matches!(self.0.as_str(), "@self" | "@super" | "?") {
            self.0.push_str("()");
        }
        self
    }

    pub(super) fn is_known(&self) -> bool {
        !self.0.starts_with('?')
    }

    /// What comes before the last name, and that name. None if it ends in a call.
    pub(super) fn split(&self) -> Option<(&str, &str)> {
        (!self.0.ends_with(')')).then(|| self.0.rsplit_once('.').unwrap_or(("", &self.0)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Value,
    /// In a type, the only locals that apply are type parameters.
    Type,
}

impl<'t> Reader<'t> {
    /// The route of the value that a bare name has at this point.
    pub fn route_of_name(&self, name: &str) -> Route {
        self.name_route(name, Mode::Value).unwrap_or_else(Route::unknown)
    }

    pub(super) fn value_of(&self, node: Node) -> Option<Route> {
        self.route(node, Mode::Value, &mut { FUEL })
    }

    pub(super) fn type_of(&self, node: Node) -> Option<Route> {
        self.route(node, Mode::Type, &mut { FUEL }).filter(Route::is_known)
    }

    pub(super) fn instance_of(&self, node: Node) -> Option<Route> {
        self.type_of(node).map(Route::called)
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
            let same = fact.filter(|fact| fact.role == Role::Same);
            match same.and_then(|fact| self.marks.part(fact, Part::Inner)) {
                Some(inner) => node = inner,
                None => break,
            }
        }
        node
    }

    fn route(&self, node: Node, mode: Mode, fuel: &mut u32) -> Option<Route> {
        *fuel = fuel.checked_sub(1)?;
        let fact = self.marks.fact(node, Slot::Expression)?;
        let part = |part| self.marks.part(fact, part);
        match fact.role {
            Role::Same | Role::Call | Role::New if part(Part::Inner).is_some() => {
                self.best_inner(fact, mode, fuel)
            }
            Role::Identifier => self.name_route(node.text(), mode),
            Role::BareCall if self.locals.get(node.text()).is_some() => {
                self.name_route(node.text(), mode)
            }
            Role::BareCall => Route::path(node.text()).map(Route::called),
            Role::This => Some(Route::own()),
            Role::Super => Some(Route::base()),
            Role::Member => {
                let object = match part(Part::Object) {
                    Some(object) => self.route(object, mode, fuel),
                    None => Some(Route::own()),
                };
                self.member_route(object, part(Part::Name).unwrap_or(node))
            }
            Role::Call | Role::New => self.callee(fact, fuel).map(Route::called),
            Role::Instance => match (self.marks.setting(fact, "type"), part(Part::Type)) {
                (Some(name), _) if mode == Mode::Type => Some(Route(name.to_owned())),
                (Some(name), _) => Some(Route(name.to_owned()).called()),
                (None, kind) => self.route(kind?, Mode::Type, fuel).map(Route::called),
            },
            _ => None,
        }
    }

    /// The first known route among the `@inner` parts, as in `given or Default()`.
    fn best_inner(&self, fact: Fact, mode: Mode, fuel: &mut u32) -> Option<Route> {
        let mut unresolved = None;
        for inner in self.marks.parts(fact, Part::Inner).take(FUEL as usize) {
            match self.route(inner, mode, fuel) {
                Some(route) if route.is_known() => return Some(route),
                other => unresolved = unresolved.or(other),
            }
        }
        unresolved
    }

    fn member_route(&self, object: Option<Route>, name: Node) -> Option<Route> {
        let object = object.unwrap_or_else(Route::unknown);
        Some(object.member(&self.spelling_of(name)?.0))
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
        let squeezed = || Route(text.replace([' ', '(', ')', ','], "").replace('.', INNER_DOT));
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
        Some(route)
    }

    fn name_route(&self, name: &str, mode: Mode) -> Option<Route> {
        let unresolved = || Some(Route::unknown().member(&self.written(self.bare(name))?.0));
        match (self.locals.get(name), mode) {
            (Some(Binding::Type(bound)), _) => bound.clone().or_else(unresolved),
            (Some(Binding::Value(route) | Binding::Declared(route)), Mode::Value) => {
                if route.0.len() > 2 * MAX_ROUTE { unresolved() } else { Some(route.clone()) }
            }
            (Some(Binding::Unknown), Mode::Value) => unresolved(),
            (Some(Binding::Definition | Binding::Outer), _) => self.written(self.bare(name)),
            _ if self.bare(name) != name && name.starts_with(SIGILS) => unresolved(),
            _ => self.written(name),
        }
    }

    pub(super) fn written(&self, name: &str) -> Option<Route> {
        if self.language.has_dots_in_names {
            let is_name = !name.is_empty() && !name.contains(['(', ')', ',', '\n']);
            return is_name.then(|| Route(self.bare(name).replace('.', INNER_DOT)));
        }
        Route::path(name)
    }
}
