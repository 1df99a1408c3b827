//! One plugin's grants, settings and limits. Capabilities depend on this, and not on the call.

mod data_directories;
mod databases;
mod grants;
mod settings;

pub use databases::SourceGrant;
pub use grants::{Directory, Grants};
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::Limits;
pub use settings::Settings;

pub struct Permissions {
    pub grants: Grants,
    pub limits: Limits,
    /// The hidden folder in a workspace that holds the plugin's stores.
    pub workspace_folder: Option<String>,
}

impl Permissions {
    /// The plugin's key in `mortise.toml`.
    pub fn name(&self) -> &str {
        &self.grants.plugin
    }
}
