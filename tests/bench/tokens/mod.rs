//! The tokens that an investigation costs as one script, and as direct calls.

mod sessions;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::guard::Figure::{Count, Score};
use crate::guard::Target::{AtLeast, AtMost};
use crate::report::Report;
use crate::support::kernel::unpack;
use crate::support::{RawServer, Sandbox};

/// Runs a script with `tools` in between, and gives each different call that it made.
const RECORDER: &str = "const made = new Set(), real = globalThis.tools;
    const tools = new Proxy({}, {get: (_, name) => it => (made.add(JSON.stringify([name, it])), real[name](it))});
    (() => { SCRIPT })();
    return [...made].map(it => JSON.parse(it));";

/// Few pages, and each under the most that a model is sent.
const PAGE: usize = 500;

pub struct Counter(Child, BufReader<ChildStdout>);

impl Counter {
    pub fn start() -> Self {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(["run", "--quiet", "--package", "count-tokens", "--features", "tiktoken-rs"]);
        cargo.arg("--target-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("count-tokens"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = cargo.spawn().unwrap();
        let counts = BufReader::new(child.stdout.take().unwrap());
        Self(child, counts)
    }

    pub fn count(&mut self, text: &str) -> usize {
        write!(self.0.stdin.as_mut().unwrap(), "{text}\0").unwrap();
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line.trim().parse().unwrap()
    }

    /// Makes a call as a model would. Gives its text, and the tokens of its name, arguments and text.
    pub fn call(
        &mut self,
        server: &mut RawServer,
        tool: &str,
        arguments: &Value,
    ) -> (String, usize) {
        let result = server.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(result["isError"], false, "{tool} {arguments}: {result}");
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        let tokens = self.count(&format!("{tool} {arguments}\n{text}"));
        (text, tokens)
    }

    /// Every page of each call. Gives their texts, their tokens and their number.
    fn direct(&mut self, server: &mut RawServer, calls: &Value) -> (String, usize, usize) {
        let (mut texts, mut tokens, mut count) = (String::new(), 0, 0);
        for call in calls.as_array().unwrap() {
            let (tool, mut arguments) = (call[0].as_str().unwrap(), call[1].clone());
            if ["get_callers", "get_callees", "export_graph"].contains(&tool) {
                arguments["limit"] = PAGE.into();
            }
            loop {
                let (text, cost) = self.call(server, tool, &arguments);
                (texts, tokens, count) = (texts + &text, tokens + cost, count + 1);
                let Some((_, cursor)) = text.rsplit_once("More: cursor=") else { break };
                arguments["cursor"] = cursor.split_whitespace().next().into();
            }
        }
        (texts, tokens, count)
    }
}

/// Each function's name and body.
fn investigations() -> impl Iterator<Item = (&'static str, String)> {
    include_str!("investigations.js").split("\nfunction ").skip(1).map(|function| {
        let (name, rest) = function.split_once("() {\n").unwrap();
        let lines = rest.lines().take_while(|line| *line != "}").map(|line| &line[2..]);
        (name, lines.collect::<Vec<_>>().join("\n"))
    })
}

fn median(mut savings: Vec<f64>) -> f64 {
    savings.sort_by(f64::total_cmp);
    savings[(savings.len() - 1) / 2].midpoint(savings[savings.len() / 2])
}

pub fn run(report: &mut Report) {
    let (sandbox, mut counter) = (Sandbox::new(), Counter::start());
    unpack(&["net"], &sandbox.path("work"));
    sessions::write(&sandbox);
    sandbox.run(&["index"]).success();
    let model = &mut RawServer::start(&mut sandbox.command(&["serve"]));
    let program = &mut RawServer::start(&mut sandbox.command(&["serve", "--structured"]));

    let (_, declarations) = counter.call(model, "mortise_api", &json!({}));
    let mut costs = Vec::new();
    for (name, code) in investigations() {
        let (answer, script) = counter.call(model, "mortise_execute", &json!({"code": code}));
        let recording = json!({"name": "mortise_execute", "arguments": {"code": RECORDER.replace("SCRIPT", &code)}});
        let calls = program.request("tools/call", recording)["structuredContent"]["result"].take();
        let (texts, direct, count) = counter.direct(model, &calls);

        // The direct replies must hold all that the answer names.
        let mut words = answer.split([' ', ',', '\n']).filter(|it| it.parse::<u32>().is_err());
        assert!(!answer.is_empty() && words.all(|word| texts.contains(word)), "{name}: {answer}");
        let used: Vec<_> =
            calls.as_array().unwrap().iter().map(|call| call[0].as_str().unwrap()).collect();
        let (_, narrowed) = counter.call(model, "mortise_api", &json!({"query": Vec::from_iter(std::collections::BTreeSet::from_iter(used)).join(" ")}));
        let saving = 100.0 - 100.0 * script as f64 / direct as f64;
        report.figure(
            &format!("{name}: {direct} tokens in {count} calls, {script} as a script"),
            format!("{saving:.1}%"),
        );
        costs.push((script as f64, direct as f64, narrowed as f64));
    }

    let saving = |extra: &dyn Fn(f64) -> f64| {
        median(
            costs
                .iter()
                .map(|(script, direct, narrowed)| {
                    100.0 - 100.0 * (script + extra(*narrowed)) / direct
                })
                .collect(),
        )
    };
    let (alone, all) = (saving(&|_| 0.0), declarations as f64);
    report.check("median saving", Score(alone / 100.0), AtLeast(0.9));
    report.figure("tokens of all the declarations", declarations);
    for (what, saving) in [
        ("with them read once for the ten", saving(&|_| all / costs.len() as f64)),
        ("with those of its own tools read for each", saving(&|narrowed| narrowed)),
        ("with all of them read for each", saving(&|_| all)),
    ] {
        report.figure(&format!("median saving, {what}"), format!("{saving:.1}%"));
    }
    lists(report, &sandbox, &mut counter);
}

fn lists(report: &mut Report, sandbox: &Sandbox, counter: &mut Counter) {
    // Listing makes no request, so the address need not answer.
    for (with, address) in [("", ""), (", with OpenGrok", "http://opengrok.invalid/source")] {
        for set in ["direct", "auto", "code"] {
            let mut command = sandbox.command(&["serve", "--tools", set]);
            let mut server = RawServer::start(command.env("OPENGROK_BASE_URL", address));
            let tokens = counter.count(&server.request("tools/list", json!({})).to_string());
            let what = format!("tokens of tools/list for `{set}`{with}");
            match set {
                "code" => report.check(&what, Count(tokens), AtMost(600.0)),
                _ => report.figure(&what, tokens),
            }
        }
    }
}
