//! HTTP through the host, which holds the credentials. `wit/http.wit` is the contract.

pub use crate::bindings::tool::mortise::plugin::http::*;
#[cfg(not(target_arch = "wasm32"))]
pub use crate::native::http::{send, send_all, servers};
use crate::{Error, ErrorKind};

impl Request {
    /// A request with no headers or body, under the operator's limits.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let options = Options {
            credential: Credential::Preferred,
            timeout_ms: None,
            max_bytes: None,
            retries: None,
            retry_on: Vec::new(),
            cache_seconds: 0,
            unmetered: false,
        };
        let (method, url) = (method.to_owned(), url.into());
        Self { method, server: None, url, headers: Vec::new(), body: Vec::new(), options }
    }

    /// Sends it to this server. Its URL may then be relative to the server's address.
    pub fn to(self, server: &str) -> Self {
        Self { server: Some(server.to_owned()), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push(Header { name: name.to_owned(), value: value.to_owned() });
        self
    }

    pub fn json(self, body: &serde_json::Value) -> Self {
        Self {
            body: body.to_string().into_bytes(),
            ..self.header("content-type", "application/json")
        }
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| &*header.value)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind = match failure.kind {
            FailureKind::Denied => ErrorKind::Denied,
            FailureKind::Invalid => ErrorKind::Invalid,
            FailureKind::TooLarge => ErrorKind::TooLarge,
            _ => ErrorKind::Failed,
        };
        Self::new(kind, failure.message)
    }
}
