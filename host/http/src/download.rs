//! The host's own downloads, such as a component or an issuer's keys.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, StatusCode};
use url::{Host, Url};

use super::tls_roots;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
pub const READ_TIMEOUT: Duration = Duration::from_secs(60);
pub const USER_AGENT: &str = concat!("mortise/", env!("CARGO_PKG_VERSION"));

const REDIRECTS: usize = 10;

/// Whether `url` is on this machine, the only case in which plain HTTP is allowed.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn parse(text: &str) -> Result<Url> {
    let url = Url::parse(text).map_err(|error| anyhow!("the address is malformed: {error}"))?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "an address is written to mortise.lock, so it may hold no user name or password"
    );
    ensure!(url.scheme() == "https" || is_loopback(&url), "http:// is not safe; use https://");
    Ok(url)
}

pub fn client(url: &Url) -> Result<Client> {
    let may_be_plain = url.scheme() == "http";
    let redirects = Policy::custom(move |attempt| {
        let next = attempt.url();
        if next.scheme() != "https" && !(may_be_plain && is_loopback(next)) {
            attempt.error("it redirects to an address without TLS")
        } else if attempt.previous().len() > REDIRECTS {
            attempt.error("it redirects more than 10 times")
        } else {
            attempt.follow()
        }
    });
    // Bypass proxies for loopback: a proxy would see plain text, and would reach its own loopback.
    let builder = if is_loopback(url) { Client::builder().no_proxy() } else { Client::builder() };
    Ok(builder
        .user_agent(USER_AGENT)
        .redirect(redirects)
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .tls_certs_merge(tls_roots().filter_map(|root| Certificate::from_der(root).ok()))
        .build()?)
}

/// A document of at most `most` bytes.
pub async fn small(url: &Url, most: u64) -> Result<Vec<u8>> {
    let check = |size| {
        ensure!(size <= most, "it is larger than {most} bytes");
        Ok(())
    };
    get(&client(url)?, url.clone(), check)
        .await?
        .map_err(|status| anyhow!("the server answered {status}"))
}

/// The body, or the status if it is no success. `check` is given the size so far.
pub async fn get(
    client: &Client,
    url: Url,
    check: impl Fn(u64) -> Result<()>,
) -> Result<Result<Vec<u8>, StatusCode>> {
    let mut response = client.get(url).send().await.map_err(reqwest::Error::without_url)?;
    if !response.status().is_success() {
        return Ok(Err(response.status()));
    }
    check(response.content_length().unwrap_or(0))?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        check((bytes.len() + chunk.len()) as u64)?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(Ok(bytes))
}
