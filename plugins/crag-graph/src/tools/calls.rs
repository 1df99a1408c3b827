//! `get_callers` and `get_callees`.

use std::fmt::Write;

use crag_graph_core::Result;
use crag_graph_core::gaps::{Gap, Unlinked};
use crag_graph_core::graph::symbols::Symbol;
use crag_graph_core::graph::{CallGraph, Follow, Selection};
use crag_graph_core::preprocessor::State;
use mortise_conditions::Cond;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, WorkspaceArgument, listed_at_most};
use super::schemas::UnlinkedJson;
use super::shapes::{
    Candidate, Edge, Function, counted, definitions_of, live_or_all, more, shared_conjuncts,
    shortened,
};
use super::symbols::FileFilter;
use super::tree::Tree;
use super::walk::{Direction, Step, Walk, WalkOptions};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

const MAX_DEFINITIONS: usize = 20;
const MAX_REFERENCES: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub struct Calls {
    /// A name, `Type.method`, `file:name` or `file:line`.
    func: String,
    /// How many steps to follow. Default 1.
    #[schemars(range(min = 1, max = 10))]
    depth: Option<u32>,
    /// Also references, and calls through struct members or unknown receivers.
    include_indirect: Option<bool>,

    include_inactive: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Deserialize, JsonSchema)]
pub struct Callers {
    #[serde(flatten)]
    pub calls: Calls,
    #[serde(flatten)]
    filter: FileFilter,
}

#[derive(Serialize, JsonSchema)]
pub struct Neighbours {
    definitions: Vec<Function>,
    /// The decorators, and the first places that use it as a value, each as `file:line` and its text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    registered_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callers: Option<Vec<Edge>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callees: Option<Vec<Edge>>,
    /// Edges on all pages.
    total: usize,
    /// Whether `total` counts places whose macros were not expanded, since they are past this page.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    total_is_estimate: bool,
    /// Edges that the config filters out.
    hidden: usize,
    /// Uses that only `include_indirect` follows.
    #[serde(with = "UnlinkedJson")]
    not_linked: Unlinked,
    next_cursor: Option<String>,
    #[serde(skip)]
    layout: Layout,
}

#[derive(Default)]
struct Layout {
    /// The heading to show if the name has no definition.
    undefined: String,
    /// For each edge, the index of its parent on this page.
    parents: Vec<Option<usize>>,
    lists_hidden: bool,
    /// How many edges on all pages are `maybe` under a config.
    maybe: usize,
    /// The greatest depth on any page.
    deepest: u32,
}

pub fn callers(context: &ToolContext, arguments: &Callers) -> Result<Neighbours> {
    neighbours(context, &arguments.calls, &arguments.filter, Direction::Callers)
}

pub fn callees(context: &ToolContext, arguments: &Calls) -> Result<Neighbours> {
    neighbours(context, arguments, &FileFilter::default(), Direction::Callees)
}

fn neighbours(
    context: &ToolContext,
    arguments: &Calls,
    filter: &FileFilter,
    direction: Direction,
) -> Result<Neighbours> {
    let graph = &*context.graph(&arguments.choice)?;
    let mut selection = match direction {
        Direction::Callers => graph.select(&arguments.func, context.workspace.root())?,
        Direction::Callees => context.select_start(graph, &arguments.func)?,
    };
    let places = filter.places(graph, context.workspace.root())?;
    let inactive = arguments.include_inactive == Some(true);
    let follow =
        if arguments.include_indirect == Some(true) { Follow::Indirect } else { Follow::Calls };
    let options = WalkOptions { direction, depth: arguments.depth.unwrap_or(1), follow, inactive };
    let window = arguments.page.window(
        context,
        graph,
        (&arguments.func, options, filter),
        [50, 1000, WHOLE],
    )?;
    let most = listed_at_most(MAX_DEFINITIONS);
    let (definitions, count) = definitions_of(graph, &selection, inactive, most);
    if count > definitions.len() {
        let what = if direction == Direction::Callees { " with their calls" } else { "" };
        context.note(format!("{count} functions have this name, and {MAX_DEFINITIONS} are shown{what}. Pick one with Type.method or file:name."));
        if direction == Direction::Callees {
            // Each definition may need a translation unit of its own.
            let shown = &live_or_all(graph, &selection.definitions(), inactive);
            let is_shown = |id: &_| shown.iter().take(most).any(|it| it == id);
            selection.functions.retain(is_shown);
            selection.macros.retain(is_shown);
        }
    }
    let enough = if inactive || !places.is_everything() { WHOLE } else { window.end() };
    let walk =
        Walk::within(graph, &selection, options, enough, &|it| places.has(it.caller.file, it.line));
    walk.report_gaps(context, arguments.page.has_limit())?;
    let (total, range) = (walk.steps.len(), window.of(walk.steps.len()));
    window.check(total)?;

    note_definitions(context, graph, &selection, &definitions, (&walk, direction));
    let maybe = walk.steps.iter().filter(|step| step.link.state == State::Maybe).count();
    if graph.config().is_blank() && maybe > 0 {
        context.note(
            "No config is loaded, so every call shows. preprocess_config loads one.".to_owned(),
        );
    }
    let maybe = if graph.config().is_blank() { 0 } else { maybe };
    if walk.unchecked > 0 {
        context.note("The calls up to this page are exact. The total counts every later place that may be one.".to_owned());
    }
    let edge = |Step { link, depth, .. }: &Step| {
        let mut edge = match direction {
            Direction::Callers => Edge::to_caller(graph, link, *depth),
            Direction::Callees => Edge::to_callee(graph, link, *depth),
        };
        if direction == Direction::Callers && *depth == 1 && count > 1 {
            let meant = graph.bound_definitions(link).into_iter();
            edge.uses = meant
                .filter(|id| selection.contains(id))
                .map(|id| Candidate::new(graph, id))
                .collect();
        }
        if direction == Direction::Callees
            && edge.file.is_none()
            && link.resolution.is_none()
            && link.state.is_live()
        {
            graph.report_unread(&link.callee);
        }
        edge.source = (direction == Direction::Callers)
            .then(|| graph.source_line(link.caller.file, link.line));
        edge.status.marks_maybe &= maybe < total;
        edge
    };
    let steps = &walk.steps[range.clone()];
    let edges = Some(steps.iter().map(edge).collect());
    let (callers, callees) =
        if direction == Direction::Callers { (edges, None) } else { (None, edges) };
    Ok(Neighbours {
        definitions,
        registered_by: if direction == Direction::Callers {
            registrations(graph, &selection, &walk)
        } else {
            Vec::new()
        },
        callers,
        callees,
        total: total + walk.unchecked,
        total_is_estimate: walk.unchecked > 0,
        hidden: walk.hidden,
        not_linked: walk.unlinked,
        next_cursor: window.next_cursor(total),
        layout: Layout {
            undefined: format!("{}  (not defined in the tree)", selection.name),
            parents: steps.iter().map(|step| step.parent?.checked_sub(range.start)).collect(),
            lists_hidden: inactive,
            maybe,
            deepest: walk.steps.last().map_or(0, |step| step.depth),
        },
    })
}

pub fn decorators(graph: &CallGraph, symbol: &Symbol) -> Vec<String> {
    let place = |(line, text)| format!("{}:{line}  {text}", graph.index.path(symbol.file));
    graph.decorators(symbol).into_iter().map(place).collect()
}

fn registrations(graph: &CallGraph, selection: &Selection, walk: &Walk) -> Vec<String> {
    let functions = selection
        .functions
        .iter()
        .take(MAX_DEFINITIONS)
        .filter(|it| graph.index.head(it.file).has_scope);
    let mut all: Vec<String> =
        functions.flat_map(|&it| decorators(graph, &graph.symbol(it))).collect();
    let mut places: Vec<_> = walk
        .references
        .iter()
        .map(|it| (graph.index.path(it.caller.file), it.line, it.caller.file))
        .collect();
    places.sort_unstable();
    places.dedup();
    all.extend(
        places.iter().take(MAX_REFERENCES).map(|(path, line, file)| {
            format!("{path}:{line}  {}", graph.source_line(*file, *line))
        }),
    );
    all
}

fn note_definitions(
    context: &ToolContext,
    graph: &CallGraph,
    selection: &Selection,
    shown: &[Function],
    (walk, direction): (&Walk, Direction),
) {
    let name = &selection.name;
    let is_used =
        direction == Direction::Callers && walk.steps.iter().any(|step| step.link.state.is_live());
    let has_live_constant = graph
        .constants(selection)
        .iter()
        .any(|(file, it)| graph.preprocessor.state(*file, &[it.guard]).is_live());
    if direction == Direction::Callers && has_live_constant {
        graph.index.gaps.report(Gap::ObjectMacro(name.as_str().into()));
    }
    let is_dead = !shown.is_empty()
        && !has_live_constant
        && selection.definitions().iter().all(|&id| !graph.state_of(id).is_live());
    if is_dead && is_used {
        context.note(format!(
            "No indexed definition of {name} is compiled under this config, so these calls reach one in generated code or a library."
        ));
    } else if is_dead {
        context.note(format!(
            "{name} is not compiled under this config. explain_condition says what to turn on."
        ));
    }
}

impl mortise_sdk::View for Neighbours {
    fn view(&self) -> String {
        let edges = self.callers.as_ref().or(self.callees.as_ref()).map_or(&[][..], Vec::as_slice);
        let mut text: String =
            self.definitions.iter().map(|function| function.headline() + "\n").collect();
        if self.definitions.is_empty() {
            _ = writeln!(text, "{}", self.layout.undefined);
        }
        self.registered_by.iter().for_each(|it| _ = writeln!(text, "Registered by {it}"));
        let stated = shared_conjuncts(edges.iter().map(|edge| &edge.status));
        _ = write!(
            text,
            "{}{} {}",
            if self.total_is_estimate { "About " } else { "" },
            counted(self.total, "call"),
            if self.callers.is_some() { "to it" } else { "from it" }
        );
        if self.layout.deepest > 1 {
            _ = write!(text, " within {} steps", self.layout.deepest);
        }
        match self.layout.maybe {
            0 => {}
            maybe if maybe == self.total => {
                text += if maybe == 1 { " (maybe)" } else { " (all maybe)" }
            }
            maybe => _ = write!(text, " ({maybe} maybe)"),
        }
        if self.hidden > 0 {
            let how = if self.layout.lists_hidden {
                "of them inactive"
            } else {
                "more hidden by the config"
            };
            _ = write!(text, ", {} {how}", self.hidden);
        }
        if !stated.is_empty() {
            _ = write!(
                text,
                "; each one shown needs {}",
                shortened(&Cond::all(stated.iter().cloned()))
            );
        }
        let uses = |edge: &Edge| match edge.uses.len() {
            // The heading lists them all.
            count @ 4.. if count == self.definitions.len() => "any of these".to_owned(),
            _ => edge.uses.iter().map(Candidate::place).collect::<Vec<_>>().join(" or "),
        };
        let mut uses: Vec<String> = edges.iter().map(uses).collect();
        if uses.len() > 1 && !uses[0].is_empty() && uses.iter().all(|it| *it == uses[0]) {
            _ = write!(text, "; each one shown uses {}", shortened(&uses[0]));
            uses.iter_mut().for_each(String::clear);
        }
        text.push('\n');
        let mut children = vec![Vec::new(); edges.len() + 1];
        for (index, parent) in self.layout.parents.iter().enumerate() {
            children[parent.unwrap_or(edges.len())].push(index);
        }
        Tree { edges, children, stated, uses, of_callers: self.callers.is_some() }.write(
            edges.len(),
            "",
            &mut text,
        );
        text + &more(&self.next_cursor)
    }
}
