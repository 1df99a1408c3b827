//! Decides whether to retry a request, and after what delay.

use std::time::{Duration, SystemTime};

use super::{FailureKind, Result};
use mortise_bindings::http::Response;

pub struct Retry<'a> {
    /// Whether the server may safely get the request twice.
    pub is_idempotent: bool,
    pub also_on: &'a [u16],
    pub first_wait: Duration,
}

impl Retry<'_> {
    /// Returns the delay before a retry, or `None` to give up. `attempt` counts from 0.
    pub fn wait_after(
        &self,
        attempt: u8,
        outcome: &Result<Response>,
        now: SystemTime,
    ) -> Option<Duration> {
        let is_transient = match outcome {
            // 429 and 503 mean that the request was not processed, so any request may be retried.
            Ok(Response { status: 429 | 503, .. }) => true,
            Ok(Response { status: 502 | 504, .. }) => self.is_idempotent,
            Ok(Response { status, .. }) => self.also_on.contains(status),
            Err(failure) => {
                failure.kind == FailureKind::Unreachable
                    || (failure.kind == FailureKind::Interrupted && self.is_idempotent)
            }
        };
        let asked = outcome.as_ref().ok().and_then(|response| retry_after(response, now));
        is_transient.then(|| asked.unwrap_or(self.first_wait * (1 << attempt)))
    }
}

fn retry_after(response: &Response, now: SystemTime) -> Option<Duration> {
    let value = response.header("retry-after")?.trim();
    match value.parse::<u64>() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => {
            Some(httpdate::parse_http_date(value).ok()?.duration_since(now).unwrap_or_default())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Failure;
    use super::*;
    use mortise_bindings::http::Header;

    fn reply(status: u16, retry_after: &str) -> Result<Response> {
        let headers = vec![Header { name: "retry-after".into(), value: retry_after.into() }];
        Ok(Response {
            status,
            headers,
            url: String::new(),
            body: Vec::new(),
            is_cached: false,
            is_masked: false,
        })
    }

    fn seconds(is_idempotent: bool, attempt: u8, outcome: Result<Response>) -> Option<u64> {
        let retry = Retry { is_idempotent, also_on: &[507], first_wait: Duration::from_secs(1) };
        retry.wait_after(attempt, &outcome, SystemTime::UNIX_EPOCH).map(|wait| wait.as_secs())
    }

    #[test]
    fn waits_grow_unless_the_server_names_one() {
        assert_eq!(
            [0, 1, 2].map(|attempt| seconds(true, attempt, reply(502, "soon"))),
            [1, 2, 4].map(Some)
        );
        assert_eq!(seconds(true, 2, reply(429, "7")), Some(7));
        assert_eq!(seconds(true, 0, reply(503, "Thu, 01 Jan 1970 00:01:30 GMT")), Some(90));
    }

    #[test]
    fn an_answer_is_not_retried_and_nor_is_a_write_that_may_have_happened() {
        let failure = |kind| Err(Failure::new(kind, ""));
        for answer in
            [reply(200, "1"), reply(404, "1"), reply(500, "1"), failure(FailureKind::Certificate)]
        {
            assert_eq!(seconds(true, 0, answer), None);
        }
        for unsure in [reply(504, ""), failure(FailureKind::Interrupted)] {
            assert_eq!(
                (seconds(true, 0, unsure.clone()), seconds(false, 0, unsure)),
                (Some(1), None)
            );
        }
        for safe in [reply(429, ""), reply(507, ""), failure(FailureKind::Unreachable)] {
            assert_eq!(seconds(false, 0, safe), Some(1));
        }
    }
}
