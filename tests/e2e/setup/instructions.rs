//! The passage in a client's instruction file.

use crate::support::{Sandbox, assert_contains};

#[test]
fn it_is_added_only_on_request_and_then_kept_current() {
    let (sandbox, clients) = (Sandbox::new(), ["--client", "claude-code,codex"]);
    sandbox.write(".codex/AGENTS.md", "\u{feff}Be brief.\r\nReally.");
    assert_contains(sandbox.setup(&clients).stderr, "--instructions would add");
    assert!(!sandbox.path(".claude/CLAUDE.md").exists());

    sandbox.setup(&[&clients[..], &["--instructions"]].concat()).success();
    assert_contains(sandbox.text_of(".claude/CLAUDE.md"), "find_references");
    let written = sandbox.text_of(".codex/AGENTS.md");
    assert!(
        written.starts_with("\u{feff}Be brief.\r\nReally.\r\n\r\n<!-- mortise:start -->\r\n"),
        "{written:?}"
    );

    sandbox.write(".codex/AGENTS.md", written.replace("get_outline", "old") + "Mine.");
    sandbox.setup(&clients).success();
    assert_eq!(sandbox.text_of(".codex/AGENTS.md"), written + "Mine.");
}

#[test]
fn a_passage_without_its_end_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(".codex/AGENTS.md", "<!-- mortise:start -->\nMine.\n");
    assert_contains(
        sandbox.setup(&["--client", "codex"]).failure(),
        "without <!-- mortise:end -->",
    );
    assert_eq!(sandbox.text_of(".codex/AGENTS.md"), "<!-- mortise:start -->\nMine.\n");
}
