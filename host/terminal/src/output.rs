//! What commands print.

use std::convert::Infallible;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tokio::sync::watch;

use mortise_config::text;
use mortise_gateway::{Body, Content, Embedded, Progress, Reply};

const REDRAW: Duration = Duration::from_millis(100);

/// Prints whole lines. A closed pipe is success: the reader has what it wanted.
pub fn print(lines: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let cleaned = stdout.is_terminal().then(|| text::printable(lines));
    let lines = cleaned.as_deref().unwrap_or(lines);
    let end = if lines.is_empty() || lines.ends_with('\n') { "" } else { "\n" };
    match write!(stdout, "{lines}{end}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Prints untrusted text with control characters neutralized, even if stdout is not a terminal.
pub fn report(lines: &str) -> Result<()> {
    print(&text::printable(lines))
}

/// Prints a note to stderr.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::printable(line));
}

pub fn print_reply(reply: Reply, is_json: bool) -> Result<()> {
    match reply.value {
        Some(json) if is_json => print(&json),
        Some(json) if reply.view.is_empty() => {
            print(&format!("{:#}", serde_json::from_str::<Value>(&json)?))
        }
        _ => reply.view.iter().enumerate().try_for_each(|(index, content)| match content {
            // Notes go to stderr, since another program may be parsing the result.
            Content::Text(text) if index > 0 && text.starts_with("Note:") => {
                note(text.trim_end());
                Ok(())
            }
            Content::Text(text) | Content::Embedded(Embedded { body: Body::Text(text), .. }) => {
                print(text)
            }
            Content::Embedded(Embedded { uri, .. }) => print(&format!("[{uri}]")),
            Content::Link(link) => print(&link.uri),
            Content::Image(media) | Content::Audio(media) => {
                print(&format!("[{}, {} bytes]", media.mime_type, media.data.len()))
            }
        }),
    }
}

/// Draws a bar on stderr, if that is a terminal. Dropping it clears the bar.
pub async fn show_progress(mut reports: watch::Receiver<Option<Progress>>) -> Infallible {
    let style = |template| ProgressStyle::with_template(template).expect("a fixed template");
    let (counted, open_ended) =
        (style("{bar:30} {human_pos}/{human_len} {wide_msg}"), style("{spinner} {wide_msg}"));
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    loop {
        // Sleep before the first draw, so that a quick call does not flicker.
        tokio::time::sleep(REDRAW).await;
        let Some(report) = reports.borrow_and_update().clone() else { continue };
        bar.set_style(if report.total.is_some() { counted.clone() } else { open_ended.clone() });
        bar.update(|state| {
            state.set_len(report.total.unwrap_or(report.done));
            state.set_pos(report.done);
        });
        bar.set_message(text::printable(&report.message).replace('\n', " "));
    }
}
