//! The tools: each takes its arguments, asks the layers below, and drafts an answer.

mod arguments;
mod batch;
mod blame;
mod calls;
pub mod diff;
mod files;
pub mod guidance;
mod history;
mod hits;
mod overview;
mod page;
mod projects;
mod reading;
mod search;
mod status;
mod symbol;

use std::fmt::Debug;

use mortise_sdk::manifest::{Annotations, Exposure, Role};
use mortise_sdk::{Reply, Result, Tool};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{executor, reply_cache, settings};

const READS_THE_WORLD: Annotations =
    Annotations { read_only: true, destructive: false, idempotent: true, open_world: true };

macro_rules! tool {
    ($name:literal, $run:path, $description:literal) => {
        describe(concat!("opengrok_", $name), $description, |it| serve($name, it, $run))
    };
}

#[rustfmt::skip]
pub fn all() -> Vec<Tool> {
    let listed = [
        tool!("search_code", search::code, "Searches the code. The query is in Lucene's syntax: words, \"phrases\", AND, OR, -word, pre*, /token/. One word of code, such as c->count, is searched as it is. Counts and offsets are of files."),
        tool!("find_file", search::by_name, "Finds files by name. Takes a name, a part of a path, or a glob such as src/**/*.hpp."),
        tool!("search_pattern", search::by_pattern, "Finds the lines that match a regular expression. It is case-sensitive unless it starts with (?i), and fastest when it holds a literal word."),
        tool!("batch_search", batch::search, "Runs up to 10 searches at once. A line that an earlier query shows is not repeated.").per_minute(5).role(Role::Developer),
        tool!("search_and_read", reading::search_and_read, "Searches, and shows the code around each file's first match. It saves reading each file in a call of its own.").per_minute(10),
        tool!("get_all_matches", search::all_matches, "Gives every matching line of one file. Use it when a search says that a file has more."),
        tool!("search_suggest", projects::suggest, "Completes a partial word from the index. Use it when unsure of a name."),
        tool!("get_symbol_context", symbol::context, "Gives a name's definition, header and sample uses. Start here for a function or a type; Owner::name prefers that owner's."),
        tool!("get_file_content", reading::content, "Reads a file. Give a range of lines where you can."),
        tool!("get_file_symbols", files::symbols, "Lists what a file defines, with lines. Use it to choose a range before reading."),
        tool!("browse_directory", files::browse, "Lists a directory. Directories come first, then files with their sizes."),
        tool!("list_projects", projects::list, "Lists the projects of every server. They are shown by group."),
        tool!("get_file_history", history::plain, "Lists the commits of a file or a directory. The newest comes first."),
        tool!("get_file_history_with_files", history::with_files, "Lists a file's commits with the other files that each changed. Use it to see what changes together."),
        tool!("get_file_diff", diff::between, "Compares two revisions of a file. Take their ids from its history."),
        tool!("get_file_annotate", blame::annotate, "Shows a file's lines with the commit that last changed each. Without a range, it shows the first 50."),
        tool!("blame", blame::table, "Gives the commit, author and date of each line. It can add those commits' diffs."),
        tool!("what_changed", blame::recent, "Lists the lines of a file that changed in the last days. They are grouped by commit, newest first."),
        tool!("call_graph", calls::graph, "Gives a function's references, callers and callees. A caller says under which #if it calls.").per_minute(5).role(Role::Developer),
        tool!("dependency_map", calls::dependencies, "Maps the files that a file imports, and those that use it. It gives up to 50 in each direction.").per_minute(10).role(Role::Developer),
        tool!("get_compile_info", files::compile_info, "Gives a file's compiler, standard, include paths and defines. They come from this machine's compile_commands.json.").read_only(),
        tool!("index_health", status::health, "Checks the connection to OpenGrok. It gives the latency, the number of projects, and what is wrong."),
        tool!("get_download_url", files::download_url, "Gives the address from which a file can be downloaded. Use it for a binary or a huge file."),
        tool!("list_groups", projects::groups, "Lists the groups of projects."),
        tool!("get_suggest_popularity", projects::popularity, "Lists a project's most searched terms. It needs an API token."),
        tool!("get_project_repositories", projects::repositories, "Lists a project's repositories. It needs an API token."),
    ];
    let for_scripts = [
        tool!("trace_call_chain", calls::trace, "Follows a function's callers or callees, up to 4 deep.").role(Role::Developer),
        tool!("get_file_overview", overview::of_file, "Gives a file's size, outline, imports and latest authors."),
        tool!("get_guidance_for_path", overview::guidance, "Gives the AGENTS.md or CLAUDE.md of each directory above a file."),
    ];
    let for_scripts = for_scripts.map(|tool| tool.exposed(Exposure::Scripts));
    listed.into_iter().chain(for_scripts).chain(crate::scripting::tools()).chain(guidance::tools()).collect()
}

/// Declares a tool. The first sentence of `description` is also its brief description.
fn describe<A>(name: &'static str, description: &'static str, run: fn(A) -> Result<Reply>) -> Tool
where
    A: DeserializeOwned + JsonSchema + 'static,
{
    let brief = description.find(". ").map_or(description, |end| &description[..=end]);
    let tool = Tool::with_reply(name, description, run).brief(brief);
    tool.annotated(READS_THE_WORLD).exposed(Exposure::BehindCodeMode).per_minute(60)
}

fn serve<A: Debug>(
    name: &str,
    arguments: A,
    run: impl AsyncFnOnce(A) -> Result<Reply>,
) -> Result<Reply> {
    settings::load()?;
    let key = format!("{name} {:?} {arguments:?}", mortise_sdk::audience());
    reply_cache::get_or_make(key, || executor::block_on(run(arguments)))
}
