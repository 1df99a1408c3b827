//! Files for a plugin: directories that were granted or handed over in a path argument, and referenced files.

mod endings;
mod git;
mod ignore_rules;
#[cfg(target_os = "linux")]
mod inotify;
mod inputs;
mod links;
mod privacy;
pub mod referenced;
mod root;
mod stamp;
mod surroundings;
pub mod walk;
mod watchers;

pub use endings::Endings;
pub use privacy::{DATABASE_ENDING, Privacy, STAMP_ENDING};
pub use root::{Root, explain};
pub use stamp::{identity, settled_stamp, stamp};
pub use watchers::Watchers;
