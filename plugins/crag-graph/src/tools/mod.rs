//! The tools. Each module has one tool's arguments, its result, and the text form of that result.

mod answer;
pub mod arguments;
mod calls;
mod configure;
mod diff;
mod diff_options;
mod entry_points;
mod explain;
mod export;
mod formats;
mod notes;
mod option;
mod path;
mod schemas;
mod search;
mod shapes;
mod source;
mod stats;
mod tree;
mod walk;

use mortise_sdk::Tool;
use mortise_sdk::manifest::Exposure;

use crate::environment::Environment;
use answer::answer;

pub const INDEX_TOOL: &str = "index_graph";

pub fn all<W: Environment + From<String>>() -> Vec<Tool> {
    macro_rules! tool {
        ($name:expr, $run:path, $arguments:ty, $description:expr) => {
            Tool::with_view($name, $description, |arguments: $arguments| {
                let workspace = W::from(arguments.workspace.root()?);
                answer(&workspace, false, |context| $run(context, &arguments))
            })
        };
    }
    let index = |arguments: configure::Index| {
        let workspace = W::from(arguments::required_root(&arguments.directory)?);
        answer(&workspace, arguments.rebuild, stats::size)
    };
    let configure = |arguments: configure::Configure| {
        let workspace = W::from(arguments.workspace.root()?);
        let roots = arguments.roots.as_ref().map(|it| crate::roots::set(&workspace, it));
        roots.transpose().map_err(crate::convert::error_to_sdk)?;
        answer(&workspace, false, |context| configure::configure(context, &arguments))
    };
    vec![
        Tool::with_view(
            "configure",
            "Indexes a workspace and makes it the default for later calls. Gives its statistics and the config files found in it.",
            configure,
        ).harmless(),
        tool!(
            "preprocess_config", configure::preprocess, configure::Preprocess,
            "Loads the build configuration that later answers are filtered by: a Kconfig .config or defconfig, C header, Makefile, JSON or compile_commands.json, and overrides. With neither argument, clears it. Nothing is parsed again."
        ).harmless(),
        tool!(
            "query_graph", search::search, search::Arguments,
            "Finds live functions by name or by plain words, from their names, comments, paths and config options. Best first."
        ).read_only(),
        tool!(
            "get_callers", calls::callers, calls::Calls,
            "Who calls a function or uses a macro under the loaded config, with each call's place and condition."
        ).read_only(),
        tool!(
            "get_callees", calls::callees, calls::Calls,
            "What a function calls under the loaded config, with each call's place and condition."
        ).read_only(),
        tool!(
            "get_call_path", path::path, path::Arguments,
            "A shortest chain of live calls from function A to function B. If only another config has one, says what it needs. Without A, the entry points that reach B."
        ).read_only(),
        tool!(
            "graph_stats", stats::stats, stats::Arguments,
            "How many files, functions and calls are indexed, how many functions are live, the loaded config, and the files skipped."
        ).read_only(),
        tool!(
            "get_function", source::source, source::Arguments,
            "A function's source with line numbers, without the lines that the config leaves out."
        ).read_only(),
        tool!(
            "explain_condition", explain::explain, explain::Subject,
            "Why a function or a line is compiled or not: each #if, IS_ENABLED and Kbuild line that decides it, and the fewest config changes that make it live. For an option: why it has its value, who selects it, and which files hang on it."
        ).read_only(),
        tool!(
            "diff_configs", diff::diff, diff::Sides,
            "The options that differ between two configs, with the files and functions that each turns on or off, and the calls that are live under only one."
        ).read_only(),
        tool!(
            "export_graph", export::export, export::Export,
            "The live call graph as TSV, JSON, Graphviz DOT or Mermaid: all of it, some directories, or the surroundings of one function."
        ).read_only(),
        Tool::with_view(INDEX_TOOL, "Brings the call graph's index up to date.", index).harmless().exposed(Exposure::Host),
    ]
}
