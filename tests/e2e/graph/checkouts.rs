//! What a new process, or another checkout of a repository, takes over from an existing index.

use serde_json::json;

use crate::support::{RawServer, Run, Sandbox};

const FILES: u64 = 30;

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    for n in 0..FILES {
        sandbox.write(&format!("work/src/f{n}.c"), format!("void f{n}(void) {{ target(); }}\n"));
    }
    sandbox.write("work/src/table.inc", "void mapped(void) { target(); }\n");
    sandbox.write("work/run", "#!/usr/bin/env python3\ndef script():\n    pass\n");
    sandbox.run_script("git init -q .; git add .; git commit -qm one");
    sandbox
}

/// The answer of a new process, and how many sources it had to parse.
fn callers(sandbox: &Sandbox, workspace: &str) -> (String, u64) {
    let path = format!("workspace_path={}", sandbox.path(workspace).display());
    let mut call = sandbox.command(&["call", "get_callers", "func=target", "limit=100", &path]);
    let run = Run::of(call.env("MORTISE_LOG", "debug"));
    let count = |line: &str| line.split_once("sources to parse: ")?.1.parse::<u64>().ok();
    let parsed = run.stderr.lines().filter_map(count).sum();
    (run.success(), parsed)
}

#[track_caller]
fn assert_equals_a_rebuild(sandbox: &Sandbox, workspace: &str) {
    let path = format!("workspace_path={}", sandbox.path(workspace).display());
    let answers = || {
        let stats = sandbox.run(&["call", "graph_stats", "--json", &path]).json();
        let export = sandbox.run(&["call", "export_graph", "format=tsv", &path]).success();
        (callers(sandbox, workspace).0, export, stats["files"].clone(), stats["functions"].clone())
    };
    let kept = answers();
    sandbox.run(&["index", "--rebuild", sandbox.path(workspace).to_str().unwrap()]).success();
    assert_eq!(kept, answers());
}

#[test]
fn a_worktree_parses_only_what_differs_from_an_indexed_checkout() {
    let sandbox = repository();
    sandbox.write("work/src/draft.c", "void draft(void) { target(); }\n");
    assert_eq!(callers(&sandbox, "work").1, FILES + 1);
    sandbox.run_script(
        "git worktree add -q ../other; cd ../other; sed -i s/f1/g1/ src/f1.c; rm src/f2.c
         echo 'void added(void) { target(); }' >src/new.c",
    );
    // Both checkouts now hold the same bytes, but they are not the bytes that were indexed.
    sandbox.run_script("sed -i s/f3/g3/ src/f3.c ../other/src/f3.c");

    let (answer, parsed) = callers(&sandbox, "other");
    assert_eq!(parsed, 3, "{answer}");
    for (name, is_there) in
        [("g1 ", true), ("g3 ", true), ("added ", true), ("draft", false), ("f2 ", false)]
    {
        assert_eq!(answer.contains(name), is_there, "{name}: {answer}");
    }
    assert_equals_a_rebuild(&sandbox, "other");
    assert_equals_a_rebuild(&sandbox, "work");
}

#[test]
fn git_tells_which_files_are_equal_only_while_its_index_is_true() {
    let sandbox = repository();
    sandbox.run(&["index"]).success();
    // Each edit keeps the size. The last also keeps the time of modification.
    sandbox.run_script(
        "git worktree add -q ../other; cd ../other
         sed -i s/f1/g1/ src/f1.c; git commit -qam two; sed -i s/f2/g2/ src/f2.c; git add .
         sleep 0.1; git update-index -q --really-refresh --force-write-index
         git update-index --assume-unchanged src/f3.c; touch -r src/f3.c ../time
         printf 'void g3' 1<>src/f3.c; touch -r ../time src/f3.c
         cd ../work; git update-index -q --really-refresh --force-write-index",
    );
    let (answer, parsed) = callers(&sandbox, "other");
    assert!(parsed == 3 && ["g1 ", "g2 ", "g3 "].iter().all(|it| answer.contains(it)), "{answer}");
    assert_equals_a_rebuild(&sandbox, "other");
}

#[test]
fn a_file_that_is_mapped_to_another_language_is_parsed_again() {
    let sandbox = repository();
    sandbox.run(&["index"]).success();
    sandbox.run_script("git worktree add -q ../other");
    sandbox.write("other/mortise.toml", "[sources]\nendings = { inc = 'c' }");
    let (answer, parsed) = callers(&sandbox, "other");
    assert!(parsed == 1 && answer.contains("mapped"), "{parsed}: {answer}");
    assert_equals_a_rebuild(&sandbox, "other");
}

#[test]
fn a_damaged_index_of_another_checkout_is_passed_over() {
    let sandbox = repository();
    sandbox.run(&["index"]).success();
    sandbox.run_script(
        "git worktree add -q ../other
         for it in .crag-mcp/*graph.redb; do head -c 100000 /dev/zero | tr '\\0' x 1<>$it; done",
    );
    let (answer, parsed) = callers(&sandbox, "other");
    assert!(parsed == FILES && answer.contains("f29"), "{parsed}: {answer}");
}

#[test]
fn a_file_that_only_a_server_saw_is_gone_when_the_tree_is_as_before() {
    let sandbox = repository();
    sandbox.run(&["index"]).success();
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let mut ask = || {
        let call = json!({"name": "get_callers", "arguments": {"func": "target", "limit": 100}});
        server.request("tools/call", call).to_string()
    };
    ask();
    sandbox.write("work/src/draft.c", "void draft(void) { target(); }\n");
    assert!(ask().contains("draft"));
    drop(server);
    sandbox.run_script("rm src/draft.c");
    assert!(
        !sandbox
            .run(&["call", "get_callers", "func=target", "limit=100"])
            .success()
            .contains("draft")
    );
}
