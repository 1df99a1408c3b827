//! Applies an untrusted project's configuration, which can only remove a plugin's permissions.

use mortise_manifest::Limits;

use super::{Package, requests};
use crate::{Grant, Grants, PluginSection};

/// Applies the restrictions in `project`, and returns the requests that were ignored.
pub fn apply(
    section: &mut PluginSection,
    project: &PluginSection,
    package: &Package,
) -> Vec<String> {
    let before = section.grants.clone();
    let held = before.to_set();
    let is_allowed = |grant: &Grant| {
        held.iter().any(|it| it.covers(grant)) || is_open(grant, &before, section, package)
    };
    let mut refused: Vec<_> = (project.grants.to_set().iter())
        .filter(|grant| !is_allowed(grant))
        .map(|grant| format!("the grant {grant}"))
        .collect();
    section.grants = project.grants.filter(is_allowed).merged_over(&before);

    let now = crate::Limits::effective(package, &section.limits);
    let Limits { seconds, memory_mb, output_mb, store_mb } = &mut section.limits;
    for (key, limit, now, wanted) in [
        ("seconds", seconds, now.seconds, project.limits.seconds),
        ("memory_mb", memory_mb, now.memory_mb, project.limits.memory_mb),
        ("output_mb", output_mb, now.output_mb, project.limits.output_mb),
        ("store_mb", store_mb, now.store_mb, project.limits.store_mb),
    ] {
        match wanted {
            Some(_) if wanted <= now => *limit = wanted,
            Some(wanted) => refused.push(format!("the limit {key}={wanted}")),
            None => {}
        }
    }
    refused
}

/// Whether the plugin has `grant` by default, because the operator left its key unset.
fn is_open(grant: &Grant, written: &Grants, section: &PluginSection, package: &Package) -> bool {
    let asked = &package.manifest.capabilities;
    match grant.key.as_str() {
        key if written.has_key(key) => false,
        "servers" if !section.servers.is_empty() => true,
        _ if !package.is_bundled() => false,
        // If the manifest requests `*`, an explicit grant would widen the plugin's access.
        "files" | "writable_files" => {
            written.files.is_none()
                && written.writable_files.is_none()
                && asked.files.iter().all(|request| request.path != requests::WILDCARD)
        }
        "http" => grant.item.as_ref().is_some_and(|url| asked.http.contains(url)),
        _ => true,
    }
}
