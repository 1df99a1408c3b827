//! Encodes the parts of an outline that only languages with scopes have.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::postings::{Aliased, Declared, Extends, Mentioned, Module};
use super::scope::{CONSTRUCTOR, DEFAULT, Detail, Import, Reach, Role, Scope};
use super::segment::{NameList, SegmentBuilder};
use super::{Body, FileId, Text, route};
use crate::languages::last_part;
use crate::paths;
use crate::ports::outline::{self, DefinitionKind as Kind, DependencyKind, Outline, Scoping};

/// Builds the [`Scope`] record. `keep` stores a string in the body, and `usages` are in body order.
pub fn scope(
    (outline, texts): (&Outline, &[&str]),
    (language, scoping): (&str, Scoping),
    usages: &[&outline::Usage],
    keep: &mut dyn FnMut(outline::TextId) -> Text,
) -> Scope {
    let text = |text: outline::TextId| texts[text as usize];
    let classes = outline.definitions.iter().filter(|item| item.kind == Kind::Class);
    let classes: FxHashSet<&str> = classes.map(|class| text(class.name)).collect();
    let users: FxHashSet<u32> = usages.iter().map(|it| it.within).collect();
    let detail = |(item, id): (&outline::Definition, u32)| Detail {
        role: match Role::of(item.kind, text(item.signature)) {
            Role::Variable if item.value == 0 && !users.contains(&id) => Role::Datum,
            role => role,
        },
        is_member: matches!(item.kind, Kind::Method | Kind::Constructor)
            || (item.kind != Kind::Function && classes.contains(last_part(text(item.owner)))),
        within: item.within.checked_sub(1),
        value: keep(item.value),
        parameters: Text::default(),
    };
    let mut details: Vec<Detail> = outline.definitions.iter().zip(1..).map(detail).collect();
    let (mut generics, mut prototypes) = (Vec::new(), Vec::new());
    for mention in &outline.mentions {
        let (Some(index), Some((mark @ ("@takes" | "@generic" | "@prototype"), _))) =
            (mention.within.checked_sub(1), text(mention.qualifier).split_once(' '))
        else {
            continue;
        };
        let rest = unmarked(keep(mention.qualifier), mark);
        match mark {
            "@takes" => details[index as usize].parameters = rest,
            "@generic" => generics.push((index, rest)),
            _ => prototypes.push((index, rest)),
        }
    }
    generics.sort_by_key(|it| it.0);
    prototypes.sort_by_key(|it| it.0);
    let routes = linked_routes(outline, texts).into_iter().map(|it| (it, keep(it))).collect();
    let imports = (outline.dependencies.iter())
        .filter(|item| matches!(item.kind, DependencyKind::Import | DependencyKind::Submodule));
    let functions = FunctionSpans::of(outline);
    let owners = outline.mentions.iter().filter(|it| text(it.qualifier).starts_with("@imports "));
    let owners: BTreeMap<u32, Text> =
        owners.map(|it| (it.line, unmarked(keep(it.qualifier), "@imports"))).collect();
    let import = |item: &outline::Dependency| Import {
        owner: owners.get(&item.line).copied().unwrap_or_default(),
        path: keep(item.path),
        name: keep(item.name),
        alias: keep(item.alias),
        is_submodule: item.kind == DependencyKind::Submodule,
        within: functions.around(item.line),
        line: item.line,
        guard: item.guard,
    };
    Scope {
        language: language.to_owned(),
        reach: match scoping.reach {
            outline::Reach::File => Reach::File,
            outline::Reach::Directory => Reach::Directory,
            outline::Reach::Workspace => Reach::Workspace,
            outline::Reach::Linker => Reach::Linker,
        },
        has_implicit_self: scoping.has_implicit_self,
        ignores_case: scoping.ignores_case,
        details,
        imports: imports.map(import).collect(),
        qualifiers: usages.iter().map(|usage| keep(usage.qualifier)).collect(),
        routes,
        generics,
        prototypes,
    }
}

/// What follows a mention's mark.
fn unmarked(whole: Text, mark: &str) -> Text {
    let skipped = mark.len() as u32 + 1;
    Text { start: whole.start + skipped, length: whole.length - skipped }
}

/// The indexes of the strings that any route leads to, in order.
fn linked_routes(outline: &Outline, texts: &[&str]) -> Vec<u32> {
    let qualifiers = outline.usages.iter().chain(&outline.mentions).map(|it| it.qualifier);
    let mut waiting: Vec<u32> =
        qualifiers.chain(outline.definitions.iter().map(|it| it.value)).collect();
    let (mut is_read, mut is_linked) = (vec![false; texts.len()], vec![false; texts.len()]);
    while let Some(index) = waiting.pop() {
        if !std::mem::replace(&mut is_read[index as usize], true) {
            for link in
                route::links(texts[index as usize]).filter(|&it| (it as usize) < texts.len())
            {
                is_linked[link as usize] = true;
                waiting.push(link);
            }
        }
    }
    (0..).zip(is_linked).filter(|it| it.1).map(|it| it.0).collect()
}

/// The first line, index and last line of each function, sorted.
struct FunctionSpans(Vec<(u32, u32, u32)>);

impl FunctionSpans {
    /// An import is rarely further than this many closures from the start of its function.
    const LOOK_BACK: usize = 64;

    fn of(outline: &Outline) -> Self {
        let functions = (0..).zip(&outline.definitions).filter(|(_, item)| is_function(item.kind));
        let mut spans: Vec<_> =
            functions.map(|(index, item)| (item.first_line, index, item.last_line)).collect();
        spans.sort_unstable();
        Self(spans)
    }

    fn around(&self, line: u32) -> Option<u32> {
        let earlier = &self.0[..self.0.partition_point(|&(first, ..)| first < line)];
        let mut nearest = earlier.iter().rev().take(Self::LOOK_BACK);
        nearest.find(|&&(.., last)| line <= last).map(|&(_, index, _)| index)
    }
}

pub fn is_function(kind: Kind) -> bool {
    matches!(kind, Kind::Function | Kind::Method | Kind::Constructor)
}

pub struct Poster<'a> {
    pub path: &'a str,
    pub file: FileId,
    pub body: &'a Body,
    pub scope: &'a Scope,
    pub postings: &'a mut SegmentBuilder,
}

impl Poster<'_> {
    pub fn post(&mut self, outline: &Outline) {
        self.post_module();
        for (index, given) in (0..).zip(&outline.definitions) {
            self.post_definition(index, given.is_private);
        }
        self.post_imports();
        self.post_mentions();
    }

    fn post_module(&mut self) {
        let conventions = self.scope.conventions();
        let (module, posting) =
            (conventions.module_of(self.path), Module { ecosystem: conventions.ecosystem });
        self.postings.post(module, self.file, &posting);
        self.postings.post(&Module::by_last_part(module), self.file, &posting);
    }

    fn post_definition(&mut self, index: u32, is_private: bool) {
        let (body, scope) = (self.body, self.scope);
        let (definition, detail) = (body.definitions[index as usize], scope.detail(index));
        let name = scope.fold(body.text(definition.name));
        let declared = Declared {
            index,
            role: detail.role,
            language: scope.tag(),
            owner: scope.owner_tag(body.text(definition.owner)),
            is_member: detail.is_member,
            is_nested: detail.within.is_some(),
            is_private,
            ignores_case: scope.ignores_case,
        };
        self.postings.post(&name, self.file, &declared);
        if detail.role.is_function() {
            self.postings.list_name(NameList::Functions, body.text(definition.name));
        }
        let value = body.text(detail.value);
        match detail.role {
            Role::Constructor => self.postings.post(CONSTRUCTOR, self.file, &declared),
            Role::Class | Role::Extension => {
                for base in route::bases(value) {
                    let base = scope.fold(last_part(route::head(base)));
                    self.postings.post(&base, self.file, &Extends { index });
                }
            }
            // It may hold a function that only following its value can find.
            Role::Variable
                if !value.ends_with("(new)")
                    && (value.starts_with(['@', '#']) || value.ends_with(')'))
                    && !value.contains("(new).@holding") =>
            {
                self.post_alias(route::VALUE, &name)
            }
            Role::Variable if !value.ends_with(')') => {
                let own = scope.conventions().module_of(self.path);
                let alias = if name == DEFAULT { Aliased::default_of(own) } else { name.into() };
                self.post_alias(last_part(value), &alias);
            }
            _ => {}
        }
    }

    fn post_imports(&mut self) {
        let (body, conventions) = (self.body, self.scope.conventions());
        for import in self.scope.imports.iter().filter(|import| !import.is_submodule) {
            let (path, name) = (body.text(import.path), body.text(import.name));
            let alias = match body.text(import.alias) {
                DEFAULT => Aliased::default_of(conventions.module_of(self.path)),
                alias => alias.to_owned(),
            };
            if matches!(name, "" | DEFAULT) {
                let joined =
                    paths::join_in_tree(paths::directory(self.path), path).unwrap_or_default();
                self.post_alias(&Aliased::default_of(conventions.module_named(&joined)), &alias);
            } else {
                self.post_alias(name, &alias);
            }
        }
    }

    fn post_alias(&mut self, name: &str, alias: &str) {
        if name != alias && !name.is_empty() && !alias.is_empty() {
            let alias = Aliased { alias: self.scope.fold(alias).into() };
            self.postings.post(&self.scope.fold(name), self.file, &alias);
        }
    }

    fn post_mentions(&mut self) {
        let mut counts: BTreeMap<_, u32> = BTreeMap::new();
        for usage in &self.body.usages {
            *counts.entry(self.scope.fold(self.body.text(usage.name))).or_default() += 1;
        }
        let (ecosystem, links_with_c) =
            (self.scope.conventions().ecosystem, self.scope.reach == Reach::Linker);
        for (name, count) in counts {
            self.postings.post(&name, self.file, &Mentioned { count, ecosystem, links_with_c });
        }
    }
}
