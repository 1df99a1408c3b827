//! What the agent is told when it connects.

use std::time::Duration;

use futures_util::future::join_all;
use mortise_manifest::Exposure;
use serde_json::Map;

use super::Server;
use mortise_config::text;
use mortise_gateway::{Audience, Content, Origin, Plugin};

/// The timeout for a plugin's live instructions. Some clients give up on a server that takes a
/// second to start.
const LIVE_TIMEOUT: Duration = Duration::from_millis(300);
const LINE_BYTES: usize = 1000;

impl Server {
    pub(crate) async fn instructions(&self) -> Option<String> {
        let catalog = &self.gateway().catalog;
        let parts = join_all(catalog.plugins_in_use().map(|plugin| self.part(plugin))).await;
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| catalog.apply_aliases(&parts.join("\n\n")))
    }

    async fn part(&self, plugin: &Plugin) -> Option<String> {
        let (catalog, manifest) = (&self.gateway().catalog, plugin.manifest());
        let has = |exposure| manifest.tools.iter().any(|tool| tool.exposure == exposure);
        if !catalog.listed().any(|tool| tool.group() == plugin.name()) {
            if has(Exposure::Listed) || has(Exposure::BehindCodeMode) {
                return Some(format!(
                    "Scripts can use {}: {}.",
                    plugin.name(),
                    manifest.description
                ));
            } else if has(Exposure::CodeMode) {
                return None;
            }
        }
        self.live_part(plugin).await.or_else(|| manifest.instructions.clone())
    }

    async fn live_part(&self, plugin: &Plugin) -> Option<String> {
        let gateway = self.gateway();
        let tool = gateway.catalog.find(plugin.manifest().instructions_tool.as_ref()?)?;
        // The client has not asked for this call, so it must not be logged as denied.
        if tool.min_role() > self.caller.role {
            return None;
        }
        let call = gateway.call(tool, Map::new(), Audience::Model, Origin::plain(&self.caller));
        match tokio::time::timeout(LIVE_TIMEOUT, call).await.ok()?.ok()?.view.first()? {
            Content::Text(line) => Some(text::printable(text::prefix(line, LINE_BYTES))),
            _ => None,
        }
    }
}
