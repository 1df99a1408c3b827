//! The `[http]` and `[audit]` sections, which configure a shared host. A project's file cannot set
//! them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mortise_manifest::Role;
use schemars::JsonSchema;
use serde::Deserialize;

use super::variables::{self, Variable};
use super::{Secret, file, home};
use crate::packages::digest;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    /// False to serve the older revisions without sessions too.
    pub sessions: bool,
    pub max_sessions: u32,
    pub session_idle_seconds: u32,
    pub max_requests: u32,
    pub requests_per_caller: u32,
    pub body_bytes: u32,
    pub drain_seconds: u32,
    pub state_key_file: Option<PathBuf>,
    pub tokens: BTreeMap<String, Token>,
    pub oauth: OAuth,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Token {
    pub token: Option<Secret>,
    pub token_env: Option<String>,
    pub token_file: Option<PathBuf>,
    #[schemars(schema_with = "super::schema::role")]
    pub role: Role,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    pub jwks_uri: Option<String>,
    pub issuer: Option<String>,
    /// This server's public address, and the audience that a token must name.
    pub resource: Option<String>,
    pub authorization_servers: Vec<String>,
    #[schemars(schema_with = "super::schema::roles")]
    pub scopes: BTreeMap<String, Role>,
    pub strict: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub file: Option<PathBuf>,
    pub stderr: Option<bool>,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            sessions: true,
            max_sessions: 100,
            session_idle_seconds: 1800,
            max_requests: 256,
            requests_per_caller: 16,
            body_bytes: 4 << 20,
            drain_seconds: 25,
            state_key_file: None,
            tokens: BTreeMap::new(),
            oauth: OAuth::default(),
        }
    }
}

/// Returns the loopback port for a plain `serve`, if an environment variable sets one.
pub fn port_from_environment() -> Result<Option<u16>> {
    let port = variables::get(variables::HTTP_PORT).map(|port| port.parse());
    port.transpose().with_context(|| {
        format!("${} must be a port, from 0 to 65535", variables::name(variables::HTTP_PORT))
    })
}

impl Audit {
    pub fn with_environment(self) -> Result<Self> {
        let named = variables::get(variables::AUDIT_LOG_FILE)
            .map(|it| std::path::absolute(home::expand_tilde(Path::new(&it))));
        Ok(Self { file: named.transpose()?.or(self.file), ..self })
    }
}

impl Http {
    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.tokens
            .values_mut()
            .filter_map(|it| it.token_file.as_mut())
            .chain(&mut self.state_key_file)
    }

    /// Applies the environment variables. Only the HTTP server calls this, so that a bad variable
    /// cannot break other commands.
    pub fn with_environment(mut self) -> Result<Self> {
        if let Some(most) = variables::get(variables::HTTP_MAX_SESSIONS) {
            self.max_sessions = most.parse().with_context(|| {
                format!("${} must be a whole number", variables::name(variables::HTTP_MAX_SESSIONS))
            })?;
        }
        self.allowed_origins = list(variables::ALLOWED_ORIGINS).unwrap_or(self.allowed_origins);
        let oauth = &mut self.oauth;
        oauth.jwks_uri = variables::get(variables::JWKS_URI).or(oauth.jwks_uri.take());
        oauth.issuer = variables::get(variables::JWT_ISSUER).or(oauth.issuer.take());
        oauth.resource = variables::get(variables::RESOURCE_URI).or(oauth.resource.take());
        if let Some(servers) = list(variables::AUTH_SERVERS) {
            oauth.authorization_servers = servers;
        }
        oauth.scopes.extend(with_roles(variables::SCOPE_MAP));
        oauth.strict = variables::get(variables::STRICT_OAUTH)
            .map_or(oauth.strict, |it| it.eq_ignore_ascii_case("true"));
        ensure!(
            !oauth.strict || oauth.jwks_uri.is_some(),
            "strict OAuth needs `jwks_uri` under [http.oauth], or $MORTISE_JWKS_URI"
        );

        let mut tokens = with_roles(variables::RBAC_TOKENS);
        ensure!(
            !tokens.is_empty() || variables::get(variables::RBAC_TOKENS).is_none(),
            "${} holds no TOKEN:ROLE; the roles are admin, developer, readonly and metrics",
            variables::name(variables::RBAC_TOKENS)
        );
        tokens.extend(
            variables::get(variables::HTTP_AUTH_TOKEN)
                .filter(|_| !oauth.strict)
                .map(|it| (it, Role::Admin)),
        );
        for (token, role) in tokens {
            let name = format!("token-{}", &digest(token.as_bytes())[..12]);
            let token =
                Token { token: Some(Secret(token)), token_env: None, token_file: None, role };
            self.tokens.entry(name).or_insert(token);
        }
        for (key, value) in [
            ("max_sessions", self.max_sessions),
            ("session_idle_seconds", self.session_idle_seconds),
            ("max_requests", self.max_requests),
            ("requests_per_caller", self.requests_per_caller),
            ("body_bytes", self.body_bytes),
        ] {
            ensure!(
                (1..=1 << 28).contains(&value),
                "`{key}` under [http] must be from 1 to {}",
                1 << 28
            );
        }
        Ok(self)
    }

    pub fn idle(&self) -> Duration {
        Duration::from_secs(self.session_idle_seconds.into())
    }
}

impl Token {
    pub fn read(&self) -> Result<String> {
        let token = match (&self.token, &self.token_env, &self.token_file) {
            (Some(Secret(token)), None, None) => token.clone(),
            (None, Some(name), None) => {
                std::env::var(name).ok().with_context(|| format!("${name} is not set"))?
            }
            (None, None, Some(path)) => read_secret(path)?,
            _ => anyhow::bail!("it needs one of `token`, `token_env` and `token_file`"),
        };
        ensure!(!token.trim().is_empty(), "its token is empty");
        Ok(token.trim().to_owned())
    }
}

pub fn read_secret(path: &Path) -> Result<String> {
    let text = file::text(&file::read(path)?)
        .with_context(|| path.display().to_string())?
        .trim()
        .to_owned();
    ensure!(!text.is_empty(), "{} is missing or empty", path.display());
    Ok(text)
}

fn list(variable: Variable) -> Option<Vec<String>> {
    Some(
        variables::get(variable)?
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect(),
    )
}

/// Parses `TEXT:ROLE` pairs. An invalid pair is skipped and never printed, since it may be a token.
fn with_roles(variable: Variable) -> Vec<(String, Role)> {
    let parse = |(pair, number): (String, u32)| {
        let parsed = pair.rsplit_once(':').and_then(|(text, role)| {
            let role = serde_json::from_value(role.trim().into()).ok()?;
            Some((text.trim().to_owned(), role)).filter(|(text, _)| !text.is_empty())
        });
        if parsed.is_none() {
            tracing::warn!(
                "entry {number} of ${} does not end in a role, and is skipped",
                variables::name(variable)
            );
        }
        parsed
    };
    list(variable).into_iter().flatten().zip(1..).filter_map(parse).collect()
}
