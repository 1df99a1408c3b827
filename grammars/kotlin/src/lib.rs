//! The Kotlin grammar.

use mortise_grammar::{Language, Reach};

mortise_grammar::export!("kotlin", ["*.kt", "*.kts"], LANGUAGE);

static LANGUAGE: Language = Language {
    has_implicit_self: true,
    has_overloads: true,
    ..Language::new(
        tree_sitter_kotlin_sg::LANGUAGE,
        &[include_str!("outline.scm")],
        Reach::Workspace,
    )
};
