//! Puts a password or a token in the keychain, or else in a file that only its owner can read.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use mortise_config::packages::digest;
use mortise_config::{Home, KeychainEntry, Secret, home, private};

const SERVICE: &str = "mortise";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Store {
    /// The system's keychain
    Keychain,
    /// A file that only you can read
    File,
}

#[derive(Clone)]
pub struct NewSecret {
    pub plugin: String,
    /// `password` or `token`.
    pub key: String,
    pub value: Secret,
}

/// The server key and value that refer to a stored secret.
pub struct SecretReference {
    pub key: String,
    pub value: Value,
    pub report: String,
}

impl NewSecret {
    /// Stores the secret under a name that includes its address, so that it cannot overwrite
    /// another server's.
    pub async fn keep(
        &self,
        url: Option<&str>,
        username: Option<&str>,
        store: Option<Store>,
        home: &Home,
    ) -> Result<SecretReference> {
        let Self { plugin, key, value: Secret(secret) } = self;
        let owner = username.filter(|_| key == "password").map(|name| format!(" of {name}"));
        let account = format!("{key}{} for {}", owner.unwrap_or_default(), url.unwrap_or(plugin));

        let mut excuse = String::new();
        if store != Some(Store::File) {
            let entry = KeychainEntry { service: SERVICE.to_owned(), account, is_assumed: false };
            match entry.write(secret).await {
                Ok(()) => {
                    return Ok(SecretReference {
                        key: format!("{key}_keychain"),
                        value: json!({"service": entry.service, "account": entry.account}),
                        report: format!("The {key} of {plugin} is in the keychain."),
                    });
                }
                Err(error) if store.is_some() => return Err(error.context("nothing was changed")),
                Err(error) => excuse = format!(" ({error:#})"),
            }
        }
        ensure!(
            secret.trim() == secret,
            "nothing was changed: a file cannot hold a {key} with a space at either end{excuse}"
        );
        let directory = home.data.join("secrets");
        let mark = digest(format!("{url:?} {username:?}").as_bytes());
        let path = directory.join(format!("{plugin}-{}.{key}", &mark[..8]));
        private::create_directory(&directory)
            .with_context(|| format!("cannot make {}", directory.display()))?;
        home::replace_private(&path, secret.as_bytes())?;
        let path = path.to_str().context("the data directory's name is not UTF-8")?;
        Ok(SecretReference {
            key: format!("{key}_file"),
            value: path.into(),
            report: format!("The {key} of {plugin} is in {path}, which only you can read{excuse}."),
        })
    }
}

/// Whether a key of `mortise.toml` says where a secret is.
pub fn is_reference(key: &str) -> bool {
    ["password_file", "password_keychain", "token_file", "token_keychain"]
        .iter()
        .any(|it| key.ends_with(it))
}

/// Removes a secret that set-up stored, unless `settings` still refer to it.
pub async fn remove_unless_used(reference: &Value, settings: &Value, home: &Home) -> Result<()> {
    fn holds(value: &Value, wanted: &Value) -> bool {
        value == wanted
            || value.as_object().is_some_and(|it| it.values().any(|it| holds(it, wanted)))
    }
    match reference.as_str().map(Path::new) {
        _ if holds(settings, reference) => Ok(()),
        Some(file) if file.parent() == Some(&home.data.join("secrets")) && file.exists() => {
            std::fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))
        }
        None if reference["service"] == SERVICE => {
            serde_json::from_value::<KeychainEntry>(reference.clone())?.remove().await
        }
        _ => Ok(()),
    }
}
