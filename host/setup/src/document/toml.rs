//! Edits TOML while preserving its formatting.

use anyhow::{Context, Result};
use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike};

/// Marks a line for deletion. Removing the item directly would also remove the comments above it.
const REMOVAL_MARKER: &str = " # \u{e000}removed";

pub fn set(text: &str, path: &[&str], value: Option<&Value>) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    // Comments with no key after them would end up below what is added.
    let heading = if document.is_empty() { text } else { "" };
    if document.is_empty() {
        document.set_trailing("");
    }
    let (last, parents) = path.split_last().context("there is no key")?;
    let (mut table, mut is_inline) = (document.as_table_mut() as &mut dyn TableLike, false);
    for key in parents {
        let mut empty = Table::new();
        empty.set_implicit(true);
        let empty = if is_inline { Item::Value(InlineTable::new().into()) } else { empty.into() };
        let item = table.entry(key).or_insert(empty);
        is_inline |= item.is_inline_table();
        table = item.as_table_like_mut().with_context(|| format!("`{key}` is no table"))?;
    }
    match (table.get_mut(last), value.map(convert)) {
        (Some(Item::Value(old)), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (_, Some(toml_edit::Value::InlineTable(new))) if !is_inline => {
            table.insert(last, new.into_table().into());
        }
        (_, Some(new)) => drop(table.insert(last, new.into())),
        (Some(Item::Table(old)), None) if !old.is_implicit() && !old.is_dotted() => {
            old.clear();
            let gap = old.decor().prefix().and_then(|it| it.as_str());
            if gap == Some("\n") {
                old.decor_mut().set_prefix("");
            }
            old.decor_mut().set_suffix(REMOVAL_MARKER);
        }
        (Some(Item::Value(old)), None) if !is_inline => {
            *old = toml_edit::Value::from(0).decorated(" ", REMOVAL_MARKER);
        }
        (_, None) => drop(table.remove(last)),
    }
    let edited = document.to_string();
    let lines =
        edited.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(REMOVAL_MARKER));
    let gap = if heading.is_empty() { "" } else { "\n" };
    Ok([heading, gap].into_iter().chain(lines).collect())
}

fn convert(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(it) => (*it).into(),
        Value::Number(it) => {
            it.as_i64().map_or_else(|| it.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(it) => it.into(),
        Value::Array(items) => items.iter().map(convert).collect(),
        Value::Object(members) => members.iter().map(|(key, it)| (key, convert(it))).collect(),
    }
}
