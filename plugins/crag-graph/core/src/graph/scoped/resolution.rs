//! Resolves one use of a name to the functions that it may call.

use std::rc::Rc;

use super::routes::is_type_name;
use super::{Enclosing, Id, Resolver, Value, gather, or_else, prefer};
use crate::index::scope::{DEFAULT, Reach};
use crate::index::{FileId, Usage, UsageKind};
use crate::languages::{self, outward_parts};
use crate::paths;

/// The names under which a constructor is called, besides that of its class.
pub const OWN_CLASS: [&str; 5] = ["@self", "this", "cls", "Self", "new"];
pub const BASE_CLASS: [&str; 3] = ["@super", "super", "base"];
/// The method that runs when an instance is called.
const CALL_METHODS: [&str; 2] = ["__call__", "operator()"];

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
    /// The classes that the call instantiates.
    pub classes: Vec<Id>,
    /// The module or type, outside the tree, that the name is a member of.
    pub outside: Option<Rc<str>>,
}

impl Resolver<'_> {
    pub(super) fn resolution(self, file: FileId, index: usize) -> Resolution {
        let symbols = self.symbols(file);
        let (scope, body, usage) = (symbols.scope(), &symbols.body, &symbols.body.usages[index]);
        let route = scope.fold(body.text(scope.receivers.get(index).copied().unwrap_or_default()));
        let (site, name) =
            (Enclosing { file, index: usage.within }, scope.fold(body.text(usage.name)));
        let mut resolution = match &*route {
            "" => self.resolve_bare(site, usage, &name),
            route => self.resolve_member(site, usage, route, &name),
        };
        if resolution.functions.is_empty() || resolution.certainty != Certainty::Resolved {
            let outside = resolution.outside.clone();
            let mut modules = outside.as_deref().into_iter().chain([&*route]);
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

    fn resolve_bare(self, site: Enclosing, usage: &Usage, name: &str) -> Resolution {
        let found = or_else(self.bare(site, name), || {
            let classes = || self.own_classes(site).into_iter();
            match name {
                _ if usage.kind == UsageKind::Reference || name == "new" => Vec::new(),
                _ if OWN_CLASS.contains(&name) => classes().map(Value::Type).collect(),
                _ if BASE_CLASS.contains(&name) => classes().map(Value::Super).collect(),
                _ => Vec::new(),
            }
        });
        let mut resolution = self.of_values(&found, usage);
        resolution.outside = outside(&found).map(|path| languages::parent_part(&path).into());
        if found.is_empty() && self.symbols(site.file).scope().reach == Reach::Linker {
            resolution.functions = self.graph.resolve(site.file, usage.guard, name);
        }
        resolution
    }

    fn resolve_member(self, site: Enclosing, usage: &Usage, route: &str, name: &str) -> Resolution {
        let receivers = self.follow(site, route);
        let found = gather(&receivers, |receiver| {
            or_else(self.member(receiver, name), || match receiver {
                Value::Type(_) if name == "new" => vec![receiver.clone()],
                _ => Vec::new(),
            })
        });
        if !found.is_empty() || usage.kind == UsageKind::Reference {
            let resolution = self.of_values(&found, usage);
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
            Value::Instance(class) => !self.has_outside_base(*class),
            // This may be a namespace, or a field whose type could not be inferred.
            Value::Global(_, path) => {
                has_implicit_self
                    && outward_parts(path).all(|part| !is_type_name(part) && part != "std")
            }
            _ => false,
        };
        if receivers.iter().any(may_have_it) {
            let (functions, certainty) = self.guess(site.file, route, name);
            return Resolution { functions, certainty, ..Resolution::default() };
        }
        Resolution { outside: outside(&receivers), ..Resolution::default() }
    }

    fn of_values(self, values: &[Value], usage: &Usage) -> Resolution {
        let mut resolution = Resolution::default();
        let is_call = usage.kind != UsageKind::Reference;
        for value in values {
            let inner = match value {
                Value::Module(..) if is_call => self.member(value, DEFAULT),
                Value::Instance(_) if is_call => gather(CALL_METHODS, |it| self.member(value, it)),
                _ => vec![value.clone()],
            };
            for value in inner {
                match value {
                    Value::Function(function) => resolution.functions.push(function),
                    Value::Type(class) if is_call => {
                        resolution
                            .functions
                            .extend(or_else(self.constructors(class, 0), || vec![class]));
                        resolution.classes.push(class);
                    }
                    Value::Super(class) => resolution.functions.extend(self.constructors(class, 1)),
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

fn outside(values: &[Value]) -> Option<Rc<str>> {
    values.iter().find_map(|value| match value {
        Value::Outside(_, path) | Value::Global(_, path) | Value::Foreign(_, path) => {
            Some(path.clone())
        }
        _ => None,
    })
}
