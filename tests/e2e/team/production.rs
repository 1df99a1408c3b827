//! The log as JSON, the role `metrics`, and the commands of the files in `examples/`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::TOKENS;
use crate::support::web::WebClient;
use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn the_role_metrics_reads_nothing_else() {
    let sandbox = Sandbox::new();
    let server = sandbox
        .configure(&[TOKENS, "pro = { token = 'pro-pro', role = 'metrics' }"].concat())
        .web();
    let statuses = |token| {
        let listing = server.client(token).request("tools/list", json!({})).status;
        [
            server.client(token).get("/metrics").status,
            server.client(token).get("/mcp/sessions").status,
            listing,
        ]
    };
    assert_eq!(statuses("pro-pro"), [200, 403, 403]);
    assert_eq!(statuses("ron-ron"), [403, 403, 200]);
    assert_eq!(statuses("ada-ada"), [200, 200, 200]);
    assert_eq!(server.client("pro-pro").initialize().status, 403);
}

#[test]
fn the_units_command_logs_nothing_but_json() {
    let sandbox = Sandbox::new();
    sandbox.configure("[plugins.missing]\npath = 'missing.wasm'");
    let unit = include_str!("../../../examples/mortise.service");
    let line =
        unit.lines().find_map(|it| it.strip_prefix("ExecStart=/usr/local/bin/mortise ")).unwrap();
    let line = line.replace("8765", "0").replace("/etc/mortise", "../home");
    let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
    let mut server = command.stderr(Stdio::piped()).spawn().unwrap();

    let mut seen = Vec::new();
    for line in BufReader::new(server.stderr.take().unwrap()).lines() {
        let entry: Value = serde_json::from_str(&line.unwrap()).unwrap_or_default();
        let message = entry["message"].as_str().unwrap_or_default();
        if let Some(address) = message.strip_prefix("listening on http://127.0.0.1:") {
            WebClient::new(address.trim_end_matches("/mcp").parse().unwrap(), "wrong")
                .get("/metrics");
        }
        seen.push(format!("{} {}", entry["level"], entry["ts"].is_string()));
        if entry["type"] == "auth_failed" {
            break;
        }
    }
    server.kill().unwrap();
    server.wait().unwrap();
    let (warning, info) = (r#""warning" true"#, r#""info" true"#);
    assert_eq!(seen, [warning, info, info, info, info]);

    let failed =
        Run::of(sandbox.command(&["--only", "nope", "tools"]).env("MORTISE_LOG_FORMAT", "json"));
    assert_eq!(serde_json::from_str::<Value>(&failed.failure()).unwrap()["level"], "error");
    let mistyped = Run::of(sandbox.command(&["tools"]).env("MORTISE_LOG_FORMAT", "yaml"));
    assert_contains(mistyped.failure(), "must be text or json");
}
