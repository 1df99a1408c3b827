//! What an answer holds, and in which order.

use std::process::Command;

use serde_json::json;

use super::privacy::session;
use super::{DATABASE, OpenCode, column, serve};
use crate::support::{Run, Sandbox};

#[tokio::test]
async fn a_hit_has_its_conclusion_and_a_message_what_its_tool_did() {
    let sandbox = Sandbox::new();
    let (opencode, say) =
        (OpenCode::start(&sandbox, DATABASE), |text: &str| json!({"type": "text", "text": text}));
    opencode.session("a", "why do apples rot").message("a", "assistant", say("Let me look."));
    let client = serve(&sandbox).await;
    assert_eq!(client.search("apples").await, "a");
    let command = "TOKEN=hunter2zzq cat <<E >b.txt\nsaffron\nE";
    opencode.call("a", "bash", json!({"command": command}), "kumquat");
    opencode.call("a", "edit", json!({"filePath": "crate.c"}), "done");
    opencode.message("a", "assistant", say("The crate was damp.")).message(
        "a",
        "user",
        say("and pears"),
    );
    opencode.message("a", "assistant", say("They are fine."));
    for (query, conclusion) in [
        ("apples", "The crate was damp."),
        ("kumquat", "The crate was damp."),
        ("pears", "They are fine."),
    ] {
        let found = client.settled("search_history", json!({"query": query})).await;
        assert_eq!(column(&found, "results", "conclusion"), [conclusion], "{query}");
    }
    let file = client.value("find_sessions_by_file", json!({"file_path": "crate.c"})).await;
    assert_eq!(
        [&file["results"][0]["snippet"], &file["results"][0]["offset"]],
        [&json!("edit crate.c"), &json!(3)]
    );

    let mut shell = json!({"type": "tool", "name": "bash", "status": "completed", "command": "TOKEN=[redacted] cat <<E >b.txt"});
    let page = client.value("get_session_messages", json!({"session_id": "a"})).await;
    assert_eq!(page["messages"][2]["parts"][0], shell);
    assert_eq!(page["messages"][3]["parts"][0]["files"], json!(["crate.c"]));
    shell["result"] = "kumquat".into();
    let page =
        client.value("get_session_messages", json!({"session_id": "a", "directory": "/dev"})).await;
    assert_eq!(page["messages"][2]["parts"][0], shell);
}

#[tokio::test]
async fn a_session_that_lacks_a_word_comes_later_scores_less_and_says_so() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("all", "red fox").message(
        "all",
        "assistant",
        json!({"type": "text", "text": "den"}),
    );
    opencode.session("red fox", "red fox red fox").session("one", "den");
    let client = serve(&sandbox).await;
    let found = client.settled("search_history", json!({"query": "red fox den"})).await;
    assert_eq!(column(&found, "results", "title"), ["all", "red fox"]);
    let [all, some] = [0, 1].map(|at| &found["results"][at]);
    assert_eq!((&all["missing"], &some["missing"]), (&json!(null), &json!(["den"])));
    assert!(some["score"].as_f64().unwrap() <= 0.6 * all["score"].as_f64().unwrap() + 0.001);
    let found = client.settled("search_history", json!({"query": "den zebra"})).await;
    assert!(found["results"][0]["score"].as_f64().unwrap() <= 0.5, "{found}");
}

#[tokio::test]
async fn a_question_that_names_a_month_prefers_its_sessions() {
    let sandbox = Sandbox::new();
    let opencode = OpenCode::start(&sandbox, DATABASE);
    opencode.session("a", "deploy failed").session("b", "deploy failed");
    opencode.run("UPDATE session SET time_created = 1780000000000, time_updated = 1780000000000 WHERE id = 'b'");
    let client = serve(&sandbox).await;
    assert_eq!(client.search("which deploy failed").await, "b, a");
    assert_eq!(client.search("which deploy failed in January 2026?").await, "a, b");
}

#[test]
fn a_project_includes_its_worktrees_and_a_directory_may_be_relative() {
    let sandbox = Sandbox::new();
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.org"])
            .args(arguments.split(' '));
        Run::of(git.env("HOME", sandbox.path("")).current_dir(sandbox.path("work"))).success()
    };
    for arguments in ["init -q", "commit -q --allow-empty -m a", "worktree add -q ../tree"] {
        git(arguments);
    }
    // This one only claims to be a worktree.
    sandbox.write(
        "claim/.git",
        format!("gitdir: {}", sandbox.path("work/.git/worktrees/tree").display()),
    );
    for name in ["work", "tree", "other"] {
        session(&sandbox, name, name, 1, "ledger", "kumquat");
    }
    for (from, argument, total) in [
        ("work", "query=kumquat", 2),
        ("tree", "query=kumquat", 2),
        ("claim", "query=kumquat", 0),
        ("tree", "query=ledger directory=.", 2),
        ("claim", "query=ledger directory=../work", 2),
        ("work", "query=ledger directory=~/other", 1),
    ] {
        let mut command = sandbox.command(&["call", "search_history", "--json"]);
        command.args(argument.split(' ')).current_dir(sandbox.path(from));
        assert_eq!(Run::of(&mut command).json()["total_found"], total, "{argument} in {from}");
    }
    let forgotten = sandbox.run(&["forget", "--directory", "../tree", "--yes"]).success();
    assert_eq!(forgotten, "Sessions forgotten: 1\n");
}

/// Each change adds a segment to the index, or merges some.
#[tokio::test]
async fn after_random_edits_a_phrase_is_found_where_it_stands() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(22));
    let (words, mut sessions) =
        (["ant", "bee", "cod", "dab", "eel", "fly"], vec![Vec::<String>::new(); 5]);
    let client = serve(&sandbox).await;
    for round in 0..60 {
        let number = random.usize(..sessions.len());
        let (prompts, path) = (&mut sessions[number], format!(".claude/projects/p/{number}.jsonl"));
        prompts.truncate(random.usize(..6));
        let length = 1 << random.usize(1..5);
        prompts.push(Vec::from_iter((0..length).map(|_| words[random.usize(..6)])).join(" "));
        let line =
            |it: &String| json!({"type": "user", "message": {"content": it}}).to_string() + "\n";
        sandbox.write(&path, prompts.iter().map(line).collect::<String>());
        if round % 10 == 9 {
            std::fs::remove_file(sandbox.path(&path)).unwrap();
            prompts.clear();
            sandbox.run(&["index", "--only", "history"]).success();
        }
        let phrase = [(); 2].map(|()| words[random.usize(..6)]).join(" ");
        let found =
            client.settled("search_history", json!({"query": format!("\"{phrase}\"")})).await;
        let mut ids = column(&found, "results", "session_id");
        ids.sort_unstable();
        let expected = (0..5).filter(|&it| sessions[it].iter().any(|it| it.contains(&phrase)));
        assert_eq!(ids, Vec::from_iter(expected.map(|it| it.to_string())), "round {round}");
    }
}
