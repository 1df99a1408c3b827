//! `mortise setup`. It plans every change in memory, shows the plan, and only then writes.

mod arguments;
mod checks;
mod connect;
mod draft;
mod instructions;
mod keys;
mod legacy;
mod offers;
mod questions;
mod record;
mod remove;
mod secrets;
mod servers;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};

use crate::clients;
use crate::clients::{Client, Files, Launch};
pub use arguments::Arguments;
use arguments::Old;
use connect::Connection;
pub use draft::Draft;
use instructions::Passage;
use keys::Form;
pub use keys::Key;
pub use legacy::LegacyServer;
use mortise_config::Config;
use mortise_terminal::{consent, output};

struct Setup {
    arguments: Arguments,
    /// Whether set-up is interactive.
    is_interactive: bool,
    draft: Draft,
    connections: Vec<Connection>,
    is_testable: bool,
    /// The errors so far. A failure for one client does not stop the others.
    failures: Vec<String>,
}

pub async fn run(arguments: Arguments, config: &Config, only: &[String]) -> Result<()> {
    if arguments.remove {
        return remove::run(&arguments, config).await;
    }
    checks::names(config, only)?;
    let mut draft = Draft::new(config, only)?;
    if arguments.test {
        let config = config_with_legacy_server(&draft, arguments.stands_in.as_deref())?;
        let testable = draft.plugins().filter(|(_, manifest)| {
            let asked = &manifest.capabilities;
            manifest.status_tool.is_some() && (asked.servers.is_some() || !manifest.local_only)
        });
        let plugins: Vec<_> = testable.map(|(name, _)| name.to_owned()).collect();
        return checks::connections(&config, &plugins).await;
    }
    // Apply the flags first, so that they take precedence over imported settings.
    arguments.set_server(&mut draft).await?;
    set(&mut draft, &arguments.set)?;

    let is_interactive = !arguments.yes && io::stdin().is_terminal();
    let (connections, failures) = Default::default();
    let setup =
        Setup { arguments, is_interactive, draft, connections, is_testable: true, failures };
    if setup.arguments.only_sets() { setup.only_set().await } else { setup.all(only).await }
}

/// Returns the configuration to test. Under a legacy program's name, a plugin with no server uses
/// the one from that program's first client entry.
pub fn config_with_legacy_server(draft: &Draft, stands_in: Option<&str>) -> Result<Config> {
    let mut draft = draft.clone();
    let address = stands_in.and_then(|plugin| draft.keys.of_server(plugin, "url"));
    if let Some(address) = address.filter(|key| overriding_variable(key).is_none()) {
        for legacy in legacy_servers(&draft) {
            if !draft.has(&address) {
                legacy.take(&mut draft)?;
            }
        }
    }
    draft.preview()
}

fn legacy_servers(draft: &Draft) -> Vec<LegacyServer> {
    let all = clients::ALL.iter().flat_map(Files::read);
    all.flat_map(|files| LegacyServer::of_client(&files, draft)).collect()
}

pub fn overriding_variable(key: &Key) -> Option<&String> {
    key.variables.iter().find(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()))
}

/// Applies `KEY=VALUE` pairs. Addresses go first, since changing one clears the existing
/// credentials.
fn set(draft: &mut Draft, pairs: &[String]) -> Result<()> {
    let mut changes = Vec::new();
    for pair in pairs {
        let (name, given) = pair.split_once('=').context("a setting is written as KEY=VALUE")?;
        for key in draft.keys.find(name.trim(), &draft.needing_server)? {
            ensure!(
                key.form != Form::Secret || given.is_empty(),
                "a secret does not belong on a command line, where others can see it; \
                 run `mortise setup`, or use --password-stdin or --token-stdin"
            );
            changes.push((key, given));
        }
    }
    changes.sort_by_key(|(key, _)| key.form != Form::Address);
    changes.iter().try_for_each(|(key, given)| draft.set(key, given))
}

impl Setup {
    async fn only_set(mut self) -> Result<()> {
        let olders = legacy_servers(&self.draft);
        let mut all = clients::ALL.iter().flat_map(Files::read);
        ensure!(
            self.arguments.stands_in.is_none()
                || !olders.is_empty()
                || all.any(|files| files.own_entry().is_some()),
            "no client is set up; run `setup` first"
        );
        for (legacy, key) in
            olders.iter().flat_map(|it| self.draft.changed.iter().map(move |key| (it, key)))
        {
            self.draft.remarks.extend(legacy.variable_for(key).map(|name| {
                format!(
                    "{} sets {name} itself; `mortise setup` replaces that entry.",
                    legacy.label()
                )
            }));
        }
        checks::values(&self.draft).await?;
        self.show_plan()?;
        if !self.arguments.dry_run {
            self.draft.save(None).await?;
        }
        Ok(())
    }

    async fn all(mut self, only: &[String]) -> Result<()> {
        let launch = Launch::new(&self.draft.config, only, self.draft.plugins().map(|(_, it)| it))?;
        for client in self.choose_clients()? {
            match Files::read(client) {
                Ok(files) => self.connect(files, launch.clone())?,
                Err(error) => self.failures.push(format!("{}: {error:#}", client.title)),
            }
        }
        for path in &self.arguments.from {
            for legacy in LegacyServer::of_file(path, &self.draft)? {
                for name in legacy.take(&mut self.draft)?.unwrap_or_default().names() {
                    let remark = format!(
                        "{name} of {} is left out: it can go only into a client's entry.",
                        legacy.label()
                    );
                    self.draft.remarks.push(remark);
                }
            }
        }
        self.check_addresses()?;
        self.configure_servers().await?;

        let has_changes = self.show_plan()?;
        if !self.arguments.dry_run {
            consent::ask("Make these changes?", self.arguments.yes || !has_changes)?;
            self.save(has_changes, only).await?;
        }
        ensure!(self.failures.is_empty(), "{}", self.failures.join("\n"));
        Ok(())
    }

    fn choose_clients(&mut self) -> Result<Vec<&'static Client>> {
        let named = &self.arguments.client;
        if !named.is_empty() {
            return Ok(clients::ALL
                .iter()
                .filter(|it| named.iter().any(|name| name == it.name))
                .collect());
        }
        let found: Vec<_> = clients::ALL.iter().filter(|client| client.is_installed()).collect();
        if found.is_empty() {
            let remark = "No client was found. Name one with --client, or have any other run `mortise serve --stdio`.";
            self.draft.remarks.push(remark.to_owned());
        }
        let mut chosen = Vec::new();
        for client in found {
            if !self.is_interactive
                || questions::confirm(&format!("Connect {}?", client.title), true)?
            {
                chosen.push(client);
            }
        }
        Ok(chosen)
    }

    fn connect(&mut self, files: Files, mut launch: Launch) -> Result<()> {
        if let Some(blocked_reason) = files.blocked_reason() {
            let (title, path) = (files.client.title, files.documents[0].path.display());
            self.draft
                .remarks
                .push(format!("{title} will not start mortise, since {blocked_reason} in {path}."));
        }
        let mut replaced = Vec::new();
        for legacy in LegacyServer::of_client(&files, &self.draft) {
            if self.arguments.old.is_none() && legacy.is_already_imported(&files) {
                continue;
            }

            let question = format!("Take over from {}?", legacy.label());
            let choice = match self.arguments.old {
                Some(choice) => choice,
                None if !self.is_interactive || questions::confirm(&question, true)? => {
                    Old::Replace
                }
                None => Old::Ignore,
            };
            if choice == Old::Ignore {
                continue;
            }
            let Some(remainder) = legacy.take(&mut self.draft)? else { continue };
            self.is_testable &= !remainder.hides_server;
            let reason = legacy.reason_to_keep(&files, &remainder, &launch.variables);
            remainder.add_to(&files, &mut launch);
            if legacy.entry.is_none() {
                let remark = format!(
                    "The extension {} is no longer needed. Its password cannot be taken over.",
                    legacy.program
                );
                self.draft.remarks.push(remark);
            }
            match reason {
                _ if choice != Old::Replace => {}
                Some(why) => {
                    self.draft.remarks.push(format!("{} stays, since {why}.", legacy.label()))
                }
                None => replaced.push(legacy),
            }
        }
        let passage = self.choose_passage(files.client)?;
        self.make_offers(files.client)?;
        self.connections.push(Connection { files, launch, replaced, passage });
        Ok(())
    }

    /// The file is the user's own prose, so a passage is added only if they ask for it.
    fn choose_passage(&mut self, client: &Client) -> Result<Option<Passage>> {
        let plugins = self.draft.plugins().map(|(_, it)| it);
        let Some(passage) = client.instruction_file().and_then(|it| Passage::new(it, plugins))
        else {
            return Ok(None);
        };
        let path = passage.path.display();
        let question = format!("Add a few lines to {path} that say when to use mortise?");
        if self.arguments.instructions
            || passage.is_there()
            || (self.is_interactive && questions::confirm(&question, true)?)
        {
            return Ok(Some(passage));
        }
        let remark =
            format!("--instructions would add a few lines to {path} that say when to use mortise.");
        self.draft.remarks.extend((!self.is_interactive).then_some(remark));
        Ok(None)
    }

    /// Returns whether it changes anything.
    fn show_plan(&mut self) -> Result<bool> {
        let mut plan = vec![(self.draft.config.file.display().to_string(), self.draft.describe())];
        self.connections.retain_mut(|connection| {
            let (title, path) =
                (connection.files.client.title, &connection.files.documents[0].path);
            let heading = format!("{title}, {}", path.display());
            let planned = connection.plan().map(|lines| plan.push((heading, lines)));
            planned.map_err(|error| self.failures.push(format!("{title}: {error:#}"))).is_ok()
        });
        plan.retain(|(_, lines)| !lines.is_empty());
        for (heading, lines) in &plan {
            output::report(&format!("{heading}\n  {}", lines.join("\n  ")))?;
        }
        let Draft { changed, remarks, .. } = &mut self.draft;
        let winners = changed.iter().filter_map(overriding_variable);
        remarks.extend(
            winners.map(|name| format!("${name} is set, and wins wherever mortise sees it.")),
        );
        remarks.dedup();
        remarks.iter().for_each(|remark| output::note(remark));
        match (plan.is_empty(), self.arguments.dry_run) {
            (true, _) => output::report("There is nothing to change.")?,
            (false, true) => output::report("Nothing was changed, since this is a dry run.")?,
            (false, false) => {}
        }
        Ok(!plan.is_empty())
    }

    async fn save(&mut self, has_changes: bool, only: &[String]) -> Result<()> {
        for location in self.draft.save(self.arguments.secrets).await? {
            output::report(&location)?;
        }
        let config = self.draft.preview()?;
        let mut connected = Vec::new();
        for connection in &self.connections {
            let title = connection.files.client.title;
            match connection.save(&config.home) {
                Ok(copies) => {
                    connected.push(title);
                    for copy in copies {
                        output::report(&format!("What {title} had is kept in {}", copy.display()))?;
                    }
                }
                Err(error) => self.failures.push(format!("{title}: {error:#}")),
            }
        }
        if has_changes && !connected.is_empty() {
            output::report(&format!("Restart these to use mortise: {}.", connected.join(", ")))?;
        }
        if !self.arguments.no_warm {
            output::report(&format!(
                "Compiled ahead of time: {} of the plugins.",
                checks::warm(&config, only)?
            ))?;
        }
        Ok(())
    }
}
