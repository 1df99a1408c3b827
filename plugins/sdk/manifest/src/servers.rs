//! How a plugin's settings describe a server, which the host then reaches on its behalf.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::is_default;

/// The name of the server that settings and variables describe.
pub const DEFAULT_SERVER: &str = "default";

/// A request for servers that the operator chooses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Servers {
    /// The plugin is off until the operator gives it a server.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    /// Where the address of the default server comes from. The first that applies wins.
    #[serde(skip_serializing_if = "is_default")]
    pub address: Vec<Address>,
    /// For a key of a server in `mortise.toml`, such as `token`, the setting that stands for it.
    #[serde(skip_serializing_if = "is_default")]
    pub settings: BTreeMap<String, String>,
    /// For such a key, its value when the operator gives none.
    #[serde(skip_serializing_if = "is_default")]
    pub defaults: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    pub setting: String,
    /// It applies only while the operator has set this other setting.
    #[serde(default, skip_serializing_if = "is_default")]
    pub enabled_by: Option<String>,
    /// Lets the value be a bare `HOST[:PORT]`, which means plain HTTP and by default this port.
    #[serde(default, skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    /// Added to the value's path.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<String>,
}

impl Servers {
    /// The keys of a server that a secret setting may stand for.
    pub const SECRET_KEYS: [&str; 3] = ["password", "token", "proxy"];

    /// Whether a setting may hold a password, and so is kept from the plugin whatever its kind.
    pub fn withholds(&self, setting: &str) -> bool {
        let secrets = Self::SECRET_KEYS.map(|key| self.settings.get(key));
        let addresses = self.address.iter().map(|address| &address.setting);
        secrets.into_iter().flatten().chain(addresses).any(|it| it == setting)
    }
}
