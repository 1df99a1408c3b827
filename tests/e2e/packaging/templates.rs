//! What `plugin new` writes is tested, built and called with the real tools, outside this checkout.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::mock::{Mock, reply};
use crate::support::{Run, Sandbox, assert_contains};

impl Sandbox {
    /// A shell in `work/`, with `mortise` and this machine's tools on its path.
    pub(super) fn shell(&self, script: &str) -> Command {
        let own = Path::new(env!("CARGO_BIN_EXE_mortise")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-euc", script]).current_dir(self.path("work"));
        shell.env("PATH", format!("{}:{}", own.display(), std::env::var("PATH").unwrap()));
        shell.env("MORTISE_HOME", self.path("home")).env_remove("UPDATE_EXPECT");
        // Every new project shares one, so that the SDK's dependencies are built once.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("templates");
        std::fs::create_dir_all(&target).unwrap();
        shell.env("CARGO_TARGET_DIR", target);
        shell
    }
}

/// Follows the steps that `plugin new` prints.
fn built(language: &str, kind: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let said = sandbox
        .mortise(&format!("plugin new tiny-{kind} --lang {language} --kind {kind}"))
        .success();
    let steps =
        said.split_once("Next:\n").unwrap().1.trim_end().replace(" target/", " $CARGO_TARGET_DIR/");
    Run::of(&mut sandbox.shell(&format!("{steps} --yes"))).success();
    sandbox
}

fn greets(sandbox: &Sandbox) {
    assert_eq!(
        sandbox.mortise("call tiny_tool_greet name=Ada").json(),
        json!({"text": "Hello, Ada"})
    );
}

#[test]
#[ignore = "downloads a toolchain, and builds a plugin from its template"]
fn a_javascript_plugin_fetches_under_the_policy_and_never_sees_the_secret() {
    let sandbox = built("js", "tool");
    greets(&sandbox);
    let site = Mock::start(|seen, out| reply(out, 201, &[], seen.header("authorization").unwrap()));
    let fetch = format!("call tiny_tool_fetch url={}", site.url("/a"));
    assert_contains(sandbox.mortise(&fetch).failure(), "tiny-tool may not reach http://127.0.0.1");
    assert_eq!(site.connections(), 0);

    sandbox.configure(&format!(
        "[plugins.tiny-tool.servers.a]\nurl = '{}'\ntoken = 'canary-canary'",
        site.origin
    ));
    let page = sandbox.mortise(&fetch).json();
    assert!(page["status"] == 201 && page["text"].as_str().unwrap().ends_with("*****"), "{page}");
    assert_eq!(site.headers("authorization"), ["Bearer canary-canary"]);
}

#[test]
#[ignore = "downloads a toolchain, and builds a plugin from its template"]
fn a_python_plugin_answers_and_reports_its_errors() {
    let sandbox = built("python", "tool");
    greets(&sandbox);
    assert_contains(sandbox.mortise("call tiny_tool_greet name=").failure(), "say whom to greet");

    let source = sandbox.path("work/tiny-tool/plugin.py");
    let text = std::fs::read_to_string(&source).unwrap();
    let reading =
        text.replace("    if not name:", "    files.read(\"/nowhere\", \"\")\n    if not name:");
    let line = reading.lines().position(|it| it.contains("files.read")).unwrap() + 1;
    std::fs::write(&source, reading + "from wit_world.imports import files\n").unwrap();
    let failed =
        Run::of(&mut sandbox.shell("mortise call --dev tiny-tool tiny_tool_greet name=Ada"))
            .failure();
    assert_contains(&*failed, "tiny-tool may not read /nowhere");
    assert_contains(failed, &format!("in greet, plugin.py:{line}"));
}

#[test]
#[ignore = "downloads a toolchain, and builds a plugin from its template"]
fn a_new_grammar_adds_its_language_to_the_graph() {
    for sandbox in ["rust", "js", "python"].into_iter().map(|it| built(it, "grammar")) {
        sandbox.write("tree/a.tiny-grammar", "mix:\nbake: mix\n");
        let callers = sandbox.mortise("call get_callers func=mix workspace_path=../tree");
        assert_contains(callers.success(), "bake  a.tiny-grammar:2");
    }
}

#[test]
#[ignore = "downloads a toolchain, and builds a plugin from its template"]
fn a_new_config_parser_decides_the_graph() {
    for sandbox in ["rust", "js", "python"].into_iter().map(|it| built(it, "config-parser")) {
        sandbox.write("tree/a.c", "void f(void) {}\n#ifdef USB\nvoid usb(void) { f(); }\n#endif\n");
        let callers = |config: &str| {
            sandbox.write("tree/a.tiny-config-parser", config);
            sandbox.mortise(
                "call get_callers func=f workspace_path=../tree config_path=a.tiny-config-parser",
            )
        };
        assert_contains(callers("+USB").success(), "usb  a.c:3");
        assert_contains(
            sandbox.mortise("call configure workspace_path=../tree").success(),
            ": a.tiny-config-parser",
        );
        assert_contains(callers("-USB").success(), "hidden by the config");
        assert_contains(callers("USB").failure(), "write +NAME or -NAME");
    }
}

#[test]
fn a_new_project_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("work/mine/src/lib.rs", "");
    assert_contains(sandbox.mortise("plugin new mine").failure(), "already exists");
    assert_contains(sandbox.mortise("plugin new ../up").failure(), "a name starts with a letter");
}
