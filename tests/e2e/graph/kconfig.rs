//! Defconfigs, lists and roots through the host, and U-Boot against make and gcc.

use serde_json::json;

use super::queries::callers;
use crate::support::kconfig::{Make, differences};
use crate::support::kernel::{U_BOOT_DIRECTORIES, download, score_under};
use crate::support::{Era, Sandbox, assert_contains, data};

/// `linux/` is a small kernel, and the workspace is a module for it.
fn module() -> Sandbox {
    let sandbox = Sandbox::new();
    let options = "mainmenu \"K\"\nconfig A\n\tbool \"a\"\n\tselect B\nconfig B\n\tbool\nconfig C\n\tbool \"c\"\n";
    sandbox.write("linux/Kconfig", options);
    sandbox.write("linux/Kbuild", "obj-$(CONFIG_B) += api.o\n");
    sandbox.write("linux/api.c", "void api(void) {}\n");
    sandbox.write("linux/include/linux/api.h", "#define CALL() api()\n");
    sandbox.write("linux/configs/a_defconfig", "CONFIG_A=y\n");
    sandbox.write("work/Makefile", "obj-m += mod.o\n");
    sandbox.write("work/c.config", "CONFIG_C=y\n");
    let source =
        "#include <linux/api.h>\n#if CONFIG_B && CONFIG_C\nvoid start(void) { CALL(); }\n#endif\n";
    sandbox.write("work/mod.c", source);
    sandbox
}

#[tokio::test]
async fn a_root_is_remembered_and_followed() {
    let sandbox = module();
    sandbox.run(&["call", "configure", "roots=[\"../linux\"]"]).success();
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    let arguments = json!({"func": "api", "config_path": ["a_defconfig", "c.config"]});
    let result = client.value("get_callers", arguments.clone()).await;
    assert_eq!(callers(&result), ["start"]);
    assert_eq!(result["definitions"][0]["file"], json!(sandbox.path("linux/api.c")));
    sandbox.write("linux/include/linux/api.h", "#define CALL() other()\n");
    assert_eq!(client.value("get_callers", arguments).await["total"], 0);
}

#[test]
fn the_setting_names_roots_and_a_repeated_argument_is_a_list() {
    let sandbox = module();
    sandbox.configure("[plugins.crag-graph.settings]\nroots = ['$TOP/linux']");
    let call =
        ["call", "get_callers", "func=api", "config_path=a_defconfig", "config_path=c.config"];
    assert_contains(sandbox.run(&call).success(), "start");
}

#[test]
fn a_root_outside_the_grant_is_refused() {
    let sandbox = module();
    sandbox.configure("[plugins.crag-graph]\ngrants.workspaces = ['$TOP/work']");
    assert_contains(sandbox.run(&["call", "configure", "roots=[\"../linux\"]"]).failure(), "grant");
    sandbox.configure("[plugins.crag-graph.settings]\nroots = ['$TOP/linux']");
    let answer = sandbox.run(&["call", "query_graph", "query=api"]);
    assert!(!answer.stdout.contains("api.c"), "{answer:?}");
    assert_contains(answer.stdout + &answer.stderr, "grant");
}

#[test]
#[ignore = "downloads Debian's source of U-Boot"]
fn u_boot_agrees_with_make_and_gcc_from_its_defconfigs() {
    let sandbox = Sandbox::new();
    download("u-boot", &sandbox);
    for board in ["qemu_arm64", "rock64-rk3328", "sandbox", "am335x_evm"] {
        let name = format!("{board}_defconfig");
        let call = ["call", "preprocess_config", "--json", &format!("config_path={name}")];
        let by_make = Make::new(&sandbox, "build").run("", &[&name]);
        assert_eq!(differences(&sandbox.run(&call).json(), &by_make), [""; 0], "{board}");
    }
    let config = sandbox.path("work/configs/qemu_arm64_defconfig");
    let scores =
        score_under(&sandbox, &config, &data("u-boot-qemu"), &U_BOOT_DIRECTORIES, &["--macros"]);
    assert!(scores.iter().all(|&it| it >= 0.99), "{scores:?}");

    let state = |stage: &str| {
        let (file, config) = ("file=common/spl/spl.c", "config_path=rock64-rk3328_defconfig");
        sandbox.run(&["call", "explain_condition", "--json", file, config, stage]).json()["state"]
            .take()
    };
    assert_eq!(["stage=proper", "stage=spl"].map(state), ["inactive", "active"]);
}
