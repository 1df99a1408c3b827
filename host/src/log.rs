//! The log, on stderr. `MORTISE_LOG` sets its level.

use std::fmt;

use mortise_config::{text, variables};
use mortise_gateway::AUDIT_TARGET;
use tracing::{Event, Level, Subscriber};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

const QUEUED_LINES: usize = 256;
const LINE_BYTES: usize = 4096;

/// Dropping the result writes out the lines that are still queued.
pub fn start() -> WorkerGuard {
    let level = match variables::get(variables::LOG).unwrap_or_default().to_lowercase().as_str() {
        "debug" => Level::DEBUG,
        "info" => Level::INFO,
        "error" => Level::ERROR,
        _ => Level::WARN,
    };
    // A client may never read stderr, so a thread does the writing and a full queue drops lines.
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES).finish(std::io::stderr());
    let own = Targets::new().with_target("mortise", level).with_target(AUDIT_TARGET, Level::INFO);
    let lines = tracing_subscriber::fmt::layer().event_format(Line).with_writer(writer);
    tracing_subscriber::registry().with(own).with(lines).init();
    guard
}

/// `warning: message`, or an audit event as it is.
struct Line;

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<S, N>, mut writer: Writer, event: &Event) -> fmt::Result {
        let mut message = String::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn fmt::Debug| {
            message = format!("{value:?}");
        });
        let label = match *event.metadata().level() {
            _ if event.metadata().target() == AUDIT_TARGET => return writeln!(writer, "{message}"),
            Level::ERROR => "error",
            Level::WARN => "warning",
            Level::INFO => "info",
            _ => "debug",
        };
        writeln!(writer, "{label}: {}", text::printable(text::prefix(&message, LINE_BYTES)))
    }
}
