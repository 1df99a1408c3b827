//! A test helper that checks which modules of a plugin import which. Tests include it by `#[path]`.

use std::fs;
use std::path::Path;

/// Fails if a module of the crate imports one that comes later in `layers`, or is not listed.
pub fn check(layers: &[&str]) {
    let mut violations = Vec::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        match layers.iter().position(|layer| *layer == module) {
            Some(index) => check_path(&path, 1, &layers[..=index], &mut violations),
            None if module == "lib" => {}
            None => violations.push(format!("`{module}` is not in the list of layers")),
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

/// `depth` is the number of `super`s that lead from this module to the crate root.
fn check_path(path: &Path, depth: usize, allowed: &[&str], violations: &mut Vec<String>) {
    if path.is_dir() {
        for entry in path.read_dir().unwrap() {
            let child = entry.unwrap().path();
            check_path(
                &child,
                depth + usize::from(!child.ends_with("mod.rs")),
                allowed,
                violations,
            );
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let source = fs::read_to_string(path).unwrap();
        let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for root in ["crate::".to_owned(), "super::".repeat(depth)] {
            for name in code.split(&root).skip(1).flat_map(first_segments) {
                if !allowed.contains(&name) {
                    violations.push(format!("{} imports `{name}`", path.display()));
                }
            }
        }
    }
}

/// The first segment of each path at the start of `code`: `{a::{b, c}, d}` gives `a` and `d`.
fn first_segments(code: &str) -> Vec<&str> {
    let (mut starts, mut depth) = (Vec::new(), 0);
    for (at, character) in code.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (1, '{' | ',') => starts.push(at + 1),
            (..=0, _) => break,
            _ => {}
        }
    }
    if starts.is_empty() {
        starts.push(0);
    }
    let is_end = |it: char| !it.is_alphanumeric() && it != '_' && it != '*';
    let names = starts.into_iter().filter_map(|at| code[at..].trim_start().split(is_end).next());
    names.filter(|name| !name.is_empty()).collect()
}

#[test]
fn grouped_imports_are_found() {
    assert_eq!(first_segments("tools::NAMES; use x::{y};"), ["tools"]);
    assert_eq!(first_segments("{\n    a::{b, c},\n    render,\n};"), ["a", "render"]);
}
