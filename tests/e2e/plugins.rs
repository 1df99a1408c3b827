//! Plugins that use other plugins: tools, grammars and config parsers.

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::fixtures::{ALL_GRANTS, component, probe_manifest, with_manifest};
use crate::support::{Era, Sandbox, assert_contains};

#[tokio::test]
async fn a_nested_call_needs_its_own_grant_and_passes_the_gateway() {
    let sandbox = Sandbox::with_probe(
        "grants = { workspaces = ['$TOP/work'], tools = ['echo', 'warm_index'] }",
    );
    let client = sandbox
        .install("echo", &component("echo"), "")
        .add_warm_probe("")
        .serve(Era::Modern, &[])
        .await;
    assert_eq!(client.step(json!("list_tools")).await, json!(["echo"]));

    let calls =
        json!([["echo", {"text": "a"}], ["echo", {"txt": "a"}], ["warm", {}], ["warm_index", {}]]);
    let values = client.step(json!({"call": calls})).await;
    assert_eq!(values[0], json!({"text": "a"}));
    assert_contains(values[1].clone(), "did you mean `text`?");
    assert_contains(values[2].clone(), r#"under [plugins.probe.grants]: tools = ["warm"]"#);
    assert_contains(values[3].clone(), "NotFound");
}

#[tokio::test]
async fn a_callee_borrows_nothing_and_cannot_call_back() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.add_warm_probe("grants.tools = ['probe']").serve(Era::Modern, &[]).await;
    let calls = json!([["warm", {"directory": "."}], ["warm", {"steps": ["roots", {"call": [["probe", {}]]}]}]]);
    let values = client.step(json!({"call": calls})).await;
    assert_contains(values[0].clone(), "warm may not be handed");
    assert_eq!(
        values[1]["results"],
        json!([[], ["Failed: plugins may not call in a circle: probe -> warm -> probe"]])
    );
}

#[tokio::test]
async fn nested_calls_share_a_deadline_and_a_budget() {
    let sandbox = Sandbox::with_probe(&format!("{ALL_GRANTS}limits.seconds = 1"));
    let client = sandbox.add_warm_probe("limits.seconds = 3600").serve(Era::Modern, &[]).await;
    let spin = json!({"steps": [{"call": [["warm", {"steps": ["spin"]}]]}]});
    assert_contains(client.error("probe", spin).await, "probe was stopped at its time limit");

    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.install("echo", &component("echo"), "").serve(Era::Modern, &[]).await;
    let values = client.step(json!({"call": vec![json!(["echo", {"text": "a"}]); 1001]})).await;
    assert_eq!(values[999], json!({"text": "a"}));
    assert_contains(values[1000].clone(), "at most 1000 others");
}

#[tokio::test]
async fn in_a_batch_a_bad_file_fails_alone() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.install("grammar", &component("grammar"), "limits.seconds = 10");
    for content in ["trap", "stall", "other", "skip"] {
        sandbox.write(&format!("work/{content}.fix"), content);
    }
    fs::File::create(sandbox.path("work/huge.fix")).unwrap().set_len(33 << 20).unwrap();
    let bad = [
        ("trap.fix", "the grammar was told to trap"),
        ("stall.fix", "time limit of 10 s"),
        ("other.fix", "Invalid: no grammar takes other.fix"),
        ("skip.fix", "Invalid: generated"),
        ("huge.fix", "limit of 32 MiB"),
        ("missing.fix", "NotFound"),
        ("../a.fix", "Denied"),
    ];
    // More than the read-ahead holds.
    let good: Map<_, _> =
        (0..80).map(|index| (format!("{index}.fix"), json!(800_000 + index))).collect();
    for (path, size) in &good {
        sandbox.write(&format!("work/{path}"), "x".repeat(size.as_u64().unwrap() as usize));
    }

    let paths: Vec<_> =
        bad.iter().map(|(path, _)| *path).chain(good.keys().map(String::as_str)).collect();
    let client = sandbox.serve(Era::Modern, &[]).await;
    let mut outcomes = client.step(json!({"batch": paths})).await.as_object().unwrap().clone();
    for (path, message) in bad {
        assert_contains(outcomes.remove(path).unwrap(), message);
    }
    assert_eq!(outcomes, good);
    assert_eq!(client.step(json!({"batch": []})).await, json!({}));
}

#[tokio::test]
async fn a_file_goes_to_the_parser_that_takes_it() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox
        .install("grammar", &component("grammar"), "")
        .serve(Era::Modern, &["--only", "probe"])
        .await;
    assert_eq!(client.step(json!("grammars")).await[0], "fixture");
    assert_eq!(client.step(json!({"parse_source": ["a.fix", ""]})).await, "fixture");
    assert_eq!(client.step(json!({"parse_source": ["a.c", "int a;"]})).await, "c");

    let format = async |name, content| client.step(json!({"parse_config": [name, content]})).await;
    assert_eq!(format(".config", "CONFIG_A=y\n").await, "kconfig");
    assert_eq!(format("settings.txt", r#"{"A": "y"}"#).await, "json");
    assert_contains(format("a.json", "{\n\"A\": }").await, "Invalid: a.json: line 2:");
    assert_contains(
        format("notes.txt", "Dear reader, hello.").await,
        "none of the known config formats",
    );
}

#[tokio::test]
async fn a_file_whose_failure_may_pass_has_no_stamp() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.install("grammar", &component("grammar"), "limits.seconds = 10");
    let stamps = json!({"fine.fix": true, "trap.fix": true, "skip.fix": true, "stall.fix": false});
    let paths: Vec<_> = stamps.as_object().unwrap().keys().collect();
    for path in &paths {
        sandbox.write(&format!("work/{path}"), path.trim_end_matches(".fix"));
    }
    let client = sandbox.serve(Era::Modern, &[]).await;
    assert_eq!(client.step(json!({"batch_stamps": paths})).await, stamps);

    let manifest = serde_json::from_str(include_str!("../fixtures/grammar/manifest.json")).unwrap();
    sandbox.write("home/grammar.wasm", with_manifest(component("probe"), &manifest));
    let client = sandbox.serve(Era::Modern, &[]).await;
    let results =
        client.steps(json!([{"batch": ["fine.fix"]}, {"batch_stamps": ["fine.fix"]}])).await;
    assert_contains(results[0].clone(), "cannot load grammar");
    assert_eq!(results[1], json!({"fine.fix": false}));
}

#[test]
fn a_grammars_digest_changes_with_its_limits() {
    let digest = |limits: &str| {
        let sandbox = Sandbox::with_probe(ALL_GRANTS);
        sandbox.install("grammar", &component("grammar"), limits);
        sandbox.run(&["call", "probe", "steps=grammar_digests"]).json()["results"][0]["fixture"]
            .take()
    };
    let default = digest("");
    assert_eq!(digest("limits.seconds = 10"), default);
    assert_ne!(digest("limits.seconds = 11"), default);
    assert_ne!(digest("limits.memory_mb = 600"), default);
}

#[tokio::test]
async fn a_nested_call_reaches_no_disabled_tool_and_counts_against_the_rate() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let mut manifest = probe_manifest("rare");
    manifest["tools"][0]["calls_per_minute"] = 1.into();
    sandbox.install("rare", &with_manifest(component("probe"), &manifest), "");
    sandbox.install("echo", &component("echo"), "enabled = false");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let nested = async |tool: &str, arguments: Value| {
        client.step(json!({"call": [[tool, arguments]]})).await[0].take()
    };

    assert_contains(nested("echo", json!({"text": "a"})).await, "NotFound");
    // This compiles the plugin before its minute starts.
    client.text("rare_view", json!({})).await;
    assert_eq!(nested("rare", json!({})).await["results"], json!([]));
    let refusal = "the limit on calls of rare is 1 a minute";
    assert_contains(nested("rare", json!({})).await, refusal);
    assert_contains(client.error("rare", json!({})).await, refusal);
}
