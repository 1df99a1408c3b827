//! The C++ grammar.

use mortise_c_scanner::{Dialect, assign_leftovers, preprocess};
use mortise_grammar::{Language, Prepared, Reach};

mortise_grammar::export!(
    "cpp",
    [
        "*.cc", "*.cpp", "*.cxx", "*.c++", "*.h", "*.hh", "*.hpp", "*.hxx", "*.h++", "*.ipp",
        "*.tcc", "*.inl"
    ],
    LANGUAGE
);

static LANGUAGE: Language = Language {
    has_implicit_self: true,
    constructors: &[Language::NAME_OF_TYPE],
    prepare: Some(prepare),
    finish: Some(assign_leftovers),
    ..Language::new(tree_sitter_cpp::LANGUAGE, &[include_str!("outline.scm")], Reach::Linker)
};

fn prepare(_file_name: &str, source: &str) -> Result<Prepared, String> {
    let (outline, views) = preprocess(source, Dialect::Cpp)?;
    Ok(Prepared { outline, views })
}
