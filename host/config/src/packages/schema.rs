//! Restricts tool schemas to a portable subset of JSON Schema. In some clients, one unsupported
//! schema hides every tool.

use anyhow::{Context, Result, bail, ensure};
use mortise_manifest::{PATH_KEYWORD, PathMark};
use serde_json::{Map, Value};

use super::check::visible;

const DEPTH: usize = 16;
const SUBSCHEMAS: usize = 2000;
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

/// Keywords whose value is a schema, or a list of them.
const SUBSCHEMA_KEYWORDS: [&str; 14] = [
    "items",
    "additionalProperties",
    "prefixItems",
    "oneOf",
    "anyOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords whose value maps names to schemas.
const SCHEMA_MAP_KEYWORDS: [&str; 4] =
    ["properties", "patternProperties", "dependentSchemas", "$defs"];

pub fn check_input(schema: &Value) -> Result<()> {
    Checker { needs_types: true, seen: 0 }.root(schema)
}

pub fn check_output(schema: &Value) -> Result<()> {
    Checker { needs_types: false, seen: 0 }.root(schema)
}

/// Whether the schema's `type`, or that of one of its branches, is `name`.
pub fn admits(schema: &Value, name: &str) -> bool {
    let mut branches = COMBINATORS.iter().filter_map(|key| schema[key].as_array()).flatten();
    match &schema["type"] {
        Value::String(only) => only == name,
        Value::Array(names) => names.iter().any(|it| it == name),
        _ => branches.any(|branch| admits(branch, name)),
    }
}

/// The schema as clients see it: without the host's own keywords.
pub fn published(schema: &Value) -> Map<String, Value> {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(map) => {
                map.retain(|key, _| !key.starts_with("x-mortise-"));
                map.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut map = schema.as_object().cloned().unwrap_or_default();
    map.retain(|key, _| !key.starts_with("x-mortise-"));
    map.values_mut().for_each(strip);
    map
}

struct Checker {
    needs_types: bool,
    seen: usize,
}

impl Checker {
    fn root(&mut self, schema: &Value) -> Result<()> {
        ensure!(schema["type"] == "object", "the root must have the type object");
        if let Some(key) = COMBINATORS.iter().find(|key| schema.get(key).is_some()) {
            bail!("the root may not use {key}");
        }
        all_visible(schema)?;
        self.visit(schema, 0, true)
    }

    /// Checks one subschema. `is_plain` is true if it is reached through `properties` and `items`
    /// only, so that the host can locate a path argument in it.
    fn visit(&mut self, schema: &Value, depth: usize, is_plain: bool) -> Result<()> {
        self.seen += 1;
        ensure!(depth <= DEPTH, "it nests deeper than {DEPTH}");
        ensure!(self.seen <= SUBSCHEMAS, "it has more than {SUBSCHEMAS} parts");
        let map = schema.as_object().context("a schema must be an object, not true or false")?;
        if let Some(key) = map.keys().find(|key| key.starts_with('$') && key.ends_with("ef")) {
            bail!("{key} is not allowed: write the schema in place");
        }
        if schema.get("type").is_some() && admits(schema, "array") {
            ensure!(map.contains_key("items"), "an array needs `items`");
        }
        if let Some(mark) = map.get(PATH_KEYWORD) {
            serde_json::from_value::<PathMark>(mark.clone()).context(PATH_KEYWORD)?;
            ensure!(
                is_plain && admits(schema, "string"),
                "{PATH_KEYWORD} belongs on a string that `properties` and `items` lead to"
            );
        }

        for key in SCHEMA_MAP_KEYWORDS {
            for (name, child) in schema[key].as_object().into_iter().flatten() {
                let at = || format!("at {name:?}");
                self.visit(child, depth + 1, is_plain && key == "properties").with_context(at)?;
                ensure!(!self.needs_types || is_typed(child), "{name:?} needs a `type`");
            }
        }
        for key in SUBSCHEMA_KEYWORDS {
            let children = match map.get(key) {
                None => &[],
                Some(Value::Bool(_)) if key.ends_with("Properties") => &[],
                Some(Value::Array(children)) => children.as_slice(),
                Some(child) => std::slice::from_ref(child),
            };
            for child in children {
                self.visit(child, depth + 1, is_plain && key == "items")?;
            }
        }
        Ok(())
    }
}

fn is_typed(schema: &Value) -> bool {
    let mut lists = COMBINATORS.iter().filter_map(|key| schema[key].as_array());
    schema.get("type").is_some() || lists.any(|branches| branches.iter().all(is_typed))
}

fn all_visible(value: &Value) -> Result<()> {
    match value {
        Value::String(text) => visible(text),
        Value::Array(items) => items.iter().try_for_each(all_visible),
        Value::Object(map) => {
            map.iter().try_for_each(|(key, it)| visible(key).and(all_visible(it)))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(property: Value) -> String {
        let schema = json!({"type": "object", "properties": {"a": property}});
        check_input(&schema).map_or_else(|error| format!("{error:#}"), |()| "ok".to_owned())
    }

    #[test]
    fn only_the_portable_form_passes() {
        let deep =
            (0..20).fold(json!({"type": "string"}), |it, _| json!({"type": "array", "items": it}));
        let path = json!({"type": "string", PATH_KEYWORD: {"kind": "file"}});
        for (property, expected) in [
            (json!({"type": "array", "items": path}), "ok"),
            (json!({"type": "object", "properties": {"$ref": {"type": "string"}}}), "ok"),
            (json!({"anyOf": [{"type": "string"}, {"type": "integer"}]}), "ok"),
            (json!({"anyOf": [path]}), "belongs on a string"),
            (json!(true), "not true or false"),
            (json!({"description": "untyped"}), "needs a `type`"),
            (json!({"type": "array"}), "needs `items`"),
            (json!({"type": "string", "not": {"$ref": "other.json"}}), "$ref is not allowed"),
            (json!({"type": "string", "description": "a\u{200b}b"}), "invisible"),
            (deep, "deeper than 16"),
        ] {
            let verdict = verdict(property);
            assert!(verdict.contains(expected), "{verdict} lacks {expected}");
        }
    }
}
