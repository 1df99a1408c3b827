//! C under a config: conditions, macros, and which function a name means.

use serde_json::json;

use crate::support::{Tree, check};

#[test]
fn an_arm_is_live_only_if_every_earlier_one_is_false() {
    check(
        "void f(void) { / #if defined(CONFIG_A) / a(); / #elif defined CONFIG_B && !defined(CONFIG_C) / b(); / #else / c(); / #endif / }",
        &[("A=y B=y", "f > a"), ("B=y", "f > b"), ("B=y C=y", "f > c")],
    );
}

#[test]
fn a_condition_is_an_integer_expression() {
    check(
        "#if CONFIG_N * 2 > 0x10 || CONFIG_A / void f(void) {} / #endif",
        &[("N=9", "f"), ("A=y", "f"), ("N=8", ""), ("A=m", ""), ("", "")],
    );
}

#[test]
fn with_no_config_only_if_0_is_dead() {
    let tree = Tree::new(
        "#define OFF 0 / void f(void) { / #if 0 / it's old { a(); / #else / b(); / #endif / #if OFF / c(); / #endif / }",
    );
    assert_eq!(tree.graph(), "f > b, c");
    assert_eq!(tree.load("").graph(), "f > b");
}

#[test]
fn tristates_mean_the_same_in_directives_and_in_c() {
    for (test, y, m) in [
        ("IS_BUILTIN", true, false),
        ("IS_MODULE", false, true),
        ("IS_ENABLED", true, true),
        ("IS_REACHABLE", true, false),
    ] {
        let expected = |holds| if holds { "f > a, b" } else { "f" };
        check(
            &format!(
                "void f(void) {{ / #if {test}(CONFIG_A) / a(); / #endif / if ({test}(CONFIG_A)) b(); }}"
            ),
            &[("A=y", expected(y)), ("A=m", expected(m)), ("", "f")],
        );
    }
    check(
        "#ifdef CONFIG_A / void y(void) {} / #endif / #ifdef CONFIG_A_MODULE / void m(void) {} / #endif",
        &[("A=y", "y"), ("A=m", "m"), ("", "")],
    );
}

#[test]
fn is_enabled_kills_code_in_control_flow() {
    check(
        "void f(void)  { if (IS_ENABLED(CONFIG_A) && a()) b(); else c(); }
         void h(int x) { if (!IS_ENABLED(CONFIG_A) || x) return; a(); }
         void k(int x) { if (IS_ENABLED(CONFIG_A) || x) a(); }
         int  m(void)  { return IS_ENABLED(CONFIG_A) ? a() : b(); }",
        &[("A=y", "f > a, b, c; h > a; k > a; m > a"), ("", "f > c; h; k > a; m > b")],
    );
}

#[test]
fn a_macro_or_an_enumerator_decides_a_branch() {
    check(
        "#include \"m.h\" / void f(void) { if (FAST) a(); else b(); if (MODE) c(); else d(); }
         --- m.h / #define FAST IS_ENABLED(CONFIG_A) / enum { MODE };",
        &[("A=y", "f > a, d"), ("", "f > b, d")],
    );
}

#[test]
fn an_include_guard_is_no_condition() {
    let tree = Tree::new(
        "--- m.h / #ifndef M_H / #define M_H / static inline void f(void) { a(); } / #endif",
    );
    let callers = tree.value("get_callers", json!({"func": "a"}));
    assert_eq!(
        (&callers["callers"][0]["condition"], &callers["callers"][0]["state"]),
        (&json!(null), &json!("active"))
    );
}

#[test]
fn split_constructs_follow_the_config() {
    let headers = "#ifdef CONFIG_A / int f(int x, int y) { / #else / int f(int x) { / #endif / return a(); / } / void g(void) { f(); }";
    check(headers, &[("A=y", "f > a; g > f"), ("", "f > a; g > f")]);
    assert_eq!(Tree::new(headers).load("A=y").callees("g"), "f@a.c:2");
    assert_eq!(Tree::new(headers).load("").callees("g"), "f@a.c:4");
    check(
        "void f(void) { / #ifdef CONFIG_A / if (a()) { / b(); / } else / #endif / c(); }",
        &[("A=y", "f > a, b, c"), ("", "f > c")],
    );
    check(
        "void f(void){ / #ifdef CONFIG_A / if (a()) { / #else / if (b()) { / #endif / g(); } }",
        &[("A=y", "f > a, g"), ("", "f > b, g")],
    );
}

#[test]
fn a_query_sees_the_live_one_of_two_definitions() {
    let tree = Tree::new(
        "#ifdef CONFIG_A / static void f(void) { a(); } / #else / static inline void f(void) {} / #endif / void h(void) { f(); }",
    );
    let reaches =
        |tree: &Tree| tree.value("get_call_path", json!({"A": "h", "B": "a"}))["found"] == true;
    assert_eq!((tree.load("A=y").callees("h"), reaches(&tree)), ("f@a.c:2".into(), true));
    assert_eq!((tree.load("").callees("h"), reaches(&tree)), ("f@a.c:4".into(), false));
}

#[test]
fn macros_are_not_callees() {
    check(
        "#include \"m.h\"
         void f(int p) { for_each_item(p, a()) { b(p); } container_of(c(), struct item, node); note(); self(); stub(); }
         --- m.h / #define note() print(1) / #define self self / #ifndef CONFIG_A / #define stub() do {} while (0) / #endif
         --- other.c / #define c() 0",
        &[("A=y", "f > a, b, c, print, self, stub"), ("", "f > a, b, c, print, self")],
    );
}

#[test]
fn a_name_that_only_may_be_a_macro_is_still_called() {
    check(
        "#ifdef __UCLIBC__ / #define fork() fail() / #endif / void f(void) { fork(); }",
        &[("", "f > fail, fork")],
    );
}

#[test]
fn a_call_to_a_macro_stub_is_no_call_to_the_function() {
    let tree = Tree::new(
        "#include \"m.h\" / void f(void) { led(); } / #ifdef CONFIG_A / void led(void) {} / #endif
         --- m.h / #ifndef CONFIG_A / #define led() / #endif",
    );
    assert_eq!(tree.load("A=y").callers("led"), "f@a.c:2");
    assert_eq!(tree.load("").callers("a.c:led"), "");
    assert_eq!(tree.callers("m.h:led"), "f@a.c:2");
}

#[test]
fn defines_feed_later_conditions_in_order() {
    check(
        "#if FAST / void e(void) {} / #endif / #ifdef CONFIG_A / #define FAST 1 / #endif / #if FAST / void f(void) { a(); } / #endif
         #undef FAST / #ifdef FAST / void h(void) { a(); } / #endif",
        &[("A=y", "f > a"), ("", "")],
    );
}

#[test]
fn headers_define_for_those_that_include_them_and_from_that_line_on() {
    check(
        "#ifdef BITS / void early(void) {} / #endif / #include <arch/bits.h> / #if BITS == 64 / void wide(void) {} / #elif BITS == 32 / void narrow(void) {} / #endif
         --- b.c / #ifdef BITS / void elsewhere(void) {} / #endif
         --- include/arch/bits.h / #ifdef CONFIG_A / #include \"wide.h\" / #endif / #include \"default.h\"
         --- include/arch/wide.h / #define BITS 64
         --- include/arch/default.h / #ifndef BITS / #define BITS 32 / #endif",
        &[("A=y", "wide"), ("", "narrow")],
    );
}

#[test]
fn a_header_is_live_where_it_is_included() {
    check(
        "#ifdef CONFIG_A / #include \"outer.h\" / #endif
         --- outer.h / #include \"inner.h\"
         --- inner.h / static inline void inner(void) {}
         --- public.h / static inline void offered(void) {}",
        &[("A=y", "inner; offered"), ("", "offered")],
    );
}

#[test]
fn what_one_includer_turns_on_in_a_header_is_kept() {
    let tree = Tree::new(
        "#include \"log.h\" / void quiet(void) { log(); }
         --- b.c / #define DEBUG / #include \"log.h\" / void loud(void) { log(); }
         --- log.h / #ifdef DEBUG / static inline void log(void) { print(); } / #else / static inline void log(void) {} / #endif",
    );
    assert_eq!(tree.load("").callees("loud"), "log@log.h:2");
    assert_eq!(tree.callees("quiet"), "log@log.h:4");
    assert_eq!(tree.callers("print"), "log@log.h:2");
}

#[test]
fn a_name_means_the_static_in_sight_or_else_the_public_one() {
    let tree = Tree::new(
        "void run(void) { init(); }
         --- b.c / static void init(void) {} / void own(void) { init(); }
         --- c.c / void init(void) {}
         --- d.c / #include \"d.h\" / void with_header(void) { init(); }
         --- d.h / static inline void init(void) {}",
    );
    for _ in 0..2 {
        assert_eq!(
            [tree.callees("run"), tree.callees("own"), tree.callees("with_header")],
            ["init@c.c:1", "init@b.c:1", "init@d.h:1"]
        );
        assert_eq!(
            [tree.callers("c.c:init"), tree.callers("b.c:init"), tree.callers("d.h:init")],
            ["run@a.c:1", "own@b.c:2", "with_header@d.c:2"]
        );
        tree.load("");
    }
    tree.remove("c.c");
    assert_eq!(tree.callees("run"), "init");
}

#[test]
fn a_weak_definition_gives_way() {
    let tree = Tree::new(
        "void __weak hook(void) {} / void run(void) { hook(); } / --- b.c / #ifdef CONFIG_A / void hook(void) {} / #endif",
    );
    assert_eq!(tree.load("A=y").callees("run"), "hook@b.c:2");
    assert_eq!(tree.load("").callees("run"), "hook@a.c:1");
}

#[test]
fn overrides_alone_leave_other_names_unknown() {
    let tree = Tree::new(
        "#include \"config.h\" / void f(void) { / #ifdef CONFIG_A / a(); / #endif / #ifdef B / b(); / #endif / #if C / c(); / #endif
         #if __has_include(<d.h>) / d(); / #endif / #ifdef ZERO / e(); / #endif / #if ZERO / g(); / #endif / }
         --- config.h / #define C 1",
    );
    let states = |overrides| {
        let value = tree.value("get_callees", json!({"func": "f", "define_overrides": overrides}));
        let state = |edge: &serde_json::Value| {
            format!("{}:{}", edge["name"], edge["state"]).replace('"', "")
        };
        value["callees"].as_array().unwrap().iter().map(state).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(states(json!({"A": "y", "ZERO": 0})), "a:active b:maybe c:active d:maybe e:active");
    assert_eq!(states(json!({"A": false, "C": "n", "ZERO": "n"})), "b:maybe d:maybe");
    tree.load("A=y");
    assert_eq!(states(json!({"B": true})), "a:active b:active c:active d:maybe");
}

#[test]
fn the_config_of_an_earlier_build_does_not_leak_in() {
    check(
        "#include \"generated/autoconf.h\" / #ifdef CONFIG_A / void f(void) {} / #endif / --- generated/autoconf.h / #define CONFIG_A 1",
        &[("A=y", "f"), ("", "")],
    );
}

#[test]
fn a_loaded_config_stands_in_for_the_projects_own_header() {
    let tree = Tree::new(
        "#include \"config.h\" / #ifndef HAVE_X / void without(void) {} / #endif / --- config.h / #define HAVE_X 1",
    );
    let explained = tree.load("").value("explain_condition", json!({"func": "without"}));
    assert_eq!(
        (&explained["active"], &explained["enable_with"]),
        (&json!(false), &json!({"HAVE_X": "n"}))
    );
    tree.write("x.json", r#"{"HAVE_X": false}"#);
    tree.value("preprocess_config", json!({"config_path": "x.json"}));
    assert_eq!(tree.graph(), "without");
}

#[test]
fn what_the_c_library_or_one_of_two_headers_defines_is_not_guessed() {
    check(
        "#include <limits.h> / #include \"os.h\" / #if INT_MAX > 32767 / void wide(void) {} / #endif / #if POSIX / void posix(void) {} / #endif
         #if LEVEL_MAX > 1 / void off(void) {} / #endif
         --- aix/os.h / #define POSIX 0 / --- linux/os.h / #define POSIX 1",
        &[("", "wide; posix")],
    );
}

#[test]
fn an_explanation_names_the_header_that_is_missing() {
    let tree = Tree::new("#include \"generated.h\" / #ifdef GEN / void f(void) {} / #endif");
    assert!(
        tree.load("")
            .text("explain_condition", json!({"func": "f"}))
            .contains("generated.h was not found")
    );
}

#[test]
fn a_call_through_a_global_pointer_is_indirect() {
    let tree = Tree::new(
        "void c(void) {} / static void (*a)(void) = c; / void f(void) { a(); } / --- b.c / void a(void) {}",
    );
    assert_eq!((tree.callees("f"), tree.callers("a")), (String::new(), String::new()));
    assert_eq!(tree.ends("get_callees", json!({"func": "f", "include_indirect": true})), "c@a.c:1");
    assert!(
        tree.text("get_callers", json!({"func": "c"})).contains("1 reference and 1 indirect call")
    );
}

#[test]
fn an_indirect_call_needs_the_store_as_well() {
    let tree = Tree::new(
        "void b(void) {} / struct ops o = { / #ifdef CONFIG_A / .sleep = b, / #endif / }; / void f(struct ops *p) { p->sleep(); }",
    );
    let ask = |tool, func| tree.value(tool, json!({"func": func, "include_indirect": true}));
    assert_eq!(ask("get_callees", "f")["callees"][0]["condition"], "defined(CONFIG_A)");
    tree.load("");
    let (callers, path) =
        (ask("get_callers", "b"), json!({"A": "f", "B": "b", "include_indirect": true}));
    assert_eq!((&callers["total"], &callers["hidden"]), (&json!(0), &json!(1)));
    assert_eq!(tree.value("get_call_path", path)["needs"], "defined(CONFIG_A)");
}
