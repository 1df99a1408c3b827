//! `diff_configs`.

use std::fmt::Write;
use std::rc::Rc;

use crag_graph_core::Result;
use crag_graph_core::gaps::Gap;
use crag_graph_core::graph::{CallGraph, Follow, FunctionId, Link, Wanted};
use crag_graph_core::index::{FileId, Usage};
use crag_graph_core::preprocessor::difference::FileChange;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{Page, WHOLE, Window, WorkspaceArgument, files_under};
use super::diff_options::{self, OptionChange};
use super::shapes::{Edge, Function, counted, more};
use super::stats::ConfigSummary;
use crate::choice;
use crate::context::ToolContext;

#[derive(Deserialize, JsonSchema)]
pub struct Sides {
    /// The first config: a path, or an object of config arguments. `{}` is the loaded one.
    #[schemars(schema_with = "choice::Side::schema")]
    a: choice::Side,
    /// The second config.
    #[schemars(schema_with = "choice::Side::schema")]
    b: choice::Side,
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
    /// The options that differ, by how much code each decides. It is empty with `func`.
    options: Vec<OptionChange>,
    total_options: usize,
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
    /// Null if too many files differ for their calls to be compared.
    total_calls: Option<usize>,
}

/// What is live under only one config. The functions are those of one page.
#[derive(Default)]
struct Only {
    files: Vec<FileId>,
    functions: Vec<FunctionId>,
    total_functions: usize,
    calls: Option<Vec<Link>>,
}

pub fn diff(context: &ToolContext, sides: &Sides) -> Result<Difference> {
    let (a, b) = (
        context.unreported_graph(&sides.a.choice())?,
        context.unreported_graph(&sides.b.choice())?,
    );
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
    let (mut options, mut total_options) = (Vec::new(), 0);
    let [in_a, in_b] = match &sides.func {
        Some(func) => {
            let side = |here: &CallGraph, there| {
                here.select(func, root)
                    .map(|it| around_function(here, there, &it, files.as_deref(), &window))
            };
            [side(&a, &b)?, side(&b, &a)?]
        }
        None => {
            let comparison =
                a.preprocessor.compare(&b.preprocessor, files.as_deref().unwrap_or_default());
            (options, total_options) = diff_options::page([&a, &b], &comparison, &window);
            if comparison.compared.is_none() {
                context.note(TOO_MANY_FILES.to_owned());
            }
            [(&a, &b, 0), (&b, &a, 1)].map(|(here, there, side)| {
                let calls =
                    comparison.compared.as_ref().map(|files| written_calls(here, there, files));
                Only { calls, ..in_files(here, &comparison.only[side], &window) }
            })
        }
    };
    let (only_in_a, only_in_b) = (page_of(&a, &in_a, &window), page_of(&b, &in_b, &window));
    let lengths = [&only_in_a, &only_in_b]
        .map(|side| side.total_files.max(side.total_functions).max(side.total_calls.unwrap_or(0)));
    let longest = lengths[0].max(lengths[1]).max(total_options);
    window.check(longest)?;
    Ok(Difference {
        options,
        total_options,
        only_in_a,
        only_in_b,
        next_cursor: window.next_cursor(longest),
    })
}

const TOO_MANY_FILES: &str = "Not linked: the calls, and the code under macros that follow from the \
    options, since more than 64 files differ. Pass a path_prefix with fewer than 2,000 files to compare those too.";

fn in_files(here: &CallGraph, changes: &[FileChange], window: &Window) -> Only {
    let mut only = Only::default();
    for change in changes {
        only.files.extend(change.is_whole.then_some(change.file));
        let (first, count) =
            (only.total_functions, change.regions.iter().map(|it| it.functions).sum::<usize>());
        only.total_functions += count;
        // Only the files on this page are read.
        if first < window.end() && first + count > window.start {
            let differs = |it: &FunctionId| {
                change.regions.iter().any(|region| region.guard == here.definition(*it).guard)
            };
            let functions =
                (first..).zip(here.functions_in(change.file).into_iter().filter(differs));
            only.functions.extend(
                functions
                    .filter(|(at, _)| (window.start..window.end()).contains(at))
                    .map(|(_, it)| it),
            );
        }
    }
    only
}

/// The written calls that are live here and not there.
fn written_calls(here: &CallGraph, there: &CallGraph, files: &[FileId]) -> Vec<Link> {
    let (ours, theirs, mut calls) = (&here.preprocessor, &there.preprocessor, Vec::new());
    for &file in files {
        let head = here.index.head(file);
        let is_bare_header =
            head.functions.is_empty() && crag_graph_core::paths::is_header(&here.index.path(file));
        if is_bare_header
            || !ours.state(file, &[]).is_live()
            || (head.guards.is_empty() && theirs.state(file, &[]).is_live())
        {
            continue;
        }
        for caller in here.functions_in(file).into_iter().chain(here.other_callers_in(file)) {
            let guard = here.definition(caller).guard;
            let differs = |usage: &Usage, name: &str| {
                ours.report_causes(&ours.residual(file, &[usage.guard]));
                let is_only_here = ours.state(file, &[usage.guard]).is_live()
                    && !theirs.state(file, &[guard, usage.guard]).is_live();
                if ours.is_macro_name(name) {
                    here.index.gaps.report(Gap::MacroCallsLeftOut);
                }
                is_only_here
                    && (here.macros_named(name).is_empty()
                        || !here.functions_named(name).is_empty())
            };
            if ours.state(file, &[guard]).is_live() {
                calls.extend(here.written_links(caller, Follow::Calls, &differs));
            }
        }
    }
    calls
}

fn around_function(
    here: &CallGraph,
    there: &CallGraph,
    selection: &crag_graph_core::graph::Selection,
    files: Option<&[FileId]>,
    window: &Window,
) -> Only {
    let (mut only, mut calls) = (Only::default(), Vec::new());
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
    calls.extend(own.filter(|link| !elsewhere.contains(&site(link))));
    if let Some(files) = files.map(rustc_hash::FxHashSet::<&FileId>::from_iter) {
        only.functions.retain(|function| files.contains(&function.file));
        calls.retain(|link| files.contains(&link.caller.file));
    }
    calls.sort_by_cached_key(|link| (here.index.path(link.caller.file), link.line));
    only.files = only
        .functions
        .iter()
        .map(|function| function.file)
        .filter(|&file| !there.preprocessor.state(file, &[]).is_live())
        .collect();
    only.files.dedup();
    let (total_functions, functions) =
        (only.functions.len(), only.functions[window.of(only.functions.len())].to_vec());
    Only { functions, total_functions, calls: Some(calls), ..only }
}

fn page_of(graph: &CallGraph, only: &Only, window: &Window) -> Side {
    let (files, calls) = (&only.files, only.calls.as_deref().unwrap_or_default());
    Side {
        config: ConfigSummary::of(graph.config()),
        files: files[window.of(files.len())]
            .iter()
            .map(|&file| graph.index.path(file).to_string())
            .collect(),
        functions: only.functions.iter().map(|&function| Function::new(graph, function)).collect(),
        calls: calls[window.of(calls.len())]
            .iter()
            .map(|link| Edge::to_callee(graph, link, 1))
            .collect(),
        total_files: files.len(),
        total_functions: only.total_functions,
        total_calls: only.calls.as_ref().map(Vec::len),
    }
}

impl mortise_sdk::View for Difference {
    fn view(&self) -> String {
        let mut text = String::new();
        diff_options::write(&self.options, self.total_options, &mut text);
        for (name, side) in [("a", &self.only_in_a), ("b", &self.only_in_b)] {
            let totals = [
                (Some(side.total_files), "file"),
                (Some(side.total_functions), "function"),
                (side.total_calls, "call"),
            ];
            let totals = totals.into_iter().filter_map(|(count, noun)| Some(counted(count?, noun)));
            let totals = totals.collect::<Vec<_>>().join(", ");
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
