//! `mortise tools`, `call` and `index`.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::fixtures::ALL_GRANTS;
use crate::support::{Run, Sandbox, assert_contains};

#[test]
fn tools_lists_and_describes() {
    let sandbox = Sandbox::with_probe("");
    assert_eq!(
        sandbox.run(&["tools", "--only", "probe"]).success(),
        "probe 1.2.3\n  probe       Runs steps.\n  probe_view  Shows steps.\n  probe_here  Finds its workspace.\n"
    );
    let help = sandbox.run(&["tools", "probe"]).success();
    assert_contains(
        help,
        "  depth: integer, default 1\n      How far to go.\n  names: list of string",
    );
    assert_contains(sandbox.run(&["tools", "prob"]).failure(), "did you mean `probe`");
    assert_contains(
        sandbox.run(&["tools", "--only", "prob"]).failure(),
        "no plugin `prob`; did you mean `probe`",
    );
}

#[test]
fn call_reads_values_by_the_schema() {
    let sandbox = Sandbox::with_probe("");
    let read = |pairs: &[&str]| {
        sandbox.run(&[&["call", "probe", "--json"], pairs].concat()).json()["arguments"].take()
    };
    assert_eq!(read(&["depth=2", "names=7"]), json!({"depth": 2, "names": ["7"]}));
    assert_eq!(read(&[r#"names=["a","b"]"#, "names=c=d"]), json!({"names": ["a", "b", "c=d"]}));

    let error = |pair| sandbox.run(&["call", "probe", pair]).failure();
    assert_contains(error("depth"), "`depth` is not KEY=VALUE");
    assert_contains(error("depth=many"), "`depth`: \"many\" is not of type \"integer\"");
    assert_eq!(error(r#"steps=[{"fail":"no such function"}]"#), "error: no such function\n");
    assert_contains(sandbox.run(&["call", "probe_index"]).failure(), "there is no tool");
}

#[test]
fn a_pipe_gets_the_whole_view_untouched() {
    let view = Sandbox::with_probe("")
        .run(&["call", "probe_view", r#"steps=[{"output_kb":500}]"#])
        .success();
    assert!(view.starts_with("Audience::Person\u{7} {") && view.len() > 500 << 10);
}

#[test]
fn a_closed_pipe_is_success() {
    let sandbox = Sandbox::with_probe("");
    let mut command = sandbox.command(&["call", "probe", r#"steps=[{"output_kb":500}]"#]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[test]
fn index_calls_each_index_tool() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    sandbox.write("work/sub/a.txt", "");
    let index =
        |more: &[&str]| sandbox.run(&[&["index", "--only", "probe", "--json"], more].concat());
    assert_eq!(
        index(&[]).json()["probe"]["arguments"],
        json!({"directory": sandbox.path("work"), "rebuild": false})
    );
    assert_eq!(
        index(&["sub", "--rebuild"]).json()["probe"]["arguments"],
        json!({"directory": sandbox.path("work/sub"), "rebuild": true})
    );
    assert_contains(index(&["missing"]).failure(), "work/missing does not exist");
    assert_contains(index(&["sub/a.txt"]).failure(), "a.txt is not a directory");
}

#[test]
fn an_object_that_is_not_json_gets_an_example() {
    let run = Sandbox::new().run(&["call", "preprocess_config", "define_overrides=A=y"]);
    assert_contains(run.failure(), r#"such as define_overrides='{"A":"y"}'"#);
}

/// util-linux's `script` provides the terminal.
#[cfg(target_os = "linux")]
#[test]
fn no_control_character_of_a_plugin_reaches_a_terminal() {
    let sandbox = Sandbox::with_probe("");
    let screen = |steps: &str| {
        let mut command = Command::new("script");
        command.args(["-qec", r#"exec "$MORTISE" call probe_view "steps=$STEPS""#, "/dev/null"]);
        command.current_dir(sandbox.path("work")).env_clear().env("STEPS", steps);
        command.env("HOME", sandbox.path("")).env("MORTISE_HOME", sandbox.path("home"));
        Run::of(command.env("MORTISE", env!("CARGO_BIN_EXE_mortise"))).stdout
    };
    assert_contains(screen("[]"), "Audience::Person {");
    assert_contains(screen(r#"[{"log": "in\u001b the\u202e log"}]"#), "probe: in the log");
    assert_contains(screen(r#"[{"fail": "an\u001b\u200b error"}]"#), "error: an error");
}

#[test]
fn a_note_after_the_result_goes_to_stderr() {
    use crate::support::fixtures::{component, probe_manifest, with_manifest};
    let (sandbox, mut manifest) = (Sandbox::new(), probe_manifest("probe"));
    manifest["tools"][1]["name"] = "probe_texts".into();
    sandbox.install("probe", &with_manifest(component("probe"), &manifest), "");
    let texts = r#"names=["Note:\ta\n", "Note: one", "more", "Note: two"]"#;
    let run = sandbox.run(&["call", "probe_texts", texts]);
    assert_eq!([&*run.stdout, &*run.stderr], ["Note:\ta\nmore\n", "Note: one\nNote: two\n"]);
}
