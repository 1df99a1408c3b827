//! A request that cannot be read still gets a reply.

use serde_json::{Value, json};

use crate::support::web::WebServer;
use crate::support::{RawServer, Sandbox, assert_contains};

/// A call with the id 7, whose argument `names` is written as given.
fn call(names: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"probe","arguments":{{"names":{names}}}}},"jsonrpc":"2.0","id":7}}"#
    )
}

fn check(mut exchange: impl FnMut(&str) -> Value) {
    let reply = exchange(&call(r#"["a\ud83d", "\uded2b", "\ud83d\uded2", "\\ud83d"]"#));
    let names = &reply["result"]["structuredContent"]["arguments"]["names"];
    assert_eq!(*names, json!(["a\u{fffd}", "\u{fffd}b", "\u{1f6d2}", "\\ud83d"]), "{reply}");

    for (request, code) in [
        (call(r#"["\x"]"#), -32700),
        (call(r#"["a " b"]"#), -32700),
        (call("[1e999]"), -32700),
        (call(&("[".repeat(200) + &"]".repeat(200))), -32700),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping""#.to_owned(), -32700),
        (r#"{"id":7,"method":"ping"}"#.to_owned(), -32600),
        (r#"{"jsonrpc":"2.0","id":7,"method":5}"#.to_owned(), -32600),
    ] {
        let reply = exchange(&request);
        assert_eq!([&reply["id"], &reply["error"]["code"]], [7, code], "{request}: {reply}");
    }
}

#[test]
fn on_stdio() {
    let sandbox = Sandbox::with_probe("");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    check(|request| {
        server.write(request);
        server.receive()
    });

    server.write(call(&format!("[\"{}\"]", "a".repeat(17 << 20))));
    let reply = server.receive();
    assert_eq!(reply["id"], 7);
    assert_contains(reply, "at most 16 MiB");
    // None of these is a request, so the next line is the reply to the ping.
    server.write("\r\nnot JSON\n{\"method\":\"notifications/progress\",\"params\":");
    server.request("ping", json!({}));
}

#[test]
fn over_http() {
    let sandbox = Sandbox::with_probe("");
    let server = WebServer::start(&mut sandbox.command(&["serve", "--http", "0", "--no-auth"]));
    let mut client = server.client("").in_session();
    check(|request| {
        client.send("POST /mcp", "mcp-protocol-version: 2025-11-25\r\n", request).json()
    });
}
