//! ESP-IDF runs the list of each component, and that calls `idf_component_register`.

use std::collections::{BTreeMap, BTreeSet};

use mortise_conditions::{Cond, States};
use mortise_kbuild::Reason;
use mortise_make::{Kind, Value, Word};
use mortise_text::path;

use crate::machine::{Machine, word};
use crate::record::is_source;
use crate::syntax::Argument;
use crate::{Sdk, Setting};

/// The variable that is set while the bootloader is built.
pub const BOOTLOADER: &str = "BOOTLOADER_BUILD";

/// The components that every other requires without saying so.
const COMMON: &str = "cxx esp_libc newlib freertos esp_hw_support heap log soc hal esp_rom \
                      esp_common esp_system esp_stdio xtensa riscv main";

const KEYWORDS: [&str; 13] = [
    "SRCS",
    "SRC_DIRS",
    "EXCLUDE_SRCS",
    "INCLUDE_DIRS",
    "PRIV_INCLUDE_DIRS",
    "REQUIRES",
    "PRIV_REQUIRES",
    "LDFRAGMENTS",
    "REQUIRED_IDF_TARGETS",
    "EMBED_FILES",
    "EMBED_TXTFILES",
    "KCONFIG",
    "WHOLE_ARCHIVE",
];

fn text_setting(machine: &Machine, name: &str) -> Option<String> {
    match (machine.build.setting)(name) {
        Setting::Text(text) => Some(text),
        _ => None,
    }
}

pub fn build(machine: &mut Machine) {
    let (base, application) = (machine.build.base, machine.build.application);
    let chip = text_setting(machine, "CONFIG_IDF_TARGET");
    let architecture = text_setting(machine, "CONFIG_IDF_TARGET_ARCH");
    for (name, value) in [
        ("IDF_TARGET", chip),
        ("IDF_TARGET_ARCH", architecture),
        ("IDF_PATH", base.map(str::to_owned)),
    ] {
        machine.replace(
            name,
            value.map_or_else(|| Value::opaque(format!("$({name})")), |it| word(&it)),
        );
    }
    machine.set_texts(&[
        ("ESP_PLATFORM", "1"),
        ("PROJECT_DIR", application),
        ("CMAKE_SOURCE_DIR", application),
    ]);
    machine.set_texts(&[
        ("CMAKE_C_COMPILER_ID", "GNU"),
        ("CMAKE_BUILD_EARLY_EXPANSION", ""),
        ("CMAKE_SCRIPT_MODE_FILE", ""),
    ]);
    let in_bootloader = Word::new("1", Kind::Plain, Cond::is(BOOTLOADER, States::ENABLED));
    machine.replace("NON_OS_BUILD", Value::one_of([in_bootloader]));
    machine.add_defines(&word("ESP_PLATFORM"), None);
    machine.under(Cond::is(BOOTLOADER, States::ENABLED), |it| {
        it.add_defines(&word("NON_OS_BUILD"), None)
    });

    let project = path::join(application, "CMakeLists.txt");
    let is_project = machine
        .tree
        .read(&project)
        .is_some_and(|it| mortise_text::decode(&it).contains("project.cmake"));
    if is_project && base != Some(application) {
        machine.run_file(&project);
        machine.record.doubts.clear();
    }
    let components = components(machine);
    for (name, directory) in &components {
        machine.set_texts(&[(&format!("{name} COMPONENT_DIR"), directory)]);
    }
    for (name, directory) in &components {
        machine.enter(directory, |it| {
            it.set_texts(&[
                ("COMPONENT_NAME", name),
                ("COMPONENT_LIB", directory),
                ("COMPONENT_TARGET", directory),
            ]);
            it.set_texts(&[("COMPONENT_DIR", directory), ("COMPONENT_PATH", directory)]);
        });
    }
    leave_out_unrequired(machine, &components);
    if let Some(base) = base {
        machine.doubt_under(
            &path::join(base, "components/bootloader/subproject"),
            "the bootloader's own project",
        );
    }
    machine.record.tops = components.into_values().collect();
    machine
        .record
        .tops
        .extend(base.into_iter().chain(is_project.then_some(application)).map(str::to_owned));
    let all = BTreeSet::from_iter(machine.record.tops.clone());
    machine.record.tops.retain(|it| !path::ancestors(it).skip(1).any(|outer| all.contains(outer)));
    machine.record.tops.dedup();
}

/// Each component's directory, by its name. A later one replaces an earlier one.
fn components(machine: &Machine) -> BTreeMap<String, String> {
    let (base, application) = (machine.build.base, machine.build.application);
    let lists_in = |directory: &str| {
        let lists = machine
            .files_under(directory)
            .iter()
            .filter(|it| path::file_name(it) == "CMakeLists.txt");
        lists.map(|it| path::directory(it).to_owned()).collect::<Vec<_>>()
    };
    let components_in = |directory: &str| match lists_in(directory) {
        all if all.iter().any(|it| it == directory) => vec![directory.to_owned()],
        all => all.into_iter().filter(|it| path::directory(it) == directory).collect(),
    };
    let extra = machine.variable("EXTRA_COMPONENT_DIRS").unwrap_or_default();
    let extra =
        extra.words().iter().map(|it| match (base, it.text.strip_prefix("$($ENV{IDF_PATH}")) {
            (Some(base), Some(rest)) => format!("{base}{}", rest.trim_end_matches(')')),
            _ => path::join(application, &it.text),
        });
    let own = ["managed_components", "components", "main"].map(|it| path::join(application, it));
    let places = base.map(|it| path::join(it, "components")).into_iter().chain(extra).chain(own);
    let mut directories: Vec<String> = places.flat_map(|it| components_in(&it)).collect();
    // A workspace may be one component, or a collection of them.
    if directories.iter().all(|it| !path::is_within(it, application)) || base.is_none() {
        let registers = |directory: &String| {
            let list =
                machine.tree.read(&path::join(directory, "CMakeLists.txt")).unwrap_or_default();
            let text = mortise_text::decode(&list);
            Sdk::used_by(&text) == Some(Sdk::EspIdf) && !text.contains("project.cmake")
        };
        let mut loose = lists_in(application);
        loose.sort_unstable_by_key(String::len);
        for directory in loose.into_iter().filter(registers) {
            if !directories.iter().any(|it| path::is_within(&directory, it)) {
                directories.push(directory);
            }
        }
    }
    directories.into_iter().map(|it| (path::file_name(&it).to_owned(), it)).collect()
}

/// A project that sets `COMPONENTS`, or asks for a minimal build, builds only what those require.
fn leave_out_unrequired(machine: &mut Machine, components: &BTreeMap<String, String>) {
    let chosen = machine.variable("COMPONENTS").unwrap_or_default();
    if chosen.words().is_empty() && !machine.is_true("MINIMAL_BUILD").is_true() {
        return;
    }
    let mut pending: Vec<&str> =
        COMMON.split_whitespace().chain(chosen.words().iter().map(|it| &*it.text)).collect();
    let mut required = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if required.insert(name) {
            pending.extend(
                machine.record.requirements.get(name).into_iter().flatten().map(String::as_str),
            );
        }
    }
    let file = path::join(machine.build.application, "CMakeLists.txt");
    let is_exact = required.iter().all(|it| !it.contains("$("));
    // The component manager adds what an `idf_component.yml` depends on.
    let is_managed = |directory: &str| directory.contains("/managed_components/");
    let left_out: BTreeMap<&str, &String> = components
        .iter()
        .filter(|(name, it)| !required.contains(name.as_str()) && !is_managed(it))
        .map(|(name, directory)| (directory.as_str(), name))
        .collect();
    for (path, source) in &mut machine.record.sources {
        for name in path::ancestors(path).skip(1).filter_map(|it| left_out.get(it)) {
            let unknown = Cond::Unknown(format!("required({name})").into());
            let condition = if is_exact { Cond::False } else { unknown };
            source.built = source.built.clone().and(condition.clone());
            source.reasons.insert(0, Reason { file: file.clone(), line: 1, condition });
        }
    }
}

/// Runs one of ESP-IDF's commands. Returns false for any other.
pub fn execute(machine: &mut Machine, command: &str, arguments: &[Argument]) -> bool {
    let texts: Vec<Option<String>> =
        arguments.iter().take(3).map(|it| machine.text_of(Some(it))).collect();
    match (command, &texts[..]) {
        ("idf_component_register", _) => register(machine, arguments),
        ("idf_build_get_property", [Some(name), Some(property), ..]) => {
            let is_off = matches!(property.as_str(), "ESP_TEE_BUILD" | "IDF_BUILD_V2");
            let unknown =
                || if is_off { Value::default() } else { Value::opaque(format!("$({property})")) };
            let value = match property.as_str() {
                BOOTLOADER => machine.variable("NON_OS_BUILD"),
                _ => machine.assigned(property).cloned(),
            };
            machine.set(name, value.unwrap_or_else(unknown));
        }
        ("idf_build_set_property", [Some(name), Some(value), ..]) if name == "MINIMAL_BUILD" => {
            machine.set(name, word(value));
        }
        ("idf_build_set_property", _) => {}
        ("idf_component_get_property", [Some(name), Some(component), Some(property)]) => {
            let value = machine.assigned(&format!("{component} {property}")).cloned();
            machine.set(name, value.unwrap_or_else(|| Value::opaque(format!("$({property})"))));
        }
        _ => return false,
    }
    true
}

fn register(machine: &mut Machine, arguments: &[Argument]) {
    let (mut lists, mut keyword) = (BTreeMap::<&str, Value>::new(), "");
    for item in machine.stamped(machine.expand_all(arguments)).words() {
        match KEYWORDS.iter().find(|it| ***it == *item.text) {
            Some(found) => keyword = found,
            None => lists.entry(keyword).or_default().append(Value::one_of([item.clone()])),
        }
    }
    let list = |keyword: &str| lists.get(keyword).cloned().unwrap_or_default();
    let directory = machine.directory.clone();
    let sources = match lists.get("SRC_DIRS").filter(|_| !lists.contains_key("SRCS")) {
        Some(directories) => {
            let patterns = directories.map(|it| Some(it.with_text(format!("{}/*", it.text))));
            let excluded = list("EXCLUDE_SRCS");
            machine.glob(&patterns, false).map(|file| {
                let same = excluded
                    .words()
                    .iter()
                    .filter(|it| path::join(&directory, &it.text) == *file.text);
                let kept = file.under(&Cond::any(same.map(|it| it.condition.clone())).negated());
                (is_source(&file.text) || !file.is_plain()).then_some(kept)
            })
        }
        None => list("SRCS"),
    };
    machine.add_sources(&sources, Some(&directory));
    machine.add_directories(&list("INCLUDE_DIRS"), None);
    machine.add_directories(&list("PRIV_INCLUDE_DIRS"), Some(&directory));

    // Requirements are gathered before there is a config, so every option is off then.
    let is_required = |it: &&Word| {
        let holds = it.condition.clone().and(machine.condition.clone());
        !holds
            .resolve(&mut |_: &str| vec![(Cond::True, mortise_conditions::Meaning::Undefined)])
            .is_false()
    };
    let [public, private] = ["REQUIRES", "PRIV_REQUIRES"].map(list);
    let names: Vec<String> = public
        .words()
        .iter()
        .chain(private.words())
        .filter(is_required)
        .map(|it| it.text.to_string())
        .collect();
    machine
        .record
        .requirements
        .entry(path::file_name(&directory).to_owned())
        .or_default()
        .extend(names);
}
