//! Authors' and operators' commands, from `plugin new` to `plugin sync`.

mod bundled;
mod development;
mod faults;
mod guide;
mod journey;
mod mounts;
mod outdated;
mod plain;
mod plain_grants;
mod portable;
mod refusals;
mod registry;
mod release;
mod reloading;
mod signers;
mod templates;
mod trust;

use std::fs;

use serde_json::{Value, json};

use crate::support::fixtures::{component, with_manifest};
use crate::support::{Run, Sandbox};

/// The manifest of `notes`, whose one tool runs the probe's steps.
fn notes(version: &str, capabilities: Value) -> Value {
    let steps = json!({"type": "array", "items": {"type": ["object", "string"]}});
    json!({
        "contract": "1.0.0", "name": "notes", "version": version, "description": "Keeps notes",
        "world": "tool-plugin", "capabilities": capabilities,
        "settings": [{"key": "shelf", "description": "", "kind": "string", "default": version}],
        "tools": [{"name": "note", "description": format!("Notes, as of {version}."),
                   "input_schema": {"type": "object", "properties": {"steps": steps}}}],
    })
}

impl Sandbox {
    /// Runs a command line, which is split at its spaces.
    fn mortise(&self, line: &str) -> Run {
        self.run(&line.split(' ').collect::<Vec<_>>())
    }

    /// Writes the probe with this manifest to `work/notes.wasm`.
    fn build(&self, manifest: &Value) -> &Self {
        self.write("work/notes.wasm", with_manifest(component("probe"), manifest));
        self
    }

    /// Builds `notes`, which asks for nothing, and pins it.
    fn pin(&self, version: &str) -> &Self {
        self.build(&notes(version, json!({})));
        self.mortise("plugin add notes.wasm --replace --yes").success();
        self
    }

    /// Returns the public key. The secret one is `work/NAME.key`.
    fn keygen(&self, name: &str) -> String {
        let line = format!("plugin keygen --no-password --key {name}.key");
        self.mortise(&line).success().trim().to_owned()
    }

    #[track_caller]
    fn step(&self, tool: &str, step: Value) -> Value {
        let steps = format!("steps={}", json!([step]));
        self.run(&["call", tool, "--json", &steps]).json()["results"][0].take()
    }

    /// The version of `notes` that answers a call.
    #[track_caller]
    fn serving(&self) -> Value {
        self.step("note", json!({"setting": "shelf"}))
    }

    fn has_store(&self, tool: &str) -> bool {
        !self.step(tool, json!({"open": ["user", "a"]})).to_string().contains("Denied")
    }

    fn lock(&self) -> String {
        fs::read_to_string(self.path("home/mortise.lock")).unwrap_or_default()
    }

    fn edit_lock(&self, old: &str, new: &str) {
        assert!(self.lock().contains(old), "{}", self.lock());
        self.write("home/mortise.lock", self.lock().replace(old, new));
    }

    /// Where the pinned bytes of `notes` are kept.
    fn stored(&self) -> std::path::PathBuf {
        let lock: toml::Table = self.lock().parse().unwrap();
        let digest = lock["plugins"]["notes"]["sha256"].as_str().unwrap();
        self.path(&format!("home/data/packages/{digest}.wasm"))
    }
}

fn flip_a_byte(path: &std::path::Path) {
    let mut bytes = fs::read(path).unwrap();
    // Inside a string, so that the component stays valid.
    let at = bytes.windows(11).rposition(|it| it == b"Keeps notes").unwrap();
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}
