//! `mortise setup --set`.

use serde_json::json;

use super::{assert_keeps_lines, mode};
use crate::support::mock::{Mock, reply};
use crate::support::{Run, Sandbox, assert_contains};

fn set(sandbox: &Sandbox, pairs: &str) -> Run {
    let flags = pairs.split(' ').flat_map(|pair| ["--set", pair]);
    sandbox.run(&Vec::from_iter(["setup"].into_iter().chain(flags)))
}

#[test]
fn every_name_of_the_old_server_sets_its_setting() {
    let sandbox = Sandbox::new();
    sandbox.write(".cursor/mcp.json", "{}");
    set(
        &sandbox,
        "passwordFile=~/pw baseUrl=a.example/source username=ada verifySsl=FALSE timeout=5 \
         proxy=http://p.example:1 apiVersion=v2 strictSsrf=true defaultProject=007 \
         defaultMaxResults=7 contextBudget=minimal maxResponseBytes=9000 rateLimitRpm=30 \
         responseFormatOverride=tsv codeMode=false enableMemoryTools=true memoryBankDir=bank \
         enableFilesApi=true enableElicitation=false enableSampling=true samplingModel=m \
         samplingMaxTokens=99 enableObservationMasker=true observationMaskerTurns=3 \
         compileDbPaths=/a.json,/b.json grammarDir=~",
    )
    .success();
    let expected = json!({
        "plugins": {
            "opengrok": {
                "servers": {"default": {"url": "https://a.example/source/", "username": "ada",
                    "password_file": "~/pw", "verify": false}},
                "settings": {"timeout": 5, "proxy": "http://p.example:1", "api_version": "v2",
                    "strict_ssrf": true, "default_project": "007", "default_max_results": 7,
                    "context_budget": "minimal", "max_response_bytes": 9000, "ratelimit_rpm": 30,
                    "response_format_override": "tsv", "enable_elicitation": false,
                    "enable_sampling": true, "sampling_model": "m", "sampling_max_tokens": 99,
                    "local_compile_db_paths": ["/a.json", "/b.json"]},
            },
            "code-mode": {"settings": {"context_budget": "minimal", "max_response_bytes": 9000,
                "enable_elicitation": false, "enable_sampling": true, "sampling_model": "m",
                "sampling_max_tokens": 99, "enable_observation_masker": true,
                "observation_masker_turns": 3}},
            "memory": {"settings": {"enable_memory_tools": true, "enable_files_api": true,
                "memory_bank_dir": sandbox.path("work/bank")}},
        },
        "serve": {"tools": "direct"},
        "grammars": {"directory": "~"},
    });
    assert_eq!(sandbox.value_of("home/mortise.toml"), expected);
    assert_eq!(mode(&sandbox.path("home/mortise.toml")), 0o600, "a proxy may hold a password");
    assert_eq!(sandbox.text_of(".cursor/mcp.json"), "{}");
}

#[test]
fn a_setting_is_changed_in_place_and_cleared() {
    let sandbox = Sandbox::with_probe("[plugins.probe.settings]\n# Why\nsize = 1 # small\n");
    let before = sandbox.text_of("home/mortise.toml");
    assert_contains(
        set(&sandbox, "probe.size=2 CRAG_SMALL_LLM=a=b").success(),
        "set probe.size = 2",
    );
    assert_keeps_lines(
        &before.replace("size = 1", "size = 2"),
        &sandbox.text_of("home/mortise.toml"),
    );
    assert_eq!(sandbox.section("crag-graph")["settings"], json!({"small_llm": "a=b"}));

    assert_contains(set(&sandbox, "size=").success(), "clear probe.size");
    assert_eq!(sandbox.section("probe")["settings"], json!({}));
    assert_contains(sandbox.text_of("home/mortise.toml"), "# Why\n");

    let mut command = sandbox.command(&["setup", "--set", "small_llm=c"]);
    assert_contains(Run::of(command.env("CRAG_SMALL_LLM", "d")).stderr, "$CRAG_SMALL_LLM is set");
}

#[test]
fn a_server_that_was_written_as_settings_moves_together() {
    let sandbox = Sandbox::new();
    sandbox
        .configure("[plugins.opengrok.settings]\nbase_url = 'https://a.example'\nusername = 'ada'");
    set(&sandbox, "username=bob").success();
    let server = json!({"url": "https://a.example", "username": "bob"});
    assert_eq!(
        sandbox.section("opengrok"),
        json!({"settings": {}, "servers": {"default": server}})
    );
}

#[test]
fn a_bad_setting_changes_nothing_and_reaches_no_server() {
    let sandbox = Sandbox::with_probe("");
    let mock = Mock::start(|_, out| reply(out, 200, &[], ""));
    set(&sandbox, &format!("url={}", mock.origin)).success();
    let before = sandbox.snapshot();
    for (pairs, cause) in [
        ("timeout", "KEY=VALUE"),
        ("timeot=1", "did you mean `timeout`"),
        ("username=bob timeout=soon", "`timeout` must be a whole number"),
        ("timeout=-1", "timeout_seconds"),
        ("verifySsl=maybe", "must be true or false"),
        ("contextBudget=huge", "must be minimal, standard or generous"),
        ("password=c4nary", "does not belong on a command line"),
        ("OPENGROK_TOKEN=c4nary", "does not belong on a command line"),
        ("proxy=gopher://ada:c4nary@p.example", "proxy"),
        ("workspace=/a", "could mean crag-graph.workspace or probe.workspace"),
    ] {
        let error = set(&sandbox, pairs).failure();
        assert!(error.contains(cause) && !error.contains("c4nary"), "{pairs}: {error}");
    }
    assert_eq!((sandbox.snapshot(), mock.connections()), (before, 0));
}

#[test]
fn a_bad_setting_is_refused_without_a_server_and_behind_a_variable() {
    let sandbox = Sandbox::new();
    for (pair, cause) in [
        ("timeout=0", "timeout_seconds"),
        ("proxy=gopher://p.example", "`proxy` must be"),
        ("samplingMaxTokens=-1", "must not be negative"),
        ("contextBudget=huge", "must be minimal, standard or generous"),
        ("code-mode.context_budget=huge", "must be minimal, standard or generous"),
        ("observation_masker_turns=0", "must be at least 1"),
        ("response_format_override=xml", "must be one of auto, markdown, json, tsv"),
        ("per_tool_ratelimit=fast", "must be TOOL:N with commas between"),
        ("per_tool_ratelimit=blame:5,call_graph:0", "each N at least 1"),
        ("memory.per_tool_ratelimit=opengrok_blme:5", "did you mean `opengrok_blame`"),
    ] {
        let mut command = sandbox.command(&["setup", "--set", pair]);
        let run = Run::of(command.env("OPENGROK_CONTEXT_BUDGET", "minimal"));
        assert_contains(run.failure(), cause);
    }
    assert_eq!(sandbox.text_of("home/mortise.toml"), "");
}

#[test]
fn what_a_server_would_take_is_saved_and_no_switch_with_it() {
    let sandbox = Sandbox::new();
    let rates = "call_graph:10,update_memory=5,opengrok_execute:1,";
    let others = "response_format_override=JSON observation_masker_turns=1";
    set(&sandbox, &format!("per_tool_ratelimit={rates} {others}")).success();
    assert_eq!(
        sandbox.section("opengrok")["settings"],
        json!({"per_tool_ratelimit": rates, "response_format_override": "JSON"})
    );
    assert_eq!(sandbox.section("code-mode"), json!({"settings": {"observation_masker_turns": 1}}));
}
