//! `query_graph`: its arguments and its answer. `search` does the ranking.

use crag_graph_core::graph::symbols::{Symbol, SymbolKind};
use crag_graph_core::graph::{CallGraph, FunctionId, SourceText};
use crag_graph_core::index::segment::NameList;
use crag_graph_core::search::{self, Ranking};
use crag_graph_core::{Error, Result};
use mortise_text::suggest::similar_symbols;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WorkspaceArgument};
use super::details::Details;
use super::shapes::{Function, more};
use super::symbols::{Definition, handlers};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;
use crate::model::Assistant;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A name, part of one, plain words, or an HTTP path.
    query: String,
    /// Default 10. The same as `limit`.
    #[schemars(range(min = 1))]
    max_results: Option<usize>,
    /// Add the source, callers and callees of this many of the best results.
    #[schemars(range(max = 10))]
    details: Option<usize>,

    include_inactive: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    results: Vec<Summarized>,
    /// Matches that rank above the last result, and that the config filters out.
    hidden: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Summarized {
    #[serde(flatten)]
    function: Function,
    /// One line from the small model, which may be wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    #[serde(flatten)]
    details: Option<Details>,
}

impl Summarized {
    fn lines(&self) -> String {
        let summary = self.summary.as_ref().map(|text| format!("  Summary: {text}\n"));
        format!(
            "{}\n{}{}",
            self.function.headline(),
            self.details
                .as_ref()
                .map_or_else(|| format!("  {}\n", self.function.signature), Details::lines),
            summary.unwrap_or_default()
        )
    }
}

pub fn search(context: &ToolContext, arguments: &Arguments) -> Result<Results> {
    let query = arguments.query.trim();
    if query.is_empty() {
        return Err(Error::invalid("query is empty; give a function's name or a few words"));
    }
    let graph = &*context.graph(&arguments.choice)?;
    let (inactive, count) =
        (arguments.include_inactive == Some(true), arguments.max_results.unwrap_or(10));
    let window = arguments.page.window(context, graph, (query, inactive), [count; 3])?;

    // Checking the file first needs no outline, and rules out most of a kernel.
    let is_shown = |function: FunctionId| {
        inactive
            || (graph.preprocessor.state(function.file, &[]).is_live()
                && graph.state_of(function).is_live())
    };
    // Say so if the exact match is not listed, or a similar live name could be mistaken for it.
    let named = graph.functions_named(query);
    let exact = exact_matches(graph, query, context.workspace.root(), inactive);
    if exact.is_empty() && !named.is_empty() && !named.iter().any(|&function| is_shown(function)) {
        context.note(format!(
            "{query} is defined, but not compiled. explain_condition says what to turn on."
        ));
    }
    graph.report_unread(query);
    let assistant = Assistant::new(context, graph)?;
    let hints = &assistant.hints(query, window.start == 0);
    let sources = SourceText::new(context.workspace, graph);
    let search = search::Search {
        question: query,
        hints,
        sources,
        count: window.end(),
        is_shown: &is_shown,
    };
    let mut ranking = search::rank(graph, &search);
    if ranking.shown.len() <= window.end() && !query.contains(' ') {
        add_near_names(graph, query, &is_shown, &mut ranking);
    }
    let Ranking { shown, hidden } = ranking;
    let ranked = shown.into_iter().filter(|&id| exact.iter().all(|it| it.id() != Some(id)));
    let all: Vec<Symbol> = exact
        .iter()
        .cloned()
        .chain(ranked.take(window.end() + 1).map(|it| graph.symbol(it)))
        .collect();
    let page = &all[window.of(all.len())];
    let ids: Vec<FunctionId> = page.iter().filter_map(Symbol::id).collect();
    let (mut summaries, mut results) = (assistant.summaries(&ids).into_iter(), Vec::new());
    for symbol in page {
        let function = match symbol.id() {
            Some(id) if symbol.kind == SymbolKind::Function => Function::new(graph, id),
            _ => Definition::new(graph, symbol).into(),
        };
        let details = (results.len() < arguments.details.unwrap_or(0))
            .then(|| Details::new(context, graph, symbol))
            .transpose()?;
        results.push(Summarized {
            function,
            summary: symbol.id().and_then(|_| summaries.next().flatten()),
            details,
        });
    }
    Ok(Results { results, hidden, next_cursor: window.next_cursor(all.len()) })
}

/// The handlers of a route, or the symbols of this very name that the ranking does not cover.
fn exact_matches(graph: &CallGraph, query: &str, root: &str, inactive: bool) -> Vec<Symbol> {
    const MOST: usize = 5;
    let mut found = handlers(graph, query);
    let is_name = query
        .trim_start_matches("struct ")
        .chars()
        .all(|it| it.is_alphanumeric() || "_.$:".contains(it));
    if found.is_empty() && is_name && graph.functions_named(query).is_empty() {
        found.extend(
            graph
                .exact_symbols(query, root)
                .into_iter()
                .filter(|it| it.kind != SymbolKind::Function),
        );
    } else if found.is_empty() && is_name {
        found.extend(graph.macros_named(query).into_iter().map(|it| graph.symbol(it)));
    }
    found.retain(|it| inactive || it.is_live());
    found.sort_by_key(|it| (it.kind != SymbolKind::Type, it.kind == SymbolKind::Field));
    found.truncate(MOST);
    found
}

/// Adds functions with similar names, since a misspelling or a substring shares no term with them.
fn add_near_names(
    graph: &CallGraph,
    typed: &str,
    is_shown: &dyn Fn(FunctionId) -> bool,
    ranking: &mut Ranking,
) {
    let lists = graph.index.names(NameList::Functions);
    let names = similar_symbols(typed, lists.iter().flat_map(|list| list.lines()));
    for function in names.into_iter().flat_map(|name| graph.functions_named(name)) {
        if is_shown(function) && !ranking.shown.contains(&function) {
            ranking.shown.push(function);
        }
    }
}

impl mortise_sdk::View for Results {
    fn view(&self) -> String {
        let mut text: String = self.results.iter().map(Summarized::lines).collect();
        if self.results.is_empty() {
            text += "Nothing that is compiled matches.\n";
        }
        if self.hidden > 0 {
            text += &format!(
                "{} more hidden by the config; include_inactive lists them.\n",
                self.hidden
            );
        }
        text + &more(&self.next_cursor)
    }
}
