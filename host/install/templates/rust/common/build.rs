//! Writes `manifest.json` from the code before each build of the component, so it is never stale.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rustc-env=MORTISE_GENERATES_MANIFEST=1");
    let variable = |name| env::var(name).expect("cargo sets it");
    if variable("CARGO_CFG_TARGET_ARCH") != "wasm32" {
        return;
    }
    // OUT_DIR is TARGET/wasm32-wasip2/PROFILE/build/CRATE/out. A release build can share the output
    // of `cargo test`, but a debug build holds the lock on it.
    let out = PathBuf::from(variable("OUT_DIR"));
    let triple = out.ancestors().find(|path| path.ends_with(variable("TARGET")));
    let shared = triple.and_then(|it| it.parent()).filter(|_| variable("PROFILE") == "release");

    // Only a native build has the schemas, and this test of the SDK's writes them.
    let mut test = Command::new(variable("CARGO"));
    test.args(["test", "--quiet", "--lib", "manifest_json_is_current", "--target-dir"]);
    test.arg(shared.unwrap_or(&out));
    for name in ["CARGO_BUILD_TARGET", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        test.env_remove(name);
    }
    if !test.status().expect("cargo runs").success() {
        eprintln!("manifest.json cannot be written until `cargo test` compiles");
        std::process::exit(1);
    }
}
