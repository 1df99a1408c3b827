//! Encrypts a transcript into `requestState`, so that only this host can read it, and only for the
//! same request.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};

use mortise_gateway::Transcript;

/// How long a person has to answer.
const LIFETIME: Duration = Duration::from_secs(3600);

/// Encrypts and authenticates request state. By default its key is random, and lasts as long as the
/// process.
#[derive(Default)]
pub struct Seal(OnceLock<Option<LessSafeKey>>);

impl Seal {
    /// Derives the key from a secret, so that replicas can decrypt each other's state.
    pub fn with_secret(secret: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(
            secret.len() >= 32,
            "`state_key_file` must hold at least 32 random characters"
        );
        let key = UnboundKey::new(&CHACHA20_POLY1305, digest(&SHA256, secret.as_bytes()).as_ref());
        Ok(Self(key.ok().map(LessSafeKey::new).into()))
    }

    /// Encrypts a transcript, binding it to `request`, which identifies the caller, the tool and
    /// the arguments.
    pub fn close(&self, transcript: &Transcript, request: &str, now: SystemTime) -> Option<String> {
        let json = serde_json::to_vec(&(now + LIFETIME, transcript)).ok()?;
        let mut sealed = zstd::encode_all(&json[..], 1).ok()?;
        let nonce: [u8; NONCE_LEN] = generate(&SystemRandom::new()).ok()?.expose();
        let once = Nonce::assume_unique_for_key(nonce);
        self.key()?.seal_in_place_append_tag(once, Aad::from(request), &mut sealed).ok()?;
        Some(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()))
    }

    pub fn open(&self, state: &str, request: &str, now: SystemTime) -> Option<Transcript> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(state).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let once = Nonce::assume_unique_for_key(*nonce);
        let packed = self.key()?.open_in_place(once, Aad::from(request), sealed).ok()?;
        let json = zstd::decode_all(&*packed).ok()?;
        let (expiry, transcript): (SystemTime, Transcript) = serde_json::from_slice(&json).ok()?;
        (now <= expiry).then_some(transcript)
    }

    fn key(&self) -> Option<&LessSafeKey> {
        let make = || {
            let secret: [u8; 32] = generate(&SystemRandom::new()).ok()?.expose();
            Some(LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &secret).ok()?))
        };
        self.0.get_or_init(make).as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_opens_only_here_for_its_request_and_in_time() {
        let (seal, now) = (Seal::default(), SystemTime::now());
        let mut transcript = Transcript::default();
        transcript.answers.insert("name".to_owned(), "Ada".into());
        let state = seal.close(&transcript, "a", now).unwrap();
        assert_eq!(seal.open(&state, "a", now + LIFETIME).unwrap().answers["name"], "Ada");
        assert!(seal.open(&state, "b", now).is_none());
        assert!(seal.open(&state, "a", now + 2 * LIFETIME).is_none());
        assert!(seal.open(&state[4..], "a", now).is_none());
        assert!(Seal::default().open(&state, "a", now).is_none());
    }
}
