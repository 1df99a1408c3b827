//! A tool, and the marks in its schema.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{QuestionKind, Role, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// JSON Schema 2020-12 with an object at the root and no `$ref`.
    pub input_schema: Value,
    /// The shape of the tool's value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_schema: Option<Value>,
    /// Whether replies have a view. A model is then sent the view alone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_view: bool,
    #[serde(default)]
    pub annotations: Annotations,
    #[serde(default, skip_serializing_if = "is_default")]
    pub exposure: Exposure,
    /// A shorter description, for `brief_when`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub brief: Option<String>,
    /// The least role that may call it, if that is more than its annotations imply.
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Option<Role>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls_per_minute: Option<u32>,
    /// What the client must be able to answer, or the call is refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs: Vec<QuestionKind>,
}

/// MCP's four hints. They are the author's claims, and grant nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Annotations {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
}

impl Default for Annotations {
    /// The worst case, which is also what MCP assumes.
    fn default() -> Self {
        Self { read_only: false, destructive: true, idempotent: false, open_world: true }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exposure {
    #[default]
    Listed,
    /// Listed only where there is no code mode, or it is not wanted.
    BehindCodeMode,
    /// Part of code mode, and listed unless that is not wanted.
    CodeMode,
    /// Called by scripts and other plugins only.
    Scripts,
    /// Called only by a plugin that asks for it by its name, or by the end of that.
    Plugins,
    /// Called by the host only, such as the `index_tool` or the tool of a prompt.
    Host,
}

/// Marks a string in an input schema, at any depth, as a path that the host opens for the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathMark {
    pub kind: PathKind,
    /// Tried in order when the argument is absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fallbacks: Vec<Fallback>,
    /// After a successful call, a path that was given is kept for this caller under this name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remember: Option<String>,
    /// A top-level directory argument. A relative path is looked for there, and then in the
    /// current directory.
    #[serde(default, skip_serializing_if = "is_default")]
    pub relative_to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PathKind {
    Directory,
    File,
    /// A file, or a bare name that no file has. Such a name reaches the plugin unchanged.
    FileOrName,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fallback {
    /// The path kept under this name by [`PathMark::remember`].
    Remembered(String),
    /// The value of this setting.
    Setting(String),
    /// The caller's current directory, which follows the client's roots, unless it is the home
    /// directory or `/`.
    CurrentDirectory,
}
