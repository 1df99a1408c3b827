//! What can be set: each plugin's settings, and the few keys of the host that have a variable.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mortise_manifest::{DEFAULT_SERVER, Manifest, PATH_KEYWORD, Setting, SettingKind};
use serde_json::{Value, json};

use mortise_config::text;
use mortise_config::variables::{self, Variable};
use mortise_config::{Connection, home};
use mortise_gateway::check_rates;
use mortise_http::base_url;

const ADDRESS: &str = "url";

/// The host's own keys, each with its environment variable and its path in `mortise.toml`.
const HOST_KEYS: &[(Variable, &str, Form)] = &[
    (variables::CODE_MODE, "serve.tools", Form::CodeMode),
    (variables::GRAMMAR_DIR, "grammars.directory", Form::Path),
    (variables::AUDIT_LOG_FILE, "audit.file", Form::Path),
    (variables::JWT_ISSUER, "http.oauth.issuer", Form::Text),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Integer,
    Boolean,
    Path,
    Paths,
    Address,
    /// A password or a token, which is kept outside `mortise.toml`.
    Secret,
    /// An address that may hold a password.
    Proxy,
    /// A boolean that selects a tool set.
    CodeMode,
}

/// A constraint that the manifests put on a string. The server silently skips invalid values, so
/// set-up must check them.
#[derive(Clone)]
enum Rule {
    /// Rates, for these tools.
    Rates(Vec<String>),
    OneOf(Vec<String>),
}

impl Rule {
    fn of(name: &str, manifest: &Manifest, all: &[(&str, &Manifest)]) -> Option<Self> {
        let holds_rates = |it: &Manifest| it.rates_setting.as_deref() == Some(name);
        if holds_rates(manifest) {
            // One value may be set for several plugins.
            let tools = all.iter().filter(|it| holds_rates(it.1)).flat_map(|it| &it.1.tools);
            return Some(Self::Rates(tools.map(|tool| tool.name.clone()).collect()));
        }
        let argument = name.strip_suffix("_override")?;
        let mut choices: Vec<String> = Vec::new();
        for tool in &manifest.tools {
            let listed = tool.input_schema["properties"][argument]["enum"].as_array();
            for choice in listed.into_iter().flatten().filter_map(Value::as_str) {
                if !choices.iter().any(|it| it == choice) {
                    choices.push(choice.to_owned());
                }
            }
        }
        (!choices.is_empty()).then_some(Self::OneOf(choices))
    }

    fn check(&self, given: &str) -> Result<(), String> {
        match self {
            Self::Rates(tools) => check_rates(given, tools),
            Self::OneOf(choices) if choices.iter().any(|it| it.eq_ignore_ascii_case(given)) => {
                Ok(())
            }
            Self::OneOf(choices) => Err(format!("must be one of {}", choices.join(", "))),
        }
    }
}

#[derive(Clone)]
pub struct Key {
    /// The plugin's name, or empty for a key of the host.
    pub plugin: String,
    pub name: String,
    pub description: String,
    pub variables: Vec<String>,
    pub form: Form,
    rule: Option<Rule>,
    /// The default server's key that this setting maps to, if other servers do not inherit it. The
    /// value is written there, so that credentials stay with their address.
    pub of_server: Option<String>,
    /// Whether it is the fallback for a path argument, and so is specific to one project.
    pub is_workspace: bool,
    /// The key's path in `mortise.toml`.
    pub path: Vec<String>,
}

#[derive(Clone)]
pub struct Keys(pub Vec<Key>);

pub fn server_path(plugin: &str, key: &str) -> Vec<String> {
    ["plugins", plugin, "servers", DEFAULT_SERVER, key].map(str::to_owned).into()
}

impl Key {
    fn of(plugin: &str, manifest: &Manifest, setting: &Setting, all: &[(&str, &Manifest)]) -> Self {
        let name = &setting.key;
        let servers = manifest.capabilities.servers.clone().unwrap_or_default();
        let is_address = servers.address.first().is_some_and(|it| {
            it.setting == *name && it.enabled_by.is_none() && it.port.is_none() && it.path.is_none()
        });
        let bound = servers.settings.iter().find(|(_, it)| *it == name).map(|(key, _)| &**key);
        let bound = if is_address { Some(ADDRESS) } else { bound };
        let mut arguments = (manifest.tools.iter())
            .flat_map(|tool| tool.input_schema["properties"].as_object().into_iter().flatten());
        let is_workspace = arguments.any(|(_, schema)| {
            let fallbacks = schema[PATH_KEYWORD]["fallbacks"].as_array();
            fallbacks.is_some_and(|all| all.contains(&json!({"setting": name})))
        });
        let is_path = is_workspace
            || bound.is_some_and(|key| key.ends_with("_file"))
            || manifest.capabilities.places.contains_key(name);
        let form = match (bound, setting.kind) {
            (Some(ADDRESS), _) => Form::Address,
            (Some("proxy"), _) => Form::Proxy,
            (Some("password" | "token"), _) | (_, SettingKind::Secret) => Form::Secret,
            (_, SettingKind::String) if is_path => Form::Path,
            (_, SettingKind::String) => Form::Text,
            (_, SettingKind::Integer) => Form::Integer,
            (_, SettingKind::Boolean) => Form::Boolean,
            (_, SettingKind::Paths) => Form::Paths,
        };
        let of_server = bound.filter(|key| Connection::OWN_KEYS.contains(key));
        let mut key = Self {
            plugin: plugin.to_owned(),
            name: name.clone(),
            description: setting.description.clone(),
            variables: setting.env.clone(),
            form,
            rule: Rule::of(name, manifest, all),
            of_server: of_server.map(str::to_owned),
            is_workspace,
            path: Vec::new(),
        };
        key.path = of_server.map_or_else(|| key.setting_path(), |it| server_path(plugin, it));
        key
    }

    fn of_host(&(variable, path, form): &(Variable, &str, Form)) -> Self {
        Self {
            plugin: String::new(),
            name: variable[0].trim_start_matches("MORTISE_").to_lowercase(),
            description: format!("`{path}` in mortise.toml"),
            variables: variable.map(str::to_owned).into(),
            form,
            rule: None,
            of_server: None,
            is_workspace: false,
            path: path.split('.').map(str::to_owned).collect(),
        }
    }

    /// Returns the key's path under `settings`, where a user may have written it.
    pub fn setting_path(&self) -> Vec<String> {
        ["plugins", &self.plugin, "settings", &self.name].map(str::to_owned).into()
    }

    pub fn full_name(&self) -> String {
        format!("{}.{}", self.plugin, self.name).trim_start_matches('.').to_owned()
    }

    /// Whether the key identifies a server or a user, as opposed to tuning the connection.
    pub fn is_identity(&self) -> bool {
        matches!(self.of_server.as_deref(), Some(ADDRESS | "username"))
    }

    /// Whether `given` contains a relative path, which would depend on the client's working
    /// directory.
    pub fn is_relative(&self, given: &str) -> bool {
        let is_relative = |path: &str| home::expand_tilde(Path::new(path.trim())).is_relative();
        match self.form {
            Form::Path => is_relative(given),
            Form::Paths => given.split(',').any(|it| !it.trim().is_empty() && is_relative(it)),
            _ => false,
        }
    }

    /// Parses a value. Empty text gives `None`, which clears the key. Errors never quote the text.
    pub fn read(&self, given: &str) -> Result<Option<Value>> {
        let given = if self.form == Form::Secret { given } else { given.trim() };
        if given.is_empty() {
            return Ok(None);
        }
        let name = &self.name;
        if let Some(rule) = &self.rule {
            rule.check(given).map_err(|why| anyhow!("`{name}` {why}"))?;
        }
        let switch = || match &*given.to_lowercase() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => bail!("`{name}` must be true or false"),
        };
        Ok(Some(match self.form {
            Form::Text | Form::Secret | Form::Proxy => given.into(),
            Form::Integer => {
                let number = given.parse::<i64>().ok();
                number.with_context(|| format!("`{name}` must be a whole number"))?.into()
            }
            Form::Boolean => switch()?.into(),
            Form::CodeMode => if switch()? { "auto" } else { "direct" }.into(),
            Form::Path => absolute(given)?,
            Form::Paths => {
                let paths = given.split(',').map(str::trim).filter(|it| !it.is_empty());
                paths.map(absolute).collect::<Result<_>>()?
            }
            Form::Address => {
                let scheme = if given.contains("://") { "" } else { "https://" };
                let url = base_url(&format!("{scheme}{given}"));
                url.context("the address cannot be used")?.as_str().into()
            }
        }))
    }

    fn is_called(&self, name: &str) -> bool {
        let name = fold(name);
        // The older programs' flags leave out a leading `local_`, and call the address `url`.
        let short = [self.name.strip_prefix("local_"), self.of_server.as_deref()];
        let names = [&*self.name, &self.full_name()].map(fold).into_iter();
        let others = self.variables.iter().map(String::as_str).chain(short.into_iter().flatten());
        names.chain(others.map(fold)).any(|it| it == name)
    }
}

impl Keys {
    pub fn of<'a>(plugins: impl IntoIterator<Item = (&'a str, &'a Manifest)>) -> Self {
        let all: Vec<(&str, &Manifest)> = plugins.into_iter().collect();
        let mut keys = Vec::new();
        for &(plugin, manifest) in &all {
            keys.extend(manifest.settings.iter().map(|it| Key::of(plugin, manifest, it, &all)));
        }
        keys.extend(HOST_KEYS.iter().map(Key::of_host));
        Self(keys)
    }

    /// Finds the keys that `name` refers to. A shared variable sets the key in every plugin, and
    /// `PLUGIN.KEY` in one. An ambiguous short name resolves to a plugin in `preferred`.
    pub fn find(&self, name: &str, preferred: &[String]) -> Result<Vec<Key>> {
        let mut found: Vec<_> = self.0.iter().filter(|key| key.is_called(name)).collect();
        let Some(&first) = found.iter().find(|it| preferred.contains(&it.plugin)).or(found.first())
        else {
            let known = self.0.iter().map(|key| key.name.as_str());
            bail!(
                "there is no setting `{}`; {}",
                text::prefix(name, 100),
                text::suggest(name, known)
            );
        };
        let is_same = |key: &&Key| {
            key.path == first.path || key.variables.iter().any(|it| first.variables.contains(it))
        };
        let rivals = found.iter().filter(|key| !is_same(key));
        let is_preferred = |key: &Key| preferred.contains(&key.plugin);
        ensure!(
            rivals.clone().all(|key| is_preferred(first) && !is_preferred(key)),
            "`{name}` could mean {}; name one in full",
            found.iter().map(|it| it.full_name()).collect::<Vec<_>>().join(" or ")
        );
        found.retain(is_same);
        Ok(found.into_iter().cloned().collect())
    }

    pub fn of_variable(&self, name: &str) -> Vec<Key> {
        self.0.iter().filter(|key| key.variables.iter().any(|it| it == name)).cloned().collect()
    }

    pub fn of_server(&self, plugin: &str, key: &str) -> Option<Key> {
        let mut own = self.0.iter().filter(|it| it.plugin == plugin);
        own.find(|it| it.of_server.as_deref() == Some(key)).cloned()
    }
}

/// Normalizes a name, so that `baseUrl` matches `base_url`.
fn fold(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

/// Makes a path absolute, since in `mortise.toml` it would be relative to that file.
fn absolute(path: &str) -> Result<Value> {
    if Path::new(path).starts_with("~") {
        return Ok(path.into());
    }
    Ok(std::path::absolute(path)?.to_str().context("the current directory is not UTF-8")?.into())
}
