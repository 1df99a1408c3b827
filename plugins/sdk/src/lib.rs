//! Write mortise plugins in Rust.
//!
//! A plugin is a plain library with one `export_…!` line. A tool is a function from a typed
//! argument to a typed result, and its schemas come from those types:
//!
//! ```
//! use mortise_sdk::{Plugin, Result, Tool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Greet {
//!     /// Whom to greet.
//!     name: String,
//! }
//!
//! #[derive(serde::Serialize, schemars::JsonSchema)]
//! struct Greeting {
//!     text: String,
//! }
//!
//! fn greet(arguments: Greet) -> Result<Greeting> {
//!     Ok(Greeting { text: format!("Hello, {}", arguments.name) })
//! }
//!
//! fn plugin() -> Plugin {
//!     Plugin::new("greeter", "1.0.0", "Greets people")
//!         .tool(Tool::new("greet", "Greets one person", greet).read_only())
//! }
//!
//! mortise_sdk::export_tools!(plugin);
//!
//! let reply = plugin().call("greet", r#"{"name":"Ada"}"#, mortise_sdk::Audience::Program);
//! assert_eq!(reply.unwrap().value.unwrap(), r#"{"text":"Hello, Ada"}"#);
//! ```
//!
//! Each `export_…!` embeds the crate's `manifest.json`, and adds a test that compares that file with
//! the code. In a project from `mortise plugin new`, the test and the build both write it. Elsewhere
//! the test fails if it is stale, and `UPDATE_EXPECT=1 cargo test` writes it.
//!
//! The modules named after capabilities call the host. In a native test, that is [`testing::Host`].

#[doc(hidden)]
pub mod bindings;
mod error;
mod export;
pub mod http;
#[cfg(not(target_arch = "wasm32"))]
mod native;
pub mod outline;
#[cfg(not(target_arch = "wasm32"))]
mod schema;
pub mod sql;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod tool;

#[cfg(target_arch = "wasm32")]
pub use bindings::git_reader::mortise::plugin::git;
pub use bindings::tool::exports::mortise::plugin::tools::{
    Audience, Body, Content, Embedded, Link, Media, Reply,
};
#[cfg(target_arch = "wasm32")]
pub use bindings::tool::mortise::plugin::{client, files, jobs, plugins, settings, store};
pub use error::{Error, ErrorKind, HostError, Result};
#[cfg(not(target_arch = "wasm32"))]
#[doc(hidden)]
pub use export::assert_manifest_is_current;
pub use mortise_manifest as manifest;
#[cfg(not(target_arch = "wasm32"))]
pub use native::{client, files, git, jobs, plugins, settings, store};
pub use tool::{Plugin, Tool, View, audience};

/// What a config parser returns.
pub mod config {
    pub use crate::bindings::config_parser::exports::mortise::plugin::parse_config::Refusal;
    pub use crate::bindings::tool::mortise::plugin::config::*;
}
