//! Rules out the files in which a name means only its namesakes.
//!
//! A suite of tests may have thousands of functions or members of one name. A search for the users of each
//! would otherwise read every file that has the name, again and again.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::in_scopes::imports_named;
use super::{Doubt, Reference, Sought, Subject, SymbolKind};
use crate::graph::{CallGraph, FunctionId};
use crate::index::FileId;
use crate::index::mentions::MentionKind;
use crate::index::postings::Accessed;

/// What a series of searches has learned. It holds only while the index stays as it is.
#[derive(Default)]
pub struct Namesakes {
    meanings: FxHashMap<Rc<str>, Meanings>,
    /// Whether a public member had uses on unknown receivers, by its language, kind and name.
    has_open_uses: FxHashMap<(String, SymbolKind, String), bool>,
}

/// The files that have one name, by what it means in them.
#[derive(Default)]
struct Meanings {
    by_definition: FxHashMap<FunctionId, Vec<FileId>>,
    /// Where it is used on a receiver of unknown type, and so may be any member.
    open: Vec<FileId>,
    /// Those of C, in which it is not looked up here.
    unscoped: Vec<FileId>,
}

impl CallGraph {
    /// The references to a subject, and whether any were left out. Those on an unknown receiver are
    /// the same for all members of one name, so only the first search gives them.
    pub(in crate::graph) fn new_references(
        &self,
        subject: &Subject,
        known: &mut Namesakes,
    ) -> (Vec<Reference>, bool) {
        let search = || self.references(subject, &Sought::ALL).all;
        let [symbol] = &subject.symbols[..] else { return (search(), false) };
        let body = self.index.body(symbol.file);
        let Some((id, scope)) = symbol.id().zip(body.scope.as_ref()) else {
            return (search(), false);
        };
        let is_public = scope.detail(id.index).is_member && !self.is_private_member(id);
        let key = is_public.then(|| (scope.language.to_string(), symbol.kind, symbol.name.clone()));
        let earlier = key.as_ref().and_then(|it| known.has_open_uses.get(it).copied());
        let wants_open = is_public && earlier.is_none();

        let wanted = [&[id], self.implementations(subject)].concat();
        let mut files = vec![id.file];
        for name in self.names_of(subject) {
            let found = known.meanings.entry(name.clone()).or_insert_with(|| self.meanings(name));
            files.extend(wanted.iter().filter_map(|it| found.by_definition.get(it)).flatten());
            files.extend(found.open.iter().take_while(|_| wants_open).chain(&found.unscoped));
        }
        files.sort_by_cached_key(|&it| (self.index.order_of(it), it));
        files.dedup();
        _ = subject.files.set(files);

        let found = search();
        if let Some(key) = key.filter(|_| wants_open) {
            let is_open = |it: &Reference| it.doubt == Some(Doubt::UnknownReceiver);
            known.has_open_uses.insert(key, found.iter().any(is_open));
        }
        (found, earlier == Some(true))
    }

    fn meanings(&self, name: &Rc<str>) -> Meanings {
        let (mut found, names) = (Meanings::default(), std::slice::from_ref(name));
        for &(file, _) in self.index.postings::<Accessed>(name).iter() {
            let (body, mentions) = (self.index.body(file), self.index.mentions(file));
            let Some(scope) = &body.scope else {
                found.unscoped.push(file);
                continue;
            };
            let (mut meant, mut is_open) = (FxHashSet::default(), false);
            for mention in mentions.named(names) {
                let site = FunctionId { file, index: mention.within };
                let own = self.denotation(site, mentions.parts(mention).0, name);
                if mention.kind == MentionKind::Key {
                    meant.extend(self.denotation(site, "", name).exact);
                }
                is_open |= own.is_open;
                meant.extend(own.exact.into_iter().chain(own.dispatched));
            }
            for (index, _) in imports_named(&body, scope, names) {
                meant.extend(self.imported_definitions(file, index));
            }
            found.open.extend(is_open.then_some(file));
            meant.into_iter().for_each(|it| found.by_definition.entry(it).or_default().push(file));
        }
        found
    }
}
