//! `referenced_files`: reading paths that no argument names.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::fixtures::{component, probe_manifest, with_manifest};
use crate::support::web::WebServer;
use crate::support::{Sandbox, assert_contains};

const GRANTS: &str = "grants = { referenced_files = true, workspaces = ['$TOP/work', '$TOP/sdk'], \
                      jobs = true, store = true, parsers = true }";

/// `sdk/` is outside the workspace, and `secret/` is outside the grant too.
fn sandbox(grants: &str) -> Sandbox {
    let (sandbox, mut manifest) = (Sandbox::new(), probe_manifest("probe"));
    manifest["capabilities"]["referenced_files"] = true.into();
    sandbox.install("probe", &with_manifest(component("probe"), &manifest), grants);
    sandbox.write("sdk/include/a.h", "fine");
    sandbox.write("secret/a.h", "canary");
    sandbox
}

#[track_caller]
fn step(sandbox: &Sandbox, root: impl AsRef<Path>, step: Value) -> Value {
    let steps = format!("steps={}", json!([{"root": sandbox.path("").join(root)}, step]));
    sandbox.run(&["call", "probe", "--json", &steps]).json()["results"][1].take()
}

#[track_caller]
fn read(sandbox: &Sandbox, root: &str) -> Value {
    step(sandbox, root, json!({"read": ""}))
}

#[test]
fn a_file_or_a_directory_within_the_grant_is_a_root_for_reading_only() {
    let sandbox = sandbox(GRANTS);
    assert_eq!(read(&sandbox, "sdk/include/a.h"), "fine");
    assert_eq!(read(&sandbox, "work/../sdk/./include/a.h"), "fine");
    assert_eq!(step(&sandbox, "sdk/include/a.h", json!({"stat": ""}))["size"], 4);
    let in_sdk = |what| step(&sandbox, "sdk", what);
    assert_eq!(in_sdk(json!({"read": "include/a.h"})), "fine");
    assert_eq!(in_sdk(json!({"list": "include"})), json!(["include/a.h"]));
    assert_eq!(in_sdk(json!({"walk": [[""], []]}))["files"], json!(["include/a.h"]));
    assert_eq!(in_sdk(json!("roots")), json!([]));
    for refused in [
        json!({"read": "../secret/a.h"}),
        json!({"write": ["b.h", ""]}),
        json!({"remove": "include/a.h"}),
    ] {
        assert_contains(in_sdk(refused), "Denied");
    }
    for indexing in [
        json!({"changes": null}),
        json!({"open": ["workspace", "a"]}),
        json!({"batch": ["include/a.h"]}),
    ] {
        assert!(!in_sdk(indexing.clone()).to_string().contains("Denied"), "{indexing}");
        assert_contains(step(&sandbox, "secret", indexing), "Denied");
    }
    assert_eq!(sandbox.path("sdk").read_dir().unwrap().count(), 1, "the store is in the cache");

    let job = json!([{"root": sandbox.path("sdk/include/a.h")}, {"read": ""},
                     {"root": sandbox.path("secret/a.h")}, {"read": ""}]);
    let steps = format!("steps={}", json!([{"job": job}]));
    let results = sandbox.run(&["call", "probe", "--json", "directory=.", &steps]).success();
    assert!(results.contains("fine") && results.contains("Denied"), "{results}");
}

#[test]
fn the_real_path_decides_and_a_denial_does_not_tell_what_exists() {
    let sandbox = sandbox(GRANTS);
    for (link, target) in [
        ("work/in", "sdk/include"),
        ("secret/in", "sdk/include"),
        ("work/out", "secret"),
        ("work/dangling-in.h", "sdk/none.h"),
        ("work/dangling-out.h", "secret/none.h"),
        ("work/loop.h", "work/loop.h"),
    ] {
        symlink(sandbox.path(target), sandbox.path(link)).unwrap();
    }
    for root in ["work/in/a.h", "secret/in/a.h", "secret/../sdk/include/a.h", "none/../work/in/a.h"]
    {
        assert_eq!(read(&sandbox, root), "fine", "{root}");
    }
    for root in ["sdk/none.h", "sdk/none/a.h", "sdk/include/a.h/b.h", "work/dangling-in.h"] {
        assert_contains(read(&sandbox, root), "NotFound");
    }
    assert_contains(read(&sandbox, "work/loop.h"), "Failed");
    for root in [
        "secret/a.h",
        "secret/none.h",
        "sdk-other/a.h",
        "sdk/../secret/a.h",
        "sdk/none/../../secret/a.h",
        "work/out/a.h",
        "work/out/none.h",
        "work/dangling-out.h",
    ] {
        let denial = format!("Denied: probe may not read {}\n", sandbox.path(root).display());
        assert_contains(read(&sandbox, root), &denial);
    }
}

#[test]
fn private_files_stay_closed_and_special_files_are_not_read() {
    let sandbox = sandbox("grants = { referenced_files = true, workspaces = ['$TOP'] }");
    assert_eq!(read(&sandbox, "secret/a.h"), "canary");
    symlink(sandbox.path("home/mortise.toml"), sandbox.path("work/link.h")).unwrap();
    for root in ["home/mortise.toml", "home/none", "work/link.h"] {
        assert_contains(read(&sandbox, root), "is private to mortise");
    }
    for path in ["home/mortise.toml", "home/none"] {
        for what in ["read", "stat", "list"] {
            assert_contains(step(&sandbox, "", json!({what: path})), "is private to mortise");
        }
    }

    assert!(Command::new("mkfifo").arg(sandbox.path("sdk/fifo.h")).status().unwrap().success());
    assert_contains(read(&sandbox, "sdk/fifo.h"), "is not a regular file");
    assert_contains(step(&sandbox, "sdk", json!({"read": "fifo.h"})), "is not a regular file");
    assert_contains(step(&sandbox, "sdk/fifo.h", json!({"list": ""})), "not a directory");
}

#[test]
fn it_needs_the_request_and_both_grants() {
    let unswitched = sandbox("grants.workspaces = ['$TOP/sdk']");
    assert_contains(read(&unswitched, "sdk/include/a.h"), "grants]: referenced_files = true");
    let nowhere = sandbox("grants.referenced_files = true");
    assert_contains(read(&nowhere, "sdk/include/a.h"), "grants]: workspaces = ");
    let unasked = Sandbox::with_probe(GRANTS);
    unasked.write("sdk/include/a.h", "fine");
    assert_contains(read(&unasked, "sdk/include/a.h"), "Denied");
}

#[test]
fn over_http_nothing_outside_the_workspaces_is_read() {
    let sandbox = sandbox(GRANTS);
    let server = WebServer::start(&mut sandbox.command(&["serve", "--http", "0", "--no-auth"]));
    let read = |root: &str| {
        let steps = json!({"steps": [{"root": sandbox.path(root)}, {"read": ""}]});
        server.client("").call("probe", steps).result()["structuredContent"]["results"][1].take()
    };
    assert_eq!(read("sdk/include/a.h"), "fine");
    assert_contains(read("secret/a.h"), "Denied");
}

#[test]
fn a_store_is_inherited_and_files_are_compared_only_within_the_grant() {
    for (other, is_granted) in [("sdk/tree", true), ("secret/tree", false)] {
        let sandbox = sandbox(&GRANTS.replace("sdk'", "sdk', '$TOP/secret'"));
        sandbox
            .run_script("echo 1 >same; echo 1 >edited; git init -q .; git add .; git commit -qm x");
        sandbox.run_script(&format!("git worktree add -q ../{other}; echo 2 >edited"));
        let run = |root: &str, steps: Value| {
            let arguments =
                [format!("directory={}", sandbox.path(root).display()), format!("steps={steps}")];
            sandbox.run(&["call", "probe", "--json", &arguments[0], &arguments[1]]).json()["results"].take()
        };
        let open = json!({"open": ["workspace", "a"]});
        let stamp = run(
            other,
            json!([open, {"commit": [[["k", "theirs"]], []]}, {"stat": "same"}]),
        )[2]["stamp"]
            .take();

        let (config, other) = (sandbox.path("home/mortise.toml"), sandbox.path(other));
        let wide = std::fs::read_to_string(&config).unwrap();
        std::fs::write(config, wide.replace("/secret'", "/sdk'")).unwrap();
        let compare = json!({"equal_stamps": [other, ["same", "edited", "absent", "../a.h"]]});
        let found =
            run("work", json!([{"inherit": "a"}, open, {"get": "k"}, compare, {"inherit": "b"}]));
        if is_granted {
            assert_eq!(found, json!([other, null, "theirs", [stamp, 0, 0, 0], null]));
        } else {
            assert_eq!((&found[0], &found[2]), (&Value::Null, &Value::Null));
            assert_contains(found[3].clone(), "Denied");
        }
    }
}

#[test]
fn a_walk_gives_no_entries_while_its_digest_holds() {
    let sandbox = sandbox(GRANTS);
    let walk = |root, known: &Value| step(&sandbox, root, json!({"walk_if_changed": known}));
    let mut last = walk("sdk", &Value::Null);
    assert_eq!(last["files"], json!(["include/a.h"]));
    for change in ["echo same >include/a.h", "touch b", "mv b c", "ln -s nothing d", "rm c"] {
        assert_eq!(walk("sdk", &last["digest"]), json!({"digest": last["digest"], "files": []}));
        sandbox.run_script(&format!("cd ../sdk; {change}"));
        let next = walk("sdk", &last["digest"]);
        assert!(next["digest"] != last["digest"] && next["files"] != json!([]), "{change}");
        last = next;
    }
    assert_contains(walk("secret", &Value::Null), "Denied");
}
