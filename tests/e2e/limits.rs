//! The limits of `docs/limits.md` that are quick to reach: each at its value, and one past it.

use serde_json::{Value, json};

use crate::support::fixtures::{ALL_GRANTS, component, probe_manifest, with_manifest};
use crate::support::{Era, Run, Sandbox, assert_contains};

/// A limit, what the refusal says, and what tries a size.
type Edge<'a, T> = (usize, &'a str, &'a dyn Fn(usize) -> T);

fn check_commands(edges: &[Edge<'_, Run>]) {
    for &(limit, cause, attempt) in edges {
        let within = attempt(limit);
        assert_eq!(within.code, Some(0), "{cause}: {}", within.stderr);
        assert_contains(attempt(limit + 1).failure(), cause);
    }
}

/// `start`, and as much of `filler` as makes `length` characters.
fn padded(start: &str, filler: &str, length: usize) -> String {
    start.to_owned() + &filler.repeat(length - start.len())
}

#[tokio::test]
async fn what_a_plugin_asks_of_the_host() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    let walk = |patterns: Vec<String>| json!([{"walk": [[""], patterns]}]);
    let query = |text: String| json!([{"open_private": "a"}, {"query": text}]);
    let length_of = |text: String| query(format!("SELECT length('{text}')"));
    let stores = |count: usize| -> Value {
        (0..count).map(|number| json!({"open": ["user", number.to_string()]})).collect()
    };
    let edges: [Edge<'_, Value>; 8] = [
        (1024, "at most 1024 patterns", &|count| walk(vec!["*.c".to_owned(); count])),
        (255, "of 255 bytes each", &|bytes| walk(vec!["a".repeat(bytes)])),
        (16, "at most 16 stores", &stores),
        (48, "1 to 48", &|bytes| json!([{"open": ["caller", "a".repeat(bytes)]}])),
        (48, "1 to 48", &|bytes| json!([{"open_private": "a".repeat(bytes)}])),
        (100_000, "100000 bytes", &|bytes| {
            length_of("a".repeat(bytes - "SELECT length('')".len()))
        }),
        (100, "100 semicolons", &|count| length_of(";".repeat(count))),
        (64 << 20, "a value may take 64 MiB", &|bytes| {
            query(format!("SELECT length(zeroblob({bytes}))"))
        }),
    ];
    for (limit, cause, steps) in edges {
        // The probe gives a refusal as text.
        let within = client.steps(steps(limit)).await;
        assert!(!within.as_array().unwrap().iter().any(Value::is_string), "{cause}: {within}");
        assert_contains(client.steps(steps(limit + 1)).await, cause);
    }

    let paths = |count: usize| {
        let file =
            |number: usize| json!({"file": sandbox.write(&format!("work/{number}.txt"), "")});
        json!({"nested": Vec::from_iter((0..count).map(file))})
    };
    client.value("probe", paths(64)).await;
    assert_contains(client.error("probe", paths(65)).await, "at most 64 path arguments");

    let [deepest, beyond] = [128, 129].map(|depth| "d/".repeat(depth) + "a.c");
    sandbox.write(&format!("work/{deepest}"), "");
    sandbox.write(&format!("work/{beyond}"), "");
    let walked = client.step(json!({"walk": [[""], ["*.c"]]})).await;
    assert_eq!(walked["files"], json!([deepest]));
    assert_contains(walked["problems"].clone(), "more than 128 directories deep");
}

#[tokio::test]
async fn a_gitignore_is_cut_between_its_lines() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    for name in ["a.c", "b.c", "c.c"] {
        sandbox.write(&format!("work/{name}"), "");
    }
    // The limit falls just after `b*`.
    sandbox.write("work/.gitignore", padded("a.c\n#", "x", (1 << 20) - 3) + "\nb*.o\nc.c\n");
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    let walked = client.step(json!({"walk": [[""], ["*.c"]]})).await;
    assert_eq!(walked["files"], json!(["b.c", "c.c"]));
}

#[test]
fn what_a_user_configures() {
    let with_file = |name: &str, text: String| {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("home/{name}"), text);
        sandbox.run(&["tools", "get_callers"])
    };
    let jobs = |key: &str, value: usize| with_file("mortise.toml", format!("jobs.{key} = {value}"));
    let echo = component("echo");
    let limit = |key: &str, value: usize| {
        let line = format!("limits.{key} = {value}");
        Sandbox::new().install("echo", &echo, &line).run(&["call", "echo", "text=a"])
    };
    check_commands(&[
        (4 << 20, "larger than 4 MiB", &|bytes| with_file("mortise.toml", padded("#", " ", bytes))),
        (4 << 20, "larger than 4 MiB", &|bytes| {
            with_file("mortise.lock", padded("format = 1 #", " ", bytes))
        }),
        (86_400, "from 0 to 86400", &|value| jobs("patience_seconds", value)),
        (86_400, "from 0 to 86400", &|value| jobs("stall_seconds", value)),
        (86_400, "from 1 to 86400", &|value| limit("seconds", value)),
        (4096, "from 1 to 4096", &|value| limit("memory_mb", value)),
        (2048, "from 1 to 2048", &|value| limit("output_mb", value)),
        (1 << 20, "from 1 to 1048576", &|value| limit("store_mb", value)),
    ]);
}

#[test]
fn what_an_author_publishes() {
    let probe = component("probe");
    let describe = |name: &str, manifest: Value| {
        let component = with_manifest(probe.clone(), &manifest);
        Sandbox::new().install(name, &component, "").run(&["tools", "probe_view"])
    };
    let changed = |pointer: &str, text: String| {
        let mut manifest = probe_manifest("probe");
        *manifest.pointer_mut(pointer).unwrap() = text.into();
        manifest
    };
    let sized = |bytes: usize| {
        let rest = changed("/instructions", String::new()).to_string().len();
        changed("/instructions", "a".repeat(bytes - rest))
    };
    let name = |bytes: usize| "a".repeat(bytes);
    check_commands(&[
        (1 << 20, "larger than 1 MiB", &|bytes| describe("probe", sized(bytes))),
        (48, "1 to 48", &|bytes| describe("probe", changed("/tools/0/name", name(bytes)))),
        (48, "1 to 48", &|bytes| describe(&name(bytes), changed("/name", name(bytes)))),
        (40, "at most 40", &|bytes| Sandbox::new().run(&["plugin", "new", &name(bytes)])),
    ]);
}

#[test]
fn what_the_bundled_plugins_take() {
    let sandbox = Sandbox::new();
    sandbox.write("work/main.c", "void f(void) {}\n");
    let line = json!({"type": "user", "uuid": "u", "timestamp": "2026-03-01T10:00:00Z",
                      "cwd": "/dev/app", "message": {"content": "apples"}});
    sandbox.write(".claude/projects/app/one.jsonl", format!("{line}\n"));
    let script = |path: &str, characters: usize, command: &[&str]| {
        sandbox.write(path, padded("/** Fits. @tools */ return 1 //", "é", characters));
        sandbox.run(command)
    };
    let history =
        |query: String| sandbox.run(&["call", "search_history", &format!("query={query}")]);
    check_commands(&[
        (10, "`depth`", &|depth| {
            sandbox.run(&["call", "get_callers", "func=f", &format!("depth={depth}")])
        }),
        (2000, "2000 characters", &|length| history(padded("apples ", "é", length))),
        (65_536, "65,536 characters", &|length| script("work/a.js", length, &["run", "a.js"])),
        (65_536, "65,536 characters", &|length| {
            script("home/scripts/a.js", length, &["call", "a"])
        }),
    ]);

    for (name, limit) in [("active-task.md", 4096), ("investigation-log.md", 32_768)] {
        let save = |bytes: usize| {
            let (name, content) =
                (format!("filename={name}"), format!("content={}", "a".repeat(bytes)));
            let mut command = sandbox.command(&[
                "call",
                "opengrok_update_memory",
                &name,
                &content,
                "mode=overwrite",
            ]);
            Run::of(command.env("OPENGROK_ENABLE_MEMORY_TOOLS", "true")).success()
        };
        assert_contains(save(limit), &format!("{limit} bytes."));
        assert_contains(save(limit + 1), &format!("trimmed to its limit of {limit}"));
    }
}
