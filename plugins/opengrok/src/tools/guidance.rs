//! The prompts, the help for each tool, and the completion of their arguments.

use mortise_sdk::manifest::{Exposure, Manifest};
use mortise_sdk::{Error, ErrorKind, Reply, Result, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::arguments::non_blank;
use crate::render::markup;
use crate::server::projects;
use crate::{executor, settings, text};

/// Each prompt's name, and the tool that generates it.
pub const PROMPTS: [(&str, &str); 4] = [
    ("investigate-symbol", "opengrok_prompt_investigate_symbol"),
    ("find-feature", "opengrok_prompt_find_feature"),
    ("review-file", "opengrok_prompt_review_file"),
    ("debug-issue", "opengrok_prompt_debug_issue"),
];
pub const HELP: &str = "opengrok_tool_help";
pub const COMPLETE: &str = "opengrok_complete";

const ARGUMENT_WIDTH: usize = 256;

pub fn tools() -> [Tool; 6] {
    let [symbol, feature, file, issue] = PROMPTS.map(|(_, tool)| tool);
    let tools = [
        Tool::with_reply(
            symbol,
            "Study a symbol's definition, uses and recent changes.",
            investigate_symbol,
        ),
        Tool::with_reply(feature, "Locate the files and entry points of a feature.", find_feature),
        Tool::with_reply(file, "Review a file with its history, symbols and callers.", review_file),
        Tool::with_reply(
            issue,
            "Trace an error to its source and to the commit behind it.",
            debug_issue,
        ),
        Tool::with_reply(HELP, "Help for one OpenGrok tool.", help),
        Tool::new(COMPLETE, "Completes the name of a project or a tool.", complete),
    ];
    tools.map(|tool| tool.read_only().exposed(Exposure::Host))
}

/// Quotes a prompt's argument on one line, without markup or invisible characters.
fn escape_inline(argument: &str) -> String {
    let plain = argument.replace(
        |it| {
            matches!(it, '`' | '<' | '>' | '"') || (crate::paths::is_hidden(it) && !it.is_control())
        },
        "",
    );
    format!("\"{}\"", text::truncate_chars(&text::one_line(&plain), ARGUMENT_WIDTH))
}

/// Builds a prompt. It names no tool, since code mode has the same operations under other names.
fn prompt(task: String, project: Option<&str>, steps: &[&str]) -> Result<Reply> {
    let place =
        project.map(|it| format!(" in the project {}", escape_inline(it))).unwrap_or_default();
    let steps: String =
        (1..).zip(steps).map(|(number, step)| format!("\n{number}. {step}")).collect();
    Ok(Reply::text(format!(
        "{task}{place}, with the OpenGrok tools. Cite each file and line.\n{steps}"
    )))
}

#[derive(Deserialize, JsonSchema)]
struct SymbolPrompt {
    /// The name of a function, a type or a variable.
    symbol: String,
    /// Where to look.
    project: Option<String>,
}

fn investigate_symbol(it: SymbolPrompt) -> Result<Reply> {
    let steps = [
        "Get the symbol's context: its definition, header and sample uses.",
        "Find its callers and what it calls, and note any #if around them.",
        "Read the history of the defining file, and blame the definition's lines.",
        "Say what it does, who depends on it, and what has changed lately.",
    ];
    prompt(
        format!("Investigate the symbol {}", escape_inline(&it.symbol)),
        non_blank(&it.project),
        &steps,
    )
}

#[derive(Deserialize, JsonSchema)]
struct FeaturePrompt {
    /// What the code does, in a few words.
    feature: String,
    /// Where to look.
    project: Option<String>,
}

fn find_feature(it: FeaturePrompt) -> Result<Reply> {
    let steps = [
        "In one batch, search the text, the definitions and the paths for its likely words.",
        "List the symbols of the best files, and read only the ranges that matter.",
        "Follow the callers up to the entry points.",
        "Name the files, the entry points, and how control passes between them.",
    ];
    prompt(
        format!("Find the code for the feature {}", escape_inline(&it.feature)),
        non_blank(&it.project),
        &steps,
    )
}

#[derive(Deserialize, JsonSchema)]
struct ReviewPrompt {
    /// From the project's top.
    path: String,
    /// The file's project.
    project: String,
}

fn review_file(it: ReviewPrompt) -> Result<Reply> {
    let steps = [
        "List the file's symbols, and read it range by range.",
        "Read its history, and the diffs of its latest commits.",
        "Find the callers of its public functions, and check what they assume.",
        "Report faults and risks, the gravest first.",
    ];
    prompt(format!("Review the file {}", escape_inline(&it.path)), Some(&it.project), &steps)
}

#[derive(Deserialize, JsonSchema)]
struct IssuePrompt {
    /// The text of the error.
    error: String,
    /// Where to look.
    project: Option<String>,
}

fn debug_issue(it: IssuePrompt) -> Result<Reply> {
    let steps = [
        "Search for the fixed part of the message, as a phrase.",
        "Read the function that raises it, and follow its callers.",
        "Blame those lines, and read the diff of the commit behind them.",
        "Give the likeliest cause, the evidence for it, and a fix.",
    ];
    prompt(format!("Trace the error {}", escape_inline(&it.error)), non_blank(&it.project), &steps)
}

/// The tools that a client may see. They are read from the manifest, since the component has no
/// code to generate schemas.
fn documented() -> Result<Vec<mortise_sdk::manifest::Tool>> {
    let manifest: Manifest = serde_json::from_str(include_str!("../../manifest.json"))?;
    Ok(manifest
        .tools
        .into_iter()
        .filter(|tool| tool.exposure == Exposure::BehindCodeMode)
        .collect())
}

#[derive(Deserialize, JsonSchema)]
struct Help {
    /// The tool's name.
    name: String,
}

fn help(Help { name }: Help) -> Result<Reply> {
    let tools = documented()?;
    let Some(tool) =
        tools.iter().find(|it| it.name == name || it.name.strip_prefix("opengrok_") == Some(&name))
    else {
        let names: Vec<_> = tools.iter().map(|it| &*it.name).collect();
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("there is no tool {}; choose from {}", text::quoted(&name), names.join(", ")),
        ));
    };
    let schema = &tool.input_schema;
    let rows = schema["properties"].as_object().into_iter().flatten().map(|(name, it)| {
        let is_required =
            schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let values = match (it.get("enum"), it.get("maximum")) {
            (Some(choices), _) => choices.to_string(),
            (_, Some(max)) => format!("{} to {max}", it["minimum"]),
            _ => it["type"].as_str().unwrap_or_default().to_owned(),
        };
        let default = if is_required {
            "required".to_owned()
        } else {
            it.get("default").map(Value::to_string).unwrap_or_default()
        };
        [name.clone(), values, default, it["description"].as_str().unwrap_or_default().to_owned()]
    });
    let table = markup::table(["Argument", "Values", "Default", "Meaning"], rows);
    Ok(Reply::text(format!("# {}\n\n{}\n\n{table}\n", tool.name, tool.description)))
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the host sends them all")]
struct CompletionRequest {
    reference: String,
    argument: String,
    value: String,
    context: Option<Map<String, Value>>,
}

#[derive(Serialize, JsonSchema)]
struct Completions {
    values: Vec<String>,
}

fn complete(it: CompletionRequest) -> Result<Completions> {
    settings::load()?;
    let mut values: Vec<_> = match &*it.argument {
        "project" => executor::block_on(projects::inventory())?
            .projects()
            .map(|project| project.label())
            .collect(),
        "name" => documented()?.into_iter().map(|tool| tool.name).collect(),
        _ => Vec::new(),
    };
    values.retain(|name| name.to_lowercase().contains(&it.value.to_lowercase()));
    Ok(Completions { values })
}
