//! The health of every server.

use futures_util::future::join_all;
use mortise_sdk::{Reply, Result};
use serde_json::json;

use crate::render::{Draft, FormatArgument, markup};
use crate::server::health::Health;
use crate::{server, text};

pub async fn health(format: FormatArgument) -> Result<Reply> {
    let servers = server::all();
    let checks = join_all(servers.iter().map(server::Server::health)).await;
    let sections: Vec<_> =
        servers.iter().zip(&checks).map(|(server, it)| section(&server.about.name, it)).collect();
    let value = match &checks[..] {
        [only] => json!(only),
        several => {
            let named = || servers.iter().map(|server| &server.about.name).zip(several);
            let working = several.iter().filter(|it| it.working).count();
            let worst =
                several.iter().max_by_key(|it| (it.staleness_score != "healthy", it.latency_ms));
            let mut value = json!(Health {
                connected: several.iter().any(|it| it.connected),
                working: working == several.len(),
                indexed_projects: several.iter().map(|it| it.indexed_projects).sum(),
                warnings: named()
                    .flat_map(|(name, it)| it
                        .warnings
                        .iter()
                        .map(move |warning| format!("{name}: {warning}")))
                    .collect(),
                message: format!(
                    "{working} of {} are working",
                    text::count(several.len(), "server")
                ),
                ..worst.cloned().unwrap_or_default()
            });
            value["servers"] = named().map(|(name, it)| (name.clone(), json!(it))).collect();
            value
        }
    };
    Ok(Draft::new(value, sections.join("\n")).reply(format.plain()))
}

fn section(name: &str, health: &Health) -> String {
    let name = if server::are_several() { format!("{name}: ") } else { String::new() };
    let facts = [
        Some(format!("Address: {}", health.base_url)),
        Some(format!("Connected: {}", health.connected)),
        Some(format!("Latency: {} ms, {}", health.latency_ms, health.latency_trend)),
        Some(format!("Projects: {}", health.indexed_projects)),
        Some(format!("Staleness: {}", health.staleness_score)),
        health.server_version.as_ref().map(|it| format!("Version: {it}")),
        health.indexed_at.as_ref().map(|it| format!("Indexed: {it}")),
    ];
    let rows = facts
        .into_iter()
        .flatten()
        .chain(health.warnings.iter().map(|it| format!("Warning: {it}")));
    format!("## {name}{}\n{}", health.message, markup::list(rows.map(|row| text::one_line(&row))))
}
