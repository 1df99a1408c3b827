//! `mortise status`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{PASSWORD, opengrok, program, with_input};
use crate::support::{Run, Sandbox, assert_contains};

fn status(sandbox: &Sandbox) -> Value {
    sandbox.run(&["status", "--json"]).json()
}

fn item<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|it| it[key] == name).unwrap()
}

/// The fix of the one problem that mentions `cause`.
#[track_caller]
fn fix<'a>(status: &'a Value, cause: &str) -> &'a str {
    let all = status["problems"].as_array().unwrap().iter();
    let found: Vec<_> = all.filter(|it| it["problem"].as_str().unwrap().contains(cause)).collect();
    assert_eq!(found.len(), 1, "{cause} in {:#}", status["problems"]);
    found[0]["fix"].as_str().unwrap()
}

#[test]
fn it_shows_each_plugin_and_what_it_may_touch() {
    let sandbox = Sandbox::with_probe("grants = { writable_files = ['$TOP/out'], tools = ['a'] }");
    sandbox.configure("[plugins.config-make]\nenabled = false");
    let before = sandbox.snapshot();
    let found = status(&sandbox);
    let plugin = |name| item(&found["plugins"], "name", name);
    let out = sandbox.path("out");
    assert_eq!(plugin("probe")["version"], "1.2.3");
    assert_eq!(
        plugin("probe")["may"],
        json!(["call the tool a", format!("read and write {}", out.display())])
    );
    assert_contains(plugin("history")["may"].clone(), ".claude/projects");
    assert_eq!(
        (&plugin("config-make")["state"], &plugin("opengrok")["state"]),
        (&json!("off"), &json!("off"))
    );
    assert_eq!((&found["problems"], &found["clients"]), (&json!([]), &json!([])));

    let text = sandbox.run(&["status"]).success();
    assert_contains(&*text, "probe.wasm: on\n    may call the tool a\n");
    assert_contains(&*text, "\n    no network\n");
    assert_eq!(plugin("history")["network"], false);
    assert_contains(text, "Problems: none");
    assert_eq!(sandbox.snapshot(), before, "it builds nothing");
}

#[test]
fn it_shows_the_size_and_age_of_an_index() {
    let sandbox = Sandbox::new();
    sandbox.write("work/sub/a.c", "void a(void) {}");
    sandbox.run(&["index", "sub", "--only", "crag-graph"]).success();
    let mut bytes = 0;
    for entry in sandbox.path("work/sub/.crag-mcp").read_dir().unwrap().flatten() {
        let file = fs::File::open(entry.path()).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3 * 86_400)).unwrap();
        if entry.path().extension().is_some_and(|it| it == "redb") {
            bytes += file.metadata().unwrap().len();
        }
    }
    let found = sandbox.run(&["status", "sub", "--json"]).json();
    let index = item(&found["indexes"], "plugin", "crag-graph");
    assert!(bytes > 0 && index["bytes"] == bytes, "{index}");
    assert_eq!(index["age_seconds"].as_u64().unwrap() / 86_400, 3);
    assert_contains(sandbox.run(&["status", "sub"]).success(), "written 3 days ago");
    assert_contains(sandbox.run(&["status"]).success(), "crag-graph: not built");
    assert_contains(sandbox.run(&["status", "none"]).failure(), "none is not a directory");
}

#[test]
fn it_shows_a_servers_health_and_no_secret() {
    let (sandbox, (_mock, url)) = (Sandbox::new(), opengrok());
    sandbox.log_in(&url, PASSWORD, &[]).success();
    let found = status(&sandbox);
    let plugin = item(&found["plugins"], "name", "opengrok");
    assert_eq!(
        (&plugin["servers"][0]["url"], &plugin["health"]["working"]),
        (&json!(url), &json!(true))
    );
    let text = sandbox.run(&["status"]).success();
    for fact in
        ["user: ada", "password from /", "latency ms: ", "indexed projects: 1", "context_budget = "]
    {
        assert_contains(&*text, fact);
    }
    assert!(!format!("{found}{text}").contains("c4nary"));

    let file = plugin["servers"][0]["password_source"].as_str().unwrap();
    fs::write(file, "wrong").unwrap();
    assert_contains(status(&sandbox)["problems"].take(), "refused the user name or password");
    fs::remove_file(file).unwrap();
    let problems = status(&sandbox)["problems"].take();
    assert_eq!(problems.as_array().unwrap().len(), 1);
    assert_contains(problems[0]["problem"].clone(), &format!("cannot read {file}"));
}

#[test]
fn each_problem_goes_when_its_command_is_run() {
    let (sandbox, (_mock, url)) = (Sandbox::new(), opengrok());
    let file = sandbox.write("it's mine", PASSWORD);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    let server = format!("url = '{url}'\nusername = 'ada'\npassword_file = {file:?}");
    sandbox.configure(&format!("[plugins.opengrok.servers.default]\n{server}"));
    sandbox.write("work/mortise.toml", "[jobs]\nstall_seconds = 9");
    let locked = sandbox.write(".gemini/settings.json", "");
    fs::set_permissions(locked, fs::Permissions::from_mode(0o444)).unwrap();
    let bare = json!({"mcpServers": {"mortise": {"command": program()}}});
    sandbox.write(".copilot/mcp-config.json", bare.to_string());
    let stale = json!({"command": "/gone/mortise", "args": ["serve"]});
    let servers = json!({"mortise": stale, "crag": {"command": "crag-mcp"}});
    sandbox.write(".cursor/mcp.json", json!({"mcpServers": servers}).to_string());
    sandbox.write(".hermes/config.yaml", "a: [");

    let found = status(&sandbox);
    let states =
        ["gemini", "cursor", "hermes"].map(|it| &item(&found["clients"], "name", it)["state"]);
    assert_eq!(states, ["not connected", "broken", "unreadable"]);
    let problems = found["problems"].as_array().unwrap();
    assert_eq!(problems.len(), 7, "{problems:#?}");

    let agree = "case $1 in setup) set -- \"$@\" --no-warm; esac; exec \"$MORTISE\" \"$@\" --yes";
    sandbox.write("agree", agree);
    for problem in problems {
        let script =
            format!("mortise() {{ sh ../agree \"$@\"; }}; {}", problem["fix"].as_str().unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(sandbox.path("work")).env_clear();
        shell.env("HOME", sandbox.path("")).env("MORTISE_HOME", sandbox.path("home"));
        Run::of(shell.env("MORTISE", program()).env("EDITOR", "truncate -s 0")).success();
    }
    let left =
        json!({"problem": "Hermes is not connected", "fix": "mortise setup --client hermes"});
    assert_eq!(status(&sandbox)["problems"], json!([left]));
}

#[test]
fn a_plugin_that_is_left_out_is_a_problem() {
    let sandbox = Sandbox::new();
    sandbox.configure("[plugins.history.settings]\nopencod_dir = 'a'");
    let run = sandbox.run(&["status"]);
    assert_eq!(run.stderr, "");
    assert_contains(run.success(), "did you mean `opencode_dir`");
    assert_contains(status(&sandbox)["problems"][0]["fix"].take(), "home/mortise.toml");
}

#[test]
fn each_file_that_cannot_be_used_is_one_problem() {
    let sandbox = Sandbox::new();
    sandbox.configure("grammars.directory = 'gone'\naudit.file = 'mortise.toml/log'");
    sandbox.configure("[http.tokens.a]\ntoken_file = 'a.token'\nrole = 'admin'");
    sandbox.write("home/scripts/bad.js", b"\xff");
    let entry = json!({"command": program(), "args": ["serve", "--config", sandbox.path("none")]});
    sandbox.write(".cursor/mcp.json", json!({"mcpServers": {"mortise": entry}}).to_string());
    let run = sandbox.run(&["status", "--json"]);
    assert_eq!(run.stderr, "");
    let found = run.json();
    for (cause, file) in [
        ("the grammar directory", "mortise.toml"),
        ("the audit log", "mortise.toml"),
        ("a.token is missing", "mortise.toml"),
        ("bad.js is left out", "bad.js"),
        ("with --config", "mcp.json"),
    ] {
        assert_contains(fix(&found, cause), file);
    }
}

#[test]
fn a_fix_names_the_variable_or_the_file_that_decides() {
    let (sandbox, (_mock, url), (_other, other_url)) = (Sandbox::new(), opengrok(), opengrok());
    sandbox.log_in(&url, PASSWORD, &[]).success();
    for (name, cause) in [("OPENGROK_PASSWORD", "refused"), ("OPENGROK_TIMEOUT", "whole number")] {
        let found = Run::of(sandbox.command(&["status", "--json"]).env(name, "wrong")).json();
        assert_eq!(fix(&found, cause), format!("unset {name}"));
    }

    let old = json!({"command": "opengrok-mcp", "env": {"OPENGROK_BASE_URL": other_url}});
    sandbox.write(".cursor/mcp.json", json!({"mcpServers": {"old": old}}).to_string());
    sandbox.configure(&format!("[plugins.opengrok.servers.second]\nurl = '{other_url}'"));
    let found = status(&sandbox);
    assert_contains(fix(&found, "for another server"), "mcp.json");
    assert_contains(fix(&found, "1 of 2 servers"), "mortise.toml");

    let file = sandbox.write("home/other.toml", "");
    let found = sandbox.run(&["status", "--json", "--config", file.to_str().unwrap()]).json();
    assert_contains(fix(&found, "not connected"), "other.toml");
}

#[test]
fn an_extensions_password_is_asked_for() {
    let (sandbox, (_mock, url)) = (Sandbox::new(), opengrok());
    let settings = json!({"opengrok-mcp.baseUrl": url, "opengrok-mcp.username": "ada"});
    sandbox.write(".config/Code/User/settings.json", settings.to_string());
    let found = status(&sandbox);
    let words: Vec<_> = fix(&found, "password").split(' ').skip(1).chain(["--no-warm"]).collect();
    with_input(&mut sandbox.command(&words), PASSWORD).success();
    assert_eq!(status(&sandbox)["problems"], json!([]));
}
