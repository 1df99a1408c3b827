//! The log, on stderr. `MORTISE_LOG` sets its level.
//!
//! A client may never read our stderr, so a thread does the writing and a full queue drops lines.

use std::fmt::Display;
use std::io::Write;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use crate::text;

const OLDER_VARIABLE: &str = "OPENGROK_LOG_LEVEL";
const QUEUED_LINES: usize = 256;
const LINE_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

enum Message {
    Line(String),
    Flush(SyncSender<()>),
}

static QUEUE: OnceLock<SyncSender<Message>> = OnceLock::new();

static THRESHOLD: LazyLock<Level> = LazyLock::new(|| {
    let given = std::env::var("MORTISE_LOG").or_else(|_| std::env::var(OLDER_VARIABLE));
    match given.unwrap_or_default().trim().to_lowercase().as_str() {
        "debug" => Level::Debug,
        "info" => Level::Info,
        "error" => Level::Error,
        _ => Level::Warning,
    }
});

pub fn write(level: Level, message: impl Display) {
    if level < *THRESHOLD {
        return;
    }
    let label = ["debug", "info", "warning", "error"][level as usize];
    let message = text::printable(text::prefix(&message.to_string(), LINE_BYTES));
    raw(format!("{label}: {message}\n"));
}

/// A whole line, as it is, at any level.
pub fn raw(line: String) {
    let _ = QUEUE.get_or_init(start).try_send(Message::Line(line));
}

pub fn warn(message: impl Display) {
    write(Level::Warning, message);
}

/// Gives queued lines a moment to get out.
pub fn flush() {
    let (done, flushed) = mpsc::sync_channel(1);
    if QUEUE.get().is_some_and(|queue| queue.try_send(Message::Flush(done)).is_ok()) {
        let _ = flushed.recv_timeout(Duration::from_millis(500));
    }
}

fn start() -> SyncSender<Message> {
    let (queue, messages) = mpsc::sync_channel(QUEUED_LINES);
    std::thread::spawn(move || {
        for message in messages {
            match message {
                Message::Line(line) => drop(std::io::stderr().write_all(line.as_bytes())),
                Message::Flush(done) => drop(done.send(())),
            }
        }
    });
    queue
}
