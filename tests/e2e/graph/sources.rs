//! Which files are indexed: git's word, ignore files and `[sources]`, with real repositories.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::fixtures::ALL_GRANTS;
use crate::support::{Client, Era, Run, Sandbox, assert_contains};

/// Makes a file in `work/` for each path, with a function that calls `leaf`.
fn write_callers(sandbox: &Sandbox, paths: &str) {
    for path in paths.split_whitespace() {
        sandbox.write(&format!("work/{path}"), "static void f(void) { leaf(); }\n");
    }
}

/// Runs git in `work/`.
#[track_caller]
fn git(sandbox: &Sandbox, arguments: &str) {
    let mut git = Command::new("git");
    git.current_dir(sandbox.path("work")).env_clear().env("HOME", sandbox.path(""));
    git.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    git.args(["-c", "user.name=t", "-c", "user.email=t@example.test"]);
    Run::of(git.args(["-c", "protocol.file.allow=always"]).args(arguments.split(' '))).success();
}

fn files_of(answer: &Value) -> String {
    let callers = answer["callers"].as_array().unwrap();
    let mut files: Vec<_> = callers.iter().map(|it| it["file"].as_str().unwrap()).collect();
    files.sort_unstable();
    files.join(" ")
}

/// The indexed files of a workspace such as `.`, as a new process sees them.
fn indexed(sandbox: &Sandbox, workspace: &str) -> String {
    let workspace = format!("workspace_path={workspace}");
    files_of(&sandbox.run(&["call", "get_callers", "func=leaf", &workspace, "--json"]).json())
}

async fn served(client: &Client) -> String {
    files_of(&client.value("get_callers", json!({"func": "leaf"})).await)
}

#[test]
fn tracked_files_count_in_every_form_of_index() {
    for (init, form) in [
        ("init", "status"),
        ("init", "update-index --index-version 4"),
        ("init", "update-index --split-index"),
        ("init", "sparse-checkout set --sparse-index build .ci node_modules"),
        ("init --object-format=sha256", "status"),
    ] {
        let sandbox = Sandbox::new();
        write_callers(&sandbox, "a.c build/kept.c .ci/kept.c node_modules/kept.c");
        sandbox.write("work/.gitignore", "build/\n*.gen.c\n");
        sandbox.write("work/docs/a.md", "");
        for step in [init, "add -f .", "commit -m x", form] {
            git(&sandbox, step);
        }
        write_callers(&sandbox, "new.c a.gen.c b.gen.c build/no.c .ci/no.c node_modules/no.c");
        git(&sandbox, "add -f a.gen.c");
        assert_eq!(
            indexed(&sandbox, "."),
            ".ci/kept.c a.c a.gen.c build/kept.c new.c node_modules/kept.c",
            "{init}, {form}"
        );
    }
}

#[test]
fn a_worktree_a_submodule_and_a_subdirectory_follow_their_repository() {
    let sandbox = Sandbox::new();
    write_callers(&sandbox, "src/a.c src/kept.gen.c");
    sandbox.write("work/.gitignore", "*.gen.c\n/src/out/\n");
    for step in ["init", "add -f .", "commit -m x", "worktree add ../tree"] {
        git(&sandbox, step);
    }
    git(&sandbox, "submodule add ../tree .deps/sub");
    sandbox.write("work/.git/info/exclude", "local.c\n");
    write_callers(&sandbox, "src/no.gen.c src/out/b.c src/out/b.gen.c src/local.c ../tree/local.c");
    write_callers(&sandbox, ".deps/no.c .deps/sub/local.c .deps/sub/no.gen.c");

    assert_eq!(indexed(&sandbox, "../tree"), "src/a.c src/kept.gen.c");
    assert_eq!(indexed(&sandbox, "src"), "a.c kept.gen.c");
    assert_eq!(indexed(&sandbox, "src/out"), "b.c b.gen.c");
    assert_eq!(
        indexed(&sandbox, "."),
        ".deps/sub/local.c .deps/sub/src/a.c .deps/sub/src/kept.gen.c src/a.c src/kept.gen.c"
    );
}

#[test]
fn a_tarball_below_a_repository_is_not_hidden_by_its_packagers_rule() {
    let sandbox = Sandbox::new();
    git(&sandbox, "init");
    write_callers(&sandbox, "linux/a.c b.c");
    sandbox.write("work/linux/.gitignore", "/*\n!/debian/\n");
    assert_eq!((&*indexed(&sandbox, "linux"), &*indexed(&sandbox, ".")), ("a.c", "b.c"));
}

#[tokio::test]
async fn a_running_server_follows_each_rule_and_agrees_with_a_new_one() {
    let sandbox = Sandbox::new();
    write_callers(&sandbox, "a.c b.c c.c d.c out/deep/e.c env/f.c x.gen.c");
    sandbox.write("work/.gitignore", "out/\n*.gen.c\n");
    git(&sandbox, "init");
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    let write = |path: &str, content: &str| drop(sandbox.write(path, content));
    let steps: [(&dyn Fn(), &str); 13] = [
        (&|| (), "a.c b.c c.c d.c env/f.c"),
        (&|| write("work/env/pyvenv.cfg", ""), "a.c b.c c.c d.c"),
        (&|| git(&sandbox, "add -f out/deep/e.c"), "a.c b.c c.c d.c out/deep/e.c"),
        (&|| write("work/out/deep/e.c", ""), "a.c b.c c.c d.c"),
        (&|| git(&sandbox, "add -f x.gen.c"), "a.c b.c c.c d.c x.gen.c"),
        (&|| git(&sandbox, "rm --cached x.gen.c"), "a.c b.c c.c d.c"),
        (&|| write("work/.git/info/exclude", "d.c"), "a.c b.c c.c"),
        (&|| write(".config/git/ignore", "\u{feff}c.c\r\n"), "a.c b.c"),
        (&|| write(".gitconfig", "[include]\npath = more"), "a.c b.c"),
        (&|| write("more", "[core]\nexcludesFile = \"~/my ignore\""), "a.c b.c c.c"),
        (&|| write("my ignore", "b.c"), "a.c c.c"),
        (&|| git(&sandbox, "add c.c"), "a.c c.c"),
        (&|| write("work/.ignore", "c.c\n!*.gen.c"), "a.c x.gen.c"),
    ];
    for (number, (step, expected)) in steps.into_iter().enumerate() {
        step();
        assert_eq!(served(&client).await, expected, "step {number}");
        assert_eq!(indexed(&sandbox, "."), expected, "step {number}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn everyday_git_commands_cost_no_walk() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    write_callers(&sandbox, "a.c src/b.c");
    git(&sandbox, "init");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let token = client.step(json!({"changes": null})).await["token"].take();
    for step in ["add .", "commit -m x", "status", "rm --cached a.c"] {
        git(&sandbox, step);
        assert_eq!(client.step(json!({"changes": token})).await["paths"], json!([]), "{step}");
    }
}

#[test]
fn installed_packages_are_left_out_and_an_ignored_clone_can_be_brought_in() {
    let sandbox = Sandbox::new();
    write_callers(&sandbox, "a.c web/node_modules/b.c py/c.c conda/d.c parts/motor/e.c");
    sandbox.write("work/py/pyvenv.cfg", "");
    sandbox.write("work/conda/conda-meta/history", "");
    sandbox.write("work/.gitignore", "parts/\n");
    git(&sandbox, "init parts/motor");
    assert_eq!(indexed(&sandbox, "."), "a.c");
    sandbox.write("work/.ignore", "!parts/\n");
    assert_eq!(indexed(&sandbox, "."), "a.c parts/motor/e.c");
}

#[tokio::test]
async fn the_projects_settings_need_no_trust_and_hold_from_the_next_query() {
    let sandbox = Sandbox::new();
    write_callers(&sandbox, "a.c t.inc t.txt v/b.c v/ours/c.c out/d.c out/gen/e.c out/gen/.x/f.c");
    sandbox.write("work/.gitignore", "out/\n");
    sandbox.write("work/out/.gitignore", "*\n");
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    for (settings, expected) in [
        ("", "a.c v/b.c v/ours/c.c"),
        ("exclude = ['v/*', '!v/ours']", "a.c v/ours/c.c"),
        ("include = ['./out/gen']\r\nexclude = ['v']", "a.c out/gen/e.c"),
        ("include = ['out/', '!out/gen']\nexclude = ['v']", "a.c out/d.c"),
        ("include = ['**']\nexclude = ['v', 'gen/']", "a.c out/d.c"),
        ("endings = { inc = 'c', '.txt' = 'cc' }\nexclude = ['v']", "a.c t.inc t.txt"),
        ("exclude = ['v']", "a.c"),
    ] {
        sandbox.write("work/mortise.toml", format!("\u{feff}[sources]\r\n{settings}"));
        assert_eq!(served(&client).await, expected, "{settings}");
    }
    assert_eq!(sandbox.run(&["call", "graph_stats"]).stderr.find("trust"), None);

    for (settings, cause) in [
        ("exclud = []", "line 2: unknown field `exclud`"),
        ("exclude = 'v'", "line 2: invalid type"),
        ("exclude = ['[a']", "[sources] exclude: error parsing glob '[a'"),
        ("include = ['../sdk']", "leads out of the project"),
        ("endings.inc = 'cobol'", "none of the languages: assembly, c, cpp"),
    ] {
        sandbox.write("work/mortise.toml", format!("[sources]\n{settings}"));
        let error = client.error("get_callers", json!({"func": "leaf"})).await;
        assert_contains(&*error, cause);
        assert_contains(&*error, "work/mortise.toml");
    }
    fs::remove_file(sandbox.path("work/mortise.toml")).unwrap();
    assert_eq!(served(&client).await, "a.c v/b.c v/ours/c.c");

    sandbox.configure("[sources]");
    assert_contains(sandbox.run(&["call", "graph_stats"]).failure(), "at the top of the project");
}

#[test]
fn the_settings_at_the_top_of_a_repository_hold_in_a_subdirectory() {
    let sandbox = Sandbox::new();
    git(&sandbox, "init");
    write_callers(&sandbox, "src/a.inc src/old/b.c");
    sandbox.write("work/mortise.toml", "[sources]\nexclude = ['/src/old']\nendings.inc = 'c'");
    assert_eq!(indexed(&sandbox, "src"), "a.inc");
}

#[test]
fn a_damaged_git_index_is_reported() {
    let sandbox = Sandbox::new();
    git(&sandbox, "init");
    write_callers(&sandbox, "a.c .hidden/b.c");
    sandbox.write("work/.git/index", "DIRC, and then nothing that makes any sense to a reader");
    assert_contains(sandbox.run(&["call", "graph_stats"]).success(), "git's index cannot be read");
    assert_eq!(indexed(&sandbox, "."), "a.c");
}

#[tokio::test]
async fn git_has_no_say_over_a_granted_directory() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    git(&sandbox, "init ..");
    sandbox.write(".gitignore", "*.jsonl\n");
    sandbox.write("out/session.jsonl", "");
    let steps = json!([{"root": sandbox.path("out")}, {"walk": [[""], ["*.jsonl"]]}]);
    let results = sandbox.serve(Era::Modern, &[]).await.steps(steps).await;
    assert_eq!(results[1]["files"], json!(["session.jsonl"]));
}

#[test]
fn the_calls_of_generated_code_count() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a.py", "def leaf(): pass\n");
    sandbox.write("work/b.py", "# Generated. DO NOT EDIT!\nimport a\ndef f(): a.leaf()\n");
    assert_eq!(indexed(&sandbox, "."), "b.py");
}
