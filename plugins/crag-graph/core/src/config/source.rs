//! What a user names as a config, and the files that this stands for.

use mortise_kconfig::{Dialect, Project, Tree};
use mortise_text::suggest::similar_names;
use serde::{Deserialize, Serialize};

use super::Setting;
use super::part::Part;
use crate::error::did_you_mean;
use crate::index::{CONFIG_PATTERNS, IndexReader};
use crate::paths::{self, join};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigSource {
    /// The files, in the order in which they are merged. One in the workspace has a relative path.
    pub paths: Vec<String>,
    /// The architecture, chip or board, if the user has named it.
    pub target: Option<String>,
    /// How to take the files, if the user has chosen.
    pub kind: Option<ConfigKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConfigKind {
    /// It has every option that is on.
    Whole,
    /// It has some options, and leaves the others to Kconfig.
    Fragment,
}

impl ConfigSource {
    /// Looks up each name such as `rock64-rk3328_defconfig`, and makes the paths relative.
    pub fn located(mut self, index: &IndexReader) -> Result<Self> {
        let (root, files) = index.externals.disk();
        if let Some(project) = self.target.as_ref().and_then(|_| self.project(index)) {
            // An unknown target would otherwise look like a missing file.
            self.target_in(index, &project, &[])?;
        }
        let mut target = self.target.clone();
        for path in std::mem::take(&mut self.paths) {
            let is_name = !path.contains(['/', '\\']) && files.stat(&join(&root, &path)).is_err();
            let found = match is_name {
                true => find_by_name(index, &path, target.as_deref())?,
                false => vec![join(&root, &paths::with_forward_slashes(&path))],
            };
            // A later name is looked up for the architecture of an earlier file.
            let of_path =
                || index.kconfig_project(&root)?.target_of_path(&index.trees(), &found[0]);
            target = target.or_else(of_path);
            self.paths.extend(found.iter().map(|it| index.shortened(it)));
        }
        Ok(self)
    }

    /// The Kconfig that these files are for.
    pub fn project(&self, index: &IndexReader) -> Option<std::rc::Rc<Project>> {
        index.kconfig_project(&self.directory(index))
    }

    /// The absolute directory of the last file that is in the workspace, or else the workspace's.
    pub(crate) fn directory(&self, index: &IndexReader) -> String {
        let inside = self.paths.iter().rfind(|it| !paths::is_absolute(it));
        join(&index.externals.root(), inside.map_or("", |it| paths::directory(it)))
    }

    /// The target that the user, the paths or the options name.
    pub(super) fn target_in(
        &self,
        index: &IndexReader,
        project: &Project,
        parts: &[Part],
    ) -> Result<Option<String>> {
        let (root, trees) = (index.externals.root(), index.trees());
        if let Some(target) = &self.target {
            let all = project.targets(&trees);
            return match project.for_target(&trees, Some(target)) {
                _ if all.is_empty() && project.dialect != Dialect::EspIdf => Err(Error::invalid(
                    "This tree's Kconfig takes no target: the config itself chooses the board. Leave target out.",
                )),
                Some(project) => Ok(project.target),
                None => Err(Error::invalid(format!(
                    "This tree has no target `{target}`.{}",
                    match did_you_mean(&similar_names(target, all.iter().map(String::as_str))) {
                        hint if hint.is_empty() && all.len() <= 32 =>
                            format!(" It has {}.", all.join(", ")),
                        hint => hint,
                    }
                ))),
            };
        }
        let value_of =
            |name: &str| match &parts.iter().flat_map(|it| &it.defines).rfind(|it| it.0 == name)?.1
            {
                Setting::Text(text) => Some(text.trim_matches('"').to_owned()),
                _ => None,
            };
        let by_path =
            parts.iter().find_map(|it| project.target_of_path(&trees, &join(&root, &it.path)));
        let named = by_path.or_else(|| project.target_of_options(&trees, &value_of));
        let is_known = |it: &String| project.for_target(&trees, Some(it)).is_some();
        Ok(named.filter(is_known).or_else(|| by_own_options(index, project, parts)))
    }
}

/// The one architecture of Linux that declares the most of a config's options by itself.
fn by_own_options(index: &IndexReader, project: &Project, parts: &[Part]) -> Option<String> {
    let all = Some(project)
        .filter(|it| matches!(it.dialect, Dialect::Linux | Dialect::Classic))?
        .targets(&index.trees());
    if all.len() <= 1 {
        return all.into_iter().next();
    }
    let (_, model) = index.kconfig_model(project, None)?;
    let mut scores = vec![0.0; all.len()];
    for id in parts.iter().flat_map(|it| &it.defines).filter_map(|(name, _)| model.find_macro(name))
    {
        let place = |origin: &mortise_kconfig::Origin| {
            all.iter().position(|it| {
                paths::is_within(&origin.file, &format!("{}/arch/{it}", project.base))
            })
        };
        let places: Vec<usize> =
            model.origins(id).map(place).collect::<Option<_>>().unwrap_or_default();
        places.iter().for_each(|&it| scores[it] += 1.0 / places.len() as f64);
    }
    let mut ranked: Vec<(f64, String)> = scores.into_iter().zip(all).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    (ranked[0].0 >= ranked[1].0 + 1.0).then(|| ranked.swap_remove(0).1)
}

/// The files that `make NAME` would read, of which there is at least one.
fn find_by_name(index: &IndexReader, name: &str, target: Option<&str>) -> Result<Vec<String>> {
    let (root, trees) = (index.externals.root(), index.trees());
    let mut found = index
        .kconfig_project(&root)
        .map_or(Vec::new(), |it| it.configs_named(&trees as &dyn Tree, name, target));
    let known = if found.is_empty() { index.known_files("") } else { Vec::new() };
    let known: Vec<&str> = known
        .iter()
        .map(|it| &*it.0)
        .filter(|it| paths::matches_any(it, &CONFIG_PATTERNS))
        .collect();
    if name.ends_with("_defconfig") {
        found.extend(
            known.iter().filter(|it| paths::file_name(it) == name).map(|it| join(&root, it)),
        );
    }
    match &found[..] {
        [_] => Ok(found),
        [common, _] if target.is_some() && common.contains("/kernel/configs/") => Ok(found),
        [] if name == "defconfig"
            && let Some(target) = target =>
        {
            Err(Error::invalid(format!(
                "For {target}, make builds `defconfig` from other files. Name them, as they are in arch/{target}/configs."
            )))
        }
        [] => {
            let hint =
                did_you_mean(&similar_names(name, known.iter().map(|it| paths::file_name(it))));
            Err(Error::new(
                ErrorKind::NotFound,
                format!("`config_path`: {} does not exist.{hint}", join(&root, name)),
            ))
        }
        several => {
            let paths: Vec<String> = several.iter().take(8).map(|it| index.shortened(it)).collect();
            Err(Error::invalid(format!(
                "Several configs are named {name}: {}. Give the path of one, or pass target.",
                paths.join(", ")
            )))
        }
    }
}
