//! Minisign signatures. One covers a whole component, and so its manifest too.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minisign::{KeyPair, PublicKey, SecretKey, SignatureBox};

use crate::file;

pub const EXTENSION: &str = ".minisig";
const DIGEST_MARK: &str = " sha256:";

/// Lets a script use a key that has a password.
const PASSWORD_VARIABLE: &str = "MORTISE_KEY_PASSWORD";

pub fn path_beside(component: &Path) -> PathBuf {
    let mut path = component.as_os_str().to_owned();
    path.push(EXTENSION);
    path.into()
}

pub fn read_beside(component: &Path) -> Result<Option<String>> {
    let bytes = file::read(&path_beside(component))?;
    Ok((!bytes.is_empty()).then(|| normalize(&bytes)))
}

/// Normalizes a signature or key whose line endings an editor or git may have changed.
pub fn normalize(bytes: &[u8]) -> String {
    mortise_text::decode(bytes).trim().lines().flat_map(|line| [line, "\n"]).collect()
}

/// The key in a `.pub` file or its last line, in the form that a lock file holds.
pub fn public_key(text: &str) -> Result<String> {
    let key = PublicKey::from_base64(text.trim().lines().last().unwrap_or_default().trim());
    let key = key.ok().context("this is no minisign public key, which is 56 characters from RW")?;
    Ok(key.to_base64())
}

/// Returns the key in `keys` whose ID the signature carries, without verifying it.
pub fn matching_key<'a>(signature: &str, keys: &'a [String]) -> Result<Option<&'a String>> {
    let signature = parse(signature)?;
    let is_its = |key: &&String| {
        PublicKey::from_base64(key).is_ok_and(|key| key.keynum() == signature.keynum())
    };
    Ok(keys.iter().find(is_its))
}

/// Returns the one of `keys` that has signed `bytes`.
pub fn verify(bytes: &[u8], signature: Option<&str>, keys: &[String]) -> Result<String> {
    let wanted = if keys.is_empty() {
        "no one key is among all the signers that are required".to_owned()
    } else {
        format!("it must be signed by {}", keys.join(" or "))
    };
    let Some(signature) = signature else { bail!("it is not signed, and {wanted}") };
    let Some(key) = matching_key(signature, keys)? else {
        bail!("it is signed by another key, with the id {}, and {wanted}", key_id(signature)?);
    };
    let public = PublicKey::from_base64(key).map_err(|error| anyhow!("{error}"))?;
    minisign::verify(&public, &parse(signature)?, Cursor::new(bytes), true, false, false)
        .ok()
        .context("its signature does not match its bytes: they changed after it was signed")?;
    Ok(key.clone())
}

/// Returns the signature's key ID, formatted as minisign prints it.
pub fn key_id(signature: &str) -> Result<String> {
    Ok(parse(signature)?.keynum().iter().rev().map(|byte| format!("{byte:02X}")).collect())
}

/// Returns the digest that `plugin sign` recorded in a signature. `plugin push` uses it to detect a
/// stale signature.
pub fn signed_digest(signature: &str) -> Result<Option<String>> {
    let comment = parse(signature)?.trusted_comment()?;
    Ok(comment.rsplit_once(DIGEST_MARK).map(|(_, digest)| digest.to_owned()))
}

fn parse(signature: &str) -> Result<SignatureBox> {
    SignatureBox::from_string(&normalize(signature.as_bytes()))
        .map_err(|error| anyhow!("its signature is not in minisign's format: {error}"))
}

/// Returns the signature and the public key.
pub fn sign(bytes: &[u8], key_file: &Path, comment: &str) -> Result<(String, String)> {
    let comment = format!("{comment}{DIGEST_MARK}{}", super::digest(bytes));
    let signed = secret_key(key_file).and_then(|secret| {
        let public = PublicKey::from_secret_key(&secret)?;
        let signature = minisign::sign(Some(&public), &secret, bytes, Some(&comment), None)?;
        Ok((signature.into_string(), public.to_base64()))
    });
    signed.with_context(|| format!("cannot sign with {}", key_file.display()))
}

fn secret_key(path: &Path) -> Result<SecretKey> {
    ensure!(path.exists(), "there is no such key; `mortise plugin keygen` makes one");
    let text = normalize(&file::read(path)?);
    let bytes = text.lines().nth(1).and_then(|line| STANDARD.decode(line).ok());
    let key = bytes.and_then(|bytes| SecretKey::from_bytes(&bytes).ok());
    let key = key.context("this is no minisign secret key")?;
    if key.is_encrypted() { Ok(SecretKey::from_box(text.into(), password()?)?) } else { Ok(key) }
}

/// Returns the text of the secret key's file, and of the public key's.
pub fn generate(has_password: bool) -> Result<(String, String)> {
    let KeyPair { pk, sk } = if has_password {
        KeyPair::generate_encrypted_keypair(password()?)?
    } else {
        KeyPair::generate_unencrypted_keypair()?
    };
    Ok((sk.to_box(None)?.into_string(), pk.to_box()?.into_string()))
}

/// Returns the key's password, or `None` to let minisign prompt for it.
fn password() -> Result<Option<String>> {
    use std::io::IsTerminal;
    let given = std::env::var(PASSWORD_VARIABLE).ok().filter(|it| !it.is_empty());
    ensure!(
        given.is_some() || std::io::stdin().is_terminal(),
        "there is no terminal to ask for the key's password; set {PASSWORD_VARIABLE}"
    );
    Ok(given)
}
