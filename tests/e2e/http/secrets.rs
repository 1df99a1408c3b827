//! Credentials reach their own server, and nobody else.

use serde_json::json;

use super::{echo, manifest, run, sandbox, sandbox_for, send, site, steps, verdicts};
use crate::support::fixtures::{component, with_manifest};
use crate::support::mock::{Mock, reply};
use crate::support::web::WebServer;
use crate::support::{Era, assert_contains};

const CANARY: &str = "canary-0123456789";

/// `ada:open sesame`
const BASIC: &str = "Basic YWRhOm9wZW4gc2VzYW1l";
const LOGIN: &str = "username = 'ada'\npassword = 'open sesame'";

#[test]
fn the_host_attaches_the_credential_that_a_request_names() {
    let (a, b) = (site(), site());
    let sandbox = sandbox_for(&a.origin, &format!("{LOGIN}\ntoken = 'of-a'"));
    sandbox.configure(&format!(
        "[plugins.probe.servers.b]\nurl = '{}'\n{LOGIN}\ntoken = 'of-b'\ntoken_header = 'X-Key'",
        b.origin
    ));
    let mut requests = Vec::from(
        ["", "password", "token", "anonymous"].map(|it| json!({"server": "a", "credential": it})),
    );
    requests.push(json!(b.origin));
    assert_eq!(verdicts(&send(&sandbox, json!(requests))), ["200"; 5]);
    assert_eq!(a.headers("authorization"), ["Bearer of-a", BASIC, "Bearer of-a", "-"]);
    assert_eq!([b.headers("authorization"), b.headers("x-key")], [[BASIC], ["of-b"]]);
}

#[test]
fn a_secret_that_is_echoed_reaches_no_guest_and_no_log() {
    let a = Mock::start(|seen, out| match &*seen.target {
        "/header" => reply(out, 401, &[&format!("x-refused: {CANARY}")], ""),
        "/inside" => reply(out, 302, &[&format!("location: /{CANARY}")], ""),
        "/outside" => reply(
            out,
            302,
            &[&format!("location: https://{}/{CANARY}", seen.header("host").unwrap())],
            "",
        ),
        "/garbled" => write!(out, "{CANARY}"),
        "/packed" => reply(out, 200, &["content-encoding: br"], "packed"),
        _ => echo(seen, out),
    });
    let sandbox = sandbox("grants = { servers = true, env = ['PROBE_ADDRESS', 'PROBE_TOKEN'] }");
    let paths = ["body", "header", "inside", "outside", "garbled", "packed"];
    let sends = paths.map(|path| json!({"send": {"server": "default", "url": path}}));
    let reads = [json!({"setting": "token"}), json!("environment"), json!("servers")];
    let variables =
        [("PROBE_ADDRESS", &*a.origin), ("PROBE_TOKEN", CANARY), ("MORTISE_LOG", "debug")];
    let run = run(&sandbox, &variables, sends.into_iter().chain(reads).collect());
    assert!(!format!("{run:?}").contains(CANARY), "{run:#?}");

    assert_eq!(a.headers("authorization")[0], format!("Bearer {CANARY}"));
    let results = run.json()["results"].as_array().unwrap()[..6].to_vec();
    assert_eq!(
        verdicts(&json!(results)),
        ["200", "401", "200", "Redirected", "Interrupted", "Interrupted"]
    );
    assert_contains(results[0]["body"].clone(), "authorization: ****");
    assert!(results[..3].iter().all(|response| response["is_masked"] == true));
}

#[test]
fn no_credential_follows_a_redirect_to_a_granted_stranger() {
    let b = site();
    let a = Mock::start(|seen, out| match &*seen.target {
        "/login" => reply(out, 200, &["set-cookie: session=1"], ""),
        _ => echo(seen, out),
    });
    let sandbox = sandbox(&format!(
        "grants.http = ['{}']\nhttp.cookies = true\n[plugins.probe.servers.a]\nurl = '{}'\n\
         {LOGIN}\ntoken = '{CANARY}'\ntoken_header = 'x-key'",
        b.origin, a.origin
    ));
    let there_and_back = format!("?307={}/?307={}/back", b.origin, a.origin);
    let requests = json!([
        {"server": "a", "url": "login"},
        {"server": "a", "url": there_and_back, "headers": {"x-own": "1"}},
        {"server": "a", "url": "?307=/near", "headers": {"x-own": "1"}},
    ]);
    assert_eq!(verdicts(&send(&sandbox, requests)), ["200"; 3]);
    for (name, value) in
        [("x-key", CANARY), ("authorization", BASIC), ("cookie", "session=1"), ("x-own", "1")]
    {
        assert_eq!(b.headers(name), ["-"]);
        assert_eq!(a.headers(name)[1..], [value, "-", value, value]);
    }
}

#[test]
fn the_host_keeps_cookies_only_if_it_is_told_to() {
    for (lines, sent, shown) in
        [("cookies = true", "id=7", json!(null)), ("", "-", json!("id=7; Path=/"))]
    {
        let a = Mock::start(|_, out| reply(out, 200, &["set-cookie: id=7; Path=/"], ""));
        let outcomes = send(&sandbox_for(&a.origin, lines), json!([a.origin, a.origin]));
        assert_eq!(a.headers("cookie"), ["-", sent]);
        assert_eq!(outcomes[0]["headers"]["set-cookie"], shown);
    }
}

#[tokio::test]
async fn a_cached_reply_serves_one_plugin_and_one_credential() {
    let a = site();
    let server = format!("servers.a = {{ url = '{}', token_file = 'token' }}", a.origin);
    let sandbox = sandbox(&server);
    sandbox.install("twin", &with_manifest(component("probe"), &manifest("twin")), &server);
    sandbox.write("home/token", "\u{feff}first\r\n");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let is_cached = async |tool, credential| {
        let step = json!({"send": {"server": "a", "cache_seconds": 600, "credential": credential}});
        client.value(tool, json!({"steps": [step]})).await["results"][0]["is_cached"].take()
    };
    assert_eq!([is_cached("probe", "").await, is_cached("probe", "").await], [false, true]);
    assert_eq!([is_cached("twin", "").await, is_cached("probe", "anonymous").await], [false; 2]);
    sandbox.write("home/token", "second");
    assert_eq!([is_cached("probe", "").await, is_cached("probe", "").await], [false, true]);
    assert_eq!(a.headers("authorization"), ["Bearer first", "Bearer first", "-", "Bearer second"]);
}

#[test]
fn no_grant_opens_a_file_that_holds_a_secret() {
    let a = site();
    let sandbox = sandbox(&format!(
        "grants = {{ files = ['$TOP/work'], env = ['PROBE_TOKEN_FILE'] }}\nsettings.address = '{0}'\n\
         servers.a = {{ url = '{0}', username = 'ada', password_file = '$TOP/work/password' }}",
        a.origin
    ));
    for (name, content) in [("token", CANARY), ("password", "open sesame\n"), ("notes", "plain")] {
        sandbox.write(&format!("work/{name}"), content);
    }
    let script = json!([
        {"root": sandbox.path("work")}, {"read": "notes"}, {"read": "token"}, {"read": "password"},
        {"send": {"server": "default"}}, {"send": {"server": "a"}},
    ]);
    let results = steps(&sandbox, &[("PROBE_TOKEN_FILE", "token")], script);
    assert_eq!(results[1], "plain");
    (2..4).for_each(|index| assert_contains(results[index].clone(), "private to mortise"));
    assert_eq!(a.headers("authorization"), [&format!("Bearer {CANARY}"), BASIC]);
}

#[test]
fn a_secret_that_cannot_be_used_is_reported_and_not_quoted() {
    let a = site();
    for (lines, expected) in [
        ("token_file = 'missing'", "cannot read"),
        ("token_file = '.'", "is not a file"),
        ("token_env = 'UNSET'", "$UNSET is not set"),
        ("token = \"31415\\n92653\"", "holds a line break"),
    ] {
        let failure = send(&sandbox_for(&a.origin, lines), json!([{"server": "a"}]))[0].to_string();
        assert!(
            failure.contains("Misconfigured")
                && failure.contains(expected)
                && !failure.contains("31415"),
            "{failure}"
        );
    }
    assert_eq!(a.connections(), 0);
    let error = run(&sandbox_for(&a.origin, "password = 31415"), &[], json!([])).failure();
    assert!(error.contains("must be a string in quotes") && !error.contains("31415"), "{error}");
}

#[test]
fn the_callers_own_token_is_not_sent_upstream() {
    let a = site();
    let sandbox = sandbox_for(&a.origin, "token = 'of-a'");
    sandbox.configure(&format!("[http.tokens.ada]\ntoken = '{CANARY}'\nrole = 'admin'"));
    let server = WebServer::start(&mut sandbox.command(&["serve", "--http", "0"]));
    let steps = ["token", "anonymous"].map(|it| json!({"send": {"server": "a", "credential": it}}));
    let result = server.client(CANARY).call("probe", json!({"steps": steps})).result();
    assert_eq!(a.headers("authorization"), ["Bearer of-a", "-"]);
    assert!(!format!("{result} {:?}", a.requests()).contains(CANARY));
}
