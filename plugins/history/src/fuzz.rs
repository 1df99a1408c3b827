//! What the targets in `fuzz/` call.

pub use crate::search::query::Query;
pub use crate::search::snippet;
pub use crate::text::redact;
