//! The time, memory, output and storage that one plugin may use.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, bail};
use mortise_manifest::{Limits as Written, World};

use crate::packages::Package;

#[derive(Clone, Copy)]
pub struct Limits {
    /// The time limit for one call. For a grammar or config parser, it is the CPU time for one
    /// file.
    pub time: Duration,
    pub memory_bytes: usize,
    pub output_bytes: usize,
    pub store_bytes: u64,
}

impl Limits {
    /// Validates a plugin's limits. `section` names the TOML section of `set`, for error messages.
    pub fn resolve(package: &Package, set: &Written, section: impl Display) -> Result<Self> {
        let check = |key: &str, set: Option<u64>, value: Option<u64>, most: u64| match value {
            Some(value) if (1..=most).contains(&value) => Ok(value),
            _ if set.is_some() => bail!("`{key}` under {section} must be from 1 to {most}"),
            _ => bail!("the limit `{key}` in its manifest must be from 1 to {most}"),
        };
        let chosen = Self::effective(package, set);
        let seconds = check("seconds", set.seconds, chosen.seconds, 86_400)?;
        let memory_mb = check("memory_mb", set.memory_mb, chosen.memory_mb, 4096)?;
        let output_mb = check("output_mb", set.output_mb, chosen.output_mb, 2048)?;
        let store_mb = check("store_mb", set.store_mb, chosen.store_mb, 1 << 20)?;
        Ok(Self {
            time: Duration::from_secs(seconds),
            memory_bytes: (memory_mb as usize) << 20,
            output_bytes: (output_mb as usize) << 20,
            store_bytes: store_mb << 20,
        })
    }

    /// Takes each limit from the operator, else the manifest, else the default. Only a bundled
    /// manifest can exceed the default.
    pub fn effective(package: &Package, set: &Written) -> Written {
        let unset = map_with_defaults(package, |asked, default| {
            Some(asked.filter(|it| package.is_bundled() || *it < default).unwrap_or(default))
        });
        crate::merge_limits(*set, unset)
    }

    /// Returns the requested limits that exceed the defaults, and so need the operator's consent.
    pub fn above_defaults(package: &Package) -> Written {
        map_with_defaults(package, |asked, default| asked.filter(|it| *it > default))
    }

    /// The most bytes that a guest may pass to the host at once, in a reply or a commit.
    pub fn transfer_bytes(&self) -> usize {
        (self.output_bytes * 2).max(256 << 20)
    }
}

/// Computes each limit by calling `choose` with the manifest's request and the default.
fn map_with_defaults(
    package: &Package,
    choose: impl Fn(Option<u64>, u64) -> Option<u64>,
) -> Written {
    let asked = &package.manifest.limits;
    Written {
        seconds: choose(
            asked.seconds,
            if package.manifest.world == World::ToolPlugin { 60 } else { 10 },
        ),
        memory_mb: choose(asked.memory_mb, 512),
        output_mb: choose(asked.output_mb, 16),
        store_mb: choose(asked.store_mb, 1024),
    }
}
