//! A plugin that asks the client, and logs to it, in both eras.

use serde_json::{Value, json};

use crate::support::fixtures::{ALL_GRANTS, component, probe_manifest, with_manifest};
use crate::support::{Client, Era, Person, RawServer, Sandbox, assert_contains};

fn form(key: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    json!([key, "elicitation", {"message": "Who?", "requestedSchema": schema}])
}

/// The whole reply to a stateless call of the probe, from a client that fills in forms.
fn stateless(server: &mut RawServer, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
    server.send("tools/call", params);
    server.receive()
}

#[tokio::test]
async fn a_batch_of_each_kind_is_answered_once_in_each_era() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let message = json!({"role": "user", "content": {"type": "text", "text": "Hi"}});
    let sampling = json!(["b", "sampling", {"messages": [message], "maxTokens": 9}]);
    let batch = json!({"ask": [form("a"), sampling, ["c", "roots", {}], ["d", "sampling", {}]]});
    for (era, attempts) in Era::BOTH.into_iter().zip([1, 3]) {
        let person = Person::default();
        let client = Client::with_handler(person.clone(), sandbox.command(&["serve"]), era).await;
        let results = client.steps(json!(["count_attempts", batch, {"ask": [form("e")]}])).await;
        assert_eq!(results[0], attempts);
        assert_eq!(results[1][0], json!({"action": "accept", "content": {"name": "Ada"}}));
        assert_eq!(results[1][1]["content"]["text"], "Try this");
        assert_eq!(results[1][2]["roots"][0]["uri"], "file:///no/such/work");
        assert_contains(results[1][3].clone(), "Invalid: the question is malformed");
        assert_eq!(person.heard().len(), 3);

        let silent = sandbox.serve(era, &[]).await;
        let refused = silent.step(json!({"ask": [form("a")]})).await;
        assert_eq!(refused, json!(["Denied: the client does not offer elicitation"]));
    }
}

#[tokio::test]
async fn when_a_nested_call_asks_its_siblings_are_not_repeated() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.add_warm_probe("").install(
        "asker",
        &with_manifest(component("probe"), &probe_manifest("asker")),
        "",
    );
    for era in Era::BOTH {
        let client =
            Client::with_handler(Person::default(), sandbox.command(&["serve"]), era).await;
        let slow_count = json!(["warm", {"steps": ["count", {"sleep_ms": 100}]}]);
        let calls = json!([["asker", {"steps": [{"ask": [form("a")]}]}], slow_count]);
        let values = client.step(json!({"call": calls})).await;
        assert_eq!(values[0]["results"][0][0]["content"]["name"], "Ada");
        assert_eq!(values[1]["results"][0], 1);
        assert_eq!(client.value("warm", json!({"steps": ["count"]})).await["results"][0], 2);
    }
}

#[test]
fn a_retry_needs_its_own_state_and_a_real_answer() {
    let sandbox = Sandbox::with_probe("");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let call =
        json!({"name": "probe", "arguments": {"depth": 1, "steps": [{"ask": [form("who")]}]}});
    let first = stateless(&mut server, call.clone())["result"].take();
    assert_eq!(first["resultType"], "input_required");
    assert_eq!(first["inputRequests"]["who"]["params"]["message"], "Who?");

    let state = first["requestState"].as_str().unwrap();
    let mut retry = |depth: u8, state: &str, answers: Value| {
        let mut call = call.clone();
        call["arguments"]["depth"] = depth.into();
        (call["requestState"], call["inputResponses"]) = (state.into(), answers);
        stateless(&mut server, call)
    };
    let good = json!({"who": {"action": "decline"}, "other": 1});
    assert_eq!(retry(2, state, good.clone())["error"]["code"], -32602);
    assert_eq!(retry(1, &format!("{state}A"), good.clone())["error"]["code"], -32602);
    assert_eq!(retry(1, state, json!({"who": 7}))["result"]["resultType"], "input_required");
    let done = retry(1, state, good)["result"].take();
    assert_eq!(done["structuredContent"]["results"], json!([[{"action": "decline"}]]));
}

#[test]
fn a_tool_that_needs_what_the_client_lacks_is_refused() {
    let (sandbox, mut manifest) = (Sandbox::new(), probe_manifest("probe"));
    manifest["tools"][0]["needs"] = json!(["sampling"]);
    manifest["tools"][1]["needs"] = json!(["elicitation"]);
    sandbox.install("probe", &with_manifest(component("probe"), &manifest), "");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let error = stateless(&mut server, json!({"name": "probe"}))["error"].take();
    assert_eq!(
        (&error["code"], &error["data"]),
        (&json!(-32021), &json!({"requiredCapabilities": {"sampling": {}}}))
    );
    assert_eq!(stateless(&mut server, json!({"name": "probe_view"}))["result"]["isError"], false);
    assert_contains(
        server.request("tools/call", json!({"name": "probe"})),
        "does not offer sampling",
    );
}

#[test]
fn the_log_reaches_a_client_that_asks_for_its_level_before_the_result() {
    let sandbox = Sandbox::with_probe("");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let mut call = json!({"name": "probe", "arguments": {"steps": [{"log": "careful"}]}});
    server.request("tools/call", call.clone());
    server.request("logging/setLevel", json!({"level": "error"}));
    server.request("tools/call", call.clone());
    server.request("logging/setLevel", json!({"level": "info"}));
    server.send("tools/call", call.clone());
    let line = json!({"level": "warning", "logger": "probe", "data": "careful"});
    assert_eq!(server.receive()["params"], line);
    assert!(server.receive()["result"].is_object());

    assert!(stateless(&mut server, call.clone())["result"].is_object());
    call["_meta"] = json!({"io.modelcontextprotocol/logLevel": "warning"});
    assert_eq!(stateless(&mut server, call)["params"]["data"], "careful");
}

#[test]
fn a_question_is_taken_back_when_its_call_is_cancelled() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let mut server = RawServer::with(&mut sandbox.command(&["serve"]), json!({"elicitation": {}}));
    let arguments = json!({"steps": [{"ask": [form("a")]}]});
    let call = server.send("tools/call", json!({"name": "probe", "arguments": arguments}));
    let question = server.receive();
    assert_eq!(question["method"], "elicitation/create");
    server.notify("notifications/cancelled", json!({"requestId": call}));
    let notice = server.receive();
    assert_eq!(notice["method"], "notifications/cancelled");
    assert_eq!(notice["params"]["requestId"], question["id"]);
}
