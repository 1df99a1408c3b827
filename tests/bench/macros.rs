//! What macro expansion costs on Linux 6.12, beside the first index and beside `gcc -E`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::guard::Figure::Megabytes;
use crate::guard::Target::AtMost;
use crate::kernel::warmed_sandbox;
use crate::measure::{succeed, timed};
use crate::report::Report;
use crate::support::kernel::unpack_current;
use crate::support::{RawServer, Sandbox, data};

const DIRECTORY: &str = "mm";
const CALLEE: &str = "usb_submit_urb";

struct Server(RawServer);

impl Server {
    /// Starts a server, and lets it walk the tree for changes.
    fn start(sandbox: &Sandbox) -> Self {
        let mut server = Self(RawServer::start(&mut sandbox.command(&["serve"])));
        server.call("preprocess_config", json!({"config_path": sandbox.path("build/.config")}));
        server
    }

    fn call(&mut self, tool: &str, arguments: Value) -> (Duration, String) {
        let (time, result) =
            timed(|| self.0.request("tools/call", json!({"name": tool, "arguments": arguments})));
        assert_ne!(result["isError"], true, "{result}");
        (time, result["content"][0]["text"].as_str().unwrap().to_owned())
    }
}

pub fn run(report: &mut Report) {
    let sandbox = warmed_sandbox();
    unpack_current(&sandbox.path("work"), &sandbox.path("build"));
    let index = timed(|| sandbox.run(&["index"]).success()).0;
    report.time("first index", index);
    let mut share = |what: &str, (time, answer): (Duration, String), wanted: &str, most: f64| {
        assert!(answer.contains(wanted), "{answer}");
        report.part_of_index(what, time, index, most);
    };

    let mut server = Server::start(&sandbox);
    share(
        "callers, on a new server",
        server.call("get_callers", json!({"func": CALLEE})),
        "calls to it",
        2.0,
    );
    let changed = json!({"func": CALLEE, "define_overrides": {"CONFIG_USB_SERIAL_FTDI_SIO": "y"}});
    share("callers, under a new config", server.call("get_callers", changed), "calls to it", 2.0);

    let mut server = Server::start(&sandbox);
    let path = json!({"A": "sys_sendto", "B": "e1000_xmit_frame", "include_indirect": true});
    share(
        "a path, on a new server",
        server.call("get_call_path", path.clone()),
        "→ e1000_xmit_frame",
        25.0,
    );
    share("the same path again", server.call("get_call_path", path), "→ e1000_xmit_frame", 5.0);
    server.call("get_callees", json!({"func": "vfs_read", "include_indirect": true}));
    server.call("get_callers", json!({"func": "printk"}));
    let status = fs::read_to_string(format!("/proc/{}/status", server.0.child.id())).unwrap();
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
    });
    let peak = peak.unwrap() / 1e3;
    report.check("peak memory", Megabytes(peak), AtMost(1500.0));

    // A model would get only the first page, so this server answers as it does to a program.
    let mut server = RawServer::start(&mut sandbox.command(&["serve", "--structured"]));
    let mut export = |prefix: &str| {
        let arguments = json!({"format": "tsv", "path_prefix": [prefix]});
        server.request("tools/call", json!({"name": "export_graph", "arguments": arguments}))["structuredContent"].take()
    };
    // This walks the tree for changes, and reads no header of the kernel.
    export("scripts/basic");
    let (ours, whole) = timed(|| export(DIRECTORY));
    assert!(
        whole["next_cursor"].is_null()
            && whole["content"].as_str().unwrap().contains("mm/vmscan.c")
    );
    let (theirs, files) = preprocess_with_gcc(&sandbox);
    report.time(&format!("export_graph of {DIRECTORY}/"), ours);
    report.time(&format!("gcc -E on its {files} files"), theirs);
    report.faster("export_graph", [ours, theirs], 5.0);
    pointer_calls(report, &sandbox);
}

/// Scores the targets of the labelled calls through pointers.
fn pointer_calls(report: &mut Report, sandbox: &Sandbox) {
    let mut server = RawServer::start(&mut sandbox.command(&["serve", "--structured"]));
    let (mut right, mut found, mut wanted) = (0, 0, 0);
    for row in fs::read_to_string(data("kernel/pointer-calls.tsv")).unwrap().lines() {
        let [file, line, _, targets] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let arguments =
            json!({"func": format!("{file}:{line}"), "include_indirect": true, "limit": 5000});
        let result =
            server.request("tools/call", json!({"name": "get_callees", "arguments": arguments}));
        let edges = result["structuredContent"]["callees"].as_array().unwrap().iter();
        let at_site = edges
            .filter(|it| it["kind"] == "indirect" && it["call_line"].as_u64() == line.parse().ok());
        let ours: BTreeSet<&str> = at_site.filter_map(|it| it["name"].as_str()).collect();
        let labelled: BTreeSet<&str> = targets.split(' ').filter(|it| *it != "-").collect();
        right += ours.intersection(&labelled).count();
        (found, wanted) = (found + ours.len(), wanted + labelled.len());
    }
    report.figure("pointer targets: precision", format!("{right} of {found}"));
    report.figure("pointer targets: recall", format!("{right} of {wanted}"));
}

/// Times the commands that make would run, one after another, with `-E` in place of `-c`.
fn preprocess_with_gcc(sandbox: &Sandbox) -> (Duration, usize) {
    let make = |arguments: &[&str]| {
        let mut make = Command::new("make");
        make.current_dir(sandbox.path("build")).env_remove("MAKEFLAGS");
        succeed(make.args(["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]).args(arguments))
    };
    make(&["-j2", "prepare"]);
    let log = make(&["-n", &format!("{DIRECTORY}/")]);
    let command = |line: &str| {
        let (flags, rest) =
            line.split_once(" -Wp,-MMD,")?.1.split_once(' ')?.1.split_once(" -c -o ")?;
        let source = rest.split([' ', ';']).find(|it| it.ends_with(".c"))?;
        rest.starts_with(DIRECTORY)
            .then(|| format!("aarch64-linux-gnu-gcc {flags} -E -o /dev/null {source}"))
    };
    let commands: Vec<String> = log.lines().filter_map(command).collect();
    let mut shell = Command::new("sh");
    shell
        .current_dir(sandbox.path("build"))
        .arg("-e")
        .arg(sandbox.write("preprocess.sh", commands.join("\n")));
    (timed(|| succeed(&mut shell)).0, commands.len())
}
