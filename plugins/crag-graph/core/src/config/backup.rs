//! Backs up the loaded config's path and overrides in a plain file beside the index.
//!
//! The host empties a workspace's stores if the workspace moves or their stamps are damaged, and
//! this file survives that. A repository could also ship the file, so it holds no parsed data.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ConfigKind, ConfigSource, Overrides, Setting};
use crate::ports::Workspace;
use crate::{Error, Result};

pub const PATH: &str = ".crag-mcp/crag-graph.config.json";
const MAX_BYTES: u32 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Backup {
    format: u8,
    config_path: Option<String>,
    /// The files that are merged into the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more_paths: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    config_kind: Option<ConfigKind>,
    define_overrides: Map<String, Value>,
}

pub fn write(
    workspace: &dyn Workspace,
    format: u8,
    source: Option<&ConfigSource>,
    overrides: &Overrides,
) -> Result<()> {
    let written = |(name, setting): (&String, &Setting)| {
        (name.clone(), Value::from(setting.value().to_string()))
    };
    let define_overrides = overrides.iter().map(written).collect();
    let ConfigSource { paths, target, kind: config_kind } = source.cloned().unwrap_or_default();
    let mut paths = paths.into_iter();
    let backup = Backup {
        format,
        config_path: paths.next(),
        more_paths: paths.collect(),
        target,
        config_kind,
        define_overrides,
    };
    workspace.write_own_file(PATH, (serde_json::to_string_pretty(&backup)? + "\n").as_bytes())
}

/// Returns the backup's format, config files and overrides, or `None` if there is no backup.
pub fn read(workspace: &dyn Workspace) -> Result<Option<(u8, Option<ConfigSource>, Overrides)>> {
    let Ok(bytes) = workspace.read_start(PATH, MAX_BYTES) else { return Ok(None) };
    let text = mortise_text::decode(&bytes);
    let backup: Backup = serde_json::from_str(&text).map_err(|_| {
        Error::invalid(format!(
            "The stored config in {PATH} is damaged. Call preprocess_config again."
        ))
    })?;
    let Backup { format, config_path, more_paths, target, config_kind: kind, define_overrides } =
        backup;
    let paths = config_path.into_iter().chain(more_paths).collect();
    let source =
        Some(ConfigSource { paths, target, kind }).filter(|it| *it != ConfigSource::default());
    Ok(Some((format, source, super::overrides(&define_overrides)?)))
}
