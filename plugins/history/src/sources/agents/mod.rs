//! The agents whose sessions are read. Each has a module with a static `AGENT`.

pub mod aider;
pub mod claude;
pub mod cline;
pub mod codex;
pub mod continue_dev;
pub mod copilot;
pub mod cursor;
pub mod gemini;
pub mod goose;
pub mod opencode;
pub mod qwen;
pub mod vscode;

use super::Sources;

pub static ALL: &[&Agent] = &[
    &opencode::AGENT,
    &claude::AGENT,
    &codex::AGENT,
    &aider::AGENT,
    &cline::AGENT,
    &continue_dev::AGENT,
    &copilot::AGENT,
    &cursor::AGENT,
    &gemini::AGENT,
    &goose::AGENT,
    &qwen::AGENT,
    &vscode::AGENT,
];

pub struct Agent {
    /// The value of the argument `agent`.
    pub name: &'static str,
    pub label: &'static str,
    pub places: &'static [&'static Place],
    pub sources: fn() -> Sources,
}

/// A directory of an agent. Only the parts of it that are named here can be read.
pub struct Place {
    pub setting: &'static str,
    pub description: &'static str,
    pub variables: &'static [&'static str],
    /// The first of these that exists is used. Without any, the setting is a list of directories.
    pub defaults: &'static [&'static str],
    pub folders: &'static [&'static str],
    pub files: &'static [&'static str],
    /// A database, and the tables of it that are read.
    pub database: Option<(&'static str, &'static [&'static str])>,
    /// Whether a change to this path in a folder may be a change to a session.
    pub is_watched: fn(&str) -> bool,
}

impl Place {
    pub const EMPTY: Self = Self {
        setting: "",
        description: "",
        variables: &[],
        defaults: &[],
        folders: &[],
        files: &[],
        database: None,
        is_watched: |_| true,
    };
}

pub fn named(name: &str) -> Option<&'static Agent> {
    ALL.iter().copied().find(|agent| agent.name == name)
}
