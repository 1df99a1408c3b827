//! The round trips of OpenGrok's tools, through a proxy that delays each request.

#[path = "../e2e/opengrok/costs.rs"]
mod costs;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../e2e/opengrok/replay.rs"]
mod replay;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::guard::Figure::{Count, Ratio};
use crate::guard::Target::AtMost;
use crate::measure::{medians, timed};
use crate::report::Report;
use crate::support::mock::Mock;
use crate::support::{RawServer, Sandbox};
use replay::{CONTEXT, Exchange, Recording};

const DELAY: Duration = Duration::from_millis(50);

/// When each request came, and when its reply was ready.
type Log = Arc<Mutex<Vec<(Instant, Instant)>>>;

/// Behind it are the recorded replies, or the server at `MORTISE_BENCH_OPENGROK`, a `HOST:PORT`.
fn proxy(log: Log) -> Mock {
    let (recording, live) = (Recording::open("1.14"), std::env::var("MORTISE_BENCH_OPENGROK").ok());
    Mock::start(move |seen, out| {
        let came = Instant::now();
        std::thread::sleep(DELAY);
        let exchange = live
            .as_ref()
            .map(|it| Exchange::fetch(it, &seen.target, None))
            .or_else(|| recording.find(seen));
        log.lock().push((came, Instant::now()));
        exchange.expect("a recorded request").send(out)
    })
}

/// The longest chain of requests, each of which came after the reply to the last.
fn in_a_row(requests: &[(Instant, Instant)]) -> usize {
    let mut free_at = None;
    requests
        .iter()
        .filter(|(came, left)| {
            free_at.is_none_or(|it| it <= *came) && {
                free_at = Some(*left);
                true
            }
        })
        .count()
}

fn call(server: &mut RawServer, tool: &str, arguments: &Value) -> Duration {
    let (time, result) =
        timed(|| server.request("tools/call", json!({"name": tool, "arguments": arguments})));
    assert_ne!(result["isError"], true, "{result}");
    time
}

pub fn run(report: &mut Report) {
    let (log, sandbox, calls) = (Log::default(), Sandbox::new(), costs::calls());
    let proxy = proxy(log.clone());
    let serve = |has_cache: &str| {
        let mut command = sandbox.command(&["serve"]);
        let rates = calls.each_ref().map(|(tool, _)| format!("{tool}:1000000")).join(",");
        command
            .env("OPENGROK_BASE_URL", proxy.url(CONTEXT))
            .env("OPENGROK_PER_TOOL_RATELIMIT", rates);
        RawServer::start(command.envs([
            ("OPENGROK_CACHE_ENABLED", has_cache),
            ("OPENGROK_RATELIMIT_ENABLED", "false"),
            ("MORTISE_LOG", "error"),
        ]))
    };

    let mut server = serve("false");
    let times = medians(21, || {
        calls.each_ref().map(|(tool, arguments)| call(&mut server, tool, arguments))
    });
    calls
        .iter()
        .zip(times)
        .for_each(|((tool, _), time)| report.time(&format!("{tool}, with no cache"), time));
    let ratio = times[1].div_duration_f64(times[0]);
    report.check("a batch of ten, times one search", Ratio(ratio), AtMost(1.5));

    for (index, (tool, arguments)) in calls.iter().enumerate() {
        let mut server = serve("true");
        log.lock().clear();
        call(&mut server, tool, arguments);
        let first = std::mem::take(&mut *log.lock());
        if index == 0 {
            report.check(&format!("{tool}: requests"), Count(first.len()), AtMost(1.0));
        } else {
            report.figure(&format!("{tool}: requests"), first.len());
            report.check(&format!("{tool}: round trips"), Count(in_a_row(&first)), AtMost(3.0));
        }
        let [ping, again] = medians(2000, || {
            [timed(|| server.request("ping", json!({}))).0, call(&mut server, tool, arguments)]
        });
        let (requests, pings) = (log.lock().len(), again.div_duration_f64(ping));
        report.check(&format!("{tool}, repeated: requests"), Count(requests), AtMost(0.0));
        report.check(&format!("{tool}, repeated: pings"), Ratio(pings), AtMost(10.0));
    }
}
