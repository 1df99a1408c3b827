//! Builds crates of this workspace as components. The tests build their fixtures with it too.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const TARGET: &str = "wasm32-wasip2";

/// Cargo profiles for components. The development profile skips LTO, so it rebuilds in seconds.
#[allow(dead_code, reason = "the tests use only the other")]
pub const RELEASE: &str = "plugin";
pub const DEVELOPMENT: &str = "plugin-dev";

/// Variables that the outer cargo, or cargo-zigbuild, sets for the native build. They would break
/// the wasm build, or make it differ between targets.
const OUTER_VARIABLES: [&str; 9] = [
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CFLAGS",
    "CC",
    "RUSTC_LINKER",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_UNSTABLE_TARGET_APPLIES_TO_HOST",
];
const OUTER_PREFIXES: [&str; 5] = ["CARGO_TARGET_", "CC_", "CXX_", "AR_", "RANLIB_"];

/// Starts a `cargo build` of the workspace.
fn cargo_build(workspace: &Path, target_directory: &Path) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace).arg("build").arg("--target-dir").arg(target_directory);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy().to_uppercase();
        let is_outer = OUTER_VARIABLES.contains(&&*text)
            || OUTER_PREFIXES.iter().any(|prefix| text.starts_with(prefix));
        if is_outer && !text.contains("WASM32") {
            cargo.env_remove(name);
        }
    }
    cargo.stderr(Stdio::inherit());
    cargo
}

/// Builds `wasm-cc`, and returns its path. A missing clang is reported here, since the output of
/// the components' build would bury the error.
fn c_compiler(workspace: &Path, target_directory: &Path) -> Result<PathBuf> {
    let mut cargo = cargo_build(workspace, target_directory);
    let built =
        cargo.args(["--package", "mortise-wasm-cc"]).status().context("cannot run cargo")?;
    ensure!(built.success(), "wasm-cc did not build");
    let path = target_directory.join("debug").join(format!("wasm-cc{}", env::consts::EXE_SUFFIX));
    let output = Command::new(&path).arg("--version").output().context("cannot run wasm-cc")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(path)
}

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
    let mut cargo = cargo_build(workspace, target_directory);
    cargo
        .args(["--lib", "--profile", profile, "--target", TARGET])
        .arg("--message-format=json-render-diagnostics")
        .args(packages.iter().flat_map(|package| ["--package", package]))
        // With dashes, it outranks a user's `CC_wasm32_wasip2`, which wasm-cc then runs.
        .env("CC_wasm32-wasip2", c_compiler(workspace, target_directory)?);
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
