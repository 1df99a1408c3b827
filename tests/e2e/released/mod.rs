//! What a release has promised, and the reference that describes it.

mod indexes;
mod plugins;
mod reference;
mod stored;
mod surface;

use std::fs;
use std::path::{Path, PathBuf};

use mortise_manifest::Manifest;

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A file as release 1.0.0 wrote or read it. None of them may change.
fn fixture(path: &str) -> String {
    fs::read_to_string(in_checkout("tests/fixtures/released/1.0.0").join(path)).unwrap()
}

/// Those of the bundled plugins, by name.
fn manifests() -> Vec<Manifest> {
    let groups = ["plugins", "plugins/config", "grammars"];
    let folders = groups.map(|group| fs::read_dir(in_checkout(group)).unwrap());
    let files = folders.into_iter().flatten().map(|it| it.unwrap().path().join("manifest.json"));
    let mut all: Vec<Manifest> =
        files.flat_map(fs::read).map(|bytes| serde_json::from_slice(&bytes).unwrap()).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

fn is_updating() -> bool {
    std::env::var_os("UPDATE_EXPECT").is_some()
}
