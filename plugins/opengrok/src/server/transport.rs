//! Requests, and what it means when something other than OpenGrok answers them.

use std::borrow::Cow;
use std::cell::Cell;

use mortise_sdk::http::{Credential, Failure, FailureKind, Request, Response};
use mortise_sdk::{Error, Result};
use serde::de::DeserializeOwned;

use super::Server;
use crate::executor;

/// How old a reply may be that only shows which parts of a server can be reached.
const PROBE_SECONDS: u32 = 60;

#[derive(Clone, Copy, Default)]
pub struct Ask {
    /// How old a cached reply may be.
    pub seconds: u32,
    pub timeout_ms: Option<u32>,
    pub retries: Option<u8>,
    /// Elsewhere OpenGrok says "there is none" with a 500.
    pub is_500_passing: bool,
}

impl Ask {
    pub fn cached(seconds: u32) -> Self {
        Self { seconds, ..Self::default() }
    }
}

thread_local!(static IS_FANNING_OUT: Cell<bool> = const { Cell::new(false) });

/// While it lives, requests skip the rate limit, get 8 s each and are not retried.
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
    /// Any status is a response.
    pub async fn send(&self, url: &str, ask: Ask) -> Result<Response, Failure> {
        let mut request = Request::new("GET", url).to(&self.about.name);
        let options = &mut request.options;
        (options.cache_seconds, options.timeout_ms, options.retries) =
            (ask.seconds, ask.timeout_ms, ask.retries);
        options.retry_on.extend(ask.is_500_passing.then_some(500));
        if IS_FANNING_OUT.get() {
            (options.unmetered, options.timeout_ms, options.retries) = (true, Some(8000), Some(0));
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

    /// As [`Self::send`], but what only a proxy would say is an error.
    pub async fn get(&self, url: &str, ask: Ask) -> Result<Response> {
        self.accept(self.send(url, ask).await)
    }

    fn accept(&self, outcome: Result<Response, Failure>) -> Result<Response> {
        let response = outcome.map_err(|failure| self.explain(failure))?;
        if is_challenge(&response) || matches!(response.status, 407 | 429 | 502..=504) {
            return Err(self.unexpected(&response));
        }
        Ok(response)
    }

    /// A URL below `api/v1/`. None if `endpoint` is closed to us, which is asked only once.
    pub async fn api(
        &self,
        endpoint: &'static str,
        url: &str,
        ask: Ask,
    ) -> Result<Option<Response>> {
        if self.closed.borrow().contains(&endpoint) {
            return Ok(None);
        }
        let outcome = self.send(&format!("api/v1/{url}"), ask).await;
        if self.is_intercepted(&outcome).await {
            // If the pages are out of reach too, this gives the cause.
            self.page(&self.get("", Ask::cached(PROBE_SECONDS)).await?)?;
            self.close(endpoint);
            return Ok(None);
        }
        let response = self.accept(outcome)?;
        if matches!(response.status, 401 | 403) {
            self.close(endpoint);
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
            // OpenGrok says this of a missing file too, but never of this endpoint.
            404 => {
                let probe = self.send("api/v1/suggest/config", Ask::cached(PROBE_SECONDS)).await;
                probe.is_ok_and(|probe| probe.status == 404)
            }
            status => matches!(status, 300..=399 | 405 | 410 | 451 | 501),
        }
    }

    pub(super) fn close(&self, endpoint: &'static str) {
        self.closed.borrow_mut().push(endpoint);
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
            self.setter("BASE_URL", "url"),
            self.sign_on_advice()
        )
        .into()
    }

    /// Why this response is not the one that was asked for.
    pub fn unexpected(&self, response: &Response) -> Error {
        let (url, status) = (&self.about.url, response.status);
        let (username, password) =
            (self.setter("USERNAME", "username"), self.setter("PASSWORD", "password"));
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
        let (url, setter) = (&self.about.url, self.setter("BASE_URL", "url"));
        match url.matches('/').count() {
            3 => format!("its address may lack the context path: try {url}source/ in {setter}"),
            _ => format!("check {setter}, which must end in the context path, usually /source/"),
        }
    }

    fn sign_on_advice(&self) -> String {
        format!(
            "mortise cannot sign in there: ask the operator for an address that takes a password or a token ({})",
            self.setter("TOKEN", "token")
        )
    }
}

/// OpenGrok itself refuses without a challenge.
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

/// OpenGrok sends half of an emoji, which no Rust string can hold.
fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match unit(at) {
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => at += 6,
            Some(0xd800..=0xdfff) => mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}

#[test]
fn only_half_an_emoji_is_replaced() {
    let json = br#""\uD83D \uD83D\uDED2 \\uD83D \uDED2""#;
    let text: String = serde_json::from_slice(&without_lone_surrogates(json)).unwrap();
    assert_eq!(text, "\u{fffd} \u{1f6d2} \\uD83D \u{fffd}");
}
