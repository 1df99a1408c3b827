//! Claude Code's and Codex's files, in the forms that no recorded sample has.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use super::{DATABASE, column, serve};
use crate::support::{Sandbox, assert_contains};

const ID: &str = "01a2ab62-1eaf-7bc1-a055-9a0c551968b9";

fn claude(role: &str, id: &str, content: Value) -> String {
    let line = json!({"type": role, "uuid": id, "timestamp": "2026-03-01T10:00:00Z", "cwd": "C:\\Dev\\App", "message": {"content": content}});
    format!("{line}\r\n")
}

fn codex(kind: &str, payload: Value) -> String {
    format!("{}\n", json!({"timestamp": "2026-03-02T10:00:00Z", "type": kind, "payload": payload}))
}

#[tokio::test]
async fn a_transcript_is_followed_as_it_is_written() {
    let sandbox = Sandbox::new();
    let path = sandbox.write(
        ".claude/projects/C--Dev-App/one.jsonl",
        format!("\u{feff}{}", claude("user", "1", json!("apples"))),
    );
    let append = |text: &str| {
        fs::File::options().append(true).open(&path).unwrap().write_all(text.as_bytes()).unwrap()
    };
    let client = serve(&sandbox).await;
    assert_eq!(client.titles("list_sessions", json!({"directory": "c:/dev"})).await, "apples");

    let edit = claude(
        "assistant",
        "2",
        json!([{"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": "C:\\Dev\\App\\a.rs"}}]),
    );
    append(&edit[..40]);
    assert_eq!(client.value("get_stats", json!({})).await["skipped"], 1);
    append(&edit[40..]);
    // A line that spans several reads.
    let result = json!([{"type": "tool_result", "tool_use_id": "t", "is_error": true, "content": format!("{} refused", "-".repeat(2 << 20))}]);
    append(&claude("user", "3", result));
    assert_eq!(client.value("get_stats", json!({})).await["skipped"], 0);
    let found = client.settled("search_history", json!({"query": "refused"})).await;
    assert_eq!(
        (column(&found, "results", "msg_id"), column(&found, "results", "found_in")),
        (vec!["2"], vec!["tool_output"])
    );
    assert_eq!(
        column(
            &client.value("find_sessions_by_file", json!({"file_path": "app\\A.RS"})).await,
            "results",
            "how"
        ),
        ["mentioned"]
    );

    append("{\"type\":\"custom-title\",\"customTitle\":\"Renamed\"}\n");
    assert_eq!(client.search("apples").await, "Renamed");
    fs::remove_file(&path).unwrap();
    assert_eq!(client.search("apples").await, "");
}

#[tokio::test]
async fn a_rollout_keeps_its_identity_when_it_is_named_archived_and_compressed() {
    let sandbox = Sandbox::new();
    let rollout = [
        codex("session_meta", json!({"id": ID, "cwd": "/dev/fork"})),
        codex("session_meta", json!({"id": "the parent", "cwd": "/dev/parent"})),
        codex("response_item", json!({"type": "message", "role": "user", "content": [{"text": "apples"}]})),
        codex("event_msg", json!({"type": "user_message", "message": "apples"})),
        codex("response_item", json!({"type": "custom_tool_call", "name": "apply_patch", "call_id": "c", "input": "*** Add File: a.rs\n+pears"})),
        codex("response_item", json!({"type": "custom_tool_call_output", "call_id": "c", "output": "plums"})),
    ]
    .concat();
    let name = format!("rollout-2026-03-02T10-00-00-{ID}.jsonl");
    let path = sandbox.write(&format!(".codex/sessions/2026/03/02/{name}"), &rollout);
    let client = serve(&sandbox).await;
    assert_eq!(client.search("pears AND plums").await, "apples");
    sandbox.write(
        ".codex/session_index.jsonl",
        format!("{}\n", json!({"id": ID, "thread_name": "Fruit"})),
    );
    assert_eq!(client.search("plums").await, "Fruit");

    fs::remove_file(path).unwrap();
    sandbox.write(
        &format!(".codex/archived_sessions/{name}.zst"),
        zstd::encode_all(rollout.as_bytes(), 3).unwrap(),
    );
    assert_eq!(
        client.settled("search_history", json!({"query": "plums"})).await["results"][0]["snippet"],
        "«plums»"
    );
    let detail = client.value("get_session_detail", json!({"session_id": ID})).await;
    assert_eq!(
        (&detail["files_modified"], &detail["stats"]["messages"]),
        (&json!(["/dev/fork/a.rs"]), &json!(2))
    );

    // Another agent's broken database leaves this one within reach.
    sandbox.write(DATABASE, "garbage ".repeat(100));
    let listed = client.value("list_sessions", json!({})).await;
    assert_eq!(column(&listed, "results", "title"), ["Fruit"]);
    assert_contains(listed["warnings"][0].clone(), "not a database");
    assert_eq!(client.titles("list_sessions", json!({"agent": "codex"})).await, "Fruit");
    assert_eq!(
        client.value("get_session_detail", json!({"session_id": ID})).await["title"],
        "Fruit"
    );
}

/// What is not asked for here, the host will not give.
#[test]
fn it_asks_for_no_network_and_no_credentials() {
    let manifest: Value =
        serde_json::from_str(include_str!("../../../plugins/history/manifest.json")).unwrap();
    let asked = &manifest["capabilities"];
    assert_eq!(
        asked.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["files", "places", "databases", "store", "jobs", "tools"]
    );
    assert_eq!(
        asked["databases"][0]["tables"],
        json!(["kv", "message", "part", "project", "session", "session_message", "session_v2"])
    );
    assert_eq!(asked["databases"][1]["tables"], json!(["cursorDiskKV"]));
    // Each agent keeps its credentials at the top of its directory.
    assert!(column(asked, "files", "path").iter().all(|it| it.contains("}/")));
    assert_eq!(
        (&asked["tools"], &manifest["local_only"]),
        (&json!(["*_history_source"]), &json!(true))
    );
}
