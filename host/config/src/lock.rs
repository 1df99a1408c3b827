//! `mortise.lock`: the exact bytes of each added plugin, where they came from and what they may do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mortise_manifest::Limits;
use serde::{Deserialize, Serialize};

use super::{Grants, file, format};
use crate::text;

pub const FILE_NAME: &str = "mortise.lock";

const FORMAT: u32 = 2;
const HEADING: &str =
    "# Written by `mortise plugin`. `mortise plugin sync` fetches what it names.\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub plugins: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub version: String,
    pub source: String,
    /// The versions in its registry that `plugin update` may choose from.
    pub range: Option<String>,
    pub sha256: String,
    /// The public key that `signature` was checked against.
    pub signer: Option<String>,
    pub signature: Option<String>,
    pub prefix: Option<String>,
    /// Set if the bytes are those of a bundled plugin, in some release. They then have its defaults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bundled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub grants: Grants,
    /// Set if the user explicitly passed `--grant workspaces=/` for a pin that replaces a bundled
    /// plugin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub root_is_granted: bool,
    /// The limits that the plugin was allowed to raise above the defaults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
    /// The pin that `plugin rollback` restores.
    pub previous: Option<Box<Pin>>,
}

/// A pin, and the lock file that holds it.
#[derive(Clone)]
pub struct Pinned {
    pub pin: Pin,
    pub file: PathBuf,
}

impl Pinned {
    /// Returns the directory against which the pin's relative paths are resolved.
    pub fn base(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }
}

/// Parses the pins in `bytes`, the content of the lock file at `path`.
pub fn pins(path: &Path, bytes: &[u8]) -> Result<BTreeMap<String, Pinned>> {
    let plugins = Lock::parse(bytes).with_context(|| path.display().to_string())?.plugins;
    Ok(plugins.into_iter().map(|(name, pin)| (name, Pinned { pin, file: path.into() })).collect())
}

impl Lock {
    /// Parses a lock file. An empty file has no pins.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            return Ok(Self { format: FORMAT, plugins: BTreeMap::new() });
        }
        // Git may have converted the line endings, including those inside a signature.
        let text = file::text(bytes)?.replace("\r\n", "\n");
        let bytes = text.as_bytes();
        format::check_toml(bytes, FORMAT)?;
        let mut lock: Self = file::parse(bytes)?;
        for (name, pin) in &mut lock.plugins {
            pin.check().with_context(|| format!("[plugins.{name}]"))?;
            if crate::packages::is_bundled_name(name) {
                pin.drop_implicit_root();
            }
        }
        Ok(lock)
    }

    pub fn to_text(&self) -> Result<String> {
        // A team shares its lock file, so it has the oldest format that can hold it.
        let mut pins =
            self.plugins.values().flat_map(|pin| [Some(pin), pin.previous.as_deref()]).flatten();
        let format = if pins.any(|pin| pin.bundled) { FORMAT } else { 1 };
        Ok(format!("{HEADING}{}", toml::to_string_pretty(&Self { format, ..self.clone() })?))
    }
}

impl Pin {
    fn check(&self) -> Result<()> {
        ensure!(text::is_digest(&self.sha256), "`sha256` must be 64 of 0-9 and a-f");
        ensure!(
            self.signer.is_some() == self.signature.is_some(),
            "`signer` and `signature` go together"
        );
        self.previous.iter().try_for_each(|previous| previous.check())
    }

    /// Removes the `workspaces = ["/"]` that older versions of `plugin add` wrote by default, since
    /// it also applied over HTTP.
    fn drop_implicit_root(&mut self) {
        let (root, workspaces) = (PathBuf::from("/"), &mut self.grants.workspaces);
        if !self.root_is_granted && workspaces.as_ref().is_some_and(|it| it.contains(&root)) {
            workspaces.iter_mut().for_each(|paths| paths.retain(|path| *path != root));
            workspaces.take_if(|paths| paths.is_empty());
        }
        self.previous.iter_mut().for_each(|previous| previous.drop_implicit_root());
    }

    /// Returns this pin with `earlier` as its rollback target.
    pub fn after(self, earlier: Self) -> Self {
        Self { previous: Some(Box::new(Self { previous: None, ..earlier })), ..self }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pin(version: &str) -> Pin {
        Pin {
            version: version.to_owned(),
            source: "a \"quoted\"\\name.wasm".to_owned(),
            sha256: "a".repeat(64),
            signer: Some("key".to_owned()),
            signature: Some("one\ttwo\nthree\n".to_owned()),
            grants: Grants { store: Some(true), ..Grants::default() },
            ..Pin::default()
        }
    }

    fn text_of(names: [&str; 2]) -> String {
        let plugins = names.map(|name| (name.to_owned(), pin("2").after(pin("1")))).into();
        Lock { format: FORMAT, plugins }.to_text().unwrap()
    }

    #[test]
    fn the_text_does_not_depend_on_the_order_of_adding_and_reads_back() {
        let text = text_of(["b", "a"]);
        assert_eq!(text, text_of(["a", "b"]));
        assert_eq!(Lock::parse(text.as_bytes()).unwrap().plugins["a"], pin("2").after(pin("1")));
    }

    #[test]
    fn a_damaged_or_later_lock_is_refused_with_the_cause() {
        for (old, new, cause) in [
            ("format = 1", "format = 3\nnew = true", "upgrade mortise"),
            ("format = 1", "<<<<<<< HEAD", "line 2"),
            ("aaaaaaaa\"", "../../..\"", "64 of 0-9"),
            ("signer = \"key\"", "", "go together"),
        ] {
            let error = Lock::parse(text_of(["a", "b"]).replace(old, new).as_bytes()).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
        }
    }
}
