//! Per-minute rate limits. They protect a plugin's upstream server, so all callers share them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Plugin, Tool};
use mortise_config::text;
use mortise_http::RateLimit;

const MAX_WAIT: Duration = Duration::from_secs(30);

/// The name that means `scripts_per_minute` in a plugin's `rates_setting`.
const SCRIPTS: &str = "execute";

#[derive(Default)]
pub struct Rates(Mutex<HashMap<(String, u32), Arc<RateLimit>>>);

impl Rates {
    pub async fn admit_call(&self, tool: &Tool) -> Result<(), String> {
        let name = &tool.spec().name;
        let matches_filter = |key: &str| ends_with_word(name, key);
        let Some(rate) = chosen(&tool.plugin, matches_filter).or(tool.spec().calls_per_minute)
        else {
            return Ok(());
        };
        self.admit(&tool.plugin, format!("calls of {name}"), rate).await
    }

    /// Applies the script rate limit, on a script's first call to one of this plugin's tools.
    pub async fn admit_script(&self, plugin: &Plugin) -> Result<(), String> {
        let declared = plugin.manifest().bindings.as_ref().and_then(|it| it.scripts_per_minute);
        let Some(declared) = declared else { return Ok(()) };
        let rate = chosen(plugin, |key| ends_with_word(key, SCRIPTS)).unwrap_or(declared);
        self.admit(plugin, format!("scripts that use {}", plugin.name()), rate).await
    }

    async fn admit(&self, plugin: &Plugin, what: String, rate: u32) -> Result<(), String> {
        let new = || Arc::new(RateLimit::new(rate.max(1)));
        let limit = self.0.lock().entry((what.clone(), rate)).or_insert_with(new).clone();
        limit.admit(Instant::now() + MAX_WAIT).await.ok_or_else(|| {
            let fix = plugin.manifest().rates_setting.as_ref().map(|key| {
                format!(
                    ", or set `{key}` under [plugins.{}.settings] in mortise.toml",
                    plugin.name()
                )
            });
            format!("the limit on {what} is {rate} a minute; wait{}", fix.unwrap_or_default())
        })
    }
}

/// Returns the rate that the operator has set, skipping invalid pairs.
fn chosen(plugin: &Plugin, matches_filter: impl Fn(&str) -> bool) -> Option<u32> {
    let pairs = plugin.settings.value(plugin.manifest().rates_setting.as_ref()?)?.as_str()?;
    pairs
        .rsplit(',')
        .filter_map(read_pair)
        .find(|&(key, _)| matches_filter(key))
        .map(|(_, rate)| rate)
}

/// Rejects a pair that is invalid, or that matches none of `tools`.
pub fn check_rates(pairs: &str, tools: &[String]) -> Result<(), String> {
    for pair in pairs.split(',').filter(|pair| !pair.trim().is_empty()) {
        let Some((key, _)) = read_pair(pair) else {
            return Err("must be TOOL:N with commas between, and each N at least 1".to_owned());
        };
        if !ends_with_word(key, SCRIPTS) && !tools.iter().any(|tool| ends_with_word(tool, key)) {
            let known = tools.iter().map(String::as_str).chain([SCRIPTS]);
            return Err(format!("names an unknown tool; {}", text::suggest(key, known)));
        }
    }
    Ok(())
}

fn read_pair(pair: &str) -> Option<(&str, u32)> {
    let (key, rate) = pair.split_once([':', '='])?;
    let rate: u32 = rate.trim().parse().ok()?;
    (rate > 0).then_some((key.trim(), rate))
}

fn ends_with_word(name: &str, end: &str) -> bool {
    name.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('_'))
}
