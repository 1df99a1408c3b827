//! The index and the loaded config, as files come, change and go.

use crag_graph_core::index::Meta;
use serde_json::json;

use crate::support::Tree;

#[test]
fn a_new_config_parses_nothing_and_an_edit_parses_one_file() {
    let tree = Tree::new(
        "void f(void) { / #ifdef CONFIG_A / g(); / #endif / } / --- b.c / void g(void) {}",
    );
    assert_eq!(tree.load("A=y").callers("g"), "f@a.c:1");
    assert_eq!((tree.load("").callers("g").as_str(), tree.0.parsed.get()), ("", 2));
    tree.write("b.c", "void g(void) {}\nvoid h(void) { g(); }");
    assert_eq!((tree.callers("g").as_str(), tree.0.parsed.get()), ("h@b.c:2", 3));
}

#[test]
fn a_first_index_answers_about_calls_before_it_has_search_terms() {
    let tree = Tree::new(
        "/* Frees a lease. */ / void f(void) { g(); } / --- b.c / /* Renews a lease. */ / void g(void) {}",
    );
    let pending = || Meta::read(&*tree.0.graph).unwrap().unwrap().pending_terms();
    assert_eq!((tree.callers("g").as_str(), pending()), ("f@a.c:2", 1));
    tree.write("b.c", "/* Grants a lease. */\nvoid h(void) {}");
    assert_eq!((tree.graph().as_str(), pending()), ("f > g; h", 1));

    let found = tree.text("query_graph", json!({"query": "lease"}));
    assert_eq!(found.trim_end(), "f  a.c:2\n  void f(void)\nh  b.c:2\n  void h(void)");
    assert_eq!((pending(), tree.0.parsed.get()), (0, 3));
    assert!(tree.0.graph.0.borrow().keys().all(|(table, _)| table != "descriptions"));
}

#[test]
fn the_loaded_config_follows_its_file_and_outlives_it() {
    let tree = Tree::new("#ifdef CONFIG_A / void f(void) {} / #endif");
    assert_eq!(tree.load("").graph(), "");
    tree.write(".config", "CONFIG_A=y\n");
    assert_eq!(tree.graph(), "f");
    tree.remove(".config");
    assert!(tree.text("graph_stats", json!({})).contains("used as it was loaded"));
    assert_eq!(tree.value("graph_stats", json!({}))["active_functions"], 1);
    assert_eq!(tree.text("preprocess_config", json!({})), "Config: none, so everything shows");
}

#[test]
fn random_edits_give_what_a_fresh_index_gives() {
    let mut rng = fastrand::Rng::with_seed(5);
    let (edited, mut files) =
        (Tree::new("void target(void) {}"), std::collections::BTreeMap::new());
    for _ in 0..150 {
        for _ in 0..rng.u8(1..4) {
            let (number, calls) = (rng.u8(..12), "target();\n".repeat(rng.usize(..3)));
            let path = format!("f{number}.c");
            if rng.u8(..4) == 0 {
                files.remove(&path);
                edited.remove(&path);
            } else {
                files.insert(path.clone(), format!("void f{number}(void) {{ {calls} }}"));
                edited.write(&path, &files[&path]);
            }
        }
        let searches = rng.u8(..8) == 0;
        let ask = |tree: &Tree| {
            (
                tree.value("get_callers", json!({"func": "target"})),
                tree.value("graph_stats", json!({})),
                searches.then(|| tree.value("query_graph", json!({"query": "f3 target"}))),
            )
        };
        let answer = ask(&edited);
        // On a thread of its own, so that the edited tree keeps its warm caches.
        let fresh = std::thread::scope(|scope| {
            let fresh = || {
                let tree = Tree::new("void target(void) {}");
                files.iter().for_each(|(path, content)| tree.write(path, content));
                ask(&tree)
            };
            scope.spawn(fresh).join().unwrap()
        });
        assert_eq!(answer, fresh);
    }
    let blocks = edited.0.graph.0.borrow().keys().filter(|(table, _)| table == "postings").count();
    // A segment this small has one block of names, and one of search terms.
    let segments = blocks.div_ceil(2);
    assert!(segments <= 4, "merges must keep the segments few, and left {segments}");
}

#[test]
fn damage_to_any_record_is_mended_or_harmless() {
    let fixture = "#ifdef A / void f(void) { g(); } / #endif / --- b.c / void g(void) {}";
    let tree = Tree::new(fixture);
    let expected = tree.callers("g");
    let keys: Vec<_> = tree.0.graph.0.borrow().keys().cloned().collect();
    for key in keys {
        let tree = Tree::new(fixture);
        tree.value("preprocess_config", json!({}));
        tree.0.graph.0.borrow_mut().insert(key.clone(), vec![0xff; 12]);
        assert_eq!(tree.callers("g"), expected, "{key:?}");
    }
}

#[test]
fn a_bad_file_is_counted_until_it_is_mended() {
    let tree = Tree::new("void f(void) {} / --- blob.c / \0\0");
    let stats = tree.value("graph_stats", json!({}));
    assert_eq!(
        (&stats["files"], &stats["skipped_files"]),
        (&json!(1), &json!([{"file": "blob.c", "reason": "binary"}]))
    );
    tree.write("blob.c", "void g(void) {}");
    assert_eq!(
        (tree.graph().as_str(), &tree.value("graph_stats", json!({}))["skipped"]),
        ("f; g", &json!(0))
    );
}
