//! The official MCP conformance suite. Its program, `conformance`, must be on the `PATH`.

use std::process::Command;

use serde_json::{Map, Value, json};

use crate::support::fixtures::{component, with_manifest};
use crate::support::{Run, Sandbox};

/// Each is `NAME:ARGUMENT:…`.
const TOOLS: &str = "simple_text image_content audio_content embedded_resource multiple_content_types \
    error_handling tool_with_progress tool_with_logging logging_tool trigger_tool_change trigger_prompt_change \
    sampling:prompt elicitation:message elicitation_sep1034_defaults elicitation_sep1330_enums \
    streaming_elicitation missing_capability";
const ASKING: &str = "elicitation sampling list_roots request_state multiple_inputs multi_round tampered_state capabilities";
const PROMPTS: &str = "simple_prompt prompt_with_arguments:arg1:arg2 prompt_with_embedded_resource:resourceUri \
    prompt_with_image input_required_result_prompt";
const RESOURCES: [(&str, &str, &str); 4] = [
    ("static-text", "text/plain", "static_text"),
    ("watched-resource", "text/plain", "static_text"),
    ("static-binary", "image/png", "static_binary"),
    ("template/{id}/data", "application/json", "template"),
];

fn tool(written: &str, exposure: &str) -> Value {
    let (name, arguments) = written.split_once(':').unwrap_or((written, ""));
    let required: Vec<_> = arguments.split_terminator(':').collect();
    let properties: Map<_, _> =
        required.iter().map(|it| (it.to_string(), json!({"type": "string"}))).collect();
    json!({
        "name": format!("test_{name}"), "description": "A fixture.", "has_view": true, "exposure": exposure,
        "input_schema": {"type": "object", "properties": properties, "required": required},
        "needs": if name == "missing_capability" { json!(["sampling"]) } else { json!([]) },
    })
}

pub fn with_fixture() -> Sandbox {
    let asking = ASKING.split(' ').map(|name| format!("input_required_result_{name}"));
    let listed = TOOLS.split(' ').map(str::to_owned).chain(asking).map(|it| tool(&it, "listed"));
    let hidden = PROMPTS
        .split(' ')
        .chain(["static_text", "static_binary", "template:id"])
        .map(|it| tool(it, "host"));
    let prompts = PROMPTS
        .split(' ')
        .map(|it| tool(it, "host")["name"].take())
        .map(|it| json!({"name": it, "tool": it}));
    let resources = RESOURCES.map(|(path, kind, tool)| {
        json!({"uri": format!("test://{path}"), "name": path, "mime_type": kind, "tool": format!("test_{tool}")})
    });
    let manifest = json!({
        "contract": "1.0.0", "name": "conformance", "version": "1", "description": "A fixture", "world": "tool-plugin",
        "tools": listed.chain(hidden).collect::<Value>(), "prompts": prompts.collect::<Value>(), "resources": resources,
    });
    let sandbox = Sandbox::new();
    sandbox.install("conformance", &with_manifest(component("conformance"), &manifest), "");
    sandbox
}

#[test]
#[ignore = "needs the MCP conformance suite"]
fn every_required_scenario_passes_in_both_revisions() {
    let sandbox = with_fixture();
    sandbox.run(&["call", "test_simple_text"]).success();
    let server = sandbox.open_web();
    let url = format!("http://127.0.0.1:{}/mcp", server.port);
    for revision in ["2025-11-25", "2026-07-28"] {
        let mut command = Command::new("conformance");
        command
            .args(["server", "--url", &url, "--requirements", revision])
            .current_dir(sandbox.path("work"));
        let Run { code, stdout, stderr } = Run::of(&mut command);
        assert_eq!(code, Some(0), "{stdout}\n{stderr}");
        println!("{}", stdout.split_once("SUMMARY").unwrap().1);
    }
}
