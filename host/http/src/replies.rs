//! Caches one route's responses, and merges identical requests in flight. A route belongs to one
//! plugin, so plugins never see each other's responses.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, WeakShared};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Result;
use mortise_bindings::http::Response;

/// A digest of a request and its credentials.
pub type Key = [u8; 32];

type Exchange = BoxFuture<'static, Result<Arc<Response>>>;

/// The keys under which a shareable request is cached and deduplicated.
pub struct CacheKeys {
    pub key: Key,
    /// The key for requests in flight. It also covers the timeout and retry options.
    pub flight: Key,
    pub max_age: Duration,
}

pub struct Replies {
    /// Weak references, so that a request is cancelled once no call waits for it.
    in_flight: Mutex<HashMap<Key, WeakShared<Exchange>>>,
    cache: Mutex<Cache>,
}

struct Cache {
    entries: LruCache<Key, (Arc<Response>, Instant)>,
    bytes: usize,
    most_entries: usize,
    most_bytes: usize,
}

impl Replies {
    pub fn new(most_entries: usize, most_bytes: usize) -> Self {
        let cache = Cache { entries: LruCache::unbounded(), bytes: 0, most_entries, most_bytes };
        Self { in_flight: Mutex::default(), cache: Mutex::new(cache) }
    }

    /// Returns a cached or in-flight response if there is one, and otherwise runs `exchange`.
    pub async fn get(&self, slot: Option<CacheKeys>, exchange: Exchange) -> Result<Response> {
        let Some(CacheKeys { key, flight, max_age }) = slot else {
            return exchange.await.map(Arc::unwrap_or_clone);
        };
        if let Some((response, kept_at)) = self.cache.lock().entries.get(&key)
            && kept_at.elapsed() < max_age
        {
            return Ok(Response { is_cached: true, ..Response::clone(response) });
        }
        let response = self.join(flight, exchange).await?;
        let is_worth_keeping = !max_age.is_zero() && (200..300).contains(&response.status);
        self.cache.lock().replace(key, is_worth_keeping.then_some(&response));
        Ok(Arc::unwrap_or_clone(response))
    }

    fn join(
        &self,
        key: Key,
        exchange: Exchange,
    ) -> impl Future<Output = Result<Arc<Response>>> + use<> {
        let mut in_flight = self.in_flight.lock();
        in_flight.retain(|_, flight| flight.upgrade().is_some_and(|it| it.peek().is_none()));
        in_flight.get(&key).and_then(WeakShared::upgrade).unwrap_or_else(|| {
            let flight = exchange.shared();
            in_flight.extend(flight.downgrade().map(|weak| (key, weak)));
            flight
        })
    }
}

impl Cache {
    /// Evicts the old response for `key`, even if the new one is not cached.
    fn replace(&mut self, key: Key, response: Option<&Arc<Response>>) {
        self.bytes -= self.entries.pop(&key).map_or(0, |(old, _)| size(&old));
        let Some(response) = response.filter(|it| size(it) <= self.most_bytes) else { return };
        self.bytes += size(response);
        self.entries.put(key, (response.clone(), Instant::now()));
        while (self.entries.len() > self.most_entries || self.bytes > self.most_bytes)
            && let Some((_, (oldest, _))) = self.entries.pop_lru()
        {
            self.bytes -= size(&oldest);
        }
    }
}

pub fn size(response: &Response) -> usize {
    let headers = response.headers.iter().map(|header| header.name.len() + header.value.len());
    response.url.len() + headers.sum::<usize>() + response.body.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Requests a response of `bytes` bytes, keyed by that size, and returns whether it was cached.
    async fn is_cached(replies: &Replies, bytes: u8, seconds: u64) -> bool {
        let slot = CacheKeys {
            key: [bytes; 32],
            flight: [bytes; 32],
            max_age: Duration::from_secs(seconds),
        };
        let (url, headers, body) = (String::new(), Vec::new(), vec![0; bytes.into()]);
        let response =
            Response { status: 200, url, headers, body, is_cached: false, is_masked: false };
        replies.get(Some(slot), async { Ok(Arc::new(response)) }.boxed()).await.unwrap().is_cached
    }

    #[tokio::test(start_paused = true)]
    async fn a_reply_serves_for_as_long_as_the_request_allows() {
        let replies = Replies::new(10, 100);
        assert!(!is_cached(&replies, 1, 60).await);
        tokio::time::advance(Duration::from_secs(59)).await;
        assert!(is_cached(&replies, 1, 60).await);
        assert!(!is_cached(&replies, 1, 30).await);
        assert!(!is_cached(&replies, 1, 0).await);
        assert!(!is_cached(&replies, 1, 60).await);
    }

    #[tokio::test]
    async fn the_least_recently_used_makes_room() {
        for replies in [Replies::new(2, 200), Replies::new(10, 100)] {
            let mut hits = Vec::new();
            for bytes in [40, 41, 40, 42, 201, 40, 41] {
                hits.push(is_cached(&replies, bytes, 60).await);
            }
            assert_eq!(hits, [false, false, true, false, false, true, false]);
        }
    }
}
