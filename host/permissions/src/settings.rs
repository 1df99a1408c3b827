//! The values of a plugin's settings, from variables, `mortise.toml` and its manifest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use mortise_manifest::{Manifest, Setting, SettingKind};
use serde_json::Value;

use super::{Grants, data_directories};
use mortise_config::PluginSection;
use mortise_config::home::expand_tilde;
use mortise_config::text;

pub struct Settings(BTreeMap<String, Chosen>);

struct Chosen {
    value: Value,
    /// The directory of `mortise.toml`, if the value is from there.
    base: Option<PathBuf>,
    /// Whether the operator set the value, as opposed to the manifest's default.
    is_given: bool,
    /// Whether the plugin may read the value.
    is_readable: bool,
}

impl Settings {
    pub fn resolve(
        manifest: &Manifest,
        section: &PluginSection,
        grants: &Grants,
    ) -> anyhow::Result<Self> {
        let written = &section.settings;
        let declared = manifest.settings.iter().map(|setting| setting.key.as_str());
        if let Some(key) = written.keys().find(|key| !declared.clone().any(|it| it == *key)) {
            bail!("it has no setting `{key}`; {}", text::suggest(key, declared));
        }
        let mut values = BTreeMap::new();
        for setting in &manifest.settings {
            let Setting { key, kind, default, .. } = setting;
            let variable = from_environment(setting, grants)?;
            let base =
                section.written_in.get(key).filter(|_| variable.is_none()).map(PathBuf::as_path);
            let is_given = variable.is_some() || written.contains_key(key);
            let value = variable.or(written.get(key).or(default.as_ref()).cloned());
            let value = match (manifest.capabilities.places.get(key), value) {
                (Some(_), Some(Value::String(given))) if !given.is_empty() => {
                    let path = base.unwrap_or(Path::new("")).join(expand_tilde(Path::new(&given)));
                    std::path::absolute(path)?.to_str().map(Value::from)
                }
                (Some(candidates), None | Some(Value::String(_))) => {
                    data_directories::choose(candidates, grants)
                        .and_then(|path| path.to_str().map(Value::from))
                }
                (_, Some(value)) if *kind == SettingKind::Paths => {
                    Some(absolute_paths(value, base))
                }
                (_, value) => value,
            };
            let Some(value) = value else { continue };
            let is_right = match kind {
                SettingKind::String | SettingKind::Secret => value.is_string(),
                SettingKind::Integer => value.is_i64(),
                SettingKind::Boolean => value.is_boolean(),
                SettingKind::Paths => {
                    value.as_array().is_some_and(|it| it.iter().all(Value::is_string))
                }
            };
            anyhow::ensure!(is_right, "its setting `{key}` must be {}", expected(*kind));
            let is_withheld =
                manifest.capabilities.servers.as_ref().is_some_and(|it| it.withholds(key));
            let is_readable = *kind != SettingKind::Secret && !is_withheld;
            values.insert(
                key.clone(),
                Chosen { value, base: base.map(Path::to_owned), is_given, is_readable },
            );
        }
        Ok(Self(values))
    }

    /// Returns the value that the operator set. It may be a secret, so it is for the host's use
    /// only.
    pub fn given(&self, key: &str) -> Option<&Value> {
        self.0.get(key).filter(|chosen| chosen.is_given).map(|chosen| &chosen.value)
    }

    /// What the plugin itself would read.
    pub fn value(&self, key: &str) -> Option<&Value> {
        self.readable(key).map(|chosen| &chosen.value)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|chosen| chosen.value != false && chosen.value != "")
    }

    fn readable(&self, key: &str) -> Option<&Chosen> {
        self.0.get(key).filter(|chosen| chosen.is_readable)
    }

    /// Substitutes each `{setting}` in a manifest's path. Returns `None` if a setting has no value.
    pub fn expand(&self, template: &str) -> Option<PathBuf> {
        Path::new(template).iter().try_fold(PathBuf::new(), |path, part| {
            let key = part.to_str().and_then(|it| it.strip_prefix('{')?.strip_suffix('}'));
            let part = match key {
                Some(key) => Path::new(self.readable(key)?.value.as_str()?),
                None => Path::new(part),
            };
            Some(path.join(expand_tilde(part)))
        })
    }

    /// As `expand`, but a template that starts with a list of paths gives one for each.
    pub fn expand_all(&self, template: &str) -> Vec<PathBuf> {
        let start = template.strip_prefix('{').and_then(|it| it.split_once('}'));
        let Some((paths, rest)) =
            start.and_then(|(key, rest)| Some((self.value(key)?.as_array()?, rest)))
        else {
            return self.expand(template).into_iter().collect();
        };
        let join = |path: &str| {
            let parts = rest.split('/').filter(|part| !part.is_empty());
            parts.fold(PathBuf::from(path), |path, part| match path.parent() {
                Some(parent) if part == ".." => parent.to_owned(),
                _ => path.join(part),
            })
        };
        paths.iter().filter_map(Value::as_str).map(join).collect()
    }

    /// Returns a setting as a path. The plugin may learn its value.
    pub fn path(&self, key: &str) -> Option<PathBuf> {
        let Chosen { value, base, .. } = self.readable(key)?;
        let path = expand_tilde(Path::new(value.as_str().filter(|text| !text.is_empty())?));
        Some(base.clone().unwrap_or_default().join(path))
    }
}

/// Makes the paths in a string or list absolute. Other values are left for validation to reject.
fn absolute_paths(value: Value, base: Option<&Path>) -> Value {
    let absolute = |path: &str| {
        let path = base.unwrap_or(Path::new("")).join(expand_tilde(Path::new(path)));
        Value::from(std::path::absolute(path).ok().and_then(|it| it.to_str().map(str::to_owned)))
    };
    match value {
        Value::String(text) => {
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(absolute).collect()
        }
        Value::Array(paths) => paths.iter().map(|it| it.as_str().map(absolute)).collect(),
        other => other,
    }
}

fn from_environment(setting: &Setting, grants: &Grants) -> anyhow::Result<Option<Value>> {
    for name in &setting.env {
        let Some(text) = std::env::var(name).ok().filter(|text| !text.is_empty()) else { continue };
        // Require a grant, since a manifest could otherwise read any token in the user's
        // environment.
        if let Err(denial) = grants.check_variable(name) {
            tracing::warn!("{}", denial.message);
            continue;
        }
        let value = match setting.kind {
            SettingKind::String | SettingKind::Secret | SettingKind::Paths => {
                Some(Value::from(text))
            }
            SettingKind::Integer => text.trim().parse::<i64>().ok().map(Value::from),
            SettingKind::Boolean => match text.trim().to_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Some(true.into()),
                "false" | "no" | "off" | "0" => Some(false.into()),
                _ => None,
            },
        };
        return value
            .map(Some)
            .with_context(|| format!("${name} must be {}", expected(setting.kind)));
    }
    Ok(None)
}

fn expected(kind: SettingKind) -> &'static str {
    match kind {
        SettingKind::String | SettingKind::Secret => "a string",
        SettingKind::Integer => "a whole number",
        SettingKind::Boolean => "true or false",
        SettingKind::Paths => "a list of paths",
    }
}
