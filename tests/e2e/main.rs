//! End-to-end tests: the real binary, real components and a real MCP client.

mod cli;
mod code;
mod faults;
mod files;
mod grammars;
mod graph;
mod history;
mod http;
mod isolation;
mod jobs;
mod limits;
mod loading;
mod mcp;
mod memory;
mod offers;
mod opengrok;
mod packaging;
mod plugins;
mod questions;
mod released;
mod setup;
mod sql;
mod store;
mod support;
mod team;
mod watching;
