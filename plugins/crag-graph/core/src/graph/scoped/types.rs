//! Class hierarchies: membership, inheritance and overriding.

use rustc_hash::FxHashSet;

use super::names::owner_tag;
use super::{Enclosing, Id, Resolver, Subquery, Value, gather, or_else};
use crate::index::postings::Extends;
use crate::index::scope::{CONSTRUCTOR, Reach, Role};
use crate::languages::{Lookup, Tag, last_part, parent_part};

fn classes(values: &[Value]) -> Vec<Id> {
    values.iter().filter_map(Value::as_type).collect()
}

impl Resolver<'_> {
    /// The enclosing member or type, which decides what `self` is.
    fn member_around(self, site: Enclosing) -> Option<Id> {
        let symbols = self.symbols(site.file);
        symbols
            .outward(site)
            .find(|&id| symbols.detail(id).is_member || symbols.detail(id).role.is_type())
    }

    pub(super) fn own_classes(self, site: Enclosing) -> Vec<Id> {
        self.member_around(site).map_or(Vec::new(), |id| {
            match self.symbols(id.file).detail(id).role {
                Role::Class => vec![id],
                Role::Extension => self.extended_by(id),
                _ => self.class_of(id),
            }
        })
    }

    pub(super) fn own_instance(self, site: Enclosing) -> Vec<Value> {
        let instances = self.own_classes(site).into_iter().map(Value::Instance).collect();
        or_else(instances, || {
            let symbols = self.symbols(site.file);
            let owner = self.member_around(site).map(|member| symbols.owner(member));
            Vec::from_iter(owner.map(|owner| Value::Local(site.file, owner.into())))
        })
    }

    /// The class that a member belongs to. For a type from outside the tree, its extension.
    pub(super) fn class_of(self, member: Id) -> Vec<Id> {
        let symbols = self.symbols(member.file);
        let owner = symbols.owner(member);
        match symbols.class_around(member) {
            _ if owner.is_empty() => Vec::new(),
            Some(class) if symbols.detail(class).role == Role::Class => vec![class],
            Some(extension) => self.extended_by(extension),
            None => self.class_named(member, parent_part(&owner), last_part(&owner)),
        }
    }

    fn extended_by(self, extension: Id) -> Vec<Id> {
        let symbols = self.symbols(extension.file);
        let found =
            self.class_named(extension, &symbols.owner(extension), &symbols.name(extension));
        or_else(found, || vec![extension])
    }

    fn class_named(self, site: Enclosing, namespace: &str, name: &str) -> Vec<Id> {
        if self.is_naming {
            return self.for_values().class_named(site, namespace, name);
        }
        classes(&self.memoized(Subquery::ClassOf(site), || {
            let mut found =
                or_else(self.nested(site, name), || self.in_namespace(site.file, namespace, name));
            found.retain(|value| value.as_type().is_some());
            or_else(found, || match namespace {
                "" => Vec::new(),
                _ => gather(&self.follow(self.whole_file(site), namespace), |outer| {
                    self.member(outer, name)
                }),
            })
        }))
    }

    /// The definition that stands for the file.
    fn whole_file(self, site: Enclosing) -> Enclosing {
        Enclosing { file: site.file, index: self.symbols(site.file).scope().details.len() as u32 }
    }

    /// Whether a class may be declared several times, each adding to it.
    pub(super) fn is_partial(self, class: Id) -> bool {
        let symbols = self.symbols(class.file);
        symbols.conventions.reopens_classes || symbols.signature_has(class, "partial")
    }

    fn is_same_class(self, class: Id, other: Id) -> bool {
        let (ours, theirs) = (self.symbols(class.file), self.symbols(other.file));
        class == other
            || (self.is_partial(class)
                && ours.name(class) == theirs.name(other)
                && ours.owner(class) == theirs.owner(other))
    }

    /// The members of this name that a class has without inheriting them.
    pub(super) fn declared_in(self, class: Id, name: &str) -> Vec<Id> {
        let symbols = self.symbols(class.file);
        let class_name = symbols.name(class);
        let is_member =
            |&id: &Id| self.class_of(id).into_iter().any(|it| self.is_same_class(class, it));
        let is_one_file =
            symbols.scope().reach == Reach::File && symbols.conventions.lookup != Lookup::Members;
        let mut found = if is_one_file {
            symbols.named(name).filter(|&id| last_part(&symbols.owner(id)) == class_name).collect()
        } else {
            let tag = owner_tag(&class_name);
            self.declared(symbols.language, name, |it| it.owner == tag)
        };
        found.retain(|id| self.sees(self.detail(*id).role) && is_member(id));
        found
    }

    /// A class and its ancestors, in method resolution order. `Unknown` stands for any outside the
    /// tree.
    fn ancestors(self, class: Id) -> Vec<Value> {
        self.memoized(Subquery::Ancestors(class), || {
            let mut all = vec![Value::Type(class)];
            for base in self.bases(class) {
                match base {
                    Value::Type(base) => all.extend(self.ancestors(base)),
                    _ => all.push(Value::Unknown),
                }
            }
            // A base that two others share comes after both.
            let mut seen = FxHashSet::default();
            all.reverse();
            all.retain(|value| seen.insert(value.clone()));
            all.into_iter().rev().collect()
        })
    }

    fn bases(self, class: Id) -> Vec<Value> {
        let symbols = self.symbols(class.file);
        let is_partial = self.is_partial(class);
        let mut parts = self.declared(symbols.language, &symbols.name(class), |it| {
            it.role == Role::Extension || (is_partial && it.role == Role::Class)
        });
        parts.retain(|&part| {
            part != class && self.own_classes(part).iter().any(|&it| self.is_same_class(class, it))
        });
        [class]
            .into_iter()
            .chain(parts)
            .flat_map(|part| self.for_values().written_bases(part))
            .collect()
    }

    fn written_bases(self, class: Id) -> Vec<Value> {
        let symbols = self.symbols(class.file);
        let routes = symbols.route(class);
        let base = |route: &str| {
            // Look up the base from outside the class, whose own members cannot name its bases.
            let route = route.trim().trim_end_matches("()");
            let (first, rest) = route.split_once('.').unwrap_or((route, ""));
            let outer =
                || gather(self.class_of(class), |outer| self.member(&Value::Type(outer), first));
            let mut start = or_else(or_else(self.nested(class, first), outer), || {
                self.in_namespace(class.file, &symbols.owner(class), first)
            });
            start.retain(|value| *value != Value::Type(class));
            let start = or_else(start, || vec![self.undefined(class.file, first)]);
            let parts = rest.split('.').filter(|part| !part.is_empty());
            parts.fold(start, |values, part| gather(&values, |value| self.step(value, part, false)))
        };
        let as_type =
            |value| if let Value::Instance(base) = value { Value::Type(base) } else { value };
        routes.split(',').filter(|route| !route.is_empty()).flat_map(base).map(as_type).collect()
    }

    pub(super) fn has_outside_base(self, class: Id) -> bool {
        self.ancestors(class).contains(&Value::Unknown)
    }

    /// All subclasses, nearest first.
    pub(super) fn descendants(self, class: Id) -> Vec<Id> {
        classes(&self.memoized(Subquery::Descendants(class), || {
            let (mut all, mut seen) = (vec![class], FxHashSet::from_iter([class]));
            let mut next = 0;
            while let Some(&base) = all.get(next) {
                all.extend(self.children(base).into_iter().filter(|&child| seen.insert(child)));
                next += 1;
            }
            all.into_iter().skip(1).map(Value::Type).collect()
        }))
    }

    fn children(self, base: Id) -> Vec<Id> {
        let names = self.graph.names_for(vec![self.symbols(base.file).name(base).into()]);
        let postings = names.iter().map(|name| self.graph.index.postings::<Extends>(name));
        let mut children = Vec::new();
        for list in postings {
            for &(file, Extends { index }) in list.iter() {
                let child = Id { file, index };
                if classes(&self.for_values().written_bases(child))
                    .iter()
                    .any(|&it| self.is_same_class(base, it))
                {
                    children.extend(self.own_classes(child));
                }
            }
        }
        self.in_order(children)
    }

    /// Finds a member in the first ancestor that has it. With `skipped` as 1, the class itself is
    /// skipped.
    pub(super) fn inherited(self, class: Id, skipped: usize, name: &str) -> Vec<Id> {
        // Most members are a class's own, and finding its bases may need those.
        let own = if skipped == 0 { self.declared_in(class, name) } else { Vec::new() };
        or_else(own, || {
            let bases = classes(&self.ancestors(class)).into_iter().skip(1);
            bases
                .map(|base| self.declared_in(base, name))
                .find(|found| !found.is_empty())
                .unwrap_or_default()
        })
    }

    /// The member that the class has, followed by the overrides that dynamic dispatch may choose.
    pub(super) fn dispatched(self, class: Id, name: &str) -> Vec<Id> {
        let mut found = self.inherited(class, 0, name);
        let is_function = |&id: &Id| self.symbols(id.file).detail(id).role.is_function();
        if !found.is_empty() && !found.iter().any(is_function) {
            return found;
        }
        let symbols = self.symbols(class.file);
        if symbols.conventions.is_structural {
            found.extend(self.implementations(class, name));
            return found;
        }
        let (descendants, same_name) =
            (self.descendants(class), self.methods_named(symbols.language, name));
        let owners: FxHashSet<Tag> = same_name.iter().map(|method| method.owner).collect();
        let has_one =
            |&below: &Id| owners.contains(&owner_tag(&self.symbols(below.file).name(below)));
        found.extend(
            descendants.iter().filter(|it| has_one(it)).flat_map(|&it| self.declared_in(it, name)),
        );
        or_else(found, || descendants.iter().flat_map(|&it| self.inherited(it, 0, name)).collect())
    }

    /// The methods of this name on the types that have all the methods of an interface.
    fn implementations(self, interface: Id, name: &str) -> Vec<Id> {
        let methods =
            self.implementers(interface).into_iter().flat_map(|it| self.inherited(it, 0, name));
        let mut found: Vec<Id> = methods
            .filter(|&it| self.class_of(it).iter().all(|&class| !self.is_interface(class)))
            .collect();
        found.sort_unstable();
        found.dedup();
        self.in_order(found)
    }

    fn is_interface(self, class: Id) -> bool {
        let symbols = self.symbols(class.file);
        symbols.body.text(symbols.definition(class).signature).ends_with(" interface")
    }

    /// The types that have all the methods of an interface, each with as many parameters.
    pub(super) fn implementers(self, interface: Id) -> Vec<Id> {
        if !self.is_interface(interface) {
            return Vec::new();
        }
        let values = self.for_values();
        classes(&values.memoized(Subquery::Implementers(interface), || {
            values.with_methods_of(interface).into_iter().map(Value::Type).collect()
        }))
    }

    fn with_methods_of(self, interface: Id) -> Vec<Id> {
        let mut required = Vec::new();
        for part in classes(&self.ancestors(interface)) {
            let symbols = self.symbols(part.file);
            let methods = self.graph.functions_in(part.file).into_iter();
            let own = methods.filter(|&method| symbols.class_around(method) == Some(part));
            required.extend(
                own.map(|method| (symbols.name(method).into_owned(), symbols.arity(method))),
            );
        }
        let has = |class: Id, (name, arity): &(String, usize)| {
            self.inherited(class, 0, name).iter().any(|&it| {
                self.detail(it).role.is_function() && self.symbols(it.file).arity(it) == *arity
            })
        };
        let language = self.symbols(interface.file).language;
        let rarest = required
            .iter()
            .map(|(name, _)| self.methods_named(language, name))
            .min_by_key(|it| it.len());
        let owners = rarest.iter().flat_map(|it| it.iter()).flat_map(|it| self.class_of(it.id));
        // A type also has the methods of the types that it embeds.
        let mut found: Vec<Id> =
            owners.flat_map(|it| [vec![it], self.descendants(it)].concat()).collect();
        found.sort_unstable();
        found.dedup();
        found
            .retain(|&class| !self.is_interface(class) && required.iter().all(|it| has(class, it)));
        self.in_order(found)
    }

    pub(super) fn constructors(self, class: Id, skipped: usize) -> Vec<Id> {
        self.inherited(class, skipped, CONSTRUCTOR)
    }

    /// The methods that the tree adds to a type from outside it.
    pub(super) fn added_to(self, language: Tag, path: &str, name: &str) -> Vec<Id> {
        let tag = owner_tag(path);
        let mut found = self.declared(language, name, |it| it.owner == tag && it.is_member);
        let is_declared = |class: &Id| self.symbols(class.file).detail(*class).role == Role::Class;
        found.retain(|&id| {
            last_part(&self.symbols(id.file).owner(id)) == last_part(path)
                && !self.class_of(id).iter().any(is_declared)
        });
        found
    }
}
