//! Rejects requests from web pages that the operator has not allowed. It checks `Origin`, and also
//! `Host` to prevent DNS rebinding.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use http::StatusCode;
use http::header::{self, HeaderMap, HeaderValue};
use http::uri::Authority;
use url::{Origin, Url};

use super::responses;
use super::responses::{Refusal, Response};
use mortise_config::team::Http;
use mortise_http::download::is_loopback;

pub struct OriginCheck {
    /// Each `NAME` or `NAME:PORT`.
    hosts: Vec<String>,
    origins: Vec<Origin>,
    admits_loopback_pages: bool,
}

impl OriginCheck {
    pub fn new(settings: &Http, needs_token: bool) -> Result<Self> {
        for host in &settings.allowed_hosts {
            ensure!(
                !host.contains('/'),
                "the allowed host {host:?} must be like mcp.example or mcp.example:8443"
            );
        }
        let origins = settings.allowed_origins.iter().map(|text| {
            let origin = Url::parse(text).ok().map(|url| url.origin()).filter(Origin::is_tuple);
            origin.with_context(|| {
                format!("the allowed origin {text:?} must be like https://app.example")
            })
        });
        let public = settings
            .oauth
            .resource
            .as_ref()
            .and_then(|it| Some(Url::parse(it).ok()?.host_str()?.to_owned()));
        Ok(Self {
            hosts: settings.allowed_hosts.iter().cloned().chain(public).collect(),
            origins: origins.collect::<Result<_>>()?,
            admits_loopback_pages: !needs_token,
        })
    }

    /// Returns the request's host.
    pub fn check(&self, headers: &HeaderMap, local: SocketAddr) -> Result<String, Refusal> {
        let forbid = |message: String| Err(Refusal::new(StatusCode::FORBIDDEN, message));
        if headers.contains_key(header::ORIGIN) && self.allowed_origin(headers).is_none() {
            return forbid("this Origin is not in `allowed_origins` under [http]".to_owned());
        }
        let host =
            only(headers, header::HOST).and_then(|it| it.to_str().ok()?.parse::<Authority>().ok());
        match host.filter(|host| !host.as_str().contains('@')) {
            Some(host) if self.is_own(&host, local) => Ok(host.to_string()),
            _ => forbid("this Host is not in `allowed_hosts` under [http]".to_owned()),
        }
    }

    pub fn allowed_origin(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let value = only(headers, header::ORIGIN)?;
        let url = Url::parse(value.to_str().ok()?).ok()?;
        (self.origins.contains(&url.origin()) || (self.admits_loopback_pages && is_loopback(&url)))
            .then(|| value.clone())
    }

    fn is_own(&self, host: &Authority, local: SocketAddr) -> bool {
        let is_listed = |it: &String| {
            [host.host(), host.as_str()].iter().any(|name| it.eq_ignore_ascii_case(name))
        };
        self.hosts.iter().any(is_listed)
            || host.host().trim_matches(['[', ']']).parse() == Ok(local.ip().to_canonical())
            || Url::parse(&format!("http://{host}")).is_ok_and(|url| is_loopback(&url))
    }
}

fn only(headers: &HeaderMap, name: header::HeaderName) -> Option<&HeaderValue> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())
}

pub fn preflight(request: &HeaderMap) -> Response {
    let mut response = responses::text(StatusCode::NO_CONTENT, "text/plain", String::new());
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    // The names of `Mcp-Param-*` depend on the tool.
    let asked = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    headers.extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
    response
}

pub fn add_headers(headers: &mut HeaderMap, allowed_origin: Option<HeaderValue>) {
    for (name, value) in [
        ("cache-control", "no-store"),
        ("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
        ("referrer-policy", "no-referrer"),
        ("vary", "Origin"),
        ("x-accel-buffering", "no"),
        ("x-content-type-options", "nosniff"),
        ("x-frame-options", "DENY"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    if let Some(origin) = allowed_origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        let exposed = HeaderValue::from_static("Mcp-Session-Id, Retry-After, WWW-Authenticate");
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    }
}
