//! Zephyr runs its own top list, which enters every subsystem, and then the application's.

use mortise_kbuild::{Effect, Flag};
use mortise_make::Value;
use mortise_text::path;

use crate::Setting;
use crate::machine::{Machine, word};

pub fn build(machine: &mut Machine) {
    let (base, application) = (machine.build.base, machine.build.application);
    let text_of = |name: &str| match (machine.build.setting)(name) {
        Setting::Text(text) => Some(text),
        _ => None,
    };
    let soc =
        base.zip(text_of("CONFIG_SOC")).and_then(|(base, soc)| soc_directory(machine, base, &soc));
    let known = [
        ("ARCH", text_of("CONFIG_ARCH")),
        ("BOARD", text_of("CONFIG_BOARD")),
        ("SOC_NAME", text_of("CONFIG_SOC")),
        ("SOC_SERIES", text_of("CONFIG_SOC_SERIES")),
        ("SOC_FAMILY", text_of("CONFIG_SOC_FAMILY")),
        ("SOC_FULL_DIR", soc),
        ("BOARD_DIR", machine.build.board.map(str::to_owned)),
        ("BOARD_DIRECTORIES", machine.build.board.map(str::to_owned)),
        ("ZEPHYR_BASE", Some(base.unwrap_or(application).to_owned())),
        ("ARCH_DIR", base.map(|it| path::join(it, "arch"))),
        ("SOC_DIR", base.map(|it| path::join(it, "soc"))),
    ];
    for (name, value) in known {
        machine.replace(
            name,
            value.map_or_else(|| Value::opaque(format!("$({name})")), |it| word(&it)),
        );
    }
    machine.set_texts(&[("APPLICATION_SOURCE_DIR", application), ("CMAKE_C_COMPILER_ID", "GNU")]);
    machine.add_defines(&Value::text("KERNEL __ZEPHYR__"), None);
    if let Some(base) = base {
        let effect = Effect::IncludeDirectory(path::join(base, "include"));
        machine.record.add_flag(Flag { condition: true.into(), effect }, None);
    }

    // In a part of Zephyr's tree, each outermost list is taken to be entered.
    let lists = machine
        .files_under(application)
        .iter()
        .filter(|it| path::file_name(it) == "CMakeLists.txt");
    let mut directories: Vec<&str> = lists.map(|it| path::directory(it)).collect();
    directories.sort_unstable_by_key(|it| it.len());
    let mut starts: Vec<&str> = Vec::from_iter(base);
    for directory in directories {
        if !starts.iter().any(|it| path::is_within(directory, it)) {
            starts.push(directory);
        }
    }
    machine.record.tops = starts.iter().map(|&it| it.to_owned()).collect();
    starts.extend(Some(application).filter(|it| !starts.contains(it)));
    for directory in starts.into_iter().chain(machine.build.board) {
        if !machine.record.visited.contains(directory) {
            machine.enter(directory, |_| {});
        }
    }
}

/// The directory whose `soc.yml` names this SoC.
fn soc_directory(machine: &Machine, base: &str, soc: &str) -> Option<String> {
    let lists = machine.files_under(&path::join(base, "soc")).iter();
    let mut directories =
        lists.filter(|it| path::file_name(it) == "CMakeLists.txt").map(|it| path::directory(it));
    let names_it = |directory: &&str| {
        let bytes = machine.tree.read(&path::join(directory, "soc.yml")).unwrap_or_default();
        mortise_text::decode(&bytes)
            .lines()
            .any(|it| it.trim().strip_prefix("- name:").map(str::trim) == Some(soc))
    };
    directories.find(names_it).map(str::to_owned)
}
