//! Resolving configs with `make`, and comparing the result with ours.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{Run, Sandbox};

/// Runs the Makefile of the sandbox's workspace, with its output in another directory.
pub struct Make {
    tree: PathBuf,
    build: PathBuf,
}

impl Make {
    pub fn new(sandbox: &Sandbox, build: &str) -> Self {
        Self { tree: sandbox.path("work"), build: sandbox.path(build) }
    }

    pub fn config(&self) -> PathBuf {
        self.build.join(".config")
    }

    /// Returns the `.config` that it leaves. `architecture` is empty for U-Boot.
    pub fn run(&self, architecture: &str, goal: &[&str]) -> String {
        self.log(architecture, goal);
        fs::read_to_string(self.config()).unwrap()
    }

    pub fn log(&self, architecture: &str, goal: &[&str]) -> String {
        let mut make = Command::new("make");
        make.current_dir(&self.tree).env_remove("MAKEFLAGS");
        make.arg(format!("O={}", self.build.display())).args(goal);
        make.args((!architecture.is_empty()).then(|| format!("ARCH={architecture}")));
        make.args((architecture == "arm64").then_some("CROSS_COMPILE=aarch64-linux-gnu-"));
        Run::of(&mut make).success()
    }

    #[allow(dead_code, reason = "only the benchmarks use it")]
    pub fn complete(&self, architecture: &str, fragment: &str) -> String {
        fs::create_dir_all(&self.build).unwrap();
        fs::write(self.config(), fragment).unwrap();
        self.run(architecture, &["olddefconfig"])
    }
}

pub fn set_options(config: &str) -> BTreeMap<&str, &str> {
    let lines = config.lines().filter(|it| it.starts_with("CONFIG_"));
    lines.filter_map(|it| it.split_once('=')).filter(|(_, value)| !value.is_empty()).collect()
}

/// The options that the result of `preprocess_config` does not vouch for.
pub fn uncertain(loaded: &Value) -> BTreeSet<&str> {
    let lists = ["assumed", "unknown"].into_iter().filter_map(|it| loaded[it].as_array());
    lists.flatten().map(|it| it.as_str().unwrap()).collect()
}

/// Each other option on which it disagrees with make's `.config`.
pub fn differences(loaded: &Value, config: &str) -> Vec<String> {
    let (ours, theirs) = (loaded["defines"].as_object().unwrap(), set_options(config));
    let names: BTreeSet<&str> =
        ours.keys().map(String::as_str).chain(theirs.keys().copied()).collect();
    let difference = |&name: &&str| {
        let (ours, theirs) = (ours.get(name).and_then(Value::as_str), theirs.get(name).copied());
        // Kconfig adds `0x` to a hexadecimal value only when it writes the macro.
        let is_same = ours == theirs
            || (theirs.is_some() && ours.and_then(|it| it.strip_prefix("0x")) == theirs)
            || (ours == Some("(not shown)") && theirs.is_some());
        (!is_same).then(|| format!("{name} is {ours:?}, and make has {theirs:?}"))
    };
    names.difference(&uncertain(loaded)).filter_map(difference).collect()
}
