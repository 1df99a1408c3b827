//! SQLite databases for a plugin: granted ones to read and private ones to write.

mod authorizer;
mod connection;
mod handle;
mod plans;
mod pool;
pub mod sources;
mod statements;

pub use connection::{GuardedConnection, Target};
pub use handle::Handle;
pub use pool::Pool;
