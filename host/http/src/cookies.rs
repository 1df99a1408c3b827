//! Cookies that the host keeps for a route. Each session has a jar of its own.

use cookie_store::CookieStore;
use lru::LruCache;
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderValue, SET_COOKIE};
use url::{Origin, Url};

const JARS: usize = 64;
const COOKIES: usize = 64;
const COOKIE_BYTES: usize = 4096;

/// Identifies a cookie jar by origin and a digest of the credentials sent there.
type JarKey = (Origin, u64);

pub struct Jars(Mutex<LruCache<JarKey, CookieStore>>);

impl Jars {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::unbounded()))
    }

    /// Returns the value of the `Cookie` header for a request.
    pub fn header(&self, url: &Url, identity: u64) -> Option<HeaderValue> {
        let mut jars = self.0.lock();
        let cookies = jars.get(&(url.origin(), identity))?.get_request_values(url);
        let pairs: Vec<_> = cookies.map(|(name, value)| format!("{name}={value}")).collect();
        HeaderValue::from_str(&pairs.join("; ")).ok().filter(|value| !value.is_empty())
    }

    pub fn store(&self, url: &Url, identity: u64, headers: &HeaderMap) {
        let mut jars = self.0.lock();
        let lines = headers.get_all(SET_COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        for line in lines.filter(|line| line.len() <= COOKIE_BYTES) {
            let jar = jars.get_or_insert_mut((url.origin(), identity), CookieStore::new);
            if jar.iter_any().count() >= COOKIES {
                jar.clear();
            }
            // As in a browser, a cookie that is malformed or meant for another host is dropped.
            let _ = jar.parse(line, url);
        }
        if jars.len() > JARS {
            jars.pop_lru();
        }
    }
}
