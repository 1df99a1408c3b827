//! Broken sources, a broken index, secrets and kills.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde_json::json;

use super::{DATABASE, OpenCode, serve};
use crate::support::{Sandbox, assert_contains, eventually};

fn index_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    fs::read_dir(sandbox.path("home/data/databases"))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[tokio::test]
async fn a_source_that_cannot_be_read_is_an_error_until_it_is_mended() {
    let sandbox = Sandbox::new();
    let client = serve(&sandbox).await;
    let check = async |cause: &str| {
        let error = client.error("search_history", json!({"query": "apples"})).await;
        for part in [cause, sandbox.path(DATABASE).to_str().unwrap(), "$OPENCODE_DATA_DIR"] {
            assert_contains(error.clone(), part);
        }
    };
    check("does not exist").await;
    assert_eq!(
        sandbox.run(&["index", "--only", "history"]).success(),
        "Past sessions: none found\n"
    );
    sandbox.write(DATABASE, "garbage ".repeat(100));
    check("not a database").await;
    fs::remove_file(sandbox.path(DATABASE)).unwrap();
    rusqlite::Connection::open(sandbox.path(DATABASE))
        .unwrap()
        .execute_batch("CREATE TABLE thread (id)")
        .unwrap();
    check("none of the layouts").await;
    fs::remove_file(sandbox.path(DATABASE)).unwrap();

    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("a", "apples").run("PRAGMA journal_mode = DELETE");
    assert_eq!(client.search("apples").await, "a");
    opencode.run("BEGIN EXCLUSIVE");
    check("locked by another program").await;
    opencode.run("ROLLBACK");
    assert_eq!(client.search("apples").await, "a");
}

#[tokio::test]
async fn a_bad_row_is_counted_and_the_rest_is_read() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("a", "apples").message("a", "assistant", "{\"type\":\"te").message(
        "a",
        "assistant",
        json!({"type": "hologram"}),
    );
    opencode.message("a", "oracle", "{}").message(
        "a",
        "assistant",
        r#"{"type":"text","text":"pears \ud83d"}"#,
    );
    opencode.session("b", "plums").run(
        "UPDATE session SET parent_id = iif(id = 'a', 'b', 'a'), time_created = 'x', title = NULL",
    );
    let client = serve(&sandbox).await;
    assert_eq!(client.search("pears").await, "apples");
    let stats = client.value("get_stats", json!({})).await;
    assert_eq!((&stats["skipped"], &stats["total_sessions"]), (&json!(3), &json!(2)));
}

#[tokio::test]
async fn a_call_is_read_wherever_its_row_says_output() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    let input = |file: &str| json!({"filePath": file});
    opencode.session("usual", "x").call("usual", "write", input("usual.ts"), "done");
    let own = json!({"mode": 1, "output": "o", "filePath": "own.ts"});
    opencode.session("own", "x").call("own", "write", own, "done");
    let state = json!({"status": "completed", "output": "done", "input": input("late.ts")});
    let late = json!({"type": "tool", "state": state, "tool": "write"});
    opencode.session("late", "x").message("late", "assistant", late);
    let text = json!({"type": "text", "metadata": {"a": 1, "output": "o"}, "text": "see text.ts"});
    opencode.session("text", "x").message("text", "assistant", text);

    let client = serve(&sandbox).await;
    for name in ["usual", "own", "late", "text"] {
        let arguments = json!({"file_path": format!("{name}.ts")});
        assert_eq!(client.titles("find_sessions_by_file", arguments).await, name);
    }
}

#[tokio::test]
async fn a_secret_is_neither_stored_nor_shown() {
    let (sandbox, random) = (Sandbox::new(), "x7q2".repeat(9));
    let (opencode, key) = (OpenCode::start(&sandbox, DATABASE), format!("ghp_{random}"));
    opencode.session("a", &format!("use {key} to deploy")).call(
        "a",
        "bash",
        json!({"command": key}),
        &format!("env {key} printed"),
    );
    opencode.run(&format!("UPDATE session SET title = 'with {key}'"));
    let client = serve(&sandbox).await;
    for (tool, arguments) in [
        ("search_history", json!({"query": "deploy"})),
        ("search_history", json!({"query": "printed"})),
        ("get_session_detail", json!({"session_id": "a"})),
        ("get_session_messages", json!({"session_id": "a"})),
    ] {
        let reply = client.settled(tool, arguments).await.to_string();
        assert!(reply.contains("[redacted]") && !reply.contains(&random), "{reply}");
    }
    assert_eq!(client.search(&random).await, "");
    for file in index_files(&sandbox) {
        assert!(
            !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(&random[1..]),
            "{file:?}"
        );
    }
}

#[tokio::test]
async fn a_damaged_or_removed_index_is_built_again() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("a", "apples").call("a", "bash", json!({}), "pears");
    for start in [0, 4096] {
        sandbox.run(&["index", "--only", "history"]).success();
        for file in
            index_files(&sandbox).into_iter().filter(|it| it.extension().unwrap() == "sqlite")
        {
            rusqlite::Connection::open(&file)
                .unwrap()
                .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
                .unwrap();
            fs::File::options()
                .write(true)
                .open(file)
                .unwrap()
                .write_all_at(&[7; 60_000], start)
                .unwrap();
        }
        assert_eq!(serve(&sandbox).await.search("apples AND pears").await, "a");
    }
    let client = serve(&sandbox).await;
    assert_eq!(client.search("pears").await, "a");
    fs::remove_dir_all(sandbox.path("home/data/databases")).unwrap();
    assert_eq!(client.search("apples AND pears").await, "a");
}

#[tokio::test]
async fn a_kill_during_a_sync_loses_nothing() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    let words: String = (0..1000).map(|number| format!("w{number} ")).collect();
    for number in 0..200 {
        opencode.session(&format!("s{number}"), &words).call(
            &format!("s{number}"),
            "bash",
            json!({}),
            &format!("{words} output"),
        );
    }
    for name in ["conversation", "tool-text"] {
        let mut child = sandbox
            .command(&["index", "--only", "history"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        eventually("it began to write", || {
            index_files(&sandbox).iter().any(|it| it.to_str().unwrap().contains(name))
        })
        .await;
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let found =
        serve(&sandbox).await.settled("search_history", json!({"query": "w999 AND output"})).await;
    assert_eq!(found["total_found"], 200);
}
