//! The builds in which strings choose directories: U-Boot, ESP-IDF and Zephyr.

use serde_json::{Value, json};

use crate::support::Tree;

/// The compiled functions. One that is only `maybe` has a question mark.
fn compiled(tree: &Tree, names: &str, choice: &Value) -> String {
    let mark = |name: &str| {
        let mut arguments = choice.clone();
        arguments["func"] = name.into();
        match &*crate::kconfig::state(tree, arguments) {
            "active" => Some(name.to_owned()),
            "inactive" => None,
            _ => Some(format!("{name}?")),
        }
    };
    names.split(' ').filter_map(mark).collect::<Vec<_>>().join(" ")
}

#[test]
fn u_boot_has_its_board_and_its_stages() {
    let tree = Tree::new(
        r#"--- Makefile
VERSION = 2023 / BOARD := $(CONFIG_SYS_BOARD:"%"=%) / libs-y += common/ board/$(BOARD)/
--- Kbuild
--- scripts/Makefile.spl
BOARD := $(CONFIG_SYS_BOARD:"%"=%) / libs-y += common/ common/spl/
--- Kconfig
config SYS_BOARD / string / default "two" if TWO / default "one" / config TWO / bool "two"
config SPL / bool "spl" / config LOG / bool "log" / config SPL_LOG / bool "log" / depends on SPL
--- configs/two_defconfig
CONFIG_TWO=y / CONFIG_SPL=y / CONFIG_LOG=y
--- board/one/Makefile / obj-y += b.o / --- board/one/b.c / void one(void) {}
--- board/two/Makefile / obj-y += b.o / --- board/two/b.c / void two(void) {}
--- common/Makefile / obj-y += main.o
--- common/main.c / #if CONFIG_IS_ENABLED(LOG) / void logs(void) {} / #endif
void run(void) { if (CONFIG_IS_ENABLED(LOG)) logs(); }
--- common/spl/Makefile / obj-y += spl.o / --- common/spl/spl.c / void early(void) {}
"#,
    );
    tree.value("preprocess_config", json!({"config_path": "two_defconfig"}));
    let names = "one two logs early run";
    assert_eq!(compiled(&tree, names, &json!({})), "two logs run");
    assert_eq!(compiled(&tree, names, &json!({"stage": "spl"})), "early run");
    assert_eq!(tree.callees("run"), "logs@common/main.c:2");
    assert_eq!(tree.ends("get_callees", json!({"func": "run", "stage": "spl"})), "");
}

const IDF: &str = r#"--- /idf/tools/cmake/project.cmake / #
--- /idf/Kconfig
mainmenu "IDF" / config IDF_TARGET / string / default "$IDF_TARGET"
config IDF_TARGET_ESP32 / bool / default "y" if IDF_TARGET="esp32"
config IDF_TARGET_ESP32C3 / bool / default "y" if IDF_TARGET="esp32c3"
source "$COMPONENT_KCONFIGS_SOURCE_FILE"
--- /idf/components/hal/Kconfig / config HAL_DMA / bool "dma"
--- /idf/components/hal/CMakeLists.txt
idf_build_get_property(target IDF_TARGET)
set(srcs "${target}/clock.c")
if(CONFIG_HAL_DMA AND NOT CONFIG_IDF_TARGET_ESP32) / list(APPEND srcs "dma.c") / endif()
execute_process(COMMAND probe OUTPUT_VARIABLE found) / if(found) / list(APPEND srcs odd.c) / endif()
idf_component_register(SRCS ${srcs} INCLUDE_DIRS include)
--- /idf/components/hal/include/hal.h / #define HAS_HAL 1
--- /idf/components/hal/esp32/clock.c / void clock_esp32(void) {}
--- /idf/components/hal/esp32c3/clock.c / void clock_c3(void) {}
--- /idf/components/hal/dma.c / void dma(void) {}
--- /idf/components/hal/odd.c / void odd(void) {}
--- CMakeLists.txt / include($ENV{IDF_PATH}/tools/cmake/project.cmake) / project(app)
--- main/CMakeLists.txt / idf_component_register(SRCS app.c)
--- main/app.c / #include "hal.h" / #if HAS_HAL / void app_main(void) { dma(); } / #endif
--- main/spare.c / void spare(void) {}
--- sdkconfig.defaults / CONFIG_IDF_TARGET="esp32c3" / CONFIG_HAL_DMA=y
"#;

#[test]
fn esp_idf_holds_only_the_code_of_its_chip() {
    let names = "clock_esp32 clock_c3 dma odd app_main spare";
    let (outside, inside) = (Tree::new(IDF), Tree::new(&IDF.replace("--- /idf/", "--- ")));
    outside.value("configure", json!({"roots": ["/idf"]}));
    for tree in [outside, inside] {
        tree.value("preprocess_config", json!({"config_path": "sdkconfig.defaults"}));
        assert_eq!(compiled(&tree, names, &json!({})), "clock_c3 dma odd? app_main");
        assert_eq!(
            compiled(&tree, names, &json!({"target": "esp32"})),
            "clock_esp32 odd? app_main"
        );
    }
}

/// An SDK in which `log` has code for `wifi`, if that is in the build.
fn trimmed(project: &str) -> Tree {
    let tree = Tree::new(&format!(
        r#"{IDF}--- /idf/components/log/CMakeLists.txt
idf_component_register(SRCS log.c)
idf_build_get_property(all BUILD_COMPONENTS)
if(wifi IN_LIST all) / target_sources(${{COMPONENT_LIB}} PRIVATE glue.c) / endif()
--- /idf/components/log/log.c / #if CONFIG_WIFI / void by_option(void) {{}} / #endif
#if __has_include("wifi.h") / void by_header(void) {{}} / #endif
--- /idf/components/log/glue.c / void glue(void) {{}}
--- /idf/components/wifi/Kconfig / config WIFI / bool / default y
--- /idf/components/wifi/CMakeLists.txt
if(IDF_TARGET STREQUAL "esp32") / return() / endif()
idf_component_register(SRCS wifi.c INCLUDE_DIRS include)
--- /idf/components/wifi/include/wifi.h / #define WIFI_H
--- /idf/components/wifi/wifi.c / void wifi(void) {{}}
--- /idf/extras/net/CMakeLists.txt / idf_component_register(SRCS net.c PRIV_REQUIRES wifi)
--- /idf/extras/net/Kconfig / config NET / bool / default y
--- /idf/extras/net/net.c / #if CONFIG_NET / void net(void) {{}} / #endif
"#
    ));
    tree.write("CMakeLists.txt", &format!("include(x/tools/cmake/project.cmake)\n{project}\n"));
    tree.value("configure", json!({"roots": ["/idf"]}));
    tree.value("preprocess_config", json!({"config_path": "sdkconfig.defaults"}));
    tree
}

const OF_WIFI: &str = "wifi glue by_option";
const MINIMAL: &str = "idf_build_set_property(MINIMAL_BUILD ON)";

#[test]
fn a_component_that_is_left_out_has_no_sources_options_or_headers() {
    let names = "app_main wifi glue by_option by_header";
    assert_eq!(compiled(&trimmed(""), names, &json!({})), names);
    assert_eq!(compiled(&trimmed(""), OF_WIFI, &json!({"target": "esp32"})), "");
    for project in [MINIMAL, "set(COMPONENTS \"main log\")", "set(EXCLUDE_COMPONENTS wifi)"] {
        let tree = trimmed(project);
        assert_eq!(compiled(&tree, names, &json!({})), "app_main", "{project}");
        // Requirements are gathered before there is a config.
        let list = |test: &str| {
            format!(
                "if({test})\nset(r wifi)\nendif()\nidf_component_register(SRCS app.c REQUIRES ${{r}})"
            )
        };
        tree.write("main/CMakeLists.txt", &list("CONFIG_HAL_DMA"));
        assert_eq!(compiled(&tree, names, &json!({})), "app_main", "{project}");
        tree.write("main/CMakeLists.txt", &list("NOT CONFIG_HAL_DMA"));
        assert_eq!(compiled(&tree, names, &json!({})), names, "{project}");
    }
}

#[test]
fn the_dependencies_in_a_components_manifest_are_in_the_build() {
    let tree = trimmed(MINIMAL);
    let with = |dependencies: &str| {
        let text = format!("\u{feff}dependencies:\r\n  idf: '>=5'\r\n  {dependencies}\r\n");
        tree.write("main/idf_component.yml", &text);
        compiled(&tree, &format!("net {OF_WIFI}"), &json!({}))
    };
    let local = |more: &str| with(&format!("net: {{path: '${{IDF_PATH}}/extras/net', {more}}}"));
    assert_eq!(local(""), "net wifi glue by_option");
    assert_eq!(local("rules: [if: 'target in [esp32c3, linux]']"), "net wifi glue by_option");
    assert_eq!(local("matches: [if: target == esp32, if: target != esp32c3]"), "");
    assert_eq!(local("require: no"), "");
    assert_eq!(local("rules: [if: idf_version >= 6]"), "net? wifi? glue? by_option?");

    // What is not downloaded, or cannot be read, may require anything.
    assert_eq!(with("["), "wifi? glue? by_option?");
    let callers = || tree.text("get_callers", json!({"func": "wifi"}));
    assert!(callers().contains("the invalid idf_component.yml of main"), "{}", callers());
    assert_eq!(with("acme/led: ^1"), "wifi? glue? by_option?");
    assert!(callers().contains("acme/led requires wifi"), "{}", callers());
    let list = "managed_components/acme__led/CMakeLists.txt";
    tree.write(list, "idf_component_register()");
    assert_eq!(with("acme/led: ^1"), "");
    tree.write(list, "idf_component_register(REQUIRES wifi)");
    assert_eq!(with("acme/led: ^1"), OF_WIFI);
}

#[test]
fn an_option_that_is_on_is_y_in_cmake() {
    let tree = trimmed("");
    let off = json!({"define_overrides": {"CONFIG_HAL_DMA": "n"}});
    for test in [r#""${CONFIG_HAL_DMA}" STREQUAL y"#, r#""y" STREQUAL CONFIG_HAL_DMA"#] {
        let choice = format!("if({test})\nset(all app.c)\nelse()\nset(all spare.c)\nendif()");
        tree.write("main/CMakeLists.txt", &(choice + "\nidf_component_register(SRCS ${all})"));
        assert_eq!(compiled(&tree, "app_main spare", &json!({})), "app_main");
        assert_eq!(compiled(&tree, "app_main spare", &off), "spare");
    }
}

#[test]
fn a_define_counts_however_the_lists_give_it() {
    let tree = trimmed("");
    tree.write("main/app.c", "#ifdef ON\nvoid on(void) {}\n#endif\n");
    tree.write("main/spare.c", "#ifdef ON\nvoid other(void) {}\n#endif\n");
    tree.write("main/on.h", "#define ON\n");
    for (command, expected) in [
        ("target_compile_options(${COMPONENT_LIB} PRIVATE -Wall \"-DON\")", "on other"),
        (
            "target_compile_options(${COMPONENT_LIB} PRIVATE -include ${COMPONENT_DIR}/on.h)",
            "on other",
        ),
        ("add_compile_options(\"SHELL:-D ON\")", "on other"),
        ("add_compile_options($<$<CONFIG:Debug>:-DON>)", "on? other?"),
        ("idf_build_set_property(COMPILE_DEFINITIONS ON=1 APPEND)", "on other"),
        ("set_source_files_properties(app.c PROPERTIES COMPILE_FLAGS \"-O2 -DON\")", "on"),
        ("set_source_files_properties(spare.c PROPERTIES COMPILE_DEFINITIONS ON)", "other"),
        (
            "idf_component_get_property(x log COMPONENT_LIB)\ntarget_compile_options(${x} PRIVATE -DON)",
            "",
        ),
    ] {
        let list = format!("idf_component_register(SRCS app.c spare.c)\n{command}\n");
        tree.write("main/CMakeLists.txt", &list);
        assert_eq!(compiled(&tree, "on other", &json!({})), expected, "{command}");
    }
}

#[test]
fn include_next_goes_on_along_a_components_path() {
    let tree = trimmed("");
    for (path, content) in [
        ("CMakeLists.txt", "idf_component_register(SRCS app.c PRIV_INCLUDE_DIRS all c3)"),
        ("app.c", "#include \"chip.h\"\nvoid f(void) { RESET(); }"),
        ("all/chip.h", "#include_next \"chip.h\""),
        ("c3/chip.h", "#define RESET() of_c3()"),
        ("c6/chip.h", "#define RESET() of_c6()"),
    ] {
        tree.write(&format!("main/{path}"), content);
    }
    assert_eq!(tree.callees("f"), "of_c3");
}

#[test]
fn an_options_old_name_has_its_value() {
    let tree = Tree::new(IDF);
    tree.write("/idf/components/hal/Kconfig", "config HAL_PRIORITY\nint\ndefault 1\n");
    tree.write("/idf/components/hal/sdkconfig.rename", "CONFIG_OLD CONFIG_HAL_PRIORITY\n");
    tree.value("configure", json!({"roots": ["/idf"]}));
    let loaded = tree.value("preprocess_config", json!({"target": "esp32"}));
    assert_eq!(loaded["defines"]["CONFIG_OLD"], "1");
}

#[test]
fn the_options_of_an_extra_component_are_read() {
    let tree = trimmed("set(EXTRA_COMPONENT_DIRS $ENV{IDF_PATH}/extras)");
    assert_eq!(compiled(&tree, "net", &json!({})), "net");
}

#[test]
fn the_bootloader_is_a_project_of_its_own() {
    let tree = trimmed("");
    for (path, content) in [
        ("CMakeLists.txt", "set(COMPONENTS main)\ninclude(${IDF_PATH}/tools/cmake/project.cmake)"),
        ("main/CMakeLists.txt", "idf_component_register(SRCS boot.c)"),
        ("main/boot.c", "void boot(void) {}"),
    ] {
        tree.write(&format!("/idf/components/bootloader/subproject/{path}"), content);
    }
    tree.restart();
    let names = "app_main wifi boot clock_c3";
    assert_eq!(compiled(&tree, names, &json!({})), "app_main wifi clock_c3");
    assert_eq!(compiled(&tree, names, &json!({"stage": "bootloader"})), "boot clock_c3");
}

#[test]
fn a_chip_alone_loads_an_application_with_or_without_defaults() {
    let tree = Tree::new(IDF);
    tree.value("configure", json!({"roots": ["/idf"]}));
    tree.remove("sdkconfig.defaults");
    let loaded = tree.text("preprocess_config", json!({"target": "esp32c3"}));
    assert!(loaded.contains("completed by Kconfig for esp32c3"), "{loaded}");
    assert_eq!(compiled(&tree, "clock_esp32 clock_c3 dma", &json!({})), "clock_c3");
    let moved = tree.moved();
    moved.value("configure", json!({"roots": ["/idf"]}));
    assert_eq!(compiled(&moved, "app_main spare", &json!({})), "app_main");
    tree.restart();
    tree.write("sdkconfig.defaults", "CONFIG_HAL_DMA=y\n");
    assert_eq!(compiled(&tree, "clock_esp32 clock_c3 dma", &json!({})), "clock_c3 dma");

    let error = Tree::new("void f(void) {}").error("preprocess_config", json!({"target": "x"}));
    assert!(error.contains("need config_path"), "{error}");
}

#[test]
fn calls_are_followed_from_the_workspaces_function_and_not_from_the_sdks_examples() {
    let tree = Tree::new(IDF);
    tree.write("/idf/examples/a/main.c", "void app_main(void) { odd(); }");
    tree.value("configure", json!({"roots": ["/idf"]}));
    let callees = tree.text("get_callees", json!({"func": "app_main"}));
    assert!(!callees.contains("odd") && callees.contains("The roots have 1 more"), "{callees}");
    let path =
        |start| tree.value("get_call_path", json!({"A": start, "B": "odd"}))["found"].clone();
    assert_eq!([path("app_main"), path("a/main.c:app_main")], [false, true]);
}

#[test]
fn a_build_directory_is_offered_first_and_its_json_gets_the_prefix() {
    let tree = Tree::new(IDF);
    tree.write("build/config/sdkconfig.json", r#"{"IDF_TARGET": "esp32c3", "HAL_DMA": true}"#);
    tree.write("build/compile_commands.json", "[]");
    let offered =
        json!(["build/compile_commands.json", "build/config/sdkconfig.json", "sdkconfig.defaults"]);
    assert_eq!(tree.value("configure", json!({}))["config_files"], offered);
    let loaded = tree.value("preprocess_config", json!({"config_path": offered[1]}));
    assert_eq!(loaded["defines"]["CONFIG_HAL_DMA"], "y");
}

#[test]
fn zephyr_merges_the_board_and_follows_its_lists() {
    let tree = Tree::new(
        r#"--- /z/Kconfig / mainmenu "Zephyr" / source "Kconfig.zephyr"
--- /z/Kconfig.zephyr
config GPIO / bool "gpio" / config GPIO_A / bool "a" / depends on GPIO / config NET / bool "net"
config GPIO_B / bool "b" / default $(dt_compat_enabled,acme_b)
--- /z/boards/acme/dk/board.yml / board: /   name: dk /   socs: /     - name: s1
--- /z/boards/acme/dk/Kconfig.dk / config BOARD_DK / bool
--- /z/boards/acme/dk/dk_defconfig / CONFIG_GPIO=y
--- /z/CMakeLists.txt / add_subdirectory_ifdef(CONFIG_GPIO gpio) / add_subdirectory_ifdef(CONFIG_NET net)
--- /z/gpio/CMakeLists.txt / zephyr_library()
zephyr_library_sources_ifdef(CONFIG_GPIO_A a.c) / zephyr_library_sources_ifdef(CONFIG_GPIO_B b.c)
--- /z/gpio/a.c / void a(void) {} / --- /z/gpio/b.c / void b(void) {}
--- /z/net/CMakeLists.txt / zephyr_sources(net.c) / --- /z/net/net.c / void net(void) {}
--- CMakeLists.txt / find_package(Zephyr REQUIRED) / target_sources(app PRIVATE src/main.c)
--- src/main.c / int main(void) { a(); }
--- prj.conf / CONFIG_GPIO_A=y
"#,
    );
    tree.value("configure", json!({"roots": ["/z"]}));
    tree.value("preprocess_config", json!({"config_path": "prj.conf", "target": "dk"}));
    assert_eq!(compiled(&tree, "a b net main", &json!({})), "a b? main");
    let with_net = json!({"define_overrides": {"NET": "y", "GPIO": "n"}});
    assert_eq!(compiled(&tree, "a b net main", &with_net), "net main");
}
