//! Caches rendered replies until the first HTTP response behind them expires.
//!
//! The host already caches the responses. This cache saves parsing and rendering them again.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use mortise_sdk::http::{Request, Response};
use mortise_sdk::{Content, Reply, Result};

const MAX_REPLIES: usize = 200;
const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_URLS: usize = 2000;

#[derive(Default)]
struct ReplyCache {
    /// Each cached reply, with its expiry and the servers that it came from.
    replies: HashMap<String, (Reply, Instant, HashSet<String>)>,
    /// When each URL of each server was last fetched over the network.
    fetched: HashMap<(String, String), Instant>,
    /// The servers for which the host has returned a cached response, which shows that caching is
    /// on.
    caching: HashSet<String>,
    /// The servers that the current call has sent requests to.
    asked: HashSet<String>,
}

thread_local! {
    static CACHE: RefCell<ReplyCache> = RefCell::default();
    /// When the current call's reply goes stale.
    static EXPIRY: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn get_or_make(key: String, make: impl FnOnce() -> Result<Reply>) -> Result<Reply> {
    let known = CACHE.with_borrow_mut(|cache| {
        cache.asked.clear();
        let (reply, expiry, servers) = cache.replies.get(&key)?;
        (Instant::now() < *expiry && servers.is_subset(&cache.caching)).then(|| reply.clone())
    });
    if let Some(reply) = known {
        return Ok(reply);
    }
    EXPIRY.set(None);
    let reply = make()?;
    let texts =
        reply.view.iter().map(|item| if let Content::Text(text) = item { text.len() } else { 0 });
    let bytes = key.len() + texts.sum::<usize>() + reply.value.as_ref().map_or(0, String::len);
    if let Some(expiry) =
        EXPIRY.get().filter(|expiry| bytes <= MAX_REPLY_BYTES && Instant::now() < *expiry)
    {
        CACHE.with_borrow_mut(|cache| {
            if cache.replies.len() >= MAX_REPLIES {
                cache.replies.clear();
            }
            cache.replies.insert(key, (reply.clone(), expiry, std::mem::take(&mut cache.asked)));
        });
    }
    Ok(reply)
}

/// Makes the current reply expire no later than `expiry`.
pub fn expire_by(expiry: Instant) {
    EXPIRY.set(Some(EXPIRY.get().map_or(expiry, |known| known.min(expiry))));
}

/// Keeps the current reply out of the cache.
pub fn mark_uncacheable() {
    expire_by(Instant::now());
}

/// Records that the current reply depends on this response, and must expire with it.
pub fn depend_on(request: &Request, response: Option<&Response>) {
    let is_an_answer = |it: &&Response| it.status < 429 && request.options.cache_seconds > 0;
    let Some(response) = response.filter(is_an_answer) else { return mark_uncacheable() };
    let server = request.server.clone().unwrap_or_default();
    let fetched = CACHE.with_borrow_mut(|cache| {
        cache.asked.insert(server.clone());
        let key = (server, request.url.clone());
        if response.is_cached {
            cache.caching.insert(key.0.clone());
            return cache.fetched.get(&key).copied();
        }
        if cache.fetched.len() >= MAX_URLS {
            cache.fetched.clear();
        }
        Some(*cache.fetched.entry(key).insert_entry(Instant::now()).get())
    });
    let lifetime = Duration::from_secs(request.options.cache_seconds.into());
    expire_by(fetched.map_or_else(Instant::now, |at| at + lifetime));
}
