//! The main job: who calls a function under a config.

use serde_json::{Value, json};

use crate::support::{Era, Sandbox, assert_contains};

pub const SOURCE: &str = "void g(void) {}
#ifdef CONFIG_WIFI
void wifi(void) { g(); }
#else
void wired(void) { g(); }
#endif
";

pub fn callers(result: &Value) -> Vec<&str> {
    result["callers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|edge| edge["name"].as_str().unwrap())
        .collect()
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("work/main.c", SOURCE);
    sandbox
}

#[tokio::test]
async fn an_agent_loads_a_config_and_asks_who_calls() {
    for era in Era::BOTH {
        let sandbox = project();
        sandbox.write("work/.config", "CONFIG_WIFI=y\n");
        let client = sandbox.serve(era, &[]).await;
        assert_contains(client.text("configure", json!({})).await, "preprocess_config: .config");
        client.text("preprocess_config", json!({"config_path": ".config"})).await;
        assert_eq!(
            client.text("get_callers", json!({"func": "g"})).await,
            "g  main.c:1\n1 call to it, 1 more hidden by the config\n└─ wifi  main.c:3  if defined(CONFIG_WIFI)  | void wifi(void) { g(); }\nConfig: .config"
        );
        let other = json!({"func": "g", "define_overrides": {"WIFI": false}});
        assert_contains(client.text("get_callers", other).await, "└─ wired");
        assert_contains(
            client.error("get_callers", json!({"func": "wify"})).await,
            "Did you mean wifi?",
        );
    }
}

#[tokio::test]
async fn every_tool_answers_in_the_shape_that_it_declares() {
    let sandbox = project();
    let client = sandbox.serve(Era::Legacy, &["--structured", "--only", "crag-graph"]).await;
    let sides =
        json!({"a": {"define_overrides": {"WIFI": "y"}}, "b": {"define_overrides": {"WIFI": "n"}}});
    let mut calls = json!({
        "configure": {}, "preprocess_config": {}, "graph_stats": {}, "diff_configs": sides,
        "query_graph": {"query": "wifi"}, "get_callers": {"func": "g"}, "get_callees": {"func": "wifi"},
        "get_call_path": {"A": "wifi", "B": "g"}, "get_function": {"func": "g"},
        "explain_condition": {"func": "wifi"}, "export_graph": {"format": "dot"},
        "find_references": {"symbol": "g"}, "get_outline": {}, "get_impact": {"symbol": "g"},
    });
    for tool in client.service.list_all_tools().await.unwrap() {
        let arguments = calls.as_object_mut().unwrap().remove(&*tool.name).unwrap();
        let (value, schema) =
            (client.value(&tool.name, arguments).await, json!(tool.output_schema));
        assert!(jsonschema::is_valid(&schema, &value), "{}: {value}", tool.name);
    }
    assert_eq!(calls, json!({}));
}

#[tokio::test]
async fn an_edit_shows_in_the_very_next_answer() {
    let sandbox = project();
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    for round in 0..10 {
        sandbox.write(&format!("work/d{round}/new.c"), format!("void n{round}(void) {{ h(); }}"));
        sandbox.write("work/main.c", format!("void m{round}(void) {{ h(); }}"));
        let result = client.value("get_callers", json!({"func": "h"})).await;
        assert_eq!(callers(&result), [format!("n{round}"), format!("m{round}")]);
        std::fs::remove_dir_all(sandbox.path(&format!("work/d{round}"))).unwrap();
    }
}

#[tokio::test]
async fn workspaces_share_nothing_and_configure_picks_the_default() {
    let sandbox = project();
    let other = sandbox.write("other/lib.c", SOURCE.replace("wi", "other_wi")).with_file_name("");
    let client = sandbox.serve(Era::Legacy, &["--structured"]).await;
    client.value("preprocess_config", json!({"define_overrides": {"WIFI": "y"}})).await;
    let mut named =
        client.value("get_callers", json!({"func": "g", "workspace_path": other})).await;
    // Only the first answer after a change of workspace says so.
    assert_contains(named.as_object_mut().unwrap().remove("new_workspace").unwrap(), "other");
    assert_eq!(callers(&named), ["other_wifi", "other_wired"]);
    assert_eq!(callers(&client.value("get_callers", json!({"func": "g"})).await), ["wifi"]);
    client.value("configure", json!({"workspace_path": other})).await;
    assert_eq!(client.value("get_callers", json!({"func": "g"})).await, named);

    let mut command = sandbox.command(&["call", "get_callers", "func=g", "--json"]);
    assert_eq!(crate::support::Run::of(command.env("CRAG_WORKSPACE", other)).json(), named);
}

#[test]
fn each_config_format_is_read_however_it_was_saved_and_stays_loaded() {
    let sandbox = project();
    for (name, format, text) in [
        (".config", "kconfig", "# Generated\nCONFIG_WIFI=y\n"),
        ("board.h", "header", "/* Board */\n#define CONFIG_WIFI \\\n 1\n"),
        ("flags.mk", "make", "# Flags\nCFLAGS += -O2 \\\n -DCONFIG_WIFI=1\n"),
        ("options.json", "json", "{\n\"CONFIG_WIFI\": \"y\"\n}\n"),
    ] {
        for name in [name, "unnamed"] {
            let path = sandbox.write(
                &format!("elsewhere/{name}"),
                format!("\u{feff}{}", text.replace('\n', "\r\n")),
            );
            let loaded = sandbox
                .run(&[
                    "call",
                    "preprocess_config",
                    &format!("config_path={}", path.display()),
                    "--json",
                ])
                .json();
            assert_eq!(
                loaded,
                json!({"format": format, "taken_as": "whole", "defines": {"CONFIG_WIFI": "y"}, "warnings": []})
            );
        }
        assert_eq!(
            callers(&sandbox.run(&["call", "get_callers", "func=g", "--json"]).json()),
            ["wifi"]
        );
    }
}

#[test]
fn the_demo_answers_differently_under_its_two_configs() {
    let sandbox = Sandbox::new();
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/firmware/.");
    assert!(
        std::process::Command::new("cp")
            .args(["-r", examples])
            .arg(sandbox.path("work"))
            .status()
            .unwrap()
            .success()
    );
    let ask = |config| {
        sandbox.run(&["call", "get_callers", "func=packet_alloc", config, "--json"]).json()
    };
    assert_eq!(callers(&ask("config_path=configs/gateway.config")), ["mesh_relay", "radio_poll"]);
    assert_eq!(callers(&ask("config_path=configs/wired.config")), ["report_crash", "usb_poll"]);
}
