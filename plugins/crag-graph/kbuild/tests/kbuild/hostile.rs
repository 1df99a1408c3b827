//! No makefile may panic, hang, or take the others with it.

use crate::{built, plan};

#[test]
fn a_blow_up_costs_only_its_own_directory() {
    let doubling = |step: &str| {
        (0..60)
            .map(|n| step.replace("{next}", &(n + 1).to_string()).replace("{last}", &n.to_string()))
            .collect::<String>()
    };
    for makefile in [
        "include $(src)/Makefile\nobj-y += ../ ./".to_owned(),
        "a = $(b)\nb = $(a) $(a)\nobj-y += $(a)".to_owned(),
        "f = $(call f,$(1)x) $(call f,$(1)y)\nobj-y += $(call f,a)".to_owned(),
        "define f\n$(eval $(call f))\n$(eval $(call f))\nendef\n$(eval $(call f))".to_owned(),
        format!("v0 = a.o\n{}obj-y += $(v60)", doubling("v{next} = $(v{last}) $(v{last})\n")),
        format!("v0 := a\n{}obj-y += $(v60)", doubling("v{next} := $(v{last})$(v{last})\n")),
        format!("v0 := a\n{}obj-y += $(v60)", doubling("v{next} := $(subst a,a a a,$(v{last}))\n")),
        format!("{}obj-$(v60) += a.o", doubling("v{next} := $(v{last})$(CONFIG_{next})\n")),
        format!("obj-y += {}", "$(".repeat(5000) + &")".repeat(5000)),
        "obj-y += a.o\n%.o: %.x.o %.y.o\n\tlink".to_owned(),
    ] {
        let plan = plan(&[
            ("Kbuild", "obj-y += bad/ ok/"),
            ("bad/Makefile", &makefile),
            ("ok/Makefile", "obj-y += x.o"),
        ]);
        assert!(built(&plan, "").ends_with("ok/x"), "{makefile}");
    }
}

#[test]
fn random_text_harms_nothing_else() {
    let pieces: Vec<&str> = "obj-y|obj-|a-y|a.o|d/|../| | |\n|\n|\t|=|:=|+=|?=|:|%|,|$|$(|${|)|)|(|\\|#|é|\"|\
        $(CONFIG_A)|$(a-y)|$(if |$(call |$(eval |$(foreach |$(subst |$(word |$(filter |$(wildcard |$(shell |*|\
        ifeq |ifdef |else|endif|define |endef|include |export |ccflags-y|-D|-I|$(build)|1".split('|').collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let makefile: String =
            (0..random.usize(..60)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let plan =
            plan(&[("Kbuild", "obj-y += x.o bad/"), ("bad/Makefile", &makefile), ("bad/a.c", "")]);
        assert!(plan.sources["x.c"].built.is_true(), "{makefile}");
    }
}

#[test]
fn no_source_lies_outside_the_tree() {
    let makefile = "obj-y += ../../x.o /y.o ../../up/ made.o whole.o ../in.o ../..dots.o\n\
                    whole-y := ../../part.o\n\
                    $(obj)/made.o: $(src)/../../z.c\n\tcc";
    let plan = plan(&[("Kbuild", "obj-y += sub/"), ("sub/Makefile", makefile)]);
    assert_eq!(built(&plan, ""), "..dots in");
}

#[test]
fn what_is_included_too_deep_may_list_any_file() {
    for (depth, expected) in [(16, "sub/a"), (17, "sub/a?")] {
        let mut chain: Vec<(String, String)> = (1..depth)
            .map(|n| (format!("sub/{n}.mk"), format!("include $(src)/{}.mk", n + 1)))
            .collect();
        chain.push((format!("sub/{depth}.mk"), "obj-y += a.o".to_owned()));
        let mut files = vec![
            ("Kbuild", "obj-y += sub/"),
            ("sub/Makefile", "include $(src)/1.mk"),
            ("sub/a.c", ""),
        ];
        files.extend(chain.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        assert_eq!(built(&plan(&files), ""), expected);
    }
}
