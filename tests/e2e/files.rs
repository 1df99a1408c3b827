//! Path arguments, and what a plugin can reach through them.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::fixtures::ALL_GRANTS;
use crate::support::{Era, Run, Sandbox, assert_contains};

#[tokio::test]
async fn nothing_is_granted_by_default_and_a_denial_names_the_line() {
    let sandbox = Sandbox::with_probe("");
    let work = sandbox.path("work");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let denial = client.error("probe", json!({"directory": "."})).await;
    assert_contains(denial, &format!("under [plugins.probe.grants]: workspaces = [{work:?}]"));

    for (step, line) in [
        (json!({"list": ""}), format!("files = [{work:?}]")),
        (json!({"write": ["a", ""]}), format!("writable_files = [{work:?}]")),
        (json!({"open": ["user", "a"]}), "store = true".to_owned()),
        (json!({"job": []}), "jobs = true".to_owned()),
        (json!("grammars"), "parsers = true".to_owned()),
    ] {
        let root = if line.contains("files") { json!(work) } else { json!("") };
        let arguments = json!({"steps": [{"root": root}, step]});
        let denial = client.value("probe", arguments.clone()).await["results"][1].take();
        let (_, suggested) =
            denial.as_str().unwrap().split_once("[plugins.probe.grants]: ").unwrap();
        assert_eq!(suggested, line);

        let granted = Sandbox::with_probe(&format!("[plugins.probe.grants]\n{suggested}"));
        let result = granted.serve(Era::Modern, &[]).await.value("probe", arguments).await;
        assert!(!result.to_string().contains("Denied"), "{result}");
    }
}

#[tokio::test]
async fn a_path_argument_is_resolved_and_opened_for_one_call() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let (inner, outer) =
        (sandbox.write("work/sub/a.txt", "inner"), sandbox.write("work/b.txt", "outer"));
    let client = sandbox.serve(Era::Modern, &[]).await;

    let sent = json!({"directory": "~/work/sub/", "file": "a.txt", "nested": [{"file": "b.txt"}],
                      "steps": [{"read": ""}, {"read": "../b.txt"}, {"root": outer}, {"read": ""}, {"read": "sub/a.txt"}]});
    let value = client.value("probe", sent).await;
    assert_eq!(value["arguments"]["file"], json!(inner));
    assert_eq!([&value["results"][0], &value["results"][3]], ["inner", "outer"]);
    assert_contains(value["results"][1].clone(), "Denied");
    assert_contains(value["results"][4].clone(), "Denied");
    let later = client.value("probe", json!({"steps": [{"root": outer}, {"read": ""}]})).await;
    assert_contains(later["results"][1].clone(), "Denied");

    sandbox.write("work-secret/c.txt", "");
    symlink("../work-secret", sandbox.path("work/link")).unwrap();
    for directory in ["..", "link", "../work-secret", "../missing"] {
        assert_contains(
            client.error("probe", json!({"directory": directory})).await,
            "may not be handed",
        );
    }
    assert_contains(client.error("probe", json!({"file": "sub"})).await, "is not a regular file");
}

#[tokio::test]
async fn a_missing_path_falls_back_in_order() {
    let sandbox = Sandbox::with_probe("grants.workspaces = ['$TOP']");
    sandbox.write("work/sub/a.txt", "");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let found =
        async |sent| client.value("probe_here", sent).await["arguments"]["directory"].take();
    assert_eq!(found(json!({})).await, json!(sandbox.path("work")));
    found(json!({"directory": "sub"})).await;
    assert_eq!(found(json!({})).await, json!(sandbox.path("work/sub")));

    let in_home =
        || Run::of(sandbox.command(&["call", "probe_here"]).current_dir(sandbox.path("")));
    assert_contains(in_home().failure(), "is used only when it is named");
    sandbox.configure("settings.workspace = '~/out'");
    assert_eq!(in_home().json()["arguments"]["directory"], json!(sandbox.path("out")));
}

#[tokio::test]
async fn no_route_leads_outside_a_root() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let secret = sandbox.write("outside/a.txt", "canary");
    sandbox.write("out/real/a.txt", "fine");
    symlink("../outside", sandbox.path("out/relative")).unwrap();
    symlink(sandbox.path("outside"), sandbox.path("out/absolute")).unwrap();
    symlink("real", sandbox.path("out/inside")).unwrap();
    let client = sandbox.serve(Era::Legacy, &[]).await;
    let attempt = async |directory: &str| {
        let file = format!("{directory}/a.txt");
        let steps = json!([{"root": sandbox.path("out")}, {"read": file}, {"stat": file}, {"list": directory},
                           {"write": [file, "new"]}, {"remove": file}, {"walk": [[directory], []]}]);
        client.steps(steps).await
    };

    for directory in [
        "../outside",
        "real/../../outside",
        sandbox.path("outside").to_str().unwrap(),
        "relative",
        "absolute",
    ] {
        let results = attempt(directory).await;
        (1..6).for_each(|index| assert_contains(results[index].clone(), "Denied"));
        assert!(!results[6].to_string().contains("a.txt"), "{results}");
    }
    assert_eq!(fs::read_to_string(secret).unwrap(), "canary");

    let results = attempt("inside").await;
    assert_eq!(
        [&results[1], &results[3], &results[4], &results[5]],
        [&json!("fine"), &json!(["inside/a.txt"]), &Value::Null, &Value::Null]
    );
}

#[test]
fn a_symlink_swapped_in_during_a_call_leads_nowhere() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.write("outside/a.txt", "canary");
    sandbox.write("outside/canary.txt", "");
    sandbox.write("work/real/a.txt", "fine");
    symlink("../outside", sandbox.path("work/link")).unwrap();
    let steps = [
        json!({"read": "it/a.txt"}),
        json!({"stat": "it/a.txt"}),
        json!({"list": "it"}),
        json!({"walk": [["it"], []]}),
    ];
    let steps = format!("steps={}", Value::from_iter(steps.into_iter().cycle().take(3000)));

    let is_done = AtomicBool::new(false);
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            for name in ["work/real", "work/link"]
                .iter()
                .cycle()
                .take_while(|_| !is_done.load(Ordering::Relaxed))
            {
                fs::rename(sandbox.path(name), sandbox.path("work/it")).unwrap();
                std::thread::sleep(std::time::Duration::from_micros(50));
                fs::rename(sandbox.path("work/it"), sandbox.path(name)).unwrap();
            }
        });
        let run = sandbox.run(&["call", "probe", "--json", "directory=.", &steps]);
        is_done.store(true, Ordering::Relaxed);
        run
    });
    let results = run.json()["results"].take();
    let seen = results.to_string();
    assert!(seen.contains("fine") && !seen.contains("canary"));
    let sizes: Vec<_> =
        results.as_array().unwrap().iter().filter_map(|it| it["size"].as_u64()).collect();
    assert!(!sizes.is_empty() && sizes.iter().all(|&size| size == 4), "{sizes:?}");
}

#[tokio::test]
async fn only_a_writable_grant_writes() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let kept = sandbox.write("work/a.txt", "kept");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let steps = json!([{"write": ["a.txt", ""]}, {"write": ["new.txt", ""]},
        {"swap": ["a.txt", "kept", ""]}, {"remove": "a.txt"}]);
    client
        .steps(steps)
        .await
        .as_array()
        .unwrap()
        .iter()
        .for_each(|it| assert_contains(it.clone(), "Denied"));
    assert_eq!(fs::read_to_string(kept).unwrap(), "kept");

    let steps = json!([{"root": sandbox.path("out")}, {"write": ["a/b.txt", "new"]}, {"list": "a"}, "roots"]);
    let results = client.steps(steps).await;
    assert_eq!(results[2], json!(["a/b.txt"]));
    assert_eq!(results[3], json!([sandbox.path("work"), sandbox.path("out")]));
    assert_eq!(fs::read_to_string(sandbox.path("out/a/b.txt")).unwrap(), "new");
}

#[tokio::test]
async fn odd_files_are_reported_and_hang_nothing() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.write("work/a.c", "");
    assert!(Command::new("mkfifo").arg(sandbox.path("work/fifo.c")).status().unwrap().success());
    symlink("loop", sandbox.path("work/loop")).unwrap();
    symlink("nowhere", sandbox.path("work/dangling")).unwrap();
    symlink(".", sandbox.path("work/self")).unwrap();
    fs::File::create(sandbox.path("work/huge.bin")).unwrap().set_len(129 << 20).unwrap();
    let client = sandbox.serve(Era::Modern, &[]).await;

    assert_contains(client.step(json!({"read": "fifo.c"})).await, "not a regular file");
    assert_contains(client.error("probe", json!({"file": "fifo.c"})).await, "not a regular file");
    assert_contains(client.step(json!({"list": "fifo.c"})).await, "not a directory");
    assert_contains(client.step(json!({"read": "loop"})).await, "symbolic links");
    assert_contains(client.step(json!({"read": "huge.bin"})).await, "limit of 128 MiB");
    assert_eq!(
        client.step(json!({"walk": [[""], ["*.c"]]})).await,
        json!({"files": ["a.c"], "problems": {"dangling": "it is a symlink to nothing", "loop": "it is a symlink loop"}})
    );
}

#[tokio::test]
async fn no_grant_exposes_the_hosts_own_files() {
    let sandbox = Sandbox::with_probe(
        "grants = { workspaces = ['$TOP'], writable_files = ['$TOP'], store = true }",
    );
    sandbox.write("work/a.txt", "fine");
    symlink("../home", sandbox.path("work/link")).unwrap();
    let top = sandbox.path("work").parent().unwrap().to_owned();
    let client = sandbox.serve(Era::Modern, &[]).await;
    client.step(json!({"open": ["workspace", "a"]})).await;
    let step = async |step| client.steps(json!([{"root": top}, step])).await[1].take();

    for path in ["home/mortise.toml", "work/link/mortise.toml", "work/.probe/probe.a.redb"] {
        for attempt in [
            json!({"read": path}),
            json!({"stat": path}),
            json!({"write": [path, ""]}),
            json!({"remove": path}),
        ] {
            assert_contains(step(attempt).await, "is private to mortise");
        }
    }
    assert_contains(step(json!({"write": ["home/new/a", ""]})).await, "is private to mortise");
    assert_contains(step(json!({"list": "work/link"})).await, "is private to mortise");
    assert_contains(
        client.error("probe", json!({"directory": "link"})).await,
        "is private to mortise",
    );
    assert_eq!(step(json!({"list": ""})).await, json!(["out", "work"]));
    assert_eq!(step(json!({"walk": [["", "home"], []]})).await["files"], json!(["work/a.txt"]));
    assert_eq!(step(json!({"read": "work/a.txt"})).await, "fine");
}

#[tokio::test]
async fn a_walk_honours_gitignore_and_its_starts() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    for path in [
        "a.c",
        "a.h",
        "a.gen.c",
        ".hidden/b.c",
        "build/c.c",
        "src/d.c",
        "src/local.c",
        "src/keep.gen.c",
        "src/in/local.c",
        "env/e.c",
    ] {
        sandbox.write(&format!("work/{path}"), "");
    }
    sandbox.write(
        "work/.gitignore",
        "\u{feff}*.gen.c\r\nbuild/\r\n# As Debian ends it:\r\n/*\r\n!/src/\r\n",
    );
    sandbox.write("work/src/.gitignore", "/local.c\n!keep.gen.c\n");
    sandbox.write("work/env/.gitignore", "*\n");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let walk =
        async |starts: Value| client.step(json!({"walk": [starts, ["*.c"]]})).await["files"].take();

    assert_eq!(
        walk(json!([""])).await,
        json!(["a.c", "src/d.c", "src/in/local.c", "src/keep.gen.c"])
    );
    let starts = json!([
        "src/in",
        "src/in/local.c",
        "src/local.c",
        "build/c.c",
        ".hidden",
        "a.c",
        "a.h",
        "missing"
    ]);
    assert_eq!(walk(starts).await, json!(["a.c", "src/in/local.c"]));

    // In a checkout, `/*` means what it says.
    fs::create_dir(sandbox.path("work/.git")).unwrap();
    assert_eq!(walk(json!([""])).await, json!(["src/d.c", "src/in/local.c", "src/keep.gen.c"]));
}

#[tokio::test]
async fn a_stamp_changes_even_if_size_and_time_are_kept() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let path = sandbox.write("work/a.txt", "one");
    let client = sandbox.serve(Era::Modern, &[]).await;
    // A batch waits until a later edit must change the stamp.
    let before = client.steps(json!([{"batch": ["a.txt"]}, {"stat": "a.txt"}])).await[1].take();
    assert_eq!(client.step(json!({"stat": "a.txt"})).await, before);

    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    fs::write(&path, "two").unwrap();
    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    assert_ne!(client.step(json!({"stat": "a.txt"})).await, before);
}

#[tokio::test]
async fn a_symlink_is_reported_if_the_walk_misses_its_target() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    for path in [".v/l.c", "src/a.c", "src/a.txt", "src/build/b.c"] {
        sandbox.write(&format!("work/{path}"), "");
    }
    sandbox.write("work/src/.gitignore", "build/\n");
    let missed =
        [("l.c", ".v/l.c"), ("vend", ".v"), ("b.c", "src/build/b.c"), ("a.c", "src/a.txt")];
    let harmless = [
        ("same.c", "src/a.c"),
        ("chained.c", "same.c"),
        ("source", "src"),
        ("src/up", ".."),
        ("unwanted.txt", ".v/l.c"),
        (".hidden", ".v"),
        ("src/unwanted.txt", "build/b.c"),
    ];
    for (link, target) in missed.into_iter().chain(harmless) {
        symlink(target, sandbox.path("work").join(link)).unwrap();
    }
    let problems =
        missed.map(|(link, to)| (link, format!("it is a symlink to {to}, which is left out")));
    assert_eq!(
        sandbox.serve(Era::Modern, &[]).await.step(json!({"walk": [[""], ["*.c"]]})).await,
        json!({"files": ["src/a.c"], "problems": Value::from_iter(problems)})
    );
}

#[tokio::test]
async fn a_store_is_private_though_its_plugin_is_not_loaded() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.write("work/a.c", "void f(void) {}");
    sandbox.write("work/data/own.graph.redb", "fine");
    sandbox.run(&["index", "--only", "crag-graph"]).success();
    let client = sandbox.serve(Era::Modern, &["--only", "probe"]).await;
    for path in [".crag-mcp/crag-graph.graph.redb", ".crag-mcp/crag-graph.graph.stamp"] {
        assert_contains(client.step(json!({"read": path})).await, "is private to mortise");
    }
    assert_eq!(client.step(json!({"read": "data/own.graph.redb"})).await, "fine");

    let inside = json!({"directory": ".crag-mcp", "steps": [{"walk": [[""], ["*.redb"]]}]});
    assert_eq!(client.value("probe", inside).await["results"][0]["files"], json!([]));
}

#[test]
fn a_relative_path_setting_starts_at_the_configuration_file() {
    let sandbox =
        Sandbox::with_probe("grants.workspaces = ['$TOP']\nsettings.workspace = '../out'");
    let elsewhere = sandbox.write("work/out/a.txt", "").with_file_name("");
    let run = Run::of(sandbox.command(&["call", "probe_here"]).current_dir(elsewhere));
    assert_eq!(run.json()["arguments"]["directory"], json!(sandbox.path("out")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_as_a_path_argument_is_refused_with_the_fix() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let mut command = sandbox.command(&["call", "probe", "file=/dev/fd/0"]);
    assert_contains(
        Run::of(command.stdin(std::process::Stdio::piped())).failure(),
        "/dev/fd/0 is a pipe or a device; save its content, and pass a regular file",
    );
}

#[test]
fn the_hosts_files_are_private_outside_one_home_too() {
    let sandbox = Sandbox::with_probe("grants.files = ['$TOP']");
    fs::create_dir(sandbox.path(".cache")).unwrap();
    fs::rename(sandbox.path("home/cache"), sandbox.path(".cache/mortise")).unwrap();
    for path in
        ["home/mortise.lock", ".config/mortise/a", ".local/share/mortise/a", ".cache/mortise/a"]
    {
        sandbox.write(path, "");
    }
    let top = sandbox.path("work").parent().unwrap().to_owned();
    let read = |path: &str| {
        let steps = format!("steps={}", json!([{"root": top}, {"read": path}]));
        let mut command =
            sandbox.command(&["--config", "../home/mortise.toml", "call", "probe", &steps]);
        Run::of(command.env_remove("MORTISE_HOME")).json()["results"][1].take()
    };
    for (private, neighbour) in [
        ("home/mortise.toml", "home/a.toml"),
        ("home/mortise.lock", "home/a.lock"),
        ("home/probe.wasm", "home/a.wasm"),
        (".config/mortise/a", ".config/mortise-x/a"),
        (".local/share/mortise/a", ".local/share/mortise-x/a"),
        (".cache/mortise/a", ".cache/mortise-x/a"),
    ] {
        sandbox.write(neighbour, "fine");
        assert_contains(read(private), "is private to mortise");
        assert_eq!(read(neighbour), "fine");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_grant_exposes_the_hosts_own_process() {
    let sandbox = Sandbox::with_probe("grants.workspaces = ['/proc/self', '$TOP/work']");
    let open = |directory: &str| sandbox.run(&["call", "probe", &format!("directory={directory}")]);
    assert_contains(open("/proc/self").failure(), "is private to mortise");
    open(".").success();
}
