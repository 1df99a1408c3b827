//! Each plugin: its state, what it may touch, its servers and its health.

use std::path::Path;
use std::sync::Arc;

use mortise_manifest::{DEFAULT_SERVER, World};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Problems;
use crate::capabilities::ServerReport;
use crate::cli::health::Health;
use crate::cli::plugin::source_of;
use crate::config::Config;
use crate::gateway::{Gateway, Plugin};
use crate::packages::mounts::{self, Candidates};
use crate::packages::requests;

#[derive(Default, Serialize)]
pub struct Report {
    pub name: String,
    pub version: Option<String>,
    pub world: Option<World>,
    pub source: String,
    /// `on`, `off` or `left out`.
    pub state: &'static str,
    /// Why it is not on.
    pub reason: Option<String>,
    pub may: Vec<String>,
    /// Those that it can read, with their defaults.
    settings: Map<String, Value>,
    /// Those of them that are worth a line.
    #[serde(skip)]
    pub notable: Vec<String>,
    pub servers: Vec<ServerReport>,
    pub health: Option<Health>,
}

pub async fn all(
    config: &Config,
    gateway: &Arc<Gateway>,
    only: &[String],
    problems: &mut Problems,
) -> Vec<Report> {
    let mut reports = Vec::new();
    for (name, mount) in mounts::all(config, &Candidates::new()) {
        if !only.is_empty() && !only.contains(&name) {
            continue;
        }
        let package = mount.ok().flatten().map(|mount| mount.package);
        let mut report = Report {
            version: package.as_ref().map(|it| it.manifest.version.clone()),
            world: package.as_ref().map(|it| it.manifest.world),
            source: source_of(config, &name, package.as_ref()),
            state: "off",
            name: name.clone(),
            ..Report::default()
        };
        if let Some((_, why)) = gateway.catalog.problems.iter().find(|(it, _)| *it == name) {
            (report.state, report.reason) = ("left out", Some(why.clone()));
            let problem = format!("{name} is left out: {why}");
            match why.contains("plugin sync") {
                true => problems.run(problem, "plugin sync"),
                false => problems.edit(problem, &config.file),
            }
        } else if let Some(plugin) = gateway.catalog.plugins().find(|it| it.name() == name) {
            report.reason = plugin.absence();
            report.describe(plugin);
            if report.reason.is_none() {
                report.state = "on";
                report.servers = plugin.network.report().await;
                report.health = Health::of(gateway, &name).await;
                report.add_problems(config, problems);
            }
        }
        reports.push(report);
    }
    reports
}

impl Report {
    fn describe(&mut self, plugin: &Plugin) {
        self.may = plugin.grants.in_force().iter().map(requests::describe).collect();
        let manifest = plugin.manifest();
        for key in manifest.settings.iter().map(|setting| &setting.key) {
            let Some(value) = plugin.settings.value(key) else { continue };
            let shapes_tools = manifest.brief_when.as_ref().is_some_and(|it| it.setting == *key);
            if shapes_tools || plugin.settings.given(key).is_some() {
                self.notable.push(format!("{key} = {value}"));
            }
            self.settings.insert(key.clone(), value.clone());
        }
    }

    fn add_problems(&self, config: &Config, problems: &mut Problems) {
        let name = &self.name;
        let known = problems.all.len();
        for server in &self.servers {
            match &server.problem {
                Some(problem) if server.name == DEFAULT_SERVER => {
                    problems.run(format!("{name}: {problem}"), "setup");
                }
                Some(problem) => problems.edit(format!("{name}: {problem}"), &config.file),
                None => {}
            }
        }
        let is_explained = problems.all.len() > known;
        if let Some(health) = self.health.as_ref().filter(|it| !it.is_working && !is_explained) {
            let parts: Vec<_> = [health.summary()].into_iter().chain(health.warnings()).collect();
            problems.run(format!("{name}: {}", parts.join("; ")), "setup");
        }
        let sources = self.servers.iter().flat_map(|it| [&it.password_source, &it.token_source]);
        for path in sources.flatten().map(Path::new).filter(|path| is_open_to_others(path)) {
            problems.on_file(format!("others can read {}", path.display()), "chmod 600", path);
        }
    }
}

#[cfg(unix)]
fn is_open_to_others(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o044 != 0)
}

#[cfg(not(unix))]
fn is_open_to_others(_: &Path) -> bool {
    false
}
