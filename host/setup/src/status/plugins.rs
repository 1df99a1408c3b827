//! Each plugin: its state, what it may touch, its servers and its health.

use std::path::Path;
use std::sync::Arc;

use mortise_manifest::{DEFAULT_SERVER, World};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Problems;
use crate::health::Health;
use crate::setup::{Draft, Key, overriding_variable};
use mortise_config::Config;
use mortise_config::packages::mounts;
use mortise_config::packages::mounts::Candidates;
use mortise_config::packages::requests;
use mortise_gateway::{Gateway, Plugin};
use mortise_http::ServerReport;
use mortise_install::{has_file_changed, source_of};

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
    /// Whether it has a server or a granted URL.
    pub network: bool,
    /// The settings that the plugin can read, including defaults.
    settings: Map<String, Value>,
    /// The settings worth showing in the text output.
    #[serde(skip)]
    pub notable: Vec<String>,
    pub servers: Vec<ServerReport>,
    pub health: Option<Health>,
}

pub async fn all(
    draft: &Draft,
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
            let named = variables(draft, &name, |key| is_named(key, why));
            if why.contains("plugin sync") {
                problems.run(problem, "plugin sync");
            } else if named.is_empty() {
                problems.edit(problem, &config.file);
            } else {
                problems.unset(problem, &named);
            }
        } else if let Some(plugin) = gateway.catalog.plugins().find(|it| it.name() == name) {
            report.reason = plugin.disabled_reason();
            report.describe(plugin);
            if report.reason.is_none() {
                report.state = "on";
                report.servers = plugin.network.report().await;
                report.health = Health::of(gateway, &name).await;
                report.add_problems(draft, problems);
            }
        }
        let pinned = config.pins.get(&name).filter(|it| it.pin.source == report.source);
        if let Some(pinned) = pinned.filter(|it| has_file_changed(it)) {
            let problem = format!(
                "{} has changed since {name} was pinned, and the old build is in use",
                pinned.pin.source
            );
            problems.run_on(problem, &format!("plugin update {name}"), &[&pinned.file]);
        }
        reports.push(report);
    }
    reports
}

impl Report {
    fn describe(&mut self, plugin: &Plugin) {
        let grants = plugin.permissions.grants.effective();
        self.may = grants.iter().map(requests::describe).collect();
        self.network = plugin.network.has_servers() || grants.iter().any(|it| it.key == "http");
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

    /// Adds a problem with its fix. Set-up can fix only the default server, and only if no
    /// environment variable overrides it.
    fn add_problem(&self, why: &str, is_of_default: bool, draft: &Draft, problems: &mut Problems) {
        let (name, file) = (&self.name, draft.config.file.as_path());
        let problem = format!("{name}: {why}");
        let of_server = variables(draft, name, |key| key.of_server.is_some());
        let winners = variables(draft, name, |key| match key.of_server {
            Some(_) => draft.has(key),
            None => is_named(key, why),
        });
        if !is_of_default {
            problems.edit(problem, file);
        } else if !winners.is_empty() {
            problems.unset(problem, &winners);
        } else if !of_server.is_empty() {
            let fix = format!("{} && {} setup", super::unset_command(&of_server), problems.mortise);
            problems.add(problem, fix);
        } else {
            problems.run_on(problem, "setup", &[file]);
        }
    }

    fn add_problems(&self, draft: &Draft, problems: &mut Problems) {
        let known = problems.all.len();
        for server in &self.servers {
            if let Some(problem) = &server.problem {
                self.add_problem(problem, server.name == DEFAULT_SERVER, draft, problems);
            }
        }
        let is_explained = problems.all.len() > known;
        if let Some(health) = self.health.as_ref().filter(|it| !it.is_working && !is_explained) {
            let parts: Vec<_> = [health.summary()].into_iter().chain(health.warnings()).collect();

            let is_of_default = self.servers.iter().all(|it| it.name == DEFAULT_SERVER)
                || health.reports_failure_of(DEFAULT_SERVER);
            self.add_problem(&parts.join("; "), is_of_default, draft, problems);
        }
        let sources = self.servers.iter().flat_map(|it| [&it.password_source, &it.token_source]);
        for path in sources.flatten().map(Path::new).filter(|path| is_open_to_others(path)) {
            problems.on_file(format!("others can read {}", path.display()), "chmod 600", path);
        }
    }
}

/// Returns the environment variables that are set for the plugin's matching keys.
fn variables<'a>(
    draft: &'a Draft,
    plugin: &str,
    matches_filter: impl Fn(&Key) -> bool,
) -> Vec<&'a str> {
    let keys = draft.keys.0.iter().filter(|key| key.plugin == plugin && matches_filter(key));
    keys.filter_map(overriding_variable).map(String::as_str).collect()
}

fn is_named(key: &Key, problem: &str) -> bool {
    key.variables.iter().any(|name| problem.contains(&format!("${name}")))
}

#[cfg(unix)]
fn is_open_to_others(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o044 != 0)
}

#[cfg(not(unix))]
fn is_open_to_others(_: &Path) -> bool {
    false
}
