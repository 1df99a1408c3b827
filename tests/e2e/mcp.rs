//! The protocol, in both eras.

use rmcp::ServiceError;
use serde_json::{Value, json};

use crate::support::fixtures::{ALL_GRANTS, component};
use crate::support::{Client, Era, RawServer, Sandbox, assert_contains};

async fn listed(client: &Client, name: &str) -> Value {
    let tools = client.service.list_all_tools().await.unwrap();
    json!(tools.iter().find(|tool| tool.name == name))
}

#[tokio::test]
async fn each_era_lists_tools_without_compiling() {
    for (era, is_modern) in Era::BOTH.into_iter().zip([false, true]) {
        let sandbox = Sandbox::with_probe("");
        std::fs::remove_file(sandbox.path("home/cache/compiled")).unwrap();
        let client = sandbox.serve(era, &[]).await;
        let info = json!(*client.service.peer_info().unwrap());
        assert_eq!(info["protocolVersion"] == "2026-07-28", is_modern, "{info}");
        assert_contains(info["instructions"].clone(), "Probe with care.");

        let probe = listed(&client, "probe").await;
        let hints = json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": false, "openWorldHint": true});
        assert_eq!(probe["annotations"], hints);
        assert_eq!(probe["inputSchema"]["properties"]["file"], json!({"type": "string"}));
        assert!(probe["outputSchema"].is_object());
        assert!(listed(&client, "probe_index").await.is_null());
        assert!(!sandbox.path("home/cache/compiled").exists());
    }
}

#[tokio::test]
async fn each_era_tells_a_tool_error_from_a_protocol_error() {
    let sandbox = Sandbox::new();
    sandbox.install("echo", &component("echo"), "");
    for era in Era::BOTH {
        let client = sandbox.serve(era, &[]).await;
        assert_eq!(client.value("echo", json!({"text": "é"})).await, json!({"text": "é"}));
        assert_eq!(client.text("echo", json!({"text": "é"})).await, r#"{"text":"é"}"#);
        assert_contains(client.error("echo", json!({})).await, "\"text\" is a required property");
        assert_contains(client.error("echo", json!({"txt": ""})).await, "did you mean `text`?");

        let Err(ServiceError::McpError(error)) = client.request("ecko", json!({})).await else {
            panic!("an unknown tool must be a protocol error");
        };
        assert_eq!(error.code.0, -32602);
        assert_contains(&*error.message, "did you mean `echo`?");
    }
}

#[tokio::test]
async fn a_model_gets_the_view_alone_and_a_program_the_value() {
    let sandbox = Sandbox::with_probe("");
    for era in Era::BOTH {
        let model = sandbox.serve(era, &[]).await;
        assert!(listed(&model, "probe_view").await["outputSchema"].is_null());
        assert!(model.request("probe_view", json!({})).await.unwrap().structured_content.is_none());
        assert_contains(model.text("probe_view", json!({})).await, "Audience::Model");

        let program = sandbox.serve(era, &["--structured"]).await;
        assert!(listed(&program, "probe_view").await["outputSchema"].is_object());
        assert_eq!(program.value("probe_view", json!({})).await["results"], json!([]));
    }
}

#[tokio::test]
async fn only_a_reply_for_a_model_is_capped() {
    let sandbox = Sandbox::with_probe("");
    let large = json!({"steps": [{"output_kb": 200}]});
    let model = sandbox.serve(Era::Modern, &[]).await;
    let view = model.text("probe_view", large.clone()).await;
    assert!(view.len() < 45_000 && view.contains("[cut: ") && view.ends_with("xxx\"]}"));
    assert_contains(model.error("probe", large.clone()).await, "a model is sent under 45000");

    let program = sandbox.configure("[serve]\nstructured = true").serve(Era::Modern, &[]).await;
    assert!(program.text("probe_view", large).await.len() > 200_000);
}

#[tokio::test]
async fn arguments_are_mended_once_and_then_checked() {
    let sandbox = Sandbox::with_probe("");
    let client = sandbox.serve(Era::Legacy, &[]).await;
    let sent = json!({"depth": "3", "names": "[\"a\"]", "word": null, "file": ""});
    assert_eq!(client.value("probe", sent).await["arguments"], json!({"depth": 3, "names": ["a"]}));
    assert_contains(client.error("probe", json!({"depth": 0})).await, "`depth`: 0 is less than");

    // A backtracking engine would never finish this.
    let word = "a".repeat(100);
    assert_contains(
        client.error("probe", json!({"word": word.clone() + "b"})).await,
        "does not match",
    );
    assert_eq!(client.value("probe", json!({"word": word})).await["arguments"]["word"], word);
}

#[test]
fn progress_rises_and_ends_before_the_result() {
    let sandbox = Sandbox::with_probe("");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let steps: Vec<_> = [10, 10, 60, 5]
        .iter()
        .flat_map(|n| [json!({"progress": n}), json!({"sleep_ms": 300})])
        .collect();
    let mut call =
        json!({"name": "probe", "arguments": {"steps": steps}, "_meta": {"progressToken": "t"}});
    let id = server.send("tools/call", call.clone());
    let reports =
        std::iter::repeat_with(|| server.receive()).take_while(|message| message["id"] != id);
    let reports: Vec<_> =
        reports.map(|message| message["params"]["progress"].as_f64().unwrap()).collect();
    assert!(reports.len() >= 2 && reports.is_sorted_by(|a, b| a < b), "{reports:?}");

    // Without a token, the result is the next line.
    call["_meta"] = json!({});
    server.request("tools/call", call);
}

#[test]
fn a_cancelled_call_stops_and_its_instance_is_dropped() {
    let sandbox = Sandbox::new();
    sandbox.add_warm_probe("limits.seconds = 3600");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let call = |steps| json!({"name": "warm", "arguments": {"steps": steps}, "_meta": {"progressToken": 1}});
    server.request("tools/call", call(json!(["count"])));

    // More than may run at once, so each must really have ended.
    for _ in 0..70 {
        let id = server.send("tools/call", call(json!(["count", {"progress": 1}, "spin"])));
        assert_eq!(server.receive()["method"], "notifications/progress");
        server.notify("notifications/cancelled", json!({"requestId": id}));
    }
    let result = server.request("tools/call", call(json!(["count"])));
    assert_eq!(result["structuredContent"]["results"], json!([1]));
}

#[test]
fn the_server_exits_when_stdin_closes_even_during_a_job() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let steps = json!([{"job": [{"progress": 1}, "spin"]}]);
    server.send(
        "tools/call",
        json!({"name": "probe", "arguments": {"steps": steps}, "_meta": {"progressToken": 1}}),
    );
    assert_eq!(server.receive()["method"], "notifications/progress");
    assert!(server.close_stdin_and_wait().success());

    assert_eq!(sandbox.run(&["serve"]).success(), "");
}
