//! Validates a draft before it is saved, and compiles the plugins afterwards.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mortise_manifest::{DEFAULT_SERVER, SettingKind};
use serde_json::{Map, Value, json};

use super::draft::Draft;
use super::keys::Key;
use crate::health::Health;
use mortise_config::packages::mounts::Candidates;
use mortise_config::{Config, Secret};
use mortise_gateway::{Catalog, Gateway, Mode};
use mortise_terminal::output;

/// Stands in for an address while the other values are checked. Nothing is sent to it.
const NO_SERVER: &str = "https://server.invalid/";

/// Rejects any value that the host or its plugin would reject, without connecting to a server.
pub async fn values(draft: &Draft) -> Result<()> {
    // Ignore environment variables and use a placeholder server, so that neither hides an invalid
    // value.
    let mut config = Config { ignores_variables: true, ..draft.preview()? };
    for plugin in draft.changed.iter().map(|key| &key.plugin) {
        if draft.keys.of_server(plugin, "url").is_some_and(|key| !draft.has(&key)) {
            let section = config.plugins.entry(plugin.clone()).or_default();
            let server = section.servers.entry(DEFAULT_SERVER.to_owned()).or_default();
            server.url.get_or_insert_with(|| Secret(NO_SERVER.to_owned()));
        }
    }
    let before = Config { ignores_variables: true, ..draft.config.clone() };
    let known = Catalog::dry_run(&before, &Candidates::new())?.problems;
    let catalog = Catalog::dry_run(&config, &Candidates::new())?;
    if let Some((name, problem)) = catalog.problems.iter().find(|it| !known.contains(it)) {
        bail!("nothing was changed, since {name} could not load: {problem}");
    }
    for plugin in catalog.plugins() {
        let name = plugin.name();
        let changed = || draft.changed.iter().filter(|key| key.plugin == name);
        if let Some(problem) = changed().next().and(plugin.network.config_error()) {
            bail!("nothing was changed, since {problem}");
        }
        let is_negative =
            |key: &&Key| draft.get(key).and_then(|it| it.as_i64()).is_some_and(|it| it < 0);
        // Every numeric setting of a bundled plugin is a count, a size or a duration.
        if let Some(key) =
            changed().find(is_negative).filter(|_| plugin.program.package.is_bundled())
        {
            bail!("nothing was changed: `{}` must not be negative", key.name);
        }
        let readable: Vec<_> = changed().filter(|key| key.of_server.is_none()).collect();
        let runs_scripts = catalog.script_tool().is_some_and(|tool| tool.plugin.name() == name);
        if readable.is_empty() || (plugin.manifest().status_tool.is_none() && !runs_scripts) {
            continue;
        }
        // Only the plugin can validate its settings. Its error names the invalid key.
        let section = config.plugins.entry(name.to_owned()).or_default();
        (section.grants.servers, section.grants.http) = (Some(false), Some(Vec::new()));
        if runs_scripts {
            // Turn boolean settings on, since a disabled feature could hide an invalid value.
            let settings = plugin.manifest().settings.iter();
            let switches = settings.filter(|it| it.kind == SettingKind::Boolean);
            section.settings.extend(switches.map(|it| (it.key.clone(), Value::Bool(true))));
        }
        let gateway = ManuallyDrop::new(Gateway::without_warnings(
            &config,
            &[name.to_owned()],
            Mode::Command,
        )?);
        let mut errors =
            if runs_scripts { script_errors(&gateway, name).await } else { Vec::new() };
        errors.extend(Health::of(&gateway, name).await.and_then(|health| health.error));
        let names_key =
            |error: &&String| readable.iter().any(|it| error.contains(&format!("`{}`", it.name)));
        if let Some(error) = errors.iter().find(names_key) {
            bail!("nothing was changed: {error}");
        }
    }
    Ok(())
}

/// Runs an empty script through each tool whose only required argument is a script, and collects
/// the errors.
async fn script_errors(gateway: &Arc<Gateway>, plugin: &str) -> Vec<String> {
    let mut errors = Vec::new();
    for tool in gateway.catalog.callable() {
        if tool.group() == plugin && tool.spec().input_schema["required"] == json!(["code"]) {
            let arguments = Map::from_iter([("code".to_owned(), json!("return 0"))]);
            let reply = mortise_terminal::call(gateway, tool, arguments, true).await;
            errors.extend(reply.err().map(|error| format!("{error:#}")));
        }
    }
    errors
}

/// Tests the servers of the enabled `plugins`, and prints each result.
pub async fn connections(config: &Config, plugins: &[String]) -> Result<()> {
    ensure!(!plugins.is_empty(), "no plugin in use has a server to test");
    let gateway = ManuallyDrop::new(Gateway::without_warnings(config, plugins, Mode::Command)?);
    if let Some((name, why)) = gateway.catalog.problems.iter().find(|it| plugins.contains(&it.0)) {
        bail!("{name} is left out: {why}");
    }
    let (mut tested, mut failed, mut absences) = (0, Vec::new(), Vec::new());
    for plugin in
        gateway.catalog.plugins().filter(|it| plugins.iter().any(|name| name == it.name()))
    {
        if let Some(disabled_reason) = plugin.disabled_reason() {
            absences.push(disabled_reason);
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

/// Compiles the plugins and grammars in advance, so that their first calls are fast.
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
    Gateway::without_warnings(config, only, Mode::Command).map(drop)
}
