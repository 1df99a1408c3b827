//! What an operator reads before pinning a plugin.

use std::collections::BTreeSet;

use mortise_manifest::{Exposure, Limits};
use serde_json::{Map, Value, json};

use super::install::FetchedPlugin;
use crate::sources::Source;
use mortise_config::packages::requests;
use mortise_config::packages::requests::Requests;
use mortise_config::packages::{Package, mounts, signatures};
use mortise_config::text::one_line;
use mortise_config::{Config, Pin};

/// Describes a new plugin in full, or an update as its differences from the pin `before` it.
pub fn offer(
    config: &Config,
    name: &str,
    offer: &FetchedPlugin,
    pin: &Pin,
    before: Option<(&Pin, Option<&Package>)>,
) -> String {
    let package = &offer.package;
    let mut text = heading(name, package, &offer.source.to_string());
    text += &signer(config, pin.signer.as_deref(), offer.signature.as_deref());
    text += &match before {
        Some((old, Some(old_package))) => {
            let mut lines = Vec::new();
            differences("", &json!(old_package.manifest), &json!(package.manifest), &mut lines);
            list(&format!("Changed since {}", old.version), lines)
        }
        _ => contents(package, pin.prefix.as_deref()),
    };

    if pin.bundled {
        text += "It is pinned as a bundled plugin, so its roles and its default grants are those of one.\n";
        return text + &granted(pin);
    }
    let (now, had) = (allowances(pin), before.map(|(old, _)| allowances(old)).unwrap_or_default());
    text += &match before {
        None if now.is_empty() => "It is granted nothing.\n".to_owned(),
        None => list("It may", now),
        Some(_) if now.is_subset(&had) && had.is_subset(&now) => {
            "Its grants stay as they are.\n".to_owned()
        }
        Some(_) => {
            list("Wider than before, it may", now.difference(&had))
                + &list("It may no longer", had.difference(&now))
        }
    };
    let Requests { named, mut open } = requests_of(config, name, package);
    open.retain(|key| !pin.grants.has_key(key));
    if mounts::inherits_workspaces(name, package) && open.remove("workspaces") {
        text += "On stdio it may read whatever a call names, as the bundled one does. \
                 Over HTTP it needs a `workspaces` grant.\n";
    }
    if mortise_config::packages::is_bundled_name(name) {
        let granted = pin.grants.to_set();
        let lacking = named.iter().filter(|grant| !granted.iter().any(|it| it.covers(grant)));
        let flags = lacking.map(|grant| format!("--grant {grant}"));
        text += &list("It asks for more than the bundled one, which it gets only with", flags);
        text += "Its read-only tools need the role developer. If it comes from a release of mortise, \
                 --as-bundled keeps its roles and grants.\n";
    }
    text + &open_requests(open)
}

pub fn heading(name: &str, package: &Package, source: &str) -> String {
    let about = &package.manifest;
    format!(
        "{name} {}: {}\n  source  {source}\n  sha256  {}\n",
        one_line(&about.version),
        one_line(&about.description),
        package.digest
    )
}

pub fn signer(config: &Config, verified: Option<&str>, signature: Option<&str>) -> String {
    let name = config.signers.keys.iter().find(|(_, key)| Some(key.as_str()) == verified);
    let verdict =
        match (name.map(|(name, _)| name.as_str()).or(verified), signature.map(signatures::key_id))
        {
            (Some(signer), _) => format!("{signer}, verified"),
            (None, Some(Ok(id))) => {
                format!("not verified: name the key with the id {id} in --signer")
            }
            (None, Some(Err(_))) => "not verified: its signature cannot be read".to_owned(),
            (None, None) => "none".to_owned(),
        };
    format!("  signer  {verdict}\n")
}

/// Lists the text that an agent will see. `plugin inspect --json` shows the schemas.
pub fn contents(package: &Package, prefix: Option<&str>) -> String {
    let prefixed = prefix.and_then(|prefix| package.clone().with_prefix(prefix).ok());
    let about = &prefixed.as_ref().unwrap_or(package).manifest;
    let tools = about.tools.iter().filter(|tool| tool.exposure != Exposure::Host).map(|tool| {
        let names = tool.input_schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let names = names.map(String::as_str).collect::<Vec<_>>().join(", ");
        format!("{}({names}): {}", tool.name, tool.description)
    });
    let reads = about.reads.iter().map(|it| format!("{}: {}", it.name, it.patterns.join(" ")));
    [
        list("Tools", tools),
        list("Left out", &package.skipped),
        list("Other names", about.aliases.iter().map(|it| format!("{} for {}", it.name, it.tool))),
        list("Prompts", about.prompts.iter().map(|it| &it.name)),
        list("Resources", about.resources.iter().map(|it| &it.uri)),
        list(
            "Functions for scripts",
            about.bindings.iter().flat_map(|it| &it.functions).map(|it| &it.name),
        ),
        list("Reads", reads),
        list("Tells the agent", &about.instructions),
    ]
    .concat()
}

/// Describes the access that an unpinned plugin requests.
pub fn requests(config: &Config, name: &str, package: &Package) -> String {
    let Requests { named, open } = requests_of(config, name, package);
    if named.is_empty() && open.is_empty() {
        return "It asks for nothing.\n".to_owned();
    }
    list("It asks to", named.iter().map(requests::describe)) + &open_requests(open)
}

pub fn granted(pin: &Pin) -> String {
    list("Its pin lets it", allowances(pin))
}

pub fn moved(source: &Source, pin: &Pin, found: &str) -> String {
    let what = if matches!(source, Source::Registry(_)) {
        "the tag has moved"
    } else {
        "the file has changed"
    };
    format!("{what}: {source} has the SHA-256 {found}, and is pinned to {}", pin.sha256)
}

fn requests_of(config: &Config, name: &str, package: &Package) -> Requests {
    let settings = config.plugins.get(name).map(|section| section.settings.clone());
    Requests::of(&package.manifest, &settings.unwrap_or_default())
}

pub fn open_requests(keys: BTreeSet<&str>) -> String {
    let flag = |key| format!("--grant {key}={}", if key == "http" { "URL" } else { "PATH" });
    list("It gets these only if you name them", keys.into_iter().map(flag))
}

pub fn allowances(pin: &Pin) -> BTreeSet<String> {
    let Limits { seconds, memory_mb, output_mb, store_mb } = pin.limits;
    let limits = [
        seconds.map(|it| format!("take {it} s for a call")),
        memory_mb.map(|it| format!("use {it} MiB of memory")),
        output_mb.map(|it| format!("reply with {it} MiB")),
        store_mb.map(|it| format!("store {it} MiB")),
    ];
    pin.grants.to_set().iter().map(requests::describe).chain(limits.into_iter().flatten()).collect()
}

/// Formats a list with each item on one line, so that a manifest cannot forge a heading.
pub fn list(title: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: String =
        items.into_iter().map(|it| format!("  {}\n", one_line(it.as_ref()))).collect();
    if lines.is_empty() { lines } else { format!("{title}:\n{lines}") }
}

/// Compares entire manifests, so that no change goes unreported.
fn differences(json_path: &str, old: &Value, new: &Value, lines: &mut Vec<String>) {
    match (members(old), members(new)) {
        _ if old == new => {}
        (Some(old), Some(new)) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let [old, new] = [&old, &new].map(|it| it.get(key).unwrap_or(&Value::Null));
                differences(format!("{json_path}.{key}").trim_start_matches('.'), old, new, lines);
            }
        }
        _ => {
            let sides = [('-', old), ('+', new)].into_iter().filter(|(_, it)| !it.is_null());
            lines.extend(sides.map(|(sign, value)| format!("{sign} {json_path}: {value}")));
        }
    }
}

/// Returns the members of an object, or the items of a list keyed by their names.
fn members(value: &Value) -> Option<Map<String, Value>> {
    let Value::Array(items) = value else { return value.as_object().cloned() };
    let named = items
        .iter()
        .map(|it| Some((it.get("name").or(it.get("key"))?.as_str()?.to_owned(), it.clone())));
    named.collect::<Option<Map<_, _>>>().filter(|named| named.len() == items.len())
}
