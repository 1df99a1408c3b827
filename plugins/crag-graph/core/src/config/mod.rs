//! A build configuration: a file's defines or compile commands, with overrides on top.

mod backup;
pub(crate) mod compiler;
pub mod database;
mod features;
mod file;
pub(crate) mod libc;
mod option_names;
pub mod secrets;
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
pub use option_names::{is_option, suggest_options};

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
    /// Whether there is neither a file nor an override, in which case nothing is filtered out.
    pub fn is_blank(&self) -> bool {
        self.file.is_none() && self.overrides.is_empty()
    }

    /// Whether the closed-world assumption holds: a name that nothing defines is off. Under a
    /// fragment, or overrides alone, such a name is unknown.
    pub fn is_closed(&self) -> bool {
        self.file.as_ref().is_some_and(|file| !file.is_fragment)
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

    /// The override for `name`, if there is one. An override of `WIFI` also sets `CONFIG_WIFI`.
    pub fn overridden(&self, name: &str) -> Option<Setting> {
        find(name, |name| {
            self.overrides.get(name).or_else(|| self.overrides.get(name.strip_prefix("CONFIG_")?))
        })
    }

    pub fn in_file(&self, name: &str) -> Option<Setting> {
        find(name, |name| self.file.as_ref()?.defines.get(name))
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
        let file = self.file.as_ref().map(|file| (&file.path, file.stamp, &file.inputs));
        xxhash_rust::xxh3::xxh3_64(&crate::index::encode(&(file, &self.overrides)))
    }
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
