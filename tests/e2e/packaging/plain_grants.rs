//! A plain component's files, variables and `wasi:config`.

use std::fs;

use serde_json::json;

use crate::support::fixtures::component;
use crate::support::{Era, Run, Sandbox, assert_contains};

/// Runs each `ACTION PATH [OTHER]`, and checks what it gives, or that it fails.
async fn check(sandbox: &Sandbox, cases: &[(&str, Option<&str>)]) {
    let client = sandbox.serve(Era::Modern, &[]).await;
    for (line, expected) in cases {
        let words: Vec<_> = line.split(' ').collect();
        let [path, other] = [1, 2].map(|at| words.get(at).map(|it| sandbox.path(it)));
        let arguments = json!({"action": words[0], "path": path, "other": other});
        match expected {
            Some(text) => {
                assert_eq!(client.value("on_file", arguments).await["result"], *text, "{line}")
            }
            None => assert_contains(client.error("on_file", arguments).await, "os error"),
        }
    }
}

#[tokio::test]
async fn it_has_the_granted_files_and_no_others() {
    let sandbox = Sandbox::new();
    for path in ["in/a", "out/a", "else/a", "else/b"] {
        sandbox.write(path, path);
    }
    std::os::unix::fs::symlink("../else/b", sandbox.path("in/link")).unwrap();
    std::os::unix::fs::symlink("in", sandbox.path("alias")).unwrap();
    sandbox.install("plain", &component("plain"), "");
    let ungranted = sandbox.mortise("call on_file action=read path=/a").failure();
    assert_contains(ungranted, "[plugins.plain.grants]: files = ");

    sandbox.configure(
        "grants = { files = ['$TOP/alias', '$TOP/else/a'], writable_files = ['$TOP/out'] }",
    );
    let cases = [
        ("read in/a", Some("in/a")),
        ("read alias/a", Some("in/a")),
        ("list in", Some("2")),
        ("read else/a", Some("else/a")),
        ("write out/new", Some("done")),
        ("rename out/new out/.hidden", Some("done")),
        ("remove out/a", Some("done")),
        ("write in/a", None),
        ("remove in/a", None),
        ("rename in/a out/b", None),
        ("link in/a out/b", None),
        ("read in/link", None),
        ("read in/../else/b", None),
        ("read else/b", None),
        ("list else", None),
    ];
    check(&sandbox, &cases).await;
    assert_eq!(fs::read_to_string(sandbox.path("in/a")).unwrap(), "in/a");
    assert!(sandbox.path("out/.hidden").exists());
}

#[tokio::test]
async fn no_grant_opens_mortises_own_files() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a", "mine");
    sandbox.write("work/.crag-mcp/crag-graph.graph.redb", "");
    sandbox.write("keys/token", "canary");
    std::os::unix::fs::symlink("../home/mortise.toml", sandbox.path("work/link")).unwrap();
    sandbox.install(
        "plain",
        &component("plain"),
        "grants.writable_files = ['$TOP']\n[http]\nstate_key_file = '$TOP/keys/token'",
    );
    let cases = [
        ("read work/a", Some("mine")),
        ("read home/mortise.toml", None),
        ("read work/../home/mortise.toml", None),
        ("read work/link", None),
        ("list home", None),
        ("write home/mortise.lock", None),
        ("remove home/mortise.toml", None),
        ("rename work/a home/mortise.toml", None),
        ("link home/mortise.toml work/b", None),
        ("rename keys other", None),
        ("write work/.crag-mcp/crag-graph.graph.redb", None),
        ("rename work/.crag-mcp work/open", None),
    ];
    check(&sandbox, &cases).await;
}

#[test]
fn it_has_the_granted_variables_and_its_settings() {
    let sandbox = Sandbox::new();
    let surroundings = || {
        let mut command = sandbox.command(&["call", "surroundings", "key=size"]);
        Run::of(command.env("GRANTED", "yes").env("OTHER", "canary")).json()["result"].take()
    };
    sandbox.install("plain", &component("plain"), "");
    assert_eq!(surroundings(), json!(["", "", ""]));
    sandbox.configure("grants.env = ['GRANTED', 'UNSET']\nsettings = { size = 3, word = 'a b' }");
    assert_eq!(surroundings(), json!(["GRANTED=yes", "GRANTED=yes size=3 word=a b", "3"]));

    let secret = json!({"key": "token", "description": "", "kind": "secret", "env": ["GRANTED"]});
    let manifest =
        json!({"name": "plain", "version": "1.0.0", "description": "", "settings": [secret]});
    sandbox.write("work/manifest.json", manifest.to_string());
    sandbox.mortise("plugin pack ../home/plain.wasm").success();
    sandbox.write(
        "home/mortise.toml",
        "[plugins.plain]\npath = 'plain.wasm'\ngrants.env = ['GRANTED']",
    );
    assert_eq!(surroundings(), json!(["", "", ""]));
}
