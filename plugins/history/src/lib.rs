//! Searches past sessions of coding agents.
//!
//! `sources` read each agent's own files into one `model`. `index` stores that in private
//! databases, `search` ranks sessions from them, and `tools` format the answers. `tests/layers.rs`
//! checks that imports point down these layers.

mod current;
mod database;
#[cfg(fuzzing)]
pub mod fuzz;
mod index;
mod model;
mod privacy;
mod search;
mod sources;
mod text;
mod time;
mod tool_names;
mod tools;
mod top_k;

use mortise_sdk::Plugin;
use mortise_sdk::manifest::{Flag, Limits, Program};

mortise_sdk::export_tools!(plugin);

const INSTRUCTIONS: &str = "Before you start on a task, look for earlier work on it with find_related_work or \
    search_history, and for earlier changes to a file with find_sessions_by_file.";

pub fn plugin() -> Plugin {
    let plugin = Plugin::new(
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
    )
    .job(index::conversation::JOB, index::conversation::update);
    let plugin =
        index::tool_text::JOBS.iter().fold(plugin, |it, job| it.job(job, index::tool_text::update));
    tools::all().into_iter().fold(plugin, Plugin::tool).declare(|manifest| {
        manifest.instructions = Some(INSTRUCTIONS.to_owned());
        manifest.index_tool = Some(tools::INDEX_TOOL.to_owned());
        manifest.idle_tool = Some(tools::IDLE_TOOL.to_owned());
        manifest.forget_tool = Some(tools::FORGET_TOOL.to_owned());
        manifest.status_tool = Some(tools::STATUS_TOOL.to_owned());
        (manifest.keep_warm, manifest.local_only) = (true, true);
        sources::locations::declare(manifest);
        privacy::declare(manifest);
        (manifest.capabilities.store, manifest.capabilities.jobs) = (true, true);
        // A session is held in memory whole, and some are hundreds of megabytes.
        manifest.limits =
            Limits { memory_mb: Some(2048), store_mb: Some(65_536), ..Limits::default() };
        let flags = vec![
            index_flag("build-index", "Build the index from nothing", true),
            index_flag("sync-index", "Bring the index up to date", false),
        ];
        manifest.programs = vec![Program { name: "opencode-history-mcp".to_owned(), flags }];
    })
}

fn index_flag(name: &str, description: &str, rebuild: bool) -> Flag {
    let arguments = [("rebuild", rebuild), ("needs_history", true)];
    Flag {
        name: name.to_owned(),
        description: description.to_owned(),
        tool: tools::INDEX_TOOL.to_owned(),
        arguments: arguments
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect(),
    }
}
