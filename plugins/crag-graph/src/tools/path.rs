//! `get_call_path`: a shortest chain of calls whose conditions can all hold at once.

use std::collections::VecDeque;
use std::fmt::Write;
use std::rc::Rc;

use crag_graph_core::Result;
use crag_graph_core::config::Config;
use crag_graph_core::gaps::{Gap, Unlinked};
use crag_graph_core::graph::{CallGraph, Follow, FunctionId, Link, Selection};
use crag_graph_core::index::postings::{Mentioned, Used};
use crag_graph_core::index::{DefinitionKind, UsageKind};
use mortise_conditions::{Cond, is_satisfiable};
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::WorkspaceArgument;
use super::schemas::UnlinkedJson;
use super::shapes::{Edge, condition_text, counted};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

/// The search stops, and adds a note, after expanding this many functions.
const MAX_EXPANDED: usize = 30_000;
/// A function is reached under at most this many different conditions.
const MAX_CONDITIONS: usize = 6;
/// The uses that were not followed are counted in this many of the functions nearest to A.
const MAX_COUNTED: usize = 200;
/// The backward search from B is abandoned after this many calls.
const MAX_BACKWARD_CALLS: usize = 5_000;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// The function to start from.
    #[serde(rename = "A")]
    from: String,
    /// The function to reach.
    #[serde(rename = "B")]
    to: String,
    /// Also follow references, and calls through struct members or unknown receivers.
    include_indirect: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Serialize, JsonSchema)]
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
    /// Uses near A and of B that only `include_indirect` follows.
    #[serde(with = "UnlinkedJson")]
    not_linked: Unlinked,
    #[serde(skip)]
    ends: (String, String),
}

/// A link, and the definition that it was followed to.
type Hop = (Link, Option<FunctionId>);

pub fn path(context: &ToolContext, arguments: &Arguments) -> Result<Path> {
    let graph = context.graph(&arguments.choice)?;
    let root = context.workspace.root();
    let (from, to) = (graph.select(&arguments.from, root)?, graph.select(&arguments.to, root)?);
    let indirect = arguments.include_indirect == Some(true);
    let follow = if indirect { Follow::Indirect } else { Follow::Macros };
    let is_c = from.functions.iter().all(|id| !graph.index.head(id.file).has_scope);
    let leading = (is_c && !indirect).then(|| names_leading_to(&graph, &to.name)).flatten();
    let search = |graph: &CallGraph| {
        let mut search = PathSearch {
            graph,
            to: &to,
            follow,
            leading: leading.as_ref(),
            nodes: Vec::new(),
            hit_limit: false,
            has_chain: false,
        };
        let hops = search.run(&from);
        if hops.is_none() && search.hit_limit {
            context.note(
                "The search reached its limit, so a path may still exist. Try get_callers from B."
                    .to_owned(),
            );
        }
        if hops.is_none() && search.has_chain {
            context.note(
                "Calls lead there, but under conditions that contradict each other.".to_owned(),
            );
        }
        (hops, search.nodes.iter().map(|node| node.function).collect::<Vec<_>>())
    };
    let label = |end: &Selection| match end.functions[..] {
        [only] => graph.label_of(only),
        _ => end.name.clone(),
    };
    let mut result = Path {
        found: false,
        path: Vec::new(),
        condition: None,
        needs: None,
        inactive_path: Vec::new(),
        not_linked: Unlinked::default(),
        ends: (label(&from), label(&to)),
    };
    let (hops, searched) = search(&graph);
    if !indirect {
        // If there is a path, count only the unlinked uses on it, since those could shorten it.
        let on_path = hops.as_ref().map(|hops| hops.iter().map(|(link, _)| link.caller).collect());
        result.not_linked = unlinked(&graph, &on_path.unwrap_or(searched), &to);
        graph.index.gaps.report(Gap::Unlinked(result.not_linked));
    }
    if let Some(hops) = hops {
        (result.found, result.path, result.condition) =
            (true, edges(&graph, &hops), condition_text(&condition(&graph, &hops)));
    } else if !graph.config().is_blank()
        && let Some(mut hops) = search(&context.graph_for(Config::default())).0
    {
        for (link, target) in &mut hops {
            let places =
                link.locations().chain(target.map(|id| (id.file, graph.definition(id).guard)));
            link.residual =
                Cond::all(places.map(|(file, guard)| graph.preprocessor.residual(file, &[guard])));
        }
        (result.needs, result.inactive_path) =
            (condition_text(&condition(&graph, &hops)), edges(&graph, &hops));
    } else if !indirect {
        context.note(
            "Only calls were followed. include_indirect also follows callbacks and calls on unknown receivers.".to_owned(),
        );
    }
    Ok(result)
}

/// Counts the unlinked uses in the first of these functions, and the unlinked uses of the target.
fn unlinked(graph: &CallGraph, functions: &[FunctionId], to: &Selection) -> Unlinked {
    let mut unlinked = Unlinked::default();
    graph.links_to(to, Follow::Macros, &mut unlinked);
    for &function in functions.iter().take(MAX_COUNTED) {
        unlinked += graph.unlinked_from(function);
    }
    unlinked
}

fn edges(graph: &CallGraph, hops: &[Hop]) -> Vec<Edge> {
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

/// Finds every name from which C calls may lead to `name`, or `None` if there are too many. Most
/// functions have few such ancestors, which lets the forward search skip everything else.
fn names_leading_to(graph: &CallGraph, name: &str) -> Option<FxHashSet<Rc<str>>> {
    let (mut names, mut queue) =
        (FxHashSet::from_iter([Rc::from(name)]), vec![Rc::<str>::from(name)]);
    let mut budget = MAX_BACKWARD_CALLS;
    while let Some(name) = queue.pop() {
        if graph.index.postings::<Mentioned>(&name).iter().any(|(_, it)| it.links_with_c) {
            return None;
        }
        let usages = graph.index.postings::<Used>(&name);
        budget = budget.checked_sub(usages.len())?;
        for (file, used) in usages.iter() {
            let leads_on = match used.within_kind {
                DefinitionKind::Function => matches!(used.kind, UsageKind::Call | UsageKind::Macro),
                DefinitionKind::Macro => used.kind != UsageKind::MemberCall,
                DefinitionKind::Data => false,
            };
            if leads_on {
                let caller: Rc<str> =
                    graph.name_of(FunctionId { file: *file, index: used.within }).into();
                if names.insert(caller.clone()) {
                    queue.push(caller);
                }
            }
        }
    }
    Some(names)
}

struct PathNode {
    function: FunctionId,
    /// The residual condition of the path to this node.
    needs: Cond,
    arrival: Option<(usize, Link)>,
}

struct PathSearch<'a> {
    graph: &'a CallGraph,
    to: &'a Selection,
    follow: Follow,
    leading: Option<&'a FxHashSet<Rc<str>>>,
    nodes: Vec<PathNode>,
    hit_limit: bool,
    /// Whether there is a chain of calls, if conditions are ignored.
    has_chain: bool,
}

impl PathSearch<'_> {
    /// Finds a path. The first pass ignores conditions, since the shortest path is nearly always
    /// feasible.
    fn run(&mut self, from: &Selection) -> Option<Vec<Hop>> {
        let hops = self.breadth_first(from, false)?;
        self.has_chain = true;
        let needs = hops.iter().map(|(link, target)| self.needs_of(link, *target));
        if is_satisfiable(&Cond::all(needs)) { Some(hops) } else { self.breadth_first(from, true) }
    }

    fn needs_of(&self, link: &Link, target: Option<FunctionId>) -> Cond {
        let arrives = target.map(|id| {
            self.graph.preprocessor.still_open(id.file, &[self.graph.definition(id).guard])
        });
        Cond::all(
            link.locations()
                .map(|(file, guard)| self.graph.preprocessor.still_open(file, &[guard]))
                .chain(arrives),
        )
    }

    fn breadth_first(&mut self, from: &Selection, tracks_needs: bool) -> Option<Vec<Hop>> {
        let graph = self.graph;
        let starts =
            from.definitions().into_iter().filter(|&function| graph.state_of(function).is_live());
        self.nodes = starts
            .map(|function| PathNode { function, needs: Cond::True, arrival: None })
            .collect();
        let mut ways: FxHashMap<FunctionId, Vec<Cond>> =
            self.nodes.iter().map(|node| (node.function, vec![Cond::True])).collect();
        let mut queue: VecDeque<usize> = (0..self.nodes.len()).collect();
        while let Some(at) = queue.pop_front() {
            if at > MAX_EXPANDED {
                self.hit_limit = true;
                break;
            }
            let function = self.nodes[at].function;
            let body = graph.index.body(function.file);
            let may_lead = |usage: &crag_graph_core::index::Usage| {
                self.leading.is_none_or(|names| names.contains(body.text(usage.name)))
            };
            if let Some(link) = graph.macro_use_in(function, self.to) {
                let target = graph
                    .bound_definitions(&link, false)
                    .into_iter()
                    .find(|id| self.to.contains(id));
                return Some(self.hops_to(at, (link, target)));
            }
            for link in graph
                .links_from_where(function, self.follow, &may_lead)
                .into_iter()
                .filter(|link| link.state.is_live())
            {
                let targets = graph.targets(&link);
                let is_undefined_end = targets.is_empty()
                    && (self.to.functions.is_empty()
                        || (self.to.is_whole_name && link.resolution.is_none()))
                    && *link.callee == *self.to.name;
                // Nothing that the search leaves out can lead to the target.
                if self.leading.is_some_and(|names| !names.contains(&link.callee)) {
                    continue;
                }
                for target in targets.into_iter().map(Some).chain(is_undefined_end.then_some(None))
                {
                    let needs = if tracks_needs {
                        self.nodes[at].needs.clone().and(self.needs_of(&link, target))
                    } else {
                        Cond::True
                    };
                    if tracks_needs && !is_satisfiable(&needs) {
                        continue;
                    }
                    let Some(function) =
                        target.filter(|target| !self.to.functions.contains(target))
                    else {
                        return Some(self.hops_to(at, (link, target)));
                    };
                    let known = ways.entry(function).or_default();
                    if !known.iter().any(|way| needs.implies(way)) {
                        self.hit_limit |= known.len() == MAX_CONDITIONS;
                        if known.len() < MAX_CONDITIONS {
                            known.push(needs.clone());
                            queue.push_back(self.nodes.len());
                            self.nodes.push(PathNode {
                                function,
                                needs,
                                arrival: Some((at, link.clone())),
                            });
                        }
                    }
                }
            }
        }
        None
    }

    fn hops_to(&self, mut at: usize, last: Hop) -> Vec<Hop> {
        let mut hops = vec![last];
        while let Some((before, link)) = &self.nodes[at].arrival {
            hops.push((link.clone(), Some(self.nodes[at].function)));
            at = *before;
        }
        hops.reverse();
        hops
    }
}

impl mortise_sdk::View for Path {
    fn view(&self) -> String {
        let (from, to) = &self.ends;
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
