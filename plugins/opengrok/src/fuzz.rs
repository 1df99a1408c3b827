//! Exports for the fuzz targets in `fuzz/`.

pub use crate::cursor::{Kind, read as read_cursor, write as write_cursor};
pub use crate::paths::clean as clean_path;
pub use crate::search::{
    Field, PathFilter, Position, Query, Results, Scope, Search, Sort, pattern,
};
pub use crate::server::fuzz::served;
pub use crate::tools::diff::hunks;
