//! The set-up step that validates the settings and tests the servers.

use anyhow::{Result, bail, ensure};

use super::{Arguments, Draft, Setup, checks, overriding_variable, questions};
use mortise_terminal::output;

impl Setup {
    /// Rejects a secret that has no server. Call this after importing the legacy entries.
    pub(super) fn check_addresses(&self) -> Result<()> {
        let draft = &self.draft;
        if !self.arguments.gives_secret() || !self.is_testable {
            return Ok(());
        }
        for plugin in &draft.needing_server {
            let Some(address) = draft.keys.of_server(plugin, "url") else { continue };
            let matches_filter =
                draft.changed.iter().any(|key| key.plugin == *plugin && key.of_server.is_some());
            ensure!(
                !matches_filter || draft.has(&address) || overriding_variable(&address).is_some(),
                "nothing was changed: a password or token needs an address; add --url"
            );
        }
        Ok(())
    }

    /// Asks for each server that the flags do not give, and tests each that has changed.
    pub(super) async fn configure_servers(&mut self) -> Result<()> {
        let Arguments { yes, no_test, dry_run, .. } = self.arguments;
        let may_test = (yes || self.is_interactive) && !no_test && !dry_run;
        let mut asks_for_server = self.is_interactive && !self.arguments.names_server();
        loop {
            for plugin in self.draft.needing_server.clone().iter().filter(|_| asks_for_server) {
                questions::server(&mut self.draft, plugin)?;
            }
            if self.is_interactive && self.arguments.set.is_empty() {
                questions::settings(&mut self.draft)?;
            }
            let is_valid = checks::values(&self.draft).await;
            let can_save = is_valid.is_ok();
            let outcome = match is_valid {
                Ok(()) if may_test => self.test().await,
                outcome => outcome,
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(error) if self.is_interactive => output::note(&format!("{error:#}")),
                Err(error) if can_save => {
                    bail!("nothing was changed, since {error:#}; --no-test saves it anyway")
                }
                error => return error,
            }
            if !questions::confirm("Change your answers?", true)? {
                ensure!(can_save, "nothing was changed");
                return Ok(());
            }
            asks_for_server = true;
        }
    }

    async fn test(&mut self) -> Result<()> {
        let draft = &self.draft;
        let changed = draft.plugins().filter(|(name, manifest)| {
            manifest.status_tool.is_some()
                && draft.changed.iter().any(|key| key.plugin == *name && key.of_server.is_some())
                && draft.server_has(name, "url")
        });
        let changed: Vec<_> = changed.map(|(name, _)| name.to_owned()).collect();
        if changed.is_empty() {
            return Ok(());
        }
        if !self.is_testable {
            let remark = "The server was not tested, since a client fills in part of its settings.";
            self.draft.remarks.push(remark.to_owned());
            return Ok(());
        }
        if let Some(name) = changed.iter().find_map(|plugin| overriding(draft, plugin)) {
            let remark = format!(
                "The server was not tested, since ${name} would be used in place of what is saved."
            );
            self.draft.remarks.push(remark);
            return Ok(());
        }
        checks::connections(&draft.preview()?, &changed).await
    }
}

/// Returns an environment variable that overrides the draft's value for a plugin's server.
fn overriding(draft: &Draft, plugin: &str) -> Option<String> {
    let own = draft.keys.0.iter().filter(|key| key.plugin == plugin && key.of_server.is_some());
    own.filter(|key| draft.has(key)).find_map(|key| {
        let name = overriding_variable(key)?;
        let value = key.read(&std::env::var(name).ok()?).ok().flatten();
        (value != draft.get(key)).then(|| name.clone())
    })
}
