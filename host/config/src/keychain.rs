//! The system's keychain: Keychain on macOS, Credential Manager on Windows, and elsewhere the
//! Secret Service on the session bus.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

/// Long enough for a person to unlock the keychain.
const TIMEOUT: Duration = Duration::from_secs(30);

/// An entry of the system's keychain.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeychainEntry {
    pub service: String,
    pub account: String,
    /// The entry is a default that no setting names, so its absence is not an error.
    #[serde(skip)]
    pub is_assumed: bool,
}

impl fmt::Display for KeychainEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the keychain's entry {:?} of {}", self.account, self.service)
    }
}

impl KeychainEntry {
    pub async fn read(&self) -> Result<String> {
        let found = with_timeout(system::read(self)).await.context("cannot read the keychain")?;
        found.filter(|it| !it.is_empty()).with_context(|| format!("{self} is missing"))
    }

    pub async fn write(&self, secret: &str) -> Result<()> {
        with_timeout(system::write(self, secret)).await.context("cannot write to the keychain")?;
        ensure!(self.read().await? == secret, "the keychain did not keep what it was given");
        Ok(())
    }

    pub async fn remove(&self) -> Result<()> {
        with_timeout(system::remove(self)).await.with_context(|| format!("cannot remove {self}"))
    }
}

async fn with_timeout<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let done = tokio::time::timeout(TIMEOUT, work).await;
    done.ok().context("it did not answer in 30 s; unlock it")?
}

#[cfg(any(target_os = "macos", windows))]
mod system {
    use anyhow::Result;
    use tokio::task::spawn_blocking;

    use super::KeychainEntry;

    pub async fn read(entry: &KeychainEntry) -> Result<Option<String>> {
        let entry = keyring::Entry::new(&entry.service, &entry.account)?;
        match spawn_blocking(move || entry.get_password()).await? {
            Err(keyring::Error::NoEntry) => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    pub async fn write(entry: &KeychainEntry, secret: &str) -> Result<()> {
        let (entry, secret) =
            (keyring::Entry::new(&entry.service, &entry.account)?, secret.to_owned());
        Ok(spawn_blocking(move || entry.set_password(&secret)).await??)
    }

    pub async fn remove(entry: &KeychainEntry) -> Result<()> {
        let entry = keyring::Entry::new(&entry.service, &entry.account)?;
        match spawn_blocking(move || entry.delete_credential()).await? {
            Err(keyring::Error::NoEntry) => Ok(()),
            removed => Ok(removed?),
        }
    }
}

#[cfg(not(any(target_os = "macos", windows)))]
mod system {
    use anyhow::{Context, Result, ensure};
    use secret_service::{EncryptionType, SecretService};

    use super::KeychainEntry;

    const LOCKED: &str = "it is locked";

    pub async fn read(entry: &KeychainEntry) -> Result<Option<String>> {
        let service = connect().await?;
        // Libraries differ in what they call the account.
        for attribute in ["username", "account"] {
            let attributes = [("service", &*entry.service), (attribute, &*entry.account)];
            let found = service.search_items(attributes.into()).await?;
            if let Some(item) = found.unlocked.first().or(found.locked.first()) {
                item.unlock().await.context(LOCKED)?;
                let secret = String::from_utf8(item.get_secret().await?);
                return secret.map(Some).ok().context("its entry is not UTF-8");
            }
        }
        Ok(None)
    }

    pub async fn write(entry: &KeychainEntry, secret: &str) -> Result<()> {
        let service = connect().await?;
        let collection = service.get_default_collection().await?;
        collection.unlock().await.context(LOCKED)?;
        let label = format!("{}: {}", entry.service, entry.account);
        let attributes = [("service", &*entry.service), ("username", &*entry.account)].into();
        collection.create_item(&label, attributes, secret.as_bytes(), true, "text/plain").await?;
        Ok(())
    }

    pub async fn remove(entry: &KeychainEntry) -> Result<()> {
        let service = connect().await?;
        let attributes = [("service", &*entry.service), ("username", &*entry.account)];
        let found = service.search_items(attributes.into()).await?;
        for item in found.unlocked.iter().chain(&found.locked) {
            item.unlock().await.context(LOCKED)?;
            item.delete().await?;
        }
        Ok(())
    }

    async fn connect() -> Result<SecretService<'static>> {
        // Without these variables, the process was deliberately started with no access to the
        // desktop session.
        let has = |name| std::env::var_os(name).is_some_and(|it| !it.is_empty());
        ensure!(
            has("DBUS_SESSION_BUS_ADDRESS") || has("XDG_RUNTIME_DIR"),
            "there is no desktop session"
        );
        Ok(SecretService::connect(EncryptionType::Dh).await?)
    }
}
