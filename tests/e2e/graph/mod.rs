//! The call graph, through the host.

mod bad_input;
mod changes;
mod checkouts;
mod curl;
mod indexing;
mod kconfig;
mod kernel;
mod model;
mod queries;
mod sources;
