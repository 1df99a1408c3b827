//! A scratch home and workspace in which to run `mortise`.

mod client;
pub mod faults;
pub mod fixtures;
pub mod kconfig;
pub mod kernel;
pub mod mock;
mod person;
mod raw;
pub mod web;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub use client::{Client, Era};
pub use person::Person;
pub use raw::RawServer;

/// `home/` is `MORTISE_HOME`, and `work/` the current directory.
pub struct Sandbox {
    top: PathBuf,
    _directory: TempDir,
}

impl Sandbox {
    /// It has the bundled plugins and no configuration, and shares the tests' compile cache.
    pub fn new() -> Self {
        let sandbox = Self::with_empty_cache();
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        fs::create_dir_all(&shared).unwrap();
        fs::create_dir_all(sandbox.path("home/cache")).unwrap();
        std::os::unix::fs::symlink(shared, sandbox.path("home/cache/compiled")).unwrap();
        sandbox
    }

    pub fn with_empty_cache() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let sandbox = Self { top: directory.path().canonicalize().unwrap(), _directory: directory };
        fs::create_dir(sandbox.path("work")).unwrap();
        sandbox.write("home/mortise.toml", "");
        sandbox
    }

    /// The absolute form of a path such as `work/main.c`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.top.join(path)
    }

    /// Writes a file such as `work/src/main.c`, making its directories.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Adds lines to `mortise.toml`. `$TOP` stands for the sandbox's own directory.
    pub fn configure(&self, lines: &str) -> &Self {
        let before = fs::read_to_string(self.path("home/mortise.toml")).unwrap();
        let lines = lines.replace("$TOP", self.top.to_str().unwrap());
        self.write("home/mortise.toml", format!("{before}{lines}\n"));
        self
    }

    /// Adds a plugin. `lines` go on under `[plugins.NAME]`.
    pub fn install(&self, name: &str, component: &[u8], lines: &str) -> &Self {
        self.write(&format!("home/{name}.wasm"), component);
        self.configure(&format!("[plugins.{name}]\npath = '{name}.wasm'\n{lines}"))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mortise"));
        command.args(arguments).current_dir(self.path("work")).env_clear();
        command.env("HOME", &self.top).env("MORTISE_HOME", self.path("home"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Starts `mortise serve` with more `arguments`, and connects.
    /// Runs a script in the workspace, where git has an author.
    pub fn run_script(&self, script: &str) {
        let mut shell = Command::new("sh");
        let git = "git() { command git -c user.name=t -c user.email=t@example.test \"$@\"; }";
        shell.args(["-ec", &format!("{git}; {script}")]).env("HOME", self.path(""));
        Run::of(shell.current_dir(self.path("work"))).success();
    }

    pub async fn serve(&self, era: Era, arguments: &[&str]) -> Client {
        Client::connect(self.command(&[&["serve"], arguments].concat()), era).await
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }

    /// The stdout of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// The stderr of a command that must have failed.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!(self.code, Some(1), "{self:#?}");
        self.stderr
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).unwrap()
    }
}

/// A script in `tests/tools`.
pub fn tool(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/tools").join(name)
}

/// A sample or a ground truth in `tests/data`.
pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data").join(name)
}

/// Takes text, or a JSON value that holds it.
#[track_caller]
pub fn assert_contains(found: impl Into<Value>, expected: &str) {
    let found = found.into();
    let text = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}

/// Waits for something that another process does.
pub async fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if has_happened() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("it never happened that {what}");
}
