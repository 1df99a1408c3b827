//! Elicitation and sampling requests to the client. Any of them may go unanswered.

use mortise_sdk::client::{self, Question, QuestionKind};
use mortise_sdk::{Audience, audience, settings};
use serde_json::{Value, json};

use crate::server::projects;

const MAX_CHOICES: usize = 20;
const SAMPLING_TIMEOUT_MS: u32 = 10_000;

fn setting(key: &str) -> Value {
    settings::get(key).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

fn may_ask(key: &str, kind: QuestionKind) -> bool {
    let may = client::can_answer(kind) && setting(key) == true;
    if may {
        // Repeating the call may get a different answer from the client.
        crate::reply_cache::mark_uncacheable();
    }
    may
}

fn ask(kind: QuestionKind, params: &Value, wait: Option<u32>) -> Option<Value> {
    let question = Question { key: "opengrok".to_owned(), kind, params: params.to_string() };
    serde_json::from_str(&client::ask(&[question], wait).pop()?.ok()?).ok()
}

/// Asks the user to pick a project, if there are several.
pub async fn project(message: &str) -> Option<String> {
    may_ask("enable_elicitation", QuestionKind::Elicitation).then_some(())?;
    let inventory = projects::inventory().await.ok()?;
    let names: Vec<_> =
        inventory.projects().map(|project| project.label()).take(MAX_CHOICES).collect();
    (names.len() > 1).then_some(())?;
    let field = json!({"type": "string", "title": "Project", "enum": names});
    let schema =
        json!({"type": "object", "properties": {"project": field}, "required": ["project"]});
    let answer = ask(
        QuestionKind::Elicitation,
        &json!({"message": message, "requestedSchema": schema}),
        None,
    )?;
    names
        .into_iter()
        .find(|name| answer["action"] == "accept" && answer["content"]["project"] == **name)
}

/// Asks for a project if a model's search names none and there is no default. Scripts are never
/// interrupted.
pub async fn scope(projects: &mut Option<Vec<String>>) {
    if projects.is_none() && projects::asked(projects).is_empty() && audience() == Audience::Model {
        let message = "Which project should be searched? Decline to search all.";
        *projects = project(message).await.map(|name| vec![name]);
    }
}

/// Asks the client's model to summarize `text`, if sampling is enabled.
pub fn summary(request: &str, text: &str) -> Option<String> {
    (audience() == Audience::Model && may_ask("enable_sampling", QuestionKind::Sampling))
        .then_some(())?;
    let content = json!({"type": "text", "text": format!("{request}\n\n{text}")});
    let tokens = setting("sampling_max_tokens").as_u64().map_or(256, |it| it.clamp(64, 4096));
    let mut params =
        json!({"messages": [{"role": "user", "content": content}], "maxTokens": tokens});
    if let Value::String(model) = setting("sampling_model") {
        params["modelPreferences"] = json!({"hints": [{"name": model}]});
    }
    let answer = ask(QuestionKind::Sampling, &params, Some(SAMPLING_TIMEOUT_MS))?;
    Some(format!("Summary: {}", answer["content"]["text"].as_str()?))
}
