//! References beside a compiler's own, and the tests that `get_impact` names beside those that fail.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::measure::succeed;
use crate::peers;
use crate::projects::{GOLDMARK, PFLAG, RXJS, SQLPARSE};
use crate::report::Report;
use crate::support::Sandbox;
use crate::support::kernel::download;

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bench").join(path)
}

/// Runs a script of `python/` in the workspace. Its last arguments are a server's command line.
pub fn with_server(sandbox: &Sandbox, script: &str, arguments: &[&str]) -> Value {
    let server = sandbox.command(&["serve", "--structured"]);
    let variables = server
        .get_envs()
        .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
    sandbox.run(&["index"]).success();
    let mut python = Command::new(peers::python_with(&["libclang==18.1.1", "pytest==8.3.4"]));
    python.arg("-B").arg(source("python").join(script)).args(arguments);
    python.arg("env").args(variables).arg(server.get_program()).args(server.get_args());
    serde_json::from_str(&succeed(python.current_dir(sandbox.path("work")))).unwrap()
}

pub fn references(report: &mut Report) {
    let mut score = |name: &str, sandbox: &Sandbox, compiler: &mut Command, config: &str| {
        let truth =
            sandbox.write("truth.json", succeed(compiler.current_dir(sandbox.path("work"))));
        let scores = with_server(sandbox, "references.py", &[truth.to_str().unwrap(), config]);
        report.score(&format!("{name}: precision of unmarked uses"), &scores["precision"], 0.99);
        report.score(&format!("{name}: recall"), &scores["recall"], 0.97);
        report.share(&format!("{name}: true uses that are marked"), &scores["marked"]);
    };

    let sandbox = Sandbox::with_empty_cache();
    download("curl", &sandbox);
    let mut cmake = Command::new("cmake");
    cmake.arg("-S").arg(sandbox.path("work")).arg("-B").arg(sandbox.path("build"));
    cmake.args(["-DCMAKE_C_COMPILER=clang-19", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
    succeed(cmake.args(["-DBUILD_TESTING=OFF", "-DCURL_DISABLE_LDAP=ON"]));
    let database = sandbox.path("build/compile_commands.json");
    let mut clang = Command::new(peers::python_with(&["libclang==18.1.1"]));
    clang.arg(source("python/clang_truth.py")).arg(&database).arg("lib");
    score("curl", &sandbox, &mut clang, database.to_str().unwrap());

    let sandbox = GOLDMARK.sandbox();
    let checker = sandbox.path("truth");
    succeed(
        Command::new("go").args(["build", "-o"]).arg(&checker).arg(source("references/truth.go")),
    );
    score("goldmark", &sandbox, &mut Command::new(checker), "");

    let mut tsc = peers::node_with("typescript@5.6.3");
    score("rxjs", &RXJS.sandbox(), tsc.arg(source("references/truth.cjs")), "");
}

pub fn impact(report: &mut Report) {
    for (project, directory) in [(PFLAG, "."), (SQLPARSE, "sqlparse")] {
        let scores = with_server(&project.sandbox(), "faults.py", &[project.language, directory]);
        let name = project.name;
        report.figure(&format!("{name}: faults"), &scores["faults"]);
        report.score(&format!("{name}: failing tests that are named"), &scores["recall"], 0.95);
        report.share(&format!("{name}: all tests that are named"), &scores["share"]);
    }
}
