//! Conversations that outlive their agent's clean-up, and forgetting them.

use std::fs;

use serde_json::{Value, json};

use super::column;
use super::privacy::{is_in_files, session};
use crate::support::{Sandbox, assert_contains, data};

const KEEP: &str = "[plugins.history.settings]\nkeep = true";
const ARCHIVE: &str = "home/data/archives/history.sessions.sqlite";

fn search(sandbox: &Sandbox, query: &str) -> Value {
    sandbox
        .run(&["call", "search_history", &format!("query={query}"), "directory=/", "--json"])
        .json()
}

fn ids(sandbox: &Sandbox, query: &str) -> String {
    let found = search(sandbox, query);
    let mut ids = column(&found, "results", "session_id");
    ids.sort_unstable();
    ids.join(" ")
}

fn index(sandbox: &Sandbox) {
    sandbox.run(&["index", "--only", "history"]).success();
}

#[test]
fn a_conversation_outlives_its_file_and_the_index() {
    let sandbox = Sandbox::new();
    session(&sandbox, "old", "work", 1, "mend the ledger; DB_PASSWORD=hunter2zzq", "yyqtoolword");
    // It was indexed before the setting was on.
    index(&sandbox);
    sandbox.configure(KEEP);
    index(&sandbox);
    fs::remove_dir_all(sandbox.path(".claude")).unwrap();
    index(&sandbox);
    assert!(!is_in_files(&sandbox, "databases", "qtoolword"));
    fs::remove_dir_all(sandbox.path("home/data/databases")).unwrap();
    sandbox.run(&["index", "--rebuild", "--only", "history"]).success();
    assert_eq!(ids(&sandbox, "ledger"), "old");
    let page = sandbox.run(&["call", "get_session_messages", "session_id=old", "--json"]).json();
    assert_eq!(page["messages"][1]["parts"][0]["command"], "cat .env");
    for (word, is_kept) in [("ledger", true), ("hunter2zzq", false), ("qtoolword", false)] {
        assert_eq!(is_in_files(&sandbox, "archives", word), is_kept, "{word}");
    }
}

#[test]
fn what_is_forgotten_stays_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.configure(KEEP);
    for (name, directory) in [("a", "work"), ("b", "work"), ("c", "client/x"), ("d", "client/y")] {
        session(&sandbox, name, directory, 1, &format!("ledger zzq{name}word"), "");
    }
    index(&sandbox);
    fs::remove_file(sandbox.path(".claude/projects/p/d.jsonl")).unwrap();
    assert_contains(sandbox.run(&["forget", "--directory", "../client"]).failure(), "--yes");
    assert_eq!(ids(&sandbox, "ledger"), "a b c d");
    let forgotten = sandbox.run(&["forget", "--directory", "../client", "--yes"]).success();
    assert_eq!(forgotten, "Sessions forgotten: 2\n");
    sandbox.run(&["forget", "b"]).success();
    for word in ["zzqbword", "zzqcword", "zzqdword"] {
        assert!(
            !is_in_files(&sandbox, "archives", word) && !is_in_files(&sandbox, "databases", word)
        );
    }
    fs::remove_dir_all(sandbox.path("home/data/databases")).unwrap();
    assert_eq!(ids(&sandbox, "ledger"), "a");
    assert_contains(sandbox.run(&["forget", "b"]).failure(), "no session of `b`");
    sandbox.run(&["call", "forget_history", "session_id=a"]).failure();
}

#[test]
fn a_damaged_or_newer_archive_is_reported_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.configure(KEEP);
    session(&sandbox, "live", "work", 1, "ledger", "");
    index(&sandbox);
    let archive = rusqlite::Connection::open(sandbox.path(ARCHIVE)).unwrap();
    archive
        .execute_batch("UPDATE format SET version = 2; PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    drop(archive);
    for (content, cause) in [
        (fs::read(sandbox.path(ARCHIVE)).unwrap(), "upgrade mortise"),
        (b"garbage ".repeat(1000), "not a database"),
    ] {
        sandbox.write(ARCHIVE, &content);
        session(&sandbox, "live", "work", 1, &format!("ledger {cause}"), "");
        let found = search(&sandbox, "ledger");
        assert_eq!(found["total_found"], 1);
        assert_contains(found["warnings"][0].clone(), cause);
        assert!(fs::read(sandbox.path(ARCHIVE)).unwrap() == content);
    }
}

#[test]
fn an_archive_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.configure(KEEP);
    let archive = rusqlite::Connection::open(sandbox.write(ARCHIVE, "")).unwrap();
    archive.execute_batch(&fs::read_to_string(data("history-archive-1.sql")).unwrap()).unwrap();
    let hit = search(&sandbox, "ledger")["results"][0].take();
    assert_eq!(
        ["agent", "title", "conclusion"].map(|it| &hit[it]),
        ["old-agent", "Books", "It balances."]
    );
    let detail = sandbox.run(&["call", "get_session_detail", "session_id=one", "--json"]).json();
    assert_eq!(detail["files_modified"], json!(["/dev/app/books.c"]));
}

#[test]
fn a_file_that_starts_afresh_does_not_replace_its_copy() {
    let sandbox = Sandbox::new();
    sandbox.configure(KEEP);
    for prompt in ["ledger first", "ledger second"] {
        session(&sandbox, "a", "work", 1, prompt, "");
        index(&sandbox);
    }
    sandbox.write(".claude/projects/p/a.jsonl", r#"{"type": "custom-title", "customTitle": "x"}"#);
    index(&sandbox);
    assert!(["first", "second"].iter().all(|it| ids(&sandbox, it).starts_with("a~")));
    assert_eq!(sandbox.run(&["forget", "a"]).success(), "Sessions forgotten: 2\n");

    sandbox.write("home/data/archives/history.forgotten.sqlite", "garbage ".repeat(1000));
    _ = fs::remove_file(sandbox.path("home/data/archives/history.forgotten.sqlite-wal"));
    session(&sandbox, "b", "work", 1, "ledger", "");
    let found = search(&sandbox, "ledger");
    assert_eq!(found["total_found"], 0);
    assert_contains(found["warnings"][0].clone(), "no new session is indexed");
}
