//! `configure` and `preprocess_config`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crag_graph_core::config::{Config, Setting, secrets};
use crag_graph_core::index::CONFIG_PATTERNS;
use crag_graph_core::index::build::Sdk;
use crag_graph_core::ports::FileKind;
use crag_graph_core::{Result, paths};
use mortise_kconfig::{ASSUMED_TOOLCHAIN, Dialect, Tree};
use mortise_sdk::manifest::{PathKind, PathMark};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{WorkspaceArgument, listed_at_most, workspace_mark};
use super::shapes::counted;
use super::stats::{self, ConfigSummary, Stats};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;
use crate::model;

const MAX_LISTED: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct Index {
    #[schemars(extend("x-mortise-path" = workspace_mark(false)))]
    pub directory: Option<String>,
    #[serde(default)]
    pub rebuild: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct Configure {
    #[serde(flatten)]
    pub workspace: WorkspaceArgument<true>,
    /// The model that helps query_graph, if the user has granted an endpoint. Empty for the default.
    small_llm: Option<String>,
    /// Directories outside the workspace that it is built against, such as a kernel or an SDK. They are remembered; `[]` clears them.
    #[schemars(extend("items" = {"type": "string", "x-mortise-path": root_mark()}))]
    pub roots: Option<Vec<String>>,
}

fn root_mark() -> PathMark {
    let relative_to = Some("workspace_path".to_owned());
    PathMark { kind: PathKind::Directory, fallbacks: Vec::new(), remember: None, relative_to }
}

#[derive(Serialize, JsonSchema)]
pub struct Configured {
    #[serde(flatten)]
    stats: Stats,
    /// Candidates for `preprocess_config`, those of a build directory first, and then by depth.
    config_files: Vec<String>,
    /// The directories outside the workspace whose code is seen too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    roots: Vec<String>,
}

pub fn configure(context: &ToolContext, arguments: &Configure) -> Result<Configured> {
    if let Some(name) = &arguments.small_llm {
        model::pick(context, name)?;
    }
    context.index.build().warnings.iter().take(3).for_each(|warning| context.note(warning.clone()));
    let stats = stats::under(context, &context.graph_for(context.loaded_config()?))?;
    let roots: Vec<String> = context.index.roots.iter().map(|it| it.path.clone()).collect();
    if roots.is_empty() {
        missing_root(context).into_iter().for_each(|what| {
            context.note(format!(
                "Not seen: the {what} that this is built against. Pass its directory in roots."
            ));
        });
    }
    Ok(Configured { stats, config_files: config_files(context), roots })
}

/// What the workspace needs from outside, if it is an application or a module without its SDK.
fn missing_root(context: &ToolContext) -> Option<&'static str> {
    let (build, index) = (context.index.build(), context.index);
    let has_sdk = index
        .kconfig_project(context.workspace.root())
        .is_some_and(|it| matches!(it.dialect, Dialect::EspIdf | Dialect::Zephyr));
    let is_module = || {
        context
            .workspace
            .read("Makefile")
            .is_ok_and(|it| memchr::memmem::find(&it, b" M=").is_some())
    };
    match build.sdk {
        Some(sdk)
            if !has_sdk
                && context
                    .workspace
                    .read("CMakeLists.txt")
                    .is_ok_and(|it| Sdk::used_by(&mortise_text::decode(&it)).is_some()) =>
        {
            Some(if sdk == Sdk::EspIdf { "ESP-IDF" } else { "Zephyr" })
        }
        _ => (!build.tops.is_empty() && !index.has_directory("include/linux") && is_module())
            .then_some("kernel"),
    }
}

/// The compilation databases and the configs that a build has left, with the databases first.
fn built_configs(context: &ToolContext) -> Vec<String> {
    const NAMES: [&str; 4] =
        ["compile_commands.json", "zephyr/.config", ".config", "config/sdkconfig.json"];
    let (root, trees): (_, &dyn Tree) = (context.workspace.root(), &context.index.trees());
    let patterns = ["build*", "out", "cmake-build*", "build*/*", "*/build"];
    let directories: Vec<String> =
        patterns.iter().flat_map(|it| trees.glob(root, it)).take(200).collect();
    let found =
        NAMES.iter().flat_map(|name| directories.iter().map(move |it| paths::join(it, name)));
    found.filter(|it| trees.exists(it)).map(|it| context.index.shortened(&it)).collect()
}

fn config_files(context: &ToolContext) -> Vec<String> {
    // Generated configs are ignored by git, and so by the walk.
    let generated = ["", "build", "out"]
        .into_iter()
        .flat_map(|directory| context.workspace.list(directory).unwrap_or_default());
    let generated = generated.filter(|entry| entry.kind == FileKind::File).map(|entry| entry.path);
    let walked = context.index.known_files("").into_iter().map(|(path, _)| path.to_string());
    let added = context.workspace.added_config_patterns();
    let of_added = (!added.is_empty()).then(|| context.workspace.walk(&[String::new()], &added));
    let of_added = of_added.into_iter().flatten().flat_map(|it| it.entries).map(|it| it.path);
    // Kconfig keeps a stamp for each option under `include/config`.
    let found = generated.chain(walked).chain(of_added).filter(|path| {
        (paths::matches_any(path, &CONFIG_PATTERNS) || paths::matches_any(path, &added))
            && !path.contains("include/config/")
    });
    let has_defines = |content: Vec<u8>| memchr::memmem::find(&content, b"-D").is_some();
    let is_plain_makefile = context.index.build().tops.is_empty()
        && context.workspace.read("Makefile").is_ok_and(has_defines);
    let found = found.chain(is_plain_makefile.then(|| "Makefile".to_owned()));
    let in_roots = context.index.roots.iter().map(|it| paths::join(&it.path, ".config"));
    let found = found.chain(in_roots.filter(|it| context.workspace.files().stat(it).is_ok()));
    let by_depth: BTreeSet<(usize, String)> =
        found.map(|path| (path.matches('/').count(), path)).collect();
    let mut ranked = built_configs(context);
    let others: Vec<String> =
        by_depth.into_iter().map(|(_, path)| path).filter(|it| !ranked.contains(it)).collect();
    ranked.extend(others);
    let most = listed_at_most(MAX_LISTED);
    if ranked.len() > most {
        context.note(format!("{} more config files lie deeper in the tree.", ranked.len() - most));
    }
    ranked.into_iter().take(most).collect()
}

impl mortise_sdk::View for Configured {
    fn view(&self) -> String {
        let mut text = self.stats.view();
        if !self.roots.is_empty() {
            _ = writeln!(text, "Roots: {}", self.roots.join(", "));
        }
        if !self.config_files.is_empty() {
            _ = write!(
                text,
                "Config files for preprocess_config: {}",
                self.config_files.join(", ")
            );
        }
        text
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Preprocess {
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Serialize, JsonSchema)]
pub struct Preprocessed {
    /// Null without a file.
    format: Option<String>,
    /// `whole` if it is taken as it is, `resolved` if Kconfig completed it, and `fragment` if the
    /// options that it does not name are unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    taken_as: Option<&'static str>,
    /// The architecture, chip or board.
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    /// The options that rest on a test of the toolchain, which is assumed to be a current gcc.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    assumed: BTreeSet<String>,
    /// The options that rest on a devicetree, or on a tool that is not run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    unknown: BTreeSet<String>,
    /// Each name that is set: `y`, `m` or its value.
    defines: BTreeMap<String, String>,
    warnings: Vec<String>,
    #[serde(skip)]
    summary: Option<ConfigSummary>,
    #[serde(skip)]
    commands: usize,
}

pub fn preprocess(context: &ToolContext, arguments: &Preprocess) -> Result<Preprocessed> {
    let given = context.chosen(&arguments.choice, &Config::default())?;
    context.save_config(&given)?;
    let graph = context.graph_for(given);
    let (config, resolution) = (graph.config(), &graph.config().resolution);
    let is_number = |name: &str| resolution.is_number(name);
    let shown = |(name, setting): (String, Setting)| {
        let value = match setting {
            Setting::Off => return None,
            _ if config.is_hidden(&name) => secrets::HIDDEN.to_owned(),
            Setting::Text(text) if is_number(&name) => text.to_string(),
            other => other.value().to_string(),
        };
        Some((name, value))
    };
    let mut warnings = config.file.as_ref().map(|file| file.warnings.clone()).unwrap_or_default();
    warnings.extend(resolution.warnings.iter().cloned());
    if config.file.is_some() && !config.is_closed() {
        let subject = if resolution.is_resolved {
            "this tree has only a part of the Kconfig files, so the options that neither has"
        } else {
            "it is a fragment, so the options that it does not name"
        };
        warnings.push(format!("{subject} are unknown, and their code shows as maybe"));
    }
    warnings.extend(context.unused_overrides(config, &config.overrides));
    warnings.extend(context.warnings_about_overrides(config));
    let taken_as = match () {
        () if resolution.is_resolved => "resolved",
        () if config.is_closed() => "whole",
        () => "fragment",
    };
    Ok(Preprocessed {
        format: config.file.as_ref().map(|file| file.format.clone()),
        taken_as: config.file.as_ref().map(|_| taken_as),
        target: config.file.as_ref().and_then(|file| file.target.clone()),
        assumed: resolution.assumed.clone(),
        unknown: resolution.unknown.clone(),
        defines: config.settings().into_iter().filter_map(shown).collect(),
        warnings,
        summary: ConfigSummary::of(config),
        commands: config.database().map_or(0, |database| database.files.len()),
    })
}

impl mortise_sdk::View for Preprocessed {
    fn view(&self) -> String {
        let mut text = format!("Config: {}", ConfigSummary::describe(&self.summary));
        match &self.format {
            Some(_) if self.commands > 0 => {
                _ = write!(text, " (flags for {})", counted(self.commands, "file"))
            }
            Some(format) => {
                _ = write!(text, " ({format}, {} set)", counted(self.defines.len(), "name"))
            }
            None if self.summary.is_some() => {
                text += " (other names are unknown, and their code shows as maybe)"
            }
            None => {}
        }
        let target = self.target.as_ref().map_or(String::new(), |it| format!(" for {it}"));
        match self.taken_as {
            Some("resolved") => {
                _ = write!(text, "\nTaken as a fragment, and completed by Kconfig{target}.")
            }
            Some("whole") if self.format.as_deref() == Some("kconfig") => {
                _ = write!(
                    text,
                    "\nTaken as a whole config{target}: an option that it does not name is off."
                );
            }
            _ => {}
        }
        let assumed =
            format!("on tests of the toolchain, which is assumed to be {ASSUMED_TOOLCHAIN}");
        for (names, basis) in [
            (&self.assumed, &*assumed),
            (
                &self.unknown,
                "on a devicetree or a tool that is not run, so the code shows as maybe",
            ),
        ] {
            if !names.is_empty() {
                let named: Vec<&str> = names
                    .iter()
                    .take(MAX_LISTED)
                    .map(|it| it.trim_start_matches("CONFIG_"))
                    .collect();
                let rest = if names.len() > named.len() { ", …" } else { "" };
                _ = write!(
                    text,
                    "\nResting {basis}: {} ({}{rest})",
                    counted(names.len(), "option"),
                    named.join(", ")
                );
            }
        }
        self.warnings
            .iter()
            .take(MAX_LISTED)
            .for_each(|warning| _ = write!(text, "\nWarning: {warning}"));
        if self.warnings.len() > MAX_LISTED {
            _ = write!(text, "\n… and {} more", self.warnings.len() - MAX_LISTED);
        }
        text
    }
}
