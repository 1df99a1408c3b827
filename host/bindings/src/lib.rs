//! Rust types and traits for the worlds of `wit/`.

mod errors;

pub mod tool_plugin {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "tool-plugin",
        // Only the imports that may block are async. The rest are fast, and some are called
        // thousands of times in one query.
        imports: {
            "mortise:plugin/files.read": async,
            "mortise:plugin/files.read-range": async,
            "mortise:plugin/files.write": async,
            "mortise:plugin/files.swap": async,
            "mortise:plugin/files.list-directory": async,
            "mortise:plugin/files.walk": async,
            "mortise:plugin/files.walk-if-changed": async,
            "mortise:plugin/files.equal-stamps": async,
            "mortise:plugin/files.changes": async,
            "mortise:plugin/http.send": async,
            "mortise:plugin/http.send-all": async,
            "mortise:plugin/sql.sources": async,
            "mortise:plugin/sql.[static]database.open-source": async,
            "mortise:plugin/sql.[static]database.open-private": async,
            "mortise:plugin/sql.[static]database.open-archive": async,
            "mortise:plugin/sql.[method]database.query": async,
            "mortise:plugin/sql.[method]database.prefetch": async,
            "mortise:plugin/sql.[method]database.write": async,
            "mortise:plugin/sql.[method]database.commit": async,
            "mortise:plugin/sql.[method]database.clear": async,
            "mortise:plugin/store.[static]database.open": async,
            "mortise:plugin/store.[method]database.commit": async,
            "mortise:plugin/store.[method]database.clear": async,
            "mortise:plugin/store.inherit": async,
            "mortise:plugin/jobs.run": async,
            "mortise:plugin/client.ask": async | trappable,
            "mortise:plugin/plugins.call-tools": async | trappable,
            "mortise:plugin/plugins.parse-config": async,
            "mortise:plugin/plugins.parse-source": async,
            "mortise:plugin/plugins.[method]source-batch.next": async,
        },
        exports: { default: async },
    });
}

mod git_reader {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "git-reader",
        imports: { default: async },
        with: { "mortise:plugin/types": super::types },
    });
}

pub mod config_parser {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "config-parser",
        exports: { default: async },
        with: { "mortise:plugin/config": super::config },
    });
}

pub mod grammar {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "grammar",
        exports: { default: async },
        with: { "mortise:plugin/outlines": super::outlines },
    });
}

pub use config_parser::exports::mortise::plugin::parse_config;
pub use errors::{Result, blocking};
pub use git_reader::mortise::plugin::git;
pub use grammar::exports::mortise::plugin::parse_source;
pub use tool_plugin::exports::mortise::plugin::tools;
pub use tool_plugin::mortise::plugin::{
    client, config, files, http, jobs, outlines, plugins, settings, sql, store, types,
};
pub use types::{Error, ErrorKind};
pub use wasmtime::Result as Trappable;
pub use wasmtime::component::Resource;

impl From<client::QuestionKind> for mortise_manifest::QuestionKind {
    fn from(kind: client::QuestionKind) -> Self {
        match kind {
            client::QuestionKind::Elicitation => Self::Elicitation,
            client::QuestionKind::Sampling => Self::Sampling,
            client::QuestionKind::Roots => Self::Roots,
        }
    }
}

impl http::Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.name == name).map(|header| &*header.value)
    }
}
