//! The steps of one call: admit it, check its arguments, run it, and check its reply.

use std::sync::Arc;

use mortise_manifest::READ_ONLY_KEYWORD;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::{
    Audience, Body, Call, Content, Embedded, Gateway, Origin, Plugin, Reply, Tool, arguments,
    audit, call, paths, unsupported_message,
};
use crate::imports::Access;
use crate::runtime::{Deadline, ToolInstance};

impl Gateway {
    pub(crate) async fn run(
        self: &Arc<Self>,
        tool: &Tool,
        arguments: Map<String, Value>,
        audience: Audience,
        origin: Origin<'_>,
    ) -> Result<Reply, String> {
        let plugin = &tool.plugin;
        let (caller, via, dialogue) = match &origin {
            Origin::Outside { caller, dialogue, .. } => {
                (Arc::clone(caller), String::new(), dialogue.clone())
            }
            Origin::Plugin { outer, .. } => {
                (outer.caller.clone(), outer.chain.join(" > "), outer.dialogue.clone())
            }
        };
        let peer = dialogue.as_ref().map_or("", |it| &it.client.peer);
        let fields = [("tool", &*tool.spec().name), ("via", &via), ("peer", peer)];
        let record = |kind: &str, detail: &str| {
            self.audit.record(kind, Some(&caller), &[&fields[..], &[("detail", detail)]].concat());
        };
        let start = std::time::Instant::now();
        let call = self.admit(tool, origin).await.inspect_err(|why| record("denied", why))?;
        let checked = arguments::check(tool, arguments);
        let is_named = |hook: &Option<String>| hook.as_ref() == Some(&tool.spec().name);
        if is_named(&plugin.manifest().idle_tool) {
            return self.execute(tool, call, checked?, audience, &record).await;
        }
        plugin.used.notify_one();
        let mut invocation = self.audit.is_on().then(|| audit::Invocation {
            audit: &self.audit,
            caller: &caller,
            fields,
            projects: checked.as_ref().map(audit::projects).unwrap_or_default(),
            start,
            outcome: "cancelled",
        });
        if tool.script.is_some() || is_named(&plugin.manifest().script_tool) {
            record("sandbox_exec", "");
        }
        let reply = match checked {
            Ok(arguments) => self.execute(tool, call, arguments, audience, &record).await,
            Err(why) => Err(why),
        };
        if let Some(invocation) = &mut invocation {
            invocation.outcome = if reply.is_ok() { "ok" } else { "error" };
        }
        reply
    }

    /// Runs the steps of one call. `record` writes an audit event, given its kind and detail.
    async fn execute(
        &self,
        tool: &Tool,
        mut call: Call,
        mut arguments: Value,
        audience: Audience,
        record: &(dyn Fn(&str, &str) + Sync),
    ) -> Result<Reply, String> {
        let (plugin, caller) = (&tool.plugin, call.caller.clone());
        call.is_read_only |= asks_read_only(tool, &arguments);
        self.rates.admit_call(tool).await.inspect_err(|why| record("rate_limited", why))?;
        let _slot = caller.share.slot()?;
        let on_denial = |why: &str| record("denied", why);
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
        // A plain component would keep this call's path arguments open.
        let holds_paths =
            plugin.program.package.functions.is_some() && plugin.manifest().capabilities.workspaces;
        if plugin.manifest().keep_warm && !holds_paths {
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
                    client_roots: (dialogue.as_ref())
                        .map_or_else(Arc::default, |it| it.client.roots.clone()),
                    deadline: Deadline::new(plugin.program.limits.time, None),
                    wait_deadline: self
                        .job_wait_timeout
                        .map(|job_wait_timeout| Instant::now() + job_wait_timeout),
                    progress,
                    is_job: false,
                    dialogue,
                    position: String::new(),
                    is_read_only: false,
                    script: tool.script.clone(),
                    chain: vec![call::link(tool)],
                    usage: Arc::default(),
                }
            }
            Origin::Plugin { outer, position } => {
                let call = outer.nest(tool, position)?;
                self.admit_script(outer, tool).await?;
                call
            }
        };
        match tool.spec().needs.iter().find(|kind| !call.can_answer(**kind)) {
            Some(kind) => {
                Err(format!("{} cannot run: {}", tool.spec().name, unsupported_message(*kind)))
            }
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
        let mut admitted_by = outer.usage.admitted_by.lock().await;
        if !admitted_by.iter().any(|name| name == tool.plugin.name()) {
            self.rates.admit_script(&tool.plugin).await?;
            admitted_by.push(tool.plugin.name().to_owned());
        }
        Ok(())
    }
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
