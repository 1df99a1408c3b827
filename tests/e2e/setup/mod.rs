//! `mortise setup` and `status`, the keychain, and the older programs' command lines.

mod bad_input;
mod clients;
mod editors;
mod instructions;
mod keychain;
mod old_names;
mod questions;
mod real;
mod remove;
mod secrets;
mod settings;
mod status;
mod take_over;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::support::mock::{Mock, reply};
use crate::support::{Run, Sandbox};

const PASSWORD: &str = "c4nary \"pass\\word";

/// An OpenGrok with one project, for `ada` and for the token `t0ken-canary`.
fn opengrok() -> (Mock, String) {
    let login = format!("Basic {}", BASE64_STANDARD.encode(format!("ada:{PASSWORD}")));
    let mock = Mock::start(move |seen, out| {
        let page = "<meta name=generator content='{OpenGrok 1.14.0'>\
                    <select id=project><option value=shop></select>";
        match seen.header("authorization") {
            Some(given) if given == login || given == "Bearer t0ken-canary" => {
                reply(out, 200, &["content-type: text/html"], page)
            }
            _ => reply(out, 401, &["www-authenticate: Basic realm=code"], ""),
        }
    });
    let url = mock.url("/source/");
    (mock, url)
}

fn program() -> String {
    fs::canonicalize(env!("CARGO_BIN_EXE_mortise")).unwrap().to_str().unwrap().to_owned()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn with_input(command: &mut Command, input: &str) -> Run {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    Run::of(command.stdin(Stdio::from(file)))
}

impl Sandbox {
    /// `mortise setup`, with no questions and no compiling.
    fn setup_command(&self, flags: &[&str]) -> Command {
        self.command(&[&["setup", "--yes", "--no-warm"], flags].concat())
    }

    fn setup(&self, flags: &[&str]) -> Run {
        Run::of(&mut self.setup_command(flags))
    }

    fn login_command(&self, url: &str, flags: &[&str]) -> Command {
        let login = ["--url", url, "--username", "ada", "--password-stdin"];
        self.setup_command(&[&login, flags].concat())
    }

    fn log_in(&self, url: &str, password: &str, flags: &[&str]) -> Run {
        with_input(&mut self.login_command(url, flags), &format!("{password}\r\n"))
    }

    fn text_of(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// A file of JSON, TOML or YAML.
    fn value_of(&self, path: &str) -> Value {
        let text = self.text_of(path);
        let text = text.trim_start_matches('\u{feff}');
        match path.rsplit('.').next().unwrap() {
            "toml" => toml::from_str(text).unwrap(),
            "yaml" => yaml_serde::from_str(text).unwrap(),
            _ => jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap(),
        }
    }

    /// What `mortise.toml` has under `[plugins.NAME]`.
    fn section(&self, plugin: &str) -> Value {
        self.value_of("home/mortise.toml")["plugins"][plugin].take()
    }

    fn write_program(&self, path: &str, script: &str) {
        fs::set_permissions(self.write(path, script), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Every file but the compiled plugins, with its content.
    fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let walk = ignore::WalkBuilder::new(self.path("")).standard_filters(false).build();
        let files = walk.flatten().filter(|it| it.file_type().is_some_and(|it| it.is_file()));
        files.map(|it| (it.path().to_owned(), fs::read(it.path()).unwrap())).collect()
    }

    /// The files that hold a test's password or token and that others could read.
    fn leaks(&self) -> Vec<PathBuf> {
        let mut files = self.snapshot();
        files.retain(|path, bytes| {
            let text = String::from_utf8_lossy(bytes);
            (text.contains("c4nary") || text.contains("t0ken")) && mode(path) != 0o600
        });
        files.into_keys().collect()
    }
}

/// Whether every line of `before` is still in `after`, in order. A line may have gained a comma.
#[track_caller]
fn assert_keeps_lines(before: &str, after: &str) {
    let mut rest = after.lines().map(|line| line.replace(',', ""));
    for line in before.lines() {
        assert!(rest.any(|it| it == line.replace(',', "")), "{line:?} is gone from:\n{after}");
    }
}
