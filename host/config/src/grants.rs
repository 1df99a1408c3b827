//! Grants as they are written, and as a set that can be compared.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::home;

const PATH_KEYS: [&str; 4] = ["workspaces", "files", "writable_files", "databases"];

/// A key that is left out grants a bundled plugin what it asks for, and any other nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub workspaces: Option<Vec<PathBuf>>,
    pub referenced_files: Option<bool>,
    pub files: Option<Vec<PathBuf>>,
    pub writable_files: Option<Vec<PathBuf>>,
    pub databases: Option<Vec<PathBuf>>,
    pub tables: Option<Vec<String>>,
    pub env: Option<Vec<String>>,
    pub http: Option<Vec<String>>,
    pub servers: Option<bool>,
    pub store: Option<bool>,
    pub jobs: Option<bool>,
    pub parsers: Option<bool>,
    pub tools: Option<Vec<String>>,
    pub read_only: Option<Vec<String>>,
}

/// A single permission: one item of a list in [`Grants`], or one boolean that is true.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub key: String,
    pub item: Option<String>,
}

impl Grant {
    pub fn of(key: &str, item: impl Into<String>) -> Self {
        Self { key: key.to_owned(), item: Some(item.into()) }
    }

    pub fn switch(key: &str) -> Self {
        Self { key: key.to_owned(), item: None }
    }

    pub fn is_path(&self) -> bool {
        PATH_KEYS.contains(&self.key.as_str())
    }

    /// Fails if the grant contains a variable such as `$HOME`, since variables are never expanded.
    pub fn check_expanded(&self) -> Result<()> {
        let item = self.item.as_deref().unwrap_or_default();
        let starts_name = |it: char| it.is_ascii_alphabetic() || matches!(it, '_' | '{');
        let is_windows_variable =
            |it: &str| it.len() > 2 && it.starts_with('%') && it.ends_with('%');
        let has_variable = item.split('$').skip(1).any(|rest| rest.starts_with(starts_name))
            || item.split(['/', '\\']).any(is_windows_variable);
        ensure!(
            !has_variable || (self.is_path() && home::expand_tilde(Path::new(item)).exists()),
            "the grant {self} holds a variable, and mortise expands none; \
             write `~` for the home directory, or the value itself"
        );
        Ok(())
    }

    /// Whether this grant allows everything that `other` does. A URL pattern covers only itself,
    /// since naming a host also allows its private addresses and a wildcard does not.
    pub fn covers(&self, other: &Self) -> bool {
        let is_alike =
            self.key == other.key || (self.key == "writable_files" && other.key == "files");
        is_alike
            && match (&self.item, &other.item) {
                (Some(wide), Some(narrow)) if self.is_path() => {
                    let narrow = home::real(Path::new(narrow));
                    !narrow.iter().any(|part| part == "..")
                        && narrow.starts_with(home::real(Path::new(wide)))
                }
                (Some(wide), _) if ["tools", "read_only"].contains(&&*self.key) && wide == "*" => {
                    true
                }
                (wide, narrow) => wide == narrow,
            }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.item {
            Some(item) => write!(formatter, "{}={item}", self.key),
            None => formatter.write_str(&self.key),
        }
    }
}

impl Grants {
    pub fn from_set(set: &BTreeSet<Grant>) -> Result<Self> {
        let mut keys = Map::new();
        for Grant { key, item } in set {
            match (keys.entry(key).or_insert(Value::Array(Vec::new())), item) {
                (Value::Array(items), Some(item)) => items.push(item.as_str().into()),
                (value, _) => *value = true.into(),
            }
        }
        Self::from_keys(keys)
    }

    pub fn to_set(&self) -> BTreeSet<Grant> {
        let mut set = BTreeSet::new();
        for (key, value) in self.keys() {
            let items = value.as_array().into_iter().flatten().filter_map(Value::as_str);
            set.extend(items.map(|item| Grant::of(&key, item)));
            set.extend((value == true).then(|| Grant::switch(&key)));
        }
        set
    }

    /// Merges two layers. A key that is unset here takes its value from `lower`.
    pub fn merged_over(&self, lower: &Self) -> Self {
        let mut keys = lower.keys();
        keys.extend(self.keys());
        Self::from_keys(keys).expect("both had these keys")
    }

    /// Returns a copy with the same keys set, and only the grants that `keep` accepts.
    pub fn filter(&self, keep: impl Fn(&Grant) -> bool) -> Self {
        let mut keys = self.keys();
        for (key, value) in &mut keys {
            match value {
                Value::Array(items) => {
                    items.retain(|item| item.as_str().is_some_and(|it| keep(&Grant::of(key, it))));
                }
                _ => *value = (*value == true && keep(&Grant::switch(key))).into(),
            }
        }
        Self::from_keys(keys).expect("it had these keys")
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.keys().contains_key(key)
    }

    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let Self { workspaces, files, writable_files, databases, .. } = self;
        [workspaces, files, writable_files, databases].into_iter().flatten().flatten()
    }

    /// Resolves relative paths against `base`.
    pub fn anchored(mut self, base: &Path) -> Self {
        self.paths().for_each(|path| home::make_absolute(path, base));
        self
    }

    /// Returns the keys that are set, with their values.
    fn keys(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut keys)) = serde_json::to_value(self) else { return Map::new() };
        keys.retain(|_, value| !value.is_null());
        keys
    }

    fn from_keys(keys: Map<String, Value>) -> Result<Self> {
        serde_json::from_value(keys.into()).map_err(|error| anyhow!("{error}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_covers_only_what_is_no_wider() {
        for (wide, narrow, covers) in [
            (("files", "/none/a"), ("files", "/none/a/b"), true),
            (("files", "/none/a"), ("files", "/none/ab"), false),
            (("files", "/none/a"), ("files", "/none/a/../b"), false),
            (("files", "/none/a"), ("writable_files", "/none/a"), false),
            (("writable_files", "/none/a"), ("files", "/none/a"), true),
            (("tools", "*"), ("tools", "echo"), true),
            (("tools", "echo"), ("tools", "*"), false),
            (("http", "*"), ("http", "http://localhost"), false),
        ] {
            let (wide, narrow) = (Grant::of(wide.0, wide.1), Grant::of(narrow.0, narrow.1));
            assert_eq!(wide.covers(&narrow), covers, "{wide} and {narrow}");
        }
    }
}
