//! The settings that the manifest declares.

use std::collections::BTreeMap;

use serde_json::Value;

use super::files::absolute;
use super::{manifest, with};
use crate::manifest::SettingKind;
use crate::testing::CURRENT_DIRECTORY;

#[derive(Default)]
pub(crate) struct Given(pub BTreeMap<String, Value>);

pub fn get(key: &str) -> Option<String> {
    value(key).map(|value| value.to_string())
}

pub fn is_given(key: &str) -> bool {
    with(|state| state.settings.0.contains_key(key))
}

pub(crate) fn value(key: &str) -> Option<Value> {
    let given = with(|state| state.settings.0.get(key).cloned());
    let Some(manifest) = manifest() else { return given };
    if manifest.project_setting.as_deref() == Some(key) {
        return given.or(Some(CURRENT_DIRECTORY.into()));
    }
    let (declared, asked) =
        (manifest.settings.iter().find(|it| it.key == key)?, &manifest.capabilities);
    if declared.kind == SettingKind::Secret || asked.servers.iter().any(|it| it.withholds(key)) {
        return None;
    }
    let value = given.or(declared.default.clone());
    let Some(places) = asked.places.get(key) else { return value };
    // No variable is set here.
    let usual = places.iter().map(String::as_str).find(|place| !place.starts_with('$'));
    Some(absolute(value.as_ref().and_then(Value::as_str).or(usual)?).into())
}
