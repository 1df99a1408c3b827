//! The Perl grammar.

use mortise_grammar::{Import, Language, Node, Reach, Reader};
use mortise_sdk::outline::DependencyKind;

mortise_grammar::export!("perl", ["*.pl", "*.pm", "*.t"], LANGUAGE);

static LANGUAGE: Language = Language {
    has_sigils: true,
    constructors: &["new"],
    hook: Some(listed_names),
    ..Language::new(ts_parser_perl::LANGUAGE, &[include_str!("outline.scm")], Reach::Workspace)
};

/// Handles `use Module qw(a b)`, which imports each word, and `use parent`, which lists base
/// classes in the same way.
fn listed_names(reader: &mut Reader, words: Node) {
    let statement = words.ancestors().take(4).find(|node| node.kind() == "use_statement");
    let Some(module) = statement.and_then(|it| it.child("module")).map(Node::text) else { return };
    let kind = DependencyKind::Import;
    let path = &module.replace("::", "/");
    for word in words.text().split_whitespace() {
        if matches!(module, "parent" | "base") {
            reader.add_base(word);
        } else if module.starts_with(char::is_uppercase) && !word.starts_with([':', '$', '@', '%'])
        {
            let name = word.trim_start_matches('&');
            reader.add_import(Import { kind, path, name, alias: name }, words);
        }
    }
}
