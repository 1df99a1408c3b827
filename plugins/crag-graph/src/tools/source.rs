//! `get_function`.

use std::borrow::Cow;
use std::fmt::Write;

use crag_graph_core::graph::CallGraph;
use crag_graph_core::graph::symbols::{Symbol, SymbolKind};
use crag_graph_core::languages::last_part;
use crag_graph_core::{Error, Result};
use mortise_text::decode_source;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, WorkspaceArgument};
use super::shapes::{Function, more};
use super::symbols::{Definition, handlers};
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A name, `Type.method`, `file:name` or `file:line`.
    func: String,

    include_inactive: Option<bool>,
    /// Show C after macro expansion.
    expand: Option<bool>,
    #[serde(flatten)]
    choice: ConfigChoice,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Serialize, JsonSchema)]
pub struct Sources {
    definitions: Vec<Source>,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Source {
    #[serde(flatten)]
    function: Function,
    /// Each line starts with its number and a tab.
    source: String,
    /// The first and last line of each stretch that is left out.
    hidden_lines: Vec<[u32; 2]>,
}

pub fn source(context: &ToolContext, arguments: &Arguments) -> Result<Sources> {
    let graph = &*context.graph(&arguments.choice)?;
    let root = context.workspace.root();
    let inactive = arguments.include_inactive == Some(true);
    let shown = symbols_for(graph, &arguments.func, root, inactive)?;
    let window = arguments.page.window(
        context,
        graph,
        (&arguments.func, inactive, arguments.expand),
        [250, 100_000, WHOLE],
    )?;

    let (mut definitions, mut total) = (Vec::new(), 0);
    for symbol in &shown {
        let (id, first_line) = (symbol.id(), symbol.first_line);
        let function = match symbol.kind {
            SymbolKind::Function | SymbolKind::Macro if let Some(id) = id => {
                Function::new(graph, id)
            }
            _ => Definition::new(graph, symbol).into(),
        };
        let hidden_lines =
            if !inactive && symbol.is_live() { dead_lines(graph, symbol) } else { Vec::new() };
        let is_hidden = |line: &u32| {
            let next = hidden_lines.partition_point(|[_, last]| last < line);
            hidden_lines.get(next).is_some_and(|[first, _]| first <= line)
        };
        let expanded =
            id.filter(|_| arguments.expand == Some(true)).and_then(|id| graph.expanded_lines(id));
        let lines: Vec<u32> = match &expanded {
            Some(expanded) => expanded.iter().map(|(line, _)| *line).collect(),
            None => (first_line..=function.end_line).filter(|line| !is_hidden(line)).collect(),
        };
        let on_page: Vec<u32> = (total..)
            .zip(&lines)
            .filter(|(at, _)| (window.start..window.end()).contains(at))
            .map(|(_, &line)| line)
            .collect();
        total += lines.len();
        if !on_page.is_empty() {
            let source = match expanded {
                Some(lines) => numbered(
                    lines.iter().map(|(number, line)| (*number, shortened_line(line))),
                    &on_page,
                ),
                None => numbered(
                    (1..).zip(
                        decode_source(&context.workspace.read(&function.file)?)
                            .split('\n')
                            .map(Cow::from),
                    ),
                    &on_page,
                ),
            };
            definitions.push(Source { function, source, hidden_lines });
        }
    }
    window.check(total)?;
    Ok(Sources { definitions, next_cursor: window.next_cursor(total) })
}

/// What a name, or else the path of a route, stands for. A class is shown whole.
fn symbols_for(graph: &CallGraph, name: &str, root: &str, inactive: bool) -> Result<Vec<Symbol>> {
    let mut symbols = handlers(graph, name);
    if symbols.is_empty() {
        let selection = graph.select(name, root);
        symbols =
            selection.iter().flat_map(|it| it.definitions()).map(|it| graph.symbol(it)).collect();
        let is_class = |it: &Symbol| {
            it.kind == SymbolKind::Type
                || (graph.is_constructor(it)
                    && it.owner.as_ref().is_some_and(|it| {
                        last_part(it) == last_part(name).rsplit(':').next().unwrap_or(name)
                    }))
        };
        let has_constants = selection.as_ref().is_ok_and(|it| !graph.constants(it).is_empty());
        if symbols.is_empty() || has_constants || symbols.iter().any(is_class) {
            match graph.subject(name, root) {
                Ok(subject) if !subject.symbols.is_empty() => symbols = subject.symbols.clone(),
                _ => _ = selection?,
            }
        }
    }
    if symbols.is_empty() {
        return Err(Error::invalid(format!(
            "{name} is not defined in this workspace, so it has no source here. find_references lists its uses."
        )));
    }
    Ok(super::symbols::shown(&symbols, inactive).cloned().collect())
}

/// The first lines of a symbol that are compiled, each with its number.
pub fn excerpt(
    context: &ToolContext,
    graph: &CallGraph,
    symbol: &Symbol,
    most: usize,
) -> Result<String> {
    let dead = if symbol.is_live() { dead_lines(graph, symbol) } else { Vec::new() };
    let lines: Vec<u32> = (symbol.first_line..=symbol.last_line)
        .filter(|line| !dead.iter().any(|[first, last]| (first..=last).contains(&line)))
        .collect();
    let content = context.workspace.read(&graph.index.path(symbol.file))?;
    let text = numbered(
        (1..).zip(decode_source(&content).split('\n').map(shortened_line)),
        &lines[..lines.len().min(most)],
    );
    Ok(if lines.len() > most { format!("{text}… to line {}\n", symbol.last_line) } else { text })
}

/// The line ranges of a symbol that are not compiled. They are sorted, and merged where they
/// touch.
fn dead_lines(graph: &CallGraph, definition: &Symbol) -> Vec<[u32; 2]> {
    let body = graph.index.body(definition.file);
    let inside = body.regions.iter().filter(|region| {
        region.first_line > definition.first_line && region.first_line <= definition.last_line
    });
    let dead = inside.filter(|region| {
        let residual = graph.preprocessor.residual(definition.file, &[region.guard]);
        graph.preprocessor.report_causes(&residual);
        residual.is_false()
    });
    let mut stretches: Vec<[u32; 2]> = dead
        .map(|region| [region.first_line, region.last_line.min(definition.last_line)])
        .collect();
    stretches.sort_unstable();
    stretches.dedup_by(|next, kept| {
        let touches = next[0] <= kept[1] + 1;
        kept[1] = if touches { kept[1].max(next[1]) } else { kept[1] };
        touches
    });
    stretches
}

/// Formats the lines in `wanted`, which must be sorted, each with its number.
fn numbered<'a>(lines: impl Iterator<Item = (u32, Cow<'a, str>)>, wanted: &[u32]) -> String {
    let lines = lines.filter(|(number, _)| wanted.binary_search(number).is_ok());
    lines.take(wanted.len()).fold(String::new(), |mut text, (number, line)| {
        _ = writeln!(text, "{number}\t{}", line.trim_ascii_end());
        text
    })
}

/// One use of a macro can make a line that would fill a model's whole reply.
fn shortened_line(line: &str) -> Cow<'_, str> {
    const MAX_BYTES: usize = 8_000;
    if line.len() <= MAX_BYTES || mortise_sdk::audience() != mortise_sdk::Audience::Model {
        return line.into();
    }
    let kept = line.floor_char_boundary(MAX_BYTES);
    format!("{} … ({} more bytes)", &line[..kept], line.len() - kept).into()
}

impl mortise_sdk::View for Sources {
    fn view(&self) -> String {
        let mut text = String::new();
        for Source { function, source, hidden_lines } in &self.definitions {
            _ = write!(text, "{}\n{source}", function.headline());
            let stretch = |[first, last]: &[u32; 2]| {
                if first == last { first.to_string() } else { format!("{first}-{last}") }
            };
            if !hidden_lines.is_empty() {
                _ = writeln!(
                    text,
                    "Not compiled, and left out: {}",
                    hidden_lines.iter().map(stretch).collect::<Vec<_>>().join(", ")
                );
            }
        }
        text + &more(&self.next_cursor)
    }
}
