//! What the targets in `fuzz/` call.

pub use crate::tools::arguments::Page;
