//! The audit log and its export.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::TOKENS;
use crate::support::fixtures::{component, with_manifest};
use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn each_call_is_logged_with_its_caller_and_what_led_to_it() {
    let sandbox = Sandbox::with_probe("grants.tools = ['echo']");
    sandbox.install("echo", &component("echo"), "").configure(TOKENS);
    let server = sandbox.configure("[audit]\nfile = '$TOP/logs/audit.jsonl'").web();
    server
        .client("dev-dev")
        .call("probe", json!({"steps": [{"call": [["echo", {"text": "canary"}]]}]}))
        .result();
    server.client("ron-ron").call("echo", json!({}));
    server.client("canary").call("echo", json!({}));
    server.client("dev-dev").get("/metrics");
    server.client("ada-ada").with("host", "other.example").get("/metrics");
    server.client("ada-ada").with("origin", "https://other.example").get("/metrics");
    server.client("dev-dev").call("graph_stats", json!({"workspace_path": sandbox.path("work")}));

    let events = sandbox.run(&["export-audit"]).json();
    let row = |it: &serde_json::Value| {
        ["type", "caller", "tool", "via"].map(|key| it[key].as_str().unwrap_or("-")).join(" ")
    };
    assert_eq!(
        events.as_array().unwrap().iter().map(row).collect::<Vec<_>>(),
        [
            "config_load - - -",
            "auth_used dev - -",
            "tool_invoke dev echo probe",
            "tool_invoke dev probe -",
            "auth_used ron - -",
            "denied ron echo -",
            "auth_failed - - -",
            "denied dev - -",
            "denied - - -",
            "denied - - -",
            "denied dev graph_stats -",
            "tool_invoke dev graph_stats -",
        ]
    );
    for (at, cause) in
        [(7, "/metrics needs"), (8, "Host"), (9, "Origin"), (10, "may not be handed")]
    {
        assert_contains(events[at]["detail"].clone(), cause);
    }
    for (at, outcome) in [(2, "ok"), (3, "ok"), (5, "refused"), (6, "refused"), (11, "error")] {
        assert_eq!(events[at]["outcome"], outcome);
        assert_eq!(events[at]["duration_ms"].is_f64(), outcome != "refused");
    }
    let mut requests = events.as_array().unwrap()[1..].iter();
    assert!(requests.all(|it| it["peer"].as_str().unwrap().starts_with("127.0.0.1:")));
    assert!(!events.to_string().contains("canary") && !events.to_string().contains("dev-dev"));
    assert_eq!(
        sandbox.path("logs/audit.jsonl").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn an_export_is_safe_in_a_spreadsheet_and_a_log_that_fails_fails_no_call() {
    let sandbox = Sandbox::new();
    assert_contains(sandbox.run(&["export-audit"]).failure(), "there is no audit log");
    let with_log = |log: &str, words: &[&str]| {
        Run::of(sandbox.command(words).env("OPENGROK_AUDIT_LOG_FILE", log))
    };
    assert_contains(with_log("log", &["export-audit"]).failure(), "cannot read");

    let event =
        json!({"ts": "t", "type": "tool_invoke", "project": "=1+1", "detail": "a,\"b\"\nc"});
    sandbox.write("work/log", format!("\u{feff}{event}\r\n{{\"torn\n"));
    assert_contains(
        with_log("log", &["export-audit", "--output", "log"]).failure(),
        "the audit log itself",
    );
    assert_contains(
        with_log("log", &["export-audit", "--format", "csv", "--output", "a.csv"]).stderr,
        "skipped: 1",
    );
    assert_eq!(
        fs::read_to_string(sandbox.path("work/a.csv")).unwrap(),
        "timestamp,type,tool,project,detail,caller,role,via,peer,outcome,duration_ms\n\
         \"t\",\"tool_invoke\",\"\",\"'=1+1\",\"a,\"\"b\"\"\nc\",\"\",\"\",\"\",\"\",\"\",\"\"\n"
    );

    assert_eq!(sandbox.path("work/a.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    sandbox.install("echo", &component("echo"), "");
    let run = with_log("log/below", &["call", "echo", "text=a"]);
    assert_contains(&*run.stderr, "cannot write the audit log");
    run.success();
}

#[test]
fn what_a_client_sends_stays_text_in_an_export_and_no_call_of_the_hosts_is_denied() {
    let sandbox = Sandbox::new();
    sandbox.configure("[plugins.memory.settings]\nenable_memory_tools = true");
    let spec = json!({"name": "look", "description": "", "input_schema": {"type": "object", "additionalProperties": true}});
    let manifest = json!({"contract": "1.0.0", "name": "look", "version": "1", "description": "",
                          "world": "tool-plugin", "tools": [spec]});
    sandbox.install("look", &with_manifest(component("probe"), &manifest), "");
    let server = sandbox.configure(&format!("{TOKENS}[audit]\nfile = '$TOP/audit.jsonl'")).web();
    server.client("ron-ron").in_session();
    let hostile = ["=cmd|' /c calc'!A0", "  @SUM(1)", "\t+1", "-2", "a\",\"b\n=1"];
    for project in hostile {
        server.client("dev-dev").call("look", json!({"project": project}));
    }
    let export = sandbox.run(&["export-audit", "--format", "csv"]).success();
    assert!(!export.contains("denied"), "{export}");
    for cell in ["'=cmd|' /c calc'!A0", "'  @SUM(1)", "'\t+1", "'-2", "a\"\",\"\"b\n=1"] {
        assert_contains(&*export, &format!("\"look\",\"{cell}\",\"\","));
    }
}
