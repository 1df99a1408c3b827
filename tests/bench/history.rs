//! The history plugin on a generated OpenCode database, beside PyPI's `opencode-history-mcp`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::guard::Figure::{Megabytes, Ratio, Score};
use crate::guard::Target::{AtLeast, AtMost};
use crate::measure::{medians, resident_megabytes, succeed, timed, timed_with_peak};
use crate::peers::python_program;
use crate::report::Report;
use crate::support::{RawServer, Sandbox, tool};

const SESSIONS: usize = 5000;
const COPIES: usize = 10;
/// The commonest word of all, and the commonest that is no stop word.
const COMMON_WORDS: [&str; 2] = ["the", "file"];

fn generated() -> PathBuf {
    let directory = scratch("opencode-5000");
    if !directory.join("facts.json").exists() {
        _ = fs::remove_dir_all(&directory);
        succeed(
            Command::new("python3")
                .arg(tool("make-opencode-db"))
                .arg(&directory)
                .args(["--sessions", &SESSIONS.to_string()]),
        );
    }
    directory
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

struct Ours {
    sandbox: Sandbox,
    data: PathBuf,
}

impl Ours {
    fn new(data: &Path) -> Self {
        let sandbox = Sandbox::with_empty_cache();
        // With no history yet, this only compiles the plugin.
        sandbox.run(&["index", "--only", "history"]).success();
        Self { sandbox, data: data.to_owned() }
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = self.sandbox.command(&[verb, "--only", "history"]);
        command.env("OPENCODE_DATA_DIR", &self.data);
        command
    }

    fn forget(&self) {
        fs::remove_dir_all(self.sandbox.path("home/data/databases")).unwrap();
    }
}

/// Null after an error.
fn call(server: &mut RawServer, tool: &str, arguments: &Value) -> Value {
    server.request("tools/call", json!({"name": tool, "arguments": arguments}))["structuredContent"]
        .take()
}

/// The arguments for mortise, and for the peer. mortise is asked to search all projects' tool output.
fn for_both(tool: &str, arguments: &Value) -> [Value; 2] {
    let mut ours = arguments.clone();
    if tool == "search_history" && ours["directory"].is_null() {
        ours["directory"] = "/".into();
    }
    [ours, arguments.clone()]
}

/// `side` is 0 for mortise, and 1 for the peer.
fn is_first(server: &mut RawServer, side: usize, fact: &Value) -> bool {
    let tool = fact["tool"].as_str().unwrap();
    let answer = call(server, tool, &for_both(tool, &fact["arguments"])[side]);
    answer["results"][0]["root_session_id"] == fact["root_session_id"]
}

pub fn beside_peer(report: &mut Report) {
    let data = generated();
    let facts: Value = serde_json::from_slice(&fs::read(data.join("facts.json")).unwrap()).unwrap();
    let (facts, ours) = (facts["facts"].as_array().unwrap(), Ours::new(&data));
    let program = python_program("opencode-history-mcp", "0.1.0");
    let peer = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.args(arguments).current_dir(&data).env_clear().stderr(Stdio::null());
        command
            .env("HOME", ours.sandbox.path(""))
            .env("OPENCODE_DATA_DIR", &data)
            .env("FASTMCP_CHECK_FOR_UPDATES", "off");
        command
    };

    let (mut our_peak, mut their_peak) = (0.0_f64, 0.0_f64);
    let [said, everything, theirs] = medians(3, || {
        ours.forget();
        // The first fact is in a prompt of the oldest session, which is read last.
        let (said, server) = timed(|| {
            let mut server = RawServer::start(&mut ours.command("serve"));
            while !is_first(&mut server, 0, &facts[0]) {}
            server
        });
        drop(server);
        ours.forget();
        let [(everything, peak), (theirs, peak_of_peer)] =
            [ours.command("index"), peer(&["--build-index"])].map(|it| timed_with_peak(&it));
        (our_peak, their_peak) = (our_peak.max(peak), their_peak.max(peak_of_peer));
        [said, everything, theirs]
    });
    report.time("the peer's build", theirs);
    for (what, time, most) in
        [("prompts and replies searchable", said, 0.5), ("everything searchable", everything, 1.5)]
    {
        let ratio = time.div_duration_f64(theirs);
        report.time(what, time);
        report.check(&format!("{what}: times that"), Ratio(ratio), AtMost(most));
    }
    report.figure("the peer's peak memory", format!("{their_peak:.0} MB"));
    report.check("peak memory", Megabytes(our_peak), AtMost(200.0));
    let files = fs::read_dir(ours.sandbox.path("home/data/databases")).unwrap();
    report.figure(
        "size of the index",
        format!(
            "{} MB",
            files.map(|it| it.unwrap().metadata().unwrap().len()).sum::<u64>() / 1_000_000
        ),
    );

    let mut servers = [ours.command("serve"), peer(&[])].map(|mut it| RawServer::start(&mut it));
    let [found, found_by_peer] = [0, 1].map(|side| {
        100.0 * facts.iter().filter(|fact| is_first(&mut servers[side], side, fact)).count() as f64
            / facts.len() as f64
    });
    report.figure("planted facts that the peer ranks first", format!("{found_by_peer:.1}%"));
    report.check("planted facts ranked first", Score(found / 100.0), AtLeast(0.98));
    for (what, tool, calls) in workload(facts) {
        // A call that the peer refuses says nothing of its speed.
        let is_answer = |answer: Value| answer.is_object() && answer["error"].is_null();
        let calls: Vec<&Value> =
            calls.iter().filter(|it| is_answer(call(&mut servers[1], tool, it))).collect();
        let mut turns = calls.iter().cycle();
        let [our_time, their_time] = medians(calls.len().max(21), || {
            let arguments = for_both(tool, turns.next().expect("the peer answers some"));
            [0, 1].map(|side| timed(|| call(&mut servers[side], tool, &arguments[side])).0)
        });
        let least = if tool == "search_history" { 5.0 } else { 3.0 };
        report.figure(
            &format!("{what}: ours, the peer's"),
            format!("{our_time:.2?}, {their_time:.1?}"),
        );
        report.faster(&what, [our_time, their_time], least);
    }
    report.figure(
        "memory of the server after all that",
        format!("{:.0} MB", resident_megabytes(servers[0].child.id())),
    );
}

/// Each line of the report, with its tool and the arguments of its calls.
fn workload(facts: &[Value]) -> Vec<(String, &'static str, Vec<Value>)> {
    let asked = |tool: &str| {
        facts
            .iter()
            .filter(|fact| fact["tool"] == tool)
            .take(60)
            .map(|fact| fact["arguments"].clone())
            .collect()
    };
    let sessions =
        || facts.iter().take(60).map(|fact| json!({"session_id": fact["session_id"]})).collect();
    let scopes = || {
        vec![
            json!({}),
            json!({"directory": "/home/dev/shop"}),
            json!({"directory": "/home/dev/docs"}),
        ]
    };
    let mut lines: Vec<_> = ["search_history", "find_related_work", "find_sessions_by_file"]
        .map(|tool| (tool, asked(tool)))
        .into();
    lines.extend([
        ("get_session_detail", sessions()),
        ("get_session_messages", sessions()),
        ("list_sessions", scopes()),
        ("get_stats", scopes()),
    ]);
    let mut lines: Vec<_> =
        lines.into_iter().map(|(tool, calls)| (tool.to_owned(), tool, calls)).collect();
    for (tool, key) in [
        ("search_history", "query"),
        ("find_related_work", "query"),
        ("find_sessions_by_file", "file_path"),
    ] {
        lines.extend(
            COMMON_WORDS.map(|word| (format!("{tool} {word}"), tool, vec![json!({key: word})])),
        );
    }
    lines
}

pub fn scale(report: &mut Report) {
    let small = generated();
    let large = tempfile::tempdir_in(scratch("")).unwrap();
    multiply(&small, large.path());
    let [(small_time, _), (large_time, peak)] =
        [&small, large.path()].map(|data| timed_with_peak(&Ours::new(data).command("index")));
    report.time(&format!("index {SESSIONS} sessions"), small_time);
    let ratio = large_time.div_duration_f64(small_time);
    report.time(&format!("index {COPIES} times as many"), large_time);
    report.check("times as long", Ratio(ratio), AtMost(COPIES as f64));
    report.check("peak memory", Megabytes(peak), AtMost(300.0));
}

/// Copies each session under new ids. The generator draws on one vocabulary at any size, and is slow.
fn multiply(from: &Path, to: &Path) {
    fs::copy(from.join("opencode.db"), to.join("opencode.db")).unwrap();
    let database = rusqlite::Connection::open(to.join("opencode.db")).unwrap();
    database
        .execute_batch(
            "PRAGMA journal_mode = OFF; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -1000000",
        )
        .unwrap();
    database.execute("ATTACH ? AS original", [from.join("opencode.db").to_str()]).unwrap();
    for table in ["session", "message", "part"] {
        let columns: Vec<String> = database
            .prepare(&format!("SELECT * FROM {table}"))
            .unwrap()
            .column_names()
            .map(str::to_owned)
            .collect();
        let copied = |name: &String| match &**name {
            "id" | "parent_id" | "session_id" | "message_id" => format!("?1 || {name}"),
            _ => name.clone(),
        };
        let insert = format!(
            "INSERT INTO {table} SELECT {} FROM original.{table}",
            columns.iter().map(copied).collect::<Vec<_>>().join(", ")
        );
        (1..COPIES).for_each(|copy| _ = database.execute(&insert, [copy as i64]).unwrap());
    }
    database.execute_batch("PRAGMA main.journal_mode = WAL").unwrap();
}
