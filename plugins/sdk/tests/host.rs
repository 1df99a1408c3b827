//! The host in memory.

use mortise_sdk::http::{self, FailureKind, Request};
use mortise_sdk::manifest::{Setting, SettingKind};
use mortise_sdk::plugins::{self, ToolCall};
use mortise_sdk::store::{Cell, Database, Scope};
use mortise_sdk::testing::{Host, json, response};
use mortise_sdk::{ErrorKind, Plugin, Result, Tool, files, settings};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Read {
    #[schemars(extend("x-mortise-path" = {"kind": "directory"}))]
    directory: String,
    root: Option<String>,
    path: String,
}

fn read(arguments: Read) -> Result<Vec<u8>> {
    Ok(files::read(&arguments.root.unwrap_or(arguments.directory), &arguments.path)?)
}

fn plugin() -> Plugin {
    Plugin::new("a", "1.0.0", "").tool(Tool::new("read", "", read)).declare(|manifest| {
        let setting = |key: &str, kind| Setting {
            key: key.into(),
            description: String::new(),
            kind,
            env: Vec::new(),
            default: Some("usual".into()),
        };
        manifest.settings =
            vec![setting("word", SettingKind::String), setting("token", SettingKind::Secret)];
        manifest.capabilities.workspaces = true;
        manifest.capabilities.http = vec!["https://a.example/api".into()];
        manifest.capabilities.tools = vec!["*_source".into()];
    })
}

#[test]
fn with_no_host_a_capability_fails_and_does_not_panic() {
    assert_eq!(files::walk("/src", &["".into()], &[]).unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(
        http::send(&Request::new("GET", "https://a.example")).unwrap_err().kind,
        FailureKind::Unreachable
    );
    assert!(
        mortise_sdk::sql::Database::open_private("a").unwrap_err().message.contains("no SQLite")
    );
}

#[test]
fn a_call_reaches_only_what_it_is_handed() {
    let host = Host::new(plugin()).file("src/a", "a").file("/etc/b", "b");
    assert_eq!(host.call("read", json!({"directory": "src", "path": "a"})).unwrap(), json!([97]));
    for (arguments, kind) in [
        (json!({"directory": "src", "path": "../../etc/b"}), ErrorKind::Denied),
        (json!({"directory": "src", "root": "/etc", "path": "b"}), ErrorKind::Denied),
        (json!({"directory": "nowhere", "path": "a"}), ErrorKind::NotFound),
        (json!({"directory": "src", "path": "a", "typo": 1}), ErrorKind::Invalid),
    ] {
        assert_eq!(host.call("read", arguments.clone()).unwrap_err().kind, kind, "{arguments}");
    }
}

#[test]
fn only_what_the_manifest_asks_for_is_granted() {
    let _host = (Host::new(plugin()).setting("token", "canary"))
        .site("https://a.example", |_| response(204, ""))
        .tool("my_source", Ok)
        .tool("other", Ok);
    assert_eq!([settings::get("word"), settings::get("token")], [Some(r#""usual""#.into()), None]);
    let send =
        |url: &str| http::send(&Request::new("GET", url)).map(|it| it.status).map_err(|it| it.kind);
    assert_eq!(
        [send("https://a.example/api/a"), send("https://a.example/api-x")],
        [Ok(204), Err(FailureKind::Denied)]
    );
    let calls =
        ["my_source", "other"].map(|tool| ToolCall { tool: tool.into(), arguments: "{}".into() });
    let outcomes = plugins::call_tools(&calls).into_iter().map(|it| it.map_err(|error| error.kind));
    assert!(outcomes.eq([Ok("{}".to_owned()), Err(ErrorKind::Denied)]));
    assert_eq!(Database::open(&Scope::User, "a").unwrap_err().kind, ErrorKind::Denied);
}

#[test]
fn a_store_has_snapshots_and_conflicts() {
    let _host = Host::empty();
    let cell = |key: &[u8], value: Option<&[u8]>| Cell {
        table: "t".into(),
        key: key.into(),
        value: value.map(Into::into),
    };
    let [first, second] = [(); 2].map(|()| Database::open(&Scope::User, "a").unwrap());
    first.commit(&[cell(b"a", Some(b"1")), cell(b"b", Some(b"2"))], &[cell(b"a", None)]).unwrap();
    assert_eq!(second.get("t", b"a").unwrap(), None);
    assert_eq!(second.commit(&[], &[cell(b"a", None)]).unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!(second.scan("t", b"", Some(b"b"), 9).unwrap().len(), 1);
}
