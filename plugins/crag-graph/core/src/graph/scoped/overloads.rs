//! Chooses among the functions of one name by the number and the types of a call's arguments.

use super::calls::{Call, Parameter};
use super::library::{Family, family};
use super::{Id, Resolver, Value, keep_best};
use crate::index::route;
use crate::languages::{last_part, tag};
use crate::word_list;

/// How well an argument fits a parameter. The fits of a call's arguments are added up.
type Fit = u32;
const NONE: Fit = 0;
/// It fits only by a conversion that C++ may make.
const CONVERTED: Fit = 4;
/// Anything fits `Object`.
const TOP: Fit = 10;
/// A constructor of the parameter's class takes the argument.
const CONSTRUCTED: Fit = 12;
const UNKNOWN: Fit = 20;
const RELATED: Fit = 30;
const DERIVED: Fit = 40;
const EXACT: Fit = 50;

/// The types of numbers, from the narrowest. Each line has the names of one.
const NUMBERS: [&str; 7] = [
    "byte Byte int8_t uint8_t Int8 UInt8 u8 i8",
    "short Short int16_t uint16_t u16 i16",
    "char Character Char",
    "int Integer Int unsigned uint int32_t uint32_t u32 i32",
    "long Long ulong int64_t uint64_t size_t ssize_t Int64 u64 i64 usize",
    "float Float f32",
    "double Double decimal f64",
];
const TEXTS: &str = "String string str string_view CharSequence";
const TRUTHS: &str = "bool boolean Bool Boolean";

#[derive(Clone, Copy, PartialEq)]
enum Basic {
    Number(u32),
    Text,
    Truth,
    Array,
}

fn basic(name: &str) -> Option<Basic> {
    let has = |names: &str| word_list::has(names, name);
    let number = (0..).zip(NUMBERS).find(|it| has(it.1)).map(|it| Basic::Number(it.0));
    number
        .or(has(TEXTS).then_some(Basic::Text))
        .or(has(TRUTHS).then_some(Basic::Truth))
        .or((name == "array").then_some(Basic::Array))
}

fn is_primitive(value: &Value) -> bool {
    matches!(value, Value::Foreign(_, name, _) if name.starts_with(char::is_lowercase) && matches!(basic(name), Some(Basic::Number(_) | Basic::Truth)))
}

/// The type of an arithmetic expression with these operands. Adding to a string gives a string.
pub fn widest(operands: &[Value]) -> Vec<Value> {
    let width = |it: &Value| match it {
        Value::Foreign(_, name, _) => match basic(last_part(name)) {
            Some(Basic::Number(width)) => width.max(3),
            Some(Basic::Text) => u32::MAX,
            _ => 0,
        },
        _ => 0,
    };
    match operands.iter().max_by_key(|it| width(it)) {
        Some(Value::Foreign(language, ..)) if operands.iter().all(|it| width(it) == 3) => {
            vec![super::library::made(*language, "int", [])]
        }
        widest => Vec::from_iter(widest.cloned()),
    }
}

impl Resolver<'_> {
    /// Drops the overloads that a call cannot mean, or that fit worse than another.
    pub(super) fn keep_overloads(
        self,
        callees: &mut Vec<Value>,
        receiver: Option<&Value>,
        call: &Call,
    ) {
        let function = |it: &Value| if let Value::Function(id) = it { Some(*id) } else { None };
        let functions: Vec<Id> = callees.iter().filter_map(function).collect();
        let has_overloads = |it: &Id| self.symbols(it.file).conventions.has_overloads;
        // The overload that is meant may be a library's, a prototype's or one that the compiler makes.
        let has_others = |&it: &Id| {
            self.symbols(it.file).language == tag("cpp")
                || (self.symbols(it.file).conventions.inherits_overloads
                    && self.class_of(it).iter().any(|&it| self.has_outside_base(it)))
        };
        if functions.first().is_some_and(has_others)
            && !functions.iter().any(|&it| self.takes_as_many(it, receiver, call))
        {
            callees.retain(|it| function(it).is_none());
            return;
        }
        if functions.len() < 2 || !functions.iter().all(has_overloads) {
            return;
        }
        // An override stands or falls with the method that it overrides, which comes earlier.
        let mut roots = Vec::<Id>::new();
        for &id in &functions {
            if !roots.iter().any(|&root| self.overrides(id, root)) {
                roots.push(id);
            }
        }
        let all = roots.clone();
        if roots.len() > 1 {
            let mut ranked: Vec<_> =
                roots.iter().map(|&id| (id, self.rank(id, receiver, call))).collect();
            keep_best(&mut ranked, |it| it.1);
            roots = ranked.into_iter().map(|it| it.0).collect();
        }
        let is_kept = |id: Id| {
            roots.contains(&id)
                || (!all.contains(&id) && roots.iter().any(|&root| self.overrides(id, root)))
        };
        callees.retain(|it| function(it).is_none_or(is_kept));
    }

    /// The operators outside any class whose first parameter takes one of the operands.
    pub(super) fn free_operators(self, operands: &[Value], call: &Call, name: &str) -> Vec<Id> {
        let others: Vec<Vec<Value>> =
            route::entries(call.arguments).map(|it| self.linked(call.site, it.1)).collect();
        let all: Vec<&[Value]> =
            [operands].into_iter().chain(others.iter().map(Vec::as_slice)).collect();
        let is_ours = |it: &Value| matches!(it, Value::Instance(..));
        if !all.iter().any(|it| it.iter().any(is_ours)) {
            return Vec::new();
        }
        let fit = |id: Id| {
            let parameters = self.parameters(id);
            let each = |(parameter, actual): (&Parameter, &&[Value])| {
                let declared = self.linked(id, &parameter.link);
                actual
                    .iter()
                    .flat_map(|a| declared.iter().map(move |d| (self.fit(a, d, true), is_ours(d))))
                    .max()
                    .unwrap_or_default()
            };
            let fits: Vec<_> = parameters.iter().zip(&all).map(each).collect();
            let is_match = parameters.len() == all.len()
                && fits.iter().any(|it| it.1 && it.0 > RELATED)
                && fits.iter().all(|it| it.0 > NONE);
            is_match.then(|| (id, fits.iter().map(|it| it.0).sum::<Fit>()))
        };
        // A friend is written inside its class.
        let mut found: Vec<_> = self
            .declared(self.symbols(call.site.file).language, name, |it| it.role.is_function())
            .into_iter()
            .filter_map(fit)
            .collect();
        keep_best(&mut found, |it| it.1);
        found.into_iter().map(|it| it.0).collect()
    }

    /// Whether a method of another class has the parameters of this one.
    pub(super) fn overrides(self, method: Id, other: Id) -> bool {
        let (ours, theirs) = (self.symbols(method.file), self.symbols(other.file));
        if !ours.detail(method).is_member
            || !theirs.detail(other).is_member
            || (ours.owner(method) == theirs.owner(other)
                && ours.class_around(method) == theirs.class_around(other))
        {
            return false;
        }
        let (own, others) = (self.parameters(method), self.parameters(other));
        let is_same = |(a, b): (&Parameter, &Parameter)| {
            let (a, b) = (
                self.without_flow().linked(method, &a.link),
                self.without_flow().linked(other, &b.link),
            );
            a.iter().any(|a| b.iter().any(|b| a.is_open() || b.is_open() || is_same_type(a, b)))
        };
        own.len() == others.len() && own.iter().zip(&others).all(is_same)
    }

    /// Whether a method has the parameters and the result that an interface's has.
    pub(super) fn implements(self, method: Id, required: Id) -> bool {
        let types = |id: Id| -> Vec<Vec<Value>> {
            self.parameters(id)
                .iter()
                .map(|it| self.linked(id, &it.link))
                .chain([self.value_of(id)])
                .collect()
        };
        let (own, others) = (types(method), types(required));
        own.len() == others.len() && own.iter().zip(&others).all(|(a, b)| may_be_same(a, b))
    }

    /// Whether the number of arguments could be right.
    pub(super) fn takes_as_many(self, function: Id, receiver: Option<&Value>, call: &Call) -> bool {
        self.rank(function, receiver, call).0
    }

    /// Whether the number of arguments fits, whether their types do so plainly, how well, and a tiebreak.
    fn rank(self, function: Id, receiver: Option<&Value>, call: &Call) -> (bool, u8, Fit, u32) {
        let (symbols, parameters) = (self.symbols(function.file), self.parameters(function));
        let passed = self.passed(function, &parameters, receiver, call);
        let is_spread = route::entries(call.arguments).any(|it| it.0 == "*");
        let left_out = parameters
            .iter()
            .enumerate()
            .filter(|(at, it)| !it.is_optional && !passed.iter().any(|it| it.parameter == *at))
            .count();
        // The defaults of a C++ function are in its prototype, which is no definition.
        let is_cpp = symbols.language == tag("cpp");
        let may_have_defaults = is_cpp
            && (!symbols.detail(function).is_member || symbols.class_around(function).is_none());
        let is_counted = passed.iter().all(|it| it.parameter < parameters.len())
            && (left_out == 0 || is_spread || may_have_defaults);
        if !is_counted {
            return (false, 0, NONE, 0);
        }
        let fit = |passed: &super::calls::Passed| {
            let (parameter, actual) =
                (&parameters[passed.parameter], self.without_flow().linked(call.site, passed.link));
            let mut declared = self.without_flow().declared_type(function, parameter);
            declared.extend(
                parameter
                    .is_variadic
                    .then(|| self.linked(function, &parameter.link))
                    .into_iter()
                    .flatten(),
            );
            actual
                .iter()
                .flat_map(|a| declared.iter().map(move |d| self.fit(a, d, is_cpp)))
                .max()
                .unwrap_or(UNKNOWN)
        };
        let fits: Vec<Fit> = passed.iter().map(fit).collect();
        let labels = route::entries(call.arguments).filter(|(label, _)| {
            !label.is_empty()
                && symbols.body.text(symbols.definition(function).signature).contains(label)
        });
        let is_const = |id: Id| {
            self.symbols(id.file)
                .body
                .text(self.symbols(id.file).definition(id).signature)
                .rsplit(')')
                .next()
                .is_some_and(|it| it.contains("const"))
        };
        let is_plain = !parameters.iter().any(|it| it.is_variadic);
        let mut declarations = symbols.body.text(symbols.definition(function).signature).split(',');
        let moves = |it: &super::calls::Passed| {
            let argument =
                self.symbols(call.site.file).linked(route::link(it.link).unwrap_or(0)).into_owned();
            let is_temporary = argument.ends_with(')')
                && !["(new)", "@pointee()", "@each()", "@const()"]
                    .iter()
                    .any(|it| argument.ends_with(it))
                && !argument.contains("operator");
            is_cpp && declarations.next().is_some_and(|it| it.contains("&&") == is_temporary)
        };
        let preference = 8 * passed.iter().map(moves).filter(|&it| it).count() as u32
            + 4 * u32::from(left_out == 0)
            + 2 * u32::from(is_plain)
            + u32::from(
                is_cpp
                    && is_const(function)
                        == is_constant(call.receiver).unwrap_or_else(|| is_const(call.site)),
            );
        (
            true,
            if fits.contains(&NONE) {
                0
            } else {
                1 + u8::from(
                    is_plain
                        && !fits.contains(&CONVERTED)
                        && (left_out == 0 || !symbols.detail(function).is_member),
                )
            },
            fits.iter().sum::<Fit>() + EXACT * labels.count() as Fit,
            preference,
        )
    }

    fn fit(self, actual: &Value, declared: &Value, is_cpp: bool) -> Fit {
        let mismatch = if is_cpp { CONVERTED } else { NONE };
        match (actual, declared) {
            (Value::Generic(..), Value::Generic(..)) if actual == declared => RELATED,
            (Value::Generic(_, site, _), _) => match self.bound_of(actual).first() {
                Some(bound @ (Value::Instance(..) | Value::Foreign(..))) => {
                    self.fit(bound, declared, is_cpp)
                }
                _ if self.symbols(site.file).conventions.inherits_overloads => {
                    self.fit(&super::library::made(0, "Object", []), declared, is_cpp)
                }
                _ => UNKNOWN,
            },
            (Value::Unknown | Value::External | Value::Argument(..), _) => UNKNOWN,
            (_, Value::Generic(..)) => match self.bound_of(declared).first() {
                Some(bound @ (Value::Instance(..) | Value::Foreign(..))) => {
                    self.fit(actual, bound, is_cpp).saturating_sub(1)
                }
                // A template fits exactly, but loses to a plain function that does.
                _ if is_cpp => DERIVED + 1,
                _ => TOP,
            },
            _ if is_top(declared) => {
                if is_top(actual) {
                    EXACT
                } else {
                    TOP
                }
            }
            _ if is_top(actual) => NONE,
            (Value::Literal(..), _) => {
                self.fit(&self.as_collection(actual), declared, is_cpp).max(mismatch)
            }

            (Value::Instance(a, _), Value::Instance(b, _)) => {
                let distance = self.ancestor_classes(*a).iter().position(|it| it == b);
                match distance {
                    Some(0) => EXACT,
                    Some(far) => DERIVED - far.min(9) as Fit,
                    None if is_cpp && self.converts(actual, *b) => CONSTRUCTED,
                    None => mismatch,
                }
            }
            // C++'s `this` is a pointer.
            (Value::Instance(..), _) if is_cpp && family(declared) == Some(Family::Pointer) => {
                declared
                    .argument(0)
                    .iter()
                    .map(|it| self.fit(actual, it, false).min(RELATED))
                    .max()
                    .unwrap_or(NONE)
            }
            (Value::Instance(class, _), Value::Foreign(_, name, _)) => match basic(last_part(name))
            {
                _ if self.outside_bases(actual).iter().any(|it| is_same_type(it, declared)) => {
                    DERIVED - 5
                }
                None if self.has_outside_base(*class) => UNKNOWN - 1,
                _ => {
                    if is_cpp {
                        CONVERTED - 1
                    } else {
                        NONE
                    }
                }
            },
            (Value::Foreign(_, name, _), _) if &**name == "null" => match declared {
                _ if is_primitive(declared) => NONE,
                _ if is_cpp && family(declared) != Some(Family::Pointer) => CONVERTED,
                _ => RELATED,
            },
            (Value::Foreign(..), Value::Instance(class, _)) => {
                if is_cpp && self.converts(actual, *class) { CONSTRUCTED } else { mismatch.min(1) }
            }
            (Value::Foreign(..), Value::Foreign(..)) => self.fit_outside(actual, declared, is_cpp),
            (Value::Closure(_, _, count), Value::Signature(parts)) => {
                if *count as usize + 1 == parts.len() { EXACT } else { CONVERTED }
            }
            (Value::Function(_) | Value::Signature(_), Value::Signature(_)) => DERIVED,
            (Value::Closure(..) | Value::Function(_), Value::Instance(class, _)) => {
                if self.only_method(*class).is_some() { RELATED } else { mismatch }
            }
            (
                Value::Closure(..) | Value::Function(_) | Value::Signature(_),
                Value::Foreign(_, name, _),
            ) if basic(last_part(name)).or(family(declared).map(|_| Basic::Array)).is_some() => {
                NONE
            }
            (Value::Foreign(..) | Value::Instance(..), Value::Signature(_)) => CONVERTED,
            _ => UNKNOWN,
        }
    }

    /// Whether a class has a constructor that C++ may apply to a value unasked.
    fn converts(self, value: &Value, class: Id) -> bool {
        self.constructors(class, 0).into_iter().any(|constructor| {
            let parameters = self.parameters(constructor);
            let declared = parameters
                .first()
                .filter(|_| parameters[1..].iter().all(|it| it.is_optional))
                .map_or(Vec::new(), |it| self.linked(constructor, &it.link));
            !self.symbols(constructor.file).signature_has(constructor, "explicit")
                && declared.iter().any(|it| match (value, it) {
                    (Value::Foreign(..), Value::Foreign(..)) => {
                        self.fit_outside(value, it, true) > UNKNOWN
                    }
                    (Value::Instance(own, _), Value::Instance(other, _)) => {
                        self.derives_from(*own, *other)
                    }
                    _ => false,
                })
        })
    }

    /// The fit of two types from outside the tree.
    fn fit_outside(self, actual: &Value, declared: &Value, is_cpp: bool) -> Fit {
        let (Value::Foreign(_, a, _), Value::Foreign(_, b, _)) = (actual, declared) else {
            return UNKNOWN;
        };
        let (a, b) = (last_part(a), last_part(b));
        let inner = || {
            let fit = |a: &Value| {
                declared
                    .argument(0)
                    .iter()
                    .map(|b| match (a, b) {
                        // An array of numbers is not converted.
                        (Value::Foreign(_, a, _), Value::Foreign(_, b, _)) if a == b => EXACT,
                        _ if !is_cpp
                            && (is_primitive(a) || is_primitive(b))
                            && *a != Value::Unknown =>
                        {
                            NONE
                        }
                        _ => self.fit(a, b, false),
                    })
                    .max()
                    .unwrap_or(UNKNOWN)
            };
            actual.argument(0).iter().map(fit).max().unwrap_or(UNKNOWN)
        };
        match (basic(a), basic(b)) {
            _ if a == b && (is_cpp || a == "array") && !actual.arguments().is_empty() => inner(),
            _ if a == b => EXACT,
            // Java boxes a number only if nothing else fits.
            (Some(own), Some(other))
                if !is_cpp
                    && own != Basic::Text
                    && is_primitive(actual) != is_primitive(declared) =>
            {
                if own == other {
                    TOP + 2
                } else if is_primitive(declared) && own != Basic::Array {
                    CONVERTED
                } else {
                    NONE
                }
            }
            (Some(Basic::Number(a)), Some(Basic::Number(b))) if a <= b => DERIVED + 5 - (b - a),
            (Some(Basic::Number(_) | Basic::Truth), Some(Basic::Number(_) | Basic::Truth))
                if is_cpp =>
            {
                UNKNOWN - 2
            }
            (Some(a), Some(b)) if a == b => DERIVED,
            // A string literal of C++ is a pointer, which converts to a string.
            _ if matches!(a, "literal" | "wide") && b == "pointer" => {
                let letter = if a == "wide" { "wchar_t" } else { "char" };
                let is_letter =
                    |it: &Value| matches!(it, Value::Foreign(_, name, _) if &**name == letter);
                let may_be = |it: &Value| matches!(it, Value::Unknown | Value::Generic(..));
                let pointee = declared.argument(0);
                if pointee.iter().any(is_letter) {
                    EXACT
                } else if pointee.iter().any(may_be) {
                    UNKNOWN
                } else {
                    CONVERTED
                }
            }
            (None, Some(Basic::Text)) if is_cpp && matches!(a, "pointer" | "literal") => {
                CONSTRUCTED
            }
            _ if matches!(a, "literal" | "wide") => NONE,
            (Some(_), Some(_)) => NONE,
            (Some(_), None) | (None, Some(_)) if family(actual).or(family(declared)).is_some() => {
                NONE
            }
            (None, Some(Basic::Text)) if b == "CharSequence" => UNKNOWN,
            (Some(_), None) | (None, Some(_)) => CONVERTED,
            (None, None) => match (family(actual), family(declared)) {
                (Some(own), Some(other)) if own == other => {
                    if is_cpp {
                        inner().min(RELATED)
                    } else if a.ends_with(b) {
                        DERIVED
                    } else {
                        RELATED
                    }
                }
                (Some(_), Some(_)) => NONE,
                _ if a.ends_with(b) => DERIVED,
                _ => UNKNOWN - 1,
            },
        }
    }
}

/// Whether C++ may not change what a route leads to. `None` is for `this` and its fields.
fn is_constant(route: &str) -> Option<bool> {
    let through_pointers = |it: &str| it.matches("@pointee").count();
    match route.rsplit_once(".@const()") {
        Some((kind, rest)) => {
            Some(through_pointers(rest) <= usize::from(kind.starts_with("pointer")))
        }
        None => route.contains('(').then(|| route.contains("const_iterator")),
    }
}

fn may_be_same(a: &[Value], b: &[Value]) -> bool {
    let is_vague = |it: &Value| matches!(it, Value::Unknown | Value::Generic(..));
    let is_same = |a: &Value, b: &Value| {
        is_vague(a)
            || is_vague(b)
            || (is_same_type(a, b)
                && a.arguments().iter().zip(b.arguments()).all(|(a, b)| may_be_same(a, b)))
    };
    a.is_empty() || b.is_empty() || a.iter().any(|a| b.iter().any(|b| is_same(a, b)))
}

fn is_top(value: &Value) -> bool {
    matches!(value, Value::Foreign(_, name, _) if matches!(last_part(name), "Object" | "object" | "Any"))
}

fn is_same_type(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Instance(a, _), Value::Instance(b, _)) => a == b,
        (Value::Foreign(_, own, _), Value::Foreign(_, other, _)) => {
            let holds_same =
                || a.argument(0).iter().any(|a| b.argument(0).iter().any(|b| is_same_type(a, b)));
            last_part(own) == last_part(other)
                && (!matches!(&**own, "array" | "pointer") || holds_same())
        }
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
