//! Hosts, origins and static tokens.

use std::process::Command;

use serde_json::json;

use super::TOKENS;
use crate::support::web::WebServer;
use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn a_foreign_origin_or_host_is_refused() {
    let (open, closed) = (Sandbox::new(), Sandbox::new());
    closed.configure(
        "[http]\nallowed_origins = ['https://app.example']\nallowed_hosts = ['mcp.example']",
    );
    let (open, closed) = (open.open_web(), closed.configure(TOKENS).web());
    for (server, header, value, status) in [
        (&open, "origin", "http://localhost:3000", 200),
        (&open, "origin", "http://localhost.evil.example", 403),
        (&open, "origin", "null", 403),
        (&open, "host", "localhost", 200),
        (&open, "host", "evil.example", 403),
        (&open, "host", "evil.example@localhost", 403),
        (&closed, "origin", "http://localhost:3000", 403),
        (&closed, "origin", "https://app.example", 200),
        (&closed, "origin", "https://app.example:8443", 403),
        (&closed, "host", "MCP.example:443", 200),
        (&closed, "host", "mcp.example.evil.example", 403),
    ] {
        let answer = server.client("ada-ada").with(header, value).request("tools/list", json!({}));
        assert_eq!(answer.status, status, "{header}: {value}");
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"));
        let is_shown = header == "origin" && status == 200;
        assert_eq!(answer.header("access-control-allow-origin"), is_shown.then_some(value));
    }
    let asking = "access-control-request-headers: authorization\r\n";
    let preflight =
        closed.client("").with("origin", "https://app.example").send("OPTIONS /mcp", asking, "");
    assert_eq!(
        (preflight.status, preflight.header("access-control-allow-headers")),
        (204, Some("authorization"))
    );
    assert_eq!(closed.client("").with("host", "10.0.0.7").get("/healthz").status, 200);
}

#[test]
fn a_server_that_anyone_could_use_does_not_start() {
    let sandbox = Sandbox::new();
    let refusal = |name: &str, value: &str| {
        Run::of(sandbox.command(&["serve", "--http", "0.0.0.0:0"]).env(name, value)).failure()
    };
    assert_contains(refusal("OPENGROK_HTTP_AUTH_TOKEN", " "), "anyone could reach 0.0.0.0:0");
    assert_contains(refusal("OPENGROK_RBAC_TOKENS", "canary:root"), "holds no TOKEN:ROLE");
    assert_contains(refusal("OPENGROK_STRICT_OAUTH", "true"), "needs `jwks_uri`");
    assert_contains(refusal("OPENGROK_JWKS_URI", "http://127.0.0.1:1/"), "needs `issuer`");
    sandbox.configure("[http.tokens.a]\ntoken_file = 'none'\nrole = 'admin'");
    assert_contains(refusal("A", ""), "none is missing or empty");
}

#[test]
fn a_server_that_needs_a_token_starts_on_any_address() {
    // In a network namespace of its own, where nothing can reach it.
    let isolated = |program: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net", program]);
        command
    };
    let sandbox = Sandbox::new();
    sandbox.configure("[http.tokens.ada]\ntoken = 'sixteen-letters-'\nrole = 'admin'");
    let mut command = isolated(env!("CARGO_BIN_EXE_mortise"));
    command.args(["serve", "--http", "0.0.0.0:0"]).current_dir(sandbox.path("work")).env_clear();
    command.env("HOME", sandbox.path("")).env("MORTISE_HOME", sandbox.path("home"));
    let server = WebServer::start(&mut command);
    let log = server.log.lock().clone();
    assert_contains(log, "listening on http://0.0.0.0:");
}

#[test]
fn an_allowed_host_that_no_request_could_have_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.configure("[http]\nallowed_hosts = ['https://mcp.example']");
    assert_contains(sandbox.run(&["serve", "--http", "0"]).failure(), "must be like mcp.example");
}

#[test]
fn the_old_variables_give_the_port_the_tokens_and_the_roles() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(sandbox.command(&["serve"]).envs([
        ("OPENGROK_HTTP_PORT", "0"),
        ("OPENGROK_HTTP_MAX_SESSIONS", "7"),
        ("OPENGROK_HTTP_AUTH_TOKEN", "canary-admin"),
        ("OPENGROK_RBAC_TOKENS", "canary-bad, canary:ron:readonly"),
    ]));
    for token in ["", "canary", "canary-bad", "canary-admin2"] {
        let refused = server.client(token).request("tools/list", json!({}));
        assert_eq!(refused.status, 401);
        let metadata = format!(
            "resource_metadata=\"http://127.0.0.1:{}/.well-known/oauth-protected-resource/mcp\"",
            server.port
        );
        assert_contains(refused.header("www-authenticate").unwrap(), &metadata);
    }
    assert_eq!(server.client("").get("/mcp/sessions?access_token=canary-admin").status, 401);
    let mut reader = server.client("canary:ron").in_session();
    assert_eq!(["/mcp/sessions", "/metrics"].map(|path| reader.get(path).status), [403; 2]);

    let listed = server.client("canary-admin").get("/mcp/sessions").json();
    assert_eq!((&listed["activeSessionCount"], &listed["maxSessions"]), (&json!(1), &json!(7)));
    assert_eq!(listed["sessions"][0]["requestCount"], 2);
    assert!(!format!("{listed}{}", server.log.lock()).contains("canary"));
}
