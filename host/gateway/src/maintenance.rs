//! Runs background maintenance: calls each plugin's `idle_tool` while that plugin is idle.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Map;

use super::reload::Current;
use super::{Audience, Caller, Origin};

const INITIAL_DELAY: Duration = Duration::from_secs(2);
const MAX_DELAY: Duration = Duration::from_secs(300);

pub fn start(current: &Current) {
    for plugin in current.borrow().catalog.plugins_in_use() {
        if let Some(tool) = &plugin.manifest().idle_tool {
            tokio::spawn(run(current.clone(), tool.clone()));
        }
    }
}

async fn run(current: Current, name: String) {
    let mut pause = INITIAL_DELAY;
    loop {
        let gateway = current.borrow().clone();
        let Some(tool) = gateway.catalog.find(&name) else { return };
        if tokio::time::timeout(pause, tool.plugin.used.notified()).await.is_ok() {
            pause = INITIAL_DELAY;
            continue;
        }
        pause = MAX_DELAY.min(2 * pause);
        // Do not compile a plugin just for maintenance if it has never been used.
        if !gateway.services.has_databases(&tool.plugin) {
            continue;
        }
        // Use a separate caller, so that no instance stays warm afterwards.
        let caller = Arc::new(Caller::default());
        let call = gateway.call(tool, Map::new(), Audience::Program, Origin::plain(&caller));
        if let Err(error) = call.await {
            tracing::info!("{name} failed, and will run again: {error}");
        }
    }
}
