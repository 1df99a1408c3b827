//! Calls to other plugins' tools, and the bindings that those plugins provide to scripts.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use crate::{Audience, Call, Origin, Plugin, Tool};
use mortise_bindings::plugins::{Bindings, ToolCall};
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_manifest::Exposure;

/// The maximum number of concurrent calls in one batch.
const PARALLEL_CALLS: usize = 16;

pub fn list(call: &Call) -> String {
    let is_allowed = |tool: &&Tool| {
        call.plugin.permissions.grants.check_tool(&tool.spec().name).is_ok()
            && is_exposed(call, tool)
            && call.may_call(tool).is_ok()
    };
    let entries = call.gateway.catalog.usable().filter(is_allowed).map(|tool| {
        let mut entry = json!(tool.spec());
        entry["plugin"] = tool.group().into();
        entry
    });
    Value::from_iter(entries).to_string()
}

fn is_exposed(call: &Call, tool: &Tool) -> bool {
    tool.spec().exposure != Exposure::Plugins
        || call.plugin.permissions.grants.names_tool(&tool.spec().name)
}

/// Runs a batch of nested calls. `first` is the index of the first one among all of this call's
/// nested calls.
pub async fn call_all(call: &Call, calls: Vec<ToolCall>, first: usize) -> Vec<Result<String>> {
    // Cap the total at the guest's memory limit, since it could not receive more.
    let mut remaining_bytes = call.plugin.program.limits.memory_bytes;
    let values = stream::iter(calls.into_iter().zip(first..))
        .map(|(request, number)| {
            call_one(call, request, format!("{}{number}/", call.position)).boxed()
        })
        .buffered(PARALLEL_CALLS);
    let counted = values.map(|value| {
        let value = value?;
        remaining_bytes = remaining_bytes
            .checked_sub(value.len())
            .ok_or_else(|| Error::too_large("the values are too large together"))?;
        Ok(value)
    });
    counted.collect().await
}

async fn call_one(call: &Call, request: ToolCall, position: String) -> Result<String> {
    let catalog = &call.gateway.catalog;
    let name = catalog.find(&request.tool).map_or(&request.tool, |tool| &tool.spec().name);
    call.plugin.permissions.grants.check_tool(name)?;
    let tool = catalog.usable_tool(name).map_err(|it| Error::new(ErrorKind::NotFound, it))?;
    if !is_exposed(call, tool) {
        let message = format_args!("{name} serves only the plugins that ask for it by name");
        return Err(Error::new(ErrorKind::Denied, message));
    }
    let arguments = serde_json::from_str(&request.arguments).map_err(|error| {
        Error::invalid(format_args!("the arguments must be a JSON object: {error}"))
    })?;

    let seed = XxHash3_64::oneshot(name.as_bytes());
    let digest = XxHash3_64::oneshot_with_seed(seed, request.arguments.as_bytes());
    if let Some(result) = call.dialogue.as_ref().and_then(|it| it.recall(&position, digest)) {
        return result.map_err(Error::failed);
    }
    let origin = Origin::Plugin { outer: call, position: &position };
    let reply = call.gateway.call(tool, arguments, Audience::Program, origin).await;
    let result = reply.map(|reply| reply.value.unwrap_or_default());
    if let Some(dialogue) = call.dialogue.as_ref().filter(|it| !it.is_waiting(&position)) {
        dialogue.record(&position, digest, &result);
    }
    result.map_err(Error::failed)
}

/// Returns the plugins that provide bindings and have a tool that this call may use.
fn binding_providers(call: &Call) -> impl Iterator<Item = &Arc<Plugin>> {
    call.gateway.catalog.plugins().filter(|plugin| {
        let manifest = plugin.manifest();
        manifest.bindings.is_some()
            && manifest
                .tools
                .iter()
                .any(|tool| call.plugin.permissions.grants.check_tool(&tool.name).is_ok())
    })
}

pub fn list_bindings(call: &Call) -> Vec<Bindings> {
    let describe = |plugin: &Arc<Plugin>| {
        let bindings = plugin.manifest().bindings.as_ref()?;
        Some(Bindings {
            plugin: plugin.name().to_owned(),
            functions: bindings.functions.iter().map(|it| it.name.clone()).collect(),
            reminder: bindings.reminder.clone(),
            absence: plugin.disabled_reason(),
        })
    };
    binding_providers(call).filter_map(describe).collect()
}

pub fn read_bindings(call: &Call, plugin: &str) -> Option<String> {
    let manifest = binding_providers(call).find(|it| it.name() == plugin)?.manifest();
    let tools: Vec<_> = manifest.tools.iter().map(|tool| &tool.name).collect();
    Some(json!({"bindings": manifest.bindings, "tools": tools}).to_string())
}
