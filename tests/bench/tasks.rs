//! Everyday questions, answered with one call of mortise, and with ripgrep and file reads.

use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use crate::guard::Figure::Count;
use crate::guard::Target::AtLeast;
use crate::measure::succeed;
use crate::projects::ALL;
use crate::report::Report;
use crate::support::{RawServer, Sandbox};
use crate::tokens::Counter;

/// The lines around each hit that a read may take.
const CONTEXTS: [usize; 8] = [10, 20, 40, 80, 160, 320, 640, 1280];

#[derive(Deserialize)]
struct Tasks {
    task: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    project: String,
    question: String,
    tool: String,
    arguments: Value,
    searches: Vec<String>,
    within: Option<String>,
    answer: Vec<String>,
    #[serde(default)]
    wrong: Vec<String>,
}

fn has_word(text: &str, word: &str) -> bool {
    let is_part = |it: char| it.is_alphanumeric() || it == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part)
    })
}

impl Task {
    fn is_answered_by(&self, text: &str) -> bool {
        self.answer.iter().all(|it| has_word(text, it))
    }

    fn search(&self, sandbox: &Sandbox, flags: &[String]) -> String {
        let one = |pattern: &String| {
            let mut ripgrep = Command::new("rg");
            ripgrep.args(["--heading", "-n"]).args(flags).arg(pattern);
            ripgrep.arg(self.within.as_deref().unwrap_or(".")).current_dir(sandbox.path("work"));
            format!("rg -n {} {pattern}\n{}", flags.join(" "), succeed(&mut ripgrep))
        };
        self.searches.iter().map(one).collect()
    }

    /// The calls and tokens of the searches, and then of the smallest read that has the answer.
    fn with_ripgrep(&self, sandbox: &Sandbox, counter: &mut Counter) -> (usize, usize) {
        let hits = self.search(sandbox, &[]);
        if self.is_answered_by(&hits) {
            return (self.searches.len(), counter.count(&hits));
        }
        let flags = CONTEXTS.iter().flat_map(|it| [format!("-B{it}"), format!("-A{it}")]);
        let mut reads = flags.map(|it| self.search(sandbox, &[it]));
        let read = reads.find(|it| self.is_answered_by(it)).expect(&self.question);
        (2 * self.searches.len(), counter.count(&(hits + &read)))
    }
}

pub fn run(report: &mut Report) {
    let tasks = toml::from_str::<Tasks>(include_str!("tasks.toml")).unwrap().task;
    let (mut counter, mut right, mut cheaper, mut totals) = (Counter::start(), 0, 0, [0; 3]);
    for project in ALL {
        let sandbox = project.sandbox();
        sandbox.run(&["index"]).success();
        let mut server = RawServer::start(&mut sandbox.command(&["serve"]));
        for task in tasks.iter().filter(|it| it.project == project.name) {
            let (text, ours) = counter.call(&mut server, &task.tool, &task.arguments);
            let (calls, theirs) = task.with_ripgrep(&sandbox, &mut counter);
            let is_right =
                task.is_answered_by(&text) && !task.wrong.iter().any(|it| has_word(&text, it));
            report.figure(&task.question, format!("{ours}; {theirs}"));
            if !is_right {
                println!("{text}");
            }
            right += usize::from(is_right);
            cheaper += usize::from(ours < theirs);
            totals = [totals[0] + ours, totals[1] + theirs, totals[2] + calls];
        }
    }
    report.figure("tokens: ours; ripgrep's", format!("{}; {}", totals[0], totals[1]));
    report.figure("calls: ours; ripgrep's", format!("{}; {}", tasks.len(), totals[2]));
    report.check("right", Count(right), AtLeast(tasks.len() as f64));
    report.check("fewer tokens", Count(cheaper), AtLeast(24.0));
}
