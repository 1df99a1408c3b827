//! Compiler flags.

use mortise_kbuild::{Effect, Flag, Plan};

use crate::{plan, resolve};

fn live<'a>(flags: impl IntoIterator<Item = &'a Flag>, config: &str) -> String {
    let live = flags.into_iter().filter(|flag| resolve(&flag.condition, config).is_true());
    let shown = live.map(|flag| match &flag.effect {
        Effect::Define { name, body } => format!("{name}={body}"),
        Effect::Undefine(name) => format!("!{name}"),
        Effect::IncludeDirectory(path) => format!("-I{path}"),
        Effect::IncludeAlias { from, to } => format!("{from}>{to}"),
        Effect::ForcedInclude(path) => format!("+{path}"),
    });
    shown.collect::<Vec<_>>().join(" ")
}

fn of_file(plan: &Plan, file: &str, config: &str) -> String {
    live(plan.sources[file].flag_sets.iter().flat_map(|&set| &plan.flag_sets[set as usize]), config)
}

#[test]
fn a_file_has_its_parents_its_directorys_and_its_own() {
    let plan = plan(&[
        (
            "Kbuild",
            "obj-y += d/\nsubdir-ccflags-$(CONFIG_A) += -DSUB\nccflags-y += -DTOP\nexport MY_FLAGS := -DX",
        ),
        ("Kconfig", "config N\n\tint"),
        (
            "d/Makefile",
            "obj-y += a.o b.o s/c.o\nccflags-y := -Wall -I $(srctree)/$(src)/../inc -DD=2\n\
             CFLAGS_a.o += -UD -include $(src)/a.h -DN=$(CONFIG_N)\nCFLAGS_REMOVE_b.o = -DD=2\n\
             $(obj)/s/%.o: KBUILD_CFLAGS += $(MY_FLAGS)",
        ),
    ]);
    assert_eq!(of_file(&plan, "d/a.c", "A=y N=8"), "SUB=1 -Iinc D=2 !D +d/a.h N=CONFIG_N");
    assert_eq!(of_file(&plan, "d/b.c", ""), "-Iinc D=2 !D");
    assert_eq!(of_file(&plan, "d/s/c.c", ""), "-Iinc D=2 X=1");
}

#[test]
fn a_file_that_is_compiled_twice_has_its_own_directorys_flags() {
    let plan = plan(&[
        ("Kbuild", "obj-y += boot/ lib/"),
        ("boot/Makefile", "obj-y += ../lib/s.o\nccflags-y := -DBOOT"),
        ("lib/Makefile", "obj-$(CONFIG_A) += s.o"),
    ]);
    assert_eq!(of_file(&plan, "lib/s.c", "A=y"), "");
    assert_eq!(of_file(&plan, "lib/s.c", ""), "BOOT=1");
}

#[test]
fn the_top_gives_the_search_order_and_the_compilers_macros() {
    let top = "libs-y := lib/\nLINUXINCLUDE := -Iarch/$(SRCARCH)/include -Iinclude/generated \
               -Iinclude -Iarch/$(SRCARCH)/include/uapi";
    let plan = plan(&[
        ("Makefile", top),
        ("arch/arm/Kconfig", ""),
        ("arch/arm/Makefile", ""),
        ("arch/x86/Kconfig", ""),
        ("arch/x86/Makefile", "KBUILD_CFLAGS += -DON_X86"),
        ("include/linux/kconfig.h", ""),
        ("lib/Makefile", "lib-y += l.o"),
    ]);
    let flags = live(&plan.tops[0].flags, "X86=y X86_64=y 64BIT=y");
    let order = "-Iarch/x86/include -Iinclude -Iarch/x86/include/uapi ON_X86=1 __KERNEL__=1 \
                 +include/linux/kconfig.h asm/>asm-generic/";
    for part in [order, "__x86_64__=1", "!__i386__", "__SIZEOF_LONG__=8"] {
        assert!(flags.contains(part), "{part} is not in {flags}");
    }
    let (directory, condition) = &plan.tops[0].exclusive[1];
    assert_eq!((&**directory, &*condition.to_string()), ("arch/x86", "IS_ENABLED(CONFIG_X86)"));
}
