//! A project's lock file, in someone else's checkout.

use std::fs;

use serde_json::json;

use super::notes;
use crate::support::fixtures::{component, with_manifest};
use crate::support::{Era, Sandbox};

#[tokio::test]
async fn its_paths_mean_the_same_for_the_next_person() {
    let (first, next) = (Sandbox::new(), Sandbox::new());
    let mut manifest = notes("1.0.0", json!({"workspaces": true, "files": [{"path": "*"}]}));
    manifest["tools"][0]["input_schema"]["properties"]["directory"] =
        json!({"type": "string", "x-mortise-path": {"kind": "directory"}});
    for sandbox in [&first, &next] {
        sandbox.write("work/notes.wasm", with_manifest(component("probe"), &manifest));
        sandbox.write("work/mortise.toml", "[plugins.notes.grants]\nworkspaces = ['.']");
        ["work/docs/a", "sdk/a"].into_iter().for_each(|path| _ = sandbox.write(path, ""));
    }
    first.mortise("trust -y").success();
    let docs = first.path("work/docs");
    let grants =
        format!("--grant workspaces=. --grant files=../sdk --grant files={}", docs.display());
    first.mortise(&format!("plugin add notes.wasm --project -y {grants}")).success();

    let lock = fs::read_to_string(first.path("work/mortise.lock")).unwrap();
    assert!(!lock.contains(first.path("").to_str().unwrap()), "{lock}");
    next.write("work/mortise.lock", lock);
    next.mortise("trust -y").success();
    next.mortise("plugin sync").success();
    let client = next.serve(Era::Modern, &["--locked"]).await;
    let roots = client.value("note", json!({"directory": ".", "steps": ["roots"]})).await;
    assert_eq!(roots["results"][0], json!(["work", "sdk", "work/docs"].map(|it| next.path(it))));
}
