//! The JSON Schema of `mortise.toml`, from the types that read it and the plugins' manifests.

use mortise_manifest::{Limits, Manifest, Role, Setting, SettingKind};
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::file::File;

pub const FILE_NAME: &str = "mortise.schema.json";

/// Generates the schema in draft 7, which TOML editors support.
pub fn schema<'a>(plugins: impl IntoIterator<Item = (&'a str, &'a Manifest)>) -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<File>();
    schema.insert("title".to_owned(), super::file::NAME.into());
    let mut schema = schema.to_value();
    drop_nulls(&mut schema);

    let section = schema["properties"]["plugins"]["additionalProperties"].clone();
    let plugins = plugins.into_iter().map(|(name, manifest)| {
        let keys = manifest.settings.iter().map(|it| (it.key.clone(), setting(it)));
        let settings = json!({"properties": Map::from_iter(keys), "additionalProperties": false});
        let own = json!({"properties": {"settings": settings}});
        (name.to_owned(), json!({"description": manifest.description, "allOf": [section, own]}))
    });
    schema["properties"]["plugins"]["properties"] = plugins.collect();
    schema
}

fn setting(setting: &Setting) -> Value {
    let mut schema = match setting.kind {
        SettingKind::String | SettingKind::Secret => json!({"type": "string"}),
        SettingKind::Integer => json!({"type": "integer"}),
        SettingKind::Boolean => json!({"type": "boolean"}),
        SettingKind::Paths => json!({"type": ["array", "string"], "items": {"type": "string"}}),
    };
    let variable = setting.env.first().map(|name| format!(". ${name} wins over it"));
    schema["description"] = (setting.description.clone() + &variable.unwrap_or_default()).into();
    if let Some(default) = &setting.default {
        schema["default"] = default.clone();
    }
    schema
}

pub(crate) fn limits(_: &mut SchemaGenerator) -> Schema {
    let given = Some(1);
    let all = Limits { seconds: given, memory_mb: given, output_mb: given, store_mb: given };
    let mut keys = json!(all);
    for value in keys.as_object_mut().into_iter().flat_map(Map::values_mut) {
        *value = json!({"type": "integer", "minimum": 1});
    }
    json_schema!({"type": "object", "properties": keys, "additionalProperties": false})
}

pub(crate) fn role(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"enum": [Role::Metrics, Role::Readonly, Role::Developer, Role::Admin]})
}

pub(crate) fn roles(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": role(generator)})
}

/// TOML has no null, so an editor should not offer one.
fn drop_nulls(schema: &mut Value) {
    match schema {
        Value::Array(items) => {
            items.retain(|it| *it != "null" && *it != json!({"type": "null"}));
            items.iter_mut().for_each(drop_nulls);
        }
        Value::Object(members) => {
            members.retain(|_, value| !value.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
