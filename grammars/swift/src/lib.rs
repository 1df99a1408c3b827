//! The Swift grammar.

use mortise_grammar::{Language, Reach};

mortise_grammar::export!("swift", ["*.swift"], LANGUAGE);

static LANGUAGE: Language = Language {
    has_implicit_self: true,
    has_overloads: true,
    constructors: &["init"],
    ..Language::new(tree_sitter_swift::LANGUAGE, &[include_str!("outline.scm")], Reach::Workspace)
};
