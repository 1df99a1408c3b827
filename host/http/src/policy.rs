//! The connection settings of one route, resolved into values that cannot be invalid.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use url::Url;

use mortise_config::Connection;

pub struct Policy {
    pub ca_file: Option<PathBuf>,
    pub verify: bool,
    pub proxy: Option<Url>,
    pub no_proxy: String,
    pub public_only: bool,
    pub cookies: bool,
    pub timeout: Duration,
    pub response_bytes: u64,
    pub retries: u8,
    pub retry_wait: Duration,
    pub requests_per_minute: Option<u32>,
    pub allow_unmetered: bool,
    pub cache_entries: usize,
    pub cache_bytes: usize,
}

impl Policy {
    pub fn resolve(written: &Connection) -> Result<Self> {
        let retries = written.retries.unwrap_or(3);
        ensure!(retries <= 10, "`retries` must be from 0 to 10");
        ensure!(written.requests_per_minute != Some(0), "`requests_per_minute` must be at least 1");
        let has_cache = written.cache != Some(false);
        Ok(Self {
            ca_file: written.ca_file.clone(),
            verify: written.verify.unwrap_or(true),
            proxy: written
                .proxy
                .as_ref()
                .filter(|it| !it.0.is_empty())
                .map(|it| proxy(&it.0))
                .transpose()?,
            no_proxy: written.no_proxy.clone().unwrap_or_default(),
            public_only: written.public_only.unwrap_or(false),
            cookies: written.cookies.unwrap_or(false),
            timeout: seconds("timeout_seconds", written.timeout_seconds.unwrap_or(30.0))?,
            response_bytes: written.response_bytes.unwrap_or(16 << 20),
            retries,
            retry_wait: seconds("retry_wait_seconds", written.retry_wait_seconds.unwrap_or(1.0))?,
            requests_per_minute: written
                .requests_per_minute
                .filter(|_| written.rate_limit != Some(false)),
            allow_unmetered: written.allow_unmetered.unwrap_or(false),
            cache_entries: if has_cache { written.cache_entries.unwrap_or(500) } else { 0 },
            cache_bytes: written.cache_bytes.unwrap_or(50 << 20),
        })
    }
}

fn seconds(key: &str, seconds: f64) -> Result<Duration> {
    ensure!((0.001..=86_400.0).contains(&seconds), "`{key}` must be from 0.001 to 86400");
    Ok(Duration::from_secs_f64(seconds))
}

/// Parses a proxy URL. As in curl, the scheme defaults to HTTP.
fn proxy(text: &str) -> Result<Url> {
    let url =
        Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") });
    url.ok()
        .filter(|url| {
            url.has_host() && ["http", "https", "socks5", "socks5h"].contains(&url.scheme())
        })
        .context("`proxy` must be an http, https, socks5 or socks5h address")
}
