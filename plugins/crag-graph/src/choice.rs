//! The arguments with which one tool call chooses its config.

use crag_graph_core::Result;
use crag_graph_core::config::{self, Config, ConfigKind, ConfigSource, Overrides, Setting, Stage};
use mortise_sdk::manifest::{PathKind, PathMark};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct ConfigChoice {
    /// A config in place of the loaded one: a file, a defconfig's name, or a list to merge in order.
    #[schemars(schema_with = "paths")]
    #[serde(default)]
    config_path: Option<Paths>,
    /// Options on top of the config, such as {"WIFI": "y", "DEBUG": "n"}.
    #[schemars(schema_with = "any_object")]
    #[serde(default)]
    define_overrides: Option<serde_json::Map<String, serde_json::Value>>,
    /// The architecture, chip or board, if the config does not say.
    target: Option<String>,
    /// Which of U-Boot's programs is meant, or ESP-IDF's bootloader.
    stage: Option<StageName>,
    /// Whether Kconfig completes the config (fragment) or not (whole). Default: by its name.
    config_kind: Option<KindName>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Paths {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum StageName {
    Proper,
    Spl,
    Tpl,
    Vpl,
    Bootloader,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum KindName {
    Whole,
    Fragment,
}

/// One side of a comparison. A path alone stands for `{"config_path": …}`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Side {
    Paths(Paths),
    Choice(ConfigChoice),
}

impl Side {
    pub fn choice(&self) -> ConfigChoice {
        match self {
            Self::Paths(paths) => {
                ConfigChoice { config_path: Some(paths.clone()), ..ConfigChoice::default() }
            }
            Self::Choice(choice) => choice.clone(),
        }
    }

    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = paths(generator);
        let object = ConfigChoice::json_schema(generator);
        schema.insert("properties".to_owned(), object.as_value()["properties"].clone());
        if let Some(serde_json::Value::Array(forms)) = schema.get_mut("anyOf") {
            forms.push(serde_json::json!({"type": "object"}));
        }
        schema
    }
}

impl ConfigChoice {
    pub fn overrides(&self) -> Result<Overrides> {
        self.define_overrides.as_ref().map_or(Ok(Overrides::new()), config::overrides)
    }

    pub fn has_files(&self) -> bool {
        self.config_path
            .as_ref()
            .is_some_and(|it| !matches!(it, Paths::Several(all) if all.is_empty()))
    }

    /// The files to read, if they are not just the `loaded` ones as they were loaded.
    pub fn source(&self, loaded: Option<&ConfigSource>) -> Result<Option<ConfigSource>> {
        let kind = self.config_kind.map(|it| match it {
            KindName::Whole => ConfigKind::Whole,
            KindName::Fragment => ConfigKind::Fragment,
        });
        let target =
            self.target.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        let paths = match self.config_path.clone().filter(|_| self.has_files()) {
            Some(Paths::One(path)) => vec![path],
            Some(Paths::Several(paths)) => paths,
            None if target.is_none() && kind.is_none() => return Ok(None),
            None => {
                let loaded = loaded.cloned().unwrap_or_default();
                return Ok(Some(ConfigSource {
                    target: target.or(loaded.target),
                    kind: kind.or(loaded.kind),
                    ..loaded
                }));
            }
        };
        Ok(Some(ConfigSource { paths, target, kind }))
    }

    /// Adds this call's overrides and its stage.
    pub fn applied_to(&self, base: &Config) -> Result<Config> {
        let mut config = base.with_overrides(self.overrides()?);
        let Some(name) = self.stage else { return Ok(config) };
        config.overrides.remove(BOOTLOADER);
        config.overrides.extend(
            (name == StageName::Bootloader)
                .then(|| (BOOTLOADER.to_owned(), Setting::Text("1".into()))),
        );
        Ok(config.with_stage(match name {
            StageName::Proper | StageName::Bootloader => Stage::Proper,
            StageName::Spl => Stage::Spl,
            StageName::Tpl => Stage::Tpl,
            StageName::Vpl => Stage::Vpl,
        }))
    }
}

/// ESP-IDF defines this while it builds its bootloader.
const BOOTLOADER: &str = "BOOTLOADER_BUILD";

fn paths(_: &mut SchemaGenerator) -> Schema {
    let relative_to = Some("workspace_path".to_owned());
    let mark =
        PathMark { kind: PathKind::FileOrName, fallbacks: Vec::new(), remember: None, relative_to };
    json_schema!({
        "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
        "x-mortise-path": mark,
    })
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object"})
}
