//! Where a build starts, in each kind of tree.

use mortise_kbuild::Image;

use crate::{check, plan};

const ARCHITECTURES: [(&str, &str); 10] = [
    ("arch/powerpc/Kbuild", "obj-y += a.o"),
    ("arch/powerpc/Kconfig", ""),
    ("arch/powerpc/Makefile", "libs-y += $(shell $(CC) -print-libgcc-file-name)"),
    ("arch/x86/Kbuild", "obj-y += a_$(BITS).o"),
    ("arch/x86/Kconfig", "config X86_32\n\tdef_bool y"),
    (
        "arch/x86/Makefile",
        "BITS := 64\nifdef CONFIG_X86_32\nBITS := 32\nendif\nexport BITS\ndrivers-$(CONFIG_PCI) += arch/x86/pci/",
    ),
    ("arch/x86/pci/Makefile", "obj-y += p.o"),
    ("kernel/Makefile", "obj-y += k.o\nifeq ($(SRCARCH),x86)\nobj-y += x.o\nendif"),
    ("lib/Makefile", "lib-y += l.o"),
    ("tools/Makefile", "obj-m += never.o"),
];

#[test]
fn each_architecture_is_built_under_its_option() {
    let old = [(
        "Makefile",
        "core-y := kernel/\nlibs-y := lib/\ninclude arch/$(SRCARCH)/Makefile\n\
         core-y := $(patsubst %/,%/built-in.a,$(core-y))",
    )];
    let new = [
        ("Kbuild", "obj-y += arch/$(SRCARCH)/ kernel/ $(ARCH_LIB) $(ARCH_DRIVERS)"),
        (
            "Makefile",
            "libs-y := lib/\ninclude $(srctree)/arch/$(SRCARCH)/Makefile\nexport ARCH_CORE :=\n\
             export ARCH_LIB := $(filter %/,$(libs-y))\nexport ARCH_DRIVERS := $(drivers-y)",
        ),
    ];
    for top in [&old[..], &new] {
        check(
            &[top, &ARCHITECTURES].concat(),
            &[
                ("PPC=y PCI=y", "arch/powerpc/a kernel/k lib/l"),
                ("X86=y", "arch/x86/a_64 kernel/k kernel/x lib/l"),
                ("X86=y X86_32=y PCI=y", "arch/x86/a_32 arch/x86/pci/p kernel/k kernel/x lib/l"),
            ],
        );
    }
}

#[test]
fn part_of_a_kernel_has_its_own_tops() {
    let files = [
        ("net/Makefile", "obj-$(CONFIG_A) += a/"),
        ("net/a/Makefile", "obj-y += x.o"),
        ("fs/Makefile", "obj-y += f.o"),
    ];
    let tops: Vec<_> = plan(&files).tops.into_iter().map(|top| top.directory).collect();
    assert_eq!(tops, ["fs", "net"]);
    check(&files, &[("", "fs/f"), ("A=y", "fs/f net/a/x")]);
    check(
        &[("Kbuild", "obj-y += drivers/"), ("drivers/net/Makefile", "obj-y += n.o")],
        &[("", "drivers/net/n")],
    );
}

#[test]
fn a_module_outside_the_tree() {
    let makefile = "CONFIG_P2P = y\nCONFIG_USB = n\nifneq ($(KERNELRELEASE),)\nobj-m := w.o\n\
                    w-$(CONFIG_P2P) += p2p.o\nw-$(CONFIG_USB) += usb.o\nw-$(CONFIG_PM) += pm.o\n\
                    else\nall:\n\t$(MAKE) -C $(KDIR) M=$(PWD)\nendif\n";
    check(
        &[("Makefile", makefile), ("usb.c", "")],
        &[("USB=y", "p2p[m]"), ("PM=y", "p2p[m] pm[m]")],
    );
    let with_tool = "obj-m += w.o\ntool: tool.c\n\t$(CC) -o $@ $<";
    check(&[("Makefile", with_tool), ("tool.c", "")], &[("", "tool? w[m]")]);
}

#[test]
fn busybox_lists_objects_in_its_sources() {
    let files = [
        ("Makefile", "libs-y := utils/"),
        ("utils/Kbuild.src", "lib-y :=\nINSERT\nlib-y += common.o"),
        ("utils/cat.c", "/* cat */\n//kbuild:lib-$(CONFIG_CAT) += cat.o\nint main;"),
    ];
    check(&files, &[("", "utils/common"), ("CAT=y", "utils/cat utils/common")]);
    let plan = plan(&files);
    let reason = &plan.sources["utils/cat.c"].reasons[0];
    assert_eq!((&*reason.file, reason.line), ("utils/cat.c", 2));
    assert!(plan.reads_sources);
    assert_eq!(plan.tops[0].option_macro_prefixes, ["ENABLE_"]);
}

#[test]
fn an_ordinary_project_has_no_top() {
    for files in [
        &[("Makefile", "OBJS = a.o\nall: $(OBJS)\n\t$(CC) -o a $^")][..],
        &[("Makefile", "obj-y += a.o\nprog: main.o $(obj-y)\n\t$(CC) -o $@ $^")],
        &[("Makefile", "obj-y += a.o\nall: prog\nprog: main.o $(obj-y)")],
        &[
            ("Makefile", "include d/Makefile\nprog: $(obj-y)\n\tgcc $^"),
            ("d/Makefile", "obj-y += d/a.o"),
        ],
        &[
            ("Makefile", "obj-y += a.o\ninclude rules.mk"),
            ("rules.mk", "prog: main.o $(obj-y)\n\t$(CC) $^"),
        ],
        &[("Makefile", "libs-y := -lm\nobj-dir := build")],
        &[("a.c", "")],
    ] {
        assert_eq!(plan(files).tops, [], "{files:?}");
    }
}

/// The root of a kernel since 6.1, whose top Makefile reads its body only if `test` fails.
fn kernel_with_sub_make(test: &str) -> [(&'static str, String); 7] {
    let body = "libs-y := lib/\nexport ARCH_CORE :=\nexport ARCH_LIB := $(libs-y)";
    [
        ("Kbuild", "obj-y += $(ARCH_LIB) boot/".to_owned()),
        ("Makefile", format!("{test}\nall:\n\t$(MAKE) -C $(CURDIR)\nelse\n{body}\nendif")),
        ("boot/Makefile", "obj-$(CONFIG_A) += b.o ../lib/l.o".to_owned()),
        ("boot/b.c", String::new()),
        ("lib/Makefile", "lib-y += l.o m.o".to_owned()),
        ("lib/l.c", String::new()),
        ("lib/m.c", String::new()),
    ]
}

#[test]
fn a_top_makefile_is_read_as_its_own_sub_make_reads_it() {
    let files = kernel_with_sub_make("ifeq ($(filter --no-print-directory, $(MAKEFLAGS)),)");
    let files = files.each_ref().map(|(path, text)| (*path, text.as_str()));
    check(&files, &[("", "lib/l lib/m")]);
    assert_eq!(plan(&files).warnings, [""; 0]);
}

#[test]
fn a_top_makefile_that_yields_no_list_leaves_its_files_in_doubt() {
    let files = kernel_with_sub_make("ifndef SET_BY_A_FUTURE_SUB_MAKE");
    let files = files.each_ref().map(|(path, text)| (*path, text.as_str()));
    check(&files, &[("", "lib/l? lib/m?"), ("A=y", "boot/b lib/l lib/m?")]);
    let plan = plan(&files);
    let built = plan.sources["lib/m.c"].built.to_string();
    assert_eq!(built, "Makefile, which yields no list of directories");
    assert!(plan.warnings[0].starts_with("Makefile:1: this yields no list"), "{:?}", plan.warnings);
}

#[test]
fn host_programs_and_the_sources_of_headers_are_built_apart() {
    let top = "libs-y := lib/\nall: prepare\nprepare:\n\t$(MAKE) $(build)=scripts\n\t$(MAKE) $(build)=. prepare";
    let lib = "obj-$(CONFIG_A) += crc.o\nhostprogs := gen unused\n$(obj)/crc.o: $(obj)/table.h\n\
               $(obj)/table.h: $(obj)/gen\n\trun";
    let files = [
        ("Kbuild", "prepare: bounds.h\nbounds.h: lib/bounds.s\n\tsed"),
        ("Makefile", top),
        ("lib/Makefile", lib),
        ("scripts/Makefile", "hostprogs-always-$(CONFIG_B) += post\npost-objs := main.o sum.o"),
    ];
    check(
        &files,
        &[
            ("", "lib/bounds"),
            ("A=m B=y", "lib/bounds lib/crc[m] lib/gen scripts/main scripts/sum"),
        ],
    );
    let plan = plan(&files);
    let linked = plan.sources.iter().filter(|(_, source)| source.images.contains(&Image::Main));
    assert_eq!(linked.map(|(path, _)| path).collect::<Vec<_>>(), ["lib/crc.c"]);
}
