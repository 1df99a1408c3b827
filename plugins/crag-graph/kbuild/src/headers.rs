//! The flags by which code finds Linux's headers.

use mortise_conditions::Cond;
use mortise_text::path;

use crate::options::is_set;
use crate::{Effect, Flag, architecture};

/// The flags for code that is built against the Linux headers in `base`, which has these
/// directories in `arch/`. `exists` tells whether a file or a directory is there.
pub fn header_flags(
    base: &str,
    architectures: &[String],
    exists: &dyn Fn(&str) -> bool,
) -> Vec<Flag> {
    let with_option = |name: &String| (name.clone(), mortise_kconfig::architecture_option(name));
    let architectures: Vec<_> = architectures.iter().map(with_option).collect();
    [architecture::predefined(), usual_flags(base, &architectures, exists)].concat()
}

/// What Linux's top Makefile and scripts say, for a tree that lacks them. Each architecture comes
/// with its option.
pub(crate) fn usual_flags(
    base: &str,
    architectures: &[(String, String)],
    exists: &dyn Fn(&str) -> bool,
) -> Vec<Flag> {
    let always = |effect| Flag { condition: Cond::True, effect };
    let located = |path: &str| Some(path::join(base, path)).filter(|it| exists(it));
    let mut flags =
        vec![always(Effect::Define { name: "__KERNEL__".to_owned(), body: "1".to_owned() })];
    for headers in ["include", "include/uapi"] {
        for (name, option) in architectures {
            let effect = located(&format!("arch/{name}/{headers}")).map(Effect::IncludeDirectory);
            flags.extend(effect.map(|effect| Flag { condition: is_set(option), effect }));
        }
        flags.extend(located(headers).map(Effect::IncludeDirectory).map(always));
    }
    for header in ["include/linux/kconfig.h", "include/linux/compiler_types.h"] {
        flags.extend(located(header).map(Effect::ForcedInclude).map(always));
    }
    let (from, to) = ("asm/".to_owned(), "asm-generic/".to_owned());
    flags.push(always(Effect::IncludeAlias { from, to }));
    flags
}
