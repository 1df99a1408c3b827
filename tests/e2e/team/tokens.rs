//! Static tokens: the owner's, short ones, and revoking one.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::TOKENS;
use crate::support::web::WebServer;
use crate::support::{Sandbox, assert_contains};

fn status(server: &WebServer, token: &str) -> u16 {
    server.client(token).request("tools/list", json!({})).status
}

#[test]
fn with_nothing_set_up_only_the_owners_token_lets_in() {
    let sandbox = Sandbox::new();
    let path = sandbox.path("home/data/secrets/http-token");
    let server = sandbox.web();
    let token = fs::read_to_string(&path).unwrap().trim().to_owned();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_contains(server.log.lock().clone(), path.to_str().unwrap());
    assert!(!server.log.lock().contains(&token));
    assert_eq!([status(&server, ""), status(&server, &token)], [401, 200]);
    assert_eq!(status(&sandbox.web(), &token), 200);
    assert_eq!(status(&sandbox.open_web(), ""), 200);

    fs::remove_file(&path).unwrap();
    assert_eq!([status(&server, ""), status(&server, &token)], [401, 401]);
}

#[test]
fn beyond_loopback_a_short_token_and_no_auth_are_refused() {
    let sandbox = Sandbox::new();
    let serve = |words: &[&str]| sandbox.run(&[&["serve", "--http"], words].concat()).failure();
    assert_contains(serve(&["0.0.0.0:0", "--no-auth"]), "for loopback only");
    sandbox.configure(TOKENS);
    assert_contains(serve(&["0.0.0.0:0"]), "at least 16 characters");
    assert_contains(serve(&["0", "--no-auth"]), "would ignore the tokens");
}

#[test]
fn a_token_is_revoked_changed_or_added_without_a_restart() {
    let sandbox = Sandbox::new();
    let file = "eve = { token_file = 'eve.token', role = 'admin' }\n";
    sandbox.write("home/eve.token", "eve-one\n");
    let server = sandbox.configure(&[TOKENS, file].concat()).web();
    let mut session = server.client("dev-dev").in_session();
    let statuses =
        || ["ada-ada", "dev-dev", "eve-one", "eve-two", ""].map(|it| status(&server, it));
    assert_eq!(statuses(), [200, 200, 200, 401, 401]);

    sandbox.write("home/eve.token", "eve-two\n");
    sandbox.write("home/mortise.toml", [&TOKENS.replace("dev = ", "# dev = "), file].concat());
    assert_eq!(statuses(), [200, 401, 401, 200, 401]);
    assert_eq!(session.request("tools/list", json!({})).status, 401);

    // Neither a broken file nor an empty one opens the server, or keeps an old token.
    for content in ["[http", ""] {
        sandbox.write("home/mortise.toml", content);
        assert_eq!(statuses(), [401; 5]);
    }
    sandbox.write("home/mortise.toml", TOKENS);
    assert_eq!(statuses(), [200, 200, 401, 401, 401]);
}
