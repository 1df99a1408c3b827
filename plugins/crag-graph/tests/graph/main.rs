//! The plugin's tools, called natively with the real grammar and config parsers.

mod answers;
mod asking;
mod builds;
mod constructs;
mod databases;
mod expansion;
mod hosted;
mod impact;
mod kconfig;
mod layers;
mod limits;
mod linking;
mod macros;
mod outlines;
mod pointers;
mod preprocessor;
mod references;
mod scoped;
mod sdks;
mod search;
mod secrets;
mod sessions;
mod support;
mod unknowns;
mod unread;
mod upkeep;
