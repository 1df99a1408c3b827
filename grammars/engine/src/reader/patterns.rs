//! Finds the names in a pattern, and the part of a value that each one gets.

use super::Reader;
use super::locals::Binding;
use super::routes::Mode;
use crate::marks::Fact;
use crate::query::{Flag, Part, Role, Slot};
use crate::route::{self, Route};
use crate::tree::Node;

/// One name that a statement binds.
#[derive(Clone)]
pub struct Target<'t> {
    pub name: Node<'t>,
    pub value: Option<Node<'t>>,
    pub route: Option<Route>,
    pub is_declared: bool,
}

impl<'t> Reader<'t> {
    pub(super) fn collect_targets(&self, whole: Target<'t>, targets: &mut Vec<Target<'t>>) {
        let mut waiting = vec![(whole, true)];
        while let Some((target, is_whole)) = waiting.pop() {
            let Some(fact) = self.marks.fact(target.name, Slot::Expression) else {
                let is_word = target.name.first_child().is_none() && !target.name.text().is_empty();
                targets.extend((is_whole && is_word).then_some(target));
                continue;
            };
            match fact.role {
                Role::Identifier | Role::BareCall | Role::Member => {
                    targets.extend((!target.name.text().is_empty()).then_some(target));
                }
                Role::Same => waiting.extend(self.through(fact, target).map(|it| (it, false))),
                Role::Pattern | Role::Members | Role::Literal => {
                    waiting.extend(
                        self.parts_of(fact, &target).into_iter().rev().map(|it| (it, false)),
                    );
                }
                _ => {}
            }
        }
    }

    /// The target inside a wrapper, such as `Some(x)` or the declarator `*x`.
    fn through(&self, fact: Fact, target: Target<'t>) -> Option<Target<'t>> {
        let route = target.route.map(|route| match target.is_declared {
            true => self.wrapped(self.stepped(route, fact), fact, Mode::Value),
            false => self.stepped(route, fact),
        });
        let is_same = matches!(self.step_of(fact), None | Some("@spread"));
        // A store in an element binds no name.
        let name =
            self.marks.part(fact, Part::Inner).filter(|_| self.step_of(fact) != Some("@index"))?;
        Some(Target { name, value: target.value.filter(|_| is_same), route, ..target })
    }

    fn parts_of(&self, fact: Fact, whole: &Target<'t>) -> Vec<Target<'t>> {
        let kind = self.marks.part(fact, Part::Type).and_then(|it| self.type_of(it));
        let kind = kind.map(|it| self.link(&it));
        let object =
            whole.route.as_ref().map(|it| Route(self.link(it))).filter(|it| !it.0.is_empty());
        let (mut is_past_rest, mut holes) = (false, 0);
        let mut part = |(position, node): (usize, Node<'t>)| {
            // JavaScript's `[, b]` skips a position.
            let before = self.tree.source.get(whole.name.start()..node.start()).unwrap_or_default();
            let gap = &before[before.trim_end_matches([',', ' ', '\t', '\r', '\n']).len()..];
            holes += gap.matches(',').count().saturating_sub(usize::from(position > 0));
            let position = position + holes;
            let (label, name) = self.labelled(node);
            let is_rest = node.text().starts_with(['*', '.']);
            is_past_rest |= is_rest;
            let (position, own) = (position.to_string(), route::key(name.text()));
            let key = match label {
                "" if fact.role == Role::Members && !own.is_empty() => own,
                "" if is_past_rest => "",
                "" => &position,
                label => label,
            };
            let route = match &kind {
                Some(kind) => Some(Route::special("@part", &format!("{kind},{key}"))),
                None if is_rest => whole.route.clone(),
                None if key == "*" => None,
                None if fact.role == Role::Members => whole.route.clone().map(|it| it.member(key)),
                None => match self.step_of(fact) {
                    Some("none") => whole.route.clone(),
                    step => object.clone().map(|it| it.step(step.unwrap_or("@item"), key)),
                },
            };
            Target { name, value: None, route, is_declared: false }
        };
        match fact.role {
            Role::Literal => whole
                .name
                .children()
                .filter(|it| it.is_named())
                .enumerate()
                .map(&mut part)
                .collect(),
            _ => self.marks.parts(fact, Part::Name).enumerate().map(&mut part).collect(),
        }
    }

    /// Declares the names of a pattern as locals, at once.
    pub(super) fn declare_pattern(&mut self, pattern: Node<'t>, route: Option<Route>) {
        let mut targets = Vec::new();
        self.collect_targets(
            Target { name: pattern, value: None, route, is_declared: false },
            &mut targets,
        );
        for target in targets {
            self.marks.set(target.name, Flag::Spent);
            let route = target.route.filter(Route::is_known);
            self.locals.declare(target.name.text(), route.map_or(Binding::Unknown, Binding::Value));
        }
    }
}
