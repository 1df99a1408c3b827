//! Edits a user's JSON, TOML or YAML file, and preserves its formatting and comments.
//!
//! Each edit is parsed again, and is rejected if it changed anything other than the requested key.

mod json;
mod toml;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use mortise_config::{file, home};

/// The size limit. It is generous because Claude Code keeps history in the same file.
pub const FILE_MIB: u64 = 64;

const BOM: &str = "\u{feff}";

#[derive(Clone, Copy)]
enum Format {
    Json,
    Toml,
    Yaml,
}

#[derive(Clone)]
pub struct Document {
    pub path: PathBuf,
    /// Always an object.
    pub value: Value,
    format: Format,
    /// The bytes that were read. They are empty if there is no such file.
    pub original: Vec<u8>,
    /// The text without a byte order mark, and with `\n` endings if every line ended in `\r\n`.
    text: String,
    has_crlf: bool,
    /// Each path that was set, or removed.
    pub edits: Vec<(Vec<String>, Option<Value>)>,
}

impl Document {
    /// Reads a file, choosing the format by its extension.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_as(Format::of(path), path)
    }

    /// Parses `bytes` as the content of `path`.
    pub fn from_bytes(path: &Path, is_toml: bool, bytes: Vec<u8>) -> Result<Self> {
        let format = if is_toml { Format::Toml } else { Format::of(path) };
        Self::parse(format, path, bytes).with_context(|| path.display().to_string())
    }

    /// The document before its edits.
    pub fn unedited(&self) -> Result<Self> {
        Self::parse(self.format, &self.path, self.original.clone())
    }

    /// Reads a TOML file. `preamble` is used as its start if it is empty.
    pub fn read_toml(path: &Path, preamble: &str) -> Result<Self> {
        let mut document = Self::read_as(Format::Toml, path)?;
        if document.original.is_empty() {
            preamble.clone_into(&mut document.text);
        }
        Ok(document)
    }

    fn read_as(format: Format, path: &Path) -> Result<Self> {
        Self::parse(format, path, file::read_up_to(path, FILE_MIB)?)
            .with_context(|| path.display().to_string())
    }

    fn parse(format: Format, path: &Path, original: Vec<u8>) -> Result<Self> {
        // Other programs read this file too, so rewriting it must not change its encoding.
        ensure!(str::from_utf8(&original).is_ok(), "it is not UTF-8; save it as UTF-8");
        let text = file::text(&original)?;
        let has_crlf =
            text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let text = if has_crlf { text.replace("\r\n", "\n") } else { text.into_owned() };
        let (path, value) = (path.to_owned(), format.parse(&text)?);
        Ok(Self { path, value, format, original, text, has_crlf, edits: Vec::new() })
    }

    /// Returns the value at `path`, treating null as absent.
    pub fn get(&self, path: &[impl AsRef<str>]) -> Option<&Value> {
        let found = path.iter().try_fold(&self.value, |value, key| value.get(key.as_ref()));
        found.filter(|value| !value.is_null())
    }

    /// Sets the value at `path`, creating parent tables. `None` removes the key.
    pub fn set(&mut self, path: &[impl AsRef<str>], value: Option<Value>) -> Result<()> {
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        if self.get(&path) == value.as_ref() {
            return Ok(());
        }
        let edit = || {
            let mut expected = self.value.clone();
            put(&mut expected, &path, value.clone())?;
            let text = match self.format {
                Format::Json => json::set(&self.text, &path, value.as_ref())?,
                Format::Toml => toml::set(&self.text, &path, value.as_ref())?,
                Format::Yaml => yaml::set(&self.text, &path, &expected)?,
            };
            let found = self.format.parse(&text).ok().filter(|it| pruned(it) == pruned(&expected));
            anyhow::Ok((found.context("that would change more than this key")?, text))
        };
        (self.value, self.text) = edit().with_context(|| {
            format!("{}: cannot edit `{}`", self.path.display(), path.join("."))
        })?;
        self.edits.push((path.into_iter().map(str::to_owned).collect(), value));
        Ok(())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mark = if self.original.starts_with(BOM.as_bytes()) { BOM } else { "" };
        let end = if self.has_crlf { "\r\n" } else { "\n" };
        [mark, &self.text.replace('\n', end)].concat().into_bytes()
    }

    /// Reads the file again and reapplies the edits, since the client may have changed it
    /// meanwhile.
    pub fn save(&self, is_private: bool) -> Result<()> {
        if self.edits.is_empty() {
            return Ok(());
        }
        let mut now = Self::read_as(self.format, &self.path)?;
        let bytes = if now.original == self.original {
            self.bytes()
        } else {
            self.edits.iter().try_for_each(|(path, value)| now.set(path, value.clone()))?;
            now.bytes()
        };
        let is_read_only = self.path.metadata().is_ok_and(|it| it.permissions().readonly());
        ensure!(!is_read_only, "{} is read-only", self.path.display());
        let write = if is_private { home::replace_private } else { home::replace };
        write(&self.path, &bytes)
    }
}

impl Format {
    fn of(path: &Path) -> Self {
        match path.extension().and_then(|it| it.to_str()) {
            Some("toml") => Self::Toml,
            Some("yaml" | "yml") => Self::Yaml,
            _ => Self::Json,
        }
    }

    fn parse(self, text: &str) -> Result<Value> {
        let value = match self {
            Self::Json => json::parse(text)?,
            Self::Toml => file::parse(text.as_bytes())?,
            Self::Yaml => yaml_serde::from_str(text)?,
        };
        match value {
            Value::Null => Ok(Map::new().into()),
            Value::Object(_) => Ok(value),
            _ => bail!("it must hold keys with values"),
        }
    }
}

fn put(mut node: &mut Value, path: &[&str], value: Option<Value>) -> Result<()> {
    for (depth, key) in path.iter().enumerate() {
        ensure!(node.is_object() || node.is_null(), "`{}` is no table", path[..depth].join("."));
        node = &mut node[*key];
    }
    *node = value.unwrap_or_default();
    Ok(())
}

/// Removes nulls and empty tables for comparison, since a table that lost its last key may be
/// written in any of these ways.
fn pruned(value: &Value) -> Value {
    let Value::Object(members) = value else { return value.clone() };
    let members = members.iter().map(|(key, it)| (key.clone(), pruned(it)));
    let kept: Map<_, _> = members.filter(|(_, it)| !it.is_null()).collect();
    if kept.is_empty() { Value::Null } else { kept.into() }
}

#[cfg(test)]
mod tests;
