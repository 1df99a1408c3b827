//! The pending changes to `mortise.toml`, and the secrets that go with them.

use anyhow::{Context, Result, bail};
use mortise_manifest::{DEFAULT_SERVER, Manifest};
use serde_json::Value;
use url::Url;

use super::keys::{Form, Key, Keys, server_path};
use super::record::Write;
use super::secrets::{NewSecret, Store};
use crate::document::Document;
use mortise_config::packages::mounts;
use mortise_config::{Config, Secret, file, home, schema, team};

/// The suffixes of the `password` and `token` keys, one for each source of a secret.
const SOURCES: [&str; 4] = ["", "_env", "_file", "_keychain"];

#[derive(Clone)]
pub struct Draft {
    pub config: Config,
    document: Document,
    /// The manifests of all enabled plugins, regardless of `--only`.
    manifests: Vec<(String, Manifest)>,
    only: Vec<String>,
    pub keys: Keys,
    /// The plugins that are off until they have a server.
    pub needing_server: Vec<String>,
    secrets: Vec<NewSecret>,
    /// Each key that was given another value.
    pub changed: Vec<Key>,
    /// The TOML path of each key that was cleared, whether or not it had a value.
    cleared: Vec<Vec<String>>,
    /// Notes to show the user along with the changes.
    pub remarks: Vec<String>,
}

impl Draft {
    pub fn new(config: &Config, only: &[String]) -> Result<Self> {
        let manifests = mounts::packages(config).map(|(name, mut package)| {
            if !package.is_bundled() {
                // Otherwise a manifest could claim another program's entry, or its password.
                package.manifest.programs.clear();
                package.manifest.settings.iter_mut().for_each(|setting| setting.env.clear());
            }
            (name, package.manifest)
        });
        let preamble = format!("{}\n", schema_line());
        let mut draft = Self {
            config: config.clone(),
            document: Document::read_toml(&config.file, &preamble)?,
            manifests: manifests.collect(),
            only: only.to_vec(),
            keys: Keys(Vec::new()),
            needing_server: Vec::new(),
            secrets: Vec::new(),
            changed: Vec::new(),
            cleared: Vec::new(),
            remarks: Vec::new(),
        };
        draft.keys = Keys::of(draft.plugins());
        let needing = draft.plugins().filter(|(name, manifest)| {
            manifest.capabilities.servers.as_ref().is_some_and(|it| it.required)
                && draft.keys.of_server(name, "url").is_some()
        });
        draft.needing_server = needing.map(|(name, _)| name.to_owned()).collect();
        Ok(draft)
    }

    pub fn plugins(&self) -> impl Iterator<Item = (&str, &Manifest)> {
        let all = self.manifests.iter().map(|(name, manifest)| (name.as_str(), manifest));
        all.filter(|(name, _)| self.only.is_empty() || self.only.iter().any(|it| it == name))
    }

    /// Returns the key's current value, in the form that `Key::read` produces.
    pub fn get(&self, key: &Key) -> Option<Value> {
        let written = self.document.get(&key.setting_path()).or(self.document.get(&key.path))?;
        let address = written.as_str().filter(|_| key.form == Form::Address);
        address.and_then(|it| key.read(it).ok()?).or(Some(written.clone()))
    }

    /// Whether it has a value, or for a secret any source.
    pub fn has(&self, key: &Key) -> bool {
        let Some(secret) = key.of_server.as_ref().filter(|_| key.form == Form::Secret) else {
            return self.get(key).is_some();
        };
        let is_written = |source: String| {
            self.document.get(&server_path(&key.plugin, &source)).is_some()
                || self
                    .keys
                    .of_server(&key.plugin, &source)
                    .is_some_and(|it| self.get(&it).is_some())
        };
        self.secrets.iter().any(|it| it.plugin == key.plugin && it.key == *secret)
            || SOURCES.iter().any(|ending| is_written(format!("{secret}{ending}")))
    }

    pub fn is_cleared(&self, key: &Key) -> bool {
        self.cleared.contains(&key.path) && !self.has(key)
    }

    /// Whether a plugin's server has a value for `name`, such as `url`.
    pub fn server_has(&self, plugin: &str, name: &str) -> bool {
        self.keys.of_server(plugin, name).is_some_and(|key| self.has(&key))
    }

    /// Whether `given` is already stored, in a location that `store` allows.
    pub async fn keeps(&self, key: &Key, given: &str, store: Option<Store>) -> bool {
        let is_kept = key.form == Form::Secret && self.has(key) && self.get(key).is_none();
        let section = self.config.plugins.get(&key.plugin).filter(|_| is_kept);
        let Some(server) = section.and_then(|it| it.servers.get(DEFAULT_SERVER)) else {
            return false;
        };
        let sources = match key.of_server.as_deref() {
            Some("token") => (&server.token_env, &server.token_file, &server.token_keychain),
            _ => (&server.password_env, &server.password_file, &server.password_keychain),
        };
        let kept = match sources {
            (None, Some(file), _) if store != Some(Store::Keychain) => team::read_secret(file),
            (None, None, Some(entry)) if store != Some(Store::File) => entry.read().await,
            _ => return false,
        };
        kept.is_ok_and(|kept| kept == given)
    }

    /// Sets a key. Empty text clears it.
    pub fn set(&mut self, key: &Key, given: &str) -> Result<()> {
        let (plugin, value, before) = (&key.plugin, key.read(given)?, self.get(key));
        if value.is_none() {
            self.cleared.push(key.path.clone());
        }
        if value == before && key.form != Form::Secret {
            return Ok(());
        }
        if let Some(name) = &key.of_server {
            self.gather_server(plugin)?;
            match (name.strip_suffix("_file").unwrap_or(name), &value) {
                (secret @ ("password" | "token"), Some(_)) => drop(self.forget(plugin, secret)?),
                ("url", _) if before.is_some() && origin(&before) != origin(&value) => {
                    for secret in ["password", "token"] {
                        if self.forget(plugin, secret)? {
                            let remark = format!(
                                "The {secret} of {plugin} was for the old address, and is no longer used."
                            );
                            self.remarks.push(remark);
                        }
                    }
                }
                _ => {}
            }
        }
        match (key.form, &key.of_server, value) {
            (Form::Secret, Some(name), Some(_)) => self.secrets.push(NewSecret {
                plugin: plugin.clone(),
                key: name.clone(),
                value: Secret(given.to_owned()),
            }),
            (Form::Secret, Some(name), None) => drop(self.forget(plugin, name)?),
            (Form::Secret, None, _) => bail!("`{}` is no server's password or token", key.name),
            (_, _, value) => self.document.set(&key.path, value)?,
        }
        self.changed.push(key.clone());
        Ok(())
    }

    /// Moves the settings that mirror a server's keys into the server's section, since they would
    /// otherwise override it.
    fn gather_server(&mut self, plugin: &str) -> Result<()> {
        for key in self.keys.0.iter().filter(|it| it.plugin == plugin && it.of_server.is_some()) {
            if let Some(value) = self.document.get(&key.setting_path()).cloned() {
                self.document.set(&key.path, Some(value))?;
                self.document.set(&key.setting_path(), None)?;
            }
        }
        Ok(())
    }

    /// Removes a secret, and returns whether there was one.
    fn forget(&mut self, plugin: &str, secret: &str) -> Result<bool> {
        let before = (self.secrets.len(), self.document.edits.len());
        self.secrets.retain(|it| it.plugin != plugin || it.key != secret);
        for ending in SOURCES {
            self.document.set(&server_path(plugin, &format!("{secret}{ending}")), None)?;
        }
        Ok(before != (self.secrets.len(), self.document.edits.len()))
    }

    /// What a server would read once this is saved.
    pub fn preview(&self) -> Result<Config> {
        let mut config = self.config.rewritten(&self.document.bytes())?;
        for NewSecret { plugin, key, value } in &self.secrets {
            let section = config.plugins.entry(plugin.clone()).or_default();
            let server = section.servers.entry(DEFAULT_SERVER.to_owned()).or_default();
            let slot = if key == "token" { &mut server.token } else { &mut server.password };
            *slot = Some(value.clone());
        }
        Ok(config)
    }

    /// Describes each change in one line, without showing secrets.
    pub fn describe(&self) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for key in &self.changed {
            let line = match (key.form, self.get(key)) {
                _ if !self.has(key) => format!("clear {}", key.full_name()),
                (Form::Secret, _) => format!("store {}", key.full_name()),
                (Form::Proxy, _) | (_, None) => format!("set {}", key.full_name()),
                (_, Some(value)) => format!("set {} = {value}", key.full_name()),
            };
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines
    }

    /// Saves the draft, and returns where each secret was stored. Secrets are saved first, so that
    /// the file never refers to a missing one.
    pub async fn save(&mut self, store: Option<Store>) -> Result<Vec<String>> {
        let mut places = Vec::new();
        for secret in std::mem::take(&mut self.secrets) {
            let known = |key| self.document.get(&server_path(&secret.plugin, key))?.as_str();
            let kept =
                secret.keep(known("url"), known("username"), store, &self.config.home).await?;
            self.document.set(&server_path(&secret.plugin, &kept.key), Some(kept.value))?;
            places.push(kept.report);
        }
        let is_secret = |key: &&Key| matches!(key.form, Form::Secret | Form::Proxy);
        let is_private = self.keys.0.iter().filter(is_secret).any(|key| self.get(key).is_some());
        if !self.document.edits.is_empty() {
            Write::of(&self.document, None, None)?
                .perform(&self.config.home, || self.document.save(is_private))?;
        }

        if file::read(&self.config.file)?.starts_with(schema_line().as_bytes()) {
            let plugins = self.manifests.iter().map(|(name, manifest)| (name.as_str(), manifest));
            let path = self.config.file.with_file_name(schema::FILE_NAME);
            home::replace(&path, format!("{:#}\n", schema::schema(plugins)).as_bytes())
                .context("the settings are saved, but their schema is not")?;
        }
        Ok(places)
    }
}

/// Tells an editor of TOML where the schema is.
pub fn schema_line() -> String {
    format!("#:schema ./{}", schema::FILE_NAME)
}

fn origin(address: &Option<Value>) -> Option<url::Origin> {
    Url::parse(address.as_ref()?.as_str()?).ok().map(|url| url.origin())
}
