//! Resolves one use of a name to the functions that it may call.

use std::rc::Rc;

use super::calls::{CALL_METHODS, Call};
use super::routes::is_type_name;
use super::{Enclosing, Id, Resolver, Value, gather, or_else, prefer};
use crate::index::route::{GLOBAL, Qualifier, VALUE};
use crate::index::scope::{DEFAULT, Reach};
use crate::index::{FileId, Usage, UsageKind};
use crate::languages::{self, outward_parts};
use crate::paths;

/// The names under which a constructor is called, besides that of its class.
pub const OWN_CLASS: [&str; 5] = ["@self", "this", "cls", "Self", "new"];
pub const BASE_CLASS: [&str; 3] = ["@super", "super", "base"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Certainty {
    /// Scopes, imports and types identify the function.
    #[default]
    Resolved,
    /// The receiver is unknown, and few methods have the name.
    Guessed,
    /// The receiver is unknown, and may have any of the methods of that name, or none.
    Open,
}

#[derive(Clone, Default)]
pub struct Resolution {
    /// The possible callees, likeliest first. A class without a constructor stands for itself.
    pub functions: Vec<Id>,
    pub certainty: Certainty,
    /// The other methods of that name, which a guess passes over.
    pub unlikely: Vec<Id>,
    /// The classes that the call instantiates.
    pub classes: Vec<Id>,
    /// The module or type, outside the tree, that the name is a member of.
    pub outside: Option<Rc<str>>,
}

impl Resolver<'_> {
    pub(super) fn resolution(self, file: FileId, index: usize) -> Resolution {
        let symbols = self.symbols(file);
        let (scope, body, usage) = (symbols.scope(), &symbols.body, &symbols.body.usages[index]);
        let text = symbols.qualifier(index);
        let qualifier = Qualifier::of(&text);
        let route = qualifier.receiver;
        let (site, name) =
            (Enclosing { file, index: usage.within }, scope.fold(body.text(usage.name)));
        let call = Call::new(
            site,
            if usage.kind == UsageKind::Reference { "*=" } else { qualifier.arguments },
        );
        let call = Call { receiver: route, ..call };
        let mut resolution = match route {
            "" | GLOBAL => self.resolve_bare(&call, usage, &name),
            _ if name == VALUE => self.of_values(&self.follow(site, route), None, &call, usage),
            _ if is_operator(&name) => self.resolve_operator(&call, usage, route, &name),
            _ => self.resolve_member(&call, usage, &qualifier, &name),
        };
        if resolution.functions.is_empty() || resolution.certainty != Certainty::Resolved {
            let outside = resolution.outside.clone();
            let mut modules = outside.as_deref().into_iter().chain([route]);
            if let Some(functions) = modules.find_map(|it| {
                Some(self.foreign(site, usage, it, &name)).filter(|it| !it.is_empty())
            }) {
                resolution = Resolution { functions, ..Resolution::default() };
            }
        }
        if resolution.certainty == Certainty::Resolved {
            let (graph, functions) = (self.graph, &mut resolution.functions);
            if graph
                .preprocessor
                .state(file, &[symbols.definition(site).guard, usage.guard])
                .is_live()
            {
                prefer(functions, |&id| graph.state_of(id).is_live());
            }
            if !paths::is_test(&graph.index.path(file)) {
                prefer(functions, |id| !paths::is_test(&graph.index.path(id.file)));
            }
            prefer(functions, |id| !languages::is_declarations(&graph.index.path(id.file)));
            prefer(functions, |&id| !self.symbols(id.file).signature_has(id, "@overload"));
        }
        resolution
    }

    fn resolve_bare(self, call: &Call, usage: &Usage, name: &str) -> Resolution {
        let site = call.site;
        let visible = match call.receiver {
            GLOBAL => self.in_namespace(site.file, "", name),
            _ => self.bare(site, name),
        };
        let found = or_else(visible, || {
            let classes = || self.own_classes(site).into_iter();
            match name {
                _ if usage.kind == UsageKind::Reference || name == "new" => Vec::new(),
                _ if OWN_CLASS.contains(&name) => classes().map(Value::Type).collect(),
                _ if BASE_CLASS.contains(&name) => classes().map(Value::Super).collect(),
                _ => Vec::new(),
            }
        });
        let mut resolution = self.of_values(&found, None, call, usage);
        // Of the closures that blocks give one name, the latest before the call is in scope.
        let symbols = self.symbols(site.file);
        let is_local = |it: &Id| {
            it.file == site.file
                && symbols.detail(*it).within.is_some()
                && symbols.name(*it) == name
                && symbols.definition(*it).line <= usage.line
        };
        if ["rust", "go", "javascript"].map(languages::tag).contains(&symbols.language) {
            super::keep_best(&mut resolution.functions, |it| is_local(it).then_some(it.index));
        }
        resolution.outside = outside(&found).map(|path| languages::parent_part(&path).into());
        if found.is_empty() && self.symbols(site.file).scope().reach == Reach::Linker {
            resolution.functions = self.graph.resolve(site.file, usage.guard, name);
        }
        resolution
    }

    /// An operator is a method of its first operand, or a function that takes all of them.
    fn resolve_operator(self, call: &Call, usage: &Usage, route: &str, name: &str) -> Resolution {
        let operands = self.concrete(self.follow(call.site, route));
        let mut found =
            gather(operands.iter().filter(|it| matches!(it, Value::Instance(..))), |it| {
                self.member(it, name)
            });
        found.retain(|it| matches!(it, Value::Function(id) if self.takes_as_many(*id, None, call)));
        // Each class has an assignment of its own, which the compiler may make.
        let is_own = |id: Id| {
            operands.iter().any(
                |it| matches!(it, Value::Instance(class, _) if self.class_of(id).contains(class)),
            )
        };
        found.retain(|it| name != "operator=" || matches!(it, Value::Function(id) if is_own(*id)));
        if found.is_empty() {
            return Resolution {
                functions: self.free_operators(&operands, call, name),
                ..Resolution::default()
            };
        }
        self.of_values(&found, None, call, usage)
    }

    fn resolve_member(
        self,
        call: &Call,
        usage: &Usage,
        qualifier: &Qualifier,
        name: &str,
    ) -> Resolution {
        let (site, route) = (call.site, qualifier.receiver);
        let receivers = self.as_scope(site, route, name, self.concrete(self.follow(site, route)));
        let found = gather(&receivers, |receiver| {
            or_else(self.member(receiver, name), || match receiver {
                Value::Type(_) if name == "new" => vec![receiver.clone()],
                _ => Vec::new(),
            })
        });
        if !found.is_empty() || usage.kind == UsageKind::Reference {
            let resolution = self.of_values(&found, receivers.first(), call, usage);
            // A module may re-export what an `extern` block declares.
            return Resolution {
                outside: outside(&found)
                    .filter(|it| it.starts_with("extern."))
                    .map(|_| "extern".into()),
                ..resolution
            };
        }
        let has_implicit_self = self.symbols(site.file).scope().has_implicit_self;
        let may_have_it = |receiver: &Value| match receiver {
            Value::Unknown => true,
            Value::Instance(class, _) => !self.has_outside_base(*class),
            // This may be a namespace, or a field whose type could not be inferred.
            Value::Global(_, path) => {
                has_implicit_self
                    && outward_parts(path).all(|part| !is_type_name(part) && part != "std")
            }
            _ => false,
        };
        if receivers.iter().any(may_have_it) {
            return self.guess(
                call,
                if qualifier.local.is_empty() { route } else { qualifier.local },
                name,
            );
        }
        Resolution { outside: outside(&receivers), ..Resolution::default() }
    }

    fn of_values(
        self,
        values: &[Value],
        receiver: Option<&Value>,
        call: &Call,
        usage: &Usage,
    ) -> Resolution {
        let mut resolution = Resolution::default();
        let is_call = usage.kind != UsageKind::Reference;
        let mut values = if is_call { self.concrete(values.to_vec()) } else { values.to_vec() };
        if is_call {
            self.keep_overloads(&mut values, receiver, call);
        }
        let constructors = |class, skipped| {
            let mut all = self.values_of(self.constructors(class, skipped));
            self.keep_overloads(&mut all, None, call);
            all.into_iter()
                .filter_map(|it| if let Value::Function(id) = it { Some(id) } else { None })
                .collect::<Vec<_>>()
        };
        for value in &values {
            let inner = match value {
                // Go's `table[key](x)` is parsed like a call of a generic function.
                Value::Literal(..) if is_call => self.item(value, "", false),
                Value::Module(..) if is_call => self.member(value, DEFAULT),
                Value::Instance(..) if is_call => gather(CALL_METHODS, |it| self.member(value, it)),
                _ => vec![value.clone()],
            };
            for value in inner {
                match value {
                    Value::Function(function) => resolution.functions.push(function),
                    Value::Type(class) if is_call => {
                        resolution
                            .functions
                            .extend(or_else(constructors(class, 0), || vec![class]));
                        resolution.classes.push(class);
                    }
                    Value::Super(class) => resolution.functions.extend(constructors(class, 1)),
                    _ => {}
                }
            }
        }
        if !is_call {
            prefer(&mut resolution.functions, |&function| self.is_getter(function));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        resolution.functions.retain(|&function| seen.insert(function));
        resolution
    }
}

pub fn is_operator(name: &str) -> bool {
    name.strip_prefix("operator")
        .is_some_and(|it| it.starts_with(|it: char| it.is_ascii_punctuation() && it != '_'))
}

fn outside(values: &[Value]) -> Option<Rc<str>> {
    values.iter().find_map(|value| match value {
        Value::Outside(_, path) | Value::Global(_, path) | Value::Foreign(_, path, _) => {
            Some(path.clone())
        }
        _ => None,
    })
}
