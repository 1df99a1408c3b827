//! Macros as things to ask about, and the calls that they make.

use expect_test::expect;
use serde_json::json;

use crate::support::Tree;

const GRAB: &str = "--- Kbuild / obj-y += use.o own.o
--- mem.h / #define grab(n) \\ / \tgrab_raw(n) / #define barrier() / #define LIMIT 4
--- use.c / #include \"mem.h\" / void *user(void) { barrier(); return grab(LIMIT); }
--- own.c / static void *grab(int n) { return 0; } / void *other(void) { return grab(1); }
--- tools/stub.c / void *grab(int n) { return 0; }
--- tools/gdb.py / def barrier(): / \tpass";

#[test]
fn a_bare_name_covers_every_live_definition_and_says_which_each_caller_uses() {
    let tree = Tree::new(GRAB);
    expect![[r#"
        grab  mem.h:1  [macro]
        grab  own.c:1
        2 calls to it
        ├─ other  own.c:2  uses own.c:1  | void *other(void) { return grab(1); }
        └─ user  use.c:2  uses mem.h:1  | void *user(void) { barrier(); return grab(LIMIT); }
        Config: .config"#]]
    .assert_eq(&tree.load("").text("get_callers", json!({"func": "grab"})));
    assert_eq!(tree.callers("mem.h:grab"), "user@use.c:2");
    assert_eq!(tree.callers("mem.h:1"), "user@use.c:2");
    assert_eq!(tree.callers("own.c:grab"), "other@own.c:2");
    assert_eq!(tree.callers("barrier"), "user@use.c:2");
    assert_eq!(tree.callers("gdb.py:barrier"), "");
}

#[test]
fn every_tool_takes_a_macro() {
    let tree = Tree::new(GRAB);
    expect![[r#"
        grab  mem.h:1  [macro]
        1	#define grab(n) \
        2		grab_raw(n)
        Config: .config"#]]
    .assert_eq(&tree.load("").text("get_function", json!({"func": "mem.h:grab"})));
    assert_eq!(tree.callees("mem.h:grab"), "grab_raw");
    assert_eq!(tree.value("explain_condition", json!({"func": "mem.h:grab"}))["state"], "active");
    for (from, to) in [("user", "grab"), ("user", "grab_raw"), ("mem.h:grab", "grab_raw")] {
        assert_eq!(
            tree.value("get_call_path", json!({"A": from, "B": to}))["found"],
            true,
            "{from} to {to}"
        );
    }
    expect![[r#"
        LIMIT  mem.h:4  [macro]
        0 calls to it
        Config: .config
        Not linked: the uses of LIMIT, since it is a constant and not a call. find_references lists them."#]]
    .assert_eq(&tree.text("get_callers", json!({"func": "LIMIT"})));
}

#[test]
fn calls_inside_macros_are_listed_and_marked_however_deep() {
    let chain: String = (0..300).map(|n| format!("#define M{}(x) M{n}(x) / ", n + 1)).collect();
    let tree = Tree::new(&format!(
        "void sink(int v) {{}} / #define M0(x) sink(x) / {chain}#define LOG M300 / void direct(void) {{ sink(0); }} / void deep(void) {{ LOG(1); }}"
    ));
    expect![[r#"
        sink  a.c:1
        2 calls to it
        ├─ direct  a.c:304  | void direct(void) { sink(0); }
        └─ deep  a.c:305  [through the macro LOG]  | void deep(void) { LOG(1); }"#]]
    .assert_eq(&tree.text("get_callers", json!({"func": "sink"})));
    assert_eq!(tree.callees("deep"), "sink@a.c:1");
}

#[test]
fn a_macro_that_the_config_empties_hides_its_calls() {
    let tree = Tree::new(
        "void sink(void) {} / #ifdef CONFIG_A / #define T() sink() / #else / #define T() / #endif / void f(void) { T(); }",
    );
    for (settings, total, hidden) in [("A=y", 1, 0), ("", 0, 1)] {
        let answer = tree.load(settings).value("get_callers", json!({"func": "sink"}));
        assert_eq!(
            (&answer["total"], &answer["hidden"]),
            (&json!(total), &json!(hidden)),
            "{settings}"
        );
    }
}

#[test]
fn a_use_binds_to_the_macro_that_its_own_unit_sees_among_many_files() {
    for has_kbuild in [false, true] {
        let tree =
            Tree::new("--- one.h / #define DBG() first() / --- two.h / #define DBG() second()");
        for n in 0..330 {
            let header = if n < 110 { "one" } else { "two" };
            tree.write(
                &format!("u{n}.c"),
                &format!("#include \"{header}.h\"\nvoid f{n}(void) {{ DBG(); }}\n"),
            );
        }
        if has_kbuild {
            tree.write(
                "Kbuild",
                &(0..330).map(|n| format!("obj-y += u{n}.o\n")).collect::<String>(),
            );
        }
        let total =
            |func| tree.load("").value("get_callers", json!({"func": func}))["total"].clone();
        assert_eq!(
            ["first", "second", "one.h:DBG", "two.h:DBG", "DBG"].map(total),
            [110, 220, 110, 220, 330]
        );
    }
}

#[test]
fn a_macro_without_parentheses_makes_calls_too() {
    let tree = Tree::new(
        "#define current get_current() / #define UNUSED() spare() / int f(void) { return current->pid; }",
    );
    assert_eq!(
        (tree.callers("get_current"), tree.callers("spare")),
        ("f@a.c:3".into(), String::new())
    );
}

#[test]
fn cpp_uses_macros_in_lower_case_too() {
    let tree =
        Tree::new("--- a.cpp / void sink() {} / #define trace() sink() / void f() { trace(); }");
    assert_eq!(
        (tree.callers("trace"), tree.callers("sink")),
        ("f@a.cpp:3".into(), "f@a.cpp:3".into())
    );
}
