//! Other programs, fetched into cargo's target directory.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::succeed;
use crate::support::Sandbox;

/// A virtual environment, made if it is missing.
pub fn python_environment(name: &str) -> PathBuf {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !environment.join("bin/pip").exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&environment));
    }
    environment
}

/// A Python that has these packages.
pub fn python_with(packages: &[&str]) -> PathBuf {
    let environment = python_environment("scripts");
    succeed(Command::new(environment.join("bin/pip")).arg("install").args(packages));
    environment.join("bin/python")
}

/// A Node.js that can require this package.
pub fn node_with(package: &str) -> Command {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(package);
    succeed(
        Command::new("npm")
            .args(["install", "--ignore-scripts", "--no-audit", package, "--prefix"])
            .arg(&prefix),
    );
    let mut node = Command::new("node");
    node.env("NODE_PATH", prefix.join("node_modules"));
    node
}

/// The program of a PyPI package of the same name.
pub fn python_program(name: &str, version: &str) -> PathBuf {
    let environment = python_environment(&format!("{name}-{version}"));
    let program = environment.join("bin").join(name);
    if !program.exists() {
        println!("  installing {name} {version} in {}", environment.display());
        succeed(
            Command::new(environment.join("bin/pip"))
                .args(["install", &format!("{name}=={version}")]),
        );
    }
    program
}

/// npm's `@colbymchenry/codegraph`, which brings its own Node.js.
pub struct Codegraph {
    program: PathBuf,
}

impl Codegraph {
    const VERSION: &str = "1.6.1";

    pub fn install() -> Self {
        let prefix =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("codegraph-{}", Self::VERSION));
        let scope = prefix.join("node_modules/@colbymchenry");
        if !scope.exists() {
            println!("  installing codegraph {} in {}", Self::VERSION, prefix.display());
            let package = format!("@colbymchenry/codegraph@{}", Self::VERSION);
            let arguments = ["install", "--ignore-scripts", "--no-audit", &package, "--prefix"];
            succeed(Command::new("npm").args(arguments).arg(&prefix));
        }
        // The platform's own launcher, so that npm's shim adds nothing to the peer's time.
        let packages = scope.read_dir().unwrap();
        let mut programs = packages.map(|package| package.unwrap().path().join("bin/codegraph"));
        Self { program: programs.find(|it| it.exists()).expect("a build for this platform") }
    }

    /// A first index of the sandbox's workspace, with no telemetry and no check for updates.
    pub fn index(&self, sandbox: &Sandbox) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("init").current_dir(sandbox.path("work")).env_clear();
        command.env("HOME", sandbox.path("")).env("PATH", "/usr/bin:/bin").envs([
            ("DO_NOT_TRACK", "1"),
            ("CODEGRAPH_TELEMETRY", "0"),
            ("CODEGRAPH_NO_UPDATE_CHECK", "1"),
            ("CODEGRAPH_NO_DAEMON", "1"),
        ]);
        command
    }

    pub fn database(sandbox: &Sandbox) -> PathBuf {
        sandbox.path("work/.codegraph/codegraph.db")
    }
}
