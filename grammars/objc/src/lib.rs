//! The Objective-C grammar.

use mortise_c_scanner::{Dialect, assign_leftovers, is_objective_c, preprocess};
use mortise_grammar::{Language, Prepared, Reach};

mortise_grammar::export!("objc", ["*.m", "*.mm", "*.h"], LANGUAGE);

static LANGUAGE: Language = Language {
    has_overloads: true,
    accepts: Some(accepts),
    prepare: Some(prepare),
    finish: Some(assign_leftovers),
    ..Language::new(tree_sitter_objc::LANGUAGE, &[include_str!("outline.scm")], Reach::Linker)
};

/// MATLAB's files end in `.m` too.
fn accepts(file_name: &str, source: &str) -> bool {
    let has_directive = || ["#import", "#include", "@import"].iter().any(|it| source.contains(it));
    is_objective_c(source.as_bytes()) || (!file_name.ends_with(".h") && has_directive())
}

fn prepare(_file_name: &str, source: &str) -> Result<Prepared, String> {
    let (outline, mut views) = preprocess(source, Dialect::Cpp)?;
    if views.is_empty() {
        views.push(source.to_owned());
    }
    // These macros stand alone on a line, where the parser expects a declaration.
    for name in ["NS_ASSUME_NONNULL_BEGIN", "NS_ASSUME_NONNULL_END"] {
        views.iter_mut().for_each(|view| *view = view.replace(name, &" ".repeat(name.len())));
    }
    Ok(Prepared { outline, views })
}
