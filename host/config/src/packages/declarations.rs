//! Validates a manifest's aliases, prompts, resources and bindings.

use anyhow::{Result, ensure};
use mortise_manifest::Manifest;

use super::check::visible;
use crate::text::is_plain_name;

/// Checks the declarations. Only a bundled plugin or its replacement may alias another plugin's
/// tool, or serve a resource through one.
pub fn check(manifest: &Manifest, is_bundled: bool) -> Result<()> {
    let is_own = |name: &String| manifest.tools.iter().any(|tool| tool.name == *name);
    let bindings = manifest.bindings.iter();
    let special = [
        &manifest.completion_tool,
        &manifest.forget_tool,
        &manifest.instructions_tool,
        &manifest.status_tool,
        &manifest.script_tool,
    ];
    let own = (special.into_iter().chain(bindings.clone().map(|it| &it.setup_tool)).flatten())
        .chain(manifest.prompts.iter().map(|prompt| &prompt.tool));
    let any = (manifest.aliases.iter().map(|alias| &alias.tool))
        .chain(manifest.resources.iter().map(|resource| &resource.tool));
    for name in own.chain(any.filter(|_| !is_bundled)) {
        ensure!(is_own(name), "it names {name:?}, which is not among its tools");
    }

    manifest.offers.iter().try_for_each(|it| visible(&it.question))?;
    let offered = manifest.offers.iter().map(|it| &it.setting);
    let keys = manifest.requires.iter().chain(&manifest.rates_setting).chain(offered);
    for key in keys.chain(manifest.brief_when.iter().map(|it| &it.setting)) {
        let is_declared = manifest.settings.iter().any(|setting| setting.key == *key);
        ensure!(is_declared, "it names {key:?}, which is not among its settings");
    }

    for name in manifest.aliases.iter().map(|alias| &alias.name) {
        ensure!(is_plain_name(name, "_") && !is_own(name), "{name:?} cannot be an alias");
    }
    for name in manifest.prompts.iter().map(|prompt| &prompt.name) {
        ensure!(is_plain_name(name, "_-"), "{name:?} cannot be the name of a prompt");
    }
    for resource in &manifest.resources {
        let scheme = resource.uri.split_once(':').map_or("", |(scheme, _)| scheme);
        ensure!(is_plain_name(scheme, "+-."), "{:?} is not a URI", resource.uri);
        [&resource.uri, &resource.name, &resource.mime_type]
            .into_iter()
            .try_for_each(|it| visible(it))?;
    }
    for function in bindings.clone().flat_map(|it| &it.functions) {
        let name = &function.name;
        ensure!(is_plain_name(&name.to_ascii_lowercase(), "_"), "{name:?} cannot be a function");
        visible(&function.declaration)?;
    }
    let prose = (manifest.tools.iter().flat_map(|tool| &tool.brief))
        .chain(bindings.flat_map(|it| it.reminder.iter().chain([&it.types])))
        .chain(manifest.errors.iter().map(|style| &style.prefix));
    prose.map(String::as_str).try_for_each(visible)
}
