//! The `http` capability. Every URL here is that of a mock which its test has started.

mod grants;
mod limits;
mod secrets;
mod servers;
mod transport;
mod upkeep;

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::support::fixtures::{component, probe_manifest, with_manifest};
use crate::support::mock::{Mock, Seen, reply};
use crate::support::{Run, Sandbox};

/// A probe that asks for any URL, and for servers.
fn manifest(name: &str) -> Value {
    let mut manifest = probe_manifest(name);
    let setting = |key: &str, kind| json!({"key": key, "description": "", "kind": kind, "env": [format!("PROBE_{}", key.to_uppercase())]});
    let strings = ["address", "host", "model", "token_file"].map(|key| setting(key, "string"));
    let secrets = ["token", "proxy"].map(|key| setting(key, "secret"));
    manifest["settings"] = strings.into_iter().chain(secrets).collect();
    manifest["capabilities"]["http"] = json!(["*"]);
    manifest["capabilities"]["servers"] = json!({
        "address": [{"setting": "address"}, {"setting": "host", "enabled_by": "model", "port": 1, "path": "v1"}],
        "settings": {"token": "token", "token_file": "token_file", "proxy": "proxy"},
        "defaults": {"retry_wait_seconds": 0.01},
    });
    manifest
}

/// `lines` go under `[plugins.probe]`.
fn sandbox_with(manifest: &Value, lines: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("probe", &with_manifest(component("probe"), manifest), lines);
    sandbox
}

fn sandbox(lines: &str) -> Sandbox {
    sandbox_with(&manifest("probe"), lines)
}

/// The probe, with `url` as its server `a`. `lines` go under that server.
fn sandbox_for(url: &str, lines: &str) -> Sandbox {
    sandbox(&format!("[plugins.probe.servers.a]\nurl = '{url}'\n{lines}"))
}

fn run(sandbox: &Sandbox, variables: &[(&str, &str)], steps: Value) -> Run {
    let mut command = sandbox.command(&["call", "probe", &format!("steps={steps}")]);
    Run::of(command.envs(variables.iter().copied()))
}

fn steps(sandbox: &Sandbox, variables: &[(&str, &str)], steps: Value) -> Value {
    run(sandbox, variables, steps).json()["results"].take()
}

/// Sends the requests one after another. A string is the URL of a GET.
fn send(sandbox: &Sandbox, requests: Value) -> Value {
    let step = |request: &Value| match request {
        Value::String(url) => json!({"send": {"url": url}}),
        request => json!({"send": request}),
    };
    steps(sandbox, &[], requests.as_array().unwrap().iter().map(step).collect())
}

/// The status of each response, or the kind of its failure.
fn verdicts(outcomes: &Value) -> Vec<String> {
    let verdict = |outcome: &Value| match outcome.as_str() {
        Some(failure) => failure.split(':').next().unwrap().to_owned(),
        None => outcome["status"].to_string(),
    };
    outcomes.as_array().unwrap().iter().map(verdict).collect()
}

/// Echoes the request's headers, and redirects if the target has `?302=LOCATION` or the like.
fn echo(seen: &Seen, out: &mut dyn Write) -> io::Result<()> {
    let query = seen.target.split_once('?').and_then(|(_, query)| query.split_once('='));
    match query.and_then(|(status, location)| Some((status.parse().ok()?, location))) {
        Some((status, location)) => reply(out, status, &[&format!("location: {location}")], ""),
        None => reply(out, 200, &[], &seen.head),
    }
}

fn site() -> Mock {
    Mock::start(echo)
}
