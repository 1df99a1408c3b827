//! The C++ grammar.

mod cuda;

use mortise_c_scanner::{Dialect, assign_leftovers, is_objective_c, preprocess};
use mortise_grammar::{Language, Prepared, Reach};

mortise_grammar::export!(
    "cpp",
    [
        "*.cc", "*.cpp", "*.cxx", "*.c++", "*.h", "*.hh", "*.hpp", "*.hxx", "*.h++", "*.ipp",
        "*.tcc", "*.inl", "*.cu", "*.cuh", "*.hip", "*.ino"
    ],
    LANGUAGE
);

static LANGUAGE: Language = Language {
    has_implicit_self: true,
    has_overloads: true,
    constructors: &[Language::NAME_OF_TYPE],
    accepts: Some(|name, source| !name.ends_with(".h") || !is_objective_c(source.as_bytes())),
    prepare: Some(prepare),
    finish: Some(assign_leftovers),
    ..Language::new(tree_sitter_cpp::LANGUAGE, &[include_str!("outline.scm")], Reach::Linker)
};

fn prepare(_file_name: &str, source: &str) -> Result<Prepared, String> {
    let plain = cuda::is_in(source).then(|| cuda::without(source));
    let (outline, mut views) = preprocess(plain.as_deref().unwrap_or(source), Dialect::Cpp)?;
    if views.is_empty() {
        views.extend(plain);
    }
    Ok(Prepared { outline, views })
}
