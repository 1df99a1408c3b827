//! Linux's source, and scoring against what gcc builds from it.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{Run, Sandbox, tool};

/// What `tests/data/u-boot-qemu` covers.
pub const U_BOOT_DIRECTORIES: [&str; 5] =
    ["common", "boot", "drivers/core", "drivers/serial", "env"];

/// Unpacks these parts of Linux 6.1 into `workspace`, or the whole tree if there are none.
pub fn unpack(parts: &[&str], workspace: &Path) {
    let mut tar = Command::new("tar");
    tar.args(["-xf", "/usr/src/linux-source-6.1.tar.xz", "--strip-components=1", "-C"])
        .arg(workspace);
    Run::of(tar.args(parts.iter().map(|part| format!("linux-source-6.1/{part}")))).success();
    // Otherwise the first commit of an index would wait for these files to reach the disk.
    Run::of(&mut Command::new("sync")).success();
}

/// Unpacks all of Linux 6.12 into `workspace`, and resolves arm64's `defconfig` in `build`.
pub fn unpack_current(workspace: &Path, build: &Path) {
    let mut tar = Command::new("tar");
    Run::of(
        tar.args(["-xf", "/usr/src/linux-source-6.12.tar.xz"])
            .args(["--strip-components=1", "-C"])
            .arg(workspace),
    )
    .success();
    let mut make = Command::new("make");
    make.current_dir(workspace).env_remove("MAKEFLAGS").arg(format!("O={}", build.display()));
    Run::of(make.args(["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", "defconfig"])).success();
    Run::of(&mut Command::new("sync")).success();
}

/// Makes the upstream source of a Debian package the sandbox's workspace.
pub fn download(package: &str, sandbox: &Sandbox) {
    let downloads = sandbox.path("downloads");
    fs::create_dir(&downloads).unwrap();
    Run::of(Command::new(tool("debian-source")).arg(package).current_dir(&downloads)).success();
    let source = fs::read_dir(&downloads).unwrap().next().unwrap().unwrap().path();
    fs::rename(source, sandbox.path("work")).unwrap();
}

/// Precision and recall of functions, then of edges, for these directories of the sandbox's workspace.
/// `flags` are the scorer's.
pub fn score_under(
    sandbox: &Sandbox,
    config: &Path,
    truth: &Path,
    directories: &[&str],
    flags: &[&str],
) -> [f64; 4] {
    let config = format!("config_path={}", config.display());
    let prefixes = format!("path_prefix={}", Value::from(directories));
    let export = sandbox.run(&["call", "export_graph", "format=tsv", &config, &prefixes]).success();
    sandbox.write("export.tsv", export);
    let mut scorer = Command::new("python3");
    scorer.arg(tool("score-graph")).arg(truth).arg(sandbox.path("export.tsv"));
    let scores =
        Run::of(scorer.args(flags).args(["--json", "--tree"]).arg(sandbox.path("work"))).json();
    [
        ("functions", "precision"),
        ("functions", "recall"),
        ("edges", "precision"),
        ("edges", "recall"),
    ]
    .map(|(what, measure)| scores[what][measure].as_f64().unwrap())
}
