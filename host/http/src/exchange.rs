//! One request from its first attempt to its last redirect.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::Method;
use reqwest::header::{
    ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, COOKIE, HeaderMap, RANGE, USER_AGENT,
};
use tokio::time::Instant;

use super::Sender;
use super::failure::origin;
use super::mask::Mask;
use super::request::ValidatedRequest;
use super::retry::Retry;
use super::{Failure, FailureKind, Result};
use mortise_bindings::http::{Header, Response};

const REDIRECTS: usize = 10;

/// Sends a request, finishing by `deadline`. Secrets are masked in both the response and the error.
pub async fn run(
    sender: &Sender,
    request: ValidatedRequest,
    deadline: Instant,
) -> Result<Response> {
    let mut mask = request.mask.clone();
    let mut outcome = follow(sender, request, deadline).await;
    sender.network.add_secrets_to(&mut mask);
    match &mut outcome {
        Ok(response) => mask_response(response, &mask),
        Err(failure) => _ = mask.apply_to_text(&mut failure.message),
    }
    outcome
}

async fn follow(
    sender: &Sender,
    mut request: ValidatedRequest,
    deadline: Instant,
) -> Result<Response> {
    let start = origin(&request.target.url);
    for _ in 0..=REDIRECTS {
        let response = send_with_retries(sender, &request, deadline).await?;
        let (status @ (301..=303 | 307 | 308), Some(location)) =
            (response.status, response.header("location"))
        else {
            return Ok(response);
        };
        let next =
            sender.network.redirect(&sender.permissions.grants, &request.target, location)?;
        if !Arc::ptr_eq(&next.route, &request.target.route)
            || next.url.origin() != request.target.url.origin()
        {
            // Drop the credentials permanently, even if a later redirect leads back, since another
            // server will have chosen that URL.
            request.credentials.clear();
            let harmless = [ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, RANGE, USER_AGENT];
            let kept = request.headers.iter().filter(|(name, _)| harmless.contains(name));
            request.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        if (status == 303 && request.method != Method::HEAD)
            || (status < 303 && request.method == Method::POST)
        {
            (request.method, request.body) = (Method::GET, Bytes::new());
            request.headers.remove(CONTENT_TYPE);
        }
        request.target = next;
    }
    let message = format_args!("{start} redirected more than {REDIRECTS} times; check its address");
    Err(Failure::new(FailureKind::Redirected, message))
}

/// Requests one URL until it responds, or the retries or the time run out.
async fn send_with_retries(
    sender: &Sender,
    request: &ValidatedRequest,
    deadline: Instant,
) -> Result<Response> {
    let (policy, options) = (&request.target.route.policy, &request.options);
    let retries = policy.retries.min(options.retries.unwrap_or(u8::MAX));
    let retry = Retry {
        is_idempotent: request.is_idempotent(),
        also_on: &options.retry_on,
        first_wait: policy.retry_wait,
    };
    let mut number = 0;
    loop {
        let outcome = attempt(sender, request, deadline).await;
        let result = outcome.as_ref().map(|it| it.status).map_err(|it| it.kind);
        let (name, method, origin) =
            (sender.permissions.name(), &request.method, origin(&request.target.url));
        tracing::debug!("{name}: {method} {origin}: {result:?}");
        match retry.wait_after(number, &outcome, SystemTime::now()) {
            Some(wait) if number < retries && wait < deadline - Instant::now() => {
                tokio::time::sleep(wait).await
            }
            _ => return outcome,
        }
        number += 1;
    }
}

async fn attempt(
    sender: &Sender,
    request: &ValidatedRequest,
    deadline: Instant,
) -> Result<Response> {
    let ValidatedRequest { target, options, .. } = request;
    let route = &target.route;
    let _permit = route.acquire_permit(target, options.unmetered, deadline).await?;
    let asked = options.timeout_ms.map_or(Duration::MAX, |it| Duration::from_millis(it.into()));
    let allowed = route.policy.timeout.min(asked).min(deadline - Instant::now());
    let transfer = tokio::time::timeout(allowed, transfer(sender, request));
    transfer.await.unwrap_or_else(|_| Err(route.timed_out(&target.url, allowed)))
}

async fn transfer(sender: &Sender, request: &ValidatedRequest) -> Result<Response> {
    let ValidatedRequest { target, options, .. } = request;
    let (route, url, identity) = (&target.route, &target.url, request.identity());
    let explain =
        |error: reqwest::Error| target.explain(&sender.permissions.grants, &error.without_url());

    let mut headers = request.headers.clone();
    headers.extend(request.credentials.clone());
    headers.extend(route.cookies.header(url, identity).map(|cookies| (COOKIE, cookies)));
    let client = target.client(&sender.permissions.grants).await?;
    let mut outgoing = client.request(request.method.clone(), url.clone()).headers(headers);
    if !request.body.is_empty() {
        outgoing = outgoing.body(request.body.clone());
    } else if [Method::POST, Method::PUT, Method::PATCH].contains(&request.method) {
        outgoing = outgoing.header("content-length", 0);
    }
    let mut incoming = outgoing.send().await.map_err(explain)?;
    if route.policy.cookies {
        route.cookies.store(url, identity, incoming.headers());
    }

    let remaining_bytes = sender.permissions.limits.memory_bytes as u64 / 2;
    let most =
        route.policy.response_bytes.min(options.max_bytes.unwrap_or(u64::MAX)).min(remaining_bytes);
    let mut body = Vec::new();
    let mut length = incoming.content_length().unwrap_or(0);
    while length <= most
        && let Some(chunk) = incoming.chunk().await.map_err(explain)?
    {
        body.extend_from_slice(&chunk);
        length = body.len() as u64;
    }
    if length > most {
        return Err(route.too_large(url, most));
    }
    let headers = readable(incoming.headers(), route.hides_cookies());
    let status = incoming.status().as_u16();
    let response = Response {
        status,
        url: url.to_string(),
        headers,
        body,
        is_cached: false,
        is_masked: false,
    };
    // gzip has already been decoded. In any other encoding, an echoed secret could not be masked.
    if !response.body.is_empty()
        && response.header("content-encoding").is_some_and(|it| !["", "identity"].contains(&it))
    {
        let message =
            format_args!("{} compressed its reply in a way that was not offered", origin(url));
        return Err(Failure::new(FailureKind::Interrupted, message));
    }
    Ok(response)
}

fn readable(headers: &HeaderMap, hides_cookies: bool) -> Vec<Header> {
    let shown = headers.iter().filter(|(name, _)| !(hides_cookies && *name == "set-cookie"));
    shown
        .map(|(name, value)| Header {
            name: name.to_string(),
            value: String::from_utf8_lossy(value.as_bytes()).into(),
        })
        .collect()
}

fn mask_response(response: &mut Response, mask: &Mask) {
    response.is_masked = mask.apply(&mut response.body);
    let values = response.headers.iter_mut().map(|header| &mut header.value);
    for text in values.chain([&mut response.url]) {
        response.is_masked |= mask.apply_to_text(text);
    }
}
