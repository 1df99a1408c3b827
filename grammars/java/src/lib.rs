//! The Java grammar.

use mortise_grammar::{Language, Reach};

mortise_grammar::export!("java", ["*.java"], LANGUAGE);

static LANGUAGE: Language = Language {
    has_implicit_self: true,
    has_overloads: true,
    constructors: &[Language::NAME_OF_TYPE],
    ..Language::new(tree_sitter_java::LANGUAGE, &[include_str!("outline.scm")], Reach::Workspace)
};
