//! The system's keychain: Keychain on macOS, Credential Manager on Windows, and elsewhere the
//! Secret Service, through `secret-tool`.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

/// Time for a person to unlock it.
const PATIENCE: Duration = Duration::from_secs(30);

/// An entry of the system's keychain.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeychainEntry {
    pub service: String,
    pub account: String,
    /// Nobody wrote it down, so it is no mistake if it is not there.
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
        let found = in_time(system::read(self)).await.context("cannot read the keychain")?;
        found.filter(|it| !it.is_empty()).with_context(|| format!("{self} is missing"))
    }

    pub async fn write(&self, secret: &str) -> Result<()> {
        in_time(system::write(self, secret)).await.context("cannot write to the keychain")?;
        ensure!(self.read().await? == secret, "the keychain did not keep what it was given");
        Ok(())
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let done = tokio::time::timeout(PATIENCE, work).await;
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
}

#[cfg(not(any(target_os = "macos", windows)))]
mod system {
    use std::process::Stdio;

    use anyhow::{Context, Result, ensure};
    use tokio::io::AsyncWriteExt;

    use super::KeychainEntry;

    pub async fn read(entry: &KeychainEntry) -> Result<Option<String>> {
        // Libraries differ in what they call the account.
        for attribute in ["username", "account"] {
            let words = ["lookup", "--", "service", &entry.service, attribute, &entry.account];
            if let Some(found) = secret_tool(&words, "").await? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub async fn write(entry: &KeychainEntry, secret: &str) -> Result<()> {
        let KeychainEntry { service, account, .. } = entry;
        let label = format!("--label={service}: {account}");
        let words = ["store", &label, "--", "service", service, "username", account];
        secret_tool(&words, secret).await.map(drop)
    }

    /// None if it fails without a word, as it does when it finds nothing.
    async fn secret_tool(words: &[&str], input: &str) -> Result<Option<String>> {
        let has = |name| std::env::var_os(name).is_some_and(|it| !it.is_empty());
        ensure!(
            has("DBUS_SESSION_BUS_ADDRESS") || has("XDG_RUNTIME_DIR"),
            "there is no desktop session"
        );
        let mut command = tokio::process::Command::new("secret-tool");
        command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = (command.kill_on_drop(true).spawn())
            .context("cannot run secret-tool, which is part of libsecret")?;
        if let Some(mut stdin) = child.stdin.take() {
            // If it has ended already, its own message says why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let output = child.wait_with_output().await?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success() || complaint.is_empty(), "{}", complaint.trim());
        let found = output.status.success().then(|| String::from_utf8(output.stdout));
        found.transpose().ok().context("its entry is not UTF-8")
    }
}
