//! Admission control by role and concurrency. A request is rejected immediately, and never queued.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use mortise_manifest::Role;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::callers::RequestCaller;
use super::responses::Refusal;
use mortise_config::team::Http;
use mortise_gateway::{Gateway, Tool};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// A body larger than this counts as a request in flight while it is being received.
const SMALL_BODY_BYTES: u64 = 64 << 10;
const INITIALIZE: &str = "initialize";

pub struct Admission {
    slots: Arc<Semaphore>,
    max_requests: u32,
    requests_per_caller: u32,
    body_bytes: usize,
}

/// The fields of a JSON-RPC message that admission needs. rmcp validates the rest.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Value,
    method: Option<String>,
    params: Option<Params>,
}

#[derive(Deserialize)]
struct Params {
    name: Option<Value>,
}

impl Message {
    /// Parses the messages in `body`. An unparsable body counts as the most expensive request, in
    /// case rmcp can parse it.
    pub fn all_in(body: &[u8]) -> Vec<Self> {
        let read = match body.trim_ascii_start().first() {
            None => Ok(Vec::new()),
            Some(b'[') => serde_json::from_slice(body),
            Some(_) => serde_json::from_slice(body).map(|only| vec![only]),
        };
        read.unwrap_or_else(|_| {
            vec![Self { method: Some(INITIALIZE.to_owned()), ..Self::default() }]
        })
    }

    pub fn is_request(&self) -> bool {
        self.method
            .as_ref()
            .is_some_and(|it| !self.id.is_null() || !it.starts_with("notifications/"))
    }

    pub fn is_initialize(&self) -> bool {
        self.is(INITIALIZE)
    }

    pub fn tool_name(&self) -> Option<&str> {
        self.params.as_ref()?.name.as_ref()?.as_str().filter(|_| self.is("tools/call"))
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }
}

/// The first call that needs more than `role`. The gateway checks again, also inside scripts.
pub fn denied<'a>(
    gateway: &'a Gateway,
    messages: &'a [Message],
    role: Role,
) -> Option<(&'a Message, &'a Tool)> {
    messages.iter().find_map(|message| {
        let tool = gateway.catalog.callable_tool(message.tool_name()?).ok()?;
        (tool.min_role() > role).then_some((message, tool))
    })
}

impl Admission {
    pub fn new(settings: &Http) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(settings.max_requests as usize)),
            max_requests: settings.max_requests,
            requests_per_caller: settings.requests_per_caller,
            body_bytes: settings.body_bytes as usize,
        }
    }

    pub async fn read(&self, body: Incoming) -> Result<Bytes, Refusal> {
        let too_large = || {
            let message = format!(
                "a request may have {} bytes; `body_bytes` under [http] raises that",
                self.body_bytes
            );
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        };
        if body.size_hint().lower() > self.body_bytes as u64 {
            return Err(too_large());
        }
        let is_large = body.size_hint().upper().is_none_or(|bytes| bytes > SMALL_BODY_BYTES);
        let _slot = is_large.then(|| self.slot()).transpose()?;
        match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, self.body_bytes).collect())
            .await
        {
            Ok(Ok(whole)) => Ok(whole.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "the request was cut off")),
            Err(_) => Err(Refusal::new(
                StatusCode::REQUEST_TIMEOUT,
                "the request took over 30 s to arrive",
            )),
        }
    }

    pub fn admit(
        &self,
        request: &Message,
        visit: &RequestCaller,
    ) -> Result<Vec<OwnedSemaphorePermit>, Refusal> {
        // `subscriptions/listen` does no work and never ends, so it must not block other requests
        // or a graceful shutdown.
        if request.is("subscriptions/listen") {
            return Ok(Vec::new());
        }
        let own = visit.requests.clone().try_acquire_owned().map_err(|_| {
            let message = format!(
                "a caller may have {} requests in flight; wait for one to end",
                self.requests_per_caller
            );
            Refusal::busy(StatusCode::TOO_MANY_REQUESTS, message)
        })?;
        Ok(vec![own, self.slot()?])
    }

    fn slot(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.slots.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("{} requests are in flight; try again in a moment", self.max_requests);
            Refusal::busy(StatusCode::SERVICE_UNAVAILABLE, message)
        })
    }

    pub fn in_flight(&self) -> usize {
        self.max_requests as usize - self.slots.available_permits()
    }

    pub async fn emptied(&self) {
        _ = self.slots.acquire_many(self.max_requests).await;
    }
}
