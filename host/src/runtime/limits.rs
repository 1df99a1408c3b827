//! What one plugin may use.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, bail};
use mortise_manifest::{Limits as Written, World};
use wasmtime::ResourceLimiter;

use crate::packages::Package;

pub const TABLE_ELEMENTS: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For one call, or the processor time of a grammar or config parser for one file.
    pub time: Duration,
    pub memory_bytes: usize,
    pub output_bytes: usize,
    pub store_bytes: u64,
}

impl Limits {
    /// `section` says where `set` is written.
    pub fn resolve(package: &Package, set: &Written, section: impl Display) -> Result<Self> {
        let check = |key: &str, set: Option<u64>, value: Option<u64>, most: u64| match value {
            Some(value) if (1..=most).contains(&value) => Ok(value),
            _ if set.is_some() => bail!("`{key}` under {section} must be from 1 to {most}"),
            _ => bail!("the limit `{key}` in its manifest must be from 1 to {most}"),
        };
        let chosen = Self::in_force(package, set);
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

    /// The operator's word, else the manifest's, else the default. Only a bundled manifest can go
    /// above the default.
    pub fn in_force(package: &Package, set: &Written) -> Written {
        let unset = beside_defaults(package, |asked, default| {
            Some(asked.filter(|it| package.is_bundled() || *it < default).unwrap_or(default))
        });
        crate::config::limits_over(*set, unset)
    }

    /// What a manifest asks for that needs the operator's consent.
    pub fn above_defaults(package: &Package) -> Written {
        beside_defaults(package, |asked, default| asked.filter(|it| *it > default))
    }

    /// The most that a guest may hand to the host at once, as a reply or as a commit.
    pub(super) fn transfer_bytes(&self) -> usize {
        (self.output_bytes * 2).max(256 << 20)
    }
}

/// `choose` gets what the manifest asks for, and the default.
fn beside_defaults(package: &Package, choose: impl Fn(Option<u64>, u64) -> Option<u64>) -> Written {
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

#[derive(Debug)]
pub(super) struct OutOfMemory;

impl Display for OutOfMemory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("out of memory")
    }
}

impl std::error::Error for OutOfMemory {}

/// One budget for all the memories and tables of an instance.
pub(super) struct MemoryBudget {
    pub left: usize,
}

impl MemoryBudget {
    /// An error, unlike `false`, ends the guest at once and says why.
    fn take(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.left = self.left.checked_sub(bytes).ok_or(OutOfMemory)?;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(to.saturating_sub(from))
    }

    /// The guest would otherwise abort, and the system's refusal would look like its own crash.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if super::address_space::is_shortage(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        wasmtime::ensure!(to <= TABLE_ELEMENTS, "a table grew past {TABLE_ELEMENTS} elements");
        self.take(to.saturating_sub(from) * size_of::<usize>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memories_and_tables_share_one_budget() {
        let mut budget = MemoryBudget { left: 1000 };
        assert!(budget.memory_growing(0, 400, None).unwrap());
        assert!(budget.memory_growing(0, 400, None).unwrap());
        assert!(budget.table_growing(0, 10, None).unwrap());
        assert!(budget.memory_growing(400, 600, None).is_err());
    }
}
