//! Declares the model's settings. Unless one of them is set, the plugin has no network access.

use mortise_sdk::manifest::{Address, Manifest, Servers, Setting, SettingKind};
use serde_json::json;

pub const MODEL_SETTING: &str = "small_llm";

pub fn declare(manifest: &mut Manifest) {
    let setting = |key: &str, variable: &str, kind, description: &str| Setting {
        key: key.to_owned(),
        description: description.to_owned(),
        kind,
        env: vec![variable.to_owned()],
        default: None,
    };
    let ollama = setting(
        "ollama_host",
        "OLLAMA_HOST",
        SettingKind::String,
        "Where Ollama is, if there is no llm_url",
    );
    manifest.settings.extend([
        setting(
            MODEL_SETTING,
            "CRAG_SMALL_LLM",
            SettingKind::String,
            "The model that helps query_graph",
        ),
        setting(
            "llm_url",
            "CRAG_LLM_URL",
            SettingKind::String,
            "An OpenAI-compatible endpoint that serves it",
        ),
        setting("llm_token", "CRAG_LLM_TOKEN", SettingKind::Secret, "That endpoint's API key"),
        setting(
            "llm_timeout",
            "CRAG_LLM_TIMEOUT",
            SettingKind::Integer,
            "Seconds to wait for the model",
        ),
        Setting { default: Some(json!("127.0.0.1")), ..ollama },
    ]);
    let ollama = Address {
        setting: "ollama_host".to_owned(),
        enabled_by: Some(MODEL_SETTING.to_owned()),
        port: Some(11434),
        path: Some("v1".to_owned()),
    };
    let keys = [("token", "llm_token"), ("timeout_seconds", "llm_timeout")];
    manifest.capabilities.servers = Some(Servers {
        required: false,
        address: vec![Address { setting: "llm_url".to_owned(), ..Address::default() }, ollama],
        settings: keys.map(|(key, setting)| (key.to_owned(), setting.to_owned())).into(),
        // An answer without the model is better than a long wait for it.
        defaults: [("timeout_seconds".to_owned(), json!(15)), ("retries".to_owned(), json!(0))]
            .into(),
    });
}
