//! Asks the user, or the client's model.

use mortise_sdk::client::{self, Question, QuestionKind};
use serde_json::{Value, json};

use crate::settings;

const SAMPLING_TRIES: u32 = 3;
const SAMPLING_TIMEOUT_MS: u32 = 10_000;

/// Asks the user. Returns MCP's result, or `None` if elicitation is disabled or unsupported.
pub fn elicit(key: &str, message: &Value, schema: &Value) -> Result<Option<Value>, String> {
    if !settings::is_on("enable_elicitation") || !client::can_answer(QuestionKind::Elicitation) {
        return Ok(None);
    }
    let params = json!({"message": message, "requestedSchema": schema});
    let mut answer = ask(key.to_owned(), QuestionKind::Elicitation, &params, None)?;
    answer.as_object_mut().map(|answer| answer.remove("_meta"));
    Ok(Some(answer))
}

pub fn sample(
    key: &str,
    prompt: &str,
    tokens: Option<u64>,
    system: Option<&str>,
) -> Option<String> {
    if !settings::is_on("enable_sampling") || !client::can_answer(QuestionKind::Sampling) {
        return None;
    }
    let usual = settings::get::<u64>("sampling_max_tokens").map_or(256, |it| it.clamp(64, 4096));
    let message = json!({"role": "user", "content": {"type": "text", "text": prompt}});
    let tokens = tokens.map_or(usual, |tokens| tokens.clamp(1, 4096));
    let mut params = json!({"messages": [message], "maxTokens": tokens});
    if let Some(system) = system {
        params["systemPrompt"] = system.into();
    }
    if let Some(model) = settings::get::<String>("sampling_model") {
        params["modelPreferences"] = json!({"hints": [{"name": model}]});
    }
    let answer = (1..=SAMPLING_TRIES).find_map(|number| {
        let key = format!("{key}-{number}");
        ask(key, QuestionKind::Sampling, &params, Some(SAMPLING_TIMEOUT_MS)).ok()
    })?;
    let content = &answer["content"];
    content["text"].as_str().or(content[0]["text"].as_str()).map(str::to_owned)
}

fn ask(
    key: String,
    kind: QuestionKind,
    params: &Value,
    wait: Option<u32>,
) -> Result<Value, String> {
    let answer = client::ask(&[Question { key, kind, params: params.to_string() }], wait).remove(0);
    serde_json::from_str(&answer.map_err(|error| error.message)?).map_err(|it| it.to_string())
}
