//! What users keep, as release 1.0.0 stored it. A later format is refused and left as it is.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{fixture, in_checkout};
use crate::support::mock::{Mock, reply};
use crate::support::{Run, Sandbox, assert_contains};

const UPGRADE: &str = "has format 2, and this mortise reads format 1: upgrade mortise";

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A user's files, and the server that stands in for the OpenGrok which they name.
fn home() -> (Sandbox, Mock) {
    let sandbox = Sandbox::new();
    let grok =
        Mock::start(|_, out| reply(out, 200, &[], r#"{"time":0,"resultCount":0,"results":{}}"#));
    for name in [
        "mortise.toml",
        "mortise.lock",
        "audit.jsonl",
        "scripts/greet.ts",
        "data/secrets/opengrok.token",
    ] {
        let path = format!("home/{name}");
        sandbox.write(&path, fixture(&path).replace("https://grok.example", &grok.origin));
    }
    let probe = fs::read(in_checkout("tests/fixtures/released/1.0.0/probe.wasm")).unwrap();
    sandbox.write(&format!("home/data/packages/{}.wasm", digest(&probe)), &probe);
    sandbox.write("work/probe.wasm", &probe);
    sandbox.write("notes/a.txt", "hello");
    (sandbox, grok)
}

/// Makes `work/` a project that the user has trusted, and returns the record of that.
fn add_project(sandbox: &Sandbox) -> PathBuf {
    sandbox.write("work/mortise.toml", fixture("project/mortise.toml"));
    let name = digest(sandbox.path("work").as_os_str().as_encoded_bytes());
    sandbox.write(&format!("home/data/trusted/{name}"), fixture("trust-record"))
}

fn probe(sandbox: &Sandbox, steps: Value) -> Run {
    sandbox.run(&["call", "probe", "--json", &format!("steps={steps}")])
}

#[test]
fn settings_a_signer_and_a_pin_are_in_force() {
    let (sandbox, _grok) = home();
    let steps = json!([{"setting": "size"}, {"root": sandbox.path("notes")}, {"read": "a.txt"}]);
    assert_eq!(probe(&sandbox, steps).json()["results"], json!([7, null, "hello"]));
    assert_contains(probe(&sandbox, json!([{"output_kb": 2000}])).failure(), "limit of 1 MiB");
    sandbox.run(&["tools", "search_history"]).failure();
}

#[test]
fn a_lock_that_is_written_again_keeps_all_of_a_pin() {
    let (sandbox, _grok) = home();
    sandbox.run(&["plugin", "add", "probe.wasm", "--as", "b", "--prefix", "b", "--yes"]).success();
    let old: toml::Table = fixture("home/mortise.lock").parse().unwrap();
    let new: toml::Table =
        fs::read_to_string(sandbox.path("home/mortise.lock")).unwrap().parse().unwrap();
    assert_eq!(new["plugins"]["probe"], old["plugins"]["probe"]);
    assert_eq!(new["plugins"]["b"]["sha256"], old["plugins"]["probe"]["sha256"]);
}

#[test]
fn a_trusted_project_stays_trusted() {
    let (sandbox, _grok) = home();
    let record = add_project(&sandbox);
    let size = || probe(&sandbox, json!([{"setting": "size"}])).json()["results"][0].take();
    assert_eq!(size(), 9);
    fs::remove_file(&record).unwrap();
    assert_eq!(size(), 7);
    sandbox.run(&["trust", "--yes"]).success();
    assert_eq!(fs::read_to_string(record).unwrap(), fixture("trust-record"));
}

#[test]
fn a_secret_reaches_its_server() {
    let (sandbox, grok) = home();
    sandbox.run(&["call", "opengrok_search_code", "query=cart"]).success();
    let sent = grok.headers("authorization");
    assert!(sent.iter().any(|it| it == "Bearer not-a-real-token"), "{sent:?}");
}

#[test]
fn a_saved_script_runs_with_its_defaults() {
    let (sandbox, _grok) = home();
    assert_eq!(
        sandbox.run(&["call", "greet", "name=Ada", "--json"]).json(),
        json!({"name": "Ada", "sizes": [1, 2], "tone": "warm"})
    );
}

#[test]
fn an_audit_log_is_exported_whole() {
    let (sandbox, _grok) = home();
    let log = fixture("home/audit.jsonl");
    let events: Value =
        log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(sandbox.run(&["export-audit"]).json(), events);
    assert_contains(
        sandbox.run(&["export-audit", "--format", "csv"]).success(),
        r#""tool_invoke","opengrok_search_code","shop","","ada","developer","code-mode""#,
    );
}

#[test]
fn a_memory_bank_is_read_whole() {
    let sandbox = Sandbox::new();
    for name in ["active-task.md", "investigation-log.md"] {
        let text = fixture(&format!("memory-bank/{name}"));
        sandbox.write(&format!(".config/opengrok-mcp/memory-bank/{name}"), &text);
        let mut read = sandbox.command(&[
            "call",
            "opengrok_read_memory",
            "--json",
            &format!("filename={name}"),
        ]);
        // This is the changelog's step for going on with the shared bank.
        read.env("OPENGROK_MEMORY_BANK_DIR", "~/.config/opengrok-mcp/memory-bank");
        assert_eq!(
            Run::of(read.env("OPENGROK_ENABLE_MEMORY_TOOLS", "true")).json()["content"],
            text
        );
    }
}

#[test]
fn a_later_format_is_refused_and_left_as_it_is() {
    let (sandbox, _grok) = home();
    let record = add_project(&sandbox);
    let key = ("format = 1", "format = 2\nnew = true");
    let tag = ("@format 1", "@new\n * @format 2");
    let field = ("\"audit\"", "\"format\":2,\"audit\"");
    for (path, (old, new), command) in [
        (sandbox.path("home/mortise.toml"), key, "plugin remove probe"),
        (
            sandbox.path("home/mortise.lock"),
            ("format = 1", "format = 3\nnew = true"),
            "plugin remove probe",
        ),
        (sandbox.path("work/mortise.toml"), key, "trust --yes"),
        (record.clone(), key, "trust --yes"),
        (record, key, "trust --revoke"),
        (sandbox.path("home/scripts/greet.ts"), tag, "call greet name=Ada"),
        (sandbox.path("home/audit.jsonl"), field, "export-audit"),
    ] {
        let released = fs::read_to_string(&path).unwrap();
        let later = released.replace(old, new);
        fs::write(&path, &later).unwrap();
        let is_lock = path.ends_with("mortise.lock");
        let advice = if is_lock {
            "has format 3, and this mortise reads format 2: upgrade"
        } else {
            UPGRADE
        };
        assert_contains(sandbox.run(&Vec::from_iter(command.split(' '))).failure(), advice);
        assert_eq!(fs::read_to_string(&path).unwrap(), later, "after {command}");
        fs::write(&path, released).unwrap();
    }
}

#[test]
fn a_store_of_a_later_format_is_not_taken_for_damaged() {
    let (sandbox, _grok) = home();
    let open = json!({"open": ["user", "a"]});
    probe(&sandbox, json!([open, {"commit": [[["key", "kept"]], []]}])).success();
    let path = sandbox.path("home/data/stores/probe.a.redb");
    let mut bytes = fs::read(&path).unwrap();
    // Each of redb's two commit slots starts with the version.
    (bytes[64], bytes[192]) = (200, 200);
    fs::write(&path, &bytes).unwrap();
    assert_contains(probe(&sandbox, json!([open])).json()["results"].take(), "upgrade mortise");
    assert!(fs::read(&path).unwrap() == bytes, "the store was changed");
}
