//! One file's definitions and imports, by name.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Id;
use crate::index::scope::{CONSTRUCTOR, Detail, Reach, Role, Scope};

use crate::index::{Body, Definition, FileId};
use crate::languages::{Conventions, Lookup, Tag, last_part, outward_parts};

type ByName = FxHashMap<Box<str>, Vec<u32>>;

pub struct Symbols {
    file: FileId,
    pub body: Rc<Body>,
    pub language: Tag,
    pub conventions: Conventions,
    definitions: ByName,
    /// The imports, keyed by the first part of the name that each binds.
    imports: ByName,
    /// The wildcard imports, such as `from a import *`.
    pub stars: Vec<u32>,
    /// Every owner in the file, and every prefix of one.
    owners: FxHashSet<Box<str>>,
    usages: OnceCell<ByName>,
}

static NO_SCOPE: Scope = Scope {
    language: String::new(),
    reach: Reach::File,
    has_implicit_self: false,
    ignores_case: false,
    details: Vec::new(),
    qualifiers: Vec::new(),
    routes: Vec::new(),
    generics: Vec::new(),
    prototypes: Vec::new(),
    imports: Vec::new(),
};

impl Symbols {
    pub fn new(file: FileId, body: Rc<Body>) -> Self {
        let scope = body.scope.as_ref().unwrap_or(&NO_SCOPE);
        let (mut definitions, mut imports) = (ByName::default(), ByName::default());
        let (mut stars, mut owners) = (Vec::new(), FxHashSet::<Box<str>>::default());
        for ((index, definition), detail) in (0..).zip(&body.definitions).zip(&scope.details) {
            let name = scope.fold(body.text(definition.name));
            definitions.entry(name.into()).or_default().push(index);
            if detail.role == Role::Constructor {
                definitions.entry(CONSTRUCTOR.into()).or_default().push(index);
            }
            let owner = scope.fold(body.text(definition.owner));
            if !owners.contains(&*owner) {
                owners.extend(outward_parts(&owner).map(Box::from));
            }
        }
        for (index, import) in (0..).zip(&scope.imports) {
            owners.extend(outward_parts(body.text(import.owner)).map(Box::from));
            match body.text(import.alias).split('.').next().unwrap_or_default() {
                "" | "*" if body.text(import.name) == "*" => stars.push(index),
                "" => {}
                alias => imports.entry(scope.fold(alias).into()).or_default().push(index),
            }
        }
        let (language, conventions) = (scope.tag(), scope.conventions());
        Self {
            file,
            body,
            language,
            conventions,
            definitions,
            imports,
            stars,
            owners,
            usages: OnceCell::new(),
        }
    }

    pub fn scope(&self) -> &Scope {
        self.body.scope.as_ref().unwrap_or(&NO_SCOPE)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = Id> {
        let indexes = self.definitions.get(name).into_iter().flatten();
        indexes.map(|&index| Id { file: self.file, index })
    }

    pub fn imports_of(&self, name: &str) -> &[u32] {
        self.imports.get(name).map_or(&[], Vec::as_slice)
    }

    /// The imports among these that stand in a namespace. Only Rust's modules keep theirs apart.
    pub fn imports_in(&self, owner: &str, indexes: &[u32]) -> Vec<u32> {
        let is_there = |&it: &u32| {
            self.conventions.lookup != Lookup::Members
                || self.body.text(self.scope().imports[it as usize].owner) == owner
        };
        indexes.iter().copied().filter(is_there).collect()
    }

    /// The namespaces that the wildcard imports name.
    pub fn opened(&self) -> impl Iterator<Item = String> {
        self.stars
            .iter()
            .map(|&it| self.body.text(self.scope().imports[it as usize].path).replace('/', "."))
    }

    pub fn has_owner(&self, owner: &str) -> bool {
        self.owners.contains(owner)
    }

    pub fn definition(&self, id: Id) -> Definition {
        self.body.definitions.get(id.index as usize).copied().unwrap_or_default()
    }

    pub fn detail(&self, id: Id) -> Detail {
        self.scope().detail(id.index)
    }

    pub fn name(&self, id: Id) -> Cow<'_, str> {
        self.scope().fold(self.body.text(self.definition(id).name))
    }

    pub fn owner(&self, id: Id) -> Cow<'_, str> {
        self.scope().fold(self.body.text(self.definition(id).owner))
    }

    /// The route to what a definition holds, returns or extends.
    pub fn route(&self, id: Id) -> Cow<'_, str> {
        self.scope().fold(self.body.text(self.detail(id).value))
    }

    /// The route that a link names.
    pub fn linked(&self, index: u32) -> Cow<'_, str> {
        let routes = &self.scope().routes;
        let found =
            routes.binary_search_by_key(&index, |it| it.0).map(|at| self.body.text(routes[at].1));
        self.scope().fold(found.unwrap_or("?"))
    }

    pub fn parameters(&self, id: Id) -> Cow<'_, str> {
        self.scope().fold(self.body.text(self.detail(id).parameters))
    }

    /// The names of a definition's type parameters.
    pub fn generics(&self, id: Id) -> impl Iterator<Item = Cow<'_, str>> {
        let all = &self.scope().generics;
        let own = all[all.partition_point(|it| it.0 < id.index)..]
            .iter()
            .take_while(move |it| it.0 == id.index);
        own.map(|it| self.scope().fold(self.body.text(it.1)))
    }

    pub fn has_declared_result(&self, function: Id) -> bool {
        self.route(function).ends_with("(new)")
            && !self.conventions.index_names.contains(&"__init__")
    }

    pub fn qualifier(&self, usage: usize) -> Cow<'_, str> {
        self.scope()
            .fold(self.body.text(self.scope().qualifiers.get(usage).copied().unwrap_or_default()))
    }

    /// The indexes of the usages that have a name.
    pub fn usages_named(&self, name: &str) -> impl Iterator<Item = usize> {
        let usages = self.usages.get_or_init(|| {
            let mut usages = ByName::default();
            for (index, usage) in (0..).zip(&self.body.usages) {
                let name = self.scope().fold(self.body.text(usage.name));
                match usages.get_mut(&*name) {
                    Some(all) => all.push(index),
                    None => _ = usages.insert(name.into(), vec![index]),
                }
            }
            usages
        });
        usages.get(name).into_iter().flatten().map(|&it| it as usize)
    }

    /// The route to the type of Rust's `impl super::Pool`, if it is written with a path.
    pub fn written_path(&self, extension: Id) -> Option<String> {
        let (signature, name) =
            (self.body.text(self.definition(extension).signature), self.name(extension));
        let target = signature.rsplit(" for ").next()?;
        let mut paths = target.split(|it: char| !it.is_alphanumeric() && it != '_' && it != ':');
        paths
            .find(|it| it.strip_suffix(&*name).is_some_and(|it| it.ends_with("::")))
            .map(|it| it.replace("::", "."))
    }

    pub fn signature_has(&self, id: Id, word: &str) -> bool {
        self.body.text(self.definition(id).signature).split([' ', '{']).any(|part| part == word)
    }

    /// A definition, and then the functions around it.
    pub fn outward(&self, id: Id) -> impl Iterator<Item = Id> {
        self.scope().outward(id.index).map(|index| Id { file: self.file, index })
    }

    /// The namespace or type that encloses a definition's code.
    pub fn namespace(&self, id: Id) -> Cow<'_, str> {
        let mut owners = self.outward(id).map(|outer| self.owner(outer));
        owners.find(|owner| !owner.is_empty()).unwrap_or_default()
    }

    /// The innermost class or extension that encloses a member and has the name of its owner.
    pub fn class_around(&self, member: Id) -> Option<Id> {
        let (owner, line) = (self.owner(member), self.definition(member).line);
        let holds = |&class: &Id| {
            let Definition { first_line, last_line, .. } = self.definition(class);
            class != member
                && self.detail(class).role.is_type()
                && (first_line..=last_line).contains(&line)
        };
        self.named(last_part(&owner)).filter(holds).max_by_key(|&it| self.definition(it).first_line)
    }
}
