//! The responses that do not come from rmcp.

use std::convert::Infallible;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use serde_json::{Value, json};

pub type Response = http::Response<BoxBody<Bytes, Infallible>>;

/// The JSON-RPC error codes for a denied caller, and for any other server error.
const DENIED: i32 = -32001;
const REFUSED: i32 = -32000;

/// An HTTP error, with a JSON-RPC error as its body so that a client can show the cause.
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
    pub header: Option<Box<(HeaderName, String)>>,
    pub id: Value,
    pub data: Option<Box<Value>>,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), header: None, id: Value::Null, data: None }
    }

    pub fn busy(status: StatusCode, message: impl Into<String>) -> Self {
        Self::new(status, message).with_header(RETRY_AFTER, "1".to_owned())
    }

    pub fn with_header(self, name: HeaderName, value: String) -> Self {
        Self { header: Some(Box::new((name, value))), ..self }
    }

    pub fn into_response(self) -> Response {
        let is_denied = matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        let mut error =
            json!({"code": if is_denied { DENIED } else { REFUSED }, "message": self.message});
        if let Some(data) = self.data {
            error["data"] = *data;
        }
        let mut response = json(&json!({"jsonrpc": "2.0", "id": self.id, "error": error}));
        *response.status_mut() = self.status;
        let header = self.header.and_then(|it| Some((it.0, HeaderValue::try_from(it.1).ok()?)));
        response.headers_mut().extend(header);
        response
    }
}

pub fn json(value: &Value) -> Response {
    text(StatusCode::OK, "application/json", value.to_string())
}

pub fn text(status: StatusCode, kind: &'static str, body: String) -> Response {
    let mut response = Response::new(Full::from(body).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

/// Keeps `held` alive until the response's event stream ends.
pub fn holding(response: Response, held: impl Send + Sync + 'static) -> Response {
    let kind = response.headers().get(CONTENT_TYPE);
    if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        return response;
    }
    response.map(|body| {
        let holder = move |frame| {
            let _held = &held;
            frame
        };
        body.map_frame(holder).boxed()
    })
}
