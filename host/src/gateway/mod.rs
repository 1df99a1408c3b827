//! The catalog of tools, and [`Gateway::call`], through which every call passes.

mod arguments;
mod audit;
mod call;
mod catalog;
mod dialogue;
mod listing;
mod metrics;
mod offers;
mod paths;
mod rates;
pub mod reload;
pub mod scripts;
mod share;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use mortise_manifest::READ_ONLY_KEYWORD;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use tokio::sync::broadcast;
use tokio::time::Instant;

use crate::capabilities::{Access, Services};
use crate::config::Config;
use crate::log;
use crate::packages::mounts::{Candidate, Candidates};
pub use crate::runtime::bindings::client::Change;
pub use crate::runtime::bindings::jobs::Progress;
pub use crate::runtime::bindings::tools::{Audience, Body, Content, Embedded, Reply};
use crate::runtime::{Deadline, Runtime, ToolInstance};
pub use call::{Call, Caller, Origin, ProgressSender, progress_channel};
pub use catalog::{Catalog, Plugin, Tool};
pub use dialogue::{Client, Dialogue, Event, Question, Suspended, Transcript, lacks};
pub use metrics::Metrics;
pub use offers::{fill, is_template};
pub use share::Share;

/// Notices that a slow client may fall behind by.
const QUEUED_CHANGES: usize = 64;

/// How long the process lives, which decides whether it watches files and how long it waits.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Server,
    Command,
}

pub struct Gateway {
    pub catalog: Catalog,
    pub services: Services,
    /// What clients that listen are told.
    pub changes: broadcast::Sender<Change>,
    runtime: Arc<Runtime>,
    rates: rates::Rates,
    /// None to wait for jobs to the end.
    patience: Option<Duration>,
    pub audit: audit::Audit,
    /// Only a shared host counts.
    pub metrics: Option<Arc<Metrics>>,
}

impl Gateway {
    /// Offers the tools of the plugins in `only`, or of all if it is empty. Compiles nothing.
    pub fn new(config: &Config, only: &[String], mode: Mode) -> Result<Arc<Self>> {
        let mut candidates = Candidates::new();
        for path in &config.in_development {
            // It may not have been built yet.
            candidates
                .extend(Candidate::read(path).map_err(|it| log::warn(format_args!("{it:#}"))));
        }
        let runtime = Runtime::new(config);
        let catalog = Catalog::load(config, &runtime, only, &candidates)?;
        report(config, &catalog)?;
        Ok(Self::with(config, catalog, runtime, None, mode))
    }

    /// The same, for a command that reports what is left out in its own way.
    pub fn quietly(config: &Config, only: &[String], mode: Mode) -> Result<Arc<Self>> {
        let runtime = Runtime::new(config);
        let catalog = Catalog::load(config, &runtime, only, &Candidates::new())?;
        Ok(Self::with(config, catalog, runtime, None, mode))
    }

    /// Listeners and counts carry over from the gateway `before` it.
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
            patience: (mode == Mode::Server).then_some(config.patience),
            audit,
            metrics: before.map_or_else(
                || config.is_shared.then(|| Arc::new(Metrics::new())),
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
    pub fn refuse_role(&self, caller: &Caller, tool: &Tool) -> String {
        let why = caller.may_call(tool).err().unwrap_or_default();
        self.audit.record("denied", Some(caller), &[("tool", &tool.spec().name), ("detail", &why)]);
        why
    }

    async fn run(
        self: &Arc<Self>,
        tool: &Tool,
        arguments: Map<String, Value>,
        audience: Audience,
        origin: Origin<'_>,
    ) -> Result<Reply, String> {
        let plugin = &tool.plugin;
        let (caller, via) = match &origin {
            Origin::Outside { caller, .. } => (Arc::clone(caller), &[][..]),
            Origin::Plugin { outer, .. } => (outer.caller.clone(), &outer.chain[..]),
        };
        let record = |kind: &str, key: &str, value: &str| {
            let fields = [("tool", &*tool.spec().name), (key, value), ("via", &via.join(" > "))];
            self.audit.record(kind, Some(&caller), &fields);
        };
        let mut call =
            self.admit(tool, origin).await.inspect_err(|why| record("denied", "detail", why))?;
        let checked = arguments::check(tool, arguments);
        if self.audit.is_on() {
            record(
                "tool_invoke",
                "project",
                &checked.as_ref().map(audit::projects).unwrap_or_default(),
            );
            if tool.script.is_some()
                || plugin.manifest().script_tool.as_ref() == Some(&tool.spec().name)
            {
                record("sandbox_exec", "detail", "");
            }
        }
        let mut arguments = checked?;
        call.is_read_only |= asks_read_only(tool, &arguments);
        self.rates
            .admit_call(tool)
            .await
            .inspect_err(|why| record("rate_limited", "detail", why))?;
        let _slot = caller.share.slot()?;
        let on_denial = |why: &str| record("denied", "detail", why);
        let to_remember =
            paths::open(&mut call, &tool.spec().input_schema, &mut arguments, &on_denial)?;

        let (entry, arguments) =
            match tool.script.as_ref().zip(plugin.manifest().script_tool.as_ref()) {
                Some((script, runner)) => {
                    (runner, json!({"code": script.code, "arguments": script.complete(arguments)}))
                }
                None => (&tool.spec().name, arguments),
            };
        plugin.network.unlock().await;
        let name = plugin.name();
        let instance = match caller.warm.take(&plugin.program) {
            Some(instance) => instance,
            None => ToolInstance::new(&plugin.program, &call.deadline).await?,
        };
        let access = Access::new(call);
        let (instance, reply) =
            instance.call(access, entry, arguments.to_string(), audience).await?;
        if plugin.manifest().keep_warm {
            caller.warm.keep(instance);
        }

        let reply = check_reply(plugin, reply, audience)?;
        caller.remember(name, to_remember);
        Ok(reply)
    }

    async fn admit(self: &Arc<Self>, tool: &Tool, origin: Origin<'_>) -> Result<Call, String> {
        let plugin = &tool.plugin;
        let call = match origin {
            Origin::Outside { caller, progress, dialogue } => {
                caller.may_call(tool)?;
                Call {
                    gateway: self.clone(),
                    plugin: plugin.clone(),
                    caller: caller.clone(),
                    roots: Vec::new(),
                    deadline: Deadline::new(plugin.program.limits.time, None),
                    gives_up_at: self.patience.map(|patience| Instant::now() + patience),
                    progress,
                    is_job: false,
                    dialogue,
                    place: String::new(),
                    is_read_only: false,
                    script: tool.script.clone(),
                    chain: vec![call::link(tool)],
                    tally: Arc::default(),
                }
            }
            Origin::Plugin { outer, place } => {
                let call = outer.nest(tool, place)?;
                self.admit_script(outer, tool).await?;
                call
            }
        };
        match tool.spec().needs.iter().find(|kind| !call.can_answer(**kind)) {
            Some(kind) => Err(format!("{} cannot run: {}", tool.spec().name, lacks(*kind))),
            None => Ok(call),
        }
    }

    /// A script is counted against a plugin's limit when it first uses that plugin.
    async fn admit_script(&self, outer: &Call, tool: &Tool) -> Result<(), String> {
        let Some(bindings) = &tool.plugin.manifest().bindings else { return Ok(()) };
        if outer.plugin.manifest().script_tool.is_none()
            || bindings.setup_tool.as_ref() == Some(&tool.spec().name)
        {
            return Ok(());
        }
        let mut admitted_by = outer.tally.admitted_by.lock().await;
        if !admitted_by.iter().any(|name| name == tool.plugin.name()) {
            self.rates.admit_script(&tool.plugin).await?;
            admitted_by.push(tool.plugin.name().to_owned());
        }
        Ok(())
    }
}

/// Warns of what is left out, or under `--locked` refuses to go on without it.
fn report(config: &Config, catalog: &Catalog) -> Result<()> {
    let mut problems: Vec<_> = catalog
        .problems
        .iter()
        .map(|(name, why)| format!("plugin {name} is left out: {why}"))
        .collect();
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
    problems.iter().chain(&untrusted).for_each(log::warn);
    Ok(())
}

fn asks_read_only(tool: &Tool, arguments: &Value) -> bool {
    let spec = tool.spec();
    let mut properties = spec.input_schema["properties"].as_object().into_iter().flatten();
    (tool.script.is_some() && spec.annotations.read_only)
        || properties.any(|(name, it)| it[READ_ONLY_KEYWORD] == true && arguments[name] == true)
}

fn check_reply(
    plugin: &Plugin,
    reply: Result<Reply, String>,
    audience: Audience,
) -> Result<Reply, String> {
    let name = plugin.name();
    let size = reply.as_ref().map_or_else(String::len, |reply| {
        let sizes = reply.view.iter().map(|content| match content {
            Content::Text(text) => text.len(),
            Content::Image(media) | Content::Audio(media) => {
                media.mime_type.len() + media.data.len()
            }
            Content::Embedded(Embedded { uri, mime_type, body }) => {
                let body = match body {
                    Body::Text(text) => text.len(),
                    Body::Bytes(bytes) => bytes.len(),
                };
                uri.len() + mime_type.len() + body
            }
            Content::Link(link) => {
                link.uri.len() + link.name.len() + link.mime_type.as_ref().map_or(0, String::len)
            }
        });
        sizes.map(|size| size.max(64)).sum::<usize>() + reply.value.as_ref().map_or(0, String::len)
    });
    plugin.check_output(size)?;

    let reply = reply?;
    match &reply.value {
        Some(json)
            if json.trim_start().starts_with('{')
                && serde_json::from_str::<IgnoredAny>(json).is_ok() =>
        {
            Ok(reply)
        }
        Some(_) => Err(format!("{name} is faulty: its value is not a JSON object")),
        None if audience != Audience::Program && !reply.view.is_empty() => Ok(reply),
        None => Err(format!("{name} is faulty: it returned no value")),
    }
}
