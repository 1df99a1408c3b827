//! Turns a plugin's reports into MCP progress, which must be throttled and strictly increasing.

use std::convert::Infallible;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;

use mortise_gateway::Progress;

/// The initial and maximum interval between reports. The interval doubles after each one.
const INTERVALS: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(100)];

pub struct Forwarder<'a> {
    reports: watch::Receiver<Option<Progress>>,
    context: &'a RequestContext<RoleServer>,
    scale: MonotonicProgress,
}

impl<'a> Forwarder<'a> {
    pub fn new(
        reports: watch::Receiver<Option<Progress>>,
        context: &'a RequestContext<RoleServer>,
    ) -> Self {
        Self { reports, context, scale: MonotonicProgress::default() }
    }

    /// Runs until it is dropped, so nothing is sent after the result.
    pub async fn run(&mut self) -> Infallible {
        let [mut interval, longest] = INTERVALS;
        while self.context.meta.get_progress_token().is_some()
            && self.reports.changed().await.is_ok()
        {
            self.send().await;
            tokio::time::sleep(interval).await;
            interval = longest.min(interval * 2);
        }
        std::future::pending().await
    }

    /// Sends the final report, if any earlier one was sent.
    pub async fn finish(&mut self) {
        if self.scale.last.is_some() {
            self.send().await;
        }
    }

    async fn send(&mut self) -> Option<()> {
        let report = self.reports.borrow_and_update().clone()?;
        let (token, offset) =
            (self.context.meta.get_progress_token()?, self.scale.advance(report.done)?);
        let mut notification = ProgressNotificationParam::new(token, offset + report.done as f64);
        notification.total = report.total.map(|total| offset + total as f64);
        notification.message = Some(report.message).filter(|message| !message.is_empty());
        self.context.peer.notify_progress(notification).await.ok()
    }
}

/// Combines phases that each count from zero into one increasing value.
#[derive(Default)]
struct MonotonicProgress {
    offset: f64,
    last: Option<u64>,
}

impl MonotonicProgress {
    /// Returns the offset to add to `done`, or `None` if progress has not advanced.
    fn advance(&mut self, done: u64) -> Option<f64> {
        match self.last.replace(done) {
            Some(last) if done == last => return None,
            Some(last) if done < last => self.offset += last as f64 + 1.0,
            _ => {}
        }
        Some(self.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_phase_goes_on_from_the_first() {
        let mut scale = MonotonicProgress::default();
        let sent =
            [0, 5, 5, 0, 3].into_iter().filter_map(|done| Some(scale.advance(done)? + done as f64));
        assert_eq!(sent.collect::<Vec<_>>(), [0.0, 5.0, 6.0, 9.0]);
    }
}
