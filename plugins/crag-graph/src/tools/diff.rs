//! `diff_configs`.

use std::fmt::Write;
use std::rc::Rc;

use crag_graph_core::Result;
use crag_graph_core::gaps::Gap;
use crag_graph_core::graph::{CallGraph, Follow, FunctionId, Link, Wanted};
use crag_graph_core::index::{DefinitionKind, FileId, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, Window, WorkspaceArgument, files_under};
use super::shapes::{Edge, Function, counted, more};
use super::stats::ConfigSummary;
use crate::choice::ConfigChoice;
use crate::context::ToolContext;

#[derive(Deserialize, JsonSchema)]
pub struct Sides {
    /// The first config. `{}` is the loaded one.
    a: ConfigChoice,
    /// The second config.
    b: ConfigChoice,
    /// Only this function, the calls to it and the calls from it.
    func: Option<String>,
    /// Only files whose paths start with one of these.
    path_prefix: Option<Vec<String>>,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    pub workspace: WorkspaceArgument,
}

#[derive(Serialize, JsonSchema)]
pub struct Difference {
    only_in_a: Side,
    only_in_b: Side,
    next_cursor: Option<String>,
}

/// A page holds the same stretch of each list.
#[derive(Serialize, JsonSchema)]
struct Side {
    config: Option<ConfigSummary>,
    files: Vec<String>,
    functions: Vec<Function>,
    /// `via` calls `name`.
    calls: Vec<Edge>,
    total_files: usize,
    total_functions: usize,
    total_calls: usize,
}

#[derive(Default)]
struct Only {
    files: Vec<FileId>,
    functions: Vec<FunctionId>,
    calls: Vec<Link>,
}

pub fn diff(context: &ToolContext, sides: &Sides) -> Result<Difference> {
    let (a, b) = (context.unreported_graph(&sides.a)?, context.unreported_graph(&sides.b)?);
    let (root, prefixes) =
        (context.workspace.root(), sides.path_prefix.as_deref().unwrap_or_default());
    let window = sides.page.window(
        context,
        &a,
        (b.config().fingerprint(), &sides.func, prefixes),
        [15, 1000, WHOLE],
    )?;
    if Rc::ptr_eq(&a, &b) {
        context.note("a and b are the same config.".to_owned());
    }
    let files = if sides.func.is_none() || !prefixes.is_empty() {
        Some(files_under(&a, root, prefixes)?)
    } else {
        None
    };
    let side = |here: &CallGraph, there: &CallGraph| -> Result<Side> {
        let only = match &sides.func {
            Some(func) => around_function(here, there, &here.select(func, root)?, files.as_deref()),
            None => in_files(here, there, files.as_deref().unwrap_or_default()),
        };
        Ok(page_of(here, &only, &window))
    };
    let (only_in_a, only_in_b) = (side(&a, &b)?, side(&b, &a)?);
    let longest = [&only_in_a, &only_in_b]
        .map(|side| side.total_files.max(side.total_functions).max(side.total_calls));
    window.check(longest[0].max(longest[1]))?;
    Ok(Difference {
        only_in_a,
        only_in_b,
        next_cursor: window.next_cursor(longest[0].max(longest[1])),
    })
}

impl Only {
    fn add_function(&mut self, here: &CallGraph, there: &CallGraph, function: FunctionId) {
        let (file, guard) = (function.file, here.definition(function).guard);
        if !here.preprocessor.state(file, &[guard]).is_live() {
            return;
        }
        // What is `maybe` on both sides may differ, and is not listed.
        here.preprocessor.report_causes(&here.preprocessor.residual(file, &[guard]));
        if here.definition(function).kind == DefinitionKind::Function
            && !there.preprocessor.state(file, &[guard]).is_live()
        {
            self.functions.push(function);
        }
        let differs = |usage: &Usage, name: &str| {
            if here.preprocessor.is_macro_name(name) {
                here.index.gaps.report(Gap::MacroCallsLeftOut);
            }
            here.preprocessor.report_causes(&here.preprocessor.residual(file, &[usage.guard]));
            here.preprocessor.state(file, &[usage.guard]).is_live()
                && !there.preprocessor.state(file, &[guard, usage.guard]).is_live()
                && (here.macros_named(name).is_empty() || !here.functions_named(name).is_empty())
        };
        self.calls.extend(here.written_links(function, Follow::Calls, &differs));
    }
}

fn in_files(here: &CallGraph, there: &CallGraph, files: &[FileId]) -> Only {
    let mut only = Only::default();
    let has_functions = |file| !here.index.head(file).functions.is_empty();
    let is_header = |file| crag_graph_core::paths::is_header(&here.index.path(file));
    // A header of declarations alone adds nothing to the graph, and costs a search to decide.
    for &file in files.iter().filter(|&&file| {
        (!is_header(file) || has_functions(file)) && here.preprocessor.state(file, &[]).is_live()
    }) {
        here.preprocessor.report_causes(&here.preprocessor.residual(file, &[]));
        if !there.preprocessor.state(file, &[]).is_live() {
            only.files.push(file);
        } else if here.index.head(file).guards.is_empty() {
            continue;
        }
        here.functions_in(file)
            .into_iter()
            .chain(here.other_callers_in(file))
            .for_each(|function| only.add_function(here, there, function));
    }
    only
}

fn around_function(
    here: &CallGraph,
    there: &CallGraph,
    selection: &crag_graph_core::graph::Selection,
    files: Option<&[FileId]>,
) -> Only {
    let mut only = Only::default();
    let is_only_here =
        |id: &&FunctionId| here.state_of(**id).is_live() && !there.state_of(**id).is_live();
    only.functions.extend(selection.functions.iter().filter(is_only_here));
    let live_sites = |graph: &CallGraph| {
        let callees =
            selection.functions.iter().flat_map(|&id| graph.links_from(id, Follow::Calls));
        let is_recursive = |link: &Link| selection.functions.contains(&link.caller);
        let callers = graph
            .links_to(selection, Wanted::all(Follow::Calls))
            .links
            .into_iter()
            .filter(|it| !is_recursive(it));
        callees.chain(callers).filter(|link| link.state.is_live()).collect::<Vec<_>>()
    };
    let site = |link: &Link| (link.caller, link.line, link.guards, link.callee.clone());
    let elsewhere: rustc_hash::FxHashSet<_> = live_sites(there).iter().map(site).collect();
    let own = live_sites(here)
        .into_iter()
        .inspect(|link| here.preprocessor.report_causes(&link.residual));
    only.calls.extend(own.filter(|link| !elsewhere.contains(&site(link))));
    if let Some(files) = files.map(rustc_hash::FxHashSet::<&FileId>::from_iter) {
        only.functions.retain(|function| files.contains(&function.file));
        only.calls.retain(|link| files.contains(&link.caller.file));
    }
    only.calls.sort_by_cached_key(|link| (here.index.path(link.caller.file), link.line));
    only.files = only
        .functions
        .iter()
        .map(|function| function.file)
        .filter(|&file| !there.preprocessor.state(file, &[]).is_live())
        .collect();
    only.files.dedup();
    only
}

fn page_of(graph: &CallGraph, only: &Only, window: &Window) -> Side {
    let Only { files, functions, calls } = only;
    Side {
        config: ConfigSummary::of(graph.config()),
        files: files[window.of(files.len())]
            .iter()
            .map(|&file| graph.index.path(file).to_string())
            .collect(),
        functions: functions[window.of(functions.len())]
            .iter()
            .map(|&function| Function::new(graph, function))
            .collect(),
        calls: calls[window.of(calls.len())]
            .iter()
            .map(|link| Edge::to_callee(graph, link, 1))
            .collect(),
        total_files: files.len(),
        total_functions: functions.len(),
        total_calls: calls.len(),
    }
}

impl mortise_sdk::View for Difference {
    fn view(&self) -> String {
        let mut text = String::new();
        for (name, side) in [("a", &self.only_in_a), ("b", &self.only_in_b)] {
            let totals = [
                (side.total_files, "file"),
                (side.total_functions, "function"),
                (side.total_calls, "call"),
            ];
            let totals = totals.map(|(count, noun)| counted(count, noun)).join(", ");
            _ = writeln!(
                text,
                "Only in {name} ({}): {totals}",
                ConfigSummary::describe(&side.config)
            );
            side.files.iter().for_each(|file| _ = writeln!(text, "  file {file}"));
            for Function { name, file, line, .. } in &side.functions {
                _ = writeln!(text, "  function {name}  {file}:{line}");
            }
            for Edge { via, name, call_file, call_line, .. } in &side.calls {
                _ = writeln!(text, "  call {via} → {name}  {call_file}:{call_line}");
            }
        }
        text + &more(&self.next_cursor)
    }
}
