//! The memory bank.

use std::fs;

use rmcp::model::ReadResourceRequestParams;
use serde_json::{Value, json};

use crate::support::{Client, Era, Run, Sandbox, assert_contains, eventually};

const BANK: &str = ".config/opengrok-mcp/memory-bank";
const TASK: &str = "active-task.md";
const LOG: &str = "investigation-log.md";
const UPDATE: &str = "opengrok_update_memory";

async fn serve(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Client {
    let mut command = sandbox.command(&["serve"]);
    command.env("OPENGROK_ENABLE_MEMORY_TOOLS", "True").envs(variables.iter().copied());
    command.env("OPENGROK_MEMORY_BANK_DIR", sandbox.path(BANK));
    Client::connect(command, Era::Modern).await
}

fn append(file: &str, content: &str) -> Value {
    json!({"filename": file, "content": content, "mode": "append"})
}

async fn read(client: &Client, file: &str) -> String {
    client.text("opengrok_read_memory", json!({"filename": file})).await
}

async fn resource(client: &Client, file: &str) -> Value {
    let request = ReadResourceRequestParams::new(format!("opengrok-memory://{file}"));
    json!(client.service.read_resource(request).await.unwrap())["contents"][0]["text"].take()
}

#[tokio::test]
async fn while_it_is_off_nothing_is_listed_or_made() {
    let sandbox = Sandbox::new();
    let client = sandbox.serve(Era::Modern, &[]).await;
    assert!(!client.names().await.contains("memory"));
    assert!(client.service.list_all_resources().await.unwrap().is_empty());
    for code in ["readMemory('active-task.md')", "env.memory.writeMemory('active-task.md', 'a')"] {
        assert_contains(
            client.fail(code).await,
            "memory is off: to use it, set $OPENGROK_ENABLE_MEMORY_TOOLS",
        );
    }
    assert!(!sandbox.path(".config").exists());
}

#[tokio::test]
async fn a_template_counts_as_empty_until_it_is_written() {
    let sandbox = Sandbox::new();
    let client = serve(&sandbox, &[]).await;
    assert_contains(
        client.names().await,
        "opengrok_memory_status opengrok_read_memory opengrok_update_memory",
    );
    client.text(UPDATE, append(TASK, "\ntask: find the leak")).await;
    let log = sandbox.path(&format!("{BANK}/{LOG}"));
    assert!(fs::read_to_string(&log).unwrap().starts_with("<!-- OPENGROK_STUB:"));
    let status = format!("{TASK}: 20 bytes, starting \"task: find the leak\"\n{LOG}: empty");
    assert_eq!(client.text("opengrok_memory_status", json!({})).await, status);
    assert_contains(read(&client, LOG).await, "is empty");
    assert_eq!(resource(&client, LOG).await, "");
    assert_eq!(client.run("return String(readMemory('investigation-log.md'))").await, "null");

    client.text(UPDATE, append(LOG, "It is in the ring")).await;
    let text = fs::read_to_string(&log).unwrap();
    assert!(text.starts_with("## 20") && text.ends_with(": Note\nIt is in the ring"), "{text}");
    assert_contains(client.error(UPDATE, append("../notes.md", "a")).await, "`filename`");
    assert_contains(client.error(UPDATE, append(LOG, "")).await, "`content`");

    // On a busy machine the line is left for the next client.
    let expected = "[Memory] Task: find the leak. Log entries: 1, the last 0 min ago.";
    for tries in 1.. {
        let info = json!(*serve(&sandbox, &[]).await.service.peer_info().unwrap());
        if info.to_string().contains(expected) {
            break;
        }
        assert!(tries < 30, "{info}");
    }
}

#[tokio::test]
async fn the_bank_is_where_the_old_server_kept_it() {
    for (variables, place) in [
        (&[("VSCODE_IPC_HOOK_CLI", "1"), ("OPENGROK_MEMORY_BANK_DIR", "~/mine")][..], "mine"),
        (&[("VSCODE_IPC_HOOK_CLI", "1")], "work/.opengrok/memory-bank"),
    ] {
        let sandbox = Sandbox::new();
        let mut command =
            sandbox.command(&["call", UPDATE, "filename=active-task.md", "content=here"]);
        command.envs(variables.iter().copied());
        Run::of(command.env("OPENGROK_ENABLE_MEMORY_TOOLS", "true")).success();
        assert_eq!(fs::read_to_string(sandbox.path(&format!("{place}/{TASK}"))).unwrap(), "here");
        assert!(!sandbox.path(".config").exists());
    }
}

#[tokio::test]
async fn existing_files_are_read_however_they_were_saved() {
    let sandbox = Sandbox::new();
    let client = serve(&sandbox, &[]).await;
    let utf16: Vec<_> =
        "\u{feff}task: café\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in ["\u{feff}task: café\r\n".as_bytes(), &utf16] {
        sandbox.write(&format!("{BANK}/{TASK}"), saved);
        client.text(UPDATE, append(TASK, "status: done")).await;
        assert_eq!(resource(&client, TASK).await, "task: café\r\nstatus: done");
    }
    let latin_1 = sandbox.write(&format!("{BANK}/{TASK}"), b"task: caf\xe9");
    assert_eq!(resource(&client, TASK).await, "task: caf\u{fffd}");
    assert_contains(client.error(UPDATE, append(TASK, "a")).await, "is not UTF-8");
    assert_eq!(fs::read(latin_1).unwrap(), b"task: caf\xe9");
    let binary = sandbox.write(&format!("{BANK}/{TASK}"), b"\x7fELF\0\0");
    assert_contains(client.error(UPDATE, append(TASK, "a")).await, "is not text");
    assert_eq!(fs::read(binary).unwrap(), b"\x7fELF\0\0");
}

#[tokio::test]
async fn a_model_is_spared_what_it_has_seen_and_what_is_old() {
    let sandbox = Sandbox::new();
    let entries: Vec<_> =
        (0..9).map(|number| format!("## {number}\n{}\n", "x".repeat(1000))).collect();
    sandbox.write(&format!("{BANK}/{LOG}"), entries.concat());
    sandbox.write(&format!("{BANK}/{TASK}"), "task: a");
    let client = serve(&sandbox, &[]).await;
    assert_eq!([read(&client, TASK).await, read(&client, TASK).await], ["task: a", "[unchanged]"]);
    client.text(UPDATE, json!({"filename": TASK, "content": "task: a"})).await;
    assert_eq!(read(&client, TASK).await, "task: a");
    sandbox.write(&format!("{BANK}/{TASK}"), "task: b");
    assert_eq!(read(&client, TASK).await, "task: b");
    assert_eq!(client.run("return readMemory('active-task.md')").await, "task: b");

    let short = format!("[6 older entries are left out]\n{}", entries[6..].concat());
    assert_eq!([read(&client, LOG).await, read(&client, LOG).await], [&*short, &*short]);
    assert_eq!(resource(&client, LOG).await, entries.concat());
    let cached = serve(&sandbox, &[("OPENGROK_ENABLE_FILES_API", "true")]).await;
    assert_eq!([read(&cached, LOG).await, read(&cached, LOG).await], [&*short, "[unchanged]"]);
    assert_contains(
        client.text(UPDATE, append(TASK, &"é".repeat(3000))).await,
        "trimmed to its limit of 4096",
    );
}

#[tokio::test]
async fn appends_from_several_processes_all_land() {
    let sandbox = Sandbox::new();
    let clients =
        [serve(&sandbox, &[]).await, serve(&sandbox, &[]).await, serve(&sandbox, &[]).await];
    let appends = (0..36)
        .map(|number| clients[number % 3].text(UPDATE, append(LOG, &format!("## {number}"))));
    futures_util::future::join_all(appends).await;
    let log = resource(&clients[0], LOG).await;
    let mut numbers: Vec<usize> =
        log.as_str().unwrap().lines().map(|line| line[3..].parse().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(0..36));
    eventually("no draft is left", || fs::read_dir(sandbox.path(BANK)).unwrap().count() == 2).await;
}

#[tokio::test]
async fn a_script_writes_five_times_and_every_fifth_is_reminded() {
    let sandbox = Sandbox::new();
    let client = serve(&sandbox, &[]).await;
    let script = "for (let n = 1; n < 9; n++) writeMemory('active-task.md', `${n}`, 'append')";
    assert_contains(client.fail(script).await, "may write memory 5 times");
    assert_contains(client.fail("readMemory('notes.md')").await, "declare function readMemory(");
    let read_only = json!({"code": "writeMemory('active-task.md', 'a')", "read_only": true});
    assert_contains(client.error("mortise_execute", read_only).await, "this call is read-only");
    let read = "return readMemory('active-task.md')";
    assert_eq!(client.run(read).await, "1\n2\n3\n4\n5");
    assert_contains(client.run(read).await, "5\n\n[Memory] Save what you have found");
    assert_eq!(client.run(read).await, "1\n2\n3\n4\n5");
}

fn call_in(sandbox: &Sandbox, directory: &str, words: &[&str]) -> Run {
    let mut command = sandbox.command(&[&["call"], words].concat());
    Run::of(
        command.current_dir(sandbox.path(directory)).env("OPENGROK_ENABLE_MEMORY_TOOLS", "true"),
    )
}

#[test]
fn each_project_has_its_own_bank_and_a_shared_one_is_left_whole() {
    let sandbox = Sandbox::new();
    for file in ["work/.git/HEAD", "work/sub/a.c", "other/work/a.c"] {
        sandbox.write(file, "");
    }
    let shared = sandbox.write(&format!("{BANK}/{TASK}"), "task: of old");
    call_in(&sandbox, "work", &[UPDATE, "filename=active-task.md", "content=task: ledger"])
        .success();
    let task = |directory| {
        call_in(&sandbox, directory, &["opengrok_read_memory", "filename=active-task.md"]).success()
    };
    assert_contains(task("work/sub"), "ledger");
    assert_contains(task("other/work"), "is empty");
    assert_contains(task("other/work"), "An older bank that all projects shared is in");
    assert_eq!(fs::read_to_string(&shared).unwrap(), "task: of old");
    assert_eq!(fs::read_dir(sandbox.path(BANK)).unwrap().count(), 1);

    let advice = call_in(&sandbox, "other/work", &["opengrok_memory_status"]).success();
    assert_contains(advice, &format!("is in {}. To adopt it", sandbox.path(BANK).display()));
    let status = call_in(&sandbox, "other/work", &["opengrok_memory_status", "--json"]).json();
    sandbox.write(&format!("{}/{TASK}", status["directory"].as_str().unwrap()), "task: of old");
    assert_contains(task("other/work"), "of old");
}

#[tokio::test]
async fn nothing_that_was_written_is_destroyed_unasked() {
    let sandbox = Sandbox::new();
    let client = serve(&sandbox, &[("OPENGROK_PER_TOOL_RATELIMIT", "update_memory:10000")]).await;
    let file = |name: &str| fs::read_to_string(sandbox.path(&format!("{BANK}/{name}"))).unwrap();
    for task in ["task: first", "task: second"] {
        client.text(UPDATE, json!({"filename": TASK, "content": task})).await;
    }
    assert_eq!(file(TASK), "task: second");
    assert_contains(file("active-task.archive.md"), "task: first");

    sandbox.write(&format!("{BANK}/{LOG}"), file(LOG) + "Typed below the stub\n");
    let drafts = [".mortise-0123456789abcdef.tmp", ".mortise-draft.tmp"];
    let drafts = drafts.map(|name| sandbox.write(&format!("{BANK}/{name}"), "left by a kill"));
    let entry = |number: usize| {
        format!("## {number}\n{}\n", "x".repeat(if number == 50 { 40_000 } else { 500 }))
    };
    for number in 0..150 {
        client.text(UPDATE, json!({"filename": LOG, "content": entry(number)})).await;
    }
    let both = file(LOG) + &file("investigation-log.archive.md");
    assert!(file(LOG).len() <= 32_768 && both.contains("Typed below the stub"));
    assert!((0..150).all(|number| both.matches(&entry(number)).count() == 1));
    assert!(drafts.iter().all(|draft| !draft.exists()));

    client.text(UPDATE, json!({"filename": LOG, "content": "## anew", "mode": "overwrite"})).await;
    assert_eq!(file(LOG), "## anew");
}
