//! JSON with comments and trailing commas.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

/// Strict options, so that a file that a client would reject is not accepted here.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse(text: &str) -> Result<Value> {
    Ok(jsonc_parser::parse_to_serde_value(text, &OPTIONS)?)
}

pub fn set(text: &str, path: &[&str], value: Option<&Value>) -> Result<String> {
    let root = CstRootNode::parse(text, &OPTIONS)?;
    let (last, parents) = path.split_last().context("there is no key")?;
    let object =
        parents.iter().fold(root.object_value_or_set(), |it, key| it.object_value_or_set(key));
    match (object.get(last), value) {
        (Some(old), Some(value)) => old.set_value(input(value)),
        (Some(old), None) => old.remove(),
        (None, Some(value)) => drop(object.append(last, input(value))),
        (None, None) => {}
    }
    Ok(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, it)| (key.clone(), input(it))).collect(),
        ),
    }
}
