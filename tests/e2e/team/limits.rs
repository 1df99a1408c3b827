//! Sessions, requests in flight, and the drain.

use std::io::Write;
use std::net::TcpStream;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use serde_json::json;

use super::{TOKENS, wait_until};
use crate::support::fixtures::{component, probe_manifest, with_manifest};
use crate::support::mock::{Mock, reply};
use crate::support::web::{WebClient, WebServer};
use crate::support::{Sandbox, assert_contains};

/// A server whose probe can be made to wait for an upstream, until the test lets it answer.
struct Held {
    server: WebServer,
    upstream: Mock,
    release: mpsc::Sender<()>,
    _sandbox: Sandbox,
}

impl Held {
    fn new(lines: &str) -> Self {
        let (release, released) = mpsc::channel();
        let released = Arc::new(Mutex::new(released));
        let upstream =
            Mock::start(move |_, out| (released.lock().recv(), reply(out, 200, &[], "late")).1);
        let (sandbox, mut manifest) = (Sandbox::new(), probe_manifest("probe"));
        manifest["capabilities"]["http"] = json!(["*"]);
        let grant = format!("grants.http = ['{}']", upstream.origin);
        sandbox.install("probe", &with_manifest(component("probe"), &manifest), &grant);
        let server = sandbox.configure(&format!("[http]\n{lines}\n{TOKENS}")).web();
        Self { server, upstream, release, _sandbox: sandbox }
    }

    fn begin(&self, mut client: WebClient) -> WebClient {
        let before = self.upstream.requests().len();
        let steps = json!([{"send": {"method": "POST", "url": self.upstream.url("/")}}]);
        client
            .begin("tools/call", json!({"name": "probe", "arguments": {"steps": steps}}))
            .unwrap();
        wait_until("the call reached its upstream", || self.upstream.requests().len() > before);
        client
    }
}

#[test]
fn past_a_limit_a_request_is_refused_while_the_others_go_on() {
    let held = Held::new("requests_per_caller = 2\nmax_requests = 3\nbody_bytes = 1000");
    let client = |token| held.server.client(token);
    let mut waiting =
        vec![held.begin(client("dev-dev")), held.begin(client("dev-dev").in_session())];
    let refused = client("dev-dev").call("probe", json!({}));
    assert_eq!((refused.status, refused.header("retry-after")), (429, Some("1")));
    client("bob-bob").call("probe", json!({})).result();
    waiting.push(held.begin(client("bob-bob")));
    assert_eq!(client("ada-ada").call("probe", json!({})).status, 503);
    assert_contains(client("ada-ada").get("/metrics").body, "mortise_requests_in_flight 3");

    waiting.iter().for_each(|_| held.release.send(()).unwrap());
    for mut client in waiting {
        assert_contains(client.receive().unwrap().result(), "late");
    }
    assert_eq!(client("dev-dev").call("probe", json!({"word": "a".repeat(1000)})).status, 413);
    let metrics = client("ada-ada").get("/metrics").body;
    assert_contains(&*metrics, r#"mortise_tool_calls_total{tool="probe",outcome="ok"} 4"#);
    assert_contains(metrics, r#"mortise_http_responses_total{status="429"} 1"#);

    let mut raw = TcpStream::connect(("127.0.0.1", held.server.port)).unwrap();
    raw.write_all(b"\x16\x03\x01 not HTTP\r\n\r\n").unwrap();
    assert!(client("dev-dev").send("POST /mcp", "", "{").status / 100 == 4);
    client("dev-dev").call("probe", json!({})).result();
}

#[test]
fn a_client_that_hangs_up_cancels_its_call() {
    let held = Held::new("");
    drop(held.begin(held.server.client("dev-dev")));
    wait_until("the call was cancelled", || {
        held.server.client("ada-ada").get("/metrics").body.contains(r#"outcome="cancelled"} 1"#)
    });
}

#[test]
fn a_call_counts_until_it_ends_and_a_listener_does_not_count() {
    let held = Held::new("requests_per_caller = 1");
    let client = || held.server.client("dev-dev");
    let listen = |uris: usize| {
        let mut listener = client();
        let wanted = json!({"notifications": {"resourceSubscriptions": vec!["a://b"; uris]}});
        listener.begin("subscriptions/listen", wanted).unwrap();
        listener
    };
    assert!(listen(1001).receive().unwrap().json()["error"].is_object());
    let _listeners = [listen(1000), listen(1)];
    drop(held.begin(client().in_session()));
    for _ in 0..20 {
        assert_eq!(client().call("probe", json!({})).status, 429);
    }
    held.release.send(()).unwrap();
    wait_until("the call ended", || client().call("probe", json!({})).status == 200);
}

#[test]
fn sessions_are_limited_and_end_when_deleted_or_idle() {
    let sandbox = Sandbox::new();
    let server = sandbox.configure("[http]\nmax_sessions = 1").open_web();
    let mut first = server.client("").in_session();
    assert_eq!(server.client("").initialize().status, 503);
    let odd = r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"name": 1, "name": 1,
        "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}}"#;
    assert_eq!(server.client("").send("POST /mcp", "", odd).status, 503);
    server.client("").request("tools/list", json!({})).result();
    assert_eq!(first.send("DELETE /mcp", "", "").status / 100, 2);
    assert_eq!(first.request("ping", json!({})).status, 404);
    server.client("").initialize().result();

    let server = sandbox.configure("session_idle_seconds = 1").open_web();
    let mut idle = server.client("").in_session();
    wait_until("it expired", || {
        server.client("").get("/mcp/sessions").json()["activeSessionCount"] == 0
    });
    assert_eq!(idle.request("ping", json!({})).status, 404);
}

#[test]
fn on_sigterm_calls_in_flight_end_and_new_ones_are_turned_away() {
    let mut held = Held::new("");
    let mut listener = held.server.client("bob-bob");
    listener
        .begin("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}))
        .unwrap();
    let waiting = [held.server.client("dev-dev"), held.server.client("dev-dev").in_session()]
        .map(|it| held.begin(it));
    let id = rustix::process::Pid::from_child(&held.server.child);
    rustix::process::kill_process(id, rustix::process::Signal::TERM).unwrap();
    wait_until("it began to drain", || held.server.client("").get("/healthz").status == 503);
    assert_eq!(held.server.client("dev-dev").call("probe", json!({})).status, 503);

    waiting.iter().for_each(|_| held.release.send(()).unwrap());
    for mut client in waiting {
        assert_contains(client.receive().unwrap().result(), "late");
    }
    assert!(held.server.child.wait().unwrap().success());
    assert!(!held.server.log.lock().contains("outlasted"));
}
