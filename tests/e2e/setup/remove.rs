//! `setup --remove`.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::keychain::Keychain;
use super::{PASSWORD, opengrok, with_input};
use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn all_that_set_up_made_goes_and_the_older_server_comes_back() {
    let (sandbox, (_mock, url)) = (Sandbox::new(), opengrok());
    fs::remove_file(sandbox.path("home/mortise.toml")).unwrap();
    let env = json!({"OPENGROK_PASSWORD": PASSWORD, "OPENGROK_BASE_URL": url, "OPENGROK_USERNAME": "ada"});
    let old = json!({"mcpServers": {"grok": {"command": "opengrok-mcp", "env": env}, "z": {"command": "z"}}});
    sandbox.write(".cursor/mcp.json", format!("// Mine\n{old:#}"));
    sandbox.write(".codex/AGENTS.md", "Be brief.");
    let before = sandbox.snapshot();

    sandbox.setup(&["--client", "cursor,codex,claude-code,windsurf", "--instructions"]).success();
    sandbox.run(&["setup", "--set", "defaultProject=shop"]).success();
    assert!(!sandbox.text_of("home/data/setup.json").contains("c4nary"));
    let set_up = sandbox.snapshot();
    assert_contains(
        sandbox.setup(&["--remove", "--dry-run"]).success(),
        "restore `mcpServers.grok`",
    );
    assert_contains(sandbox.run(&["setup", "--remove"]).failure(), "pass --yes");
    assert_eq!(sandbox.snapshot(), set_up);

    sandbox.setup(&["--remove"]).success();
    assert_eq!(sandbox.snapshot(), before);
    assert!(!sandbox.path(".codeium").exists());
    assert_eq!(sandbox.setup(&["--remove"]).success(), "There is nothing to remove.\n");
}

#[test]
fn what_the_user_wrote_before_or_since_stays() {
    let sandbox = Sandbox::new();
    let own = json!({"mcpServers": {"mortise": {"command": "mortise", "args": ["serve", "--role=readonly"]}}});
    sandbox.write(".cursor/mcp.json", own.to_string());
    sandbox.write(".codex/config.toml", "# Mine\nmodel = 'a'\n");
    let clients = ["--client", "cursor,codex,zed", "--instructions"];
    sandbox
        .setup(
            &[&clients[..], &["--set", "defaultProject=shop", "--set", "CRAG_SMALL_LLM=m"]]
                .concat(),
        )
        .success();

    let edit = |path: &str, old: &str, new: &str| {
        assert_contains(sandbox.text_of(path), old);
        sandbox.write(path, sandbox.text_of(path).replacen(old, new, 1));
    };
    edit(".codex/config.toml", "'a'", "'b'");
    edit(".codex/config.toml", "\"--stdio\"", "\"--stdio\", \"--structured\"");
    edit(".codex/AGENTS.md", "<!-- mortise:start", "Mine.\n\n<!-- mortise:start");
    edit(".config/zed/settings.json", "{", "{\"theme\": \"dark\",");
    edit("home/mortise.toml", "shop", "web");

    sandbox.setup(&["--remove", "--client", "zed"]).success();
    assert_eq!(sandbox.value_of(".config/zed/settings.json"), json!({"theme": "dark"}));
    assert_contains(sandbox.text_of(".codex/config.toml"), "mortise");

    let run = sandbox.setup(&["--remove"]);
    assert_contains(&*run.stderr, "default_project` in");
    assert_contains(run.success(), "What Codex had is kept in");
    assert_eq!(sandbox.text_of(".codex/config.toml"), "# Mine\nmodel = 'b'\n");
    assert_eq!(sandbox.text_of(".codex/AGENTS.md"), "Mine.\n");
    assert_eq!(sandbox.value_of(".cursor/mcp.json"), own);
    assert_eq!(
        sandbox.value_of("home/mortise.toml"),
        json!({"plugins": {"opengrok": {"settings": {"default_project": "web"}}}})
    );
}

#[test]
fn without_a_record_only_an_entry_in_set_ups_form_goes() {
    let sandbox = Sandbox::new();
    sandbox.setup(&["--client", "claude-code", "--instructions"]).success();
    fs::remove_file(sandbox.path("home/data/setup.json")).unwrap();
    let remote = json!({"mcpServers": {"mortise": {"url": "https://mcp.example/mcp"}}});
    sandbox.write(".cursor/mcp.json", remote.to_string());
    sandbox.write(".codex/config.toml", "[damaged");

    assert_contains(sandbox.setup(&["--remove"]).failure(), "config.toml: line 1");
    assert_eq!(sandbox.value_of(".claude.json"), json!({"mcpServers": {}}));
    assert_eq!(sandbox.text_of(".claude/CLAUDE.md"), "");
    assert_eq!(sandbox.value_of(".cursor/mcp.json"), remote);
}

#[test]
fn with_a_keychain_its_entry_goes_too() {
    let (sandbox, keychain, (_mock, url)) = (Sandbox::new(), Keychain::start(), opengrok());
    with_input(keychain.connect(&mut sandbox.login_command(&url, &[])), PASSWORD).success();
    let stored = || Run::of(&mut keychain.secret_tool(&["lookup", "service", "mortise"])).stdout;
    assert_eq!(stored(), PASSWORD);
    Run::of(keychain.connect(&mut sandbox.setup_command(&["--remove"]))).success();
    assert_eq!([stored(), sandbox.text_of("home/mortise.toml")], ["", ""]);
}

#[test]
fn under_npx_the_entry_names_a_copy_that_outlasts_the_cache() {
    let sandbox = Sandbox::new();
    let cached = sandbox.write(".npm/_npx/1a/bin/mortise", "");
    // Copied by another process, since a file that this one has open for writing cannot be run.
    Run::of(Command::new("install").arg(env!("CARGO_BIN_EXE_mortise")).arg(&cached)).success();
    let mut setup = Command::new(&cached);
    setup
        .args(["setup", "--yes", "--no-warm", "--client", "cursor"])
        .current_dir(sandbox.path("work"));
    Run::of(
        setup.env_clear().env("HOME", sandbox.path("")).env("MORTISE_HOME", sandbox.path("home")),
    )
    .success();
    fs::remove_file(cached).unwrap();

    let copy = sandbox.path("home/data/bin/mortise");
    assert_eq!(
        sandbox.value_of(".cursor/mcp.json")["mcpServers"]["mortise"]["command"],
        json!(copy)
    );
    assert_contains(Run::of(Command::new(&copy).arg("--version")).success(), "mortise");
    sandbox.setup(&["--remove"]).success();
    assert!(!copy.exists());
}
