//! A symbol of any kind as a part of a result, and the arguments that narrow a list to some files.

use crag_graph_core::graph::CallGraph;
use crag_graph_core::graph::symbols::{Route, Symbol, SymbolKind};
use crag_graph_core::index::FileId;
use crag_graph_core::languages::label;
use crag_graph_core::{Result, paths};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::files_under;
use super::shapes::{Function, Status};

#[derive(Clone, Serialize, JsonSchema)]
pub struct Definition {
    pub name: String,
    /// Its type, its namespace or the function that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// `function`, `type`, `field`, `variable`, `enumerator` or `macro`.
    pub kind: &'static str,
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    pub signature: String,
    #[serde(flatten)]
    pub status: Status,
}

pub fn kind_name(kind: SymbolKind) -> &'static str {
    match kind {
        SymbolKind::Function => "function",
        SymbolKind::Type => "type",
        SymbolKind::Field => "field",
        SymbolKind::Variable => "variable",
        SymbolKind::Enumerator => "enumerator",
        SymbolKind::Macro => "macro",
    }
}

impl Definition {
    pub fn new(graph: &CallGraph, symbol: &Symbol) -> Self {
        let condition = graph.preprocessor.condition(symbol.file, &[symbol.guard]);
        Self {
            name: symbol.name.clone(),
            owner: symbol.owner.clone(),
            kind: kind_name(symbol.kind),
            file: graph.index.path(symbol.file).to_string(),
            line: symbol.line,
            end_line: symbol.last_line,
            signature: symbol.signature.clone(),
            status: Status::new(graph, condition, &symbol.residual),
        }
    }

    pub fn label(&self) -> String {
        label(self.owner.as_deref(), &self.name)
    }

    pub fn headline(&self) -> String {
        format!(
            "{}  {}:{}  [{}]{}",
            self.label(),
            self.file,
            self.line,
            self.kind,
            self.status.suffix(&[])
        )
    }
}

impl From<Definition> for Function {
    fn from(
        Definition { name, owner, kind, file, line, end_line, signature, status }: Definition,
    ) -> Self {
        let (is_macro, symbol_kind) =
            (kind == "macro", Some(kind).filter(|it| !matches!(*it, "macro" | "function")));
        Self {
            name,
            owner,
            file,
            line,
            end_line,
            signature,
            is_macro,
            symbol_kind,
            macro_name: None,
            status,
        }
    }
}

/// The live symbols, or all of them if none is live.
pub fn shown(symbols: &[Symbol], include_inactive: bool) -> impl Iterator<Item = &Symbol> {
    let shows_all = include_inactive || !symbols.iter().any(Symbol::is_live);
    symbols.iter().filter(move |it| shows_all || it.is_live())
}

/// The live handlers of the routes that `request` names, if it is a path such as `/ping`.
pub fn handlers(graph: &CallGraph, request: &str) -> Vec<Symbol> {
    let handler = |it: &&Route| graph.handler(it).or_else(|| graph.symbol_around(it.file, it.line));
    graph.routes_for(request).unwrap_or_default().iter().filter_map(handler).collect()
}

#[derive(Serialize, JsonSchema)]
pub struct Endpoint {
    /// It is `*` for any method.
    method: String,
    path: String,
    file: String,
    line: u32,
    /// Null if it is written in place.
    handler: Option<String>,
}

impl Endpoint {
    pub fn new(graph: &CallGraph, route: &Route) -> Self {
        let Route { method, path, file, line } = route.clone();
        Self {
            method,
            path,
            file: graph.index.path(file).to_string(),
            line,
            handler: graph.handler(route).map(|it| it.label()),
        }
    }

    pub fn row(&self) -> String {
        let handler = self.handler.as_ref().map_or(String::new(), |it| format!(" → {it}"));
        format!("{} {}{handler}  {}:{}\n", self.method, self.path, self.file, self.line)
    }
}

#[derive(Default, Deserialize, JsonSchema, Hash)]
pub struct FileFilter {
    /// Only uses under these paths.
    path_prefix: Option<Vec<String>>,
    tests: Option<Tests>,
}

#[derive(Clone, Copy, PartialEq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Tests {
    Include,
    Exclude,
    Only,
}

pub struct Places<'g> {
    graph: &'g CallGraph,
    files: Option<FxHashSet<FileId>>,
    tests: Tests,
}

impl FileFilter {
    pub fn places<'g>(&self, graph: &'g CallGraph, root: &str) -> Result<Places<'g>> {
        let prefixes = self.path_prefix.as_deref().filter(|it| !it.is_empty());
        let files = prefixes.map(|it| files_under(graph, root, it)).transpose()?;
        Ok(Places {
            graph,
            files: files.map(FxHashSet::from_iter),
            tests: self.tests.unwrap_or(Tests::Include),
        })
    }
}

impl Places<'_> {
    pub fn is_everything(&self) -> bool {
        self.files.is_none() && self.tests == Tests::Include
    }

    pub fn may_have(&self, file: FileId) -> bool {
        self.files.as_ref().is_none_or(|it| it.contains(&file))
            && (self.tests != Tests::Exclude || !paths::is_test(&self.graph.index.path(file)))
    }

    pub fn has(&self, file: FileId, line: u32) -> bool {
        self.may_have(file)
            && (self.tests == Tests::Include
                || self.graph.is_test_code(file, line) == (self.tests == Tests::Only))
    }
}
