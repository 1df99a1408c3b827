//! Posts the search terms of one file's definitions.

use serde::{Deserialize, Serialize};

use super::prior::{FilePrior, Prior, is_for_tests};
use super::{Field, TermKeys, generated, without_number, words};
use crate::index::FileId;
use crate::index::postings::{Described, Generated, Key, PathTerm, Posting};
use crate::index::scope::Role;
use crate::index::segment::SegmentBuilder;
use crate::ports::Workspace;
use crate::ports::outline::{Definition, DefinitionKind, Outline};

/// Only this many of the conditions around a definition describe it, innermost first.
const MAX_GUARDS: usize = 8;

/// What a definition's terms are made from.
#[derive(Serialize, Deserialize)]
pub struct Description<'a> {
    index: u32,
    lines: u32,
    is_type: bool,
    is_test: bool,
    name: &'a str,
    owner: &'a str,
    comment: &'a str,
    #[serde(borrow)]
    interface: Vec<&'a str>,
}

/// Describes each function and class. The outline must have been validated.
pub fn describe<'a>(outline: &Outline, texts: &[&'a str]) -> Vec<Description<'a>> {
    let text = |text: u32| texts[text as usize];
    let describe = |(index, definition): (u32, &Definition)| {
        // A module may consist of nothing but its variables.
        let is_global = outline.scoping.is_some()
            && definition.kind == DefinitionKind::Variable
            && (definition.owner, definition.within) == (0, 0);
        let (name, signature) = (text(definition.name), text(definition.signature));
        if !is_global && !is_searchable(definition, signature) {
            return None;
        }
        let guard = |id: u32| outline.guards.get((id as usize).checked_sub(1)?);
        let guards = std::iter::successors(guard(definition.guard), |inner| guard(inner.parent));
        let conditions = guards.take(MAX_GUARDS).map(|guard| text(guard.expression));
        // Indexing C signatures would add a third to a kernel's terms, so they count only in
        // rescoring.
        let parameters = outline.scoping.map(|_| after_name(signature, name));
        Some(Description {
            index,
            lines: definition.last_line.saturating_sub(definition.first_line).saturating_add(1),
            is_type: is_global || definition.kind == DefinitionKind::Class,
            is_test: conditions.clone().any(is_for_tests),
            name,
            owner: text(definition.owner),
            comment: text(definition.comment),
            interface: conditions.flat_map(option_names).chain(parameters).collect(),
        })
    };
    (0..).zip(&outline.definitions).filter_map(describe).collect()
}

/// Collects the terms of one segment.
#[derive(Default)]
pub struct TermPoster {
    keys: TermKeys,
    pub postings: SegmentBuilder,
}

impl TermPoster {
    pub fn post(
        &mut self,
        workspace: &dyn Workspace,
        (path, file): (&str, FileId),
        descriptions: &[Description],
    ) {
        let Self { keys, postings } = self;
        if descriptions.is_empty() {
            return;
        }
        let is_generated = generated::has_notice(workspace, path);
        if is_generated {
            postings.post("", file, &Generated);
        }
        let file_prior = FilePrior::of(path, is_generated);
        let mut found: Vec<(Key, u32, u8)> = Vec::new();
        for description in descriptions {
            let &Description { index, lines, is_type, is_test, name, .. } = description;
            let prior = Prior { file: file_prior, lines, is_type, is_test };
            let step = prior.step() << Field::POSTED.len();
            let mut add = |text: &str, field: Field| {
                let keys = words(text).filter_map(|word| keys.of(word));
                found.extend(keys.map(|key| (key, index, step | field.bit())));
            };
            add(name, Field::Name);
            if name.bytes().any(|it| it.is_ascii_digit()) {
                words(name).filter_map(without_number).for_each(|it| add(it, Field::Name));
            }
            add(description.owner, Field::Owner);
            add(description.comment, Field::Comment);
            description.interface.iter().for_each(|text| add(text, Field::Interface));
        }
        found.sort_by_key(|(key, ..)| *key);
        for same in found.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (key, index, _) = same[0];
            let marks = same.iter().fold(0, |all, &(.., marks)| all | marks);
            postings.add(key, file, &Described { index, marks });
        }
        let path = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        let mut in_path: Vec<Key> = words(path).filter_map(|word| keys.of(word)).collect();
        in_path.sort_unstable();
        in_path.dedup();
        for key in in_path {
            postings.add(key ^ Described::ROLE ^ PathTerm::ROLE, file, &PathTerm);
        }
    }
}

fn is_searchable(definition: &Definition, signature: &str) -> bool {
    let role = Role::of(definition.kind, signature);
    role.is_function() || role == Role::Class
}

/// The part of a signature after the name, which leaves out keywords such as `pub fn`.
pub fn after_name<'s>(signature: &'s str, name: &str) -> &'s str {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let places =
        signature.match_indices(name).filter(|(at, _)| !signature[..*at].ends_with(is_in_word));
    let mut rests = places.map(|(at, _)| &signature[at + name.len()..]);
    rests.find(|rest| !rest.starts_with(is_in_word)).unwrap_or(signature)
}

fn option_names(condition: &str) -> impl Iterator<Item = &str> {
    crate::index::names_in(condition).map(|name| name.trim_start_matches("CONFIG_"))
}
