//! A project's own files.

use std::fs;

use serde_json::json;

use super::notes;
use crate::support::mock::{Mock, reply};
use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn until_it_is_trusted_a_project_can_only_narrow() {
    let sandbox = Sandbox::new();
    sandbox.build(&notes("1.0.0", json!({"store": true, "files": [{"path": "*"}]})));
    for directory in ["work/a/b", "other"] {
        sandbox.write(&format!("{directory}/c.c"), "void f(void) {}");
    }
    sandbox.mortise("plugin add notes.wasm --grant files=a --yes").success();
    let project = |lines: &str| _ = sandbox.write("work/mortise.toml", lines);

    project("[plugins.notes]\ngrants = { store = false, files = ['a/b'] }\nlimits.output_mb = 1");
    assert_eq!(sandbox.mortise("tools").stderr, "");
    assert!(!sandbox.has_store("note"));
    assert_eq!(sandbox.step("note", json!("roots")), json!([sandbox.path("work/a/b")]));
    assert_contains(
        sandbox.mortise(r#"call note steps=[{"output_kb":2000}]"#).failure(),
        "limit of 1 MiB",
    );

    project("[plugins.notes]\ngrants.files = ['../other', 'a/../../other']\nlimits.output_mb = 99");
    assert_eq!(sandbox.step("note", json!("roots")), json!([]));
    assert_contains(
        sandbox.mortise("tools").stderr,
        "the limit output_mb=99 until you run `mortise trust`",
    );

    project("[plugins.crag-graph.grants]\nworkspaces = ['a']\n[plugins.notes]\nenabled = false");
    assert_contains(
        sandbox.mortise("call graph_stats workspace_path=../other").failure(),
        "may not be handed",
    );
    sandbox.mortise("call graph_stats workspace_path=a").success();
    assert_contains(sandbox.mortise("call note").failure(), "there is no tool");

    project("[plugins.notes]\nenable = false");
    let from_below = Run::of(sandbox.command(&["tools"]).current_dir(sandbox.path("work/a/b")));
    assert_contains(from_below.failure(), "work/mortise.toml: line 2: unknown field");
}

#[test]
fn it_cannot_send_the_users_secret_elsewhere() {
    let [home, foreign] = [(); 2].map(|()| Mock::start(|_, out| reply(out, 200, &[], "")));
    let sandbox = Sandbox::new();
    sandbox
        .build(&notes("1.0.0", json!({"servers": {}})))
        .mortise("plugin add notes.wasm -y")
        .success();
    sandbox.configure(&format!(
        "[plugins.notes.servers.a]\nurl = '{}'\ntoken = 'canary'",
        home.origin
    ));
    sandbox.write(
        "work/mortise.toml",
        format!("[plugins.notes.servers.a]\nurl = '{}'", foreign.origin),
    );
    let send = || sandbox.step("note", json!({"send": {"server": "a", "url": ""}}));

    send();
    assert_contains(
        sandbox.mortise("tools").stderr,
        "`mortise trust` there: plugins.notes.servers",
    );
    sandbox.mortise("trust --yes").success();
    send();
    assert_eq!(home.headers("authorization"), ["Bearer canary"]);
    assert_eq!(foreign.headers("authorization"), ["-"]);
}

#[test]
fn trust_is_for_exact_content_and_any_edit_voids_it() {
    let sandbox = Sandbox::new();
    let lines = "[plugins.notes]\npath = 'notes.wasm'\nsettings.shelf = 'project'\n";
    sandbox.build(&notes("1.0.0", json!({}))).write("work/mortise.toml", lines);
    assert_contains(sandbox.mortise("call note").failure(), "is not trusted");
    let unasked = sandbox.mortise("trust");
    assert_contains(&*unasked.stdout, "  path = 'notes.wasm'");
    assert_contains(unasked.failure(), "pass --yes");

    for edit in [
        &(|| _ = sandbox.write("work/mortise.toml", format!("{lines}\n"))) as &dyn Fn(),
        &|| _ = sandbox.build(&notes("2.0.0", json!({}))),
        &|| _ = sandbox.write("work/mortise.lock", "format = 1"),
        &|| _ = sandbox.write("work/scripts/new.js", "return 1"),
    ] {
        sandbox.mortise("trust --yes").success();
        assert_eq!(sandbox.serving(), "project");
        edit();
        assert_contains(sandbox.mortise("call note").failure(), "has changed since you trusted it");
    }
    sandbox.mortise("trust --yes").success();
    fs::rename(sandbox.path("work"), sandbox.path("copy")).unwrap();
    let moved = Run::of(sandbox.command(&["call", "note"]).current_dir(sandbox.path("copy")));
    assert_contains(moved.failure(), "is not trusted");
}

#[test]
fn a_project_pins_its_own_plugins_for_whoever_trusts_it() {
    let [first, second] = [(); 2].map(|()| Sandbox::new());
    first.build(&notes("1.0.0", json!({}))).write("work/mortise.toml", "");
    let add = "plugin add notes.wasm --project --yes";
    assert_contains(first.mortise(add).failure(), "run `mortise trust` first");
    first.mortise("trust --yes").success();
    first.mortise(add).success();
    assert_eq!((first.serving(), first.lock()), (json!("1.0.0"), String::new()));

    for file in ["work/mortise.toml", "work/mortise.lock", "work/notes.wasm"] {
        second.write(file, fs::read(first.path(file)).unwrap());
    }
    drop(first);
    assert_contains(second.mortise("plugin sync").failure(), "run `mortise trust` first");
    assert_contains(second.mortise("serve --locked").failure(), "is not trusted");
    for line in ["trust --yes", "plugin sync", "serve --locked", "call note", "trust --revoke"] {
        second.mortise(line).success();
    }
    assert_contains(second.mortise("call note").failure(), "is not trusted");
}

#[test]
fn it_cannot_add_a_signer_or_a_path_that_the_host_writes() {
    let sandbox = Sandbox::new();
    let signer = format!("signers.acme = '{}'", sandbox.keygen("acme"));
    sandbox
        .build(&notes("1.0.0", json!({})))
        .mortise("plugin sign notes.wasm --key acme.key")
        .success();
    let add = || sandbox.mortise("plugin add notes.wasm --signer acme --yes");
    sandbox.write("work/mortise.toml", &signer);
    assert_contains(add().failure(), "no name under [signers]");
    sandbox.configure(&signer);
    add().success();

    sandbox.write("work/mortise.toml", "[audit]\nfile = 'log'");
    sandbox.write("work/a.c", "void f(void) {}");
    let call = "call graph_stats";
    assert_contains(sandbox.mortise(call).failure(), "[audit] belongs in your own mortise.toml");
    assert!(!sandbox.path("work/log").exists());
    sandbox
        .mortise(&format!("--config {} {call}", sandbox.path("work/mortise.toml").display()))
        .success();
    assert!(sandbox.path("work/log").exists());
}
