//! mortise: an MCP server whose every tool is a sandboxed WebAssembly component.
//!
//! This crate has the command line, and embeds the bundled plugins. `docs/architecture.md` maps
//! the libraries below it.

mod cli;
mod log;

use std::process::ExitCode;

use mortise_config::packages::{self, Bundled};

static BUNDLED: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));
/// The compressed components. They are separate from the manifests, so that reading a manifest does
/// not page them in.
static COMPONENTS: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/packed.rs"));

fn main() -> ExitCode {
    mortise_gateway::runtime::limit_malloc_arenas();
    packages::set_bundle(BUNDLED, COMPONENTS);
    cli::run()
}
