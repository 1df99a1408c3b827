//! One file's definitions and imports, by name.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Id;
use crate::index::scope::{CONSTRUCTOR, Detail, Reach, Role, Scope};

use crate::index::{Body, Definition, FileId};
use crate::languages::{Conventions, Tag, last_part, outward_parts};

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
}

static NO_SCOPE: Scope = Scope {
    language: String::new(),
    reach: Reach::File,
    has_implicit_self: false,
    ignores_case: false,
    details: Vec::new(),
    receivers: Vec::new(),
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
            match body.text(import.alias).split('.').next().unwrap_or_default() {
                "" | "*" if body.text(import.name) == "*" => stars.push(index),
                "" => {}
                alias => imports.entry(scope.fold(alias).into()).or_default().push(index),
            }
        }
        let (language, conventions) = (scope.tag(), scope.conventions());
        Self { file, body, language, conventions, definitions, imports, stars, owners }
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

    pub fn signature_has(&self, id: Id, word: &str) -> bool {
        self.body.text(self.definition(id).signature).split([' ', '{']).any(|part| part == word)
    }

    /// How many parameters a function has, as far as its signature is kept.
    pub fn arity(&self, id: Id) -> usize {
        let (signature, name) = (
            self.body.text(self.definition(id).signature),
            self.body.text(self.definition(id).name),
        );
        let rest =
            signature.find(&format!("{name}(")).map_or("", |at| &signature[at + name.len()..]);
        let (mut depth, mut commas) = (0, 0);
        for letter in rest.chars() {
            match letter {
                '(' | '[' | '{' => depth += 1,
                ')' if depth == 1 => break,
                ')' | ']' | '}' => depth -= 1,
                ',' if depth == 1 => commas += 1,
                _ => {}
            }
        }
        if rest.starts_with("()") { 0 } else { commas + 1 }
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
