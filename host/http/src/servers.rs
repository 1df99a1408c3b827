//! A plugin's servers, from `mortise.toml` and from the settings that its manifest names.
//!
//! Only what the operator has set can name a secret, a file or a proxy, or weaken a check.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mortise_manifest::{self as manifest, Address, DEFAULT_SERVER, Manifest, SettingKind};
use serde_json::{Map, Value};
use url::{Host, Url};

use super::pattern::base_url;
use super::route::Route;
use super::{Failure, FailureKind};
use mortise_config::packages::Package;
use mortise_config::text;
use mortise_config::{Connection, KeychainEntry, PluginSection};
use mortise_permissions::{Grants, Settings};

/// The keys for which any manifest may set a default. A bundled manifest may set any inheritable
/// key.
const TUNABLE: [&str; 5] =
    ["cookies", "requests_per_minute", "retries", "retry_wait_seconds", "timeout_seconds"];

#[derive(Default)]
pub struct Servers {
    /// The servers by name, the default first. A misconfigured one fails only when it is used.
    pub named: Vec<(String, Result<Endpoint, Failure>)>,
    /// A hint on how to configure a default server, if settings can provide one.
    pub default_hint: Option<String>,
}

pub struct Endpoint {
    pub base: Url,
    pub route: Arc<Route>,
}

pub fn resolve(
    plugin: &str,
    package: &Package,
    section: &PluginSection,
    settings: &Settings,
    grants: &Grants,
) -> Result<Servers> {
    let manifest = &package.manifest;
    let Some(asked) = &manifest.capabilities.servers else {
        ensure!(section.servers.is_empty(), "it is given servers, and its manifest asks for none");
        return Ok(Servers::default());
    };
    let from_settings = from_settings(manifest, asked, settings)?;
    let inherited = section.http.clone().merged_over(defaults(package, asked)?);

    let mut default = section.servers.get(DEFAULT_SERVER).cloned().unwrap_or_default();
    // An explicitly configured address takes precedence over an implied one.
    let usable = asked.address.iter().filter(|it| it.enabled_by.is_none() || default.url.is_none());
    let chosen = usable.filter_map(|it| from_address(it, package, settings)).next();
    if let Some((chosen, written)) = chosen.as_ref().zip(default.url.as_ref())
        && chosen.as_ref().ok() != server_url(&written.0).ok().as_ref()
    {
        // Drop the credentials, since they were configured for a different address.
        default = default.shared();
    }
    let mut default = from_settings.clone().merged_over(default);
    default.password_keychain =
        default.password_keychain.take().or(inherited_login(package, &default));
    let mut all = vec![(DEFAULT_SERVER, chosen, default)];
    for (name, written) in section.servers.iter().filter(|(name, _)| *name != DEFAULT_SERVER) {
        ensure!(
            text::is_plain_name(name, "-_"),
            "a server's name must be 1 to 48 of a-z, 0-9, - and _"
        );
        let lacks_url = written.url.is_none().then(|| Err(anyhow::anyhow!("it has no `url`")));
        all.push((name, lacks_url, written.clone().merged_over(from_settings.shared())));
    }

    let mut servers = Servers { default_hint: hint(plugin, manifest, asked), ..Servers::default() };
    for (name, base, connection) in all {
        let connection = connection.merged_over(inherited.clone());
        let written = connection.url.as_ref().map(|url| server_url(&url.0).context("`url`"));
        let Some(base) = base.or(written).filter(|_| grants.check_servers().is_ok()) else {
            continue;
        };
        let endpoint = base.and_then(|base| {
            let section = format!("[plugins.{plugin}.servers.{name}]");
            Ok(Endpoint {
                base,
                route: Route::new(section, variables(manifest, asked, name), &connection)?,
            })
        });
        let endpoint = endpoint.map_err(|error| {
            let message = format!("the server {name} of {plugin} cannot be used: {error:#}");
            tracing::warn!("{}", message);
            Failure::new(FailureKind::Misconfigured, message)
        });
        servers.named.push((name.to_owned(), endpoint));
    }
    Ok(servers)
}

/// Returns the keychain entry in which the legacy program that this bundled plugin replaces stored
/// the user's password.
fn inherited_login(package: &Package, server: &Connection) -> Option<KeychainEntry> {
    let program = package.manifest.programs.first().filter(|_| package.is_bundled())?;
    let (service, account) = (program.name.clone(), server.username.clone()?);
    Some(KeychainEntry { service, account, is_assumed: true })
}

fn from_settings(
    manifest: &Manifest,
    asked: &manifest::Servers,
    settings: &Settings,
) -> Result<Connection> {
    let addresses = asked.address.iter().flat_map(|it| it.enabled_by.iter().chain([&it.setting]));
    for setting in addresses.chain(asked.settings.values()) {
        let is_declared = manifest.settings.iter().any(|it| it.key == *setting);
        ensure!(
            is_declared,
            "its `servers` names the setting {setting:?}, which it does not declare"
        );
    }
    let is_secret = |key: &str| {
        manifest.settings.iter().any(|it| it.key == key && it.kind == SettingKind::Secret)
    };
    ensure!(
        !asked.address.iter().any(|it| is_secret(&it.setting)),
        "a secret setting cannot be an address, which the plugin is shown"
    );
    let mut keys = Map::new();
    for (key, setting) in &asked.settings {
        // A variable is read only through the `env` grant, and an address only through `address`.
        ensure!(
            key != "url" && !key.ends_with("_env"),
            "no setting may stand for a server's `{key}`"
        );
        let is_file = key.ends_with("_file");

        // Only `password` and `token` may be secret, since other keys appear in messages and the
        // plugin can read them.
        ensure!(
            manifest::Servers::SECRET_KEYS.contains(&&**key)
                || !(is_secret(setting) || asked.withholds(setting)),
            "a secret setting cannot stand for a server's `{key}`"
        );
        let mut value = settings.given(setting).cloned().unwrap_or_default();
        if is_file && !value.is_null() {
            value = settings
                .path(setting)
                .and_then(|path| std::path::absolute(path).ok()?.to_str().map(Value::from))
                .into();
        }
        keys.insert(key.clone(), value);
    }
    serde_json::from_value(keys.into()).context("its settings do not fit a server")
}

fn defaults(package: &Package, asked: &manifest::Servers) -> Result<Connection> {
    for key in asked.defaults.keys().map(String::as_str) {
        let is_allowed = TUNABLE.contains(&key)
            || (package.is_bundled() && !Connection::OWN_KEYS.contains(&key));
        ensure!(is_allowed, "its manifest may give no default for a server's {key:?}");
    }
    serde_json::from_value(Value::from_iter(asked.defaults.clone()))
        .context("its `servers.defaults`")
}

/// Builds a server from a manifest's `address`, or returns `None` if it does not apply. A default
/// value counts only in a bundled manifest.
fn from_address(address: &Address, package: &Package, settings: &Settings) -> Option<Result<Url>> {
    let given = |key: &str| settings.given(key).filter(|value| *value != "" && *value != false);
    let declared = package.manifest.settings.iter().find(|it| it.key == address.setting)?;
    let value = match &address.enabled_by {
        None => given(&address.setting)?,
        Some(switch) => {
            let default = declared.default.as_ref().filter(|_| package.is_bundled());
            given(switch).and(given(&address.setting).or(default))?
        }
    };
    let source = declared
        .env
        .first()
        .map_or(format!("`{}`", declared.key), |name| format!("${name} or `{}`", declared.key));
    Some(complete(value.as_str()?, address).context(source))
}

fn complete(text: &str, address: &Address) -> Result<Url> {
    let text = text.trim();
    let mut url = match address.port.filter(|_| !text.contains("://")) {
        None => server_url(text)?,
        Some(port) => {
            let (host, path) = text.split_once('/').unwrap_or((text, ""));
            let authority = match host.rsplit_once(':') {
                _ if host.parse::<Ipv6Addr>().is_ok() => format!("[{host}]:{port}"),
                Some(("", _)) => format!("127.0.0.1{host}"),
                Some(_) if !host.ends_with(']') => host.to_owned(),
                _ => format!("{host}:{port}"),
            };
            server_url(&format!("http://{authority}/{path}"))?
        }
    };
    // A wildcard listen address, such as `0.0.0.0`, means that clients should connect to loopback.
    let loopback = match url.host() {
        Some(Host::Ipv4(Ipv4Addr::UNSPECIFIED)) => Some(IpAddr::from(Ipv4Addr::LOCALHOST)),
        Some(Host::Ipv6(Ipv6Addr::UNSPECIFIED)) => Some(Ipv6Addr::LOCALHOST.into()),
        _ => None,
    };
    let _ = loopback.map(|loopback| url.set_ip_host(loopback));
    if let Some(path) = &address.path {
        url.set_path(&format!("{}{}/", url.path(), path.trim_matches('/')));
    }
    Ok(url)
}

fn server_url(text: &str) -> Result<Url> {
    let url = base_url(text)?;
    ensure!(!url.host_str().unwrap_or_default().contains('*'), "a server's host may hold no `*`");
    Ok(url)
}

/// For each key that a variable sets for the server `name`, that variable.
fn variables(manifest: &Manifest, asked: &manifest::Servers, name: &str) -> Vec<(String, String)> {
    let applies = |key: &str| name == DEFAULT_SERVER || !Connection::OWN_KEYS.contains(&key);
    let bound = asked.settings.iter().filter(|(key, _)| applies(key));
    bound
        .filter_map(|(key, setting)| Some((key.clone(), variable(manifest, setting)?.clone())))
        .collect()
}

fn variable<'a>(manifest: &'a Manifest, setting: &str) -> Option<&'a String> {
    manifest.settings.iter().find(|it| it.key == setting)?.env.first()
}

fn hint(plugin: &str, manifest: &Manifest, asked: &manifest::Servers) -> Option<String> {
    let switches = asked.address.iter().map(|it| it.enabled_by.as_ref().unwrap_or(&it.setting));
    let names: Vec<_> = switches
        .filter_map(|key| variable(manifest, key))
        .map(|name| format!("${name} or "))
        .collect();
    let first = asked.address.first()?;
    Some(format!(
        "{plugin} has no server\nto give it one, set {}`{}` under [plugins.{plugin}.settings] in mortise.toml",
        names.concat(),
        first.enabled_by.as_ref().unwrap_or(&first.setting)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_host_gets_a_scheme_a_port_and_the_path() {
        let address = Address { port: Some(81), path: Some("v1".into()), ..Address::default() };
        for (text, expected) in [
            ("a.example", "http://a.example:81/v1/"),
            (" a.example:82/b/ ", "http://a.example:82/b/v1/"),
            ("https://a.example", "https://a.example/v1/"),
            (":82", "http://127.0.0.1:82/v1/"),
            ("0.0.0.0", "http://127.0.0.1:81/v1/"),
            ("::", "http://[::1]:81/v1/"),
            ("[::1]", "http://[::1]:81/v1/"),
            ("[::]:82", "http://[::1]:82/v1/"),
        ] {
            assert_eq!(complete(text, &address).unwrap().as_str(), expected);
        }
        assert!(complete("a.example", &Address::default()).is_err());
        assert!(complete("*", &address).is_err());
    }
}
