//! Where a password or a token goes, and how a server finds it again.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{PASSWORD, mode, opengrok, with_input};
use crate::support::{Run, Sandbox, assert_contains};

/// As much of libsecret's `secret-tool` as mortise uses. It keeps each entry in a file, and logs
/// its arguments.
const SECRET_TOOL: &str = r#"#!/bin/sh
umask 077
echo "$*" >> "$HOME/secret-tool.log"
[ ! -e "$HOME/locked" ] || { echo 'secret-tool: the collection is locked' >&2; exit 1; }
verb=$1
while [ "$1" != -- ]; do shift; done
entry=$HOME/keychain-$(echo "$*" | cksum | tr -d ' ')
case $verb in
store) cat > "$entry" ;;
lookup) [ -e "$entry" ] && cat "$entry" ;;
esac
"#;

impl Sandbox {
    fn with_keychain() -> Self {
        let sandbox = Self::new();
        sandbox.write_program("bin/secret-tool", SECRET_TOOL);
        sandbox
    }

    fn on_desktop(&self, mut command: Command) -> Command {
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("XDG_RUNTIME_DIR", self.path("run"));
        command
    }

    fn test_on_desktop(&self) -> Run {
        Run::of(&mut self.on_desktop(self.command(&["setup", "--test"])))
    }
}

#[test]
fn without_a_keychain_a_secret_goes_to_a_file_for_its_owner() {
    let (sandbox, (mock, url)) = (Sandbox::new(), opengrok());
    let run = sandbox.log_in(&url, PASSWORD, &["--client", "cursor,codex"]);
    assert!(!format!("{run:?}").contains("c4nary"));
    assert_contains(run.success(), "which only you can read");

    let file = sandbox.section("opengrok")["servers"]["default"]["password_file"].take();
    let file = Path::new(file.as_str().unwrap());
    assert_eq!((mode(file), mode(file.parent().unwrap())), (0o600, 0o700));
    assert_eq!(sandbox.leaks(), [""; 0].map(Path::new));
    assert_contains(sandbox.run(&["call", "opengrok_list_projects"]).success(), "shop");

    let once = sandbox.snapshot();
    let again = sandbox.log_in(&url, PASSWORD, &["--client", "cursor,codex"]);
    assert_eq!(again.success(), "There is nothing to change.\n");
    assert_eq!(sandbox.snapshot(), once);

    with_input(&mut sandbox.setup_command(&["--token-stdin"]), "t0ken-canary\n").success();
    sandbox.run(&["setup", "--test"]).success();
    assert_eq!(mock.headers("authorization").last().unwrap(), "Bearer t0ken-canary");
    assert_eq!(sandbox.leaks(), [""; 0].map(Path::new));
}

#[test]
fn a_secret_goes_to_the_keychain_and_never_on_a_command_line() {
    let (sandbox, (_mock, url)) = (Sandbox::with_keychain(), opengrok());
    let run = with_input(&mut sandbox.on_desktop(sandbox.login_command(&url, &[])), PASSWORD);
    assert_contains(run.success(), "The password of opengrok is in the keychain.");
    let entry = json!({"service": "mortise", "account": format!("password of ada for {url}")});
    assert_eq!(
        sandbox.section("opengrok")["servers"]["default"],
        json!({"url": url, "username": "ada", "password_keychain": entry})
    );
    assert!(!sandbox.path("home/data/secrets").exists());
    assert!(!sandbox.text_of("secret-tool.log").contains("c4nary"));
    assert_contains(sandbox.test_on_desktop().success(), "indexed projects: 1");

    let again = with_input(&mut sandbox.on_desktop(sandbox.login_command(&url, &[])), PASSWORD);
    assert_eq!(again.success(), "There is nothing to change.\n");

    sandbox.write("secret-tool.log", "");
    Run::of(&mut sandbox.on_desktop(sandbox.command(&["tools"]))).success();
    assert_eq!(sandbox.text_of("secret-tool.log"), "", "listing tools asks no keychain");

    sandbox.write("locked", "");
    assert_contains(sandbox.test_on_desktop().stdout, "the collection is locked; `mortise setup`");
}

#[test]
fn a_keychain_that_refuses_gives_way_to_a_file_unless_it_was_asked_for() {
    let (sandbox, (_mock, url)) = (Sandbox::with_keychain(), opengrok());
    sandbox.write("locked", "");
    let log_in =
        |flags| with_input(&mut sandbox.on_desktop(sandbox.login_command(&url, flags)), PASSWORD);
    assert_contains(log_in(&["--secrets", "keychain"]).failure(), "the collection is locked");
    assert_eq!(sandbox.text_of("home/mortise.toml"), "");
    assert_contains(log_in(&[]).success(), "which only you can read (cannot write to the keychain");
    sandbox.test_on_desktop().success();
}

#[test]
fn the_old_servers_entry_is_the_last_source_of_a_password() {
    for attribute in ["username", "account"] {
        let (sandbox, (_mock, url)) = (Sandbox::with_keychain(), opengrok());
        sandbox.configure(&format!(
            "[plugins.opengrok.settings]\nbase_url = '{url}'\nusername = 'ada'"
        ));
        assert_contains(sandbox.test_on_desktop().stdout, "wants a user name and password");

        let mut store = sandbox.on_desktop(Command::new(sandbox.path("bin/secret-tool")));
        store.args(["store", "--", "service", "opengrok-mcp", attribute, "ada"]);
        with_input(store.env("HOME", sandbox.path("")), PASSWORD).success();
        sandbox.test_on_desktop().success();

        sandbox.write("other", "wrong");
        sandbox.configure("password_file = '$TOP/other'");
        assert_contains(sandbox.test_on_desktop().stdout, "refused the user name or password");
    }
}

#[test]
fn a_stored_password_goes_to_its_own_address_only() {
    let (sandbox, (_mock, url), (other, other_url)) = (Sandbox::new(), opengrok(), opengrok());
    sandbox.log_in(&url, PASSWORD, &[]).success();
    let test_at =
        |url: &str| Run::of(sandbox.command(&["setup", "--test"]).env("OPENGROK_BASE_URL", url));
    test_at(url.trim_end_matches('/')).success();
    test_at(&other_url).failure();

    let moved = sandbox.run(&["setup", "--set", &format!("url={other_url}")]);
    assert_contains(moved.stderr, "The password of opengrok was for the old address");
    sandbox.run(&["setup", "--test"]).failure();
    assert!(other.connections() > 0 && other.headers("authorization").iter().all(|it| it == "-"));
}

#[test]
fn a_server_that_a_variable_names_is_not_tested_in_place_of_the_saved_one() {
    let (sandbox, (mock, url), (other, other_url)) = (Sandbox::new(), opengrok(), opengrok());
    let mut command = sandbox.login_command(&url, &[]);
    let run = with_input(command.env("OPENGROK_BASE_URL", other_url), PASSWORD);
    assert_contains(&*run.stderr, "was not tested, since $OPENGROK_BASE_URL");
    run.success();
    assert_eq!((mock.connections(), other.connections()), (0, 0));
}
