//! Runs every command of the two guides for plugin authors.

use super::registry::Registry;
use crate::support::mock::{Mock, reply};
use crate::support::{Run, Sandbox, assert_contains};

const GUIDE: &str = include_str!("../../../docs/plugins.md");
const WALKTHROUGH: &str = include_str!("../../../docs/plugin-walkthrough.md");

#[test]
#[ignore = "builds a plugin from its template"]
fn the_guide_leads_from_nothing_to_a_published_plugin() {
    let blocks = GUIDE.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script = blocks.collect::<String>().replace("=target/", "=$CARGO_TARGET_DIR/");
    for needs_password in [false, true] {
        let (registry, sandbox) = (Registry::start(needs_password), Sandbox::new());
        if needs_password {
            registry.log_in(&sandbox, "open-sesame");
        }
        let mut shell = sandbox.shell(&script);
        shell.env("REGISTRY", &registry.host).env("DOCKER_CONFIG", sandbox.path(".docker"));
        let printed = Run::of(shell.env("MORTISE_KEY_PASSWORD", "a password")).success();
        let greetings: Vec<_> =
            printed.lines().filter_map(|it| it.strip_prefix(r#"{"text":""#)).collect();
        assert_eq!(
            greetings.concat(),
            r#"Hello, Ada"}Hello, Ada"}Welcome, Ada"}Hello, Ada"}Hello, Ada"}"#
        );
        assert_contains(printed, "greeter 0.1.0 was fetched");
    }
}

/// A block of Rust is the file that its first line names, and one of text is what was printed.
#[test]
#[ignore = "builds a plugin from its template"]
fn the_walkthrough_builds_a_plugin_that_works() {
    let (mut script, mut expected) = ("exec 2>&1\n".to_owned(), Vec::new());
    for block in WALKTHROUGH.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => script += &lines.replace(" target/", " $CARGO_TARGET_DIR/"),
            ("text", lines) => expected.extend(lines.lines()),
            (_, code) => {
                let path = code.lines().next().unwrap().strip_prefix("// ").unwrap();
                script += &format!("cat >{path} <<'END'\n{code}END\n");
            }
        }
    }
    let tracker = Mock::start(|seen, out| match (seen.header("authorization"), &*seen.target) {
        (Some("Bearer canary-canary"), "/issues/7") => {
            reply(out, 200, &[], r#"{"state": "closed"}"#)
        }
        (Some("Bearer canary-canary"), _) => reply(out, 200, &[], r#"{"state": "open"}"#),
        _ => reply(out, 401, &[], ""),
    });
    let sandbox = Sandbox::new();
    let mut shell = sandbox.shell(&(script + "rustfmt --check --edition 2024 src/lib.rs"));
    shell.env("TODOS_URL", &tracker.origin).env("TODOS_TOKEN", "canary-canary");
    let printed = Run::of(&mut shell).success();
    let mut rest = &*printed;
    for line in expected {
        rest =
            rest.split_once(line).unwrap_or_else(|| panic!("expected {line:?} in:\n{printed}")).1;
    }
    assert!(!printed.contains("canary") && !printed.contains("warning"), "{printed}");
}
