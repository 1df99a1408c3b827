//! Tokens from an issuer, whose key set is a mock's.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use crate::support::mock::{Mock, reply};
use crate::support::web::WebServer;
use crate::support::{Sandbox, assert_contains};

const RESOURCE: &str = "https://mcp.example/mcp";

struct Issuer(EcdsaKeyPair);

impl Issuer {
    fn new() -> Self {
        let (algorithm, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
        let secret = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        Self(EcdsaKeyPair::from_pkcs8(algorithm, secret.as_ref(), &random).unwrap())
    }

    fn jwk(&self) -> Value {
        let (x, y) = self.0.public_key().as_ref()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "kid": "one", "x": BASE64.encode(x), "y": BASE64.encode(y)})
    }

    fn sign(&self, header: Value, changes: Value) -> String {
        token(header, changes, |message| {
            self.0.sign(&SystemRandom::new(), message).unwrap().as_ref().to_vec()
        })
    }

    fn token(&self, changes: Value) -> String {
        self.sign(json!({"alg": "ES256", "kid": "one"}), changes)
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// A claim that `changes` sets to null is left out.
fn token(header: Value, changes: Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let mut claims =
        json!({"iss": "https://id.example", "aud": RESOURCE, "sub": "ada", "exp": now() + 3600});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let message = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{message}.{}", BASE64.encode(sign(message.as_bytes())))
}

fn serve(sandbox: &Sandbox, keys: Value) -> (WebServer, Mock) {
    let keys = Mock::start(move |_, out| reply(out, 200, &[], json!({"keys": keys}).to_string()));
    let server = WebServer::start(sandbox.command(&["serve", "--http", "0"]).envs([
        ("OPENGROK_JWKS_URI", &*keys.url("/keys")),
        ("OPENGROK_JWT_ISSUER", "https://id.example"),
        ("OPENGROK_RESOURCE_URI", RESOURCE),
        ("OPENGROK_SCOPE_MAP", "team:ops:admin"),
        ("OPENGROK_STRICT_OAUTH", "true"),
        ("OPENGROK_HTTP_AUTH_TOKEN", "static"),
    ]));
    (server, keys)
}

#[test]
fn only_a_whole_and_current_token_by_the_issuers_key_is_accepted() {
    let (sandbox, issuer, stranger) = (Sandbox::new(), Issuer::new(), Issuer::new());
    let shared = json!({"kty": "oct", "kid": "shared", "k": BASE64.encode([7; 32])});
    let (server, keys) = serve(&sandbox, json!([{"kty": "new"}, shared, issuer.jwk()]));
    let status = |token: &str| server.client(token).request("tools/list", json!({})).status;
    assert_eq!(status(&issuer.token(json!({}))), 200);
    assert_eq!(status(&issuer.token(json!({"aud": ["other", RESOURCE], "nbf": now()}))), 200);

    let hmac = |kid: &str, key: &[u8]| {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key);
        token(json!({"alg": "HS256", "kid": kid}), json!({}), |it| {
            ring::hmac::sign(&key, it).as_ref().to_vec()
        })
    };
    let elsewhere = Mock::start(|_, out| reply(out, 404, &[], ""));
    for token in [
        "static".to_owned(),
        token(json!({"alg": "none", "kid": "one"}), json!({}), |_| Vec::new()),
        hmac("one", issuer.0.public_key().as_ref()),
        hmac("shared", &[7; 32]),
        stranger.token(json!({})),
        stranger.sign(
            json!({"alg": "ES256", "jwk": stranger.jwk(), "jku": elsewhere.url("/")}),
            json!({}),
        ),
        stranger.sign(json!({"alg": "ES256", "kid": "two"}), json!({})),
        stranger.sign(json!({"alg": "ES256", "kid": "three"}), json!({})),
        issuer.token(json!({"aud": "other"})),
        issuer.token(json!({"aud": null})),
        issuer.token(json!({"iss": "other"})),
        issuer.token(json!({"iss": null})),
        issuer.token(json!({"exp": now() - 30})),
        issuer.token(json!({"exp": null})),
        issuer.token(json!({"nbf": now() + 3000})),
        issuer.token(json!({"sub": null})),
    ] {
        assert_eq!(status(&token), 401, "{token}");
    }
    assert!(keys.connections() <= 2 && elsewhere.connections() == 0);
}

#[test]
fn the_old_and_the_new_key_both_serve_during_a_rotation() {
    let (sandbox, old, new) = (Sandbox::new(), Issuer::new(), Issuer::new());
    let mut jwk = new.jwk();
    jwk["kid"] = json!("two");
    let (server, _keys) = serve(&sandbox, json!([old.jwk(), jwk]));
    let rotated = new.sign(json!({"alg": "ES256", "kid": "two"}), json!({}));
    for token in [old.token(json!({})), rotated] {
        assert_eq!(server.client(&token).request("tools/list", json!({})).status, 200);
    }
}

#[test]
fn an_rsa_key_serves_too() {
    let sandbox = Sandbox::new();
    let made = std::process::Command::new("openssl")
        .args([
            "genpkey",
            "-algorithm",
            "RSA",
            "-pkeyopt",
            "rsa_keygen_bits:2048",
            "-outform",
            "DER",
        ])
        .output();
    let der = made.unwrap().stdout;
    let pair = ring::rsa::KeyPair::from_der(&der)
        .or_else(|_| ring::rsa::KeyPair::from_pkcs8(&der))
        .unwrap();
    let public = ring::rsa::PublicKeyComponents::<Vec<u8>>::from(pair.public());
    let jwk = json!({"kty": "RSA", "alg": "RS256", "n": BASE64.encode(public.n), "e": BASE64.encode(public.e)});
    let (server, _keys) = serve(&sandbox, json!([jwk]));
    let status = |name: &str, padding: &'static dyn ring::signature::RsaEncoding| {
        let token = token(json!({"alg": name}), json!({}), |message| {
            let mut signed = vec![0; 256];
            pair.sign(padding, &SystemRandom::new(), message, &mut signed).unwrap();
            signed
        });
        server.client(&token).request("tools/list", json!({})).status
    };
    assert_eq!(status("RS256", &ring::signature::RSA_PKCS1_SHA256), 200);
    assert_eq!(status("RS256", &ring::signature::RSA_PKCS1_SHA512), 401);
    assert_eq!(status("PS256", &ring::signature::RSA_PSS_SHA256), 401);
}

#[test]
fn scopes_give_the_role_and_the_metadata_needs_no_token() {
    let (sandbox, issuer) = (Sandbox::with_probe(""), Issuer::new());
    let (server, _keys) = serve(&sandbox, json!([issuer.jwk()]));
    for (claims, statuses) in [
        (json!({"scope": "email"}), [403, 403]),
        (json!({"scope": "opengrok:read opengrok:write"}), [200, 403]),
        (json!({"scp": ["team:ops"]}), [200, 200]),
    ] {
        let mut client = server.client(&issuer.token(claims));
        assert_eq!(
            [client.call("probe", json!({})).status, client.get("/metrics").status],
            statuses
        );
    }
    assert_contains(
        server
            .client(&issuer.token(json!({})))
            .call("probe", json!({}))
            .header("www-authenticate")
            .unwrap(),
        r#"error="insufficient_scope", resource_metadata="https://mcp.example/.well-known/oauth-protected-resource/mcp", scope="opengrok:write""#,
    );

    let session = server.client(&issuer.token(json!({"scope": "team:ops"}))).in_session();
    let mut demoted = session.with("authorization", &format!("Bearer {}", issuer.token(json!({}))));
    assert_eq!(demoted.call("probe", json!({})).status, 404);
    for suffix in ["", "/mcp"] {
        let metadata =
            server.client("").get(&format!("/.well-known/oauth-protected-resource{suffix}")).json();
        assert_eq!(
            (&metadata["resource"], &metadata["authorization_servers"][0]),
            (&json!(RESOURCE), &json!("https://id.example"))
        );
    }
}
