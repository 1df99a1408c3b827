//! `get_call_path` without A: the entry points that reach a function.

use std::fmt::Write;

use crag_graph_core::graph::{CallGraph, EntryPoint, Follow, LinkKind, Selection};
use crag_graph_core::{Error, ErrorKind, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::{WHOLE, Window};
use super::path::edges;
use super::shapes::{Edge, Function, more};
use crate::context::ToolContext;

/// The default page sizes for a model, a person and a program.
pub const LIMITS: [usize; 3] = [20, 100, WHOLE];

#[derive(Serialize, JsonSchema)]
pub struct Entry {
    #[serde(flatten)]
    function: Function,
    /// `syscall`, `initcall`, `export` or `main`.
    kind: &'static str,
    /// A shortest path from it. It is empty if B is itself the entry point.
    path: Vec<Edge>,
}

/// One page of entry points, and the cursor for the next.
pub fn list(
    context: &ToolContext,
    graph: &CallGraph,
    to: &Selection,
    follow: Follow,
    window: &Window,
) -> Result<(Vec<Entry>, Option<String>)> {
    let (found, hit_limit) = graph.entry_points(to, follow, window.end());
    if hit_limit && window.limit == WHOLE {
        return Err(Error::new(
            ErrorKind::TooLarge,
            "Too many functions reach it to list every entry point. Pass limit to get the nearest.",
        ));
    }
    if hit_limit {
        context.note("The search reached its limit, so more entry points may reach it.".to_owned());
    }
    let entry = |EntryPoint { function, kind, hops }: &EntryPoint| Entry {
        function: Function::new(graph, *function),
        kind: kind.name(),
        path: edges(graph, hops),
    };
    Ok((found[window.of(found.len())].iter().map(entry).collect(), window.next_cursor(found.len())))
}

pub fn view(target: &str, entries: &[Entry], next_cursor: &Option<String>) -> String {
    if entries.is_empty() {
        return format!("No system call, initcall, exported symbol or main reaches {target}.");
    }
    let mut text = format!(
        "Entry points that reach {target}, nearest first. ⇢ is a step through a pointer.\n"
    );
    for Entry { function, kind, path } in entries {
        let step = |edge: &Edge| {
            let guess = if edge.is_pointer_guess { " [guess]" } else { "" };
            format!(
                " {} {}{guess}",
                if edge.kind > LinkKind::Macro { '⇢' } else { '→' },
                edge.label()
            )
        };
        let is_maybe = path.iter().any(|it| {
            it.status.marks_maybe && it.status.state != crag_graph_core::preprocessor::State::Active
        });
        let steps: String = path.iter().map(step).collect();
        _ = writeln!(
            text,
            "{kind}  {}:{}  {}{steps}{}",
            function.file,
            function.line,
            function.label(),
            if is_maybe { "  (maybe)" } else { "" }
        );
    }
    text + &more(next_cursor)
}
