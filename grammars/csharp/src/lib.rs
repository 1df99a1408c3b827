//! The C# grammar.

use mortise_c_scanner::{Dialect, assign_leftovers, preprocess};
use mortise_grammar::{Language, Prepared, Reach};
use mortise_sdk::outline::Guard;

mortise_grammar::export!("csharp", ["*.cs"], LANGUAGE);

static LANGUAGE: Language = Language {
    has_implicit_self: true,
    has_overloads: true,
    constructors: &[Language::NAME_OF_TYPE],
    prepare: Some(prepare),
    finish: Some(assign_leftovers),
    ..Language::new(tree_sitter_c_sharp::LANGUAGE, &[include_str!("outline.scm")], Reach::Workspace)
};

fn prepare(_file_name: &str, source: &str) -> Result<Prepared, String> {
    if !source.contains("#if") && !source.contains("# if") {
        return Ok(Prepared::default());
    }
    let (mut outline, views) = preprocess(source, Dialect::CSharp)?;
    let texts = outline.texts();
    let translate_guard = |guard: &Guard| translate(texts[guard.expression as usize]);
    let expressions: Vec<_> = outline.guards.iter().map(translate_guard).collect();
    let indexes = texts.len() as u32..;
    for ((guard, expression), index) in outline.guards.iter_mut().zip(expressions).zip(indexes) {
        outline.strings.extend(["\0", &expression]);
        guard.expression = index;
    }
    Ok(Prepared { outline, views })
}

/// Translates a C# condition to C's syntax. A C# symbol has no value: it is true if it is defined.
fn translate(condition: &str) -> String {
    if condition.starts_with("PAST_LIMIT(") {
        return condition.to_owned();
    }
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let translate_piece = |piece: &str| {
        let rest = piece.trim_start_matches(is_in_name);
        match &piece[..piece.len() - rest.len()] {
            "true" => format!("1{rest}"),
            "false" => format!("0{rest}"),
            "" | "0" => piece.to_owned(),
            name => format!("defined({name}){rest}"),
        }
    };
    condition.split_inclusive(|letter| !is_in_name(letter)).map(translate_piece).collect()
}
