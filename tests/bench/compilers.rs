//! Calls outside C, beside those that each language's own compiler binds.

use std::process::Command;

use crate::measure::succeed;
use crate::peers;
use crate::projects::{COLLECTIONS, ETHERS, GO_GIT, REGEX};
use crate::references::{source, with_server};
use crate::report::Report;
use crate::support::Sandbox;
use crate::support::kernel::download;

pub fn run(report: &mut Report) {
    let mut score = |name: &str, sandbox: &Sandbox, compiler: &mut Command, recall: f64| {
        let truth = sandbox.write("truth.tsv", succeed(compiler.current_dir(sandbox.path("work"))));
        let scores = with_server(sandbox, "calls.py", &[truth.to_str().unwrap()]);
        report.figure(&format!("{name}: edges"), &scores["edges"]);
        report.score(&format!("{name}: precision"), &scores["precision"], 0.98);
        report.score(&format!("{name}: recall"), &scores["recall"], recall);
        let guesses = format!("{} of {}", scores["right_guesses"], scores["guesses"]);
        report.figure(&format!("{name}: right guesses"), guesses);
    };

    let sandbox = GO_GIT.sandbox();
    let vta = sandbox.path("truth");
    succeed(Command::new("go").args(["build", "-o"]).arg(&vta).current_dir(source("calls/go")));
    score(GO_GIT.name, &sandbox, &mut Command::new(vta), 0.98);

    let mut tsc = peers::node_with("typescript@5.6.3");
    score(ETHERS.name, &ETHERS.sandbox(), tsc.arg(source("calls/truth.cjs")), 0.98);

    let mut javac = Command::new("java");
    score(COLLECTIONS.name, &COLLECTIONS.sandbox(), javac.arg(source("calls/Truth.java")), 0.98);

    succeed(Command::new("rustup").args(["component", "add", "rust-analyzer", "rust-src"]));
    let (sandbox, mut analyzer) = (REGEX.sandbox(), Command::new("python3"));
    analyzer.arg(source("python/rust_calls.py")).env("CARGO_TARGET_DIR", sandbox.path("build"));
    score(REGEX.name, &sandbox, &mut analyzer, 0.95);

    let sandbox = Sandbox::with_empty_cache();
    download("zeromq3", &sandbox);
    let mut cmake = Command::new("cmake");
    cmake.arg("-S").arg(sandbox.path("work")).arg("-B").arg(sandbox.path("build"));
    succeed(cmake.args(["-DBUILD_TESTS=OFF", "-DWITH_DOCS=OFF", "-DENABLE_WS=OFF"]));
    let mut clang = Command::new(peers::python_with(&["libclang==18.1.1"]));
    clang.arg(source("python/clang_calls.py")).args([
        "2",
        "-std=c++11",
        "-Iinclude",
        "-Isrc",
        "-I",
    ]);
    score("libzmq", &sandbox, clang.arg(sandbox.path("build")), 0.98);
}
