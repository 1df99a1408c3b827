//! The directories of `arch/`: the option that picks each, and what its compiler predefines.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_text::path;

use crate::files::Files;
use crate::options::{Options, is_set};
use crate::scope::Exports;
use crate::{Effect, Flag};

const KNOWN: &str = "alpha arc arm arm64 csky hexagon ia64 loongarch m68k microblaze mips nios2 \
                     openrisc parisc powerpc riscv s390 sandbox sh sparc um x86 xtensa";

pub struct Architecture {
    pub directory: String,
    pub condition: Cond,
    /// What the top Makefile exports when it builds for this one.
    pub exports: Rc<Exports>,
}

/// The architectures of the tree at `root`.
pub fn names<'a>(files: &'a Files, root: &str) -> impl Iterator<Item = &'a str> {
    let found = ["Kbuild", "Makefile"].map(|name| path::join(root, &format!("arch/*/{name}")));
    let mut directories: Vec<&str> =
        found.iter().flat_map(|glob| files.glob(glob)).map(|file| path::split(file).0).collect();
    directories.sort_unstable();
    directories.dedup();
    // BusyBox's `arch/` holds only compiler flags, which no option picks.
    directories.retain(|directory| {
        let has_sources = files.under(directory).iter().any(|path| path.ends_with(".c"));
        files.exists(&path::join(directory, "Kconfig")) || has_sources && is_known(directory)
    });
    directories.into_iter().map(|directory| path::split(directory).1)
}

/// Whether the path ends in `arch/` and the name of one of Linux's.
pub fn is_known(directory: &str) -> bool {
    let (parent, name) = path::split(directory);
    path::split(parent).1 == "arch" && KNOWN.split(' ').any(|known| known == name)
}

/// The option that picks the architecture, without `CONFIG_`.
pub fn option(name: &str, options: &Options) -> String {
    match name {
        // This is U-Boot's name for it.
        "sh" if options.is_declared("SH") && !options.is_declared("SUPERH") => "SH".to_owned(),
        _ => mortise_kconfig::architecture_option(name),
    }
}

/// The macros that the compiler defines by itself, as far as a Linux config tells.
pub fn predefined() -> Vec<Flag> {
    let (gcc, clang) = (is_set("CC_IS_GCC"), is_set("CC_IS_CLANG"));
    // U-Boot sets `ARM` for both widths, and not always `64BIT`.
    let wide = is_set("64BIT").or(is_set("ARM64"));
    let define = |name: &str, body: &str, condition: Cond| Flag {
        condition,
        effect: Effect::Define { name: name.to_owned(), body: body.to_owned() },
    };
    let undefine =
        |name: &str, condition: Cond| Flag { condition, effect: Effect::Undefine(name.to_owned()) };
    let mut flags = vec![
        define("__GNUC__", "(CONFIG_GCC_VERSION / 10000)", gcc.clone()),
        define("__GNUC_MINOR__", "(CONFIG_GCC_VERSION / 100 % 100)", gcc),
        define("__GNUC__", "4", clang.clone()),
        define("__GNUC_MINOR__", "2", clang.clone()),
        define("__STDC__", "1", Cond::True),
        // Its text differs from file to file, and no `#if` can test a string.
        define("KBUILD_MODNAME", "\"\"", Cond::True),
    ];
    flags.extend(["__ASSEMBLY__", "__CHECKER__", "__cplusplus"].map(|n| undefine(n, Cond::True)));
    for name in ["__SIZEOF_LONG__", "__SIZEOF_POINTER__"] {
        flags.extend([define(name, "8", wide.clone()), define(name, "4", wide.negated())]);
    }
    for (name, body, condition) in [
        ("__clang__", "1", clang),
        ("__LP64__", "1", wide.clone()),
        ("__SIZEOF_INT128__", "16", wide),
        ("__x86_64__", "1", is_set("X86_64")),
        ("__i386__", "1", is_set("X86_32")),
        ("__aarch64__", "1", is_set("ARM64")),
        ("__arm__", "1", is_set("ARM").and(is_set("ARM64").negated())),
        ("__powerpc__", "1", is_set("PPC")),
        ("__powerpc64__", "1", is_set("PPC64")),
        ("__mips__", "1", is_set("MIPS")),
        ("__riscv", "1", is_set("RISCV")),
        ("__s390__", "1", is_set("S390")),
        ("__s390x__", "1", is_set("S390")),
        ("__sparc__", "1", is_set("SPARC")),
        ("__alpha__", "1", is_set("ALPHA")),
        ("__ia64__", "1", is_set("IA64")),
        ("__hppa__", "1", is_set("PARISC")),
    ] {
        flags.extend([undefine(name, condition.negated()), define(name, body, condition)]);
    }
    flags
}

/// Merges the architectures' lists. An item that all of them share keeps its position and
/// condition.
pub fn merge<T: Clone + PartialEq>(
    lists: &[(&Cond, &[T])],
    under: impl Fn(&T, &Cond) -> T,
) -> Vec<T> {
    let first = lists.first().map_or(&[][..], |(_, items)| items);
    let shared: Vec<&T> =
        first.iter().filter(|item| lists.iter().all(|(_, other)| other.contains(item))).collect();
    let mut ranked: Vec<_> =
        shared.iter().enumerate().map(|(rank, &item)| ((rank, true), item.clone())).collect();
    for (condition, items) in lists {
        let mut rank = 0;
        for item in *items {
            match shared.contains(&item) {
                true => rank += 1,
                false => ranked.push(((rank, false), under(item, condition))),
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}
