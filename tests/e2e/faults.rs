//! Kills and a full disk, at each step of a write. Nothing that a user stored is lost.

use std::fs;

use serde_json::json;

use crate::support::faults::{FULL_DISK, KILL, RENAME, inject};
use crate::support::{Run, Sandbox, assert_contains};

/// Gives `trial` each fault at later and later turns, until a run meets none.
fn at_every_step(faults: &[(&str, &str)], mut trial: impl FnMut(&str, &str, u32) -> (Run, bool)) {
    let mut random = fastrand::Rng::with_seed(11);
    for (call, fault) in faults {
        let mut turn = 1;
        while let (run, true) = trial(call, fault, turn) {
            assert!(!run.stderr.contains("panicked"), "{call} {fault} {turn}: {run:?}");
            turn += random.u32(1..=turn);
        }
        assert!(turn > 1, "{call} is never called");
    }
}

const REPLACING: [(&str, &str); 3] = [("write", KILL), (RENAME, KILL), (RENAME, FULL_DISK)];
const UPDATING: [(&str, &str); 2] = [("pwrite64", KILL), ("pwrite64", FULL_DISK)];

#[test]
fn the_memory_bank_keeps_every_entry_that_was_written() {
    let sandbox = Sandbox::new();
    let append = |entry: &str| {
        let content = format!("content={entry}");
        let file = "filename=investigation-log.md";
        let mut command =
            sandbox.command(&["call", "opengrok_update_memory", file, "mode=append", &content]);
        command
            .env("OPENGROK_ENABLE_MEMORY_TOOLS", "true")
            .env("OPENGROK_MEMORY_BANK_DIR", "~/bank");
        command
    };
    Run::of(&mut append("first")).success();
    let log = sandbox.path("bank/investigation-log.md");
    at_every_step(&[&REPLACING[..], &[("fdatasync", FULL_DISK)]].concat(), |call, fault, turn| {
        let before = fs::read_to_string(&log).unwrap();
        let (run, is_hit) = inject(&append("whole"), call, fault, turn);
        let after = fs::read_to_string(&log).unwrap();
        let added = after.strip_prefix(&before).expect(&after);
        assert!(added.ends_with("\nwhole") || (added.is_empty() && run.code != Some(0)), "{run:?}");
        (run, is_hit)
    });
}

#[test]
fn the_graph_keeps_its_config_and_catches_up() {
    let sandbox = Sandbox::new();
    sandbox.write("work/f.c", "void f(void) {}\n#ifdef A\nvoid hidden(void) { f(); }\n#endif\n");
    sandbox.write("work/b.config", "B=y");
    sandbox.run(&["call", "preprocess_config", "config_path=b.config"]).success();
    let mut callers = 0;
    at_every_step(&[&UPDATING[..], &[("fdatasync", FULL_DISK)]].concat(), |call, fault, turn| {
        callers += 1;
        sandbox.write(&format!("work/{callers}.c"), format!("void c{callers}(void) {{ f(); }}"));
        let outcome =
            inject(&sandbox.command(&["index", "--only", "crag-graph"]), call, fault, turn);
        let found = sandbox.run(&["call", "get_callers", "func=f", "--json"]).json();
        assert_eq!(
            (&found["total"], &found["hidden"]),
            (&json!(callers), &json!(1)),
            "{outcome:?}"
        );
        outcome
    });
}

#[test]
fn the_history_catches_up() {
    let (sandbox, mut sessions) = (Sandbox::new(), 0);
    at_every_step(&UPDATING, |call, fault, turn| {
        sessions += 1;
        let line = json!({"type": "user", "uuid": sessions.to_string(), "timestamp": "2026-01-01T10:00:00Z",
            "cwd": "/a", "message": {"content": "zeppelin"}});
        let file = format!(".claude/projects/a/{sessions:08}-0000-4000-8000-000000000000.jsonl");
        sandbox.write(&file, format!("{line}\n"));
        if sessions == 1 {
            sandbox.run(&["call", "get_stats"]).success();
        }
        let outcome = inject(&sandbox.command(&["index", "--only", "history"]), call, fault, turn);
        let found = sandbox.run(&["call", "search_history", "query=zeppelin", "--json"]).json();
        assert_eq!(found["total_found"], sessions, "{outcome:?}");
        outcome
    });
}

#[test]
fn setup_leaves_each_file_as_it_was_or_as_it_should_be() {
    at_every_step(&[&REPLACING[..], &[("fsync", FULL_DISK)]].concat(), |call, fault, turn| {
        let sandbox = Sandbox::new();
        sandbox.configure("# Mine");
        let entries =
            sandbox.write(".cursor/mcp.json", r#"{"mcpServers": {"other": {"command": "a"}}}"#);
        let words = ["setup", "--yes", "--no-warm", "--client", "cursor", "--set", "timeout=5"];
        let outcome = inject(&sandbox.command(&words), call, fault, turn);
        sandbox.run(&words).success();
        let kept =
            [entries, sandbox.path("home/mortise.toml")].map(|it| fs::read_to_string(it).unwrap());
        for expected in ["\"other\"", "\"mortise\"", "# Mine", "timeout = 5"] {
            assert_contains(kept.concat(), expected);
        }
        outcome
    });
}
