//! What is not known is `maybe`, and the answer gives the cause once.

use expect_test::expect;
use serde_json::json;

use crate::asking::branch;
use crate::support::Tree;

fn after(includes: &str, test: &str) -> Tree {
    let tree = Tree::new(&format!("{includes} / {}", branch(test)));
    tree.load("A=y");
    tree
}

#[test]
fn a_missing_header_may_define_any_name_that_the_config_does_not_govern() {
    expect![[r#"
        f  a.c:2
        2 calls from it (all maybe)
        ├─ on  (not in the tree)  at line 4  if SDK >= 3
        └─ off  (not in the tree)  at line 6  if !(SDK >= 3)
        Config: .config
        Not seen: <vendor/sdk.h> was not found, and may define names that conditions test. Load the compile_commands.json of a finished build, or give the names in define_overrides."#]].assert_eq(
        &after("#include <vendor/sdk.h>", "SDK >= 3").text("get_callees", json!({"func": "f"})),
    );
    for (includes, test, arms) in [
        ("#include \"sdk.h\"", "defined(SDK)", "on? off?"),
        ("#include SDK_HEADER", "defined(SDK)", "on? off?"),
        ("#include <sdk.h>", "defined(CONFIG_B)", "off"),
        ("#include <sdk.h>", "defined(CONFIG_B) && SDK", "off"),
        ("#include <sdk.h>", "defined(CONFIG_A) || SDK", "on"),
        ("#include <sdk.h> / #define SDK 1", "SDK", "on"),
        ("#include <sdk.h> / #ifndef SDK / #define SDK 2 / #endif", "defined(SDK)", "on"),
        ("#include <sdk.h> / #ifndef SDK / #define SDK 2 / #endif", "SDK == 2", "on? off?"),
        ("#ifdef CONFIG_B / #include <sdk.h> / #endif", "SDK", "off"),
        ("#include <stdio.h> / #include <string.h>", "SDK", "off"),
        ("#include <errno.h>", "defined(ENOTSUP)", "on? off?"),
        ("#include <limits.h>", "INT_MAX > 32767", "on? off?"),
        ("#include \"sdkconfig.h\"", "SDK", "off"),
    ] {
        let tree = after(includes, test);
        assert_eq!(tree.arms(), arms, "{includes}: {test}");
        assert_eq!(
            tree.notes("get_callees", "f").contains("not found"),
            arms.contains('?'),
            "{includes}: {test}"
        );
    }
}

#[test]
fn a_missing_header_changes_nothing_above_its_include() {
    assert_eq!(Tree::new(&(branch("SDK") + "#include <sdk.h>")).load("").arms(), "off");
}

#[test]
fn a_header_that_kbuild_generates_leaves_only_its_own_names_unknown() {
    for (header, test, arms) in [
        ("<generated/bounds.h>", "VERBOSE", "off"),
        ("<generated/bounds.h>", "MAX_NR_ZONES > 2", "on? off?"),
        ("<linux/version.h>", "LINUX_VERSION_CODE > 1", "on? off?"),
        ("\"table.h\"", "VERBOSE", "off"),
        ("<vendor/sdk.h>", "VERBOSE", "on? off?"),
    ] {
        let kbuild = "--- Kbuild / obj-y += a.o / clean-files := table.h";
        let tree = Tree::new(&format!("#include {header} / {}{kbuild}", branch(test)));
        assert_eq!(tree.load("").arms(), arms, "{header}: {test}");
    }
}

#[test]
fn the_compilers_own_names_are_unknown_until_they_are_given() {
    for name in ["_WIN32", "__AVX2__", "__XTENSA__", "__linux__", "_MSC_VER", "__VMS"] {
        let tree = after("", &format!("defined({name})"));
        assert_eq!(tree.arms(), "on? off?", "{name}");
        assert!(tree.notes("get_callees", "f").contains(name), "{name}");
        tree.value(
            "preprocess_config",
            json!({"config_path": ".config", "define_overrides": {name: "n"}}),
        );
        assert_eq!((tree.arms(), tree.notes("get_callees", "f")), ("off".into(), String::new()));
    }
    for name in ["_GNU_SOURCE", "__ASSEMBLY__", "VERBOSE"] {
        assert_eq!(after("", &format!("defined({name})")).arms(), "off", "{name}");
    }
}

#[test]
fn a_kernel_config_names_its_target() {
    for (test, arms) in [
        ("defined(_WIN32)", "off"),
        ("defined(__AVX2__)", "off"),
        ("defined(__AARCH64EB__)", "off"),
        ("__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__", "on"),
        ("defined(__ARM_FEATURE_SVE)", "on? off?"),
    ] {
        let tree = Tree::new(&(branch(test) + "--- Kbuild / obj-y += a.o"));
        assert_eq!(tree.load("ARM64=y 64BIT=y CC_IS_GCC=y").arms(), arms, "{test}");
    }
}

#[test]
fn a_target_of_rust_or_go_is_unknown_under_a_config_that_names_none() {
    let tree =
        Tree::new("--- lib.rs / fn f() { / #[cfg(unix)] / on(); / #[cfg(windows)] / off(); / }");
    assert_eq!(tree.load("A=y").arms(), "on? off?");
    tree.value(
        "preprocess_config",
        json!({"config_path": ".config", "define_overrides": {"target_os": "linux"}}),
    );
    assert_eq!(tree.arms(), "on");
    let tree = Tree::new("--- a_linux.go / package a / func f() { on() }");
    assert_eq!(tree.load("A=y").arms(), "on?");
}

#[test]
fn a_fragment_leaves_unknown_what_it_does_not_name() {
    let heading = "#\n# Automatically generated file; DO NOT EDIT.\n#\n";
    for (path, heading, test, arms) in [
        ("prj.conf", "", "CONFIG_B", "on? off?"),
        ("configs/board_defconfig", "", "CONFIG_B", "on? off?"),
        ("sdkconfig.defaults", "", "CONFIG_B", "on? off?"),
        ("kernel/configs/debug.config", "", "CONFIG_B", "on? off?"),
        ("prj.conf", "", "CONFIG_A", "on"),
        ("prj.conf", "", "CONFIG_C", "off"),
        ("configs/board_defconfig", heading, "CONFIG_B", "off"),
        ("auto.conf", "", "CONFIG_B", "off"),
        ("sdkconfig", "", "CONFIG_B", "off"),
    ] {
        let tree = Tree::new(&branch(&format!("defined({test})")));
        tree.write(path, &format!("{heading}CONFIG_A=y\n# CONFIG_C is not set\n"));
        assert_eq!(tree.use_config(path).arms(), arms, "{path}: {test}");
        assert_eq!(
            tree.notes("get_callees", "f").contains("is a fragment"),
            arms.contains('?'),
            "{path}"
        );
    }
}

#[test]
fn a_file_that_another_build_system_chooses_is_maybe_without_its_database() {
    for (file, system) in
        [("CMakeLists.txt", "CMake"), ("meson.build", "Meson"), ("Makefile.am", "automake")]
    {
        let tree = Tree::new(&format!("{}--- {file} / # sources", branch("CONFIG_A")));
        assert_eq!(tree.load("A=y").arms(), "on?", "{file}");
        assert!(
            tree.notes("get_callees", "f").to_lowercase().contains(&system.to_lowercase()),
            "{file}"
        );
        tree.write("db.json", r#"[{"directory": "/tree", "file": "a.c", "command": "cc a.c"}]"#);
        assert_eq!(tree.use_config("db.json").arms(), "off");
    }
}

#[test]
fn every_tool_gives_the_cause() {
    let tree = after("#include <sdk.h>", "SDK");
    tree.write("b.c", "#include <sdk.h>\n#if SDK\nvoid on(void) {}\n#endif\n");
    for (tool, arguments) in [
        ("get_callers", json!({"func": "off"})),
        ("get_function", json!({"func": "f"})),
        ("get_call_path", json!({"A": "f", "B": "off"})),
        ("explain_condition", json!({"func": "on"})),
        ("query_graph", json!({"query": "on"})),
        ("export_graph", json!({"format": "tsv"})),
        ("diff_configs", json!({"a": {}, "b": {"define_overrides": {"A": "n"}}})),
    ] {
        let notes = tree.value(tool, arguments)["notes"].to_string();
        assert_eq!(notes.matches("<sdk.h> was not found").count(), 1, "{tool}: {notes}");
    }
}

#[test]
fn a_loaded_header_stands_in_only_for_one_that_sets_the_same_names() {
    for (include, path) in [("tls/config.h", "tls/config.h"), ("config.h", "src/config.h")] {
        let tree = Tree::new(&format!(
            "--- src/a.c / #include \"{include}\" / {}--- {path} / #define TLS 1 / --- config.h / #define LOG 1",
            branch("TLS")
        ));
        assert_eq!(tree.use_config("config.h").arms(), "on", "{path}");
    }
    let tree = Tree::new(&format!(
        "#include \"config.h\" / {}--- config.h / #define LOG 0 / #define TLS 1 / --- small/config.h / #define LOG 1",
        branch("LOG && !TLS")
    ));
    assert_eq!(tree.use_config("small/config.h").arms(), "on");
}

#[test]
fn what_is_not_followed_is_always_counted() {
    let tree = Tree::new(
        "static int rx(int n) { return n; } / const struct ops uart = { .handler = rx };
         int test(void) { return rx(0); } / int deliver(struct ops *o, int (*cb)(int)) { cb(2); run(rx); test(); return o->handler(1); }",
    );
    expect!["Not linked: 2 references and 1 indirect call. include_indirect follows them."]
        .assert_eq(&tree.notes("get_callers", "rx"));
    expect!["Not linked: 1 reference and 2 indirect calls. include_indirect follows them."]
        .assert_eq(&tree.notes("get_callees", "deliver"));
    let path = tree.value("get_call_path", json!({"A": "deliver", "B": "rx"}));
    assert!(
        path["found"] == true && path["notes"].to_string().contains("indirect calls"),
        "{path}"
    );
    assert_eq!(tree.notes("get_callers", "test"), "");
    let all = tree.value("get_callers", json!({"func": "rx", "include_indirect": true}));
    assert_eq!((&all["total"], all.get("notes")), (&json!(4), None));
}

#[test]
fn an_answer_names_the_unread_files_that_hold_the_name() {
    let tree = Tree::new(
        "--- Page.java / class Page { static void title() {} static void other() {} } / --- page.jsp / <% Page.title(); only(); %>",
    );
    assert!(tree.notes("get_callers", "Page.title").contains("page.jsp"));
    assert_eq!(tree.notes("get_callers", "Page.other"), "");
    assert!(tree.text("get_callers", json!({"func": "only"})).contains("page.jsp"));
}
