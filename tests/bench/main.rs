//! `./dev bench [--record] [TOPIC…]`: mortise and its peers, side by side in one run.

mod calls;
mod code;
mod compilers;
mod guard;
mod history;
mod indexing;
mod kconfig;
mod kernel;
mod languages;
mod load;
mod macros;
mod measure;
mod opengrok;
mod peers;
mod projects;
mod python;
mod questions;
mod references;
mod report;
mod scale;
mod startup;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;
mod tasks;
mod tokens;

use std::process::ExitCode;

use report::Report;

type Topic = (&'static str, fn(&mut Report));

const TOPICS: &[Topic] = &[
    ("startup", startup::run),
    ("calls", calls::run),
    ("code", code::run),
    ("tokens", tokens::run),
    ("indexing", indexing::run),
    ("kernel", kernel::speed),
    ("scale", scale::run),
    ("accuracy", kernel::accuracy),
    ("macros", macros::run),
    ("kconfig", kconfig::linux),
    ("u-boot", kconfig::u_boot),
    ("references", references::references),
    ("impact", references::impact),
    ("tasks", tasks::run),
    ("languages", languages::run),
    ("compilers", compilers::run),
    ("python", python::run),
    ("tuning", questions::tuning),
    ("history", history::beside_peer),
    ("history-scale", history::scale),
    ("opengrok", opengrok::run),
    ("load", load::hundred_clients),
    ("fairness", load::fairness),
];

fn main() -> ExitCode {
    let mut chosen: Vec<_> = std::env::args().skip(1).collect();
    // Only `cargo bench` passes this. `cargo test --all-targets` must measure nothing.
    if !chosen.iter().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let records = chosen.iter().any(|argument| argument == "--record");
    chosen.retain(|argument| argument != "--bench" && argument != "--record");
    let names: Vec<_> = TOPICS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|it| !names.contains(&it.as_str())) {
        eprintln!("there is no topic `{unknown}`; choose from: {}", names.join(", "));
        return ExitCode::FAILURE;
    }

    let mut report = Report::new();
    for (name, run) in TOPICS {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            report.start(name);
            run(&mut report);
        }
    }
    if records {
        report.record();
    }
    if report.finish() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
