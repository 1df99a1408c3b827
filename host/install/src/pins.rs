//! `plugin list`, `inspect`, `rollback`, `remove`, `sync` and `verify`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::install::FetchedPlugin;
use super::{lock_update, review};
use crate::sources::Source;
use mortise_config::packages;
use mortise_config::packages::mounts;
use mortise_config::packages::mounts::{Candidate, Candidates};
use mortise_config::packages::{ComponentStore, Package, digest, signatures};
use mortise_config::text;
use mortise_config::{Config, Pin, Pinned};
use mortise_gateway::Catalog;
use mortise_gateway::runtime;
use mortise_terminal::output;

pub fn list(config: &Config, is_json: bool) -> Result<()> {
    let problems = Catalog::dry_run(config, &Candidates::new())?.problems;
    let rows = mounts::all(config, &Candidates::new()).into_iter().map(|(name, mount)| {
        let is_enabled = !matches!(mount, Ok(None));
        let package = mount.ok().flatten().map(|mount| mount.package);
        let pin = pin_in_use(config, &name);
        json!({
            "name": name,
            "version": package.as_ref().map(|it| &it.manifest.version).or(pin.map(|it| &it.version)),
            "source": source_of(config, &name, package.as_ref()),
            "sha256": package.as_ref().map(|it| &it.digest).or(pin.map(|it| &it.sha256)),
            "signer": pin.and_then(|it| it.signer.as_ref()),
            "enabled": is_enabled,
            "problem": problems.iter().find(|(it, _)| *it == name).map(|(_, problem)| problem),
        })
    });
    let rows: Vec<_> = rows.collect();
    if is_json {
        return output::print(&json!({"plugins": rows}).to_string());
    }
    let word = |row: &Value, key: &str| row[key].as_str().unwrap_or("-").replace('\n', " ");
    let [names, versions] =
        ["name", "version"].map(|key| rows.iter().map(|it| word(it, key).len()).max().unwrap_or(0));
    let lines = rows.iter().map(|row| {
        let state = match row["problem"].as_str() {
            Some(_) => format!("  (left out: {})", word(row, "problem")),
            None if row["enabled"] == false => "  (off)".to_owned(),
            None => String::new(),
        };
        format!(
            "{:names$}  {:versions$}  {}{state}\n",
            word(row, "name"),
            word(row, "version"),
            word(row, "source")
        )
    });
    output::report(&lines.collect::<String>())
}

pub async fn inspect(config: &Config, plugin: &str, is_json: bool) -> Result<()> {
    let all = mounts::all(config, &Candidates::new());
    let hint = text::suggest(plugin, all.iter().map(|(name, _)| name.as_str()));
    let (package, heading, pin) = match all.into_iter().find(|(name, _)| name == plugin) {
        Some((_, mount)) => {
            let package = mount?.with_context(|| format!("{plugin} is turned off"))?.package;
            let pin = pin_in_use(config, plugin);
            let heading =
                review::heading(plugin, &package, &source_of(config, plugin, Some(&package)));
            let signer = pin.map(|pin| review::signer(config, pin.signer.as_deref(), None));
            (package, heading + &signer.unwrap_or_default(), pin)
        }
        None if text::is_plain_name(plugin, "-") && !Path::new(plugin).is_file() => {
            bail!("there is no plugin `{plugin}`; {hint}");
        }
        None => {
            let offer = FetchedPlugin::fetch(&Source::parse(plugin, Path::new(""))?).await?;
            let signer = review::signer(
                config,
                offer.signer(config, None)?.as_deref(),
                offer.signature.as_deref(),
            );
            let heading = review::heading(
                &offer.package.manifest.name,
                &offer.package,
                &offer.source.to_string(),
            );
            (offer.package, heading + &signer, None)
        }
    };
    if is_json {
        return output::print(&json!(package.manifest).to_string());
    }
    let terms =
        review::requests(config, plugin, &package) + &pin.map(review::granted).unwrap_or_default();
    output::report(&[heading, review::contents(&package, None), terms].concat())
}

pub fn rollback(config: &Config, name: &str) -> Result<()> {
    let Pinned { pin: now, file } = lock_update::find(config, name)?;
    let earlier = now.previous.clone().with_context(|| format!("{name} has no earlier pin"))?;
    let pin = earlier.after(now.clone());
    let checked = ComponentStore::new(&config.home).open(name, &pin).and_then(|package| {
        let candidate = Candidate { package, signature: pin.signature.clone(), consent: None };
        lock_update::dry_run(
            config,
            name,
            Pinned { pin: pin.clone(), file: file.clone() },
            candidate,
        )
    });
    checked.with_context(|| format!("cannot roll {name} back"))?;
    lock_update::write(config, file, name, Some(now), Some(pin.clone()))?;
    output::report(&format!(
        "Rolled {name} back from {} to {}.\n{}",
        now.version,
        pin.version,
        review::granted(&pin)
    ))
}

pub fn remove(config: &Config, name: &str) -> Result<()> {
    ensure!(
        config.pins.contains_key(name) || !packages::is_bundled_name(name),
        "{name} is bundled; to turn it off, add to mortise.toml under [plugins.{name}]: enabled = false"
    );
    let Pinned { pin, file } = lock_update::find(config, name)?;
    lock_update::write(config, file, name, Some(pin), None)?;
    output::report(&format!("Removed {name} {} from {}", pin.version, file.display()))
}

pub async fn sync(config: &Config) -> Result<()> {
    check_project(config)?;
    let mut failures = Vec::new();
    for (name, pinned) in &config.pins {
        match restore(config, name, &pinned.pin, pinned.base()).await {
            Ok(state) => output::report(&format!("{name} {} {state}", pinned.pin.version))?,
            Err(error) => failures.push(format!("{name}: {error:#}")),
        }
        if let Some(previous) = &pinned.pin.previous
            && restore(config, name, previous, pinned.base()).await.is_err()
        {
            output::note(&format!(
                "{name} {} cannot be fetched, so there is no rollback to it",
                previous.version
            ));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    let catalog = Catalog::dry_run(config, &Candidates::new())?;
    for (name, problem) in
        catalog.problems.iter().filter(|(name, _)| config.pins.contains_key(name))
    {
        failures.push(format!("{name} is left out: {problem}"));
    }
    let pinned = catalog.plugins().filter(|it| config.pins.contains_key(it.name()));
    failures.extend(pinned.filter_map(|it| it.program.prepare().err()).map(|it| format!("{it:#}")));
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    if config.pins.is_empty() {
        output::note(&format!("Nothing is pinned in {}", config.lock_file().display()));
    }
    Ok(())
}

async fn restore(config: &Config, name: &str, pin: &Pin, base: &Path) -> Result<&'static str> {
    let store = ComponentStore::new(&config.home);
    if store.open(name, pin).is_ok() {
        return Ok("is here");
    }
    let source = Source::parse(&pin.source, base)?;
    let bytes = source.fetch().await?.bytes;
    let found = digest(&bytes);
    ensure!(found == pin.sha256, "{}", review::moved(&source, pin, &found));
    let package = Package::from_bytes(bytes, name)?;
    check_signature(pin, &package)?;
    store.keep(&package)?;
    Ok("was fetched")
}

pub fn verify(config: &Config) -> Result<()> {
    check_project(config)?;
    let store = ComponentStore::new(&config.home);
    let (mut failures, mut seen) = (Vec::new(), Vec::new());
    for (name, Pinned { pin, .. }) in &config.pins {
        let previous = pin.previous.as_deref().filter(|it| store.path(&it.sha256).exists());
        for pin in [pin].into_iter().chain(previous) {
            seen.push(store.path(&pin.sha256));
            let signed = if pin.signer.is_some() { ", and signed" } else { "" };
            match store.open(name, pin).and_then(|package| check_signature(pin, &package)) {
                Ok(()) => output::report(&format!("{name} {} is intact{signed}", pin.version))?,
                Err(error) => failures.push(format!("{name} {}: {error:#}", pin.version)),
            }
        }
    }
    if failures.is_empty() {
        let mounts = mounts::all(config, &Candidates::new()).into_iter();
        failures
            .extend(mounts.filter_map(|(name, mount)| Some(format!("{name}: {:#}", mount.err()?))));
    }
    for path in store.damaged().iter().filter(|path| !seen.contains(path)) {
        failures
            .push(format!("{} is damaged, and no pin here needs it; delete it", path.display()));
    }
    for path in runtime::remove_damaged_code(&config.home) {
        output::note(&format!("{} was damaged, and will be compiled again", path.display()));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn check_signature(pin: &Pin, package: &Package) -> Result<()> {
    let Some(signer) = &pin.signer else { return Ok(()) };
    signatures::verify(&package.bytes()?, pin.signature.as_deref(), std::slice::from_ref(signer))
        .map(drop)
}

pub fn check_project(config: &Config) -> Result<()> {
    ensure!(
        !config.has_untrusted_pins(),
        "this project's mortise.lock is not trusted; run `mortise trust` first"
    );
    Ok(())
}

/// A `path` in `mortise.toml` wins over a pin.
fn pin_in_use<'a>(config: &'a Config, name: &str) -> Option<&'a Pin> {
    let section = config.plugins.get(name);
    let is_elsewhere = section.is_some_and(|it| it.path.is_some() || it.from.is_some());
    config.pins.get(name).filter(|_| !is_elsewhere).map(|pinned| &pinned.pin)
}

pub fn source_of(config: &Config, name: &str, package: Option<&Package>) -> String {
    let section = config.plugins.get(name).cloned().unwrap_or_default();
    match (
        section.from,
        pin_in_use(config, name),
        section.path.as_deref().or(package.and_then(Package::file)),
    ) {
        (Some(from), ..) => format!("a second mount of {from}"),
        (_, Some(pin), _) => pin.source.clone(),
        (_, _, Some(path)) => path.display().to_string(),
        _ => "bundled".to_owned(),
    }
}
