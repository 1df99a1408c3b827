//! A tree in any of the languages, with its manifests and build files, through the graph's tools.
//! `--- PATH` starts a file.

#![no_main]

#[allow(dead_code, reason = "the graph's tests use the rest")]
#[path = "../../plugins/crag-graph/tests/graph/support.rs"]
mod support;

use serde_json::json;

use support::Tree;

const MAX_NAMES: usize = 6;

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(text: &str) {
    let tree = Tree::new("");
    for (path, content) in text.split("--- ").filter_map(|file| file.split_once('\n')) {
        // A walk gives no other paths.
        if path.split('/').all(|part| !matches!(part, "" | "." | "..")) {
            tree.write(path, content);
            tree.text("get_outline", json!({"path": path}));
        }
    }
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
    let called = text.rsplit('(').filter_map(|it| it.rsplit(|it| !is_in_name(it)).next());
    for name in called.filter(|it| !it.is_empty()).take(MAX_NAMES) {
        tree.text("get_callers", json!({"func": name, "include_indirect": true}));
        tree.text("find_references", json!({"symbol": name}));
        tree.text("query_graph", json!({"query": name, "details": 1}));
    }
    tree.text("get_impact", json!({}));
    tree.text("get_outline", json!({}));
    let export = tree.text("export_graph", json!({"format": "tsv", "include_indirect": true}));
    assert!(!export.contains("The index was damaged"), "{export}");
}
