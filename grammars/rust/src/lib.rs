//! The Rust grammar.

mod attributes;
mod braces;
mod macros;
mod modules;
mod predicates;
mod wrappers;

use mortise_grammar::{Language, Node, Reach, Reader};

mortise_grammar::export!("rust", ["*.rs"], LANGUAGE);

static LANGUAGE: Language = Language {
    prepare: Some(wrappers::open),
    hook: Some(hook),
    ..Language::new(tree_sitter_rust::LANGUAGE, &[include_str!("outline.scm")], Reach::File)
};

fn hook(reader: &mut Reader, node: Node) {
    match node.kind() {
        "attribute_item" | "inner_attribute_item" => attributes::guard(reader, node),
        "mod_item" => modules::submodule(reader, node),
        "use_declaration" => modules::uses(reader, node),
        "function_signature_item" => modules::foreign_function(reader, node),
        _ => macros::calls(reader, node),
    }
}
