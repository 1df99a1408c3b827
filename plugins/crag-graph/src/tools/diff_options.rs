//! The first part of `diff_configs`: each option that differs, with the code that it decides.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use crag_graph_core::config::secrets;
use crag_graph_core::graph::CallGraph;
use crag_graph_core::index::{FileId, GuardId};
use crag_graph_core::preprocessor::difference::Comparison;
use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::{Window, listed_at_most};
use super::shapes::counted;

const MAX_NAMED: usize = 3;

#[derive(Serialize, JsonSchema)]
pub struct OptionChange {
    name: String,
    /// Its value under `a`. Null if that config does not decide it.
    a: Option<String>,
    b: Option<String>,
    /// What is live under `b` alone.
    turns_on: Code,
    /// What is live under `a` alone.
    turns_off: Code,
}

/// Code that hangs on several differing options is under each of them.
#[derive(Serialize, JsonSchema)]
struct Code {
    /// Largest first.
    files: Vec<String>,
    /// Those in other files than these, as `file:name`.
    functions: Vec<String>,
    total_files: usize,
    /// All, with those in `files`.
    total_functions: usize,
}

#[derive(Default)]
struct Effect {
    /// Each with its number of functions.
    files: Vec<(FileId, usize)>,
    regions: Vec<(FileId, GuardId)>,
    functions: usize,
}

/// The options on one page, largest first, and how many differ in all.
pub fn page(
    graphs: [&CallGraph; 2],
    comparison: &Comparison,
    window: &Window,
) -> (Vec<OptionChange>, usize) {
    let mut effects: BTreeMap<&Rc<str>, [Effect; 2]> =
        comparison.options.iter().map(|it| (it, Default::default())).collect();
    for (side, changes) in comparison.only.iter().enumerate() {
        for change in changes {
            let count = change.regions.iter().map(|it| it.functions).sum();
            for option in &change.options {
                let effect = &mut effects.entry(option).or_default()[side];
                effect.files.push((change.file, count));
                effect.functions += count;
            }
            for (region, option) in
                change.regions.iter().flat_map(|it| it.options.iter().map(move |name| (it, name)))
            {
                let effect = &mut effects.entry(option).or_default()[side];
                effect.regions.push((change.file, region.guard));
                effect.functions += region.functions;
            }
        }
    }
    let mut ranked = Vec::from_iter(effects);
    ranked.sort_by_key(|(_, [a, b])| {
        std::cmp::Reverse((a.functions + b.functions, a.files.len() + b.files.len()))
    });
    let total = ranked.len();
    let value = |graph: &CallGraph, name: &str| match graph.config().setting(name) {
        _ if graph.config().is_hidden(name) => Some(secrets::HIDDEN.to_owned()),
        Some(setting) => Some(super::explain::written(graph, name, &setting)),
        None => {
            (graph.config().is_closed() && !graph.config().is_unknown(name)).then(|| "n".to_owned())
        }
    };
    let change = |(name, [in_a, in_b]): (&Rc<str>, [Effect; 2])| OptionChange {
        name: name.to_string(),
        a: value(graphs[0], name),
        b: value(graphs[1], name),
        turns_on: Code::of(graphs[1], in_b),
        turns_off: Code::of(graphs[0], in_a),
    };
    (ranked.drain(window.of(total)).map(change).collect(), total)
}

impl Code {
    fn of(graph: &CallGraph, mut effect: Effect) -> Self {
        let most = listed_at_most(MAX_NAMED);
        effect.files.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let names = |&(file, guard): &(FileId, GuardId)| {
            let own = graph
                .functions_in(file)
                .into_iter()
                .filter(move |&it| graph.definition(it).guard == guard);
            own.map(move |it| format!("{}:{}", graph.index.path(file), graph.label_of(it)))
        };
        Self {
            files: effect
                .files
                .iter()
                .take(most)
                .map(|(file, _)| graph.index.path(*file).to_string())
                .collect(),
            functions: effect.regions.iter().flat_map(names).take(most).collect(),
            total_files: effect.files.len(),
            total_functions: effect.functions,
        }
    }

    fn write(&self, verb: &str, text: &mut String) {
        if self.total_files + self.total_functions > 0 {
            let files = (self.total_files > 0).then(|| counted(self.total_files, "file"));
            let totals: Vec<String> =
                files.into_iter().chain([counted(self.total_functions, "function")]).collect();
            let rest = if self.total_files > self.files.len() || self.functions.len() == MAX_NAMED {
                ", …"
            } else {
                ""
            };
            _ = writeln!(
                text,
                "    {verb} {}: {}{rest}",
                totals.join(", "),
                [&self.files[..], &self.functions].concat().join(", ")
            );
        }
    }
}

pub fn write(options: &[OptionChange], total: usize, text: &mut String) {
    if total > 0 {
        _ = writeln!(text, "{} from a to b, largest first:", counted(total, "option change"));
    }
    for OptionChange { name, a, b, turns_on, turns_off } in options {
        let [a, b] = [a, b].map(|it| it.as_deref().unwrap_or("?"));
        _ = writeln!(text, "  {name}: {a} → {b}");
        turns_on.write("turns on", text);
        turns_off.write("turns off", text);
    }
}
