//! Resolved Python calls, ours and codegraph's, against those made while docutils' tests run.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::guard::Figure::{Count, Score};
use crate::guard::Target::{AtLeast, AtMost};
use crate::measure::succeed;
use crate::peers::Codegraph;
use crate::projects::DOCUTILS;
use crate::report::Report;

pub fn run(report: &mut Report) {
    let sandbox = DOCUTILS.sandbox();
    // The tests write files, so they run in a copy.
    let (copy, trace) = (sandbox.path("traced"), sandbox.path("trace.json"));
    DOCUTILS.copy_to(&copy);
    succeed(script("record.py").args([".", "test"]).arg(&trace).current_dir(copy));
    let recorded: Value = serde_json::from_slice(&fs::read(&trace).unwrap()).unwrap();
    report
        .figure("tests run, and failed", format!("{}, {}", recorded["tests"], recorded["failed"]));

    let export = sandbox.run(&["call", "export_graph", "format=json"]).success();
    succeed(&mut Codegraph::install().index(&sandbox));
    let graphs = [sandbox.write("export.json", export), Codegraph::database(&sandbox)];
    let [ours, theirs] = graphs.map(|graph| {
        let scores = succeed(script("score.py").arg(sandbox.path("work")).arg(&trace).arg(graph));
        serde_json::from_str::<Value>(&scores).unwrap()
    });

    report.figure("edges traced", &ours["traced"]);
    report.figure("of those, written as a call of that name", &ours["written"]);
    let scores_of_ours = &ours;
    let both = |key: &str| [&ours, &theirs].map(|scores| scores[key].as_f64().unwrap());
    let [ours, theirs] = both("edges");
    report.check("edges", Count(ours as usize), AtMost(theirs));
    let [ours, theirs] = both("recall");
    report.check("recall", Score(ours), AtLeast(theirs));
    for (key, what, least) in [
        ("written_recall", "recall of written calls", 0.96),
        ("confirmed", "edges from code that ran, which were traced", 0.895),
    ] {
        report.score(what, &scores_of_ours[key], least);
        report.figure("the same of codegraph", format!("{:.3}", both(key)[1]));
    }
}

fn script(name: &str) -> Command {
    let mut python = Command::new("python3");
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bench/python").join(name));
    python
}
