//! Each agent's features, in files that its client wrote or that follow its published format.

use std::fs;

use serde_json::{Value, json};

use super::{DATABASE, OPENCODE, OpenCode, column, serve};
use crate::support::{Client, Sandbox, assert_contains, data, fixtures};

/// Copies a sample into the sandbox. A `.sql` file becomes a database.
fn copy(sandbox: &Sandbox, sample: &str, to: &str) {
    let from = data(&format!("agents/{sample}"));
    if from.is_dir() {
        for name in fs::read_dir(from).unwrap().map(|it| it.unwrap().file_name()) {
            copy(
                sandbox,
                &format!("{sample}/{}", name.display()),
                &format!("{to}/{}", name.display()),
            );
        }
    } else if let Some(database) = to.strip_suffix(".sql") {
        let database = rusqlite::Connection::open(sandbox.write(database, "")).unwrap();
        database.execute_batch(&fs::read_to_string(from).unwrap()).unwrap();
    } else {
        sandbox.write(to, fs::read(from).unwrap());
    }
}

impl Client {
    /// For each result, the start of its session's id and where the match is.
    async fn places(&self, query: &str) -> String {
        let found = self.settled("search_history", json!({"query": query})).await;
        let both = column(&found, "results", "session_id")
            .into_iter()
            .zip(column(&found, "results", "found_in"));
        let short = |id: &str| id.trim_start_matches("01a2cac9-")[..4].to_owned();
        Vec::from_iter(both.map(|(id, kind)| format!("{} {kind}", short(id)))).join(", ")
    }
}

#[tokio::test]
async fn all_that_a_user_says_to_claude_code_is_kept() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "recorded/claude-code", ".claude");
    let client = serve(&sandbox).await;
    for (query, places) in [
        ("role:user dugong", "d2c5 user"),
        ("role:user fossa", "d2c5 user"),
        ("role:user kakapo", "d2c5 user"),
        ("role:user gecko", "d2c5 user"),
        ("role:user saiga", "3333 user"),
        ("role:user olingo", "3333 user"),
        ("role:user okceg", ""),
        ("role:user bvmlgglo4", ""),
        ("okceg", "d2c5 tool_output"),
        ("hoatzin", "d2c5 tool_output"),
        // Two forks have copied these turns.
        ("quokka", "2222 user"),
        ("vicuna", "2222 assistant"),
        ("wombat", "d7ab user"),
        ("quokka yapok", "640c user"),
    ] {
        assert_eq!(client.places(query).await, places, "{query}");
    }
    // Two sessions have entered this worktree.
    let listed = client.value("list_sessions", json!({"directory": "/home/dev/mill-wt"})).await;
    assert_eq!(column(&listed, "results", "title"), ["Mill cassowary work"; 2]);
    assert_eq!(client.value("get_stats", json!({})).await["skipped"], 0);
}

#[tokio::test]
async fn a_thread_of_codex_is_one_session() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "recorded/codex", ".codex");
    let client = serve(&sandbox).await;
    for (query, places) in [
        ("ynattid", "7a23 tool_output"),
        ("role:user marjoram", "7a23 user"),
        ("role:user marojram", ""),
        ("hyssop", "7c76 user"),
        ("hyssop lovage", "7c76 user"),
        ("jicama", ""),
        ("yarrow hyssop", "a34c user"),
        ("sorrel", "7dfe user"),
        ("cardoon", "7e6c assistant"),
    ] {
        assert_eq!(client.places(query).await, places, "{query}");
    }
    let edits = client.value("find_sessions_by_file", json!({"file_path": "notes.txt"})).await;
    assert_eq!(column(&edits, "results", "snippet"), ["apply_patch /home/dev/mill/notes.txt"]);
    assert_eq!(column(&edits, "results", "how"), ["modified"]);
    let subagent = json!({"session_id": "01a2cac9-7e6c-78d0-9b4b-707833491b0c"});
    let subagent = client.value("get_session_detail", subagent).await;
    assert_eq!(subagent["first_user_prompt"], "Sift the flour, burdock");
    assert_eq!(client.search("tatsoi").await, "/review Check the names, tatsoi");
    let stats = client.value("get_stats", json!({})).await;
    assert_eq!(["total_sessions", "total_sub_agents", "skipped"].map(|it| &stats[it]), [6, 2, 0]);
}

#[tokio::test]
async fn each_other_agent_gives_the_same_story() {
    let code = ".config/Code/User";
    // The last field says whether the agent records what a command printed.
    for (agent, sample, to, has_output) in [
        ("gemini-cli", "recorded/gemini", ".gemini", true),
        ("qwen-code", "recorded/qwen", ".qwen", true),
        ("copilot-cli", "recorded/copilot", ".copilot", true),
        ("cline", "recorded/cline", ".cline/data", true),
        ("continue", "recorded/continue", ".continue", true),
        ("aider", "recorded/aider", "work", false),
        (
            "cline",
            "constructed/cline-vscode",
            &format!("{code}/globalStorage/saoudrizwan.claude-dev"),
            true,
        ),
        ("continue", "constructed/continue-ide", ".continue", true),
        ("cursor", "constructed/cursor", ".cursor", false),
        ("cursor", "constructed/cursor-ide", ".config/Cursor/User", true),
        ("goose", "constructed/goose", ".local/share/goose", true),
        ("vscode", "constructed/vscode", code, true),
    ] {
        let sandbox = Sandbox::new();
        copy(&sandbox, sample, to);
        let client = serve(&sandbox).await;
        let directory = if agent == "aider" { "." } else { "/home/dev/orchard" };
        let question =
            json!({"query": "role:user quince crash", "agent": agent, "directory": directory});
        let hit = client.settled("search_history", question).await["results"][0].take();
        assert_eq!(hit["snippet"], "why does the «quince» module «crash»", "{sample}");
        assert!(
            hit["conclusion"].as_str().unwrap().ends_with("The loquat check was missing."),
            "{hit}"
        );
        assert_eq!(client.search("role:user persimmon OR loquat").await, "", "{sample}");
        let edits = client.value("find_sessions_by_file", json!({"file_path": "src/tree.c"})).await;
        assert_eq!(edits["results"][0]["how"], "modified", "{sample}");

        let page = json!({"session_id": hit["session_id"], "directory": directory});
        let page = client.value("get_session_messages", page).await;
        let mut parts = page["messages"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| it["parts"].as_array().unwrap());
        let shell = parts.find(|it| it["command"] == "echo persimmon").expect(sample);
        assert_eq!(shell["result"].to_string().contains("persimmon"), has_output, "{sample}");
        assert_eq!(client.value("get_stats", json!({})).await["skipped"], 0, "{sample}");
    }
}

#[tokio::test]
async fn opencodes_large_output_is_searched_and_its_fork_adds_no_hit() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    let whole = sandbox.write(&format!("{OPENCODE}/tool-output/tool_1"), "first\nsapodilla");
    for name in ["plan", "plan (fork #1)"] {
        let preview = format!(
            "first\n\nThe output was truncated. Full output saved to: {}\nUse Grep",
            whole.display()
        );
        opencode.session(name, "apples").call(name, "write", json!({"filePath": "a.md"}), &preview);
    }
    opencode.message("plan (fork #1)", "user", json!({"type": "text", "text": "pears"}));
    let client = serve(&sandbox).await;
    for (query, titles) in [("sapodilla", "plan"), ("plan", "plan"), ("pears", "plan (fork #1)")] {
        assert_eq!(client.search(query).await, titles, "{query}");
    }
    assert_eq!(client.titles("find_sessions_by_file", json!({"file_path": "a.md"})).await, "plan");
    opencode.run("DELETE FROM session WHERE id = 'plan'");
    assert_eq!(client.search("apples").await, "plan (fork #1)");
}

#[test]
fn a_new_kind_of_record_is_counted_and_shown() {
    let sandbox = Sandbox::new();
    let prompt = json!({"type": "user", "cwd": "/dev/app", "message": {"content": "apples"}});
    sandbox.write(
        ".claude/projects/p/a.jsonl",
        format!("{prompt}\n{}\n", json!({"type": "voice-note"})),
    );
    assert_contains(
        sandbox.run(&["status"]).stdout,
        "unknown kinds, which are skipped: voice-note 1",
    );
    let stats = sandbox.run(&["call", "get_stats", "--json"]).json();
    assert_eq!(stats["unknown_records"], json!({"claude-code: voice-note": 1}));
}

#[tokio::test]
async fn a_plugin_may_be_a_source_and_serves_only_history() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "diary",
        &fixtures::component("source"),
        "grants = { files = ['$TOP/.diary'] }",
    );
    let write = |id: &str, text: &str| {
        let call = json!({"type": "tool", "name": "sh", "command": "make", "output": "plums"});
        let messages = json!([{"role": "user", "parts": [{"type": "text", "text": text}]}, {"role": "assistant", "parts": [call]}]);
        sandbox.write(
            &format!(".diary/{id}"),
            json!({"directory": "/dev/app", "messages": messages}).to_string(),
        );
    };
    // A call may lead to only 1,000 others.
    (0..1100).for_each(|number| write(&format!("day-{number}"), "filler"));
    write("today", "apples");
    let client = sandbox.serve(crate::support::Era::Modern, &[]).await;
    let found: Value = client
        .settled("search_history", json!({"query": "apples AND plums", "agent": "dear-diary"}))
        .await;
    assert_eq!(column(&found, "results", "session_id"), ["today"]);
    write("today", "pears");
    assert_eq!([client.search("apples").await, client.search("pears").await], ["", "pears"]);
    assert_contains(
        client.error("get_stats", json!({"agent": "diary"})).await,
        "vscode, dear-diary",
    );
    sandbox.run(&["run", "-e", "return tools.dear_diary_history_source({})"]).failure();
}

#[tokio::test]
async fn what_a_tool_prints_is_never_taken_for_more() {
    let sandbox = Sandbox::new();
    let log = "# aider chat started at 2026-03-01 10:00:00\n\n#### show it  \n> diff\n+gerenuk\n+end  \n\n> A quote\nkudu\n";
    sandbox.write("work/.aider.chat.history.md", log);
    let other = sandbox.write(".claude/projects/q/b/tool-results/o.txt", "sitatunga");
    let printed = format!("grep: Full output saved to: {}", other.display());
    super::privacy::session(&sandbox, "a", "work", 1, "apples", &printed);
    let client = serve(&sandbox).await;
    for (query, titles) in [("gerenuk", ""), ("kudu", "show it"), ("sitatunga", ""), ("grep", "a")]
    {
        assert_eq!(client.search(query).await, titles, "{query}");
    }
}
