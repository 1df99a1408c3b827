//! The settings that plugins offer to the users of a client.

use anyhow::Result;

use super::{Setup, questions};
use crate::clients::Client;

impl Setup {
    pub(super) fn make_offers(&mut self, client: &Client) -> Result<()> {
        let all = self.draft.plugins().flat_map(|(plugin, manifest)| {
            let own = manifest.offers.iter().filter(|offer| offer.client == client.name);
            own.map(move |offer| (format!("{plugin}.{}", offer.setting), offer.question.clone()))
        });
        for (name, question) in all.collect::<Vec<_>>() {
            for key in self.draft.keys.find(&name, &[])? {
                if self.draft.has(&key) {
                    continue;
                }
                if !self.is_interactive {
                    self.draft.remarks.push(format!("{question} To do so, add --set {name}=true."));
                } else if questions::confirm(&question, false)? {
                    self.draft.set(&key, "true")?;
                }
            }
        }
        Ok(())
    }
}
