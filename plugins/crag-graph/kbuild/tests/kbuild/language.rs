//! Make's language, with options left open.

use crate::{check, plan};

#[test]
fn each_construct_lists_x_just_when_a_is_y() {
    for makefile in [
        "ifeq ($(CONFIG_B),y)\nelse ifeq \"$(CONFIG_A)\" \"y\"\nobj-y += x.o\nendif",
        "ifneq ($(CONFIG_A)$(CONFIG_B),)\n\tobj-y += x.o\nendif",
        "obj-y += $(later)\nobj-$(CONFIG_A) += all.o\nall-y = $(later)\nlater = x.o",
        "v-$(CONFIG_A) := x.c\nv-y ?=\nobj-y += $(v-y:.c=.o)",
        "obj-y += $(if $(filter y m,$(CONFIG_A)),$(addsuffix .o,x))",
        "obj-$(and $(CONFIG_A),$(or $(CONFIG_B),y)) += $(patsubst %.c,%.o,$(notdir d/x.c))",
        "obj-y += $(foreach n,A B,$(if $(CONFIG_$(n)),x.o))",
        "object = $(1).o\nobj-$(CONFIG_A) += $(call object,x)",
        "obj-y :=\ndefine add\nobj-$$(CONFIG_$(1)) += $(2)\nendef\n$(eval $(call add,A,x.o))",
        "obj-y := x.o\nifndef CONFIG_A\nobj-y := $(filter-out x.o,$(obj-y))\nendif",
        "\u{FEFF}obj-$(CONFIG_A) += \\\r\n\tx.o # y.o\r\n",
    ] {
        check(&[("Kbuild", makefile)], &[("", ""), ("A=y", "x")]);
    }
}

#[test]
fn options_have_their_values() {
    let makefile = "obj-$(subst m,y,$(CONFIG_A)) += a.o\nobj-$(CONFIG_B:m=y) += b.o\n\
                    ifeq ($(CONFIG_N),8)\nobj-y += n.o\nendif\nobj-y += $(CONFIG_SOC)/";
    let files = [
        ("Kbuild", makefile),
        ("Kconfig", "config N\n\tint\nconfig SOC\n\tstring"),
        ("p/Makefile", "obj-y += soc.o"),
        ("q/Makefile", "obj-y += soc.o"),
    ];
    check(&files, &[("A=m B=m N=9", "a b"), ("N=8 SOC=\"q\"", "n q/soc")]);
}

#[test]
fn includes_and_exports_carry_variables() {
    let files = [
        (
            "Kbuild",
            "export W := 64\nhidden := no\ninclude $(src)/part/list.mk\nobj-y += $(more) d/",
        ),
        ("part/list.mk", "more-$(CONFIG_A) += p.o\nmore = $(addprefix part/,$(more-y))"),
        ("d/Makefile", "obj-y += x_$(W)$(hidden).o"),
    ];
    check(&files, &[("", "d/x_64"), ("A=y", "d/x_64 part/p")]);
}

#[test]
fn what_cannot_be_evaluated_may_be_built() {
    for makefile in [
        "obj-$(call cc-option-yn,-mx) += x.o",
        "obj-$(shell probe) += x.o",
        "ifeq ($(shell uname),Linux)\nobj-y += x.o\nendif",
        "obj-y += $(shell ls)",
        "include $(src)/missing.mk",
    ] {
        check(&[("Kbuild", &format!("obj-y :=\n{makefile}")), ("x.c", "")], &[("", "x?")]);
    }
}

#[test]
fn a_wildcard_makes_the_plan_depend_on_the_sources() {
    let list = "obj-y += $(patsubst %.c,%.o,$(notdir $(wildcard $(src)/*.c)))";
    let files = [("Kbuild", list), ("a.c", ""), ("d/b.c", "")];
    check(&files, &[("", "a")]);
    assert!(plan(&files).reads_sources);
    assert!(
        !plan(&[("Kbuild", "obj-y += b.o\nlogs := $(wildcard *.c)"), ("a.c", "")]).reads_sources
    );
}
