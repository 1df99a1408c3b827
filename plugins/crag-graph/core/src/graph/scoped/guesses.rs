//! Guesses the method that is called on an unknown receiver, if one is likely.

use std::rc::Rc;

use super::calls::Call;
use super::{Certainty, Id, Resolution, Resolver, Value, prefer};
use crate::index::FileId;
use crate::index::postings::Declared;
use crate::index::scope::Role;
use crate::languages::{self, Tag, last_part};
use crate::paths;
use crate::word_list;

const MAX_NAMESAKES: usize = 64;

/// Methods of standard strings, collections, files and futures, in lower case and without `_`.
/// An unknown receiver is far more often one of those than the tree's one class with that method.
const COMMON: &str = "add addall all and any append apply as asptr asref asstr at back begin bind \
    build bytes call cast catch chain clear clone close cmp collect compare concat contains \
    containskey copy count cstr data decode default delete deref done drop dump each empty encode \
    end endswith entries entry eq equals erase err error every exists expect extend fill filter \
    finally find finish first flush fmt fold foreach format from front get getvalue group has hash \
    hashcode id includes index indexof insert into intoiter is isempty iserr isnone isok issome items iter join keys kind last \
    len length load lock log lower map match max min name new next now ok open parse partialcmp \
    path pop print push pushback put read readline reduce release remove replace reserve reset resize \
    resolve reverse run search seek send set setdefault shift size skip slice some sort splice split \
    start startswith stop store str string strip sub substr sum swap take tell test then toarray \
     tostring tovec lstrip rstrip trim tryfrom type unlock unwrap update upper value values wait warn write writestring zip";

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

    /// The method that `receiver.name` most likely is, or else all that it may be.
    pub(super) fn guess(self, call: &Call, receiver: &str, name: &str) -> Resolution {
        let file = call.site.file;
        let (symbols, reader) = (self.symbols(file), &self.graph.index);
        let own_path = reader.path(file);
        let is_test = paths::is_test(&own_path);
        let is_visible = |it: &&Method| {
            let path = reader.path(it.id.file);
            it.id.file == file
                || ((!it.is_private || paths::is_header(&path))
                    && (is_test || !paths::is_test(&path))
                    && paths::side_directory(&path).is_none_or(|it| own_path.starts_with(it))
                    && !self.graph.is_private_member(it.id))
        };
        let same_name = self.methods_named(symbols.language, name);
        let mut all: Vec<Id> =
            self.in_order(same_name.iter().filter(is_visible).map(|it| it.id).collect());
        // JavaScript takes any number of arguments, and Rust's receiver may be written as one.
        if symbols.language != languages::tag("javascript") {
            all.retain(|&id| self.takes_as_many(id, None, call));
        }
        prefer(&mut all, |id| !languages::is_declarations(&reader.path(id.file)));
        prefer(&mut all, |&id| self.graph.state_of(id).is_live());

        // A method that calls a namesake mostly hands its work to another type.
        match self.likeliest(file, &all, receiver, name).filter(|&it| it != call.site) {
            Some(method) => {
                let unlikely = all.into_iter().filter(|&it| it != method).collect();
                Resolution {
                    functions: vec![method],
                    certainty: Certainty::Guessed,
                    unlikely,
                    ..Resolution::default()
                }
            }
            None => {
                Resolution { functions: all, certainty: Certainty::Open, ..Resolution::default() }
            }
        }
    }

    fn classes_in_fields(self, file: FileId, name: &str) -> Vec<Id> {
        let fields = self.declared(self.symbols(file).language, name, |it| {
            it.is_member && it.role == Role::Variable
        });
        let values = fields
            .iter()
            .filter(|_| fields.len() <= MAX_NAMESAKES)
            .flat_map(|&it| self.without_flow().value_of(it));
        values
            .filter_map(|it| if let Value::Instance(class, _) = it { Some(class) } else { None })
            .collect()
    }

    fn likeliest(self, file: FileId, all: &[Id], receiver: &str, name: &str) -> Option<Id> {
        if all.len() > MAX_NAMESAKES {
            return None;
        }
        let hint = plain(last_part(crate::index::route::head(last_part(receiver))));
        let name_of = |class: Id| plain(&self.symbols(class.file).name(class));
        let owner = |id: Id| last_part(&self.symbols(id.file).owner(id)).to_owned();
        let lineage =
            |id: Id| self.class_of(id).first().map_or(Vec::new(), |&it| self.ancestor_classes(it));
        // A receiver is often named after its class, or a base of that.
        let mut few = all.to_vec();
        few.retain(|&id| {
            plain(&owner(id)) == hint || lineage(id).into_iter().any(|it| name_of(it) == hint)
        });
        if few.is_empty() && receiver.contains('.') {
            // Or it is a field, and the other fields of that name say what it holds.
            let held = self.classes_in_fields(file, last_part(receiver));
            few = all.to_vec();
            few.retain(|&id| {
                held.iter().any(|&class| {
                    lineage(id).contains(&class) || self.inherited(class, 0, name).contains(&id)
                })
            });
        }
        let bare_name = plain(name);
        if few.is_empty() && !word_list::has(COMMON, &bare_name) {
            few = all.to_vec();
            prefer(&mut few, |&id| {
                let owner = plain(&owner(id));
                hint.len().min(owner.len()) > 2
                    && (hint.ends_with(&owner) || owner.ends_with(&hint))
            });
        }
        let is_one_family = |few: &[Id]| {
            few.first().is_some_and(|&first| {
                lineage(first).iter().any(|root| few.iter().all(|&it| lineage(it).contains(root)))
            })
        };
        if few.len() > 1 && !is_one_family(&few) {
            // A file mostly handles the types that it defines or imports.
            few.retain(|&id| {
                id.file == file || !self.symbols(file).imports_of(&owner(id)).is_empty()
            });
        }
        if few.len() < 2 {
            return few.pop();
        }
        // Of a method and its overrides, the likeliest is the one that most classes inherit.
        if !is_one_family(&few) {
            return None;
        }
        let mut heirs = vec![0; few.len()];
        let classes = few.iter().filter_map(|&id| self.class_of(id).first().copied());
        let classes: rustc_hash::FxHashSet<Id> =
            classes.flat_map(|it| [vec![it], self.descendants(it)].concat()).collect();
        for class in classes {
            let inherited = self.inherited(class, 0, name);
            few.iter()
                .position(|it| inherited.contains(it))
                .into_iter()
                .for_each(|at| heirs[at] += 1);
        }
        let total: usize = heirs.iter().sum();
        heirs.iter().position(|&it| it * 2 > total).map(|at| few[at])
    }
}
