//! Under a compilation database, the graph reads what the compiler reads.

use serde_json::json;

use crate::asking::branch;
use crate::support::Tree;

/// A Debian system, as far as a compiler's headers go.
const SYSTEM: &str = "--- /usr/bin/gcc / ELF / --- /usr/bin/arm-none-eabi-gcc / ELF
--- /usr/lib/gcc/x86_64-linux-gnu/12/include/limits.h / #include_next <limits.h>
--- /usr/include/limits.h / #define PATH_MAX 4096
--- /usr/include/stdio.h / #define EOF (-1) / #if __GNUC__ * 100 + __GNUC_MINOR__ >= 408 / #define MODERN 1 / #endif
--- /usr/include/x86_64-linux-gnu/sys/socket.h / #define SO_REUSEPORT 15
";

/// `a.c` is compiled in `/out` by each of the commands.
fn built(fixture: &str, commands: &[&str]) -> Tree {
    let tree = Tree::new(fixture);
    let entry = |command| json!({"directory": "/out", "file": "/tree/a.c", "command": command});
    tree.write(
        "/out/compile_commands.json",
        &json!(Vec::from_iter(commands.iter().map(entry))).to_string(),
    );
    tree.use_config("/out/compile_commands.json");
    tree
}

#[test]
fn a_generated_header_is_read_wherever_it_is_and_again_when_it_changes() {
    let tree =
        built(&format!("#include \"options.h\" / {}", branch("HAVE_RADIO")), &["cc -Igen -c a.c"]);
    assert_eq!(tree.arms(), "on? off?");
    for (value, arms) in [(1, "on"), (0, "off")] {
        tree.write("/out/gen/options.h", &format!("#define HAVE_RADIO {value}\n"));
        assert_eq!((tree.arms().as_str(), tree.notes("get_callees", "f").as_str()), (arms, ""));
    }
}

#[test]
fn forced_includes_are_found_in_the_directory_and_on_the_search_path() {
    for flags in
        ["-imacros gen/autoconf.h", "-Igen -include autoconf.h", "-imacros /out/gen/autoconf.h"]
    {
        let fixture = branch("CONFIG_BT") + "--- /out/gen/autoconf.h / #define CONFIG_BT 1";
        assert_eq!(built(&fixture, &[&format!("cc {flags} -c a.c")]).arms(), "on", "{flags}");
    }
    assert_eq!(built(&branch("CONFIG_BT"), &["cc -include gone.h"]).arms(), "on? off?");
}

#[test]
fn response_files_are_read_in_order_and_again_when_they_change() {
    let files = "--- /out/a.rsp / -DN=1 @b.rsp / --- /out/b.rsp / \"-DN=2\"\r";
    let tree = built(&(branch("N == 2") + files), &["cc -DN=0 @a.rsp"]);
    assert_eq!(tree.arms(), "on");
    tree.write("/out/b.rsp", "-DM");
    assert_eq!(tree.arms(), "off");
    for unreadable in ["cc @gone.rsp", "cc @loop.rsp"] {
        let tree = built(&(branch("N") + "--- /out/loop.rsp / @loop.rsp @loop.rsp"), &[unreadable]);
        assert_eq!(tree.arms(), "on? off?");
        assert!(tree.notes("get_callees", "f").contains(".rsp"));
    }
}

#[test]
fn a_response_file_may_have_a_byte_order_mark_and_any_line_ending() {
    let tree = built(&branch("A == 1 && B == 2"), &["cc @a.rsp"]);
    for ending in ["\n", "\r\n", "\r"] {
        tree.write("/out/a.rsp", &format!("\u{feff}-DA=1{ending}-DB=2{ending}"));
        assert_eq!(tree.arms(), "on", "{ending:?}");
    }
    tree.write("/out/a.rsp", "-DA=1 -DB=2\0\0binary");
    assert_eq!(tree.arms(), "on? off?");
}

#[test]
fn each_entry_of_a_file_counts() {
    assert_eq!(built(&branch("FAST"), &["cc -DFAST", "cc"]).arms(), "on off");
    assert_eq!(built(&branch("AT_LEAST(2)"), &["cc '-DAT_LEAST(n)=(n<3)'"]).arms(), "on");
}

#[test]
fn a_unity_build_compiles_what_its_generated_file_includes() {
    for unity in ["/out/unity.c", "/tree/build/unity.c"] {
        let tree = Tree::new(
            &(branch("FAST && FIRST")
                + "--- b.c / #define FIRST 1 / --- unused.c / void unused(void) {}"),
        );
        tree.write(
            unity.trim_start_matches("/tree/"),
            "#include \"/tree/b.c\"\n#include \"/tree/a.c\"\n",
        );
        tree.write(
            "db.json",
            &json!([{"directory": "/out", "file": unity, "command": "cc -DFAST"}]).to_string(),
        );
        assert_eq!(tree.use_config("db.json").graph(), "f > on", "{unity}");
    }
}

#[test]
fn the_compiler_and_its_headers_are_found_without_running_it() {
    for (command, test, arms) in [
        ("gcc", "defined(SO_REUSEPORT) && PATH_MAX == 4096 && MODERN", "on"),
        ("gcc", "defined(_WIN32) || defined(__VMS) || defined(__aarch64__) || VERBOSE", "off"),
        ("ccache /usr/bin/gcc -O2", "__linux__ && __x86_64__ && __LP64__ && __OPTIMIZE__", "on"),
        ("gcc -m32", "__i386__ && !__LP64__", "on"),
        ("gcc -mavx2", "defined(__AVX2__)", "on"),
        ("gcc -march=native", "defined(__AVX2__)", "on? off?"),
        ("gcc -std=c99", "__STDC_VERSION__ == 199901", "on"),
        ("gcc", "linux && unix", "on"),
        ("gcc -std=c11", "defined(linux) || defined(unix)", "off"),
        ("riscv64-linux-gnu-gcc", "__riscv_xlen == 64 && __LP64__", "on"),
        ("riscv64-unknown-elf-gcc -march=rv32imc", "__riscv_xlen == 32", "on"),
        ("riscv-none-elf-gcc", "__riscv_xlen == 32", "on? off?"),
        ("gcc -nostdinc", "defined(SO_REUSEPORT)", "on? off?"),
        ("arm-none-eabi-gcc", "__arm__ && !__linux__", "on"),
        ("arm-none-eabi-gcc", "defined(SO_REUSEPORT)", "on? off?"),
        ("clang --target=x86_64-w64-mingw32", "_WIN32 && __clang__", "on"),
        ("/opt/gone/gcc", "defined(_WIN32)", "on? off?"),
        ("iccarm", "defined(__ICCARM__)", "on? off?"),
    ] {
        let includes = "#include <stdio.h> / #include <limits.h> / #include <sys/socket.h>";
        let tree = built(&format!("{includes} / {}{SYSTEM}", branch(test)), &[command]);
        assert_eq!(tree.arms(), arms, "{command}: {test}");
    }
}

#[test]
fn a_compiled_source_outside_the_index_is_named_where_it_calls_a_function() {
    let tree =
        Tree::new("void app_main(void) {} / --- /sdk/start.c / void start(void) { app_main(); }");
    let entries = ["/tree/a.c", "/sdk/start.c"]
        .map(|file| json!({"directory": "/", "file": file, "command": "cc"}));
    tree.write("db.json", &json!(entries).to_string());
    assert!(tree.use_config("db.json").notes("get_callers", "app_main").contains("/sdk/start.c"));
}

#[test]
fn no_text_from_outside_the_workspace_is_shown() {
    let files = "--- /out/k.h / #define KEY \"hunter2\" / #define WORD hunter2 / --- /out/k.rsp / '-DPASS=\"hunter2\"'";
    let tree = built(
        &(branch("KEY == OTHER || WORD || PASS == OTHER") + files),
        &["cc -include k.h @k.rsp"],
    );
    let explained = tree.value("explain_condition", json!({"file": "a.c", "line": 3})).to_string();
    assert!(explained.contains("/out/k.h") && !explained.contains("hunter2"), "{explained}");
    tree.write("/out/.config", "CONFIG_KEY=\"hunter2\"\nCONFIG_N=8\n");
    let loaded = tree.value("preprocess_config", json!({"config_path": "/out/.config"}));
    assert_eq!(loaded["defines"], json!({"CONFIG_KEY": "(not shown)", "CONFIG_N": "8"}));
}

#[test]
fn a_cross_compiler_beside_the_native_one_changes_nothing() {
    let source = format!("#include <stdio.h> / {}", branch("MODERN && defined(__x86_64__)"));
    for cross in [
        "--- /usr/lib/gcc/arm-none-eabi/12.2.1/include/limits.h / //",
        "--- /usr/lib/gcc/aarch64-linux-gnu/12/include/limits.h / // / --- /usr/aarch64-linux-gnu/include/a.h / //",
    ] {
        assert_eq!(built(&format!("{source}{SYSTEM}{cross}"), &["gcc -c a.c"]).arms(), "on");
    }
}
