//! The manifest that travels inside every plugin, as the SDK writes it and the host reads it.
//!
//! These are the words of an untrusted author. The host checks them before it uses them.

mod offers;
mod servers;
mod tool;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use offers::{
    Alias, Bindings, ErrorStyle, Function, Prompt, QuestionKind, Resource, Role, SettingIs,
};
pub use servers::{Address, DEFAULT_SERVER, Servers};
pub use tool::{Annotations, Exposure, Fallback, PathKind, PathMark, Tool};

/// The custom section that holds the manifest, in the component or in a module inside it.
pub const SECTION: &str = "mortise:manifest";

/// The version of `wit/` that these types belong to.
pub const CONTRACT: &str = "1.0.0";

/// The name under which the host asks a component for its tools, to find a stale manifest. No tool
/// can have it.
pub const TOOL_NAMES: &str = "mortise:tools";

/// The schema keyword whose value is a [`PathMark`].
pub const PATH_KEYWORD: &str = "x-mortise-path";

/// Marks a top-level boolean argument. While it is true, the call can reach only read-only tools.
pub const READ_ONLY_KEYWORD: &str = "x-mortise-read-only";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub contract: String,
    pub name: String,
    pub version: String,
    pub description: String,
    pub world: World,
    /// A line or two for the server's instructions to the agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instructions: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: Vec<Tool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub aliases: Vec<Alias>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompts: Vec<Prompt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resources: Vec<Resource>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bindings: Option<Bindings>,
    /// The tool that `mortise index` calls, with `{directory?, rebuild}`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub index_tool: Option<String>,
    /// The tool that a server calls with no arguments when the plugin is not in use, for upkeep.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_tool: Option<String>,
    /// The tool that `mortise forget` calls, with `{session_id?, directory?, dry_run}`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forget_tool: Option<String>,
    /// Boolean settings that `mortise setup` offers to turn on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub offers: Vec<Offer>,
    /// The tool that completes an argument of a prompt or a template. It is called with
    /// `{reference, argument, value, context}`, and returns `{values}`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub completion_tool: Option<String>,
    /// The tool whose view stands for `instructions`, if it answers in time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instructions_tool: Option<String>,
    /// The tool whose value is the plugin's part of a report on the host's health.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status_tool: Option<String>,
    /// The tool that runs a script for the host, with `{code, arguments?, read_only?}`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub script_tool: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Vec<Setting>,
    /// Settings without which it is off. `false` and the empty string count as none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requires: Vec<String>,
    /// While this holds, a tool is listed with its `brief`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub brief_when: Option<SettingIs>,
    /// A setting of `TOOL:N` pairs, which stand for tools' `calls_per_minute`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rates_setting: Option<String>,
    /// A key, apart from `settings`, under which each call can read the current project's directory.
    #[serde(default, skip_serializing_if = "is_default")]
    pub project_setting: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub errors: Option<ErrorStyle>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub capabilities: Capabilities,
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
    /// Keeps an instance between one caller's calls, so that it can hold a cache.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep_warm: bool,
    /// Jobs of which one run may serve several callers. It runs as the first of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared_jobs: Vec<String>,
    /// Its data is one person's, so a host that serves several leaves it off unless told otherwise.
    #[serde(default, skip_serializing_if = "is_default")]
    pub local_only: bool,
    /// The older programs that mortise stands in for, when it is started under their names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub programs: Vec<Program>,
    /// The plugins that are served with it under those names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub companions: Vec<String>,
    /// What a grammar or a config parser reads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads: Option<Reads>,
}

/// A question that `mortise setup` asks when it connects a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    pub setting: String,
    /// The client's name, as `--client` takes it.
    pub client: String,
    pub question: String,
}

impl Manifest {
    /// A manifest that offers nothing and asks for nothing.
    pub fn new(world: World, name: &str, version: &str, description: &str) -> Self {
        Self {
            contract: CONTRACT.to_owned(),
            name: name.to_owned(),
            version: version.to_owned(),
            description: description.to_owned(),
            world,
            instructions: None,
            tools: Vec::new(),
            aliases: Vec::new(),
            prompts: Vec::new(),
            resources: Vec::new(),
            bindings: None,
            index_tool: None,
            idle_tool: None,
            forget_tool: None,
            offers: Vec::new(),
            completion_tool: None,
            instructions_tool: None,
            status_tool: None,
            script_tool: None,
            settings: Vec::new(),
            requires: Vec::new(),
            brief_when: None,
            rates_setting: None,
            project_setting: None,
            errors: None,
            capabilities: Capabilities::default(),
            limits: Limits::default(),
            keep_warm: false,
            shared_jobs: Vec::new(),
            local_only: false,
            programs: Vec::new(),
            companions: Vec::new(),
            reads: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum World {
    ToolPlugin,
    ConfigParser,
    Grammar,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub key: String,
    pub description: String,
    pub kind: SettingKind,
    /// Environment variables that may set it; the first that is set wins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SettingKind {
    String,
    Integer,
    Boolean,
    /// A list of paths, or one string with commas between them. The plugin reads a list of
    /// absolute paths.
    Paths,
    /// A string that the host holds and the plugin can never read.
    Secret,
}

/// What a plugin asks for. It gets what it asks for and the operator grants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    /// To be handed files and directories through marked arguments, read-only.
    #[serde(skip_serializing_if = "is_default")]
    pub workspaces: bool,
    /// To read any path that the `workspaces` grant covers, without being handed it.
    #[serde(skip_serializing_if = "is_default")]
    pub referenced_files: bool,
    /// Directories that it wants on every call.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<DirectoryRequest>,
    /// For a setting that names a directory, where to look when the operator gives none.
    #[serde(skip_serializing_if = "is_default")]
    pub places: BTreeMap<String, Vec<String>>,
    /// Other programs' SQLite databases that it wants to read.
    #[serde(skip_serializing_if = "is_default")]
    pub databases: Vec<DatabaseRequest>,
    /// The URLs that it may reach, and all below them. `*` stands for whichever are granted.
    #[serde(skip_serializing_if = "is_default")]
    pub http: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub servers: Option<Servers>,
    #[serde(skip_serializing_if = "is_default")]
    pub store: bool,
    /// The hidden folder, in a workspace, that holds the plugin's stores for it.
    #[serde(skip_serializing_if = "is_default")]
    pub workspace_folder: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub jobs: bool,
    /// To run grammars and config parsers.
    #[serde(skip_serializing_if = "is_default")]
    pub parsers: bool,
    /// Other plugins' tools that it may call, by name or `*`.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectoryRequest {
    /// Absolute, or starting with `~/` or a `{setting}`. `*` stands for whichever the operator grants.
    pub path: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub writable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatabaseRequest {
    /// As the path of a [`DirectoryRequest`]. The last part may be a glob.
    pub paths: Vec<String>,
    /// File names that a glob does not match.
    #[serde(default, skip_serializing_if = "is_default")]
    pub except: Vec<String>,
    pub tables: Vec<String>,
    /// Whether to pass over a database that is not granted, and not to fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

/// With no flag, it serves this plugin's tools alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub flags: Vec<Flag>,
}

/// A flag that calls one tool and exits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flag {
    /// Without the dashes.
    pub name: String,
    pub description: String,
    pub tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: serde_json::Map<String, Value>,
}

/// Limits that a plugin needs in place of the host's defaults. The operator has the last word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(skip_serializing_if = "is_default")]
    pub seconds: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub memory_mb: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub output_mb: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub store_mb: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reads {
    /// The language or the format, such as `c` or `kconfig`.
    pub name: String,
    /// Globs on the file name.
    pub patterns: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
