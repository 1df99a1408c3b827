//! Parses a query, ranks the sessions, and makes a snippet for each.

mod matching;
mod period;
mod phrase;
pub mod query;
pub mod rank;
mod score;
pub mod snippet;
