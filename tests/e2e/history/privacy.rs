//! What crosses from one project to another, and what stays on the disk.

use std::fs;

use serde_json::{Value, json};

use super::serve;
use crate::support::{Sandbox, assert_contains, eventually};

/// A Claude Code session in a directory of the sandbox. Its id is `name`.
pub fn session(
    sandbox: &Sandbox,
    name: &str,
    directory: &str,
    day: u32,
    prompt: &str,
    output: &str,
) {
    let line = |role: &str, id: &str, content: Value| {
        let line = json!({"type": role, "uuid": id, "timestamp": format!("2026-03-{day:02}T10:00:00Z"),
                          "cwd": sandbox.path(directory), "message": {"content": content}});
        format!("{line}\n")
    };
    let input = json!({"command": "cat .env", "password": "plaintangerine"});
    let lines = [
        line("user", "1", json!(format!("{name}\n{prompt}"))),
        line(
            "assistant",
            "2",
            json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": input}]),
        ),
        line("user", "3", json!([{"type": "tool_result", "tool_use_id": "t", "content": output}])),
        line("user", "4", json!(format!("<bash-stdout>shell {output}</bash-stdout>"))),
    ];
    sandbox.write(&format!(".claude/projects/p/{name}.jsonl"), lines.concat());
}

fn is_on_disk(sandbox: &Sandbox, word: &str) -> bool {
    is_in_files(sandbox, "databases", word)
}

pub fn is_in_files(sandbox: &Sandbox, folder: &str, word: &str) -> bool {
    let mut files = fs::read_dir(sandbox.path("home/data").join(folder)).unwrap().flatten();
    let holds = |bytes: Vec<u8>| bytes.windows(word.len()).any(|it| it == word.as_bytes());
    files.any(|file| fs::read(file.path()).is_ok_and(holds))
}

#[tokio::test]
async fn tool_output_stays_in_its_project_unless_a_directory_is_named() {
    let sandbox = Sandbox::new();
    session(&sandbox, "here", "work/sub", 1, "mend the ledger", "kumquat");
    session(&sandbox, "there", "worker", 9, "mend the ledger", "kumquat lychee");
    let client = serve(&sandbox).await;
    assert_eq!(
        client.titles("search_history", json!({"query": "kumquat", "directory": null})).await,
        "here"
    );
    let nothing =
        client.settled("search_history", json!({"query": "lychee", "directory": null})).await;
    assert_contains(nothing["hint"].clone(), "Other projects' tool output was not searched");
    for directory in [json!("/"), json!(sandbox.path("worker"))] {
        let arguments = json!({"query": "lychee", "directory": directory});
        assert_eq!(client.titles("search_history", arguments).await, "there");
    }
    for (arguments, is_shown) in [
        (json!({"session_id": "here"}), true),
        (json!({"session_id": "there"}), false),
        (json!({"session_id": "there", "directory": sandbox.path("work")}), false),
        (json!({"session_id": "there", "directory": "/"}), true),
    ] {
        let page = client.value("get_session_messages", arguments).await.to_string();
        assert!(page.contains("ledger") && page.contains("kumquat") == is_shown, "{page}");
    }
    // The other is newer.
    for tool in ["search_history", "find_related_work"] {
        assert_eq!(client.titles(tool, json!({"query": "ledger"})).await, "here, there");
    }
    assert_eq!(client.search("plaintangerine").await, "");
}

#[test]
fn the_project_is_the_checkout_and_never_the_home_directory() {
    let sandbox = Sandbox::new();
    session(&sandbox, "top", "work", 1, "mend the ledger", "kumquat");
    for file in [".git/HEAD", "work/.git/HEAD", "work/sub/a.c", "plain/a.c"] {
        sandbox.write(file, "");
    }
    for (directory, found) in [("work/sub", 1), ("", 0), ("plain", 0)] {
        let mut command = sandbox.command(&["call", "search_history", "query=kumquat", "--json"]);
        let result = crate::support::Run::of(command.current_dir(sandbox.path(directory))).json();
        assert_eq!(result["total_found"], found, "in {directory:?}");
    }
}

#[test]
fn an_excluded_directory_leaves_the_answers_and_the_files_and_can_come_back() {
    let sandbox = Sandbox::new();
    session(&sandbox, "open", "work", 1, "ledger", "apricot");
    session(&sandbox, "closed", "private/diary", 2, "ledger zzqsaidword", "yyqtoolword");
    let count = || {
        sandbox.run(&["index", "--only", "history"]).success();
        sandbox.run(&["call", "search_history", "query=ledger", "--json"]).json()["total_found"]
            .take()
    };
    assert_eq!(count(), 2);
    sandbox.configure("[plugins.history.settings]\nexclude = ['~/private']");
    assert_eq!(count(), 1);
    assert!(!is_on_disk(&sandbox, "qsaidword") && !is_on_disk(&sandbox, "qtoolword"));
    let detail = sandbox.run(&["call", "get_session_detail", "session_id=closed", "--json"]).json();
    assert_contains(detail, "not found");
    sandbox.write("home/mortise.toml", "");
    assert_eq!(count(), 2);
}

#[tokio::test]
async fn a_deleted_session_leaves_the_files_on_indexing_or_when_the_server_is_idle() {
    let sandbox = Sandbox::new();
    for (day, name) in (1..).zip(["kept", "first", "second"]) {
        let words = format!("{} {name}", "filler ".repeat(2000));
        session(&sandbox, name, "work", day, &format!("{words}qsaid"), &format!("{words}qtool"));
    }
    let is_stored = |name: &str| {
        ["qsaid", "qtool"].map(|it| is_on_disk(&sandbox, &format!("{}{it}", &name[2..])))
    };
    let delete = |name: &str| {
        fs::remove_file(sandbox.path(&format!(".claude/projects/p/{name}.jsonl"))).unwrap()
    };
    sandbox.run(&["index", "--only", "history"]).success();
    assert_eq!([is_stored("first"), is_stored("second")], [[true; 2]; 2]);
    delete("first");
    sandbox.run(&["index", "--only", "history"]).success();
    assert_eq!(is_stored("first"), [false; 2]);

    let client = serve(&sandbox).await;
    assert_eq!(client.search("secondqtool").await, "second");
    delete("second");
    eventually("it is erased", || is_stored("second") == [false; 2]).await;
    assert_eq!(client.search("keptqtool").await, "kept");
}
