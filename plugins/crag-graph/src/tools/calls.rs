//! `get_callers` and `get_callees`.

use std::fmt::Write;

use mortise_conditions::Cond;
use mortise_sdk::Result;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Choice, Page, Place};
use super::shapes::{Edge, Function, counted, more, shared_conjuncts, shortened, worth_showing};
use crate::graph::{FunctionId, Link, LinkKind, Selection, State, View};
use crate::session::Session;

/// No deeper level is begun once a walk has this many edges, or has spread to this many functions.
const MAX_EDGES: usize = 100_000;
const MAX_EXPANDED: usize = 3_000;
const MAX_DEFINITIONS: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct Calls {
    /// A name, `Type.method`, `file:name` or `file:line`.
    func: String,
    /// How many steps to follow. Default 1.
    #[schemars(range(min = 1, max = 10))]
    depth: Option<u32>,
    /// Also references, calls through struct members or unknown receivers, and calls inside macros.
    include_indirect: Option<bool>,
    /// Also what the config filters out.
    include_inactive: Option<bool>,
    #[serde(flatten)]
    choice: Choice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Direction {
    Callers,
    Callees,
}

pub struct Step {
    pub link: Link,
    pub depth: u32,
    /// The step that led to this one's near end.
    parent: Option<usize>,
}

pub struct Walk {
    pub steps: Vec<Step>,
    hidden: usize,
    /// The depth past which it grew too large.
    pub stopped_at: Option<u32>,
}

pub struct Reach {
    pub direction: Direction,
    pub depth: u32,
    pub indirect: bool,
    pub inactive: bool,
}

/// Breadth first, going on from each function once.
pub fn walk(view: &View, start: &Selection, reach: &Reach) -> Walk {
    let mut walk = Walk { steps: Vec::new(), hidden: 0, stopped_at: None };
    let mut seen: FxHashSet<FunctionId> = start.functions.iter().copied().collect();
    let mut level = vec![(None, start.clone())];
    for depth in 1..=reach.depth {
        let first = walk.steps.len();
        for (parent, near) in level {
            let mut links = match reach.direction {
                Direction::Callers => view.links_to(&near, reach.indirect),
                Direction::Callees => (worth_showing(view, &near.functions, reach.inactive)
                    .into_iter())
                .flat_map(|function| view.links_from(function, reach.indirect))
                .collect(),
            };
            walk.hidden += links.iter().filter(|link| link.state == State::Inactive).count();
            links.retain(|link| reach.inactive || link.state.is_live());
            links.sort_by_cached_key(|link| {
                (view.graph.path(link.caller.file), link.line, link.kind)
            });
            links.dedup_by(|a, b| {
                (a.caller, a.line, a.kind, a.through) == (b.caller, b.line, b.kind, b.through)
                    && a.callee == b.callee
                    && a.meaning.as_ref().map(|it| &it.functions)
                        == b.meaning.as_ref().map(|it| &it.functions)
                    && a.guards == b.guards
            });
            walk.steps.extend(links.into_iter().map(|link| Step { link, depth, parent }));
        }
        level = Vec::new();
        for (index, Step { link, .. }) in
            walk.steps.iter().enumerate().skip(first).filter(|_| depth < reach.depth)
        {
            let mut functions = match reach.direction {
                Direction::Callers => {
                    Vec::from_iter(link.caller_is_function.then_some(link.caller))
                }
                Direction::Callees => view.targets(link),
            };
            functions.retain(|&function| seen.insert(function));
            if seen.len() > MAX_EXPANDED || walk.steps.len() > MAX_EDGES {
                return Walk { stopped_at: Some(depth), ..walk };
            }
            if let Some(&function) = functions.first() {
                level.push((
                    Some(index),
                    Selection { name: view.name_of(function), functions, ..Selection::default() },
                ));
            }
        }
    }
    walk
}

pub fn note_if_stopped(session: &Session, walk: &Walk) {
    if let Some(depth) = walk.stopped_at {
        session.note(format!("Stopped after depth {depth}, since the next level is too large. Go on from one of these functions."));
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Neighbours {
    definitions: Vec<Function>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callers: Option<Vec<Edge>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callees: Option<Vec<Edge>>,
    /// Edges on all pages.
    total: usize,
    /// Edges that the config filters out.
    hidden: usize,
    next_cursor: Option<String>,
    #[serde(skip)]
    layout: Layout,
}

#[derive(Default)]
struct Layout {
    /// What to say where there is no definition.
    undefined: String,
    /// For each edge, the place on this page of the one that it hangs from.
    parents: Vec<Option<usize>>,
    lists_hidden: bool,
    /// The greatest depth on any page.
    deepest: u32,
}

pub fn callers(session: &Session, arguments: &Calls) -> Result<Neighbours> {
    neighbours(session, arguments, Direction::Callers)
}

pub fn callees(session: &Session, arguments: &Calls) -> Result<Neighbours> {
    neighbours(session, arguments, Direction::Callees)
}

fn neighbours(session: &Session, arguments: &Calls, direction: Direction) -> Result<Neighbours> {
    let view = &*session.view(&arguments.choice)?;
    let selection = view.select(&arguments.func, session.workspace.root())?;
    let (indirect, inactive) =
        (arguments.include_indirect == Some(true), arguments.include_inactive == Some(true));
    let reach = Reach { direction, depth: arguments.depth.unwrap_or(1), indirect, inactive };
    let window = arguments.page.window(
        view,
        (&arguments.func, direction, reach.depth, indirect, inactive),
        50,
        1000,
    )?;
    let walk = walk(view, &selection, &reach);
    note_if_stopped(session, &walk);

    let shown = worth_showing(view, &selection.functions, inactive);
    if shown.len() > MAX_DEFINITIONS {
        session.note(format!("{} functions have this name, and {MAX_DEFINITIONS} are shown. Pick one with Type.method or file:name.", shown.len()));
    }
    if !shown.is_empty() && shown.iter().all(|&id| !view.state_of(id).is_live()) {
        session.note(format!(
            "{} is not compiled under this config. explain_condition says what to turn on.",
            selection.name
        ));
    }
    if view.config.is_blank() && walk.steps.iter().any(|step| step.link.state == State::Maybe) {
        session.note(
            "No config is loaded, so every call shows. preprocess_config loads one.".to_owned(),
        );
    }
    if direction == Direction::Callers && !indirect {
        note_indirect_uses(session, view, &selection, walk.steps.is_empty());
    }
    let (total, range) = (walk.steps.len(), window.of(walk.steps.len()));
    let steps = &walk.steps[range.clone()];
    let edge = |Step { link, depth, .. }: &Step| match direction {
        Direction::Callers => Edge::to_caller(view, link, *depth),
        Direction::Callees => Edge::to_callee(view, link, *depth),
    };
    let edges = Some(steps.iter().map(edge).collect());
    let (callers, callees) =
        if direction == Direction::Callers { (edges, None) } else { (None, edges) };
    let what = if shown.is_empty() && view.is_macro_name(&selection.name) {
        "a macro"
    } else {
        "not defined in the tree"
    };
    Ok(Neighbours {
        definitions: shown
            .iter()
            .take(MAX_DEFINITIONS)
            .map(|&id| Function::new(view, id))
            .collect(),
        callers,
        callees,
        total,
        hidden: walk.hidden,
        next_cursor: window.next_cursor(total),
        layout: Layout {
            undefined: format!("{}  ({what})", selection.name),
            parents: steps.iter().map(|step| step.parent?.checked_sub(range.start)).collect(),
            lists_hidden: inactive,
            deepest: walk.steps.last().map_or(0, |step| step.depth),
        },
    })
}

fn note_indirect_uses(session: &Session, view: &View, selection: &Selection, has_no_callers: bool) {
    let others = view.indirect_links_to(selection);
    let open = others.iter().filter(|link| link.kind == LinkKind::Indirect).count();
    if open > 0 {
        session.note(format!(
            "{} of this name on an unknown receiver may also mean it. include_indirect lists that.",
            counted(open, "call")
        ));
    } else if has_no_callers && (!others.is_empty() || view.is_used_indirectly(&selection.name)) {
        session.note(
            "It is used in a macro or as a callback. include_indirect lists that.".to_owned(),
        );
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
        let stated = shared_conjuncts(edges.iter().map(|edge| &edge.status));
        _ = write!(
            text,
            "{} {}",
            counted(self.total, "call"),
            if self.callers.is_some() { "to it" } else { "from it" }
        );
        if self.layout.deepest > 1 {
            _ = write!(text, " within {} steps", self.layout.deepest);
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
        text.push('\n');
        let mut children = vec![Vec::new(); edges.len() + 1];
        for (index, parent) in self.layout.parents.iter().enumerate() {
            children[parent.unwrap_or(edges.len())].push(index);
        }
        Tree { edges, children, stated, of_callers: self.callers.is_some() }.write(
            edges.len(),
            "",
            &mut text,
        );
        text + &more(&self.next_cursor)
    }
}

struct Tree<'a> {
    edges: &'a [Edge],
    /// By edge, and last for the root.
    children: Vec<Vec<usize>>,
    stated: Vec<Cond>,
    of_callers: bool,
}

impl Tree<'_> {
    fn write(&self, parent: usize, indent: &str, text: &mut String) {
        let children = &self.children[parent];
        let files = || children.iter().map(|&index| &self.edges[index].call_file);
        let is_one_file = files().min() == files().max();
        for (place, &index) in children.iter().enumerate() {
            let edge = &self.edges[index];
            let (branch, stem) =
                if place + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let place = match (self.of_callers, is_one_file) {
                (true, _) => edge.call_place(),
                (false, true) => format!("{}  at line {}", edge.place(), edge.call_line),
                (false, false) => {
                    format!("{}  at {}:{}", edge.place(), edge.call_file, edge.call_line)
                }
            };
            let via = if parent == self.edges.len() && edge.depth > 1 {
                format!("  (via {})", edge.via)
            } else {
                String::new()
            };
            let (kind, status) = (edge.kind_label(), edge.status.suffix(&self.stated));
            _ = writeln!(text, "{indent}{branch}{}  {place}{via}{kind}{status}", edge.label());
            self.write(index, &format!("{indent}{stem}"), text);
        }
    }
}
