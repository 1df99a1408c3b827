//! Searches and reads the code on OpenGrok servers.
//!
//! `server` is the client for one server. `search` merges the results of all servers, and `graph`
//! follows calls and imports with the grammars. `tools` draft the answers, and `render` fits them
//! to a format and a size limit. `tests/layers.rs` checks that imports point down these layers.

mod cursor;
mod declaration;
mod executor;
mod format;
#[cfg(fuzzing)]
pub mod fuzz;
mod graph;
mod local;
mod paths;
mod render;
mod reply_cache;
mod scripting;
mod search;
mod server;
mod settings;
mod source;
mod text;
mod tools;

use mortise_sdk::Plugin;

mortise_sdk::export_tools!(plugin);

pub fn plugin() -> Plugin {
    let plugin = Plugin::new(
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
    );
    tools::all().into_iter().fold(plugin, Plugin::tool).declare(declaration::declare)
}
