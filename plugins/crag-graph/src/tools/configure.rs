//! `configure` and `preprocess_config`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crag_graph_core::config::{Config, Setting, secrets};
use crag_graph_core::index::CONFIG_PATTERNS;
use crag_graph_core::ports::FileKind;
use crag_graph_core::{Result, paths};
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
}

#[derive(Serialize, JsonSchema)]
pub struct Configured {
    #[serde(flatten)]
    stats: Stats,
    /// Candidates for `preprocess_config`, nearest the top first.
    config_files: Vec<String>,
}

pub fn configure(context: &ToolContext, arguments: &Configure) -> Result<Configured> {
    if let Some(name) = &arguments.small_llm {
        model::pick(context, name)?;
    }
    context.index.build().warnings.iter().take(3).for_each(|warning| context.note(warning.clone()));
    let stats = stats::under(context, &context.graph_for(context.loaded_config()?))?;
    Ok(Configured { stats, config_files: config_files(context) })
}

fn config_files(context: &ToolContext) -> Vec<String> {
    // Generated configs are ignored by git, and so by the walk.
    let generated = ["", "build", "out"]
        .into_iter()
        .flat_map(|directory| context.workspace.list(directory).unwrap_or_default());
    let generated = generated.filter(|entry| entry.kind == FileKind::File).map(|entry| entry.path);
    let walked = context.index.known_files("").into_iter().map(|(path, _)| path.to_string());
    // Kconfig keeps a stamp for each option under `include/config`.
    let found = generated.chain(walked).filter(|path| {
        paths::matches_any(path, &CONFIG_PATTERNS) && !path.contains("include/config/")
    });
    let has_defines = |content: Vec<u8>| memchr::memmem::find(&content, b"-D").is_some();
    let is_plain_makefile = context.index.build().tops.is_empty()
        && context.workspace.read("Makefile").is_ok_and(has_defines);
    let found = found.chain(is_plain_makefile.then(|| "Makefile".to_owned()));
    let ranked: BTreeSet<(usize, String)> =
        found.map(|path| (path.matches('/').count(), path)).collect();
    let most = listed_at_most(MAX_LISTED);
    if ranked.len() > most {
        context.note(format!("{} more config files lie deeper in the tree.", ranked.len() - most));
    }
    ranked.into_iter().take(most).map(|(_, path)| path).collect()
}

impl mortise_sdk::View for Configured {
    fn view(&self) -> String {
        match self.config_files.as_slice() {
            [] => self.stats.view(),
            files => format!(
                "{}Config files for preprocess_config: {}",
                self.stats.view(),
                files.join(", ")
            ),
        }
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
    /// Each name that is set: `y`, `m` or its value.
    defines: BTreeMap<String, String>,
    warnings: Vec<String>,
    #[serde(skip)]
    summary: Option<ConfigSummary>,
    #[serde(skip)]
    commands: usize,
}

pub fn preprocess(context: &ToolContext, arguments: &Preprocess) -> Result<Preprocessed> {
    let choice = &arguments.choice;
    let config = Config {
        file: choice.config_path.as_ref().map(|path| context.config_file(path)).transpose()?,
        overrides: choice.overrides()?,
    };
    context.save_config(&config)?;
    let names =
        config.file.iter().flat_map(|file| file.defines.keys()).chain(config.overrides.keys());
    let defines = names.filter_map(|name| {
        let value =
            config.setting(name).filter(|setting| *setting != Setting::Off)?.value().to_string();
        Some((
            name.clone(),
            if config.is_hidden(name) { secrets::HIDDEN.to_owned() } else { value },
        ))
    });
    let mut warnings = config.file.as_ref().map(|file| file.warnings.clone()).unwrap_or_default();
    if config.file.as_ref().is_some_and(|file| file.is_fragment) {
        warnings.push("it is a fragment, so the options that it does not name are unknown, and their code shows as maybe".to_owned());
    }
    warnings.extend(context.unused_overrides(&config.overrides));
    Ok(Preprocessed {
        format: config.file.as_ref().map(|file| file.format.clone()),
        defines: defines.collect(),
        warnings,
        summary: ConfigSummary::of(&config),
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
