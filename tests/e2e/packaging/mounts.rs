//! One plugin twice, and another version in a bundled one's place.

use serde_json::json;

use super::notes;
use crate::support::fixtures::{another_build, bundled};
use crate::support::web::WebServer;
use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn a_second_mount_has_its_own_settings_limits_and_store() {
    let sandbox = Sandbox::new();
    let mut manifest = notes("1.0.0", json!({"store": true}));
    manifest["settings"][0]["env"] = json!(["SHELF"]);
    sandbox.build(&manifest).mortise("plugin add notes.wasm --prefix home --yes").success();
    sandbox
        .configure("[plugins.work]\nfrom = 'notes'\nsettings.shelf = 'desk'\nlimits.output_mb = 1");
    assert_contains(sandbox.mortise("tools").stderr, "give it a prefix");
    sandbox.configure("prefix = 'work_'");

    let call = |tool: &str, steps: serde_json::Value| {
        Run::of(
            sandbox
                .command(&["call", tool, "--json", &format!("steps={steps}")])
                .env("SHELF", "attic"),
        )
    };
    let open = json!({"open": ["user", "a"]});
    call("home_note", json!([open, {"commit": [[["key", "kept"]], []]}])).success();
    for (tool, expected) in
        [("home_note", json!(["kept", "attic"])), ("work_note", json!([null, "desk"]))]
    {
        let results = call(tool, json!([open, {"get": "key"}, {"setting": "shelf"}])).json();
        assert_eq!(json!(results["results"].as_array().unwrap()[1..]), expected);
    }
    call("home_note", json!([{"output_kb": 2000}])).success();
    assert_contains(call("work_note", json!([{"output_kb": 2000}])).failure(), "limit of 1 MiB");
    sandbox.mortise("serve --locked").success();
}

#[test]
fn a_bundled_plugin_can_be_mounted_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a.c", "void f(void) {}");
    sandbox.write("lib/b.c", "void g(void) {} void h(void) {}");
    sandbox.configure(
        "[plugins.lib]\nfrom = 'crag-graph'\nprefix = 'lib'\nsettings.workspace = '../lib'",
    );
    assert_eq!(sandbox.mortise("call graph_stats --json").json()["functions"], 1);
    assert_eq!(sandbox.mortise("call lib_graph_stats --json").json()["functions"], 2);
}

#[test]
fn a_bundled_plugin_can_be_pinned_to_another_version_and_back() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a.c", "void f(void) {}");
    sandbox.write("work/graph.wasm", another_build(bundled("crag_graph")));
    let row = || {
        let mut listed = sandbox.mortise("plugin list --json").json();
        let rows = listed["plugins"].as_array_mut().unwrap();
        rows.iter_mut().find(|row| row["name"] == "crag-graph").unwrap().take()
    };
    let shown = sandbox.mortise("plugin add graph.wasm --replace --yes").success();
    assert_contains(&*shown, "On stdio it may read whatever a call names");
    assert_contains(&*shown, "read and index any file that its `workspaces` grant covers");
    assert_contains(shown, "use 2048 MiB of memory");
    assert_eq!(row()["source"], json!(sandbox.path("work/graph.wasm")));
    assert_eq!(sandbox.mortise("call graph_stats --json").json()["functions"], 1);

    let over_http = || {
        let server = WebServer::start(&mut sandbox.command(&["serve", "--http", "0", "--no-auth"]));
        server.client("").call("graph_stats", json!({"workspace_path": sandbox.path("work")})).body
    };
    assert_contains(over_http(), "may not be handed");
    // As the release before wrote it.
    sandbox.edit_lock(
        "[plugins.crag-graph.grants]\n",
        "[plugins.crag-graph.grants]\nworkspaces = ['/']\n",
    );
    assert_contains(over_http(), "may not be handed");
    sandbox.mortise("plugin update crag-graph --grant workspaces=/ --yes").success();
    assert_contains(over_http(), "1 function");

    sandbox.mortise("plugin remove crag-graph").success();
    assert_eq!(row()["source"], "bundled");
    assert_contains(sandbox.mortise("plugin remove crag-graph").failure(), "enabled = false");
}

#[test]
fn in_a_bundled_plugins_place_only_a_grant_gives_more() {
    let sandbox = Sandbox::new();
    let asks = json!({"workspaces": true, "store": true, "http": ["https://a.example"]});
    sandbox.build(&notes("1.0.0", asks));
    let add = "plugin add notes.wasm --as crag-graph --replace --yes";
    assert_contains(sandbox.mortise(add).success(), "--grant http=https://a.example");
    assert!(sandbox.has_store("note") && !sandbox.lock().contains("a.example"));
    let status = sandbox.mortise("status --json").json().to_string();
    assert!(!status.contains("names below"), "{status}");
    sandbox.mortise(&format!("{add} --grant http=https://a.example")).success();
    assert_contains(sandbox.lock(), "a.example");
}

#[test]
fn a_grant_with_a_variable_is_refused_and_a_stored_one_is_listed() {
    let sandbox = Sandbox::new();
    sandbox.build(&notes("1.0.0", json!({"workspaces": true})));
    let add = |path: &str| {
        sandbox.mortise(&format!("plugin add notes.wasm --yes --grant workspaces={path}"))
    };
    for path in ["$HOME/src", "${HOME}", "/home/$USER", "%USERPROFILE%/src"] {
        assert_contains(add(path).failure(), "holds a variable");
    }
    add("~/src").success();
    sandbox.edit_lock("~/src", "$HOME/src");
    assert_contains(sandbox.mortise("status").success(), "$HOME/src holds a variable");
}

#[test]
fn a_section_that_nearly_names_a_plugin_is_an_error_and_any_other_a_warning() {
    for file in ["home/mortise.toml", "work/mortise.toml"] {
        let sandbox = Sandbox::new();
        let path = sandbox.write(file, "[plugins.histroy]\nenabled = false");
        let message = format!(
            "[plugins.histroy] in {} names no plugin; did you mean `history`?",
            path.display()
        );
        assert_contains(sandbox.mortise("tools").failure(), &message);
        assert_contains(sandbox.mortise("serve").failure(), &message);
        assert_contains(sandbox.mortise("status").success(), &message);

        sandbox.write(file, "[plugins.weather]\nenabled = false");
        let run = sandbox.mortise("tools");
        assert_contains(&*run.stderr, "[plugins.weather]");
        run.success();
        assert_contains(sandbox.mortise("status").success(), "[plugins.weather]");
    }
}
