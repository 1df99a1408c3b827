//! Puts a manifest into a component.

use anyhow::{Context, Result, ensure};
use mortise_manifest::{CONTRACT, SECTION, World};
use serde_json::{Map, Value, json};
use wasm_encoder::{ComponentSection, CustomSection};

use super::section::Contents;
use super::{Package, functions, world_of};

/// Embeds the manifest `written`, which may omit `contract` and `world`. For a plain component, it
/// may also omit whatever the function types imply.
pub fn pack(mut component: Vec<u8>, written: &str) -> Result<Package> {
    let contents = Contents::read(&component)?;
    let mut manifest: Map<String, Value> =
        serde_json::from_str(written).context("the manifest is not a JSON object")?;
    let exported = world_of(&contents);
    let world = json!(exported.unwrap_or(World::ToolPlugin));
    manifest.entry("contract").or_insert(CONTRACT.into());
    let matching_key = manifest.entry("world").or_insert(world.clone());
    ensure!(
        *matching_key == world,
        "the manifest's world is {matching_key}, and the component's is {world}"
    );
    if let (None, Some(Value::Array(tools))) = (exported, manifest.get_mut("tools")) {
        let derived = functions::derive(&component)?.tools;
        for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
            let twin = derived.iter().find(|(it, _)| tool.get("name") == Some(&json!(it.name)));
            if let Some(Value::Object(mut whole)) = twin.map(|(it, _)| json!(it)) {
                whole.append(tool);
                *tool = whole;
            }
        }
    }

    let json = serde_json::to_vec(&manifest)?;
    if !matches!(&contents.manifests[..], [only] if component[only.clone()] == json) {
        // An old manifest may be in a nested module, where removing it would change the enclosing
        // section sizes.
        for old in &contents.manifests {
            component[old.start - SECTION.len()..old.end].fill(b' ');
        }
        CustomSection { name: SECTION.into(), data: json.into() }
            .append_to_component(&mut component);
    }
    let package = Package::from_bytes(component, "")?;
    package.check()?;
    Ok(package)
}
