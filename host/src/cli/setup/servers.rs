//! The step of set-up that ends with settings that are valid, and servers that have been tested.

use anyhow::{Result, bail, ensure};

use super::{Arguments, Setup, checks, questions};
use crate::cli::output;

impl Setup {
    /// Asks for each server that the flags do not give, and tests each that has changed.
    pub(super) async fn settle_servers(&mut self) -> Result<()> {
        let Arguments { yes, no_test, dry_run, .. } = self.arguments;
        let may_test = (yes || self.is_asking) && !no_test && !dry_run;
        let mut asks_for_server = self.is_asking && !self.arguments.names_server();
        loop {
            for plugin in self.draft.needing_server.clone().iter().filter(|_| asks_for_server) {
                questions::server(&mut self.draft, plugin)?;
            }
            if self.is_asking && self.arguments.set.is_empty() {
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
                Err(error) if self.is_asking => output::note(&format!("{error:#}")),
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
                && draft.keys.of_server(name, "url").is_some_and(|key| draft.has(&key))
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
        checks::connections(&draft.preview()?, &changed).await
    }
}
