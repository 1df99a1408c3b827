//! The tools. Each module has its tools' arguments and results.

mod files;
mod lists;
mod messages;
mod scope;
mod search;
mod session;
mod upkeep;

use mortise_sdk::manifest::Exposure;
use mortise_sdk::{Result, Tool};

pub const INDEX_TOOL: &str = "index_history";
pub const IDLE_TOOL: &str = "purge_history";
pub const FORGET_TOOL: &str = "forget_history";
pub const STATUS_TOOL: &str = "history_status";

pub fn all() -> Vec<Tool> {
    let [search, by_file, related, detail, messages, list, stats] = crate::tool_names::LISTED;
    let tools = [
        Tool::new(
            search,
            "Searches past agent sessions: prompts, replies, reasoning, and this project's tool input and output. Each result has the message that matched, and its conclusion.",
            search::search,
        ),
        Tool::new(by_file, "The past sessions that changed, read or named a file.", files::find),
        Tool::new(
            related,
            "Past sessions about a task, by their titles and first prompts. Use it before starting one.",
            search::related,
        ),
        Tool::new(
            detail,
            "One session in brief: its first prompt, last reply, changed files, cost and tokens.",
            session::detail,
        ),
        Tool::new(messages, "A page of one session's messages, oldest first.", messages::messages),
        Tool::new(list, "Past sessions, newest or largest first.", lists::list),
        Tool::new(
            stats,
            "How many past sessions there are, their cost, their sizes and their directories.",
            lists::stats,
        ),
    ];
    let index =
        Tool::with_view(INDEX_TOOL, "Brings the index of past sessions up to date.", upkeep::index);
    let purge = Tool::new(IDLE_TOOL, "Erases deleted sessions from the index.", upkeep::idle);
    let status = Tool::new(STATUS_TOOL, "Says which agents' sessions can be read.", upkeep::status);
    let forget =
        Tool::with_view(FORGET_TOOL, "Erases sessions from history for good.", upkeep::forget);
    tools
        .into_iter()
        .map(Tool::read_only)
        .chain([index, purge, status].map(|tool| tool.harmless().exposed(Exposure::Host)))
        .chain([forget.exposed(Exposure::Host)])
        .collect()
}

/// Validates a `limit` argument, and caps it at `max`.
fn limit(given: Option<i64>, default: usize, max: usize) -> Result<usize> {
    match given {
        Some(given @ ..0) => {
            Err(mortise_sdk::Error::invalid(format!("limit is {given}; give a number up to {max}")))
        }
        given => Ok(given.map_or(default, |given| given.min(max as i64) as usize)),
    }
}

fn rounded(number: f64, decimals: i32) -> f64 {
    // Adding zero turns the -0 of an empty sum into 0.
    (number * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals) + 0.0
}
