//! How often `query_graph` answers a question in plain words, with no model.

use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::timed;
use crate::projects;
use crate::report::Report;
use crate::support::kernel::unpack;
use crate::support::{RawServer, Sandbox};

const TUNING: &str = include_str!("questions/tuning.tsv");

const KERNEL: &str = "linux";
/// An answer must be among this many results.
const FIRST: usize = 5;

struct Outcome {
    /// Counted from 0.
    rank: Option<usize>,
    time: Duration,
}

/// The questions that a change to the ranking may be tuned on.
pub fn tuning(report: &mut Report) {
    let percent = score(report, TUNING);
    report.figure("in the first five", format!("{percent:.1}%"));
}

fn score(report: &Report, table: &str) -> f64 {
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<&str>> = rows.map(|line| line.split('\t').collect()).collect();
    let mut ranks = Vec::new();
    for questions in rows.chunk_by(|a, b| a[0] == b[0]) {
        let project = questions[0][0];
        let sandbox = workspace(project);
        sandbox.run(&["index"]).success();
        let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
        server.request("tools/call", json!({"name": "graph_stats", "arguments": {}}));
        let outcomes: Vec<Outcome> =
            questions.iter().map(|row| ask(&sandbox, &mut server, row[1], row[2])).collect();

        let found = outcomes.iter().filter(|outcome| outcome.rank.is_some()).count();
        let mut times: Vec<Duration> = outcomes.iter().map(|outcome| outcome.time).collect();
        times.sort();
        let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
        report.figure(
            &format!("{project}: median {median:.1?}, slowest {slowest:.1?}"),
            format!("{found} of {}", outcomes.len()),
        );
        ranks.extend(outcomes.iter().map(|outcome| outcome.rank));
    }
    let first = ranks.iter().filter(|&&rank| rank == Some(0)).count();
    report.figure("first", format!("{first} of {}", ranks.len()));
    100.0 * ranks.iter().flatten().count() as f64 / ranks.len() as f64
}

fn workspace(name: &str) -> Sandbox {
    if name == KERNEL {
        let sandbox = Sandbox::with_empty_cache();
        unpack(&[], &sandbox.path("work"));
        return sandbox;
    }
    projects::ALL.iter().find(|project| project.name == name).expect(name).sandbox()
}

/// The server gives the time. Only a command prints the value, which is easier to score.
fn ask(sandbox: &Sandbox, server: &mut RawServer, question: &str, answers: &str) -> Outcome {
    let call = json!({"name": "query_graph", "arguments": {"query": question}});
    let (time, reply) = timed(|| server.request("tools/call", call));
    assert_ne!(reply["isError"], true, "{reply}");
    let value =
        sandbox.run(&["call", "query_graph", &format!("query={question}"), "--json"]).json();
    let mut results = value["results"].as_array().unwrap().iter().take(FIRST);
    let rank = results.position(|result| answers.split(' ').any(|answer| is_meant(answer, result)));
    if rank.is_none() {
        println!("    missed: {question}");
    }
    Outcome { rank, time }
}

fn is_meant(answer: &str, result: &Value) -> bool {
    let (file, qualified) = answer.split_once(':').unwrap();
    let (owner, name) = qualified.rsplit_once('.').unwrap_or(("", qualified));
    let found_owner = result["owner"].as_str().unwrap_or_default();
    result["file"] == file && result["name"] == name && found_owner.ends_with(owner)
}
