//! Authenticates every HTTP request. Tokens are never passed on.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use mortise_manifest::Role;
use serde_json::{Value, json};
use url::Url;

use super::METADATA;
use super::jwt::{Rejection, Verifier};
use super::responses::Refusal;
use super::tokens;
use super::tokens::Tokens;
use mortise_config::team::{Http, OAuth};
use mortise_config::{Config, variables};

const SCOPES: [(&str, Role); 3] = [
    ("mortise:read", Role::Readonly),
    ("mortise:write", Role::Developer),
    ("mortise:admin", Role::Admin),
];
/// It is not advertised, since a client would ask for it along with the others.
const METRICS_SCOPE: (&str, Role) = ("mortise:metrics", Role::Metrics);
/// The legacy scope names from `opengrok-mcp`.
const OPENGROK_SCOPES: [(&str, Role); 3] = [
    ("opengrok:read", Role::Readonly),
    ("opengrok:write", Role::Developer),
    ("opengrok:admin", Role::Admin),
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Principal {
    /// The token's subject, or `None` if no token is required.
    pub subject: Option<String>,
    pub role: Role,
    pub method: &'static str,
}

pub struct Auth {
    /// The static tokens, or `None` under `--no-auth`.
    tokens: Option<Tokens>,
    verifier: Option<Verifier>,
    scopes: BTreeMap<String, Role>,
    oauth: OAuth,
}

impl Auth {
    pub fn new(
        config: &Config,
        settings: &Http,
        address: SocketAddr,
        is_open: bool,
    ) -> Result<Self> {
        let verifier = Verifier::new(&settings.oauth).context("[http.oauth]")?;
        let is_set_up = !settings.tokens.is_empty() || verifier.is_some();
        let is_loopback = address.ip().is_loopback();
        ensure!(is_loopback || !is_open, "--no-auth is for loopback only, and {address} is not");
        ensure!(
            is_set_up || is_loopback,
            "anyone could reach {address}; add [http.tokens.NAME] or [http.oauth] to mortise.toml, \
             or listen on 127.0.0.1"
        );
        ensure!(
            !is_set_up || !is_open,
            "--no-auth would ignore the tokens or OAuth that are set up"
        );
        let owner_file =
            (!is_set_up && !is_open).then(|| tokens::owner_file(config)).transpose()?;
        let tokens =
            (!is_open).then(|| Tokens::new(config, owner_file, is_loopback)).transpose()?;
        let mut scopes: BTreeMap<_, _> = SCOPES
            .iter()
            .chain(&OPENGROK_SCOPES)
            .chain([&METRICS_SCOPE])
            .map(|(scope, role)| ((*scope).to_owned(), *role))
            .collect();
        scopes.extend(settings.oauth.scopes.clone());
        Ok(Self { tokens, verifier, scopes, oauth: settings.oauth.clone() })
    }

    pub fn is_required(&self) -> bool {
        self.tokens.is_some()
    }

    /// Whether the principal authenticated with a static token that has since been removed.
    pub fn is_revoked(&self, principal: &Principal) -> bool {
        principal.method == "token"
            && self.tokens.as_ref().is_some_and(|it| !it.has_holder(principal))
    }

    pub async fn identify(&self, headers: &HeaderMap, host: &str) -> Result<Principal, Refusal> {
        let Some(tokens) = &self.tokens else {
            return Ok(Principal { subject: None, role: Role::Admin, method: "none" });
        };
        let refuse = |error, message: &str| {
            self.challenge(
                Refusal::new(StatusCode::UNAUTHORIZED, message),
                error,
                Role::Developer,
                host,
            )
        };
        let given = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        let Some((_, token)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(refuse(None, "send a token in the header Authorization: Bearer TOKEN"));
        };
        if let Some(principal) = tokens.holder(token.trim()) {
            return Ok(principal);
        }
        let invalid = |why: &str| refuse(Some("invalid_token"), why);
        let verifier = self.verifier.as_ref().ok_or_else(|| invalid("this token is not known"))?;
        let claims = verifier.check(token.trim()).await.map_err(|rejection| match rejection {
            Rejection::Invalid(why) => invalid(&format!("this token is not accepted: {why}")),
            Rejection::NoKeys => Refusal::busy(
                StatusCode::SERVICE_UNAVAILABLE,
                "the issuer's keys cannot be fetched",
            ),
        })?;
        let role = claims.scopes.iter().filter_map(|scope| self.scopes.get(scope).copied()).max();
        // The prefix stops a JWT subject from impersonating a static token with the same name.
        let subject = Some(format!("jwt:{}", claims.subject));
        Ok(Principal { subject, role: role.unwrap_or(Role::Readonly), method: "jwt" })
    }

    pub fn insufficient(&self, needed: Role, host: &str, message: String) -> Refusal {
        self.challenge(
            Refusal::new(StatusCode::FORBIDDEN, message),
            Some("insufficient_scope"),
            needed,
            host,
        )
    }

    /// Returns the protected resource metadata of RFC 9728.
    pub fn metadata(&self, host: &str) -> Value {
        let OAuth { issuer, authorization_servers: listed, .. } = &self.oauth;
        let servers: Vec<_> =
            listed.iter().chain(issuer.iter().filter(|_| listed.is_empty())).collect();
        json!({
            "resource": self.resource(host),
            "authorization_servers": servers,
            "bearer_methods_supported": ["header"],
            "scopes_supported": SCOPES.map(|(_, role)| self.scope_for(role)),
        })
    }

    fn resource(&self, host: &str) -> String {
        self.oauth.resource.clone().unwrap_or_else(|| format!("http://{host}/mcp"))
    }

    /// Returns the scope that grants `role`, preferring one that the operator has configured.
    fn scope_for(&self, role: Role) -> &str {
        let own = self.oauth.scopes.iter().map(|(scope, role)| (scope.as_str(), *role));
        // An issuer that was set up for `opengrok-mcp` knows only its scopes.
        let is_older = variables::name(variables::JWKS_URI) != variables::JWKS_URI[0];
        own.chain(if is_older { OPENGROK_SCOPES } else { SCOPES })
            .chain([METRICS_SCOPE])
            .find(|(_, it)| *it == role)
            .map_or("", |(scope, _)| scope)
    }

    fn challenge(&self, refusal: Refusal, error: Option<&str>, role: Role, host: &str) -> Refusal {
        let origin = Url::parse(&self.resource(host))
            .ok()
            .map(|url| url.origin())
            .filter(|it| it.is_tuple());
        let origin = origin.map_or_else(|| format!("http://{host}"), |it| it.ascii_serialization());
        let error = error.map(|error| format!("error=\"{error}\", ")).unwrap_or_default();
        let scope = self.scope_for(role);
        let challenge = format!(
            "Bearer {error}resource_metadata=\"{origin}{METADATA}/mcp\", scope=\"{scope}\""
        );
        refusal.with_header(WWW_AUTHENTICATE, challenge)
    }
}
