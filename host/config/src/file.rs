//! `mortise.toml` as it is written. Unknown keys are refused.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mortise_manifest::Limits;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::sources::SourcesSection;
use super::{Connection, Grants, format, home, mistakes, team};

pub const NAME: &str = "mortise.toml";

const FORMAT: u32 = 1;
const FILE_MIB: u64 = 4;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    /// The version of this file's format. Without it, 1.
    pub format: Option<u32>,
    pub serve: Serve,
    pub jobs: Jobs,
    pub grammars: Grammars,
    pub sources: Option<SourcesSection>,
    /// Public keys, by the names that the operator gives them.
    pub signers: BTreeMap<String, String>,
    pub policy: Policy,
    pub http: team::Http,
    pub audit: team::Audit,
    pub plugins: BTreeMap<String, PluginSection>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Serve {
    /// Sends whole values as structured content, for a client that is a program.
    pub structured: Option<bool>,
    pub tools: Option<ToolSet>,
}

/// Which tools a client is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ToolSet {
    /// Code mode, and the tools that are not behind it
    #[default]
    Auto,
    /// Every tool but those of code mode
    Direct,
    /// Code mode alone
    Code,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Jobs {
    /// How long a served call waits for an index before it answers from what there is.
    pub patience_seconds: Option<f64>,
    /// How long a job may go without progress.
    pub stall_seconds: Option<f64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grammars {
    /// A directory of `grammar` components.
    pub directory: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// One of these must have signed each plugin that is not bundled.
    pub signers: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginSection {
    /// A component to load as it is, with no pin.
    pub path: Option<PathBuf>,
    /// Another plugin, of which this is a second mount.
    pub from: Option<String>,
    /// Goes before the names of its tools.
    pub prefix: Option<String>,
    pub signers: Option<Vec<String>>,
    pub enabled: Option<bool>,
    pub grants: Grants,
    pub settings: BTreeMap<String, Value>,
    /// For each setting, the directory of the file that it is written in.
    #[serde(skip)]
    pub written_in: BTreeMap<String, PathBuf>,
    #[schemars(schema_with = "super::schema::limits")]
    pub limits: Limits,
    /// For all of its requests, unless a server says otherwise.
    pub http: Connection,
    pub servers: BTreeMap<String, Connection>,
}

impl File {
    /// Parses the file, and resolves its relative paths against `base`.
    pub fn parse(bytes: &[u8], base: &Path) -> Result<Self> {
        format::check_toml(bytes, FORMAT)?;
        let mut file: Self = parse(bytes)?;
        for plugin in file.plugins.values_mut() {
            let connections = plugin.servers.values_mut().chain([&mut plugin.http]);
            (plugin.grants.paths().chain(&mut plugin.path))
                .chain(connections.flat_map(Connection::paths))
                .for_each(|path| home::make_absolute(path, base));
            plugin.written_in =
                plugin.settings.keys().map(|key| (key.clone(), base.into())).collect();
        }
        let others =
            file.http.paths().chain(&mut file.grammars.directory).chain(&mut file.audit.file);
        others.for_each(|path| home::make_absolute(path, base));
        Ok(file)
    }

    /// Merges a project's file over the user's. The project cannot drop the user's signature
    /// requirement.
    pub fn merged_over(self, lower: Self) -> Self {
        let mut plugins = lower.plugins;
        for (name, section) in self.plugins {
            let below = plugins.remove(&name).unwrap_or_default();
            plugins.insert(name, section.merged_over(below));
        }
        Self {
            format: self.format.or(lower.format),
            serve: Serve {
                structured: self.serve.structured.or(lower.serve.structured),
                tools: self.serve.tools.or(lower.serve.tools),
            },
            jobs: Jobs {
                patience_seconds: self.jobs.patience_seconds.or(lower.jobs.patience_seconds),
                stall_seconds: self.jobs.stall_seconds.or(lower.jobs.stall_seconds),
            },
            grammars: Grammars { directory: self.grammars.directory.or(lower.grammars.directory) },
            sources: self.sources,
            signers: joined(self.signers, lower.signers),
            policy: Policy { signers: lower.policy.signers.or(self.policy.signers) },
            http: lower.http,
            audit: lower.audit,
            plugins,
        }
    }
}

impl PluginSection {
    /// Merges this section over `lower`. A server is replaced as a whole, so that one server's
    /// credentials never go to another's address.
    fn merged_over(self, lower: Self) -> Self {
        let has_source = self.path.is_some() || self.from.is_some();
        let (path, from) =
            if has_source { (self.path, self.from) } else { (lower.path, lower.from) };
        Self {
            path,
            from,
            prefix: self.prefix.or(lower.prefix),
            signers: lower.signers.or(self.signers),
            enabled: self.enabled.or(lower.enabled),
            grants: self.grants.merged_over(&lower.grants),
            settings: joined(lower.settings, self.settings),
            written_in: joined(lower.written_in, self.written_in),
            limits: merge_limits(self.limits, lower.limits),
            http: self.http.merged_over(lower.http),
            servers: joined(lower.servers, self.servers),
        }
    }
}

pub fn merge_limits(upper: Limits, lower: Limits) -> Limits {
    Limits {
        seconds: upper.seconds.or(lower.seconds),
        memory_mb: upper.memory_mb.or(lower.memory_mb),
        output_mb: upper.output_mb.or(lower.output_mb),
        store_mb: upper.store_mb.or(lower.store_mb),
    }
}

fn joined<T>(mut losing: BTreeMap<String, T>, winning: BTreeMap<String, T>) -> BTreeMap<String, T> {
    losing.extend(winning);
    losing
}

/// Reads a small file supplied by a user or a repository. A missing file reads as empty.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_up_to(path, FILE_MIB)
}

pub fn read_up_to(path: &Path, mib: u64) -> Result<Vec<u8>> {
    let read = || {
        let metadata = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            found => found?,
        };
        ensure!(metadata.is_file(), "it is not a file");
        ensure!(metadata.len() <= mib << 20, "it is larger than {mib} MiB");
        Ok(fs::read(path)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Decodes a file that the operator wrote. A replaced byte could change a path or a password, so
/// malformed text is an error.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = mortise_text::decode_lossless(bytes).filter(|text| !text.contains('\0'));
    text.context("it is not UTF-8; save it as UTF-8")
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = text(bytes)?;
    let parsed = toml::from_str(&text).map_err(|error| {
        let index = mistakes::line_of(&text, &error);
        let fix = mistakes::fix::<T>(&text, index).map(|it| format!("\nto mend it, {it}"));
        anyhow!("line {}: {}{}", index + 1, error.message(), fix.unwrap_or_default())
    })?;
    match mistakes::escaped_path(&text) {
        Some((index, fix)) => {
            bail!("line {}: a backslash starts an escape here\nto mend it, {fix}", index + 1)
        }
        None => Ok(parsed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bom_and_crlf_change_nothing() {
        let file: File = parse(b"\xef\xbb\xbf[serve]\r\nstructured = true # yes\r\n").unwrap();
        assert_eq!(file.serve.structured, Some(true));
    }

    #[test]
    fn an_unknown_key_is_refused_with_its_line() {
        let error =
            parse::<File>(b"[plugins.a.grants]\r\n\r\nstores = true\r\n").unwrap_err().to_string();
        assert!(error.starts_with("line 3: unknown field `stores`"), "{error}");
    }
}
