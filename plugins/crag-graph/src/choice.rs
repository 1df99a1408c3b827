//! The arguments with which one tool call chooses its config.

use crag_graph_core::Result;
use crag_graph_core::config::{self, Overrides};
use mortise_sdk::manifest::{PathKind, PathMark};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct ConfigChoice {
    /// A config file, in place of the loaded one.
    #[schemars(extend("x-mortise-path" = config_mark()))]
    pub config_path: Option<String>,
    /// Options on top of the config, such as {"WIFI": "y", "DEBUG": "n"}.
    #[schemars(schema_with = "any_object")]
    #[serde(default)]
    define_overrides: Option<serde_json::Map<String, serde_json::Value>>,
}

impl ConfigChoice {
    pub fn overrides(&self) -> Result<Overrides> {
        self.define_overrides.as_ref().map_or(Ok(Overrides::new()), config::overrides)
    }
}

fn config_mark() -> PathMark {
    let relative_to = Some("workspace_path".to_owned());
    PathMark { kind: PathKind::File, fallbacks: Vec::new(), remember: None, relative_to }
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object"})
}
