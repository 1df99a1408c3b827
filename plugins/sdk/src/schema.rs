//! JSON Schemas from Rust types, in the form that every MCP client accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

pub fn for_input<T: JsonSchema>() -> Value {
    let settings = portable().for_deserialize().with_transform(RecursiveTransform(forbid_null));
    let mut schema = generate::<T>(settings);
    schema["additionalProperties"] = false.into();
    if schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    schema
}

pub fn for_output<T: JsonSchema>() -> Value {
    generate::<T>(portable().for_serialize())
}

fn portable() -> SchemaSettings {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(tidy));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    schema.to_value()
}

/// Drops keywords that only cost tokens, and merges an optional object into one schema.
fn tidy(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.get("format").and_then(Value::as_str).is_some_and(|format| format.contains("int")) {
        schema.shift_remove("format");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if let Some([Value::Object(inner), null]) =
        schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && *null == json!({"type": "null"})
        && let Some(Value::String(kind)) = inner.get("type")
    {
        let (inner, kinds) = (inner.clone(), json!([kind, "null"]));
        schema.shift_remove("anyOf");
        for (key, value) in inner {
            schema.entry(key).or_insert(value);
        }
        schema.insert("type".to_owned(), kinds);
    }
}

/// Removes `null` from an input schema. An optional argument is simply left out, and some clients
/// reject a list of types.
fn forbid_null(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.get("default") == Some(&Value::Null) {
        schema.shift_remove("default");
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(kinds)) = schema.get_mut("type") {
        kinds.retain(|kind| kind != "null");
        if let [only] = kinds.as_slice() {
            schema["type"] = only.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code)]
    struct Inner {
        flag: bool,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code)]
    struct Outer {
        /// How many,
        /// at most.
        limit: Option<u32>,
        inner: Option<Inner>,
    }

    #[test]
    fn an_input_schema_has_one_type_for_each_property_and_no_references() {
        let inner = json!({
            "type": "object", "properties": {"flag": {"type": "boolean"}}, "required": ["flag"],
        });
        let limit = json!({"description": "How many, at most.", "type": "integer", "minimum": 0});
        assert_eq!(
            for_input::<Outer>(),
            json!({
                "type": "object",
                "properties": {"limit": limit, "inner": inner},
                "additionalProperties": false,
            })
        );
    }

    #[test]
    fn an_output_schema_admits_the_nulls_that_are_sent() {
        let schema = for_output::<Outer>();
        assert_eq!(schema["properties"]["limit"]["type"], json!(["integer", "null"]));
        assert_eq!(schema["properties"]["inner"]["type"], json!(["object", "null"]));
    }
}
