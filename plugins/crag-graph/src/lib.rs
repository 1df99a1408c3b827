//! A call graph that is built once and filtered by a build configuration when it is asked.
//!
//! `index` stores outlines and never sees a config. `graph` decides what is live under one.
//! `tools` shape the answers. Only `host` calls capabilities; the rest sees [`ports`].

mod config;
#[cfg(fuzzing)]
pub mod fuzz;
mod graph;
mod host;
mod index;
mod languages;
mod model;
mod near;
mod paths;
pub mod ports;
mod search;
mod session;
mod sources;
mod tools;

use mortise_sdk::manifest::{Capabilities, Limits, Program, Setting, SettingKind};
use mortise_sdk::{Plugin, Result};

pub use crate::index::unread::Unread;
use crate::ports::Workspace;

mortise_sdk::export_tools!(plugin);

const INSTRUCTIONS: &str = "For who calls what, use get_callers, get_callees and get_call_path rather than text \
    search. They index the workspace by themselves. If the tree has a .config or Kconfig files, call \
    preprocess_config first, so that answers hold only the code that is compiled; explain_condition says why a \
    function is not.";

pub fn plugin() -> Plugin {
    plugin_on::<host::Hosted>().job(host::INDEX_JOB, host::index_job)
}

/// The plugin on any kind of workspace, which is made from its root.
pub fn plugin_on<W: Workspace + From<String>>() -> Plugin {
    let plugin = Plugin::new(
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
    );
    tools::all::<W>().into_iter().fold(plugin, Plugin::tool).declare(|manifest| {
        manifest.instructions = Some(INSTRUCTIONS.to_owned());
        manifest.index_tool = Some(tools::INDEX_TOOL.to_owned());
        manifest.keep_warm = true;
        manifest.shared_jobs = vec![host::INDEX_JOB.to_owned()];
        manifest.programs = vec![Program { name: "crag-mcp".to_owned(), flags: Vec::new() }];
        manifest.settings = vec![Setting {
            key: "workspace".to_owned(),
            description: "The directory to use when a call names none".to_owned(),
            kind: SettingKind::String,
            env: vec!["CRAG_WORKSPACE".to_owned()],
            default: None,
        }];
        manifest.capabilities = Capabilities {
            workspaces: true,
            referenced_files: true,
            store: true,
            workspace_folder: Some(".crag-mcp".to_owned()),
            jobs: true,
            parsers: true,
            ..Capabilities::default()
        };
        model::declare(manifest);
        // An export of a whole kernel is what needs this much.
        manifest.limits = Limits {
            seconds: Some(300),
            memory_mb: Some(2048),
            output_mb: Some(512),
            store_mb: Some(16_384),
        };
    })
}

/// Makes the index agree with the files, looking only at `changed` if it is given.
pub fn update_index(
    workspace: &dyn Workspace,
    changed: Option<&[String]>,
    rebuild: bool,
) -> Result<()> {
    let meta = index::Meta::read(&*workspace.graph_tables()?)?.unwrap_or_default();
    let retry = index::retry::is_due(workspace, &meta)?;
    index::update(workspace, index::Request { changed, rebuild, retry }).map(drop)
}

/// The files of the index that have no outline, and in which `word` occurs or may occur.
pub fn unread_with(workspace: &dyn Workspace, word: &str) -> Result<Vec<Unread>> {
    let tables = &*workspace.graph_tables()?;
    index::unread::unread_with(tables, &index::Meta::read(tables)?.unwrap_or_default(), word)
}

/// The directories in which a build system that is not evaluated chooses the C sources.
pub fn other_builds(workspace: &dyn Workspace) -> Result<Vec<(String, String)>> {
    Ok(index::build::summary(&*workspace.graph_tables()?)?.other_builds)
}
