//! Checks a server's connectivity, latency and configuration.

use std::time::Instant;

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;

use super::{RequestOptions, Server};

const SLOW_MS: u64 = 500;

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub connected: bool,
    /// Whether it can be searched, whatever the warnings.
    pub working: bool,
    pub latency_ms: u64,
    pub indexed_projects: usize,
    pub latency_trend: &'static str,
    pub staleness_score: &'static str,
    pub warnings: Vec<String>,
    pub message: String,
    pub base_url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexed_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggest_config: Option<Value>,
}

impl Server {
    pub async fn health(&self) -> Health {
        let options = RequestOptions { retries: Some(0), ..RequestOptions::default() };
        let start = Instant::now();
        let front = self.send("", options).await;
        let mut health = Health {
            connected: front.as_ref().is_ok_and(|it| it.status < 500),
            latency_ms: start.elapsed().as_millis() as u64,
            base_url: self.about.url.clone(),
            ..Health::default()
        };
        let catalog = match &front {
            Ok(front) => self.catalog_from_page(front, options).await,
            Err(failure) => Err(self.explain(failure.clone())),
        };
        match catalog {
            Ok(catalog) => {
                health.working = true;
                (health.indexed_projects, health.server_version) =
                    (catalog.projects.len(), Some(catalog.version.clone()));
                health.warnings.extend(
                    catalog
                        .projects
                        .is_empty()
                        .then(|| "it has no projects, or none that this user may see".to_owned()),
                );
                let [config, time, version] =
                    ["suggest/config", "system/indextime", "system/version"];
                let asked =
                    [config, time].into_iter().chain(self.about.has_token.then_some(version));
                let replies =
                    join_all(asked.map(|endpoint| self.api(endpoint, endpoint, options))).await;
                let value =
                    |index: usize| self.json::<Value>(replies[index].as_ref().ok()?.as_ref()?).ok();
                (health.suggest_config, health.indexed_at) =
                    (value(0), value(1).and_then(|it| Some(it.as_str()?.to_owned())));
                if let Some(Ok(None)) = replies.get(2) {
                    let setting_name = self.setting_name("TOKEN", "token");
                    health.warnings.push(format!(
                        "it did not accept the token; check {setting_name}, and that the address is HTTPS"
                    ));
                }
            }
            Err(error) => health.warnings.push(error.message),
        }
        self.assess(&mut health);
        health
    }

    fn assess(&self, health: &mut Health) {
        let mut earlier = self.latencies.borrow_mut();
        let is_increasing =
            2 * health.latency_ms * earlier.len() as u64 > 3 * earlier.iter().sum::<u64>();
        health.latency_trend = match earlier.len() {
            0 => "first_check",
            _ if is_increasing => "increasing",
            _ => "stable",
        };
        earlier.insert(0, health.latency_ms);
        earlier.truncate(3);
        let is_slow = health.latency_ms > SLOW_MS;
        health
            .warnings
            .extend(is_slow.then(|| format!("it took {} ms to answer", health.latency_ms)));
        health.staleness_score = match () {
            _ if is_slow && is_increasing => "likely_stale",
            _ if is_slow || health.indexed_projects == 0 => "possibly_stale",
            _ => "healthy",
        };
        health.message = match () {
            _ if !health.connected => "OpenGrok does not answer",
            _ if !health.working => "The server answers, but OpenGrok cannot be used",
            _ if health.warnings.is_empty() => "OpenGrok is working",
            _ => "OpenGrok is working, with warnings",
        }
        .to_owned();
    }
}
