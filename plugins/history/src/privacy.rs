//! The directories that decide what a call may see: the current project, and the excluded ones.

use mortise_sdk::manifest::{Manifest, Setting, SettingKind};
use mortise_sdk::settings;
use serde::de::DeserializeOwned;

use crate::text::paths;

const PROJECT: &str = "project";
const EXCLUDED: &str = "exclude";

pub fn declare(manifest: &mut Manifest) {
    manifest.project_setting = Some(PROJECT.to_owned());
    manifest.settings.push(Setting {
        key: EXCLUDED.to_owned(),
        description: "Directories whose sessions are left out of history".to_owned(),
        kind: SettingKind::Paths,
        env: Vec::new(),
        default: None,
    });
}

fn setting<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&settings::get(key)?).ok()
}

/// The current project's normalized directory. It is `None` in the home directory and in `/`.
pub fn current_project() -> Option<String> {
    setting::<String>(PROJECT).map(|directory| paths::normalize(&directory))
}

pub struct Excluded(Vec<String>);

impl Excluded {
    pub fn read() -> Self {
        let directories = setting::<Vec<String>>(EXCLUDED).unwrap_or_default();
        Self(directories.iter().map(|directory| paths::normalize(directory)).collect())
    }

    pub fn has(&self, directory: &str) -> bool {
        self.0.iter().any(|excluded| paths::is_within(&paths::normalize(directory), excluded))
    }
}
