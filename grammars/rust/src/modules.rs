//! `mod name;`, `use` and `extern` blocks.

use mortise_grammar::{Import, Node, Reader};
use mortise_sdk::outline::DependencyKind;

/// Each name in a `use` list has a copy of the path before it.
const MAX_PARTS: usize = 256;

pub fn submodule(reader: &mut Reader, item: Node) {
    let Some(alias) = item.child("name").map(|name| name.text().trim_start_matches("r#")) else {
        return;
    };
    let inline: String = inline_modules(reader).map(|name| format!("{name}/")).collect();
    let stem = reader.file_name.trim_end_matches(".rs");
    // Any file may be a crate's root, like `build.rs`. A root's modules are beside it.
    let mut directories = vec![format!("{stem}/{inline}"), inline.clone()];
    let given = given_path(item);
    if matches!(stem, "lib" | "main" | "mod") || (given.is_some() && inline.is_empty()) {
        directories.remove(0);
    }
    let places = directories.iter().map(|directory| match given {
        Some(path) => format!("{directory}{path}"),
        None => format!("{directory}{alias}.rs|{directory}{alias}/mod.rs"),
    });
    let path = &places.collect::<Vec<_>>().join("|");
    reader.add_import(Import { kind: DependencyKind::Submodule, path, name: "", alias }, item);
}

fn inline_modules<'r>(reader: &'r Reader) -> impl Iterator<Item = &'r str> {
    reader.owner().split('.').filter(|name| !name.is_empty())
}

fn given_path(item: Node<'_>) -> Option<&str> {
    let earlier = std::iter::successors(item.previous_sibling(), |node| node.previous_sibling());
    let attributes = earlier.take_while(|node| node.kind() == "attribute_item");
    let is_path = |attribute: &Node| attribute.first_child().is_some_and(|it| it.text() == "path");
    let attribute = attributes.filter_map(Node::first_child).find(is_path)?;
    Some(attribute.child("value")?.text().trim_matches('"'))
}

/// A function in an `extern` block is an import from `extern`, which no real module can be named.
pub fn foreign_function(reader: &mut Reader, item: Node) {
    if let Some(name) = item.child("name").map(Node::text) {
        reader.add_import(
            Import { kind: DependencyKind::Import, path: "extern", name, alias: name },
            item,
        );
    }
}

pub fn uses(reader: &mut Reader, declaration: Node) {
    let mut waiting = Vec::from_iter(declaration.child("argument").map(|tree| (Vec::new(), tree)));
    while let Some((mut parts, tree)) = waiting.pop() {
        let (path, list, alias) = match tree.kind() {
            "use_list" => (None, Some(tree), None),
            "scoped_use_list" => (tree.child("path"), tree.child("list"), None),
            "use_as_clause" => (tree.child("path"), None, tree.child("alias")),
            _ => (Some(tree), None, None),
        };
        let written = path.map_or("", Node::text).split("::").map(str::trim);
        parts.extend(written.filter(|part| !part.is_empty()).take(MAX_PARTS));
        match list {
            _ if parts.len() >= MAX_PARTS => return reader.refuse_long_import(),
            Some(list) => {
                let first = waiting.len();
                waiting.extend(list.children().map(|child| (parts.clone(), child)));
                waiting[first..].reverse();
            }
            None => add(reader, parts, alias.map(Node::text), tree),
        }
    }
}

fn add(reader: &mut Reader, mut parts: Vec<&str>, alias: Option<&str>, at: Node) {
    if parts.len() > 1 {
        parts.pop_if(|last| *last == "self");
    }
    let Some(&last) = parts.last() else { return };
    let is_named = parts.len() > 1 && last != "super";
    let name = parts.pop_if(|_| is_named).unwrap_or_default();
    parts[0] = match parts[0] {
        "crate" => "@root",
        "self" => "@self",
        other => other,
    };
    parts.iter_mut().filter(|part| **part == "super").for_each(|part| *part = "@super");
    let alias = match alias.unwrap_or(last) {
        "*" => "",
        alias => alias,
    };
    let path = &parts.join("/");
    reader.add_import(Import { kind: DependencyKind::Import, path, name, alias }, at);
}
