//! Components as they were compiled against contract 1.0.0. Every later host must run them.

use serde_json::json;

use crate::support::Sandbox;

const PROBE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/released/1.0.0/probe.wasm");

#[test]
fn a_plugin_of_contract_1_0_0_still_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("work/probe.wasm", std::fs::read(PROBE).unwrap());
    sandbox.write("notes/a.txt", "hello");
    sandbox.run(&["plugin", "add", "probe.wasm", "--yes"]).success();
    let steps = json!([
        {"setting": "size"},
        {"root": sandbox.path("notes")}, {"read": "a.txt"},
        {"open": ["user", "a"]}, {"commit": [[["key", "kept"]], []]}, {"get": "key"},
        {"job": [{"setting": "size"}]},
    ]);
    let reply = sandbox.run(&["call", "probe", "--json", &format!("steps={steps}")]).json();
    let results = &reply["results"];
    assert_eq!(
        [&results[0], &results[2], &results[5]],
        [&json!(1), &json!("hello"), &json!("kept")]
    );
    assert_eq!(results[6], json!({"finished": [1]}));
}
