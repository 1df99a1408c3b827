//! Where one plugin may send requests, and by which route.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use mortise_manifest::{DEFAULT_SERVER, Manifest};
use serde::Serialize;
use url::Url;

use super::failure::origin;
use super::mask::Mask;
use super::pattern;
use super::pattern::Pattern;
use super::route::Route;
use super::servers;
use super::servers::{Endpoint, Servers};
use super::{Failure, FailureKind, Result};
use mortise_bindings::http::Server;
use mortise_config::packages::Package;
use mortise_config::text;
use mortise_config::{Connection, PluginSection, home};
use mortise_permissions::{Grants, Settings};

pub struct Network {
    servers: Servers,
    asked: Vec<Pattern>,
    granted: Vec<Pattern>,
    /// The route of the granted URLs, if there are any.
    general: Option<Arc<Route>>,
}

/// A server's description for the operator. It contains no secrets.
#[derive(Default, Serialize)]
pub struct ServerReport {
    pub name: String,
    pub url: Option<String>,
    pub username: Option<String>,
    pub password_source: Option<String>,
    pub token_source: Option<String>,
    pub problem: Option<String>,
}

/// A URL that the plugin is allowed to request.
pub(crate) struct Target {
    pub url: Url,
    pub route: Arc<Route>,
    pub is_public_only: bool,
}

impl Network {
    pub fn resolve(
        name: &str,
        package: &Package,
        section: &PluginSection,
        settings: &Settings,
        grants: &Grants,
    ) -> anyhow::Result<Self> {
        let http = format!("[plugins.{name}.http]");
        ensure!(
            section.http == Connection { verify: section.http.verify, ..section.http.shared() },
            "an address and its credentials belong under [plugins.{name}.servers.NAME], not {http}"
        );
        let patterns = |texts: &[String], location: &str| -> anyhow::Result<Vec<Pattern>> {
            let parse = |(text, number): (&String, u32)| {
                Pattern::parse(text)
                    .with_context(|| format!("entry {number} of `http` in its {location}"))
            };
            texts.iter().zip(1..).map(parse).collect()
        };
        let granted = patterns(&grants.urls, "grants")?;
        let general =
            (!granted.is_empty()).then(|| Route::new(http.clone(), Vec::new(), &section.http));
        Ok(Self {
            servers: servers::resolve(name, package, section, settings, grants)?,
            asked: patterns(&package.manifest.capabilities.http, "manifest")?,
            general: general.transpose().context(http)?,
            granted,
        })
    }

    /// Returns the credential and certificate files that a plugin's settings name. No grant may
    /// expose them, even if the plugin fails to load.
    pub fn files_named_by_settings(manifest: &Manifest, section: &PluginSection) -> Vec<PathBuf> {
        let bound = manifest.capabilities.servers.iter().flat_map(|servers| &servers.settings);
        let keys: Vec<_> =
            bound.filter(|(key, _)| key.ends_with("_file")).map(|(_, it)| it).collect();
        let mut files = Vec::new();
        for setting in manifest.settings.iter().filter(|setting| keys.contains(&&setting.key)) {
            let variables = setting.env.iter().filter_map(|name| std::env::var(name).ok());
            let written = section.settings.get(&setting.key).and_then(|it| it.as_str());
            let written = written
                .map(str::to_owned)
                .zip(section.written_in.get(&setting.key).map(PathBuf::as_path));
            let named = variables.map(|text| (text, Path::new("."))).chain(written);
            files.extend(
                named.map(|(text, base)| {
                    home::real(&base.join(home::expand_tilde(Path::new(&text))))
                }),
            );
        }
        // Skip directories: a directory is not a secret, and hiding it would hide everything below
        // it.
        files.retain(|path| !path.is_dir());
        files
    }

    pub fn has_servers(&self) -> bool {
        !self.servers.named.is_empty()
    }

    /// Reads the secrets that are in the keychain, unless that has been done.
    pub async fn unlock(&self) {
        for (_, server) in &self.servers.named {
            if let Ok(endpoint) = server {
                endpoint.route.credentials.unlock().await;
            }
        }
    }

    /// Returns the default server's configuration error, if it has one.
    pub fn config_error(&self) -> Option<&str> {
        let (_, server) = self.servers.named.iter().find(|(name, _)| name == DEFAULT_SERVER)?;
        server.as_ref().err().map(|failure| failure.message.as_str())
    }

    pub async fn report(&self) -> Vec<ServerReport> {
        self.unlock().await;
        let report = |(name, server): &(String, Result<Endpoint>)| match server {
            Err(failure) => ServerReport {
                name: name.clone(),
                problem: Some(failure.message.clone()),
                ..ServerReport::default()
            },
            Ok(Endpoint { base, route }) => {
                let [(password_source, first), (token_source, second)] =
                    route.credentials.sources().map(Option::unzip);
                ServerReport {
                    name: name.clone(),
                    url: Some(base.to_string()),
                    username: route.credentials.username().map(str::to_owned),
                    password_source,
                    token_source,
                    problem: first.flatten().or(second.flatten()),
                }
            }
        };
        self.servers.named.iter().map(report).collect()
    }

    pub fn describe(&self) -> Vec<Server> {
        let describe = |(name, server): &(String, Result<Endpoint>)| {
            let credentials = server.as_ref().map(|it| &it.route.credentials);
            Server {
                name: name.clone(),
                url: server.as_ref().map(|it| it.base.to_string()).unwrap_or_default(),
                has_password: credentials.is_ok_and(|it| it.has_password()),
                has_token: credentials.is_ok_and(|it| it.has_token()),
                problem: server.as_ref().err().map(|failure| failure.message.clone()),
            }
        };
        self.servers.named.iter().map(describe).collect()
    }

    pub(crate) fn add_secrets_to(&self, mask: &mut Mask) {
        let routes = self.endpoints().map(|endpoint| &endpoint.route).chain(&self.general);
        routes.for_each(|route| route.add_secrets_to(mask));
    }

    pub(crate) fn locate(
        &self,
        grants: &Grants,
        server: Option<&str>,
        url: &str,
    ) -> Result<Target> {
        let Some(name) = server else { return self.find(grants, parse(None, url)?) };
        let endpoint = self.server(grants, name)?;
        let url = parse(Some(&endpoint.base), url)?;
        if !pattern::is_below(&url, &endpoint.base) {
            let message = format_args!(
                "{} is outside the server {name}, which is {}",
                shown(&url),
                endpoint.base
            );
            return Err(Failure::new(FailureKind::Denied, message));
        }
        Ok(endpoint.target(url))
    }

    pub(crate) fn redirect(
        &self,
        grants: &Grants,
        from: &Target,
        location: &str,
    ) -> Result<Target> {
        let next = parse(Some(&from.url), location).and_then(|url| {
            let own = self.endpoints().find(|it| Arc::ptr_eq(&it.route, &from.route));
            match own.filter(|own| pattern::is_below(&url, &own.base)) {
                Some(own) => Ok(own.target(url)),
                None => self.find(grants, url),
            }
        });
        next.map_err(|refusal| {
            let message = format_args!(
                "{} answered with a redirect, but {}",
                origin(&from.url),
                refusal.message
            );
            Failure::new(FailureKind::Redirected, message)
        })
    }

    fn endpoints(&self) -> impl DoubleEndedIterator<Item = &Endpoint> {
        self.servers.named.iter().filter_map(|(_, server)| server.as_ref().ok())
    }

    fn server(&self, grants: &Grants, name: &str) -> Result<&Endpoint> {
        if let Some((_, server)) = self.servers.named.iter().find(|(known, _)| known == name) {
            return server.as_ref().map_err(Failure::clone);
        }
        let message = match (grants.check_servers(), &self.servers.default_hint) {
            (Err(denial), _) => denial.message,
            (Ok(()), Some(hint)) if name == DEFAULT_SERVER => hint.clone(),
            (Ok(()), _) => grants.lacks_server(text::prefix(name, 48)),
        };
        Err(Failure::new(FailureKind::Denied, message))
    }

    fn find(&self, grants: &Grants, url: Url) -> Result<Target> {
        let holders = self.endpoints().filter(|it| pattern::is_below(&url, &it.base));
        // The longest base URL wins. On a tie, the first server does.
        if let Some(endpoint) = holders.rev().max_by_key(|it| it.base.path().len()) {
            return Ok(endpoint.target(url));
        }
        let is_asked = self.asked.iter().any(|pattern| pattern.covers(&url));
        let covering = self.granted.iter().filter(|pattern| pattern.covers(&url));
        match (covering.map(Pattern::names_host).max(), &self.general) {
            (Some(is_named), Some(route)) if is_asked => Ok(Target {
                url,
                route: route.clone(),
                is_public_only: !is_named || route.policy.public_only,
            }),
            _ => Err(Failure::new(
                FailureKind::Denied,
                grants.deny_url(is_asked, &shown(&url), &origin(&url)).message,
            )),
        }
    }
}

impl Endpoint {
    fn target(&self, url: Url) -> Target {
        Target { url, route: self.route.clone(), is_public_only: self.route.policy.public_only }
    }
}

fn parse(base: Option<&Url>, text: &str) -> Result<Url> {
    let url = Url::options().base_url(base).parse(text);
    let mut url =
        url.map_err(|error| Failure::invalid(format_args!("the URL is malformed: {error}")))?;
    if !["http", "https"].contains(&url.scheme()) || pattern::has_user(&url) {
        return Err(Failure::invalid("a URL must be http or https, with no user name or password"));
    }
    url.set_fragment(None);
    Ok(url)
}

/// Formats a URL for a message, without its query. It is never truncated, since part of a secret
/// would not be masked.
fn shown(url: &Url) -> String {
    origin(url) + if url.path().len() <= 200 { url.path() } else { "/…" }
}
