//! File access for a plugin: granted directories, path arguments, and referenced files.

pub mod checkouts;
pub mod compare;
mod directory_lock;
mod endings;
mod git;
mod ignore_rules;
mod inputs;
mod links;
pub mod listing;
mod privacy;
pub mod referenced;
pub mod revisions;
mod root;
mod stamp;
mod walk;
mod walk_context;
mod watch;

pub use endings::Endings;
pub use privacy::{DATABASE_ENDING, Privacy, STAMP_ENDING};
pub use root::{Root, explain};
pub use stamp::{identity, stable_stamp, stamp};
pub use watch::Watchers;
