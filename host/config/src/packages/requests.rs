//! What a manifest asks for, as the grants that would allow it.

use std::collections::{BTreeMap, BTreeSet};

use mortise_manifest::{Capabilities, Manifest};
use serde_json::Value;

use crate::Grant;

/// A request that leaves the choice to the operator.
pub const WILDCARD: &str = "*";

#[derive(Default)]
pub struct Requests {
    /// The grants that the operator gives by consenting.
    pub named: BTreeSet<Grant>,
    /// The keys for which the manifest requests `*`, so that the operator must supply the values.
    pub open: BTreeSet<&'static str>,
}

impl Requests {
    /// Collects a manifest's requests. A path that depends on one of the operator's `settings` is
    /// expanded now, so that a later default cannot change the grant.
    pub fn of(manifest: &Manifest, settings: &BTreeMap<String, Value>) -> Self {
        // Destructure every field, so that a new capability cannot bypass consent.
        let Capabilities {
            workspaces,
            referenced_files,
            files,
            places,
            databases,
            http,
            servers,
            store,
            workspace_folder: _,
            jobs,
            parsers,
            tools,
        } = &manifest.capabilities;
        let mut requests = Self::default();
        requests.open.extend((*workspaces || *referenced_files).then_some("workspaces"));
        for request in files {
            let key = if request.writable { "writable_files" } else { "files" };
            requests.add_paths(key, expand(&request.path, manifest, settings));
        }
        for request in databases {
            for path in &request.paths {
                let glob = path.rsplit_once('/').filter(|(_, name)| name.contains('*'));
                let path = glob.map_or(path.as_str(), |(directory, _)| directory);
                requests.add_paths("databases", expand(path, manifest, settings));
            }
            requests.add("tables", &request.tables);
        }
        requests.open.extend(http.iter().any(|url| url == WILDCARD).then_some("http"));
        requests.add("http", http.iter().filter(|url| *url != WILDCARD));
        requests.add("tools", tools);
        requests.add("env", manifest.settings.iter().flat_map(|setting| &setting.env));
        let variables = places.values().flatten().filter_map(|it| it.strip_prefix('$'));
        requests.add("env", variables.filter_map(|it| it.split('/').next()));
        let switches = [
            ("referenced_files", *referenced_files),
            ("servers", servers.is_some()),
            ("store", *store),
            ("jobs", *jobs),
            ("parsers", *parsers),
        ];
        let asked = switches.into_iter().filter(|(_, is_asked)| *is_asked);
        requests.named.extend(asked.map(|(key, _)| Grant::switch(key)));
        requests
    }

    fn add(&mut self, key: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
        self.named.extend(items.into_iter().map(|item| Grant::of(key, item.as_ref())));
    }

    fn add_paths(&mut self, key: &'static str, paths: Vec<String>) {
        self.open.extend(paths.is_empty().then_some(key));
        self.add(key, paths);
    }
}

/// Expands a manifest's path template to every path that it can have without environment variables.
fn expand(template: &str, manifest: &Manifest, settings: &BTreeMap<String, Value>) -> Vec<String> {
    const MAX_EXPANSIONS: usize = 16;
    let values = |part: &str| -> Vec<String> {
        let Some(key) = part.strip_prefix('{').and_then(|it| it.strip_suffix('}')) else {
            return vec![part.to_owned()];
        };
        let declared = manifest.settings.iter().find(|setting| setting.key == key);
        match settings.get(key).or(declared.and_then(|it| it.default.as_ref())) {
            Some(Value::String(value)) => vec![value.clone()],
            _ => manifest.capabilities.places.get(key).cloned().unwrap_or_default(),
        }
    };
    let mut parts = template.split('/').map(values);
    let first = parts.next().unwrap_or_default();
    let mut paths = parts.fold(first, |paths, part| {
        let joined =
            paths.iter().flat_map(|path| part.iter().map(move |it| format!("{path}/{it}")));
        joined.take(MAX_EXPANSIONS).collect()
    });
    // A `..` would make a grant look narrower than it is.
    paths.retain(|path| {
        (path.starts_with("~/") || std::path::Path::new(path).is_absolute())
            && !path.split(['/', '\\']).any(|part| part == WILDCARD || part == "..")
    });
    paths
}

/// Describes a grant, as a phrase that completes "it may".
pub fn describe(grant: &Grant) -> String {
    let item = grant.item.as_deref().unwrap_or_default();
    let is_relative = grant.is_path() && matches!(item.split('/').next(), Some("." | ".."));
    let item = &*if is_relative {
        format!("{item} (from the lock file's directory)")
    } else {
        item.to_owned()
    };
    match grant.key.as_str() {
        "workspaces" => format!("read what a call names below {item}"),
        "referenced_files" => {
            "read and index any file that its `workspaces` grant covers, even if no call names it"
                .to_owned()
        }
        "files" => format!("read {item}"),
        "writable_files" => format!("read and write {item}"),
        "databases" => format!("read the SQLite databases at {item}"),
        "tables" => format!("read the table {item}"),
        "env" => format!("take a setting from ${item}"),
        "http" => format!("reach {item}"),
        "servers" => "reach the servers that you set up for it".to_owned(),
        "store" => "keep data of its own".to_owned(),
        "jobs" => "run background jobs".to_owned(),
        "parsers" => "run the grammars and config parsers".to_owned(),
        "tools" if item == WILDCARD => "call every other plugin's tools".to_owned(),
        "tools" => match item.strip_prefix(WILDCARD) {
            Some(ending) => format!("call the tools whose names end with {ending}"),
            None => format!("call the tool {item}"),
        },
        _ => format!("have {grant}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn consent_covers_what_is_named_and_leaves_the_rest_to_the_operator() {
        let manifest = json!({
            "contract": "1.0.0", "name": "a", "version": "1", "description": "", "world": "tool-plugin",
            "settings": [{"key": "dir", "description": "", "kind": "string", "env": ["A_DIR"]}],
            "capabilities": {
                "workspaces": true, "http": ["*", "https://a.example"], "store": true,
                "places": {"dir": ["$XDG_DATA_HOME/a", "~/.a", "/users/*/a"]},
                "files": [{"path": "{dir}/notes"}, {"path": "~/a/../.ssh", "writable": true}],
                "databases": [{"paths": ["{dir}/*.db"], "tables": ["note"]}],
            },
        });
        let manifest = serde_json::from_value(manifest).unwrap();
        let named = |requests: &Requests| {
            requests.named.iter().map(Grant::to_string).collect::<Vec<_>>().join(" ")
        };
        let requests = Requests::of(&manifest, &BTreeMap::new());
        assert_eq!(
            named(&requests),
            "databases=~/.a env=A_DIR env=XDG_DATA_HOME files=~/.a/notes http=https://a.example \
             store tables=note"
        );
        assert_eq!(requests.open, ["http", "workspaces", "writable_files"].into());
        let moved = Requests::of(&manifest, &[("dir".to_owned(), json!("/b"))].into());
        assert!(named(&moved).contains("files=/b/notes"));
    }
}
