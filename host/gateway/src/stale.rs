//! Finds a manifest that is out of date, by asking its component for the names of its tools.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use mortise_manifest::{Limits, Manifest, TOOL_NAMES, World};
use serde::Deserialize;
use serde_json::{Map, json};

use crate::runtime::Runtime;
use crate::{Audience, Catalog, Gateway, Mode, Origin};
use mortise_config::packages::Package;
use mortise_config::{Config, PluginSection};

const SECONDS: u64 = 5;

#[derive(Deserialize)]
struct Answer {
    tools: BTreeSet<String>,
}

/// Fails if the component has other tools than its manifest lists. One that does not say passes.
pub async fn check(config: &Config, package: &Package) -> Result<()> {
    if package.manifest.world != World::ToolPlugin
        || package.functions.is_some()
        || package.is_embedded()
    {
        return Ok(());
    }
    let Some(Answer { tools: found }) = ask(config, package.clone()).await else { return Ok(()) };
    let listed: BTreeSet<_> = package.manifest.tools.iter().map(|it| it.name.clone()).collect();
    let describe = |has: &str, lacks: &str, names: Vec<&String>| {
        let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
        (!names.is_empty()).then(|| format!("{has} has {}, which {lacks} lacks", names.join(", ")))
    };
    let faults = [
        describe("the manifest", "the code", listed.difference(&found).collect()),
        describe("the code", "the manifest", found.difference(&listed).collect()),
    ];
    let faults: Vec<_> = faults.into_iter().flatten().collect();
    ensure!(
        faults.is_empty(),
        "the manifest of {} is stale: {}\nbring manifest.json up to date, and build it again",
        package.manifest.name,
        faults.join(", and ")
    );
    Ok(())
}

/// Runs the component alone, under a manifest that asks for nothing.
async fn ask(config: &Config, mut package: Package) -> Option<Answer> {
    let Manifest { name, version, .. } = package.manifest.clone();
    let tool = json!({"name": TOOL_NAMES, "description": "", "input_schema": {"type": "object"}});
    package.manifest = Manifest::new(World::ToolPlugin, &name, &version, "");
    package.manifest.tools.push(serde_json::from_value(tool).ok()?);

    let config = Config { audit: Default::default(), is_shared: false, ..config.clone() };
    let limits = Limits { seconds: Some(SECONDS), ..Limits::default() };
    let (runtime, section) =
        (Runtime::new(&config), PluginSection { limits, ..Default::default() });
    let mut catalog = Catalog::default();
    catalog.add(&runtime, &name, package, &section, &config.file).ok()?;
    let (gateway, caller) =
        (Gateway::with(&config, catalog, runtime, None, Mode::Command), Arc::default());
    let tool = gateway.catalog.find(TOOL_NAMES)?;
    let reply = gateway.call(tool, Map::new(), Audience::Program, Origin::plain(&caller)).await;
    serde_json::from_str(&reply.ok()?.value?).ok()
}
