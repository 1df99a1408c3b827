//! Type parameters: what they stand for in an instance, and in a call.

use super::calls::Call;
use super::library::{Family, family};
use super::value::replaced;
use super::{Id, Name, Resolver, Value, gather, or_else};
use crate::index::route;
use crate::index::scope::Role;

/// How far bounds and base classes are followed.
const MAX_DEPTH: u32 = 8;

#[derive(Default)]
pub struct Bindings(Vec<(Name, Vec<Value>)>);

impl Bindings {
    pub fn get(&self, name: &str) -> Option<Vec<Value>> {
        self.0.iter().find(|it| *it.0 == *name).map(|it| it.1.clone())
    }

    /// The first value that is known stays.
    fn add(&mut self, name: &str, values: &[Value]) {
        if values.iter().any(|it| *it != Value::Unknown) && self.get(name).is_none() {
            self.0.push((name.into(), values.to_vec()));
        }
    }

    fn apply(&self, values: &[Value]) -> Vec<Value> {
        replaced(values, &|it| {
            if let Value::Generic(name, ..) = it { self.get(name) } else { None }
        })
    }
}

impl Resolver<'_> {
    pub(super) fn bound_of(self, generic: &Value) -> Vec<Value> {
        let Value::Generic(name, site, bound) = generic else { return Vec::new() };
        let mut found = self.linked(*site, bound);
        found.retain(|it| !matches!(it, Value::Generic(other, ..) if other == name));
        or_else(found, || vec![Value::Unknown])
    }

    fn own_bindings(self, instance: &Value) -> Bindings {
        let mut bindings = Bindings::default();
        if let Value::Instance(class, arguments) = instance {
            self.symbols(class.file)
                .generics(*class)
                .zip(arguments.iter())
                .for_each(|(name, it)| bindings.add(&name, it));
        }
        bindings
    }

    /// The direct bases of an instance's class, as instances with their type arguments.
    fn base_instances(self, instance: &Value) -> Vec<Value> {
        let Value::Instance(class, _) = instance else { return Vec::new() };
        self.own_bindings(instance).apply(&self.bases(*class))
    }

    /// An instance as one of a class that it derives from.
    fn viewed_as(self, instance: &Value, class: Id, depth: u32) -> Option<Value> {
        match instance {
            Value::Instance(own, _) if *own == class => Some(instance.clone()),
            Value::Instance(own, _) if depth < MAX_DEPTH && self.derives_from(*own, class) => self
                .base_instances(instance)
                .iter()
                .find_map(|it| self.viewed_as(it, class, depth + 1)),
            _ => None,
        }
    }

    /// The types from outside the tree that an instance's class derives from, or is defined as.
    pub(super) fn outside_bases(self, instance: &Value) -> Vec<Value> {
        let Value::Instance(class, _) = instance else { return Vec::new() };
        let ancestors =
            self.ancestor_classes(*class).into_iter().filter(|_| self.has_outside_base(*class));
        let mut found = gather(ancestors.filter_map(|it| self.viewed_as(instance, it, 0)), |it| {
            self.base_instances(&it)
        });
        found.retain(|it| matches!(it, Value::Foreign(..) | Value::Signature(_)));
        found
    }

    /// What the type parameters around a member stand for in a receiver.
    fn receiver_bindings(self, receiver: &Value, member: Id) -> Bindings {
        let view = match receiver {
            Value::Instance(..) => {
                self.class_of(member).into_iter().find_map(|it| self.viewed_as(receiver, it, 0))
            }
            Value::Foreign(..) => Some(receiver.clone()),
            _ => None,
        };
        let Some(view) = view else { return Bindings::default() };
        let (symbols, mut bindings) = (self.symbols(member.file), Bindings::default());
        // Rust's `impl<T>` has names of its own.
        if let Some(extension) =
            symbols.class_around(member).filter(|&it| symbols.detail(it).role == Role::Extension)
        {
            symbols
                .generics(extension)
                .zip(view.arguments())
                .for_each(|(name, it)| bindings.add(&name, it));
        }
        bindings.0.extend(self.own_bindings(&view).0);
        bindings
    }

    /// Puts a receiver's type arguments into the values of one of its members.
    pub(super) fn as_member_of(
        self,
        receiver: &Value,
        member: Id,
        values: Vec<Value>,
    ) -> Vec<Value> {
        let is_generic = values.iter().any(|it| it.has(&|it| matches!(it, Value::Generic(..))));
        if is_generic { self.receiver_bindings(receiver, member).apply(&values) } else { values }
    }

    /// What the type parameters stand for in a call, by its receiver and its arguments.
    pub(super) fn bindings(self, function: Id, receiver: Option<&Value>, call: &Call) -> Bindings {
        let mut bindings =
            receiver.map(|it| self.receiver_bindings(it, function)).unwrap_or_default();
        for (name, (_, link)) in
            self.symbols(function.file).generics(function).zip(route::entries(call.types))
        {
            bindings.add(&name, &self.linked(call.site, link));
        }
        let parameters = self.parameters(function);
        for passed in self.passed(function, &parameters, receiver, call) {
            let declared = parameters
                .get(passed.parameter)
                .map_or(Vec::new(), |it| self.declared_type(function, it));
            if !declared.iter().any(Value::is_open) || call.expects == Some(passed.position) {
                continue;
            }
            let mut actual = self.linked(call.site, passed.link);
            // A later closure's parameters may depend on this one's, so its result cannot be used yet.
            actual.retain(|it| {
                !matches!(it, Value::Closure(..))
                    || call.expects.is_none_or(|it| passed.position < it)
            });
            declared.iter().for_each(|it| self.unify(it, &actual, call, &mut bindings, 0));
        }
        bindings
    }

    fn unify(
        self,
        declared: &Value,
        actual: &[Value],
        call: &Call,
        bindings: &mut Bindings,
        depth: u32,
    ) {
        if depth > MAX_DEPTH || !declared.is_open() || actual.is_empty() {
            return;
        }
        let inside = |declared: &[Value], actual: &[Value], bindings: &mut Bindings| {
            declared.iter().for_each(|it| self.unify(it, actual, call, bindings, depth + 1));
        };
        let pairwise = |other: &Value, bindings: &mut Bindings| {
            declared
                .arguments()
                .iter()
                .zip(other.arguments())
                .for_each(|(a, b)| inside(a, b, bindings));
        };
        let first = declared.argument(0);
        let parts = match (declared, family(declared)) {
            (Value::Generic(name, ..), _) if bindings.get(name).is_none() => {
                bindings.add(name, actual);
                return self
                    .bound_of(declared)
                    .iter()
                    .for_each(|it| self.unify(it, actual, call, bindings, depth + 1));
            }
            (Value::Instance(class, _), _) => {
                return actual
                    .iter()
                    .filter_map(|it| self.viewed_as(it, *class, 0))
                    .for_each(|it| pairwise(&it, bindings));
            }
            (Value::Signature(_), _) => {
                actual
                    .iter()
                    .filter(|it| matches!(it, Value::Signature(_)))
                    .for_each(|it| pairwise(it, bindings));
                self.call_values(actual, None, &Call::new(call.site, "*="))
            }
            (_, Some(Family::Sequence)) => self.elements(actual),
            (_, Some(Family::Optional | Family::Pointer)) => gather(actual, |it| self.inner(it)),
            // Java passes a class to get an instance of it.
            (Value::Foreign(_, name, _), None) if matches!(&**name, "Class" | "KClass") => {
                self.instances(actual, call.site, "")
            }
            _ => {
                return actual
                    .iter()
                    .filter(|it| matches!(it, Value::Foreign(..)))
                    .for_each(|it| pairwise(it, bindings));
            }
        };
        first.iter().for_each(|it| self.unify(it, &parts, call, bindings, depth + 1));
    }
}
