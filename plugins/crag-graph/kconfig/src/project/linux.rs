//! Linux reads one architecture's Kconfig, which make names in the environment.

use std::fmt::Write;

use mortise_text::path;

use super::Project;
use crate::tree::Tree;

/// Values of `ARCH`, and other usual names, that are not the name of their directory.
const ALIASES: [(&str, &str); 11] = [
    ("x86_64", "x86"),
    ("i386", "x86"),
    ("amd64", "x86"),
    ("x86-64", "x86"),
    ("aarch64", "arm64"),
    ("riscv64", "riscv"),
    ("ppc", "powerpc"),
    ("s390x", "s390"),
    ("sparc32", "sparc"),
    ("sparc64", "sparc"),
    ("parisc64", "parisc"),
];

/// The option that is on for a directory of Linux's `arch/`, without `CONFIG_`.
pub fn architecture_option(directory: &str) -> String {
    match directory {
        "powerpc" => "PPC".to_owned(),
        "sh" => "SUPERH".to_owned(),
        "um" => "UML".to_owned(),
        _ => directory.to_ascii_uppercase(),
    }
}

pub fn directory_of(target: &str) -> &str {
    ALIASES.iter().find(|it| it.0 == target).map_or(target, |it| it.1)
}

/// The name of the file that `make defconfig` reads.
pub fn default_config(project: &Project, tree: &dyn Tree, target: &str) -> Option<String> {
    let directory = format!("{}/arch/{}", project.base, directory_of(target));
    let makefile = tree.text(&format!("{directory}/Makefile")).unwrap_or_default();
    let assignments = makefile.lines().filter(|it| it.trim_start().starts_with("KBUILD_DEFCONFIG"));
    let named = assignments.filter_map(|it| it.split_whitespace().last()).map(str::to_owned);
    let own = format!(
        "{}_defconfig",
        if matches!(target, "x86" | "amd64" | "um") { "x86_64" } else { target }
    );
    // Where a makefile names several, the last is for the plain name of the architecture.
    [own]
        .into_iter()
        .chain(named.rev())
        .find(|it| tree.exists(&format!("{directory}/configs/{it}")))
}

pub fn has_new_choices(tree: &dyn Tree, base: &str) -> bool {
    let header = tree.text(&path::join(base, "scripts/kconfig/expr.h"));
    header.is_some_and(|it| it.contains("choice_members"))
}

/// It is empty for a tree such as U-Boot, whose Kconfig has all architectures at once.
pub fn architectures(project: &Project, tree: &dyn Tree) -> Vec<String> {
    let names_one = |file: &str| {
        let text = tree.text(&path::join(&project.base, file)).unwrap_or_default();
        ["arch/$(SRCARCH)/", "arch/$SRCARCH/", "arch/$(ARCH)/K"].iter().any(|it| text.contains(it))
    };
    if !names_one("Kconfig") && !names_one("arch/Kconfig") {
        return Vec::new();
    }
    let files = tree.glob(&project.base, "arch/*/Kconfig");
    files.iter().map(|it| path::file_name(path::directory(it)).to_owned()).collect()
}

pub fn architecture_of_path(project: &Project, tree: &dyn Tree, path: &str) -> Option<String> {
    let inside = path::relative_to(&project.base, path)?;
    let directory = inside.strip_prefix("arch/")?.split('/').next()?;
    let name = path::file_name(path);
    let architecture = match directory {
        "x86" if name.starts_with("i386") => "i386",
        "sparc" if name.contains("64") => "sparc64",
        "parisc" if name.contains("64") => "parisc64",
        other => other,
    };
    architectures(project, tree).iter().any(|it| it == directory).then(|| architecture.to_owned())
}

pub fn set_up(project: &mut Project, tree: &dyn Tree) -> Option<()> {
    let all = architectures(project, tree);
    project.set(&[("SUBARCH", "x86"), ("HEADER_ARCH", "x86")]);
    if all.is_empty() {
        project.target = None;
        return Some(());
    }
    let Some(target) = project.target.clone() else {
        add_all_architectures(project, &all);
        return Some(());
    };
    let directory = directory_of(&target);
    let is_known_to_make = matches!(&*target, "x86_64" | "i386" | "sparc64" | "parisc64");
    project.set(&[
        ("ARCH", if is_known_to_make { &target } else { directory }),
        ("SRCARCH", directory),
    ]);
    all.iter().any(|it| it == directory).then_some(())
}

/// Adds an architecture that is a choice among all the real ones.
fn add_all_architectures(project: &mut Project, all: &[String]) {
    const ANY: &str = "<any>";
    project.set(&[("ARCH", ANY), ("SRCARCH", ANY)]);
    let (mut choice, mut blocks) = ("choice\nprompt \"Architecture\"\n".to_owned(), String::new());
    for name in all {
        let option = architecture_option(name);
        _ = writeln!(choice, "config {option}\nbool \"{name}\"");
        _ = writeln!(blocks, "if {option}\nsource \"arch/{name}/Kconfig\"\nendif");
    }
    let directory = path::join(&project.base, &format!("arch/{ANY}"));
    project
        .generated
        .insert(format!("{directory}/Kconfig"), format!("{choice}endchoice\n{blocks}"));
    let debug = "osource \"arch/*/Kconfig.debug\"".to_owned();
    project.generated.insert(format!("{directory}/Kconfig.debug"), debug);
}
