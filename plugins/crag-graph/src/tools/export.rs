//! `export_graph`: choosing the rows. `formats` writes them.

use crag_graph_core::gaps::{Gap, Unlinked};
use crag_graph_core::graph::{CallGraph, Follow, FunctionId};
use crag_graph_core::index::{DefinitionKind, FileId};
use crag_graph_core::{Error, Result};
use mortise_sdk::Audience;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, WorkspaceArgument, files_under};
use super::formats::{Format, Row};
use super::shapes::{Edge, Function, more};
use super::walk::{Direction, Walk, WalkOptions};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

#[derive(Deserialize, JsonSchema)]
pub struct Export {
    /// Default json.
    format: Option<Format>,
    /// Only files whose paths start with one of these.
    path_prefix: Option<Vec<String>>,
    /// Only the callers and callees of this function.
    func: Option<String>,
    /// How many steps from `func`. Default 1.
    #[schemars(range(min = 1, max = 10))]
    depth: Option<u32>,
    /// Also references, and calls through struct members. Not for `tsv`.
    include_indirect: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Serialize, JsonSchema)]
pub struct Exported {
    format: Format,
    /// A whole document, on each page.
    content: String,
    /// For a program that asks for `json`, what `content` holds. If it gives no format, `content` is empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    functions: Option<Vec<Function>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Vec<Edge>>,
    next_cursor: Option<String>,
}

pub fn export(context: &ToolContext, arguments: &Export) -> Result<Exported> {
    let graph = &*context.graph(&arguments.choice)?;
    let (format, root) = (arguments.format.unwrap_or(Format::Json), context.workspace.root());
    let prefixes = arguments.path_prefix.as_deref().unwrap_or_default();
    let (depth, indirect) =
        (arguments.depth.unwrap_or(1), arguments.include_indirect == Some(true));
    if indirect && format == Format::Tsv {
        return Err(Error::failed(
            "tsv holds direct calls only, since it has no column for the kind; use json with include_indirect",
        ));
    }
    let for_model = if format == Format::Json { 30 } else { 120 };
    let question = (prefixes, &arguments.func, depth, indirect);
    let window = arguments.page.window(context, graph, question, [for_model, WHOLE, WHOLE])?;
    let follow = if indirect { Follow::Indirect } else { Follow::Calls };
    context.is_document.set(true);

    let rows: Box<dyn Iterator<Item = Row>> = match &arguments.func {
        None => Box::new(
            files_under(graph, root, prefixes)?
                .into_iter()
                .flat_map(|file| rows_of_file(graph, file, follow)),
        ),
        Some(func) => {
            let mut rows =
                rows_around(context, graph, func, (depth, follow), arguments.page.has_limit())?;
            if !prefixes.is_empty() {
                let files = FxHashSet::from_iter(files_under(graph, root, prefixes)?);
                rows.retain(|row| files.contains(&row.function().file));
            }
            Box::new(rows.into_iter())
        }
    };
    let mut rest = rows.skip(window.start);
    let mut count = 0;
    let mut page = rest.by_ref().take(window.limit).inspect(|row| {
        count += 1;
        graph.preprocessor.report_causes(&match row {
            Row::Function(id) => graph.residual_of(*id),
            Row::Call(link) => link.residual.clone(),
        });
    });
    let is_typed = format == Format::Json && mortise_sdk::audience() == Audience::Program;
    let (mut functions, mut calls) = (Vec::new(), Vec::new());
    let mut page = page.by_ref().inspect(|row| match row {
        Row::Function(id) if is_typed => functions.push(Function::new(graph, *id)),
        Row::Call(link) if is_typed => calls.push(Edge::to_callee(graph, link, 1)),
        _ => {}
    });
    let content = if is_typed && arguments.format.is_none() {
        page.for_each(drop);
        String::new()
    } else {
        format.write(graph, &mut page)
    };
    let next_cursor = window.next_cursor(window.start.saturating_add(count + rest.take(1).count()));
    if next_cursor.is_some() && mortise_sdk::audience() != Audience::Program {
        context.note(more(&next_cursor).trim_end().to_owned());
    }
    Ok(Exported {
        format,
        content,
        functions: is_typed.then_some(functions),
        calls: is_typed.then_some(calls),
        next_cursor,
    })
}

fn rows_of_file(graph: &CallGraph, file: FileId, follow: Follow) -> Vec<Row> {
    let head = graph.index.head(file);
    // Without a function or a use of a macro outside one, it defines nothing.
    if (head.functions.is_empty() && !head.has_scope && graph.index.body(file).usages.is_empty())
        || !graph.preprocessor.state(file, &[]).is_live()
    {
        return Vec::new();
    }
    let rows = |function: FunctionId| {
        let mut links = graph.links_from(function, follow);
        let mut seen = FxHashSet::default();
        links.retain(|it| {
            it.state.is_live()
                && seen.insert((
                    it.line,
                    it.kind,
                    it.callee.clone(),
                    it.binding,
                    it.guards,
                    it.resolution.as_ref().map(|it| it.functions.clone()),
                ))
        });
        let is_function = graph.definition(function).kind == DefinitionKind::Function;
        is_function
            .then_some(Row::Function(function))
            .into_iter()
            .chain(links.into_iter().map(Row::Call))
    };
    graph
        .compiled_functions_in(file)
        .into_iter()
        .chain(graph.other_callers_in(file))
        .filter(|&function| graph.state_of(function).is_live())
        .flat_map(rows)
        .collect()
}

fn rows_around(
    context: &ToolContext,
    graph: &CallGraph,
    func: &str,
    (depth, follow): (u32, Follow),
    has_limit: bool,
) -> Result<Vec<Row>> {
    let selection = graph.select(func, context.workspace.root())?;
    let mut functions: Vec<FunctionId> =
        selection.functions.iter().copied().filter(|&id| graph.state_of(id).is_live()).collect();
    let (mut links, mut seen) = (Vec::new(), FxHashSet::default());
    let mut unlinked = Unlinked::default();
    for direction in [Direction::Callers, Direction::Callees] {
        let mut walk = Walk::new(
            graph,
            &selection,
            WalkOptions { direction, depth, follow, inactive: false },
            WHOLE,
        );
        unlinked += std::mem::take(&mut walk.unlinked);
        walk.report_gaps(context, has_limit)?;
        let found = walk.steps.into_iter().map(|step| step.link);
        links.extend(found.filter(|link| {
            seen.insert((link.caller, link.line, link.kind, link.callee.clone(), link.through))
        }));
    }
    graph.index.gaps.report(Gap::Unlinked(unlinked));
    for link in &links {
        functions.extend(link.caller_is_function.then_some(link.caller));
        functions.extend(graph.targets(link).first());
    }
    let mut seen = FxHashSet::default();
    functions.retain(|&function| seen.insert(function));
    Ok(functions.into_iter().map(Row::Function).chain(links.into_iter().map(Row::Call)).collect())
}

impl mortise_sdk::View for Exported {
    fn view(&self) -> String {
        self.content.clone()
    }
}
