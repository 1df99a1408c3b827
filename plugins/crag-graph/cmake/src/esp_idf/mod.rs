//! ESP-IDF runs the list of each component, and that calls `idf_component_register`.

mod discovery;
mod manifest;
mod selection;

use std::collections::{BTreeMap, BTreeSet};

pub use manifest::MANIFEST;
use mortise_conditions::{Cond, States};
use mortise_make::{Kind, Origin, Value, Word};
use mortise_text::path;
pub use selection::{Component, components};

use crate::Setting;
use crate::machine::{Exit, Machine, word};
use crate::record::is_source;
use crate::syntax::Argument;

/// The variable that is set while the bootloader is built.
pub(crate) const BOOTLOADER: &str = "BOOTLOADER_BUILD";

/// The variable that is set while only the requirements are gathered.
const EARLY: &str = "CMAKE_BUILD_EARLY_EXPANSION";

/// The property by which a project replaces the components that every other requires.
const COMMON_PROPERTY: &str = "__COMPONENT_REQUIRES_COMMON";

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

/// An application or its bootloader.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    /// The top of the SDK, if it is among the tree's paths.
    pub base: Option<&'a str>,
    pub application: &'a str,
    pub chip: Option<&'a str>,
    pub is_bootloader: bool,
}

impl Program<'_> {
    /// The directory of its project. The bootloader's is in the SDK.
    fn directory(&self) -> String {
        let of_bootloader = |base| path::join(base, "components/bootloader/subproject");
        let base = self.base.filter(|_| self.is_bootloader);
        base.map_or_else(|| self.application.to_owned(), of_bootloader)
    }

    fn architecture(&self) -> Option<&'static str> {
        self.chip.map(|chip| match chip {
            "esp32" | "esp32s2" | "esp32s3" => "xtensa",
            "linux" => "",
            _ => "riscv",
        })
    }
}

pub(crate) fn build(machine: &mut Machine) {
    let (base, application) = (machine.build.base, machine.build.application);
    let chip = match (machine.build.setting)("CONFIG_IDF_TARGET") {
        Setting::Text(text) => Some(text),
        _ => None,
    };
    let is_bootloader = matches!((machine.build.setting)(BOOTLOADER), Setting::Text(_));
    let program = Program { base, application, chip: chip.as_deref(), is_bootloader };
    let components = components(machine.tree, program);
    run_project(machine, program);

    let in_build = |(name, it): (&String, &Component)| {
        Value::one_of([Word::new(name.as_str(), Kind::Plain, it.is_built.clone())])
    };
    let mut names = base.map_or_else(|| Value::opaque("$(BUILD_COMPONENTS)"), |_| Value::default());
    components.iter().map(in_build).for_each(|it| names.append(it));
    machine.replace("BUILD_COMPONENTS", names);
    for (name, Component { directory, .. }) in &components {
        for property in ["COMPONENT_DIR", "COMPONENT_LIB"] {
            machine.set_texts(&[(&format!("{name} {property}"), directory)]);
        }
    }
    // The SDK's top list sets flags by the config, such as `NDEBUG`.
    if let Some(base) = base {
        machine.enter(base, |_| {});
        machine.record.doubts.clear();
    }
    // A component that is left out is run too, so that its sources have that as their reason.
    let project =
        Origin { file: path::join(&program.directory(), "CMakeLists.txt").into(), line: 1 };
    for (name, Component { directory, is_built }) in &components {
        machine.record.entered = is_built.clone();
        machine.tests = vec![(project.clone(), is_built.clone())];
        run_component(machine, name, directory);
    }

    let own = is_project(machine, application).then_some(application);
    let mut all: BTreeSet<String> = components.into_values().map(|it| it.directory).collect();
    all.extend(base.into_iter().chain(own).map(str::to_owned));
    let is_outermost = |it: &&String| !path::ancestors(it).skip(1).any(|outer| all.contains(outer));
    machine.record.tops = all.iter().filter(is_outermost).cloned().collect();
}

fn is_project(machine: &Machine, directory: &str) -> bool {
    let list = machine.tree.read(&path::join(directory, "CMakeLists.txt"));
    list.is_some_and(|it| mortise_text::decode(&it).contains("project.cmake"))
}

/// Sets the variables that the SDK gives every list, and runs the project's own list.
fn run_project(machine: &mut Machine, program: Program) {
    let directory = program.directory();
    for (name, value) in [
        ("IDF_TARGET", program.chip),
        ("IDF_TARGET_ARCH", program.architecture()),
        ("IDF_PATH", program.base),
    ] {
        machine.replace(name, value.map_or_else(|| Value::opaque(format!("$({name})")), word));
    }
    machine.set_texts(&[
        ("ESP_PLATFORM", "1"),
        ("PROJECT_DIR", &directory),
        ("PROJECT_SOURCE_DIR", program.application),
        ("CMAKE_SOURCE_DIR", &directory),
        ("CMAKE_C_COMPILER_ID", "GNU"),
        ("CMAKE_SCRIPT_MODE_FILE", ""),
        (EARLY, ""),
    ]);
    let in_bootloader = Word::new("1", Kind::Plain, Cond::is(BOOTLOADER, States::ENABLED));
    machine.replace("NON_OS_BUILD", Value::one_of([in_bootloader]));
    machine.add_defines(&word("ESP_PLATFORM"), None);
    machine.under(Cond::is(BOOTLOADER, States::ENABLED), |it| {
        it.add_defines(&word("NON_OS_BUILD"), None)
    });
    if let Some(base) = program.base {
        machine.run_file(&path::join(base, "tools/cmake/version.cmake"));
    }
    if is_project(machine, &directory) && program.base != Some(&directory) {
        machine.run_file(&path::join(&directory, "CMakeLists.txt"));
    }
    machine.record.doubts.clear();
}

fn run_component(machine: &mut Machine, name: &str, directory: &str) {
    machine.enter(directory, |it| {
        it.set_texts(&[("COMPONENT_NAME", name)]);
        for variable in ["COMPONENT_LIB", "COMPONENT_TARGET", "COMPONENT_DIR", "COMPONENT_PATH"] {
            it.set_texts(&[(variable, directory)]);
        }
    });
}

/// Runs one of ESP-IDF's commands. Returns false for any other.
pub(crate) fn execute(machine: &mut Machine, command: &str, arguments: &[Argument]) -> bool {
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
        ("idf_build_set_property", [Some(name), _, ..]) => {
            let list = machine.expand(&arguments[1].text);
            match name.as_str() {
                "MINIMAL_BUILD" | COMMON_PROPERTY => machine.set(name, list),
                "COMPILE_DEFINITIONS" => machine.add_defines(&list, None),
                "COMPILE_OPTIONS" | "C_COMPILE_OPTIONS" => machine.add_options(&list, None),
                _ => {}
            }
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
    if machine.is_true(EARLY).is_true() {
        let reached = machine.condition.clone();
        for keyword in ["REQUIRES", "PRIV_REQUIRES"] {
            machine.record.requirements.append(list(keyword).under(&reached));
        }
        machine.record.registered = machine.record.registered.clone().or(reached.clone());
        return machine.exits.push((machine.at.clone(), reached, Exit::Return));
    }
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
}
