//! `mortise tools`.

use std::fmt::Write;

use anyhow::{Result, anyhow};
use serde_json::Value;

use mortise_config::text::one_line;
use mortise_gateway::Catalog;
use mortise_terminal::output;

pub fn list(catalog: &Catalog) -> Result<()> {
    let width = catalog.callable().map(|tool| tool.spec().name.len()).max().unwrap_or(0);
    let mut text = String::new();
    let mut heading = "";
    for tool in catalog.callable() {
        if heading != tool.group() {
            heading = tool.group();
            match heading == tool.plugin.name() {
                true => writeln!(text, "{heading} {}", tool.plugin.manifest().version)?,
                false => writeln!(text, "{heading}")?,
            }
        }
        let description = one_line(&tool.spec().description);
        let first_sentence = description.split_inclusive(". ").next().unwrap_or_default();
        writeln!(text, "  {:width$}  {}", tool.spec().name, first_sentence.trim_end())?;
    }
    output::print(&text)
}

pub fn describe(catalog: &Catalog, name: &str) -> Result<()> {
    let tool = catalog.callable_tool(name).map_err(|message| anyhow!(message))?;
    let schema = &tool.spec().input_schema;
    let mut usage = format!("mortise call {name}");
    let mut arguments = String::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        write!(arguments, "\n  {key}: {}", type_name(property))?;
        if schema["required"].as_array().is_some_and(|required| required.iter().any(|it| it == key))
        {
            write!(usage, " {key}=…")?;
            arguments += ", required";
        } else if let Some(default) = property.get("default").filter(|it| !it.is_null()) {
            write!(arguments, ", default {default}")?;
        }
        if let Some(description) = property["description"].as_str() {
            write!(arguments, "\n      {}", one_line(description))?;
        }
    }
    output::print(&format!("{}\n\nUsage: {usage}\n{arguments}", tool.spec().description))
}

fn type_name(schema: &Value) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let names: Vec<_> = if let Some(choices) = schema["enum"].as_array() {
        choices.iter().map(word).collect()
    } else if let Some(only) = schema.get("const") {
        vec![word(only)]
    } else if let Some(branches) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        branches.iter().map(type_name).collect()
    } else if let Some(items) = schema.get("items") {
        vec![format!("list of {}", type_name(items))]
    } else {
        schema["type"]
            .as_array()
            .map_or_else(|| vec![word(&schema["type"])], |it| it.iter().map(word).collect())
    };
    names.into_iter().filter(|name| name != "null").collect::<Vec<_>>().join(" | ")
}
