//! Formats the status as text.

use std::time::Duration;

use indicatif::{HumanBytes, HumanDuration};
use mortise_manifest::World;

use super::{Status, plugins};

pub fn text(status: &Status) -> String {
    let Status { version, config, workspace, tools, plugins, indexes, clients, problems } = status;
    let is_plain_parser = |it: &&plugins::Report| {
        it.state == "on" && it.source == "bundled" && it.world != Some(World::ToolPlugin)
    };
    let parsers = plugins.iter().filter(is_plain_parser);
    let parsers: Vec<_> =
        parsers.map(|it| format!("{} {}", it.name, it.version.as_deref().unwrap_or("-"))).collect();

    let indexes = indexes.iter().map(|index| match &index.directory {
        Some(directory) => format!(
            "{}: {}, written {} ago, in {directory}",
            index.plugin,
            HumanBytes(index.bytes),
            HumanDuration(Duration::from_secs(index.age_seconds.unwrap_or_default()))
        ),
        None => {
            format!("{}: not built; the first query or `mortise index` builds it", index.plugin)
        }
    });
    let clients = clients.iter().map(|it| format!("{}: {}, in {}", it.title, it.state, it.file));
    let problems =
        problems.iter().flat_map(|it| [it.problem.clone(), format!("  to fix it: {}", it.fix)]);
    [
        format!(
            "mortise {version}\n  config: {config}\n  workspace: {workspace}\n  tools: {tools}\n"
        ),
        section("Plugins", plugins.iter().filter(|it| !is_plain_parser(it)).flat_map(plugin)),
        section(
            "Bundled grammars and config parsers, which may touch nothing",
            parsers.chunks(5).map(|row| row.join(", ")),
        ),
        section("Indexes", indexes),
        section("Clients", clients),
        section("Problems", problems),
    ]
    .join("\n")
}

fn plugin(report: &plugins::Report) -> Vec<String> {
    let plugins::Report { name, source, state, .. } = report;
    let heading = format!("{name} {}, {source}: {state}", report.version.as_deref().unwrap_or("-"));
    let mut lines: Vec<_> = report.reason.iter().cloned().collect();
    if *state == "on" {
        lines.extend(report.may.iter().map(|it| format!("may {it}")));
        lines.extend(report.may.is_empty().then(|| "may touch nothing".to_owned()));
        let calls_tools = report.may.iter().any(|it| it.starts_with("call "));
        let offline = if calls_tools { "no network of its own" } else { "no network" };
        lines.extend((!report.network).then(|| offline.to_owned()));
        lines.extend(report.notable.iter().cloned());
    }
    for server in &report.servers {
        lines.push(format!("server {}: {}", server.name, server.url.as_deref().unwrap_or("-")));
        let facts = [
            ("user:", &server.username),
            ("password from", &server.password_source),
            ("token from", &server.token_source),
        ];
        lines.extend(
            facts.iter().filter_map(|(label, it)| Some(format!("  {label} {}", it.as_ref()?))),
        );
    }
    for (number, line) in report.health.iter().flat_map(|it| it.lines()).enumerate() {
        lines.push(format!("{} {line}", if number == 0 { "health:" } else { " " }));
    }
    [heading].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

/// Formats a section with each item on one line, so that a manifest or a server cannot forge a
/// heading.
fn section(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: String = lines.map(|line| format!("  {}\n", line.replace('\n', "; "))).collect();
    if lines.is_empty() { format!("{title}: none\n") } else { format!("{title}:\n{lines}") }
}
