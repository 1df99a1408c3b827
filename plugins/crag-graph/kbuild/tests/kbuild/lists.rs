//! The meaning of Kbuild's lists.

use crate::{check, plan};

#[test]
fn composites_conditionals_and_subdirectories() {
    let top = "obj-$(CONFIG_A) += net.o usb/\nio-y := stub.o\nio-$(CONFIG_B) := real.o\n\
               net-y := core.o $(io-y)\nnet-$(CONFIG_C) += mesh.o\n\
               ifeq ($(CONFIG_C),)\nnet-objs += legacy.o\nendif";
    check(
        &[("Makefile", top), ("usb/Makefile", "obj-y += hub.o\nobj-$(CONFIG_B) += usb.o")],
        &[
            ("A=y", "core legacy stub usb/hub"),
            ("A=y B=y C=y", "core mesh real usb/hub usb/usb"),
            ("A=m B=m C=m", "core[m] mesh[m] stub[m] usb/usb[m]"),
            ("A=y C=m", "core stub usb/hub"),
            ("B=y C=y", ""),
        ],
    );
}

#[test]
fn an_object_is_its_own_source_only_without_members() {
    check(
        &[("Kbuild", "obj-$(CONFIG_A) += a.o\na-$(CONFIG_B) += sub/b.o")],
        &[("A=y", ""), ("A=y B=m", "a"), ("A=m B=m", "sub/b[m]")],
    );
    check(&[("Kbuild", "obj-y += a.o\na-y := a.o b.o")], &[("", "a b")]);
}

#[test]
fn a_file_may_be_listed_in_several_places() {
    let files = [
        ("Kbuild", "obj-$(CONFIG_A) += x.o\nobj-$(CONFIG_B) += x.o\nobj-y += a/b/"),
        ("Makefile", "obj-y += ignored.o"),
        ("a/b/Makefile", "obj-$(CONFIG_C) += ../../x.o ../c/"),
        ("a/c/Makefile", "lib-y += l.o\nobj-y += y.o"),
    ];
    check(
        &files,
        &[
            ("", ""),
            ("A=y B=m", "x"),
            ("B=m", "x[m]"),
            ("C=m", "a/c/l x[m]"),
            ("C=y", "a/c/l a/c/y x"),
        ],
    );
}

#[test]
fn rules_lead_to_more_objects() {
    let vdso = "obj-y += image.o\nparts-y := clock.o\nparts-$(CONFIG_A) += cpu.o\n\
                $(obj)/image.c: $(obj)/v.so\n\tgenerate\n\
                $(obj)/v.so: $(addprefix $(obj)/,$(parts-y)) $(obj)/lib-z.o $(obj)/rm/rm.bin\n\tlink\n\
                $(obj)/lib-%.o: $(srctree)/lib/%.c\n\tcompile\n\
                $(obj)/rm/rm.bin: FORCE\n\t$(Q)$(MAKE) $(build)=$(obj)/rm $@";
    let files = [
        ("Kbuild", "obj-y += v/"),
        ("lib/z.c", ""),
        ("v/Makefile", vdso),
        ("v/rm/Makefile", "obj-y += no.o\n$(obj)/rm.bin: $(obj)/wake.o\n\tlink"),
    ];
    check(
        &files,
        &[
            ("", "lib/z v/clock v/image v/rm/wake"),
            ("A=y", "lib/z v/clock v/cpu v/image v/rm/wake"),
        ],
    );
    let wrapped = "obj-m += wrap.o\n$(obj)/wrap.o: $(obj)/data.o\n\tobjcopy";
    check(&[("Kbuild", wrapped)], &[("", "data[m] wrap[m]")]);
}

#[test]
fn conditions_read_well_and_name_their_lines() {
    let plan = plan(&[
        ("Kbuild", "obj-y += a.o\nobj-$(CONFIG_NET) += net/"),
        (
            "net/Kconfig",
            "menuconfig NET\n\tbool \"Net\"\nconfig MAC\n\ttristate\nconfig MESH\n\tdef_bool y",
        ),
        ("net/Makefile", "obj-$(CONFIG_MAC) += mac/"),
        (
            "net/mac/Makefile",
            "obj-$(CONFIG_MAC) += mac.o\nmac-y := main.o\nmac-$(CONFIG_MESH) += mesh.o",
        ),
    ]);
    let mesh = &plan.sources["net/mac/mesh.c"];
    let all = "IS_ENABLED(CONFIG_NET) && IS_ENABLED(CONFIG_MAC) && IS_ENABLED(CONFIG_MESH)";
    assert_eq!(mesh.built.to_string(), all);
    assert_eq!(mesh.module.to_string(), "IS_MODULE(CONFIG_MAC)");
    let lines: Vec<_> = mesh.reasons.iter().map(|r| format!("{}:{}", r.file, r.line)).collect();
    assert_eq!(lines, ["Kbuild:2", "net/Makefile:1", "net/mac/Makefile:1", "net/mac/Makefile:3"]);
}
