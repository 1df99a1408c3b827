//! Who a request is from. It is asked anew for every request, and no token goes any further.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use mortise_manifest::Role;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use url::Url;

use super::METADATA;
use super::jwt::{Rejection, Verifier};
use super::responses::Refusal;
use crate::config::team::{Http, OAuth};

/// The names that the older OpenGrok server gave them.
const SCOPES: [(&str, Role); 3] = [
    ("opengrok:read", Role::Readonly),
    ("opengrok:write", Role::Developer),
    ("opengrok:admin", Role::Admin),
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Principal {
    /// None where no token is needed.
    pub subject: Option<String>,
    pub role: Role,
    pub method: &'static str,
}

pub struct Auth {
    /// By SHA-256, so that comparing takes the same time whatever the lengths.
    tokens: Vec<([u8; 32], Principal)>,
    verifier: Option<Verifier>,
    scopes: BTreeMap<String, Role>,
    oauth: OAuth,
}

impl Auth {
    pub fn new(settings: &Http) -> Result<Self> {
        let mut tokens: Vec<([u8; 32], Principal)> = Vec::new();
        for (name, token) in &settings.tokens {
            let digest =
                Sha256::digest(token.read().with_context(|| format!("[http.tokens.{name}]"))?)
                    .into();
            ensure!(
                tokens.iter().all(|(it, _)| *it != digest),
                "the token {name} is the same as another"
            );
            tokens.push((
                digest,
                Principal { subject: Some(name.clone()), role: token.role, method: "token" },
            ));
        }
        let mut scopes: BTreeMap<_, _> =
            SCOPES.map(|(scope, role)| (scope.to_owned(), role)).into();
        scopes.extend(settings.oauth.scopes.clone());
        let verifier = Verifier::new(&settings.oauth).context("[http.oauth]")?;
        Ok(Self { tokens, verifier, scopes, oauth: settings.oauth.clone() })
    }

    pub fn is_required(&self) -> bool {
        !self.tokens.is_empty() || self.verifier.is_some()
    }

    pub async fn identify(&self, headers: &HeaderMap, host: &str) -> Result<Principal, Refusal> {
        if !self.is_required() {
            return Ok(Principal { subject: None, role: Role::Admin, method: "none" });
        }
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
        let digest: [u8; 32] = Sha256::digest(token.trim()).into();
        let matches = self.tokens.iter().filter(|(known, _)| known.ct_eq(&digest).into());
        if let Some((_, principal)) = matches.fold(None, |_, found| Some(found)) {
            return Ok(principal.clone());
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
        // The prefix keeps a subject from passing for the static token of that name.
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

    /// RFC 9728.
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

    /// The operator's own, if one gives that role.
    fn scope_for(&self, role: Role) -> &str {
        let own = self.oauth.scopes.iter().map(|(scope, role)| (scope.as_str(), *role));
        own.chain(SCOPES).find(|(_, it)| *it == role).map_or("", |(scope, _)| scope)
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
