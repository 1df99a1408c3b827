//! The references in a file of a language with scopes.

use std::rc::Rc;

use super::{Doubt, Reference, ReferenceKind, Subject, Symbol, SymbolKind};
use crate::graph::scoped::Denotation;
use crate::graph::{CallGraph, FunctionId};
use crate::index::mentions::MentionKind;
use crate::index::scope::{Import, Reach, Role, Scope};
use crate::index::{Body, FileId};

impl CallGraph {
    fn scoped_ids(&self, subject: &Subject) -> Vec<FunctionId> {
        subject
            .symbols
            .iter()
            .filter_map(Symbol::id)
            .filter(|it| self.index.head(it.file).has_scope)
            .collect()
    }

    pub(super) fn names_of<'s>(&self, subject: &'s Subject) -> &'s [Rc<str>] {
        subject.names.get_or_init(|| self.written_names(&subject.name, &self.scoped_ids(subject)))
    }

    pub(super) fn implementations<'s>(&self, subject: &'s Subject) -> &'s [FunctionId] {
        subject.implementations.get_or_init(|| {
            self.scoped_ids(subject)
                .into_iter()
                .flat_map(|it| self.implementations_of(it))
                .collect()
        })
    }

    pub(super) fn scoped_references(&self, subject: &Subject, file: FileId) -> Vec<Reference> {
        let (body, mentions, names) =
            (self.index.body(file), self.index.mentions(file), self.names_of(subject));
        let Some(scope) = &body.scope else { return Vec::new() };
        let (mut found, mut known) = (Vec::new(), rustc_hash::FxHashMap::default());
        for mention in mentions.named(names) {
            let (site, (receiver, name)) =
                (FunctionId { file, index: mention.within }, mentions.parts(mention));
            let meant = known
                .entry((mention.within, receiver, name, mention.kind, mentions.arguments(mention)))
                .or_insert_with(|| {
                    let mut denotation = self.denotation(site, receiver, name);
                    mentions
                        .arguments(mention)
                        .into_iter()
                        .for_each(|it| self.keep_called(&mut denotation, site, it));
                    let mut kind = mention.kind;
                    // The keys of a map are ordinary expressions.
                    if kind == MentionKind::Key
                        && denotation.exact.is_empty()
                        && scope.conventions().is_structural
                    {
                        let bare = self.denotation(site, "", name).exact;
                        let values = bare
                            .into_iter()
                            .filter(|&it| self.symbol(it).kind == SymbolKind::Variable);
                        denotation.exact.extend(values);
                        kind = if denotation.exact.is_empty() { kind } else { MentionKind::Read };
                    }
                    let (symbol, doubt) =
                        self.meant(subject, (file, scope), &denotation, (receiver, name))?;
                    (kind != MentionKind::Key
                        || doubt.is_none()
                        || symbol != Some(SymbolKind::Function)
                        || !scope.conventions().is_structural)
                        .then(|| (kind_of(kind, symbol), doubt))
                });
            if let Some((kind, doubt)) = *meant {
                let guards = [self.definition(site).guard, mention.guard];
                found.push(Reference { doubt, ..self.reference(file, mention.line, kind, guards) });
            }
        }
        for (index, import) in imports_named(&body, scope, names) {
            let denotation = Denotation {
                exact: self.imported_definitions(file, index),
                ..Denotation::default()
            };
            let name = body.text(import.name);
            if self.meant(subject, (file, scope), &denotation, ("", name)).is_some() {
                found.push(self.reference(
                    file,
                    import.line,
                    ReferenceKind::Import,
                    [0, import.guard],
                ));
            }
        }
        found
    }

    /// Whether a name means the subject. If so, this gives the kind of the symbol, where it has one.
    fn meant(
        &self,
        subject: &Subject,
        (file, scope): (FileId, &Scope),
        denotation: &Denotation,
        (receiver, name): (&str, &str),
    ) -> Option<(Option<SymbolKind>, Option<Doubt>)> {
        let among = |ids: &[FunctionId]| {
            subject.symbols.iter().find(|it| it.id().is_some_and(|id| ids.contains(&id)))
        };
        // A getter is read as a field is.
        let kind = |it: &Symbol| {
            Some(if self.role_of(it) == Role::Getter { SymbolKind::Field } else { it.kind })
        };
        if let Some(symbol) = among(&denotation.exact) {
            return Some((kind(symbol), None));
        }
        let field = subject.symbols.iter().find(|it| it.kind == SymbolKind::Field);
        if field.is_some()
            && denotation.exact.iter().any(|it| self.implementations(subject).contains(it))
        {
            // A subclass that assigns to a field makes no new one.
            return Some((
                Some(SymbolKind::Field),
                (scope.language != "python").then_some(Doubt::Dispatch),
            ));
        }
        if let Some(symbol) = among(&denotation.dispatched) {
            return Some((kind(symbol), Some(Doubt::Dispatch)));
        }
        if !denotation.exact.is_empty() || *name != *scope.fold(&subject.name) {
            return None;
        }
        let ecosystem = scope.conventions().ecosystem;
        let is_visible = |it: &&Symbol| match &self.index.body(it.file).scope {
            Some(own) if it.id().is_some() => {
                own.conventions().ecosystem == ecosystem
                    && it.id().is_some_and(|id| {
                        own.detail(id.index).is_member
                            && denotation.is_open
                            && (id.file == file || !self.is_private_member(id))
                    })
            }
            // C++ sees what C declares, and its own macros.
            _ => {
                scope.reach == Reach::Linker
                    && it.kind != SymbolKind::Function
                    && (it.kind == SymbolKind::Field) != receiver.is_empty()
            }
        };
        let doubt = (!receiver.is_empty() && (denotation.is_open || !subject.symbols.is_empty()))
            .then_some(Doubt::UnknownReceiver);
        match subject.symbols.iter().find(is_visible) {
            Some(symbol) => Some((kind(symbol), doubt)),
            None => subject.symbols.is_empty().then_some((None, doubt)),
        }
    }
}

/// The imports that have one of these names or give it, each with its index.
pub(super) fn imports_named<'a>(
    body: &'a Body,
    scope: &'a Scope,
    names: &'a [Rc<str>],
) -> impl Iterator<Item = (u32, &'a Import)> {
    let is_named = |text| {
        let name = scope.fold(body.text(text));
        names.iter().any(|it| **it == *name)
    };
    (0..).zip(&scope.imports).filter(move |(_, it)| is_named(it.name) || is_named(it.alias))
}

fn kind_of(mention: MentionKind, symbol: Option<SymbolKind>) -> ReferenceKind {
    match (mention, symbol) {
        (MentionKind::Call, _) => ReferenceKind::Call,
        (_, Some(SymbolKind::Type)) => ReferenceKind::Type,
        (MentionKind::Write | MentionKind::Key, _) => ReferenceKind::Write,
        (MentionKind::Read, Some(SymbolKind::Function)) => ReferenceKind::Reference,
        (MentionKind::Read, _) => ReferenceKind::Read,
    }
}
