//! Where a password or a token goes, and how a server finds it again.

use std::path::Path;

use serde_json::json;

use super::keychain::Keychain;
use super::{PASSWORD, mode, opengrok, with_input};
use crate::support::{Run, Sandbox, assert_contains};

impl Sandbox {
    fn test_on(&self, keychain: &Keychain) -> Run {
        Run::of(keychain.connect(&mut self.command(&["setup", "--test"])))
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
fn with_a_keychain_a_secret_goes_there() {
    let (sandbox, keychain, (_mock, url)) = (Sandbox::new(), Keychain::start(), opengrok());
    let log_in = || with_input(keychain.connect(&mut sandbox.login_command(&url, &[])), PASSWORD);
    assert_contains(log_in().success(), "The password of opengrok is in the keychain.");
    let entry = json!({"service": "mortise", "account": format!("password of ada for {url}")});
    assert_eq!(
        sandbox.section("opengrok")["servers"]["default"],
        json!({"url": url, "username": "ada", "password_keychain": entry})
    );
    assert!(!sandbox.path("home/data/secrets").exists());
    let stored = Run::of(&mut keychain.secret_tool(&["lookup", "service", "mortise"]));
    assert_eq!(stored.success(), PASSWORD.trim_end());
    assert_contains(sandbox.test_on(&keychain).success(), "indexed projects: 1");
    assert_eq!(log_in().success(), "There is nothing to change.\n");

    keychain.lock();
    let listed = Run::of(keychain.connect(&mut sandbox.command(&["tools"])));
    assert!(!listed.stderr.contains("keychain"), "listing tools reads no secret: {listed:?}");
    assert_contains(sandbox.test_on(&keychain).stdout, "cannot read the keychain: it is locked");
}

#[test]
fn with_a_keychain_that_is_locked_a_secret_goes_to_a_file_unless_told_otherwise() {
    let (sandbox, keychain, (_mock, url)) = (Sandbox::new(), Keychain::start(), opengrok());
    keychain.lock();
    let log_in =
        |flags| with_input(keychain.connect(&mut sandbox.login_command(&url, flags)), PASSWORD);
    assert_contains(log_in(&["--secrets", "keychain"]).failure(), "it is locked");
    assert_eq!(sandbox.text_of("home/mortise.toml"), "");
    assert_contains(log_in(&[]).success(), "which only you can read (cannot write to the keychain");
    sandbox.test_on(&keychain).success();
}

#[test]
fn with_a_keychain_the_old_servers_entry_is_the_last_source_of_a_password() {
    for attribute in ["username", "account"] {
        let (sandbox, keychain, (_mock, url)) = (Sandbox::new(), Keychain::start(), opengrok());
        sandbox.configure(&format!(
            "[plugins.opengrok.settings]\nbase_url = '{url}'\nusername = 'ada'"
        ));
        assert_contains(sandbox.test_on(&keychain).stdout, "wants a user name and password");

        let store = ["store", "--label=old", "service", "opengrok-mcp", attribute, "ada"];
        with_input(&mut keychain.secret_tool(&store), PASSWORD.trim_end()).success();
        sandbox.test_on(&keychain).success();

        sandbox.write("other", "wrong");
        sandbox.configure("password_file = '$TOP/other'");
        assert_contains(sandbox.test_on(&keychain).stdout, "refused the user name or password");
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
