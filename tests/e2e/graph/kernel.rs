//! Real Linux source, against the compiler.

use serde_json::{Value, json};

use super::queries::callers;
use crate::support::kconfig::differences;
use crate::support::kernel::{score_under, unpack, unpack_current};
use crate::support::{Era, Sandbox, data};

fn workspace(parts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    unpack(parts, &sandbox.path("work"));
    sandbox.run(&["index"]).success();
    sandbox
}

/// `least` has the precision and recall of functions, and then those of calls.
fn assert_agrees_with_gcc(sandbox: &Sandbox, flags: &[&str], least: [f64; 4]) {
    for truth in ["wifi-a", "wifi-b"] {
        let folder = data("kernel").join(truth);
        let scores = score_under(
            sandbox,
            &folder.join(".config"),
            &folder,
            &["net/wireless", "net/mac80211"],
            flags,
        );
        assert!(
            scores.iter().zip(least).all(|(&score, least)| score >= least),
            "{truth}: {scores:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Debian's linux-source-6.1"]
async fn net_alone_follows_the_config_and_agrees_with_gcc() {
    let sandbox = workspace(&["net"]);
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    sandbox.write("work/.config", "CONFIG_WIRELESS=y\nCONFIG_CFG80211=m\nCONFIG_MAC80211=m\n");
    client.value("preprocess_config", json!({"config_path": ".config"})).await;
    let result = client.value("get_callers", json!({"func": "cfg80211_get_bss"})).await;
    assert!(callers(&result).contains(&"nl80211_authenticate"), "{result:#}");
    for (mesh, state) in [("y", "active"), ("n", "inactive")] {
        let arguments = json!({"func": "net/mac80211/cfg.c:ieee80211_join_mesh", "define_overrides": {"MAC80211_MESH": mesh}});
        assert_eq!(client.value("get_callees", arguments).await["definitions"][0]["state"], state);
    }
    // Without the headers, a macro of theirs that a local macro uses looks like a function.
    assert_agrees_with_gcc(&sandbox, &[], [0.99, 0.99, 0.97, 0.99]);
}

#[test]
#[ignore = "needs Debian's linux-source-6.1"]
fn with_its_headers_and_architecture_it_agrees_with_gcc() {
    let sandbox = workspace(&["Makefile", "Kbuild", "Kconfig", "arch/x86", "include", "net"]);
    assert_agrees_with_gcc(&sandbox, &["--macros"], [0.99; 4]);
}

#[tokio::test]
#[ignore = "needs Debian's linux-source-6.12"]
async fn linux_6_12_is_answered_under_the_arm64_defconfig() {
    let sandbox = Sandbox::new();
    unpack_current(&sandbox.path("work"), &sandbox.path("build"));
    sandbox.write("work/.config", std::fs::read(sandbox.path("build/.config")).unwrap());
    // These are most of the tree's text, and nothing here asks about them.
    sandbox.run_script(
        "cd drivers; find gpu media scsi staging net/ethernet net/wireless ../sound ../tools/perf \
         -name '*.[ch]' -delete",
    );
    sandbox.run(&["index"]).success();
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    client.value("preprocess_config", json!({"config_path": ".config"})).await;
    let loaded = sandbox
        .run(&["call", "preprocess_config", "--json", "config_path=defconfig", "target=arm64"])
        .json();
    let by_make = std::fs::read_to_string(sandbox.path("build/.config")).unwrap();
    assert_eq!(differences(&loaded, &by_make), [""; 0]);
    let rust = client
        .value("explain_condition", json!({"file": "drivers/net/phy/ax88796b_rust.rs"}))
        .await;
    assert_eq!(rust["state"], "inactive");

    let is_compiled_in = |result: &Value, file: &str| {
        let mut definitions = result["definitions"].as_array().unwrap().iter();
        definitions.any(|it| it["file"] == file && it["state"] == "active")
    };

    let result = client.value("get_callees", json!({"func": "vsnprintf"})).await;
    assert!(is_compiled_in(&result, "lib/vsprintf.c"), "{result:#}");

    // Make builds this host program.
    let result = client.value("get_callers", json!({"func": "scripts/kallsyms.c:main"})).await;
    assert!(is_compiled_in(&result, "scripts/kallsyms.c"), "{result:#}");

    let result = client.value("get_callers", json!({"func": "kzalloc", "limit": 50})).await;
    assert!(is_compiled_in(&result, "include/linux/slab.h"), "{:#}", result["definitions"]);
    assert!(result["total"].as_u64().unwrap() > 2000, "{}", result["total"]);

    let result = client.value("get_callers", json!({"func": "start_kernel"})).await;
    assert_eq!(callers(&result), ["__primary_switched"]);

    let result = client.value("get_callees", json!({"func": "kmemdup_noprof"})).await;
    let copy =
        result["callees"].as_array().unwrap().iter().find(|it| it["name"] == "memcpy").unwrap();
    assert_eq!(
        (&copy["file"], &copy["alternatives"]),
        (&json!("arch/arm64/lib/memcpy.S"), &Value::Null)
    );

    let result = client.value("get_callers", json!({"func": "tcp_send_fin"})).await;
    assert!(callers(&result).contains(&"tcp_shutdown"), "{result:#}");
    assert_eq!(result["notes"], Value::Null, "{result:#}");
}
