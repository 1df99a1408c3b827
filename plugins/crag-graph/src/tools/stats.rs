//! `graph_stats`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crag_graph_core::config::Config;
use crag_graph_core::graph::CallGraph;
use crag_graph_core::{Result, index, paths};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{WorkspaceArgument, listed_at_most};
use super::shapes::counted;
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

const MAX_LISTED: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

/// The figures that no config changes.
#[derive(Serialize, JsonSchema)]
pub struct Size {
    workspace: String,
    files: u64,
    functions: u64,
    /// Places where a function calls a name.
    calls: u64,
    /// Files by language.
    languages: BTreeMap<String, u64>,
    /// How many files could not be indexed.
    skipped: usize,
    skipped_files: Vec<Skipped>,
    /// Null when indexing is done.
    indexing: Option<Progress>,
}

#[derive(Serialize, JsonSchema)]
struct Progress {
    /// Files read so far.
    done: u64,
    total: u64,
}

#[derive(Serialize, JsonSchema)]
struct Skipped {
    file: String,
    reason: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Stats {
    #[serde(flatten)]
    size: Size,
    /// Functions that the config does not rule out.
    active_functions: u64,
    config: Option<ConfigSummary>,
}

#[derive(Serialize, JsonSchema)]
pub struct ConfigSummary {
    /// Null for overrides alone.
    path: Option<String>,
    format: Option<String>,
    overrides: BTreeMap<String, String>,
}

impl ConfigSummary {
    pub fn of(config: &Config) -> Option<Self> {
        (!config.is_blank()).then(|| Self {
            path: config.file.as_ref().map(|file| file.path.clone()),
            format: config.file.as_ref().map(|file| file.format.clone()),
            overrides: config
                .overrides
                .iter()
                .map(|(name, setting)| (name.clone(), setting.value().to_string()))
                .collect(),
        })
    }

    pub fn describe(summary: &Option<Self>) -> String {
        let Some(summary) = summary else { return "none, so everything shows".to_owned() };
        let overrides = summary.overrides.iter().map(|(name, value)| format!("{name}={value}"));
        summary.path.iter().cloned().chain(overrides).collect::<Vec<_>>().join(" ")
    }
}

pub fn size(context: &ToolContext) -> Result<Size> {
    let (mut skipped, mut skipped_files) = (0, Vec::new());
    context.index.read(|tables| {
        tables.each_with_prefix(index::SKIPPED, b"", |entry| {
            skipped += 1;
            if skipped <= listed_at_most(MAX_LISTED) {
                skipped_files.push(Skipped {
                    file: String::from_utf8_lossy(&entry.key).into(),
                    reason: index::decode(&entry.value)?,
                });
            }
            Ok(())
        })
    });
    let meta = context.index.meta();
    let index::Progress { done, total } = meta.unfinished.unwrap_or_default();
    Ok(Size {
        workspace: context.workspace.root().to_owned(),
        files: meta.languages.values().sum(),
        functions: meta.functions,
        calls: meta.calls,
        languages: meta.languages.clone(),
        skipped,
        skipped_files,
        indexing: (!context.is_complete).then_some(Progress { done, total }),
    })
}

pub fn stats(context: &ToolContext, arguments: &Arguments) -> Result<Stats> {
    under(context, &*context.unreported_graph(&arguments.choice)?)
}

pub fn under(context: &ToolContext, graph: &CallGraph) -> Result<Stats> {
    let mut files = graph.index.known_files("");
    // Walking one source file decides hundreds of headers, so sources go first.
    files.sort_by_key(|(path, _)| paths::is_header(path));
    let with_functions = files
        .iter()
        .filter_map(|(_, known)| known.outlined.as_ref())
        .filter(|file| file.functions > 0);
    let live_in = |file: index::FileId| -> u64 {
        let head = graph.index.head(file);
        head.functions
            .iter()
            .filter(|(guard, _)| graph.preprocessor.state(file, &[*guard]).is_live())
            .map(|(_, count)| u64::from(*count))
            .sum()
    };
    let active_functions = with_functions
        .filter(|file| graph.preprocessor.state(file.id, &[]).is_live())
        .map(|file| live_in(file.id))
        .sum();
    Ok(Stats { size: size(context)?, active_functions, config: ConfigSummary::of(graph.config()) })
}

impl mortise_sdk::View for Size {
    fn view(&self) -> String {
        let languages: Vec<String> =
            self.languages.iter().map(|(name, files)| format!("{name} {files}")).collect();
        let languages = if languages.is_empty() {
            String::new()
        } else {
            format!(" ({})", languages.join(", "))
        };
        let (files, functions, calls) = (
            counted(self.files, "file"),
            counted(self.functions, "function"),
            counted(self.calls, "call"),
        );
        let mut text = format!("{}: {files}{languages}, {functions}, {calls}\n", self.workspace);
        if self.skipped > 0 {
            _ = writeln!(text, "Skipped {}:", counted(self.skipped, "file"));
            self.skipped_files
                .iter()
                .for_each(|skipped| _ = writeln!(text, "  {}: {}", skipped.file, skipped.reason));
        }
        text
    }
}

impl mortise_sdk::View for Stats {
    fn view(&self) -> String {
        let (config, live) = (
            ConfigSummary::describe(&self.config),
            counted(self.active_functions, "live function"),
        );
        format!("{}Config: {config} ({live})\n", self.size.view())
    }
}
