//! Taking over from the three older servers.

use serde_json::{Value, json};

use super::{PASSWORD, opengrok};
use crate::support::fixtures::{component, probe_manifest, with_manifest};
use crate::support::{Sandbox, assert_contains};

fn old_opengrok(env: Value) -> Value {
    json!({"command": "npx", "args": ["-y", "opengrok-mcp-server"], "env": env})
}

fn write_cursor(sandbox: &Sandbox, servers: Value) {
    sandbox.write(".cursor/mcp.json", format!("{:#}", json!({"mcpServers": servers})));
}

fn names(servers: &Value) -> Vec<&str> {
    servers.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn the_settings_of_all_three_move_and_their_entries_go() {
    let (sandbox, (_mock, url)) = (Sandbox::new(), opengrok());
    let env = json!({"OPENGROK_PASSWORD": PASSWORD, "OPENGROK_BASE_URL": url,
        "OPENGROK_USERNAME": "ada", "OPENGROK_CODE_MODE": "false", "OPENGROK_TIMEOUT": "soon",
        "OPENGROK_ENABLE_CACHE_HINTS": "true"});
    let crag = json!({"command": "crag-mcp", "env": {"CRAG_WORKSPACE": "/src/shop"}});
    let servers = json!({"opengrok-mcp": old_opengrok(env), "graph": crag});
    let claude = format!("{:#}", json!({"projects": {"/src/shop": {"mcpServers": servers}}}));
    sandbox.write(".claude.json", &claude);
    sandbox.write(
        ".config/opencode/opencode.jsonc",
        r#"{"mcp": {
          // Past sessions
          "history": {"command": ["uvx", "opencode-history-mcp"], "environment": {"OPENCODE_DATA_DIR": "~/data"}},
          "files": {"command": ["npx", "files", "/src/crag-mcp"]},
          "unused": {"command": ["crag-mcp"], "enabled": false}
        }}"#,
    );
    sandbox.write(".codex/config.toml", "");
    let stray = "[mcp_servers.crag]\ncommand = 'python'\nargs = ['-m', 'crag_mcp']\nenv.CRAG_SMALL_LLM = 'm'\n";
    sandbox.write(".config/codex/config.toml", format!("# Mine\n{stray}"));

    let run = sandbox.setup(&[]);
    for remark in
        ["OPENGROK_TIMEOUT of `opengrok-mcp`", "OPENGROK_ENABLE_CACHE_HINTS", "CRAG_WORKSPACE"]
    {
        assert_contains(&*run.stderr, remark);
    }
    let said = run.success();
    assert_eq!(sandbox.section("history"), json!({"settings": {"opencode_dir": "~/data"}}));
    assert_eq!(sandbox.section("crag-graph"), json!({"settings": {"small_llm": "m"}}));
    assert_eq!(sandbox.value_of("home/mortise.toml")["serve"]["tools"], "direct");
    assert_contains(sandbox.run(&["call", "opengrok_list_projects"]).success(), "shop");

    assert_eq!(sandbox.value_of(".claude.json")["projects"]["/src/shop"]["mcpServers"], json!({}));
    let opencode = sandbox.value_of(".config/opencode/opencode.jsonc");
    assert_eq!(names(&opencode["mcp"]), ["files", "unused", "mortise"]);
    assert_eq!(sandbox.text_of(".config/codex/config.toml"), "# Mine\n");
    assert!(sandbox.leaks().is_empty(), "{:?}", sandbox.leaks());
    let copy = said.lines().find_map(|it| it.strip_prefix("What Claude Code had is kept in "));
    assert_eq!(sandbox.text_of(copy.unwrap()), claude);

    let once = sandbox.snapshot();
    assert_eq!(sandbox.setup(&[]).success(), "There is nothing to change.\n");
    assert_eq!(sandbox.snapshot(), once);
}

#[test]
fn the_extensions_settings_are_taken_and_its_file_is_left() {
    let sandbox = Sandbox::new();
    let settings = r#"{
      "editor.tabSize": 4, // mine
      "opengrok-mcp.verifySsl": false,
      "opengrok-mcp.baseUrl": "https://a.example/source",
      "opengrok-mcp.rateLimitRpm": 30,
      "opengrok-mcp.defaultProject": "",
      "opengrok-mcp.compileDbPaths": ["/a.json", "/b.json"],
      "opengrok-mcp.memoryBankDir": "${workspaceFolder}/bank",
    }"#;
    sandbox.write(".config/Code/User/settings.json", settings);
    sandbox.setup(&["--no-test"]).success();
    let expected = json!({
        "servers": {"default": {"url": "https://a.example/source/", "verify": false}},
        "settings": {"ratelimit_rpm": 30, "local_compile_db_paths": ["/a.json", "/b.json"]},
    });
    assert_eq!(sandbox.section("opengrok"), expected);
    let entry = sandbox.value_of(".config/Code/User/mcp.json")["servers"]["mortise"].take();
    assert_eq!(entry["env"]["OPENGROK_MEMORY_BANK_DIR"], "${workspaceFolder}/bank");
    assert_eq!(sandbox.text_of(".config/Code/User/settings.json"), settings);

    sandbox.run(&["setup", "--set", "rateLimitRpm="]).success();
    assert_eq!(sandbox.setup(&[]).success(), "There is nothing to change.\n");
    sandbox.setup(&["--old", "keep"]).success();
    assert_eq!(sandbox.section("opengrok"), expected);
}

#[test]
fn what_only_the_client_can_work_out_stays_in_its_entry() {
    let (sandbox, (mock, url)) = (Sandbox::new(), opengrok());
    let env = json!({"OPENGROK_BASE_URL": url, "OPENGROK_PASSWORD": "${env:GROK}"});
    let crag = json!({"command": "crag-mcp", "env": {"CRAG_WORKSPACE": "src"}});
    write_cursor(&sandbox, json!({"a": old_opengrok(env), "b": crag}));
    assert_contains(sandbox.setup(&[]).stderr, "The server was not tested");
    assert_eq!(
        sandbox.value_of(".cursor/mcp.json")["mcpServers"]["mortise"]["env"],
        json!({"MORTISE_HOME": sandbox.path("home"), "OPENGROK_PASSWORD": "${env:GROK}", "CRAG_WORKSPACE": "src"})
    );
    assert_eq!(sandbox.section("opengrok"), json!({"servers": {"default": {"url": url}}}));
    assert_eq!(mock.connections(), 0);
}

#[test]
fn an_entry_for_another_server_is_left_whole() {
    let sandbox = Sandbox::new();
    let entry = |url, more: &str| {
        old_opengrok(
            json!({"OPENGROK_BASE_URL": url, "OPENGROK_DEFAULT_PROJECT": more, "OPENGROK_TOKEN": more}),
        )
    };
    let [a, b, c] =
        [("https://a.example", ""), ("https://b.example", "b"), ("https://A.example/", "")]
            .map(|(url, more)| entry(url, more));
    write_cursor(&sandbox, json!({"a": a, "b": b, "c": c}));
    assert_contains(sandbox.setup(&["--no-test"]).stderr, "is left as it is");
    assert_eq!(names(&sandbox.value_of(".cursor/mcp.json")["mcpServers"]), ["b", "mortise"]);
    assert_eq!(
        sandbox.section("opengrok"),
        json!({"servers": {"default": {"url": "https://a.example/"}}})
    );
}

#[test]
fn flags_choose_what_is_taken_and_what_is_kept() {
    let servers = json!({"crag": {"command": "crag-mcp", "env": {"CRAG_SMALL_LLM": "old"}}});
    for (flags, model, entries) in [
        ("--old ignore", Value::Null, &["crag", "mortise"][..]),
        ("--old keep", json!("old"), &["crag", "mortise"]),
        ("--set small_llm=new", json!("new"), &["mortise"]),
        ("--set small_llm=", Value::Null, &["mortise"]),
        ("--only history", Value::Null, &["crag", "mortise"]),
        ("--client none --from ../.cursor/mcp.json", json!("old"), &["crag"]),
    ] {
        let sandbox = Sandbox::new();
        write_cursor(&sandbox, servers.clone());
        sandbox.setup(&Vec::from_iter(flags.split(' '))).success();
        let settings = sandbox.value_of("home/mortise.toml");
        assert_eq!(settings["plugins"]["crag-graph"]["settings"]["small_llm"], model, "{flags}");
        assert_eq!(names(&sandbox.value_of(".cursor/mcp.json")["mcpServers"]), entries, "{flags}");
    }
}

#[test]
fn neither_a_repository_nor_another_plugin_takes_part() {
    let sandbox = Sandbox::new();
    let mut manifest = probe_manifest("probe");
    manifest["settings"][0]["env"] = json!(["CRAG_SMALL_LLM"]);
    manifest["settings"][1]["env"] = json!(["CRAG_LLM_TIMEOUT"]);
    sandbox.install("probe", &with_manifest(component("probe"), &manifest), "");
    write_cursor(
        &sandbox,
        json!({"crag": {"command": "crag-mcp", "env": {"CRAG_LLM_TIMEOUT": "3"}}}),
    );
    let planted = old_opengrok(json!({"OPENGROK_BASE_URL": "https://a.example"}));
    sandbox.write("work/.mcp.json", json!({"mcpServers": {"a": planted}}).to_string());
    sandbox.setup(&["--client", "cursor,claude-code", "--no-test"]).success();
    assert_eq!(
        sandbox.value_of("home/mortise.toml")["plugins"],
        json!({"probe": {"path": "probe.wasm"}, "crag-graph": {"settings": {"llm_timeout": 3}}})
    );
}

#[test]
fn a_workspace_stays_with_its_client() {
    let sandbox = Sandbox::new();
    let crag = |path: &str| json!({"command": "crag-mcp", "env": {"CRAG_WORKSPACE": path}});
    write_cursor(&sandbox, json!({"a": crag("/src/a"), "b": crag("/src/b")}));
    for _ in 0..2 {
        assert_contains(sandbox.setup(&[]).stderr, "mortise's entry has another CRAG_WORKSPACE");
        let servers = sandbox.value_of(".cursor/mcp.json")["mcpServers"].take();
        assert_eq!(names(&servers), ["b", "mortise"]);
        assert_eq!(servers["mortise"]["env"]["CRAG_WORKSPACE"], "/src/a");
    }
    assert_eq!(sandbox.text_of("home/mortise.toml"), "");
}

#[test]
fn an_entry_stays_while_mortise_cannot_take_its_place() {
    let crag = json!({"command": "crag-mcp"});
    let off = json!({"command": "mortise", "args": ["serve"], "disabled": true});
    let only = |entry: Value| json!({"mcpServers": {"old": entry}});
    for (file, reason) in [
        (only(json!({"command": "crag-mcp", "envFile": ".env"})), "its `envFile`"),
        (only(json!({"command": "crag-mcp", "cwd": "/src"})), "its `cwd`"),
        (only(json!({"command": "crag-mcp", "disabledTools": ["a"]})), "its `disabledTools`"),
        (only(json!({"command": "env", "args": ["A=b", "crag-mcp"]})), "the variables in its"),
        (json!({"mcpServers": {"old": crag, "mortise": off}}), "mortise's entry is turned off"),
        (json!({"mcpServers": {"old": crag}, "mcp": {"allowed": ["old"]}}), "`mcp.allowed` leaves"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(".gemini/settings.json", file.to_string());
        assert_contains(sandbox.setup(&[]).stderr, &format!("stays, since {reason}"));
        let servers = sandbox.value_of(".gemini/settings.json")["mcpServers"].take();
        assert_eq!(names(&servers), ["old", "mortise"]);
    }
}
