//! Following calls from a function, level by level.

use std::rc::Rc;

use crag_graph_core::gaps::{Gap, Unlinked};
use crag_graph_core::graph::{CallGraph, Follow, FunctionId, Link, LinkKind, Selection, Wanted};
use crag_graph_core::preprocessor::State;
use crag_graph_core::{Error, ErrorKind, Result};
use mortise_sdk::Audience;
use rustc_hash::FxHashSet;

use super::shapes::live_or_all;
use crate::context::ToolContext;

/// A walk starts no deeper level once it has this many edges.
const MAX_EDGES: usize = 100_000;
/// A walk starts no deeper level once it has reached this many functions.
const MAX_EXPANDED: usize = 3_000;

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Direction {
    Callers,
    Callees,
}

pub struct Step {
    pub link: Link,
    pub depth: u32,
    /// The index of the step that led to this one.
    pub parent: Option<usize>,
}

#[derive(Default)]
pub struct Walk {
    pub steps: Vec<Step>,
    pub hidden: usize,
    pub unlinked: Unlinked,
    /// How many places may hold more callers. They were not expanded, since the page was full.
    pub unchecked: usize,
    /// The places where the function that was asked about is used as a value, if they are not steps.
    pub references: Vec<Link>,
    /// The depth past which it grew too large.
    stopped_at: Option<u32>,
}

#[derive(Clone, Copy, Hash)]
pub struct WalkOptions {
    pub direction: Direction,
    pub depth: u32,
    pub follow: Follow,
    pub inactive: bool,
}

impl Walk {
    /// Walks breadth first, expanding each function once, and reports the gaps that it meets.
    /// Where a function has very many callers, it stops once there are more than `enough` steps.
    pub fn new(graph: &CallGraph, start: &Selection, options: WalkOptions, enough: usize) -> Self {
        Self::within(graph, start, options, enough, &|_| true)
    }

    /// Like [`Walk::new`], but follows only the links that `is_wanted` accepts.
    pub fn within(
        graph: &CallGraph,
        start: &Selection,
        options: WalkOptions,
        enough: usize,
        is_wanted: &dyn Fn(&Link) -> bool,
    ) -> Self {
        let mut walk = Self::default();
        let mut seen: FxHashSet<FunctionId> = start.functions.iter().copied().collect();
        let mut level = vec![(None, start.clone())];
        for depth in 1..=options.depth {
            let first = walk.steps.len();
            for (parent, near) in std::mem::take(&mut level) {
                let links =
                    walk.links_of(graph, &near, options, enough.saturating_sub(walk.steps.len()));
                walk.steps.extend(links.into_iter().filter(is_wanted).map(|link| Step {
                    link,
                    depth,
                    parent,
                }));
                if walk.unchecked > 0 {
                    break;
                }
            }
            for (index, Step { link, .. }) in walk.steps.iter().enumerate().skip(first) {
                graph.preprocessor.report_causes(&link.residual);
                if depth == options.depth || walk.stopped_at.is_some() || walk.unchecked > 0 {
                    continue;
                }
                let mut functions = match options.direction {
                    Direction::Callers => {
                        Vec::from_iter(link.caller_is_function.then_some(link.caller))
                    }
                    Direction::Callees => graph.targets(link),
                };
                functions.retain(|&function| seen.insert(function));
                if seen.len() > MAX_EXPANDED || walk.steps.len() > MAX_EDGES {
                    walk.stopped_at = Some(depth);
                    level.clear();
                } else if let Some(&function) = functions.first() {
                    let name = graph.name_of(function);
                    level
                        .push((Some(index), Selection { name, functions, ..Selection::default() }));
                }
            }
        }
        walk
    }

    fn links_of(
        &mut self,
        graph: &CallGraph,
        near: &Selection,
        options: WalkOptions,
        enough: usize,
    ) -> Vec<Link> {
        let mut links = Vec::new();
        if options.direction == Direction::Callers {
            graph.report_unread(&near.name);
            let callers = graph.links_to(
                near,
                Wanted { follow: options.follow, lists_inactive: options.inactive, enough },
            );
            (links, self.hidden, self.unchecked) =
                (callers.links, self.hidden + callers.hidden, callers.unchecked);
            self.unlinked += callers.unlinked;
            if self.steps.is_empty() {
                self.references = callers.references;
            }
        } else {
            for caller in live_or_all(graph, &near.definitions(), options.inactive) {
                let own = graph.links_from(caller, options.follow);
                if options.inactive {
                    links.extend(graph.inactive_macro_links(caller, &own));
                }
                links.extend(own);
                if options.follow < Follow::Indirect {
                    self.unlinked += graph.unlinked_from(caller);
                }
            }
            self.hidden += links.iter().filter(|link| link.state == State::Inactive).count();
            links.retain(|link| options.inactive || link.state.is_live());
        }
        // What a function's macros call comes after what it calls itself.
        let is_last =
            |link: &Link| options.direction == Direction::Callees && link.kind == LinkKind::Macro;
        links.sort_by_cached_key(|link| {
            (
                is_last(link),
                graph.index.order_of(link.caller.file),
                link.line,
                link.kind,
                link.is_guess,
            )
        });
        links.dedup_by(|a, b| {
            (a.caller, a.line, a.kind, a.through, a.binding)
                == (b.caller, b.line, b.kind, b.through, b.binding)
                && a.macros.last().map(Rc::as_ptr) == b.macros.last().map(Rc::as_ptr)
                && a.callee == b.callee
                && a.resolution.as_ref().map(|it| &it.functions)
                    == b.resolution.as_ref().map(|it| &it.functions)
                && a.guards == b.guards
        });
        links
    }

    /// Adds notes on what the walk left out. A program that asked for everything gets an error
    /// instead.
    pub fn report_gaps(&self, context: &ToolContext, has_limit: bool) -> Result<()> {
        context.index.gaps.report(Gap::Unlinked(self.unlinked));
        let Some(depth) = self.stopped_at else { return Ok(()) };
        if mortise_sdk::audience() == Audience::Program && !has_limit {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!(
                    "The level after depth {depth} is too large. Pass depth={depth}, or pass limit to take what was found."
                ),
            ));
        }
        context.note(format!(
            "Stopped after depth {depth}, since the next level is too large. Go on from one of these functions."
        ));
        Ok(())
    }
}
