//! Answers, and how they follow a database that is in use.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{DATABASE, OPENCODE, OpenCode, column, serve};
use crate::support::{Client, Era, Run, Sandbox, assert_contains};

#[tokio::test]
async fn each_kind_of_change_shows_at_the_next_call() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("a", "apples").call("a", "read", json!({"filePath": "pear.md"}), "pears");
    let client = serve(&sandbox).await;
    assert_eq!(client.search("apple pear").await, "a");

    opencode.session("b", "bananas").call("a", "bash", json!({}), "cherries");
    assert_eq!([client.search("banana").await, client.search("cherry").await], ["b", "a"]);
    opencode.run("UPDATE session SET title = 'renamed' WHERE id = 'b'");
    assert_eq!(client.search("renamed").await, "renamed");
    opencode.run(
        "UPDATE part SET data = replace(data, 'pears', 'plums'), time_updated = 9 WHERE id = 'a-1'",
    );
    assert_eq!(
        [client.search("pears NOT pear.md").await, client.search("plum cherry").await],
        ["", "a"]
    );
    opencode.run("DELETE FROM message WHERE id = 'a-2'");
    assert_eq!(client.search("cherry").await, "");
    opencode.run("DELETE FROM session WHERE id = 'a'");
    assert_eq!(client.search("apple OR plum").await, "");
    assert_eq!(client.titles("find_sessions_by_file", json!({"file_path": "pear"})).await, "");
    assert_eq!(
        client.value("get_session_detail", json!({"session_id": "a"})).await,
        json!({"error": "Session 'a' not found"})
    );
}

#[tokio::test]
async fn an_old_session_that_grows_or_shrinks_is_noticed() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("old", "apples").call("old", "bash", json!({}), "pears");
    (0..8).for_each(|number| _ = opencode.session(&format!("s{number}"), "filler"));
    opencode.run(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000) \
         INSERT INTO message SELECT i, 's7', i, i, '{\"role\":\"user\"}' FROM n",
    );
    let client = serve(&sandbox).await;
    assert_eq!(client.search("pears").await, "old");
    opencode.call("old", "bash", json!({}), "plums");
    assert_eq!(client.search("plums").await, "old");
    opencode.run("DELETE FROM part WHERE id = 'old-1'");
    assert_eq!(client.search("pears").await, "");
    opencode.run("UPDATE part SET data = replace(data, 'apples', 'quinces') WHERE id = 'old-0'");
    assert_eq!(client.search("quinces").await, "old");
}

#[tokio::test]
async fn two_servers_read_while_another_process_writes() {
    const SESSIONS: usize = 150;
    static WRITTEN: AtomicUsize = AtomicUsize::new(0);
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    let clients = [serve(&sandbox).await, serve(&sandbox).await];
    let writer = std::thread::spawn(move || {
        for number in 1..=SESSIONS {
            opencode.session(&format!("s{number}"), "common").call(
                &format!("s{number}"),
                "bash",
                json!({}),
                "output",
            );
            WRITTEN.store(number, Ordering::SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    });
    let follow = async |client: &Client| loop {
        let written = WRITTEN.load(Ordering::SeqCst);
        let found = client.settled("search_history", json!({"query": "common AND output"})).await["total_found"].as_u64().unwrap();
        assert!(found as usize >= written, "{found} of {written}");
        if written == SESSIONS {
            return found;
        }
    };
    assert_eq!(
        tokio::join!(follow(&clients[0]), follow(&clients[1])),
        (SESSIONS as u64, SESSIONS as u64)
    );
    writer.join().unwrap();
}

#[tokio::test]
async fn queries_and_filters_choose_sessions() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("a", "the red fox jumps").message(
        "a",
        "assistant",
        json!({"type": "text", "text": "a migration of dogs"}),
    );
    opencode.session("b", "fox, red and very slow").session("c", "nothing").call(
        "c",
        "bash",
        json!({"command": "ls"}),
        "red fox",
    );
    opencode.call("c", "mortise_search_history", json!({"query": "wolf"}), "wolves");
    let client = serve(&sandbox).await;
    for (query, titles) in [
        ("red fox", "b, a, c"),
        ("\"red fox\"", "a, c"),
        ("fox NOT dog", "b, c"),
        ("slow OR dogs", "b, a"),
        ("NEAR(fox slow, 3)", "b"),
        ("NEAR(fox slow, 2)", ""),
        ("role:user fox", "b, a"),
        ("role:assistant fox", "c"),
        ("migratio*", "a"),
        ("jumping zebra", "a"),
        ("wolf OR wolves", ""),
        ("' \" ; DROP TABLE said -- {x}: ^ (", ""),
    ] {
        assert_eq!(client.search(query).await, titles, "{query}");
    }
    for (filter, titles) in [
        (json!({"since": "2026-01-02"}), "c, b"),
        (json!({"until": "2026-01-02", "directory": "/dev/", "agent": "opencode"}), "b, a"),
        (json!({"sort": "messages", "limit": "2", "directory": null}), "c, a"),
    ] {
        assert_eq!(client.titles("list_sessions", filter).await, titles);
    }
    let elsewhere =
        client.value("search_history", json!({"query": "fox", "directory": "/dev/ap"})).await;
    assert_contains(elsewhere["hint"].clone(), "without `directory`");
    for (tool, arguments, hint) in [
        ("list_sessions", json!({"until": "2001-01-01"}), "without `since`, `until`"),
        ("find_sessions_by_file", json!({"file_path": "*.ts"}), "without wildcards"),
    ] {
        assert_contains(client.value(tool, arguments).await["hint"].clone(), hint);
    }
    assert_contains(
        client.error("list_sessions", json!({"since": "last week"})).await,
        "Today is 20",
    );
    assert_contains(
        client.error("search_history", json!({"query": "x ".repeat(1001)})).await,
        "2000 characters",
    );
}

#[tokio::test]
async fn paging_shows_each_message_once() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("a", &"é".repeat(1001));
    (0..59).for_each(|_| {
        _ = opencode.message("a", "assistant", json!({"type": "text", "text": "数".repeat(999)}))
    });
    let client = serve(&sandbox).await;
    let mut seen = Vec::new();
    loop {
        let page = client
            .value(
                "get_session_messages",
                json!({"session_id": "a", "offset": seen.len(), "limit": 99}),
            )
            .await;
        if seen.is_empty() {
            assert_contains(
                page["messages"][0]["parts"][0]["text"].clone(),
                "é [... truncated, 1001 chars total]",
            );
        }
        seen.extend(column(&page, "messages", "msg_id").into_iter().map(str::to_owned));
        if page["has_more"] == false {
            break;
        }
    }
    assert_eq!(seen, (0..60).map(|place| format!("a-{place}")).collect::<Vec<_>>());
}

#[tokio::test]
async fn channels_are_merged_and_the_old_index_is_left_alone() {
    let sandbox = Sandbox::new();
    OpenCode::start(&sandbox, DATABASE).session("a", "stale copy").session("b", "stable");
    OpenCode::start(&sandbox, &format!("{OPENCODE}/opencode-nix.db"))
        .session("c", "nix")
        .session("a", "later copy");
    sandbox.write(&format!("{OPENCODE}/opencode-history.db"), "not even SQLite");
    let client = serve(&sandbox).await;
    assert_eq!(client.value("get_stats", json!({})).await["total_sessions"], 3);
    assert_eq!([client.search("later").await, client.search("stale").await], ["a", ""]);
}

#[tokio::test]
async fn it_takes_the_old_programs_name_flags_and_variables() {
    let sandbox = Sandbox::new();
    let old = |arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        std::os::unix::process::CommandExt::arg0(&mut command, "/bin/opencode-history-mcp")
            .env("OPENCODE_DATA_DIR", "~/data");
        command
    };
    assert_contains(
        Run::of(&mut old(&["--sync-index"])).failure(),
        "data/opencode.db does not exist",
    );
    OpenCode::start(&sandbox, "data/opencode.db").session("a", "apples");
    for flag in ["--build-index", "--sync-index"] {
        assert_eq!(Run::of(&mut old(&[flag])).success(), "Past sessions: opencode 1\n");
    }
    let client = Client::connect(old(&[]), Era::Legacy).await;
    assert_eq!(client.service.list_all_tools().await.unwrap().len(), 7);
    assert_eq!(client.search("apples").await, "a");

    OpenCode::start(&sandbox, "xdg/opencode/other.db").session("b", "bananas");
    let mut command = sandbox.command(&["call", "list_sessions", "--json"]);
    command.env("XDG_DATA_HOME", sandbox.path("xdg")).env("OPENCODE_DB", "other.db");
    assert_eq!(column(&Run::of(&mut command).json(), "results", "title"), ["b"]);
}

#[tokio::test]
async fn every_page_of_messages_fits_a_model() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    let long = json!({"type": "text", "text": "語".repeat(1000)});
    opencode.session("a", "Begin");
    (0..30).for_each(|_| _ = opencode.message("a", "assistant", &long));
    // This one would not fit on a page by itself.
    for part in 0..30 {
        opencode.run(&format!("INSERT INTO part VALUES ('x{part}', 'a-5', 'a', 5, 5, '{long}')"));
    }
    let (client, mut offset, mut all) = (serve(&sandbox).await, 0, String::new());
    while offset < 31 {
        let arguments = json!({"session_id": "a", "limit": 50, "offset": offset});
        let page = client.settled("get_session_messages", arguments).await;
        assert!(page.to_string().len() < 45_000);
        offset += page["returned"].as_u64().filter(|&count| count > 0).unwrap();
        all += &page.to_string();
    }
    assert_eq!(all.matches("msg_id").count(), 31);
    assert_eq!(all.matches("31 parts total").count(), 1);
}
