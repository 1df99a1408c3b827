//! Background jobs: wait timeouts, queued runs, leases and stalls.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::support::fixtures::ALL_GRANTS;
use crate::support::{Client, Era, RawServer, Sandbox, assert_contains, eventually};

const FOREVER: u64 = 3_600_000;

fn impatient() -> Sandbox {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.configure("[jobs]\npatience_seconds = 0.3");
    sandbox
}

/// A job that leaves the file `out/NAME`, and then does `rest`.
fn marking(sandbox: &Sandbox, name: &str, rest: Value) -> Value {
    json!({"job": [{"progress": 7}, {"root": sandbox.path("out")}, {"write": [name, ""]}, rest]})
}

async fn start_endless_job(sandbox: &Sandbox) -> Client {
    let client = sandbox.serve(Era::Modern, &[]).await;
    let outcome = client.step(marking(sandbox, "first", json!({"sleep_ms": FOREVER}))).await;
    assert!(outcome["running"].is_u64(), "{outcome}");
    eventually("the job started", || sandbox.path("out/first").exists()).await;
    client
}

#[tokio::test]
async fn a_job_has_the_calls_roots_and_caller_and_a_fresh_instance() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.write("work/a.txt", "a");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let open = json!({"open": ["caller", "a"]});
    let steps = json!(["count", open, {"commit": [[["k", "v"]], []]}, {"job": ["count", {"read": "a.txt"}, open, {"get": "k"}]}]);
    assert_eq!(client.steps(steps).await[3], json!({"finished": [1, "a", null, "v"]}));

    assert_eq!(client.step(json!({"job": [{"fail": "no luck"}]})).await, "Failed: no luck");
    assert_contains(client.step(json!({"job": [{"panic": "worse luck"}]})).await, "worse luck");
    assert_contains(client.step(json!({"job": [{"job": []}]})).await, "a job cannot start another");
}

#[test]
fn a_command_waits_past_its_time_limit_and_a_servers_patience() {
    let sandbox = Sandbox::with_probe(&format!(
        "{ALL_GRANTS}limits.seconds = 10\n[jobs]\npatience_seconds = 0"
    ));
    let value = sandbox.run(&["call", "probe", r#"steps=[{"job":[{"sleep_ms":10500}]}]"#]).json();
    assert_eq!(value["results"], json!([{"finished": [null]}]));
}

#[test]
fn a_job_is_stopped_only_if_it_makes_no_progress() {
    let sandbox = Sandbox::with_probe(&format!("{ALL_GRANTS}[jobs]\nstall_seconds = 10"));
    let run = |steps: Value| {
        sandbox.run(&["call", "probe", &format!("steps={}", json!([{"job": steps}]))]).json()
    };
    assert_contains(
        run(json!([{"sleep_ms": FOREVER}]))["results"].take(),
        "after 10 s without progress",
    );
    let steady = (0..55).flat_map(|done| [json!({"progress": done}), json!({"sleep_ms": 200})]);
    assert!(run(steady.collect())["results"][0]["finished"].is_array());
}

#[tokio::test]
async fn equal_queued_requests_share_one_run() {
    let sandbox = impatient();
    sandbox.add_warm_probe(ALL_GRANTS);
    let client = start_endless_job(&sandbox).await;
    // More than may be queued, all of which wait behind the first and show its progress.
    let outcomes = client.steps(json!(vec![json!({"job": ["count"]}); 40])).await;
    assert_eq!(outcomes, json!(vec![json!({"running": 7}); 40]));

    let distinct: Vec<_> = (0..40).map(|time| json!({"job": [{"sleep_ms": time}]})).collect();
    assert_contains(client.steps(json!(distinct)).await[39].take(), "probe has 32 jobs waiting");

    let elsewhere = client.value("warm", json!({"steps": [{"job": []}]})).await;
    assert!(elsewhere["results"][0].is_object(), "another plugin has its own slots: {elsewhere}");
}

#[tokio::test]
async fn a_second_process_waits_for_the_lease_until_its_holder_is_killed() {
    let sandbox = impatient();
    let mut holder = start_endless_job(&sandbox).await;
    let waiter = sandbox.serve(Era::Legacy, &[]).await;
    let job = marking(&sandbox, "second", json!("count"));
    let mut outcome = Value::Null;
    for _ in 0..100 {
        outcome = waiter.step(job.clone()).await;
        if outcome != json!({"running": 0}) {
            break;
        }
    }
    assert_eq!(outcome, json!({"running": 7}), "it shows the holder's progress");
    assert!(!sandbox.path("out/second").exists());

    holder.server.kill().await.unwrap();
    eventually("the waiting job ran", || sandbox.path("out/second").exists()).await;
}

/// Holds the lease of the probe's job, as another process would.
fn hold_lease(sandbox: &Sandbox) -> File {
    let lease = File::open(sandbox.write("work/.probe/probe.work.job", "")).unwrap();
    lease.lock().unwrap();
    lease
}

/// Sends a call that asks for a job, and returns its id once it is waiting.
fn ask_for_job(server: &mut RawServer, token: &str, job: &Value) -> u64 {
    let arguments = json!({"directory": ".", "steps": [job]});
    let call = json!({"name": "probe", "arguments": arguments, "_meta": {"progressToken": token}});
    let id = server.send("tools/call", call);
    while server.receive()["params"]["progressToken"] != token {}
    id
}

fn cancel(server: &mut RawServer, id: u64) {
    server.notify("notifications/cancelled", json!({"requestId": id}));
    let ping = server.send("ping", json!({}));
    reply_to(server, ping);
}

fn reply_to(server: &mut RawServer, id: u64) -> Value {
    let mut messages = std::iter::repeat_with(|| server.receive());
    messages.find(|message| message["id"] == id).unwrap()["result"]["structuredContent"].take()
}

fn run_job(server: &mut RawServer, job: Value) -> (u64, Value) {
    let arguments = json!({"directory": ".", "steps": [job]});
    let id = server.send("tools/call", json!({"name": "probe", "arguments": arguments}));
    (id, reply_to(server, id)["results"][0].take())
}

#[tokio::test]
async fn cancelling_the_only_call_stops_its_job_and_keeps_its_commits() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let open = json!({"open": ["workspace", "a"]});
    let job = json!({"job": [open, {"commit": [[["k", "v"]], []]}, {"progress": 1}, "spin"]});
    let id = ask_for_job(&mut server, "only", &job);
    cancel(&mut server, id);
    let (_, next) = run_job(&mut server, json!({"job": [open, {"get": "k"}]}));
    assert_eq!(next, json!({"finished": [null, "v"]}));
}

#[tokio::test]
async fn a_queued_job_is_dropped_only_if_no_call_still_waits_for_it() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let lease = hold_lease(&sandbox);
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let alone = ask_for_job(&mut server, "alone", &marking(&sandbox, "alone", json!("count")));
    let shared = marking(&sandbox, "shared", json!("count"));
    let first = ask_for_job(&mut server, "first", &shared);
    let second = ask_for_job(&mut server, "second", &shared);
    cancel(&mut server, alone);
    cancel(&mut server, first);

    drop(lease);
    assert_eq!(reply_to(&mut server, second)["results"][0]["finished"][3], 1);
    assert!(!sandbox.path("out/alone").exists());
}

#[tokio::test]
async fn no_cancellation_stops_a_job_that_was_said_to_be_running() {
    let sandbox = Sandbox::with_probe(&format!("{ALL_GRANTS}[jobs]\npatience_seconds = 10"));
    let lease = hold_lease(&sandbox);
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let job = marking(&sandbox, "done", json!("count"));
    let (answered, outcome) = run_job(&mut server, job.clone());
    assert_eq!(outcome, json!({"running": 0}));
    // Some clients do this after every call.
    cancel(&mut server, answered);
    let joined = ask_for_job(&mut server, "joined", &job);
    cancel(&mut server, joined);

    drop(lease);
    eventually("the job ran", || sandbox.path("out/done").exists()).await;
}

#[tokio::test]
async fn a_late_failure_reaches_the_next_call_unless_a_run_has_succeeded_since() {
    let sandbox = impatient();
    let client = sandbox.serve(Era::Modern, &[]).await;
    let (failing, endless) = (json!({"fail": "disk full"}), json!({"sleep_ms": FOREVER}));
    let queue = async |name: &str, rest: &Value| {
        let outcome = client.step(marking(&sandbox, name, rest.clone())).await;
        assert!(outcome["running"].is_u64(), "{outcome}");
    };

    let lease = hold_lease(&sandbox);
    queue("forgiven", &failing).await;
    queue("succeeded", &json!("count")).await;
    drop(lease);
    eventually("both ran", || sandbox.path("out/succeeded").exists()).await;

    let lease = hold_lease(&sandbox);
    queue("failed", &failing).await;
    queue("endless", &endless).await;
    drop(lease);
    eventually("the last began", || sandbox.path("out/endless").exists()).await;
    assert_contains(client.step(json!({"job": []})).await, "Failed: disk full");
    assert_eq!(client.step(json!({"job": []})).await, json!({"running": 7}));
}

#[tokio::test]
async fn a_failure_is_kept_while_no_run_is_left() {
    let sandbox = impatient();
    let log = File::create(sandbox.path("log")).unwrap();
    let mut server = RawServer::start(sandbox.command(&["serve"]).stderr(log));
    let lease = hold_lease(&sandbox);
    assert_eq!(
        run_job(&mut server, json!({"job": [{"fail": "disk full"}]})).1,
        json!({"running": 0})
    );
    drop(lease);
    let logged = || fs::read_to_string(sandbox.path("log")).unwrap();
    eventually("the job failed", || logged().contains("disk full")).await;
    let (_, next) = run_job(&mut server, json!({"job": [{"sleep_ms": FOREVER}]}));
    assert_contains(next, "Failed: disk full");
}

#[tokio::test]
async fn a_command_without_a_terminal_says_once_that_it_waits_for_the_lease() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let lease = hold_lease(&sandbox);
    let mut command = sandbox.command(&["call", "probe", "directory=.", r#"steps=[{"job":[]}]"#]);
    command.stdout(std::process::Stdio::null()).stderr(File::create(sandbox.path("log")).unwrap());
    let mut child = command.spawn().unwrap();
    let logged = || fs::read_to_string(sandbox.path("log")).unwrap();
    eventually("it said so", || logged().contains("waiting for another mortise process")).await;
    drop(lease);
    assert!(child.wait().unwrap().success());
    assert_eq!(logged().lines().count(), 1);
}
