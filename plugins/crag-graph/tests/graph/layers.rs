//! Checks that no module imports a layer above it.
//!
//! Cargo already keeps the core from importing the component. These tests order the modules inside
//! each of the two crates.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Lowest first. A module may import only itself and those before it.
const CORE: &str =
    "error memo word_list paths languages gaps ports index config preprocessor graph search";
const COMPONENT: &str = "convert environment edits roots choice context model tools host fuzz";

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(path.extension().filter(|it| *it == "rs").map(|_| path.to_owned()));
    }
    fs::read_dir(path).unwrap().flat_map(|entry| rust_files(&entry.unwrap().path())).collect()
}

/// The first name after each `crate::`, or of each path in a `crate::{…}` group. `depth` is how
/// many `super::` also lead from this file to the crate's root.
fn imports(source: &str, depth: usize) -> BTreeSet<String> {
    let code = source.split("#[cfg(test)]").next().unwrap().lines();
    let code: String = code.filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let mut names = BTreeSet::new();
    for rest in code.split("crate::").skip(1) {
        let group = rest.strip_prefix('{').map(|group| group.split(';').next().unwrap());
        for path in group.map_or(vec![rest], |group| group.split(',').collect()) {
            let mut words = path.trim().split(|c: char| !c.is_alphanumeric() && c != '_');
            names.extend(words.next().map(str::to_owned));
        }
    }
    names
}

fn upward_imports(directory: &str, layers: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory);
    let rank = |name: &str| layers.split(' ').position(|layer| layer == name);
    let mut found = Vec::new();
    for file in rust_files(&root).iter().filter(|file| !file.ends_with("lib.rs")) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let modules: Vec<_> = path.iter().filter(|part| *part != "mod").collect();
        let layer = modules[0].to_str().unwrap();
        let own = rank(layer).unwrap_or_else(|| panic!("add {layer} to the list of layers"));
        let names = imports(&fs::read_to_string(file).unwrap(), modules.len());
        let upward = names.into_iter().filter(|name| rank(name) > Some(own));
        found.extend(upward.map(|name| format!("{} imports {name}", path.display())));
    }
    found
}

#[test]
fn imports_point_only_down() {
    assert_eq!(upward_imports("core/src", CORE), [""; 0]);
    assert_eq!(upward_imports("src", COMPONENT), [""; 0]);
}

#[test]
fn each_form_of_import_is_seen() {
    let source = "use crate::a::X;\nuse crate::{\n b, c::Y};\nuse super::super::d;\nuse super::e;\n\
                  // crate::f\nfn g() { crate::h::i(); }";
    assert_eq!(Vec::from_iter(imports(source, 2)), ["a", "b", "c", "d", "h"]);
    let reversed = CORE.rsplit(' ').collect::<Vec<_>>().join(" ");
    let found = upward_imports("core/src", &reversed);
    assert!(found.contains(&"graph/mod imports preprocessor".to_owned()), "{found:?}");
}

#[test]
fn the_core_depends_on_neither_wit_nor_schemas() {
    let lock =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../Cargo.lock")).unwrap();
    // Some third-party crates list wit-bindgen for WASI targets, so only ours are followed.
    let mut pending = vec!["crag-graph-core"];
    while let Some(name) = pending.pop() {
        assert!(!["mortise-sdk", "schemars", "wit-bindgen"].contains(&name), "it needs {name}");
        let package = lock.split("[[package]]").find(|it| it.contains(&format!("name = {name:?}")));
        let package = package.unwrap();
        if !package.contains("source = ") {
            let listed = package.lines().filter_map(|line| line.strip_prefix(" \""));
            pending.extend(listed.filter_map(|line| line.split([' ', '"']).next()));
        }
    }
}
