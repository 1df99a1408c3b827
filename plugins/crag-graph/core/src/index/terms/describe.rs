//! Posts the search terms of one file's definitions.

use super::prior::{FilePrior, Prior, is_for_tests};
use super::{Field, TermKeys, without_number, words};
use crate::index::FileId;
use crate::index::postings::{Described, Key, PathTerm, Posting};
use crate::index::scope::Role;
use crate::index::segment::SegmentBuilder;
use crate::ports::outline::{Definition, DefinitionKind, Outline};

/// Only this many of the conditions around a definition describe it, innermost first.
const MAX_GUARDS: usize = 8;

/// Posts the terms of each function and class. The outline must have been validated.
pub fn post_terms(
    (path, file): (&str, FileId),
    is_generated: bool,
    (outline, texts): (&Outline, &[&str]),
    keys: &mut TermKeys,
    postings: &mut SegmentBuilder,
) {
    let text = |text: u32| texts[text as usize];
    let file_prior = FilePrior::of(path, is_generated);
    let mut found: Vec<(Key, u32, u8)> = Vec::new();
    for (index, definition) in (0..).zip(&outline.definitions) {
        // A module may consist of nothing but its variables.
        let is_global = outline.scoping.is_some()
            && definition.kind == DefinitionKind::Variable
            && (definition.owner, definition.within) == (0, 0);
        if !is_global && !is_searchable(definition, text(definition.signature)) {
            continue;
        }
        let guard = |id: u32| outline.guards.get((id as usize).checked_sub(1)?);
        let guards = std::iter::successors(guard(definition.guard), |inner| guard(inner.parent));
        let conditions = guards.take(MAX_GUARDS).map(|guard| text(guard.expression));
        let prior = Prior {
            file: file_prior,
            lines: definition.last_line.saturating_sub(definition.first_line).saturating_add(1),
            is_type: is_global || definition.kind == DefinitionKind::Class,
            is_test: conditions.clone().any(is_for_tests),
        };
        let step = prior.step() << Field::POSTED.len();
        let mut add = |text: &str, field: Field| {
            let keys = words(text).filter_map(|word| keys.of(word));
            found.extend(keys.map(|key| (key, index, step | field.bit())));
        };
        let name = text(definition.name);
        add(name, Field::Name);
        words(name).filter_map(without_number).for_each(|letters| add(letters, Field::Name));
        add(text(definition.owner), Field::Owner);
        add(text(definition.comment), Field::Comment);
        conditions.flat_map(option_names).for_each(|name| add(name, Field::Interface));
        // Indexing C signatures would add a third to a kernel's terms, so they count only in
        // rescoring.
        if outline.scoping.is_some() {
            add(after_name(text(definition.signature), name), Field::Interface);
        }
    }
    if found.is_empty() {
        return;
    }
    found.sort_unstable();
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
