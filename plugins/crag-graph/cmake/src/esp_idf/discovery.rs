//! Finds the components that an ESP-IDF project could build.

use std::collections::{BTreeMap, VecDeque};

use mortise_text::path;

use super::manifest::{self, Dependency, MANIFEST};
use crate::Sdk;
use crate::machine::Machine;

pub struct Found {
    pub directory: String,
    /// `None` if its manifest is invalid. Each has the name of its component, if that was found.
    pub dependencies: Option<Vec<Dependency>>,
}

/// Each component by its name. The project's list must have been run.
pub fn find(machine: &Machine, project: &str, chip: Option<&str>) -> BTreeMap<String, Found> {
    let mut pending: VecDeque<_> =
        directories(machine, project).into_iter().map(|it| (it, true)).collect();
    let mut found = BTreeMap::new();
    while let Some((directory, is_listed)) = pending.pop_front() {
        let name = path::file_name(&directory).to_owned();
        // A dependency replaces only a component of the SDK.
        let stays = |it: &Found| it.directory == directory || !is_of_sdk(machine, &it.directory);
        if !is_listed && found.get(&name).is_some_and(stays) {
            continue;
        }
        let mut dependencies = match machine.tree.read(&path::join(&directory, MANIFEST)) {
            Some(bytes) => manifest::dependencies(&bytes, chip),
            None => Some(Vec::new()),
        };
        dependencies.iter_mut().for_each(|all| all.retain(|it| !it.applies.is_false()));
        for dependency in dependencies.iter_mut().flatten() {
            if let Some(place) = place_of(machine, project, &directory, dependency) {
                dependency.name = path::file_name(&place).to_owned();
                pending.push_back((place, false));
            }
        }
        found.insert(name, Found { directory, dependencies });
    }
    found
}

fn is_of_sdk(machine: &Machine, directory: &str) -> bool {
    machine.build.base.is_some_and(|it| path::directory(directory) == path::join(it, "components"))
}

/// The directory of a dependency, if it is there. Downloads are usually ignored by git, and so are
/// not among the tree's paths.
fn place_of(machine: &Machine, project: &str, owner: &str, of: &Dependency) -> Option<String> {
    let directory = match &of.path {
        Some(written) => {
            match ["${IDF_PATH}", "$IDF_PATH"].iter().find_map(|it| written.strip_prefix(it)) {
                Some(rest) => path::join(machine.build.base?, rest.trim_start_matches('/')),
                None => path::join(owner, &path::with_forward_slashes(written)),
            }
        }
        None => {
            let (namespace, name) = of.name.split_once('/').unwrap_or(("espressif", &of.name));
            path::join(project, &format!("managed_components/{namespace}__{name}"))
        }
    };
    machine.tree.read(&path::join(&directory, "CMakeLists.txt")).map(|_| directory)
}

/// The SDK's components and then the project's. A later one replaces an earlier one of its name.
fn directories(machine: &Machine, project: &str) -> Vec<String> {
    let base = machine.build.base;
    let lists_in = |directory: &str| {
        let files = machine.files_under(directory).iter();
        let lists = files.filter(|it| path::file_name(it) == "CMakeLists.txt");
        lists.map(|it| path::directory(it).to_owned()).collect::<Vec<_>>()
    };
    let components_in = |directory: String| match lists_in(&directory) {
        all if all.contains(&directory) => vec![directory],
        all => all.into_iter().filter(|it| path::directory(it) == directory).collect(),
    };
    let extra = machine.variable("EXTRA_COMPONENT_DIRS").unwrap_or_default();
    let extra =
        extra.words().iter().map(|it| match (base, it.text.strip_prefix("$($ENV{IDF_PATH}")) {
            (Some(base), Some(rest)) => format!("{base}{}", rest.trim_end_matches(')')),
            _ => path::join(project, &it.text),
        });
    let [managed, components, main] =
        ["managed_components", "components", "main"].map(|it| path::join(project, it));
    let of_sdk = base.map(|it| path::join(it, "components"));
    let places = of_sdk.into_iter().chain([managed]).chain(extra).chain([components, main]);
    let mut all: Vec<String> = places.flat_map(components_in).collect();
    // A workspace may be one component, or a collection of them.
    if all.iter().all(|it| !path::is_within(it, project)) || base.is_none() {
        let registers = |directory: &String| {
            let list =
                machine.tree.read(&path::join(directory, "CMakeLists.txt")).unwrap_or_default();
            let text = mortise_text::decode(&list);
            Sdk::used_by(&text) == Some(Sdk::EspIdf) && !text.contains("project.cmake")
        };
        let mut loose = lists_in(project);
        loose.sort_unstable_by_key(String::len);
        for directory in loose.into_iter().filter(registers) {
            if !all.iter().any(|it| path::is_within(&directory, it)) {
                all.push(directory);
            }
        }
    }
    all
}
