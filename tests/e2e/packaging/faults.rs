//! An install that is cut short, and installs at the same time.

use std::process::Stdio;

use serde_json::json;

use super::notes;
use crate::support::Sandbox;
use crate::support::faults::{FULL_DISK, KILL, RENAME, inject};

#[test]
fn whichever_write_of_an_install_fails_the_old_pin_or_the_new_one_loads() {
    let mut outcomes = Vec::new();
    for call in ["write", "fsync", RENAME] {
        for fault in [FULL_DISK, KILL] {
            for turn in 1.. {
                let sandbox = Sandbox::new();
                sandbox.pin("1.0.0").build(&notes("2.0.0", json!({})));
                let update = sandbox.command(&["plugin", "update", "--yes"]);
                let (run, is_hit) = inject(&update, call, fault, turn);
                let serving = sandbox.serving();
                if !is_hit {
                    assert_eq!((run.code, serving), (Some(0), json!("2.0.0")), "{run:?}");
                    break;
                }
                assert!(
                    serving == "2.0.0" || (serving == "1.0.0" && run.code != Some(0)),
                    "{run:?}"
                );
                outcomes.push(serving);
                sandbox.mortise("plugin update --yes").success();
                sandbox.mortise("plugin rollback notes").success();
            }
        }
    }
    assert!(outcomes.contains(&json!("1.0.0")) && outcomes.contains(&json!("2.0.0")));
}

#[test]
fn installs_at_the_same_time_lose_no_pin() {
    let sandbox = Sandbox::new();
    sandbox.build(&notes("1.0.0", json!({})));
    let names = ["a", "b", "c", "d"];
    let children = names.map(|name| {
        let words = ["plugin", "add", "notes.wasm", "--yes", "--as", name, "--prefix", name];
        sandbox.command(&words).stdout(Stdio::null()).spawn().unwrap()
    });
    assert!(children.map(|mut child| child.wait().unwrap().success()) == [true; 4]);
    for name in names {
        assert_eq!(sandbox.step(&format!("{name}_note"), json!({"setting": "shelf"})), "1.0.0");
    }
}
