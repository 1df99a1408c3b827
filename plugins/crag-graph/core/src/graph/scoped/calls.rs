//! What a call returns, and which types it expects of its arguments.

use super::routes::is_type_name;
use super::value::replaced;
use super::{Enclosing, Id, Resolver, Subquery, Value, gather, or_else};
use crate::index::route::{self, NEW, Step};
use crate::index::scope::{DEFAULT, Role};
use crate::word_list;

/// Methods that return their receiver or what it wraps. Grammars drop such a wrapper from a type.
const PASS_THROUGH: &str = "alloc as_deref as_deref_mut as_mut as_ref autorelease borrow borrow_mut clone cloned copied copy default deref \
    deref_mut dup expect from get_mut init into_inner into_owned lock new read to_owned try_borrow try_borrow_mut unwrap write";
/// The method that runs when an instance is called.
pub const CALL_METHODS: [&str; 4] = ["__call__", "__invoke", "invoke", "operator()"];

/// One call in a route.
#[derive(Clone, Copy)]
pub struct Call<'r> {
    pub site: Enclosing,
    pub arguments: &'r str,
    /// The links to the type arguments that are written.
    pub types: &'r str,
    /// If this is set, the question is not what the call returns, but the type of this argument.
    pub expects: Option<usize>,
    /// The route to the receiver, where that is at hand.
    pub receiver: &'r str,
}

impl<'r> Call<'r> {
    pub fn new(site: Enclosing, arguments: &'r str) -> Self {
        Self { site, arguments, types: "", expects: None, receiver: "" }
    }

    /// The call that some steps start with, and the steps after it.
    pub fn at<'s>(site: Enclosing, steps: &'s [Step<'r>]) -> Option<(Self, &'s [Step<'r>])> {
        let (types, steps) = match *steps {
            [Step::Name("@of"), Step::Call(types), ref rest @ ..] => (types, rest),
            _ => ("", steps),
        };
        match *steps {
            [Step::Call(NEW), ..] => None,
            [
                Step::Call(arguments),
                Step::Name("@expects"),
                Step::Call(position),
                ref rest @ ..,
            ] => Some((
                Self {
                    types,
                    expects: Some(position.parse().unwrap_or(0)),
                    ..Self::new(site, arguments)
                },
                rest,
            )),
            [Step::Call(arguments), ref rest @ ..] => {
                Some((Self { types, ..Self::new(site, arguments) }, rest))
            }
            _ => None,
        }
    }

    pub fn link(&self, position: usize) -> &'r str {
        route::entries(self.arguments).nth(position).map_or("", |it| it.1)
    }
}

pub struct Parameter {
    pub name: String,
    pub is_optional: bool,
    pub is_variadic: bool,
    /// The link to its declared type.
    pub link: String,
}

/// An argument of a call, with the parameter that it goes to.
pub struct Passed<'r> {
    pub position: usize,
    pub parameter: usize,
    pub link: &'r str,
}

impl Resolver<'_> {
    pub(super) fn call_bare(self, name: &str, call: &Call) -> Vec<Value> {
        let callees = self.read(self.start(call.site, name));
        let is_method =
            |it: &Value| matches!(it, Value::Function(id) if self.detail(*id).is_member);
        let own = if callees.iter().any(is_method) {
            self.own_instance(call.site)
        } else {
            Default::default()
        };
        self.call_values(&callees, own.first(), call)
    }

    pub(super) fn call_member(self, receiver: &Value, name: &str, call: &Call) -> Vec<Value> {
        if super::resolution::is_operator(name) && !matches!(receiver, Value::Instance(..)) {
            return self.built_in_operator(receiver, name, call);
        }
        let callees = self.read(self.member(receiver, name));
        if !callees.is_empty() {
            return self.call_values(&callees, Some(receiver), call);
        }
        let passes = call.expects.is_none() && word_list::has(PASS_THROUGH, name);
        match receiver {
            Value::Instance(..) if super::resolution::is_operator(name) => {
                self.built_in_operator(receiver, name, call)
            }
            Value::Type(class) if passes || is_type_name(name) => vec![Value::instance(*class)],
            Value::Global(..) | Value::Outside(..) => {
                self.call_values(&self.step(receiver, name), Some(receiver), call)
            }
            _ => self
                .library_method(receiver, name, call)
                .or_else(|| self.basic_result(receiver, name, call))
                .unwrap_or_else(|| match receiver {
                    Value::Instance(..) | Value::Foreign(..) if passes => vec![receiver.clone()],
                    Value::Instance(class, _) if !self.has_outside_base(*class) => {
                        self.accessor(receiver, name)
                    }
                    Value::Instance(..) | Value::Foreign(..) | Value::External => self
                        .made_outside(
                            Some(receiver).filter(|it| !matches!(it, Value::Instance(..))),
                            call,
                        ),
                    _ => vec![Value::Unknown],
                }),
        }
    }

    /// Java calls `getName()` for a Kotlin property, and `name()` for a record's field.
    fn accessor(self, receiver: &Value, name: &str) -> Vec<Value> {
        let field = name
            .strip_prefix("get")
            .filter(|it| it.starts_with(|it: char| it.is_ascii_uppercase()));
        let field = field.map(|it| it[..1].to_ascii_lowercase() + &it[1..]);
        or_else(field.map_or(Vec::new(), |it| self.member(receiver, &it)), || vec![Value::Unknown])
    }

    /// The result of a library's function, which is of the tree's types only if it was given one.
    pub(super) fn made_outside(self, receiver: Option<&Value>, call: &Call) -> Vec<Value> {
        let links = route::entries(call.arguments).chain(route::entries(call.types));
        let mut given = links.flat_map(|(_, link)| self.linked(call.site, link));
        // Go's libraries return interfaces and their own types, and seldom a type parameter.
        let may_pass_on = !self.symbols(call.site.file).conventions.is_structural;
        // A method of a library's object, such as a builder's, seldom returns an object that it is given.
        let is_method = matches!(receiver, Some(Value::Foreign(..) | Value::External));
        let is_taken = |it: &Value| {
            is_method
                && call.types.is_empty()
                && !matches!(it, Value::Type(_) | Value::Function(_) | Value::Closure(..))
        };
        let is_open = receiver.is_some_and(Value::may_be_ours)
            || (may_pass_on && given.any(|it| it.may_be_ours() && !is_taken(&it)));
        vec![if is_open { Value::Unknown } else { Value::External }]
    }

    pub(super) fn call_values(
        self,
        callees: &[Value],
        receiver: Option<&Value>,
        call: &Call,
    ) -> Vec<Value> {
        // A declared function type says all that its functions would.
        let is_typed = callees.iter().any(|it| matches!(it, Value::Signature(_)));
        let callees = callees.iter().filter(|it| !(is_typed && matches!(it, Value::Argument(..))));
        let mut callees = self.concrete(callees.cloned().collect());
        self.keep_overloads(&mut callees, receiver, call);
        if matches!(callees[..], [Value::Function(first), _, ..] if self.symbols(first.file).has_declared_result(first) && self.detail(first).is_member)
        {
            // Overrides return what their base does.
            callees.truncate(1);
        }
        or_else(gather(&callees, |it| self.call_value(it, receiver, call)), || vec![Value::Unknown])
    }

    fn call_value(self, callee: &Value, receiver: Option<&Value>, call: &Call) -> Vec<Value> {
        match (callee, call.expects) {
            (Value::Function(id), Some(position)) => {
                self.expected_by(*id, receiver, call, position)
            }
            (Value::Function(id), None) if self.detail(*id).role == Role::Constructor => {
                self.own_instance(*id)
            }
            (Value::Function(id), None) => self
                .own_members(*id)
                .map_or_else(|| self.result_of(*id, receiver, call), |it| vec![it]),
            (Value::Type(class), _) => self.constructed(*class, call),
            (Value::Closure(site, result, _), None) => self.linked(*site, result),
            (Value::Signature(_), expects) => callee.argument(expects.map_or(0, |it| it + 1)),
            (Value::Module(..), _) => {
                self.memoized(Subquery::Member(callee.clone(), "()".into()), || {
                    gather(&self.member(callee, DEFAULT), |default| {
                        self.call_value(default, None, &Call::new(call.site, ""))
                    })
                })
            }
            (Value::Global(language, path) | Value::Outside(language, path), _) => self
                .library_function(*language, path, call)
                .or_else(|| self.basic_result(callee, crate::languages::last_part(path), call))
                .unwrap_or_else(|| {
                    let names_type = is_type_name(path)
                        && !self.symbols(call.site.file).conventions.is_structural;
                    if names_type {
                        self.instances(std::slice::from_ref(callee), call.site, call.types)
                    } else {
                        self.made_outside(None, call)
                    }
                }),
            (Value::Instance(..), _) => {
                let methods = gather(CALL_METHODS, |it| self.member(callee, it));
                let mut inner = or_else(methods, || self.outside_bases(callee));
                inner.retain(|it| matches!(it, Value::Function(_) | Value::Signature(_)));
                // An old outline writes an alias as an instance, and then calls it.
                or_else(gather(&inner, |it| self.call_value(it, Some(callee), call)), || {
                    vec![callee.clone()]
                })
            }
            // A record's accessor has the name of its field.
            (Value::Foreign(..) | Value::Local(..), None) => vec![callee.clone()],
            (Value::External, _) => self.made_outside(None, call),
            _ => Vec::new(),
        }
    }

    fn constructed(self, class: Id, call: &Call) -> Vec<Value> {
        let (symbols, instance) = (
            self.symbols(class.file),
            self.instances(&[Value::Type(class)], call.site, call.types),
        );
        let is_inferred = call.types.is_empty() && symbols.generics(class).next().is_some();
        if call.expects.is_none() && !is_inferred {
            return instance;
        }
        let mut constructors = self.values_of(self.constructors(class, 0));
        self.keep_overloads(&mut constructors, None, call);
        let Some(Value::Function(constructor)) = constructors.first() else { return instance };
        if let Some(position) = call.expects {
            return self.expected_by(*constructor, instance.first(), call, position);
        }
        let bindings = self.bindings(*constructor, None, call);
        vec![Value::instance(class).with_arguments(
            symbols.generics(class).map(|it| bindings.get(&it).unwrap_or_default()),
        )]
    }

    fn result_of(self, function: Id, receiver: Option<&Value>, call: &Call) -> Vec<Value> {
        if let Some(own @ Value::Instance(..)) =
            receiver.filter(|_| self.symbols(function.file).route(function) == "@self")
        {
            return vec![own.clone()];
        }
        self.in_call(self.value_of(function), function, receiver, call)
    }

    fn expected_by(
        self,
        function: Id,
        receiver: Option<&Value>,
        call: &Call,
        position: usize,
    ) -> Vec<Value> {
        let parameters = self.parameters(function);
        let passed = self
            .passed(function, &parameters, receiver, call)
            .into_iter()
            .find(|it| it.position == position);
        let Some(parameter) = passed.and_then(|it| parameters.get(it.parameter)) else {
            return Vec::new();
        };
        // In `F: Fn(T)`, the bound is the function type.
        let declared = gather(self.declared_type(function, parameter), |it| match it {
            Value::Generic(..) if self.bound_of(&it) != [Value::Unknown] => self.bound_of(&it),
            other => vec![other],
        });
        self.in_call(declared, function, receiver, call)
    }

    /// The type of one argument. A variadic parameter is declared as all of them.
    pub(super) fn declared_type(self, function: Id, parameter: &Parameter) -> Vec<Value> {
        let declared = self.linked(function, &parameter.link);
        if parameter.is_variadic { self.elements(&declared) } else { declared }
    }

    /// Puts a call's arguments and type arguments into values that come from its function.
    fn in_call(
        self,
        values: Vec<Value>,
        function: Id,
        receiver: Option<&Value>,
        call: &Call,
    ) -> Vec<Value> {
        if !values.iter().any(Value::is_open) {
            return values;
        }
        let (symbols, bindings) =
            (self.symbols(function.file), self.bindings(function, receiver, call));
        replaced(&values, &|value| match value {
            Value::Generic(name, ..) => bindings.get(name).or_else(|| {
                symbols.generics(function).any(|it| *it == **name).then(|| self.bound_of(value))
            }),
            Value::Argument(owner, parameter) if *owner == function => {
                let passed = self.passed(function, &self.parameters(function), receiver, call);
                Some(gather(passed.iter().filter(|it| it.parameter == *parameter as usize), |it| {
                    self.linked(call.site, it.link)
                }))
            }
            _ => None,
        })
    }

    pub(super) fn parameters(self, function: Id) -> Vec<Parameter> {
        let symbols = self.symbols(function.file);
        let parameter = |(label, link): (&str, &str)| Parameter {
            name: label.trim_end_matches(['?', '*']).to_owned(),
            is_optional: label.ends_with(['?', '*']),
            is_variadic: label.ends_with('*'),
            link: link.to_owned(),
        };
        let mut all: Vec<_> = route::entries(&symbols.parameters(function))
            .filter(|it| it.0 != "@self")
            .map(parameter)
            .collect();
        let required = self.required_parameters(function, all.len());
        all[required..].iter_mut().for_each(|it| it.is_optional = true);
        all
    }

    /// Matches arguments with parameters. A surplus argument gets an index past the last parameter.
    pub(super) fn passed<'r>(
        self,
        function: Id,
        parameters: &[Parameter],
        receiver: Option<&Value>,
        call: &Call<'r>,
    ) -> Vec<Passed<'r>> {
        let symbols = self.symbols(function.file);
        // In `Base.method(self, x)`, the receiver is the first argument.
        let is_unbound = matches!(receiver, Some(Value::Type(_)))
            && symbols.parameters(function).starts_with("@self")
            && !symbols.signature_has(function, "@classmethod");
        let variadic = parameters.iter().position(|it| it.is_variadic).unwrap_or(usize::MAX);
        let entries = route::entries(call.arguments).enumerate().skip(usize::from(is_unbound));
        let each = |(next, (position, (label, link))): (usize, (usize, (&str, &'r str)))| {
            let named = parameters.iter().position(|it| !label.is_empty() && it.name == label);
            Passed { position, parameter: named.unwrap_or(next.min(variadic)), link }
        };
        entries.take_while(|(_, (label, _))| *label != "*").enumerate().map(each).collect()
    }

    /// The type of a parameter of a function type, or of an interface that has one method.
    pub(super) fn takes(self, kind: &Value, position: usize) -> Vec<Value> {
        match kind {
            Value::Signature(_) => kind.argument(position + 1),
            Value::Function(function) => self
                .parameters(*function)
                .get(position)
                .map_or(Vec::new(), |it| self.linked(*function, &it.link)),
            Value::Instance(class, _) => match self.only_method(*class) {
                Some(method) => {
                    self.as_member_of(kind, method, self.takes(&Value::Function(method), position))
                }
                None => gather(&self.outside_bases(kind), |it| self.takes(it, position)),
            },
            Value::Foreign(..) => gather(self.inner(kind).iter().filter(|it| *it != kind), |it| {
                self.takes(it, position)
            }),
            _ => Vec::new(),
        }
    }
}
