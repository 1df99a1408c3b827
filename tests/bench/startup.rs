//! From starting the process to a complete `tools/list`, and the memory that it then holds.
//! Also the size of the binary.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::guard::Figure::Megabytes;
use crate::guard::Target::AtMost;
use crate::measure::{medians, private_megabytes, resident_megabytes, timed};
use crate::peers;
use crate::report::Report;
use crate::support::{RawServer, Sandbox};

const PEER: &str = "opencode-history-mcp";

pub fn run(report: &mut Report) {
    let peer = peers::python_program(PEER, "0.1.0");
    let mut megabytes = [(0.0, None); 2];
    let [ours, theirs] = medians(7, || {
        let sandbox = Sandbox::with_empty_cache();
        let mut peer = Command::new(&peer);
        peer.env_clear().env("HOME", sandbox.path("")).stderr(Stdio::null());
        let starts = [start(&mut sandbox.command(&["serve"])), start(&mut peer)];
        megabytes = starts.map(|(_, megabytes)| megabytes);
        starts.map(|(time, _)| time)
    });

    report.time("mortise: start to tools/list, on an empty cache", ours);
    report.time(&format!("{PEER}: the same"), theirs);
    report.faster("start", [ours, theirs], 50.0);
    let [(ours, our_own), (theirs, their_own)] = megabytes;
    report.check("mortise: idle memory", Megabytes(ours), AtMost(20.0));
    report.figure(&format!("{PEER}: idle memory"), format!("{theirs:.1} MB"));
    if let (Some(ours), Some(theirs)) = (our_own, their_own) {
        report.figure("of those, not mapped from a file", format!("{ours:.1} and {theirs:.1} MB"));
    }
    let size = std::fs::metadata(env!("CARGO_BIN_EXE_mortise")).unwrap().len() as f64 / 1e6;
    report.check("the binary", Megabytes(size), AtMost(70.0));
}

fn start(command: &mut Command) -> (Duration, (f64, Option<f64>)) {
    let (time, (server, list)) = timed(|| {
        let mut server = RawServer::start(command);
        let list = server.request("tools/list", json!({}));
        (server, list)
    });
    assert!(
        list["tools"][0].is_object() && list["nextCursor"].is_null(),
        "{command:?} listed {list}"
    );
    let process = server.child.id();
    (time, (resident_megabytes(process), private_megabytes(process)))
}
