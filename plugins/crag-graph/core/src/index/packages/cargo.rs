//! `Cargo.toml`: the names of crates, and their features.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::Root;
use crate::paths;

const DEPENDENCY_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

#[derive(Serialize, Deserialize)]
pub struct Package {
    pub directory: String,
    /// It is empty for a manifest that has only a workspace.
    name: String,
    library: String,
    /// The module at the top of the library, from `directory`.
    top: String,
    features: BTreeMap<String, Vec<String>>,
    dependencies: Vec<Dependency>,
    /// What the members of its workspace may inherit.
    shared: Vec<Dependency>,
}

#[derive(Serialize, Deserialize)]
struct Dependency {
    key: String,
    package: Option<String>,
    is_inherited: bool,
    is_optional: bool,
    features: Vec<String>,
}

fn strings(list: Option<&Value>) -> Vec<String> {
    list.and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(|it| Some(it.as_str()?.to_owned()))
        .collect()
}

fn dependencies(table: &Value) -> Vec<Dependency> {
    let each = |(key, value): (&String, &Value)| {
        let is_set = |key| value.get(key).and_then(Value::as_bool) == Some(true);
        Dependency {
            key: key.clone(),
            package: value.get("package").and_then(Value::as_str).map(str::to_owned),
            is_inherited: is_set("workspace"),
            is_optional: is_set("optional"),
            features: strings(value.get("features")),
        }
    };
    DEPENDENCY_TABLES
        .iter()
        .filter_map(|it| table.get(it)?.as_table())
        .flatten()
        .map(each)
        .collect()
}

impl Package {
    pub fn read(directory: &str, text: &str) -> Option<Self> {
        let file = Value::Table(toml::from_str::<Table>(text).ok()?);
        let text = |table, key| file.get(table)?.get(key)?.as_str();
        let entries = |key| file.get(key).and_then(Value::as_table).into_iter().flatten();
        let name = text("package", "name").unwrap_or_default();
        Some(Self {
            directory: directory.to_owned(),
            name: name.to_owned(),
            library: text("lib", "name").unwrap_or(name).replace('-', "_"),
            top: text("lib", "path").map_or("src", paths::without_extension).to_owned(),
            features: entries("features")
                .map(|(name, it)| (name.clone(), strings(Some(it))))
                .collect(),
            dependencies: [&file]
                .into_iter()
                .chain(entries("target").map(|it| it.1))
                .flat_map(dependencies)
                .collect(),
            shared: file.get("workspace").map(dependencies).unwrap_or_default(),
        })
    }

    /// The workspace's entry for a dependency, if it inherits one. `all` is sorted by directory.
    fn inherited<'p>(&self, all: &'p [Self], dependency: &Dependency) -> Option<&'p Dependency> {
        let directories = paths::ancestors(&self.directory).filter(|_| dependency.is_inherited);
        let above =
            directories.flat_map(|at| super::equal_range(all, |it| (*it.directory).cmp(at)));
        above.flat_map(|it| &it.shared).find(|it| it.key == dependency.key)
    }

    /// The index of the tree's package that a dependency means.
    fn target(&self, all: &[Self], dependency: &Dependency) -> Option<usize> {
        let name = self
            .inherited(all, dependency)
            .unwrap_or(dependency)
            .package
            .as_ref()
            .unwrap_or(&dependency.key);
        let shared = |it: &Self| {
            paths::shared_depth(&format!("{}/", it.directory), &format!("{}/", self.directory))
        };
        (0..all.len()).filter(|&it| all[it].name == *name).max_by_key(|&it| shared(&all[it]))
    }
}

pub fn roots(all: &[Package]) -> Vec<Root> {
    let mut roots = Vec::new();
    for package in all.iter().filter(|it| !it.name.is_empty()) {
        roots.extend(Root::new("rust", &package.library, (&package.directory, &package.top), ""));
        let is_renamed =
            |it: &&Dependency| package.inherited(all, it).unwrap_or(it).package.is_some();
        for dependency in package.dependencies.iter().filter(is_renamed) {
            // A name that leads out of the tree still hides a crate of that name.
            let place = package
                .target(all, dependency)
                .map_or(("", "?"), |it| (&*all[it].directory, &*all[it].top));
            roots.extend(Root::new(
                "rust",
                &dependency.key.replace('-', "_"),
                place,
                &package.directory,
            ));
        }
    }
    roots
}

/// For each package, the features that are on when these are asked of all of them. As in Cargo, a
/// package has every feature that any other turns on.
pub fn enabled_features(all: &[Package], asked: &[&str]) -> Vec<BTreeSet<String>> {
    let mut enabled = vec![BTreeSet::new(); all.len()];
    let of_dependency = |package: &Package, dependency: &Dependency| -> Vec<(usize, String)> {
        let inherited = package.inherited(all, dependency).into_iter().flat_map(|it| &it.features);
        let features: Vec<&String> = dependency.features.iter().chain(inherited).collect();
        let target = (!features.is_empty()).then(|| package.target(all, dependency)).flatten();
        target
            .into_iter()
            .flat_map(|at| features.iter().map(move |it| (at, (*it).clone())))
            .collect()
    };
    let mut waiting = Vec::new();
    for (at, package) in all.iter().enumerate() {
        waiting.extend(asked.iter().map(|it| (at, (*it).to_owned())));
        waiting.extend(
            package
                .dependencies
                .iter()
                .filter(|it| !it.is_optional)
                .flat_map(|it| of_dependency(package, it)),
        );
    }
    while let Some((at, feature)) = waiting.pop() {
        let package = &all[at];
        let named = |key: &str| {
            package.dependencies.iter().find(|it| it.key == key.trim_start_matches("dep:"))
        };
        if let Some((key, inner)) = feature.split_once('/') {
            waiting.extend(
                named(key.trim_end_matches('?'))
                    .and_then(|it| package.target(all, it))
                    .map(|it| (it, inner.to_owned())),
            );
            // `a/b` turns on an optional `a`, which `a?/b` does not.
            waiting.extend(named(key).filter(|it| it.is_optional).map(|it| (at, it.key.clone())));
        } else if enabled[at].insert(feature.clone()) {
            waiting.extend(
                package.features.get(&feature).into_iter().flatten().map(|it| (at, it.clone())),
            );
            waiting.extend(named(&feature).into_iter().flat_map(|it| of_dependency(package, it)));
        }
    }
    enabled
}
