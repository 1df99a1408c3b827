//! The keys that the operator has named, and which of them each plugin needs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::file::File;
use crate::packages::signatures::public_key;
use crate::text;

#[derive(Clone, Default)]
pub struct Signers {
    pub keys: BTreeMap<String, String>,
    for_all: Option<Vec<String>>,
    by_plugin: BTreeMap<String, Vec<String>>,
}

impl Signers {
    pub fn resolve(written: &File) -> Result<Self> {
        let mut signers = Self::default();
        for (name, key) in &written.signers {
            let key = public_key(key).with_context(|| format!("`{name}` under [signers]"))?;
            signers.keys.insert(name.clone(), key);
        }
        let for_all = written.policy.signers.as_ref().map(|names| signers.all(names));
        signers.for_all = for_all.transpose().context("`signers` under [policy]")?;
        for (plugin, section) in &written.plugins {
            if let Some(names) = &section.signers {
                let keys = signers.all(names).with_context(|| format!("[plugins.{plugin}]"))?;
                signers.by_plugin.insert(plugin.clone(), keys);
            }
        }
        Ok(signers)
    }

    /// Resolves `signer`, a configured name or a literal key, to a public key.
    pub fn key(&self, signer: &str) -> Result<String> {
        self.keys.get(signer).cloned().or_else(|| public_key(signer).ok()).with_context(|| {
            let hint = text::suggest(signer, self.keys.keys().map(String::as_str));
            format!("`{signer}` is no minisign public key, and no name under [signers]; {hint}")
        })
    }

    /// Returns the keys that satisfy both the policy and these plugins' sections, or `None` if no
    /// signature is required.
    pub fn required(&self, plugins: &[&str]) -> Option<Vec<String>> {
        let own = plugins.iter().filter_map(|name| self.by_plugin.get(*name));
        self.for_all.iter().chain(own).cloned().reduce(|mut keys, others| {
            keys.retain(|key| others.contains(key));
            keys
        })
    }

    fn all(&self, names: &[String]) -> Result<Vec<String>> {
        names.iter().map(|name| self.key(name)).collect()
    }
}
