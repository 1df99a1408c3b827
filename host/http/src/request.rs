//! A guest's request, once it has been checked.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use bytes::Bytes;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use sha2::{Digest, Sha256};

use super::Sender;
use super::mask::Mask;
use super::network::Target;
use super::replies::CacheKeys;
use super::{Failure, Result};
use mortise_bindings::http::{Header, Options, Request};
use mortise_config::text;

const URL_BYTES: usize = 32 << 10;
const HEADERS: usize = 64;
const HEADER_BYTES: usize = 64 << 10;
pub const BODY_BYTES: usize = 16 << 20;

/// Headers that a guest may not set, since they could reroute a request, change its framing, or
/// defeat the masking of secrets.
pub const RESERVED_HEADERS: [&str; 12] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub struct ValidatedRequest {
    pub target: Target,
    pub method: Method,
    /// The headers that the guest set.
    pub headers: HeaderMap,
    pub credentials: HeaderMap,
    /// Masks the secrets in `credentials`.
    pub mask: Mask,
    pub body: Bytes,
    pub options: Options,
}

impl ValidatedRequest {
    pub fn new(sender: &Sender, request: Request) -> Result<Self> {
        let Request { method, server, url, headers, body, options } = request;
        if url.len() > URL_BYTES || body.len() > BODY_BYTES {
            return Err(Failure::invalid("a URL may have at most 32 KiB, and a body 16 MiB"));
        }
        let method = Method::from_bytes(method.to_ascii_uppercase().as_bytes())
            .ok()
            .filter(|method| ![Method::CONNECT, Method::TRACE].contains(method))
            .ok_or_else(|| {
                Failure::invalid(format_args!(
                    "the method {:?} cannot be sent",
                    text::prefix(&method, 20)
                ))
            })?;
        let headers = header_map(&headers)?;
        let target = sender.network.locate(&sender.permissions.grants, server.as_deref(), &url)?;

        let mut mask = Mask::default();
        let credentials = target.route.credentials.headers(options.credential, &mut mask);
        let credentials = credentials.map_err(|error| target.route.misconfigured(&error))?;
        Ok(Self { target, method, headers, credentials, mask, body: body.into(), options })
    }

    /// Whether the request is idempotent. Asking for a cached response implies that it is.
    pub fn is_idempotent(&self) -> bool {
        self.method.is_idempotent() || self.options.cache_seconds > 0
    }

    /// Returns the request's cache keys, or `None` if it must always reach the server.
    pub fn slot(&self) -> Option<CacheKeys> {
        let Options { timeout_ms, max_bytes, retries, retry_on, cache_seconds, unmetered, .. } =
            &self.options;
        if *cache_seconds == 0 && ![Method::GET, Method::HEAD].contains(&self.method) {
            return None;
        }
        let mut digest = Fingerprint::default();
        let headers: Vec<_> = self.headers.iter().chain(&self.credentials).collect();
        (&self.method, &self.target.url, headers, &self.body, max_bytes).hash(&mut digest);
        let key = digest.0.clone().finalize().into();
        (timeout_ms, retries, retry_on, unmetered).hash(&mut digest);
        let max_age = Duration::from_secs((*cache_seconds).into());
        Some(CacheKeys { key, flight: digest.0.finalize().into(), max_age })
    }

    /// Returns a digest of the credentials, which keeps their cookie jars separate.
    pub fn identity(&self) -> u64 {
        let mut digest = Fingerprint::default();
        self.credentials.iter().for_each(|header| header.hash(&mut digest));
        digest.finish()
    }
}

fn header_map(headers: &[Header]) -> Result<HeaderMap> {
    let bytes: usize = headers.iter().map(|it| it.name.len() + it.value.len()).sum();
    if headers.len() > HEADERS || bytes > HEADER_BYTES {
        return Err(Failure::invalid(format_args!(
            "a request may have at most {HEADERS} headers, of 64 KiB together"
        )));
    }
    let parse = |Header { name, value }: &Header| {
        let refuse =
            |why| Failure::invalid(format_args!("the header {:?} {why}", text::prefix(name, 100)));
        match (name.parse::<HeaderName>(), HeaderValue::from_str(value)) {
            (Ok(name), _) if RESERVED_HEADERS.contains(&name.as_str()) => {
                Err(refuse("is the host's to set"))
            }
            (Ok(name), Ok(value)) => Ok((name, value)),
            _ => Err(refuse("holds a character that a header may not")),
        }
    };
    headers.iter().map(parse).collect()
}

/// A cryptographic hasher, so that a guest cannot make two requests collide.
#[derive(Default)]
struct Fingerprint(Sha256);

impl Hasher for Fingerprint {
    fn write(&mut self, bytes: &[u8]) {
        // Add the length, since not every `Hash` implementation delimits its value.
        self.0.update(bytes.len().to_le_bytes());
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize()[..8].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }
}
