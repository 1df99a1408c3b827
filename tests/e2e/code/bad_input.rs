//! Scripts that would never end, or never fit.

use serde_json::json;

use super::EXECUTE;
use crate::support::{Era, RawServer, Sandbox, assert_contains};

#[tokio::test]
async fn what_never_ends_is_stopped_while_other_calls_go_on() {
    let sandbox = Sandbox::with_probe("limits.seconds = 3600");
    let client =
        sandbox.configure("[plugins.code-mode]\nlimits.seconds = 10").serve(Era::Modern, &[]).await;
    assert_eq!(client.run("return tools.probe().results").await, "[]");
    let endless = [
        "for (;;) try { for (;;); } catch {}",
        "/^(a+)+$/.test('a'.repeat(99) + 'b')",
        "for (;;) await 1",
        "tools.probe({steps: [{sleep_ms: 3600000}]})",
    ];
    let mut stopped =
        std::pin::pin!(futures_util::future::join_all(endless.map(|code| client.fail(code))));
    tokio::select! {
        biased;
        _ = &mut stopped => panic!("the quick script had to wait"),
        quick = client.run("return 1") => assert_eq!(quick, "1"),
    }
    for error in stopped.await {
        assert_contains(error, "was stopped at its time limit of 10 s");
    }
    assert_eq!(client.run("return 1").await, "1");
}

#[tokio::test]
async fn what_never_fits_ends_in_one_clear_error() {
    let sandbox = Sandbox::with_probe("");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let (memory, stack) =
        ("out of memory, at its limit of 128 MiB", "Maximum call stack size exceeded");
    // What takes little of QuickJS's stack reaches the host's limit first.
    let either = "stack";
    let deep =
        |open: &str, close: &str| format!("{}1{}", open.repeat(16_000), close.repeat(16_000));
    for (code, expected) in [
        ("const all = []; for (;;) all.push(new Array(1e5).fill(0))", memory),
        ("let list; for (;;) list = {list}", memory),
        ("new ArrayBuffer(2 ** 30)", memory),
        ("const f = n => f(n + 1) + 1; f(0)", stack),
        ("const a = {get b() { return [1].map(() => a.b) }}; a.b", stack),
        ("JSON.parse('['.repeat(1e6))", either),
        ("let a = []; for (let i = 0; i < 1e5; i++) a = [a]; return a", either),
        (&deep("(", ")"), either),
        (&deep("[", "]"), either),
        (
            "const a = {}; a.a = a; return a",
            "the result cannot be made into JSON: TypeError: circular reference",
        ),
        ("tools.probe({word: 'a'.repeat(9 << 20)})", "at most 8 MiB"),
    ] {
        let error = client.fail(code).await;
        assert!(error.contains(expected) && !error.contains("crashed"), "{error}");
    }
    assert_eq!(client.run("const f = n => n && f(n - 1) + 1; return f(1500)").await, "1500");
    assert_eq!(
        client.run("const f = () => f(); try { f() } catch (it) { return it.name }").await,
        "RangeError"
    );
}

#[test]
fn cancelling_stops_the_script_and_its_nested_calls() {
    let sandbox = Sandbox::with_probe("limits.seconds = 3600");
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let call =
        |code| json!({"name": EXECUTE, "arguments": {"code": code}, "_meta": {"progressToken": 1}});
    // Together they are more than may run at once, so each must really have ended.
    for _ in 0..8 {
        let calls = "tools.parallel([...Array(9).fill(['probe', {steps: [{sleep_ms: 3600000}]}]), ['probe', {steps: [{progress: 1}, 'spin']}]])";
        let id = server.send("tools/call", call(calls));
        assert_eq!(server.receive()["method"], "notifications/progress");
        server.notify("notifications/cancelled", json!({"requestId": id}));
    }
    let result = server.request(
        "tools/call",
        call("return tools.parallel(Array(16).fill(['probe'])).some(it => it.error)"),
    );
    assert_eq!(result["content"][0]["text"], "false");
}
