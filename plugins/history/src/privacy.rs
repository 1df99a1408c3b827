//! The directories that decide what a call may see: the current project, and the excluded ones.

use mortise_sdk::manifest::{Manifest, Setting, SettingKind};
use mortise_sdk::{Result, git, settings};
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

/// The current project's checkouts. There are none in the home directory and in `/`.
pub fn current_project() -> Vec<String> {
    setting::<String>(PROJECT).and_then(|it| with_worktrees(&it).ok()).unwrap_or_default()
}

/// The directories that a `directory` argument stands for, unless it is absent or blank.
pub fn named_directories(given: Option<&str>) -> Result<Option<Vec<String>>> {
    given.map(str::trim).filter(|it| !it.is_empty()).map(with_worktrees).transpose()
}

/// A directory, and its counterparts in the other worktrees of its repository, normalized.
fn with_worktrees(directory: &str) -> Result<Vec<String>> {
    let mut all = if directory == "/" { Vec::new() } else { git::counterparts(directory)? };
    // The host takes another system's absolute path for a relative one.
    if paths::is_absolute(directory) && all.first().is_none_or(|it| it != directory) {
        all = vec![directory.to_owned()];
    }
    Ok(all.iter().map(|it| paths::normalize(it)).collect())
}

pub struct Excluded(Vec<String>);

impl Excluded {
    pub fn read() -> Self {
        let directories = setting::<Vec<String>>(EXCLUDED).unwrap_or_default();
        Self(directories.iter().map(|directory| paths::normalize(directory)).collect())
    }

    /// Whether a session that worked in these directories is excluded. If its agent has recorded
    /// none, it may have worked in any.
    pub fn has<'d>(&self, directories: impl IntoIterator<Item = &'d String>) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let all: Vec<String> = directories.into_iter().map(|it| paths::normalize(it)).collect();
        all.is_empty() || all.iter().any(|it| self.0.iter().any(|top| paths::is_within(it, top)))
    }
}
