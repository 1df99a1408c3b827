//! Finds links in languages that have scopes, and looks up functions by name there.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::CALL_METHODS;
use super::flow::{MAX_HOPS, Site};
use super::foreign::{HELPER_PREFIX, RUST};
use super::resolution::{BASE_CLASS, OWN_CLASS, is_operator};
use super::{Certainty, Id, Name, Resolution, Resolver};
use crate::graph::{CallGraph, Link, LinkKind, Selection};
use crate::index::postings::{Aliased, Declared, Mentioned};
use crate::index::route::{IMPLICIT, Qualifier, VALUE};
use crate::index::scope::{CONSTRUCTOR, DEFAULT, Role};
use crate::index::{DefinitionKind, FileId, UsageKind};
use crate::languages::{Conventions, ends_with_parts};

/// In a larger tree, calls of values are searched for only in the files that name the function.
const MAX_VALUE_FILES: usize = 2_000;

/// For each function, the calls that reach it through a value and do not name it.
pub type ValueCalls = FxHashMap<Id, Vec<Site>>;

/// A guess as a call on an unknown receiver, if it passes over one of these methods.
fn as_unlikely(link: Link, methods: &FxHashSet<&Id>) -> Option<Link> {
    let functions = link.resolution.as_ref()?.unlikely.clone();
    let resolution = Resolution { functions, certainty: Certainty::Open, ..Resolution::default() };
    resolution.functions.iter().any(|it| methods.contains(it)).then(|| Link {
        kind: LinkKind::Indirect,
        resolution: Some(Rc::new(resolution)),
        ..link
    })
}

impl CallGraph {
    pub(super) fn resolver(&self) -> Resolver<'_> {
        Resolver { graph: self, is_naming: false, hops: MAX_HOPS }
    }

    /// Makes the link for one usage. Returns `None` if it has none, or only an indirect one that is
    /// not wanted.
    pub(in crate::graph) fn scoped_link(
        &self,
        file: FileId,
        index: usize,
        indirect: bool,
    ) -> Option<Link> {
        let (resolver, body) = (self.resolver(), self.index.body(file));
        let usage = &body.usages[index];
        let qualifier = Qualifier::of(body.text(*body.scope.as_ref()?.qualifiers.get(index)?));
        let has_receiver = !qualifier.receiver.is_empty();
        let is_reference = usage.kind == UsageKind::Reference;
        if usage.kind == UsageKind::Macro || (is_reference && !indirect && !has_receiver) {
            return None;
        }
        let resolve = || Rc::new(resolver.resolution(file, index));
        let resolution = match self.scoped.keeps_resolutions.get() {
            true => self.scoped.resolutions.get_or((file, index), resolve),
            false => resolve(),
        };
        // These are no calls, or none that could be named, unless they lead into the tree.
        let is_unwritten = body.text(usage.name) == VALUE
            || is_operator(body.text(usage.name))
            || qualifier.local == IMPLICIT;
        if is_unwritten
            && (resolution.functions.is_empty() || resolution.certainty != Certainty::Resolved)
        {
            return None;
        }
        let is_open = resolution.certainty == Certainty::Open;
        let first = resolution.functions.first().copied().filter(|_| !is_open);
        let kind = match first {
            _ if is_open && indirect && !resolution.functions.is_empty() => LinkKind::Indirect,
            _ if !is_reference => LinkKind::Call,
            Some(function) if resolver.is_getter(function) => LinkKind::Call,
            Some(_) if indirect => LinkKind::Reference,
            _ => return None,
        };
        let callee =
            first.map_or_else(|| body.text(usage.name).into(), |id| self.name_of(id).into());
        let link = self.link(file, &self.used(file, usage), kind, &callee);
        Some(Link { resolution: Some(resolution), ..link })
    }

    /// Runs many searches for callers, among which each call is resolved only once.
    pub(in crate::graph) fn keeping_resolutions<T>(&self, searches: impl FnOnce() -> T) -> T {
        self.scoped.keeps_resolutions.set(true);
        let result = searches();
        self.scoped.keeps_resolutions.set(false);
        self.scoped.resolutions.clear();
        result
    }

    /// Whether a link to a name outside the tree is to the selection's module or type.
    pub(in crate::graph) fn is_of_owner(&self, link: &Link, selection: &Selection) -> bool {
        let outside = link.resolution.as_ref().and_then(|it| it.outside.as_ref());
        selection
            .outside
            .as_ref()
            .is_none_or(|owner| outside.is_some_and(|it| ends_with_parts(it, owner)))
    }

    pub(in crate::graph) fn scoped_links_to(
        &self,
        selection: &Selection,
        indirect: bool,
    ) -> Vec<Link> {
        if selection.functions.is_empty()
            && !selection.macros.is_empty()
            && !selection.is_whole_name
        {
            return Vec::new();
        }
        let selected: FxHashSet<&Id> = selection.functions.iter().collect();
        let is_meant = |link: &Link| {
            let Some(resolution) = &link.resolution else { return false };
            if selection.functions.is_empty() {
                return self.is_of_owner(link, selection);
            }
            let meant = self.targets(link);
            meant.iter().chain(&resolution.classes).any(|function| selected.contains(function))
        };
        let (resolver, mut sites) = (self.resolver(), Vec::new());
        for (file, names) in self.mentions(selection) {
            let symbols = resolver.symbols(file);
            sites.extend(
                names.iter().flat_map(|it| symbols.usages_named(it)).map(|index| (file, index)),
            );
        }
        let referring: Vec<FileId> = sites
            .iter()
            .filter(|(file, index)| {
                self.index.body(*file).usages[*index].kind == UsageKind::Reference
            })
            .map(|it| it.0)
            .collect();
        for &function in selection.functions.iter().filter(|it| self.index.head(it.file).has_scope)
        {
            sites.extend(resolver.calls_as_value(function, &referring));
        }
        sites.sort_unstable();
        sites.dedup();
        sites
            .into_iter()
            .filter_map(|(file, index)| self.scoped_link(file, index, indirect))
            .filter_map(|link| {
                if is_meant(&link) {
                    Some(link)
                } else {
                    as_unlikely(link, &selected).filter(|_| indirect)
                }
            })
            .collect()
    }

    /// The files that may call the selection, each with the names that it would use.
    fn mentions(&self, selection: &Selection) -> BTreeMap<FileId, FxHashSet<Name>> {
        let (resolver, mut files) = (self.resolver(), BTreeMap::<FileId, FxHashSet<Name>>::new());
        let own = [selection.name.as_str().into(), selection.name.to_lowercase().into()];
        // Loading an outline just to learn that it is C would double the cost of most queries on a
        // kernel.
        let declared = self.declared_as(&selection.name, |_| true);
        let is_scoped =
            |function: &&Id| !declared.is_empty() && self.index.body(function.file).scope.is_some();
        let scoped: Vec<Id> = selection.functions.iter().filter(is_scoped).copied().collect();
        let ecosystems: FxHashSet<_> =
            scoped.iter().map(|id| resolver.symbols(id.file).conventions.ecosystem).collect();
        let has_c = scoped.len() < selection.functions.len();
        let wrapped = selection.name.strip_prefix(HELPER_PREFIX).map(Name::from);
        let names = (own.into_iter().chain(wrapped))
            .chain(scoped.iter().flat_map(|&function| resolver.call_names(function)));
        for name in self.names_for(names.collect()) {
            for (file, mention) in self.index.postings::<Mentioned>(&name).iter() {
                if (selection.functions.is_empty()
                    && (selection.macros.is_empty() || mention.links_with_c))
                    || ecosystems.contains(&mention.ecosystem)
                    || (has_c
                        && (mention.links_with_c
                            || mention.ecosystem == Conventions::of(RUST).ecosystem))
                {
                    files.entry(*file).or_default().insert(name.clone());
                }
            }
        }
        files
    }

    /// These names, and every alias that imports and assignments give them.
    pub(super) fn names_for(&self, mut names: Vec<Name>) -> Vec<Name> {
        names.sort_unstable();
        names.dedup();
        let (mut seen, mut next) = (FxHashSet::from_iter(names.iter().cloned()), 0);
        while let Some(name) = names.get(next).cloned() {
            for (_, Aliased { alias }) in self.index.postings::<Aliased>(&name).iter() {
                if seen.insert(alias.clone()) {
                    names.push(alias.clone());
                }
            }
            next += 1;
        }
        names
    }

    /// The definitions of a name, ignoring case in the languages that do.
    pub(in crate::graph) fn declared_as(
        &self,
        name: &str,
        is_wanted: impl Fn(Role) -> bool,
    ) -> Vec<Id> {
        let lower = name.to_lowercase();
        let exact = self.index.postings::<Declared>(name);
        let folded = (lower != name).then(|| self.index.postings::<Declared>(&lower));
        let caseless = folded.iter().flat_map(|list| list.iter()).filter(|(_, it)| it.ignores_case);
        let wanted = exact.iter().chain(caseless).filter(|(_, it)| is_wanted(it.role));
        wanted.map(|&(file, Declared { index, .. })| Id { file, index }).collect()
    }

    /// The constructors that a class declares, or the class itself if it has none.
    pub(in crate::graph) fn constructors_or_class(&self, class: Id) -> Vec<Id> {
        super::or_else(self.resolver().declared_in(class, CONSTRUCTOR), || vec![class])
    }

    /// The methods of this name that a class has or inherits.
    pub(in crate::graph) fn methods_of(&self, class: Id, name: &str) -> Vec<Id> {
        let resolver = self.resolver();
        let mut found =
            resolver.inherited(class, 0, &resolver.symbols(class.file).scope().fold(name));
        found.retain(|&id| self.definition(id).kind == DefinitionKind::Function);
        found
    }
}

impl Resolver<'_> {
    pub(super) fn own_names(self, id: Id) -> Vec<Name> {
        let symbols = self.symbols(id.file);
        let mut names: Vec<Name> = vec![symbols.name(id).into()];
        if *names[0] == *DEFAULT {
            let path = self.graph.index.path(id.file);
            names.push(Aliased::default_of(symbols.conventions.module_of(&path)).into());
        }
        names
    }

    /// The calls that may reach a function through a value. `referring` are the files that use its name as one.
    fn calls_as_value(self, function: Id, referring: &[FileId]) -> Vec<Site> {
        let symbols = self.symbols(function.file);
        let (detail, definition) = (symbols.detail(function), symbols.definition(function));
        let is_unnamed = detail.within.is_some()
            || symbols.owner(function).contains('<')
            || CALL_METHODS.contains(&&*symbols.name(function));
        let is_class = matches!(detail.role, Role::Constructor | Role::Class);
        // A decorator is given the function that it stands before.
        let is_decorated =
            definition.first_line < definition.line && !symbols.conventions.has_overloads;
        let is_in_table = detail.is_member
            && self
                .class_of(function)
                .iter()
                .any(|&it| self.symbols(it.file).signature_has(it, "const"));
        if referring.is_empty()
            && !(is_unnamed
                || is_decorated
                || is_in_table
                || (is_class && !symbols.conventions.has_overloads))
        {
            return Vec::new();
        }
        let search = |is_wanted: &dyn Fn(FileId) -> bool| {
            let mut calls = ValueCalls::default();
            for name in self.graph.names_for(vec![VALUE.into()]) {
                for &(file, _) in self
                    .graph
                    .index
                    .postings::<Mentioned>(&name)
                    .iter()
                    .filter(|it| it.1.ecosystem == symbols.language && is_wanted(it.0))
                {
                    let there = self.symbols(file);
                    for index in there
                        .usages_named(&name)
                        .filter(|&it| there.body.usages[it].kind != UsageKind::Reference)
                    {
                        let resolution = self.resolution(file, index);
                        resolution
                            .functions
                            .iter()
                            .chain(&resolution.classes)
                            .for_each(|&it| calls.entry(it).or_default().push((file, index)));
                    }
                }
            }
            Rc::new(calls)
        };
        let calls = match self.graph.index.postings::<Mentioned>(VALUE).len() <= MAX_VALUE_FILES {
            true => self.graph.scoped.value_calls.get_or(symbols.language, || search(&|_| true)),
            false => search(&|it| it == function.file || referring.contains(&it)),
        };
        calls.get(&function).cloned().unwrap_or_default()
    }

    /// The names by which a function may be called, not counting aliases.
    pub(super) fn call_names(self, function: Id) -> Vec<Name> {
        let (symbols, mut names) = (self.symbols(function.file), self.own_names(function));
        if matches!(symbols.detail(function).role, Role::Constructor | Role::Class) {
            let classes = self.own_classes(function);
            let heirs = classes.iter().flat_map(|&class| self.descendants(class));
            names.extend(
                heirs
                    .chain(classes.iter().copied())
                    .map(|it| self.symbols(it.file).name(it).into()),
            );
            names.extend(OWN_CLASS.into_iter().chain(BASE_CLASS).map(Name::from));
        }
        names
    }
}
