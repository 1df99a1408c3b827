//! Real Linux source, against the compiler. Linux 6.1 needs `MORTISE_KERNEL_TARBALL`, and to score
//! `../shared`. Linux 6.12 needs `MORTISE_CURRENT_KERNEL_TARBALL`.

use serde_json::{Value, json};

use super::queries::callers;
use crate::support::kernel::{score, unpack, unpack_current};
use crate::support::{Era, Sandbox, shared, skip};

fn workspace(parts: &[&str]) -> Option<Sandbox> {
    if std::env::var_os("MORTISE_KERNEL_TARBALL").is_none() {
        skip("MORTISE_KERNEL_TARBALL is not set");
        return None;
    }
    let sandbox = Sandbox::new();
    unpack(parts, &sandbox.path("work"));
    sandbox.run(&["index"]).success();
    Some(sandbox)
}

fn assert_agrees_with_gcc(sandbox: &Sandbox) {
    if !shared().join("data/kernel").exists() {
        return skip("scoring needs ../shared");
    }
    for truth in ["wifi-a", "wifi-b"] {
        let scores = score(
            sandbox,
            &shared().join("data/kernel").join(truth),
            &["net/wireless", "net/mac80211"],
        );
        assert!(scores.iter().all(|&score| score >= 0.99), "{truth}: {scores:?}");
    }
}

#[tokio::test]
async fn net_alone_follows_the_config_and_agrees_with_gcc() {
    let Some(sandbox) = workspace(&["net"]) else { return };
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    sandbox.write("work/.config", "CONFIG_WIRELESS=y\nCONFIG_CFG80211=m\nCONFIG_MAC80211=m\n");
    client.value("preprocess_config", json!({"config_path": ".config"})).await;
    let result = client.value("get_callers", json!({"func": "cfg80211_get_bss"})).await;
    assert!(callers(&result).contains(&"nl80211_authenticate"), "{result:#}");
    for (mesh, state) in [("y", "active"), ("n", "inactive")] {
        let arguments = json!({"func": "net/mac80211/cfg.c:ieee80211_join_mesh", "define_overrides": {"MAC80211_MESH": mesh}});
        assert_eq!(client.value("get_callees", arguments).await["definitions"][0]["state"], state);
    }
    assert_agrees_with_gcc(&sandbox);
}

#[test]
fn with_its_headers_and_architecture_it_agrees_with_gcc() {
    let Some(sandbox) = workspace(&["Makefile", "Kbuild", "Kconfig", "arch/x86", "include", "net"])
    else {
        return;
    };
    assert_agrees_with_gcc(&sandbox);
}

#[tokio::test]
async fn linux_6_12_is_answered_under_the_arm64_defconfig() {
    let Some(tarball) = std::env::var_os("MORTISE_CURRENT_KERNEL_TARBALL") else {
        return skip("MORTISE_CURRENT_KERNEL_TARBALL is not set");
    };
    let sandbox = Sandbox::new();
    unpack_current(tarball.as_ref(), &sandbox.path("work"), &sandbox.path("build"));
    sandbox.write("work/.config", std::fs::read(sandbox.path("build/.config")).unwrap());
    sandbox.run(&["index"]).success();
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    client.value("preprocess_config", json!({"config_path": ".config"})).await;
    let is_compiled_in = |result: &Value, file: &str| {
        let mut definitions = result["definitions"].as_array().unwrap().iter();
        definitions.any(|it| it["file"] == file && it["state"] == "active")
    };

    let result = client.value("get_callees", json!({"func": "vsnprintf"})).await;
    assert!(is_compiled_in(&result, "lib/vsprintf.c"), "{result:#}");

    // Make builds this host program.
    let result = client.value("get_callers", json!({"func": "scripts/kallsyms.c:main"})).await;
    assert!(is_compiled_in(&result, "scripts/kallsyms.c"), "{result:#}");

    let result = client.value("get_callers", json!({"func": "kzalloc"})).await;
    assert!(is_compiled_in(&result, "include/linux/slab.h"), "{:#}", result["definitions"]);
    assert!(result["total"].as_u64().unwrap() > 2000, "{}", result["total"]);

    let result = client.value("get_callers", json!({"func": "tcp_send_fin"})).await;
    assert!(callers(&result).contains(&"tcp_shutdown"), "{result:#}");
    assert_eq!(result["notes"], Value::Null, "{result:#}");
}
