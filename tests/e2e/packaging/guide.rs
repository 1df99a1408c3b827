//! Runs every command of `docs/plugins.md`, from `plugin new` to a sync on another machine.

use super::registry::Registry;
use crate::support::{Run, Sandbox, assert_contains};

const GUIDE: &str = include_str!("../../../docs/plugins.md");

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
