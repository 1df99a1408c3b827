//! `plugin outdated`, and what `status` says of a pinned file.

use serde_json::json;

use super::notes;
use super::registry::Registry;
use crate::support::{Sandbox, assert_contains};

#[test]
fn a_pinned_file_that_has_changed_is_reported() {
    let sandbox = Sandbox::new();
    let problems = || sandbox.mortise("status --json").json()["problems"].take();
    assert_eq!(
        sandbox.pin("1.0.0").mortise("plugin outdated").success(),
        "Every pin is up to date.\n"
    );
    assert_eq!(problems(), json!([]));

    sandbox.build(&notes("1.1.0", json!({})));
    assert_contains(
        sandbox.mortise("plugin outdated").success(),
        "notes 1.0.0: its source has 1.1.0",
    );
    assert_eq!(problems()[0]["fix"], "mortise plugin update notes");
    assert_eq!(sandbox.serving(), "1.0.0");
}

#[test]
fn a_registrys_versions_are_told_apart_by_the_pins_range() {
    let (sandbox, registry) = (Sandbox::new(), Registry::start(false));
    let push = |version| {
        sandbox.build(&notes(version, json!({})));
        sandbox.mortise(&format!("plugin push notes.wasm {}/notes", registry.host)).success();
    };
    push("1.0.0");
    sandbox.mortise(&format!("plugin add {}/notes@^1 -y", registry.host)).success();
    ["1.2.0", "2.0.0", "3.0.0-beta"].into_iter().for_each(push);
    let lock = sandbox.lock();
    let row = json!({"name": "notes", "version": "1.0.0", "update": "1.2.0", "latest": "2.0.0", "bundled": null});
    assert_eq!(sandbox.mortise("plugin outdated --json").json(), json!({"plugins": [row]}));
    assert_eq!(sandbox.lock(), lock);

    drop(registry);
    assert_contains(sandbox.mortise("plugin outdated").failure(), "notes: ");
}
