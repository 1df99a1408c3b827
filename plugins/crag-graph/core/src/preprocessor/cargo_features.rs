//! The Cargo features that the `feature` override turns on, besides those that it names.

use std::collections::BTreeSet;

use super::Preprocessor;
use crate::config::Setting;
use crate::index::FileId;
use crate::index::packages::cargo;
use crate::paths;

/// For each crate of the index, the names that its features have in conditions.
pub type Enabled = Vec<BTreeSet<String>>;

impl Preprocessor {
    /// Whether a name such as `feature_tls` is on in a file, by default or through another feature.
    pub(super) fn implies_feature(&self, file: FileId, name: &str) -> bool {
        let Some(feature) =
            name.strip_prefix("feature_").filter(|_| !self.config.overrides.contains_key(name))
        else {
            return false;
        };
        let Some(Setting::Text(asked)) = self.config.setting("feature") else { return false };
        let packages = self.index.packages();
        let (crates, path) = (&packages.crates, self.index.path(file));
        let enabled = self.cargo_features.get_or_init(|| {
            let default = (self.config.setting("default_features") != Some(Setting::Off))
                .then_some("default");
            let asked: Vec<&str> = asked.split([',', ' ', '"']).chain(default).collect();
            let as_name = |it: &String| it.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            cargo::enabled_features(crates, &asked)
                .iter()
                .map(|it| it.iter().map(as_name).collect())
                .collect()
        });
        let around =
            crates.iter().zip(enabled).filter(|it| paths::is_within(&path, &it.0.directory));
        around.max_by_key(|it| it.0.directory.len()).is_some_and(|it| it.1.contains(feature))
    }
}
