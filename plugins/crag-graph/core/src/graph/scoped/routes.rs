//! Evaluates a route, such as `@self.pool.get()`, to its possible values.

use super::{Enclosing, Id, Resolver, Subquery, Value, gather, or_else};
use crate::index::scope::{DEFAULT, Role};
use crate::languages::{joined, last_part};

/// Methods that return their receiver or what it wraps. Grammars drop the wrapper from a type.
const PASS_THROUGH: [&str; 26] = [
    "as_deref",
    "as_deref_mut",
    "as_mut",
    "as_ref",
    "borrow",
    "borrow_mut",
    "clone",
    "cloned",
    "context",
    "copied",
    "copy",
    "default",
    "expect",
    "from",
    "get_mut",
    "lock",
    "map_err",
    "new",
    "ok",
    "ok_or",
    "ok_or_else",
    "take",
    "to_owned",
    "unwrap",
    "unwrap_or_default",
    "with_context",
];

/// Top types, which give no information about their instances.
const ANY_TYPE: [&str; 3] = ["Any", "AnyObject", "Object"];

impl Resolver<'_> {
    pub(super) fn follow(self, site: Enclosing, route: &str) -> Vec<Value> {
        if self.is_naming {
            return self.for_values().follow(site, route);
        }
        let mut values = Vec::new();
        for (place, part) in route.split('.').enumerate() {
            let name = part.trim_end_matches("()");
            let calls = if name == "@self" { 0 } else { (part.len() - name.len()) / 2 };
            values = match place {
                0 => self.start(site, name),
                _ => gather(&values, |value| self.step(value, name, calls > 0)),
            };
            values = gather(values, |value| self.read(value));
            for _ in 0..calls {
                values = gather(&values, |value| self.result_of(value));
            }
        }
        values
    }

    pub(super) fn start(self, site: Enclosing, name: &str) -> Vec<Value> {
        let found = match name {
            "" | "?" => Vec::new(),
            "@self" => self.own_instance(site),
            "@super" => self.own_classes(site).into_iter().map(Value::Super).collect(),
            _ => or_else(self.bare(site, name), || vec![self.undefined(site.file, name)]),
        };
        or_else(found, || vec![Value::Unknown])
    }

    /// Looks up a member, and returns a placeholder if the tree does not define it.
    pub(super) fn step(self, of: &Value, name: &str, is_called: bool) -> Vec<Value> {
        let passes = is_called && PASS_THROUGH.contains(&name);
        let missing = || match of {
            Value::Type(_) | Value::Instance(_) | Value::Foreign(..) if passes => of.clone(),
            Value::Global(_, path) | Value::Outside(_, path) if passes && is_type_name(path) => {
                of.clone()
            }
            // A variant of an enum.
            Value::Type(class) if is_type_name(name) => Value::Instance(*class),
            Value::Global(language, path) => Value::Global(*language, joined(path, name).into()),
            Value::Outside(language, path) => Value::Outside(*language, joined(path, name).into()),
            _ => Value::Unknown,
        };
        or_else(self.member(of, name), || vec![missing()])
    }

    /// Looks up a member. The result is empty if the tree does not define it.
    pub(super) fn member(self, of: &Value, name: &str) -> Vec<Value> {
        if matches!(of, Value::Unknown | Value::Outside(..)) {
            return Vec::new();
        }
        self.memoized(Subquery::Member(of.clone(), name.into()), || match of {
            Value::Type(class) => self.values_of(self.inherited(*class, 0, name)),
            Value::Super(class) => self.values_of(self.inherited(*class, 1, name)),
            Value::Instance(class) => self.values_of(self.dispatched(*class, name)),
            Value::Module(ecosystem, stem) => self.module_member(*ecosystem, stem, name),
            Value::Local(file, owner) => self.local_member(*file, owner, name),
            Value::Global(language, owner) => self.global_member(*language, owner, name),
            Value::Foreign(language, path) => self.values_of(self.added_to(*language, path, name)),
            // A constructor function, with methods on its prototype.
            Value::Function(function) => self.member(&self.as_owner(*function), name),
            Value::Outside(..) | Value::Variable(_) | Value::Unknown => Vec::new(),
        })
    }

    pub(super) fn values_of(self, definitions: Vec<Id>) -> Vec<Value> {
        gather(definitions, |id| match self.symbols(id.file).detail(id).role {
            Role::Function | Role::Constructor | Role::Getter => vec![Value::Function(id)],
            Role::Class => vec![Value::Type(id)],
            Role::Variable | Role::Datum if self.is_naming => self.as_definition(id),
            Role::Variable => {
                gather(self.own_members(id).into_iter().chain(self.value_of(id)), |it| vec![it])
            }
            Role::Extension | Role::Datum | Role::Other => Vec::new(),
        })
    }

    /// The functions that are defined on a variable or a function, as in Lua and JavaScript.
    fn own_members(self, id: Id) -> Option<Value> {
        let owner = self.as_owner(id);
        matches!(&owner, Value::Local(file, path) if self.symbols(*file).has_owner(path))
            .then_some(owner)
    }

    fn as_owner(self, id: Id) -> Value {
        let symbols = self.symbols(id.file);
        Value::Local(id.file, joined(&symbols.owner(id), &symbols.name(id)).into())
    }

    /// What a variable holds, or a function returns.
    fn value_of(self, id: Id) -> Vec<Value> {
        self.memoized(Subquery::ValueOf(id), || self.follow(id, &self.symbols(id.file).route(id)))
    }

    pub(super) fn is_getter(self, function: Id) -> bool {
        self.symbols(function.file).detail(function).role == Role::Getter
    }

    fn read(self, value: Value) -> Vec<Value> {
        match value {
            Value::Function(function) if self.is_getter(function) => self.value_of(function),
            value => vec![value],
        }
    }

    fn result_of(self, callee: &Value) -> Vec<Value> {
        let found = match callee {
            Value::Function(id) if self.symbols(id.file).detail(*id).role == Role::Constructor => {
                self.own_instance(*id)
            }
            Value::Function(id) => {
                self.own_members(*id).map_or_else(|| self.value_of(*id), |it| vec![it])
            }
            Value::Type(class) => vec![Value::Instance(*class)],
            Value::Module(..) => self
                .memoized(Subquery::Member(callee.clone(), "()".into()), || {
                    gather(&self.member(callee, DEFAULT), |default| self.result_of(default))
                }),

            Value::Global(language, path) | Value::Outside(language, path) => {
                let is_type = is_type_name(path) || path.starts_with("std.");
                let says_nothing = path.len() == 1 || ANY_TYPE.contains(&last_part(path));
                Vec::from_iter(
                    (is_type && !says_nothing).then(|| Value::Foreign(*language, path.clone())),
                )
            }
            // A type alias is written as an instance, and then called.
            other => vec![other.clone()],
        };
        or_else(found, || vec![Value::Unknown])
    }
}

pub fn is_type_name(path: &str) -> bool {
    last_part(path).starts_with(char::is_uppercase)
}
