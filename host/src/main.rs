//! mortise: an MCP server whose every tool is a sandboxed WebAssembly component.
//!
//! `docs/architecture.md` is the map.

mod capabilities;
mod cli;
mod clients;
mod config;
mod document;
mod faults;
mod gateway;
mod log;
mod mcp;
mod packages;
mod runtime;
mod text;

fn main() -> std::process::ExitCode {
    runtime::limit_malloc_arenas();
    capabilities::store::silence_caught_panics();
    let code = cli::run();
    log::flush();
    code
}
