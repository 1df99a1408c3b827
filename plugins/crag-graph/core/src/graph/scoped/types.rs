//! Class hierarchies: membership, inheritance and overriding.

use rustc_hash::FxHashSet;

use super::names::owner_tag;
use super::{Enclosing, Id, Resolver, Subquery, Value, gather, keep_best, or_else};
use crate::index::postings::Extends;
use crate::index::route::{self, Step};
use crate::index::scope::{CONSTRUCTOR, Reach, Role};
use crate::languages::{Lookup, Tag, joined, last_part, parent_part, tag};

fn classes(values: &[Value]) -> Vec<Id> {
    values.iter().filter_map(Value::as_type).collect()
}

/// The class of a type or of an instance. An alias of a generic type is an instance.
fn class_in(value: &Value) -> Option<Id> {
    if let Value::Type(class) | Value::Instance(class, _) = value { Some(*class) } else { None }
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
        let instances = self.own_classes(site).into_iter().map(Value::instance).collect();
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
        let found = match symbols.written_path(extension) {
            Some(path) => {
                classes(&self.without_flow().memoized(Subquery::ClassOf(extension), || {
                    self.without_flow()
                        .follow(extension, &path)
                        .iter()
                        .filter_map(class_in)
                        .map(Value::Type)
                        .collect()
                }))
            }
            None => {
                self.class_named(extension, &symbols.owner(extension), &symbols.name(extension))
            }
        };
        or_else(found, || vec![extension])
    }

    fn class_named(self, site: Enclosing, namespace: &str, name: &str) -> Vec<Id> {
        if self.is_naming || self.hops > 0 {
            return self.without_flow().class_named(site, namespace, name);
        }
        classes(&self.memoized(Subquery::ClassOf(site), || {
            let mut found = or_else(self.nested(site, name), || {
                or_else(self.qualified_class(site, namespace, name), || {
                    self.in_namespace(site.file, namespace, name)
                })
            });
            found = found.iter().filter_map(class_in).map(Value::Type).collect();
            or_else(found, || match namespace {
                "" => Vec::new(),
                _ => gather(&self.follow(self.whole_file(site), namespace), |outer| {
                    self.member(outer, name)
                }),
            })
        }))
    }

    /// The class that C++ means by `A::B`, when `using namespace` supplies the start of its path.
    fn qualified_class(self, site: Enclosing, namespace: &str, name: &str) -> Vec<Value> {
        let symbols = self.symbols(site.file);
        if symbols.scope().reach != Reach::Linker || namespace.is_empty() {
            return Vec::new();
        }
        let tag = owner_tag(namespace);
        let mut found =
            self.declared(symbols.language, name, |it| it.role == Role::Class && it.owner == tag);
        found.retain(|&it| it != site && (it.file == site.file || !self.is_hidden(it)));
        keep_best(&mut found, |&class| {
            let owner = self.symbols(class.file).owner(class).into_owned();
            let is_opened = symbols.opened().any(|it| joined(&it, namespace) == owner);
            let shared = owner.rsplit('.').zip(namespace.rsplit('.')).take_while(|(a, b)| a == b);
            (
                shared.count(),
                owner == namespace,
                is_opened,
                class.file == site.file,
                self.nearness(site.file, class),
            )
        });
        found.into_iter().map(Value::Type).collect()
    }

    /// Whether a class is in a source file of C++, which no other file includes.
    fn is_hidden(self, class: Id) -> bool {
        !crate::paths::is_header(&self.graph.index.path(class.file))
    }

    /// The namespace or class around some code, with the start that its definition may leave out.
    pub(super) fn whole_namespace(self, site: Enclosing) -> String {
        let classes = super::chain(self.own_classes(site).first().copied(), |it| {
            self.class_of(it).first().copied()
        });
        let mut parts: Vec<Id> = classes.collect();
        let Some(outermost) = parts.last().copied() else {
            return self.symbols(site.file).namespace(site).into_owned();
        };
        parts.reverse();
        let start = self.symbols(outermost.file).owner(outermost).into_owned();
        parts.into_iter().fold(start, |path, it| joined(&path, &self.symbols(it.file).name(it)))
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
        // In Rust, a type's own method hides that of a trait.
        if symbols.conventions.lookup == Lookup::Members {
            super::prefer(&mut found, |&id| {
                let symbols = self.symbols(id.file);
                symbols.class_around(id).is_none_or(|it| {
                    self.detail(it).role == Role::Class || symbols.route(it).is_empty()
                })
            });
        }
        found
    }

    /// A class and its ancestors, in method resolution order. `Unknown` stands for any outside the
    /// tree.
    fn ancestors(self, class: Id) -> Vec<Value> {
        self.memoized(Subquery::Ancestors(class), || {
            let mut all = vec![Value::Type(class)];
            for base in self.bases(class) {
                match base {
                    Value::Instance(base, _) => all.extend(self.ancestors(base)),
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

    pub(super) fn ancestor_classes(self, class: Id) -> Vec<Id> {
        classes(&self.ancestors(class))
    }

    pub(super) fn derives_from(self, class: Id, base: Id) -> bool {
        self.ancestors(class).contains(&Value::Type(base))
    }

    /// The direct bases, as instances.
    pub(super) fn bases(self, class: Id) -> Vec<Value> {
        let this = self.without_flow();
        this.memoized(Subquery::Bases(class), || this.all_written_bases(class))
    }

    fn all_written_bases(self, class: Id) -> Vec<Value> {
        let symbols = self.symbols(class.file);
        let is_partial = self.is_partial(class);
        let mut parts = self.declared(symbols.language, &symbols.name(class), |it| {
            it.role == Role::Extension || (is_partial && it.role == Role::Class)
        });
        parts.retain(|&part| {
            part != class && self.own_classes(part).iter().any(|&it| self.is_same_class(class, it))
        });
        [class].into_iter().chain(parts).flat_map(|part| self.written_bases(part)).collect()
    }

    fn written_bases(self, class: Id) -> Vec<Value> {
        let symbols = self.symbols(class.file);
        let routes = symbols.route(class);
        let base = |route: &str| {
            // Look up the base from outside the class, whose own members cannot name its bases.
            let steps: Vec<Step> = route::steps(route.trim_end_matches("()")).collect();
            let [Step::Name(first), ref rest @ ..] = steps[..] else { return Vec::new() };
            if first.starts_with(['@', '#']) {
                return self.instances(&self.follow(class, route), class, "");
            }
            let outer = || {
                let mut members =
                    gather(self.class_of(class), |outer| self.member(&Value::Type(outer), first));
                members.retain(|it| !matches!(it, Value::Function(_)));
                members
            };
            let mut start = or_else(or_else(self.nested(class, first), outer), || {
                self.in_namespace(class.file, &symbols.owner(class), first)
            });
            start.retain(|value| *value != Value::Type(class));
            let start = or_else(start, || vec![self.undefined(class.file, first)]);
            self.instances(&self.follow_from(class, start, rest), class, "")
        };
        route::bases(&routes).flat_map(base).collect()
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
                if self
                    .without_flow()
                    .written_bases(child)
                    .iter()
                    .filter_map(class_in)
                    .any(|it| self.is_same_class(base, it))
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
        let mut found = if skipped == 0 { self.declared_in(class, name) } else { Vec::new() };
        let inherits_overloads =
            name != CONSTRUCTOR && self.symbols(class.file).conventions.inherits_overloads;
        let is_whole = |found: &[Id]| {
            found
                .first()
                .is_some_and(|&it| !inherits_overloads || !self.detail(it).role.is_function())
        };
        if is_whole(&found) {
            return found;
        }
        for base in self.ancestor_classes(class).into_iter().skip(1) {
            let mut more = self.declared_in(base, name);
            more.retain(|&it| !found.iter().any(|&own| self.overrides(own, it)));
            found.extend(more);
            if is_whole(&found) {
                break;
            }
        }
        found
    }

    /// The members that are written inside a class.
    pub(super) fn members_in(self, class: Id) -> Vec<Id> {
        let symbols = self.symbols(class.file);
        let last_line = symbols.definition(class).last_line;
        let later = (class.index + 1..symbols.scope().details.len() as u32)
            .map(|index| Id { file: class.file, index });
        later
            .take_while(|&it| symbols.definition(it).line <= last_line)
            .filter(|&it| symbols.class_around(it) == Some(class))
            .collect()
    }

    /// The method of an interface that a closure can implement.
    pub(super) fn only_method(self, class: Id) -> Option<Id> {
        let symbols = self.symbols(class.file);
        let is_abstract = |&it: &Id| {
            symbols.detail(it).role == Role::Function
                && !["default", "static"].iter().any(|word| symbols.signature_has(it, word))
        };
        let members = symbols.signature_has(class, "interface").then(|| self.members_in(class))?;
        let mut methods = members.into_iter().filter(is_abstract);
        methods.next().filter(|_| methods.next().is_none())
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
        let is_fixed = |&id: &Id| {
            ["static", "private"].iter().any(|it| self.symbols(id.file).signature_has(id, it))
        };
        let is_plain = || symbols.language == tag("cpp") && !self.may_be_virtual(class, name);
        if !found.is_empty() && (found.iter().all(is_fixed) || is_plain()) {
            return found;
        }
        let (descendants, same_name) =
            (self.descendants(class), self.methods_named(symbols.language, name));
        let owners: FxHashSet<Tag> = same_name.iter().map(|method| method.owner).collect();
        let has_one =
            |&below: &Id| owners.contains(&owner_tag(&self.symbols(below.file).name(below)));
        let mut below: Vec<Id> = descendants
            .iter()
            .filter(|it| has_one(it))
            .flat_map(|&it| self.declared_in(it, name))
            .collect();
        if symbols.conventions.has_overloads && !found.is_empty() {
            below.retain(|&it| found.iter().any(|&base| self.overrides(it, base)));
        }
        found.extend(below);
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

    /// The types that have all the methods of an interface.
    pub(super) fn implementers(self, interface: Id) -> Vec<Id> {
        if !self.is_interface(interface) {
            return Vec::new();
        }
        let values = self.without_flow();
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
            required.extend(own.map(|method| (symbols.name(method).into_owned(), method)));
        }
        let has = |class: Id, (name, required): &(String, Id)| {
            self.inherited(class, 0, name)
                .iter()
                .any(|&it| self.detail(it).role.is_function() && self.implements(it, *required))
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
        let (owner, has_aliases) = (owner_tag(path), language == tag("rust"));
        let mut found =
            self.declared(language, name, |it| (it.owner == owner || has_aliases) && it.is_member);
        let is_alias = |&extension: &Id| {
            let types =
                self.without_flow().bare(extension, &self.symbols(extension.file).name(extension));
            self.instances(&types, extension, "").iter().any(|it| matches!(it, Value::Foreign(_, other, _) if last_part(other) == last_part(path)))
        };
        let is_declared = |class: &Id| self.symbols(class.file).detail(*class).role == Role::Class;
        found.retain(|&id| {
            let classes = self.class_of(id);
            !classes.iter().any(is_declared)
                && (last_part(&self.symbols(id.file).owner(id)) == last_part(path)
                    || (has_aliases && classes.iter().any(is_alias)))
        });
        found
    }
}
