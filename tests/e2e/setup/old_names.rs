//! mortise under the names of the older programs, and signals.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{PASSWORD, opengrok};
use crate::support::{RawServer, Run, Sandbox, assert_contains};

fn named(sandbox: &Sandbox, name: &str, line: &str) -> Command {
    let mut command = sandbox.command(&Vec::from_iter(line.split_whitespace()));
    command.arg0(format!("/bin/{name}"));
    command
}

fn old(sandbox: &Sandbox, line: &str) -> Run {
    Run::of(&mut named(sandbox, "opengrok-mcp", line))
}

fn tools(command: &mut Command) -> Vec<String> {
    let listed = RawServer::start(command).request("tools/list", json!({}));
    let names = listed["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    names.map(str::to_owned).collect()
}

#[test]
fn each_name_serves_its_own_tools() {
    let sandbox = Sandbox::new();
    for line in ["", "server", "--server"] {
        let mut command = named(&sandbox, "opengrok-mcp", line);
        command.env("OPENGROK_BASE_URL", "https://a.example");
        assert_eq!(tools(&mut command), ["opengrok_api", "opengrok_execute"]);
        assert_eq!(tools(command.env("OPENGROK_ENABLE_MEMORY_TOOLS", "true")).len(), 5);
        assert_eq!(tools(command.env("OPENGROK_CODE_MODE", "false")).len(), 26);
    }
    let graph = tools(named(&sandbox, "crag-mcp", "").env("OPENGROK_HTTP_PORT", "0"));
    assert_eq!((graph.len(), &*graph[0]), (14, "configure"));
    let greeting = |name| RawServer::start(&mut named(&sandbox, name, "serve")).greeting.take();
    assert_eq!(greeting("opengrok-mcp")["serverInfo"]["name"], "opengrok-mcp");
    assert_eq!(greeting("renamed")["serverInfo"]["name"], "mortise");
}

#[test]
fn version_help_and_mistakes_exit_as_they_did() {
    let sandbox = Sandbox::new();
    for line in ["version", "--version", "-v"] {
        assert_eq!(old(&sandbox, line).success().trim(), env!("CARGO_PKG_VERSION"));
    }
    for line in ["help", "--help", "-h", "setup --help"] {
        assert_contains(old(&sandbox, line).success(), "Usage: opengrok-mcp");
    }
    assert_contains(old(&sandbox, "stauts").failure(), "did you mean `status`");
    assert_contains(old(&sandbox, "stauts").failure(), "Usage: opengrok-mcp");
    assert_contains(old(&sandbox, "setup --tset").failure(), "--test");
    assert_contains(old(&sandbox, "setup --test").failure(), "nothing to test");
    assert_contains(old(&sandbox, "setup --set timeout=5").failure(), "no client is set up");
    old(&sandbox, "--export-audit --format csv").failure();
}

#[test]
fn status_and_test_use_what_a_client_has_stored() {
    let (sandbox, (_mock, url)) = (Sandbox::new(), opengrok());
    let env = json!({"OPENGROK_BASE_URL": url, "OPENGROK_USERNAME": "ada",
        "OPENGROK_PASSWORD": PASSWORD, "OPENGROK_TIMEOUT": "9"});
    let servers = json!({"mcpServers": {"opengrok-mcp": {"command": "opengrok-mcp", "env": env}}});
    sandbox.write(".copilot/mcp-config.json", servers.to_string());
    let before = sandbox.snapshot();
    old(&sandbox, "setup --test").success();
    for line in ["status", "--status"] {
        let text = old(&sandbox, line).success();
        assert!(text.contains(&url) && text.contains("indexed projects: 1"), "{text}");
        assert!(text.contains("Copilot CLI") && !text.contains("crag-graph"), "{text}");
    }
    assert_eq!(sandbox.snapshot(), before);

    assert_contains(old(&sandbox, "setup --set timeout=5").stderr, "sets OPENGROK_TIMEOUT itself");
    old(&sandbox, "--setup --yes --no-warm").success();
    assert_eq!(sandbox.section("opengrok")["settings"]["timeout"], 5);
    sandbox.run(&["setup", "--test"]).success();
}

#[test]
fn a_server_outlives_a_hangup_and_stops_cleanly_when_told() {
    for (name, line) in [("mortise", "serve"), ("opengrok-mcp", "")] {
        for stop in [Signal::INT, Signal::TERM] {
            let sandbox = Sandbox::new();
            let mut server = RawServer::start(&mut named(&sandbox, name, line));
            let pid = Pid::from_child(&server.child);
            kill_process(pid, Signal::HUP).unwrap();
            server.request("ping", json!({}));
            // `wait` would close it, which also ends a server.
            let _stdin = server.child.stdin.take();
            kill_process(pid, stop).unwrap();
            assert_eq!(server.child.wait().unwrap().code(), Some(0));
        }
    }
}
