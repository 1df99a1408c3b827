//! Builds crates of this workspace as components. The tests build their fixtures with it too.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const TARGET: &str = "wasm32-wasip2";

/// Cargo profiles for components. The development profile skips LTO, so it rebuilds in seconds.
#[allow(dead_code, reason = "the tests use only the other")]
pub const RELEASE: &str = "plugin";
pub const DEVELOPMENT: &str = "plugin-dev";

/// Variables that the outer cargo sets for the native build. They would break the wasm build.
const OUTER_VARIABLES: [&str; 7] = [
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CFLAGS",
    "CC",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
];

/// Builds each package, and returns the paths of the components. `target_directory` must differ
/// from the outer cargo's, which is locked.
pub fn build(
    workspace: &Path,
    target_directory: &Path,
    profile: &str,
    packages: &[String],
) -> Result<Vec<PathBuf>> {
    if packages.is_empty() {
        return Ok(Vec::new());
    }
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo
        .current_dir(workspace)
        .args(["build", "--lib", "--profile", profile, "--target", TARGET])
        .arg("--message-format=json-render-diagnostics")
        .arg("--target-dir")
        .arg(target_directory)
        .args(packages.iter().flat_map(|package| ["--package", package]))
        .stderr(Stdio::inherit());
    for variable in OUTER_VARIABLES {
        cargo.env_remove(variable);
    }
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(
        output.status.success(),
        "the plugins did not build; if the target is missing, run `rustup target add {TARGET}`"
    );

    let mut components = Vec::new();
    for line in String::from_utf8(output.stdout)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        let files = message["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str);
        components.extend(files.filter(|file| file.ends_with(".wasm")).map(PathBuf::from));
    }
    // A dependency that is also a cdylib leaves an unwanted `.wasm` in `deps`.
    components.retain(|path| path.parent().is_some_and(|parent| parent.ends_with(profile)));
    components.sort();
    Ok(components)
}
