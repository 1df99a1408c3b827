//! A call graph that is indexed once, and filtered by a build configuration at query time.
//!
//! This crate knows nothing of WIT, MCP or JSON schemas, and does all of its I/O through [`ports`].
//! It has six layers. Each may import only those below it, which `tests/graph/layers.rs` in the
//! parent crate checks.
//!
//! | Layer | Job |
//! |---|---|
//! | [`search`] | Ranks functions by the words of a question |
//! | [`graph`] | Resolves names to definitions, and finds callers and callees |
//! | [`preprocessor`] | Decides which files and lines one config compiles |
//! | [`config`] | Loads and stores a build configuration |
//! | [`index`] | Stores each file's outline, independently of any config |
//! | [`ports`] | Declares what the embedder provides: storage, files and parsers |
//!
//! The other modules are utilities that any layer may use.

pub mod config;
mod error;
pub mod gaps;
pub mod graph;
pub mod index;
pub mod languages;
mod memo;
pub mod paths;
pub mod ports;
pub mod preprocessor;
pub mod search;
mod word_list;

pub use error::{Error, ErrorKind, Result};
