//! The plugin's tools, called natively with the real grammar and config parsers.

mod answers;
mod builds;
mod constructs;
mod preprocessor;
mod scoped;
mod search;
mod support;
mod unread;
mod upkeep;
