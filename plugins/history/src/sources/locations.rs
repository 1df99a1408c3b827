//! Where each agent keeps its sessions, and whether anything there has changed.

use std::collections::BTreeMap;

use mortise_sdk::manifest::{DatabaseRequest, DirectoryRequest, Manifest, Setting, SettingKind};
use mortise_sdk::{Error, ErrorKind, HostError, Result, files, settings, sql};

use crate::model::Agent;

const OPENCODE_DIRECTORY: &str = "opencode_dir";
const OPENCODE_DATABASE: &str = "opencode_db";
/// The tables that may be read. Those with secrets, such as `account` and `credential`, are left
/// out.
const OPENCODE_TABLES: [&str; 7] =
    ["kv", "message", "part", "project", "session", "session_message", "session_v2"];

pub const STORAGE: &str = "storage";
pub const PROJECTS: &str = "projects";
pub const ROLLOUTS: [&str; 2] = ["sessions", "archived_sessions"];
pub const ROLLOUT_NAMES: &str = "session_index.jsonl";

struct DataDirectory {
    label: &'static str,
    setting: &'static str,
    variable: &'static str,
    defaults: &'static [&'static str],
    /// The subdirectories that are read. Besides databases, nothing else is.
    folders: &'static [&'static str],
}

fn data_directory(agent: Agent) -> DataDirectory {
    match agent {
        Agent::Opencode => DataDirectory {
            label: "OpenCode",
            setting: OPENCODE_DIRECTORY,
            variable: "OPENCODE_DATA_DIR",
            defaults: &[
                "$XDG_DATA_HOME/opencode",
                "~/.local/share/opencode",
                "$LOCALAPPDATA/opencode",
                // Under WSL, these find an OpenCode that runs on Windows.
                "/mnt/c/Users/*/.local/share/opencode",
                "/mnt/c/Users/*/AppData/Local/opencode",
            ],
            folders: &[STORAGE],
        },
        Agent::ClaudeCode => DataDirectory {
            label: "Claude Code",
            setting: "claude_dir",
            variable: "CLAUDE_CONFIG_DIR",
            defaults: &["~/.claude"],
            folders: &[PROJECTS],
        },
        Agent::Codex => DataDirectory {
            label: "Codex",
            setting: "codex_dir",
            variable: "CODEX_HOME",
            defaults: &["~/.codex"],
            folders: &ROLLOUTS,
        },
    }
}

pub fn declare(manifest: &mut Manifest) {
    let setting = |key: &str, description: String, variable: &str, default: Option<&str>| Setting {
        key: key.to_owned(),
        description,
        kind: SettingKind::String,
        env: vec![variable.to_owned()],
        default: default.map(Into::into),
    };
    let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect::<Vec<_>>();
    let capabilities = &mut manifest.capabilities;
    for agent in Agent::ALL {
        let DataDirectory { label, setting: key, variable, defaults, folders } =
            data_directory(agent);
        manifest.settings.push(setting(
            key,
            format!("The directory of {label}'s data"),
            variable,
            None,
        ));
        capabilities.places.insert(key.to_owned(), owned(defaults));
        let names = folders.iter().chain((agent == Agent::Codex).then_some(&ROLLOUT_NAMES));
        capabilities.files.extend(
            names.map(|name| DirectoryRequest {
                path: format!("{{{key}}}/{name}"),
                writable: false,
            }),
        );
    }
    let description = "OpenCode's database: absolute, or relative to its directory".to_owned();
    manifest.settings.push(setting(
        OPENCODE_DATABASE,
        description,
        "OPENCODE_DB",
        Some("opencode.db"),
    ));
    capabilities.databases = vec![DatabaseRequest {
        paths: vec![
            format!("{{{OPENCODE_DIRECTORY}}}/{{{OPENCODE_DATABASE}}}"),
            format!("{{{OPENCODE_DIRECTORY}}}/opencode-*.db"),
        ],
        except: owned(&["opencode-history.db"]),
        tables: owned(&OPENCODE_TABLES),
    }];
}

fn text_of(key: &str) -> String {
    settings::get(key).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

/// The path of one of an agent's folders or files, for use as a root in `files`.
pub fn root(agent: Agent, name: &str) -> String {
    format!("{}/{name}", text_of(data_directory(agent).setting).trim_end_matches(['/', '\\']))
}

fn database_path() -> String {
    let name = text_of(OPENCODE_DATABASE);
    if crate::text::paths::is_absolute(&name) { name } else { root(Agent::Opencode, &name) }
}

/// A hash of the configured locations. Each set of locations has its own index.
pub fn fingerprint() -> u32 {
    crate::database::hash(&(Agent::ALL.map(|agent| root(agent, "")), database_path())) as u32
}

/// Turns a "not found" error into `None`.
pub fn if_present<T>(outcome: Result<T, HostError>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

fn how_to_set(agent: Agent) -> String {
    let DataDirectory { label, setting, variable, .. } = data_directory(agent);
    format!(
        "${variable}, or `{setting}` under [plugins.history.settings] in mortise.toml, says where {label}'s data is"
    )
}

pub fn explain(agent: Agent, error: Error) -> Error {
    let (label, how) = (data_directory(agent).label, how_to_set(agent));
    Error::from(format!(
        "cannot read {label}'s history: {error}\n{how}; the argument `agent` picks another agent"
    ))
}

/// The error for when none of these agents has any history.
pub fn missing(agents: &[Agent]) -> Error {
    let line = |&agent: &Agent| {
        let (path, also) = match agent {
            Agent::Opencode => (database_path(), ", and $OPENCODE_DB names its database"),
            _ => (root(agent, data_directory(agent).folders[0]), ""),
        };
        format!("\n{path} does not exist: {}{also}", how_to_set(agent))
    };
    Error::new(
        ErrorKind::NotFound,
        format!("no history was found{}", agents.iter().map(line).collect::<String>()),
    )
}

/// A change token for each of an agent's paths. Equal tokens mean that nothing has changed.
#[derive(Clone, Default, PartialEq)]
pub struct ChangeTokens(BTreeMap<String, String>);

impl ChangeTokens {
    /// Takes new tokens. They equal `self` if and only if nothing has changed.
    pub fn renew(&self, agent: Agent) -> Result<Self> {
        let tokens = self.read_current(agent).map_err(|error| explain(agent, error))?;
        // Only for OpenCode is a configured path that is missing an error. Claude Code's and
        // Codex's variables are their own, and may be set before there is any history.
        let is_missing = match agent {
            Agent::Opencode if settings::is_given(OPENCODE_DATABASE) => {
                let name = text_of(OPENCODE_DATABASE);
                !tokens.0.keys().any(|path| path.ends_with(name.trim_start_matches('~')))
            }
            Agent::Opencode => settings::is_given(OPENCODE_DIRECTORY) && !tokens.has_history(),
            _ => false,
        };
        if is_missing { Err(missing(&[agent])) } else { Ok(tokens) }
    }

    pub fn has_history(&self) -> bool {
        !self.0.is_empty()
    }

    fn read_current(&self, agent: Agent) -> Result<Self> {
        let mut tokens = BTreeMap::new();
        if agent == Agent::Opencode {
            tokens.extend(
                sql::sources()?.into_iter().map(|source| (source.path, source.change_token)),
            );
        }
        // If there is a database, any JSON files beside it have been migrated into it.
        for folder in if tokens.is_empty() { data_directory(agent).folders } else { &[] } {
            let path = root(agent, folder);
            let since = self.0.get(&path);
            let Some(delta) = if_granted(files::changes(&path, since.map(String::as_str)))? else {
                continue;
            };
            let token = match (delta.paths, since) {
                (Some(paths), Some(since)) if paths.is_empty() => since.clone(),
                // Without a file watcher the token never changes, so force a difference.
                (_, Some(since)) if *since == delta.token => format!("{since}?"),
                _ => delta.token,
            };
            tokens.insert(path, token);
        }
        if agent == Agent::Codex && !tokens.is_empty() {
            let path = root(agent, ROLLOUT_NAMES);
            tokens.extend(
                if_granted(files::stat(&path, ""))?.map(|entry| (path, entry.stamp.to_string())),
            );
        }
        Ok(Self(tokens))
    }
}

/// Like [`if_present`], but also ignores a denied path: granting only some directories means
/// leaving out the others.
pub fn if_granted<T>(outcome: Result<T, HostError>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::Denied => Ok(None),
        outcome => if_present(outcome),
    }
}
