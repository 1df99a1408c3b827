//! Set-up at a terminal, which util-linux's `script` provides.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{PASSWORD, opengrok, program};
use crate::support::{Sandbox, assert_contains};

/// Types each answer once its question has been shown. Returns the exit code and the screen.
fn converse(sandbox: &Sandbox, dialogue: &[(&str, &str)]) -> (Option<i32>, String) {
    let mut command = Command::new("timeout");
    command.args(["300", "script", "-qec", "exec \"$MORTISE\" setup --no-warm", "/dev/null"]);
    command.current_dir(sandbox.path("work")).env_clear().env("MORTISE", program());
    command.env("HOME", sandbox.path("")).env("MORTISE_HOME", sandbox.path("home"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut terminal) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());

    let mut screen = Vec::new();
    for (question, answer) in dialogue {
        let start = screen.len();
        while !String::from_utf8_lossy(&screen[start..]).contains(question) {
            let mut chunk = [0; 4096];
            let length = terminal.read(&mut chunk).unwrap();
            assert!(length > 0, "no {question:?} in:\n{}", String::from_utf8_lossy(&screen));
            screen.extend(&chunk[..length]);
        }
        // Echo goes off a moment after a secret's question is shown.
        std::thread::sleep(Duration::from_millis(if *answer == PASSWORD { 1000 } else { 0 }));
        keys.write_all(format!("{answer}\n").as_bytes()).unwrap();
    }
    terminal.read_to_end(&mut screen).unwrap();
    (child.wait().unwrap().code(), String::from_utf8_lossy(&screen).into_owned())
}

#[test]
fn a_person_is_asked_and_may_correct_an_answer() {
    let (sandbox, (_mock, url)) = (Sandbox::new(), opengrok());
    sandbox.write(".cursor/mcp.json", r#"{"mcpServers": {"crag": {"command": "crag-mcp"}}}"#);
    sandbox.write(".hermes/config.yaml", "");
    let (code, screen) = converse(
        &sandbox,
        &[
            ("Connect Cursor?", ""),
            ("Connect Hermes?", "n"),
            ("Take over from `crag`", "y"),
            ("address", "ftp://a.example"),
            ("https://", &url),
            ("user name", "bob"),
            ("password", PASSWORD),
            ("token", ""),
            ("other setting", "defaultProject=shop"),
            ("other setting", ""),
            ("Change your answers?", ""),
            ("address", ""),
            ("[bob", "ada"),
            ("Enter to keep it", ""),
            ("token", ""),
            ("other setting", ""),
            ("Make these changes?", "y"),
        ],
    );
    assert_eq!(code, Some(0), "{screen}");
    assert!(!screen.contains("c4nary"), "{screen}");
    assert_contains(screen, "refused the user name or password");
    sandbox.run(&["setup", "--test"]).success();
    assert_eq!(sandbox.section("opengrok")["settings"]["default_project"], "shop");
    assert!(!sandbox.text_of(".cursor/mcp.json").contains("crag"));
    assert_eq!(sandbox.text_of(".hermes/config.yaml"), "");
}

#[test]
fn a_person_who_declines_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(".cursor/mcp.json", "{}");
    let before = sandbox.snapshot();
    let dialogue = [("Cursor?", ""), ("address", ""), ("other setting", ""), ("changes?", "n")];
    assert_eq!(converse(&sandbox, &dialogue).0, Some(1));
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_user_of_claude_code_is_offered_to_keep_conversations() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude.json", "{}");
    let dialogue = [
        ("Claude Code?", ""),
        ("when to use mortise?", "n"),
        ("Keep the conversations?", "y"),
        ("address", ""),
        ("other setting", ""),
        ("changes?", "y"),
    ];
    assert_eq!(converse(&sandbox, &dialogue).0, Some(0));
    assert_eq!(sandbox.section("history")["settings"]["keep"], true);
}
