//! A limit on address space, and a process that is paused.

#![cfg(target_os = "linux")]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use serde_json::json;

use crate::support::fixtures::{ALL_GRANTS, component};
use crate::support::{Era, Run, Sandbox, assert_contains, eventually};

/// As after `ulimit -v KILOBYTES`.
fn limited(mut command: Command, kilobytes: u64) -> Run {
    let limit = Rlimit { current: Some(kilobytes << 10), maximum: Some(kilobytes << 10) };
    // SAFETY: it makes one system call, and allocates nothing.
    Run::of(unsafe { command.pre_exec(move || Ok(setrlimit(Resource::As, limit)?)) })
}

#[test]
fn thousands_of_files_in_several_languages_are_indexed_under_a_limit() {
    const FILES: usize = 1000;
    let sandbox = Sandbox::new();
    sandbox.write("work/leaf.c", "void leaf(void) {}\n");
    for n in 0..FILES {
        sandbox.write(&format!("work/c/{n}.c"), format!("void c{n}(void) {{ leaf(); }}\n"));
        sandbox.write(&format!("work/py/m{n}.py"), format!("def p{n}():\n    pass\n"));
        sandbox.write(&format!("work/go/m{n}.go"), format!("package a\nfunc g{n}() {{}}\n"));
    }
    for kilobytes in [4_000_000, 16 << 20] {
        let run = |arguments: &[&str]| limited(sandbox.command(arguments), kilobytes);
        run(&["--only", "crag-graph", "index", "--rebuild"]).success();
        let stats = run(&["call", "graph_stats", "--json"]).json();
        assert_eq!([&stats["functions"], &stats["skipped"]], [3 * FILES + 1, 0], "{stats}");
        assert_eq!(run(&["call", "get_callers", "func=leaf", "--json"]).json()["total"], FILES);
    }
}

#[test]
fn memory_that_the_system_refuses_is_not_a_files_result() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.install("grammar", &component("grammar"), "limits.memory_mb = 4096");
    for content in ["huge", "swell", "trap"] {
        sandbox.write(&format!("work/{content}.fix"), content);
    }
    let files = ["huge.fix", "swell.fix", "trap.fix"];
    let steps = format!("steps={}", json!([{"batch_stamps": files}, {"batch": files}]));
    let command = || sandbox.command(&["call", "probe", "directory=.", &steps]);

    let results = limited(command(), 1_700_000).json()["results"].take();
    assert_eq!(results[0], json!({"huge.fix": false, "swell.fix": true, "trap.fix": true}));
    assert_contains(results[1]["huge.fix"].clone(), "raise `ulimit -v`, which is 1700000 now");
    assert_eq!(results[1]["swell.fix"], 1);
    assert_eq!(limited(command(), 4_000_000).json()["results"][1]["huge.fix"], 1);
}

#[tokio::test]
async fn a_pause_uses_up_neither_a_calls_time_nor_a_jobs() {
    let lines = format!("{ALL_GRANTS}limits.seconds = 3\n[jobs]\nstall_seconds = 3");
    let sandbox = Sandbox::with_probe(&lines);
    let client = sandbox.serve(Era::Modern, &[]).await;
    // The second sleep begins after the pause, so a limit that had run out would end it.
    let steps = |mark: &str| json!([{"root": sandbox.path("out")}, {"write": [mark, ""]}, {"sleep_ms": 1000}, {"sleep_ms": 200}]);
    let pause = async {
        let has_begun = |mark| sandbox.path("out").join(mark).exists();
        eventually("both began", || has_begun("call") && has_begun("job")).await;
        let server = Pid::from_raw(client.server.id().unwrap() as i32).unwrap();
        kill_process(server, Signal::STOP).unwrap();
        tokio::time::sleep(Duration::from_secs(4)).await;
        kill_process(server, Signal::CONT).unwrap();
    };
    let (call, job, ()) =
        tokio::join!(client.steps(steps("call")), client.step(json!({"job": steps("job")})), pause);
    assert_eq!(call, json!([null, null, null, null]));
    assert_eq!(job, json!({"finished": call}));
}
