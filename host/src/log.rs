//! The log, on stderr. `MORTISE_LOG` sets its level.

use std::fmt;
use std::io::Write;

use anyhow::{Result, anyhow};
use chrono::{SecondsFormat, Utc};
use clap::ValueEnum;
use mortise_config::{text, variables};
use mortise_gateway::{AUDIT_TARGET, PRINTED_TARGET};
use mortise_protocol::NOTICE_TARGET;
use serde_json::{Map, json};
use tracing::{Event, Level, Subscriber};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

const QUEUED_LINES: usize = 256;
const LINE_BYTES: usize = 4096;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    /// LEVEL: MESSAGE
    #[default]
    Text,
    /// An object on each line, with ts, level and message
    Json,
}

/// Dropping the result writes out the lines that are still queued.
pub fn start(format: Format, shows_guests: bool) -> WorkerGuard {
    let level = match variables::get(variables::LOG).unwrap_or_default().to_lowercase().as_str() {
        "debug" => Level::DEBUG,
        "info" => Level::INFO,
        "error" => Level::ERROR,
        _ => Level::WARN,
    };
    // A client may never read stderr, so a thread does the writing and a full queue drops lines.
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES).finish(std::io::stderr());
    let always =
        [AUDIT_TARGET, NOTICE_TARGET].into_iter().chain(shows_guests.then_some(PRINTED_TARGET));
    let own = Targets::new()
        .with_target("mortise", level)
        .with_targets(always.map(|it| (it, Level::INFO)));
    let lines = tracing_subscriber::fmt::layer().event_format(format).with_writer(writer);
    tracing_subscriber::registry().with(own).with(lines).init();
    if format == Format::Json {
        std::panic::set_hook(Box::new(move |panic| fatal(format, &panic.to_string())));
    }
    guard
}

/// Writes an error at once, past the queue.
pub fn fatal(format: Format, message: &str) {
    _ = writeln!(std::io::stderr(), "{}", format.line("error", message));
}

impl Format {
    pub fn from_environment() -> Result<Self> {
        let Some(name) = variables::read(variables::LOG_FORMAT) else { return Ok(Self::Text) };
        Self::from_str(&name, true)
            .map_err(|_| anyhow!("${} must be text or json", variables::LOG_FORMAT))
    }

    fn line(self, level: &str, message: &str) -> String {
        let message = text::printable(message);
        match self {
            Self::Text => format!("{level}: {message}"),
            Self::Json => {
                let now = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
                json!({"ts": now, "level": level, "message": message}).to_string()
            }
        }
    }

    /// An audit event is JSON in either format, since programs read it.
    fn audit_line(self, event: String) -> String {
        match serde_json::from_str::<Map<_, _>>(&event) {
            Ok(mut fields) if self == Self::Json => {
                fields.extend([
                    ("level".into(), "info".into()),
                    ("message".into(), fields["type"].clone()),
                ]);
                json!(fields).to_string()
            }
            _ => event,
        }
    }
}

impl<S, N> FormatEvent<S, N> for Format
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<S, N>, mut writer: Writer, event: &Event) -> fmt::Result {
        let mut message = String::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn fmt::Debug| {
            message = format!("{value:?}");
        });
        let level = match *event.metadata().level() {
            _ if event.metadata().target() == AUDIT_TARGET => {
                return writeln!(writer, "{}", self.audit_line(message));
            }
            Level::ERROR => "error",
            Level::WARN => "warning",
            Level::INFO => "info",
            _ => "debug",
        };
        writeln!(writer, "{}", self.line(level, text::prefix(&message, LINE_BYTES)))
    }
}
