//! The whole Linux tree: speed against GNU Global, and accuracy against gcc.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::guard::Figure::{Megabytes, Score};
use crate::guard::Target::{AtLeast, AtMost};
use crate::measure::{medians, succeed, timed, timed_with_peak};
use crate::report::Report;
use crate::support::kernel::{score_under, unpack, unpack_current};
use crate::support::{RawServer, Sandbox, data, tool};

const FUNCTION: &str = "cfg80211_get_bss";

/// A question about the graph that costs next to nothing once there is an index.
const OUTLINE: [&str; 3] = ["call", "get_outline", "path=net/wireless/ap.c"];

/// A name, the arguments of make that choose its target, and the directories of 6.12 to score.
const TRUTHS: [(&str, &str, &[&str]); 2] = [
    (
        "arm64",
        "ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-",
        &["kernel/sched", "kernel/locking", "kernel/time", "mm", "fs/proc"],
    ),
    (
        "x86-64",
        "ARCH=x86_64 CC=WRAPPER",
        &["kernel/sched", "kernel/locking", "kernel/time", "fs/proc"],
    ),
];

pub fn warmed_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_empty_cache();
    // Compiling the plugins happens once a release, and is no part of any figure here.
    sandbox.write("warm/a.c", "void f(void) {}");
    sandbox.write("warm/b.S", "");
    sandbox.write("warm/.config", "CONFIG_A=y");
    sandbox
        .run(&["call", "graph_stats", "workspace_path=../warm", "config_path=.config"])
        .success();
    sandbox
}

fn kernel() -> Sandbox {
    let sandbox = warmed_sandbox();
    unpack(&[], &sandbox.path("work"));
    sandbox
}

pub fn speed(report: &mut Report) {
    let sandbox = kernel();
    let (tags, work) = (sandbox.path("tags"), sandbox.path("work"));
    fs::create_dir(&tags).unwrap();
    let mut memory: f64 = 0.0;
    let mut graph_is_first = false;
    let [index, graph, gtags] = medians(3, || {
        // The run after `gtags` finds the caches coldest, so the two take turns at it.
        graph_is_first = !graph_is_first;
        let mut times = [Duration::ZERO; 2];
        for is_graph in [graph_is_first, !graph_is_first] {
            _ = fs::remove_dir_all(work.join(".crag-mcp"));
            let arguments: &[&str] = if is_graph { &OUTLINE } else { &["index"] };
            let (time, peak) = timed_with_peak(&sandbox.command(arguments));
            times[usize::from(is_graph)] = time;
            memory = memory.max(peak);
            succeed(&mut Command::new("sync"));
        }
        let theirs = timed(|| succeed(Command::new("gtags").arg(&tags).current_dir(&work))).0;
        succeed(&mut Command::new("sync"));
        [times[0], times[1], theirs]
    });
    report.time("first index", index);
    report.time("until the graph answers, without search terms", graph);
    report.time("gtags", gtags);
    report.faster("first index", [index, gtags], 3.0);
    let disk = megabytes(&work.join(".crag-mcp"));
    report.check("peak memory", Megabytes(memory), AtMost(1000.0));
    report.check("on disk", Megabytes(disk), AtMost(800.0));
    report.figure("gtags on disk", format!("{:.0} MB", megabytes(&tags)));
    queries(report, &sandbox, index);
    checkouts(report, &sandbox, index);
}

/// Makes the tree a git repository, with a branch that differs in 2,000 files.
fn checkouts(report: &mut Report, sandbox: &Sandbox, index: Duration) {
    sandbox.run_script(
        "git init -q -b main .; git config gc.auto 0; git config core.compression 0
         # Debian's ignore file ends by hiding the whole tree.
         sed -i '\\#^/\\*$#d' .gitignore; git add -A; git commit -qm one; git switch -qc branch
         git ls-files '*.c' | awk 'NR % 16 == 0' | head -2000 | xargs sed -i '1i /* edited */'
         git commit -qam two; git switch -q main; sleep 1; git status -s >/dev/null; sync",
    );
    let call = |tool: &str, argument: &str| {
        let (time, answer) = timed(|| succeed(&mut sandbox.command(&["call", tool, argument])));
        assert!(answer.contains("net/wireless/"), "{answer}");
        time
    };
    let outline = || call("get_outline", "path=net/wireless/ap.c");
    outline();
    let mut status = Command::new("git");
    status.arg("status").current_dir(sandbox.path("work"));
    let [outline, callers, theirs] = medians(5, || {
        let callers = call("get_callers", &format!("func={FUNCTION}"));
        [outline(), callers, timed(|| succeed(&mut status)).0]
    });
    report.time("git status", theirs);
    for (what, ours) in [("a command's get_outline", outline), ("a command's get_callers", callers)]
    {
        report.time(what, ours);
        report.faster(what, [ours, theirs], 1.0);
    }

    let update = |path| timed(|| succeed(&mut sandbox.command(&["index", path]))).0;
    sandbox.run_script("git worktree add -q --detach ../other branch; sync");
    report.part_of_index("the index of a second worktree", update("../other"), index, 25.0);
    sandbox.run_script("git switch -q branch; sync");
    report.part_of_index("the index after a switch of branch", update("."), index, 25.0);
}

fn queries(report: &mut Report, sandbox: &Sandbox, index: Duration) {
    let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
    let mut call = |tool: &str, arguments: Value| {
        let result = server.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_ne!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    };
    let first = timed(|| call("get_callers", json!({"func": FUNCTION}))).0;
    report.time("a new server's first get_callers, which walks the tree", first);

    // A new file each time, so that no switch finds its config in a cache.
    let mut round = 0;
    let [switch] = medians(11, || {
        round += 1;
        let truth = data(["kernel/wifi-a/.config", "kernel/wifi-b/.config"][round % 2]);
        let config = sandbox.write(&format!("{round}.config"), fs::read(truth).unwrap());
        let (time, answer) = timed(|| {
            call("preprocess_config", json!({"config_path": config}));
            call("get_callers", json!({"func": FUNCTION}))
        });
        assert!(answer.contains("hidden by the config"), "{answer}");
        [time]
    });
    report.part_of_index("a config switch plus a query", switch, index, 2.0);

    let edited = sandbox.path("work/net/mac80211/cfg.c");
    let [edit] = medians(11, || {
        round += 1;
        let added = format!("void added{round}(void) {{ {FUNCTION}(); }}\n");
        fs::write(&edited, fs::read_to_string(&edited).unwrap() + &added).unwrap();
        let (time, answer) = timed(|| call("get_callers", json!({"func": FUNCTION})));
        assert!(answer.contains(&format!("added{round}")), "{answer}");
        [time]
    });
    report.part_of_index("one edited file plus a query", edit, index, 3.0);

    for (tool, key, name, flags) in [
        ("get_callers", "func", FUNCTION, "-rx"),
        ("find_references", "symbol", "cfg80211_bss", "-rsx"),
        ("find_references", "symbol", "jiffies", "-rsx"),
    ] {
        let mut global = Command::new("global");
        global.args([flags, name]).current_dir(sandbox.path("work"));
        global.env("GTAGSROOT", sandbox.path("work")).env("GTAGSDBPATH", sandbox.path("tags"));
        report.time(
            &format!("the first {tool} for {name}"),
            timed(|| call(tool, json!({key: name}))).0,
        );
        let [ours, theirs] = medians(200, || {
            let (theirs, found) = timed(|| succeed(&mut global));
            assert!(found.contains("net/wireless/"), "{found}");
            [timed(|| call(tool, json!({key: name}))).0, theirs]
        });
        report.time("again, over MCP", ours);
        report.time(&format!("global {flags}"), theirs);
        let least = if tool == "get_callers" { 8.0 } else { 3.0 };
        report.faster(&format!("{tool} for {name}"), [ours, theirs], least);
    }

    for (config, arguments) in [("wifi-b", None), ("no config", Some(json!({})))] {
        arguments.map(|arguments| call("preprocess_config", arguments));
        let (time, answer) = timed(|| call("get_callers", json!({"func": "kfree"})));
        assert!(answer.contains("calls to it"), "{answer}");
        report.part_of_index(&format!("first page for kfree, {config}"), time, index, 3.0);
    }
}

fn megabytes(directory: &Path) -> f64 {
    fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .sum::<u64>() as f64
        / 1e6
}

pub fn accuracy(report: &mut Report) {
    let mut add = |name: &str, scores: [f64; 4]| {
        let measures = ["function precision", "function recall", "edge precision", "edge recall"];
        for (measure, score) in measures.iter().zip(scores) {
            report.check(&format!("{name}: {measure}"), Score(score), AtLeast(0.99));
        }
    };
    let sandbox = kernel();
    for name in ["wifi-a", "wifi-b"] {
        add(name, score(&sandbox, &data("kernel").join(name), &["net/wireless", "net/mac80211"]));
    }
    let sandbox = warmed_sandbox();
    unpack_current(&sandbox.path("work"), &sandbox.path("build"));
    for truth @ (name, _, directories) in TRUTHS {
        add(name, score(&sandbox, &make_truth(&sandbox, truth), directories));
    }
}

fn score(sandbox: &Sandbox, truth: &Path, directories: &[&str]) -> [f64; 4] {
    score_under(sandbox, &truth.join(".config"), truth, directories, &["--macros"])
}

/// Takes some minutes, so it is kept between runs.
fn make_truth(sandbox: &Sandbox, (name, target, directories): (&str, &str, &[&str])) -> PathBuf {
    let truth = Path::new(env!("CARGO_TARGET_TMPDIR")).join("truths").join(name);
    if !truth.join("calls.tsv.gz").exists() {
        println!("  asking gcc what {name} builds");
        let (tree, build) = (sandbox.path("work"), sandbox.path(name));
        // gcc 12 rejects x86's named address spaces under the truth's flags, so Kconfig must not find them.
        let wrapper = sandbox.write("cc", "#!/bin/sh\nexec gcc -D__seg_fs=@ \"$@\"\n");
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        let target = &target.replace("WRAPPER", wrapper.to_str().unwrap());
        let mut make = Command::new("make");
        succeed(
            make.env("MAKEFLAGS", target)
                .arg("-C")
                .arg(&tree)
                .arg(format!("O={}", build.display()))
                .arg("defconfig"),
        );
        let mut gcc_truth = Command::new("python3");
        gcc_truth
            .env("MAKEFLAGS", target)
            .arg(tool("gcc-truth"))
            .arg(tree)
            .arg(build.join(".config"));
        succeed(gcc_truth.arg(&truth).args(directories));
    }
    truth
}
