//! What a config may reveal, what is kept of it, and text that must stay text.

use serde_json::json;

use crate::support::Tree;

const SOURCE: &str = "void g(void) {} / #if VALUE > 1 + OTHER / void f(void) { g(); } / #endif / \
                      #ifdef CONFIG_A / void a(void) { g(); } / #endif / \
                      #ifdef CONFIG_B / void b(void) { g(); } / #endif";

#[test]
fn an_environment_file_is_never_a_config() {
    let tree = Tree::new(SOURCE);
    for path in [".env", "/other/.env", "/other/.ENV.local", "deploy/prod.env", "/other/.envrc"] {
        tree.write(path, "VALUE=canary\n");
        let error = tree.error("preprocess_config", json!({"config_path": path}));
        assert!(error.contains("never read as a build config"), "{error}");
    }
}

#[test]
fn no_answer_or_error_shows_the_text_of_a_config_outside_the_workspace() {
    let tree = Tree::new(SOURCE);
    for (path, content) in [
        ("/other/secrets.h", "#define VALUE canary\n"),
        ("/other/string.h", "#define VALUE \"canary\"\n"),
        (
            "/other/tangled.h",
            "#define VALUE canary + * canary\n#if canary(\n#endif\n#include <canary>\n",
        ),
        ("/other/secrets.json", r#"{"VALUE": "canary"}"#),
        ("/other/broken.json", r#"{"VALUE": canary}"#),
        ("/other/nested.json", r#"{"VALUE": ["canary"]}"#),
        ("/other/app.conf", "VALUE=canary\n"),
        ("/other/broken.conf", "CONFIG_A=y\nVALUE=\"canary\ncanary canary\n"),
        ("secrets.json", r#"{"VALUE": "canary"}"#),
        (".config", "CONFIG_WIFI_PASSWORD=\"canary\"\n"),
    ] {
        tree.write(path, content);
        for (tool, mut arguments) in [
            ("preprocess_config", json!({})),
            ("get_callers", json!({"func": "g", "include_inactive": true})),
            ("get_function", json!({"func": "f"})),
            ("explain_condition", json!({"func": "f"})),
            ("export_graph", json!({"format": "json"})),
            ("get_call_path", json!({"A": "f", "B": "g"})),
            ("graph_stats", json!({})),
        ] {
            arguments["config_path"] = path.into();
            let mut answer = tree.text(tool, arguments.clone());
            if !answer.starts_with("error") {
                answer += &tree.value(tool, arguments).to_string();
            }
            assert!(!answer.contains("canary"), "{tool} with {path}: {answer}");
        }
    }
}

#[test]
fn a_moved_workspace_loads_its_config_again() {
    let tree = Tree::new(SOURCE);
    for path in ["board.config", "/other/board.config"] {
        tree.write(path, "CONFIG_A=y\n");
        tree.value(
            "preprocess_config",
            json!({"config_path": path, "define_overrides": {"VALUE": 2}}),
        );
        assert_eq!(tree.moved().callers("g"), "f@a.c:3 a@a.c:6");
    }
    tree.value("preprocess_config", json!({}));
    assert_eq!(tree.moved().callers("g"), "f@a.c:3 a@a.c:6 b@a.c:9");
}

#[test]
fn a_repository_cannot_choose_a_config_outside_itself() {
    let tree = Tree::new(SOURCE);
    tree.write("/other/board.config", "CONFIG_A=y\n");
    for path in ["/other/board.config", "../other/board.config"] {
        let backup = json!({"format": 2, "config_path": path, "define_overrides": {}});
        tree.write(".crag-mcp/crag-graph.config.json", &backup.to_string());
        let error = tree.moved().error("get_callers", json!({"func": "g"}));
        assert!(error.contains("have not loaded before"), "{error}");
    }
}

#[test]
fn hostile_names_stay_text_in_mermaid() {
    let tree = Tree::new("void g(void) {}");
    let source = "#if A < 1 || B\nvoid f(void) { g(); }\n#endif\n";
    tree.write("x\"]\rclick n0 href `<img src=x>`%%{init}%%\n.c", source);
    let export = tree.value("export_graph", json!({"format": "mermaid"}));
    let chart = export["content"].as_str().unwrap();
    let labels: String = chart.split('"').skip(1).step_by(2).collect();
    assert!(
        labels.contains("click") && !labels.contains(['<', '`', '|', '%', '\r', '\n']),
        "{chart}"
    );
    assert!(!chart.split('"').step_by(2).any(|syntax| syntax.contains("click")), "{chart}");
}
