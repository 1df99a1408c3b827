//! Which files are built, and with which flags.

use serde_json::json;

use crate::support::{Tree, check};

/// Each file defines one function of its own name.
fn sources(paths: &str) -> String {
    let source =
        |path: &str| format!("--- {path}.c / void {}(void) {{}} / ", path.replace('/', "_"));
    paths.split(' ').map(source).collect()
}

#[test]
fn a_file_is_built_if_a_chain_of_lists_leads_to_it() {
    let fixture = "--- Makefile
obj-$(CONFIG_A) += net.o usb/
io-y := stub.o
io-$(CONFIG_B) := real.o
net-y := core.o $(io-y)
net-$(CONFIG_C) += mesh.o
ifeq ($(CONFIG_C),)
net-objs += legacy.o
endif
--- usb/Makefile
obj-y += hub.o
obj-$(CONFIG_B) += usb.o
"
    .to_owned()
        + &sources("core legacy mesh net real stub usb/hub usb/usb");
    check(
        &fixture,
        &[
            ("A=y", "core; legacy; stub; usb_hub"),
            ("A=y B=y C=y", "core; mesh; real; usb_hub; usb_usb"),
            ("A=m B=m C=m", "core; mesh; stub; usb_usb"),
            ("A=y C=m", "core; stub; usb_hub"),
            ("B=y C=y", ""),
        ],
    );
    assert_eq!(
        Tree::new(&fixture).graph(),
        "core; legacy; mesh; net; real; stub; usb_hub; usb_usb"
    );
}

#[test]
fn flags_and_module_hold_for_their_own_files() {
    let body = "(void) { / #ifdef MODULE / module(); / #endif / if (IS_REACHABLE(CONFIG_B)) reach(); / #if LEVEL > 1 / level(); / #endif / }";
    check(
        &format!(
            "void a{body} / --- b.c / void b{body} / --- Kbuild / obj-$(CONFIG_A) += a.o / obj-y += b.o / CFLAGS_b.o += -DLEVEL=2"
        ),
        &[
            ("A=m B=m", "a > module, reach; b > level"),
            ("A=y B=m", "a; b > level"),
            ("A=y B=y", "a > reach; b > reach, level"),
        ],
    );
}

#[test]
fn an_included_source_lives_with_its_includer() {
    let fixture = "--- Makefile / obj-y += all.o
--- all.c / static void shared(void) {} / #ifdef CONFIG_A / #include \"part.c\" / #endif / void all(void) { part(); }
--- part.c / static void part(void) { shared(); }";
    check(fixture, &[("A=y", "shared; all > part; part > shared"), ("", "shared; all > part")]);
    let tree = Tree::new(fixture);
    assert_eq!(
        (tree.load("A=y").callees("all"), tree.callees("part")),
        ("part@part.c:1".into(), "shared@all.c:1".into())
    );
    let explained = tree.load("").value("explain_condition", json!({"func": "part"}));
    assert_eq!(
        (&explained["condition"], &explained["enable_with"]),
        (&json!("defined(CONFIG_A)"), &json!({"CONFIG_A": "y"}))
    );
}

#[test]
fn one_architecture_is_built() {
    let arch = |name: &str, bits: u32| {
        format!(
            "--- arch/{name}/Makefile / core-y += arch/{name}/extra/ / --- arch/{name}/Kbuild / obj-y += a.o
--- arch/{name}/Kconfig / config {} / \tdef_bool y
--- arch/{name}/a.c / void f(void) {{}}
--- arch/{name}/extra/Makefile / obj-y += more.o / --- arch/{name}/extra/more.c / void more_{name}(void) {{}}
--- arch/{name}/include/asm/io.h / #define BITS {bits} / static inline void io(void) {{}}
",
            name.to_uppercase()
        )
    };
    let tree = Tree::new(&format!(
        "--- Makefile / core-y := / include arch/$(SRCARCH)/Makefile / --- Kbuild / obj-y += kernel/ arch/$(SRCARCH)/ $(ARCH_CORE)
--- kernel/Makefile / obj-y += main.o
--- kernel/main.c / #include <asm/io.h> / void run(void) {{ f(); io(); / #if BITS == 32 / narrow(); / #endif / }}
{}{}",
        arch("x86", 32),
        arch("arm64", 64)
    ));
    assert_eq!(
        tree.load("X86=y").callees("run"),
        "f@arch/x86/a.c:1 io@arch/x86/include/asm/io.h:2 narrow"
    );
    assert_eq!(
        tree.load("ARM64=y").callees("run"),
        "f@arch/arm64/a.c:1 io@arch/arm64/include/asm/io.h:2"
    );
    assert_eq!(tree.graph(), "f; more_arm64; io; run > f, io");
}

#[test]
fn compile_commands_hold_for_each_file() {
    let body = "(void) { / #ifdef FAST / fast(); / #endif / #if BOARD == 2 / two(); / #endif / }";
    let tree = Tree::new(&format!(
        "#include <board.h> / void a{body} / --- b.c / void b{body} / --- unused.c / void unused(void) {{}}
         --- one/board.h / #define BOARD 1 / --- two/board.h / #define BOARD 2 / #ifdef NEVER / static void never(void) {{}} / #endif"
    ));
    for (built_in, warnings) in [("/tree", 0), ("/container/src", 1)] {
        let commands = json!([
            {"directory": format!("{built_in}/build"), "file": "../a.c", "command": "cc -I../two -c ../a.c"},
            {"directory": built_in, "file": "b.c", "arguments": ["cc", "-DFAST", "-c", "b.c"]},
        ]);
        tree.write("compile_commands.json", &commands.to_string());
        let loaded =
            tree.value("preprocess_config", json!({"config_path": "compile_commands.json"}));
        assert_eq!(
            (tree.graph().as_str(), loaded["warnings"].as_array().unwrap().len()),
            ("a > two; b > fast", warnings)
        );
    }
    tree.write("other.json", r#"[{"directory": "/x", "file": "z.c", "command": "cc z.c"}]"#);
    assert!(
        tree.text("preprocess_config", json!({"config_path": "other.json"}))
            .contains("compiles no file of /tree")
    );
}

#[test]
fn an_edit_to_a_makefile_shows_without_parsing_a_source() {
    let tree = Tree::new(&("--- Makefile / obj-y += one.o / ".to_owned() + &sources("one two")));
    assert_eq!(tree.load("").graph(), "one");
    tree.write("Makefile", "obj-y += two.o\n");
    assert_eq!((tree.graph().as_str(), tree.0.parsed.get()), ("two", 2));
    tree.remove("Makefile");
    assert_eq!(tree.graph(), "one; two");
}

#[test]
fn a_host_program_is_compiled_and_not_linked_with_the_kernel() {
    let tree = Tree::new(
        "--- Kbuild / obj-y += k.o l.o / hostprogs-always-y += gen / gen-objs := gen.o util.o / \
         --- k.c / void k(void) { crc(); } / --- l.c / void crc(void) {} / \
         --- gen.c / void main(void) { crc(); } / --- util.c / void crc(void) {}",
    );
    assert_eq!(tree.load("").callees("k"), "crc@l.c:1");
    assert_eq!(tree.load("").callees("main"), "crc@util.c:1");
}
