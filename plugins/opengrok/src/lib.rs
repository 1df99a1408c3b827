//! Searches and reads the code on OpenGrok servers.
//!
//! `server` speaks to one server, `search` walks the results of all, and `graph` follows calls and
//! imports with the grammars. `tools` draft the answers, which `render` fits to a format and a budget.

mod cursor;
mod declaration;
mod executor;
mod format;
#[cfg(fuzzing)]
pub mod fuzz;
mod graph;
mod local;
mod memo;
mod paths;
mod render;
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
