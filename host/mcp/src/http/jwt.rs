//! JWTs, checked against the configured key set and nothing that a token points to.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use parking_lot::RwLock;
use serde_json::Value;
use url::Url;

use mortise_config::team::OAuth;
use mortise_http::download;

const KEYS_REFRESH_AFTER: Duration = Duration::from_secs(600);
/// How long cached keys stay valid while the issuer is unreachable. The limit exists because a key
/// may have been revoked.
const KEYS_EXPIRE_AFTER: Duration = Duration::from_secs(3600);
/// The minimum interval between fetches, however many tokens name an unknown key.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(30);
const FETCH_RETRY_INTERVAL: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const KEY_SET_BYTES: u64 = 1 << 20;
const CLOCK_SKEW_SECONDS: u64 = 5;

pub struct Verifier {
    address: Url,
    audience: String,
    issuers: Vec<String>,
    keys: RwLock<Keys>,
    /// The earliest time for the next fetch. It is locked during a fetch.
    next_fetch: tokio::sync::Mutex<Instant>,
}

#[derive(Default)]
struct Keys {
    all: Vec<Key>,
    fetched: Option<SystemTime>,
}

#[derive(Clone)]
struct Key {
    id: Option<String>,
    /// The algorithm that the key is restricted to, if any.
    algorithm: Option<Algorithm>,
    key: DecodingKey,
}

pub struct Claims {
    pub subject: String,
    pub scopes: Vec<String>,
}

pub enum Rejection {
    Invalid(String),
    NoKeys,
}

impl Verifier {
    pub fn new(oauth: &OAuth) -> Result<Option<Self>> {
        let Some(address) = &oauth.jwks_uri else { return Ok(None) };
        let issuers =
            oauth.issuer.clone().map_or(oauth.authorization_servers.clone(), |it| vec![it]);
        ensure!(!issuers.is_empty(), "`jwks_uri` needs `issuer`, or $MORTISE_JWT_ISSUER");
        let audience = oauth.resource.clone();
        Ok(Some(Self {
            address: download::parse(address).context("`jwks_uri`")?,
            audience: audience.context("`jwks_uri` needs `resource`, or $MORTISE_RESOURCE_URI")?,
            issuers,
            keys: RwLock::default(),
            next_fetch: Instant::now().into(),
        }))
    }

    pub async fn check(&self, token: &str) -> Result<Claims, Rejection> {
        let invalid = |why: &str| Rejection::Invalid(why.to_owned());
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| invalid("it is no signed JWT"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "aud", "iss"]);
        validation.set_audience(&[&self.audience]);
        validation.set_issuer(&self.issuers);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);

        let mut why = "none of the issuer's keys has signed it".to_owned();
        for Key { key, algorithm, .. } in self.keys_named(header.kid.as_deref()).await? {
            if key.family() == header.alg.family() && algorithm.is_none_or(|it| it == header.alg) {
                match jsonwebtoken::decode::<Value>(token, &key, &validation) {
                    Ok(decoded) => {
                        return claims(&decoded.claims).ok_or_else(|| invalid("it has no `sub`"));
                    }
                    Err(error) if *error.kind() == ErrorKind::InvalidSignature => {}
                    Err(error) => why = error.to_string(),
                }
            }
        }
        Err(Rejection::Invalid(why))
    }

    async fn keys_named(&self, id: Option<&str>) -> Result<Vec<Key>, Rejection> {
        let known = || {
            let keys = self.keys.read();
            let named = keys.all.iter().filter(|key| id.is_none() || key.id.as_deref() == id);
            // The wall clock also counts the time for which the machine was suspended.
            let age = keys.fetched?.elapsed().ok().filter(|age| *age < KEYS_EXPIRE_AFTER)?;
            Some((named.cloned().collect::<Vec<_>>(), age < KEYS_REFRESH_AFTER))
        };
        let fetch_guard = match known() {
            Some((keys, true)) if !keys.is_empty() => return Ok(keys),
            // One request refreshes stale keys, while the others keep using them.
            Some((keys, _)) if !keys.is_empty() => self.next_fetch.try_lock().ok(),
            _ => Some(self.next_fetch.lock().await),
        };
        if let Some(mut next_fetch) = fetch_guard.filter(|next| Instant::now() >= **next) {
            // Set first, since the client may hang up during the fetch.
            *next_fetch = Instant::now()
                + if known().is_some() { MIN_FETCH_INTERVAL } else { FETCH_RETRY_INTERVAL };
            match self.fetch().await {
                Ok(all) => {
                    *self.keys.write() = Keys { all, fetched: Some(SystemTime::now()) };
                    *next_fetch = Instant::now() + MIN_FETCH_INTERVAL;
                }
                Err(error) => {
                    *next_fetch = (*next_fetch).max(Instant::now() + FETCH_RETRY_INTERVAL);
                    tracing::warn!("cannot fetch the keys at {}: {error:#}", self.address);
                }
            }
        }
        known().map(|(keys, _)| keys).ok_or(Rejection::NoKeys)
    }

    /// Fetches the key set, skipping symmetric keys and keys of unknown types.
    async fn fetch(&self) -> Result<Vec<Key>> {
        let fetched =
            tokio::time::timeout(FETCH_TIMEOUT, download::small(&self.address, KEY_SET_BYTES));
        let set: Value = serde_json::from_slice(&fetched.await.context("it took over 5 s")??)?;
        let keys = set["keys"].as_array().context("it is no key set")?.iter();
        let read = |written: &Value| {
            let jwk: Jwk = serde_json::from_value(written.clone()).ok()?;
            let key = DecodingKey::from_jwk(&jwk)
                .ok()
                .filter(|it| it.family() != AlgorithmFamily::Hmac)?;
            let algorithm = written["alg"].as_str().map(str::parse).transpose().ok()?;
            Some(Key { id: jwk.common.key_id, algorithm, key })
        };
        Ok(keys.filter(|key| key["use"] != "enc").filter_map(read).collect())
    }
}

fn claims(claims: &Value) -> Option<Claims> {
    let subject = ["sub", "client_id", "azp"]
        .iter()
        .find_map(|key| claims[key].as_str().filter(|it| !it.is_empty()))?;
    let written = [&claims["scope"], &claims["scp"]].into_iter();
    let texts =
        written.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let scopes = texts.filter_map(Value::as_str).flat_map(str::split_whitespace).map(str::to_owned);
    Some(Claims { subject: subject.to_owned(), scopes: scopes.collect() })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use base64::Engine;
    use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
    use ring::signature::{Ed25519KeyPair, KeyPair};
    use serde_json::json;

    use super::{
        Instant, KEYS_EXPIRE_AFTER, KEYS_REFRESH_AFTER, OAuth, Rejection, SystemTime, Verifier,
    };

    /// A set of one key, and a token that it has signed.
    fn issue(seed: u8) -> (String, String) {
        let pair = Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap();
        let (id, public) = (seed.to_string(), BASE64.encode(pair.public_key()));
        let set = json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": id, "x": public}]});
        let claims = json!({"iss": "id", "aud": "mcp", "sub": "ada", "exp": u32::MAX});
        let parts = [json!({"alg": "EdDSA", "kid": id}), claims];
        let message = parts.map(|part| BASE64.encode(part.to_string())).join(".");
        (set.to_string(), format!("{message}.{}", BASE64.encode(pair.sign(message.as_bytes()))))
    }

    #[tokio::test]
    async fn keys_are_rotated_after_the_pause_and_expire_while_the_issuer_is_down() {
        let ((old_set, old), (new_set, new)) = (issue(1), issue(2));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let oauth = OAuth {
            jwks_uri: Some(format!("http://{}/keys", listener.local_addr().unwrap())),
            issuer: Some("id".to_owned()),
            resource: Some("mcp".to_owned()),
            ..OAuth::default()
        };
        std::thread::spawn(move || {
            for set in [old_set, new_set] {
                let (mut stream, mut head) =
                    (BufReader::new(listener.accept().unwrap().0), String::new());
                while stream.read_line(&mut head).unwrap() > 2 {}
                let reply = format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{set}");
                stream.get_mut().write_all(reply.as_bytes()).unwrap();
            }
        });
        let verifier = Verifier::new(&oauth).unwrap().unwrap();
        assert!(verifier.check(&old).await.is_ok());
        assert!(verifier.check(&new).await.is_err());

        *verifier.next_fetch.lock().await = Instant::now();
        assert!(verifier.check(&new).await.is_ok());
        assert!(verifier.check(&old).await.is_err());

        // The issuer has stopped listening.
        for (age, has_keys) in [(KEYS_REFRESH_AFTER, true), (KEYS_EXPIRE_AFTER, false)] {
            verifier.keys.write().fetched = Some(SystemTime::now() - age);
            *verifier.next_fetch.lock().await = Instant::now();
            assert_eq!(!matches!(verifier.check(&new).await, Err(Rejection::NoKeys)), has_keys);
        }
    }
}
