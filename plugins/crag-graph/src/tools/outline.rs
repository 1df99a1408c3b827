//! `get_outline`. For a directory, `map` makes the answer.

use std::fmt::Write;

use crag_graph_core::Result;
use crag_graph_core::graph::CallGraph;
use crag_graph_core::graph::symbols::{Symbol, SymbolKind};
use crag_graph_core::index::FileId;
use crag_graph_core::paths;
use mortise_conditions::Cond;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, WorkspaceArgument};
use super::map::Map;
use super::shapes::{counted, more};
use super::symbols::Definition;
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A file or a directory. Default: the workspace.
    path: Option<String>,
    /// For a directory. Default 1500.
    #[schemars(range(min = 100))]
    max_tokens: Option<usize>,
    include_inactive: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Outline {
    path: String,
    /// For a file, in line order.
    #[serde(skip_serializing_if = "Option::is_none")]
    symbols: Option<Vec<Nested>>,
    /// The symbols of a file that the config filters out.
    hidden: usize,
    /// For a directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<Map>,
    next_cursor: Option<String>,
    /// The condition of the file as a whole.
    #[serde(skip)]
    stated: Vec<Cond>,
}

#[derive(Serialize, JsonSchema)]
struct Nested {
    #[serde(flatten)]
    definition: Definition,
    /// The first line of its declaration, which a decorator may make earlier than `line`.
    start_line: u32,
    /// How many symbols it is inside of.
    depth: usize,
}

pub fn outline(context: &ToolContext, arguments: &Arguments) -> Result<Outline> {
    let (graph, root) = (&*context.graph(&arguments.choice)?, context.workspace.root());
    let given = arguments.path.as_deref().unwrap_or_default().trim();
    let path = paths::relative_to(root, given).unwrap_or(given.to_owned());
    if path.is_empty() || graph.index.has_directory(&path) {
        let map = Map::new(graph, &path, arguments.max_tokens.unwrap_or(1500));
        return Ok(Outline { path, map: Some(map), ..Outline::default() });
    }
    let file = graph.select_file(given, root)?;
    let is_live = graph.preprocessor.state(file, &[]).is_live();
    let lists_inactive = arguments.include_inactive == Some(true) || !is_live;
    if !is_live {
        context.note(format!(
            "{path} is not compiled under this config. explain_condition says what to turn on."
        ));
    }
    let mut symbols = symbols_of(graph, file);
    let all = symbols.len();
    symbols.retain(|it| lists_inactive || it.is_live());

    let (mut open, mut depths) = (Vec::<&Symbol>::new(), Vec::new());
    for symbol in &symbols {
        let is_part = symbol.owner.is_some()
            || matches!(symbol.kind, SymbolKind::Field | SymbolKind::Enumerator);
        open.retain(|it| is_part && it.spans(symbol.line));
        depths.push(open.len());
        open.extend(
            matches!(symbol.kind, SymbolKind::Type | SymbolKind::Function).then_some(symbol),
        );
        // A typedef and its struct have the same lines.
        open.dedup_by_key(|it| (it.first_line, it.last_line, it.kind));
    }
    let window =
        arguments.page.window(context, graph, (file, lists_inactive), [300, WHOLE, WHOLE])?;
    let nested = |at: usize| Nested {
        definition: Definition::new(graph, &symbols[at]),
        start_line: symbols[at].first_line,
        depth: depths[at],
    };
    Ok(Outline {
        path: graph.index.path(file).to_string(),
        symbols: Some(window.of(symbols.len()).map(nested).collect()),
        hidden: all - symbols.len(),
        map: None,
        next_cursor: window.next_cursor(symbols.len()),
        stated: graph
            .preprocessor
            .condition(file, &[])
            .conjuncts()
            .iter()
            .filter(|it| !it.is_true())
            .cloned()
            .collect(),
    })
}

/// A variable that is assigned again, or a function that is declared first, is listed once.
fn symbols_of(graph: &CallGraph, file: FileId) -> Vec<Symbol> {
    let mut symbols = graph.symbols_on(file, 1..=u32::MAX);
    let is_definition = |it: &&Symbol| it.kind == SymbolKind::Function && it.id().is_some();
    let defined: rustc_hash::FxHashSet<String> =
        symbols.iter().filter(is_definition).map(|it| it.name.clone()).collect();
    let mut seen = rustc_hash::FxHashSet::default();
    symbols.retain(|it| match it.kind {
        SymbolKind::Function => it.id().is_some() || !defined.contains(&it.name),
        SymbolKind::Variable | SymbolKind::Field if it.id().is_some() => {
            it.name != "default" && seen.insert((it.owner.clone(), it.name.clone(), it.guard))
        }
        _ => true,
    });
    symbols
}

impl mortise_sdk::View for Outline {
    fn view(&self) -> String {
        let Some(symbols) = &self.symbols else {
            return self.map.as_ref().map(Map::view).unwrap_or_default();
        };
        let mut text = self.path.clone();
        if !self.stated.is_empty() {
            _ = write!(
                text,
                "  if {}",
                super::shapes::shortened(&Cond::all(self.stated.iter().cloned()))
            );
        }
        if self.hidden > 0 {
            _ = write!(text, "  ({} hidden by the config)", counted(self.hidden, "symbol"));
        }
        text += if symbols.is_empty() { " has no symbols\n" } else { "\n" };
        let mut rows = Vec::new();
        for Nested { definition: it, start_line, depth } in symbols {
            let lines = if it.end_line > *start_line {
                format!("{start_line}-{}", it.end_line)
            } else {
                it.line.to_string()
            };
            let header = if it.signature.contains(&it.name) {
                it.signature.clone()
            } else {
                format!("{}: {}", it.name, it.signature)
            };
            rows.push(format!(
                "{}{lines} {header}{}\n",
                "  ".repeat(*depth),
                it.status.suffix(&self.stated)
            ));
        }
        // One declaration may name several.
        rows.dedup();
        text + &rows.concat() + &more(&self.next_cursor)
    }
}
