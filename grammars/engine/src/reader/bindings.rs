//! Turns declarations and assignments into locals, variables and fields.

use mortise_sdk::outline::DefinitionKind as Kind;

use super::definitions::Naming;
use super::locals::Binding;
use super::{Level, Reader, Route};
use crate::marks::Fact;
use crate::query::{Flag, Part, Role, Slot};
use crate::tree::Node;

/// Each name in a statement searches all its captures for the end of its signature. With more names
/// than this, the search is skipped to avoid quadratic time.
const MANY_TARGETS: usize = 256;

/// A local that comes into scope only after its value, since the value may use an older variable of
/// that name.
pub struct Pending<'t> {
    pub from: u32,
    /// The number of frames around its statement.
    pub depth: usize,
    role: Role,
    name: &'t str,
    binding: Binding,
}

/// One name that a statement binds.
struct Target<'t> {
    name: Node<'t>,
    value: Option<Node<'t>>,
    route: Option<Route>,
    is_declared: bool,
}

impl<'t> Reader<'t> {
    pub(super) fn statement(&mut self, node: Node<'t>, fact: Fact) {
        match fact.role {
            Role::From => {
                self.marks.part(fact, Part::Path).into_iter().for_each(|_| self.silence(node))
            }
            Role::Keys => self.keys(fact),
            Role::Outer => {
                for name in self.marks.parts(fact, Part::Name).collect::<Vec<_>>() {
                    self.locals.declare(name.text(), Binding::Outer);
                }
            }
            Role::Import | Role::ImportLast | Role::ImportFile => {
                self.silence(node);
                self.import(node, fact);
            }
            Role::Base => self.add_bases(fact),
            Role::Return => self.note_result(fact),
            Role::Export | Role::TypeAlias => self.alias(node, fact),
            Role::Generic => self.type_parameter(fact),
            _ => self.bind(node, fact),
        }
    }

    pub(super) fn is_global(&self, name: &str) -> bool {
        matches!(self.locals.get(name), None | Some(Binding::Definition | Binding::Outer))
    }

    fn note_result(&mut self, fact: Fact) {
        let function = self.frame.returns_from;
        if function != 0 && self.output.definition(function).value == 0 {
            let value = self.marks.part(fact, Part::Value).and_then(|value| self.value_of(value));
            if let Some(route) = value.filter(Route::is_known) {
                self.output.definition(function).value = self.output.share(&route.0);
            }
        }
    }

    fn type_parameter(&mut self, fact: Fact) {
        let bound = self.marks.parts(fact, Part::Type).find_map(|bound| self.type_of(bound));
        let names: Vec<_> = self.marks.parts(fact, Part::Name).collect();
        for name in names.into_iter().filter(|_| !self.outer_frames.is_empty()) {
            self.locals.declare(name.text(), Binding::Type(bound.clone()));
        }
    }

    /// Handles a type alias, or an export under another name.
    fn alias(&mut self, node: Node<'t>, fact: Fact) {
        let part = |part| self.marks.part(fact, part);
        let (at, value, kind) = (part(Part::Name), part(Part::Value), part(Part::Type));
        let written = at.and_then(|at| self.spelling_of(at)).map(|route| route.0);
        let Some(name) = self.marks.setting(fact, "name").map(str::to_owned).or(written) else {
            return;
        };
        let naming = Naming { name, owner: None, at: at.unwrap_or(node), extent: node };
        if value.is_some_and(|value| self.give_name(value, &naming)) {
            return;
        }
        let route = kind.and_then(|it| self.type_of(it)).or_else(|| self.value_of(value?));
        let route = route.filter(|route| route.is_known() && route.0 != naming.name);
        if route.is_some() || fact.role == Role::TypeAlias {
            let id = self.define(Kind::Variable, &naming, Some(fact));
            self.output.definition(id).value = route.map_or(0, |it| self.output.share(&it.0));
        }
    }

    /// If the value is a closure or a class, gives it the name and returns `true`.
    fn give_name(&mut self, value: Node<'t>, naming: &Naming<'t>) -> bool {
        let value = self.unwrapped(value);
        let role = self.marks.role(value, Slot::Structure);
        let takes_name = matches!(role, Some(Role::Closure | Role::Class));
        if takes_name {
            self.namings.entry(value.index).or_insert_with(|| naming.clone());
        }
        takes_name
    }

    fn bind(&mut self, node: Node<'t>, fact: Fact) {
        let level = self.frame.level;
        let is_out_of_place = match fact.role {
            Role::Parameter | Role::Receiver => level != Level::Local,
            Role::Field => level != Level::Class,
            _ => false,
        };
        if is_out_of_place {
            return;
        }
        let declared = match fact.role {
            Role::Receiver if self.frame.own_type.is_some() => Some(Route::own()),
            _ => self.marks.part(fact, Part::Type).and_then(|kind| self.instance_of(kind)),
        };
        let (mut targets, mut from) = (Vec::new(), node.index);
        let mut values = self.marks.parts(fact, Part::Value);
        for pattern in self.marks.parts(fact, Part::Name) {
            let value = values.next();
            from = from.max(value.map_or(0, Node::after));
            let route = declared.clone().or_else(|| self.value_of(value?));
            let is_declared = declared.is_some();
            self.collect_targets(Target { name: pattern, value, route, is_declared }, &mut targets);
        }
        drop(values);
        let is_alone = targets.len() == 1;
        let fact = if targets.len() > MANY_TARGETS { fact.without_parts() } else { fact };
        for target in targets {
            // An embedded type is also the name of its field.
            if let Some(Route(kind)) = target
                .route
                .as_ref()
                .filter(|_| self.marks.part(fact, Part::Type) == Some(target.name))
            {
                self.note("@read", kind.trim_end_matches("()"), target.name);
            }
            self.marks.set(target.name, Flag::Spent);
            // In `const {size} = file`, the new name is also that of a member.
            if target.name.kind().starts_with("shorthand_property") {
                let unknown = || Route::unknown().member(target.name.text());
                self.note("@read", &target.route.clone().unwrap_or_else(unknown).0, target.name);
            }
            match self.marks.role(target.name, Slot::Expression) {
                Some(Role::Member) => self.bind_member(node, fact, target),
                _ => self.bind_name(node, fact, target, from, is_alone),
            }
        }
    }

    /// Finds the names in a pattern.
    fn collect_targets(&self, whole: Target<'t>, targets: &mut Vec<Target<'t>>) {
        let mut waiting = vec![whole];
        while let Some(target) = waiting.pop() {
            let name = self.unwrapped(target.name);
            let fact = self.marks.fact(name, Slot::Expression);
            let Some(fact) = fact.filter(|it| matches!(it.role, Role::Pattern | Role::Members))
            else {
                let is_name = fact.map_or(name.first_child().is_none(), |fact| {
                    matches!(fact.role, Role::Identifier | Role::BareCall | Role::Member)
                });
                if is_name && !name.text().is_empty() && (fact.is_some() || name == target.name) {
                    targets.push(Target { name, ..target });
                }
                continue;
            };
            for inner in self.marks.parts(fact, Part::Name) {
                let is_member = fact.role == Role::Members && inner.first_child().is_none();
                let route = target.route.clone().filter(|_| is_member);
                let route = route.map(|route| route.member(inner.text()));
                if self.marks.fact(inner, Slot::Expression).is_some() {
                    waiting.push(Target { name: inner, value: None, route, is_declared: false });
                }
            }
        }
    }

    pub(super) fn declare_unknown(&mut self, pattern: Node<'t>) {
        let mut targets = Vec::new();
        let whole = Target { name: pattern, value: None, route: None, is_declared: false };
        self.collect_targets(whole, &mut targets);
        for target in targets {
            self.marks.set(target.name, Flag::Spent);
            self.locals.declare(target.name.text(), Binding::Unknown);
        }
    }

    fn bind_name(
        &mut self,
        node: Node<'t>,
        fact: Fact,
        target: Target<'t>,
        from: u32,
        is_alone: bool,
    ) {
        let (role, text) = (fact.role, target.name.text());
        let Some(Route(name)) = self.written(self.bare(text)) else { return };
        let naming = Naming { name, owner: None, at: target.name, extent: node };
        if role != Role::Update && !matches!(self.locals.get(text), Some(Binding::Outer)) {
            self.marks.set(target.name, Flag::Noted);
        }
        let can_define = !matches!(role, Role::Parameter | Role::Property)
            && (role != Role::Update || self.frame.level != Level::Class);
        if can_define && target.value.is_some_and(|value| self.give_name(value, &naming)) {
            // An object with methods is outlined as a class, which then extends the variable's type.
            if let (Some(value), Some(Route(kind)), true) =
                (target.value, target.route, target.is_declared)
            {
                self.declared_bases
                    .insert(self.unwrapped(value).index, kind.trim_end_matches("()").to_owned());
            }
            if matches!(role, Role::Assign | Role::Update) && self.frame.level == Level::Local {
                self.locals.assign(text, 0, Binding::Definition);
            }
            return;
        }
        if role == Role::Property {
            self.add_field(&naming, fact, target.route.as_ref());
        }
        let defines = matches!(role, Role::Variable | Role::Assign | Role::Field);
        if defines && self.frame.level != Level::Local {
            return self.add_variable(&naming, fact, target.route, is_alone);
        }
        // A parameter's default says little about the arguments that it receives.
        let binding = match target.route {
            Some(route) if target.is_declared => Binding::Declared(route),
            Some(route) if role != Role::Parameter && route != Route::unknown() => {
                Binding::Value(route)
            }
            _ => Binding::Unknown,
        };
        self.pending.push(Pending {
            from,
            depth: self.outer_frames.len(),
            role,
            name: text,
            binding,
        });
    }

    pub(super) fn declare_pending(&mut self, Pending { role, name, binding, .. }: Pending<'t>) {
        let undeclared = match role {
            Role::Update => self.locals.assign(name, 0, binding).and(None),
            Role::Assign => self.locals.assign(name, self.frame.function_locals, binding),
            _ => Some(binding),
        };
        if let Some(binding) = undeclared {
            self.locals.declare(name, binding);
        }
    }

    /// `self.name = …` makes a field, and `Type.name = function…` a method.
    fn bind_member(&mut self, node: Node<'t>, fact: Fact, target: Target<'t>) {
        let Some(route) = self.value_of(target.name) else { return };
        let Some((object, name)) = route.split() else { return };
        let owner = match (object, &self.frame.own_type) {
            ("@self", Some((own_type, _))) => own_type.clone(),
            _ if route.is_known() && !object.contains(['(', '@']) => self.inner_owner(object),
            _ => return,
        };
        let naming =
            Naming { name: name.to_owned(), owner: Some(owner), at: target.name, extent: node };
        let is_named = target.value.is_some_and(|value| self.give_name(value, &naming));
        if !is_named && object == "@self" {
            self.add_field(&naming, fact, target.route.as_ref());
        }
    }

    /// Defines a field at its first assignment, and gives it the first value that is known.
    fn add_field(&mut self, naming: &Naming<'t>, fact: Fact, route: Option<&Route>) {
        let Some((owner, within)) = self.frame.own_type.clone() else { return };
        let key = (self.output.share(&owner), self.output.share(&naming.name));
        let id = self.fields.get(&key).copied().unwrap_or_else(|| {
            let naming = Naming { owner: Some(owner), ..naming.clone() };
            let id = self.define(Kind::Variable, &naming, Some(fact));
            self.output.definition(id).within = within;
            id
        });
        self.fields.insert(key, id);
        if let Some(route) =
            route.filter(|it| it.is_known() && self.output.definition(id).value == 0)
        {
            self.output.definition(id).value = self.output.share(&route.0);
        }
    }

    fn add_variable(&mut self, naming: &Naming, fact: Fact, route: Option<Route>, is_alone: bool) {
        let route = route.filter(Route::is_known);
        let has_value = is_alone && self.marks.part(fact, Part::Value).is_some();

        let id = self.define(Kind::Variable, naming, Some(fact));
        let value = route.map_or(0, |it| self.output.share(&it.0));
        let variable = self.output.definition(id);
        variable.value = value;
        self.fields.insert((variable.owner, variable.name), id);
        if has_value && self.frame.function == 0 {
            let frame = self.open(naming.extent.after());
            (frame.within, frame.outer_locals) = (id, None);
        }
    }
}
