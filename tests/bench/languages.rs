//! A first index of one project in each of five languages, against codegraph's.

use std::fs;

use crate::guard::Figure::Megabytes;
use crate::guard::Target::AtMost;
use crate::measure::{medians, timed_with_peak};
use crate::peers::Codegraph;
use crate::projects::{self, Project};
use crate::report::Report;

pub fn run(report: &mut Report) {
    let peer = Codegraph::install();
    for project in &projects::ALL {
        compare(report, project, &peer);
    }
}

fn compare(report: &mut Report, project: &Project, peer: &Codegraph) {
    let sandbox = project.sandbox();
    let mut peaks = [0.0f64; 3];
    let [first_use, ours, theirs] = medians(5, || {
        let index = || {
            _ = fs::remove_dir_all(sandbox.path("work/.crag-mcp"));
            timed_with_peak(&sandbox.command(&["index"]))
        };
        _ = fs::remove_dir_all(sandbox.path("home/cache"));
        let runs = [index(), index(), timed_with_peak(&peer.index(&sandbox))];
        fs::remove_dir_all(Codegraph::database(&sandbox).parent().unwrap()).unwrap();
        peaks = std::array::from_fn(|at| peaks[at].max(runs[at].1));
        runs.map(|(time, _)| time)
    });

    let stats = sandbox.run(&["call", "graph_stats", "--json"]).json();
    assert!(stats["languages"][project.language].as_u64() > Some(0), "{stats}");
    println!(
        "  {}: {} files, {} functions, {} calls",
        project.name, stats["files"], stats["functions"], stats["calls"]
    );
    let [first_use_peak, our_peak, their_peak] = peaks;
    for (who, time, peak) in [
        ("mortise index, compiling its plugins too (once a release)", first_use, first_use_peak),
        ("mortise index", ours, our_peak),
        ("codegraph init", theirs, their_peak),
    ] {
        report.figure(who, format!("{time:.2?}, {peak:.0} MB"));
    }
    report.faster(project.name, [ours, theirs], 5.0);
    report.check(
        &format!("{}: peak memory", project.name),
        Megabytes(our_peak),
        AtMost(their_peak / 2.0),
    );
}
