//! `mortise call` and `mortise index`.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value};

use mortise_config::packages::schema::admits;
use mortise_gateway::{Gateway, Reply};
use mortise_terminal::output;

pub async fn call(
    gateway: &Arc<Gateway>,
    name: &str,
    pairs: &[String],
    is_json: bool,
) -> Result<()> {
    let tool = gateway.catalog.callable_tool(name).map_err(|message| anyhow!(message))?;
    let arguments = read_pairs(&tool.spec().input_schema, pairs)?;
    output::print_reply(mortise_terminal::call(gateway, tool, arguments, is_json).await?, is_json)
}

pub async fn flag(gateway: &Arc<Gateway>, flag: mortise_manifest::Flag) -> Result<()> {
    let tool = gateway
        .catalog
        .find(&flag.tool)
        .with_context(|| format!("--{} needs a plugin that is not in use", flag.name))?;
    output::print_reply(mortise_terminal::call(gateway, tool, flag.arguments, false).await?, false)
}

/// One plugin's failure does not stop the others.
pub async fn index(
    gateway: &Arc<Gateway>,
    directory: Option<String>,
    rebuild: bool,
    is_json: bool,
) -> Result<()> {
    ensure!(gateway.catalog.index_tools().next().is_some(), "no plugin in use keeps an index");
    let mut arguments = Map::from_iter([("rebuild".to_owned(), rebuild.into())]);
    arguments.extend(directory.map(|directory| ("directory".to_owned(), directory.into())));

    let (mut values, mut failures) = (Map::new(), Vec::new());
    for tool in gateway.catalog.index_tools() {
        let plugin = tool.plugin.name();
        let mut arguments = arguments.clone();
        // Drop the directory argument for an index that does not belong to a workspace.
        arguments.retain(|name, _| tool.spec().input_schema["properties"].get(name).is_some());
        match mortise_terminal::call(gateway, tool, arguments, is_json).await {
            Ok(Reply { value: Some(json), .. }) if is_json => {
                values.insert(plugin.to_owned(), serde_json::from_str(&json)?);
            }
            Ok(reply) => output::print_reply(reply, false)?,
            Err(error) => failures.push(format!("{plugin}: {error}")),
        }
    }
    if is_json {
        output::print(&Value::Object(values).to_string())?;
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Values stay strings, which the gateway reads by the schema. A list is given as JSON, or an
/// item at a time.
pub(super) fn read_pairs(schema: &Value, pairs: &[String]) -> Result<Map<String, Value>> {
    let mut arguments = Map::new();
    for pair in pairs {
        let (key, text) = pair.split_once('=').with_context(|| {
            format!("`{pair}` is not KEY=VALUE; `mortise tools TOOL` lists a tool's keys")
        })?;
        let property = &schema["properties"][key];
        // An argument that takes a string or a list becomes a list when it is repeated.
        let earlier = arguments.get_mut(key).filter(|_| admits(property, "array"));
        let is_repeated = earlier.is_some();
        if let Some(first) = earlier.filter(|it| it.is_string()) {
            *first = Value::Array(vec![first.take()]);
        }
        if admits(property, "array") && (is_repeated || !admits(property, "string")) {
            let items = serde_json::from_str(text).unwrap_or_else(|_| vec![Value::from(text)]);
            if let Value::Array(list) = arguments.entry(key).or_insert(Value::Array(Vec::new())) {
                list.extend(items);
            }
        } else {
            if admits(property, "object") && !admits(property, "string") {
                check_json(key, text)?;
            }
            ensure!(
                arguments.insert(key.to_owned(), text.into()).is_none(),
                "`{key}` is given twice"
            );
        }
    }
    Ok(arguments)
}

fn check_json(key: &str, text: &str) -> Result<()> {
    let (name, value) = text.split_once('=').unwrap_or(("NAME", "VALUE"));
    ensure!(
        serde_json::from_str::<Value>(text).is_ok(),
        "`{key}` takes a JSON object, such as {key}='{}'",
        serde_json::json!({name: value})
    );
    Ok(())
}
