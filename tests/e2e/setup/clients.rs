//! Finding each client, and writing its entry.

use std::fs;

use serde_json::{Value, json};

use super::{assert_keeps_lines, mode, program};
use crate::support::{RawServer, Run, Sandbox, assert_contains};

const JSON: &str = r#"{
    // Mine
    "theme": "dark", /* easy on the eyes */
    "SECTION": {
        "other": { "command": "other", "args": ["é"] } // keep
    }
}
"#;
const TOML: &str =
    "# Mine\nmodel = 'a' # fast\n\n[SECTION.other]\ncommand = 'other' # keep\n\n[ui]\n";
const YAML: &str =
    "# Mine\nSECTION:\n    other: # keep\n        command: other\n\n# Looks\nui: 1\n";

/// Each client's name, its file, and the key of its servers.
const CLIENTS: [(&str, &str, &str); 11] = [
    ("claude-code", ".claude.json", "mcpServers"),
    ("codex", ".codex/config.toml", "mcp_servers"),
    ("opencode", ".config/opencode/opencode.json", "mcp"),
    ("gemini", ".gemini/settings.json", "mcpServers"),
    ("vscode", ".config/Code/User/mcp.json", "servers"),
    ("cursor", ".cursor/mcp.json", "mcpServers"),
    ("copilot", ".copilot/mcp-config.json", "mcpServers"),
    ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"),
    ("windsurf", ".codeium/windsurf/mcp_config.json", "mcpServers"),
    ("hermes", ".hermes/config.yaml", "mcp_servers"),
    ("zed", ".config/zed/settings.json", "context_servers"),
];

fn expected_entry(sandbox: &Sandbox, client: &str) -> Value {
    let env = json!({"MORTISE_HOME": sandbox.path("home")});
    let mut entry = json!({"command": program(), "args": ["serve", "--stdio"], "env": env});
    match client {
        "claude-code" | "vscode" => entry["type"] = json!("stdio"),
        "codex" => {
            entry["env_vars"] = json!([
                "DBUS_SESSION_BUS_ADDRESS",
                "XDG_RUNTIME_DIR",
                "OPENCODE_DB",
                "OPENCODE_DATA_DIR",
                "XDG_DATA_HOME",
                "LOCALAPPDATA",
                "CLAUDE_CONFIG_DIR",
                "CODEX_HOME",
                "CLINE_DATA_DIR",
                "CLINE_DIR",
                "APPDATA",
                "CONTINUE_GLOBAL_DIR",
                "COPILOT_HOME",
                "GEMINI_CLI_HOME",
                "GOOSE_PATH_ROOT",
                "QWEN_RUNTIME_DIR",
                "QWEN_HOME"
            ])
        }
        "copilot" => (entry["type"], entry["tools"]) = (json!("local"), json!(["*"])),
        "opencode" => {
            entry = json!({"type": "local", "command": [program(), "serve", "--stdio"], "environment": env});
        }
        _ => {}
    }
    entry
}

#[test]
fn every_client_gets_its_entry_and_keeps_the_rest_however_it_was_saved() {
    let ways: [fn(&str) -> String; 4] = [
        |text| text.to_owned(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.trim_end().to_owned(),
        |_| String::new(),
    ];
    for save in ways {
        let sandbox = Sandbox::new();
        let texts = CLIENTS.map(|(_, file, section)| {
            let text = match file.rsplit('.').next() {
                Some("toml") => TOML,
                Some("yaml") => YAML,
                _ => JSON,
            };
            let text = save(&text.replace("SECTION", section));
            sandbox.write(file, &text);
            text
        });
        let untouched = sandbox.snapshot();
        sandbox.setup(&[]).success();
        for ((client, file, section), before) in CLIENTS.iter().zip(texts) {
            assert_eq!(
                sandbox.value_of(file)[section]["mortise"],
                expected_entry(&sandbox, client)
            );
            let after = sandbox.text_of(file);
            assert_keeps_lines(&before, &after);
            let ends = if before.contains('\r') { after.matches('\n').count() } else { 0 };
            assert_eq!(after.matches("\r\n").count(), ends, "{file}");
        }
        let once = sandbox.snapshot();
        assert_eq!(sandbox.setup(&[]).success(), "There is nothing to change.\n");
        assert_eq!(sandbox.snapshot(), once);

        sandbox.setup(&["--remove"]).success();
        let texts = |files: std::collections::BTreeMap<_, _>| {
            Vec::from_iter(files.into_iter().map(|(path, it)| (path, String::from_utf8(it))))
        };
        assert_eq!(texts(sandbox.snapshot()), texts(untouched));
    }
}

#[test]
fn a_client_is_found_by_its_program_its_directory_or_its_variable() {
    let sandbox = Sandbox::new();
    assert_contains(sandbox.setup(&[]).stderr, "No client was found");

    sandbox.write_program("bin/claude", "");
    sandbox.write(".config/Code - Insiders/User/keybindings.json", "");
    sandbox.write("xdg/opencode/opencode.jsonc", "// mine\n");
    sandbox.write("elsewhere/auth.json", "");
    let before = sandbox.snapshot();
    let mut command = sandbox.setup_command(&[]);
    command.env("PATH", sandbox.path("bin")).env("CODEX_HOME", "~/elsewhere");
    Run::of(&mut command).success();
    Run::of(command.env("XDG_CONFIG_HOME", sandbox.path("xdg"))).success();

    let mut written = sandbox.snapshot();
    written.retain(|path, bytes| before.get(path) != Some(bytes) && !path.ends_with("setup.json"));
    let expected = [
        ".claude.json",
        ".config/Code - Insiders/User/mcp.json",
        "elsewhere/config.toml",
        "xdg/opencode/opencode.jsonc",
    ];
    assert_eq!(Vec::from_iter(written.into_keys()), expected.map(|it| sandbox.path(it)));
    assert_contains(sandbox.text_of(expected[3]), "// mine\n");
}

#[test]
fn an_entry_starts_a_server_with_the_same_files_from_an_empty_environment() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("a b/own.toml", "[serve]\ntools = 'direct'");
    sandbox
        .setup(&["--client", "cursor", "--config", "../a b/own.toml", "--only", "history"])
        .success();
    let entry = sandbox.value_of(".cursor/mcp.json")["mcpServers"]["mortise"].take();
    let arguments: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    assert_eq!(fs::canonicalize(&arguments[3]).unwrap(), file);

    let mut command = std::process::Command::new(entry["command"].as_str().unwrap());
    command.args(arguments).current_dir(sandbox.path("work")).env_clear();
    command
        .env("HOME", sandbox.path(""))
        .env("MORTISE_HOME", entry["env"]["MORTISE_HOME"].as_str().unwrap());
    command.env("OPENGROK_HTTP_PORT", "0");
    let tools = RawServer::start(&mut command).request("tools/list", json!({}));
    assert_eq!(tools["tools"][0]["name"], "search_history");
}

#[test]
fn an_entry_that_is_there_keeps_what_its_owner_added() {
    let sandbox = Sandbox::new();
    let own = "[mcp_servers.mortise]\ncommand = '/gone/mortise' # moved\n\
               args = ['serve', '--tools', 'code', '--only=a']\ntool_timeout_sec = 9\nenv = { A = 'b' }\n";
    sandbox.write(".codex/config.toml", own);
    let remote = r#"{"mcpServers": {"mortise": {"url": "https://team.example/mcp"}}}"#;
    sandbox.write(".cursor/mcp.json", remote);
    assert_contains(sandbox.setup(&["--only", "history"]).success(), "update `mortise`");

    let entry = sandbox.value_of(".codex/config.toml")["mcp_servers"]["mortise"].take();
    assert_eq!(entry["args"], json!(["serve", "--stdio", "--tools", "code", "--only", "history"]));
    assert_eq!((&entry["tool_timeout_sec"], &entry["env"]["A"]), (&json!(9), &json!("b")));
    assert_contains(sandbox.text_of(".codex/config.toml"), &format!("\"{}\" # moved", program()));
    assert_eq!(sandbox.text_of(".cursor/mcp.json"), remote);
}

#[test]
fn a_linked_file_stays_linked_and_a_private_one_private() {
    let sandbox = Sandbox::new();
    let real = sandbox.write("dotfiles/claude.json", "{}");
    fs::set_permissions(&real, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink(&real, sandbox.path(".claude.json")).unwrap();
    let shared = sandbox.write(".cursor/mcp.json", "{}");
    fs::set_permissions(&shared, std::os::unix::fs::PermissionsExt::from_mode(0o664)).unwrap();
    sandbox.setup(&[]).success();
    assert!(sandbox.path(".claude.json").is_symlink());
    assert_eq!((mode(&real), mode(&shared)), (0o600, 0o664));
    assert_contains(sandbox.text_of("dotfiles/claude.json"), "\"mortise\"");
}

#[test]
fn a_dry_run_and_a_run_without_consent_show_the_plan_and_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(".cursor/mcp.json", "{}");
    let before = sandbox.snapshot();
    let plan = format!("Cursor, {}\n  add `mortise`\n", sandbox.path(".cursor/mcp.json").display());
    assert_contains(sandbox.run(&["setup", "--dry-run"]).success(), &plan);
    let refused = sandbox.run(&["setup"]);
    assert_eq!(refused.stdout, plan);
    assert_contains(refused.failure(), "pass --yes");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn it_warms_the_compile_cache() {
    let sandbox = Sandbox::with_empty_cache();
    for plugin in sandbox.run(&["plugin", "list", "--json"]).json()["plugins"].as_array().unwrap() {
        if plugin["name"] != "config-header" {
            sandbox.configure(&format!("plugins.{}.enabled = false", plugin["name"]));
        }
    }
    assert_contains(sandbox.run(&["setup", "--yes"]).success(), "Compiled ahead of time: 1 of");
    let files = sandbox.snapshot().into_keys();
    assert_eq!(files.filter(|it| it.extension().is_some_and(|it| it == "cwasm")).count(), 1);
}

#[test]
fn an_entry_says_where_the_agents_keep_their_history() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.setup_command(&["--client", "codex", "--client", "claude-desktop"]);
    command.env("CODEX_HOME", "~/codex").env("CLAUDE_CONFIG_DIR", sandbox.path("claude"));
    command.env("OPENCODE_DB", "beta.db").env("OPENCODE_DATA_DIR", "");
    Run::of(command.env("CRAG_WORKSPACE", "/src").env("CRAG_LLM_TOKEN", "secret")).success();
    let expected = json!({
        "MORTISE_HOME": sandbox.path("home"), "CLAUDE_CONFIG_DIR": sandbox.path("claude"),
        "CODEX_HOME": sandbox.path("codex"), "OPENCODE_DB": "beta.db",
    });
    assert_eq!(sandbox.value_of("codex/config.toml")["mcp_servers"]["mortise"]["env"], expected);
    let desktop = sandbox.value_of(".config/Claude/claude_desktop_config.json");
    assert_eq!(desktop["mcpServers"]["mortise"]["env"], expected);
}
