//! What the standard libraries' collections, wrappers and function types hold and give.

use super::calls::Call;
use super::routes::is_type_name;
use super::value::no_arguments;
use super::{Resolver, Value, gather};
use crate::index::route;
use crate::languages::{Tag, last_part, parent_part, tag};

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Anything that has elements, iterators included.
    Sequence,
    Map,
    /// It holds one value, or will, or may.
    Optional,
    Pointer,
    Tuple,
}

const FAMILIES: [(Family, &str); 5] = [
    (Family::Pointer, "pointer shared_ptr unique_ptr weak_ptr scoped_refptr RefPtr"),
    (Family::Tuple, "tuple Tuple pair Pair KeyValuePair"),
    (
        Family::Optional,
        "Option Optional optional Result Cell OnceCell OnceLock LazyCell Weak atomic AtomicReference \
        ThreadLocal  WeakReference WeakRef SoftReference Future CompletableFuture Lazy JoinHandle",
    ),
    (
        Family::Map,
        "Map map dict Dict Dictionary IDictionary Mapping MutableMapping Record defaultdict unordered_map multimap Hash Seq2",
    ),
    (
        Family::Sequence,
        "Array ArrayLike AsyncGenerator BinaryHeap Collection Deque Enumeration Generator ICollection IEnumerable \
        IntoIter Iter IterMut Peekable Receiver Seq Sequence Stack array chan deque frozenset initializer_list list multiset \
        priority_queue queue set slice span stack unordered_set vector",
    ),
];
/// For the many names such as `ArrayList` and `BTreeMap`.
const ENDINGS: [(Family, &str); 3] = [
    (Family::Map, "Map Dict"),
    (Family::Optional, "Result"),
    (Family::Sequence, "Array Deque Iterable Iterator List Queue Set Stream Vec Vector"),
];

fn is_in(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|it| it == name)
}

pub fn family(value: &Value) -> Option<Family> {
    let name = match value {
        Value::Foreign(_, path, _) if path.ends_with("Map.Entry") => return Some(Family::Tuple),
        Value::Foreign(_, path, arguments)
            if last_part(path) == "Entry" && arguments.len() == 2 =>
        {
            return Some(Family::Tuple);
        }
        Value::Foreign(_, path, _) | Value::Literal(_, path, _) => last_part(path),
        _ => return None,
    };
    let by_ending = || {
        ENDINGS.iter().find(|it| {
            !value.arguments().is_empty() && it.1.split(' ').any(|end| name.ends_with(end))
        })
    };
    let is_plain = || {
        is_in("Vec VecDeque List ArrayList LinkedList Set HashSet BTreeSet Iterator Iterable", name)
            .then_some(&(Family::Sequence, ""))
    };
    let is_map = || {
        is_in("HashMap BTreeMap TreeMap LinkedHashMap OrderedDict WeakMap", name)
            .then_some(&(Family::Map, ""))
    };
    FAMILIES
        .iter()
        .find(|it| is_in(it.1, name))
        .or_else(by_ending)
        .or_else(is_plain)
        .or_else(is_map)
        .map(|it| it.0)
}

/// An instance of a library's type.
pub fn made<const N: usize>(language: Tag, name: &str, arguments: [Vec<Value>; N]) -> Value {
    Value::Foreign(language, name.into(), no_arguments()).with_arguments(arguments)
}

/// Turns a library's function type, such as Java's `Function<A, B>`, into a signature.
pub fn normalized(instance: Value) -> Value {
    let (Value::Foreign(_, path, _), [rest @ .., last]) = (&instance, instance.arguments()) else {
        return instance;
    };
    let (nothing, all) = (vec![Value::Unknown], instance.arguments().to_vec());
    let parts = match last_part(path) {
        "Function" | "BiFunction" | "Func" | "Supplier" | "Callable" => {
            [vec![last.clone()], rest.to_vec()].concat()
        }
        "Consumer" | "BiConsumer" | "Predicate" | "BiPredicate" | "Action" | "ToIntFunction"
        | "ToLongFunction" => [vec![nothing], all].concat(),
        "UnaryOperator" | "BinaryOperator" => vec![last.clone(); 3],
        "Comparator" => vec![nothing, last.clone(), last.clone()],
        "function" if matches!(last[..], [Value::Signature(_)]) => return last[0].clone(),
        _ => return instance,
    };
    Value::Signature(no_arguments()).with_arguments(parts)
}

/// What a method gives.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Same,
    /// A sequence of the receiver's elements.
    Elements,
    Element,
    /// An element, which in Rust is an `Option`.
    Found,
    /// An optional element in any language.
    Optional,
    /// The same kind of container, with the results of the function that is passed.
    Mapped,
    /// The same, where each result is a container too.
    FlatMapped,
    Flattened,
    /// The result of the function that is passed.
    Result,
    Enumerated,
    Zipped,
    Keys,
    Values,
    Pointer,
}

const SEQUENCE_METHODS: [(Shape, &str); 10] = [
    (
        Shape::Elements,
        "AsEnumerable Concat Distinct OrderBy OrderByDescending Skip Take ThenBy ToArray ToList Where asSequence \
        as_mut_slice as_ref as_slice begin by_ref cbegin cend chain clone cloned collect concat copied copy descendingIterator \
        distinct drain drop end entrySet filter filterNot filterNotNull fuse inspect into_iter into_par_iter iter iter_mut \
        iterator limit listIterator par_iter parallel parallelStream peekable rbegin rend rev reverse reversed skip skip_while slice \
        sort sorted sortedBy splice split_off step_by stream subList take_while toArray toList toMutableList toSet toSorted to_owned \
        to_vec unique values",
    ),
    (
        Shape::Element,
        "Dequeue ElementAt First FirstOrDefault Last LastOrDefault Peek Pop Single SingleOrDefault element \
        firstOrNull getFirst getLast lastOrNull nextElement popleft previous removeFirst removeLast single swap_remove top",
    ),
    (
        Shape::Found,
        "at back find findLast first first_mut front get get_mut last last_mut max_by max_by_key min_by min_by_key next \
        next_back nth peek poll pop pop_back pop_front recv remove shift",
    ),
    (Shape::Optional, "findAny findFirst max min"),
    (Shape::Mapped, "Select compactMap map mapNotNull"),
    (Shape::FlatMapped, "SelectMany filter_map flatMap flat_map map_while"),
    (Shape::Flattened, "flat flatten"),
    (Shape::Result, "find_map fold reduce try_fold"),
    (Shape::Enumerated, "enumerate enumerated entries withIndex"),
    (Shape::Zipped, "zip"),
];
const MAP_METHODS: [(Shape, &str); 7] = [
    (
        Shape::Found,
        "at compute computeIfAbsent fetch get getOrDefault getOrPut getValue get_mut insert merge pop put putIfAbsent remove setdefault",
    ),
    (Shape::Optional, "entry"),
    (Shape::Keys, "into_keys keySet keys"),
    (Shape::Values, "into_values values values_mut"),
    (Shape::Same, "clone copy"),
    (Shape::Elements, "entries items"),
    (Shape::Pointer, "find lower_bound upper_bound"),
];
const OPTIONAL_METHODS: [(Shape, &str); 6] = [
    (
        Shape::Same,
        "as_deref as_deref_mut as_mut as_ref borrow clone cloned context copied filter inspect_err lock map_err ok ok_or \
        ok_or_else or or_else replace take transpose upgrade with_context",
    ),
    (
        Shape::Element,
        "deref expect get get_or_init get_or_insert get_or_insert_with insert join load orElse orElseGet orElseThrow or_default \
        or_insert or_insert_with unwrap unwrap_or unwrap_or_default unwrap_or_else value value_or",
    ),
    (Shape::Mapped, "map thenApply"),
    (Shape::Result, "and_then flatMap map_or map_or_else"),
    (Shape::Elements, "into_iter iter iter_mut stream"),
    (Shape::Flattened, "flatten"),
];

/// A type, and the methods of Java's and C++'s libraries that return it whatever their receiver.
const BASIC_RESULTS: [(&str, &str); 8] = [
    (
        "String",
        "concat format getCanonicalName getMessage getName getProperty getSimpleName getTypeName join lineSeparator repeat replace replaceAll substr substring toLowerCase toString toUpperCase to_string trim",
    ),
    (
        "int",
        "compareTo count floatToIntBits getModifiers hashCode indexOf intValue lastIndexOf length ordinal parseInt size",
    ),
    (
        "long",
        "currentTimeMillis doubleToLongBits getTime getTimeInMillis longValue nanoTime parseLong toMillis",
    ),
    ("double", "doubleValue parseDouble"),
    ("char", "charAt charValue"),
    (
        "boolean",
        "booleanValue contains containsKey empty endsWith equals equalsIgnoreCase hasNext isEmpty isPresent matches startsWith",
    ),
    ("Class", "getClass getComponentType getDeclaringClass getReturnType getSuperclass"),
    ("literal", "c_str"),
];

fn shape_in(table: &[(Shape, &str)], name: &str) -> Option<Shape> {
    table.iter().find(|it| is_in(it.1, name)).map(|it| it.0)
}

fn signature(parameters: impl IntoIterator<Item = Vec<Value>>) -> Vec<Value> {
    vec![
        Value::Signature(no_arguments()).with_arguments([Vec::new()].into_iter().chain(parameters)),
    ]
}

impl Resolver<'_> {
    /// The result of a method that the tree does not define, if the library's rules give one.
    pub(super) fn library_method(
        self,
        receiver: &Value,
        name: &str,
        call: &Call,
    ) -> Option<Vec<Value>> {
        let language = self.symbols(call.site.file).language;
        match receiver {
            // Grammars drop a promise from a type, and Kotlin has these methods on everything.
            _ if call.expects.is_some() && is_in("also let takeIf then", name) => {
                Some(signature([vec![receiver.clone()]]))
            }
            _ if is_in("let then", name) && !call.link(0).is_empty() => {
                Some(self.result_of_argument(call))
            }
            _ if call.expects.is_none() && is_in("also catch finally takeIf", name) => {
                Some(vec![receiver.clone()])
            }
            Value::Signature(_) | Value::Closure(..) | Value::Function(_) => {
                is_in("apply call get invoke Invoke", name).then(|| {
                    self.call_values(
                        std::slice::from_ref(receiver),
                        None,
                        &Call { arguments: "*=", ..*call },
                    )
                })
            }
            Value::Literal(..) => self.library_method(&self.as_collection(receiver), name, call),
            Value::Instance(..) => {
                let is_iterator =
                    language == tag("rust") && !self.member(receiver, "next").is_empty();
                let own = is_iterator.then(|| {
                    made(language, "Iterator", [self.elements(std::slice::from_ref(receiver))])
                });
                let mut bases = own
                    .into_iter()
                    .chain(self.outside_bases(receiver))
                    .chain(self.dereferenced(receiver, name));
                bases.find_map(|it| family(&it).and_then(|_| self.library_method(&it, name, call)))
            }
            _ => self.family_method(receiver, family(receiver)?, name, call),
        }
    }

    fn family_method(
        self,
        receiver: &Value,
        family: Family,
        name: &str,
        call: &Call,
    ) -> Option<Vec<Value>> {
        let (language, whole) =
            (self.symbols(call.site.file).language, std::slice::from_ref(receiver));
        let pair = |a, b| vec![made(language, "tuple", [a, b])];
        let element = match family {
            Family::Map => pair(receiver.argument(0), receiver.argument(1)),
            _ => self.elements(whole),
        };
        if call.expects.is_some() {
            return Some(match (family, name) {
                (Family::Map, "forEach") if language == tag("javascript") => {
                    signature([receiver.argument(1), receiver.argument(0)])
                }
                (
                    Family::Map,
                    "forEach" | "retain" | "compute" | "computeIfAbsent" | "replaceAll" | "each",
                ) => signature(receiver.arguments().to_vec()),
                (Family::Map, "set" | "put" | "insert") => receiver.argument(1),
                (Family::Sequence, "push" | "add" | "append" | "unshift") => element,
                (_, "fold" | "try_fold") => {
                    signature([self.linked(call.site, call.link(0)), element])
                }
                (_, "reduce") if !call.link(1).is_empty() && call.expects == Some(0) => {
                    signature([self.linked(call.site, call.link(1)), element])
                }
                (_, "map_err" | "or_else" | "unwrap_or_else" | "inspect_err") => {
                    signature([receiver.argument(1)])
                }
                (
                    _,
                    "reduce" | "sort" | "sorted" | "toSorted" | "sort_by" | "sort_unstable_by"
                    | "max_by" | "min_by" | "dedup_by",
                ) => signature([element.clone(), element]),
                _ => signature([element]),
            });
        }
        let shape = match (family, name) {
            (Family::Tuple, "getKey" | "getValue") => {
                return Some(receiver.argument(usize::from(name == "getValue")));
            }
            (Family::Pointer, "get" | "release" | "lock") => Shape::Pointer,
            (Family::Sequence, "find" | "data" | "erase") if language == tag("cpp") => {
                Shape::Pointer
            }
            (Family::Sequence, "take") => {
                if call.arguments.is_empty() {
                    Shape::Element
                } else {
                    Shape::Elements
                }
            }
            (Family::Sequence, "collect") if !call.types.is_empty() => {
                return Some(self.collected(element, call));
            }
            (Family::Sequence, "toArray") if language == tag("java") => {
                return Some(vec![made(language, "array", [element])]);
            }
            (Family::Sequence, "peek") if !call.arguments.is_empty() => Shape::Same,
            (Family::Sequence, _) => shape_in(&SEQUENCE_METHODS, name)?,
            (Family::Map, _) => {
                shape_in(&MAP_METHODS, name).or_else(|| shape_in(&SEQUENCE_METHODS, name))?
            }
            (Family::Optional, _) => shape_in(&OPTIONAL_METHODS, name)?,
            _ => return None,
        };
        let holder = if family == Family::Optional { "Option" } else { "Iterator" };
        let holding = |name: &str, inner| vec![made(language, name, [inner])];
        let found = || if family == Family::Map { receiver.argument(1) } else { element.clone() };
        Some(match shape {
            Shape::Same => whole.to_vec(),
            Shape::Elements => holding("Iterator", element),
            Shape::Found if language != tag("rust") => found(),
            Shape::Found | Shape::Optional => holding("Option", found()),
            Shape::Element => element,
            Shape::Mapped => holding(holder, self.result_of_argument(call)),
            Shape::FlatMapped => holding(holder, self.elements(&self.result_of_argument(call))),
            Shape::Flattened => holding(holder, self.elements(&element)),
            Shape::Result => self.result_of_argument(call),
            Shape::Enumerated => holding("Iterator", pair(vec![Value::External], element)),
            Shape::Zipped => holding(
                "Iterator",
                pair(element, self.elements(&self.linked(call.site, call.link(0)))),
            ),
            Shape::Keys => holding("Iterator", receiver.argument(0)),
            Shape::Values => holding("Iterator", receiver.argument(1)),
            Shape::Pointer => holding("pointer", element),
        })
    }

    /// Rust's `collect::<Vec<_>>()`, whose blanks are filled by the elements.
    fn collected(self, element: Vec<Value>, call: &Call) -> Vec<Value> {
        let language = self.symbols(call.site.file).language;
        gather(
            self.linked(call.site, route::entries(call.types).next().map_or("", |it| it.1)),
            |kind| {
                let items = |position: &str| gather(&element, |it| self.item(it, position, true));
                vec![match family(&kind) {
                    _ if !kind.arguments().is_empty() && !kind.has(&|it| *it == Value::Unknown) => {
                        kind
                    }
                    Some(Family::Sequence) => kind.with_arguments([element.clone()]),
                    Some(Family::Map) => kind.with_arguments([items("0"), items("1")]),
                    Some(Family::Optional) => kind.with_arguments([vec![made(
                        language,
                        "Vec",
                        [gather(&element, |it| self.inner(it))],
                    )]]),
                    _ => kind,
                }]
            },
        )
    }

    /// The result of a library's method that gives a number, a text or the like, which overloads may differ by.
    pub(super) fn basic_result(
        self,
        receiver: &Value,
        name: &str,
        call: &Call,
    ) -> Option<Vec<Value>> {
        let language = self.symbols(call.site.file).language;
        if call.expects.is_some() || ![tag("java"), tag("cpp")].contains(&language) {
            return None;
        }
        let kind = match (receiver, name) {
            (Value::Global(_, path), "valueOf") => last_part(parent_part(path)),
            (Value::Global(_, path), _)
                if path.starts_with("Character.")
                    && name.starts_with("to")
                    && name != "toString" =>
            {
                "char"
            }
            (Value::Foreign(_, path, _), "data") if path.ends_with("string") => "literal",
            _ => BASIC_RESULTS.iter().find(|it| is_in(it.1, name))?.0,
        };
        Some(vec![made(language, kind, [])])
    }

    /// The result of the last argument that is a function.
    fn result_of_argument(self, call: &Call) -> Vec<Value> {
        let is_function = |it: &Value| {
            matches!(
                it,
                Value::Closure(..) | Value::Function(_) | Value::Signature(_) | Value::Type(_)
            )
        };
        let all = route::entries(call.arguments).map(|(_, link)| self.linked(call.site, link));
        let function = all.filter(|it| it.iter().any(is_function)).last();
        function.map_or(vec![Value::Unknown], |it| {
            self.call_values(&it, None, &Call::new(call.site, "*="))
        })
    }

    /// The result of a library's function that passes on what it is given.
    pub(super) fn library_function(
        self,
        language: Tag,
        path: &str,
        call: &Call,
    ) -> Option<Vec<Value>> {
        let (module, name) = (last_part(parent_part(path)), last_part(path));
        let argument = |position| self.linked(call.site, call.link(position));
        let elements = |position| self.elements(&argument(position));
        let list = |inner| vec![made(language, "list", [inner])];
        let pairs = |a, b| list(vec![made(language, "tuple", [a, b])]);
        let all =
            || gather(route::entries(call.arguments), |(_, link)| self.linked(call.site, link));
        let of_map = |position| {
            gather(&self.concrete(argument(0)), |it| self.as_collection(it).argument(position))
        };
        if let Some(position) = call.expects {
            let compared = is_in(
                "sort stable_sort sorted min max find_if remove_if for_each any_of all_of SortFunc IndexFunc ContainsFunc from",
                name,
            );
            let source = if is_in("map filter", name) { 1 } else { 0 };
            return (position != source && (compared || source == 1))
                .then(|| signature([elements(source), elements(source)]));
        }
        Some(match (module, name) {
            ("mem", "take" | "replace")
            | ("Promise", "resolve" | "all")
            | ("Object", "assign" | "freeze")
            | ("functools", "partial") => argument(0),
            (
                _,
                "append" | "checkNotNull" | "copy" | "deepcopy" | "forward" | "move"
                | "requireNonNull" | "structuredClone" | "unmodifiableList" | "unmodifiableMap"
                | "unmodifiableSet",
            ) => argument(0),
            ("" | "typing", "cast") => self.instances(&argument(0), call.site, ""),
            ("", "getattr" | "eval") | ("importlib", _) | ("Reflect", _) => vec![Value::Unknown],
            ("Array", "from") if !call.link(1).is_empty() => list(self.result_of_argument(call)),
            (
                "",
                "list" | "sorted" | "reversed" | "tuple" | "set" | "frozenset" | "iter" | "Set",
            )
            | ("Array", "from")
            | ("Arrays", "stream")
                if call.types.is_empty() =>
            {
                list(elements(0))
            }
            ("", "WeakRef") => vec![made(language, name, [argument(0)])],
            (_, "ArrayList" | "HashSet" | "LinkedList") if call.types.is_empty() => {
                list(elements(0))
            }
            ("", "filter") => list(elements(1)),
            ("", "map") if language == tag("python") => list(self.result_of_argument(call)),
            ("", "next" | "min" | "max") if call.link(1).is_empty() || name == "next" => {
                elements(0)
            }
            ("std", "min" | "max") => argument(0),
            ("std", "get") if call.types.is_empty() => elements(0),
            ("", "enumerate") => pairs(vec![Value::External], elements(0)),
            ("", "zip") => pairs(elements(0), elements(1)),
            ("", "pairs" | "ipairs") => argument(0),
            ("Object", "values") => list(of_map(1)),
            ("Object", "entries") => pairs(vec![Value::External], of_map(1)),
            ("Optional", "of" | "ofNullable") => vec![made(language, "Optional", [argument(0)])],
            ("List" | "Set" | "Stream", "of")
            | ("iter", "once")
            | (_, "asList" | "singletonList" | "listOf" | "mutableListOf" | "setOf" | "arrayOf")
                if call.types.is_empty() =>
            {
                list(all())
            }
            (_, "listOf" | "mutableListOf" | "emptyList" | "setOf" | "mutableSetOf") => {
                self.instances(&[Value::Outside(language, "List".into())], call.site, call.types)
            }
            ("std", _) if family(&made(language, name, [])).is_some() || name == "string" => {
                self.instances(&[Value::Outside(language, path.into())], call.site, call.types)
            }
            ("", "len" | "sizeof" | "strlen") => vec![made(language, "int", [])],
            // Rust has no constructors, only these customs.
            (kind, _)
                if (is_type_name(kind)
                    || is_in("u8 u16 u32 u64 usize i8 i16 i32 i64 f32 f64", kind))
                    && ["new", "from", "with_", "default"]
                        .iter()
                        .any(|it| name.starts_with(it))
                    && language == tag("rust") =>
            {
                let kind = made(language, parent_part(path), []);
                if family(&kind).is_none() && all().iter().any(Value::may_be_ours) {
                    vec![Value::Unknown]
                } else {
                    vec![kind]
                }
            }
            _ => return None,
        })
    }
}
