//! Guesses the method that is called on an unknown receiver, if there are few candidates.

use std::rc::Rc;

use super::{Certainty, Id, Resolver, prefer};
use crate::index::FileId;
use crate::index::postings::Declared;
use crate::languages::{self, Tag, last_part};
use crate::paths;

const MAX_GUESSES: usize = 3;

/// Methods of standard strings, collections, files and futures, in lower case and without `_`.
/// An unknown receiver is far more often one of those than the tree's one class with that method.
const COMMON: &str = "add addall all and any append apply as asref asstr at back begin bind \
    build bytes call cast catch chain clear clone close cmp collect compare concat contains \
    containskey copy count cstr data decode default delete deref done drop dump each empty encode \
    end endswith entries entry eq equals erase err error every exists expect extend fill filter \
    finally find first flush fmt fold foreach format from front get getvalue group has hash \
    hashcode id includes index indexof insert into intoiter is isempty items iter join keys kind last \
    len length load lock log lower map match max min name new next now ok open parse partialcmp \
    path pop print push pushback put read readline reduce release remove replace reserve reset resize \
    resolve reverse run search seek send set setdefault shift size skip slice some sort splice split \
    start startswith stop store str string strip sub substr sum swap take tell test then toarray \
    tostring trim tryfrom type unlock unwrap update upper value values wait warn write writestring zip";

/// One of the methods that share a name.
pub struct Method {
    pub id: Id,
    pub owner: Tag,
    is_private: bool,
}

fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Resolver<'_> {
    pub(super) fn methods_named(self, language: Tag, name: &str) -> Rc<[Method]> {
        self.graph.scoped.same_name.get_or((language, name.into()), || {
            let postings = self.graph.index.postings::<Declared>(name);
            let methods = postings
                .iter()
                .filter(|(_, it)| it.language == language && it.is_member && it.role.is_function());
            let method =
                |&(file, Declared { index, owner, is_private, .. }): &(FileId, Declared)| Method {
                    id: Id { file, index },
                    owner,
                    is_private,
                };
            methods.map(method).collect()
        })
    }

    /// Returns the methods that `receiver.name` may be, and whether there are few enough to trust.
    pub(super) fn guess(self, file: FileId, receiver: &str, name: &str) -> (Vec<Id>, Certainty) {
        let (symbols, reader) = (self.symbols(file), &self.graph.index);
        let is_test = paths::is_test(&reader.path(file));
        let is_visible = |it: &&Method| {
            let path = reader.path(it.id.file);
            it.id.file == file
                || ((!it.is_private || paths::is_header(&path))
                    && (is_test || !paths::is_test(&path)))
        };
        let same_name = self.methods_named(symbols.language, name);
        let mut all: Vec<Id> =
            self.in_order(same_name.iter().filter(is_visible).map(|it| it.id).collect());
        prefer(&mut all, |id| !languages::is_declarations(&reader.path(id.file)));
        prefer(&mut all, |&id| self.graph.state_of(id).is_live());

        let hint = plain(last_part(receiver));
        let owner = |id: Id| self.symbols(id.file).owner(id).into_owned();
        let having = |test: &dyn Fn(Id) -> bool| -> Vec<Id> {
            all.iter().copied().filter(|&id| test(id)).collect()
        };
        let mut few = having(&|id| plain(last_part(&owner(id))) == hint);
        let bare_name = plain(name);
        if few.is_empty() && !COMMON.split(' ').any(|common| common == bare_name) {
            few = all.clone();
            if few.len() > 1 {
                prefer(&mut few, |&id| {
                    let owner = plain(last_part(&owner(id)));
                    hint.len().min(owner.len()) > 2
                        && (hint.ends_with(&owner) || owner.ends_with(&hint))
                });
            }
            if few.len() > MAX_GUESSES {
                // A file mostly handles the types that it defines or imports.
                few.retain(|&id| {
                    id.file == file || !symbols.imports_of(last_part(&owner(id))).is_empty()
                });
            }
        }
        match few.len() {
            1..=MAX_GUESSES => (few, Certainty::Guessed),
            _ => (all, Certainty::Open),
        }
    }
}
