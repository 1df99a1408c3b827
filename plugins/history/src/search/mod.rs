//! Parses a query, ranks the sessions, and makes a snippet for each.

mod phrase;
pub mod query;
pub mod rank;
pub mod snippet;
