//! The parts of a value: the elements of a collection, the entries of a literal, and what a wrapper holds.

use super::calls::Call;
use super::library::{Family, family, made};
use super::{Enclosing, Resolver, Value, gather, or_else};
use crate::index::route;
use crate::languages::{last_part, tag};

/// The methods with which a class gives an iterator, and those with which that gives an element.
const ITERATORS: [&str; 7] =
    ["__iter__", "begin", "iterator", "GetEnumerator", "into_iter", "makeIterator", "iter"];
const NEXT: [&str; 3] = ["__next__", "next", "operator*"];
const INDEXERS: [&str; 5] = ["__getitem__", "operator[]", "index", "Item", "subscript"];

impl Resolver<'_> {
    /// The steps that the contract names.
    pub(super) fn part_of(
        self,
        site: Enclosing,
        values: &[Value],
        step: &str,
        key: &str,
    ) -> Vec<Value> {
        let position = key.parse::<usize>().ok();
        match step {
            "@holding" => return vec![self.literal(site, values, key)],
            "@with" => return gather(values, |it| self.with_entry(site, it, key)),
            "@from" => return gather(values, |it| vec![self.slice(it, position)]),
            "@spread" | "@moved" | "@const" => return values.to_vec(),
            "@wider" => return super::overloads::widest(values),
            "@inner" | "@pointee" | "@result"
                if !values.iter().any(|it| {
                    matches!(it, Value::Foreign(..) | Value::Instance(..) | Value::Literal(..))
                }) && position.unwrap_or(0) == 0 =>
            {
                return values.to_vec();
            }
            _ => {}
        }
        gather(&self.concrete(values.to_vec()), |value| match step {
            "@each" => self.elements_of(value),
            "@range" if position != Some(0) => self.elements_of(value),
            "@range" => self.keys_of(value),
            "@inner" => self.inner(value),
            "@pointee" => self.pointee(value),
            "@takes" => self.takes(value, position.unwrap_or(0)),
            "@index" | "@item" => self.item(value, key, step == "@item"),
            "@result" if family(value) == Some(Family::Tuple) => self.item(value, key, true),
            "@result" if position == Some(0) || *value == Value::External => vec![value.clone()],
            "@entered" => or_else(self.result_by_name(value, &["__enter__", "__aenter__"]), || {
                vec![value.clone()]
            }),
            _ => vec![Value::Unknown],
        })
    }

    fn literal(self, site: Enclosing, kind: &[Value], entries: &str) -> Value {
        match kind.first() {
            // A declared type says more than the entries, unless those are functions.
            Some(typed @ Value::Foreign(_, _, arguments)) if arguments.last().is_some_and(|it| it.iter().any(|it| matches!(it, Value::Foreign(..)) || matches!(it, Value::Instance(..) if self.outside_bases(it).is_empty()))) => typed.clone(),
            Some(Value::Foreign(_, name, _)) => Value::Literal(site, last_part(name).into(), entries.into()),
            Some(typed @ Value::Instance(..)) if !self.names_library_type(typed) => typed.clone(),
            _ => Value::Literal(site, "Object".into(), entries.into()),
        }
    }

    /// A collection after a store in it. A literal loses the entry that is overwritten.
    fn with_entry(self, site: Enclosing, old: &Value, entry: &str) -> Vec<Value> {
        let label = entry.split('=').next().unwrap_or_default();
        let stored = Value::Literal(site, "map".into(), entry.into());
        match old {
            Value::Literal(place, kind, entries)
                if label != "*" && route::entries(entries).any(|it| it.0 == label) =>
            {
                let kept: Vec<&str> =
                    entries.split(',').filter(|it| it.split('=').next() != Some(label)).collect();
                vec![Value::Literal(*place, kind.clone(), kept.join(",").into()), stored]
            }
            _ => vec![old.clone(), stored],
        }
    }

    /// A part of a list, from a position if that is known.
    fn slice(self, list: &Value, start: Option<usize>) -> Value {
        match (list, start) {
            (Value::Literal(site, kind, entries), Some(start)) if !entries.contains('*') => {
                Value::Literal(
                    *site,
                    kind.clone(),
                    entries.split(',').skip(start).collect::<Vec<_>>().join(",").into(),
                )
            }
            _ => self.as_collection(list),
        }
    }

    fn names_library_type(self, instance: &Value) -> bool {
        matches!(instance, Value::Instance(class, _) if matches!(&*self.symbols(class.file).name(*class), "list" | "map" | "dict" | "tuple"))
    }

    /// The values of a literal's entries whose label passes the test. An entry without one has its position.
    fn entries(self, literal: &Value, is_wanted: impl Fn(&str) -> bool) -> Vec<Value> {
        let Value::Literal(site, _, entries) = literal else { return Vec::new() };
        let mut is_past_spread = false;
        gather(route::entries(entries).enumerate(), |(position, (label, link))| {
            is_past_spread |= label == "*";
            let own = if label.is_empty() { &position.to_string() } else { label };
            let is_anywhere = label == "*" || (label.is_empty() && is_past_spread);
            match is_anywhere || is_wanted(own) {
                true if label == "*"
                    && self
                        .symbols(site.file)
                        .linked(route::link(link).unwrap_or(0))
                        .ends_with(".@spread()") =>
                {
                    gather(&self.linked(*site, link), |it| {
                        if matches!(it, Value::Literal(..)) {
                            Vec::new()
                        } else {
                            self.elements_of(it)
                        }
                    })
                }
                true => self.linked(*site, link),
                false => Vec::new(),
            }
        })
    }

    /// A member of an object literal, or of one that it copies.
    pub(super) fn property(self, literal: &Value, name: &str) -> Vec<Value> {
        let Value::Literal(site, kind, entries) = literal else { return Vec::new() };
        let mut wanted: Vec<_> =
            route::entries(entries).filter(|(label, _)| *label == name || *label == "*").collect();
        wanted.reverse();
        let value = |(label, link): (&str, &str)| match label {
            "*" => gather(&self.linked(*site, link), |it| {
                if it == literal { Vec::new() } else { self.member(it, name) }
            }),
            _ => self.linked(*site, link),
        };
        match &**kind {
            "Object" | "table" => {
                wanted.into_iter().map(value).find(|it| !it.is_empty()).unwrap_or_default()
            }
            _ if name.parse::<u32>().is_ok() => self.entries(literal, |it| it == name),
            _ => Vec::new(),
        }
    }

    /// A literal as an instance of the library's type.
    pub(super) fn as_collection(self, literal: &Value) -> Value {
        let Value::Literal(site, name, _) = literal else { return literal.clone() };
        let (language, all) = (self.symbols(site.file).language, self.entries(literal, |_| true));
        match family(literal) {
            Some(Family::Sequence | Family::Tuple) => made(language, "list", [all]),
            Some(Family::Optional | Family::Pointer) => made(language, name, [all]),
            _ => made(language, "map", [vec![Value::Unknown], all]),
        }
    }

    pub(super) fn elements(self, values: &[Value]) -> Vec<Value> {
        gather(&self.concrete(values.to_vec()), |it| self.elements_of(it))
    }

    /// What a loop over the value gives.
    fn elements_of(self, value: &Value) -> Vec<Value> {
        match (value, family(value)) {
            (Value::Literal(..), _) => self.elements_of(&self.as_collection(value)),
            (Value::Foreign(language, ..), Some(Family::Map)) => match *language {
                it if it == tag("python") => value.argument(0),
                it if [tag("go"), tag("lua"), tag("php")].contains(&it) => value.argument(1),
                it => vec![made(it, "tuple", [value.argument(0), value.argument(1)])],
            },
            (_, Some(Family::Tuple)) => gather(value.arguments(), Clone::clone),
            (_, Some(_)) => value.argument(0),
            (Value::Instance(..), _) => {
                let next = |iterator: &Value| {
                    gather(&self.result_by_name(iterator, &NEXT), |it| self.inner(it))
                };
                let through_iterator = || {
                    gather(&self.result_by_name(value, &ITERATORS), |it| {
                        if matches!(it, Value::Instance(..)) {
                            next(it)
                        } else {
                            self.elements_of(it)
                        }
                    })
                };
                let inherited = || {
                    gather(
                        self.outside_bases(value).iter().filter(|it| family(it).is_some()),
                        |it| self.elements_of(it),
                    )
                };
                or_else(or_else(or_else(through_iterator(), || next(value)), inherited), || {
                    vec![Value::Unknown]
                })
            }
            _ => self.undeclared_field(value, ""),
        }
    }

    /// The first variable of Go's `range`.
    fn keys_of(self, value: &Value) -> Vec<Value> {
        match (value, family(value)) {
            (Value::Instance(..), _) => gather(&self.outside_bases(value), |it| self.keys_of(it)),
            (Value::Foreign(_, name, _), _) if matches!(last_part(name), "chan" | "Seq") => {
                value.argument(0)
            }
            (_, Some(Family::Map)) => value.argument(0),
            _ => vec![Value::External],
        }
    }

    /// `value[key]`, or the item at a position of a pattern.
    pub(super) fn item(self, value: &Value, key: &str, is_position: bool) -> Vec<Value> {
        match (value, family(value), key.parse::<usize>()) {
            (Value::Literal(..), ..) => self.entries(value, |it| key.is_empty() || it == key),
            (_, Some(Family::Tuple), Ok(position)) => value.argument(position),
            (_, Some(Family::Map), _) if !is_position => value.argument(1),
            (Value::Instance(..), ..) if !is_position => {
                let inherited = || {
                    gather(
                        self.outside_bases(value).iter().filter(|it| family(it).is_some()),
                        |it| self.item(it, key, false),
                    )
                };
                let named = || if key.is_empty() { Vec::new() } else { self.member(value, key) };
                or_else(
                    or_else(or_else(self.result_by_name(value, &INDEXERS), inherited), named),
                    || vec![Value::Unknown],
                )
            }
            (Value::Type(class), ..) if !is_position => self.values_of(
                self.members_in(*class)
                    .into_iter()
                    .filter(|it| key.is_empty() || self.symbols(it.file).name(*it) == key)
                    .collect(),
            ),
            _ => self.elements_of(value),
        }
    }

    /// What an optional value or a pointer holds. Any other value stands for itself.
    pub(super) fn inner(self, value: &Value) -> Vec<Value> {
        match (value, family(value)) {
            (Value::Literal(..), Some(Family::Optional | Family::Pointer)) => {
                self.entries(value, |_| true)
            }
            (_, Some(Family::Optional | Family::Pointer)) => value.argument(0),
            _ => vec![value.clone()],
        }
    }

    /// C++'s `*a` and `a->`.
    fn pointee(self, value: &Value) -> Vec<Value> {
        match (value, family(value)) {
            (Value::Instance(..), _) => {
                let through =
                    gather(&self.result_by_name(value, &["operator->", "operator*"]), |it| {
                        self.inner(it)
                    });
                let inherited = || {
                    gather(
                        self.outside_bases(value)
                            .iter()
                            .filter(|it| family(it) == Some(Family::Pointer)),
                        |it| self.inner(it),
                    )
                };
                or_else(or_else(through, inherited), || vec![value.clone()])
            }
            (_, Some(_)) => self.elements_of(value),
            _ => vec![value.clone()],
        }
    }

    /// The result of an operator that no class of the tree defines.
    pub(super) fn built_in_operator(self, operand: &Value, name: &str, call: &Call) -> Vec<Value> {
        let language = self.symbols(call.site.file).language;
        if name == "operator+"
            && let [function, ..] =
                self.free_operators(std::slice::from_ref(operand), call, name)[..]
        {
            return self.value_of(function);
        }
        match (name.trim_start_matches("operator"), call.arguments.is_empty()) {
            ("*", true) => self.pointee(operand),
            ("[]", _) if matches!(operand, Value::Foreign(_, name, _) if name.ends_with("string")) =>
            {
                vec![made(language, "char", [])]
            }
            ("[]", _) => self.item(operand, "", false),
            ("==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" | "!", _) => {
                vec![made(language, "bool", [])]
            }
            ("+", false) if matches!(operand, Value::Foreign(_, name, _) if &**name == "literal") =>
            {
                vec![made(language, "std.string", [])]
            }
            _ => vec![operand.clone()],
        }
    }

    /// What Rust's `Deref` leads to, for a member that the type itself lacks.
    pub(super) fn dereferenced(self, instance: &Value, member: &str) -> Vec<Value> {
        let Value::Instance(class, _) = instance else { return Vec::new() };
        let applies = self.symbols(class.file).language == tag("rust") && member != "deref";
        if applies { self.result_by_name(instance, &["deref"]) } else { Vec::new() }
    }

    /// The result of the first of these methods that an instance has.
    fn result_by_name(self, instance: &Value, names: &[&str]) -> Vec<Value> {
        let Value::Instance(class, _) = instance else { return Vec::new() };
        let methods = names
            .iter()
            .map(|name| self.for_values().values_of(self.inherited(*class, 0, name)))
            .find(|it| matches!(it.first(), Some(Value::Function(_))));
        methods.map_or(Vec::new(), |it| {
            self.for_values().call_values(&it[..1], Some(instance), &Call::new(*class, "*="))
        })
    }

    /// A field that no definition in the tree has.
    pub(super) fn undeclared_field(self, of: &Value, name: &str) -> Vec<Value> {
        match (of, family(of), name) {
            (_, Some(Family::Tuple), "0" | "first" | "key" | "Key" | "Item1") => {
                self.item(of, "0", true)
            }
            (_, Some(Family::Tuple), "1" | "second" | "value" | "Value" | "Item2") => {
                self.item(of, "1", true)
            }
            (_, Some(Family::Tuple), "2" | "3" | "4") => self.item(of, name, true),
            (
                _,
                Some(Family::Sequence | Family::Map),
                "iterator" | "const_iterator" | "reverse_iterator" | "const_reverse_iterator",
            ) => vec![of.clone()],
            (Value::Foreign(language, ..), Some(Family::Map), "values" | "Values") => {
                vec![made(*language, "list", [of.argument(1)])]
            }
            (
                Value::Foreign(language, ..),
                Some(Family::Sequence),
                "length" | "Length" | "Count" | "size",
            ) => vec![made(*language, "int", [])],
            (Value::Foreign(_, kind, _), Some(Family::Map), _) if &**kind == "Record" => {
                of.argument(1)
            }
            (
                Value::Foreign(..),
                Some(Family::Sequence | Family::Optional),
                "first" | "last" | "value" | "Value" | "current",
            ) => of.argument(0),
            (Value::Instance(class, _), ..) if name.parse::<usize>().is_ok() => {
                let declared = self
                    .parameters(*class)
                    .get(name.parse().unwrap_or(0))
                    .map_or(Vec::new(), |it| self.linked(*class, &it.link));
                or_else(self.as_member_of(of, *class, declared), || vec![Value::Unknown])
            }
            // Kotlin reads Java's `getName()` as `name`.
            (Value::Instance(class, _), ..)
                if self.symbols(class.file).language == tag("java")
                    && name.starts_with(|it: char| it.is_ascii_lowercase()) =>
            {
                let getter = format!("get{}{}", name[..1].to_ascii_uppercase(), &name[1..]);
                or_else(self.result_by_name(of, &[&getter]), || vec![Value::Unknown])
            }
            (Value::Foreign(..) | Value::External, None, _) if !of.may_be_ours() => {
                vec![Value::External]
            }
            _ => vec![Value::Unknown],
        }
    }

    /// A field of a struct or of an enum's variant, by the link to that and a name or a position.
    pub(super) fn payload(self, site: Enclosing, link: &str, key: &str) -> Vec<Value> {
        let symbols = self.symbols(site.file);
        let path = symbols.linked(route::link(link).unwrap_or(0));
        let named = match route::head(&path).rsplit_once('.') {
            Some((receiver, name)) => {
                gather(&self.follow(site, receiver), |it| self.naming().member(it, name))
            }
            None if path == "@self" => {
                self.own_classes(site).into_iter().map(Value::Type).collect()
            }
            None => self.naming().bare(site, route::head(&path)),
        };
        let found = gather(&named, |it| match it {
            Value::Type(class) => self.step(&Value::instance(*class), key),
            Value::Variable(variant) => {
                let parts = self.parameters(*variant);
                let part = parts
                    .iter()
                    .find(|it| it.name == key)
                    .or(key.parse().ok().and_then(|it: usize| parts.get(it)));
                part.map_or(Vec::new(), |it| self.linked(*variant, &it.link))
            }
            _ => Vec::new(),
        });
        or_else(found, || vec![Value::Unknown])
    }
}
