//! The schema of `mortise.toml`, and shell completions.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn the_schema_and_the_host_agree() {
    let sandbox = Sandbox::with_probe("");
    let schema = jsonschema::validator_for(&sandbox.run(&["schema"]).json()).unwrap();
    for (text, is_valid) in [
        ("serve = { tools = 'code', structured = true }", true),
        ("serve.tools = 'all'", false),
        ("serv.tools = 'code'", false),
        ("jobs.stall_seconds = 1", true),
        ("plugins.history.limits.seconds = 1", true),
        ("plugins.history.limits.second = 1", false),
        ("plugins.history.grants.files = '/a'", false),
        ("plugins.history.settings.opencode_db = 'a'", true),
        ("plugins.history.settings.opencode_db = 1", false),
        ("plugins.history.settings.db = 'a'", false),
        ("plugins.probe = { path = 'probe.wasm', settings.size = 2 }", true),
        ("plugins.probe = { path = 'probe.wasm', settings.size = 'a' }", false),
        (
            "plugins.crag-graph.servers.a = { url = 'http://a', token_keychain = { service = 'a', account = 'b' } }",
            true,
        ),
        ("plugins.crag-graph.servers.a = { url = 'http://a', token_keychain = 'a' }", false),
    ] {
        sandbox.write("home/mortise.toml", text);
        assert_eq!(sandbox.run(&["tools"]).stderr.is_empty(), is_valid, "the host on {text}");
        assert_eq!(
            schema.is_valid(&toml::from_str(text).unwrap()),
            is_valid,
            "the schema on {text}"
        );
    }
}

#[test]
fn every_example_in_the_docs_fits_the_schema() {
    let schema = jsonschema::validator_for(&Sandbox::new().run(&["schema"]).json()).unwrap();
    let mut examples = 0;
    for page in Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").read_dir().unwrap().flatten()
    {
        let text = std::fs::read_to_string(page.path()).unwrap_or_default();
        let blocks = text.split("```toml\n").skip(1).filter_map(|it| it.split("```").next());
        for block in blocks.filter(|block| block.contains("[plugins.")) {
            let example: Value = toml::from_str(block).unwrap();
            schema.validate(&example).unwrap_or_else(|it| panic!("{:?}: {it}", page.path()));
            examples += 1;
        }
    }
    assert!(examples > 3);
}

#[test]
fn a_new_file_names_the_schema_beside_it() {
    let sandbox = Sandbox::new();
    std::fs::remove_file(sandbox.path("home/mortise.toml")).unwrap();
    sandbox.run(&["setup", "--set", "small_llm=a"]).success();
    assert_eq!(
        sandbox.text_of("home/mortise.toml"),
        "#:schema ./mortise.schema.json\n\n[plugins.crag-graph.settings]\nsmall_llm = \"a\"\n"
    );
    assert_eq!(sandbox.value_of("home/mortise.schema.json"), sandbox.run(&["schema"]).json());
}

#[test]
fn bash_completes_commands_clients_and_tools_even_with_a_damaged_file() {
    let sandbox = Sandbox::new();
    sandbox.configure("[");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert_contains(sandbox.run(&["completions", shell]).success(), "password-stdin");
    }
    let script = sandbox.write("mortise.bash", sandbox.run(&["completions", "bash"]).success());
    let complete = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _mortise mortise "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
    for (line, expected) in [
        ("mortise sta", "status\n"),
        ("mortise setup --client cl", "claude-code claude-desktop\n"),
        ("mortise call get_calle", "get_callers get_callees\n"),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-c", complete]).arg(&script).args(line.split(' '));
        assert_eq!(Run::of(&mut bash).success(), expected);
    }
}
