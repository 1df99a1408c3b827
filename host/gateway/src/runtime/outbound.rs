//! `wasi:http`, sent through the `http` capability and under its rules.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::Call;
use mortise_bindings::http::{Failure, FailureKind};
use mortise_http::REQUEST_BYTES;

/// The maximum number of requests whose bodies the host is sending or receiving at once.
const PARALLEL_REQUESTS: usize = 8;

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

/// The `wasi:http` state of a call. Outside a tool plugin's call it is empty, and every request is
/// denied.
#[derive(Default)]
pub(super) struct Outbound(Option<Arc<Shared>>);

struct Shared {
    call: Call,
    turns: Semaphore,
    /// The remaining byte budget for this call's responses, which the host buffers until they are
    /// read.
    remaining_bytes: Mutex<usize>,
    last_failure: Mutex<Option<String>>,
}

impl Outbound {
    pub fn during(call: &Call) -> Self {
        if !call.plugin.program.package.imports_http {
            return Self(None);
        }
        Self(Some(Arc::new(Shared {
            remaining_bytes: Mutex::new(call.plugin.program.limits.memory_bytes / 2),
            turns: Semaphore::new(PARALLEL_REQUESTS),
            last_failure: Mutex::default(),
            call: call.clone(),
        })))
    }

    /// `wasi:http` carries a code alone, so the cause and the fix are added to the call's error.
    pub fn last_failure(&self) -> Option<String> {
        self.0.as_ref()?.last_failure.lock().clone()
    }
}

impl WasiHttpHooks for Outbound {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let shared = self.0.clone();
        Box::new(async move {
            let response = shared.ok_or(Error::HttpRequestDenied)?.send(request).await?;
            let body = |bytes| Full::new(bytes).map_err(|never| match never {}).boxed_unsync();
            Ok((response.map(body), Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}

impl Shared {
    async fn send(&self, request: http::Request<WasiBody>) -> Result<http::Response<Bytes>, Error> {
        let _turn = self.turns.acquire().await;
        let (head, mut body) = request.into_parts();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
            if bytes.len() > REQUEST_BYTES {
                return Err(Error::HttpRequestBodySize(Some(bytes.len() as u64)));
            }
        }
        let (sender, request) = (self.call.plugin.sender(), http::Request::from_parts(head, bytes));
        let response = sender.send_plain(request, self.call.deadline.left()).await;
        let response = response.map_err(|failure| self.code_for(failure))?;
        let mut remaining_bytes = self.remaining_bytes.lock();
        *remaining_bytes = remaining_bytes
            .checked_sub(response.body().len())
            .ok_or(Error::HttpResponseBodySize(None))?;
        Ok(response)
    }

    fn code_for(&self, Failure { kind, message }: Failure) -> Error {
        tracing::warn!("{}", message);
        *self.last_failure.lock() = Some(message.clone());
        match kind {
            FailureKind::Denied | FailureKind::Redirected => Error::HttpRequestDenied,
            FailureKind::Unreachable => Error::DestinationUnavailable,
            FailureKind::Certificate => Error::TlsCertificateError,
            FailureKind::TimedOut => Error::ConnectionTimeout,
            FailureKind::Interrupted => Error::ConnectionTerminated,
            FailureKind::TooLarge => Error::HttpResponseBodySize(None),
            FailureKind::RateLimited => Error::ConnectionLimitReached,
            FailureKind::Invalid | FailureKind::Misconfigured => {
                Error::InternalError(Some(message))
            }
        }
    }
}
