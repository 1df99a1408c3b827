//! What the gateway and the sandbox add to a round trip.

use serde_json::{Value, json};

use crate::guard::Figure::Ratio;
use crate::guard::Target::AtMost;
use crate::measure::{medians, resident_megabytes, timed};
use crate::report::Report;
use crate::support::fixtures::{component, with_manifest};
use crate::support::{RawServer, Sandbox};

pub fn run(report: &mut Report) {
    let mut manifest: Value =
        serde_json::from_str(include_str!("../fixtures/echo/manifest.json")).unwrap();
    for (keep_warm, instance) in [(false, "a fresh instance"), (true, "a warm instance")] {
        manifest["keep_warm"] = keep_warm.into();
        let sandbox = Sandbox::with_empty_cache();
        sandbox.install("echo", &with_manifest(component("echo"), &manifest), "");
        sandbox.run(&["call", "echo", "text=compile"]).success();

        let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
        let [ping, echo] = medians(10_000, || {
            let (ping, _) = timed(|| server.request("ping", json!({})));
            let call = json!({"name": "echo", "arguments": {"text": "hello"}});
            let (echo, result) = timed(|| server.request("tools/call", call));
            assert_eq!(result["structuredContent"]["text"], "hello");
            [ping, echo]
        });

        report.time("ping", ping);
        report.time(&format!("echo, in {instance}"), echo);
        let ratio = echo.div_duration_f64(ping);
        report.check(&format!("{instance}: pings"), Ratio(ratio), AtMost(2.0));
        report.figure(
            "memory after 10,000 calls",
            format!("{:.1} MB", resident_megabytes(server.child.id())),
        );
    }
}
