//! HTTP requests to a plugin's servers and granted URLs.
//!
//! `network` decides where a request may go, and `request` what it may hold. `replies` caches and
//! shares it, `exchange` follows its redirects and retries, and a `route` puts it on the wire.

mod address;
mod cookies;
mod credentials;
pub mod download;
mod exchange;
mod failure;
mod keychain_secret;
mod mask;
mod network;
mod pattern;
mod policy;
mod rate;
mod replies;
mod request;
mod retry;
mod route;
mod servers;
mod wasi_request;

use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};
use tokio::time::Instant;

use mortise_bindings::http::{Failure, FailureKind, Request, Response};
use mortise_permissions::Permissions;
pub use network::{Network, ServerReport};
pub use pattern::base_url;
pub use rate::RateLimit;
pub use request::BODY_BYTES as REQUEST_BYTES;
use request::ValidatedRequest;
pub use route::tls_roots;

type Result<T, E = Failure> = std::result::Result<T, E>;

const BATCH: usize = 1000;

/// The requests of one batch that are under way at once.
const PARALLEL_REQUESTS: usize = 32;

/// The most time that is reserved for a plugin to report a request that timed out at the call's
/// deadline.
const TIME_TO_REPORT: Duration = Duration::from_secs(1);

/// All that one call needs to send requests.
#[derive(Clone)]
pub struct Sender {
    pub permissions: Arc<Permissions>,
    pub network: Arc<Network>,
}

impl Sender {
    /// Sends a request. `left` is the time until the call's deadline.
    pub async fn send(&self, request: Request, left: Duration) -> Result<Response> {
        let deadline = Instant::now() + left - TIME_TO_REPORT.min(left / 4);
        let (sender, request) = (self.clone(), ValidatedRequest::new(self, request)?);
        let (route, slot) = (request.target.route.clone(), request.slot());
        let exchange = async move { exchange::run(&sender, request, deadline).await.map(Arc::new) };
        route.replies.get(slot, exchange.boxed()).await
    }

    /// Sends several requests. `left` is called as each starts, and returns the time until the
    /// call's deadline.
    pub async fn send_all(
        &self,
        requests: Vec<Request>,
        left: &(dyn Fn() -> Duration + Sync),
    ) -> Vec<Result<Response>> {
        if requests.len() > BATCH {
            let refusal =
                Failure::invalid(format_args!("a batch may hold at most {BATCH} requests"));
            return vec![Err(refusal); requests.len()];
        }
        // Cap the total by the guest's memory limit, since it could not receive more.
        let mut remaining_bytes = self.permissions.limits.memory_bytes / 2;
        let mut fit = |response: Response| {
            remaining_bytes =
                remaining_bytes.checked_sub(replies::size(&response)).ok_or_else(|| {
                    Failure::new(FailureKind::TooLarge, "the replies are too large together")
                })?;
            Ok(response)
        };
        // Unordered, so that a slow server holds up no other.
        let outcomes = stream::iter(requests.into_iter().enumerate())
            .map(|(index, request)| self.send(request, left()).map(move |it| (index, it)).boxed())
            .buffer_unordered(PARALLEL_REQUESTS)
            .map(|(index, outcome)| (index, outcome.and_then(&mut fit)));
        let mut outcomes: Vec<_> = outcomes.collect().await;
        outcomes.sort_by_key(|(index, _)| *index);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
