//! A build configuration: a file's defines or compile commands, with overrides on top.

mod backup;
pub(crate) mod compiler;
pub mod database;
mod features;
mod file;
pub(crate) mod libc;
mod option_names;
mod part;
pub mod resolve;
pub mod secrets;
mod source;
pub mod stored;
pub(crate) mod targets;
mod toolchain;

use std::collections::BTreeMap;
use std::rc::Rc;

use mortise_conditions::{Meaning, Value};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};
use database::Database;
pub use file::ConfigFile;
pub use mortise_kbuild::Stage;
pub use option_names::{is_option, suggest_options};
use resolve::Resolution;
pub use source::{ConfigKind, ConfigSource};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Setting {
    Off,
    Module,
    Text(Rc<str>),
}

pub type Overrides = BTreeMap<String, Setting>;

#[derive(Clone, Default)]
pub struct Config {
    pub file: Option<Rc<ConfigFile>>,
    pub overrides: Overrides,
    /// What Kconfig adds. It is empty until [`Config::resolved`] is called.
    pub resolution: Rc<Resolution>,
}

impl Setting {
    pub fn meaning(&self) -> Meaning {
        match self {
            Self::Text(text) => Meaning::Object(text.clone()),
            Self::Off | Self::Module => Meaning::Undefined,
        }
    }

    pub fn value(&self) -> Value {
        match self {
            Self::Off => Value::Off,
            Self::Module => Value::Module,
            Self::Text(text) => Value::Text(text.clone()),
        }
    }
}

impl From<Value> for Setting {
    fn from(value: Value) -> Self {
        match value {
            Value::Off => Self::Off,
            Value::Module => Self::Module,
            Value::Text(text) => Self::Text(text),
        }
    }
}

/// Parses the tool argument `define_overrides`.
pub fn overrides(given: &serde_json::Map<String, serde_json::Value>) -> Result<Overrides> {
    use serde_json::Value as Json;
    let read = |(name, value): (&String, &Json)| {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name {
            return Err(Error::invalid(format!(
                "define_overrides: {name:?} is not a name; write a pair such as {{\"WIFI\": \"y\"}}"
            )));
        }
        let setting = match value {
            Json::Bool(false) | Json::Null => Setting::Off,
            Json::Bool(true) => Setting::Text("1".into()),
            Json::Number(number) => Setting::Text(number.to_string().into()),
            Json::String(text) => match text.trim() {
                "y" | "true" => Setting::Text("1".into()),
                "n" | "false" => Setting::Off,
                "m" => Setting::Module,
                text => Setting::Text(text.into()),
            },
            Json::Array(_) | Json::Object(_) => {
                return Err(Error::invalid(format!(
                    "define_overrides: {name} must be \"y\", \"n\", \"m\", a number or a string, not {value}"
                )));
            }
        };
        Ok((name.clone(), setting))
    };
    given.iter().map(read).collect()
}

impl Config {
    pub fn new(file: Option<Rc<ConfigFile>>, overrides: Overrides) -> Self {
        Self { file, overrides, resolution: Rc::default() }
    }

    /// Whether there is neither a file nor an override, in which case nothing is filtered out.
    pub fn is_blank(&self) -> bool {
        self.file.is_none() && self.overrides.is_empty()
    }

    /// Whether the closed-world assumption holds: a name that nothing defines is off. Under a
    /// fragment that Kconfig has not completed, or overrides alone, such a name is unknown.
    pub fn is_closed(&self) -> bool {
        self.resolution.is_complete || self.file.as_ref().is_some_and(|file| file.has_whole)
    }

    pub fn database(&self) -> Option<&Database> {
        self.file.as_ref()?.database.as_ref()
    }

    /// Whether the config decides `name`, so that no missing header can define it.
    pub fn governs(&self, name: &str) -> bool {
        self.setting(name).is_some() || self.file.as_ref().is_some_and(|file| file.has_family(name))
    }

    /// Adds overrides. A new `WIFI` replaces an earlier `WIFI` or `CONFIG_WIFI`.
    pub fn with_overrides(&self, more: Overrides) -> Self {
        let mut config = self.clone();
        config
            .overrides
            .retain(|name, _| !more.contains_key(name.strip_prefix("CONFIG_").unwrap_or(name)));
        config.overrides.extend(more);
        config
    }

    /// The stage of U-Boot that is built. It is kept as an override of that stage's macro.
    pub fn stage(&self) -> Stage {
        let is_set = |name: &str| self.overridden(name).is_some_and(|it| it != Setting::Off);
        let named = Stage::EARLY
            .into_iter()
            .rfind(|it| !self.overrides.is_empty() && is_set(&it.build_macro()));
        named.unwrap_or(if is_set("CONFIG_XPL_BUILD") { Stage::Spl } else { Stage::Proper })
    }

    pub fn with_stage(&self, stage: Stage) -> Self {
        let mut config = self.clone();
        config.overrides.retain(|name, _| !is_stage_macro(name));
        config.overrides.extend(
            (stage != Stage::Proper).then(|| (stage.build_macro(), Setting::Text("1".into()))),
        );
        config
    }

    /// Whether an option's value rests on something that Kconfig's files do not give.
    pub fn is_unknown(&self, name: &str) -> bool {
        let unknown = &self.resolution.unknown;
        !unknown.is_empty()
            && unknown.contains(name.strip_suffix("_MODULE").unwrap_or(name))
            && self.overridden(name).is_none()
    }

    /// Every name that the files, Kconfig or an override give a value.
    pub fn settings(&self) -> BTreeMap<String, Setting> {
        let in_file = self.file.iter().flat_map(|file| file.defines.keys());
        let names: Vec<&String> = in_file.chain(self.resolution.settings.keys()).collect();
        let is_new =
            |name: &&String| !names.iter().any(|it| it.strip_prefix("CONFIG_") == Some(name));
        let all = names.iter().copied().chain(self.overrides.keys().filter(is_new));
        all.filter_map(|name| Some((name.clone(), self.setting(name)?))).collect()
    }

    /// The override for `name`, if there is one. An override of `WIFI` also sets `CONFIG_WIFI`.
    pub fn overridden(&self, name: &str) -> Option<Setting> {
        find(name, |name| {
            self.overrides.get(name).or_else(|| self.overrides.get(name.strip_prefix("CONFIG_")?))
        })
    }

    /// The value that the files give, after Kconfig has completed them and followed the overrides.
    pub fn in_file(&self, name: &str) -> Option<Setting> {
        let resolution = &*self.resolution;
        let is_replaced = |name: &str| resolution.is_complete || resolution.unknown.contains(name);
        find(name, |name| {
            resolution
                .settings
                .get(name)
                .or_else(|| self.file.as_ref()?.defines.get(name).filter(|_| !is_replaced(name)))
        })
    }

    /// Whether the value of `name` may be a secret, so that no answer may show it.
    pub fn is_hidden(&self, name: &str) -> bool {
        let is_private = self.file.as_ref().is_some_and(|file| file.is_private());
        let has_text =
            matches!(self.in_file(name), Some(Setting::Text(text)) if secrets::is_text(&text));
        has_text && (is_private || secrets::is_secret_name(name)) && self.overridden(name).is_none()
    }

    pub fn setting(&self, name: &str) -> Option<Setting> {
        self.overridden(name).or_else(|| self.in_file(name))
    }

    /// A cheap hash that identifies this config, for use as a cache key.
    pub fn fingerprint(&self) -> u64 {
        let file = self.file.as_ref().map(|file| (&file.path, &file.source, &file.inputs));
        xxhash_rust::xxh3::xxh3_64(&crate::index::encode(&(file, &self.overrides)))
    }
}

/// Whether the build sets this name for one of U-Boot's stages.
pub(crate) fn is_stage_macro(name: &str) -> bool {
    matches!(
        name.trim_start_matches("CONFIG_"),
        "SPL_BUILD" | "TPL_BUILD" | "VPL_BUILD" | "XPL_BUILD"
    )
}

/// Looks up `name`, or derives it: `A=m` defines `A_MODULE`, and `GOOS=linux` defines `unix`.
fn find<'a>(name: &str, look_up: impl Fn(&str) -> Option<&'a Setting>) -> Option<Setting> {
    look_up(name).cloned().or_else(|| {
        let is_set = match name.strip_suffix("_MODULE") {
            Some(option) => *look_up(option)? == Setting::Module,
            None => targets::implies(name, |key| match look_up(key)? {
                Setting::Text(text) => Some(&**text),
                _ => None,
            })?,
        };
        Some(if is_set { Setting::Text("1".into()) } else { Setting::Off })
    })
}
