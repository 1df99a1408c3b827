//! `plugin outdated`: what `plugin update` would find, without changing anything.

use anyhow::{Result, ensure};
use semver::VersionReq;
use serde_json::json;

use super::install::FetchedPlugin;
use crate::sources::Source;
use mortise_config::packages::{self, Package};
use mortise_config::{Config, Pinned};
use mortise_terminal::output;

/// The versions that differ from a pin.
#[derive(Default)]
struct Newer {
    /// What `plugin update` would pin. It has the pin's own version if only the bytes have changed.
    update: Option<String>,
    /// The registry's highest version, if the pin's range leaves that out.
    latest: Option<String>,
    /// The version in this binary, if the pin is another build of a bundled plugin.
    bundled: Option<String>,
}

pub async fn run(config: &Config, is_json: bool) -> Result<()> {
    super::pins::check_project(config)?;
    let (mut rows, mut lines, mut failures) = (Vec::new(), String::new(), Vec::new());
    for (name, pinned) in &config.pins {
        let (version, mut newer) = (&pinned.pin.version, Newer::default());
        let bundled = Package::bundled_as(name)
            .filter(|it| pinned.pin.bundled && it.digest != pinned.pin.sha256);
        newer.bundled = bundled.map(|it| it.manifest.version);
        if let Err(error) = ask_source(pinned, &mut newer).await {
            failures.push(format!("{name}: {error:#}"));
        }
        let Newer { update, latest, bundled } = newer;
        let offer = |found: &Option<String>, place: &str, command: &str| {
            let found = found.as_ref()?;
            let build = if found == version { "another build of " } else { "" };
            Some(format!(
                "{name} {version}: {place} has {build}{found}; run `mortise plugin {command}`\n"
            ))
        };
        let to_latest = format!("update {name} --to ^{}", latest.as_deref().unwrap_or_default());
        let offers = [
            offer(&update, "its source", &format!("update {name}")),
            offer(&latest, "beyond what it is pinned to, its registry", &to_latest),
            offer(&bundled, "this mortise", &format!("remove {name}")),
        ];
        if offers.iter().any(Option::is_some) {
            lines.extend(offers.into_iter().flatten());
            rows.push(json!({"name": name, "version": version, "update": update, "latest": latest, "bundled": bundled}));
        }
    }
    match is_json {
        true => output::print(&json!({"plugins": rows}).to_string())?,
        false if config.pins.is_empty() => output::report("No plugin is pinned.")?,
        false if rows.is_empty() && failures.is_empty() => {
            output::report("Every pin is up to date.")?
        }
        false => output::report(&lines)?,
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

async fn ask_source(pinned: &Pinned, newer: &mut Newer) -> Result<()> {
    let (pin, source) = (&pinned.pin, Source::parse(&pinned.pin.source, pinned.base())?);
    // A version's tag never moves, so the list of tags is enough.
    if let Source::Registry(artifact) = &source
        && let Some(current) = artifact.version()
    {
        let above = async |range: &VersionReq| {
            anyhow::Ok(
                artifact.newest(range).await?.filter(|it| *it > current).map(|it| it.to_string()),
            )
        };
        if let Some(range) = &pin.range {
            newer.update = above(&range.parse()?).await?;
        }
        // `*` matches no pre-release, and a registry may have only those.
        let any = format!(">={current}").parse()?;
        newer.latest = above(&any).await?.filter(|it| newer.update.as_ref() != Some(it));
        return Ok(());
    }
    let package = FetchedPlugin::fetch(&source).await?.package;
    newer.update = (package.digest != pin.sha256).then_some(package.manifest.version);
    Ok(())
}

/// Whether a pin came from a local file that now holds other bytes.
pub fn has_file_changed(pinned: &Pinned) -> bool {
    let Ok(Source::File(path)) = Source::parse(&pinned.pin.source, pinned.base()) else {
        return false;
    };
    packages::read(&path).is_ok_and(|bytes| packages::digest(&bytes) != pinned.pin.sha256)
}
