//! What a plugin offers besides tools. Each is served by one of its tools, so a component
//! exports nothing more for it.

use serde::{Deserialize, Serialize};

use crate::is_default;

/// An MCP prompt. Its description and arguments are the tool's, and each item of the tool's
/// view is one message from the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    pub name: String,
    pub tool: String,
}

/// An MCP resource. Its description is the tool's, and its content the tool's view.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    /// With a `{name}` in it, it is a template, and the tool gets that part as an argument.
    pub uri: String,
    pub name: String,
    pub mime_type: String,
    pub tool: String,
}

/// Another name by which a tool can be called, even while the plugin that gives it is off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alias {
    pub name: String,
    pub tool: String,
    /// While this plugin is in use, the tool is listed under this name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub listed: bool,
}

/// Functions for scripts, written in JavaScript on top of the plugin's own tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bindings {
    /// The body of a function, which returns an object that has each of `functions`.
    pub source: String,
    /// TypeScript declarations of the types that the functions share.
    #[serde(skip_serializing_if = "is_default")]
    pub types: String,
    pub functions: Vec<Function>,
    /// A tool that is called before the declarations are shown. Its value's `note` goes above them.
    #[serde(skip_serializing_if = "is_default")]
    pub setup_tool: Option<String>,
    /// A line that ends the result of every fifth script.
    #[serde(skip_serializing_if = "is_default")]
    pub reminder: Option<String>,
    /// How many scripts a minute may use the plugin's tools.
    #[serde(skip_serializing_if = "is_default")]
    pub scripts_per_minute: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Function {
    pub name: String,
    /// In TypeScript, with its comment.
    pub declaration: String,
}

/// How the text of a failed call reaches a model, whether the plugin or the host wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorStyle {
    pub prefix: String,
    /// At most, with the prefix.
    pub characters: usize,
}

/// Holds while the setting has this value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingIs {
    pub setting: String,
    pub value: serde_json::Value,
}

/// What a caller may do. Each role may call all the tools that the ones before it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It may read a server's `/metrics`, and call nothing.
    Metrics,
    Readonly,
    Developer,
    #[default]
    Admin,
}

/// What a client may be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QuestionKind {
    Elicitation,
    Sampling,
    Roots,
}
