//! The catalog of tools, and [`Gateway::call`], through which every call passes.

mod arguments;
mod audit;
mod call;
mod catalog;
mod client_roots;
mod dialogue;
mod imports;
mod listing;
pub mod maintenance;
mod metrics;
mod paths;
mod prompts_and_resources;
mod quota;
mod rates;
pub mod reload;
mod run;
pub mod runtime;
pub mod scripts;
pub mod stale;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Map, Value};
use tokio::sync::broadcast;

use crate::imports::Services;
use crate::runtime::Runtime;
pub use audit::AUDIT_TARGET;
pub use call::{Call, Caller, Origin, ProgressSender, progress_channel};
pub use catalog::{Catalog, Plugin, Tool};
pub use client_roots::ClientRoots;
pub use dialogue::{Client, Dialogue, Event, Question, Suspended, Transcript, unsupported_message};
pub use metrics::Metrics;
pub use mortise_bindings::client::Change;
pub use mortise_bindings::jobs::Progress;
pub use mortise_bindings::tools::{Audience, Body, Content, Embedded, Reply};
use mortise_config::Config;
use mortise_config::packages::mounts::{Candidate, Candidates};
pub use paths::may_use_current_directory;
pub use prompts_and_resources::{fill, is_template};
pub use quota::UserQuota;
pub use rates::check_rates;
pub use runtime::PRINTED_TARGET;

/// The capacity of the queue of change notices for a slow client.
const QUEUED_CHANGES: usize = 64;

/// How long the process lives, which decides whether it watches files and how long it waits.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Server,
    Command,
}

#[derive(Clone)]
pub struct Notice {
    pub change: Change,
    /// The identity of the only caller to notify, or `None` to notify all.
    pub owner: Option<String>,
}

pub struct Gateway {
    pub catalog: Catalog,
    pub services: Services,
    /// Broadcasts change notices to subscribed clients.
    pub changes: broadcast::Sender<Notice>,
    runtime: Arc<Runtime>,
    rates: rates::Rates,
    /// How long a call waits for a job. `None` waits until the job ends.
    job_wait_timeout: Option<Duration>,
    pub audit: audit::Audit,
    /// Present only on a shared host.
    pub metrics: Option<Arc<Metrics>>,
}

impl Gateway {
    /// Offers the tools of the plugins in `only`, or of all if it is empty. Compiles nothing.
    pub fn new(config: &Config, only: &[String], mode: Mode) -> Result<Arc<Self>> {
        let mut candidates = Candidates::new();
        for path in &config.in_development {
            // The component may not have been built yet.
            candidates
                .extend(Candidate::read(path, &config.home).map_err(|it| tracing::warn!("{it:#}")));
        }
        let runtime = Runtime::new(config);
        let catalog = Catalog::load(config, &runtime, only, &candidates)?;
        report(config, &catalog)?;
        Ok(Self::with(config, catalog, runtime, None, mode))
    }

    /// Like [`Self::new`], but logs no warnings, for a command that reports load errors itself.
    pub fn without_warnings(config: &Config, only: &[String], mode: Mode) -> Result<Arc<Self>> {
        let runtime = Runtime::new(config);
        let catalog = Catalog::load(config, &runtime, only, &Candidates::new())?;
        Ok(Self::with(config, catalog, runtime, None, mode))
    }

    /// Builds a gateway. Subscribers and metrics carry over from the gateway `before` it.
    fn with(
        config: &Config,
        catalog: Catalog,
        runtime: Arc<Runtime>,
        before: Option<&Self>,
        mode: Mode,
    ) -> Arc<Self> {
        let audit = audit::Audit::new(config, mode == Mode::Server);
        if mode == Mode::Server {
            audit.record("config_load", None, &[("detail", &config.file.to_string_lossy())]);
        }
        Arc::new(Self {
            services: Services::new(config, &catalog, mode),
            catalog,
            runtime,
            changes: before
                .map_or_else(|| broadcast::Sender::new(QUEUED_CHANGES), |it| it.changes.clone()),
            rates: rates::Rates::default(),
            job_wait_timeout: (mode == Mode::Server).then_some(config.job_wait_timeout),
            audit,
            metrics: before.map_or_else(
                || config.is_shared.then(|| Arc::new(Metrics::default())),
                |it| it.metrics.clone(),
            ),
        })
    }

    /// Runs one tool. An error is text for the caller to act on. Drop the future to cancel.
    pub async fn call(
        self: &Arc<Self>,
        tool: &Tool,
        arguments: Map<String, Value>,
        audience: Audience,
        origin: Origin<'_>,
    ) -> Result<Reply, String> {
        let Some(metrics) = &self.metrics else {
            return self.run(tool, arguments, audience, origin).await;
        };
        let mut timer = metrics.time(&tool.spec().name);
        let reply = self.run(tool, arguments, audience, origin).await;
        timer.outcome = if reply.is_ok() { "ok" } else { "error" };
        reply
    }

    /// Records that the caller's role is too low for `tool`, and returns what to tell them.
    pub fn refuse_role(&self, caller: &Caller, tool: &Tool, peer: &str) -> String {
        let why = caller.may_call(tool).err().unwrap_or_default();
        self.audit.record(
            "denied",
            Some(caller),
            &[("tool", &tool.spec().name), ("detail", &why), ("peer", peer)],
        );
        why
    }
}

/// Warns about plugins that failed to load, or fails under `--locked`.
fn report(config: &Config, catalog: &Catalog) -> Result<()> {
    let misspelt: Vec<_> = catalog.stray_sections.iter().filter(|it| it.is_misspelt).collect();
    let messages: Vec<_> = misspelt.iter().map(|it| it.message.as_str()).collect();
    ensure!(misspelt.is_empty(), "{}", messages.join("\n"));
    let mut problems: Vec<_> = catalog
        .problems
        .iter()
        .map(|(name, why)| format!("plugin {name} is left out: {why}"))
        .collect();
    problems.extend(catalog.stray_sections.iter().map(|it| it.message.clone()));
    let untrusted = config.project.as_ref().and_then(|project| project.warning());
    if config.is_locked {
        let lock_file = config.lock_file();
        ensure!(
            lock_file.exists() || config.project.as_ref().is_some_and(|it| it.lock_file().exists()),
            "--locked: there is no {}; `mortise plugin add` writes it",
            lock_file.display()
        );
        problems.extend(untrusted.clone().filter(|_| config.has_untrusted_pins()));
        ensure!(problems.is_empty(), "--locked: {}", problems.join("\n"));
    }
    problems.iter().chain(&untrusted).for_each(|problem| tracing::warn!("{problem}"));
    Ok(())
}
