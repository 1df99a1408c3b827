//! An index in another format is built again, and what the user chose outlives that.

use std::collections::BTreeMap;
use std::fs;

use redb::{ConcurrencyMode, ReadableTable, TableDefinition};
use rusqlite::Connection;
use serde_json::json;

use super::fixture;
use crate::support::{Run, Sandbox, assert_contains};

const SOURCE: &str = "void g(void) {}
#if defined(CONFIG_A) && defined(CONFIG_B)
void both(void) { g(); }
#else
void other(void) { g(); }
#endif
";

/// Changes one value of one of the graph's stores in place, and returns what it was.
fn edit(
    sandbox: &Sandbox,
    [store, table, key]: [&str; 3],
    change: impl FnOnce(&mut Vec<u8>),
) -> Vec<u8> {
    let path = sandbox.path(&format!("work/.crag-mcp/crag-graph.{store}.redb"));
    let database =
        redb::Builder::new().set_concurrency_mode(ConcurrencyMode::MultiWriter).open(path).unwrap();
    let transaction = database.begin_write().unwrap();
    let definition = TableDefinition::<&'static [u8], &'static [u8]>::new(table);
    let mut cells = transaction.open_table(definition).unwrap();
    let old = cells.get(key.as_bytes()).unwrap().unwrap().value().to_vec();
    let mut new = old.clone();
    change(&mut new);
    cells.insert(key.as_bytes(), &new[..]).unwrap();
    drop(cells);
    transaction.commit().unwrap();
    old
}

/// Its loaded config is release 1.0.0's: a file that sets `CONFIG_A`, and an override of `B`.
fn workspace() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("work/main.c", SOURCE);
    sandbox.run(&["call", "preprocess_config", r#"define_overrides={"A":"n"}"#]).success();
    let cells: BTreeMap<String, String> =
        serde_json::from_str(&fixture("graph-config.json")).unwrap();
    for (key, value) in cells {
        edit(&sandbox, ["config", "config", key.as_str()], |bytes| *bytes = value.into_bytes());
    }
    sandbox
}

fn callers(sandbox: &Sandbox) -> Vec<String> {
    let found = sandbox.run(&["call", "get_callers", "func=g", "--json"]).json();
    let edges = found["callers"].as_array().unwrap();
    edges.iter().map(|edge| edge["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_graph_in_another_format_is_built_again_under_the_loaded_config() {
    let sandbox = workspace();
    assert_eq!(callers(&sandbox), ["both"]);
    let meta = ["graph", "meta", ""];
    for other in [0, 200] {
        let current = edit(&sandbox, meta, |bytes| bytes[0] = other)[0];
        assert_eq!(callers(&sandbox), ["both"]);
        assert_eq!(edit(&sandbox, meta, |_| ())[0], current);
    }
}

#[test]
fn a_loaded_config_of_a_later_format_is_refused_and_left_as_it_is() {
    let (sandbox, loaded) = (workspace(), ["config", "config", "loaded"]);
    let released = edit(&sandbox, loaded, |bytes| bytes[0] = 3);
    for call in [&["call", "get_callers", "func=g"][..], &["call", "preprocess_config"][..]] {
        assert_contains(sandbox.run(call).failure(), "upgrade mortise");
    }
    edit(&sandbox, loaded, |bytes| *bytes = released);
    assert_eq!(callers(&sandbox), ["both"]);
}

#[test]
fn a_history_index_in_another_format_is_built_again() {
    let sandbox = Sandbox::new();
    let line = json!({"type": "user", "uuid": "u", "timestamp": "2026-03-01T10:00:00Z",
                      "cwd": "/dev/app", "message": {"content": "Count the apples"}});
    sandbox.write(".claude/projects/app/one.jsonl", format!("{line}\n"));
    let index = || sandbox.run(&["index", "--only", "history"]).success();
    let in_each = |statement: &str| -> Vec<usize> {
        let entries = fs::read_dir(sandbox.path("home/data/databases")).unwrap();
        let paths = entries.map(|entry| entry.unwrap().path());
        let databases = paths.filter(|path| path.extension().is_some_and(|it| it == "sqlite"));
        databases.map(|it| Connection::open(it).unwrap().execute(statement, []).unwrap()).collect()
    };
    index();
    assert_eq!(in_each("UPDATE state SET format = 200"), [1, 1, 1]);
    let found = sandbox.run(&["call", "search_history", "query=apples", "--json"]).json();
    assert_contains(found["results"][0]["snippet"].clone(), "apples");
    index();
    assert_eq!(in_each("DELETE FROM state WHERE format = 200"), [0, 0, 0]);
}

#[test]
fn a_loaded_config_outlives_a_move_and_a_damaged_stamp() {
    let sandbox = workspace();
    sandbox.write("work/board.config", "CONFIG_A=y\n");
    let load =
        ["call", "preprocess_config", "config_path=board.config", r#"define_overrides={"B":"y"}"#];
    sandbox.run(&load).success();
    sandbox.write("work/.crag-mcp/crag-graph.config.stamp", "damaged");
    assert_eq!(callers(&sandbox), ["both"]);
    fs::rename(sandbox.path("work"), sandbox.path("moved")).unwrap();
    let mut command = sandbox.command(&["call", "get_callers", "func=g"]);
    let answer = Run::of(command.current_dir(sandbox.path("moved"))).success();
    assert!(answer.contains("both") && !answer.contains("other"), "{answer}");
}

#[test]
fn the_values_of_a_config_outside_the_workspace_are_not_kept_in_it() {
    let sandbox = Sandbox::new();
    sandbox.write("work/main.c", SOURCE);
    sandbox.write("other/board.config", "CONFIG_A=y\nCONFIG_B=y\nCONFIG_NAME=\"canary\"\n");
    sandbox.run(&["call", "preprocess_config", "config_path=../other/board.config"]).success();
    assert_eq!(callers(&sandbox), ["both"]);
    for file in fs::read_dir(sandbox.path("work/.crag-mcp")).unwrap().flatten() {
        assert!(!fs::read(file.path()).unwrap().windows(6).any(|it| it == b"canary"), "{file:?}");
    }
    sandbox.write("other/broken.json", r#"{"NAME": ["canary"]}"#);
    let error = sandbox.run(&["call", "preprocess_config", "config_path=../other/broken.json"]);
    assert_contains(error.failure(), "is not valid in a config");
}
