//! A client that answers questions, and remembers what it was asked and told.

#![allow(deprecated, reason = "sampling, roots and logging are still served")]

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{
    ClientConfig, CreateMessageRequestParams, CreateMessageResult, ElicitRequestParams,
    ElicitResult, ListRootsResult, LoggingMessageNotificationParam,
    ResourceUpdatedNotificationParam,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// It fills each field of a form with the last choice, or else with `Ada`. Its model says `Try this`.
#[derive(Clone, Default)]
pub struct Person(Arc<Mutex<Vec<Value>>>);

impl Person {
    /// The parameters of each request and notification so far.
    pub fn heard(&self) -> Vec<Value> {
        self.0.lock().clone()
    }

    fn answer<T: DeserializeOwned>(&self, heard: Value, answer: Value) -> Result<T, ErrorData> {
        self.0.lock().push(heard);
        Ok(serde_json::from_value(answer).unwrap())
    }
}

impl ClientHandler for Person {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        let all = json!({"elicitation": {}, "sampling": {}, "roots": {}});
        info.capabilities = serde_json::from_value(all).unwrap();
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let request = json!(request);
        let fields = request["requestedSchema"]["properties"].as_object().unwrap().iter();
        let content = fields.map(|(name, field)| {
            let choice = field["enum"].as_array().and_then(|choices| choices.last().cloned());
            (name.clone(), choice.unwrap_or(json!("Ada")))
        });
        let answer = json!({"action": "accept", "content": Value::from_iter(content)});
        self.answer(request, answer)
    }

    async fn create_message(
        &self,
        request: CreateMessageRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<CreateMessageResult, ErrorData> {
        let content = json!({"type": "text", "text": "Try this"});
        self.answer(json!(request), json!({"role": "assistant", "content": content, "model": "m"}))
    }

    async fn list_roots(
        &self,
        _: RequestContext<RoleClient>,
    ) -> Result<ListRootsResult, ErrorData> {
        // This is not recorded, since the host asks by itself too.
        Ok(serde_json::from_value(json!({"roots": [{"uri": "file:///no/such/work"}]})).unwrap())
    }

    async fn on_logging_message(
        &self,
        line: LoggingMessageNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.lock().push(line.data);
    }

    async fn on_resource_updated(
        &self,
        update: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.lock().push(update.uri.into());
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.lock().push("tools".into());
    }
}
