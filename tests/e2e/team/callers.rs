//! Roles, and what callers do not share.

use serde_json::json;

use super::TOKENS;
use crate::support::fixtures::ALL_GRANTS;
use crate::support::{Sandbox, assert_contains};

#[test]
fn a_role_holds_for_every_plugin_in_both_eras_and_for_nested_calls() {
    let sandbox = Sandbox::with_probe("grants = { tools = ['*'], read_only = ['probe'] }");
    let server = sandbox.add_warm_probe("").configure(TOKENS).web();
    for mut reader in [server.client("ron-ron"), server.client("ron-ron").in_session()] {
        let names = reader.tool_names();
        assert!(names.contains(&"probe".into()) && !names.contains(&"warm".into()), "{names:?}");
        let denied = reader.call("warm", json!({}));
        assert_eq!((denied.status, &denied.json()["error"]["code"]), (403, &json!(-32001)));
        assert_eq!(denied.json()["error"]["data"], json!({"tool": "warm", "role": "readonly"}));
        let nested = reader.text("probe", json!({"steps": [{"call": [["warm", {}]]}]}));
        assert_contains(nested, "warm needs the role developer");

        let call = |name| json!({"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": {"name": name}});
        assert_eq!(
            reader.send("POST /mcp", "", &json!([call("probe"), call("warm")]).to_string()).status,
            403
        );
    }
    server.client("dev-dev").call("warm", json!({})).result();
}

#[test]
fn callers_share_no_session_workspace_config_or_store() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.write(
        "src/a.c",
        "void f(void) {}\n#ifdef A\nvoid a(void) { f(); }\n#else\nvoid b(void) { f(); }\n#endif",
    );
    sandbox.write("src/a.config", "A=y");
    let server = sandbox
        .configure("[plugins.crag-graph.grants]\nworkspaces = ['$TOP/src']")
        .configure(TOKENS)
        .web();
    let (mut dev, mut other_session) =
        (server.client("dev-dev").in_session(), server.client("dev-dev").in_session());
    let (mut bob, src) = (server.client("bob-bob"), sandbox.path("src"));

    for client in [&mut dev, &mut bob] {
        client.call("configure", json!({"workspace_path": src})).result();
    }
    dev.call("preprocess_config", json!({"config_path": "a.config"})).result();
    assert_contains(dev.text("get_callers", json!({"func": "f"})), "1 more hidden by the config");
    assert_contains(server.client("bob-bob").text("get_callers", json!({"func": "f"})), "2 calls");
    assert_contains(other_session.text("get_callers", json!({"func": "f"})), "may not be handed");

    let open = json!({"open": ["caller", "a"]});
    dev.call("probe", json!({"steps": [open, {"commit": [[["key", "kept"]], []]}]})).result();
    let reads = [&mut dev, &mut other_session, &mut bob].map(|it| {
        it.call("probe", json!({"steps": [open, {"get": "key"}]})).result()["structuredContent"]
                ["results"][1]
                .take()
    });
    assert_eq!(json!(reads), json!(["kept", null, null]));

    let mut thief = dev.with("authorization", "Bearer bob-bob");
    assert_eq!(
        [thief.call("probe", json!({})).status, thief.send("DELETE /mcp", "", "").status],
        [404; 2]
    );
}

#[test]
fn a_memory_write_is_announced_to_its_owner_and_a_shared_change_to_all() {
    let sandbox = Sandbox::with_probe("");
    sandbox.configure("[plugins.memory.settings]\nenable_memory_tools = true");
    let server = sandbox.configure(TOKENS).web();
    let writers = [("dev-dev", "active-task.md"), ("bob-bob", "investigation-log.md")];
    let uris = writers.map(|(_, file)| format!("opengrok-memory://{file}"));
    let listeners = writers.map(|(token, _)| {
        let (mut stateless, mut session) =
            (server.client(token), server.client(token).in_session());
        let wanted = json!({"toolsListChanged": true, "resourceSubscriptions": uris});
        stateless.begin("subscriptions/listen", json!({"notifications": wanted})).unwrap();
        stateless.read_through("subscriptions/acknowledged");
        for uri in &uris {
            session.request("resources/subscribe", json!({"uri": uri})).result();
        }
        session.open_stream();
        [stateless, session]
    });

    for (token, file) in writers {
        let note = json!({"filename": file, "content": "a"});
        server.client(token).call("opengrok_update_memory", note).result();
    }
    server.client("ada-ada").call("probe", json!({"steps": [{"notify": "tools"}]})).result();
    for (own, clients) in uris.iter().zip(listeners) {
        for mut client in clients {
            let heard = client.read_through("tools/list_changed");
            let announced = Vec::from_iter(uris.iter().filter(|uri| heard.contains(uri.as_str())));
            assert_eq!(announced, [own], "{heard}");
        }
    }
}

#[test]
fn nothing_personal_is_served_unless_the_operator_says() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a.c", "void f(void) {}");
    let server = sandbox.open_web();
    assert!(!server.client("").tool_names().contains(&"search_history".into()));
    assert_contains(
        server.client("").text("graph_stats", json!({})),
        "[plugins.crag-graph.grants]: workspaces = [",
    );
    let server = sandbox.configure("[plugins.history]\nenabled = true").open_web();
    assert!(server.client("").tool_names().contains(&"search_history".into()));
}
