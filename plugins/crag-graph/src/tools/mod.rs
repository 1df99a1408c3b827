//! The tools. Each module has one tool's arguments, its result, and the text form of that result.

mod answer;
pub mod arguments;
mod calls;
mod changed;
mod configure;
mod details;
mod diff;
mod diff_options;
mod entry_points;
mod explain;
mod export;
mod formats;
mod impact;
mod map;
mod notes;
mod option;
mod outline;
mod path;
mod references;
mod schemas;
mod search;
mod shapes;
mod source;
mod stats;
mod symbols;
mod tree;
mod walk;

use crag_graph_core::index::Need;
use mortise_sdk::Tool;
use mortise_sdk::manifest::{Exposure, Manifest};

use crate::environment::Environment;
use answer::answer;

pub const INDEX_TOOL: &str = "index_graph";

pub fn all<W: Environment + From<String>>() -> Vec<Tool> {
    macro_rules! tool {
        ($name:expr, $run:path, $arguments:ty, $description:expr) => {
            tool!($name, $run, $arguments, $description, Need::Graph)
        };
        ($name:expr, $run:path, $arguments:ty, $description:expr, $need:expr) => {
            Tool::with_view($name, $description, |arguments: $arguments| {
                let workspace = W::from(arguments.workspace.root()?);
                answer(&workspace, $need, |context| $run(context, &arguments))
            })
        };
    }
    let index = |arguments: configure::Index| {
        let workspace = W::from(arguments::required_root(&arguments.directory)?);
        answer(
            &workspace,
            if arguments.rebuild { Need::Rebuild } else { Need::Search },
            stats::size,
        )
    };
    let callers = |arguments: calls::Callers| {
        let workspace = W::from(arguments.calls.workspace.root()?);
        answer(&workspace, Need::Graph, |context| calls::callers(context, &arguments))
    };
    let configure = |arguments: configure::Configure| {
        let workspace = W::from(arguments.workspace.root()?);
        let roots = arguments.roots.as_ref().map(|it| crate::roots::set(&workspace, it));
        roots.transpose().map_err(crate::convert::error_to_sdk)?;
        answer(&workspace, Need::Graph, |context| configure::configure(context, &arguments))
    };
    vec![
        Tool::with_view(
            "configure",
            "Makes a workspace the default, and lists its build configs. Other tools index by themselves.",
            configure,
        ).harmless(),
        tool!(
            "preprocess_config", configure::preprocess, configure::Preprocess,
            "For C: loads the config that filters later answers, such as a .config, defconfig, header or compile_commands.json. With no arguments, clears it."
        ).harmless(),
        tool!(
            "query_graph", search::search, search::Arguments,
            "Start here to find code by name or by what it does, in any language. With details, one call answers how something works.",
            Need::Search
        ).read_only(),
        tool!(
            "find_references", references::find, references::Arguments,
            "Use in place of grep for a name: the definitions and uses of a type, field, variable, constant, macro or function, without namesakes, comments or strings. kind=implementation gives subclasses, implementers and overrides."
        ).read_only(),
        tool!(
            "get_outline", outline::outline, outline::Arguments,
            "Use before reading a file: its symbols, signatures and lines. For a directory or a new project: its parts, key symbols, entry points, routes and tests."
        ).read_only(),
        tool!(
            "get_impact", impact::impact, impact::Arguments,
            "Use before or after an edit: what it changes, what uses that, and which tests to run. Default: the uncommitted changes."
        ).read_only(),
        Tool::with_view(
            "get_callers",
            "Who calls a function, with each line. Unlike grep, it tells namesakes apart and can go several levels up.",
            callers,
        ).read_only(),
        tool!(
            "get_callees", calls::callees, calls::Calls,
            "What a function calls, and where each is defined."
        ).read_only(),
        tool!(
            "get_call_path", path::path, path::Arguments,
            "How function A leads to B: a shortest chain of calls. Without A, the entry points that reach B."
        ).read_only(),
        tool!(
            "graph_stats", stats::stats, stats::Arguments,
            "What is indexed, and which files were skipped."
        ).read_only(),
        tool!(
            "get_function", source::source, source::Arguments,
            "The source of one function, class, struct, variable or macro. Cheaper than reading its file."
        ).read_only(),
        tool!(
            "explain_condition", explain::explain, explain::Subject,
            "Why code is compiled or not, or why a Kconfig option has its value, and what to enable."
        ).read_only(),
        tool!(
            "diff_configs", diff::diff, diff::Sides,
            "The options that differ between two configs, and the code that each turns on or off."
        ).read_only(),
        tool!(
            "export_graph", export::export, export::Export,
            "The call graph as data or a diagram: all of it, some directories, or around one function."
        ).read_only(),
        Tool::with_view(INDEX_TOOL, "Brings the call graph's index up to date.", index).harmless().exposed(Exposure::Host),
    ]
}

/// A model reads every schema in every session, so an argument that many tools take is described
/// at one of them.
pub fn describe_shared_arguments_once(manifest: &mut Manifest) {
    const HOMES: [(&str, &[&str]); 3] = [
        ("configure", &["workspace_path"]),
        (
            "preprocess_config",
            &["config_path", "define_overrides", "target", "stage", "config_kind"],
        ),
        ("get_callers", &["limit", "cursor", "func", "depth", "include_indirect"]),
    ];
    for tool in &mut manifest.tools {
        let shared = HOMES.iter().filter(|(home, _)| *home != tool.name).flat_map(|it| it.1);
        for (name, place) in
            shared.flat_map(|it| ["", "/properties/a", "/properties/b"].map(|place| (it, place)))
        {
            let schema = tool.input_schema.pointer_mut(&format!("{place}/properties/{name}"));
            let is_own = *name == "func" && matches!(&*tool.name, "export_graph" | "diff_configs");
            schema
                .filter(|_| !is_own)
                .and_then(|it| it.as_object_mut()?.shift_remove("description"));
        }
    }
}
