//! Exports for the fuzz targets in `fuzz/`.

pub use crate::search::query::Query;
pub use crate::search::snippet;
pub use crate::sources::{ListContext, ReadMode, agents};
pub use crate::text::redact;
