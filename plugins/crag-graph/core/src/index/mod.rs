//! The index: what is stored for a workspace, and how it is updated. It is independent of any
//! config.
//!
//! | Table | Key | Value |
//! |---|---|---|
//! | `meta` | | [`Meta`]; under `links`, the symlinks that were followed |
//! | `paths` | path | [`FileRecord`], for each source, build file, manifest and config |
//! | `other_paths` | path | [`FileRecord`], for whatever else the walk gave |
//! | `unread` | file id | the path and the reason, for a file that has words and no outline |
//! | `unsearched` | path | why not even its words are known |
//! | `failing` | path | nothing; the file is to be tried again |
//! | `skipped` | path | why it has no outline |
//! | `files` | file id | path |
//! | `heads`, `bodies` | file id | [`Head`], [`Body`] |
//! | `mentions` | file id | see `mentions` |
//! | `descriptions` | file id | the path, and what its search terms are yet to be made from |
//! | `postings`, `names` | segment id, … | see `segment` |
//! | `build` | | see `build` |
//! | `packages` | path | the roots of imports that a manifest declares |
//!
//! A file id is never reused, so an entry that is keyed by one is either current or absent.

pub mod build;
mod cells;
mod changes;
mod encode;
mod encode_scope;
pub(crate) mod external;
mod kconfig;
mod lines;
pub mod links;
pub(crate) mod macro_bodies;
pub(crate) mod made;
pub mod mentions;
mod other_builds;
pub mod packages;
pub(crate) mod plans;
pub mod postings;
pub(crate) mod reader;
mod records;
pub mod retry;
pub mod roots;
pub mod route;
pub mod scope;
pub mod scripts;
pub mod segment;
pub mod terms;
pub mod unread;
mod update;
mod writer;

pub use cells::{damaged, decode, delete, encode, get, put, put_bytes};
pub use changes::CONFIG_PATTERNS;
pub(crate) use encode::names_in;
pub use reader::IndexReader;
pub use records::*;
pub use update::{Need, UpdateRequest, update};

pub const META: &str = "meta";
pub const PATHS: &str = "paths";
pub const SKIPPED: &str = "skipped";
pub const FILES: &str = "files";
pub const HEADS: &str = "heads";
pub const BODIES: &str = "bodies";
const DESCRIPTIONS: &str = "descriptions";
const OTHER_PATHS: &str = "other_paths";
const UNREAD: &str = "unread";
const UNSEARCHED: &str = "unsearched";
const FAILING: &str = "failing";
