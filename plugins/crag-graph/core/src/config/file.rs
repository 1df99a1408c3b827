//! A config as its files give it, before Kconfig and the overrides are applied.

use std::collections::BTreeSet;

use mortise_kconfig::Dialect;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::database::{Database, Loader};
use super::part::{self, Part};
use super::{ConfigKind, ConfigSource, Setting, secrets};
use crate::index::IndexReader;
use crate::paths::{is_absolute, join};
use crate::ports::{Files, Workspace};
use crate::{Error, Result};

/// Prefixes that only a configuration step defines.
const OPTION_PREFIXES: [&str; 2] = ["CONFIG_", "HAVE_"];

/// The options whose values name a board or a directory, and so are never masked.
const TARGET_OPTIONS: [&str; 8] = [
    "CONFIG_IDF_TARGET",
    "CONFIG_BOARD",
    "CONFIG_SYS_ARCH",
    "CONFIG_SYS_BOARD",
    "CONFIG_SYS_CONFIG_NAME",
    "CONFIG_SYS_CPU",
    "CONFIG_SYS_SOC",
    "CONFIG_SYS_VENDOR",
];

/// One config file, or several that were merged.
#[derive(Default, Serialize, Deserialize)]
pub struct ConfigFile {
    pub source: ConfigSource,
    /// The paths of all its files, joined by ` + `.
    pub path: String,
    /// The absolute path and stamp of each file that it was read from, such as a response file.
    /// A missing file has the stamp 0.
    pub inputs: Vec<(String, u64)>,
    pub format: String,
    /// Whether some of it names only some options, as a `defconfig` does.
    pub has_fragment: bool,
    /// Whether some of it is a whole config.
    pub has_whole: bool,
    /// The architecture, chip or board that Kconfig is read for.
    pub target: Option<String>,
    pub defines: FxHashMap<String, Setting>,
    /// The names in the order of their last assignment, if it has a fragment.
    pub(super) order: Vec<String>,
    /// Prefixes such as `CONFIG_`. The file decides every name that has one, even a name that it
    /// omits.
    option_prefixes: BTreeSet<String>,
    pub database: Option<Database>,
    pub warnings: Vec<String>,
}

impl ConfigFile {
    /// Reads, parses and merges the files. `source` must have been located.
    pub fn read(
        workspace: &dyn Workspace,
        index: &IndexReader,
        source: ConfigSource,
    ) -> Result<Self> {
        let mut parts: Vec<Part> =
            source.paths.iter().map(|it| Part::read(workspace, it)).collect::<Result<_>>()?;
        let project = source.project(index);
        if parts.is_empty() {
            let is_idf = project.as_ref().is_some_and(|it| it.dialect == Dialect::EspIdf);
            if !is_idf || source.target.is_none() || source.kind == Some(ConfigKind::Whole) {
                return Err(Error::invalid(
                    "target and config_kind say how to read a config, so they need config_path.",
                ));
            }
            parts.push(Part::defaults_of_idf(workspace)?);
        }
        let kind = source.kind;
        let is_fragment = |part: &Part| match kind {
            Some(kind) => kind == ConfigKind::Fragment && part.entries.is_empty(),
            None => part.is_fragment(project.is_some()),
        };
        let mut file = Self::default();
        if let Some(project) = &project {
            file.target = source.target_in(index, project, &parts)?;
            let chosen = project.for_target(&index.trees(), file.target.as_deref());
            if let Some(chosen) = chosen.filter(|_| parts.iter().all(is_fragment)) {
                parts = with_companions(workspace, index, &chosen, parts)?;
                file.target = chosen.target;
            }
        }
        file.path = parts.iter().map(|it| &*it.path).collect::<Vec<_>>().join(" + ");
        file.has_fragment = parts.iter().any(is_fragment);
        file.has_whole = !parts.iter().all(is_fragment);
        let (is_merged, mut defines) = (parts.len() > 1, Vec::new());
        for part in parts {
            let named = |it: String| if is_merged { format!("{}: {it}", part.path) } else { it };
            let is_harmless = |it: &String| {
                is_fragment(&part)
                    && project.is_some()
                    && part.defines.is_empty()
                    && !it.starts_with("line")
            };
            file.warnings
                .extend(part.warnings.iter().filter(|it| !is_harmless(it)).cloned().map(named));
            if file.format != "kconfig" {
                file.format = part.format;
            }
            file.inputs.extend(part.inputs);
            defines.extend(part.defines);
            if !part.entries.is_empty() {
                let loaded = Loader::new(workspace.root(), &*workspace.files())
                    .load(&part.path, part.entries)?;
                file.warnings.extend(loaded.warnings);
                file.inputs.extend(loaded.inputs);
                file.database = Some(loaded.database);
            }
        }
        file.source = source;
        file.set_defines(defines);
        Ok(file)
    }

    /// Sets the defines and what follows from them. All else must be set.
    pub(super) fn set_defines(&mut self, defines: Vec<(String, Setting)>) {
        let is_kconfig = self.format == "kconfig";
        let prefixes = defines.iter().filter_map(|(name, _)| prefix(name));
        let prefixes = prefixes.filter(|prefix| is_kconfig || OPTION_PREFIXES.contains(prefix));
        self.option_prefixes =
            prefixes.chain(is_kconfig.then_some("CONFIG_")).map(From::from).collect();
        self.order = defines.iter().filter(|_| self.has_fragment).map(|it| it.0.clone()).collect();
        self.defines = defines.into_iter().collect();
        // A fragment may leave conditions partly evaluated, and answers print those. So secrets are
        // masked now.
        let (is_private, is_open) = (self.is_private(), !self.has_whole);
        for (name, setting) in self.defines.iter_mut().filter(|_| is_open) {
            let has_text = matches!(setting, Setting::Text(text) if secrets::is_text(text));
            if has_text
                && (is_private || secrets::is_secret_name(name))
                && !TARGET_OPTIONS.contains(&&**name)
            {
                *setting = Setting::Text("?".into());
            }
        }
    }

    pub(super) fn has_family(&self, name: &str) -> bool {
        prefix(name).is_some_and(|prefix| self.option_prefixes.contains(prefix))
    }

    pub fn is_outside_workspace(&self) -> bool {
        self.path.split(" + ").any(is_absolute)
    }

    /// Whether the file may hold secrets, so that no answer may quote it.
    pub fn is_private(&self) -> bool {
        self.source.paths.iter().any(|it| part::is_private(it))
    }

    /// Whether all its files are unchanged since they were read.
    pub fn is_current(&self, files: &dyn Files) -> bool {
        let stamp = |path: &str| files.stat(path).map_or(0, |entry| entry.stamp);
        !self.inputs.is_empty() && self.inputs.iter().all(|(path, known)| stamp(path) == *known)
    }
}

/// Adds the files that the build reads with the named ones, such as `sdkconfig.defaults.esp32c3`.
fn with_companions(
    workspace: &dyn Workspace,
    index: &IndexReader,
    project: &mortise_kconfig::Project,
    parts: Vec<Part>,
) -> Result<Vec<Part>> {
    let named: Vec<String> = parts.iter().map(|it| it.path.clone()).collect();
    let read = |paths: Vec<String>| {
        let new = paths.iter().map(|it| index.shortened(it)).filter(|it| !named.contains(it));
        new.map(|it| Part::read(workspace, &it)).collect::<Result<Vec<_>>>()
    };
    let mut all = Vec::new();
    for part in parts {
        let [before, after] =
            project.companions(&index.trees(), &join(workspace.root(), &part.path));
        all.extend(read(before)?.into_iter().chain([part]).chain(read(after)?));
    }
    Ok(all)
}

fn prefix(name: &str) -> Option<&str> {
    name.find('_').filter(|&at| at > 0).map(|at| &name[..=at])
}
