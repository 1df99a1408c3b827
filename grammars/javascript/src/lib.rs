//! The JavaScript grammar.

use mortise_grammar::{Language, Reach};

mortise_grammar::export!("javascript", ["*.js", "*.jsx", "*.mjs", "*.cjs"], LANGUAGE);

const QUERIES: &[&str] =
    &[include_str!("outline.scm"), include_str!("shared.scm"), include_str!("jsx.scm")];

static LANGUAGE: Language = Language {
    constructors: &["constructor"],
    has_scripts: true,
    ..Language::new(tree_sitter_javascript::LANGUAGE, QUERIES, Reach::File)
};
