//! What a sandbox costs, and what parallel calls save.

use serde_json::{Value, json};

use crate::guard::Figure::Ratio;
use crate::guard::Target::AtMost;
use crate::measure::{medians, resident_megabytes, timed};
use crate::report::Report;
use crate::support::fixtures::component;
use crate::support::{RawServer, Sandbox};

const SLOW_CALL: &str = "['probe', {steps: [{sleep_ms: 100}]}]";

fn execute(server: &mut RawServer, code: &str, expected: &str) -> std::time::Duration {
    let call = json!({"name": "mortise_execute", "arguments": {"code": code}});
    let (time, result): (_, Value) = timed(|| server.request("tools/call", call));
    assert_eq!(result["content"][0]["text"], expected);
    time
}

pub fn run(report: &mut Report) {
    let sandbox = Sandbox::with_probe("");
    sandbox.install("echo", &component("echo"), "");
    let server = &mut RawServer::start(&mut sandbox.command(&["serve"]));
    execute(server, "tools.probe(); return tools.echo({text: 'compiled'}).text", "compiled");

    let [ping, script] = medians(3000, || {
        [timed(|| server.request("ping", json!({}))).0, execute(server, "return 1", "1")]
    });
    report.time("ping", ping);
    report.time("`return 1`, in a fresh sandbox", script);
    let ratio = script.div_duration_f64(ping);
    report.check("`return 1`: pings", Ratio(ratio), AtMost(15.0));

    let calls =
        |count| format!("for (let n = 0; n < {count}; n++) tools.echo({{text: ''}}); return 1");
    let [typed, one, hundred] = medians(200, || {
        ["const a: number = 1; return a", &calls(1), &calls(100)].map(|it| execute(server, it, "1"))
    });
    report.time("one line of TypeScript", typed);
    report.time("a script with one call of a tool", one);
    report.time("each further call", hundred.saturating_sub(one) / 99);

    let slow = |count| {
        format!("return tools.parallel(Array({count}).fill({SLOW_CALL})).some(it => it.error)")
    };
    let [one, ten] = medians(11, || [1, 10].map(|count| execute(server, &slow(count), "false")));
    report.time("one call to a tool that waits 100 ms", one);
    report.time("ten, with tools.parallel", ten);
    let ratio = ten.div_duration_f64(one);
    report.check("ten calls, times one", Ratio(ratio), AtMost(1.5));
    report.figure("memory afterwards", format!("{:.1} MB", resident_megabytes(server.child.id())));
}
