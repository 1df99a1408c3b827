//! A server's secrets, and the headers that carry them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use super::keychain_secret::KeychainSecret;
use super::mask::Mask;
use mortise_bindings::http::Credential;
use mortise_config::{Connection, KeychainEntry, Secret};

/// The size limit for a credential file. It is large enough for a certificate bundle.
const FILE_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Credentials {
    username: Option<String>,
    /// Set only if there is a user name.
    password: Option<Source>,
    token: Option<Source>,
    /// Carries the bare token, in place of `Authorization: Bearer`.
    pub token_header: Option<HeaderName>,
}

enum Source {
    Value(Secret),
    /// A file that is read for each request, so that it can be replaced while mortise runs.
    File(PathBuf),
    Keychain(KeychainSecret),
}

impl Credentials {
    pub fn resolve(written: &Connection) -> Result<Self> {
        let password = Source::choose(
            &written.password,
            &written.password_env,
            &written.password_file,
            &written.password_keychain,
        )?;
        let token_header = written.token_header.as_deref().map(str::parse).transpose();
        Ok(Self {
            username: written.username.clone(),
            password: password.filter(|_| written.username.is_some()),
            token: Source::choose(
                &written.token,
                &written.token_env,
                &written.token_file,
                &written.token_keychain,
            )?,
            token_header: token_header
                .ok()
                .context("`token_header` is not the name of a header")?,
        })
    }

    /// Fetches the secrets from the keychain in advance, so that later steps do not block on it.
    pub async fn unlock(&self) {
        for source in self.password.iter().chain(&self.token) {
            if let Source::Keychain(stored) = source {
                stored.fetch().await;
            }
        }
    }

    pub fn username(&self) -> Option<&str> {
        self.username.as_deref()
    }

    /// Describes the sources of the password and the token, each with its read error, if any.
    pub fn sources(&self) -> [Option<(String, Option<String>)>; 2] {
        [self.password().map(|(_, it)| it), self.token.as_ref()].map(|source| {
            let location = match source? {
                Source::Value(_) => "a variable or mortise.toml".to_owned(),
                Source::File(path) => path.display().to_string(),
                Source::Keychain(stored) => stored.entry.to_string(),
            };
            Some((location, source?.read().err().map(|error| format!("{error:#}"))))
        })
    }

    fn password(&self) -> Option<(&str, &Source)> {
        let is_configured =
            |it: &&Source| !matches!(it, Source::Keychain(stored) if !stored.is_configured());
        self.username().zip(self.password.as_ref().filter(is_configured))
    }

    pub fn has_password(&self) -> bool {
        self.password().is_some()
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// Builds the authentication headers, and adds each secret in them to `mask`.
    pub fn headers(&self, choice: Credential, mask: &mut Mask) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        if let Some(token) = &self.token
            && matches!(choice, Credential::Preferred | Credential::Token)
        {
            let token = token.read()?;
            let bearer = format!("Bearer {token}");
            mask.add(&token);
            mask.add(&bearer);
            match &self.token_header {
                Some(name) => headers.insert(name, sensitive(&token)?),
                None => headers.insert(AUTHORIZATION, sensitive(&bearer)?),
            };
        }
        if let Some((username, password)) = self.password()
            && matches!(choice, Credential::Preferred | Credential::Password)
            && !headers.contains_key(AUTHORIZATION)
        {
            let password = password.read()?;
            mask.add_login(username, &password);
            let encoded = STANDARD.encode(format!("{username}:{password}"));
            headers.insert(AUTHORIZATION, sensitive(&format!("Basic {encoded}"))?);
        }
        Ok(headers)
    }

    /// Adds all secrets to `mask`, since a response may echo one from an earlier request.
    pub fn add_to(&self, mask: &mut Mask) {
        for choice in [Credential::Password, Credential::Token] {
            let _ = self.headers(choice, mask);
        }
    }
}

impl Source {
    fn choose(
        value: &Option<Secret>,
        variable: &Option<String>,
        file: &Option<PathBuf>,
        keychain: &Option<KeychainEntry>,
    ) -> Result<Option<Self>> {
        let from_variable = variable.as_ref().and_then(|name| std::env::var(name).ok()).map(Secret);
        let value = value.iter().chain(&from_variable).find(|secret| !secret.0.is_empty());
        let keychain = keychain.clone().filter(|entry| !entry.is_assumed || variable.is_none());
        Ok(match (value, file, keychain, variable) {
            (Some(value), ..) => Some(Self::Value(value.clone())),
            (None, Some(file), ..) => Some(Self::File(file.clone())),
            (None, None, Some(entry), _) => Some(Self::Keychain(KeychainSecret::new(entry))),
            (None, None, None, Some(name)) => bail!("${name} is not set"),
            (None, None, None, None) => None,
        })
    }

    fn read(&self) -> Result<String> {
        match self {
            Self::Value(secret) => Ok(secret.0.clone()),
            Self::Keychain(stored) => stored.read(),
            Self::File(path) => {
                let bytes = read_file(path)?;
                let text = mortise_config::file::text(&bytes);
                let text = text.with_context(|| path.display().to_string())?;
                let secret = text.trim();
                ensure!(!secret.is_empty(), "{} is empty", path.display());
                Ok(secret.to_owned())
            }
        }
    }
}

/// A small file that the operator named. A pipe is refused, since reading it could wait for ever.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(path).with_context(cannot_read)?;
    ensure!(
        metadata.is_file() && metadata.len() <= FILE_BYTES,
        "{} is not a file of at most 4 MiB",
        path.display()
    );
    fs::read(path).with_context(cannot_read)
}

fn sensitive(text: &str) -> Result<HeaderValue> {
    let value = HeaderValue::from_str(text).ok();
    let mut value = value.context("the token holds a line break or a control character")?;
    value.set_sensitive(true);
    Ok(value)
}
