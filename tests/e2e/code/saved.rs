//! Saved scripts, and `mortise run`.

use std::fs::{self, File};

use serde_json::json;

use super::{EXECUTE, workspace};
use crate::support::{Era, Run, Sandbox, assert_contains};

const COUNT: &str = "/**
 * Counts a function's callers.
 * @param {string} func Its name
 * @param {integer} [times=2]
 * @tools get_call*
 * @readonly
 */
const total: number = tools.get_callers({func: args.func}).total;
return {count: total * args.times};
";

pub fn add_examples(sandbox: &Sandbox) {
    for entry in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/scripts")).unwrap().flatten()
    {
        sandbox.write(
            &format!("home/scripts/{}", entry.file_name().display()),
            fs::read(entry.path()).unwrap(),
        );
    }
}

#[tokio::test]
async fn a_saved_script_is_a_tool_for_clients_people_and_scripts() {
    let sandbox = workspace();
    sandbox
        .write("home/scripts/count-callers.ts", format!("\u{feff}{}", COUNT.replace('\n', "\r\n")));
    sandbox.write("work/scripts/of_the_project.ts", COUNT);
    // Compiling the TypeScript grammar may take longer than a query waits.
    sandbox.run(&["index"]).success();
    let client = sandbox.serve(Era::Modern, &[]).await;
    let listed = json!(client.service.list_all_tools().await.unwrap().pop());
    assert_eq!(
        (&listed["name"], &listed["annotations"]["readOnlyHint"]),
        (&json!("count_callers"), &json!(true))
    );
    assert_eq!(
        listed["inputSchema"]["properties"]["func"],
        json!({"type": "string", "description": "Its name"})
    );

    assert_eq!(client.text("count_callers", json!({"func": "leaf"})).await, "{\n  \"count\": 4\n}");
    assert_contains(
        client.error("count_callers", json!({"fun": "leaf"})).await,
        "did you mean `func`?",
    );
    assert_contains(
        client.error("count_callers", json!({"func": "none"})).await,
        "Error: line 8: ",
    );
    let nested = json!({"code": "return tools.count_callers({func: 'leaf', times: 3}).count", "read_only": true});
    assert_eq!(client.text(EXECUTE, nested).await, "6");
    assert_eq!(
        sandbox.run(&["call", "count_callers", "func=leaf", "--json"]).json(),
        json!({"count": 4})
    );
    assert_contains(sandbox.run(&["tools"]).success(), "saved scripts\n  count_callers");
}

#[test]
fn a_saved_script_is_held_to_its_header() {
    let sandbox = workspace();
    for (header, code, expected) in [
        ("@tools get_callers", "tools.get_stats()", "it may not call get_stats: add it to @tools"),
        ("@tools * @readonly", "tools.configure({workspace_path: '.'})", "this call is read-only"),
        ("@tools it", "tools.it()", "circle: the script it -> the script it"),
    ] {
        sandbox.write("home/scripts/it.js", format!("/** Tries. {header} */\n{code}"));
        assert_contains(sandbox.run(&["call", "it"]).failure(), expected);
    }
}

#[test]
fn a_script_that_is_listed_is_not_refused_when_called() {
    let sandbox = Sandbox::new();
    let save = |description: &str| {
        sandbox.write("home/scripts/it.js", format!("/** {description} @tools */ return 7"));
        sandbox.run(&["call", "it"])
    };
    assert_eq!(save("For a 👩\u{200d}💻").success(), "7\n");
    for description in ["a\u{200d}b", "a\u{200c}b", "a\u{61c}b", &"a".repeat(65_536)] {
        assert_contains(save(description).failure(), "it.js is left out");
    }
}

#[test]
fn a_broken_script_is_named_and_the_others_are_listed() {
    let sandbox = Sandbox::new();
    let utf16: Vec<_> = COUNT.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let broken = [
        ("bare.js", b"return 1".to_vec(), "it must start with a /** comment"),
        ("get_callers.js", COUNT.into(), "there is already a tool named get_callers"),
        (
            "hidden.js",
            COUNT.replace("Counts", "\u{202e}").into(),
            "\"\\u{202e} a function's callers.\" holds",
        ),
        ("my script.js", COUNT.into(), "its name must be"),
        ("typo.ts", COUNT.replace("{integer}", "{int}").into(), "line 4: there is no type `int`"),
        ("latin.js", b"/** caf\xe9 */".to_vec(), "it is not UTF-8"),
        ("wide.js", utf16, "it is not UTF-8"),
    ];
    for (name, content, _) in &broken {
        sandbox.write(&format!("home/scripts/{name}"), content);
    }
    sandbox.write("home/scripts/good.js", COUNT);
    sandbox.write("home/scripts/README.md", "Notes");
    let Run { stdout, stderr, .. } = sandbox.run(&["tools"]);
    assert_contains(stdout, "saved scripts\n  good");
    assert_eq!(stderr.lines().count(), broken.len());
    for (name, _, reason) in broken {
        assert_contains(&*stderr, &format!("{name} is left out: {reason}"));
    }
}

#[test]
fn run_takes_a_file_stdin_or_code_and_prints_all() {
    let sandbox = workspace();
    let file = sandbox.write("work/count.ts", COUNT);
    assert_eq!(
        sandbox.run(&["run", "count.ts", "func=leaf", "times=5", "--json"]).json(),
        json!({"count": 10})
    );
    let mut piped = sandbox.command(&["run", "-", "func=leaf"]);
    assert_eq!(Run::of(piped.stdin(File::open(file).unwrap())).success(), "{\n  \"count\": 4\n}\n");
    assert_eq!(
        sandbox.run(&["run", "-e", "console.log(args.a); return args.b", "a=1", "b=2"]).success(),
        "1\n2\n"
    );
    assert_eq!(sandbox.run(&["run", "-e", "return 'x'.repeat(1e5)"]).success().len(), 100_001);
    assert_eq!(sandbox.run(&["run", "--json", "-e", "return [1]"]).json(), json!({"result": [1]}));

    for (arguments, expected) in [
        (&["run", "-e", "\nthrow Error('red')"][..], "error: line 2: red"),
        (&["run", "count.ts"], "\"func\" is a required property"),
        (&["run", "-"], "the script is empty"),
        (&["run", "missing.js"], "cannot run missing.js"),
        (
            &["run", "--read-only", "-e", "tools.configure({workspace_path: '.'})"],
            "this call is read-only",
        ),
        (&["run", "--only", "history", "-e", "1"], "no plugin in use runs scripts"),
    ] {
        assert_contains(sandbox.run(arguments).failure(), expected);
    }
}

#[test]
fn the_examples_answer_from_the_graph_and_from_history() {
    let sandbox = workspace();
    add_examples(&sandbox);
    let edit = json!({"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": sandbox.path("work/leaf.c")}});
    let lines = [("user", json!("Make leaf return one")), ("assistant", json!([edit]))].map(|(role, content)| {
        json!({"type": role, "uuid": role, "timestamp": "2026-03-01T10:00:00Z", "cwd": sandbox.path("work"), "message": {"content": content}}).to_string() + "\n"
    });
    sandbox.write(".claude/projects/work/one.jsonl", lines.concat());
    let brief = sandbox.run(&["call", "before_you_touch", "func=leaf", "--json"]).json();
    assert_eq!(brief["defined"], "leaf.c:1");
    assert_eq!(brief["callers"], json!(["helper main.c:1", "main main.c:2"]));
    assert_contains(brief["sessions"][0].clone(), "Make leaf return one");
    assert_eq!(brief.get("commits"), None);

    let hot = sandbox.run(&["call", "most_called", "top=1", "--json"]).json();
    assert_eq!(hot, json!({"result": ["leaf (leaf.c): 2 callers"]}));
}
