//! Real clients from npm, which `mortise setup` connects and a mock model drives.
//!
//! The client must be on the `PATH`. Each test restarts itself in a network namespace that has
//! nothing but its own loopback.

mod model;

use std::env;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{RawServer, Run, Sandbox, assert_contains};

const INSIDE: &str = "MORTISE_TEST_IS_ISOLATED";
const PROMPT: &str = "Who calls it?";

/// `prepare` points the client at the model, and gives it its arguments.
fn check(program: &str, prepare: fn(&Sandbox, &str, &mut Command)) {
    if env::var_os(INSIDE).is_none() {
        let mut again = Command::new("unshare");
        again.args([
            "--map-root-user",
            "--net",
            "sh",
            "-ec",
            "ip link set lo up; exec \"$@\"",
            "sh",
        ]);
        again.arg(env::current_exe().unwrap()).args([
            "--ignored",
            "--exact",
            std::thread::current().name().unwrap(),
        ]);
        return assert_contains(Run::of(again.env(INSIDE, "1")).success(), "1 passed");
    }
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "there is a way out:\n{routes}");

    let (sandbox, model) = (Sandbox::new(), model::start());
    sandbox.write(
        "work/a.c",
        "void packet_alloc(void) {}\nvoid mesh_relay(void) { packet_alloc(); }\n",
    );
    let path = env::var("PATH").unwrap();
    let mut client = Command::new("timeout");
    client.args(["300", program]).current_dir(sandbox.path("work")).stdin(Stdio::null());
    client.env_clear().env("HOME", sandbox.path("")).env("PATH", &path);
    prepare(&sandbox, &model.origin, &mut client);

    Run::of(sandbox.setup_command(&[]).env("PATH", &path)).success();
    assert_contains(Run::of(&mut client).success(), model::LAST_WORD);

    let requests = model.requests();
    let answered = requests.iter().find(|it| it.body.contains("mesh_relay"));
    let answered = answered.unwrap_or_else(|| panic!("no result reached the model: {requests:#?}"));
    let offered = model::tools(&serde_json::from_str(&answered.body).unwrap());
    let listed =
        RawServer::start(&mut sandbox.command(&["serve"])).request("tools/list", json!({}));
    for name in listed["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()) {
        assert!(
            offered.iter().any(|it| it.name.ends_with(name)),
            "{name} is not among {:?}",
            Vec::from_iter(offered.iter().map(|it| &it.name))
        );
    }
}

#[test]
#[ignore = "needs this client from npm"]
fn claude_code() {
    check("claude", |_, model, client| {
        client.args(["-p", PROMPT, "--allowedTools", "mcp__mortise"]).envs([
            ("ANTHROPIC_BASE_URL", model),
            ("ANTHROPIC_API_KEY", "mock"),
            ("ENABLE_TOOL_SEARCH", "false"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]);
    });
}

#[test]
#[ignore = "needs this client from npm"]
fn codex() {
    check("codex", |sandbox, model, client| {
        let settings = format!(
            "model = 'mock'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\nfeatures.plugins = false\n\
             [model_providers.mock]\nname = 'mock'\nbase_url = '{model}/v1'\n"
        );
        sandbox.write(".codex/config.toml", settings);
        client.args(["exec", "--skip-git-repo-check", PROMPT]);
    });
}

#[test]
#[ignore = "needs this client from npm"]
fn opencode() {
    check("opencode", |sandbox, model, client| {
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {"mock": {}},
            "options": {"baseURL": format!("{model}/v1")}});
        let settings = json!({"model": "mock/mock", "provider": {"mock": provider},
            "enabled_providers": ["mock"], "autoupdate": false, "share": "disabled"});
        sandbox.write(".config/opencode/opencode.json", settings.to_string());
        client.args(["run", PROMPT]).envs([
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("npm_config_offline", "true"),
        ]);
    });
}

#[test]
#[ignore = "needs this client from npm"]
fn gemini() {
    check("gemini", |sandbox, model, client| {
        let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}});
        sandbox.write(".gemini/settings.json", settings.to_string());
        client.args(["-m", "mock", "--allowed-tools", "mcp_mortise_*", "-p", PROMPT]);
        client.envs([
            ("GOOGLE_GEMINI_BASE_URL", model),
            ("GEMINI_API_KEY", "mock"),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ]);
    });
}
