//! `mortise.toml`, manifests, settings and the compile cache.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::fixtures::{component, probe_manifest, with_manifest};
use crate::support::{Era, Run, Sandbox, assert_contains};

#[test]
fn a_mistake_in_the_configuration_names_its_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write("work/other.toml", "\u{feff}[serve]\r\n\r\nstructure = true\r\n");
    assert_contains(
        sandbox.run(&["--config", "other.toml", "tools"]).failure(),
        "other.toml: line 3: unknown field",
    );
    assert_contains(sandbox.run(&["--config", "none.toml", "tools"]).failure(), "cannot read");
}

#[test]
fn a_broken_plugin_never_stops_the_others() {
    let altered = |pointer: &str, value: Value| {
        let mut manifest = probe_manifest("other");
        *manifest.pointer_mut(pointer).unwrap() = value;
        with_manifest(component("probe"), &manifest)
    };
    let property = "/tools/0/input_schema/properties/word";
    for (bytes, lines, message) in [
        (b"\x7fELF native code".to_vec(), "", "not a WebAssembly component"),
        (component("echo")[..5000].to_vec(), "", "damaged"),
        (component("probe"), "", "must have one custom section named mortise:manifest"),
        (altered("/contract", json!("2.0.0")), "", "needs contract 2.0.0"),
        (altered("/tools/0/name", json!("echo")), "", "has the name of one of echo"),
        (altered("/tools/0/name", json!("a.b")), "", "a-z, 0-9 and _"),
        (altered("/tools/0/description", json!("a\u{1b}[2J")), "", "control or invisible"),
        (altered(property, json!({"type": "string", "$ref": "a.json"})), "", "$ref is not allowed"),
        (altered(property, json!(true)), "", "not true or false"),
        (
            altered("/capabilities/workspace_folder", json!("../up")),
            "",
            "a hidden folder of its own",
        ),
        (altered("/name", json!("other")), "settings.siz = 2", "did you mean `size`?"),
        (altered("/name", json!("other")), "settings.size = 'big'", "must be a whole number"),
        (altered("/name", json!("other")), "limits.memory_mb = 0", "from 1 to 4096"),
        (
            altered("/name", json!("other")),
            "limits.seconds = 0",
            "`seconds` under [plugins.other.limits] in /",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.install("echo", &component("echo"), "").install("other", &bytes, lines);
        let run = sandbox.run(&["call", "echo", "text=a"]);
        assert_contains(&*run.stderr, "plugin other is left out");
        assert_contains(&*run.stderr, message);
        assert_eq!(run.json(), json!({"text": "a"}));
    }
}

#[test]
fn a_component_of_another_world_fails_when_it_is_called() {
    let sandbox = Sandbox::new();
    sandbox.install("probe", &with_manifest(component("grammar"), &probe_manifest("probe")), "");
    assert_contains(sandbox.run(&["call", "probe"]).failure(), "cannot load probe");
}

#[test]
fn a_bundled_plugin_gets_what_it_asks_for_until_it_is_narrowed() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a.c", "void f(void) {}");
    sandbox.write("other/b.c", "void g(void) {}");
    let stats =
        |path| sandbox.run(&["call", "graph_stats", "--json", &format!("workspace_path={path}")]);
    assert_eq!(stats("../other").json()["functions"], 1);

    sandbox.configure("[plugins.crag-graph.grants]\nworkspaces = ['../work']");
    assert_contains(stats("../other").failure(), "under [plugins.crag-graph.grants]: workspaces");
    assert_eq!(stats(".").json()["functions"], 1);
}

#[test]
fn an_added_manifest_can_lower_its_limits_and_only_the_operator_can_raise_them() {
    let reply_of_17_mb = |asked: u64, lines: &str| {
        let mut manifest = probe_manifest("probe");
        manifest["limits"] = json!({"output_mb": asked});
        Sandbox::new()
            .install("probe", &with_manifest(component("probe"), &manifest), lines)
            .run(&["call", "probe", "--json", r#"steps=[{"output_kb":17408}]"#])
    };
    assert_contains(reply_of_17_mb(1, "").failure(), "output limit of 1 MiB");
    assert_contains(reply_of_17_mb(64, "").failure(), "output limit of 16 MiB");
    assert!(reply_of_17_mb(1, "limits.output_mb = 64").success().len() > 17 << 20);
}

#[test]
fn a_disabled_plugin_is_not_offered() {
    assert_contains(
        Sandbox::with_probe("enabled = false").run(&["call", "probe"]).failure(),
        "there is no tool",
    );
}

#[test]
fn a_setting_comes_from_a_granted_variable_or_the_file_or_the_default() {
    let read = |lines: &str| {
        let steps = r#"steps=[{"setting":"size"},{"setting":"token"},{"setting":"undeclared"}]"#;
        Run::of(
            Sandbox::with_probe(lines).command(&["call", "probe", steps]).env("PROBE_SIZE", "3"),
        )
    };
    let ungranted = read("");
    assert_contains(&*ungranted.stderr, r#"under [plugins.probe.grants]: env = ["PROBE_SIZE"]"#);
    assert_eq!(ungranted.json()["results"], json!([1, null, null]));
    assert_eq!(
        read("settings = { size = 2, token = 'canary' }").json()["results"],
        json!([2, null, null])
    );
    assert_eq!(read("settings.size = 2\ngrants.env = ['PROBE_SIZE']").json()["results"][0], 3);
}

#[test]
fn the_compile_cache_is_private_reused_and_mended() {
    let sandbox = Sandbox::with_empty_cache();
    sandbox.install("echo", &component("echo"), "");
    let cache = sandbox.path("home/cache/compiled");
    let call_and_find = || {
        assert_eq!(sandbox.run(&["call", "echo", "text=a"]).json(), json!({"text": "a"}));
        let mut paths = fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path());
        let path = paths.find(|path| path.extension().unwrap() == "cwasm").unwrap();
        (fs::metadata(&path).unwrap().modified().unwrap(), path)
    };
    let first = call_and_find();
    assert_eq!(fs::metadata(&cache).unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(call_and_find(), first);

    let mut damaged = fs::read(&first.1).unwrap();
    let middle = damaged.len() / 2;
    damaged[middle] ^= 1;
    fs::write(&first.1, &damaged).unwrap();
    fs::hard_link(&first.1, sandbox.path("mapped")).unwrap();
    assert!(fs::read(call_and_find().1).unwrap() != damaged);
    assert!(fs::read(sandbox.path("mapped")).unwrap() == damaged, "it was rewritten in place");

    fs::set_permissions(&cache, fs::Permissions::from_mode(0o777)).unwrap();
    call_and_find();
    assert_eq!(fs::metadata(&cache).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn an_unusable_cache_costs_only_time() {
    let sandbox = Sandbox::with_empty_cache();
    sandbox.write("home/cache", "a file");
    let run = sandbox.install("echo", &component("echo"), "").run(&["call", "echo", "text=a"]);
    assert_contains(&*run.stderr, "cannot keep compiled plugins");
    assert_eq!(run.json(), json!({"text": "a"}));
}

#[tokio::test]
async fn the_code_that_runs_is_the_code_that_was_listed() {
    let sandbox = Sandbox::with_empty_cache();
    let client = sandbox.install("echo", &component("echo"), "").serve(Era::Modern, &[]).await;
    sandbox.write("home/echo.wasm", component("probe"));
    assert_contains(
        client.error("echo", json!({"text": "a"})).await,
        "has changed since mortise started",
    );
}

#[test]
fn a_schema_cannot_be_too_deep_or_too_wide_or_need_backtracking() {
    let call = |properties: Value| {
        let mut manifest = probe_manifest("probe");
        manifest["tools"][0]["input_schema"] = json!({"type": "object", "properties": properties});
        Sandbox::new()
            .install("probe", &with_manifest(component("probe"), &manifest), "")
            .run(&["call", "probe"])
    };
    let leaf = || json!({"type": "string"});
    let deep = |depth: usize| json!({"a": (1..depth).fold(leaf(), |it, _| json!({"type": "array", "items": it}))});
    let wide =
        |parts: usize| (1..parts).map(|number| (format!("a{number}"), leaf())).collect::<Value>();
    let pattern = |pattern: &str| json!({"a": {"type": "string", "pattern": pattern}});
    for (allowed, forbidden, message) in [
        (deep(16), deep(17), "nests deeper than 16"),
        (wide(2000), wide(2001), "more than 2000 parts"),
        (pattern("(a+)b"), pattern("(?=a+)b"), "schema is invalid"),
    ] {
        call(allowed).success();
        assert_contains(call(forbidden).failure(), message);
    }
}
