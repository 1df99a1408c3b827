//! A call graph that is built once and filtered by a build configuration when it is asked.
//!
//! This crate is the component around `crag-graph-core`: the tools, their text and JSON, and the
//! small language model. Only `host` calls the host's capabilities, so the rest runs natively in
//! tests.

mod choice;
mod context;
pub mod convert;
mod edits;
mod environment;
#[cfg(fuzzing)]
pub mod fuzz;
mod host;
mod model;
mod roots;
mod tools;

use mortise_sdk::Plugin;
use mortise_sdk::manifest::{Capabilities, Limits, Program, Setting, SettingKind};

pub use crate::environment::{Environment, ModelServer};

mortise_sdk::export_tools!(plugin);

const INSTRUCTIONS: &str = "Prefer these to grep and to reading whole files, in C, C++, Python, TypeScript, Go, Rust, Java \
and 10 more languages. They need no set-up. get_outline maps a new project or a file. query_graph finds code by name or by \
what it does. find_references lists the uses of any symbol, get_function shows one's source, and get_impact says what a \
change can break and which tests to run. In C, load the .config, defconfig or compile_commands.json with preprocess_config \
first, so that answers hold only what is compiled.";

pub fn plugin() -> Plugin {
    plugin_on::<host::HostWorkspace>().job(host::INDEX_JOB, host::index_job)
}

/// Builds the plugin for any [`Environment`] that can be made from a workspace's root.
pub fn plugin_on<W: Environment + From<String>>() -> Plugin {
    let plugin = Plugin::new(
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
    )
    .revise(tools::describe_shared_arguments_once);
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
        }, Setting {
            key: roots::SETTING.to_owned(),
            description: "Directories outside the workspace that it is built against, such as a kernel or an SDK".to_owned(),
            kind: SettingKind::Paths,
            env: vec!["CRAG_ROOTS".to_owned()],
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
        // Exporting a whole kernel needs limits this high.
        manifest.limits = Limits {
            seconds: Some(300),
            memory_mb: Some(2048),
            output_mb: Some(512),
            store_mb: Some(16_384),
        };
    })
}
