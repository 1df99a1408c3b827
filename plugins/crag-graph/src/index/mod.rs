//! The index: what is stored for a workspace, and how it is kept current. No config touches it.
//!
//! | Table | Key | Value |
//! |---|---|---|
//! | `meta` | | [`Meta`] |
//! | `paths` | path | [`Known`], for each file that the walk gave |
//! | `skipped` | path | why it has no outline |
//! | `files` | file id | path |
//! | `heads`, `bodies` | file id | [`Head`], [`Body`] |
//! | `postings`, `names` | segment id, … | see `segment` |
//! | `build` | | see `build` |
//! | `packages` | path | the roots of imports that a manifest declares |
//!
//! A file id is never used again, so whatever is keyed by one stays true or is plainly gone.

pub mod build;
mod cells;
mod encode;
mod encode_scope;
pub mod packages;
pub mod postings;
mod records;
pub mod scope;
pub mod segment;
pub mod terms;
pub mod unread;
mod update;
mod writer;

pub use cells::{damaged, decode, delete, encode, get, put, put_bytes};
pub use encode::names_in;
pub use records::*;
pub use update::{CONFIG_PATTERNS, update};

pub const META: &str = "meta";
pub const PATHS: &str = "paths";
pub const SKIPPED: &str = "skipped";
pub const FILES: &str = "files";
pub const HEADS: &str = "heads";
pub const BODIES: &str = "bodies";
