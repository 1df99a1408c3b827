//! The settings. Their environment variables are those of `opengrok-mcp`, which mortise can
//! replace.

use mortise_sdk::manifest::{Setting, SettingKind};
use mortise_sdk::{Error, Result, settings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The host truncates a model's reply at 45,000 bytes, even inside JSON, so stay below that.
const MODEL_BYTES: usize = 44_000;

pub fn declared() -> Vec<Setting> {
    use SettingKind::{Boolean, Integer, String};
    let table = [
        ("context_budget", String, json!("standard"), "minimal, standard or generous"),
        ("max_response_bytes", Integer, Value::Null, "A result's size, in place of the budget's"),
        ("enable_elicitation", Boolean, json!(true), "Whether a script may ask the user"),
        ("enable_sampling", Boolean, json!(false), "Whether the client's model may be asked"),
        ("sampling_model", String, Value::Null, "The model to suggest to the client"),
        ("sampling_max_tokens", Integer, json!(256), "Tokens of an answer, unless a script says"),
        ("enable_observation_masker", Boolean, json!(false), "Whether to recall earlier runs"),
        ("observation_masker_turns", Integer, json!(10), "The latest runs, which are not recalled"),
    ];
    let setting = |(key, kind, default, description): (&str, SettingKind, Value, &str)| Setting {
        key: key.to_owned(),
        description: description.to_owned(),
        kind,
        env: vec![format!("OPENGROK_{}", key.to_uppercase())],
        default: Some(default).filter(|value| !value.is_null()),
    };
    table.map(setting).into()
}

pub fn get<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&settings::get(key)?).ok()
}

pub fn is_on(key: &str) -> bool {
    get(key) == Some(true)
}

/// The bytes that a model is sent for one run.
pub fn budget() -> Result<usize> {
    let tier = match get::<String>("context_budget").unwrap_or_default().to_lowercase().as_str() {
        "minimal" => 8192,
        "standard" => 16_384,
        "generous" => 32_768,
        _ => return Err(bad("context_budget", "minimal, standard or generous")),
    };
    Ok(get("max_response_bytes").filter(|&bytes| bytes > 0).unwrap_or(tier).min(MODEL_BYTES))
}

/// How many of the latest runs the masker leaves out. None if it is off.
pub fn masker_turns() -> Result<Option<usize>> {
    let key = "observation_masker_turns";
    let turns = || get(key).filter(|&turns| turns > 0).ok_or_else(|| bad(key, "at least 1"));
    is_on("enable_observation_masker").then(turns).transpose()
}

fn bad(key: &str, expected: &str) -> Error {
    Error::invalid(format!(
        "$OPENGROK_{}, or `{key}` under [plugins.code-mode.settings] in mortise.toml, must be {expected}",
        key.to_uppercase()
    ))
}
