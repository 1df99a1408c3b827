//! Other plugins' tools and parsers, played by a test's own functions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use mortise_text::path::file_name;
use serde_json::{Value, json};

use super::{Result, error, files, require, with};
use crate::ErrorKind;
pub use crate::bindings::tool::mortise::plugin::plugins::*;
use crate::{config, outline};

type Handler = Rc<dyn Fn(Value) -> crate::Result<Value>>;
type Parse<T, Refusal> = Rc<dyn Fn(&str, &[u8]) -> std::result::Result<T, Refusal>>;

#[derive(Default)]
pub(crate) struct Others {
    pub tools: BTreeMap<String, Handler>,
    pub grammars: Vec<(Parser, Parse<Outline, outline::Refusal>)>,
    pub config_parsers: Vec<(Parser, Parse<Configuration, config::Refusal>)>,
}

fn check_tool(tool: &str) -> Result<()> {
    let names_it =
        |name: &String| name.strip_prefix('*').map_or(name == tool, |it| tool.ends_with(it));
    require(format_args!("call {tool}"), |asked| asked.tools.iter().any(names_it))
}

fn check_parsers() -> Result<()> {
    require("run parsers", |asked| asked.parsers)
}

pub fn list_tools() -> String {
    let names: Vec<_> = with(|state| state.others.tools.keys().cloned().collect());
    let entry = |name| json!({"name": name, "plugin": "test", "description": "", "input_schema": {"type": "object"}});
    names.iter().filter(|name| check_tool(name).is_ok()).map(entry).collect::<Value>().to_string()
}

pub fn list_bindings() -> Vec<Bindings> {
    Vec::new()
}

pub fn read_bindings(_plugin: &str) -> Option<String> {
    None
}

pub fn call_tools(calls: &[ToolCall]) -> Vec<Result<String>> {
    let call = |ToolCall { tool, arguments }: &ToolCall| {
        check_tool(tool)?;
        let handler = with(|state| state.others.tools.get(tool).cloned())
            .ok_or_else(|| error(ErrorKind::NotFound, format_args!("there is no tool {tool}")))?;
        let arguments =
            serde_json::from_str(arguments).map_err(|it| error(ErrorKind::Invalid, it))?;
        handler(arguments).map(|value| value.to_string()).map_err(|it| error(ErrorKind::Failed, it))
    };
    calls.iter().map(call).collect()
}

pub fn grammars() -> Result<Vec<Parser>> {
    check_parsers()?;
    Ok(with(|state| state.others.grammars.iter().map(|(about, _)| about.clone()).collect()))
}

pub fn config_parsers() -> Result<Vec<Parser>> {
    check_parsers()?;
    Ok(with(|state| state.others.config_parsers.iter().map(|(about, _)| about.clone()).collect()))
}

pub fn parse_config(path: &str, content: &[u8]) -> Result<ParsedConfig> {
    check_parsers()?;
    let mut parsers = with(|state| state.others.config_parsers.clone());
    parsers.sort_by_key(|(about, _)| !files::matches(&about.patterns, path));
    for (about, parse) in parsers {
        match parse(file_name(path), content) {
            Ok(configuration) => return Ok(ParsedConfig { format: about.name, configuration }),
            Err(config::Refusal::OtherFormat) => {}
            Err(config::Refusal::Malformed(config::Diagnostic { line, message })) => {
                return Err(error(
                    ErrorKind::Invalid,
                    format_args!("{path}: line {line}: {message}"),
                ));
            }
        }
    }
    Err(error(ErrorKind::Invalid, format_args!("{path} is in none of the known config formats")))
}

pub fn parse_source(path: &str, content: &[u8]) -> Result<ParsedSource> {
    check_parsers()?;
    let grammars = with(|state| state.others.grammars.clone());
    for (about, parse) in grammars.into_iter().filter(|it| files::matches(&it.0.patterns, path)) {
        match parse(file_name(path), content) {
            Ok(outline) => return Ok(ParsedSource { language: about.name, outline }),
            Err(outline::Refusal::OtherLanguage) => {}
            Err(outline::Refusal::Skipped(reason)) => {
                return Err(error(ErrorKind::Invalid, reason));
            }
        }
    }
    Err(error(ErrorKind::Invalid, format_args!("no grammar takes {}", file_name(path))))
}

#[derive(Debug)]
pub struct SourceBatch {
    root: String,
    paths: RefCell<Vec<String>>,
}

impl SourceBatch {
    pub fn start(root: &str, paths: &[String]) -> Result<Self> {
        check_parsers()?;
        files::check_root(root, false)?;
        Ok(Self { root: root.to_owned(), paths: paths.to_vec().into() })
    }

    /// Gives one file at a time, the last first, so that a test fails if it relies on more.
    pub fn next(&self) -> Vec<ParsedFile> {
        let Some(path) = self.paths.borrow_mut().pop() else { return Vec::new() };
        let stamp = files::stat(&self.root, &path).map_or(0, |entry| entry.stamp);
        let outcome = files::read(&self.root, &path).and_then(|bytes| parse_source(&path, &bytes));
        vec![ParsedFile { path, stamp, outcome }]
    }
}
