//! Functions and calls that only macro expansion shows.

use expect_test::expect;
use serde_json::json;

use crate::support::{Tree, check};

const SHOW: &str = "#define SHOW(field) int show_##field(void) { return emit(#field); } / SHOW(speed) / SHOW(duplex) / ";

#[test]
fn a_function_that_a_macro_makes_is_at_the_macros_use() {
    let tree = Tree::new(&format!("{SHOW}int main(void) {{ return show_speed(); }}"));
    assert_eq!(tree.load("").graph(), "show_speed > emit; show_duplex > emit; main > show_speed");
    assert_eq!(tree.callees("main"), "show_speed@a.c:2");
    assert_eq!(tree.callers("emit"), "show_speed@a.c:2 show_duplex@a.c:3");
    assert_eq!(tree.callers("show_speed.constprop.0+0x1c/0x40"), "main@a.c:4");
    assert_eq!(tree.value("explain_condition", json!({"func": "show_duplex"}))["state"], "active");
    let expanded = tree.text("get_function", json!({"func": "show_duplex", "expand": true}));
    assert!(expanded.contains("return emit(\"duplex\");"), "{expanded}");
}

#[test]
fn lists_and_templates_are_expanded_at_each_inclusion() {
    let tree = Tree::new(
        "#define X(name) void start_##name(void) { init_##name(); } / #include \"devices.def\" / #undef X
         void all(void) { / #define X(name) start_##name(); / #include \"devices.def\" / }
         --- devices.def / X(uart) / X(spi)
         --- t.c / #define NAME sort_int / #include \"sort.h\" / #undef NAME / #define NAME sort_long / #include \"sort.h\"
         void user(void) { sort_int(); sort_long(); }
         --- sort.h / static void NAME(void) { swap(); }",
    );
    tree.load("");
    assert_eq!(tree.callees("all"), "start_uart@devices.def:1 start_spi@devices.def:2");
    assert_eq!(tree.callers("init_spi"), "start_spi@devices.def:2");
    assert_eq!(tree.callers("swap"), "sort_int@sort.h:1 sort_long@sort.h:1");
    assert_eq!(tree.callers("sort_long"), "user@t.c:6");
}

#[test]
fn a_system_call_has_all_of_its_names() {
    let tree = Tree::new(
        "#define SYSCALL_DEFINE1(name, t, a) static long __do_sys_##name(t a); \\\n\
         long __arm64_sys_##name(t a) { return __do_sys_##name(a); } static long __do_sys_##name(t a)
         SYSCALL_DEFINE1(ping, int, fd) { return work(fd); }",
    );
    tree.load("");
    assert_eq!(tree.callees("sys_ping"), "work");
    assert_eq!(tree.callees("__arm64_sys_ping+0x10/0x20"), "__do_sys_ping@a.c:3");
}

#[test]
fn what_a_macro_discards_or_makes_constant_is_no_call() {
    check(
        "#define DROP(x) / #define SIZE(x) sizeof(x) / #define ON() IS_ENABLED(CONFIG_A) / #define CALL(f) f()
         void p(void);
         void f(void) { DROP(a()); SIZE(b()); if (ON()) c(); (p)(); CALL(
         e); }",
        &[("A=y", "f > c, p, e"), ("", "f > p, e")],
    );
}

#[test]
fn each_definition_of_a_macro_gives_its_calls_under_its_condition() {
    let tree = Tree::new(
        "#ifdef CONFIG_A / #define LOG() loud() / #else / #define LOG() quiet() / #endif / void f(void) { LOG(); }",
    );
    let callees = tree.value("get_callees", json!({"func": "f"}));
    let each = callees["callees"].as_array().unwrap().iter();
    let mut found: Vec<_> =
        each.map(|it| format!("{} {} {}", it["name"], it["macro"], it["condition"])).collect();
    found.sort();
    assert_eq!(
        found,
        [r#""loud" "LOG" "defined(CONFIG_A)""#, r#""quiet" "LOG" "!defined(CONFIG_A)""#]
    );
    assert_eq!(
        (tree.load("A=y").callers("loud"), tree.callers("quiet")),
        ("f@a.c:6".into(), String::new())
    );
}

#[test]
fn the_text_shows_a_macro_once_and_folds_its_expansion() {
    let tree = Tree::new(
        "#define INFO(x) do { lock(); emit(x); a(); b(); c(); unlock(); } while (0) / void f(void) { / INFO(1); / INFO(2); / }",
    );
    expect![[r#"
        f  a.c:2
        12 calls from it
        └─ INFO  [macro]  at lines 3, 4
           ├─ lock  (not in the tree)
           ├─ emit  (not in the tree)
           ├─ a  (not in the tree)
           └─ also b, c, unlock
        Config: .config"#]]
    .assert_eq(&tree.load("").text("get_callees", json!({"func": "f"})));
}

#[test]
fn a_macro_bomb_leaves_the_written_calls_and_a_note() {
    let doubling: String = (1..60).map(|it| format!("#define A{it} A{0} A{0}\n", it - 1)).collect();
    let tree = Tree::new(&format!("{doubling}void f(void) {{ g(); A59; }}"));
    assert_eq!(tree.load("").callees("f"), "g");
    assert!(tree.notes("get_callees", "f").contains("a macro expands to millions of tokens"));
}

#[test]
fn a_namesake_macro_in_another_file_hides_no_caller() {
    let tree = Tree::new(
        "#include \"log.h\" / void f(void) { INFO(); }
         --- log.h / #define INFO() emit()
         --- b.c / #define emit() INFO()",
    );
    assert_eq!(tree.load("").callers("emit"), "f@a.c:2");
}

#[test]
fn two_headers_may_share_an_include_guard() {
    let tree = Tree::new(
        "#ifdef HOST / #include \"host.h\" / #endif / #include \"own.h\" / void f(void) { SWAP(); }
         --- host.h / #ifndef ENV_H / #define ENV_H / #define SWAP() by_host() / #endif
         --- own.h / #ifndef ENV_H / #define ENV_H / #define SWAP() by_own() / #endif",
    );
    assert!(tree.callees("f").contains("by_host") && tree.callees("f").contains("by_own"));
}

#[test]
fn a_function_has_the_compilers_name_when_a_macro_wraps_its_header() {
    check(
        "#define UNUSED(d) __attribute__((unused)) d / UNUSED(static int f(int x)) { g(); }",
        &[("", "f > g")],
    );
}

#[test]
fn a_long_chain_of_macros_is_followed() {
    let chain: String = (0..2000).map(|it| format!("#define M{it}() M{}()\n", it + 1)).collect();
    let tree = Tree::new(&format!("#define M2000() g()\n{chain}void f(void) {{ M0(); }}"));
    assert_eq!(tree.load("").callers("g"), "f@a.c:2002");
}

#[test]
fn a_function_keeps_its_calls_whatever_is_before_its_name() {
    for header in [
        "uint32_t SECTION",
        "static uint32_t SECTION",
        "UNKNOWN SECTION void *",
        "int UNKNOWN SECTION SECTION",
        "int @",
        "static Vector<int>",
    ] {
        let section = "#define SECTION __attribute__((section(\"x\")))";
        check(&format!("{section} / {header} f(int n) {{ g(); }}"), &[("", "f > g")]);
    }
}

#[test]
fn a_macro_that_each_arm_of_a_long_chain_defines_is_expanded() {
    let arm = |it: usize| {
        let [first, second] = [["narrow", "wide"], ["wide", "narrow"]][it % 2];
        format!(
            "#elif defined(CC{it})\n#if defined(A{it}) || defined(LP64)\n#define T {first}\n#elif B{it}\n#define T {second}\n#endif\n"
        )
    };
    let chain: String = (0..40).map(arm).collect();
    let tree = Tree::new(&format!("#if 0\n{chain}#endif\nvoid f(void) {{ T(); }}"));
    let callees = tree.callees("f");
    assert!(callees.contains("narrow") && callees.contains("wide"), "{callees}");
}
