//! Finds the top directory of each Kbuild tree. A false positive would mark all unlisted files
//! dead.

use std::collections::BTreeSet;

use mortise_text::path::{self, is_within};

use crate::architecture;
use crate::files::{Files, MAKEFILE_NAMES};

pub struct Start {
    pub directory: String,
    /// Its Makefile drives the whole build, as Linux's does. Otherwise it is a part, or a module.
    pub is_root: bool,
    /// Its Makefile also runs the compiler itself, on files that no list names.
    pub has_own_rules: bool,
}

pub fn find(files: &Files) -> Vec<Start> {
    let makefiles = files.under("").iter().map(|path| path::split(path));
    let mut directories: Vec<&str> =
        makefiles.filter(|(_, name)| MAKEFILE_NAMES.contains(name)).map(|(at, _)| at).collect();
    directories.sort_unstable_by_key(|directory| (directory.len(), *directory));
    directories.dedup();
    let mut starts: Vec<Start> = Vec::new();
    let mut imitations: Vec<&str> = Vec::new();
    for directory in directories {
        if starts.iter().any(|start| is_within(directory, &start.directory)) {
            continue;
        }
        let makefile = files.text(&path::join(directory, "Makefile")).unwrap_or_default();
        let makefile = with_includes(files, directory, makefile);
        let lists = files.makefile_in(directory).and_then(|path| files.text(&path));
        let lists = lists.unwrap_or_default();
        let is_module = assigned(&lists).any(|name| name == "obj-m") || makefile.contains(" M=");
        let has_own_rules = runs_compiler(&makefile);
        let is_root = is_root(files, directory, &makefile, &lists);
        if !is_root && !is_module && (has_own_rules || reads_own_lists(files, directory, &makefile))
        {
            // This imitates Kbuild's style, but gives the lists in and below it another meaning.
            imitations.extend(makefile.contains("obj-y").then_some(directory));
        } else if is_root
            || lists_objects(&lists)
                && (is_module || !imitations.iter().any(|outer| is_within(directory, outer)))
        {
            let has_own_rules = has_own_rules && !is_root;
            starts.push(Start { directory: directory.to_owned(), is_root, has_own_rules });
        }
    }
    starts.sort_by(|a, b| a.directory.cmp(&b.directory));
    starts
}

/// An ordinary project often keeps its rules in a file that each Makefile includes.
fn with_includes(files: &Files, directory: &str, makefile: String) -> String {
    let names =
        makefile.lines().filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
    // A variable before the name is taken to be the Makefile's directory or the workspace's.
    let names = names.map(|name| name.trim().rsplit(")/").next().unwrap_or(name));
    let read = |name| [directory, ""].into_iter().find_map(|at| files.text(&path::join(at, name)));
    let included: Vec<String> = BTreeSet::from_iter(names).into_iter().filter_map(read).collect();
    [makefile, included.join("\n")].join("\n")
}

fn is_root(files: &Files, directory: &str, makefile: &str, lists: &str) -> bool {
    let lists_directories = assigned(makefile).any(|name| matches!(name, "core-y" | "libs-y"));
    let has_architectures = || architecture::names(files, directory).next().is_some();
    let has_lists_below = || {
        let below = files.under(directory).iter().filter(|path| {
            let (parent, name) = path::split(path);
            parent != directory && MAKEFILE_NAMES.contains(&name)
        });
        below.filter_map(|path| files.text(path)).any(|text| lists_objects(&text))
    };
    let is_architecture = path::split(path::split(directory).0).1 == "arch";
    let is_kbuild = !runs_compiler(makefile) || makefile.contains("KBUILD_");
    let picks_architecture = lists_objects(lists) || makefile.contains("arch/$(SRCARCH)");
    is_kbuild
        && !is_architecture
        && (lists_directories || picks_architecture && has_architectures())
        && has_lists_below()
}

/// Whether the text adds to `obj-y`, `obj-m`, `obj-$(CONFIG_X)` or the like.
pub fn lists_objects(text: &str) -> bool {
    let is_list = |name: &str| match name.split_once('-') {
        Some(("obj", "y" | "m") | ("lib", "y")) => true,
        Some(("obj" | "lib", option)) => option.starts_with('$') && option.contains("CONFIG_"),
        _ => false,
    };
    assigned(text).any(is_list)
}

pub fn assigned(text: &str) -> impl Iterator<Item = &str> {
    let names = text.lines().filter_map(|line| Some(line.split_once('=')?.0));
    names.map(|name| name.trim_end_matches([':', '+', '?']).trim_matches([' ', '\t', '\u{FEFF}']))
}

fn runs_compiler(makefile: &str) -> bool {
    let is_compiler = |word: &str| {
        let word = word.trim_start_matches(['@', '-']).trim_start_matches("$(Q)");
        matches!(word, "$(CC)" | "${CC}" | "$(CXX)" | "$(LD)" | "$(LINK.c)" | "cc" | "clang")
            || word.ends_with("gcc")
    };
    let recipes = makefile.lines().filter(|line| line.starts_with('\t'));
    recipes.filter_map(|line| line.split_whitespace().next()).any(is_compiler)
}

/// Whether a Makefile consumes `obj-y` itself, as one with its own goal and no Kconfig does.
fn reads_own_lists(files: &Files, directory: &str, makefile: &str) -> bool {
    let has_goal =
        makefile.lines().any(|line| line.starts_with("all:") || line.starts_with("all :"));
    let has_kconfig = files.exists(&path::join(directory, "Kconfig"));
    !has_kconfig && (has_goal || makefile.contains("$(obj-y") && !makefile.contains("$(obj)"))
}
