//! Code mode: a script calls the other plugins' tools, and only its answer reaches the model.
//!
//! `source` makes what a model wrote into JavaScript, `engine` runs it, and `answer` fits the
//! result to the budget. `api` turns the manifests into TypeScript. No other plugin is named here.

// QuickJS is built only for wasm, so the code that serves it is unused in a native build.
#![cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]

mod answer;
mod api;
mod ask;
#[cfg(target_arch = "wasm32")]
mod engine;
mod failure;
mod fit;
mod json;
mod masker;
mod settings;
mod source;
mod tools;
mod typescript;

use mortise_sdk::Plugin;
use mortise_sdk::manifest::{ErrorStyle, Limits};

mortise_sdk::export_tools!(plugin);

const INSTRUCTIONS: &str = "For a question that takes several calls, or a small part of a large \
    result, write one script for mortise_execute. mortise_api gives the declarations.";

pub fn plugin() -> Plugin {
    let plugin = Plugin::new(
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
    );
    let plugin = tools::all().into_iter().fold(plugin, Plugin::tool);
    // Each run is a new instance, which has no use for its own manifest.
    if cfg!(target_arch = "wasm32") {
        return plugin;
    }
    plugin.declare(|manifest| {
        manifest.instructions = Some(INSTRUCTIONS.to_owned());
        manifest.script_tool = Some(tools::RUN.to_owned());
        manifest.settings = settings::declared();
        manifest.errors = Some(ErrorStyle { prefix: "Error: ".to_owned(), characters: 4096 });
        manifest.capabilities.tools = vec!["*".to_owned()];
        manifest.capabilities.store = true;
        manifest.limits = Limits { seconds: Some(62), ..Limits::default() };
    })
}
