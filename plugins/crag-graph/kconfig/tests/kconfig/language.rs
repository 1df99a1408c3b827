//! One construct of the language at a time.

use mortise_kconfig::Certainty;

use crate::support::{model, resolve, set_options};

#[track_caller]
fn check(fixture: &str, cases: &[(&str, &str)]) {
    let model = model(fixture);
    assert_eq!(model.warnings, [""; 0]);
    for (settings, expected) in cases {
        assert_eq!(set_options(&resolve(&model, settings)), *expected, "with {settings:?}");
    }
}

#[test]
fn select_overrules_the_user_and_imply_does_not() {
    check(
        r#"config A / bool "a" / select B / imply C / config B / bool "b" / config C / bool "c""#,
        &[("", ""), ("A=y", "A=y B=y C=y"), ("A=y B=n C=n", "A=y B=y")],
    );
}

#[test]
fn a_module_limits_what_depends_on_it() {
    check(
        r#"config MODULES / bool "m" / modules / config A / tristate "a" / config B / tristate "b" / depends on A"#,
        &[("MODULES=y A=m B=y", "A=m B=m MODULES=y"), ("A=m B=m", "A=y B=y"), ("B=y", "")],
    );
}

#[test]
fn a_hidden_prompt_leaves_the_default() {
    check(
        r#"config E / bool "e" / menu "m" / visible if E / config N / int "n" / default 4 / range 1 8 / endmenu"#,
        &[("N=2", "N=4"), ("E=y N=2", "E=y N=2"), ("E=y N=9", "E=y N=4")],
    );
}

#[test]
fn a_choice_has_one_member_on() {
    check(
        r#"config X / bool "x" / choice / prompt "c" / default B / config A / bool "a" / config B / bool "b" / depends on !X / endchoice"#,
        &[("", "B=y"), ("A=y", "A=y"), ("X=y B=y", "A=y X=y")],
    );
}

#[test]
fn every_kind_of_source_finds_its_files() {
    check(
        r#"source "a/*/Kconfig" / osource "none" / --- a/one/Kconfig / config A / def_bool y / rsource "more" / orsource "none" / --- a/one/more / config B / def_bool A"#,
        &[("", "A=y B=y")],
    );
}

#[test]
fn help_text_is_never_a_statement() {
    check(
        "config A / \tdef_bool y / \thelp / \t  config B /  / \t  default n / config C / \tdef_bool A",
        &[("", "A=y C=y")],
    );
}

#[test]
fn macros_expand_with_their_arguments() {
    check(
        r#"name := B / pick = $(2) / config $(name) / def_bool $(pick,n,y) / config S / string / default "$(name)-x""#,
        &[("", "B=y S=B-x")],
    );
}

#[test]
fn a_test_of_the_toolchain_marks_what_rests_on_it() {
    let model = model(
        r#"cc-option = $(shell,$(CC) -Werror $(1) -c -x c /dev/null && echo y || echo n)
config HAS / def_bool $(cc-option,-fstack-protector) / config USES / def_bool HAS / config OTHER / def_bool y"#,
    );
    let configuration = resolve(&model, "");
    let is_certain =
        |name| configuration.value(model.find(name).unwrap()).certainty == Certainty::Certain;
    assert_eq!(["HAS", "USES", "OTHER"].map(is_certain), [false, false, true]);
}

#[test]
fn a_bad_line_or_a_loop_costs_only_itself() {
    let model = model(
        r#"source "Kconfig" / nonsense here / config L / def_bool L / config A / def_bool y / endif"#,
    );
    assert_eq!(set_options(&resolve(&model, "")), "A=y");
    assert!(model.warnings.iter().any(|it| it.contains("Kconfig:2")), "{:?}", model.warnings);
}
