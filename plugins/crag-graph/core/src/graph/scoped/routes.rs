//! Evaluates a route, such as `@self.pool.get()`, to its possible values.

use super::calls::Call;
use super::value::{no_arguments, replaced};
use super::{Enclosing, Id, Resolver, Subquery, Value, gather, or_else, prefer};
use crate::index::route::{self, NEW, Step, VALUE};
use crate::index::scope::{DEFAULT, Role};
use crate::languages::{joined, last_part, tag};

/// Top types, which give no information about their instances.
const ANY_TYPE: [&str; 9] =
    ["Any", "AnyObject", "Object", "any", "dynamic", "id", "mixed", "object", "unknown"];

impl Resolver<'_> {
    pub(super) fn follow(self, site: Enclosing, route: &str) -> Vec<Value> {
        if self.is_naming {
            return self.for_values().follow(site, route);
        }
        let steps: Vec<Step> = route::steps(route).collect();
        let (values, rest) = match steps[..] {
            [Step::Name(name), Step::Call(arguments), ref rest @ ..]
                if name.starts_with('@') && !matches!(name, "@self" | "@super") =>
            {
                (self.special(site, name, arguments), rest)
            }
            [Step::Name(name), ref rest @ ..] => match (route::link(name), Call::at(site, rest)) {
                (Some(_), _) => (self.linked(site, name), rest),
                (None, Some((call, rest))) if name != "@self" => {
                    (self.call_bare(name, &call), rest)
                }
                _ => {
                    let values = self.read(self.start(site, name));
                    match rest {
                        [Step::Name(next), ..] => (self.as_scope(site, name, next, values), rest),
                        _ => (values, rest),
                    }
                }
            },
            _ => return vec![Value::Unknown],
        };
        self.follow_from(site, values, rest)
    }

    pub(super) fn follow_from(
        self,
        site: Enclosing,
        mut values: Vec<Value>,
        mut steps: &[Step],
    ) -> Vec<Value> {
        loop {
            if let Some((call, rest)) = Call::at(site, steps) {
                (values, steps) = (self.call_values(&values, None, &call), rest);
                continue;
            }
            (values, steps) = match *steps {
                [] => return or_else(values, || vec![Value::Unknown]),
                [Step::Call(_), ref rest @ ..] => (self.instances(&values, site, ""), rest),
                [Step::Name("@of"), Step::Call(types), ref rest @ ..] => (
                    self.instances(&values, site, types),
                    rest.strip_prefix(&[Step::Call(NEW)]).unwrap_or(rest),
                ),
                [Step::Name(name), Step::Call(key), ref rest @ ..]
                    if name.starts_with('@') && name != VALUE =>
                {
                    (self.part_of(site, &values, name, key), rest)
                }
                [Step::Name(name), ref rest @ ..] => {
                    let receivers = self.concrete(values);
                    match Call::at(site, rest) {
                        Some((call, rest)) => {
                            (gather(&receivers, |it| self.call_member(it, name, &call)), rest)
                        }
                        None => {
                            let mut members =
                                self.read(gather(&receivers, |it| self.step(it, name)));
                            // A field and a method may share a name, and this is no call.
                            if [tag("rust"), tag("java")]
                                .contains(&self.symbols(site.file).language)
                            {
                                super::prefer(&mut members, |it| !matches!(it, Value::Function(_)));
                            }
                            (members, rest)
                        }
                    }
                }
            };
        }
    }

    /// The values of the route that a link such as `#4` names.
    pub(super) fn linked(self, site: Enclosing, link: &str) -> Vec<Value> {
        let Some(index) = route::link(link) else { return vec![Value::Unknown] };
        let this = self.for_values();
        this.memoized(Subquery::Route(site, index), || {
            this.follow(site, &self.symbols(site.file).linked(index))
        })
    }

    /// The starts that the contract names.
    fn special(self, site: Enclosing, name: &str, arguments: &str) -> Vec<Value> {
        let (first, second) = arguments.split_once(',').unwrap_or((arguments, ""));
        let last = self.symbols(site.file).scope().details.len() as u32;
        let definition = || Id {
            file: site.file,
            index: first
                .parse::<u32>()
                .ok()
                .and_then(|it| it.checked_sub(1))
                .map_or(last, |it| it.min(last)),
        };
        let links = || route::entries(arguments).map(|(_, link)| self.linked(site, link));
        match name {
            "@either" => gather(links(), |values| values),
            "@signature" => vec![Value::Signature(no_arguments()).with_arguments(links())],
            "@closure" => vec![Value::Closure(site, first.into(), second.parse().unwrap_or(0))],
            "@generic" => vec![Value::Generic(first.into(), site, second.into())],
            "@argument" => vec![Value::Argument(definition(), second.parse().unwrap_or(0))],
            "@defined" => self.values_of(vec![definition()]),
            "@in" => self.linked(definition(), second),
            "@part" => self.payload(site, first, second),
            _ => vec![Value::Unknown],
        }
    }

    /// In C++'s `A::b`, a variable or a function that is called `A` does not hide the namespace.
    pub(super) fn as_scope(
        self,
        site: Enclosing,
        name: &str,
        member: &str,
        values: Vec<Value>,
    ) -> Vec<Value> {
        let language = self.symbols(site.file).language;
        let is_scope = |it: &Value| matches!(it, Value::Type(_) | Value::Global(..));
        let is_hidden = language == tag("cpp")
            && is_type_name(name)
            && !name.contains(['.', '('])
            && !values.iter().any(is_scope);
        let namespace = Value::Global(language, name.into());
        if is_hidden
            && values.iter().all(|it| self.member(it, member).is_empty())
            && !self.member(&namespace, member).is_empty()
        {
            vec![namespace]
        } else {
            values
        }
    }

    pub(super) fn start(self, site: Enclosing, name: &str) -> Vec<Value> {
        let found = match name {
            "" | "?" => Vec::new(),
            "@self" => self.own_instance(site),
            route::GLOBAL => vec![Value::Global(self.symbols(site.file).language, "".into())],
            "@super" => self.own_classes(site).into_iter().map(Value::Super).collect(),
            _ => or_else(self.bare(site, name), || vec![self.undefined(site.file, name)]),
        };
        or_else(found, || vec![Value::Unknown])
    }

    /// Puts in what a parameter is passed, the bound of a type parameter, and what an alias is.
    /// If only some of the values are known, the last one is unknown.
    pub(super) fn concrete(self, values: Vec<Value>) -> Vec<Value> {
        let is_vague =
            |it: &Value| matches!(it, Value::Argument(..) | Value::Generic(..) | Value::Alias(_));
        if !values.iter().any(is_vague) {
            return values;
        }
        let mut is_partial = false;
        let mut found = gather(values, |value| match value {
            Value::Argument(function, position) => {
                let passed = self.passed_to(function, position);
                is_partial |= passed.contains(&Value::Unknown);
                passed
            }
            Value::Generic(..) => self.bound_of(&value),
            Value::Alias(alias) => self.value_of(alias),
            value => vec![value],
        });
        found.retain(|it| !is_vague(it) && *it != Value::Unknown);
        found.extend((is_partial || found.is_empty()).then_some(Value::Unknown));
        found
    }

    /// Looks up a member, and returns a placeholder if the tree does not define it.
    pub(super) fn step(self, of: &Value, name: &str) -> Vec<Value> {
        or_else(self.member(of, name), || match of {
            // A variant of an enum.
            Value::Type(class)
                if self.symbols(class.file).signature_has(*class, "enum")
                    || self.symbols(class.file).route(*class).contains("Enum") =>
            {
                vec![Value::instance(*class)]
            }
            // A type of which only the name is known, such as a plain enum of C++.
            Value::Type(class)
                if is_type_name(name) && self.symbols(class.file).language == tag("cpp") =>
            {
                vec![Value::Outside(tag("cpp"), name.into())]
            }
            Value::Global(language, path) => {
                vec![Value::Global(*language, joined(path, name).into())]
            }
            Value::Outside(language, path) => {
                vec![Value::Outside(*language, joined(path, name).into())]
            }
            _ => self.undeclared_field(of, name),
        })
    }

    /// Looks up a member. The result is empty if the tree does not define it.
    pub(super) fn member(self, of: &Value, name: &str) -> Vec<Value> {
        if matches!(of, Value::Unknown | Value::External) {
            return Vec::new();
        }
        self.memoized(Subquery::Member(of.clone(), name.into()), || match of {
            Value::Type(class) => {
                gather(self.on_side(self.inherited(*class, 0, name), true), |id| {
                    let values = self.values_of(vec![id]);
                    let is_inherited = self.detail(id).role == Role::Variable
                        && !self.class_of(id).contains(class);
                    if is_inherited {
                        self.as_member_of(&Value::instance(*class), id, values)
                    } else {
                        values
                    }
                })
            }
            Value::Super(class) => self.values_of(self.inherited(*class, 1, name)),
            Value::Instance(class, _) => {
                let found = gather(self.on_side(self.dispatched(*class, name), false), |id| {
                    self.as_member_of(of, id, self.values_of(vec![id]))
                });
                or_else(found, || gather(&self.dereferenced(of, name), |it| self.member(it, name)))
            }
            Value::Module(ecosystem, stem) => self.module_member(*ecosystem, stem, name),
            Value::Local(file, owner) => self.local_member(*file, owner, name),
            Value::Global(language, owner) => self.global_member(*language, owner, name),
            Value::Outside(language, path) if *language == tag("rust") => {
                self.values_of(self.added_to(*language, path, name))
            }
            Value::Foreign(language, path, _) => {
                self.values_of(self.added_to(*language, path, name))
            }
            // A constructor function, with methods on its prototype.
            Value::Function(function) => self.member(&self.as_owner(*function), name),
            Value::Literal(..) => self.property(of, name),
            Value::Alias(alias) => gather(&self.value_of(*alias), |it| self.member(it, name)),
            _ => Vec::new(),
        })
    }

    /// In JavaScript, a class and its instances may each have a member of one name.
    pub(super) fn on_side(self, mut members: Vec<Id>, is_static: bool) -> Vec<Id> {
        if members.len() > 1 && self.symbols(members[0].file).language == tag("javascript") {
            prefer(&mut members, |&id| {
                self.symbols(id.file).signature_has(id, "static") == is_static
            });
        }
        members
    }

    pub(super) fn values_of(self, definitions: Vec<Id>) -> Vec<Value> {
        gather(definitions, |id| match self.detail(id).role {
            Role::Function | Role::Constructor | Role::Getter => vec![Value::Function(id)],
            Role::Class => vec![Value::Type(id)],
            Role::Variable | Role::Datum if self.is_naming => self.as_definition(id),
            Role::Variable if self.symbols(id.file).generics(id).next().is_some() => {
                vec![Value::Alias(id)]
            }
            Role::Variable => {
                gather(self.own_members(id).into_iter().chain(self.value_of(id)), |it| vec![it])
            }
            Role::Extension | Role::Datum | Role::Other => Vec::new(),
        })
    }

    /// The functions that are defined on a variable or a function, as in Lua and JavaScript.
    pub(super) fn own_members(self, id: Id) -> Option<Value> {
        let owner = self.as_owner(id);
        matches!(&owner, Value::Local(file, path) if self.symbols(*file).has_owner(path))
            .then_some(owner)
    }

    fn as_owner(self, id: Id) -> Value {
        let symbols = self.symbols(id.file);
        Value::Local(id.file, joined(&symbols.owner(id), &symbols.name(id)).into())
    }

    /// What a variable holds, or a function returns.
    pub(super) fn value_of(self, id: Id) -> Vec<Value> {
        let this = self.for_values();
        this.memoized(Subquery::ValueOf(id), || {
            let symbols = self.symbols(id.file);
            match last_part(route::head(&symbols.route(id))) {
                "TypeVar" => vec![Value::Generic(symbols.name(id).into(), id, "".into())],
                _ => this.follow(id, &symbols.route(id)),
            }
        })
    }

    pub(super) fn is_getter(self, function: Id) -> bool {
        self.detail(function).role == Role::Getter
    }

    pub(super) fn read(self, values: Vec<Value>) -> Vec<Value> {
        gather(values, |value| match value {
            Value::Function(function) if self.is_getter(function) => self.value_of(function),
            value => vec![value],
        })
    }

    /// The instances of some types, given the links to their type arguments.
    pub(super) fn instances(self, types: &[Value], site: Enclosing, links: &str) -> Vec<Value> {
        let arguments = || route::entries(links).map(|(_, link)| self.linked(site, link));
        gather(types, |kind| match kind {
            Value::Type(class) => vec![Value::instance(*class).with_arguments(arguments())],
            Value::Alias(alias) => {
                let symbols = self.symbols(alias.file);
                let bindings: Vec<_> = symbols
                    .generics(*alias)
                    .zip(arguments().chain(std::iter::repeat(vec![Value::Unknown])))
                    .collect();
                replaced(&self.value_of(*alias), &|it| match it {
                    Value::Generic(name, ..) => {
                        bindings.iter().find(|it| *it.0 == **name).map(|it| it.1.clone())
                    }
                    _ => None,
                })
                .iter()
                .flat_map(|it| self.instances(std::slice::from_ref(it), site, ""))
                .collect()
            }
            Value::Global(language, path) | Value::Outside(language, path) => {
                // Where arguments choose an overload, a top type is one like any other.
                let is_typed =
                    self.symbols(site.file).conventions.inherits_overloads && &**path != "dynamic";
                let says_nothing =
                    path.len() == 1 || (!is_typed && ANY_TYPE.contains(&last_part(path)));
                let instance = Value::Foreign(*language, path.clone(), no_arguments())
                    .with_arguments(arguments());
                vec![if says_nothing {
                    Value::Unknown
                } else {
                    super::library::normalized(instance)
                }]
            }
            Value::Function(function) => {
                vec![self.own_members(*function).unwrap_or(Value::Unknown)]
            }
            Value::Module(..) => {
                let mut defaults = self.member(kind, DEFAULT);
                defaults.retain(|it| !matches!(it, Value::Module(..)));
                self.instances(&defaults, site, links)
            }
            // What a library calls a type, such as Python's `NewType`, may stand for one of the tree's.
            Value::External => vec![Value::Unknown],
            // An alias of a generic type is an instance already.
            other if !links.is_empty() && other.arguments().is_empty() => {
                vec![other.with_arguments(arguments())]
            }
            other => vec![other.clone()],
        })
    }
}

pub fn is_type_name(path: &str) -> bool {
    last_part(path).starts_with(char::is_uppercase)
}
