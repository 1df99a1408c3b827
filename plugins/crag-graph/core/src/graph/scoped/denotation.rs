//! Which definitions a written name denotes, as opposed to which value it has.

use super::{Enclosing, Id, Name, Resolver, Value, gather};
use crate::graph::CallGraph;
use crate::index::FileId;
use crate::index::scope::{DEFAULT, Role};
use crate::languages::outward_parts;

#[derive(Default)]
pub struct Denotation {
    /// The definitions that a compiler would name.
    pub exact: Vec<Id>,
    /// The overrides and implementations that may run in their place.
    pub dispatched: Vec<Id>,
    /// Whether it may be any member of that name, since the receiver's type is not known.
    pub is_open: bool,
}

fn definitions(values: &[Value]) -> Vec<Id> {
    let id = |value: &Value| match value {
        Value::Function(id) | Value::Type(id) | Value::Variable(id) => Some(*id),
        _ => None,
    };
    values.iter().filter_map(id).collect()
}

impl CallGraph {
    /// `receiver` is a route, which is empty for a bare name.
    pub(in crate::graph) fn denotation(
        &self,
        site: Enclosing,
        receiver: &str,
        name: &str,
    ) -> Denotation {
        let resolver = self.resolver();
        if receiver.is_empty() {
            let mut exact = definitions(&resolver.naming().bare(site, name));
            // A method of the enclosing class comes with its overrides.
            let own = exact
                .first()
                .filter(|&&it| resolver.detail(it).is_member)
                .map(|&it| self.owner_of(it));
            let dispatched = exact
                .extract_if(.., |it| own.as_ref().is_some_and(|own| *own != self.owner_of(*it)))
                .collect();
            return Denotation { exact, dispatched, is_open: false };
        }
        let (mut found, receivers) =
            (Denotation::default(), resolver.concrete(resolver.follow(site, receiver)));
        for value in &receivers {
            let all = definitions(&resolver.naming().member(value, name));
            let exact = match value {
                Value::Instance(class, _) => {
                    let own = resolver.on_side(resolver.naming().inherited(*class, 0, name), false);
                    definitions(&resolver.naming().values_of(own))
                }
                _ => all.clone(),
            };
            // A member may also be one that the type only leads to.
            let exact = if exact.is_empty() && !resolver.dereferenced(value, name).is_empty() {
                all.clone()
            } else {
                exact
            };
            found.dispatched.extend(all.into_iter().filter(|it| !exact.contains(it)));
            found.exact.extend(exact);
        }
        found.is_open = found.exact.is_empty()
            && receivers.iter().any(|it| resolver.may_have_any_member(site, receiver, it));
        found
    }

    /// Drops the overloads that a call with these arguments does not mean.
    pub(in crate::graph) fn keep_called(
        &self,
        denotation: &mut Denotation,
        site: Enclosing,
        arguments: &str,
    ) {
        let (resolver, all) =
            (self.resolver(), denotation.exact.iter().chain(&denotation.dispatched));
        let mut kept: Vec<Value> = all
            .map(|&it| {
                if resolver.detail(it).role.is_function() {
                    Value::Function(it)
                } else {
                    Value::Variable(it)
                }
            })
            .collect();
        resolver.keep_overloads(&mut kept, None, &super::calls::Call::new(site, arguments));
        let kept = definitions(&kept);
        denotation.exact.retain(|it| kept.contains(it));
        denotation.dispatched.retain(|it| kept.contains(it));
    }

    pub(in crate::graph) fn imported_definitions(&self, file: FileId, import: u32) -> Vec<Id> {
        definitions(&self.resolver().naming().imported(file, import))
    }

    /// The names under which these definitions may be written.
    pub(in crate::graph) fn written_names(&self, name: &str, ids: &[Id]) -> Vec<Name> {
        let own = ids.iter().flat_map(|&id| self.resolver().own_names(id));
        self.names_for(own.chain([name.into()]).collect())
    }

    /// The members of this name that a class has or inherits.
    pub(in crate::graph) fn members_of(&self, class: Id, name: &str) -> Vec<Id> {
        self.resolver().naming().inherited(class, 0, name)
    }

    /// Whether only the member's own file can name it.
    pub(in crate::graph) fn is_private_member(&self, member: Id) -> bool {
        let resolver = self.resolver();
        resolver.symbols(member.file).signature_has(member, "private")
            && !resolver.class_of(member).iter().any(|&it| resolver.is_partial(it))
    }

    pub(in crate::graph) fn classes_of(&self, member: Id) -> Vec<Id> {
        self.resolver().class_of(member)
    }

    /// The subtypes of a type, or the overrides of a member.
    pub(in crate::graph) fn implementations_of(&self, id: Id) -> Vec<Id> {
        let resolver = self.resolver();
        let (symbols, detail) = (resolver.symbols(id.file), resolver.detail(id));
        let is_structural = symbols.conventions.is_structural;
        if detail.role == Role::Class {
            return if is_structural {
                resolver.implementers(id)
            } else {
                resolver.descendants(id)
            };
        }
        let classes = resolver
            .class_of(id)
            .into_iter()
            .filter(|_| detail.is_member && detail.role != Role::Constructor);
        let below = classes.flat_map(|it| {
            if is_structural { resolver.implementers(it) } else { resolver.descendants(it) }
        });
        let mut found: Vec<Id> = below
            .flat_map(|it| self.members_of(it, &symbols.name(id)))
            .filter(|&it| it != id)
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl Resolver<'_> {
    fn may_have_any_member(self, site: Enclosing, route: &str, receiver: &Value) -> bool {
        // A variable of which nothing is known looks like a name from outside the tree.
        let starts_at_variable = || {
            let first = route.split(['.', '(']).next().unwrap_or_default();
            self.naming()
                .bare(site, first)
                .iter()
                .any(|it| matches!(it, Value::Variable(id) if self.detail(*id).role == Role::Datum))
        };
        match receiver {
            Value::Unknown => true,
            Value::Instance(class, _) => {
                !self.has_outside_base(*class)
                    || !self.symbols(site.file).conventions.is_structural && route != "@self"
            }
            Value::Global(_, path)
                if outward_parts(path)
                    .all(|it| !super::routes::is_type_name(it) && it != "std") =>
            {
                true
            }
            Value::Outside(..) | Value::Global(..) | Value::Foreign(..) => starts_at_variable(),
            Value::Type(class) => ["const", "let", "var"]
                .iter()
                .any(|it| self.symbols(class.file).signature_has(*class, it)),
            Value::Literal(..) => true,
            Value::Local(..) => route.starts_with('@') || starts_at_variable(),
            _ => false,
        }
    }

    /// A variable as a definition. One that only exports a name stands for that too.
    pub(super) fn as_definition(self, id: Id) -> Vec<Value> {
        let symbols = self.symbols(id.file);
        let (route, signature) =
            (symbols.route(id), symbols.body.text(symbols.definition(id).signature));
        let is_export = symbols.name(id) == DEFAULT
            || signature.ends_with(" as")
            || signature.contains("exports.");
        let exported = || match route.rsplit_once('.') {
            _ if !is_export || route.is_empty() || route.ends_with(')') => Vec::new(),
            Some((receiver, name)) => {
                gather(&self.follow(id, receiver), |it| self.member(it, name))
            }
            None => self.bare(id, &route),
        };
        [vec![Value::Variable(id)], self.memoized(super::Subquery::ValueOf(id), exported)].concat()
    }
}
