//! `get_call_path`: a shortest chain of calls whose conditions can all hold at once.

use std::fmt::Write;

use crag_graph_core::Result;
use crag_graph_core::config::Config;
use crag_graph_core::gaps::{Gap, Unlinked};
use crag_graph_core::graph::{
    CallGraph, Follow, FunctionId, Hop, LinkKind, PathOutcome, Selection, Wanted,
};
use mortise_conditions::Cond;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WorkspaceArgument};
use super::entry_points::{self, Entry};
use super::schemas::UnlinkedJson;
use super::shapes::{Edge, condition_text, counted};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

/// The uses that were not followed are counted in this many of the functions nearest to A.
const MAX_COUNTED: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// The function to start from. Default: every entry point.
    #[serde(rename = "A")]
    from: Option<String>,
    /// The function to reach.
    #[serde(rename = "B")]
    to: String,
    /// Also follow references, and calls through struct members or unknown receivers.
    include_indirect: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Path {
    found: bool,
    path: Vec<Edge>,
    /// What the whole path needs, or null.
    condition: Option<String>,
    /// If none is live: the condition of a path that another config has.
    needs: Option<String>,
    /// That path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inactive_path: Vec<Edge>,
    /// Without A: the entry points that reach B, nearest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    entry_points: Option<Vec<Entry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    /// Uses near A and of B that only `include_indirect` follows.
    #[serde(with = "UnlinkedJson")]
    not_linked: Unlinked,
    #[serde(skip)]
    ends: (String, String),
}

pub fn path(context: &ToolContext, arguments: &Arguments) -> Result<Path> {
    let (graph, root) = (&*context.graph(&arguments.choice)?, context.workspace.root());
    let from = arguments.from.as_ref().map(|it| context.select_start(graph, it)).transpose()?;
    let to = graph.select(&arguments.to, root)?;
    let follow =
        if arguments.include_indirect == Some(true) { Follow::Indirect } else { Follow::Calls };
    let label = |end: &Selection| match end.functions[..] {
        [only] => graph.label_of(only),
        _ => end.name.clone(),
    };
    let mut result = Path {
        ends: (from.as_ref().map(label).unwrap_or_default(), label(&to)),
        ..Path::default()
    };
    let Some(from) = from else {
        let window =
            arguments.page.window(context, graph, (&arguments.to, follow), entry_points::LIMITS)?;
        let (entries, next_cursor) = entry_points::list(context, graph, &to, follow, &window)?;
        result.not_linked = unlinked(graph, &[], &to, follow);
        return Ok(Path {
            found: !entries.is_empty(),
            entry_points: Some(entries),
            next_cursor,
            ..result
        });
    };
    let PathOutcome { hops, hit_limit, has_chain, reached } = graph.find_path(&from, &to, follow);
    // If there is a path, count only the unlinked uses on it, since those could shorten it.
    let on_path = hops.as_ref().map(|hops| hops.iter().map(|(link, _)| link.caller).collect());
    result.not_linked = unlinked(graph, &on_path.unwrap_or(reached), &to, follow);
    if let Some(hops) = hops {
        return Ok(Path {
            found: true,
            path: edges(graph, &hops),
            condition: condition_text(&condition(graph, &hops)),
            ..result
        });
    }
    if hit_limit {
        context.note(
            "The search reached its limit, so a path may still exist. Try get_callers from B."
                .to_owned(),
        );
    }
    if follow == Follow::Indirect
        && !hit_limit
        && !has_chain
        && to.functions.iter().any(|it| !graph.index.head(it.file).has_scope)
    {
        context.note(
            "A pointer that is copied from one struct member to another is not followed."
                .to_owned(),
        );
    }
    if has_chain {
        context
            .note("Calls lead there, but under conditions that contradict each other.".to_owned());
    }
    if follow == Follow::Calls && note_indirect_path(context, graph, &from, &to) {
        return Ok(result);
    }
    let unfiltered =
        (!graph.config().is_blank() && !hit_limit).then(|| context.graph_for(Config::default()));
    let ends = unfiltered.as_deref().and_then(|other| {
        let (from, _) = other.select_start(arguments.from.as_ref()?, root).ok()?;
        Some((other, from, other.select(&arguments.to, root).ok()?))
    });
    if let Some(mut hops) =
        ends.and_then(|(other, from, to)| other.find_nearby_path(&from, &to, follow).hops)
    {
        for (link, target) in &mut hops {
            let places = graph
                .locations(link)
                .into_iter()
                .chain(target.map(|id| (id.file, graph.definition(id).guard)));
            link.residual =
                Cond::all(places.map(|(file, guard)| graph.preprocessor.residual(file, &[guard])));
        }
        (result.needs, result.inactive_path) =
            (condition_text(&condition(graph, &hops)), edges(graph, &hops));
    }
    Ok(result)
}

/// Says whether pointers or unknown receivers lead where calls do not.
fn note_indirect_path(
    context: &ToolContext,
    graph: &CallGraph,
    from: &Selection,
    to: &Selection,
) -> bool {
    let PathOutcome { hops, hit_limit, .. } = graph.find_path(from, to, Follow::Indirect);
    match &hops {
        Some(hops) => {
            let indirect = hops.iter().filter(|(link, _)| link.kind > LinkKind::Macro).count();
            context.note(format!(
                "A path of {} exists through pointers or unknown receivers, with {}. include_indirect shows it.",
                counted(hops.len(), "step"),
                counted(indirect, "indirect step")
            ));
        }
        None if hit_limit => context.note("Only calls were followed. include_indirect also follows callbacks and calls on unknown receivers.".to_owned()),
        None => {}
    }
    hops.is_some()
}

/// Counts and reports the unlinked uses in the first of these functions, and those of the target.
fn unlinked(
    graph: &CallGraph,
    functions: &[FunctionId],
    to: &Selection,
    follow: Follow,
) -> Unlinked {
    if follow == Follow::Indirect {
        return Unlinked::default();
    }
    let mut unlinked = graph.links_to(to, Wanted { enough: 0, ..Wanted::all(follow) }).unlinked;
    functions
        .iter()
        .take(MAX_COUNTED)
        .for_each(|&function| unlinked += graph.unlinked_from(function));
    graph.index.gaps.report(Gap::Unlinked(unlinked));
    unlinked
}

pub fn edges(graph: &CallGraph, hops: &[Hop]) -> Vec<Edge> {
    let edge =
        |((link, target), depth): (&Hop, u32)| Edge::to_one_callee(graph, link, depth, *target);
    hops.iter().zip(1..).map(edge).collect()
}

fn condition(graph: &CallGraph, hops: &[Hop]) -> Cond {
    let last = hops
        .last()
        .and_then(|(_, target)| *target)
        .map(|id| graph.preprocessor.condition(id.file, &[graph.definition(id).guard]));
    Cond::all(hops.iter().map(|(link, _)| graph.link_condition(link)).chain(last))
}

impl mortise_sdk::View for Path {
    fn view(&self) -> String {
        let (from, to) = &self.ends;
        if let Some(entries) = &self.entry_points {
            return entry_points::view(to, entries, &self.next_cursor);
        }
        let (edges, mut text) = match (&self.needs, &self.condition) {
            _ if !self.found && self.inactive_path.is_empty() => {
                return format!("No path from {from} to {to}.");
            }
            (Some(needs), _) => (
                &self.inactive_path,
                format!("No live path from {from} to {to}. This one needs {needs}\n"),
            ),
            _ if !self.found => (
                &self.inactive_path,
                format!("No live path from {from} to {to}. Another config has this one\n"),
            ),
            (_, Some(condition)) => {
                (&self.path, format!("{}, if {condition}\n", counted(self.path.len(), "call")))
            }
            _ => (&self.path, format!("{}\n", counted(self.path.len(), "call"))),
        };
        _ = writeln!(text, "{from}");
        let mut stated = Vec::new();
        for edge in edges {
            let (kind, status) = (edge.kind_label(), edge.status.suffix(&stated));
            _ = writeln!(
                text,
                "→ {}  {}  at {}:{}{kind}{status}",
                edge.label(),
                edge.place(),
                edge.call_file,
                edge.call_line
            );
            stated.extend_from_slice(edge.status.cond.conjuncts());
        }
        text
    }
}
