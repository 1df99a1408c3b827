//! Pinning a bundled plugin's own file.

use serde_json::json;

use crate::support::fixtures::{another_build, bundled};
use crate::support::{Era, Sandbox, assert_contains};

async fn listed(sandbox: &Sandbox, role: &str) -> String {
    sandbox.serve(Era::Modern, &["--role", role, "--tools", "direct"]).await.names().await
}

#[tokio::test]
async fn it_keeps_its_roles_and_grants_and_so_does_another_release_that_is_vouched_for() {
    let sandbox = Sandbox::new();
    let line = json!({"type": "user", "uuid": "1", "timestamp": "2026-03-01T10:00:00Z", "message": {"content": "apples"}});
    sandbox.write(".claude/projects/a/one.jsonl", format!("{line}\n"));
    let before = [listed(&sandbox, "readonly").await, listed(&sandbox, "developer").await];
    assert_contains(&*before[0], "search_history");
    let is_unchanged = async || {
        assert_eq!(
            [listed(&sandbox, "readonly").await, listed(&sandbox, "developer").await],
            before
        );
        let client = sandbox.serve(Era::Modern, &["--locked"]).await;
        assert_contains(client.text("list_sessions", json!({})).await, "apples");
    };

    sandbox.write("work/history.wasm", bundled("history"));
    assert_contains(
        sandbox.mortise("plugin add history.wasm --replace -y").success(),
        "as a bundled plugin",
    );
    assert_contains(sandbox.lock(), "format = 2");
    is_unchanged().await;

    sandbox.write("work/history.wasm", another_build(bundled("history")));
    assert_contains(sandbox.mortise("plugin update history -y").failure(), "pass --as-bundled");
    sandbox.mortise("plugin update history --as-bundled -y").success();
    is_unchanged().await;
    assert_contains(sandbox.mortise("plugin outdated").success(), "this mortise has another build");

    sandbox.mortise("plugin remove history").success();
    assert_contains(
        sandbox.mortise("plugin add history.wasm --replace -y").success(),
        "--as-bundled keeps",
    );
    assert_contains(sandbox.lock(), "format = 1");
    assert!(!listed(&sandbox, "readonly").await.contains("search_history"));
    assert_contains(
        sandbox.mortise("plugin add history.wasm --as other --as-bundled -y").failure(),
        "its own name",
    );
}
