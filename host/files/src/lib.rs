//! File access for a plugin: granted directories, path arguments, and referenced files.

pub mod checkouts;
mod endings;
mod git;
mod ignore_rules;
#[cfg(target_os = "linux")]
mod inotify;
mod inputs;
mod links;
mod privacy;
pub mod referenced;
pub mod revisions;
mod root;
mod stamp;
pub mod walk;
mod walk_context;
mod watchers;

pub use endings::Endings;
pub use privacy::{DATABASE_ENDING, Privacy, STAMP_ENDING};
pub use root::{Root, explain};
pub use stamp::{identity, stable_stamp, stamp};
pub use watchers::Watchers;
