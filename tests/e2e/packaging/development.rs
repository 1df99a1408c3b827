//! `call --dev`, and manifests that are out of date.

use serde_json::{Value, json};

use super::notes;
use crate::support::fixtures::{component, with_manifest};
use crate::support::{Era, Sandbox, assert_contains};

#[tokio::test]
async fn a_build_is_asked_about_once_and_again_when_it_wants_more() {
    let sandbox = Sandbox::new();
    let call = |flags: &str| {
        sandbox.mortise(&format!(r#"call --dev notes.wasm note --json steps=[{{"open":["user","a"]}},{{"setting":"shelf"}}]{flags}"#))
    };
    sandbox.build(&notes("1.0.0", json!({"store": true, "workspaces": true})));
    let refused = call("").failure();
    assert_contains(
        &*refused,
        "notes asks to:\n  keep data of its own\n  read what a call names below /\n",
    );
    assert_contains(refused, "pass --yes");
    assert!(!call(" --yes").success().contains("Denied"));

    sandbox.build(&notes("1.0.1", json!({"store": true})));
    let again = call("");
    assert_eq!((&*again.stderr.clone(), again.json()["results"][1].take()), ("", json!("1.0.1")));
    let client = sandbox.serve(Era::Modern, &["--dev", "notes.wasm"]).await;
    assert!(
        !client.text("note", json!({"steps": [{"open": ["user", "a"]}]})).await.contains("Denied")
    );
    assert_eq!(sandbox.lock(), "");

    sandbox.build(&notes("1.0.2", json!({"store": true, "jobs": true})));
    assert_contains(call("").failure(), "notes asks to:\n  run background jobs\nerror");

    // The consent belongs to the path, and not to the name.
    sandbox.write(
        "work/other.wasm",
        with_manifest(component("probe"), &notes("1.0.0", json!({"store": true}))),
    );
    assert_contains(sandbox.mortise("call --dev other.wasm note").failure(), "pass --yes");
}

#[test]
fn a_manifest_with_a_renamed_tool_is_not_packed_run_or_pinned() {
    let sandbox = Sandbox::new();
    let mut manifest: Value =
        serde_json::from_str(include_str!("../../fixtures/echo/manifest.json")).unwrap();
    manifest["tools"][0]["name"] = json!("repeat");
    sandbox.write("work/manifest.json", manifest.to_string());
    sandbox.write("work/echo.wasm", component("echo"));
    sandbox.write("work/stale.wasm", with_manifest(component("echo"), &manifest));
    for line in
        ["plugin pack echo.wasm", "call --dev stale.wasm repeat", "plugin add stale.wasm -y"]
    {
        assert_contains(
            sandbox.mortise(line).failure(),
            "the manifest has `repeat`, which the code lacks, and the code has `echo`, which",
        );
    }
    assert_eq!(sandbox.lock(), "");
    assert_eq!(sandbox.mortise("call --dev echo.wasm echo text=a").json(), json!({"text": "a"}));
}
