//! What a variable may hold after it is assigned again, in a branch or in one of its elements.

use mortise_sdk::outline::DefinitionId;

use super::locals::Binding;
use super::{Level, Reader};
use crate::marks::Fact;
use crate::query::{Part, Role, Slot};
use crate::route::Route;
use crate::tree::Node;

const MAX_VALUES: usize = 64;
/// How far above an assignment its branch is looked for.
const MAX_NESTING: usize = 8;
/// Parsers name the statements that branch so much alike that no query need list them.
const BRANCHING: &str = "case catch conditional elif else except for foreach if match rescue switch try unless when while";

/// A local that was assigned in a branch, and may have its earlier value after that.
pub struct Merge<'t> {
    /// The index of the first node after the branch.
    pub at: u32,
    local: usize,
    name: &'t str,
    earlier: Route,
}

fn branch_around(node: Node) -> Option<Node> {
    let branches =
        |it: Node| it.kind().split('_').any(|word| BRANCHING.split(' ').any(|known| known == word));
    std::iter::once(node)
        .chain(node.ancestors())
        .take(MAX_NESTING)
        .find(|it| it.parent().is_some_and(branches))
}

pub fn is_in_branch(node: Node) -> bool {
    branch_around(node).is_some()
}

impl<'t> Reader<'t> {
    /// Assigns to the local at an index. A declared type stays.
    pub(super) fn assign(
        &mut self,
        local: usize,
        name: &'t str,
        binding: Binding,
        statement: Node,
    ) {
        let Some(current) = self.locals.at(local, name) else { return };
        if matches!(current, Binding::Declared(..) | Binding::Outer | Binding::Current(_)) {
            return;
        }
        if let (Binding::Value(earlier), Some(branch)) =
            (std::mem::replace(current, binding), branch_around(statement))
        {
            self.merges.push(Merge { at: branch.after(), local, name, earlier });
        }
    }

    pub(super) fn merge(&mut self, Merge { local, name, earlier, .. }: Merge<'t>) {
        let current = match self.locals.at(local, name) {
            Some(Binding::Value(current)) => current.clone(),
            Some(Binding::Unknown) => Route::unknown(),
            _ => return,
        };
        let merged = self.either([current, earlier]).map(Binding::Value);
        self.locals.at(local, name).into_iter().zip(merged).for_each(|(it, merged)| *it = merged);
    }

    /// Adds to what a field or a variable of the module may hold, unless its type is declared.
    pub(super) fn add_value(&mut self, id: DefinitionId, route: &Route) {
        let route = if self.frame.function == 0 {
            route.clone()
        } else {
            self.seen_from(self.frame.within, route)
        };
        if let Some(values) = self.values.get_mut(&id).filter(|it| it.len() < MAX_VALUES) {
            values.push(route);
        }
    }

    /// The field or the variable of the module that an expression names, if this file defines it.
    pub(super) fn variable_at(&self, node: Node) -> Option<DefinitionId> {
        let route = if self.locals.get(node.text()).is_some() {
            self.type_of(node)
        } else {
            self.value_of(node)
        }?;
        let (owner, name) = match route.split()? {
            ("@self", name) => (&*self.frame.own_type.as_ref()?.0, name),
            other => other,
        };
        self.fields.get(&(self.output.share(owner), self.output.share(name))).copied()
    }

    /// Handles `table[key] = value` and `list.append(value)`.
    pub(super) fn store(&mut self, node: Node, fact: Fact) {
        let part = |part| self.marks.part(fact, part);
        let (Some(object), Some(value)) = (part(Part::Object), part(Part::Value)) else { return };
        let key = part(Part::Key).map(|it| self.constant_key(it));
        let label = key.filter(|it| !it.is_empty()).unwrap_or("*");
        let kind = Route(if key.is_some() { "map" } else { "list" }.to_owned()).instance();
        let entry = format!("{label}={}", self.later(value).0);
        let route = kind.step("@holding", &entry);
        let overwrites = label != "*" && !is_in_branch(node);
        let changed = self
            .value_of(object)
            .filter(|_| overwrites)
            .map(|it| Route(self.link(&it)).step("@with", &entry));
        match self.locals.get(object.text()) {
            Some(Binding::Value(earlier)) => {
                let both =
                    changed.or_else(|| self.either([earlier.clone(), route])).map(Binding::Value);
                both.into_iter().for_each(|it| self.locals.set(object.text(), it));
            }
            None | Some(Binding::Outer | Binding::Current(_)) => {
                let Some(variable) = self.variable_at(object) else { return };
                if self.frame.level == Level::Module
                    && self.marks.role(object, Slot::Expression) == Some(Role::Identifier)
                {
                    // The variable's own values have each store, so the later code starts from its first.
                    let first = self
                        .values
                        .get(&variable)
                        .and_then(|it| it.first())
                        .filter(|_| overwrites && self.locals.get(object.text()).is_none());
                    let first = first.map(|it| Route(self.link(it)).step("@with", &entry));
                    self.locals.declare(object.text(), Binding::Current(first));
                }
                self.add_value(variable, &route);
            }
            _ => {}
        }
    }

    /// Handles a test of a local's type, after which it may be of that type.
    pub(super) fn narrow(&mut self, fact: Fact) {
        let Some(name) = self.marks.part(fact, Part::Object).map(Node::text) else { return };
        let kinds = self.marks.parts(fact, Part::Type).filter_map(|it| self.instance_of(it));
        let binding = match self.locals.get(name).cloned() {
            Some(Binding::Unknown) => self.either(kinds).map(Binding::Value),
            Some(Binding::Value(earlier)) => {
                self.either([earlier].into_iter().chain(kinds)).map(Binding::Value)
            }
            Some(Binding::Declared(earlier, argument)) => self
                .either([earlier].into_iter().chain(kinds))
                .map(|it| Binding::Declared(it, argument)),
            _ => None,
        };
        binding.into_iter().for_each(|it| self.locals.set(name, it));
    }

    /// Handles an arm of a `match`, or a case of a switch on a type.
    pub(super) fn case(&mut self, fact: Fact) {
        let (alias, subject) = self.frame.matched.clone();
        let kind = self.marks.part(fact, Part::Type).and_then(|it| self.instance_of(it));
        if let Some(pattern) =
            self.marks.part(fact, Part::Name).or(alias.map(|it| self.tree.node(it)))
        {
            self.declare_pattern(pattern, kind.or(subject));
        }
    }

    pub(super) fn is_closure(&self, node: Node) -> bool {
        self.marks.role(node, Slot::Structure) == Some(Role::Closure)
    }
}
