//! The audit log: a line of JSON for each event. It never holds secrets, code or results.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chrono::{SecondsFormat, Utc};
use serde_json::{Value, json};

use super::Caller;
use mortise_config::text;
use mortise_config::{Config, private};

/// The target of audit events in the log, which prints them as they are and at any level.
pub const AUDIT_TARGET: &str = "audit";

const TEXT_CHARACTERS: usize = 200;

pub struct Audit {
    file: Option<PathBuf>,
    is_on_stderr: bool,
    /// Set while writes fail, so that a full disk causes only one warning.
    is_failing: AtomicBool,
}

impl Audit {
    pub fn new(config: &Config, is_server: bool) -> Self {
        let file = config.audit.file.clone();
        let by_default = config.is_shared || (is_server && file.is_some());
        Self {
            is_on_stderr: config.audit.stderr.unwrap_or(by_default),
            file,
            is_failing: false.into(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on_stderr || self.file.is_some()
    }

    /// Records an event, omitting its empty fields.
    pub fn record(&self, kind: &str, caller: Option<&Caller>, fields: &[(&str, &str)]) {
        self.write(kind, caller, fields, None);
    }

    fn write(
        &self,
        kind: &str,
        caller: Option<&Caller>,
        fields: &[(&str, &str)],
        duration: Option<Duration>,
    ) {
        if !self.is_on() {
            return;
        }
        let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
        let mut event = json!({"ts": time, "audit": true, "type": kind});
        if matches!(kind, "denied" | "auth_failed" | "rate_limited") {
            event["outcome"] = "refused".into();
        }
        if let Some(duration) = duration {
            event["duration_ms"] = (duration.as_micros() as f64 / 1000.0).into();
        }
        let name = caller.map(|it| ("caller", it.name.as_deref().unwrap_or("local")));
        for (key, value) in fields.iter().copied().chain(name).filter(|(_, it)| !it.is_empty()) {
            let start = value.chars().filter(|it| !text::is_hidden(*it)).take(TEXT_CHARACTERS);
            event[key] = start.collect::<String>().into();
        }
        if let Some(caller) = caller {
            event["role"] = json!(caller.role);
        }
        let line = format!("{event}\n");
        if let Some(path) = &self.file {
            let failure = append(path, &line).err();
            let was_failing = self.is_failing.swap(failure.is_some(), Ordering::Relaxed);
            if let Some(error) = failure.filter(|_| !was_failing) {
                tracing::warn!("cannot write the audit log {}: {error}", path.display());
            }
        }
        if self.is_on_stderr {
            tracing::info!(target: AUDIT_TARGET, "{event}");
        }
    }
}

/// A call in flight. It is recorded when it is dropped, so a cancelled one is too.
pub struct Invocation<'a> {
    pub audit: &'a Audit,
    pub caller: &'a Caller,
    pub fields: [(&'a str, &'a str); 3],
    pub projects: String,
    pub start: Instant,
    pub outcome: &'static str,
}

impl Drop for Invocation<'_> {
    fn drop(&mut self) {
        let own = [("project", &*self.projects), ("outcome", self.outcome)];
        let fields = [&self.fields[..], &own].concat();
        self.audit.write("tool_invoke", Some(self.caller), &fields, Some(self.start.elapsed()));
    }
}

/// Returns the projects that a call's arguments name, for the audit log.
pub fn projects(arguments: &Value) -> String {
    let many = arguments["projects"].as_array().into_iter().flatten();
    many.chain([&arguments["project"]]).filter_map(Value::as_str).collect::<Vec<_>>().join(",")
}

/// Appends a line. The file is reopened each time to allow log rotation, and a single write keeps
/// lines from different processes from interleaving.
fn append(path: &Path, line: &str) -> io::Result<()> {
    let open = || private::open(std::fs::File::options().append(true).create(true), path);
    let opened = open().or_else(|_| {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        open()
    });
    opened?.write_all(line.as_bytes())
}
