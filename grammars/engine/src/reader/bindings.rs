//! Turns declarations and assignments into locals, variables and fields.

use mortise_sdk::outline::DefinitionKind as Kind;

use super::definitions::Naming;
use super::locals::Binding;
use super::patterns::Target;
use super::routes::Mode;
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
    statement: Node<'t>,
}

impl<'t> Reader<'t> {
    pub(super) fn statement(&mut self, node: Node<'t>, fact: Fact) {
        match fact.role {
            Role::From => {
                self.marks.part(fact, Part::Path).into_iter().for_each(|_| self.silence(node))
            }
            Role::Keys => self.keys(node, fact),
            Role::Store => self.store(node, fact),
            Role::Narrow => self.narrow(fact),
            Role::Case => self.case(fact),
            Role::Payload => self.payload(node, fact),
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
            Role::Generic => self.type_parameter(node, fact),
            Role::Prototype => self.prototype(node, fact),
            _ => self.bind(node, fact),
        }
    }

    pub(super) fn is_global(&self, name: &str) -> bool {
        matches!(
            self.locals.get(name),
            None | Some(Binding::Definition | Binding::Outer | Binding::Current(_))
        )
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
            // The frame ends the scope of the alias's type parameters.
            if fact.role == Role::TypeAlias {
                self.open(node.after());
            }
            return;
        }
        let route = kind.and_then(|it| self.type_of(it)).or_else(|| self.value_of(value?));
        let route = route.filter(|route| route.is_known() && route.0 != naming.name);
        if route.is_some() || fact.role == Role::TypeAlias {
            let id = self.define(Kind::Variable, &naming, Some(fact));
            self.output.definition(id).value =
                route.as_ref().map_or(0, |it| self.output.share(&it.0));
            if kind.is_some() && route.is_some() {
                self.open(node.after()).header = Some(fact);
                self.own_frame(id);
            }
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
        self.implicit_calls(fact);
        let (targets, from) = self.targets(node, fact);
        let is_alone = targets.len() == 1;
        let fact = if targets.len() > MANY_TARGETS { fact.without_parts() } else { fact };
        for target in targets {
            // An embedded type is also the name of its field.
            if let Some(Route(kind)) = target
                .route
                .as_ref()
                .filter(|_| self.marks.part(fact, Part::Type) == Some(target.name))
            {
                self.note(
                    "@read",
                    kind.split(['(', '@']).next().unwrap_or_default().trim_end_matches('.'),
                    target.name,
                );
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

    /// The names that a statement binds, and the index of the node from which they are in scope.
    fn targets(&mut self, node: Node<'t>, fact: Fact) -> (Vec<Target<'t>>, u32) {
        let kind = self.marks.part(fact, Part::Type);
        let declared = match fact.role {
            Role::Receiver if self.frame.own_type.is_some() => {
                self.note_receiver();
                Some(Route::own())
            }
            // An enum's constant is of the type that is named two levels up.
            _ if self.marks.setting(fact, "type").is_some() => {
                node.ancestors().nth(1).and_then(|it| self.instance_of(it.child("name")?))
            }
            _ => kind
                .and_then(|it| self.instance_of(it))
                .map(|it| self.wrapped(it, fact, Mode::Value)),
        };
        let [names, values] =
            [Part::Name, Part::Value].map(|it| Vec::from_iter(self.marks.parts(fact, it)));
        let is_parameter = matches!(fact.role, Role::Parameter | Role::Property)
            || (fact.role == Role::Receiver && self.frame.own_type.is_none());
        if is_parameter && names.is_empty() {
            self.add_parameter(node, None, declared.as_ref());
        }
        // In `a, b := f()`, one value has a result for each name.
        let shared = values.first().filter(|_| {
            values.len() == 1
                && names.len() > 1
                && self.marks.setting(fact, "values") == Some("several")
        });
        let (mut targets, from) = (Vec::new(), values.last().map_or(node.index, |it| it.after()));
        for (position, &name) in names.iter().enumerate() {
            let value = values.get(position).copied().filter(|_| shared.is_none());
            let given = |reader: &Self| match shared {
                Some(all) => Some(reader.value_of(*all)?.step("@result", &position.to_string())),
                None => Some(reader.stepped(reader.value_of(value?)?, fact)),
            };
            // In `Vec<_>`, the value says more than the type.
            let is_partial = kind.is_some_and(|it| it.text().contains("<_"));
            let route = declared
                .clone()
                .filter(|_| !is_partial)
                .or_else(|| given(self))
                .or(declared.clone());
            value.into_iter().for_each(|it| self.expect(it, |_| declared.clone()));
            let (first, value) = (targets.len(), value.filter(|_| self.step_of(fact).is_none()));
            let mut whole = Target { name, value, route, is_declared: declared.is_some() };
            if is_parameter {
                let mut own = Vec::new();
                self.collect_targets(whole.clone(), &mut own);
                let only =
                    own.pop().filter(|it| own.is_empty() && it.is_declared == whole.is_declared);
                let kind = only
                    .as_ref()
                    .map_or(declared.clone(), |it| it.route.clone().filter(|_| it.is_declared));
                let argument =
                    self.add_parameter(node, Some(only.map_or(name, |it| it.name)), kind.as_ref());
                if !whole.is_declared {
                    whole.route = self
                        .either(argument.clone().into_iter().chain(whole.route))
                        .filter(|_| argument.is_some());
                }
                self.collect_targets(whole, &mut targets);
                self.arguments.extend(
                    targets[first..].iter().zip(argument).map(|(it, route)| (it.name.index, route)),
                );
            } else {
                self.collect_targets(whole, &mut targets);
            }
        }
        (targets, from)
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
            if let (Some(value), Some(kind), true) =
                (target.value, target.route, target.is_declared)
            {
                self.declared_bases
                    .insert(self.unwrapped(value).index, kind.type_text().to_owned());
            }
            if matches!(role, Role::Assign | Role::Update)
                && self.frame.level == Level::Local
                && let Some(local) = self.locals.find(text)
            {
                self.assign(local, text, Binding::Definition, node);
            }
            return;
        }
        if role == Role::Property {
            self.add_field(&naming, fact, &target);
        }
        let defines = matches!(role, Role::Variable | Role::Assign | Role::Field);
        // Code at the top of a file sees the value that was assigned last.
        let is_again =
            self.frame.level == Level::Module && (role == Role::Assign || role == Role::Update);
        let key = (self.output.share(&self.frame.owner), self.output.share(&naming.name));
        if is_again && self.fields.contains_key(&key) {
            let binding = Binding::Current(
                target.route.clone().filter(|_| !super::assignments::is_in_branch(node)),
            );
            self.pending.push(Pending {
                from,
                depth: self.outer_frames.len(),
                role: Role::Local,
                name: text,
                binding,
                statement: node,
            });
        }
        if defines && self.frame.level != Level::Local {
            return self.add_variable(&naming, fact, target, is_alone);
        }
        let is_outer = matches!(self.locals.get(text), Some(Binding::Outer))
            || (role == Role::Update
                && matches!(self.locals.get(text), None | Some(Binding::Current(_))));
        if is_outer && !is_again && matches!(self.locals.get(text), Some(Binding::Current(_))) {
            self.locals.set(text, Binding::Current(None));
        }
        if let (true, Some(id), Some(route)) =
            (is_outer, is_outer.then(|| self.variable_at(target.name)).flatten(), &target.route)
        {
            return self.add_value(id, route);
        }
        let argument = self.arguments.remove(&target.name.index);
        // C++ chooses between two methods by whether their object is constant.
        let is_const =
            node.children().take(4).any(|it| it.kind() == "type_qualifier" && it.text() == "const");
        let binding = match target.route.map(|it| if is_const { it.step("@const", "") } else { it })
        {
            // A function's type does not say which function it is.
            Some(route) if target.is_declared && route.0.starts_with("@signature") => {
                Binding::Declared(
                    self.either([route.clone()].into_iter().chain(argument)).unwrap_or(route),
                    None,
                )
            }
            Some(route) if target.is_declared => Binding::Declared(route, argument),
            Some(route) if route != Route::unknown() => Binding::Value(route),
            _ => Binding::Unknown,
        };
        self.pending.push(Pending {
            from,
            depth: self.outer_frames.len(),
            role,
            name: text,
            binding,
            statement: node,
        });
    }

    pub(super) fn declare_pending(
        &mut self,
        Pending { role, name, binding, statement, .. }: Pending<'t>,
    ) {
        match (role, self.locals.find(name)) {
            (Role::Update, Some(local)) => self.assign(local, name, binding, statement),
            (Role::Update, None) => {}
            (Role::Assign, Some(local)) if local >= self.frame.function_locals => {
                self.assign(local, name, binding, statement)
            }
            _ => self.locals.declare(name, binding),
        }
    }

    /// `self.name = …` makes a field, and `Type.name = function…` a method.
    fn bind_member(&mut self, node: Node<'t>, fact: Fact, target: Target<'t>) {
        let Some(route) = self.value_of(target.name) else { return };
        let Some((object, name)) = route.split() else { return };
        let owner = match (object, &self.frame.own_type) {
            ("@self", Some((own_type, _))) => own_type.clone(),
            _ if route.is_known() && !object.contains(['(', '@', '#']) => self.inner_owner(object),
            // In `child.parent = self`, the other object is most likely of this class too.
            (_, Some((own_type, _))) if target.route == Some(Route::own()) => {
                let field = self
                    .fields
                    .get(&(self.output.share(own_type), self.output.share(name)))
                    .copied();
                return field.into_iter().for_each(|it| self.add_value(it, &Route::own()));
            }
            _ => return,
        };
        let naming =
            Naming { name: name.to_owned(), owner: Some(owner), at: target.name, extent: node };
        let is_named = target.value.is_some_and(|value| self.give_name(value, &naming));
        if !is_named && object == "@self" {
            self.add_field(&naming, fact, &target);
        }
    }

    /// Defines a field at its first assignment, and adds to the values that it may hold.
    fn add_field(&mut self, naming: &Naming<'t>, fact: Fact, target: &Target) {
        let Some((owner, within)) = self.frame.own_type.clone() else { return };
        let key = (self.output.share(&owner), self.output.share(&naming.name));
        let id = self.fields.get(&key).copied().unwrap_or_else(|| {
            let naming = Naming { owner: Some(owner), ..naming.clone() };
            let id = self.define(Kind::Variable, &naming, Some(fact));
            self.output.definition(id).within = within;
            self.values.insert(id, Vec::new());
            id
        });
        self.fields.insert(key, id);
        match target.route.as_ref().filter(|it| it.is_known()) {
            Some(route) if target.is_declared => {
                self.values.remove(&id);
                self.output.definition(id).value = self.output.share(&route.0);
            }
            Some(route) => self.add_value(id, route),
            None => {}
        }
    }

    fn add_variable(&mut self, naming: &Naming, fact: Fact, target: Target, is_alone: bool) {
        let route = target.route.filter(Route::is_known);
        let has_value = is_alone && self.marks.part(fact, Part::Value).is_some();

        let id = self.define(Kind::Variable, naming, Some(fact));
        let value = route.as_ref().map_or(0, |it| self.output.share(&it.0));
        if !target.is_declared {
            self.values.insert(id, Vec::from_iter(route));
        }
        let variable = self.output.definition(id);
        variable.value = value;
        self.fields.insert((variable.owner, variable.name), id);
        if has_value && self.frame.function == 0 {
            let frame = self.open(naming.extent.after());
            (frame.within, frame.outer_locals) = (id, None);
        }
    }
}
