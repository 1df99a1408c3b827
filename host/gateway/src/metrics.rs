//! Metrics for a shared host. Labels come from the catalog, so clients cannot create new ones.

use std::time::Instant;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    responses: Family<Labels<1>, Counter>,
    pub sessions: Gauge,
    pub requests: Gauge,
}

/// Counts a call when it is dropped, so that a cancelled one counts too.
pub struct Timer<'a> {
    metrics: &'a Metrics,
    tool: &'a str,
    start: Instant,
    pub outcome: &'static str,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("mortise"),
            calls: Family::default(),
            seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 9))
            }),
            responses: Family::default(),
            sessions: Gauge::default(),
            requests: Gauge::default(),
        };
        let Self { registry, calls, seconds, responses, sessions, requests } = &mut metrics;
        registry.register("tool_calls", "Calls, nested ones included", calls.clone());
        registry.register("tool_call_seconds", "How long they took", seconds.clone());
        registry.register("http_responses", "Responses by status", responses.clone());
        registry.register("sessions", "Open sessions", sessions.clone());
        registry.register(
            "requests_in_flight",
            "Requests that are being answered",
            requests.clone(),
        );
        metrics
    }
}

impl Metrics {
    pub fn time<'a>(&'a self, tool: &'a str) -> Timer<'a> {
        Timer { metrics: self, tool, start: Instant::now(), outcome: "cancelled" }
    }

    pub fn count_response(&self, status: u16) {
        self.responses.get_or_create(&[("status", status.to_string())]).inc();
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let tool = ("tool", self.tool.to_owned());
        self.metrics
            .calls
            .get_or_create(&[tool.clone(), ("outcome", self.outcome.to_owned())])
            .inc();
        self.metrics.seconds.get_or_create(&[tool]).observe(self.start.elapsed().as_secs_f64());
    }
}
