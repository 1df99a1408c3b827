//! What functions and closures take and return, and the type parameters of any definition.

use mortise_sdk::outline::DefinitionId;

use super::Reader;
use super::locals::Binding;
use super::routes::Mode;
use crate::marks::Fact;
use crate::query::{Part, Slot};
use crate::route::{self, Route};
use crate::tree::Node;

const MAX_PARAMETERS: usize = 64;
const MAX_RESULTS: usize = 16;

/// A function or a closure whose body is being read.
pub struct Callable<'t> {
    node: Node<'t>,
    fact: Fact,
    /// It is 0 for a closure without a name.
    id: DefinitionId,
    /// The function type that its place calls for.
    expected: Option<Route>,
    has_receiver: bool,
    /// As `@takes` lists them.
    parameters: Vec<String>,
    /// The index of the first node after the last parameter, whose type may have parameters too.
    parameters_end: u32,
    results: Vec<Route>,
}

/// `*` for a parameter that takes any number of arguments, and `?` for one that may be left out.
fn count_sign(before: &str, text: &str, after: &str) -> &'static str {
    let head = text.split('=').next().unwrap_or_default();
    let is_variadic = head.starts_with('*')
        || head.starts_with("params ")
        || (head.contains("...") && !head.split("...").next().is_some_and(|it| it.contains('(')))
        || before.trim_end().ends_with("vararg");
    let has_default = text.replace("=>", "").contains('=') || after.trim_start().starts_with('=');
    if is_variadic {
        "*"
    } else if has_default {
        "?"
    } else {
        ""
    }
}

impl<'t> Reader<'t> {
    /// Starts a function or a closure, whose frame is the current one.
    pub(super) fn open_callable(&mut self, node: Node<'t>, fact: Fact, id: DefinitionId) {
        let body = self.marks.part(fact, Part::Body);
        let is_expression =
            |it: &Node| self.marks.fact(*it, Slot::Expression).is_some() || self.is_closure(*it);
        let result = body.filter(is_expression).filter(|_| {
            self.marks.part(fact, Part::Type).is_none()
                && self.marks.setting(fact, "result").is_none()
        });
        self.callables.push(Callable {
            node,
            fact,
            id,
            expected: self.expected.remove(&node.index),
            has_receiver: false,
            parameters: Vec::new(),
            parameters_end: 0,
            results: Vec::from_iter(result.map(|it| self.later(it))),
        });
        (self.frame.is_callable, self.frame.can_return) = (true, true);
        if let Some(name) = self.marks.setting(fact, "implicit") {
            let binding = self.argument_at(0).map_or(Binding::Unknown, Binding::Value);
            self.locals.declare(name, binding);
        }
    }

    pub(super) fn close_callable(&mut self) {
        let Some(callable) = self.callables.pop() else { return };
        let Callable { node, fact, id, parameters, results, .. } = callable;
        let declared =
            self.marks.parts(fact, Part::Type).last().and_then(|it| self.instance_of(it));
        let result = declared.map(|it| self.wrapped(it, fact, Mode::Value));
        let result = result.or_else(|| self.either(results)).filter(Route::is_known);
        if id == 0 {
            let link = || result.map_or(String::new(), |it| self.link(&it));
            return self.fill(node, || {
                Some(Route::special("@closure", &format!("{},{}", link(), parameters.len())))
            });
        }
        self.output.definition(id).value = result.map_or(0, |it| self.output.share(&it.0));
        let receiver = callable.has_receiver.then(|| "@self=".to_owned());
        let all: Vec<String> = receiver.into_iter().chain(parameters).collect();
        if !all.is_empty() {
            self.describe(id, "@takes", &all.join(","), node);
        }
    }

    /// Records what a method's prototype says and its definition does not repeat.
    pub(super) fn prototype(&mut self, node: Node<'t>, fact: Fact) {
        let declaration = node.ancestors().take(3).find(|it| it.kind().ends_with("declaration"));
        let name = self.marks.part(fact, Part::Name).and_then(|it| self.spelling_of(it));
        let (Some(declaration), Some(name), 1..) = (declaration, name, self.frame.class) else {
            return;
        };
        let count = |part| self.marks.parts(fact, part).filter(|it| it.text() != "void").count();
        let (required, optional) = (count(Part::Inner), count(Part::Value));
        let mut words = declaration.text().split(|it: char| !it.is_alphabetic() && it != '_');
        let is_virtual = words.any(|it| matches!(it, "virtual" | "override" | "final"));
        if is_virtual || optional > 0 {
            let kind = if is_virtual { "virtual" } else { "" };
            let text = format!("{},{required},{optional},{kind}", route::unescaped(&name.0));
            self.describe(self.frame.class, "@prototype", &text, node);
        }
    }

    pub(super) fn note_receiver(&mut self) {
        if let Some(callable) = self.callables.last_mut().filter(|_| self.frame.is_callable) {
            callable.has_receiver = true;
        }
    }

    /// Records a parameter of the current function, and returns the route of its argument.
    pub(super) fn add_parameter(
        &mut self,
        node: Node<'t>,
        name: Option<Node>,
        kind: Option<&Route>,
    ) -> Option<Route> {
        let (source, link) = (self.tree.source, kind.map_or(String::new(), |it| self.link(it)));
        let callable = self.callables.last_mut().filter(|_| self.frame.is_callable)?;
        let is_nested =
            node.index < callable.parameters_end && node.after() < callable.parameters_end;
        if is_nested || callable.parameters.len() == MAX_PARAMETERS {
            return None;
        }
        let text = &node.text()[..node.text().floor_char_boundary(200)];
        let sign = count_sign(&source[..node.start()], text, &source[node.end()..]);
        let name = name.map_or("", |it| route::key(it.text()));
        callable.parameters.push(format!("{name}{sign}={link}"));
        callable.parameters_end = node.after();
        let position = callable.parameters.len() - 1;
        self.argument_at(position).filter(|_| sign != "*")
    }

    fn argument_at(&self, position: usize) -> Option<Route> {
        let Callable { id, expected, .. } = self.callables.last()?;
        let by_type = expected.clone().map(|it| it.step("@takes", &position.to_string()));
        let by_calls = (*id != 0).then(|| Route::special("@argument", &format!("{id},{position}")));
        self.either(by_type.into_iter().chain(by_calls))
    }

    pub(super) fn note_result(&mut self, fact: Fact) {
        let Some(value) = self.marks.part(fact, Part::Value) else { return };
        let Some(callable) = self.callables.last().filter(|_| self.frame.can_return) else {
            return;
        };
        if let Some(declared) = self.marks.parts(callable.fact, Part::Type).last() {
            return self.expect(value, |reader| reader.instance_of(declared));
        }
        let route = self.value_of(value).map(|it| self.wrapped(it, fact, Mode::Value));
        let callable = self.callables.last_mut().filter(|it| it.results.len() < MAX_RESULTS);
        callable.into_iter().zip(route).for_each(|(callable, route)| callable.results.push(route));
    }

    /// Tells a closure or an object literal which type its place calls for.
    pub(super) fn expect(&mut self, value: Node<'t>, kind: impl FnOnce(&Self) -> Option<Route>) {
        let value = self.unwrapped(value);
        let is_literal =
            self.marks.role(value, Slot::Expression) == Some(crate::query::Role::Literal);
        let is_method =
            self.marks.role(value, Slot::Structure) == Some(crate::query::Role::Function);
        if (is_literal || is_method || self.is_closure(value))
            && let Some(kind) = kind(self).filter(Route::is_known)
        {
            self.expected.insert(value.index, Route(self.link(&kind)));
        }
    }

    /// Passes on what is expected of a literal to its entries.
    pub(super) fn expect_entries(&mut self, literal: Node<'t>) {
        let Some(kind) = self.expected.get(&literal.index).cloned() else { return };
        for entry in literal.children() {
            let (label, value) = self.labelled(entry);
            self.expect(value, |_| {
                Some(if matches!(label, "" | "*") {
                    kind.clone().step("@each", "")
                } else {
                    kind.clone().member(label)
                })
            });
        }
    }

    pub(super) fn type_parameter(&mut self, node: Node<'t>, fact: Fact) {
        for name in self.marks.parts(fact, Part::Name).collect::<Vec<_>>() {
            let is_constraint = self.marks.setting(fact, "declares") == Some("no");
            let (slot, earlier) = match self.locals.get(name.text()) {
                Some(Binding::Type(slot, bound)) if is_constraint => (*slot, bound.clone()),
                _ if is_constraint || self.outer_frames.is_empty() => continue,
                _ => {
                    let slot = self.output.push("?");
                    self.locals.declare(name.text(), Binding::Type(slot, Route::unknown()));
                    match self.frame.subject {
                        0 => self.waiting_generics.push(name),
                        subject => {
                            self.describe(subject, "@generic", route::key(name.text()), node)
                        }
                    }
                    (slot, Route::unknown())
                }
            };
            let bounds = self.marks.parts(fact, Part::Type).filter_map(|it| self.instance_of(it));
            let bound = self.either(bounds.chain([earlier])).unwrap_or_else(Route::unknown);
            self.output.replace(slot, &bound.0);
            self.locals.set(name.text(), Binding::Type(slot, bound));
        }
    }

    /// Makes a definition the one that the frame's type parameters belong to. It also takes those
    /// that stand before it, as in C++.
    pub(super) fn own_frame(&mut self, id: DefinitionId) {
        self.frame.subject = id;
        for name in std::mem::take(&mut self.waiting_generics) {
            if matches!(self.locals.get(name.text()), Some(Binding::Type(..))) {
                self.describe(id, "@generic", route::key(name.text()), name);
            }
        }
    }

    /// Records what the latest definition holds, such as the payload of an enum's variant.
    pub(super) fn payload(&mut self, node: Node<'t>, fact: Fact) {
        let mut names = self.marks.parts(fact, Part::Key);
        let entry = |kind| {
            let link = self.instance_of(kind).map_or(String::new(), |it| self.link(&it));
            format!("{}={link}", names.next().map_or("", |it| route::key(it.text())))
        };
        let entries: Vec<String> =
            self.marks.parts(fact, Part::Type).take(MAX_PARAMETERS).map(entry).collect();
        drop(names);
        self.describe(self.latest, "@takes", &entries.join(","), node);
    }
}
