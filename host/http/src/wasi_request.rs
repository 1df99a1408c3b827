//! A request that a guest made through `wasi:http`, which knows nothing of servers and options.

use std::time::Duration;

use bytes::Bytes;

use super::request::RESERVED_HEADERS;
use super::{Failure, Result, Sender};
use mortise_bindings::http::{Credential, Header, Options, Request};

/// Headers that are removed from a response, since the body is passed on complete and decompressed.
const FRAMING_HEADERS: [&str; 2] = ["content-encoding", "content-length"];

impl Sender {
    pub async fn send_plain(
        &self,
        request: http::Request<Vec<u8>>,
        left: Duration,
    ) -> Result<http::Response<Bytes>> {
        let (head, body) = request.into_parts();
        // HTTP libraries set some reserved headers automatically, so they are dropped rather than
        // rejected.
        let own =
            head.headers.iter().filter(|(name, _)| !RESERVED_HEADERS.contains(&name.as_str()));
        let headers = own.map(|(name, value)| Header {
            name: name.to_string(),
            value: String::from_utf8_lossy(value.as_bytes()).into_owned(),
        });
        let options = Options {
            credential: Credential::Preferred,
            timeout_ms: None,
            max_bytes: None,
            retries: None,
            retry_on: Vec::new(),
            cache_seconds: 0,
            unmetered: false,
        };
        let (method, url) = (head.method.to_string(), head.uri.to_string());
        let request =
            Request { method, server: None, url, headers: headers.collect(), body, options };

        let response = self.send(request, left).await?;
        let kept =
            response.headers.iter().filter(|it| !FRAMING_HEADERS.contains(&it.name.as_str()));
        let start = http::Response::builder().status(response.status);
        let built = kept.fold(start, |built, header| built.header(&header.name, &header.value));
        built.body(response.body.into()).map_err(Failure::invalid)
    }
}
