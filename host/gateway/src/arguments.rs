//! Validates arguments against a tool's schema, after correcting mistakes that clients and models
//! commonly make.

use std::sync::OnceLock;

use jsonschema::{Draft, PatternOptions, Validator};
use mortise_manifest::PATH_KEYWORD;
use serde_json::{Map, Value};

use super::Tool;
use mortise_config::packages::schema::admits;
use mortise_config::text;

const REPORTED_ERRORS: usize = 5;

pub fn check(tool: &Tool, arguments: Map<String, Value>) -> Result<Value, String> {
    let schema = &tool.spec().input_schema;
    let mut arguments = Value::Object(arguments);
    coerce(schema, &mut arguments)
        .and_then(|()| validate(&tool.input_validator, schema, &arguments))
        .map_err(|error| format!("bad arguments for {}: {error}", tool.spec().name))?;
    Ok(arguments)
}

/// Validates a value against a schema. `compiled` caches the validator, which is built on first
/// use.
pub fn validate(
    compiled: &OnceLock<Result<Validator, String>>,
    schema: &Value,
    value: &Value,
) -> Result<(), String> {
    let validator = compiled.get_or_init(|| {
        jsonschema::options()
            .with_draft(Draft::Draft202012)
            .offline()
            // This engine runs in linear time, so no pattern can stall the host.
            .with_pattern_options(PatternOptions::regex())
            .build(schema)
            .map_err(|error| format!("the plugin's schema is invalid: {error}"))
    });
    let validator = validator.as_ref().map_err(String::clone)?;
    if validator.is_valid(value) {
        return Ok(());
    }
    let errors = validator.iter_errors(value).take(REPORTED_ERRORS).map(|error| {
        let message = error.to_string();
        let message = if message.len() > 300 { error.masked().to_string() } else { message };
        match error.instance_path().as_str().strip_prefix('/') {
            Some(location) => format!("`{location}`: {message}"),
            None => message,
        }
    });
    Err(errors.collect::<Vec<_>>().join("; "))
}

/// Coerces a value towards its schema: parses stringified JSON, wraps a single string in a list,
/// and drops placeholders for absent values. Unknown names are rejected.
fn coerce(schema: &Value, value: &mut Value) -> Result<(), String> {
    // Where a path may also be a list or an object, text in brackets is one of those.
    let is_structure = |text: &str| {
        schema.get("anyOf").is_some()
            && schema.get(PATH_KEYWORD).is_some()
            && text.starts_with(['[', '{'])
    };
    if let Value::String(text) = value
        && (!admits(schema, "string") || is_structure(text))
        && let Ok(parsed) = serde_json::from_str(text)
    {
        *value = parsed;
    }
    // Text that starts with `[` is a malformed list, so it remains an error.
    if value.as_str().is_some_and(|text| !text.is_empty() && !text.starts_with('['))
        && !admits(schema, "string")
        && admits(&schema["items"], "string")
    {
        *value = Value::Array(vec![value.take()]);
    }
    match value {
        Value::Number(number) if number.is_f64() && admits(schema, "integer") => {
            // JSON Schema takes 2.0 for an integer, and a plugin's deserializer may not.
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 9e15) {
                *value = Value::from(whole as i64);
            }
            Ok(())
        }
        Value::Array(items) if schema["items"].is_object() => {
            items.iter_mut().try_for_each(|item| coerce(&schema["items"], item))
        }
        Value::Object(members) => coerce_members(schema, members),
        _ => Ok(()),
    }
}

fn coerce_members(schema: &Value, members: &mut Map<String, Value>) -> Result<(), String> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
    let is_closed = schema.get("additionalProperties").is_none_or(|others| others == false)
        && schema.get("patternProperties").is_none();
    for (name, value) in members.iter_mut() {
        match properties.get(name) {
            Some(property) => {
                coerce(property, value)?;
                if let Some(keys) = property["properties"].as_object()
                    && value.is_string()
                    && !admits(property, "string")
                {
                    let keys: Vec<_> = keys.keys().map(String::as_str).collect();
                    return Err(format!("`{name}` must be an object: {{{}}}", keys.join(", ")));
                }
            }
            None if is_closed => {
                let hint = text::suggest(name, properties.keys().map(String::as_str));
                return Err(format!("there is no argument `{}`; {hint}", text::prefix(name, 100)));
            }
            None => {}
        }
    }
    members.retain(|name, value| {
        let Some(property) = properties.get(name) else { return true };
        let is_blank = value.is_null() || (value == "" && property.get(PATH_KEYWORD).is_some());
        !is_blank || schema["required"].as_array().is_some_and(|it| it.iter().any(|it| it == name))
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn mended(mut value: Value) -> Result<Value, String> {
        let schema = json!({"type": "object", "required": ["name"], "properties": {
            "name": {"type": "string"},
            "depth": {"type": "integer"},
            "sizes": {"type": "array", "items": {"type": "integer"}},
            "paths": {"type": "array", "items": {"type": "string"}},
            "side": {"type": "object", "properties": {"config": {}, "overrides": {}}},
            "file": {"type": "string", PATH_KEYWORD: {"kind": "file"}},
            "map": {"type": "object", "additionalProperties": true},
        }});
        coerce(&schema, &mut value).map(|()| value)
    }

    #[test]
    fn strings_are_parsed_only_where_the_schema_wants_something_else() {
        assert_eq!(
            mended(
                json!({"name": "7", "depth": "2.0", "sizes": "[1, \"2\"]", "map": "{\"a\": \"1\"}"})
            ),
            Ok(json!({"name": "7", "depth": 2, "sizes": [1, 2], "map": {"a": "1"}}))
        );
    }

    #[test]
    fn a_lone_string_stands_for_a_list_of_one() {
        assert_eq!(mended(json!({"paths": "net"})), Ok(json!({"paths": ["net"]})));
        for kept in [json!({"paths": "[net"}), json!({"paths": ""}), json!({"sizes": "big"})] {
            assert_eq!(mended(kept.clone()), Ok(kept));
        }
    }

    #[test]
    fn a_string_in_place_of_an_object_is_told_the_keys() {
        assert_eq!(
            mended(json!({"side": "a.config"})).unwrap_err(),
            "`side` must be an object: {config, overrides}"
        );
    }

    #[test]
    fn a_blank_optional_argument_is_absent() {
        assert_eq!(
            mended(json!({"name": null, "depth": null, "file": ""})),
            Ok(json!({"name": null}))
        );
    }

    #[test]
    fn an_unknown_argument_names_a_near_one() {
        assert_eq!(
            mended(json!({"dept": 1})).unwrap_err(),
            "there is no argument `dept`; did you mean `depth`?"
        );
    }
}
