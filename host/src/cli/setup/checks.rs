//! Tries a draft before it is saved, and compiles the plugins afterwards.

use std::mem::ManuallyDrop;

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::draft::Draft;
use crate::cli::health::Health;
use crate::cli::output;
use crate::config::Config;
use crate::gateway::{Catalog, Gateway, Mode};
use crate::packages::mounts::Candidates;

/// Refuses a value that the host or its plugin would. It connects to nothing.
pub async fn values(draft: &Draft) -> Result<()> {
    let mut config = draft.preview()?;
    let known = Catalog::rehearse(&draft.config, &Candidates::new())?.problems;
    let catalog = Catalog::rehearse(&config, &Candidates::new())?;
    if let Some((name, problem)) = catalog.problems.iter().find(|it| !known.contains(it)) {
        bail!("nothing was changed, since {name} could not load: {problem}");
    }
    for plugin in catalog.plugins() {
        let name = plugin.name();
        let changed = || draft.changed.iter().filter(|key| key.plugin == name);
        if let Some(problem) = changed().next().and(plugin.network.mistake()) {
            bail!("nothing was changed, since {problem}");
        }
        let readable: Vec<_> = changed().filter(|key| key.of_server.is_none()).collect();
        if readable.is_empty() || plugin.manifest().status_tool.is_none() {
            continue;
        }
        // Only the plugin knows what it accepts, and it names the key of what it does not.
        let grants = &mut config.plugins.entry(name.to_owned()).or_default().grants;
        (grants.servers, grants.http) = (Some(false), Some(Vec::new()));
        let gateway =
            ManuallyDrop::new(Gateway::quietly(&config, &[name.to_owned()], Mode::Command)?);
        let errors = Health::of(&gateway, name).await.and_then(|health| health.error);
        let names_key =
            |error: &&String| readable.iter().any(|it| error.contains(&format!("`{}`", it.name)));
        if let Some(error) = errors.iter().find(names_key) {
            bail!("nothing was changed: {error}");
        }
    }
    Ok(())
}

/// Tests the servers of those of `plugins` that are in use, and shows how each did.
pub async fn connections(config: &Config, plugins: &[String]) -> Result<()> {
    ensure!(!plugins.is_empty(), "no plugin in use has a server to test");
    let gateway = ManuallyDrop::new(Gateway::quietly(config, plugins, Mode::Command)?);
    if let Some((name, why)) = gateway.catalog.problems.iter().find(|it| plugins.contains(&it.0)) {
        bail!("{name} is left out: {why}");
    }
    let (mut tested, mut failed, mut absences) = (0, Vec::new(), Vec::new());
    for plugin in
        gateway.catalog.plugins().filter(|it| plugins.iter().any(|name| name == it.name()))
    {
        if let Some(absence) = plugin.absence() {
            absences.push(absence);
        } else if let Some(health) = Health::of(&gateway, plugin.name()).await {
            output::report(&format!("{}: {}", plugin.name(), health.lines().join("\n  ")))?;
            tested += 1;
            failed.extend((!health.is_working).then(|| plugin.name()));
        }
    }
    ensure!(failed.is_empty(), "the test of {} failed", failed.join(" and "));
    ensure!(
        tested > 0,
        "there is nothing to test; `mortise setup` adds a server\n{}",
        absences.join("\n")
    );
    Ok(())
}

/// Spares the first call of each plugin and language its wait.
pub fn warm(config: &Config, only: &[String]) -> Result<usize> {
    let gateway = ManuallyDrop::new(Gateway::new(config, only, Mode::Command)?);
    let plugins: Vec<_> = gateway.catalog.plugins_in_use().collect();
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} compiling {msg}")?;
    let bar = ProgressBar::new(plugins.len() as u64).with_style(style);
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let mut failures = Vec::new();
    for plugin in &plugins {
        bar.set_message(plugin.name().to_owned());
        failures.extend(plugin.program.prepare().err().map(|error| format!("{error:#}")));
        bar.inc(1);
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(plugins.len())
}

/// Refuses a name after `--only` that no plugin has.
pub fn names(config: &Config, only: &[String]) -> Result<()> {
    Gateway::quietly(config, only, Mode::Command).map(drop)
}
