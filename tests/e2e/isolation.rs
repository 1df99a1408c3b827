//! A plugin that misbehaves costs one tool error, and the next call works.

use std::net::TcpListener;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::fixtures::{ALL_GRANTS, component, with_module};
use crate::support::web::{WebClient, WebServer};
use crate::support::{Era, RawServer, Run, Sandbox, assert_contains};

#[tokio::test]
async fn each_kind_of_failure_costs_one_error_and_the_instance() {
    let sandbox = Sandbox::new();
    sandbox.add_warm_probe("limits = { seconds = 10, memory_mb = 32, output_mb = 1 }");
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    let run =
        async |steps: Value| client.value("warm", json!({"steps": steps})).await["results"].take();
    assert_eq!(run(json!(["count"])).await, json!([1]));

    for (allowed, forbidden, message) in [
        (json!({"sleep_ms": 1}), json!("spin"), "time limit of 10 s"),
        (
            json!({"sleep_ms": 1}),
            json!({"sleep_ms": 3_600_000}),
            "raise `seconds` under [plugins.warm.limits]",
        ),
        (json!({"allocate_mb": 8}), json!({"allocate_mb": 40}), "memory limit of 32 MiB"),
        (json!({"print": "fine"}), json!({"panic": "out of cheese"}), "out of cheese"),
        (json!({"sleep_ms": 1}), json!("recurse"), "warm 1.2.3 crashed"),
        (json!({"sleep_ms": 1}), json!("exit"), "warm 1.2.3 crashed"),
    ] {
        assert_eq!(run(json!([allowed, "count"])).await[1], 2, "the instance is kept");
        assert_contains(client.error("warm", json!({"steps": [forbidden]})).await, message);
        assert_eq!(run(json!(["count"])).await, json!([1]), "the instance is new");
    }

    assert_contains(
        client.error("warm", json!({"steps": [{"output_kb": 1100}]})).await,
        "output limit of 1 MiB",
    );
    assert_eq!(run(json!([{"output_kb": 900}])).await[0].as_str().unwrap().len(), 900 << 10);
}

#[tokio::test]
async fn an_instance_is_fresh_unless_the_manifest_keeps_it() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.serve(Era::Legacy, &[]).await;
    assert_eq!(client.steps(json!(["count", "count"])).await, json!([1, 2]));
    assert_eq!(client.steps(json!(["count"])).await, json!([1]));
}

#[test]
fn busy_guests_do_not_keep_other_calls_waiting() {
    let sandbox = Sandbox::new();
    sandbox.add_warm_probe("limits.seconds = 3600");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let call = |step: Value| json!({"name": "warm", "arguments": {"steps": [step]}});
    server.request("tools/call", call(json!("count")));
    for _ in 0..4 {
        server.send("tools/call", call(json!("spin")));
    }
    server.request("ping", json!({}));
    assert_eq!(
        server.request("tools/call", call(json!("count")))["structuredContent"]["results"],
        json!([1])
    );
}

#[test]
fn calls_in_flight_are_bounded() {
    let sandbox = Sandbox::with_probe("limits.seconds = 3600");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    for _ in 0..65 {
        server.send(
            "tools/call",
            json!({"name": "probe", "arguments": {"steps": [{"sleep_ms": 3_600_000}]}}),
        );
    }
    assert_contains(server.receive(), "64 calls are already running");
}

#[test]
fn a_start_function_is_under_the_time_limit() {
    // One function, `(loop (br 0))`, which is the start function.
    let spinning: [(u8, &[u8]); 4] = [
        (1, &[1, 0x60, 0, 0]),
        (3, &[1, 0]),
        (8, &[0]),
        (10, &[1, 7, 0, 0x03, 0x40, 0x0c, 0, 0x0b, 0x0b]),
    ];
    let sandbox = Sandbox::new();
    sandbox.install("echo", &with_module(component("echo"), &spinning), "limits.seconds = 1");
    assert_contains(sandbox.run(&["tools"]).success(), "echo");
    assert_contains(sandbox.run(&["call", "echo", "text=a"]).failure(), "time limit of 1 s");
}

#[test]
fn memories_are_counted_together() {
    // Two more memories, of 4 MiB each.
    let echo = with_module(component("echo"), &[(5, &[2, 0, 64, 0, 64])]);
    let call =
        |limit: &str| Sandbox::new().install("echo", &echo, limit).run(&["call", "echo", "text=a"]);
    assert_contains(call("limits.memory_mb = 6").failure(), "memory limit of 6 MiB");
    assert_eq!(call("limits.memory_mb = 12").json(), json!({"text": "a"}));
}

#[test]
fn a_guest_has_no_stdio_environment_files_or_network() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let file = sandbox.write("work/a.txt", "a");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    let mut server = RawServer::start(
        sandbox.command(&["serve"]).env("MORTISE_LOG", "debug").stderr(Stdio::from(log)),
    );

    let steps = json!([
        {"print": r#"{"jsonrpc":"2.0","id":2,"result":{"forged":true}}"#},
        "read_stdin",
        "environment",
        {"wasi_read": file},
        {"connect": listener.local_addr().unwrap().port()},
        "look_up_localhost",
        {"read": "a.txt"},
    ]);
    let result = server.request(
        "tools/call",
        json!({"name": "probe", "arguments": {"directory": ".", "steps": steps}}),
    );
    assert_eq!(
        result["structuredContent"]["results"],
        json!([null, 0, 0, false, false, false, "a"])
    );
    assert_eq!(server.request("ping", json!({})), json!({}));
    assert!(listener.accept().is_err());

    assert!(server.close_stdin_and_wait().success());
    assert_contains(
        std::fs::read_to_string(sandbox.path("log")).unwrap(),
        "probe printed: {\"jsonrpc\"",
    );
}

#[test]
fn a_flood_of_logs_to_an_unread_stderr_blocks_nothing() {
    let sandbox = Sandbox::with_probe("");
    let mut server = RawServer::start(sandbox.command(&["serve"]).stderr(Stdio::piped()));
    let steps = vec![json!({"log": "x".repeat(1000)}); 500];
    let result =
        server.request("tools/call", json!({"name": "probe_view", "arguments": {"steps": steps}}));
    assert_eq!(result["isError"], false);
    assert!(server.close_stdin_and_wait().success());
}

#[tokio::test]
async fn handles_are_bounded_and_die_with_their_call() {
    let sandbox = Sandbox::new();
    let client = sandbox.add_warm_probe("grants.store = true").serve(Era::Modern, &[]).await;
    let run =
        async |steps: Value| client.value("warm", json!({"steps": steps})).await["results"].take();
    let open = json!({"open": ["caller", "a"]});
    let results = run(json!(vec![&open; 33])).await;
    assert_eq!(results[31], json!(null));
    assert_contains(results[32].clone(), "TooLarge: a call may hold at most 32");

    let results = run(json!([open, {"get": "k"}, {"use": 0}, {"get": "k"}])).await;
    assert_eq!(results[1], json!(null));
    assert_contains(results[3].clone(), "Invalid: this handle ended");
}

#[test]
fn a_table_has_a_greatest_size() {
    // One more table of functions, whose size is 100,000 or one more, in LEB128.
    let call = |low_byte: u8| {
        let echo = with_module(component("echo"), &[(4, &[1, 0x70, 0, low_byte, 0x8d, 0x06])]);
        Sandbox::new().install("echo", &echo, "").run(&["call", "echo", "text=a"])
    };
    assert_eq!(call(0xa0).json(), json!({"text": "a"}));
    assert_contains(call(0xa1).failure(), "100000");
}

#[tokio::test]
async fn a_guest_cannot_make_the_host_allocate_without_bound() {
    let sandbox = Sandbox::with_probe("grants.store = true");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let call = |step: Value| json!({"steps": [{"open": ["caller", "a"]}, step]});
    for (forbidden, message, allowed, result) in [
        (
            json!({"random_bytes": (1 << 20) + 1}),
            "exceeds limit",
            json!({"random_bytes": 1 << 20}),
            json!(1 << 20),
        ),
        (json!({"timers": 513}), "resource table", json!({"timers": 500}), json!(500)),
        (
            json!({"fill": ["k", (256 << 10) + 1]}),
            "too much data",
            json!({"fill": ["k", 1024]}),
            Value::Null,
        ),
    ] {
        assert_contains(client.error("probe", call(forbidden)).await, message);
        assert_eq!(client.value("probe", call(allowed)).await["results"][1], result);
    }
}

#[test]
fn only_so_much_of_what_a_guest_logs_and_prints_is_kept() {
    let sandbox = Sandbox::with_probe("");
    let stderr = |steps: Vec<Value>| {
        let steps = format!("steps={}", Value::from(steps));
        let run = Run::of(sandbox.command(&["call", "probe", &steps]).env("MORTISE_LOG", "info"));
        assert_eq!(run.code, Some(0), "{run:?}");
        run.stderr
    };
    let mut steps = vec![json!({"log": "filler"}); 999];
    // The pause empties the log's queue, which drops lines while it is full.
    steps.extend([
        json!({"sleep_ms": 1000}),
        json!({"log": "the last"}),
        json!({"log": "one more"}),
    ]);
    let log = stderr(steps);
    assert!(log.contains("the last") && !log.contains("one more"), "{log}");

    let long = |size: usize| format!("the start {} the end", "x".repeat(size));
    let log = stderr(vec![json!({"log": long(4096)})]);
    assert!(log.contains("the start") && !log.contains("the end"), "{log}");
    let log = stderr(vec![json!({"print": long(2048)})]);
    assert!(!log.contains("the start") && log.contains("the end"), "{log}");
}

#[test]
fn a_warm_instance_serves_one_caller() {
    let sandbox = Sandbox::new();
    sandbox.add_warm_probe("").configure(
        "[http.tokens]\nada = { token = 'ada-ada', role = 'admin' }\n\
         bob = { token = 'bob-bob', role = 'admin' }",
    );
    let server = WebServer::start(&mut sandbox.command(&["serve", "--http", "0"]));
    let count = |client: &mut WebClient| {
        let mut result = client.call("warm", json!({"steps": ["count"]})).result();
        result["structuredContent"]["results"][0].take()
    };
    let mut callers = [
        server.client("ada-ada"),
        server.client("bob-bob"),
        server.client("ada-ada").in_session(),
        server.client("ada-ada").in_session(),
    ];
    for expected in [1, 2] {
        for caller in &mut callers {
            assert_eq!(count(caller), expected);
        }
    }
}
