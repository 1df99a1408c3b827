//! Defconfigs, overrides and `enable_with`, in a tree with Kconfig.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::Tree;

pub const KERNEL: &str = r#"--- Makefile
VERSION = 6
core-y += arch/$(SRCARCH)/ net/
--- Kbuild
--- Kconfig
mainmenu "Kernel" / source "arch/$(SRCARCH)/Kconfig"
config NET / bool "net" / default y
config WIFI / bool "wifi" / depends on NET && PCI / select CRC
config MESH / bool "mesh" / depends on WIFI
config PCI / bool "pci"
config CRC / bool
config RUST / bool "rust"
config LEVEL / int "level" / default 2
--- arch/arm64/Kconfig
config ARM64 / def_bool y
--- arch/arm64/Makefile
obj-y += boot.o
--- arch/arm64/boot.c
void boot(void) { arm_only(); }
--- arch/arm64/configs/defconfig
CONFIG_PCI=y / CONFIG_WIFI=y
--- arch/x86/Kconfig
config X86 / def_bool y
--- arch/x86/Makefile
obj-y += boot.o
--- arch/x86/boot.c
void boot(void) {} / void x86_only(void) { crc(); }
--- arch/x86/configs/tiny_defconfig
CONFIG_LEVEL=1
--- kernel/configs/mesh.config
CONFIG_MESH=y
--- net/Makefile
obj-$(CONFIG_NET) += core.o / obj-$(CONFIG_WIFI) += wifi.o / obj-$(CONFIG_CRC) += crc.o
obj-$(CONFIG_RUST) += phy.o / obj-$(CONFIG_MESH) += copy.o
--- net/core.c
void core(void) {} / #ifdef CONFIG_ARM64 / void arm_only(void) { x86_only(); } / #endif
--- net/wifi.c
void wifi(void) {} / #ifdef CONFIG_MESH / void mesh(void) {} / #endif
--- net/crc.c
void crc(void) {}
--- net/phy.rs
fn phy() {}
--- net/copy.S
.globl copy / copy: ret
"#;

fn load(tree: &Tree, arguments: Value) -> String {
    let loaded = tree.value("preprocess_config", arguments);
    let defines = loaded["defines"].as_object().unwrap().iter();
    let set = defines.map(|(name, it)| format!(" {}={}", &name[7..], it.as_str().unwrap()));
    format!("{}:{}", loaded["taken_as"].as_str().unwrap(), set.collect::<String>())
}

pub fn state(tree: &Tree, arguments: Value) -> String {
    tree.value("explain_condition", arguments)["state"].as_str().unwrap().to_owned()
}

#[test]
fn a_defconfig_is_found_by_path_or_name_and_completed() {
    let tree = Tree::new(KERNEL);
    let arm64 = "resolved: ARM64=y CRC=y LEVEL=2 NET=y PCI=y WIFI=y";
    assert_eq!(load(&tree, json!({"config_path": "arch/arm64/configs/defconfig"})), arm64);
    assert_eq!(load(&tree, json!({"config_path": "defconfig", "target": "aarch64"})), arm64);
    assert_eq!(
        load(&tree, json!({"config_path": "tiny_defconfig"})),
        "resolved: LEVEL=1 NET=y X86=y"
    );
    expect![
        "error: `config_path`: /tree/tiny_defconfg does not exist. Did you mean tiny_defconfig?"
    ]
    .assert_eq(&tree.text("preprocess_config", json!({"config_path": "tiny_defconfg"})));
    expect!["error: This tree has no target `mips`. It has arm64, x86."].assert_eq(
        &tree.text("preprocess_config", json!({"config_path": "defconfig", "target": "mips"})),
    );
}

#[test]
fn a_list_is_merged_in_order_and_survives_a_restart() {
    let tree = Tree::new(KERNEL);
    tree.write("off.config", "# CONFIG_PCI is not set\n");
    let merged = load(&tree, json!({"config_path": ["defconfig", "mesh.config"]}));
    assert_eq!(merged, "resolved: ARM64=y CRC=y LEVEL=2 MESH=y NET=y PCI=y WIFI=y");
    tree.restart();
    assert_eq!(state(&tree.moved(), json!({"func": "mesh"})), "active");
    expect![[r#"
        Config: arch/arm64/configs/defconfig + off.config (kconfig, 3 names set)
        Taken as a fragment, and completed by Kconfig for arm64.
        Warning: CONFIG_WIFI is n, and not what the config says, because it depends on NET [=y] && PCI [=n]"#]]
        .assert_eq(&tree.text("preprocess_config", json!({"config_path": ["defconfig", "off.config"]})));
}

#[test]
fn a_fragments_name_means_the_common_file_and_that_of_the_architecture() {
    let tree = Tree::new(KERNEL);
    tree.write("arch/x86/configs/mesh.config", "CONFIG_PCI=y\nCONFIG_WIFI=y\n");
    let after = |first: &str| load(&tree, json!({"config_path": [first, "mesh.config"]}));
    assert_eq!(after("defconfig"), "resolved: ARM64=y CRC=y LEVEL=2 MESH=y NET=y PCI=y WIFI=y");
    assert_eq!(after("tiny_defconfig"), "resolved: CRC=y LEVEL=1 MESH=y NET=y PCI=y WIFI=y X86=y");
    let error = tree.error("preprocess_config", json!({"config_path": "mesh.config"}));
    assert!(error.contains("Several configs are named mesh.config"), "{error}");
}

#[test]
fn a_whole_config_is_taken_as_it_is_unless_an_argument_chooses() {
    let tree = Tree::new(KERNEL);
    tree.write(".config", "CONFIG_X86=y\nCONFIG_WIFI=y\n");
    assert_eq!(load(&tree, json!({"config_path": ".config"})), "whole: WIFI=y X86=y");
    let as_fragment = json!({"config_path": ".config", "config_kind": "fragment"});
    assert_eq!(load(&tree, as_fragment), "resolved: LEVEL=2 NET=y X86=y");
}

#[test]
fn an_edit_to_kconfig_or_to_the_defconfig_is_followed() {
    let tree = Tree::new(KERNEL);
    load(&tree, json!({"config_path": "tiny_defconfig"}));
    assert_eq!(state(&tree, json!({"func": "crc"})), "inactive");
    tree.write("arch/x86/Kconfig", "config X86\n\tdef_bool y\n\tselect CRC\n");
    assert_eq!(state(&tree, json!({"func": "crc"})), "active");
    tree.write("arch/x86/configs/tiny_defconfig", "# CONFIG_NET is not set\n");
    assert_eq!(state(&tree, json!({"func": "core"})), "inactive");
}

#[test]
fn an_override_selects_and_a_forbidden_one_says_what_it_needs() {
    let tree = Tree::new(KERNEL);
    let arguments = json!({"config_path": "tiny_defconfig", "define_overrides": {"WIFI": "y"}});
    expect![[r#"
        Config: arch/x86/configs/tiny_defconfig WIFI=y (kconfig, 5 names set)
        Taken as a fragment, and completed by Kconfig for x86.
        Warning: CONFIG_WIFI=y is applied as asked, but Kconfig would undo it, because it depends on NET [=y] && PCI [=n]. A real config needs CONFIG_PCI=y."#]].assert_eq(&tree.text("preprocess_config", arguments));
    assert_eq!(state(&tree, json!({"func": "crc"})), "active");
}

#[test]
fn enable_with_has_only_prompts_and_what_they_depend_on() {
    let tree = Tree::new(KERNEL);
    load(&tree, json!({"config_path": "tiny_defconfig"}));
    let changes =
        |func| tree.value("explain_condition", json!({"func": func}))["enable_with"].take();
    assert_eq!(changes("crc"), json!({"CONFIG_PCI": "y", "CONFIG_WIFI": "y"}));
    assert_eq!(changes("mesh"), json!({"CONFIG_MESH": "y", "CONFIG_PCI": "y", "CONFIG_WIFI": "y"}));
    assert_eq!(changes("arm_only"), Value::Null);
}

#[test]
fn an_option_is_explained() {
    let tree = Tree::new(KERNEL);
    load(&tree, json!({"config_path": "defconfig"}));
    expect![[r#"
        CONFIG_CRC=y, because it is selected by WIFI.
          yes Kconfig:15  bool, with no dependencies
          yes Kconfig:9  selected by WIFI [=y]
        It decides the build of 1 file: net/crc.c
        Config: arch/arm64/configs/defconfig"#]]
    .assert_eq(&tree.text("explain_condition", json!({"option": "CRC"})));
    expect![[r#"
        CONFIG_MESH=n, because the config does not set it, nothing selects it, and no default applies.
          yes Kconfig:10  bool, depends on WIFI [=y]
          yes Kconfig:11  prompt
        It decides the build of 1 file: net/copy.S
        It is tested in 1 file: net/wifi.c
        Enable with: CONFIG_MESH=y
        Config: arch/arm64/configs/defconfig"#]].assert_eq(&tree.text("explain_condition", json!({"option": "CONFIG_MESH"})));
    expect!["error: No Kconfig file declares MESSH, and no condition mentions it. Did you mean CONFIG_MESH?"].assert_eq(&tree.text("explain_condition", json!({"option": "MESSH"})));
}

#[test]
fn no_path_needs_two_architectures() {
    let tree = Tree::new(KERNEL);
    expect![[r#"
        No path from arm_only to crc.
        Note: Calls lead there, but under conditions that contradict each other."#]]
    .assert_eq(&tree.text("get_call_path", json!({"A": "arm_only", "B": "crc"})));
}

#[test]
fn kbuild_decides_rust_and_assembly() {
    let tree = Tree::new(KERNEL);
    load(&tree, json!({"config_path": "defconfig"}));
    for (file, option) in [("net/phy.rs", "RUST"), ("net/copy.S", "MESH")] {
        assert_eq!(state(&tree, json!({"file": file})), "inactive");
        assert_eq!(
            state(&tree, json!({"file": file, "define_overrides": {option: "y"}})),
            "active"
        );
    }
}

#[test]
fn a_diff_starts_from_the_options() {
    let sides = json!({"a": "tiny_defconfig", "b": ["defconfig", "mesh.config"]});
    expect![[r#"
        7 option changes from a to b, largest first:
          CONFIG_ARM64: n → y
            turns on 1 file, 2 functions: arch/arm64/boot.c, net/core.c:arm_only
          CONFIG_WIFI: n → y
            turns on 1 file, 2 functions: net/wifi.c
          CONFIG_X86: y → n
            turns off 1 file, 2 functions: arch/x86/boot.c
          CONFIG_CRC: n → y
            turns on 1 file, 1 function: net/crc.c
          CONFIG_MESH: n → y
            turns on 1 file, 1 function: net/copy.S
          CONFIG_LEVEL: 1 → 2
          CONFIG_PCI: n → y
        Only in a (arch/x86/configs/tiny_defconfig): 1 file, 2 functions, 1 call
          file arch/x86/boot.c
          function boot  arch/x86/boot.c:1
          function x86_only  arch/x86/boot.c:2
          call x86_only → crc  arch/x86/boot.c:2
        Only in b (arch/arm64/configs/defconfig + kernel/configs/mesh.config): 4 files, 6 functions, 2 calls
          file arch/arm64/boot.c
          file net/copy.S
          file net/crc.c
          file net/wifi.c
          function boot  arch/arm64/boot.c:1
          function copy  net/copy.S:2
          function arm_only  net/core.c:3
          function crc  net/crc.c:1
          function wifi  net/wifi.c:1
          function mesh  net/wifi.c:3
          call boot → arm_only  arch/arm64/boot.c:1
          call arm_only → x86_only  net/core.c:3"#]].assert_eq(&Tree::new(KERNEL).text("diff_configs", sides));
}

#[test]
fn a_module_outside_the_kernel_sees_its_root() {
    let outside = KERNEL.replace("--- ", "--- /linux/");
    let module = "--- Makefile / obj-m += mod.o / all: / \tmake -C /linux M=$(PWD)
--- mod.c / #include <linux/api.h> / void start(void) { / #ifdef CONFIG_CRC / SUM(); / #endif / }
--- /linux/include/linux/api.h / #define SUM() crc() / ";
    let tree = Tree::new(&format!("{module}{outside}"));
    assert!(tree.text("configure", json!({})).contains("Pass its directory in roots"));
    assert_eq!(tree.value("configure", json!({"roots": ["/linux"]}))["roots"], json!(["/linux"]));
    load(&tree, json!({"config_path": "defconfig"}));
    expect![[r#"
        start  mod.c:2
        1 call from it
        └─ SUM  [macro]  at line 4
           └─ crc  /linux/net/crc.c:1  if defined(CONFIG_CRC)
        Config: /linux/arch/arm64/configs/defconfig"#]]
    .assert_eq(&tree.text("get_callees", json!({"func": "start"})));

    let parsed = || tree.0.roots.borrow()["/linux"].parsed.get();
    let before = parsed();
    assert_eq!(tree.other_server().callers("crc"), "start@mod.c:2");
    assert_eq!(parsed(), before);
}
