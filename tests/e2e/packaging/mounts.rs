//! One plugin twice, and another version in a bundled one's place.

use serde_json::json;

use super::notes;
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
    let built = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("components");
    std::fs::copy(
        built.join("wasm32-wasip2/plugin/crag_graph.wasm"),
        sandbox.path("work/graph.wasm"),
    )
    .unwrap();
    let row = || {
        let mut listed = sandbox.mortise("plugin list --json").json();
        let rows = listed["plugins"].as_array_mut().unwrap();
        rows.iter_mut().find(|row| row["name"] == "crag-graph").unwrap().take()
    };
    let shown = sandbox.mortise("plugin add graph.wasm --replace --yes").success();
    assert_contains(&*shown, "read what a call names below /\n");
    assert_contains(&*shown, "read any file that its `workspaces` grant covers");
    assert_contains(shown, "use 2048 MiB of memory");
    assert_eq!(row()["source"], json!(sandbox.path("work/graph.wasm")));
    assert_eq!(sandbox.mortise("call graph_stats --json").json()["functions"], 1);

    sandbox.mortise("plugin remove crag-graph").success();
    assert_eq!(row()["source"], "bundled");
    assert_contains(sandbox.mortise("plugin remove crag-graph").failure(), "enabled = false");
}
