//! SQLite databases for a plugin: granted ones to read and private ones to write.

mod authorizer;
mod handle;
mod link;
mod plans;
mod pool;
pub mod sources;
mod statements;

pub use handle::Handle;
pub use link::{Link, Target};
pub use pool::Pool;
