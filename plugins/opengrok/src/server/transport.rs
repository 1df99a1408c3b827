//! Sends requests, and explains responses that come from a proxy or a login page instead of
//! OpenGrok.

use std::borrow::Cow;
use std::cell::Cell;

use mortise_sdk::http::{Credential, Failure, FailureKind, Request, Response};
use mortise_sdk::{Error, Result};
use serde::de::DeserializeOwned;

use super::Server;
use crate::executor;

/// How long to cache a request that only probes whether part of a server is reachable.
const PROBE_SECONDS: u32 = 60;

#[derive(Clone, Copy, Default)]
pub struct RequestOptions {
    /// The maximum age of a cached response.
    pub cache_seconds: u32,
    pub timeout_ms: Option<u32>,
    pub retries: Option<u8>,
    /// Whether a 500 is transient. On most endpoints OpenGrok uses it to mean "not found".
    pub retry_on_500: bool,
}

impl RequestOptions {
    pub fn cached(cache_seconds: u32) -> Self {
        Self { cache_seconds, ..Self::default() }
    }
}

thread_local!(static IS_FANNING_OUT: Cell<bool> = const { Cell::new(false) });

/// A guard for calls that make many requests. While it exists, requests skip the rate limit, time
/// out after 8 s and are not retried.
pub struct FanOut(());

impl FanOut {
    pub fn begin() -> Self {
        IS_FANNING_OUT.set(true);
        Self(())
    }
}

impl Drop for FanOut {
    fn drop(&mut self) {
        IS_FANNING_OUT.set(false);
    }
}

impl Server {
    /// Sends a GET request. Any HTTP status counts as success.
    pub async fn send(&self, url: &str, options: RequestOptions) -> Result<Response, Failure> {
        let mut request = Request::new("GET", url).to(&self.about.name);
        let sent = &mut request.options;
        (sent.cache_seconds, sent.timeout_ms, sent.retries) =
            (options.cache_seconds, options.timeout_ms, options.retries);
        sent.retry_on.extend(options.retry_on_500.then_some(500));
        if IS_FANNING_OUT.get() {
            (sent.unmetered, sent.timeout_ms, sent.retries) = (true, Some(8000), Some(0));
        }
        if !self.wants_password.get() {
            let response = executor::send(request.clone()).await?;
            if !(self.about.has_token && self.about.has_password && is_challenge(&response)) {
                return Ok(response);
            }
            self.wants_password.set(true);
        }
        request.options.credential = Credential::Password;
        executor::send(request).await
    }

    /// Like [`Self::send`], but fails on the statuses that come from a proxy, such as 407 and 502.
    pub async fn get(&self, url: &str, options: RequestOptions) -> Result<Response> {
        self.accept(self.send(url, options).await)
    }

    fn accept(&self, outcome: Result<Response, Failure>) -> Result<Response> {
        let response = outcome.map_err(|failure| self.explain(failure))?;
        if is_challenge(&response) || matches!(response.status, 407 | 429 | 502..=504) {
            return Err(self.unexpected(&response));
        }
        Ok(response)
    }

    /// Gets a URL below `api/v1/`. Returns `None` if access to `endpoint` is denied, and remembers
    /// that.
    pub async fn api(
        &self,
        endpoint: &'static str,
        url: &str,
        options: RequestOptions,
    ) -> Result<Option<Response>> {
        if self.closed_endpoints.borrow().contains(&endpoint) {
            return Ok(None);
        }
        let outcome = self.send(&format!("api/v1/{url}"), options).await;
        if self.is_intercepted(&outcome).await {
            // If the web pages are unreachable too, this fails with the cause.
            self.page(&self.get("", RequestOptions::cached(PROBE_SECONDS)).await?)?;
            self.close_endpoint(endpoint);
            return Ok(None);
        }
        let response = self.accept(outcome)?;
        if matches!(response.status, 401 | 403) {
            self.close_endpoint(endpoint);
            return Ok(None);
        }
        Ok(Some(response))
    }

    /// Whether something in front of OpenGrok answered a request to its API.
    async fn is_intercepted(&self, outcome: &Result<Response, Failure>) -> bool {
        let response = match outcome {
            Ok(response) => response,
            Err(failure) => return failure.kind == FailureKind::Redirected,
        };
        match response.status {
            200 => is_html(response),
            401 => is_challenge(response),
            // A 404 may just mean a missing file, so probe an endpoint that always exists.
            404 => {
                let probe =
                    self.send("api/v1/suggest/config", RequestOptions::cached(PROBE_SECONDS)).await;
                probe.is_ok_and(|probe| probe.status == 404)
            }
            status => matches!(status, 300..=399 | 405 | 410 | 451 | 501),
        }
    }

    pub(super) fn close_endpoint(&self, endpoint: &'static str) {
        self.closed_endpoints.borrow_mut().push(endpoint);
    }

    pub fn json<T: DeserializeOwned>(&self, response: &Response) -> Result<T> {
        if response.status != 200 || is_html(response) {
            return Err(self.unexpected(response));
        }
        serde_json::from_slice(&without_lone_surrogates(&response.body)).map_err(|error| {
            let (url, place) = (&self.about.url, error.column());
            match error.is_eof() {
                true => format!("the reply of {url} was cut off after {place} bytes; try again, and check any proxy in front of it"),
                false => format!("the reply of {url} is not what OpenGrok's API sends; {}", self.check_address()),
            }
            .into()
        })
    }

    pub fn explain(&self, failure: Failure) -> Error {
        if failure.kind != FailureKind::Redirected {
            return failure.into();
        }
        let cause = failure.message.lines().next().unwrap_or_default();
        format!(
            "{cause}\nIf OpenGrok has moved there, change {}. If that is a sign-on page, {}",
            self.setting_name("BASE_URL", "url"),
            self.sign_on_advice()
        )
        .into()
    }

    /// Explains an unexpected response, with advice on how to fix it.
    pub fn unexpected(&self, response: &Response) -> Error {
        let (url, status) = (&self.about.url, response.status);
        let (username, password) =
            (self.setting_name("USERNAME", "username"), self.setting_name("PASSWORD", "password"));
        let message = match status {
            401 if self.about.has_password => {
                format!(
                    "{url} refused the user name or password (HTTP 401); check {username} and {password}"
                )
            }
            401 => format!(
                "{url} wants a user name and password (HTTP 401); set {username} and {password}"
            ),
            403 => format!(
                "{url} does not let this user see that (HTTP 403); ask its operator for access"
            ),
            404 => format!("there is no OpenGrok at {url} (HTTP 404); {}", self.check_address()),
            407 => {
                format!("the proxy for {url} wants credentials (HTTP 407); put them in its address")
            }
            429 => format!(
                "{url} is refusing so many requests (HTTP 429); wait, or lower $OPENGROK_RATELIMIT_RPM"
            ),
            200 if looks_like_login(response) => {
                format!("{url} answered with a login page; {}", self.sign_on_advice())
            }
            200 => format!(
                "{url} answered with a page that is not OpenGrok's, such as a login page; {}",
                self.check_address()
            ),
            _ => {
                format!("{url} answered with HTTP {status}; try again later, or tell its operator")
            }
        };
        message.into()
    }

    fn check_address(&self) -> String {
        let (url, setting_name) = (&self.about.url, self.setting_name("BASE_URL", "url"));
        match url.matches('/').count() {
            3 => {
                format!("its address may lack the context path: try {url}source/ in {setting_name}")
            }
            _ => format!(
                "check {setting_name}, which must end in the context path, usually /source/"
            ),
        }
    }

    fn sign_on_advice(&self) -> String {
        format!(
            "mortise cannot sign in there: ask the operator for an address that takes a password or a token ({})",
            self.setting_name("TOKEN", "token")
        )
    }
}

/// Whether a proxy is asking for credentials. OpenGrok's own 401 has no `WWW-Authenticate` header.
fn is_challenge(response: &Response) -> bool {
    response.status == 401 && response.header("www-authenticate").is_some()
}

pub fn is_html(response: &Response) -> bool {
    response.header("content-type").is_some_and(|it| it.contains("html"))
}

fn looks_like_login(response: &Response) -> bool {
    let page = String::from_utf8_lossy(&response.body).to_lowercase().replace(['"', '\''], "");
    ["type=password", "samlrequest", "sign in", "log in"].iter().any(|sign| page.contains(sign))
}

/// Replaces unpaired UTF-16 surrogates in JSON escapes. OpenGrok sends them for emoji, and serde
/// rejects them.
fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut repaired, mut at) = (Cow::Borrowed(json), 0);
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match unit(at) {
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => at += 6,
            Some(0xd800..=0xdfff) => repaired.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    repaired
}

#[test]
fn only_half_an_emoji_is_replaced() {
    let json = br#""\uD83D \uD83D\uDED2 \\uD83D \uDED2""#;
    let text: String = serde_json::from_slice(&without_lone_surrogates(json)).unwrap();
    assert_eq!(text, "\u{fffd} \u{1f6d2} \\uD83D \u{fffd}");
}
