//! An index that takes several steps: partial answers, a kill, and two processes.

use serde_json::{Value, json};

use crate::support::{RawServer, Sandbox, assert_contains};

const FILES: u64 = 120;

/// Each file calls `target` once, and holds enough macros that a step takes about 40 of them.
fn large_project() -> Sandbox {
    let sandbox = Sandbox::new();
    let macros: String =
        (0..2500).map(|n| format!("#define M{n}_{} (a)\n", "1".repeat(190))).collect();
    for file in 0..FILES {
        sandbox.write(
            &format!("work/f{file}.c"),
            format!("{macros}void f{file}(void) {{ target(); }}\n"),
        );
    }
    sandbox
}

fn ask(server: &mut RawServer) {
    let call = json!({"name": "get_callers", "arguments": {"func": "target"}, "_meta": {"progressToken": 1}});
    server.send("tools/call", call);
}

/// The total of callers, and how many files this server said that it had to read.
fn outcome(server: &mut RawServer) -> (Value, u64) {
    let mut files = 0;
    loop {
        let line = server.receive();
        if line.get("id").is_some() {
            return (line["result"]["structuredContent"]["total"].clone(), files);
        }
        files = files.max(line["params"]["total"].as_f64().unwrap_or_default() as u64);
    }
}

fn patient_server(sandbox: &Sandbox) -> RawServer {
    let config = sandbox.write("home/patient.toml", "[jobs]\npatience_seconds = 250");
    RawServer::start(sandbox.command(&["serve", "--structured", "--config"]).arg(config))
}

#[test]
fn a_server_answers_from_what_is_there_and_a_killed_index_resumes() {
    let sandbox = large_project();
    sandbox.configure("[jobs]\npatience_seconds = 0");
    let mut server = RawServer::start(&mut sandbox.command(&["serve", "--structured"]));
    let partial = loop {
        let stats = server.request("tools/call", json!({"name": "graph_stats", "arguments": {}}))["structuredContent"].take();
        if stats["files"] != 0 {
            break stats;
        }
    };
    drop(server);
    let done = partial["files"].as_u64().unwrap();
    assert_eq!(
        (&partial["partial"], &partial["indexing"]),
        (&json!(true), &json!({"done": done, "total": FILES}))
    );
    assert_contains(partial["notes"][0].clone(), &format!("{done} of {FILES} files"));

    let mut server = patient_server(&sandbox);
    ask(&mut server);
    let (total, read) = outcome(&mut server);
    assert_eq!(total, FILES);
    assert!(read <= FILES - done, "{done} files were in, and {read} were read");
}

#[cfg(target_os = "linux")]
fn bytes_read(server: &RawServer) -> u64 {
    let counters = std::fs::read_to_string(format!("/proc/{}/io", server.child.id())).unwrap();
    counters.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn two_processes_both_answer_and_one_does_the_work() {
    let sandbox = large_project();
    let mut servers = [patient_server(&sandbox), patient_server(&sandbox)];
    servers.iter_mut().for_each(ask);
    assert_eq!(servers.each_mut().map(|server| outcome(server).0), [FILES, FILES]);
    let sources = FILES * sandbox.path("work/f0.c").metadata().unwrap().len();
    let read = servers.each_ref().map(bytes_read);
    // Both read each file to expand its macros and to show the call's line, and only one indexes it.
    assert!(read[0].min(read[1]) < sources * 11 / 4, "of {sources} bytes, they read {read:?}");

    sandbox.write("work/f0.c", "");
    servers.iter_mut().for_each(ask);
    assert_eq!(servers.each_mut().map(|server| outcome(server).0), [FILES - 1, FILES - 1]);
}
