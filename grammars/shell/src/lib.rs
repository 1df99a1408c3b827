//! The grammar of Bash, which also reads other shells' scripts.

use mortise_grammar::{Import, Language, Node, Reach, Reader};
use mortise_sdk::outline::DependencyKind;

mortise_grammar::export!("shell", ["*.sh", "*.bash", "*.zsh", "*.bats"], LANGUAGE);

static LANGUAGE: Language = Language {
    has_dots_in_names: true,
    hook: Some(sourced),
    ..Language::new(tree_sitter_bash::LANGUAGE, &[include_str!("outline.scm")], Reach::Workspace)
};

/// Handles the argument of `source`. A variable or a command in it is taken for the script's directory.
fn sourced(reader: &mut Reader, argument: Node) {
    let written = argument.text().replace(['"', '\''], "");
    let known =
        written.rsplit_once('$').map_or(Some(&*written), |(_, rest)| Some(rest.split_once('/')?.1));
    if let Some(path) = known.filter(|it| !it.starts_with(['/', '~'])) {
        let path = &format!("./{}", path.trim_start_matches("./"));
        reader.add_import(
            Import { kind: DependencyKind::Import, path, name: "*", alias: "" },
            argument,
        );
    }
}
