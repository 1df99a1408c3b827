//! What `query_graph` adds to its best results: the source, the users and the callees.

use crag_graph_core::Result;
use crag_graph_core::graph::symbols::{ReferenceKind, Sought, Subject, Symbol, SymbolKind};
use crag_graph_core::graph::{CallGraph, Follow};
use schemars::JsonSchema;
use serde::Serialize;

use super::source::excerpt;
use crate::context::ToolContext;

const MAX_LINES: usize = 60;
const MAX_NAMED: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Details {
    /// Its first 60 lines, each with its number and a tab.
    source: String,
    /// The first of those that certainly use it, each as its name and `file:line`.
    callers: Vec<String>,
    /// The same for the functions of the tree that it calls.
    callees: Vec<String>,
}

fn first_of(named: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut seen = rustc_hash::FxHashSet::default();
    let distinct = named.filter(|(name, _)| seen.insert(name.clone())).take(MAX_NAMED + 1);
    distinct
        .enumerate()
        .map(
            |(at, (name, place))| {
                if at < MAX_NAMED { format!("{name} {place}") } else { "…".to_owned() }
            },
        )
        .collect()
}

impl Details {
    pub fn new(context: &ToolContext, graph: &CallGraph, symbol: &Symbol) -> Result<Self> {
        let place = |file, line| format!("{}:{line}", graph.index.path(file));
        let mut uses = graph
            .references(&Subject::of(symbol.clone()), &Sought { enough: MAX_NAMED, ..Sought::ALL })
            .all;
        uses.retain(|it| it.doubt.is_none() && it.kind != ReferenceKind::Import);
        uses.sort_by_cached_key(|it| graph.is_test_code(it.file, it.line));
        let holder = |file, line| {
            graph.symbol_around(file, line).map_or("(top level)".to_owned(), |it| it.label())
        };
        let function = symbol.id().filter(|_| symbol.kind == SymbolKind::Function);
        let links = function.map_or(Vec::new(), |id| graph.links_from(id, Follow::Calls));
        let callees = links
            .iter()
            .filter(|it| it.state.is_live())
            .filter_map(|it| graph.targets(it).first().copied());
        Ok(Self {
            source: excerpt(context, graph, symbol, MAX_LINES)?,
            callers: first_of(
                uses.iter().map(|it| (holder(it.file, it.line), place(it.file, it.line))),
            ),
            callees: first_of(
                callees.map(|id| (graph.label_of(id), place(id.file, graph.definition(id).line))),
            ),
        })
    }

    pub fn lines(&self) -> String {
        let lists = [("Used by", &self.callers), ("Calls", &self.callees)]
            .into_iter()
            .filter(|it| !it.1.is_empty());
        lists.fold(self.source.clone(), |text, (heading, list)| {
            format!("{text}  {heading}: {}\n", list.join(", "))
        })
    }
}
