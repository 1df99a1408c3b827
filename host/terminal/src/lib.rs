//! Terminal helpers that the commands share: output, progress and confirmation.

pub mod consent;
pub mod output;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use mortise_gateway::{Audience, Gateway, Origin, Reply, Tool, progress_channel};
use serde_json::{Map, Value};

/// Calls a tool for a person or a program, and shows its progress.
pub async fn call(
    gateway: &Arc<Gateway>,
    tool: &Tool,
    arguments: Map<String, Value>,
    is_json: bool,
) -> Result<Reply> {
    let audience = if is_json { Audience::Program } else { Audience::Person };
    let (progress, reports) = progress_channel();
    let origin =
        Origin::Outside { caller: &Arc::default(), progress: Some(progress), dialogue: None };
    tokio::select! {
        reply = gateway.call(tool, arguments, audience, origin) => reply.map_err(|message| anyhow!(message)),
        never = output::show_progress(reports) => match never {},
    }
}
