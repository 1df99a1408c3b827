//! Reading one config file.

use std::collections::BTreeSet;

use mortise_conditions::Value;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::database::{self, Database, Loader};
use super::{Setting, secrets};
use crate::Result;
use crate::paths::{self, is_absolute, join};
use crate::ports::{Diagnostic, Files, ParsedConfig, Workspace};

/// The usual names of Kconfig files that hold only some of the options.
const FRAGMENT_NAMES: [&str; 8] = [
    "*defconfig",
    "*.conf",
    "*.cfg",
    "*.fragment",
    "*.frag",
    "*.defaults",
    "sdkconfig.defaults.*",
    "sdkconfig.ci*",
];

/// Prefixes that only a configuration step defines.
const OPTION_PREFIXES: [&str; 2] = ["CONFIG_", "HAVE_"];

/// A parsed config file.
#[derive(Default, Serialize, Deserialize)]
pub struct ConfigFile {
    /// The path is relative if the file is in the workspace, and otherwise absolute.
    pub path: String,
    pub stamp: u64,
    /// The absolute path and stamp of each other file that it depends on, such as a response file.
    /// A missing file has the stamp 0.
    pub inputs: Vec<(String, u64)>,
    pub format: String,
    /// Whether it names only some options, as a `defconfig` does, and leaves the rest to Kconfig.
    pub is_fragment: bool,
    pub defines: FxHashMap<String, Setting>,
    /// Prefixes such as `CONFIG_`. The file decides every name that has one, even a name that it
    /// omits.
    option_prefixes: BTreeSet<String>,
    pub database: Option<Database>,
    pub warnings: Vec<String>,
}

pub(super) fn setting((name, value): (String, Value)) -> (String, Setting) {
    (name, value.into())
}

impl ConfigFile {
    /// Reads and parses a config. `path` is relative to the workspace, or absolute if it is
    /// outside.
    pub fn read(workspace: &dyn Workspace, path: &str) -> Result<Self> {
        secrets::refuse_environment(path)?;
        let (files, absolute) = (&*workspace.files(), join(workspace.root(), path));
        let (stamp, content) = (files.stat(&absolute)?.stamp, files.read(&absolute)?);
        let mut file = Self { path: path.to_owned(), stamp, ..Self::default() };
        // A parser plugin has no file access, so it could not follow response files or find a
        // toolchain.
        let entries = match database::entries(&content, paths::directory(&absolute)) {
            Some(entries) => {
                file.format = "json".to_owned();
                entries
            }
            None => {
                let is_private = file.is_private();
                let parsed = workspace.parse_config(paths::file_name(path), &content);
                let parsed = parsed.map_err(|error| match is_private {
                    true => secrets::without_quotation(error, path),
                    false => error,
                })?;
                let ParsedConfig { format, defines, units, warnings } = parsed;
                let located = |warning: Diagnostic| match warning.line {
                    0 if is_private && defines.is_empty() => "it sets nothing".to_owned(),
                    line if is_private => {
                        format!("line {line} was not fully read. {}", secrets::WHY)
                    }
                    0 => warning.message,
                    line => format!("line {line}: {}", warning.message),
                };
                file.format = format;
                file.warnings = warnings.into_iter().map(located).collect();
                file.set_defines(defines.into_iter().map(setting).collect(), &content);
                units.into_iter().map(database::CompileEntry::from).collect()
            }
        };
        if !entries.is_empty() {
            let loaded = Loader::new(workspace.root(), files).load(path, entries)?;
            file.warnings.extend(loaded.warnings);
            (file.database, file.inputs) = (Some(loaded.database), loaded.inputs);
        }
        Ok(file)
    }

    /// Sets the defines and what follows from them. The path and the format must be set.
    pub(super) fn set_defines(&mut self, defines: FxHashMap<String, Setting>, content: &[u8]) {
        let is_kconfig = self.format == "kconfig";
        let prefixes = defines.keys().filter_map(|name| prefix(name));
        let prefixes = prefixes.filter(|prefix| is_kconfig || OPTION_PREFIXES.contains(prefix));
        self.option_prefixes =
            prefixes.chain(is_kconfig.then_some("CONFIG_")).map(From::from).collect();
        self.is_fragment =
            is_kconfig && is_named_like_fragment(&self.path) && !is_generated(content);
        self.defines = defines;
        // A fragment leaves conditions partly evaluated, and answers print those. So secrets are
        // masked now.
        let is_private = self.is_private();
        for (name, setting) in self.defines.iter_mut().filter(|_| self.is_fragment) {
            let has_text = matches!(setting, Setting::Text(text) if secrets::is_text(text));
            if has_text && (is_private || secrets::is_secret_name(name)) {
                *setting = Setting::Text("?".into());
            }
        }
    }

    pub(super) fn has_family(&self, name: &str) -> bool {
        prefix(name).is_some_and(|prefix| self.option_prefixes.contains(prefix))
    }

    pub fn is_outside_workspace(&self) -> bool {
        is_absolute(&self.path)
    }

    /// Whether the file may hold secrets, so that no answer may quote it.
    pub fn is_private(&self) -> bool {
        self.is_outside_workspace() || secrets::is_secret_name(paths::file_name(&self.path))
    }

    /// Whether the file and its inputs are unchanged since it was read.
    pub fn is_current(&self, root: &str, files: &dyn Files) -> bool {
        let stamp = |path: &str| files.stat(path).map_or(0, |entry| entry.stamp);
        stamp(&join(root, &self.path)) == self.stamp
            && self.inputs.iter().all(|(path, known)| stamp(path) == *known)
    }
}

fn prefix(name: &str) -> Option<&str> {
    name.find('_').filter(|&at| at > 0).map(|at| &name[..=at])
}

fn is_named_like_fragment(path: &str) -> bool {
    // Linux keeps fragments such as `debug.config` in `kernel/configs` and `arch/*/configs`.
    let directory = paths::directory(path);
    let is_in_kernel_configs = paths::ends_with(directory, "kernel/configs")
        || (paths::file_name(directory) == "configs"
            && paths::file_name(paths::directory(paths::directory(directory))) == "arch");
    paths::file_name(path) != "auto.conf"
        && (is_in_kernel_configs || paths::matches_any(path, &FRAGMENT_NAMES))
}

/// Whether the file starts with the heading that Kconfig writes above a whole config.
fn is_generated(content: &[u8]) -> bool {
    let text = mortise_text::decode_source(content);
    let mut heading =
        text.lines().take_while(|line| line.starts_with('#') || line.trim().is_empty());
    heading.any(|line| line.contains("Automatically generated") || line.contains("Kconfiglib"))
}
