//! Looks up an unqualified name, from the enclosing function outward.

use super::{Enclosing, Id, Resolver, Subquery, Value, chain, gather, keep_best, or_else, prefer};
use crate::index::FileId;
use crate::index::postings::Declared;
use crate::index::scope::{Reach, Role};
use crate::languages::{self, Lookup, Tag, ends_with_parts, joined, last_part, outward_parts};
use crate::paths;

impl Resolver<'_> {
    /// Resolves an unqualified name. The result is empty if nothing binds it.
    pub(super) fn bare(self, site: Enclosing, name: &str) -> Vec<Value> {
        let symbols = self.symbols(site.file);
        let found = or_else(self.nested(site, name), || self.implicit_member(site, name));
        let found = or_else(found, || self.before_opened(site, name));
        let found = or_else(found, || self.in_namespace(site.file, &symbols.namespace(site), name));
        // A Vue template sees the methods of its component.
        let is_template = || {
            symbols.detail(site).role == Role::Other
                && self.graph.index.path(site.file).ends_with(".vue")
        };
        or_else(found, || {
            if is_template() { self.values_of(symbols.named(name).collect()) } else { Vec::new() }
        })
    }

    /// In C++, the namespaces around some code hide those that `using namespace` opens.
    fn before_opened(self, site: Enclosing, name: &str) -> Vec<Value> {
        let symbols = self.symbols(site.file);
        if symbols.scope().reach != Reach::Linker || symbols.stars.is_empty() {
            return Vec::new();
        }
        let inside = |owner: &str| {
            let tag = owner_tag(owner);
            let mut found = self.declared(symbols.language, name, |it| {
                it.owner == tag && !it.is_member && !it.is_nested && !it.is_private
            });
            found.retain(|&it| self.symbols(it.file).owner(it) == owner);
            or_else(self.owned(site.file, owner, name, |&it| !symbols.detail(it).is_member), || {
                self.values_of(found)
            })
        };
        outward_parts(&self.whole_namespace(site))
            .map(inside)
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }

    /// Ranks definitions by how close their files are to another.
    pub(super) fn nearness(self, from: FileId, id: Id) -> (bool, usize, bool) {
        let (path, other) = (self.graph.index.path(from), self.graph.index.path(id.file));
        let is_twin = paths::without_extension(&other) == paths::without_extension(&path);
        (
            is_twin,
            paths::shared_depth(&path, &other),
            paths::directory(&other) == paths::directory(&path),
        )
    }

    /// The placeholder for a name that nothing binds.
    pub(super) fn undefined(self, file: FileId, name: &str) -> Value {
        let symbols = self.symbols(file);
        match symbols.scope().reach {
            Reach::File | Reach::Directory => Value::Outside(symbols.language, name.into()),
            Reach::Workspace | Reach::Linker => Value::Global(symbols.language, name.into()),
        }
    }

    /// What the functions around the site define or import.
    pub(super) fn nested(self, site: Enclosing, name: &str) -> Vec<Value> {
        let symbols = self.symbols(site.file);
        let inside = |outer: Id| {
            let is_here = |&id: &Id| {
                let detail = symbols.detail(id);
                detail.within == Some(outer.index) && !detail.is_member
            };
            let defined = self.values_of(symbols.named(name).filter(is_here).collect());
            or_else(defined, || self.imported_as(site.file, (Some(outer.index), ""), name))
        };
        symbols.outward(site).map(inside).find(|found| !found.is_empty()).unwrap_or_default()
    }

    fn implicit_member(self, site: Enclosing, name: &str) -> Vec<Value> {
        let symbols = self.symbols(site.file);
        if !symbols.scope().has_implicit_self {
            return Vec::new();
        }
        // A constructor may have its class's name, and the name means the class.
        let is_constructor = |value: &Value| matches!(value, Value::Function(id) if self.symbols(id.file).detail(*id).role == Role::Constructor);
        let classes = symbols.outward(site).flat_map(|function| {
            let innermost = self.own_classes(function).first().copied();
            chain(innermost, |inner| self.class_of(inner).first().copied())
        });
        let members = classes.map(|class| {
            let mut found = self.member(&Value::instance(class), name);
            found.retain(|value| !is_constructor(value));
            found
        });
        members.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
    }

    pub(super) fn in_namespace(self, file: FileId, namespace: &str, name: &str) -> Vec<Value> {
        let symbols = self.symbols(file);
        if symbols.conventions.lookup == Lookup::Members
            && let Some(module) = self.relative_module(file, namespace, name)
        {
            return module;
        }
        for owner in outward_parts(namespace) {
            let is_seen = |&id: &Id| !symbols.detail(id).is_member;
            let found = or_else(self.owned(file, owner, name, is_seen), || {
                self.imported_into(file, owner, name)
            });
            if !found.is_empty() {
                return found;
            }
        }
        or_else(self.top_level(file, name), || match symbols.scope().reach {
            Reach::File if symbols.conventions.lookup == Lookup::Members => {
                self.package_named(file, name)
            }
            Reach::File => Vec::new(),
            Reach::Directory => {
                let directory = paths::directory(&self.graph.index.path(file)).into();
                self.member(&Value::Module(symbols.conventions.ecosystem, directory), name)
            }
            Reach::Workspace | Reach::Linker => self.anywhere(file, namespace, name),
        })
    }

    /// The names that a file defines or imports outside all functions and types.
    pub(super) fn top_level(self, file: FileId, name: &str) -> Vec<Value> {
        let defined = self.owned(file, "", name, |_| true);
        let mut found =
            gather([defined, self.imported_as(file, (None, ""), name)], |values| values);
        // A module may define a fallback for an import that can fail.
        prefer(&mut found, |value| !matches!(value, Value::Outside(..) | Value::Global(..)));
        or_else(found, || self.starred(file, "", name))
    }

    pub(super) fn local_member(self, file: FileId, owner: &str, name: &str) -> Vec<Value> {
        if name == "super" {
            return self.relative_module(file, owner, name).unwrap_or_default();
        }
        if owner.is_empty() {
            return or_else(self.top_level(file, name), || self.submodule(file, name));
        }
        let symbols = self.symbols(file);
        or_else(self.owned(file, owner, name, |_| true), || match symbols.scope().reach {
            Reach::File | Reach::Directory => self.imported_into(file, owner, name),
            Reach::Workspace | Reach::Linker => self.global_member(symbols.language, owner, name),
        })
    }

    /// What the imports of one of Rust's inline modules bind to a name.
    fn imported_into(self, file: FileId, owner: &str, name: &str) -> Vec<Value> {
        match self.symbols(file).conventions.lookup {
            Lookup::Members => or_else(self.imported_as(file, (None, owner), name), || {
                self.starred(file, owner, name)
            }),
            _ => Vec::new(),
        }
    }

    /// A file's definitions with this owner and name, or else the namespace of that name.
    fn owned(
        self,
        file: FileId,
        owner: &str,
        name: &str,
        is_seen: impl Fn(&Id) -> bool,
    ) -> Vec<Value> {
        let symbols = self.symbols(file);
        let is_owned = |&id: &Id| {
            let detail = symbols.detail(id);
            (detail.within.is_none() || detail.is_member) && symbols.owner(id) == owner
        };
        let defined =
            self.values_of(symbols.named(name).filter(is_owned).filter(is_seen).collect());
        or_else(defined, || {
            // With a wider reach, the name may be a class that this file only adds methods to.
            let is_own = symbols.scope().reach == Reach::File
                && symbols.imports_in(owner, symbols.imports_of(name)).is_empty();
            let path = is_own.then(|| joined(owner, name)).filter(|path| symbols.has_owner(path));
            let local = path.map(|path| Value::Local(file, path.into()));
            let is_module =
                symbols.conventions.lookup == Lookup::Members && !super::routes::is_type_name(name);
            local.map_or(Vec::new(), |local| {
                if is_module {
                    vec![local]
                } else {
                    or_else(self.starred(file, owner, name), || vec![local])
                }
            })
        })
    }

    fn starred(self, file: FileId, owner: &str, name: &str) -> Vec<Value> {
        let symbols = self.symbols(file);
        let stars = symbols.imports_in(owner, &symbols.stars);
        if stars.is_empty() {
            return Vec::new();
        }
        self.memoized(Subquery::Starred(file, owner.into(), name.into()), || {
            let sources =
                gather(self.live_imports(file, &stars), |it| self.for_values().imported(file, it));
            gather(&sources, |source| self.member(source, name))
        })
    }

    /// Searches all files of the language. The nearest namespace wins, and then the nearest
    /// directory.
    fn anywhere(self, from: FileId, namespace: &str, name: &str) -> Vec<Value> {
        let subquery = Subquery::Anywhere { from, namespace: namespace.into(), name: name.into() };
        self.memoized(subquery, || {
            let (symbols, reader) = (self.symbols(from), &self.graph.index);
            let sees_members = symbols.scope().has_implicit_self;
            let around: Vec<Tag> = outward_parts(namespace).map(owner_tag).collect();
            let may_be_seen = |it: &Declared| {
                !it.is_nested
                    && !matches!(it.role, Role::Constructor | Role::Extension)
                    && (!it.is_member
                        || (around.contains(&it.owner) && (sees_members || it.role == Role::Class)))
            };
            let mut found =
                self.declared(symbols.language, name, |it| may_be_seen(it) && !it.is_private);
            let private =
                self.declared(symbols.language, name, |it| may_be_seen(it) && it.is_private);
            found.extend(
                private
                    .into_iter()
                    .filter(|id| id.file == from || paths::is_header(&reader.path(id.file))),
            );
            // A module shares no name with the scripts beside it.
            found.retain(|id| self.symbols(id.file).scope().reach != Reach::File);
            keep_best(&mut found, |&id| {
                let other = self.symbols(id.file);
                let owner = other.owner(id);
                let shared = outward_parts(namespace).find(|outer| ends_with_parts(&owner, outer));
                shared.map_or(usize::from(owner.is_empty()), |outer| outer.len() + 1)
            });
            // Definitions under other conditions, and overloads, may be in any of the near files.
            prefer(&mut found, |&id| self.graph.state_of(id).is_live());
            keep_best(&mut found, |&id| self.nearness(from, id));
            self.values_of(found)
        })
    }

    pub(super) fn global_member(self, language: Tag, owner: &str, name: &str) -> Vec<Value> {
        let (tag, directory) = (owner_tag(owner), owner.replace('.', "/"));
        let mut owned = self.declared(language, name, |it| it.owner == tag && !it.is_nested);
        owned.retain(|&id| {
            ends_with_parts(&self.symbols(id.file).owner(id), owner)
                && self.symbols(id.file).scope().reach != Reach::File
        });
        // `A::B` is more likely to be a namespace near the top than one inside another.
        if language == languages::tag("cpp")
            && owned.iter().all(|&it| self.detail(it).role == Role::Class)
        {
            keep_best(&mut owned, |&it| {
                std::cmp::Reverse(self.symbols(it.file).owner(it).matches('.').count())
            });
        }
        // Java calls the functions at the top of `Pen.kt` as members of `PenKt`.
        if let Some(stem) = last_part(owner).strip_suffix("Kt").filter(|_| owned.is_empty()) {
            owned = self.declared(language, name, |it| !it.is_member && !it.is_nested);
            owned.retain(|id| {
                paths::file_name(paths::without_extension(&self.graph.index.path(id.file)))
                    .eq_ignore_ascii_case(stem)
            });
        }
        self.values_of(or_else(owned, || {
            // Some outlines have no package name, so it is inferred from the path.
            let is_free = |it: &Declared| it.owner == owner_tag("") && it.role == Role::Class;
            let mut classes = self.declared(language, name, is_free);
            classes.retain(|id| {
                self.symbols(id.file).scope().reach != Reach::File
                    && paths::ends_with(
                        paths::directory(&self.graph.index.path(id.file)),
                        &directory,
                    )
            });
            classes
        }))
    }
}

/// Hashes the last part of an owner, which must already be case-folded.
pub fn owner_tag(owner: &str) -> Tag {
    languages::tag(last_part(owner))
}
