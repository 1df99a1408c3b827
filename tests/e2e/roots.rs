//! The client's roots decide the current directory.

#![allow(deprecated, reason = "roots are still served")]

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rmcp::model::{ClientConfig, ListRootsResult};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};

use crate::support::web::WebServer;
use crate::support::{Client, Era, RawServer, Sandbox, assert_contains};

const CHANGED: &str = "notifications/roots/list_changed";
const ANYWHERE: &str = "grants.workspaces = ['$TOP']";

fn list(roots: &[PathBuf]) -> Value {
    let root = |path| json!({"uri": url::Url::from_file_path(path).unwrap().as_str()});
    json!({"roots": Value::from_iter(roots.iter().map(root))})
}

#[derive(Clone, Default)]
struct Editor {
    roots: Arc<Mutex<Vec<PathBuf>>>,
    times_asked: Arc<AtomicUsize>,
}

impl ClientHandler for Editor {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities =
            serde_json::from_value(json!({"roots": {"listChanged": true}})).unwrap();
        info
    }

    async fn list_roots(
        &self,
        _: RequestContext<RoleClient>,
    ) -> Result<ListRootsResult, ErrorData> {
        self.times_asked.fetch_add(1, Ordering::Relaxed);
        Ok(serde_json::from_value(list(&self.roots.lock())).unwrap())
    }
}

#[tokio::test]
async fn the_graph_follows_the_client_until_a_workspace_is_named() {
    for era in Era::BOTH {
        let sandbox = Sandbox::new();
        let [checkout, worktree] = ["my #1 é", "my #1 é/.claude/worktrees/a"];
        for (directory, caller) in [(checkout, "in_checkout"), (worktree, "in_worktree")] {
            let code = format!("void leaf(void) {{}}\nvoid {caller}(void) {{ leaf(); }}\n");
            sandbox.write(&format!("{directory}/a.c"), code);
        }
        let editor = Editor::default();
        *editor.roots.lock() = vec![sandbox.path(checkout)];
        // As VS Code does, it starts the server in the home directory.
        let mut command = sandbox.command(&["serve"]);
        command.current_dir(sandbox.path(""));
        let client = Client::with_handler(editor.clone(), command, era).await;
        let callers = async |arguments| client.text("get_callers", arguments).await;
        assert_contains(callers(json!({"func": "leaf"})).await, "in_checkout");

        *editor.roots.lock() = vec![sandbox.path(worktree)];
        if era == Era::Legacy {
            client.service.notify_roots_list_changed().await.unwrap();
        }
        assert_contains(callers(json!({"func": "leaf"})).await, "in_worktree");
        let relative = json!({"func": "leaf", "workspace_path": "."});
        assert_contains(callers(relative).await, "in_worktree");
        let script = "return tools.get_callers({func: 'leaf'}).callers[0].name";
        assert_eq!(client.run(script).await, "in_worktree");
        let times_asked = if era == Era::Legacy { 2 } else { 4 };
        assert_eq!(editor.times_asked.load(Ordering::Relaxed), times_asked);

        let named = json!({"func": "leaf", "workspace_path": sandbox.path(checkout)});
        assert_contains(callers(named).await, "in_checkout");
        client.text("configure", json!({"workspace_path": sandbox.path(checkout)})).await;
        assert_contains(callers(json!({"func": "leaf"})).await, "in_checkout");
        assert_eq!(editor.times_asked.load(Ordering::Relaxed), times_asked);
    }
}

#[tokio::test]
async fn a_setting_wins_and_a_local_root_outside_the_grant_is_denied() {
    for (lines, expected) in [
        ("grants.workspaces = ['$TOP']\nsettings.workspace = '$TOP/out'", "/out\""),
        ("grants.workspaces = ['$TOP/other']", "/other\""),
        ("grants.workspaces = ['$TOP/work']", "may not be handed"),
    ] {
        let (sandbox, editor) = (Sandbox::with_probe(lines), Editor::default());
        sandbox.write("other/a.c", "");
        *editor.roots.lock() = vec![sandbox.path("other")];
        let client = Client::with_handler(editor, sandbox.command(&["serve"]), Era::Legacy).await;
        let result = client.request("probe_here", json!({})).await.unwrap();
        assert_contains(&*result.content[0].as_text().unwrap().text, expected);
    }
}

/// A server that has asked for the roots, and the id of its request.
fn asking(sandbox: &Sandbox) -> (RawServer, Value) {
    let capabilities = json!({"roots": {"listChanged": true}});
    let mut server = RawServer::with(&mut sandbox.command(&["serve"]), capabilities);
    let id = next_question(&mut server);
    (server, id)
}

fn next_question(server: &mut RawServer) -> Value {
    let mut question = server.receive();
    assert_eq!(question["method"], "roots/list", "{question}");
    question["id"].take()
}

fn directory(server: &mut RawServer) -> Value {
    let mut result = server.request("tools/call", json!({"name": "probe_here"}));
    result["structuredContent"]["arguments"]["directory"].take()
}

#[test]
fn a_call_right_behind_the_notification_waits_for_the_new_list() {
    let sandbox = Sandbox::with_probe(ANYWHERE);
    let (mut server, first) = asking(&sandbox);
    let notice = json!({"jsonrpc": "2.0", "method": CHANGED});
    let call = json!({"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "probe_here"}});
    server.write(format!("{notice}\n{call}"));
    let second = next_question(&mut server);
    // The answers come in the wrong order, too.
    for (id, root) in [(second, "out"), (first, "work")] {
        server.write(json!({"jsonrpc": "2.0", "id": id, "result": list(&[sandbox.path(root)])}));
    }
    let found = server.receive()["result"]["structuredContent"]["arguments"]["directory"].take();
    assert_eq!(found, json!(sandbox.path("out")));
    assert_eq!(directory(&mut server), json!(sandbox.path("out")));
}

#[test]
fn a_client_that_is_silent_or_fails_is_served_all_the_same() {
    let sandbox = Sandbox::with_probe(ANYWHERE);
    let (work, out) = (json!(sandbox.path("work")), json!(sandbox.path("out")));
    let failure = json!({"code": -32601, "message": "no"});
    for (key, value) in [("error", failure.clone()), ("result", json!({"roots": 7}))] {
        let (mut server, id) = asking(&sandbox);
        server.write(json!({"jsonrpc": "2.0", "id": id, key: value}));
        assert_eq!(directory(&mut server), work);
    }

    let (mut server, id) = asking(&sandbox);
    assert_eq!(directory(&mut server), work);
    server.write(json!({"jsonrpc": "2.0", "id": id, "result": list(&[sandbox.path("out")])}));
    server.request("ping", json!({}));
    assert_eq!(directory(&mut server), out, "a late answer counts");

    let view = json!({"name": "probe_view", "arguments": {"directory": "."}});
    assert_eq!(server.request("tools/call", view.clone())["content"][1], Value::Null);
    server.notify(CHANGED, json!({}));
    let id = next_question(&mut server);
    server.write(json!({"jsonrpc": "2.0", "id": id, "error": failure}));
    assert_eq!(directory(&mut server), out);
    assert_contains(server.request("tools/call", view)["content"][1].take(), "did not list");
}

#[test]
fn over_http_only_a_root_within_the_workspaces_counts() {
    let sandbox = Sandbox::with_probe("grants.workspaces = ['$TOP/work', '$TOP/out']");
    sandbox.write("secret/a.c", "");
    let server = WebServer::start(&mut sandbox.command(&["serve", "--http", "0", "--no-auth"]));
    let client = || {
        let mut client = server.client("");
        client.capabilities = json!({"roots": {"listChanged": true}});
        client
    };
    let (mut stateless, session) = (client(), client().in_session());
    let in_session = || {
        let headers = session.headers.iter();
        headers.fold(client(), |client, (name, value)| client.with(name, value))
    };
    let version = "mcp-protocol-version: 2025-11-25\r\n";
    for (number, (roots, expected)) in
        [(&["secret", "out"][..], "out"), (&["secret"], "work")].into_iter().enumerate()
    {
        let roots = list(&Vec::from_iter(roots.iter().map(|it| sandbox.path(it))));
        let expected = json!(sandbox.path(expected));

        let asked = stateless.call("probe_here", json!({})).result();
        let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
        let again = json!({"name": "probe_here", "inputResponses": {key: roots},
                           "requestState": asked["requestState"]});
        let result = stateless.request("tools/call", again).result();
        assert_eq!(result["structuredContent"]["arguments"]["directory"], expected);

        let (mut caller, mut answerer) = (in_session(), in_session());
        let call = json!({"jsonrpc": "2.0", "id": 10 + number, "method": "tools/call", "params": {"name": "probe_here"}});
        caller.write("POST /mcp", version, &call.to_string()).unwrap();
        let mut event = |mark| -> Value {
            let text = caller.read_through(mark);
            serde_json::from_str(text.rsplit_once("data: ").unwrap().1).unwrap()
        };
        let answer = json!({"jsonrpc": "2.0", "id": event("roots/list")["id"], "result": roots});
        answerer.send("POST /mcp", version, &answer.to_string());
        let reply = event("structuredContent");
        assert_eq!(reply["result"]["structuredContent"]["arguments"]["directory"], expected);
        let notice = json!({"jsonrpc": "2.0", "method": CHANGED});
        answerer.send("POST /mcp", version, &notice.to_string());
    }
}
