//! Whatever could hide a file or a flag leaves a condition that says what it is, and where.

use mortise_kbuild::{ANY_NAME, Effect};

use crate::{check, plan, resolve};

#[test]
fn a_file_that_may_be_built_says_why() {
    let too_large = "a value or condition at d/Makefile:2 that is too large";
    let listed_by = |what: &str| format!("the files listed by {what}");
    let chain: String = (0..30).map(|n| format!("$(obj)/{n}.a: $(obj)/{}.a\n", n + 1)).collect();
    let deep: String = (0..70).map(|n| format!("v{n} = $(v{})\n", n + 1)).collect();
    let options =
        |prefix: &str| (0..300).map(|n| format!("$(CONFIG_{prefix}{n}) ")).collect::<String>();
    let mut wrong = Vec::new();
    for (makefile, expected) in [
        ("obj-$(shell probe) += x.o".to_owned(), "$(shell probe) at d/Makefile:2".to_owned()),
        ("obj-y$(shell probe) += x.o".into(), "!($(shell probe) at d/Makefile:2)".into()),
        ("obj-y += $(shell ls)".into(), listed_by("$(shell ls) at d/Makefile:2")),
        ("lib-y += $(shell ls)".into(), listed_by("$(shell ls) at d/Makefile:2")),
        (
            "obj-y += $(basename $(shell ls *.c))".into(),
            listed_by("$(basename $(shell ls *.c)) at d/Makefile:2"),
        ),
        ("include more.mk".into(), listed_by("more.mk at d/Makefile:2")),
        ("-include $(shell pick)".into(), listed_by("$(shell pick) at d/Makefile:2")),
        ("$(eval $(call add,x))".into(), listed_by("$(eval $(call add,x)) at d/Makefile:2")),
        ("obj-y += x.o $(".into(), listed_by("a line that is not valid make at d/Makefile:2")),
        ("$(obj)/a.o: $(shell ls)\n\tlink".into(), listed_by("$(shell ls) at d/Makefile:2")),
        (format!("obj-y += {}x.o{}", "$(strip ".repeat(40), ")".repeat(40)), listed_by(too_large)),
        (
            format!("$(obj)/a.o: $(obj)/0.a\n{chain}$(obj)/30.a: $(obj)/x.o"),
            listed_by("a value or condition at d/Makefile:1 that is too large"),
        ),
        (
            format!("$(v0)\n{deep}v70 = $(eval obj-y += x.o)\n$(v0)"),
            listed_by("a value or condition at d/Makefile:66 that is too large"),
        ),
        // Two conditions that are too large are not the same condition.
        (format!("obj-y += $(if {},$(if {},,x.o))", options("A"), options("B")), too_large.into()),
    ] {
        let makefile = format!("obj-y += a.o\n{makefile}");
        let plan = plan(&[("Kbuild", "obj-y += d/"), ("d/Makefile", &makefile), ("d/x.c", "")]);
        let built = plan.sources.get("d/x.c").map(|it| resolve(&it.built, "").to_string());
        if built.as_ref() != Some(&expected) {
            wrong.push(format!("{built:?} is not {expected}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_listed_directory_without_a_makefile_may_be_built() {
    check(&[("Kbuild", "obj-$(CONFIG_A) += d/"), ("d/x.c", "")], &[("", ""), ("A=y", "d/x?")]);
}

#[test]
fn a_file_that_is_listed_before_the_work_runs_out_may_be_listed_again() {
    let makefile = "obj-$(CONFIG_A) += d/\nobj-y += e/";
    let endless = "f = $(call f,$(1)x) $(call f,$(1)y)\nobj-y += $(call f,a)";
    let files = [
        ("Kbuild", makefile),
        ("d/Makefile", "obj-y += ../e/x.o"),
        ("e/Makefile", endless),
        ("e/x.c", ""),
    ];
    check(&files, &[("", "e/x?"), ("A=y", "e/x")]);
}

#[test]
fn flags_that_were_not_evaluated_may_define_any_name() {
    for (flags, expected) in [
        ("$(shell pkg-config --cflags x)", "$(shell pkg-config --cflags x)"),
        ("-D$(shell name)", "-D$(shell name)"),
        ("-include $(shell header)", "-include$(shell header)"),
        ("-DA=\"open", "-DA=\"open"),
    ] {
        let plan = plan(&[("Kbuild", &format!("obj-y += x.o\nccflags-y += {flags}"))]);
        let [flag] = &plan.flag_sets[0][..] else { panic!("{flags}: {:?}", plan.flag_sets) };
        assert!(matches!(&flag.effect, Effect::Define { name, .. } if name == ANY_NAME));
        assert_eq!(flag.condition.to_string(), format!("the flags in {expected} at Kbuild:2"));
    }
}
