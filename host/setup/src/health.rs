//! A plugin's health, as reported by its `status_tool`.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use mortise_gateway::Gateway;

#[derive(Serialize)]
pub struct Health {
    #[serde(rename = "working")]
    pub is_working: bool,
    /// Why the tool failed.
    pub error: Option<String>,
    /// The tool's JSON result.
    report: Value,
}

impl Health {
    /// Calls the plugin's status tool, or returns `None` if it has none.
    pub async fn of(gateway: &Arc<Gateway>, plugin: &str) -> Option<Self> {
        let plugin = gateway.catalog.plugins().find(|it| it.name() == plugin)?;
        let tool = gateway.catalog.find(plugin.manifest().status_tool.as_ref()?)?;
        Some(match mortise_terminal::call(gateway, tool, Map::new(), true).await {
            Ok(reply) => {
                let report: Value =
                    reply.value.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
                let has_warnings = report["warnings"].as_array().is_some_and(|it| !it.is_empty());
                let is_working = report["working"].as_bool().unwrap_or(!has_warnings);
                Self { is_working, error: None, report }
            }
            Err(error) => {
                Self { is_working: false, error: Some(format!("{error:#}")), report: Value::Null }
            }
        })
    }

    pub fn summary(&self) -> &str {
        let usual = if self.is_working { "it works" } else { "it does not work" };
        self.error.as_deref().or(self.report["message"].as_str()).unwrap_or(usual)
    }

    /// Whether the report covers several servers and says that `server` is failing.
    pub fn reports_failure_of(&self, server: &str) -> bool {
        self.report["servers"][server]["working"] == false
    }

    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.report["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// The summary, each other field that holds one value, and the warnings.
    pub fn lines(&self) -> Vec<String> {
        let fields = self.report.as_object().into_iter().flatten();
        let facts = fields.filter_map(|(key, value)| match value {
            _ if key == "message" || key == "working" => None,
            Value::String(text) => Some(format!("{}: {text}", humanize(key))),
            Value::Bool(_) | Value::Number(_) => Some(format!("{}: {value}", humanize(key))),
            _ => None,
        });
        let warnings = self.warnings().map(|warning| format!("warning: {warning}"));
        let lines = [self.summary().to_owned()].into_iter().chain(facts).chain(warnings);
        lines.map(|line| line.replace('\n', "; ")).collect()
    }
}

/// Splits a key into words: `latencyMs` becomes `latency ms`.
fn humanize(key: &str) -> String {
    let spaced =
        key.chars().flat_map(|it| it.is_uppercase().then_some(' ').into_iter().chain([it]));
    spaced.collect::<String>().replace('_', " ").to_lowercase()
}
