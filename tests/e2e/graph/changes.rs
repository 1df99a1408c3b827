//! `get_impact` on real git repositories, the script for dead code, and the size of the tool list.

use serde_json::{Value, json};

use crate::support::{RawServer, Sandbox, assert_contains};

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("work/app/tax.py", "def rate():\n    return 19\ndef greet():\n    pass\n");
    sandbox.write("work/app/old.py", "def gone():\n    pass\n");
    sandbox.write("work/app/test_tax.py", "from tax import *\ndef test_rate():\n    rate()\n");
    sandbox.run_script("git init -q .; git add .; git commit -qm one; git gc -q");
    sandbox
}

fn changed(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let found = sandbox.run(&[&["call", "get_impact", "--json"], arguments].concat()).json();
    let row =
        |it: &Value| format!("{} {}", it["change"].as_str().unwrap(), it["name"].as_str().unwrap());
    found["changed"].as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(", ")
}

#[test]
fn staged_unstaged_new_and_deleted_files_all_count() {
    let sandbox = repository();
    assert_eq!(changed(&sandbox, &[]), "");
    sandbox.run_script(
        "sed -i s/19/21/ app/tax.py; git add .; rm app/old.py; echo 'N = 1' >app/new.py",
    );
    let all = "added N, removed gone, changed rate";
    assert_eq!(changed(&sandbox, &[]), all);
    assert_eq!(changed(&sandbox, &["workspace_path=app"]), all);
    sandbox.run_script("git add .; git commit -qm two; git worktree add -q ../other");
    assert_eq!(changed(&sandbox, &[]), "");
    assert_eq!(changed(&sandbox, &["base=HEAD~1", "workspace_path=../other"]), all);
    assert_contains(
        sandbox.run(&["call", "get_impact", "base=nope"]).failure(),
        "no revision `nope`",
    );
}

#[test]
fn nothing_that_the_repository_configures_is_run() {
    let sandbox = repository();
    sandbox.run_script(
        "for key in core.fsmonitor filter.x.clean diff.x.textconv diff.external; do git config $key 'touch ran'; done
         echo '* filter=x diff=x' >.gitattributes; sed -i s/19/21/ app/tax.py",
    );
    assert_eq!(changed(&sandbox, &[]), "changed rate");
    assert!(!sandbox.path("work/ran").exists());
}

#[test]
fn a_repository_outside_the_grant_is_not_read() {
    let sandbox = repository();
    sandbox.run_script("git worktree add -q ../other");
    sandbox.configure("[plugins.crag-graph]\ngrants.workspaces = ['$TOP/other']");
    assert_contains(
        sandbox.run(&["call", "get_impact", "workspace_path=../other"]).failure(),
        "grant",
    );
}

#[test]
fn the_script_lists_dead_code() {
    let sandbox = Sandbox::new();
    sandbox
        .write("home/scripts/dead_code.js", include_str!("../../../examples/scripts/dead_code.js"));
    let source = "package main\nconst spare = 1\nfunc used() {}\nfunc loops() {\n\tloops()\n}\nfunc main() { run(used) }\n";
    sandbox.write("work/a.go", source);
    let dead = sandbox.run(&["call", "dead_code"]).json();
    assert_eq!(dead, json!(["a.go:2 variable spare", "a.go:4 function loops"]));
}

#[test]
fn the_tool_list_stays_small() {
    let listed =
        RawServer::start(&mut Sandbox::new().command(&["serve"])).request("tools/list", json!({}));
    let size =
        |it: &Value| ["name", "description", "inputSchema"].map(|key| it[key].to_string().len());
    let bytes: usize = listed["tools"].as_array().unwrap().iter().flat_map(size).sum();
    assert!(bytes < 19_000, "{bytes}");
}
